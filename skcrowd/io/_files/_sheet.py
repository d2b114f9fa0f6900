"""Take off the rows that people put around a table: titles, headers and totals."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._names import Hints, matching, usual_names
from ._cells import UNNAMED, Table, TextArray, is_filled, matches, named_frame

_MAX_LAST_ROWS = 20
# Rows of statistics are typed by hand, and sought all through a sheet up to this size.
_MAX_SEARCHED_ROWS = 100_000
_SAMPLE_ROWS = 1_000
_FIGURE = r"[-+\d.,%\s]+|#[A-Z/0]+[!?A]"
_NUMBERED = r"\D{0,10}\d+"
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|average|mean):?")
# A few words, of which one names a statistic.
_STATISTIC = (
    r"(?i:(\S+ ){0,3}(\S*\b((sub)?totals?|sum|average|avg|mean|median|mode|st?d|stdev"
    r"|variance|min|max|count|n|percent(age)?|share|(dis)?agreement|kappa|alpha"
    r"|accuracy)\b\S*|%)( \S+){0,3})"
)


def _id_columns(names: Sequence[str], hints: Hints) -> list[str]:
    named = [found for wanted in hints.ids for found in matching(names, wanted)]
    return named or usual_names(names, "item")


def _under_words(row: pd.Series, data: pd.DataFrame) -> list[str]:
    """Return the columns in which a row has a figure, and the data have none."""
    figures = row.index[matches(row, _FIGURE)]
    return [name for name in figures if not matches(data[name], _FIGURE).any()]


def _statistic_rows(cells: pd.DataFrame, hints: Hints) -> np.ndarray:
    """Mark the rows that have a statistic for an id, and figures for worded answers."""
    is_summary = np.zeros(len(cells), bool)
    if 0 < len(cells) <= _MAX_SEARCHED_ROWS:
        first, *_ = *_id_columns(cells.columns, hints), cells.columns[0]
        is_named = matches(cells[first], _STATISTIC)
        data = cells[~is_named & is_filled(cells[first])].head(_SAMPLE_ROWS)
        for row in np.flatnonzero(is_named)[-_SAMPLE_ROWS:] if len(data) > 1 else ():
            figures = cells.iloc[row][_under_words(cells.iloc[row], data)]
            is_summary[row] = len(figures) > 1 and not set(figures) <= {"0", "1"}
    return is_summary


def _can_hold_caption(row: pd.Series, name: str, hints: Hints) -> bool:
    """Tell whether a row's one word stands where a caption would, and not a vote."""
    filled = list(row.index[row != ""])
    if usual_names([name], "worker"):
        return bool(_TOTAL.fullmatch(row[name]))
    if ids := _id_columns(filled, hints):
        return name in ids
    if usual_names([name], "label") or usual_names([name], "raters"):
        return False
    # pandas numbers every row, a row of totals too.
    is_numbered = filled[0].startswith(UNNAMED) and len(filled) > 3
    return name in filled[: 1 + is_numbered]


def _are_sums(figures: pd.Series, above: pd.DataFrame) -> bool:
    """Tell whether figures are the sums of their columns, and could be no votes."""
    numbers = above[figures.index].apply(pd.to_numeric, errors="coerce").astype(float)
    sums = numbers.sum()
    is_sum = figures.to_numpy(object) == sums.map("{:.0f}".format).to_numpy(object)
    return bool(is_sum.all() and sums.max() > numbers.max(axis=None))


def _is_last_summary(row: pd.Series, above: pd.DataFrame, hints: Hints) -> bool:
    """Tell whether a last row is a caption with figures, or a code block's end."""
    is_figure = matches(row, _FIGURE)
    words, figures = row[(row != "") & ~is_figure], row[is_figure]
    if len(words) != 1:
        return False
    name, word = words.index[0], words.iloc[0]
    if word == "```":
        return True
    if not _can_hold_caption(row, name, hints) or (above[name] == word).any():
        return False
    data = above.head(_SAMPLE_ROWS)
    if _TOTAL.fullmatch(word):
        # With no column of ids, the word may stand among a rater's labels.
        labels = set(data.drop(columns=name).to_numpy().ravel()) - {""}
        is_named = name in _id_columns([name], hints)
        return is_named or len(figures) > 0 or labels.isdisjoint(data[name])
    data = data[is_filled(data[name]) & ~matches(data[name], _STATISTIC)]
    if matches(words, _STATISTIC).all() and not matches(words, _NUMBERED).all():
        # An item may be called "agreement", and be rated as the others are.
        has_fractions = any(
            not figure.isdecimal() and matches(data[column], r"\d*").all()
            for column, figure in figures.items()
        )
        has_numbered_items = matches(data[name], _NUMBERED).all()
        return len(data) > 1 and bool(
            _under_words(row, data) or has_numbered_items or has_fractions
        )
    if (
        len(figures) > 1
        and matches(data[name], r"\d+").all()
        and _are_sums(figures, above)
    ):
        return True
    # In any language: figures all along columns of words, though 0 and 1 may be yes
    # and no. Other such rows may lie just above, and are no sample of the data.
    data = data.head(max(2, len(data) // 2))
    if len(figures) < 2 or set(figures) <= {"0", "1"}:
        return False
    return not any(matches(data[column], _FIGURE).any() for column in figures.index)


def _count_last_summaries(cells: pd.DataFrame, hints: Hints) -> int:
    for count in range(_MAX_LAST_ROWS):
        last = len(cells) - 1 - count
        if last < 1 or not _is_last_summary(cells.iloc[last], cells[:last], hints):
            return count
    return 0  # So many rows are the table itself.


def _with_index_name(cells: pd.DataFrame) -> pd.DataFrame:
    """Take the items' name from the row to itself that pandas gives it in a pivot."""
    first, name = cells.columns[0], cells.iloc[0, 0]
    if not usual_names([first], "worker") or usual_names(cells, "item"):
        return cells
    if usual_names([name], "item") and not is_filled(cells.iloc[0, 1:]).any():
        return cells[1:].rename(columns={first: name}).reset_index(drop=True)
    return cells


def tidy_sheet(
    top: Sequence[Sequence[str]],
    arrays: list[TextArray],
    hints: Hints,
    *,
    has_end: bool = True,
) -> Table:
    """Make a table of the rows down to the header, and the columns below it."""
    cells = named_frame(top[-1], arrays)
    is_data, is_header = np.zeros(len(cells), bool), np.ones(len(cells), bool)
    for name, column in cells.items():
        if not is_data.all():
            is_data |= is_filled(column)
        if not name.startswith(UNNAMED) and is_header.any():
            is_header &= (column == name).to_numpy(bool)
    dropped = Counter(
        {
            "line above the header": sum(any(map(str.strip, row)) for row in top[:-1]),
            "repeated header": int((is_header & is_data).sum()),
        }
    )
    is_data &= ~is_header
    if is_data.any() and matches(cells.iloc[0], ":?-{3,}:?").all():
        is_data[0] = False  # The rule under a Markdown table's header.
    if not is_data.all():
        cells = cells[is_data].reset_index(drop=True)
    if not cells.empty:
        cells = _with_index_name(cells)
    n_rows = len(cells)
    if has_end and (count := _count_last_summaries(cells, hints)):
        cells = cells[:-count]
    if (is_summary := _statistic_rows(cells, hints)).any():
        cells = cells[~is_summary].reset_index(drop=True)
    dropped["total or footer row"] = n_rows - len(cells)
    return Table(cells, dropped)
