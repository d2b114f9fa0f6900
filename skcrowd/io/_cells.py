"""Tables whose cells are all text, trimmed and never missing."""

import json
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..exceptions import InputError

MAX_COLUMNS = 20_000
# JSON and workbooks store only their filled cells, so a small file can span more.
MAX_CELLS = 200_000_000
UNNAMED = "Unnamed: "
BLANKS = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"

TextArray: TypeAlias = pa.Array | pa.ChunkedArray


class NoRowsError(InputError):
    """A file has a header at most."""


@dataclass
class Table:
    """A file's cells, and a tally of the rows that were not data."""

    cells: pd.DataFrame
    dropped: Counter[str] = field(default_factory=Counter)
    # The columns that had blanks around some cells, as they were. Offsets count them.
    padded: dict[str, pd.Series] = field(default_factory=dict)


def check_size(n_columns: int, n_rows: int = 0) -> None:
    """Refuse a table that is too wide to be one of votes or features."""
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save it with one row for each vote."
        )
    if n_columns * n_rows > MAX_CELLS:
        raise InputError(
            f"The table has {n_rows:,} rows of {n_columns:,} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Save it with one row for each vote."
        )


def as_text(value: object) -> str:
    """Return a typed value as a CSV file would hold it."""
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which is not text.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, default=str)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def text_array(values: Iterable[object]) -> pa.Array:
    """Return any values as an Arrow array of text."""
    return pa.array([as_text(value) for value in values], pa.large_string())


def text_column(values: Iterable[object]) -> pd.Series:
    """Return any values as a column of text."""
    return trimmed(text_array(values))


def constant(text: str, length: int) -> pd.Series:
    """Return a column that holds one text throughout."""
    return pd.Series(text_column([text]).array.take(np.zeros(length, np.intp)))


def trimmed(array: TextArray, blanks: str = BLANKS) -> pd.Series:
    """Return text as a column, without the blanks around each cell."""
    return pd.Series(pd.arrays.ArrowStringArray(pc.utf8_trim(array, blanks)))


def is_filled(column: pd.Series) -> np.ndarray:
    """Return which cells are not empty."""
    return (column != "").to_numpy(bool)


def matches(column: pd.Series, pattern: str) -> np.ndarray:
    """Return which cells match a regular expression from end to end."""
    # Arrow's own engine: which one pandas takes depends on its version and the pattern.
    texts = pa.array(column, pa.large_string(), from_pandas=True)
    is_match = pc.match_substring_regex(texts, f"^(?s:{pattern})$")
    return is_match.fill_null(False).to_numpy(zero_copy_only=False)


def named_table(header: Sequence[str], arrays: list[TextArray]) -> Table:
    """Name the columns, emptying ``arrays`` so that a large file is not held twice."""
    columns, padded = dict[str, pd.Series](), dict[str, pd.Series]()
    seen: Counter[str] = Counter()
    for position, name in enumerate(header):
        name = unicodedata.normalize("NFC", as_text(name).strip(BLANKS))
        column = trimmed(array := arrays.pop(0))
        if name or is_filled(column).any():
            base = name = name or f"{UNNAMED}{position}"
            while name in columns:
                seen[base] += 1
                name = f"{base} ({seen[base] + 1})"
            columns[name] = column
            if not pc.all(pc.equal(array, pa.array(column))).as_py():
                padded[name] = trimmed(array, "").where(is_filled(column), "")
    return Table(pd.DataFrame(columns, copy=False), padded=padded)
