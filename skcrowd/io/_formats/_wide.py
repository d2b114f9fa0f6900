"""A table with a row for each item and a column for each rater."""

import pandas as pd

from ..._utils import arg, listed, warn
from ...exceptions import InputError
from .._files import UNNAMED, constant, text_column
from .._names import (
    name_key,
    named_column,
    named_columns,
    usual_column,
    usual_columns,
    usual_names,
)
from .._ticks import label_key
from ._base import (
    NO_WORKER,
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_name,
    item_ids,
    kept_cells,
)
from ._guess import has_equal_sums, sharing_labels, vocabularies
from ._readings import AS_COUNTS, AS_SURVEY, looks_like_survey

_ROW_NUMBERS = f"{UNNAMED}0"  # as pandas and R write them


def _named_raters(names: list[str], wanted: list[str]) -> list[str]:
    raters = named_columns(names, wanted, "raters")
    # The prefix "rater" also begins "rater 1 comment".
    notes = [name for name in usual_names(raters, "note") if name not in wanted]
    if not notes or len(notes) == len(raters):
        return raters
    warn(f"Not read as votes, being named like notes: {listed(notes)}.")
    return [name for name in raters if name not in notes]


def _guess_raters(cells: pd.DataFrame, names: list[str]) -> list[str]:
    likely = sharing_labels(cells, names)
    if groups := usual_columns(names, "raters"):
        used = set().union(*vocabularies(cells, groups[0]).values())
        others = vocabularies(cells, [n for n in likely if n not in groups[0]])
        if alike := [name for name, words in others.items() if words and words <= used]:
            warn(
                f"Not read as votes, though they hold the same labels: {listed(alike)}."
                f" Pass {arg('raters')} to choose the columns."
            )
        return groups[0]
    summaries = usual_names(names, "summary")
    raters = [name for name in names if name not in summaries]
    if set(raters) <= set(likely):
        if summaries:
            warn(
                f"Not read as votes, being named like summaries: {listed(summaries)}. "
                f"Pass {arg('raters')} to choose the columns."
            )
        return raters
    if looks_like_survey(cells):
        raise InputError(f"Not every column looks like a rater's: {AS_SURVEY}.")
    raise InputError(
        f"Not every column looks like a rater's. Pass {arg('raters')} with their names "
        f"or their prefix. Likely columns: {listed(likely or names, 40)}."
    )


def _check(cells: pd.DataFrame, raters: list[str], has_ids: bool) -> None:
    used = set().union(*vocabularies(cells, raters).values())
    if not has_ids and label_key(raters[0]) in used:
        raise InputError(
            "The first row holds votes. Add a header row that names the raters."
        )
    # A few rows of grades may add up alike by chance.
    is_doubtful = len(cells) >= 10 or not usual_names(raters, "raters")
    if is_doubtful and len(used) > 2 and has_equal_sums(cells[raters]):
        warn(
            "Every row has the same sum, and each column is read as one rater's "
            f"labels; {AS_COUNTS}."
        )


def _item_names(cells: pd.DataFrame, columns: Columns) -> list[str]:
    if columns.item:
        return [named_column(cells, name, "item") for name in columns.item]
    if (usual := usual_column(cells, "item")) is not None:
        return [usual]
    return [name for name in cells.columns[:1] if name.startswith(UNNAMED)]


def _is_id(cells: pd.DataFrame, others: list[str], raters: list[str]) -> bool:
    """Tell whether the first column is the only one left, and names each row."""
    first = cells.columns[0]
    if others != [first] or len(cells) < 3 or not cells[first].is_unique:
        return False
    if name_key(first) == "name" or usual_names(others, "worker"):  # as in a survey
        return False
    used = set().union(*vocabularies(cells, raters).values())
    return not vocabularies(cells, others)[first] <= used


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read a table with a row for each item and a column for each rater."""
    if columns.worker not in (None, NO_WORKER) or columns.labels:
        raise InputError(
            f"{arg('worker')} and {arg('label')} are for long tables, and "
            f"{arg('raters')} for wide ones."
        )
    item = _item_names(cells, columns)
    gold = gold_name(cells, columns)
    names = [name for name in cells if name not in (*item, gold)]
    if item and _ROW_NUMBERS in names and cells[_ROW_NUMBERS].is_unique:
        names.remove(_ROW_NUMBERS)
    raters = _named_raters(names, [*columns.raters]) or _guess_raters(cells, names)
    if not raters:
        raise InputError(f"Found no rater's column. Pass {arg('raters')} to name them.")
    _check(cells, raters, has_ids=bool(item))
    others = [name for name in names if name not in raters]
    if looks_like_survey(cells) and not usual_names(raters, "raters"):
        if not item:
            raise InputError(f"The rows look like people's responses: {AS_SURVEY}.")
        if not usual_names(item, "item"):
            warn(
                f"Each row is read as an item, and each column as a rater; {AS_SURVEY}."
            )
    if not item and _is_id(cells, others, raters):
        item, others = others, []
    if not item and others:
        raise InputError(
            "Cannot tell which column holds the item. "
            f"Pass {arg('item')} with one of: {listed(others)}."
        )
    items = item_ids(cells, item) if item else text_column(range(1, len(cells) + 1))
    kept = kept_cells(cells, columns, items, others)
    parts = [
        answer_rows(
            kept,
            item=items,
            worker=None if columns.worker else constant(rater, len(cells)),
            label=cells[rater],
            gold=cells[gold] if gold else None,
        )
        for rater in raters
    ]
    named = {"item": " | ".join(item)} if item else {}
    rows = pd.concat(parts, ignore_index=True)
    return [Answers(rows, None, named, None if item else "item")]


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether the user or the header names the raters."""
    return bool(columns.raters) or len(usual_names(cells, "raters")) > 1


FORMAT = Format("wide", read, detect, is_platform=False)
