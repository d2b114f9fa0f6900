"""From comparisons to the model's rows: their weights, features and counts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ._comparisons import Comparisons
from ._design import Design
from ._encoding import MIRRORED, combine, representatives


class Rows(NamedTuple):
    """Comparisons, with the weight of each and its place in the design."""

    comparisons: Comparisons
    weights: NDArray
    cells: NDArray
    design: Design


def opinion_weights(comparisons: Comparisons) -> NDArray:
    """Weigh down the rows that repeat one judge's opinion."""
    weights = np.ones(len(comparisons))
    if comparisons._prompts and comparisons._workers:
        opinion = combine(comparisons._pair_codes(), comparisons._workers.codes)
        weights /= np.bincount(opinion)[opinion]
    if comparisons._rankings:
        # In a random ranking, two pairs that share a thing have a correlation of 1/3.
        ranking = np.tile(comparisons._rankings.codes, 2)
        entry = combine(ranking, comparisons._sides.ravel())
        n_opponents = np.bincount(entry)[entry].reshape(2, -1).mean(axis=0)
        weights /= 1 + (n_opponents - 1) / 3
    return weights


def tally(
    comparisons: Comparisons, weights: NDArray, features: NDArray, judges: bool
) -> Rows:
    """Add up the rows that the model cannot tell apart."""
    left, right = comparisons._sides
    judge = comparisons._judges.codes if judges else np.zeros_like(left)
    if np.ptp(features, axis=1).any():
        cells = np.arange(len(left))
    else:
        cells = combine(left, right, judge) if judges else combine(left, right)
        cells = cells.astype(np.intp)  # or else every use as an index would convert it
    rows = representatives(cells)
    outcomes, shares, places = comparisons._outcomes, weights, cells
    if comparisons._points is not None:  # A soft preference is in part a loss.
        lost = weights * (0.5 - abs(comparisons.points - 0.5))
        outcomes, places = np.r_[outcomes, MIRRORED[outcomes]], np.tile(cells, 2)
        shares = np.r_[weights - lost, lost]
    counts = np.bincount(3 * places + outcomes, shares, 3 * len(rows))
    design = Design(
        left[rows],
        right[rows],
        judge[rows],
        features[:, rows],
        counts.reshape(-1, 3).T.copy(),
        n_things=len(comparisons.names),
        n_judges=int(judge.max()) + 1,
    )
    return Rows(comparisons, weights, cells, design)


def unexplained_share(rows: Rows, feature: NDArray) -> float:
    """Return the share of a feature's square that the things' names do not predict.

    It is 1 less the adjusted R squared. At 0, any effect of the feature could as well
    be a difference in quality.
    """
    design, n_rows = rows.design, len(rows.cells)
    n_spare = n_rows - (design.n_things - design.parts.max() - 1)
    if not n_spare or not feature.any():
        return 0.0
    root = np.sqrt(np.bincount(rows.cells))
    differences = design.jacobian(np.zeros(design.n_parameters))[:, : design.n_things]
    target = root * feature
    misfit = lsqr(sparse.diags_array(root) @ differences, target, iter_lim=100)[3]
    return misfit**2 / (target @ target) * n_rows / n_spare
