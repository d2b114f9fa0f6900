"""Test for a change in the raw votes, with no model of the workers."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .._votes import Votes
from ._tally import ratio


def _dissent(votes: Votes, values: NDArray | None) -> tuple[NDArray, NDArray, NDArray]:
    """Return the item and worker of each vote that has others, and its distance."""
    items, workers, labels = votes.to_codes()
    shared = np.bincount(items)[items] > 1
    items, workers, labels = items[shared], workers[shared], labels[shared]
    n_others = np.bincount(items)[items] - 1
    if values is None:
        cells = items.astype(np.int64) * len(votes.classes) + labels
        _, places, n_alike = np.unique(cells, return_inverse=True, return_counts=True)
        return items, workers, 1 - (n_alike[places] - 1) / n_others
    own = values[labels]
    return (
        items,
        workers,
        np.abs(own - (np.bincount(items, own)[items] - own) / n_others),
    )


def dissent_change(votes: Votes, n_earlier: int, values: NDArray | None) -> NDArray:
    """Return each worker's p-value for differing from the others as much as before.

    The first `n_earlier` items are the earlier ones. `values` are the classes' numbers,
    if they are ratings. It is NaN where there is nothing to compare.
    """
    items, workers, distance = _dissent(votes, values)
    groups, size = 2 * workers + (items >= n_earlier), 2 * votes.shape[1]
    n = np.bincount(groups, minlength=size)
    mean = ratio(np.bincount(groups, distance, size), n, np.nan)
    squares = np.bincount(groups, (distance - mean[groups]) ** 2, size)
    # Welch's test; the small term keeps two constant records comparable.
    variance = ratio(squares, n * (n - 1.0), np.nan) + 1e-12
    z = (mean[1::2] - mean[::2]) / np.sqrt(variance[1::2] + variance[::2])
    return 2 * stats.norm.sf(np.abs(z))
