"""Measure, from the votes alone, how far workers err together.

A vote's residual under a class is 1 if it names that class and 0 if not, less the
worker's accuracy on the class. Independent workers' residuals are uncorrelated.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtri

from .._votes import by_worker, has_votes, item_totals, stored_rows, thin
from ._loop import LEVEL
from ._model import Fit
from ._rule import Rule, map_rule, posterior
from ._statistics import Layout

# Comparing so many pairs of votes takes about a tenth of a second.
MAX_VOTE_PAIRS = 2_500_000
# On fewer shared items than this, two good workers may agree perfectly by chance.
_MIN_SHARED_ITEMS = 20
# A fit mistakes most shared errors for the truth, especially when items have few votes,
# so the residual correlation is too low. With this many votes an item, the residuals
# show half of the real correlation.
_ABSORBED_VOTES = 40


@dataclass(frozen=True)
class Residuals:
    """Sums over the pairs of votes on each item. They add up over items."""

    covariance: float
    squares: float  # of the items' covariances
    scale: float  # the covariance of perfectly correlated votes

    def __add__(self, other: "Residuals") -> "Residuals":
        return Residuals(
            self.covariance + other.covariance,
            self.squares + other.squares,
            self.scale + other.scale,
        )

    @property
    def correlation(self) -> float:
        return self.covariance / self.scale if self.scale > 1e-6 else 0.0

    @property
    def standard_error(self) -> float:
        return np.sqrt(self.squares) / self.scale if self.scale > 1e-6 else 0.0

    @property
    def is_beyond_chance(self) -> bool:
        return bool(self.correlation > -ndtri(LEVEL) * self.standard_error)


def class_accuracy(fit: Fit) -> NDArray:
    """Return each worker's accuracy on each class."""
    layout = fit.statistics.layout
    # A class that a worker never named has no cell; the worker's accuracy stands in.
    accuracy = fit.model.accuracy(fit.statistics).repeat(layout.n_classes)
    rates = fit.model.rates(fit.statistics)
    accuracy[layout.cells] = rates[np.arange(len(rates)), layout.voted]
    return accuracy.reshape(-1, layout.n_classes)


def _residual_table(layout: Layout, accuracy: NDArray) -> NDArray:
    table = -accuracy[layout.workers]
    table[np.arange(len(table)), layout.voted] += 1
    return table


def sum_residuals(
    counts: sparse.csr_array,
    layout: Layout,
    rule: Rule,
    accuracy: NDArray,
    among: NDArray | None = None,
) -> Residuals:
    """Correlate the votes of each item; `counts` has a column for each cell.

    `among` marks the workers to correlate; every vote still counts towards the truth.
    """
    scores = posterior(counts, rule)

    def over_pairs(table: NDArray) -> NDArray:
        if among is not None:
            table *= among[layout.workers, None]
        products = counts @ table
        products **= 2
        products -= counts @ table**2
        return np.einsum("ik,ik->i", scores, products)

    covariance = over_pairs(_residual_table(layout, accuracy))
    scale = over_pairs(np.sqrt(accuracy * (1 - accuracy))[layout.workers]).sum()
    return Residuals(float(covariance.sum()), float(covariance @ covariance), scale)


def residual_correlation(
    counts: sparse.csr_array,
    class_prior: NDArray,
    confusion: NDArray,
    among: NDArray | None = None,
) -> tuple[float, bool]:
    """Return the mean correlation of an item's votes, and if it is beyond chance."""
    layout = Layout.complete(len(confusion), len(class_prior))
    rule, accuracy = map_rule(class_prior, confusion), np.einsum("wkk->wk", confusion)
    residuals = sum_residuals(counts, layout, rule, accuracy, among)
    return float(residuals.correlation), residuals.is_beyond_chance


def discount_at(correlation: float, votes_per_item: float) -> float:
    """Estimate the share of a vote's evidence that another vote already holds."""
    return float(np.clip(correlation * (1 + _ABSORBED_VOTES / votes_per_item), 0, 1))


