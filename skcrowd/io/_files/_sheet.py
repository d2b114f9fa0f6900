"""Take off the rows that people put around a table: titles, headers and totals."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._cells import UNNAMED, Table, TextArray, is_filled, matches, named_table
from .._names import Hints, usual_names
from .._profile import Profile

_MAX_LAST_ROWS = 20
# Rows of statistics are typed by hand, and sought all through a sheet up to this size.
_MAX_SEARCHED_ROWS = 100_000
_MAX_SUMMARIES = 1_000
_FIGURE = r"[-+\d.,%\s]+|#[A-Z/0]+[!?A]"
_NUMBERED = r"\D{0,10}\d+"
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|average|mean):?")
# A few words, of which one names a statistic.
_STATISTIC = (
    r"(?i:(\S+ ){0,3}(\S*\b((sub)?totals?|sum|average|avg|mean|median|mode|st?d|stdev"
    r"|variance|min|max|count|n|percent(age)?|share|(dis)?agreement|kappa|alpha"
    r"|accuracy)\b\S*|%)( \S+){0,3})"
)


def _under_words(figures: pd.Series, data: Profile) -> pd.Series:
    """Return the figures of a row that stand in columns with none."""
    return figures[[not data[name].share(_FIGURE) > 0 for name in figures.index]]


def _are_no_answers(figures: pd.Series) -> bool:
    """Tell whether figures under words are no votes; 0 and 1 may be no and yes."""
    return len(figures) > 1 and not set(figures) <= {"0", "1"}


def _statistic_rows(cells: pd.DataFrame, hints: Hints) -> np.ndarray:
    """Mark the rows that have a statistic for an id, and figures for worded answers."""
    is_summary = np.zeros(len(cells), bool)
    if 0 < len(cells) <= _MAX_SEARCHED_ROWS:
        first, *_ = *hints.id_columns(cells.columns), cells.columns[0]
        is_named = matches(cells[first], _STATISTIC)
        is_data = ~is_named & is_filled(cells[first])
        if is_named.any() and is_data.sum() > 1:
            data = Profile(cells[is_data])
            for place in np.flatnonzero(is_named)[-_MAX_SUMMARIES:]:
                figures = (row := cells.iloc[place])[matches(row, _FIGURE)]
                is_summary[place] = _are_no_answers(_under_words(figures, data))
    return is_summary


def _can_hold_caption(row: pd.Series, name: str, hints: Hints) -> bool:
    """Tell whether a row's one word stands where a caption would, and not a vote."""
    filled = list(row.index[row != ""])
    if usual_names([name], "worker"):
        return bool(_TOTAL.fullmatch(row[name]))
    if ids := hints.id_columns(filled):
        return name in ids
    if usual_names([name], "label") or usual_names([name], "raters"):
        return False
    # pandas numbers every row, a row of totals too.
    is_numbered = filled[0].startswith(UNNAMED) and len(filled) > 3
    return name in filled[: 1 + is_numbered]


def _sums_up(figures: pd.Series, rows: pd.DataFrame, caption: str) -> bool:
    """Tell whether figures are what a caption says of their columns, or beyond them."""
    found = pd.to_numeric(figures.astype(object), errors="coerce").astype(float)
    numbers = rows[figures.index].astype(object).apply(pd.to_numeric, errors="coerce")
    highest = (numbers := numbers.astype(float)).max(axis=None)
    if not _TOTAL.fullmatch(caption):  # It may be in any language.
        return (found == numbers.sum()).all() and found.max() > highest
    is_mean = caption.lower().startswith(("average", "mean"))
    meant = [numbers.mean()] if is_mean else [numbers.sum(), numbers.count()]
    is_met = any(np.allclose(found, each, 0, atol=0.051) for each in meant)
    return is_met or not found.min() <= highest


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
    is_total = bool(_TOTAL.fullmatch(word))
    data = Profile(above[~matches(above[name], _STATISTIC)])
    if is_total and figures.empty:
        # With no column of ids, the word may stand among a rater's labels.
        others = data.labels(other for other in data if other != name)
        return bool(hints.id_columns([name])) or others.isdisjoint(data[name].labels)
    if is_total or (matches(words, _STATISTIC) & ~matches(words, _NUMBERED)).all():
        # An item may be called "total" or "agreement", and be rated as the others are.
        whole = [n for n in figures.index if data[n].only(r"\d+")]
        is_odd = not matches(figures[whole], r"\d+").all() or data[name].only(_NUMBERED)
        is_odd = is_odd or len(_under_words(figures, data)) > 0
        if is_total:
            return is_odd or _sums_up(figures, data.cells, word)
        return is_odd and len(data[name].head) > 1
    if len(figures) > 1 and data[name].only(r"\d+") and _sums_up(figures, above, word):
        return True
    # A caption in any language, with figures in columns that otherwise hold words.
    # Judge the columns by their upper half, as more summaries may lie just above.
    data = Profile(data.cells.head(max(2, len(data[name].head) // 2)))
    return _are_no_answers(figures) and len(_under_words(figures, data)) == len(figures)


def _count_last_summaries(cells: pd.DataFrame, hints: Hints) -> int:
    for count in range(_MAX_LAST_ROWS):
        last = len(cells) - 1 - count
        if last < 1 or not _is_last_summary(cells.iloc[last], cells[:last], hints):
            return count
    return 0  # So many rows are data, and no summaries.


def _with_index_name(cells: pd.DataFrame) -> pd.DataFrame:
    """Take the items' name from the row to itself that pandas gives it in a pivot."""
    first, name = cells.columns[0], cells.iloc[0, 0]
    if not usual_names([first], "worker") or usual_names(cells, "item"):
        return cells
    if usual_names([name], "item") and not is_filled(cells.iloc[0, 1:]).any():
        return cells[1:].rename(columns={first: name})
    return cells


def tidy_sheet(
    top: Sequence[Sequence[str]],
    arrays: list[TextArray],
    hints: Hints,
    *,
    has_end: bool = True,
) -> Table:
    """Make a table of the rows down to the header, and the columns below it."""
    table = named_table(top[-1], arrays)
    cells, table.cells = table.cells, pd.DataFrame()  # so that dropped rows are freed
    is_data, is_header = np.zeros(len(cells), bool), np.ones(len(cells), bool)
    for name, column in cells.items():
        if not is_data.all():
            is_data |= is_filled(column)
        if not name.startswith(UNNAMED) and is_header.any():
            is_header &= (column == name).to_numpy(bool)
    n_titles = sum(any(map(str.strip, row)) for row in top[:-1])
    dropped = Counter({"line above the header": n_titles})
    dropped["repeated header"] = int((is_header & is_data).sum())
    is_data &= ~is_header
    if is_data.any() and matches(cells.iloc[0], ":?-{3,}:?").all():
        is_data[0] = False  # The rule under a Markdown table's header.
    if not is_data.all():
        cells = cells[is_data]
    if not cells.empty:
        cells = _with_index_name(cells)
    n_rows = len(cells)
    if has_end and (count := _count_last_summaries(cells, hints)):
        cells = cells[:-count]
    if (is_summary := _statistic_rows(cells, hints)).any():
        cells = cells[~is_summary]
    dropped["total or footer row"] = n_rows - len(cells)
    padded = {
        name: column[cells.index].reset_index(drop=True)
        for name, column in table.padded.items()
        if name in cells
    }
    cells.index = pd.RangeIndex(len(cells))
    return Table(cells, dropped, padded)
