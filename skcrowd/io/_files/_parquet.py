"""Read Parquet files."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ...exceptions import InputError
from .._cells import UNNAMED, Table, TextArray, check_size, named_table, text_array
from .._names import Hints
from .._profile import Profile

_UNNAMED_INDEX = "__index_level_0__"
_SAMPLE_ROWS = 1_000


def arrow_text(column: pa.ChunkedArray) -> TextArray:
    """Return a typed column as text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        # NumPy prints the fewest digits that give back a float of that width, and
        # Arrow would print a whole number of eleven digits with an exponent.
        numbers, codes = np.unique(column.to_numpy(), return_inverse=True)
        exact = (float(n if n.is_integer() else str(n)) for n in numbers)
        return text_array(exact).take(codes)
    try:
        return column.cast(pa.large_string()).fill_null("")
    except pa.ArrowException:
        return text_array(column.to_pylist())


def _begins_with_ids(table: pa.Table) -> bool:
    """Tell whether the first column names each row, with values mostly its own."""
    if min(table.shape) < 2 or pa.types.is_floating(table.schema[0].type):
        return False
    columns = [arrow_text(column) for column in table.slice(0, _SAMPLE_ROWS).columns]
    first, *others = head = Profile(
        named_table(["column"] * len(columns), columns).cells
    )
    ids, used = head[first].labels, head.labels(others)
    return len(ids) == len(head.cells) > max(2, 2 * len(ids & used))


def _with_index(table: pa.Table, first_row: int, n_rows: int, hints: Hints) -> pa.Table:
    """Make a column of the index that pandas stored, as its CSV has one."""
    names = table.column_names
    has_ids = hints.id_columns(names)
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if index == _UNNAMED_INDEX and index in names and not has_ids:
            column = table[index]
            table = table.drop_columns(index).add_column(0, f"{UNNAMED}0", column)
        elif isinstance(index, dict) and (index["name"] is not None or not has_ids):
            ids = range(index["start"], index["stop"], index["step"])
            name = f"{UNNAMED}0" if index["name"] is None else str(index["name"])
            is_default = index["name"] is None and ids == range(n_rows)
            if is_default and _begins_with_ids(table):
                continue
            # A program that filters the rows may leave pandas' note as it was.
            if len(ids) == n_rows and name not in names:
                ids = ids[first_row : first_row + len(table)]
                column = pa.array(np.arange(ids.start, ids.stop, ids.step))
                table = table.add_column(0, name, column)
    return table


def read_parquet(
    file: pa.NativeFile, hints: Hints, groups: Sequence[int] | None = None
) -> Table:
    """Read a whole file, or some row groups that follow one another."""
    import pyarrow.parquet

    try:
        reader = pyarrow.parquet.ParquetFile(file)
        about = reader.metadata
        check_size(about.num_columns)
        table = reader.read() if groups is None else reader.read_row_groups(groups)
    except (pa.ArrowException, OSError):
        raise InputError("The Parquet file is damaged or cut off.") from None
    skipped = range(groups[0] if groups else 0)
    first_row = sum(about.row_group(group).num_rows for group in skipped)
    table = _with_index(table, first_row, about.num_rows, hints)
    arrays = [arrow_text(column) for column in table.columns]
    return named_table(table.column_names, arrays)
