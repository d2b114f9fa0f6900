"""Take off the rows that people put around a table: titles, headers and totals."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._names import Hints, matching, usual_names
from ._cells import UNNAMED, Table, TextArray, is_filled, matches, named_frame

_MAX_SUMMARY_ROWS = 20
_SAMPLE_ROWS = 1_000
_FIGURE = r"[-+\d.,%\s]+|#[A-Z/0]+[!?A]"
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|average|mean):?")
_STATISTIC = re.compile(
    r"(?i)\b(totals?|sum|average|avg|mean|median|mode|st?d|stdev|variance|min|max"
    r"|count|n|percent(age)?|share|(dis)?agreement|kappa|alpha|accuracy)\b|%"
)


def _can_hold_caption(row: pd.Series, name: str, hints: Hints) -> bool:
    """Tell whether a row's one word stands where a caption would, and not a vote."""
    filled = list(row.index[row != ""])
    ids = [found for wanted in hints.ids for found in matching(filled, wanted)]
    if usual_names([name], "worker"):
        return bool(_TOTAL.fullmatch(row[name]))
    if ids := ids or usual_names(filled, "item"):
        return name in ids
    if usual_names([name], "label") or usual_names([name], "raters"):
        return False
    # pandas numbers every row, a row of totals too.
    is_numbered = filled[0].startswith(UNNAMED) and len(filled) > 3
    return name in filled[: 1 + is_numbered]


def _is_summary(row: pd.Series, above: pd.DataFrame, hints: Hints) -> bool:
    """Tell whether a row is a caption with figures, or the end of a code block."""
    is_figure = matches(row, _FIGURE)
    words, figures = row[(row != "") & ~is_figure], row[is_figure]
    if len(words) != 1:
        return False
    name, word = words.index[0], words.iloc[0]
    if word == "```":
        return True
    if not _can_hold_caption(row, name, hints) or (above[name] == word).any():
        return False
    if _TOTAL.fullmatch(word):
        return True
    # Other summaries may lie just above this one, and are no sample of the data.
    data = above.head(min(_SAMPLE_ROWS, max(2, len(above) // 2)))
    under_words = [n for n in figures.index if not matches(data[n], _FIGURE).any()]
    if _STATISTIC.search(word):
        # An item may be called "agreement", and be rated as the others are.
        has_numbered_items = matches(data[name], r"\D{0,10}\d+").all()
        has_new_figures = any(
            not figure.isdecimal() and matches(data[n], r"\d*").all()
            for n, figure in figures.items()
        )
        is_numbered = matches(words, r"\D{0,10}\d+").all()
        return not is_numbered and bool(
            under_words or has_numbered_items or has_new_figures
        )
    # In any language: figures all along columns of words. 0 and 1 may be yes and no.
    return 1 < len(under_words) == len(figures) and not set(figures) <= {"0", "1"}


def _count_summary_rows(cells: pd.DataFrame, hints: Hints) -> int:
    for count in range(_MAX_SUMMARY_ROWS):
        last = len(cells) - 1 - count
        if last < 1 or not _is_summary(cells.iloc[last], cells.iloc[:last], hints):
            return count
    return 0  # So many rows are the table itself.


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
    if has_end and (count := _count_summary_rows(cells, hints)):
        cells = cells.iloc[:-count]
        dropped["total or footer row"] = count
    return Table(cells, dropped)
