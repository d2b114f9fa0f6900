"""The M-step: workers' confusion matrices from their expected counts."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

from .._votes import has_votes
from ._blocks import Block, Statistics, expect_all, make_blocks
from ._loop import run_em
from ._rule import Rule, map_rule, posterior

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
    competent = 1 - (1 - uniform) / 3  # a third of a guesser's errors
    crowd_accuracy = _shrink(hits.sum(), totals.sum(), competent, smoothing)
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


def contradicts_gold(scores: NDArray, gold: NDArray) -> bool:
    """Tell whether the scores miss the gold labels more than guesses would."""
    n_right = np.count_nonzero(scores.argmax(axis=1) == gold)
    return bool(stats.binom.cdf(n_right, len(gold), 1 / scores.shape[1]) < 0.01)


def rule_from_gold(blocks: list[Block]) -> Rule | None:
    """Return a start for EM where the vote shares would lead it away from the gold.

    With a hostile majority EM finds the mirror image of the truth, and a few anchored
    items cannot pull it out. A few hard gold items must not turn an honest crowd round
    either, so this takes significant evidence.
    """
    gold = np.concatenate([block.gold for block in blocks])
    if not len(gold):
        return None
    counts = sparse.vstack([b.counts[b.known] for b in blocks], format="csr")
    statistics, _, _ = run_em(
        partial(expect_all, blocks), estimate_parameters, 100, 1e-4
    )
    scores = posterior(counts, map_rule(*estimate_parameters(statistics)))
    if not contradicts_gold(scores[has_votes(counts)], gold[has_votes(counts)]):
        return None
    checked = Block(counts, blocks[0].n_classes, gold).expect(None)
    return map_rule(*estimate_parameters(checked))


def fit_workers(
    counts: sparse.csr_array,
    n_classes: int,
    gold: NDArray | None = None,
    symmetric: bool = False,
) -> tuple[NDArray, NDArray]:
    """Fit the default Dawid-Skene model; return its prior and confusion matrices."""
    blocks = make_blocks(counts, n_classes, gold, skip_lone=True)
    expect = partial(expect_all, blocks)
    maximize = partial(estimate_parameters, symmetric=symmetric)
    statistics, _, _ = run_em(
        expect, maximize, 100, 1e-4, expect(rule_from_gold(blocks))
    )
    return maximize(statistics)
