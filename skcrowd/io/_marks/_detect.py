"""Tell marks from votes, for a job that does not yet call `read_source`."""

import warnings
from typing import Any

from ...exceptions import InputError


def mark_kind(data: Any, *, votes_failed: bool = False, **options: Any) -> str | None:
    """Return "spans", "boxes" or "text" if a source holds them, and else None."""
    from .._answers import Reading, _settings, kind_of, marks_in, open_files

    reading = Reading(**options)
    try:
        with warnings.catch_warnings(action="ignore"):
            request = _settings(data, reading)[0]
            opened = open_files(data, request)
            if kind_of(opened.table(request), reading) == "marks":
                return marks_in(opened, request, None, True, False).kind
    except (InputError, OSError):
        pass
    return None
