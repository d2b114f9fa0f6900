"""Votes in parts of whole items, which stay where they are: here, or on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Protocol, TypeVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import NDArray
from scipy import sparse

from .._utils import MISSING
from .._votes import row_blocks

# Keeps a block's scores to a few megabytes; smaller blocks are no faster.
BLOCK_VOTES = 2**18
# Each block returns counts for every cell, which must not outweigh its votes.
_VOTES_PER_CELL = 64

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")


@dataclass(frozen=True)
class Batch:
    """All the votes on some items, and each item's gold class or `MISSING`."""

    counts: sparse.csr_array
    gold: NDArray

    def __getitem__(self, rows: NDArray) -> "Batch":
        return Batch(self.counts[rows], self.gold[rows])


class Parts(Protocol[Part]):
    """All that a fit asks of the place where the votes are."""

    def map(self, function: Callable[[Part], Result]) -> "Parts[Result]":
        """Apply a function to each part once, and leave the results there."""

    def sum(self, function: Callable[[Part], Result]) -> Result:
        """Add up a function of each part."""


class LocalParts(Parts[Part]):
    """Parts in this process. Sums do not depend on the number of threads."""

    def __init__(self, parts: list[Part], n_jobs: int | None = None) -> None:
        self.parts, self.n_jobs = parts, n_jobs

    def map(self, function: Callable[[Part], Result]) -> "LocalParts[Result]":
        if len(self.parts) == 1 or effective_n_jobs(self.n_jobs) == 1:
            return LocalParts([function(part) for part in self.parts], self.n_jobs)
        parallel = Parallel(self.n_jobs, require="sharedmem")
        return LocalParts(parallel(map(delayed(function), self.parts)), self.n_jobs)

    def sum(self, function: Callable[[Part], Result]) -> Result:
        return reduce(add, self.map(function).parts)


def split(
    counts: sparse.csr_array, gold: NDArray | None = None, n_jobs: int | None = None
) -> LocalParts[Batch]:
    """Cut a count matrix into batches, without a copy."""
    gold = np.full(counts.shape[0], MISSING) if gold is None else gold
    blocks = row_blocks(counts, max(BLOCK_VOTES, _VOTES_PER_CELL * counts.shape[1]))
    return LocalParts([Batch(block, gold[rows]) for rows, block in blocks], n_jobs)


def stack(batches: list[Batch]) -> Batch:
    """Join batches into one."""
    counts = sparse.vstack([batch.counts for batch in batches], format="csr")
    return Batch(counts, np.concatenate([batch.gold for batch in batches]))


def cell_totals(batch: Batch) -> NDArray:
    """Count the votes in each cell."""
    return np.bincount(batch.counts.indices, batch.counts.data, batch.counts.shape[1])
