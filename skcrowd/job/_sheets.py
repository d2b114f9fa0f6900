"""The sheets that experts fill in: a random sample, or the units to review."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds._base import Kind, Sheet
from .._kinds._labelling import is_checked
from ..io._sheets import FINGERPRINT, SIGNATURE
from ..io._write import write_table
from ..io._write_workbook import DropDown
from ._signatures import signed


def stack(tables: Mapping[str, pd.DataFrame], by_question: bool) -> pd.DataFrame:
    """Join the questions' tables, with the classes' scores or the answers last."""
    if not by_question:
        (table,) = tables.values()
        return table.reset_index(drop=True)
    # As objects, or one question's fractions would turn another's 1 into 1.0.
    parts = [
        t.astype({"label": object} if "label" in t else {}) for t in tables.values()
    ]
    table = pd.concat(parts, ignore_index=True)
    names = np.repeat(np.array(list(tables), object), [len(part) for part in parts])
    table.insert(1, "question", names)
    last = "gold", "known", SIGNATURE, FINGERPRINT
    return table[sorted(table, key=lambda c: c in last or c.startswith("score_"))]


def with_whole_ids(table: pd.DataFrame) -> pd.DataFrame:
    """Return the items' ids as numbers, if they are all the plain text of one."""
    ids = table["item"].astype(str)
    are_whole = ids.str.fullmatch("0|[1-9][0-9]{0,14}").all()
    return table.assign(item=ids.astype(np.int64)) if are_whole else table


def review_sheet(
    kind: Kind,
    file: Any,
    table: pd.DataFrame,
    marked: NDArray | None,
    is_due: NDArray | bool = False,
) -> Sheet:
    """List the marked units, or else the disputed and due ones, least sure first."""
    if marked is None:
        marked = (kind.disputed(file, table) | is_due) & ~is_checked(table)
    rows = kind.least_confident(table)
    rows = rows[marked[rows]]
    sheet = kind.to_sheet(file, kind.units(file).iloc[rows], table.iloc[rows])
    return signed(sheet, kind, file)


@dataclass(frozen=True)
class JobSheet:
    """The sheets of all the questions, as one table."""

    table: pd.DataFrame
    choices: DropDown | None
    exports: Mapping[str, Any]

    @classmethod
    def of(cls, sheets: Mapping[str, Sheet], by_question: bool) -> "JobSheet":
        table = stack({name: each.table for name, each in sheets.items()}, by_question)
        choices = {name: list(each.choices) for name, each in sheets.items()}
        first, drop_down = next(iter(sheets.values())), None
        if all(choices.values()):
            drop_down = DropDown(
                first.column, choices if by_question else first.choices
            )
        return cls(table, drop_down, first.exports)

    def write(self, path: Path | None, title: str) -> None:
        if path is not None and (export := self.exports.get(path.suffix.lower())):
            export(path)
        else:
            write_table(self.table, path, sheet=title, choices=self.choices)
