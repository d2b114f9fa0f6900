"""Intervals for the model's parameters, clustered by prompt or ranking."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.special import expit

from ._rows import Rows
from ._solver import Solution

# Beyond this many parameters, the information is not inverted whole.
MAX_DENSE = 3000


class Uncertainty(NamedTuple):
    """Half the width of each interval, and a covariance, unless it is too large."""

    margins: NDArray
    covariance: NDArray | None


def _constrained_inverse(hessian: NDArray, groups: NDArray) -> NDArray:
    """Return the covariance given that each group but 0 sums to 0."""
    members = (groups[:, None] == np.unique(groups[groups > 0])).astype(float)
    # The added term changes nothing where the sums are 0, and makes the matrix regular.
    inverse = np.linalg.inv(hessian + members @ members.T)
    spread = inverse @ members
    return inverse - spread @ np.linalg.solve(members.T @ spread, spread.T)


def _gram(matrix: sparse.csr_array) -> NDArray:
    """Return ``matrix.T @ matrix``; unless mostly 0, it is faster when dense."""
    if 20 * matrix.nnz < matrix.shape[0] * matrix.shape[1]:
        return (matrix.T @ matrix).toarray()
    dense = matrix.toarray()
    return dense.T @ dense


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
    shape = owners.max() + 1, clusters.max() + 1
    cells = (owners * np.int64(shape[1]) + clusters).ravel()
    if shape[0] * np.int64(shape[1]) <= len(cells):  # A whole table needs no sort.
        sizes = np.bincount(cells)
        cells = np.arange(len(sizes))
    else:
        cells, sizes = np.unique(cells, return_counts=True)
    owner = cells // shape[1]
    return np.bincount(owner, sizes) ** 2 / np.bincount(owner, sizes**2)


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
    free = np.arange(design.n_parameters)
    if len(free) > MAX_DENSE:  # take the other parameters as known
        free = np.unique(contrasts.indices)
        jacobian, contrasts = jacobian[:, free], contrasts[:, free]
    hessian = design.information(jacobian, chance) + sparse.diags_array(precision[free])

    # `influence` carries a change in the gradient to the contrasts.
    is_dense = len(free) <= MAX_DENSE
    if is_dense:
        inverse = _constrained_inverse(hessian.toarray(), design.groups[free])
    else:
        inverse = sparse.diags_array(1 / hessian.diagonal()).tocsr()
    influence = (contrasts @ inverse).T
    covariance = contrasts @ influence if is_dense else None
    variance = (contrasts * influence.T).sum(axis=1).clip(min=0)
    squared = stats.norm.isf(delta / 2) ** 2 * variance

    if clusters := rows.comparisons._clusters:
        residuals = rows.weights * (rows.comparisons.points - chance[rows.cells])
        by_cluster = sparse.csr_array((residuals, (clusters.codes, rows.cells)))
        gradients = by_cluster @ jacobian
        if is_dense:
            sandwich = influence.T @ _gram(gradients) @ influence
            between, covariance = sandwich.diagonal(), covariance + sandwich
        else:
            between = _column_squares(gradients, sparse.csr_array(influence))
        n = np.resize(effective_clusters(owners, clusters.codes), len(variance))

        # The sandwich estimate misses the prior's share of the variance, and one
        # cluster's worth that the fit used up. Take both from the model, so that a
        # thing seen on one prompt gets the model's interval.
        of_prior = precision[free] @ influence**2
        unseen = of_prior + (variance - of_prior) / n
        t = stats.t.isf(delta / 2, (n - 1).clip(min=1))
        squared = stats.norm.isf(delta / 2) ** 2 * unseen + (n > 1) * t**2 * between
    return Uncertainty(np.sqrt(squared.clip(min=0)), covariance)
