"""A table with a row for each item and a column of counts for each class."""

import re

import numpy as np
import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import UNNAMED, check_size, matches, text_column
from .._names import find_column, name_key, named_columns, usual_names
from .._options import cell_column
from .._profile import Column
from ._base import Answers, Format, VoteTable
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


def _is_numeric(column: Column) -> bool:
    return not 2 * column.share(_NUMBER) + column.share(_NO_COUNT) < 1


def _item_names(table: VoteTable) -> list[str]:
    if table.asked.item:
        return table.item_names()
    first, *rest = table
    may_be_id = table[first].is_unique and not table.has_equal_sums(table)
    # A class may be called "question" or "image".
    ids = [n for n in table if name_key(n).endswith(("id", "item", "index"))]
    ids += [n for n in table if not _is_numeric(table[n]) or (n == first and may_be_id)]
    if (usual := find_column(ids, "item")) is not None:
        return [usual]
    if first.startswith(UNNAMED) or not _is_numeric(table[first]):
        return [first]
    if table.asked.label or not may_be_id:
        return []
    if table.has_equal_sums(rest):
        return [first]
    raise InputError(
        f"Column {quoted(first)} may hold ids or counts. Pass it as {arg('item')}, or "
        f"pass {arg('label')} with the classes' columns."
    )


def _class_names(table: VoteTable, names: list[str]) -> list[str]:
    """Return the columns of numbers, less a total and whatever else is no class."""
    cells = table.cells
    names = [n for n in names if _is_numeric(table[n]) and not n.startswith(UNNAMED)]
    data = [name for name in names if _NO_CLASS.fullmatch(name)]
    if data and len(names) - len(data) > 1 and not table.has_equal_sums(names):
        warn(f"Not read as counts, by their names: {listed(data)}. {_NAME_THEM}")
        names = [name for name in names if name not in data]
    counts = {name: _numbers(cells[name], name) for name in names}
    sums = sum(counts.values())
    named = [name for name in names if _TOTAL.fullmatch(name_key(name))]
    likely = names if min(len(names), len(cells)) > 2 else named
    totals = [name for name in likely if (2 * counts[name] == sums).all()]
    if totals:
        names.remove(total := totals[-1])
        if len(cells) < _TELLING_ROWS and total not in named:
            warn(f"Column {quoted(total)} is read as the others' sum. {_NAME_THEM}")
    if len(names) > 2 and len(cells) >= _TELLING_ROWS and np.ptp(sums) and not totals:
        for name in names:
            if not np.ptp(sums - counts[name]):
                warn(
                    f"Column {quoted(name)} is read as a class, though the rows add "
                    f"up alike without it. {_NAME_THEM}"
                )
    if unsummed := [name for name in named if name in names]:
        warn(f"Read as a class, being no sum of the others: {listed(unsummed)}.")
    return names


def _gold_name(table: VoteTable, item: list[str]) -> str | None:
    """Return the known answers' column, unless "gold" or "truth" is a class."""
    others = [name for name in table if name not in table.asked.label]
    gold = find_column(others, "gold", table.asked.control_column)
    numbers = [name for name in table if name not in item and _is_numeric(table[name])]
    is_class = gold in numbers and table.has_equal_sums(numbers)
    return None if is_class and table.asked.control_column is None else gold


def _side_by_side(cells: pd.DataFrame, item: list[str]) -> pd.DataFrame:
    """Give each class a column, where a row holds an item, a label and its count."""
    others = [name for name in cells if name not in item]
    labels, counts = usual_names(others, "label"), usual_names(others, "count")
    is_stacked = item and (len(others), len(labels), len(counts)) == (2, 1, 1)
    if not is_stacked or cells[labels[0]].isin(item).any():
        return cells
    check_size(cells[labels[0]].nunique(), len(cells))
    times = pd.Series(_numbers(cells[counts[0]], counts[0]))
    sums = times.groupby([cells[name] for name in (*item, *labels)]).sum()
    table = sums.unstack(fill_value=0).reset_index()
    return pd.DataFrame({name: text_column(table[name].tolist()) for name in table})


def read(table: VoteTable) -> list[Answers]:
    """Read counts as anonymous votes; the labels name the classes' columns."""
    if OUTER_KEY in table:
        table = table.having(inner_columns(table.cells))
    item, asked = _item_names(table), table.asked
    if (cells := _side_by_side(table.cells, item)) is not table.cells:
        table = table.having(cells)
    gold = _gold_name(table, item)
    names = [name for name in cells if name not in (*item, gold)]
    classes = named_columns(names, asked.label, "label")
    classes = classes or _class_names(table, [n for n in names if n not in asked.keep])
    if len(classes) < 2:
        raise InputError(
            f"Found fewer than two columns of counts among {listed(names)}. Pass "
            f"{arg('label')} with the classes' columns."
        )
    counts = {name: _numbers(cells[name], name) for name in classes}
    if (n_votes := sum(c.sum(dtype=float) for c in counts.values())) > MAX_VOTES:
        raise InputError(
            f"The counts add up to {n_votes:,.0f} votes, and the limit is "
            f"{MAX_VOTES:,}. Pass {arg('label')} with the classes' columns alone."
        )
    items = table.ids(item)
    if not (repeated := items[items.duplicated()]).empty:
        warn(f"Added up the rows of items such as {quoted(repeated.iloc[0])}.")
    data = [name for name in names if name not in classes]
    shared = table.rows(items, data, gold=cells.get(gold))
    parts = [
        shared.assign(label=cell_column([[name]]).repeat(len(cells)).array, times=times)
        for name, times in counts.items()
    ]
    named = {"item": " | ".join(item)} if item else {}
    rows = pd.concat(parts, ignore_index=True)
    return [Answers(rows, None, named, None if item else "item")]


COUNTS = Format("counts", read, is_platform=False)
