"""Tell what a person has changed in a review sheet.

The sheet comes with the consensus in it. Its column "fingerprint" records what was
written, so that an edit shows without the job that wrote it. A fingerprint such as
``h3fa2c1:9b04de:2:0:15`` has two hashes of the unit's rows, their number, and the row's
own numbers. The first hash is exact. The second ignores what a spreadsheet changes
unasked: letter case, the spelling and rounding of numbers, and letters outside ASCII.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import listed, warn
from ..aggregation._marks import BOX, SPAN
from ..exceptions import InputError
from ._cells import as_text, is_filled

FINGERPRINT, SIGNATURE, CHECKED = "fingerprint", "signature", "checked"
# The columns that are written empty, for people to type in.
ANSWER_COLUMNS = ("gold", "known", "correction", "corrections")
TYPED = (*ANSWER_COLUMNS, CHECKED)

# What a sheet offers to an expert who cannot tell, and what people type instead.
UNSURE = "unsure"
_UNSURE = (
    r"(?i)[\[(<]?(\?+|unsure|not sure|uncertain|unclear|unknown|skip(ped)?|n/a|idk|tbd"
    r"|(i )?(do ?n.?t|do not) know|can(.?t|not) (tell|say|hear))[\])>.!?]*"
)

_KEYS = ("item", "question", "prompt", "left", "right")
_TICKS = ("x", "yes", "y", "ok", "true", "1", "done", "checked", "\u2713", "\u2714")
_NO_TICKS = ("", "no", "n", "false", "0")


class Changes(NamedTuple):
    """Masks of the rows of a sheet's units, by what became of their consensus."""

    touched: NDArray  # changed in any way
    edited: NDArray  # changed in a way that no spreadsheet would
    shortened: NDArray  # some of their rows are gone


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


def _as_number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return np.nan


def _exact(cell: str, written: str) -> str:
    """Spell a cell as it was written, if it still has that value."""
    text = " ".join(cell.lstrip("'").split())
    if text.casefold() in ("true", "false"):
        return text.casefold()
    return written if _as_number(text) == _as_number(written) else text


def _loose(cell: str, written: str) -> str:
    """Spell a cell so that saving it in a spreadsheet changes nothing."""
    text = _exact(cell, written)
    if np.isnan(number := _as_number(text)):
        return text.encode("ascii", "replace").decode().casefold()
    n_decimals = len(text.replace(",", ".").partition(".")[2])
    is_rounded = abs(number - _as_number(written)) <= 0.500001 / 10**n_decimals
    return repr(float(written) if is_rounded else number)


def _unit_codes(table: pd.DataFrame) -> NDArray:
    keys = [name for name in _KEYS if name in table]
    return table.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()


def _hashes(
    table: pd.DataFrame, numbers: list[list[str]], spell: Callable[[str, str], str]
) -> list[str]:
    """Return, for each row, a hash of all the rows of its unit, in any order."""
    units, rows = _unit_codes(table), defaultdict(list)
    cells = table[_consensus_columns(table)].astype(object)
    cells = cells.where(cells.notna(), "").map(as_text).to_numpy()
    for unit, row, written in zip(units, cells, numbers, strict=True):
        rows[unit].append("\t".join(map(spell, row, [*written, *[""] * len(row)])))
    hashes = {
        unit: hashlib.sha256("\n".join(sorted(own)).encode()).hexdigest()[:6]
        for unit, own in rows.items()
    }
    return [hashes[unit] for unit in units]


def fingerprints(table: pd.DataFrame) -> list[str]:
    """Return the column "fingerprint" of a sheet that is about to be written."""

    def is_number(cell: object) -> bool:
        return isinstance(cell, Real) and not isinstance(cell, bool) and cell == cell

    numbers = [
        [as_text(cell) if is_number(cell) else "" for cell in row]
        for row in table[_consensus_columns(table)].astype(object).to_numpy()
    ]
    units = _unit_codes(table)
    hashes = (_hashes(table, numbers, spell) for spell in (_exact, _loose))
    rows = zip(*hashes, np.bincount(units)[units], numbers, strict=True)
    # The letter keeps a spreadsheet from taking it for a number or a time.
    return [f"h{a}:{b}:{n}:{':'.join(own)}".rstrip(":") for a, b, n, own in rows]


