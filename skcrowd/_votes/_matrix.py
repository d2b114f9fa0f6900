"""Take the votes out of an items x workers array, sparse matrix or data frame."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils import as_array, is_missing, unique_ids, warn
from ..exceptions import InputError
from ._long import column_names, columns_by_role

_SAMPLE_ROWS = 10_000
# A long table seldom repeats an (item, worker) pair, and its two ids seldom coincide.
_MIN_DISTINCT_PAIRS, _MAX_EQUAL_IDS = 0.8, 0.5
_MIN_IDS = 8  # fewer distinct values could be the classes of a rating scale
_MIN_UNREPEATED = 20  # in fewer rows, a worker may never repeat a class by chance


class Cells(NamedTuple):
    """The cells of a vote matrix that may hold a vote."""

    rows: NDArray
    columns: NDArray
    labels: NDArray
    item_ids: NDArray
    worker_ids: NDArray


def _is_long_table(matrix: Any, array: NDArray) -> bool:
    """Tell a table of (item, worker, label) rows by its header or its contents."""
    named = columns_by_role(column_names(matrix) or [])
    if named["item"] and named["worker"]:
        return True
    if array.shape[1] != 3:
        return False
    head = array[:_SAMPLE_ROWS]
    has_gap = np.vectorize(is_missing, otypes=[bool])(head)
    if any(isinstance(cell, float) and cell % 1 > 0 for cell in head[:, :2].flat):
        return False  # scores, as no id is a fraction
    are_numbers = all(isinstance(cell, Real) for cell in head.flat)
    head = head.astype(str)
    if (
        has_gap[:, :2].any()
        or has_gap[:, 2].all()
        or np.mean(head[:, 0] == head[:, 1]) > _MAX_EQUAL_IDS
    ):
        return False
    first, second, third = (set(column) for column in head.T)
    if len({(item, worker) for item, worker, _ in head}) < _MIN_DISTINCT_PAIRS * len(
        head
    ):
        return False
    # Three workers would draw on the same few labels.
    unrelated = not (first & second or first & third or second & third)
    if are_numbers and len(first) == len(second) == len(head):
        return False  # scores again, as ids would repeat
    many_ids = max(len(first), len(second)) >= max(2 * len(third) + 1, _MIN_IDS)
    return many_ids or (unrelated and min(len(first), len(second)) > 1)


def _warn_of_id_column(array: NDArray, worker_ids: NDArray) -> None:
    """Warn of a column that never repeats a value, among others that do."""
    head = array[:200, :50].astype(str)
    n_distinct = np.array([len(set(column)) for column in head.T])
    unrepeated = n_distinct == len(head)
    if (
        len(head) >= _MIN_UNREPEATED
        and unrepeated.any()
        and np.median(n_distinct) < len(head) / 3
    ):
        warn(
            f"Column {worker_ids[unrepeated.argmax()]} looks like item ids, and is "
            "read as a worker. Drop it, or make it the data frame's index.",
        )


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(
            f"Expected a 2D matrix of votes, items x workers; got shape {shape}. "
            "Reshape your data, pad short rows with None, or use "
            "Votes.from_long(items, workers, labels)."
        )
    for size, unit in zip(shape, ["sample", "feature"], strict=True):
        if size == 0:
            raise InputError(
                f"Found a matrix with 0 {unit}(s) (shape={shape}) while a minimum of 1 "
                "is required. There are no votes: pass a row for each item and a "
                "column for each worker."
            )


def _sparse_cells(matrix: Any, missing_values: Any, classes: Any) -> Cells:
    _check_shape(matrix.shape)
    cells = sparse.coo_array(matrix)  # the one format that leaves repeats unsummed
    if matrix.format == "bsr":  # its blocks are padded with zeros that nobody cast
        cells = cells.copy()
        cells.eliminate_zeros()
    zero_is_settled = (not is_missing(missing_values) and missing_values == 0) or (
        classes is not None and 0 in list(classes)
    )
    if not zero_is_settled and (cells.data == 0).any():
        raise InputError(
            "The sparse matrix stores zeros, which SciPy may drop at any step. If 0 is "
            "a label, pass Votes(matrix, classes=[0, 1, ...]); if it means no vote, "
            "pass missing_values=0."
        )
    n_items, n_workers = cells.shape
    return Cells(
        cells.row, cells.col, cells.data, np.arange(n_items), np.arange(n_workers)
    )


def read_cells(matrix: Any, missing_values: Any, classes: Any) -> Cells:
    """List the cells of a matrix, with the ids of its rows and columns."""
    if sparse.issparse(matrix):
        return _sparse_cells(matrix, missing_values, classes)
    array = as_array(matrix)
    _check_shape(array.shape)
    if classes is None and _is_long_table(matrix, array):
        raise InputError(
            "This looks like a long table with one vote a row: use "
            "Votes.from_long(items, workers, labels). If its columns really are "
            "workers, pass Votes(matrix, classes=...)."
        )
    item_ids, worker_ids = np.arange(array.shape[0]), np.arange(array.shape[1])
    if hasattr(matrix, "columns"):
        item_ids = np.asarray(getattr(matrix, "index", item_ids))
        worker_ids = unique_ids(matrix.columns, "The data frame's header")
    if classes is None:
        _warn_of_id_column(array, worker_ids)
    filled = ~np.isnan(array) if array.dtype.kind == "f" else np.ones(array.shape, bool)
    rows, columns = np.nonzero(filled)
    return Cells(rows, columns, array[filled], item_ids, worker_ids)
