"""Find the posterior mode by Fisher scoring, and the priors by empirical Bayes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from ._design import Design

# Each variance is learnt with one imaginary effect of this mean square added. That
# keeps it above 0, where the intervals would have no width. Judges are expected to
# differ less than things do.
SCORE_VARIANCE = 1.0
JUDGE_VARIANCE = 0.1


class Solution(NamedTuple):
    """The parameters, and the precision of each one's normal prior."""

    vector: NDArray
    precision: NDArray
    n_iter: int
    converged: bool


def learn_variance(effects: NDArray, determined: NDArray, guess: float) -> NDArray:
    """Update the variance of effects, given how far the data determine each one.

    This is the fixed point of the evidence in MacKay (1992), "Bayesian interpolation".
    """
    squares = (effects**2).sum(axis=-1, keepdims=True)
    return (squares + guess) / (determined.sum(axis=-1, keepdims=True) + 1)


def _column_squares(matrix: sparse.csr_array, weights: NDArray) -> NDArray:
    squares = matrix.data**2, matrix.indices, matrix.indptr
    return weights @ sparse.csr_array(squares, matrix.shape)


def _newton_step(
    design: Design,
    jacobian: sparse.csr_array,
    weights: NDArray,
    ridge: NDArray,
    diagonal: NDArray,
    gradient: NDArray,
) -> NDArray:
    """Solve the Newton equations by conjugate gradients, keeping the sums at 0."""
    shape, transposed = (len(ridge), len(ridge)), jacobian.T

    def product(vector: NDArray) -> NDArray:
        return design.centre(
            transposed @ (weights * (jacobian @ vector)) + ridge * vector
        )

    hessian = LinearOperator(shape, product, dtype=float)
    jacobi = LinearOperator(shape, lambda v: design.centre(v / diagonal), dtype=float)
    target = design.centre(gradient)
    return cg(hessian, target, rtol=1e-3, atol=1e-10, maxiter=1000, M=jacobi)[0]


def _loss(design: Design, vector: NDArray, ridge: NDArray, pull: NDArray) -> float:
    odds = design.log_odds(vector)
    misfit = design.weights @ np.logaddexp(0, odds) - design.wins @ odds
    return misfit + ridge @ vector**2 / 2 + pull @ vector


def solve(
    design: Design,
    score_precision: float | None,
    common_precision: NDArray,
    max_iter: int,
    tol: float,
) -> Solution:
    """Fit the model. The scores' prior is learnt unless its precision is given."""
    vector, precision, pull = np.zeros((3, design.n_parameters))
    effects, prior = design.split(vector), design.split(precision)
    prior.scores[:] = score_precision or 1 / SCORE_VARIANCE
    prior.common[:] = common_precision
    prior.judges[:] = 1 / JUDGE_VARIANCE
    for n_iter in range(1, max_iter + 1):
        chance = expit(design.log_odds(vector))
        jacobian = design.jacobian(vector)
        weights = design.weights * chance * (1 - chance)
        information = _column_squares(jacobian, weights)

        # Posterior variances come from the diagonal, less what the sums take.
        variance = (1 - design.shares) / (information + precision)
        if n_iter > 1:
            determined = design.split(variance * information)
            prior.judges[:] = 1 / learn_variance(
                effects.judges, determined.judges, JUDGE_VARIANCE
            )
            if score_precision is None:
                prior.scores[:] = 1 / learn_variance(
                    effects.scores, determined.scores, SCORE_VARIANCE
                )

        # As in EM, allow for the uncertainty of the scores when fitting reliabilities,
        # which adds the term pull * (1 + u)**2 / 2. Without it, scores with few rows
        # follow one judge, whose reliability then keeps growing.
        of_lead = variance[design.left] + variance[design.right]
        design.split(pull).judges[0] = np.bincount(design.judge, weights * of_lead)
        ridge = precision + pull

        residuals = design.wins - design.weights * chance
        gradient = jacobian.T @ residuals - ridge * vector - pull
        step = _newton_step(
            design, jacobian, weights, ridge, information + ridge, gradient
        )
        before = _loss(design, vector, ridge, pull)
        while (
            abs(step).max() > tol and _loss(design, vector + step, ridge, pull) > before
        ):
            step /= 2
        vector += step
        if n_iter > 1 and abs(step).max() <= tol:
            return Solution(vector, precision, n_iter, True)
    return Solution(vector, precision, max_iter, False)
