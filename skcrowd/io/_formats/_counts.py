"""A table with a row for each item and a column of counts for each class."""

import re

import numpy as np
import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._files import UNNAMED, check_size, matches, text_column
from .._names import name_key, named_column, named_columns, usual_column, usual_names
from .._ticks import cell_column
from ._base import (
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_name,
    item_ids,
    kept_cells,
)
from ._guess import has_equal_sums
from ._nested import OUTER_KEY, inner_columns

MAX_VOTES = 50_000_000

_COUNT = r"[0-9]{1,15}([.,]0{1,2})?"
_NO_COUNT = "|-|NA|NaN|nan"
_NUMBER = r"[-+]?[0-9.,]+([Ee][-+]?[0-9]+)?%?"
_TOTAL = re.compile(
    r"(grand|row)?(total|sum)\w*|n|count|(n|num|numberof)?(votes|raters|annotators)"
)

# Whole numbers that describe an item.
_NO_CLASS = re.compile(
    r"(?i)(majority|final)?[ _]?(label|class)|majority([ _]?vote)?|year|fold|split"
    r"|batch|.+[ _]id"
)
# So many rows seldom add up alike by chance.
_TELLING_ROWS = 5
_NAME_THEM = f"Pass {arg('label')} to name the classes."


def _numbers(column: pd.Series, name: str) -> np.ndarray:
    is_count = matches(column, _COUNT)
    if (is_stray := ~is_count & ~matches(column, _NO_COUNT)).any():
        raise InputError(
            f"Column {quoted(name)} holds {quoted(column[is_stray].iloc[0])}, which is "
            f"not a count of votes. Correct it, or pass {arg('label')} with the "
            "classes' columns."
        )
    digits = column.where(is_count, "0").str.replace("[.,].*", "", regex=True)
    return digits.astype("int64[pyarrow]").to_numpy(np.int64)


def _is_numeric(column: pd.Series) -> bool:
    given = column[~matches(column, _NO_COUNT)]
    return given.empty or matches(given, _NUMBER).mean() >= 0.5


def _item_names(cells: pd.DataFrame, columns: Columns) -> list[str]:
    if columns.item:
        return [named_column(cells, name, "item") for name in columns.item]
    first, *rest = cells
    # A class may be called "question" or "image".
    ids = [
        name
        for name in cells
        if name_key(name).endswith(("id", "item", "index"))
        or not _is_numeric(cells[name])
        or (name == first and cells[name].is_unique and not has_equal_sums(cells))
    ]
    if (usual := usual_column(ids, "item")) is not None:
        return [usual]
    if first.startswith(UNNAMED) or not _is_numeric(cells[first]):
        return [first]
    if columns.labels or has_equal_sums(cells) or not cells[first].is_unique:
        return []
    if has_equal_sums(cells[rest]):
        return [first]
    raise InputError(
        f"Column {quoted(first)} may hold ids or counts. Pass it as {arg('item')}, or "
        f"pass {arg('label')} with the classes' columns."
    )


def _class_names(cells: pd.DataFrame, names: list[str]) -> list[str]:
    """Return the columns of numbers, less a total and whatever else is no class."""
    names = [n for n in names if _is_numeric(cells[n]) and not n.startswith(UNNAMED)]
    data = [name for name in names if _NO_CLASS.fullmatch(name)]
    if data and len(names) - len(data) > 1 and not has_equal_sums(cells[names]):
        warn(f"Not read as counts, by their names: {listed(data)}. {_NAME_THEM}")
        names = [name for name in names if name not in data]
    counts = {name: _numbers(cells[name], name) for name in names}
    sums = sum(counts.values())
    totals = [
        name
        for name in names
        if (2 * counts[name] == sums).all()
        and (_TOTAL.fullmatch(name_key(name)) or min(len(names), len(cells)) > 2)
    ]
    if totals:
        names.remove(total := totals[-1])
        if len(cells) < _TELLING_ROWS and not _TOTAL.fullmatch(name_key(total)):
            warn(f"Column {quoted(total)} is read as the others' sum. {_NAME_THEM}")
    if len(names) > 2 and len(cells) >= _TELLING_ROWS and np.ptp(sums) and not totals:
        for name in names:
            if not np.ptp(sums - counts[name]):
                warn(
                    f"Column {quoted(name)} is read as a class, though the rows add "
                    f"up alike without it. {_NAME_THEM}"
                )
    if doubtful := [name for name in names if _TOTAL.fullmatch(name_key(name))]:
        warn(f"Read as a class, being no sum of the others: {listed(doubtful)}.")
    return names


def _gold_name(cells: pd.DataFrame, item: list[str], columns: Columns) -> str | None:
    """Return the known answers' column, unless "gold" or "truth" is a class."""
    gold = gold_name([name for name in cells if name not in columns.labels], columns)
    if gold is None or columns.gold is not None:
        return gold
    numbers = [name for name in cells if name not in item and _is_numeric(cells[name])]
    return None if gold in numbers and has_equal_sums(cells[numbers]) else gold


def _side_by_side(cells: pd.DataFrame, item: list[str]) -> pd.DataFrame:
    """Give each class a column, where a row holds an item, a label and its count."""
    others = [name for name in cells if name not in item]
    labels, counts = usual_names(others, "label"), usual_names(others, "count")
    if not item or len(others) != 2 or len(labels) != 1 or len(counts) != 1:
        return cells
    if cells[labels[0]].isin(item).any():
        return cells
    check_size(cells[labels[0]].nunique(), len(cells))
    times = pd.Series(_numbers(cells[counts[0]], counts[0]))
    sums = times.groupby([cells[name] for name in (*item, *labels)]).sum()
    table = sums.unstack(fill_value=0).reset_index()
    return pd.DataFrame({name: text_column(table[name].tolist()) for name in table})


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read counts as anonymous votes; the labels name the classes' columns."""
    if OUTER_KEY in cells:
        cells = inner_columns(cells)
    item = _item_names(cells, columns)
    cells = _side_by_side(cells, item)
    gold = _gold_name(cells, item, columns)
    names = [name for name in cells if name not in (*item, gold)]
    if columns.labels:
        classes = named_columns(names, columns.labels, "label")
    else:
        classes = _class_names(cells, [n for n in names if n not in columns.keep])
    if len(classes) < 2:
        raise InputError(
            f"Found fewer than two columns of counts among {listed(names, 20)}. Pass "
            f"{arg('label')} with the classes' columns."
        )
    counts = {name: _numbers(cells[name], name) for name in classes}
    if (n_votes := sum(c.sum(dtype=float) for c in counts.values())) > MAX_VOTES:
        raise InputError(
            f"The counts add up to {n_votes:,.0f} votes, and the limit is "
            f"{MAX_VOTES:,}. Pass {arg('label')} with the classes' columns alone."
        )
    items = item_ids(cells, item) if item else text_column(range(1, len(cells) + 1))
    if not (repeated := items[items.duplicated()]).empty:
        warn(f"Added up the rows of items such as {quoted(repeated.iloc[0])}.")
    kept = kept_cells(cells, columns, items, [n for n in names if n not in classes])
    parts = [
        answer_rows(
            kept,
            item=items,
            label=cell_column([[name]]).repeat(len(cells)).set_axis(cells.index),
            times=pd.Series(times),
            gold=cells[gold] if gold else None,
        )
        for name, times in counts.items()
    ]
    named = {"item": " | ".join(item)} if item else {}
    rows = pd.concat(parts, ignore_index=True)
    return [Answers(rows, None, named, None if item else "item")]


FORMAT = Format("counts", read, is_platform=False)
