"""What the rest of the package asks of an aggregator, whatever its class."""

from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from .._utils import MISSING, arg, best_class, locate, preview, top_classes
from .._votes import Votes, VotesLike, as_votes, categorical_order, with_columns
from ..exceptions import InputError
from ._worker_model import WorkerModel


class Aggregator(Protocol):
    """All that classifiers, bounds, audits, diagnostics and plots need."""

    @property
    def classes_(self) -> NDArray: ...

    def fit(
        self, X: Votes, y: None = None, *, gold: ArrayLike | None = None
    ) -> Any: ...

    def predict_proba(self, X: Votes) -> NDArray: ...


AnyAggregator = TypeVar("AnyAggregator", bound=Aggregator)


def check_aggregator(aggregator: object, *, fitted: bool = True) -> None:
    """Require an estimator that scores votes."""
    if not hasattr(aggregator, "predict_proba") or isinstance(aggregator, type):
        raise TypeError(
            "aggregator must be an estimator with fit, predict_proba and classes_, "
            f"such as CalibratedAggregator(); got {type(aggregator).__name__}."
        )
    if fitted and not hasattr(aggregator, "classes_"):
        raise NotFittedError(
            f"This {type(aggregator).__name__} is not fitted yet. Call fit first."
        )


def likeliest(aggregator: Any, votes: Votes, proba: NDArray) -> NDArray:
    """Return each item's best column of ``proba``, with ties broken as in `predict`.

    If the aggregator is not ours, they go to the class with the highest mean score.
    """
    best = best_class(proba)
    tied = np.flatnonzero(top_classes(proba).sum(axis=1) > 1)
    if len(tied) and not hasattr(aggregator, "_breaks_ties"):
        best[tied] = best_class(proba[tied], proba.mean(axis=0))
    elif len(tied) and aggregator._breaks_ties:
        best[tied] = best_class(proba[tied], aggregator._tie_scores(votes[tied]))
    return best


def fit_aggregator(
    aggregator: AnyAggregator, votes: Votes, gold: ArrayLike | None = None
) -> AnyAggregator:
    """Fit a clone. A frozen aggregator is its own clone, and stays as it is."""
    check_aggregator(aggregator, fitted=False)
    fitted = clone(aggregator, safe=False)
    if gold is None:
        fitted.fit(votes, None)
    else:
        fitted.fit(votes, None, gold=gold)
    return fitted


def read_as_fitted(aggregator: Aggregator, X: VotesLike) -> Votes:
    """Read votes after `fit`; a bare matrix has the fitted workers as its columns."""
    check_aggregator(aggregator)
    missing_values = getattr(aggregator, "missing_values", np.nan)
    if isinstance(X, Votes):
        return as_votes(X, missing_values)
    has_own_order = categorical_order(X, missing_values) is not None
    classes = None if has_own_order else aggregator.classes_
    try:
        votes = Votes(X, missing_values=missing_values, classes=classes)
    except InputError:  # new labels are reported later; anything else recurs here
        votes = Votes(X, missing_values=missing_values)
    worker_ids = getattr(aggregator, "worker_ids_", None)
    if worker_ids is not None and not hasattr(X, "columns"):
        if votes.shape[1] != len(worker_ids):
            raise InputError(
                f"X has {votes.shape[1]} features, but {type(aggregator).__name__} is "
                f"expecting {len(worker_ids)} features as input: a column for each "
                "worker. To match workers by id, pass Votes or a data frame."
            )
        votes.worker_ids = worker_ids
    return votes


def votes_for(aggregator: Aggregator, X: VotesLike) -> Votes:
    """Return all the votes, with their own workers and the aggregator's classes."""
    votes = read_as_fitted(aggregator, X)
    if not votes.counts.nnz:
        raise InputError("There are no votes. Pass items that have some.")
    classes = np.asarray(aggregator.classes_)
    if votes.votes_per_class[locate(votes.classes, classes) == MISSING].any():
        raise InputError(
            f"The votes' labels {preview(votes.classes)} are not all among the fitted "
            f"classes {preview(classes)}. Use the same labels, or fit on Votes whose "
            f"{arg('classes')} lists them all."
        )
    return with_columns(votes, votes.worker_ids, classes)


def worker_model_of(aggregator: Aggregator, X: VotesLike) -> WorkerModel:
    """Return the aggregator's own view of the workers, or tally one from its scores."""
    votes = votes_for(aggregator, X)
    if hasattr(aggregator, "worker_model"):
        return aggregator.worker_model(votes)
    return WorkerModel(votes, aggregator.predict_proba(votes))
