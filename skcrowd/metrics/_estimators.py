"""Find the aggregator inside a fitted estimator, and the votes that reach it."""

from dataclasses import dataclass

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._votes import VotesLike
from ..aggregation import Aggregator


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


def target_aggregator(estimator: BaseEstimator) -> Aggregator | None:
    """Find the aggregator that the final classifier applies to `y`, if any."""
    estimator = _unwrapped(estimator)
    if isinstance(estimator, Pipeline):
        return target_aggregator(estimator[-1])
    return getattr(estimator, "aggregator_", None)