def discount_for(correlation: float, counts: sparse.csr_array) -> float:
    """Return `discount_at` the mean number of votes on the items that have any."""
    return discount_at(correlation, counts.data.sum() / has_votes(counts).sum())


def design_effect(n_votes: NDArray, discount: float) -> NDArray:
    """Return how many correlated votes are worth one independent vote."""
    return 1 + discount * np.maximum(n_votes - 1, 0)


def count_vote_pairs(counts: sparse.csr_array) -> float:
    """Count the pairs of votes on the same item, which can far outnumber the votes."""
    return float(np.square(np.diff(counts.indptr), dtype=float).sum())


def affordable(
    counts: sparse.csr_array, n_pairs: float | None = None
) -> sparse.csr_array:
    """Thin the items, of which these and any others have `n_pairs` pairs of votes."""
    n_pairs = count_vote_pairs(counts) if n_pairs is None else n_pairs
    if n_pairs <= MAX_VOTE_PAIRS:
        return counts
    return counts[thin(counts.shape[0], n_pairs, MAX_VOTE_PAIRS)]


def _has_frequent_pair(assigned: sparse.csr_array) -> bool:
    """Tell by one sort whether any two workers meet on enough items."""
    n_workers, n_votes = assigned.shape[1], np.diff(assigned.indptr)
    workers = assigned.indices.astype(np.min_scalar_type(n_workers**2))
    n_later = assigned.indptr[1:].repeat(n_votes) - np.arange(1, assigned.nnz + 1)
    places, keys = np.arange(assigned.nnz), [workers[:0]]
    for step in range(1, n_votes.max(initial=0)):
        places = places[n_later.take(places) >= step]
        keys.append(workers.take(places) * n_workers + workers.take(places + step))
    pairs, lag = np.sort(np.concatenate(keys)), _MIN_SHARED_ITEMS - 1
    return bool((pairs[lag:] == pairs[:-lag]).any())


def frequent_pairs(assigned: sparse.csr_array) -> tuple[NDArray, NDArray, NDArray]:
    """List the pairs of workers who share enough items, and how many."""
    # Where most workers never meet, the sort is several times as fast as the product.
    is_sparse = count_vote_pairs(assigned) < assigned.shape[1] ** 2
    if (
        is_sparse
        and assigned.data.max(initial=0) <= 1
        and not _has_frequent_pair(assigned)
    ):
        return np.empty(0, int), np.empty(0, int), np.empty(0)
    shared = sparse.csr_array(assigned.T) @ assigned
    enough = np.flatnonzero(shared.data >= _MIN_SHARED_ITEMS)
    first = shared.indptr.searchsorted(enough, side="right") - 1
    second, n_shared = shared.indices[enough], shared.data[enough]
    once = first < second
    return first[once], second[once], n_shared[once]


def pair_sums(
    left: sparse.csr_array, right: sparse.csr_array, first: NDArray, second: NDArray
) -> NDArray:
    """Return the inner products of the given pairs of columns."""
    products = sparse.csr_array(left.T) @ right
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
    layout = Layout.complete(len(confusion), n_classes)
    residual = _residual_table(layout, np.einsum("wkk->wk", confusion))
    rows = stored_rows(counts)
    covariance, spread = np.zeros((2, len(first)))
    for k in range(n_classes):
        values = counts.data * residual[counts.indices, k]
        for total, term in [(covariance, values), (spread, values**2)]:
            scaled = by_worker(counts, n_classes, term * np.sqrt(scores[rows, k]))
            total += pair_sums(scaled, scaled, first, second)
    threshold = -ndtri(LEVEL / len(first))
    return bool((covariance > threshold * np.sqrt(spread) + 1e-9).any())


def effective_votes(counts: sparse.csr_array, discount: float) -> float:
    """Return how many independent votes an item's votes are worth, on average."""
    n_votes = item_totals(counts)
    return float(np.mean((n_votes / design_effect(n_votes, discount))[n_votes > 0]))
