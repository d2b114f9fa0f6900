"""Tell whether a file holds people's answers, and so must not be overwritten."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import collected_warnings
from ..aggregation._marks import BOX, SPAN
from ..exceptions import InputError
from ._cells import NoRowsError, is_filled
from ._files._content import read_table
from ._files._workbook import sheet_tables
from ._names import Hints, matching
from ._sheets import FINGERPRINT, TYPED, changes, is_review_sheet

_ANSWERS = ("label", "text", "truth")  # as a table that people made may call them
_LABEL_STUDIO_EXPORT = re.compile(
    rb'"completed_by"|"annotation_id" *:|\bannotation_id"?,"?annotator\b'
)


def _has_answers(cells: pd.DataFrame) -> bool:
    def filled(names: Iterable[str]) -> NDArray:
        columns = [cells[column] for name in names for column in matching(cells, name)]
        return np.any([np.zeros(len(cells), bool), *map(is_filled, columns)], axis=0)

    # Our sheets end in this column, so people added any that follow.
    last = FINGERPRINT if "n_votes" in cells or FINGERPRINT in cells else "gold"
    added = cells.loc[:, last:].columns[1:] if last in cells else []
    if filled([*TYPED, *added]).any():
        return True
    if is_review_sheet(cells):
        return bool(changes(cells).touched.any())
    # Every answer that we deliver has a score, so people gave those that have none.
    is_ours = filled(["score", "n_votes"])
    if any(matching(cells, name) for name in TYPED):  # an audit sheet, still blank
        return False
    if matching(cells, "start") or matching(cells, "x0"):
        return bool(np.any(filled([*SPAN, *BOX, "words", "label"]) & ~is_ours))
    return bool(matching(cells, "item")) and bool(np.any(filled(_ANSWERS) & ~is_ours))


def _may_be_a_sheet(head: bytes) -> bool:
    """Tell from a text's first bytes whether to read it, as labels can be large."""

    def has_cell(*names: str) -> bool:
        pattern = rf'(?im)(^|[,;\t|])[ "]*({"|".join(names)})[ "]*[,;\t|\r\n]'
        return bool(re.search(pattern.encode(), head))

    if head.startswith((b"<", b"PK", b"[", b"{")):
        return False
    is_by_people = has_cell("item") and has_cell(*_ANSWERS) and not has_cell("n_votes")
    return is_by_people or has_cell(*TYPED, FINGERPRINT, "start", "x0")


def holds_answers(path: Path) -> bool:
    """Tell whether someone has typed answers into a file, even a broken one."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    letters = head.translate(None, b"\0\xef\xbb\xbf\xff\xfe").lstrip()
    if not letters.startswith(b"<") and _LABEL_STUDIO_EXPORT.search(letters):
        return True
    is_sheet = _may_be_a_sheet(letters)
    tables, hints = [], Hints((*TYPED, FINGERPRINT, *SPAN, *BOX))
    try:
        with collected_warnings():
            if head.startswith(b"PK"):
                tables = sheet_tables(path.read_bytes(), hints)
            elif is_sheet or head.startswith(b"PAR1"):
                tables = [read_table(path, hints)]
    except InputError as error:
        return is_sheet and not isinstance(error, NoRowsError)
    return any(_has_answers(table.cells) for table in tables)
