"""How each worker's ratings follow the others' ratings, or the gold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .._stats import Interval
from .._utils import locate
from .._votes import Votes, VotesLike
from ..aggregation import RatingAggregator
from ..aggregation._iterative import once_an_item
from ..aggregation._protocol import Aggregator, read_as_fitted, votes_for
from ..aggregation._rating import is_rating_model
from ._flags import Flags, flag_workers, per_test
from ._tally import ratio

# A score is right within this share of the scale's length.
CLOSE_SHARE = 0.1


class Rated(NamedTuple):
    """Votes as numbers, one entry a vote; a worker's repeats share a weight of one."""

    items: NDArray
    workers: NDArray
    values: NDArray
    weights: NDArray
    n_workers: int

    def total(self, terms: NDArray) -> NDArray:
        """Add up a term of each vote by worker, leaving out any NaN."""
        terms = np.nan_to_num(terms * self.weights)
        return np.bincount(self.workers, terms, self.n_workers)


class Fit(NamedTuple):
    """How each worker's votes follow a reference."""

    n_items: NDArray
    leniency: NDArray
    noise: NDArray
    correlation: NDArray


def read_in_order(aggregator: Aggregator, X: VotesLike) -> Votes:
    """Read votes after `fit`. Grades that are not their own values keep their order."""
    if is_rating_model(aggregator) and not np.array_equal(
        aggregator.values_, aggregator.classes_
    ):
        votes = votes_for(aggregator, X)
        votes.ordered = True
        return votes
    return read_as_fitted(aggregator, X)


def list_ratings(aggregator: RatingAggregator, votes: Votes) -> Rated:
    """List votes whose classes are the aggregator's, or else are scores."""
    items, workers, labels = votes.to_codes()
    is_fitted_scale = np.array_equal(votes.classes, aggregator.classes_)
    values = aggregator.values_ if is_fitted_scale else votes.classes.astype(float)
    weights = once_an_item(items, workers, np.ones(len(items)))
    return Rated(items, workers, values[labels], weights, votes.shape[1])


def fitted_parameters(
    aggregator: RatingAggregator, votes: Votes
) -> tuple[NDArray, NDArray]:
    """Return the fitted leniency and noise of these workers; NaN for a newcomer."""
    places = locate(votes.worker_ids, aggregator.worker_ids_)
    leniency, noise = aggregator.leniency_, aggregator.noise_
    return np.append(leniency, np.nan)[places], np.append(noise, np.nan)[places]


def others_rating(aggregator: RatingAggregator, votes: Votes, rated: Rated) -> NDArray:
    """Return for each vote the other workers' rating of its item; NaN if none."""
    leniency, noise = fitted_parameters(aggregator, votes)
    typical = np.median(aggregator.noise_) or 1.0
    # Bounded weights, or taking one out of a sum would leave rounding error.
    relative = np.nan_to_num(noise / typical, nan=1.0).clip(0.01, 100)
    precision = rated.weights / relative[rated.workers] ** 2
    corrected = rated.values - np.nan_to_num(leniency)[rated.workers]
    cells = np.unique(
        rated.items * rated.n_workers + rated.workers, return_inverse=True
    )[1]

    def of_others(terms: NDArray) -> NDArray:
        by_item, own = np.bincount(rated.items, terms), np.bincount(cells, terms)
        return by_item[rated.items] - own[cells]

    return ratio(of_others(precision * corrected), of_others(precision), np.nan)


def compare(rated: Rated, reference: NDArray) -> Fit:
    """Compare each vote with its reference, where that is not NaN."""
    values = np.where(np.isnan(reference), np.nan, rated.values)
    n_items = rated.total(~np.isnan(reference)).round()

    def mean(terms: NDArray) -> NDArray:
        return ratio(rated.total(terms), n_items, np.nan)

    own = values - mean(values)[rated.workers]
    other = reference - mean(reference)[rated.workers]
    own_variance, other_variance = mean(own**2), mean(other**2)
    # Rounding error must not pass for variation.
    least = 1e-12 * rated.values.var()
    spread = np.sqrt(own_variance * other_variance) * (own_variance > least)
    correlation = np.where(
        other_variance > least, ratio(mean(own * other), spread), np.nan
    )
    noise = np.sqrt(mean((own - other) ** 2))
    return Fit(n_items, mean(values - reference), noise, correlation.clip(-1, 1))


def rating_flags(fit: Fit, reference: str, delta: float) -> Flags:
    """Flag by correlation, so that a harsh but consistent worker is not flagged."""
    error = np.sqrt(ratio(np.ones(len(fit.n_items)), fit.n_items - 3, np.inf))
    margin = stats.norm.isf(per_test(delta, fit.n_items, 1)) * error
    z = np.arctanh(fit.correlation.clip(-1 + 1e-9, 1 - 1e-9))  # Fisher's
    limits = Interval(np.tanh(z - margin), fit.correlation, np.tanh(z + margin))
    return flag_workers({"correlation": limits}, fit.n_items, reference)
