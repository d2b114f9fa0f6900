"""Get sample weights into any classifier, and balance its classes by them."""

import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    clone,
    is_classifier,
)
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import (
    OneVsOneClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
)
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from .._rows import Features

# These pass weights on only by metadata routing, which AdaBoost, for one, refuses.
_NEED_ROUTING = (
    FixedThresholdClassifier,
    OneVsOneClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
    Pipeline,
    SelfTrainingClassifier,
    TunedThresholdClassifierCV,
)


def estimator_has(method: str) -> Callable[[Any], bool]:
    """Return the check, for `available_if`, that the inner estimator has a method."""
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


def _inner(estimator: BaseEstimator) -> dict[str, BaseEstimator]:
    parameters = estimator.get_params().items()
    return {name: each for name, each in parameters if isinstance(each, BaseEstimator)}


def _is_balanced(estimator: BaseEstimator) -> bool:
    setting = getattr(estimator, "class_weight", None)
    return isinstance(setting, str) and setting in ("balanced", "balanced_subsample")


def _needs_routing(estimator: BaseEstimator) -> bool:
    parts = [estimator, *_inner(estimator).values()]
    return any(isinstance(each, _NEED_ROUTING) for each in parts)


def check_takes_weights(estimator: BaseEstimator) -> None:
    """Require a classifier whose `fit` takes `sample_weight`, or passes it on."""
    inner = _inner(estimator).values() if _needs_routing(estimator) else []
    for each in filter(is_classifier, [estimator, *inner]):
        if not any(
            parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD
            for parameter in inspect.signature(each.fit).parameters.values()
        ):
            raise TypeError(
                f"{type(each).__name__}.fit takes no sample_weight, so it cannot "
                "learn from uncertain labels. Choose a classifier that does, or pass "
                "a regressor of the same family to FractionalScoreClassifier."
            )


def balanced(y: NDArray, weights: NDArray) -> NDArray:
    """Scale the weights so that every class has the same total, and the sum stays."""
    codes = np.unique(y, return_inverse=True)[1]
    totals = np.bincount(codes, weights)
    share = totals.sum() / np.count_nonzero(totals)
    return weights * share / np.where(totals > 0, totals, 1)[codes]


def _request_weights(estimator: BaseEstimator) -> None:
    for method in ("fit", "score"):
        if hasattr(estimator, f"set_{method}_request"):
            parameters = inspect.signature(getattr(estimator, method)).parameters
            if "sample_weight" in parameters:
                getattr(estimator, f"set_{method}_request")(sample_weight=True)
    if isinstance(name := getattr(estimator, "scoring", None), str):
        scorer = get_scorer(name).set_score_request(sample_weight=True)
        estimator.set_params(scoring=scorer)


def fit_weighted(
    estimator: BaseEstimator, X: Features, y: NDArray, weights: NDArray
) -> BaseEstimator:
    """Fit in place, whether or not the user has metadata routing on.

    ``class_weight="balanced"`` counts rows in most classifiers, and here every class
    may have a row for every item. So the classes are balanced by their weights.
    """
    if _is_balanced(estimator):
        estimator.set_params(class_weight=None)
        weights = balanced(y, weights)
    for name, each in _inner(estimator).items():
        if _is_balanced(each):
            estimator.set_params(**{name: Balanced(each)})
    is_routed = _needs_routing(estimator)
    with config_context(enable_metadata_routing=is_routed):
        if is_routed:
            for each in [estimator, *_inner(estimator).values()]:
                _request_weights(each)
        return estimator.fit(X, y, sample_weight=weights)


class Balanced(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Stand in for a balanced classifier inside another, which picks its `y`."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def set_params(self, **params: Any) -> Self:
        """Take the classifier's parameters under their own names, as a search does."""
        own = self.get_params()
        return super().set_params(
            **{k if k in own else f"estimator__{k}": v for k, v in params.items()}
        )

    def fit(self, X: Features, y: NDArray, sample_weight: Any = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.estimator_ = fit_weighted(clone(self.estimator), X, y, weights)
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Features) -> NDArray:
        return self.estimator_.predict(X)

    @available_if(estimator_has("predict_proba"))
    def predict_proba(self, X: Features) -> NDArray:
        return self.estimator_.predict_proba(X)

    @available_if(estimator_has("decision_function"))
    def decision_function(self, X: Features) -> NDArray:
        return self.estimator_.decision_function(X)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)
