"""scikit-learn's exact Gaussian process, with hyperparameters chosen cheaply."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.preprocessing import StandardScaler

from ._tuning import tune


def fit_exact(
    X: np.ndarray,
    y: np.ndarray,
    relative_noise: np.ndarray | None,
    rng: np.random.RandomState,
    verbose: int = 0,
) -> GaussianProcessRegressor:
    """Tune the default kernel on a sample, then fit every row once."""
    Y = StandardScaler().fit_transform(y.reshape(len(y), -1))
    kernel, row_noise = tune(None, X, Y, relative_noise, rng, verbose)
    if verbose:
        print(f"Fitting an exact Gaussian process to {len(y):,} rows", flush=True)
    return GaussianProcessRegressor(
        kernel, alpha=row_noise, optimizer=None, normalize_y=True
    ).fit(X, y)
