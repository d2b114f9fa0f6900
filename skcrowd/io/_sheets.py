"""Tell what a person has changed or typed in a sheet.

A review sheet comes with the consensus in it. Its column "fingerprint" is a hash of
each unit's answer as written, by which an edit shows without the job that wrote it.
"""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..aggregation._marks import BOX, SPAN
from ..exceptions import InputError
from ._cells import NoRowsError, as_text, is_filled
from ._files import read_table, sheet_tables
from ._messages import collected_warnings
from ._names import Hints, matching

FINGERPRINT, CHECKED = "fingerprint", "checked"
# The columns that are written empty, for people to type in.
TYPED = ("gold", "known", "correction", "corrections", CHECKED)

_KEYS = ("item", "question", "prompt", "left", "right")
_NOT_TICKED = ("", "0", "no", "n", "false")
_SUSPECT_HEADER = re.compile(
    rb'(?im)(^|[,;\t|])[ "]*(gold|known|corrections?|checked|fingerprint|start|x0)'
    rb'[ "]*[,;\t|\r\n]'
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


def fingerprints(table: pd.DataFrame) -> NDArray:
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
    written = cells[FINGERPRINT].to_numpy(object)
    return ~_in_any_row(cells, written == fingerprints(cells))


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
    typed = [column for name in TYPED for column in matching(cells, name)]
    if any(is_filled(cells[column]).any() for column in typed):
        return True
    if is_review_sheet(cells):
        return bool(is_edited(cells).any())
    if not (matching(cells, "start") or matching(cells, "x0")):
        return False
    # Every mark that we deliver has a score, so people made those that have none.
    names = [
        c for name in (*SPAN, *BOX, "words", "label") for c in matching(cells, name)
    ]
    is_marked = np.any([is_filled(cells[name]) for name in names], axis=0)
    has_score = is_filled(cells["score"]) if "score" in cells else np.False_
    return bool(np.any(is_marked & ~has_score))


def holds_answers(path: Path) -> bool:
    """Tell whether someone has typed answers into a file, even a broken one."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    # Earlier labels may be large, so the first bytes of a text decide what is read.
    letters = head.translate(None, b"\0\xef\xbb\xbf\xff\xfe").lstrip()
    if letters.startswith((b"[", b"{")):  # Label Studio's export, and not its tasks
        return b'"completed_by"' in letters or b'"annotation_id"' in letters
    is_sheet = bool(_SUSPECT_HEADER.search(letters))
    is_sheet &= not letters.startswith((b"<", b"PK"))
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
