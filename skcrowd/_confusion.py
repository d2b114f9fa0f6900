"""The M-step: workers' confusion matrices from their expected counts."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._em import Statistics, expect_all, make_blocks, run_em

# Pseudo-votes behind the prior. Accuracy changes little between 4 and 8.
DEFAULT_SMOOTHING = 6.0


def one_coin(accuracy: NDArray, n_classes: int) -> NDArray:
    """Return confusion matrices that spread each worker's errors evenly."""
    accuracy = np.asarray(accuracy)[..., None, None]
    if n_classes == 1:
        return np.ones_like(accuracy)
    return np.where(np.eye(n_classes), accuracy, (1 - accuracy) / (n_classes - 1))


def _shrink(hits: NDArray, totals: NDArray, prior: NDArray, strength: float) -> NDArray:
    """Estimate a rate with `strength` pseudo-votes; with no votes it is the prior."""
    weight = totals + strength
    rate = np.array(np.broadcast_to(prior, hits.shape))
    return np.divide(hits + strength * prior, weight, out=rate, where=weight > 0)


def estimate_parameters(
    statistics: Statistics,
    smoothing: float = DEFAULT_SMOOTHING,
    symmetric: bool = False,
) -> tuple[NDArray, NDArray]:
    """Return the class prior and the confusion matrices (worker, true, voted).

    A worker's accuracy is shrunk towards the crowd's. Each row of the full matrix is
    then shrunk towards the mean of the worker's one-coin matrix and the crowd's
    pooled matrix. With no smoothing these are the maximum-likelihood estimates.
    """
    n_classes = len(statistics.items)
    counts = np.ascontiguousarray(statistics.votes.transpose(0, 2, 1))
    uniform, laplace = np.array(1 / n_classes), n_classes * (smoothing > 0)
    class_prior = _shrink(statistics.items, statistics.items.sum(), uniform, laplace)

    by_class = np.einsum("wtv->wt", counts)
    hits, totals = np.einsum("wkk->w", counts), np.einsum("wt->w", by_class)
    crowd_accuracy = _shrink(hits.sum(), totals.sum(), uniform, float(smoothing > 0))
    own = one_coin(_shrink(hits, totals, crowd_accuracy, smoothing), n_classes)
    if symmetric:
        return class_prior, own
    pooled = np.einsum("wtv->tv", counts)
    pooled = _shrink(
        pooled, pooled.sum(1, keepdims=True), one_coin(crowd_accuracy, n_classes), 1
    )
    prior = (own + pooled) / 2
    return class_prior, _shrink(counts, by_class[..., None], prior, smoothing)


def grow(
    statistics: Statistics, n_workers: int, classes: NDArray, n_classes: int
) -> Statistics:
    """Make room for more workers, and move the classes to the given places."""
    items, votes = np.zeros(n_classes), np.zeros((n_workers, n_classes, n_classes))
    items[classes] = statistics.items
    votes[np.ix_(np.arange(len(statistics.votes)), classes, classes)] = statistics.votes
    return Statistics(items, votes)


def with_idle_worker(statistics: Statistics) -> Statistics:
    """Append a worker with no votes, whose estimate is the average worker."""
    idle = np.zeros_like(statistics.votes[:1])
    return Statistics(statistics.items, np.concatenate([statistics.votes, idle]))


def fit_workers(
    counts: sparse.csr_array,
    n_classes: int,
    gold: NDArray | None = None,
    symmetric: bool = False,
) -> tuple[NDArray, NDArray]:
    """Fit the default Dawid-Skene model; return its prior and confusion matrices."""
    maximize = partial(estimate_parameters, symmetric=symmetric)
    expect = partial(expect_all, make_blocks(counts, n_classes, gold))
    statistics, _, _ = run_em(expect, maximize, max_iter=100, tol=1e-4)
    return maximize(statistics)
