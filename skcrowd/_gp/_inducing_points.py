"""A Gaussian process regressor whose cost is linear in the rows."""

from typing import Any, Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from sklearn.base import MultiOutputMixin, RegressorMixin, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils import Stored, check_count, per_row
from ._blocks import BLOCK_ROWS, Matrix, row_slices
from ._held_out import N_FOLDS, with_ones, without_own_mean
from ._kernel import MaternPlusLinear
from ._scaling import clipped, divided
from ._tuning import standardize, tune

FEATURE_CHECKS: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
}


def _sample_rows(X: Any, size: int, rng: RandomState) -> Any:
    return X[rng.permutation(X.shape[0])[:size]].astype(np.float64)


def _ridge(kernel: MaternPlusLinear, X: Any, Y: np.ndarray, noise: np.ndarray) -> Ridge:
    """Fit the kernel's linear trend alone, which is cheap on sparse rows."""
    ridge = Ridge(1 / kernel.total_slope(), solver="lsqr", max_iter=200)
    return ridge.fit(X, Y, sample_weight=1 / noise)


class InducingPointRegressor(MultiOutputMixin, RegressorMixin, Stored):
    """Gaussian process regression in time linear in the number of rows.

    The posterior is restricted to the functions that a random sample of the rows,
    the inducing points, can span (the projected process approximation). Every row
    is used in the fit, a block at a time. When every row is an inducing point, the
    mean and the standard deviation are those of
    :class:`~sklearn.gaussian_process.GaussianProcessRegressor` with
    ``normalize_y=True``. Read more in :ref:`classifier`.

    Parameters
    ----------
    kernel : kernel, default=None
        A kernel from :mod:`sklearn.gaussian_process.kernels`, for dense `X` only.
        Give it a ``WhiteKernel`` for the noise. The default is linear plus Matérn
        plus noise; it scales the features itself and takes sparse `X`.
        Hyperparameters that are not fixed are chosen by marginal likelihood on at
        most 600 rows, with a weak pull towards their starting values.
    n_inducing : int, default=1000
        How many rows to draw as inducing points. More follow finer detail; time and
        memory grow with the square of the number.
    verbose : int, default=0
        If positive, print the progress of `fit`.
    random_state : int, RandomState instance or None, default=None
        Draws the inducing points and the rows that choose the hyperparameters.

    Attributes
    ----------
    kernel_ : kernel
        The kernel with the chosen hyperparameters, for the standardized target.
    alpha_ : ndarray of shape (n_samples,)
        The noise variance of each training row beyond the kernel's own, as in the
        ``alpha`` of ``GaussianProcessRegressor``.
    inducing_points_ : {ndarray, sparse matrix} of shape (n_points, n_features)
        The rows drawn, without duplicates. Sparse `X` with more than `n_inducing`
        rows adds two points for each target, which carry the linear trend.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if `X` had string column names.

    Examples
    --------
    >>> import numpy as np
    >>> from skcrowd import InducingPointRegressor
    >>> X = np.linspace(0, 6, 2000).reshape(-1, 1)
    >>> model = InducingPointRegressor(n_inducing=100, random_state=0)
    >>> mean, std = model.fit(X, np.sin(X[:, 0])).predict([[1], [20]], return_std=True)
    >>> print(f"{mean[0]:.1f}", std[0] < std[1])
    0.8 True
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        n_inducing: int = 1000,
        verbose: int = 0,
        random_state: int | RandomState | None = None,
    ) -> None:
        self.kernel = kernel
        self.n_inducing = n_inducing
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self, X: Any, y: ArrayLike, *, relative_noise: ArrayLike | None = None
    ) -> Self:
        """Choose the hyperparameters and fit the posterior.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets. They share one kernel.
        relative_noise : array-like of shape (n_samples,), default=None
            Each row's noise variance up to a common factor, such as one over the
            number of votes. The factor is learned, and may come out near zero.

        Returns
        -------
        self : object
            The fitted regressor.
        """
        rng = check_random_state(self.random_state)
        X, Y = self._tune(X, y, relative_noise, rng)
        self._fit_posterior(X, Y, self._choose_basis(X, Y, self.alpha_, rng))
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict the targets.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The features.
        return_std : bool, default=False
            Whether to return the standard deviation too.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_targets)
            The posterior mean.
        std : ndarray of the same shape
            The standard deviation of a new target, the kernel's noise included.
            Only if `return_std` is true.
        """
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **FEATURE_CHECKS)
        mean = np.empty((X.shape[0], self._dual_coef.shape[1]))
        variance = np.empty((X.shape[0], 1))
        for rows in row_slices(X.shape[0]):
            mean[rows] = self._mean(X[rows])
            if return_std:
                basis, unexplained = self._project(X[rows])
                uncertain = np.square(self._posterior_root.T @ basis).sum(axis=0)
                variance[rows, 0] = unexplained + uncertain
        columns = 0 if mean.shape[1] == 1 else slice(None)
        mean = self._target_scaler.inverse_transform(mean)[:, columns]
        if return_std:
            return mean, (np.sqrt(variance) * self._target_scaler.scale_)[:, columns]
        return mean

    def _tune(
        self, X: Any, y: ArrayLike, relative_noise: ArrayLike | None, rng: RandomState
    ) -> tuple[Matrix, np.ndarray]:
        """Choose the kernel; return the checked rows and the standardized targets."""
        X, targets = validate_data(
            self, X, y, multi_output=True, y_numeric=True, **FEATURE_CHECKS
        )
        self._check_parameters(X)
        if relative_noise is not None:
            relative_noise = per_row("relative_noise", relative_noise, X.shape[0])
        Y, self._target_scaler = standardize(targets.astype(float))
        self.kernel_, self.alpha_ = tune(
            self.kernel, X, Y, relative_noise, rng, self.verbose
        )
        return X, Y

    def _choose_basis(
        self, X: Matrix, Y: np.ndarray, alpha: np.ndarray, rng: RandomState
    ) -> np.ndarray:
        """Set the inducing points, and return the noise of each row given them."""
        self._set_points(_sample_rows(X, self.n_inducing, rng))
        # What the points cannot stand for acts as noise, beside the kernel's own.
        _, unexplained = self._project(_sample_rows(X, BLOCK_ROWS, rng))
        noise = unexplained.mean() + alpha
        if self._needs_trend(X):
            return self._add_trend_points(X, Y, noise, rng)
        return noise

    def _needs_trend(self, X: Matrix) -> bool:
        return sparse.issparse(X) and X.shape[0] > self.n_inducing

    def _leave_one_out(self, X: Matrix, Y: np.ndarray, rng: RandomState) -> np.ndarray:
        """Divide each row's residual by one minus its leverage."""
        noise, targets = self._choose_basis(X, Y, self.alpha_, rng), with_ones(Y)
        self._fit_posterior(X, targets, noise)
        weights = self._factor.T @ self._dual_coef
        held_out = np.empty_like(targets)
        for rows in row_slices(len(Y)):
            basis, _ = self._project(X[rows])
            leverage = np.square(self._posterior_root.T @ basis).sum(0) / noise[rows]
            residual = targets[rows] - basis.T @ weights
            held_out[rows] = targets[rows] - residual / (1 - leverage[:, np.newaxis])
        return without_own_mean(held_out, Y)

    def _leave_folds_out(
        self, X: Matrix, Y: np.ndarray, rng: RandomState
    ) -> np.ndarray:
        """Refit on folds, with the kernel kept."""
        held_out = np.empty_like(Y)
        folds = KFold(min(N_FOLDS, len(Y)), shuffle=True, random_state=rng)
        for train, test in folds.split(Y):
            mean = Y[train].mean(axis=0)
            rest = X[train], Y[train] - mean
            noise = self._choose_basis(*rest, self.alpha_[train], rng)
            self._fit_posterior(*rest, noise)
            for rows in row_slices(len(test)):
                held_out[test[rows]] = mean + self._mean(X[test[rows]])
        return held_out

    def _mean(self, X: Matrix) -> np.ndarray:
        return self.kernel_(X, self.inducing_points_) @ self._dual_coef

    def _fit_posterior(self, X: Any, Y: np.ndarray, noise: np.ndarray) -> None:
        """Do Bayesian linear regression on the basis, with a standard normal prior."""
        n_points = len(self._factor)
        gram, moments = np.zeros((n_points, n_points)), np.zeros((n_points, Y.shape[1]))
        for rows in row_slices(len(Y), "Fitting" if self.verbose else None):
            basis, _ = self._project(X[rows])
            weights = noise[rows] ** -0.5
            basis *= weights
            gram += basis @ basis.T
            moments += basis @ (weights[:, np.newaxis] * Y[rows])
        # Unlike a Cholesky factor, this cannot fail when the noise is tiny.
        eigenvalues, eigenvectors = np.linalg.eigh(gram)
        self._posterior_root = eigenvectors / np.sqrt(1 + eigenvalues.clip(min=0))
        mean = self._posterior_root @ (self._posterior_root.T @ moments)
        self._dual_coef = linalg.solve_triangular(
            self._factor, mean, lower=True, trans="T"
        )

    def _set_points(self, points: Any) -> None:
        """Drop the points that others stand for; factor the covariance of the rest."""
        covariance = self.kernel_(points, points)
        tol = 1e-12 * np.median(covariance.diagonal())
        factor, order, rank, _ = linalg.lapack.dpstrf(covariance, tol=tol, lower=True)
        self.inducing_points_ = points[order[:rank] - 1]
        self._factor = np.asfortranarray(np.tril(factor[:rank, :rank]))

    def _add_trend_points(
        self, X: Any, Y: np.ndarray, noise: np.ndarray, rng: RandomState
    ) -> np.ndarray:
        """Add points along the ridge coefficients; return the noise that is left.

        A sample of sparse rows misses most words. But a linear kernel's posterior
        mean is exact once the inducing points span the ridge solution.
        """
        kernel = self.kernel_
        X = divided(clipped(X, kernel.limits), kernel.scale)
        # What the trend predicts on held-out rows is not noise after all.
        test, train = np.split(rng.permutation(len(Y)), [1 + len(Y) // 5])
        trend = _ridge(kernel, X[train], Y[train], noise[train]).predict(X[test])
        error = np.mean((Y[test] - trend.reshape(len(test), -1)) ** 2)
        noise = noise * np.clip(error / noise.mean(), 0.01, 1)
        directions = normalize(np.atleast_2d(_ridge(kernel, X, Y, noise).coef_))
        # Opposite points, so that their difference is free of the kernel's constant.
        points = kernel.center + kernel.scale * np.r_[directions, -directions]
        self._set_points(
            sparse.vstack([self.inducing_points_, sparse.csr_array(points)], "csr")
        )
        return noise

    def _project(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the basis (points x rows), and each row's variance outside it."""
        X = X.astype(np.float64, copy=False)
        basis = linalg.solve_triangular(
            self._factor,
            self.kernel_(X, self.inducing_points_).T,
            lower=True,
            overwrite_b=True,
            check_finite=False,
        )
        explained = np.einsum("ij,ij->j", basis, basis)
        return basis, (self.kernel_.diag(X) - explained).clip(min=0)

    def _check_parameters(self, X: Any) -> None:
        check_count("n_inducing", self.n_inducing)
        if self.kernel is None:
            return
        if not isinstance(self.kernel, Kernel):
            raise TypeError(
                "kernel must be None or a kernel from "
                f"sklearn.gaussian_process.kernels, got {self.kernel!r}."
            )
        if sparse.issparse(X) and not isinstance(self.kernel, MaternPlusLinear):
            raise TypeError(
                "scikit-learn's kernels do not take sparse X. Leave kernel=None, or "
                "pass X.toarray()."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel is None
        return tags


def inducing_held_out(
    regressor: InducingPointRegressor,
    X: Matrix,
    y: np.ndarray,
    relative_noise: np.ndarray | None,
) -> np.ndarray:
    """Return each row's mean from a fit without its target, a column a target."""
    regressor = clone(regressor)
    rng = check_random_state(regressor.random_state)
    X, Y = regressor._tune(X, y, relative_noise, rng)
    # The trend points are made from the targets, so no closed form leaves one out.
    if regressor._needs_trend(X):
        held_out = regressor._leave_folds_out(X, Y, rng)
    else:
        held_out = regressor._leave_one_out(X, Y, rng)
    return regressor._target_scaler.inverse_transform(held_out)
