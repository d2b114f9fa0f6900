"""Tell what a person has changed or typed in a sheet.

A review sheet comes with the consensus in it. Its column "fingerprint" is a hash of
each unit's answer as written, by which an edit shows without the job that wrote it.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import collected_warnings
from ..aggregation._marks import BOX, SPAN
from ..exceptions import InputError
from ._cells import NoRowsError, as_text, is_filled
from ._files._content import read_table
from ._files._workbook import sheet_tables
from ._names import Hints, matching

FINGERPRINT, CHECKED = "fingerprint", "checked"
# The columns that are written empty, for people to type in.
TYPED = ("gold", "known", "correction", "corrections", CHECKED)

_KEYS = ("item", "question", "prompt", "left", "right")
_NOT_TICKED = ("", "0", "no", "n", "false")
_ANSWERS = ("label", "text", "truth")  # as a table that people made may call them
_LABEL_STUDIO_EXPORT = re.compile(
    rb'"completed_by"|"annotation_id" *:|\bannotation_id"?,"?annotator\b'
)


def _consensus_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns that hold the consensus, by the kind of sheet."""
    names: tuple[str, ...] = ("text",)
    if {"known", "n_votes"} & {*table}:
        names = ("label",)
    elif {"left", "right"} <= {*table}:
        names = ("winner",)
    elif {*SPAN} <= {*table} or {*BOX} <= {*table}:
        names = (*SPAN, *BOX, "words", "label")
    return [name for name in names if name in table]


def _plain(cell: object) -> str:
    """Spell a cell so that saving it in a spreadsheet changes nothing."""
    text = " ".join(as_text(cell).casefold().lstrip("'").split())
    with suppress(ValueError):
        return f"{round(float(text.replace(',', '.')), 6):.9g}"
    return text


def _unit_codes(table: pd.DataFrame) -> NDArray:
    keys = [name for name in _KEYS if name in table]
    return table.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()


def _hashes(table: pd.DataFrame) -> NDArray:
    """Return, for each row, a hash of all the rows of its unit, in any order."""
    units, rows = _unit_codes(table), defaultdict(list)
    cells = table[_consensus_columns(table)].astype(object)
    for unit, row in zip(units, cells.where(cells.notna(), "").to_numpy(), strict=True):
        rows[unit].append("\t".join(map(_plain, row)))
    # The letter keeps a spreadsheet from taking the hash for a number.
    hashes = {
        unit: "h" + hashlib.sha256("\n".join(sorted(own)).encode()).hexdigest()[:6]
        for unit, own in rows.items()
    }
    return np.array([hashes[unit] for unit in units], object)


def fingerprints(table: pd.DataFrame) -> NDArray:
    """Return the column "fingerprint" of a sheet that is about to be written.

    Beside a span's words it ends in the offsets, to tell which of the two was changed.
    """
    if not {*SPAN, "words"} <= {*table}:
        return _hashes(table)
    offsets = [f":{a}:{b}" for a, b in table[[*SPAN]].fillna("").to_numpy()]
    return _hashes(table) + np.array(offsets, object)


def written_offsets(cells: pd.DataFrame) -> list[tuple[int, int] | None]:
    """Return the offsets that each row of a sheet of spans was written with, if any."""
    written = cells[FINGERPRINT] if FINGERPRINT in cells else [""] * len(cells)
    found = (re.search(r":(\d+):(\d+)$", each) for each in written)
    return [(int(each[1]), int(each[2])) if each else None for each in found]


def _in_any_row(cells: pd.DataFrame, rows: NDArray) -> NDArray:
    """Mark all the rows of the units that have one of these."""
    units = _unit_codes(cells)
    return np.isin(units, units[rows])


def is_review_sheet(cells: pd.DataFrame) -> bool:
    """Tell whether a table came with the consensus in it."""
    return bool({FINGERPRINT, CHECKED} & {*cells} and {*_KEYS} & {*cells})


def is_edited(cells: pd.DataFrame) -> NDArray:
    """Mark the rows of a review sheet's units whose consensus someone has changed."""
    if FINGERPRINT not in cells or not _consensus_columns(cells):
        return np.zeros(len(cells), bool)
    written = np.array([each.partition(":")[0] for each in cells[FINGERPRINT]], object)
    return ~_in_any_row(cells, written == _hashes(cells))


def is_ticked(cells: pd.DataFrame) -> NDArray:
    """Mark the rows of a review sheet's units that someone has confirmed."""
    if CHECKED not in cells:
        return np.zeros(len(cells), bool)
    ticks = cells[CHECKED].str.strip().str.casefold()
    return _in_any_row(cells, ~ticks.isin(_NOT_TICKED).to_numpy())


def with_edits(cells: pd.DataFrame, answer: str) -> pd.DataFrame:
    """Take an edited consensus for the answer, in rows whose `answer` is empty."""
    if not (is_review_sheet(cells) and {FINGERPRINT, answer} <= {*cells}):
        return cells
    if not (rows := is_edited(cells) & ~is_filled(cells[answer])).any():
        return cells
    edits = cells[_consensus_columns(cells)[0]]
    return cells.assign(**{answer: cells[answer].mask(rows, edits)})


def _has_answers(cells: pd.DataFrame) -> bool:
    def filled(names: Iterable[str]) -> NDArray:
        columns = [cells[column] for name in names for column in matching(cells, name)]
        return np.any([np.zeros(len(cells), bool), *map(is_filled, columns)], axis=0)

    if filled(TYPED).any():
        return True
    if is_review_sheet(cells):
        return bool(is_edited(cells).any())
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
