"""Notice an aggregator that stands in a pipeline where the features pass.

Votes on one item agree, and are of the target's classes. Features are refused only if
they fail both tests, or bear the marks of a scaler.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils import is_missing
from .._votes import Votes, read_cells
from ..exceptions import InputError
from ._scale import MAX_GRADES

# A table with no more cells and values than these could be a few poor votes.
_FEW_CELLS, _FEW_VALUES = 600, 12
_SAMPLE_CELLS = 200_000
# The least correlation of two votes on an item. Counts reach a higher one, since a long
# text has more of every word.
_LEAST_AGREEMENT, _LEAST_FOR_COUNTS = 0.05, 0.2


def _sample_cells(X: Any, missing_values: Any) -> tuple[NDArray, NDArray]:
    """Return the row and the value, as a number or text, of some rows' filled cells."""
    cells = read_cells(X, missing_values, classes=[0])
    sampled = cells.rows % (1 + len(cells.rows) // _SAMPLE_CELLS) == 0
    rows, values = cells.rows[sampled], cells.labels[sampled]
    filled = np.array([not is_missing(v) and v != missing_values for v in values], bool)
    rows, values = rows[filled], values[filled]
    try:
        return rows, values.real.astype(float)
    except (TypeError, ValueError):
        return rows, values.astype(str)


def _kappa(rows: NDArray, codes: NDArray, n_others: NDArray) -> float:
    """Return Fleiss' kappa of the cells that share a row."""
    _, alike = np.unique(rows * (codes.max() + 1) + codes, return_counts=True)
    chance = np.sum((np.bincount(codes, n_others) / n_others.sum()) ** 2)
    return (alike @ (alike - 1) / n_others.sum() - chance) / ((1 - chance) or 1)


def _correlation(rows: NDArray, values: NDArray, n_others: NDArray) -> float:
    """Return the intraclass correlation of the cells that share a row."""
    values = values - np.average(values, weights=n_others)
    covariance = values @ (np.bincount(rows, values)[rows] - values)
    return covariance / (n_others @ values**2 or 1)


def _is_scaled(rows: NDArray, values: NDArray) -> bool:
    """Tell standardized columns, and rows of unit length such as TF-IDF's."""
    squares = np.bincount(rows, values**2)
    return np.allclose(squares[squares > 0], 1) or np.allclose(
        [values.mean(), values.std()], [0, 1], atol=1e-6
    )


def _is_one_hot(rows: NDArray, values: NDArray) -> bool:
    """Tell rows that all have the same number of ones among more zeros."""
    if values.dtype.kind != "f" or not np.isin(values, [0, 1]).all():
        return False
    n_ones = np.bincount(rows, values)[rows]
    return bool(len(rows) and not np.ptp(n_ones) and 0 < values.mean() <= 0.5)


def _n_classes(y: Any) -> int:
    if isinstance(y, Votes):
        return len(y.classes)
    if (y := np.asarray(y)).ndim > 1:  # probabilities, or votes as a matrix
        return max(y.shape[1], 2)
    labels = set(y.ravel().tolist())
    return 2 if any(isinstance(x, float) and x % 1 for x in labels) else len(labels)


def _are_features(X: Any, y: Any, missing_values: Any, takes_scores: bool) -> bool:
    rows, values = _sample_cells(X, missing_values)
    distinct, codes = np.unique(values, return_inverse=True)
    is_small = len(values) <= _FEW_CELLS and len(distinct) <= _FEW_VALUES
    n_classes = _n_classes(y)
    has_few_values = len(distinct) <= n_classes
    if isinstance(y, Votes):  # the votes are there, so only the same ones are spared
        is_spared = not len(values) or (has_few_values and np.shape(X) == y.shape)
    else:
        # Votes in words may have a few more, such as "unsure".
        commonest = np.sort(np.bincount(codes))[-n_classes:].sum()
        are_classes = values.dtype.kind == "U" and commonest > 0.8 * len(values)
        is_few = has_few_values and not _is_one_hot(rows, values)
        is_spared = is_small or is_few or are_classes
    if is_spared:
        return False
    n_others = np.bincount(rows)[rows] - 1
    are_numbers = values.dtype.kind == "f" and np.isfinite(values).all()
    are_fractions = are_numbers and bool((values % 1).any())
    if not n_others.any():
        return are_fractions and not takes_scores and len(distinct) > MAX_GRADES
    if are_fractions and _is_scaled(rows, values):
        return True
    agreement = _kappa(rows, codes, n_others)
    if are_numbers and (takes_scores or len(distinct) <= MAX_GRADES):
        agreement = max(agreement, _correlation(rows, values, n_others))
    are_counts = are_numbers and distinct[0] in (0, 1) and np.mean(codes == 0) > 0.5
    return agreement < (_LEAST_FOR_COUNTS if are_counts else _LEAST_AGREEMENT)


def refuse_features(
    X: Any, y: Any, missing_values: Any, *, takes_scores: bool = False
) -> None:
    """Raise if a pipeline, known by its `y`, passes features in place of votes."""
    if y is None or isinstance(X, Votes):
        return
    if _are_features(X, y, missing_values, takes_scores):
        raise InputError(
            "X looks like features, not votes: its columns do not agree as workers do. "
            "An aggregator is no step for features. Give it to the classifier, as in "
            "FractionalScoreClassifier(aggregator=...), and pass the votes as y. If X "
            "does hold votes, pass Votes(X)."
        )
