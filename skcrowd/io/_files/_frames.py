"""Read a data frame as the table that it would be in a file."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._cells import Table, TextArray, as_text, check_size, text_array
from .._json import Record, parse_cell
from .._names import Hints
from ._parquet import arrow_text
from ._sheet import tidy_sheet

_NESTED = (list, tuple, dict, np.ndarray)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | tuple):
        return value.tolist() if isinstance(value, np.ndarray) else list(value)
    return str(value) if isinstance(value, bool) else value


def _pandas_text(column: pd.Series) -> tuple[TextArray, bool]:
    """Return a column as ``to_csv`` spells it, and whether it has lists or objects."""
    if column.dtype.kind in "bmM":
        column = column.astype(str).where(column.notna())
    with suppress(pa.ArrowException, TypeError):
        kind = pa.large_string() if column.dtype == object else None
        array = pa.table([pa.array(column, kind, from_pandas=True)], [""])[0]
        return arrow_text(array), pa.types.is_nested(array.type)
    values = column.astype(object).where(column.notna(), None).tolist()
    return text_array(map(_plain, values)), any(isinstance(v, _NESTED) for v in values)


def _pandas_columns(frame: pd.DataFrame, hints: Hints) -> list[tuple[str, pd.Series]]:
    """Return the columns by name, after the levels of the index that hold ids."""
    header, index = frame.columns, frame.index
    while header.nlevels > 1 and header.get_level_values(0).nunique() == 1:
        header = header.droplevel(0)  # as a pivot leaves it
    names = [" ".join(map(as_text, n)) if header.nlevels > 1 else n for n in header]
    names = [as_text(name) for name in names]
    is_range = index.equals(pd.RangeIndex(len(index)))
    is_counter = index.dtype.kind == "i" and (is_range or hints.id_columns(names))
    levels = [
        (as_text(name), index.get_level_values(level).to_series())
        for level, name in enumerate(index.names)
        if (not is_counter if name is None else as_text(name) not in names)
    ]
    return [*levels, *zip(names, (column for _, column in frame.items()), strict=True)]


def has_booleans(data: Any) -> bool:
    """Tell whether something is a data frame with a column of booleans."""
    if isinstance(data, pd.DataFrame):
        return any(pd.api.types.infer_dtype(c) == "boolean" for _, c in data.items())
    return "Boolean" in map(str, getattr(data, "dtypes", ()))


def read_frame(frame: Any, hints: Hints) -> Table | list[Record]:
    """Return a frame's table or, where cells hold lists or objects, its records."""
    if isinstance(frame, pd.DataFrame):
        columns = [(n, *_pandas_text(c)) for n, c in _pandas_columns(frame, hints)]
    else:
        table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
        columns = [
            (name, arrow_text(column), pa.types.is_nested(column.type))
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
    check_size(len(names := [name for name, *_ in columns]))
    if not any(is_nested for *_, is_nested in columns):
        return tidy_sheet([names], [c[1] for c in columns], hints)
    values = [map(parse_cell if c[2] else str, c[1].to_pylist()) for c in columns]
    rows = (zip(names, row, strict=True) for row in zip(*values, strict=True))
    return [{name: value for name, value in row if value != ""} for row in rows]
