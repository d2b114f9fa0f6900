"""The model of scores: a vote is the item's score, plus leniency, plus noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._em import Agreement
from .._votes import Votes, by_worker, stored_rows

# The strengths, in votes, of the priors that a worker has no leniency and is as noisy
# as the crowd.
_LENIENCY_PRIOR_VOTES = 3
_NOISE_PRIOR_VOTES = 10
# The strength, in votes, of the prior that an item is as disputed as the average one.
_ITEM_PRIOR_VOTES = 6
# The least noise, as a share of the votes' spread. It keeps the weights finite when all
# workers agree.
_LEAST_NOISE = 1e-6
# Leniency settles within a few rounds. Further rounds only shift whole groups of
# workers against each other, based on the few workers who connect the groups.
_LENIENCY_ROUNDS = 3


class Ratings(NamedTuple):
    """Votes as numbers, one entry a vote."""

    items: NDArray
    workers: NDArray
    values: NDArray
    n_items: int
    n_workers: int


class Estimate(NamedTuple):
    """Each item's score and its variance: 0 and infinite where there is no vote."""

    score: NDArray
    variance: NDArray


class ScoreFit(NamedTuple):
    """A fitted model, and how EM ended."""

    leniency: NDArray
    noise: NDArray
    n_iter: int
    converged: bool


def list_scores(votes: Votes, values: NDArray) -> Ratings:
    """List the votes by their classes' values, taking the mean of a worker's repeats.

    With one worker id, repeats count as independent votes.
    """
    if votes.shape[1] == 1:
        items, workers, labels = votes.to_codes()
        return Ratings(items, workers, values[labels], *votes.shape)
    counts, n_classes = votes.counts, len(values)
    times = by_worker(counts, n_classes)
    totals = by_worker(
        counts, n_classes, counts.data * values[counts.indices % n_classes]
    )
    means = totals.data / times.data
    return Ratings(stored_rows(times), times.indices, means, *votes.shape)


def rating_agreement(ratings: Ratings) -> Agreement:
    """Correlate the votes on each item, each less its worker's mean.

    The sign is dropped, since a worker who reverses the scale still carries
    information.
    """
    checked = np.bincount(ratings.items)[ratings.items] > 1
    items, workers, values = (column[checked] for column in ratings[:3])
    n_others = np.bincount(items)[items] - 1
    if not len(values) or not np.ptp(values):
        return Agreement(0.0, np.inf, len(values), 0)
    values = values - values.mean()
    means = np.bincount(workers, values) / (
        np.bincount(workers) + _LENIENCY_PRIOR_VOTES
    )
    values -= means[workers]
    covariance = values @ (np.bincount(items, values)[items] - values)
    correlation, n_pairs = abs(covariance) / (n_others @ values**2), n_others.sum()
    return Agreement(correlation, np.sqrt(2 / n_pairs), len(values), n_pairs)


def weighted_scores(ratings: Ratings, leniency: NDArray, noise: NDArray) -> Estimate:
    """Average each item's votes, less their leniency, by their precision."""
    weights = (noise**-2.0)[ratings.workers]
    corrected = ratings.values - leniency[ratings.workers]
    precision = np.bincount(ratings.items, weights, ratings.n_items)
    total = np.bincount(ratings.items, weights * corrected, ratings.n_items)
    with np.errstate(divide="ignore"):
        variance = 1 / precision
    return Estimate(total * np.where(precision > 0, variance, 0), variance)


def predict_scores(ratings: Ratings, leniency: NDArray, noise: NDArray) -> Estimate:
    """Give `weighted_scores`, with more variance where an item's votes lie apart."""
    items, workers, values, n_items, _ = ratings
    score, variance = weighted_scores(ratings, leniency, noise)
    misses = (values - leniency[workers] - score[items]) / noise[workers]
    found = np.bincount(items, misses**2, n_items) + _ITEM_PRIOR_VOTES
    expected = np.bincount(items, minlength=n_items) - 1 + _ITEM_PRIOR_VOTES
    return Estimate(score, variance * found / expected)


def group_medians(values: NDArray, groups: NDArray, n_groups: int) -> NDArray:
    """Return the median of each group's values; 0 where it has none."""
    sizes = np.bincount(groups, minlength=n_groups)
    rising = np.append(values[np.lexsort((values, groups))], 0)
    starts = np.where(sizes > 0, sizes.cumsum() - sizes, len(values))
    below, above = np.maximum(sizes - 1, 0) // 2, sizes // 2
    return (rising[starts + below] + rising[starts + above]) / 2


def fit_scores(ratings: Ratings, known: NDArray, max_iter: int, tol: float) -> ScoreFit:
    """Fit by EM. `known` has each item's score, or NaN.

    Leniency is a median, as scores pile up at 0 and at the ends of a scale, where a
    lenient worker votes as the others do.
    """
    spread = ratings.values.std() or 1.0
    leniency, noise = np.zeros(ratings.n_workers), np.full(ratings.n_workers, spread)
    # A lone vote says nothing of its worker, unless the score is known.
    is_known = ~np.isnan(known)
    checked = ((np.bincount(ratings.items, minlength=len(known)) > 1) | is_known)[
        ratings.items
    ]
    if not checked.any():
        return ScoreFit(leniency, noise, 0, True)
    items, workers, values = (column[checked] for column in ratings[:3])
    ratings = ratings._replace(items=items, workers=workers, values=values)
    n_votes = np.bincount(workers, minlength=ratings.n_workers)

    for n_iter in range(1, max_iter + 1):
        score, variance = weighted_scores(ratings, leniency, noise)
        score[is_known], variance[is_known] = known[is_known], 0
        residuals = values - score[items]
        if n_iter <= _LENIENCY_ROUNDS:
            leniency = group_medians(residuals, workers, ratings.n_workers)
            leniency *= n_votes / (n_votes + _LENIENCY_PRIOR_VOTES)
            leniency -= np.average(leniency, weights=n_votes) * (n_votes > 0)
        squares = (residuals - leniency[workers]) ** 2 + variance[items]
        own = np.bincount(workers, squares, ratings.n_workers)
        pooled = own + _NOISE_PRIOR_VOTES * squares.mean()
        previous, noise = noise, np.sqrt(pooled / (n_votes + _NOISE_PRIOR_VOTES))
        noise = noise.clip(min=_LEAST_NOISE * spread)
        if n_iter > _LENIENCY_ROUNDS and np.abs(noise - previous).mean() < tol * spread:
            return ScoreFit(leniency, noise, n_iter, True)
    return ScoreFit(leniency, noise, max_iter, False)
