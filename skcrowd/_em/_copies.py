"""Find workers who copy one another, and let them share one vote."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

from .._votes import by_worker, stored_rows
from ._confusion import fit_workers
from ._dependence import (
    LEVEL,
    affordable,
    frequent_pairs,
    pair_sums,
    residual_correlation,
)


class _Pairs(NamedTuple):
    """Pairs of workers who share enough items, and how they agree on them."""

    first: NDArray
    second: NDArray
    n_shared: NDArray
    n_differed: NDArray
    kappa: NDArray


def share_weight(
    counts: sparse.csr_array, families: NDArray, n_classes: int
) -> sparse.csr_array:
    """Let the copies that voted on an item share the weight of one worker."""
    in_family = np.bincount(families)[families] > 1
    if not in_family.any():
        return counts
    workers = counts.indices // n_classes
    shared = np.flatnonzero(in_family[workers])
    groups = stored_rows(counts)[shared] * len(families) + families[workers[shared]]
    _, group = np.unique(groups, return_inverse=True)
    data = counts.data.copy()
    data[shared] /= np.bincount(group, data[shared])[group]
    return sparse.csr_array((data, counts.indices, counts.indptr), shape=counts.shape)


def _link(first: NDArray, second: NDArray, n_workers: int) -> NDArray:
    """Name each connected group of workers by its first member."""
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), (n_workers,) * 2)
    _, group = connected_components(graph, directed=False)
    return np.unique(group, return_index=True)[1][group]


def _compare(counts: sparse.csr_array, n_classes: int) -> _Pairs:
    assigned = by_worker(counts, n_classes)
    first, second, n_shared = frequent_pairs(assigned)
    n_agreed, n_by_chance = np.zeros((2, len(first)))
    for k in range(n_classes if len(first) else 0):
        named = counts[:, k::n_classes]
        n_agreed += pair_sums(named, named, first, second)
        cross = pair_sums(named, assigned, np.r_[first, second], np.r_[second, first])
        n_by_chance += cross[: len(first)] * cross[len(first) :] / n_shared
    kappa = (n_agreed - n_by_chance) / np.maximum(n_shared - n_by_chance, 1e-6)
    return _Pairs(first, second, n_shared, n_shared - n_agreed, kappa)


def _too_close(
    pairs: _Pairs, chosen: NDArray, model: tuple[NDArray, NDArray], factor: float
) -> NDArray:
    """Test if the chosen pairs differ `factor` times less than the model expects."""
    prior, confusion = model
    one, other = confusion[pairs.first[chosen]], confusion[pairs.second[chosen]]
    expected = 1 - np.einsum("t,ptv,ptv->p", prior, one, other)
    # Honest workers agree beyond the model too: on easy items, and where smoothing
    # underrates an expert.
    honest = np.maximum(expected - 0.05, 0) / factor
    chance = stats.binom.cdf(pairs.n_differed[chosen], pairs.n_shared[chosen], honest)
    return chance < LEVEL / len(pairs.first)


def find_families(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Return for each worker the first of its copies, or itself.

    Copies are look-alikes whose accuracy cannot explain their agreement. But EM takes
    a large family for experts, and then the other workers seem to err together. Only
    on that evidence are look-alikes judged again, sharing one vote: without it, their
    accuracy could not be known, and true experts would pass for copies.
    """
    counts, n_workers = affordable(counts), counts.shape[1] // n_classes
    pairs, families = _compare(counts, n_classes), np.arange(n_workers)
    are_copies = np.zeros(len(pairs.first), dtype=bool)
    # The closest go first, and the last round sees what those before it uncovered.
    for kappa in (0.95, 0.8, 0.8):
        alike = (pairs.kappa > kappa) & (
            families[pairs.first] != families[pairs.second]
        )
        if not alike.any():
            continue
        shared = share_weight(counts, families, n_classes)
        model = fit_workers(shared, n_classes)
        suspected = alike | are_copies
        suspects = _link(pairs.first[suspected], pairs.second[suspected], n_workers)
        others = ~np.isin(suspects, suspects[pairs.first[alike]])
        are_copies[alike] = _too_close(pairs, alike, model, factor=3)
        if residual_correlation(shared, *model, among=others)[1]:
            model = fit_workers(share_weight(counts, suspects, n_classes), n_classes)
            are_copies[alike] |= _too_close(pairs, alike, model, factor=6)
        families = _link(pairs.first[are_copies], pairs.second[are_copies], n_workers)
    return families
