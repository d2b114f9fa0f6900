"""Check data frames of marks, and turn them into arrays of codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import MISSING, counted, factorize, listed, quoted, warn
from ...exceptions import InputError

if TYPE_CHECKING:
    import pandas as pd

SPAN = ("start", "end")
BOX = ("x0", "y0", "x1", "y1")


@dataclass(frozen=True)
class Marks:
    """Distinct marks in a fixed order, and the (item, worker) pairs that were shown."""

    item_ids: NDArray
    worker_ids: NDArray
    classes: NDArray | None  # None without a label column
    items: NDArray
    workers: NDArray
    labels: NDArray
    coordinates: NDArray
    seen_items: NDArray
    seen_workers: NDArray


def data_frame(columns: dict[str, Any]) -> "pd.DataFrame":
    """Return a data frame; pandas is imported only once one is needed."""
    import pandas as pd

    return pd.DataFrame(columns)


def column(table: Any, name: str, argument: str) -> NDArray:
    """Return a column of a data frame of any library."""
    if not hasattr(table, "columns"):
        raise InputError(
            f"`{argument}` must be a data frame; got {type(table).__name__}."
        )
    if list(table.columns).count(name) != 1:
        raise InputError(
            f"`{argument}` needs one column {name!r}, and has "
            f"{listed(table.columns)}. Rename the columns."
        )
    return np.asarray(table[name])


def id_codes(name: str, tables: dict[str, Any]) -> tuple[NDArray, NDArray]:
    """Return the sorted ids that some tables hold, and a code for each of the rows."""
    parts = [column(table, name, argument) for argument, table in tables.items()]
    parts = [part for part in parts if len(part)] or parts
    dtype = None if len({part.dtype for part in parts}) == 1 else object
    ids, codes = factorize(np.concatenate(parts, dtype=dtype), f"{name} ids")
    if n_blank := int((codes == MISSING).sum()):
        raise InputError(
            f"The {name} is missing in {counted(n_blank, 'row')}. Fill it in, or "
            "remove those rows."
        )
    return ids, codes.astype(np.intp)


def group_codes(*keys: NDArray) -> NDArray:
    """Number the distinct rows of some columns, in their sorted order."""
    order = np.lexsort(keys[::-1])
    is_new = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    codes = np.zeros(len(order), dtype=np.intp)
    codes[order[1:]] = np.cumsum(is_new)
    return codes


def first_rows(codes: NDArray) -> NDArray:
    """Return the first row of each group."""
    return np.unique(codes, return_index=True)[1]


def ranges(starts: NDArray, stops: NDArray) -> tuple[NDArray, NDArray]:
    """Return which range each position of all the ranges is in, and the positions."""
    sizes = stops - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(sizes))[owners]


def shares(parts: NDArray, wholes: NDArray) -> NDArray:
    """Divide, with NaN for a share of nothing."""
    return np.divide(parts, wholes, out=np.full(len(parts), np.nan), where=wholes > 0)


def refuse(table: Any, is_bad: NDArray, names: Sequence[str], problem: str) -> None:
    """Raise if any row is bad, and show the first."""
    if is_bad.any():
        row = int(is_bad.argmax())
        shown = [name for name in ("item", "worker", *names) if name in table.columns]
        cells = [f"{n} {quoted(np.asarray(table[n])[row])}" for n in shown]
        raise InputError(
            f"{problem} in {counted(int(is_bad.sum()), 'row')}, first at "
            f"{', '.join(cells)}. Correct or remove such rows."
        )


def read_coordinates(table: Any, names: Sequence[str], argument: str) -> NDArray:
    """Return a row of numbers for each mark; all NaN where nothing is marked."""
    columns = []
    for name in names:
        found, codes = factorize(column(table, name, argument), f"values of {name}")
        if len(found) and found.dtype.kind not in "iuf":
            raise InputError(
                f"The column {name!r} must hold numbers; got {listed(found, 3)}."
            )
        columns.append(np.append(found.astype(float), np.nan)[codes])
    coordinates = np.column_stack(columns)
    is_blank = np.isnan(coordinates)
    is_partial = is_blank.any(axis=1) & ~is_blank.all(axis=1)
    refuse(table, is_partial, names, "A coordinate is missing")
    is_vast = np.nan_to_num(np.abs(coordinates)).max(axis=1) > 2**53
    refuse(table, is_vast, names, "A coordinate is too large")
    return coordinates


def encode_marks(table: Any, coordinates: NDArray, seen: Any, argument: str) -> Marks:
    """Return the marks as codes. Whoever has a row for an item has seen it."""
    tables = {argument: table} | ({} if seen is None else {"seen": seen})
    item_ids, items = id_codes("item", tables)
    worker_ids, workers = id_codes("worker", tables)
    if not len(items):
        raise InputError(f"`{argument}` has no rows. Pass at least one.")
    shown = first_rows(group_codes(items, workers))
    rows = np.flatnonzero(~np.isnan(coordinates[:, 0]))
    classes, labels = None, np.zeros(len(coordinates), dtype=np.intp)
    if "label" in table.columns:
        found = column(table, "label", argument)[rows]
        classes, labels[rows] = factorize(found, "labels")
        refuse(table, labels == MISSING, [], "A mark has no label")
    keys = items[rows], workers[rows], *coordinates[rows].T, labels[rows]
    distinct = rows[first_rows(group_codes(*keys))]
    if n_repeats := len(rows) - len(distinct):
        warn(f"Counted once: {counted(n_repeats, 'mark')} that a worker repeated.")
    return Marks(
        item_ids,
        worker_ids,
        classes,
        items=items[distinct],
        workers=workers[distinct],
        labels=labels[distinct],
        coordinates=coordinates[distinct],
        seen_items=items[shown],
        seen_workers=workers[shown],
    )
