"""scikit-learn's exact Gaussian process, with hyperparameters chosen cheaply."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.gaussian_process import GaussianProcessRegressor

from ._held_out import with_ones, without_own_mean
from ._tuning import standardize, tune


def fit_exact(
    X: NDArray,
    y: NDArray,
    relative_noise: NDArray | None,
    rng: np.random.RandomState,
    verbose: int = 0,
) -> GaussianProcessRegressor:
    """Tune the default kernel on a sample, then fit every row once."""
    Y, _ = standardize(y)
    kernel, row_noise = tune(None, X, Y, relative_noise, rng, verbose)
    if verbose:
        print(f"Fitting an exact Gaussian process to {len(y):,} rows", flush=True)
    return GaussianProcessRegressor(
        kernel, alpha=row_noise, optimizer=None, normalize_y=True
    ).fit(X, y)


def exact_held_out(process: GaussianProcessRegressor, y: NDArray) -> NDArray:
    """Return each training row's mean given the other rows, a column a target."""
    Y, scaler = standardize(y)
    root = linalg.lapack.dtrtri(process.L_, lower=True)[0]
    # Rasmussen and Williams, equation 5.12.
    targets, precision = with_ones(Y), np.einsum("ij,ij->j", root, root)
    held_out = targets - root.T @ (root @ targets) / precision[:, np.newaxis]
    return scaler.inverse_transform(without_own_mean(held_out, Y))
