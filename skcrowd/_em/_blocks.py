"""EM for the Dawid-Skene model, one block of items at a time.

The M-step needs only per-worker counts, and those add up over blocks. So the same
functions serve a matrix in memory, a stream of batches and a cluster. The hidden
"true" states are the classes or, in the subtype model, several for each class.
"""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, reduce
from operator import add

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from scipy import sparse

from .._utils import MISSING
from .._votes import has_votes, item_totals, row_blocks
from ._rule import Rule, posterior, vote_shares

# Small enough for a block's scores to stay in the processor's cache.
BLOCK_VOTES = 2**18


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


def states_of(labels: NDArray, n_classes: int, n_states: int) -> NDArray:
    """Mark the hidden states that each label allows; a class's are adjacent."""
    state_class = np.arange(n_states) // (n_states // n_classes)
    return (labels[:, None] == state_class) | (labels[:, None] == MISSING)


def is_checked(counts: sparse.csr_array) -> NDArray:
    """Mark the items with more than one vote."""
    return item_totals(counts) > 1 + 1e-9  # copies' shares add up to 1, give or take


class Block:
    """Whole items with their votes and any gold, ready for repeated E-steps.

    A lone vote, with no gold, says nothing of its worker's accuracy. If it counts, EM
    explains it as the worker's bias and drifts towards chance: hence `skip_lone`.
    """

    def __init__(
        self,
        counts: sparse.csr_array,
        n_classes: int,
        gold: NDArray | None = None,
        skip_lone: bool = False,
    ) -> None:
        self.counts, self.n_classes = counts, n_classes
        gold = np.full(counts.shape[0], MISSING) if gold is None else gold
        self.known = np.flatnonzero(gold != MISSING)
        self.gold = gold[self.known]
        counted = is_checked(counts) if skip_lone else has_votes(counts)
        counted[self.known] = True
        self.blank = np.flatnonzero(~counted)
        self.transposed = sparse.csc_array(counts.shape[::-1])
        # `counts.T` would copy a view, and check it anew in every iteration.
        for part in ("data", "indices", "indptr"):
            setattr(self.transposed, part, getattr(counts, part))
        self.totals = self.transposed @ counted.astype(float)

    def score(self, rule: Rule | None) -> NDArray:
        """Return the posterior under a rule or, with none, the vote shares."""
        if rule is None:
            return vote_shares(self.counts, self.n_classes)
        return posterior(self.counts, rule)

    def expect(self, rule: Rule | None) -> Statistics:
        """Run the E-step."""
        return self.tally(self.score(rule))

    def anchor(self, scores: NDArray) -> None:
        """Confine gold items' scores to their class, and zero those of blank items."""
        scores[self.blank] = 0
        if len(self.known):
            anchored = scores[self.known] + np.finfo(float).tiny
            anchored *= states_of(self.gold, self.n_classes, scores.shape[1])
            scores[self.known] = anchored / anchored.sum(axis=1, keepdims=True)

    def tally(self, scores: NDArray) -> Statistics:
        """Count the votes by true state, given the scores, which it overwrites."""
        self.anchor(scores)
        others = self.transposed @ scores[:, :-1]
        last = self.totals - np.einsum("cs->c", others)
        if (last < 1e-8 * self.totals).any():  # the difference has lost its digits
            last = self.transposed @ scores[:, -1]
        votes = np.column_stack([others, last])
        return Statistics(
            scores.sum(axis=0), votes.reshape(-1, self.n_classes, scores.shape[1])
        )


def make_blocks(
    counts: sparse.csr_array, n_classes: int, gold: NDArray | None, skip_lone: bool
) -> list[Block]:
    """Cut a count matrix into blocks."""
    # Each block returns counts for every worker; they must not outweigh its votes.
    size = max(BLOCK_VOTES, 16 * counts.shape[1])
    return [
        Block(block, n_classes, None if gold is None else gold[rows], skip_lone)
        for rows, block in row_blocks(counts, size)
    ]


def total(statistics: Iterable[Statistics]) -> Statistics:
    """Add up the statistics of several blocks."""
    return reduce(add, statistics)


@cache
def _pool(process_id: int, limit: str) -> ThreadPoolExecutor:
    """Keep threads between iterations; a forked process needs its own."""
    return ThreadPoolExecutor(max(int(limit), 1) if limit.isdigit() else cpu_count())


def expect_all(blocks: list[Block], rule: Rule | None) -> Statistics:
    """Run the E-step on threads; the sum does not depend on their number."""
    if len(blocks) == 1:
        return blocks[0].expect(rule)
    # joblib and Dask set this limit in their workers.
    pool = _pool(os.getpid(), os.environ.get("OMP_NUM_THREADS", ""))
    return total(pool.map(lambda block: block.expect(rule), blocks))
