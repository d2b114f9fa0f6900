"""Expected counts, kept only for the cells that votes fall in.

A cell is one worker naming one class: the column ``worker * n_classes + class`` of
the count matrix. With many classes most cells are empty, and leaving them out lets
the cost follow the votes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

# Whole confusion matrices are kept up to this many entries, which take a millisecond
# to estimate, or up to one entry a vote.
_FEW_ENTRIES = 200_000


def _add_rows(values: NDArray, groups: NDArray, n_groups: int) -> NDArray:
    ones, starts = np.ones(len(groups)), np.arange(len(groups) + 1)
    return sparse.csc_array((ones, groups, starts), (n_groups, len(groups))) @ values


@dataclass(frozen=True)
class Layout:
    """The cells that have a row in the tables, in rising order."""

    n_workers: int
    n_classes: int
    cells: NDArray

    @classmethod
    def complete(cls, n_workers: int, n_classes: int) -> "Layout":
        return cls(n_workers, n_classes, np.arange(n_workers * n_classes))

    @classmethod
    def holding(cls, cell_totals: NDArray, n_classes: int) -> "Layout":
        """Return all cells if that is cheap, or else those with votes."""
        n_workers = len(cell_totals) // n_classes
        if n_workers * n_classes**2 <= max(_FEW_ENTRIES, cell_totals.sum()):
            return cls.complete(n_workers, n_classes)
        return cls(n_workers, n_classes, np.flatnonzero(cell_totals))

    @property
    def is_complete(self) -> bool:
        return len(self.cells) == self.n_workers * self.n_classes

    @property
    def workers(self) -> NDArray:
        return self.cells // self.n_classes

    @property
    def voted(self) -> NDArray:
        return self.cells - self.workers * self.n_classes  # quicker than %

    def whole(self, table: NDArray) -> NDArray:
        """View the table of a complete layout by (worker, voted, state)."""
        return table.reshape(self.n_workers, self.n_classes, table.shape[1])

    def by_worker(self, table: NDArray) -> NDArray:
        """Add up the rows of each worker."""
        if self.is_complete:
            return np.einsum("wks->ws", self.whole(table))
        return _add_rows(table, self.workers, self.n_workers)

    def hits(self, table: NDArray) -> NDArray:
        """Add up each worker's entries whose state is the class voted for."""
        if self.is_complete:
            return np.einsum("wkk->w", self.whole(table))
        own = table[np.arange(len(table)), self.voted]
        return np.bincount(self.workers, own, self.n_workers)

    def set_hits(self, table: NDArray, values: NDArray) -> None:
        """Set each worker's entries whose state is the class voted for."""
        if self.is_complete:
            np.einsum("wkk->wk", self.whole(table))[:] = values[:, None]
        else:
            table[np.arange(len(table)), self.voted] = values[self.workers]

    def to_cells(self, table: NDArray) -> NDArray:
        """Repeat each worker's row for each of their cells."""
        if self.is_complete:
            return table.repeat(self.n_classes, axis=0)
        return table.take(self.workers, axis=0)

    def by_voted(self, table: NDArray) -> NDArray:
        """Add up the rows of each class voted for."""
        if self.is_complete:
            return np.einsum("wks->ks", self.whole(table))
        return _add_rows(table, self.voted, self.n_classes)

    def narrow(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Give a count matrix one column for each of these cells."""
        if self.is_complete:
            return counts
        columns = self.cells.searchsorted(counts.indices).astype(counts.indices.dtype)
        shape = (counts.shape[0], len(self.cells))
        return sparse.csr_array((counts.data, columns, counts.indptr), shape)

    def widened(self, counts: sparse.csr_array) -> "Layout":
        """Add the workers and the cells of a count matrix."""
        n_workers = counts.shape[1] // self.n_classes
        if self.is_complete:
            return Layout.complete(n_workers, self.n_classes)
        return Layout(n_workers, self.n_classes, np.union1d(self.cells, counts.indices))


@dataclass(frozen=True)
class Statistics:
    """All that the M-step needs to know of some items. They add up over items.

    The hidden states are the true classes, or several adjacent subtypes of each.
    """

    layout: Layout
    items: NDArray  # (state,)
    votes: NDArray  # (cell, state)

    def __add__(self, other: "Statistics") -> "Statistics":
        items, votes = self.items + other.items, self.votes + other.votes
        return Statistics(self.layout, items, votes)

    @property
    def votes_per_worker(self) -> NDArray:
        return self.layout.by_worker(self.votes).sum(axis=1)

    def on(self, layout: Layout) -> "Statistics":
        """Add rows of zeros, for a layout that has all these cells and more."""
        if len(layout.cells) == len(self.layout.cells):
            return Statistics(layout, self.items, self.votes)
        votes = np.zeros((len(layout.cells), len(self.items)))
        votes[layout.cells.searchsorted(self.layout.cells)] = self.votes
        return Statistics(layout, self.items, votes)

    def grown(self, n_workers: int, places: NDArray, n_classes: int) -> "Statistics":
        """Make room for more workers and classes; the old classes go to `places`."""
        cells = self.layout.workers * n_classes + places[self.layout.voted]
        order = np.argsort(cells)
        items, votes = np.zeros(n_classes), np.zeros((len(cells), n_classes))
        items[places], votes[:, places] = self.items, self.votes[order]
        return Statistics(Layout(n_workers, n_classes, cells[order]), items, votes)


def with_idle_worker(statistics: Statistics) -> Statistics:
    """Append a worker with no votes, whose estimate is the average worker."""
    layout = statistics.layout
    return statistics.on(Layout(layout.n_workers + 1, layout.n_classes, layout.cells))
