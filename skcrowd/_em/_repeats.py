"""Repeated votes of one worker on one item, as from a judge sampled many times."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._model import Fit
from ._parts import Batch


def _turn_starts(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Mark the first stored entry of each (item, worker) pair."""
    workers = counts.indices // n_classes
    is_first = np.ones(counts.nnz + 1, bool)
    is_first[1:-1] = workers[1:] != workers[:-1]
    is_first[counts.indptr] = True
    return is_first[:-1]


def _sorted(counts: sparse.csr_array) -> sparse.csr_array:
    return counts if counts.has_sorted_indices else counts.sorted_indices()


def has_repeats(counts: sparse.csr_array, n_classes: int) -> bool:
    """Tell whether any worker voted twice on an item."""
    if counts.data.max(initial=0) > 1:
        return True
    return not _turn_starts(_sorted(counts), n_classes).all()


def weigh_repeats(
    counts: sparse.csr_array, correlation: NDArray, n_classes: int
) -> sparse.csr_array:
    """Let a worker's `n` votes on an item count as `n / (1 + (n - 1) correlation)`."""
    if not has_repeats(counts, n_classes):
        return counts
    counts = _sorted(counts)
    turn = np.cumsum(_turn_starts(counts, n_classes)) - 1
    n_votes = np.bincount(turn, counts.data)[turn]
    data = counts.data / (1 + (n_votes - 1) * correlation[counts.indices // n_classes])
    return sparse.csr_array((data, counts.indices, counts.indptr), shape=counts.shape)


def repeat_agreement(batch: Batch, n_classes: int) -> NDArray:
    """Count by worker the repeated items (row 0), and their agreement (row 1)."""
    counts, n_workers = _sorted(batch.counts), batch.counts.shape[1] // n_classes
    is_first = _turn_starts(counts, n_classes)
    turn = np.cumsum(is_first) - 1
    n_votes = np.bincount(turn, counts.data)
    agreeing = np.bincount(turn, counts.data * (counts.data - 1))
    repeated = n_votes > 1
    workers = counts.indices[is_first][repeated] // n_classes
    shares = agreeing[repeated] / (n_votes * (n_votes - 1))[repeated]
    return np.array([np.bincount(workers, w, n_workers) for w in (None, shares)], float)


def repeat_correlation(agreement: NDArray, fit: Fit) -> NDArray:
    """Measure how far each worker's repeats agree beyond what their accuracy explains.

    `fit` must have counted each worker's repeats as one vote.
    """
    n_items, n_agreed = agreement
    layout = fit.statistics.layout
    rates = fit.model.rates(fit.statistics)
    by_chance = layout.by_worker(rates**2) @ fit.class_prior
    n_differed = (n_items - n_agreed) / np.maximum(1 - by_chance, 1e-9)
    return np.clip(1 - n_differed / np.maximum(n_items, 1), 0, 1)
