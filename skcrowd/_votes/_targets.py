"""Read a classifier's `y`: votes, fractional scores or hard labels."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_consistent_length, column_or_1d

from .._utils import (
    MISSING,
    arg,
    as_array,
    factorize,
    is_missing,
    locate,
    preview,
    unique_ids,
    warn,
)
from ..exceptions import InputError
from ._container import Votes, as_votes, votes_from_array

# Probabilities that were saved with three or four decimals add up to 1 within this.
_SUM_TOLERANCE = 1e-3
# Single precision can leave a score this far outside [0, 1].
_RANGE_TOLERANCE = 1e-6
_AS_VOTES = "If it holds votes, pass Votes(y) or set the classifier's aggregator."


@dataclass(frozen=True)
class Target:
    """What `y` holds. `scores` has shape (n_items, n_classes)."""

    kind: Literal["votes", "scores", "labels"]
    classes: NDArray
    votes: Votes | None = None
    scores: NDArray | None = None


def _is_probability_table(array: NDArray) -> bool:
    return bool(
        array.dtype.kind in "fiub"
        and ((array >= 0) & (array <= 1)).all()
        and np.allclose(array.sum(axis=1), 1, atol=_SUM_TOLERANCE)
    )


def _read_table(y: Any, aggregator: Any) -> Target:
    array = None if sparse.issparse(y) else np.asarray(y)
    if array is not None and _is_probability_table(array):
        if aggregator is None and array.dtype.kind == "f":
            if not hasattr(y, "columns"):
                return Target("scores", np.arange(array.shape[1]), scores=array)
            names = unique_ids(y.columns, "The header of y")
            order = np.argsort(names)
            return Target("scores", names[order], scores=array[:, order])
        raise InputError(
            "y is ambiguous: each row adds up to 1, so it could hold class "
            "probabilities or a vote from each worker. For probabilities pass floats "
            "and no aggregator; for votes pass Votes(y)."
        )
    if aggregator is None:
        raise InputError(
            f"y has several columns. {_AS_VOTES} If it holds class probabilities, "
            "pass a dense array whose rows lie in [0, 1] and add up to 1."
        )
    votes = as_votes(y, getattr(aggregator, "missing_values", np.nan))
    return Target("votes", votes.classes, votes=votes)


def _read_column(y: NDArray) -> Target:
    classes, codes = factorize(y.ravel(), "values of y")
    if (codes == MISSING).any():
        raise InputError(
            f"Input y contains NaN or None. {_AS_VOTES} Otherwise remove the rows "
            "that have no label."
        )
    is_float = classes.dtype.kind == "f"
    in_range = is_float and (np.abs(classes - 0.5) <= 0.5 + _RANGE_TOLERANCE).all()
    if is_float and (classes != np.round(classes)).any():
        if not in_range:
            raise InputError(
                f"Unknown label type: y is continuous, from {classes[0]:g} to "
                f"{classes[-1]:g}. Scale scores to [0, 1], or pass class labels."
            )
        scores = classes[codes].astype(float).clip(0, 1)
        return Target("scores", np.arange(2), scores=np.c_[1 - scores, scores])
    if in_range:  # 0.0 and 1.0 read the same as scores and as labels
        classes, codes = np.arange(2, dtype=classes.dtype), classes.astype(int)[codes]
    else:
        column_or_1d(y, warn=True)
    return Target("labels", classes, scores=np.eye(len(classes))[codes])


def read_target(y: Any, aggregator: Any = None) -> Target:
    """Settle which form `y` has; a matrix is votes only if there is an aggregator."""
    if y is None:
        raise InputError(
            "This requires y to be passed, but the target y is None. Pass votes, "
            "scores or labels."
        )
    if isinstance(y, Votes):
        return Target("votes", y.classes, votes=y)
    if sparse.issparse(y):
        return _read_table(y, aggregator)
    array = as_array(y)
    if array.ndim == 3 and array.dtype.kind == "u":  # Votes, via cross_val_predict
        return read_target(votes_from_array(array))
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"y must have one entry or one row for each item; got shape {array.shape}."
        )
    if array.ndim == 2 and array.shape[1] > 1:
        return _read_table(y, aggregator)
    target = _read_column(array)
    gap = getattr(aggregator, "missing_values", np.nan)
    if target.kind == "labels" and not is_missing(gap) and (array == gap).any():
        raise InputError(
            f"y is one column with {gap!r} in it, so it could hold labels or one "
            "worker's votes. For votes pass Votes(y, missing_values=...); for labels, "
            "an aggregator with no missing_values."
        )
    return target


def check_same_labels(found: NDArray, classes: NDArray) -> None:
    """Refuse labels in another coding than the model's; warn of an extra class."""
    unseen = found[locate(found, classes) == MISSING]
    if not len(unseen):
        return
    problem = (
        f"The labels {preview(found)} include {preview(unseen)}, but the model's "
        f"classes are {preview(classes)}"
    )
    if (locate(classes, found) == MISSING).any():
        raise InputError(f"{problem}. Use the same labels in fitting and in scoring.")
    warn(f"{problem}; it is always wrong on those.")


def class_shares(target: Target, classes: NDArray) -> NDArray:
    """Return the share of each item's `y` that each of a model's classes has.

    Labels that the model lacks leave a row short of 1. An item with no vote has NaN.
    """
    if target.votes is not None:
        mass = target.votes.class_counts()
    else:
        mass = np.asarray(target.scores)
    names = target.classes
    if target.kind == "scores" and np.array_equal(names, np.arange(len(classes))):
        names = classes  # unnamed columns follow the model's classes
    check_same_labels(names[mass.any(axis=0)], classes)
    places = locate(classes, names)
    with np.errstate(invalid="ignore"):
        return mass[:, places] * (places != MISSING) / mass.sum(axis=1, keepdims=True)


def item_agreement(target: Target, y_pred: NDArray, classes: NDArray) -> NDArray:
    """Return the share of each item's `y` that sides with the prediction.

    It is NaN for an item with no vote.
    """
    shares = class_shares(target, classes)
    check_consistent_length(shares, y_pred)
    places = locate(np.asarray(y_pred), classes)
    return shares[np.arange(len(shares)), places] * (places != MISSING)


def item_weights(values: NDArray, sample_weight: ArrayLike | None) -> NDArray:
    """Return each item's weight: 0 where its value is NaN, for want of a vote."""
    voted = ~np.isnan(values)
    if not voted.any():
        raise InputError("y holds no votes to score against. Score items with votes.")
    if sample_weight is None:
        return voted.astype(float)
    weights = np.asarray(sample_weight, dtype=float)
    is_valid = np.isfinite(weights) & (weights >= 0)
    if weights.shape != values.shape or not is_valid.all() or not weights[voted].any():
        raise InputError(
            f"{arg('sample_weight')} must hold a number of at least 0 for each of the "
            f"{len(values)} items, and not 0 for all that have a vote."
        )
    return weights * voted


def mean_agreement(shares: NDArray, sample_weight: ArrayLike | None = None) -> float:
    """Average over the items that have a vote."""
    weights = item_weights(shares, sample_weight)
    return float(np.average(np.nan_to_num(shares), weights=weights))


def agreement(
    y: Any,
    y_pred: NDArray,
    classes: NDArray,
    aggregator: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the mean share of `y` that sides with the predictions."""
    shares = item_agreement(read_target(y, aggregator), y_pred, classes)
    return mean_agreement(shares, sample_weight)
