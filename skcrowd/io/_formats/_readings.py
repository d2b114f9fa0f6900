"""Say how a table of unknown layout could be read, without leading to a misread."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ..._utils import arg, listed
from ...exceptions import InputError
from .._names import name_key, usual_names
from ._base import FILE_NAME, NO_WORKER, VoteTable

AS_SURVEY = f"for a row a rater and a column an item, pass {arg('format', 'survey')}"
AS_COUNTS = f"for a column of counts a class, pass {arg('format', 'counts')}"

_NUMBERED_ITEM = re.compile(r"(?i)(q|question|item|clip|image|text|case|task)\W?\d.*")
_SIDE = re.compile(r"left|right|(model|generator|system)[ab12]|candidate(not)?chosen")


def looks_like_survey(table: VoteTable) -> bool:
    """Tell whether the rows begin with a time or a response's id, and name no item."""
    names = table.names[:2]
    is_timed = usual_names(names, "time") and any(table[n].holds_times for n in names)
    return not table.has("item") and bool(is_timed or table.found(["ResponseId"]))


@contextmanager
def pointing_to_comparisons(table: VoteTable) -> Iterator[None]:
    """Begin a refusal with the other reader, if the table has two sides."""
    try:
        yield
    except InputError as error:
        if len(sides := [n for n in table if _SIDE.fullmatch(name_key(n))]) != 2:
            raise
        raise type(error)(
            f"These look like comparisons of {listed(sides)}: read them with "
            f"read_comparisons, or as a job with {arg('kind', 'comparisons')}. "
            f"Else: {error.args[0]}"
        ) from None


def numbered_raters(table: VoteTable) -> list[str]:
    """Return columns such as "Mood 1" to "Mood 5", if they look like raters' labels."""
    series: dict[str, list[str]] = {}
    for name in table.names:
        stem = name_key(name).rstrip("0123456789")
        if stem not in ("", name_key(name)) and not _NUMBERED_ITEM.fullmatch(name):
            series.setdefault(stem, []).append(name)
    # Numbers may be counts, or the scores of a survey's items.
    found = [
        names
        for names in series.values()
        if table.sharing_labels(names) == names and not table.are_whole(names)
    ]
    has_items = table.asked.item or table.likely_item()
    is_wide = len(found) == 1 and has_items and not looks_like_survey(table)
    return found[0] if is_wide else []


def unknown_layout(table: VoteTable) -> InputError:
    """Return the error that lists the readings, the likeliest first."""
    names = table.names
    others = [name for name in names if name not in usual_names(names, "item")]
    as_long = (
        f"for a row a vote, pass {arg('item')}, {arg('label')} and {arg('worker')} "
        f"({FILE_NAME} for a file or sheet a worker, {NO_WORKER} for anonymous votes)"
    )
    as_wide = f"for a row an item and a column a rater, pass {arg('raters')}"
    likely = table.sharing_labels(others)
    # Counts may stand between an id and a total.
    spans = (others, others[1:], others[:-1], others[1:-1])
    has_items = sum(bool(_NUMBERED_ITEM.fullmatch(name)) for name in others) > 1
    # Counts, and the items of a survey, share their values as raters do.
    if has_items or looks_like_survey(table):
        readings = [AS_SURVEY, as_long, as_wide]
    elif len(others) < 2_000 and any(map(table.has_equal_sums, spans)):
        readings = [AS_COUNTS, as_long, as_wide]
    elif likely and len(others) < len(names) and not table.are_whole(likely):
        readings = [f"{as_wide} (perhaps {listed(likely, 5)})", as_long, AS_SURVEY]
    else:
        has_counts = any(table.are_whole([name]) for name in others)
        readings = [as_long, as_wide, AS_SURVEY, *[AS_COUNTS] * has_counts]
    return InputError(
        f"Found no worker column: {'; '.join(readings)}. The columns are "
        f"{listed(names, 8)}."
    )
