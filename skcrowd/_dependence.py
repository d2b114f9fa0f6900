"""Measure, from the votes alone, how far workers err together.

A vote's residual under a class is 1 if it names that class and 0 if not, less the
worker's accuracy on the class. Independent workers' residuals are uncorrelated.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

from ._confusion import fit_workers
from ._counts import by_worker, has_votes, item_totals, stored_rows, thin
from ._em import map_rule, posterior

_MAX_VOTE_PAIRS = 10_000_000
_MIN_SHARED_ITEMS = 20
_LEVEL = 0.01

_ABSORBED_VOTES = 40


def _residuals(confusion: NDArray) -> tuple[NDArray, NDArray]:
    """Tabulate residuals and their variances by (worker * voted, true)."""
    n_classes = confusion.shape[1]
    accuracy = np.einsum("wkk->wk", confusion).repeat(n_classes, axis=0)
    is_right = np.tile(np.eye(n_classes), (len(confusion), 1))
    return is_right - accuracy, accuracy * (1 - accuracy)


def residual_correlation(
    counts: sparse.csr_array, class_prior: NDArray, confusion: NDArray
) -> tuple[float, bool]:
    """Return the mean correlation of an item's votes, and if it is beyond chance."""
    scores = posterior(counts, map_rule(class_prior, confusion))

    def over_pairs(table: NDArray) -> NDArray:
        products = (counts @ table) ** 2 - counts @ table**2
        return np.einsum("ik,ik->i", scores, products)

    residual, variance = _residuals(confusion)
    covariance, scale = over_pairs(residual), over_pairs(np.sqrt(variance)).sum()
    if scale < 1e-6:
        return 0.0, False
    threshold = stats.norm.isf(_LEVEL) * np.linalg.norm(covariance)
    return float(covariance.sum() / scale), bool(covariance.sum() > threshold)


def discount_for(correlation: float, counts: sparse.csr_array) -> float:
    """Estimate the share of a vote's evidence that another vote already holds.

    A fit takes most shared errors for the truth, the more so the fewer votes an item
    has, and only the rest shows in the residuals. The factor that makes up for this is
    empirical; the manual shows how it does on real and on simulated crowds.
    """
    votes_per_item = counts.data.sum() / has_votes(counts).sum()
    return float(np.clip(correlation * (1 + _ABSORBED_VOTES / votes_per_item), 0, 1))


def design_effect(n_votes: NDArray, discount: float) -> NDArray:
    """Return how many correlated votes are worth one independent vote."""
    return 1 + discount * np.maximum(n_votes - 1, 0)


def _affordable(counts: sparse.csr_array) -> sparse.csr_array:
    """Thin the items, as the pairs of votes can far outnumber the votes."""
    n_pairs = np.square(np.diff(counts.indptr), dtype=float).sum()
    return counts[thin(counts.shape[0], n_pairs, _MAX_VOTE_PAIRS)]


def _frequent_pairs(assigned: sparse.csr_array) -> tuple[NDArray, NDArray, NDArray]:
    """List the pairs of workers who share enough items, and how many."""
    shared = sparse.triu(assigned.T @ assigned, k=1, format="coo")
    enough = shared.data >= _MIN_SHARED_ITEMS
    return shared.row[enough], shared.col[enough], shared.data[enough]


def _pair_sums(
    left: sparse.csr_array, right: sparse.csr_array, first: NDArray, second: NDArray
) -> NDArray:
    """Return the inner products of the given pairs of columns."""
    products = sparse.csr_array(left.T @ right)
    products.sum_duplicates()  # sorted rows are searched, not scanned
    return np.asarray(products[first, second]).ravel()


def has_dependent_pair(
    counts: sparse.csr_array, class_prior: NDArray, confusion: NDArray
) -> bool:
    """Test whether any two workers' residuals are correlated beyond chance."""
    counts, n_classes = _affordable(counts), len(class_prior)
    first, second, _ = _frequent_pairs(by_worker(counts, n_classes))
    if not len(first):
        return False
    scores = posterior(counts, map_rule(class_prior, confusion))
    residual, _ = _residuals(confusion)
    rows = stored_rows(counts)
    covariance, spread = np.zeros((2, len(first)))
    for k in range(n_classes):
        values = counts.data * residual[counts.indices, k]
        for total, term in [(covariance, values), (spread, values**2)]:
            scaled = by_worker(counts, n_classes, term * np.sqrt(scores[rows, k]))
            total += _pair_sums(scaled, scaled, first, second)
    threshold = stats.norm.isf(_LEVEL / len(first))
    return bool((covariance > threshold * np.sqrt(spread) + 1e-9).any())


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


def find_families(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Return for each worker the first of its copies, or itself.

    Copies and experts both agree nearly always, and EM takes copies for experts. So
    look-alikes first share one vote, and are copies only if their accuracies, judged
    that way, cannot explain their agreement.
    """
    counts, n_workers = _affordable(counts), counts.shape[1] // n_classes
    assigned = by_worker(counts, n_classes)
    first, second, n_shared = _frequent_pairs(assigned)
    if not len(first) or n_classes < 2:
        return np.arange(n_workers)
    n_agreed, n_by_chance = np.zeros((2, len(first)))
    for k in range(n_classes):
        named = counts[:, k::n_classes]
        n_agreed += _pair_sums(named, named, first, second)
        cross = _pair_sums(named, assigned, np.r_[first, second], np.r_[second, first])
        n_by_chance += cross[: len(first)] * cross[len(first) :] / n_shared
    n_differed = n_shared - n_agreed

    are_copies = np.zeros(len(first), dtype=bool)
    for kappa in (0.8, 0.95):  # the looser level can chain a whole good crowd together
        alike = np.flatnonzero(
            n_differed < (1 - kappa) * (n_shared - n_by_chance) - 1e-9
        )
        if not len(alike):
            break
        one, other = first[alike], second[alike]
        merged = share_weight(counts, _link(one, other, n_workers), n_classes)
        prior, confusion = fit_workers(merged, n_classes)
        expected = 1 - np.einsum(
            "t,ptv,ptv->p", prior, confusion[one], confusion[other]
        )
        # Honest workers agree beyond the model too: on easy items, which may cut their
        # differences to a third, and where smoothing underrates an expert.
        honest = np.maximum(expected - 0.05, 0) / 3
        chance = stats.binom.cdf(n_differed[alike], n_shared[alike], honest)
        are_copies[alike] |= chance < _LEVEL / len(first)
    return _link(first[are_copies], second[are_copies], n_workers)


def effective_votes(counts: sparse.csr_array, discount: float) -> float:
    """Return how many independent votes an item's votes are worth, on average."""
    n_votes = item_totals(counts)
    return float(np.mean((n_votes / design_effect(n_votes, discount))[n_votes > 0]))
