"""The default kernel, for dense and sparse features alike."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from ._blocks import Matrix
from ._scaling import Limits, candidate_scales, clipped, describe_columns, divided

# A scaled cell is cut to this size, so that sums of squares stay finite.
_FARTHEST = 1e100


class MaternPlusLinear(Kernel):
    """A linear trend, a local part (Matérn, nu = 3/2), and white noise.

    With ``u = (x - center) / scale`` and ``r = sqrt(3) * |u - v| / length_scale``,
    two rows have the covariance ``slope * u @ v + amplitude * (1 + r) * exp(-r)``,
    and each has `noise_level` more variance of its own. scikit-learn's kernels
    could spell this, but they refuse sparse rows and are slow on many features.
    Rows are first clipped to `limits`.
    """

    hyperparameter_amplitude = Hyperparameter("amplitude", "numeric", (1e-4, 1e3))
    # With a shorter length scale or a rougher kernel, the local part would fit the
    # noise where rows are close together, and so reproduce wrong labels.
    hyperparameter_length_scale = Hyperparameter("length_scale", "numeric", (0.3, 1e3))
    hyperparameter_noise_level = Hyperparameter("noise_level", "numeric", (1e-4, 1e1))
    hyperparameter_slope = Hyperparameter("slope", "numeric", (1e-4, 1e3))

    limits: Limits | None = None  # Kernels stored by release 1 have none.

    def __init__(
        self,
        center: np.ndarray,
        scale: np.ndarray,
        amplitude: float = 0.5,
        length_scale: float = 1.5,
        noise_level: float = 0.3,
        slope: float = 0.2,
        limits: Limits | None = None,
    ) -> None:
        self.center = center
        self.scale = scale
        self.amplitude = amplitude
        self.length_scale = length_scale
        self.noise_level = noise_level
        self.slope = slope
        self.limits = limits

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        products, r = self._geometry(X, X if Y is None else Y)
        r *= np.sqrt(3) / self.length_scale
        decay = np.subtract(np.log(self.amplitude), r)
        np.exp(decay, out=decay)
        products *= self.slope
        covariance = r * decay
        covariance += decay
        covariance += products
        if Y is None:
            covariance[np.diag_indices_from(covariance)] += self.noise_level
        if not eval_gradient:
            return covariance
        noise = np.diag(np.full(len(r), self.noise_level))
        # By the logarithm of each hyperparameter, in alphabetical order.
        gradient = np.stack([(1 + r) * decay, r * r * decay, noise, products])
        return covariance, np.moveaxis(gradient, 0, -1)

    def diag(self, X: Any) -> np.ndarray:
        _, _, squared_norms = self._standardize(X)
        return self.slope * squared_norms + self.amplitude + self.noise_level

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        values = (f"{h.name}={getattr(self, h.name):.3g}" for h in self.hyperparameters)
        return f"{type(self).__name__}({', '.join(values)})"

    def total_slope(self) -> float:
        """Return the covariance's slope in ``u @ v`` between two unrelated rows."""
        r = np.sqrt(6) / self.length_scale  # Such rows are about sqrt(2) apart.
        return float(self.slope + self.amplitude * r**2 * np.exp(-r) / 2)

    def _standardize(self, X: Any) -> tuple[Any, np.ndarray, np.ndarray]:
        """Return scaled rows, the shift they still need, and their squared norms."""
        U = clipped(X, self.limits)
        with np.errstate(over="ignore"):
            if isinstance(U, np.ndarray):
                U -= self.center
                np.clip(divided(U, self.scale), -_FARTHEST, _FARTHEST, out=U)
                return U, np.zeros_like(self.center), row_norms(U, squared=True)
            np.clip(divided(U, self.scale).data, -_FARTHEST, _FARTHEST, out=U.data)
        shift = self.center / self.scale  # Subtracting it would fill the matrix.
        return U, shift, U.power(2).sum(axis=1) - 2 * (U @ shift) + shift @ shift

    def _geometry(self, X: Any, Y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the inner products and the distances of standardized rows."""
        U, u_shift, u_norms = self._standardize(X)
        V, v_shift, v_norms = self._standardize(Y)
        products = safe_sparse_dot(U, V.T, dense_output=True)
        if sparse.issparse(U) or sparse.issparse(V):
            products -= (U @ v_shift)[:, np.newaxis]
            products -= V @ u_shift - u_shift @ v_shift
        distances = -2 * products
        distances += u_norms[:, np.newaxis]
        distances += v_norms
        return products, np.sqrt(np.abs(distances, out=distances), out=distances)


def starting_kernels(X: Matrix) -> list[MaternPlusLinear]:
    """Return a kernel for each way to scale the columns."""
    columns = describe_columns(X)
    return [
        MaternPlusLinear(columns.mean, scale, limits=columns.limits)
        for scale in candidate_scales(columns, sparse.issparse(X))
    ]
