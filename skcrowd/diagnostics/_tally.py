"""Count how each worker's votes meet the truth, in memory of workers x classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

from .._em import DEFAULT_SMOOTHING
from .._stats import Interval, binomial_interval
from .._votes import Votes, stored_rows
from ..aggregation._iterative import once_an_item


def ratio(part: NDArray, whole: NDArray, empty: float = 0.0) -> NDArray:
    """Divide, and give `empty` where there is nothing to divide by."""
    return np.divide(part, whole, out=np.full(np.shape(part), empty), where=whole > 0)


def shrunk(hits: NDArray, totals: NDArray, prior: NDArray | float) -> NDArray:
    """Estimate a rate with a few more votes at the prior, as Dawid-Skene does."""
    return (hits + DEFAULT_SMOOTHING * prior) / (totals + DEFAULT_SMOOTHING)


def _worth(missing: NDArray, hits: NDArray, totals: NDArray) -> NDArray:
    """Return 1 - missing / complete information, after Louis."""
    # Add the variance of one vote, so that a perfect record does not give 0 / 0.
    variance = hits * (1 - hits / np.maximum(totals, 1)) + 0.25
    return np.clip(1 - missing / variance, 0, 1)


def _score_interval(
    score: NDArray, chance: float, n: NDArray, level: float
) -> Interval:
    """Give ``(accuracy - chance) / (1 - chance)`` the limits of `n` trials."""
    accuracy = np.clip(chance + score * (1 - chance), 0, 1)
    limits = binomial_interval(accuracy * n, n, 2 * level)
    lower, upper = (np.array([limits.lower, limits.upper]) - chance) / (1 - chance)
    return Interval(lower, score, upper, 2 * level)


@dataclass(frozen=True)
class Tally:
    """Expected counts by (worker, class). A worker's repeats on an item count once."""

    voted: NDArray
    true: NDArray
    right: NDArray
    # By worker, the variance of the number of right votes.
    variance: NDArray

    @classmethod
    def of(cls, votes: Votes, proba: NDArray) -> Self:
        """Judge the votes against the probabilities of the true classes."""
        counts, shape = votes.counts, (votes.shape[1], len(votes.classes))
        items, (workers, labels) = (
            stored_rows(counts),
            np.divmod(counts.indices, shape[1]),
        )
        weights = once_an_item(items, workers, counts.data)
        is_right = proba[items, labels]

        def by_column(values: NDArray) -> NDArray:
            return np.bincount(counts.indices, values, counts.shape[1]).reshape(shape)

        assigned = sparse.csr_array((weights, workers, counts.indptr), votes.shape)
        right = by_column(weights * is_right)
        variance = np.bincount(workers, weights * is_right * (1 - is_right), shape[0])
        true = assigned.T @ proba
        return cls(by_column(weights), true, right, variance)

    @property
    def n_items(self) -> NDArray:
        return self.voted.sum(axis=1).round()

    @property
    def hits(self) -> NDArray:
        return self.right.sum(axis=1)

    @property
    def worth(self) -> float:
        """The information in a vote checked against the consensus, relative to gold."""
        return float(_worth(self.variance.sum(), self.hits.sum(), self.n_items.sum()))

    @property
    def own_worth(self) -> NDArray:
        """`worth` for each worker. It is low where the other workers are poor."""
        return _worth(self.variance, self.hits, self.n_items)

    @property
    def crowd_accuracy(self) -> float:
        # The prior is Dawid-Skene's: a third of a guesser's errors.
        competent = 1 - (1 - 1 / self.voted.shape[1]) / 3
        return float(shrunk(self.hits.sum(), self.n_items.sum(), competent))

    def accuracy(self, delta: float) -> Interval:
        """Return the accuracy, shrunk towards the crowd's, with a rough interval."""
        return rough_interval(
            self.hits, self.n_items, self.crowd_accuracy, self.worth, delta
        )

    def scores(self, level: float) -> dict[str, Interval]:
        """Return two scores that are 0 at chance, with one-sided limits at `level`."""
        n_items = np.maximum(self.n_items, 1)
        voted, true = self.voted / n_items[:, None], self.true / n_items[:, None]
        observed, chance = self.hits / n_items, (voted * true).sum(axis=1)
        # Peirce's score: with two classes, sensitivity + specificity - 1. Cohen's kappa
        # would be near 0 for every honest worker where a class is rare.
        diversity = (true * (1 - true)).sum(axis=1).round(12)
        skill = ratio(observed - chance, diversity, np.nan)
        # It varies as the accuracy would on this many items of equally common classes.
        shares = self.true.sum(axis=0) / max(self.true.sum(), 1)
        base = min(shares @ shares, 0.5)
        n_balanced = self.worth * self.n_items * diversity / (1 - base)
        # Where a class is rare, skill needs many votes to expose a worker who picks
        # at random. Accuracy against uniform guessing needs far fewer.
        guess = 1 / max(int(np.count_nonzero(self.voted.sum(axis=0))), 2)
        beyond = (ratio(self.hits, self.n_items, np.nan) - guess) / (1 - guess)
        return {
            "skill": _score_interval(skill, base, n_balanced, level),
            "agreement beyond guessing": _score_interval(
                beyond, guess, self.worth * self.n_items, level
            ),
        }

    def recall(self) -> NDArray:
        """Return the accuracy on each class, shrunk to the worker's and the class's."""
        own = shrunk(self.hits, self.n_items, self.crowd_accuracy)
        pooled = (self.right.sum(0) + self.crowd_accuracy) / (self.true.sum(0) + 1)
        return shrunk(self.right, self.true, (own[:, None] + pooled) / 2)


def rough_interval(
    hits: NDArray, totals: NDArray, prior: float, worth: float, delta: float
) -> Interval:
    """Return a shrunk share of hits, and an interval that counts each at `worth`."""
    estimate = shrunk(hits, totals, prior)
    shape = (worth * hits + 1, worth * np.maximum(totals - hits, 0) + 1)
    low, high = stats.beta.ppf(delta / 2, *shape), stats.beta.isf(delta / 2, *shape)
    return Interval(
        np.minimum(low, estimate), estimate, np.maximum(high, estimate), delta
    )
