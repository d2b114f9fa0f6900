"""Intervals for the model's parameters, clustered by prompt or ranking."""

from collections.abc import Iterable
from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.special import expit

from ._encoding import Column
from ._rows import Rows
from ._solver import Solution

# Beyond this many parameters, the information is not inverted whole.
MAX_DENSE = 3000
_MAX_TABLE = 2**21  # entries


class Uncertainty(NamedTuple):
    """Half the width of each interval, and a covariance, unless it is too large."""

    margins: NDArray
    covariance: NDArray | None


def _constrained_solve(hessian: NDArray, groups: NDArray, right: NDArray) -> NDArray:
    """Multiply `right` by the covariance given that each group but 0 sums to 0."""
    members = (groups[:, None] == np.unique(groups[groups > 0])).astype(float)
    # The added term changes nothing where the sums are 0, and makes the matrix regular.
    hessian += members @ members.T
    solved = np.linalg.solve(hessian, np.hstack([right, members]))
    free, spread = np.hsplit(solved, [right.shape[1]])
    return free - spread @ np.linalg.solve(members.T @ spread, members.T @ free)


def _cross_table(
    entries: Iterable[tuple[NDArray, NDArray, NDArray]], shape: tuple[int, int]
) -> NDArray | sparse.csr_array:
    """Add up (values, rows, columns). A small table is dense, which needs no sort."""
    parts = (sparse.coo_array((x, tuple(places)), shape) for x, *places in entries)
    is_small = shape[0] * shape[1] <= _MAX_TABLE
    return reduce(iadd, (x.toarray() if is_small else x.tocsr() for x in parts))


def _cluster_gradients(
    rows: Rows, clusters: Column, chance: NDArray, jacobian: sparse.csr_array
) -> NDArray | sparse.csr_array:
    """Return the gradient of each cluster's log likelihood.

    The Jacobian must be whole, so that each of its rows has as many entries.
    """
    residuals = rows.comparisons.points - chance.take(rows.cells)
    residuals *= rows.weights
    slopes, parameters = (
        part.reshape(len(chance), -1).T for part in (jacobian.data, jacobian.indices)
    )
    entries = (
        (slope.take(rows.cells) * residuals, clusters.codes, places.take(rows.cells))
        for slope, places in zip(slopes, parameters, strict=True)
    )
    return _cross_table(entries, (len(clusters.ids), jacobian.shape[1]))


def _gram(matrix: NDArray | sparse.csr_array) -> NDArray:
    """Return ``matrix.T @ matrix``; unless mostly 0, it is faster when dense."""
    if not isinstance(matrix, np.ndarray):
        if 20 * matrix.size < matrix.shape[0] * matrix.shape[1]:
            return (matrix.T @ matrix).toarray()
        matrix = matrix.toarray()
    return matrix.T @ matrix


def _column_squares(left: sparse.csr_array, right: sparse.csr_array) -> NDArray:
    """Sum the squares in each column of ``left @ right``, which may be dense.

    Only a few rows of ``right`` have several entries, and those are kept apart.
    """
    is_shared = np.diff(right.indptr) > 1
    own = left[:, ~is_shared] @ right[~is_shared]
    shared, rows = left[:, is_shared].toarray(), right[is_shared].toarray()
    cross = 2 * (shared.T @ own) + shared.T @ shared @ rows
    return (own**2).sum(axis=0) + (rows * cross).sum(axis=0)


def effective_clusters(owners: NDArray, clusters: NDArray) -> NDArray:
    """Count each owner's clusters by Kish's formula, so that small ones count less."""
    ones = np.ones(len(clusters))
    sizes = _cross_table(
        ((ones, clusters, side) for side in np.atleast_2d(owners)),
        (int(clusters.max()) + 1, int(owners.max()) + 1),
    )
    return sizes.sum(axis=0) ** 2 / (sizes * sizes).sum(axis=0)


def uncertainty(
    rows: Rows,
    solution: Solution,
    contrasts: sparse.csr_array,
    owners: NDArray,
    delta: float,
) -> Uncertainty:
    """Give intervals for ``contrasts @ parameters``.

    Each row bears most on the things or judges in `owners`, and the contrasts run
    through those once or several times.
    """
    design, (vector, precision, *_) = rows.design, solution
    chance, jacobian = expit(design.log_odds(vector)), design.jacobian(vector)
    free, slopes = np.arange(design.n_parameters), jacobian
    if len(free) > MAX_DENSE:  # take the other parameters as known
        free = np.unique(contrasts.indices)
        slopes, contrasts = jacobian[:, free], contrasts[:, free]
    hessian = design.information(slopes, chance) + sparse.diags_array(precision[free])

    # `influence` carries a change in the gradient to the contrasts.
    is_dense = len(free) <= MAX_DENSE
    if is_dense:
        influence = _constrained_solve(
            hessian.toarray(), design.groups[free], contrasts.T.toarray()
        )
    else:
        influence = sparse.diags_array(1 / hessian.diagonal()) @ contrasts.T
    covariance = contrasts @ influence if is_dense else None
    variance = (contrasts * influence.T).sum(axis=1).clip(min=0)
    squared = stats.norm.isf(delta / 2) ** 2 * variance

    if clusters := rows.comparisons._clusters:
        gradients = _cluster_gradients(rows, clusters, chance, jacobian)
        if len(free) < design.n_parameters:
            gradients = gradients[:, free]
        if is_dense:
            if gradients.shape[0] < len(free):  # the same product, in a cheaper order
                sandwich = _gram(gradients @ influence)
            else:
                sandwich = influence.T @ _gram(gradients) @ influence
            between, covariance = sandwich.diagonal(), covariance + sandwich
        else:
            between = _column_squares(*map(sparse.csr_array, (gradients, influence)))
        n = np.resize(effective_clusters(owners, clusters.codes), len(variance))

        # The sandwich estimate misses the prior's share of the variance, and one
        # cluster's worth that the fit used up. Take both from the model, so that a
        # thing seen on one prompt gets the model's interval.
        of_prior = precision[free] @ influence**2
        unseen = of_prior + (variance - of_prior) / n
        t = stats.t.isf(delta / 2, (n - 1).clip(min=1))
        squared = stats.norm.isf(delta / 2) ** 2 * unseen + (n > 1) * t**2 * between
    return Uncertainty(np.sqrt(squared.clip(min=0)), covariance)
