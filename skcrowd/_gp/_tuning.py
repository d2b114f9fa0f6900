"""Choose the hyperparameters by marginal likelihood, on a sample of the rows."""

from typing import Any

import numpy as np
from scipy import linalg, optimize
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.preprocessing import StandardScaler

from ._kernel import starting_kernels

JITTER = 1e-8
_SAMPLE_ROWS = 600
_PRIOR_VARIANCE = 2.0  # Of each log hyperparameter, about its starting value.
_ROW_NOISE_START, _ROW_NOISE_BOUNDS = 0.1, (1e-4, 1e1)


def standardize(y: np.ndarray) -> tuple[np.ndarray, StandardScaler]:
    """Return the targets as standardized columns, and the scaler that undoes it."""
    scaler = StandardScaler().set_output(transform="default")
    return scaler.fit_transform(y.reshape(len(y), -1)), scaler


def negative_log_likelihood(
    theta: np.ndarray, kernel: Kernel, X: Any, Y: np.ndarray, row_noise: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the loss for a mean column of `Y`, less a constant, and its gradient.

    `theta` is the kernel's, followed by the log of the factor on `row_noise`.
    """
    covariance, gradient = kernel.clone_with_theta(theta[:-1])(X, eval_gradient=True)
    noise = np.exp(theta[-1]) * row_noise
    covariance[np.diag_indices_from(covariance)] += noise + JITTER
    factor, failed = linalg.lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        return np.inf, np.zeros_like(theta)
    # Rasmussen and Williams, equations 5.8 and 5.9.
    dual = linalg.cho_solve((factor, True), Y, check_finite=False)
    loss = np.vdot(Y, dual) / (2 * Y.shape[1]) + np.log(factor.diagonal()).sum()
    triangle = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
    # Against a symmetric matrix, one triangle doubled stands for the whole inverse.
    triangle[np.diag_indices_from(triangle)] /= 2
    triangle -= dual @ (dual.T / (2 * Y.shape[1]))
    return loss, np.append(
        np.einsum("ij,ijk->k", triangle, gradient), triangle.diagonal() @ noise
    )


def _optimize(kernel: Kernel, X: Any, Y: np.ndarray, row_noise: np.ndarray) -> Any:
    start = np.append(kernel.theta, np.log(_ROW_NOISE_START))
    bounds = np.vstack([kernel.bounds.reshape(-1, 2), np.log(_ROW_NOISE_BOUNDS)])

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = negative_log_likelihood(theta, kernel, X, Y, row_noise)
        # A weak prior settles what the likelihood leaves open, as on a few rows.
        pull = (theta - start) / _PRIOR_VARIANCE
        # The offset keeps the loss from zero, where a relative `ftol` is never met.
        return loss + pull @ (theta - start) / 2 + 5 * len(Y), gradient + pull

    options = {"ftol": 2e-5, "maxiter": 50}
    return optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )


def tune(
    kernel: Kernel | None,
    X: Any,
    Y: np.ndarray,
    relative_noise: np.ndarray | None,
    rng: np.random.RandomState,
    verbose: int = 0,
) -> tuple[Kernel, np.ndarray]:
    """Return the tuned kernel, and the noise variance that each row adds to it.

    `Y` has standardized columns. The kernel's own noise is that of the cleanest
    row; the likelihood decides how much of `relative_noise` the others show.
    """
    n_rows = X.shape[0]
    row_noise = np.zeros(n_rows)
    if relative_noise is not None and np.ptp(relative_noise) > 0:
        row_noise = (relative_noise - relative_noise.min()) / relative_noise.mean()

    rows = rng.permutation(n_rows)[:_SAMPLE_ROWS]
    if verbose:
        print(f"Choosing the kernel on {len(rows):,} rows", flush=True)
    sample = X[rows].astype(np.float64), Y[rows], row_noise[rows]
    starts = starting_kernels(X) if kernel is None else [clone(kernel)]
    trials = [(start, _optimize(start, *sample)) for start in starts]
    start, best = min(trials, key=lambda trial: trial[1].fun)
    tuned = start.clone_with_theta(best.x[:-1])
    if verbose:
        print(f"Chose {tuned}", flush=True)
    return tuned, np.exp(best.x[-1]) * row_noise + JITTER
