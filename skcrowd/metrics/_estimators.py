"""Look inside a fitted estimator for its aggregator, and for what it learned from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from .._utils import best_class
from .._votes import VotesLike
from ..aggregation._protocol import Aggregator


@dataclass(frozen=True)
class Aggregation:
    """A fitted aggregator with the held-out votes that it would be given."""

    aggregator: Aggregator
    votes: VotesLike


def _unwrapped(estimator: BaseEstimator) -> BaseEstimator:
    if isinstance(estimator, FrozenEstimator):
        return _unwrapped(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return _unwrapped(estimator.best_estimator_)
    return estimator


def _is_aggregator(step: BaseEstimator) -> bool:
    # The classifiers take gold too, but they hold an aggregator.
    return (
        hasattr(step, "predict_proba")
        and has_fit_parameter(step, "gold")
        and not hasattr(step, "aggregator")
    )


def input_aggregation(estimator: BaseEstimator, X: VotesLike) -> Aggregation | None:
    """Find the first aggregator among the steps that read `X`."""
    # Here and below, as a job that only labels would wait for this slow import.
    from sklearn.pipeline import FeatureUnion, Pipeline

    estimator = _unwrapped(estimator)
    if isinstance(estimator, FeatureUnion):
        found = (input_aggregation(part, X) for _, part in estimator.transformer_list)
        return next(filter(None, found), None)
    if isinstance(estimator, Pipeline):
        for place, (_, step) in enumerate(estimator.steps):
            if input_aggregation(step, X) is not None:
                votes = estimator[:place].transform(X) if place else X
                return input_aggregation(step, votes)
        return None
    return Aggregation(estimator, X) if _is_aggregator(estimator) else None


def _final_step(estimator: BaseEstimator) -> BaseEstimator:
    from sklearn.pipeline import Pipeline

    estimator = _unwrapped(estimator)
    return _final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def target_aggregator(estimator: BaseEstimator) -> Aggregator | None:
    """Find the aggregator that the final classifier applies to `y`, if any."""
    return getattr(_final_step(estimator), "aggregator_", None)


def takes_votes(estimator: BaseEstimator) -> bool:
    """Tell whether an estimator, fitted or not, has a part that aggregates its `y`."""
    names = estimator.get_params() if isinstance(estimator, BaseEstimator) else {}
    return any(name.rpartition("__")[2] == "aggregator" for name in names)


def predicted_labels(estimator: BaseEstimator, X: VotesLike) -> NDArray:
    """Predict, through the probabilities if the estimator has only those."""
    if hasattr(estimator, "predict"):
        return np.asarray(estimator.predict(X))
    return np.asarray(estimator.classes_)[best_class(estimator.predict_proba(X))]


def learned_from_scores(estimator: BaseEstimator) -> bool:
    """Tell whether the final classifier's `y` was scores, and not votes or labels."""
    proba = getattr(_final_step(estimator), "label_proba_", None)
    if proba is None or target_aggregator(estimator) is not None:
        return False
    return not np.isin(proba, [0, 1]).all()