def _fields(cells: pd.DataFrame) -> list[list[str]]:
    """Split each row's fingerprint; a row that was added has empty fields."""
    written = cells[FINGERPRINT] if FINGERPRINT in cells else [""] * len(cells)
    return [[*each.removeprefix("h").split(":"), "", ""] for each in written]


def written_offsets(cells: pd.DataFrame) -> list[tuple[int, int] | None]:
    """Return the offsets that each row of a sheet of spans was written with, if any."""
    offsets = ([*fields[3:5], "", ""][:2] for fields in _fields(cells))
    return [
        (int(a), int(b)) if a.isdigit() and b.isdigit() else None for a, b in offsets
    ]


def _in_any_row(cells: pd.DataFrame, rows: NDArray) -> NDArray:
    """Mark all the rows of the units that have one of these."""
    units = _unit_codes(cells)
    return np.isin(units, units[rows])


def is_review_sheet(cells: pd.DataFrame) -> bool:
    """Tell whether a table came with the consensus in it."""
    return bool({FINGERPRINT, CHECKED} & {*cells} and {*_KEYS} & {*cells})


def changes(cells: pd.DataFrame) -> Changes:
    """Compare a review sheet's consensus with what was written."""
    if FINGERPRINT not in cells or not _consensus_columns(cells):
        return Changes(*np.zeros((3, len(cells)), bool))
    fields, units = _fields(cells), _unit_codes(cells)
    numbers = [own[3:] for own in fields]

    def differs(place: int, spell: Callable[[str, str], str]) -> NDArray:
        written = np.array([own[place] for own in fields], object)
        return ~_in_any_row(cells, written == np.array(_hashes(cells, numbers, spell)))

    n_written = np.array([_as_number(own[2]) for own in fields])
    shortened = _in_any_row(cells, np.bincount(units)[units] < n_written)
    touched = differs(0, _exact)
    return Changes(touched, touched & differs(1, _loose), shortened)


def is_sorted_apart(cells: pd.DataFrame) -> bool:
    """Tell whether the rows that were written for a unit no longer stand together."""
    units = _unit_codes(cells)[[bool(own[0]) for own in _fields(cells)]]
    return bool(np.count_nonzero(np.diff(units)) >= max(len({*units}), 1))


def is_unsure(cells: pd.Series) -> NDArray:
    """Mark the cells in which someone says that they cannot answer."""
    return cells.str.strip().str.fullmatch(_UNSURE).to_numpy(bool)


def is_ticked(cells: pd.DataFrame) -> NDArray:
    """Mark the rows of a review sheet's units that someone has confirmed."""
    if CHECKED not in cells:
        return np.zeros(len(cells), bool)
    ticks = cells[CHECKED].str.strip().str.casefold()
    if len(others := cells[CHECKED][~ticks.isin([*_TICKS, *_NO_TICKS])].unique()):
        raise InputError(
            f"{CHECKED!r} holds {listed(others, 3)}. Put an x there if the item is "
            "right as it stands. Otherwise leave it empty, and correct the item."
        )
    return _in_any_row(cells, ticks.isin(_TICKS).to_numpy())


def warn_of_slight_changes(cells: pd.DataFrame, rows: NDArray, fix: str) -> None:
    """Say that some changes may be a spreadsheet's, and so are no answers."""
    if rows.any():
        key = next(name for name in _KEYS if name in cells)
        warn(
            f"The {key} {listed(cells[key][rows].unique(), 3)} changed only in case, "
            "rounding or accents, as a spreadsheet may do, and stays unchecked. If "
            f"that was meant, {fix}."
        )


def with_edits(cells: pd.DataFrame, answer: str) -> pd.DataFrame:
    """Take an edited consensus for the answer, in rows whose `answer` is empty."""
    if not (is_review_sheet(cells) and {FINGERPRINT, answer} <= {*cells}):
        return cells
    found, is_empty = changes(cells), ~is_filled(cells[answer])
    is_slight = found.touched & ~found.edited & is_empty
    warn_of_slight_changes(cells, is_slight, f"type the answer under {answer!r}")
    if not (rows := found.edited & is_empty).any():
        return cells
    edits = cells[_consensus_columns(cells)[0]]
    return cells.assign(**{answer: cells[answer].mask(rows, edits)})
