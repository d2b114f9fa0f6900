"""Recognise a unit by its judgements, where its id may have been used again.

A signature has one bit set for each judgement. More judgements only add bits, so of two
signatures of the same unit, one holds the other. Sheets and model files store them.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds._base import Kind, Sheet
from .._utils import about, collected_warnings, quoted
from ..exceptions import InputError
from ..io._files._content import read_table
from ..io._files._sources import source_of
from ..io._ids import text_hashes, unit_ids
from ..io._names import Hints
from ..io._sheets import FINGERPRINT, SIGNATURE

# Workers may revise their judgements on a few of a sheet's units.
_FEW_REVISED, REVISED_SHARE = 2, 0.25


def signatures(units: NDArray, hashes: NDArray, n_units: int) -> NDArray:
    """Return each unit's signature, given the unit and the hash of each judgement."""
    found = np.zeros(n_units, np.uint64)
    np.bitwise_or.at(found, units, np.uint64(1) << (hashes >> np.uint64(58)))
    return found


def _by_id(kind: Kind, file: Any) -> pd.Series:
    """Return the units' signatures, indexed by their ids."""
    ids = kind.unit_ids(file)
    return pd.Series(signatures(*kind.judgement_hashes(file), len(ids)), ids)


def _tags(ids: pd.Index, file: Any) -> NDArray:
    """Hash ids with their question, as a spreadsheet may respell the ids themselves."""
    return text_hashes(getattr(file, "name", "") + ids) >> np.uint64(24)


def signed(sheet: Sheet, kind: Kind, file: Any) -> Sheet:
    """Add the column of signatures to a review sheet."""
    table = sheet.table.copy()
    own = _by_id(kind, file)[unit_ids(table.filter(kind.keys))]
    pairs = zip(_tags(own.index, file), own, strict=True)
    cells = [f"s{tag:010x}{signature:x}" for tag, signature in pairs]
    table.insert(table.columns.get_loc(FINGERPRINT), SIGNATURE, cells)
    return replace(sheet, table=table)


def _written(sheet: Any, encoding: str | None) -> pd.Series:
    """Return the signatures in any table of answers, indexed by their tags."""
    cells: list[str] = []
    if not isinstance(sheet, pd.Series):
        with suppress(InputError, KeyError), collected_warnings():
            column = read_table(sheet, Hints([SIGNATURE]), encoding).cells[SIGNATURE]
            cells = column[column.str.fullmatch("s[0-9a-f]{11,26}")].unique()
    tags = np.array([int(cell[1:11], 16) for cell in cells], np.uint64)
    return pd.Series([int(cell[11:], 16) for cell in cells], tags, np.uint64)


def check_signatures(
    sheet: Any,
    kinds: Mapping[str, Kind],
    files: Mapping[str, Any],
    encoding: str | None,
) -> None:
    """Refuse a review sheet that was written for other units with the same ids."""
    is_folder = isinstance(sheet, str | PathLike) and Path(sheet).is_dir()
    if is_folder or (written := _written(sheet, encoding)).empty:
        return
    for name, file in files.items():
        today = _by_id(kinds[name], file)
        today = today.set_axis(_tags(today.index, file))
        old, new = (each.to_numpy() for each in written.align(today, join="inner"))
        n_others = int(np.sum(((old | new) != old) & ((old | new) != new)))
        if n_others > max(_FEW_REVISED, REVISED_SHARE * len(old)):
            with about(source_of(sheet).name):
                raise InputError(
                    f"It is about other items: {n_others:,} of its {len(old):,} ids "
                    "have other judgements now. That happens when ids restart with "
                    "each batch. Pass this job's sheet or, if the items are the same, "
                    f"delete its column {quoted(SIGNATURE)}."
                )
