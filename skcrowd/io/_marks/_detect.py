"""Tell marks from votes, for a job that does not yet call `read_source`."""

import warnings
from typing import Any

from ...exceptions import InputError
from .._job import open_files
from .._read import parse_settings
from .._reading import Reading
from ._read import marks_in
from ._table import HEADER


def mark_kind(data: Any, *, votes_failed: bool = False, **options: Any) -> str | None:
    """Return "spans", "boxes" or "text" if a source holds them, and else None."""
    from .._kind import MARKS, kind_of

    reading = Reading(**options)
    options |= {"other_names": HEADER}
    request = parse_settings(options)[0]
    try:
        with warnings.catch_warnings(action="ignore"):
            opened = open_files(data, request)
            if kind_of(opened.table(request), reading) == MARKS:
                return marks_in(opened, request, None, True, False).kind
    except (InputError, OSError):
        pass
    return None
