"""The M-step of the Dawid-Skene model: workers' rates from their expected counts.

Rates are tables by (cell, true class). `known` is a table of pseudo-votes of the same
shape, for what was known of the workers beforehand.
"""

import numpy as np
from numpy.typing import NDArray

from ._statistics import Layout, Statistics

# The strength of the prior, in votes. Accuracy changes little between 4 and 8.
DEFAULT_SMOOTHING = 6.0
# The prior: a worker knows this share of the answers and guesses the rest. It sets the
# confidence when every item has only one vote.
PRIOR_SKILL = 2 / 3


def one_coin(accuracy: NDArray, n_classes: int) -> NDArray:
    """Return confusion matrices that spread each worker's errors evenly."""
    accuracy = np.asarray(accuracy)[..., None, None]
    if n_classes == 1:
        return np.ones_like(accuracy)
    return np.where(np.eye(n_classes), accuracy, (1 - accuracy) / (n_classes - 1))


def shrink(hits: NDArray, totals: NDArray, prior: NDArray, strength: float) -> NDArray:
    """Estimate a rate with `strength` pseudo-votes; with no votes it is the prior."""
    if strength:
        return (strength * prior + hits) / (totals + strength)
    rate = np.array(np.broadcast_to(prior, hits.shape))
    return np.divide(hits, totals, out=rate, where=totals > 0)


def less_one(counts: NDArray) -> NDArray:
    """Take one vote out of each count."""
    return np.maximum(counts - 1, 0)


def state_shares(statistics: Statistics, smoothing: float) -> NDArray:
    """Estimate the share of each hidden state, with one pseudo-item a class."""
    items, strength = statistics.items, statistics.layout.n_classes * (smoothing > 0)
    return shrink(items, items.sum(), np.array(1 / len(items)), strength)


def crowd_accuracy(statistics: Statistics, smoothing: float) -> NDArray:
    """Estimate the share of all votes that are right."""
    layout, votes = statistics.layout, statistics.votes
    competent = np.array(PRIOR_SKILL + (1 - PRIOR_SKILL) / layout.n_classes)
    hits = np.array(layout.hits(votes).sum())
    return shrink(hits, votes.sum(), competent, smoothing)


def worker_accuracy(
    statistics: Statistics, smoothing: float, known: NDArray | None = None
) -> NDArray:
    """Estimate each worker's accuracy, shrunk towards the crowd's."""
    layout = statistics.layout
    votes = statistics.votes if known is None else statistics.votes + known
    hits, totals = layout.hits(votes), np.einsum("ws->w", layout.by_worker(votes))
    return shrink(hits, totals, crowd_accuracy(statistics, smoothing), smoothing)


def one_coin_rates(
    statistics: Statistics, smoothing: float, known: NDArray | None = None
) -> NDArray:
    """Return rates that spread each worker's errors evenly."""
    layout = statistics.layout
    accuracy = worker_accuracy(statistics, smoothing, known)
    error = (1 - accuracy) / max(layout.n_classes - 1, 1)
    rates = layout.to_cells(error[:, None].repeat(layout.n_classes, axis=1))
    layout.set_hits(rates, accuracy)
    return rates


def own_rates(
    layout: Layout, votes: NDArray, prior: NDArray, smoothing: float, held_out: bool
) -> NDArray:
    """Estimate each worker's rates in each state, shrunk towards `prior`, in place.

    With `held_out`, one vote is taken out of each count. That approximates a
    leave-one-out estimate, so a flexible model gains nothing by fitting noise.
    """
    totals = layout.by_worker(votes)
    if held_out:
        votes, totals = less_one(votes), less_one(totals)
    if not smoothing:
        return shrink(votes, layout.to_cells(totals), prior, 0)
    prior *= smoothing
    prior += votes
    prior /= layout.to_cells(totals + smoothing)
    return prior


def full_rates(
    statistics: Statistics,
    smoothing: float,
    known: NDArray | None = None,
    held_out: bool = False,
) -> NDArray:
    """Return whole matrices, shrunk towards the worker's coin and the crowd's matrix.

    With no smoothing these are the maximum-likelihood estimates.
    """
    layout, votes = statistics.layout, statistics.votes
    pooled = layout.by_voted(votes)
    pooled_totals = pooled.sum(axis=0)
    if held_out:
        pooled, pooled_totals = less_one(pooled), less_one(pooled_totals)
    even = one_coin(crowd_accuracy(statistics, smoothing), layout.n_classes)
    prior = one_coin_rates(statistics, smoothing, known)
    prior += shrink(pooled, pooled_totals, even, 1).take(layout.voted, axis=0)
    prior /= 2
    votes = votes if known is None else votes + known
    return own_rates(layout, votes, prior, smoothing, held_out)


def as_matrices(rates: NDArray) -> NDArray:
    """Turn the rates of a complete layout into matrices by (worker, true, voted)."""
    n_classes = rates.shape[1]
    return rates.reshape(-1, n_classes, n_classes).transpose(0, 2, 1)


def estimate_parameters(statistics: Statistics) -> tuple[NDArray, NDArray]:
    """Return the class prior and the confusion matrices (worker, true, voted)."""
    layout = statistics.layout
    statistics = statistics.on(Layout.complete(layout.n_workers, layout.n_classes))
    rates = full_rates(statistics, DEFAULT_SMOOTHING)
    return state_shares(statistics, DEFAULT_SMOOTHING), as_matrices(rates)
