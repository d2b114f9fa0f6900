"""EM for the Dawid-Skene model, one block of items at a time.

The M-step needs only per-worker counts, and those add up over blocks. So the same
functions serve a matrix in memory, a stream of batches and a cluster. The hidden
"true" states are the classes or, in the subtype model, several for each class.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._counts import class_totals, has_votes, row_blocks
from ._labels import MISSING

# Small enough for a block's scores to stay in the processor's cache.
BLOCK_VOTES = 2**17


class Rule(NamedTuple):
    """A linear rule: an item's evidence is `offset + counts @ weights`."""

    weights: NDArray  # (workers * voted, classes)
    offset: NDArray  # (classes,)


@dataclass(frozen=True)
class Statistics:
    """Expected counts: all that the M-step needs to know of a set of items."""

    items: NDArray  # (true,)
    votes: NDArray  # (worker, voted, true)

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.items + other.items, self.votes + other.votes)

    @property
    def votes_per_worker(self) -> NDArray:
        return self.votes.sum(axis=(1, 2))


def safe_log(probabilities: NDArray) -> NDArray:
    """Take logs that stay finite, so that two certainties cancel and give no NaN."""
    return np.log(np.maximum(probabilities, np.finfo(float).tiny))


def map_rule(class_prior: NDArray, confusion: NDArray) -> Rule:
    """Return the rule whose evidence is the log of the joint probability."""
    weights = safe_log(confusion).transpose(0, 2, 1).reshape(-1, len(class_prior))
    return Rule(weights, safe_log(class_prior))


def softmax_rows(evidence: NDArray) -> NDArray:
    """Turn log evidence into probabilities, overwriting it."""
    # NumPy reduces short rows slowly, so go by column and by matrix product.
    evidence -= reduce(np.maximum, evidence.T)[:, None]
    np.exp(evidence, out=evidence)
    evidence /= (evidence @ np.ones(evidence.shape[1]))[:, None]
    return evidence


def posterior(counts: sparse.csr_array, rule: Rule) -> NDArray:
    """Return each item's class probabilities under a rule of log probabilities."""
    evidence = counts @ rule.weights
    evidence += rule.offset
    return softmax_rows(evidence)


def vote_shares(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Return each class's share of an item's votes; zeros where it has none."""
    totals = class_totals(counts, n_classes)
    totals /= np.maximum(totals @ np.ones(n_classes), 1)[:, None]
    return totals


def states_of(labels: NDArray, n_classes: int, n_states: int) -> NDArray:
    """Mark the hidden states that each label allows; a class's are adjacent."""
    state_class = np.arange(n_states) // (n_states // n_classes)
    return (labels[:, None] == state_class) | (labels[:, None] == MISSING)


class Block:
    """Whole items with their votes and any gold, ready for repeated E-steps."""

    def __init__(
        self, counts: sparse.csr_array, n_classes: int, gold: NDArray | None = None
    ) -> None:
        self.counts, self.n_classes = counts, n_classes
        gold = np.full(counts.shape[0], MISSING) if gold is None else gold
        self.known = np.flatnonzero(gold != MISSING)
        self.gold = gold[self.known]
        self.blank = np.flatnonzero(~has_votes(counts) & (gold == MISSING))
        self.transposed = sparse.csc_array(counts.shape[::-1])
        # `counts.T` would copy a view, and check it anew in every iteration.
        for part in ("data", "indices", "indptr"):
            setattr(self.transposed, part, getattr(counts, part))
        if n_classes == 2:
            self.totals = self.transposed @ np.ones(counts.shape[0])

    def expect(self, rule: Rule | None) -> Statistics:
        """Run the E-step; with no rule, start from the vote shares."""
        if rule is None:
            return self.tally(vote_shares(self.counts, self.n_classes))
        if len(rule.offset) == self.n_classes == 2:
            return self._expect_by_log_odds(rule)
        return self.tally(posterior(self.counts, rule))

    def anchor(self, scores: NDArray) -> None:
        """Confine gold items' scores to their class, and zero those of blank items."""
        scores[self.blank] = 0
        anchored = scores[self.known] + np.finfo(float).tiny
        anchored *= states_of(self.gold, self.n_classes, scores.shape[1])
        scores[self.known] = anchored / anchored.sum(axis=1, keepdims=True)

    def tally(self, scores: NDArray) -> Statistics:
        """Count the votes by true state, given the scores, which it overwrites."""
        self.anchor(scores)
        votes = (self.transposed @ scores).reshape(-1, self.n_classes, scores.shape[1])
        return Statistics(np.ones(len(scores)) @ scores, votes)

    def _expect_by_log_odds(self, rule: Rule) -> Statistics:
        positive = self.counts @ (rule.weights[:, 0] - rule.weights[:, 1])
        positive += rule.offset[0] - rule.offset[1]
        with np.errstate(over="ignore"):  # in place, several times faster than expit
            np.exp(positive, out=positive)
        positive += 1
        np.reciprocal(positive, out=positive)
        positive[self.blank] = 0
        positive[self.known] = self.gold
        votes, items = self.transposed @ positive, positive.sum()
        n_items = len(positive) - len(self.blank)
        return Statistics(
            np.maximum([n_items - items, items], 0),
            np.maximum(np.stack([self.totals - votes, votes], 1), 0).reshape(-1, 2, 2),
        )


def make_blocks(
    counts: sparse.csr_array, n_classes: int, gold: NDArray | None = None
) -> list[Block]:
    """Cut a count matrix into blocks."""
    # Each block returns counts for every worker; they must not outweigh its votes.
    size = max(BLOCK_VOTES, 16 * counts.shape[1])
    return [
        Block(block, n_classes, None if gold is None else gold[rows])
        for rows, block in row_blocks(counts, size)
    ]


def total(statistics: Iterable[Statistics]) -> Statistics:
    """Add up the statistics of several blocks."""
    return reduce(add, statistics)


def expect_all(blocks: list[Block], rule: Rule | None) -> Statistics:
    """Run the E-step on several blocks."""
    return total(block.expect(rule) for block in blocks)


def run_em(
    expect: Callable[[Rule | None], Statistics],
    maximize: Callable[[Statistics], tuple[NDArray, NDArray]],
    max_iter: int,
    tol: float,
    start: Statistics | None = None,
) -> tuple[Statistics, int, bool]:
    """Alternate M and E, from `start` or else from the vote shares.

    Returns the statistics for the last M-step, the number of iterations, and whether
    the share of the votes that moved between true classes fell below `tol`.
    """
    statistics = start or expect(None)
    for n_iter in range(2, max_iter + 1):
        previous, statistics = statistics, expect(map_rule(*maximize(statistics)))
        moved = np.abs(statistics.votes - previous.votes).sum() / 2
        if moved < tol * statistics.votes.sum():
            return statistics, n_iter, True
    return statistics, max_iter, False
