"""Count, select and line up the rows of features, whatever holds them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from ._utils import arg
from ._votes import Votes, check_index_order, check_item_order, index_of
from .exceptions import InputError

# Whatever the user's estimator takes: a matrix, a data frame or a list of texts.
Features: TypeAlias = Any


def indexable(X: Features) -> Features:
    """Convert the containers whose rows cannot be selected by position."""
    if sparse.issparse(X):
        return X.tocsr()
    return X.to_pandas() if type(X).__module__.startswith("pyarrow") else X


def as_given(classifier: BaseEstimator, X: Features, *, reset: bool) -> Features:
    """Note or check the columns' names, and make sure that rows can be selected."""
    X = indexable(X)
    if not hasattr(X, "shape"):
        is_ragged = isinstance(X, list | tuple) and not all(
            isinstance(row, list | tuple | np.ndarray) and len(row) == len(X[0])
            for row in X
        )
        if not is_ragged:
            array = np.asarray(X)
            X = np.array(X, dtype=object) if array.dtype.kind == "U" else array
    if getattr(X, "shape", None) == () or not n_rows(X):
        raise InputError("X holds no rows. Pass the features of one item or more.")
    if len(getattr(X, "shape", ())) > 1:
        validate_data(classifier, X, reset=reset, skip_check_array=True)
    return X


def n_rows(X: Features) -> int:
    """Return the number of items."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def is_pairwise(estimator: object) -> bool:
    """Tell whether the estimator takes a kernel, whose columns are items too."""
    return isinstance(estimator, BaseEstimator) and (
        get_tags(estimator).input_tags.pairwise
    )


def take(
    X: Features, rows: NDArray | slice, columns: NDArray | None = None
) -> Features:
    """Select rows by position, and a kernel's columns."""
    if isinstance(X, list | tuple):
        return X[rows] if isinstance(rows, slice) else [X[row] for row in rows]
    if isinstance(rows, slice) or not np.array_equal(rows, np.arange(n_rows(X))):
        X = X.iloc[rows] if hasattr(X, "iloc") else X[rows]
    if columns is None:
        return X
    return X.iloc[:, columns] if hasattr(X, "iloc") else X[:, columns]


def check_row_order(X: Features, y: object) -> None:
    """Check that a data frame's ids are not the items of `y` in another order."""
    if isinstance(y, Votes):
        check_item_order(X, y.item_ids)
    else:
        check_index_order(X, index_of(y), "X", arg("y"), "pass y.reindex(X.index)")
