"""Say how a table of unknown layout could be read, without leading to a misread."""

import re

import pandas as pd

from ..._utils import arg, listed
from ...exceptions import InputError
from .._names import usual_names
from ._base import FILE_NAME, NO_WORKER, own_names
from ._guess import as_counts, has_equal_sums, holds_times, sharing_labels

AS_SURVEY = f"for a row a rater and a column an item, pass {arg('format', 'survey')}"
AS_COUNTS = f"for a column of counts a class, pass {arg('format', 'counts')}"

_NUMBERED_ITEM = re.compile(r"(?i)(q|question|item|clip|image|text|case|task)\W?\d.*")


def looks_like_survey(cells: pd.DataFrame) -> bool:
    """Tell whether the rows begin with a time or a response's id, and name no item."""
    names = own_names(cells)[:2]
    if not names or any(name.casefold() == "item" for name in cells):
        return False
    is_timed = usual_names(names, "time") and any(holds_times(cells[n]) for n in names)
    return bool(is_timed) or "responseid" in (name.casefold() for name in cells)


def looks_like_counts(cells: pd.DataFrame, names: list[str]) -> bool:
    """Tell whether the columns, perhaps less an id and a total, have equal row sums."""
    choices = (names, names[1:], names[:-1], names[1:-1])
    return len(names) < 2_000 and any(has_equal_sums(cells[part]) for part in choices)


def unknown_layout(cells: pd.DataFrame) -> InputError:
    """Return the error that lists the readings, the likeliest first."""
    names = own_names(cells)
    others = [name for name in names if name not in usual_names(names, "item")]
    as_long = (
        f"for a row a vote, pass {arg('item')}, {arg('label')} and {arg('worker')} "
        f"({FILE_NAME} for a file a worker, {NO_WORKER} for anonymous votes)"
    )
    as_wide = f"for a row an item and a column a rater, pass {arg('raters')}"
    likely = sharing_labels(cells, others)
    has_items = sum(bool(_NUMBERED_ITEM.fullmatch(name)) for name in others) > 1
    if looks_like_survey(cells):
        sign, readings = " It looks like a survey.", [AS_SURVEY, as_long, as_wide]
    elif not has_items and looks_like_counts(cells, others):
        sign, readings = " Its rows add up alike.", [AS_COUNTS, as_long, as_wide]
    else:
        sign, readings = "", [as_long, as_wide]
        # Counts, and the items of a survey, share their values as raters do.
        if has_items:
            readings.insert(0, AS_SURVEY)
        elif likely and len(others) < len(names) and as_counts(cells[likely]) is None:
            readings[1] += f" (perhaps {listed(likely)})"
    readings += [other for other in (AS_SURVEY, AS_COUNTS) if other not in readings]
    return InputError(
        f"Found no worker column among {listed(names, 20)}.{sign} Say how the table is "
        f"laid out: {'; '.join(readings)}."
    )
