"""The count matrix: CSR, items x (workers * classes), a worker's classes adjacent."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils import MISSING, arg, check_option, warn
from ..exceptions import InputError

DUPLICATES = ("last", "first", "all", "error")
_CHUNK = 2**16  # spares a temporary array as large as the votes


def report_repeats(n_repeats: int, duplicates: str) -> None:
    """Warn or raise, as the policy asks, about repeated (item, worker) pairs."""
    if not n_repeats:
        return
    found = f"{n_repeats} vote(s) repeat an (item, worker) pair"
    if duplicates == "error":
        raise InputError(
            f"{found}. Remove them, or pass {arg('duplicates', 'last')}, 'first' or "
            "'all'."
        )
    if duplicates == "last":
        warn(
            f"{found}; the last vote of each pair is kept. Pass "
            f"{arg('duplicates', 'first')} or 'all' to choose otherwise.",
        )


def _index_type(limit: int) -> type[np.signedinteger]:
    """Return int32 if it holds `limit`, or else int64; int32 sorts twice as fast."""
    return np.int32 if limit < 2**31 else np.int64


def voted_classes(columns: NDArray, n_classes: int) -> NDArray:
    """Return the class of each column."""
    return columns - columns // n_classes * n_classes  # quicker than %


def count_votes(
    items: NDArray,
    workers: NDArray,
    labels: NDArray,
    shape: tuple[int, int, int],
    duplicates: str,
) -> sparse.csr_array:
    """Build the count matrix from codes; `shape` is (items, workers, classes)."""
    check_option("duplicates", duplicates, DUPLICATES)
    n_items, n_workers, n_classes = shape
    width = n_workers * n_classes

    def flat_cells() -> NDArray:
        cells = items.astype(_index_type(n_items * width))
        cells *= n_workers
        cells += workers
        cells *= n_classes
        cells += labels
        return cells

    # One in-place sort gives the canonical order, whatever order the votes came in.
    cells = flat_cells()
    cells.sort()
    n_repeats = sum(
        np.count_nonzero(np.diff(cells[start : start + _CHUNK + 1] // n_classes) == 0)
        for start in range(0, len(cells), _CHUNK)
    )
    report_repeats(int(n_repeats), duplicates)
    if n_repeats and duplicates != "all":
        cells = flat_cells()[:: -1 if duplicates == "last" else 1]
        cells = cells[np.unique(cells // n_classes, return_index=True)[1]]

    index_type = _index_type(max(len(cells), width))
    indptr: NDArray = np.zeros(n_items + 1, index_type)
    indices = np.empty(len(cells), index_type)
    for start in range(0, len(cells), _CHUNK):
        chunk = cells[start : start + _CHUNK]
        rows = chunk // width
        indices[start : start + _CHUNK] = chunk - rows * width
        indptr[rows[0] + 1 : rows[-1] + 2] += np.bincount(rows - rows[0])
    np.cumsum(indptr, out=indptr)
    del cells
    counts = sparse.csr_array(
        (np.ones(len(indices)), indices, indptr), shape=(n_items, width)
    )
    counts.sum_duplicates()
    return counts


def list_votes(
    counts: sparse.csr_array, n_classes: int
) -> tuple[NDArray, NDArray, NDArray]:
    """Return the item, worker and label code of every vote, item by item."""
    times = counts.data.astype(np.intp)
    workers, labels = np.divmod(np.repeat(counts.indices, times), n_classes)
    return np.repeat(stored_rows(counts), times), workers, labels


def class_totals(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Count each item's votes for each class."""
    folded = (counts.data, voted_classes(counts.indices, n_classes), counts.indptr)
    return sparse.csr_array(folded, shape=(counts.shape[0], n_classes)).toarray()


def item_totals(counts: sparse.csr_array) -> NDArray:
    """Count each item's votes."""
    return counts @ np.ones(counts.shape[1])


def _totals(
    counts: sparse.csr_array, group: Callable[[NDArray], NDArray], size: int
) -> NDArray:
    """Add up the counts by a function of their column."""
    # Scores have so many classes that an array as wide as the matrix would not fit.
    totals, step = np.zeros(size), max(_CHUNK, size)
    for start in range(0, counts.nnz, step):
        chunk = slice(start, start + step)
        totals += np.bincount(group(counts.indices[chunk]), counts.data[chunk], size)
    return totals


def worker_totals(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Count each worker's votes."""
    return _totals(
        counts, lambda column: column // n_classes, counts.shape[1] // n_classes
    )


def label_totals(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Count the votes for each class."""
    return _totals(counts, lambda column: voted_classes(column, n_classes), n_classes)


def by_worker(
    counts: sparse.csr_array, n_classes: int, values: NDArray | None = None
) -> sparse.csr_array:
    """Fold to items x workers, adding up `values`: by default the counts."""
    values = counts.data if values is None else values
    folded = sparse.csr_array(
        (values.copy(), counts.indices // n_classes, counts.indptr.copy()),
        shape=(counts.shape[0], counts.shape[1] // n_classes),
    )
    folded.sum_duplicates()
    return folded


def stored_rows(counts: sparse.csr_array) -> NDArray:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))


def thin(n_items: int, cost: float, budget: float) -> NDArray:
    """Pick a fixed random subset of the items, small enough to fit a budget."""
    if cost <= budget:
        return np.arange(n_items)
    size = int(np.ceil(n_items * budget / cost))
    return np.sort(np.random.default_rng(0).choice(n_items, size, replace=False))


def has_votes(counts: sparse.csr_array) -> NDArray:
    """Mark the items with at least one vote."""
    return np.diff(counts.indptr) > 0


def _stay(places: NDArray) -> bool:
    return np.array_equal(places, np.arange(len(places)))


def move_columns(
    counts: sparse.csr_array, workers: NDArray, classes: NDArray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Renumber workers and classes into `shape`; a `MISSING` one is left out."""
    size = counts.shape[0], shape[0] * shape[1]
    if len(classes) == shape[1] and _stay(classes) and _stay(workers):
        return sparse.csr_array((counts.data, counts.indices, counts.indptr), size)
    old_workers, old_classes = np.divmod(counts.indices, len(classes))
    new_workers, new_classes = workers[old_workers], classes[old_classes]
    kept = (new_workers != MISSING) & (new_classes != MISSING)
    index_type = counts.indices.dtype if size[1] < 2**31 else np.int64
    indices = new_workers[kept].astype(index_type) * shape[1]
    indices += new_classes[kept].astype(index_type)
    indptr = np.append(0, np.cumsum(kept))[counts.indptr].astype(index_type)
    moved = sparse.csr_array((counts.data[kept], indices, indptr), size)
    moved.sort_indices()
    return moved


def row_blocks(
    counts: sparse.csr_array, size: int
) -> list[tuple[slice, sparse.csr_array]]:
    """Cut into runs of whole items with about `size` votes each, without a copy."""
    cuts = np.searchsorted(counts.indptr, np.arange(size, counts.nnz, size))
    edges = np.unique([0, *cuts, counts.shape[0]])
    blocks = []
    for start, stop in pairwise(edges):
        stored = slice(counts.indptr[start], counts.indptr[stop])
        block = sparse.csr_array((stop - start, counts.shape[1]))
        # The constructor would copy a slice of a larger array.
        block.data, block.indices = counts.data[stored], counts.indices[stored]
        block.indptr = counts.indptr[start : stop + 1] - stored.start
        blocks.append((slice(start, stop), block))
    return blocks
