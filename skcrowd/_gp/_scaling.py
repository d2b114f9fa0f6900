"""Bring features of any size, and with outliers, to the kernel's scale."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils.sparsefuncs import min_max_axis

from ._blocks import Matrix, row_slices

# Enough rows to place the 1% quantile of a column.
_QUANTILE_ROWS = 2000
# An outlier is clipped to this many spans outside its column's bulk: still an extreme
# value (six deviations of a normal column), but one that no longer sets the scale.
_CLIP_SPANS = 2
# A sparse column that is emptier than this is a rare word or category, with no bulk.
_MIN_FILLED = 0.1


class Limits(NamedTuple):
    """The range that each column is clipped to."""

    lower: NDArray
    upper: NDArray


class Columns(NamedTuple):
    """Each column's mean, deviation and largest size, once clipped to `limits`."""

    mean: NDArray
    deviation: NDArray
    magnitude: NDArray
    limits: Limits | None


def clipped(X: Matrix, limits: Limits | None) -> Matrix:
    """Return a copy of the rows in double precision, within the limits."""
    if isinstance(X, np.ndarray):
        return np.array(X, dtype=float) if limits is None else np.clip(X, *limits)
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    if limits is not None:
        X.data = X.data.clip(limits.lower[X.indices], limits.upper[X.indices])
    return X


def divided(X: Matrix, units: NDArray) -> Matrix:
    """Divide the columns in place."""
    if isinstance(X, np.ndarray):
        X /= units
    else:
        X.data /= units[X.indices]
    return X


def _measure(X: Matrix, limits: Limits | None) -> Columns:
    extremes = min_max_axis(X, 0) if sparse.issparse(X) else (X.min(0), X.max(0))
    low, high = clipped(np.array(extremes), limits)
    magnitude = np.maximum(-low, high)
    # Squares of 1e200 overflow and those of 1e-200 vanish. A power of two divides
    # without rounding.
    units = np.ldexp(0.5, np.frexp(magnitude)[1])
    moments = StandardScaler(with_mean=False)
    for rows in row_slices(X.shape[0]):
        moments.partial_fit(divided(clipped(X[rows], limits), units))
    # The scaler gives a constant column the scale 1, whatever rounding left of it.
    varies = np.sqrt(moments.var_) == moments.scale_
    return Columns(
        np.where(low == high, low, moments.mean_ * units),
        np.where(varies, moments.scale_ * units, 0),
        magnitude,
        limits,
    )


def _find_limits(X: Matrix, deviation: NDArray) -> Limits | None:
    """Clip the columns whose deviation exceeds the whole span of their bulk.

    A normal column's deviation is 0.4 of that span, and an exponential one's 0.45, so
    this takes a few cells far out, such as 9999 for "unknown".
    """
    sample, columns = X[:: -(-X.shape[0] // _QUANTILE_ROWS)], np.arange(X.shape[1])
    if not isinstance(sample, np.ndarray):
        n_filled = np.bincount(sample.indices, minlength=X.shape[1])
        columns = columns[n_filled >= _MIN_FILLED * sample.shape[0]]
        sample = sample[:, columns].toarray()
    if not len(columns):
        return None
    lowest, low, high, highest = np.percentile(
        sample.astype(float), [1, 10, 90, 99], axis=0, method="nearest"
    )
    # The bulk is the middle 80%, or 98% where that holds one value only.
    low, high = np.where(low < high, [low, high], [lowest, highest])
    with np.errstate(over="ignore"):
        span = high - low
    has_outliers = (span > 0) & (deviation[columns] > span)
    if not has_outliers.any():
        return None
    lower, upper = np.full(X.shape[1], -np.inf), np.full(X.shape[1], np.inf)
    lower[columns[has_outliers]] = low[has_outliers] - _CLIP_SPANS * span[has_outliers]
    upper[columns[has_outliers]] = high[has_outliers] + _CLIP_SPANS * span[has_outliers]
    return Limits(lower, upper)


def describe_columns(X: Matrix) -> Columns:
    """Measure the columns, with any outliers clipped."""
    columns = _measure(X, None)
    limits = _find_limits(X, columns.deviation)
    return columns if limits is None else _measure(X, limits)


def candidate_scales(columns: Columns, is_sparse: bool) -> list[NDArray]:
    """Return a scale that evens out the columns, and one that keeps their sizes.

    A table in mixed units needs the first. In TF-IDF, pixels or principal
    components the sizes mean something. Either way the mean squared norm is 1.
    """
    # Dividing by the deviation would blow up a sparse matrix's rare columns.
    even = columns.magnitude if is_sparse else columns.deviation
    units = [np.where(even > 0, even, 1)]
    if units[0].max() / 1.1 > units[0].min():
        units.append(np.ones(len(even)))
    scales = [unit * (linalg.norm(columns.deviation / unit) or 1) for unit in units]
    # Sparse rows are not centred, so a huge constant would drown the other columns.
    least = np.where(is_sparse & (columns.deviation == 0), columns.magnitude, 0)
    return [np.maximum(scale, least) for scale in scales]
