"""Test for a change in the raw votes, with no model of the workers."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .._stats import discoveries
from .._votes import Votes
from ._tally import ratio

# Under this share of a rate, or of a fall in it, is next to none.
_SMALL = 0.25


class TwoBatches:
    """The votes that share an item with others, on earlier items and on later ones."""

    def __init__(self, votes: Votes, n_earlier: int) -> None:
        items, workers, labels = votes.to_codes()
        shared = np.bincount(items)[items] > 1
        self._items, self._labels = items[shared], labels[shared]
        self._n_others = np.bincount(self._items)[self._items] - 1
        self._groups = 2 * workers[shared] + (self._items >= n_earlier)
        self._sizes = np.bincount(self._groups, minlength=2 * votes.shape[1])
        self._votes_per_class = votes.votes_per_class

    def _means(self, values: NDArray) -> NDArray:
        totals = np.bincount(self._groups, values, len(self._sizes))
        return ratio(totals, self._sizes, np.nan)

    def _less_others(self, values: NDArray) -> NDArray:
        others = np.bincount(self._items, values)[self._items] - values
        return values - others / self._n_others

    def _change(self, values: NDArray) -> tuple[NDArray, NDArray]:
        """Return the change in each worker's mean, and its p-value by Welch's test."""
        means = self._means(values)
        squares = self._means((values - means[self._groups]) ** 2)
        # One more vote with the crowd's variance, as a few votes may all be alike.
        squares += ratio(np.full(len(means), np.var(values) + 1e-12), self._sizes)
        variance = ratio(squares, self._sizes - 1, np.nan).reshape(-1, 2).sum(axis=1)
        change, freedom = (
            means[1::2] - means[::2],
            self._sizes.reshape(-1, 2).min(1) - 1,
        )
        return change, 2 * stats.t.sf(np.abs(change) / np.sqrt(variance), freedom)

    def dissent_change(self, values: NDArray | None) -> NDArray:
        """Return each worker's p-value for differing from the others as much as before.

        `values` are the classes' numbers, if they are ratings. The result is NaN where
        there is nothing to compare.
        """
        if values is not None:
            return self._change(np.abs(self._less_others(values[self._labels])))[1]
        cells = self._items.astype(np.int64) * len(self._votes_per_class) + self._labels
        _, places, n_alike = np.unique(cells, return_inverse=True, return_counts=True)
        return self._change((n_alike[places] - 1) / self._n_others)[1]

    def gave_up_rare_classes(self, delta: float) -> NDArray:
        """Mark the workers who, unlike the others, stopped voting for rare classes.

        Where one class dominates, that hardly lowers their accuracy.
        """
        is_rare = 1.0 * (self._labels != self._votes_per_class.argmax())
        beside_others, p_values = self._change(self._less_others(is_rare))
        before, after = self._means(is_rare).reshape(-1, 2).T
        # If the classes themselves became rarer, the others' votes for them fall too.
        is_own = beside_others < (1 - _SMALL) * (after - before)
        return discoveries(p_values, delta) & (after < _SMALL * before) & is_own
