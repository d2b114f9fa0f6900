"""Measure, from the votes alone, how far workers err together.

A vote's residual under a class is 1 if it names that class and 0 if not, less the
worker's accuracy on the class. Independent workers' residuals are uncorrelated.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

from .._votes import by_worker, has_votes, item_totals, stored_rows, thin
from ._rule import map_rule, posterior

_MAX_VOTE_PAIRS = 10_000_000
_MIN_SHARED_ITEMS = 20
LEVEL = 0.01

_ABSORBED_VOTES = 40


def _residuals(confusion: NDArray) -> tuple[NDArray, NDArray]:
    """Tabulate residuals and their variances by (worker * voted, true)."""
    n_classes = confusion.shape[1]
    accuracy = np.einsum("wkk->wk", confusion).repeat(n_classes, axis=0)
    is_right = np.tile(np.eye(n_classes), (len(confusion), 1))
    return is_right - accuracy, accuracy * (1 - accuracy)


def residual_correlation(
    counts: sparse.csr_array,
    class_prior: NDArray,
    confusion: NDArray,
    among: NDArray | None = None,
) -> tuple[float, bool]:
    """Return the mean correlation of an item's votes, and if it is beyond chance.

    `among` marks the workers to correlate; every vote still counts towards the truth.
    """
    scores = posterior(counts, map_rule(class_prior, confusion))

    def over_pairs(table: NDArray) -> NDArray:
        if among is not None:
            table = table * among.repeat(len(class_prior))[:, None]
        products = (counts @ table) ** 2 - counts @ table**2
        return np.einsum("ik,ik->i", scores, products)

    residual, variance = _residuals(confusion)
    covariance, scale = over_pairs(residual), over_pairs(np.sqrt(variance)).sum()
    if scale < 1e-6:
        return 0.0, False
    threshold = stats.norm.isf(LEVEL) * np.linalg.norm(covariance)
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


def affordable(counts: sparse.csr_array) -> sparse.csr_array:
    """Thin the items, as the pairs of votes can far outnumber the votes."""
    n_pairs = np.square(np.diff(counts.indptr), dtype=float).sum()
    return counts[thin(counts.shape[0], n_pairs, _MAX_VOTE_PAIRS)]


def frequent_pairs(assigned: sparse.csr_array) -> tuple[NDArray, NDArray, NDArray]:
    """List the pairs of workers who share enough items, and how many."""
    shared = sparse.triu(assigned.T @ assigned, k=1, format="coo")
    enough = shared.data >= _MIN_SHARED_ITEMS
    return shared.row[enough], shared.col[enough], shared.data[enough]


def pair_sums(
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
    counts, n_classes = affordable(counts), len(class_prior)
    first, second, _ = frequent_pairs(by_worker(counts, n_classes))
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
            total += pair_sums(scaled, scaled, first, second)
    threshold = stats.norm.isf(LEVEL / len(first))
    return bool((covariance > threshold * np.sqrt(spread) + 1e-9).any())


def effective_votes(counts: sparse.csr_array, discount: float) -> float:
    """Return how many independent votes an item's votes are worth, on average."""
    n_votes = item_totals(counts)
    return float(np.mean((n_votes / design_effect(n_votes, discount))[n_votes > 0]))
