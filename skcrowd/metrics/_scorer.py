"""Scorers that take votes, scores or gold labels as `y`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import FeatureUnion, Pipeline

from .._utils import check_fraction, check_option
from .._votes import Target, item_agreement, mean_agreement, read_target
from ..aggregation import BaseAggregator, MajorityVote
from ..bounds._label_error import LabelRisk
from ..bounds._tails import binomial_upper, mean_limit
from ..exceptions import InputError

_KEYS = ["agreement", "neg_label_error_bound", "neg_error_bound", "certified"]


def _input_aggregator(estimator: Any, X: Any) -> tuple[BaseAggregator, Any] | None:
    """Find the first aggregator among the steps, and the votes that reach it."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if isinstance(estimator, BaseAggregator):
        return estimator, X
    if isinstance(estimator, FeatureUnion):
        found = (_input_aggregator(part, X) for _, part in estimator.transformer_list)
        return next(filter(None, found), None)
    if isinstance(estimator, Pipeline):
        for place, (_, step) in enumerate(estimator.steps):
            if _input_aggregator(step, X) is not None:
                votes = estimator[:place].transform(X) if place else X
                return _input_aggregator(step, votes)
    return None


def _target_aggregator(estimator: Any) -> Any:
    """Find the aggregator that the final classifier applies to `y`, if any."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if isinstance(estimator, Pipeline):
        return _target_aggregator(estimator[-1])
    return getattr(estimator, "aggregator_", None)


def _compare(estimator: Any, X: Any, y: Any) -> tuple[Target, NDArray, NDArray]:
    """Return the target, the predictions, and each item's agreement between them."""
    target = read_target(y, _target_aggregator(estimator))
    y_pred = np.asarray(estimator.predict(X))
    return (
        target,
        y_pred,
        item_agreement(target, y_pred, np.asarray(estimator.classes_)),
    )


def agreement_scorer(estimator: Any, X: Any, y: Any) -> float:
    """Score by the mean share of an item's raw votes that side with the prediction.

    This is the scorer to select models on. With gold labels it is the accuracy.

    Parameters
    ----------
    estimator : estimator
        A fitted classifier, aggregator or pipeline.
    X : array-like, sparse matrix or Votes
        The held-out input.
    y : Votes or array-like
        The held-out votes, scores or labels. Items with no vote are left out.

    Returns
    -------
    float
        The agreement, from 0 to 1.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skcrowd import Votes
    >>> from skcrowd.metrics import agreement_scorer
    >>> always_a = DummyClassifier().fit([[0]] * 3, ["a", "a", "b"])
    >>> agreement_scorer(always_a, [[0], [0]], Votes([["a", "a"], ["a", "b"]]))
    0.75
    """
    return mean_agreement(_compare(estimator, X, y)[2])


@dataclass
class BoundScorer:
    """Score held-out predictions, with bounds on their true error.

    Pass it as ``scoring``. It is called as ``scorer(estimator, X, y)``, and returns:

    ``agreement``
        As :func:`agreement_scorer`. Select models on this.
    ``neg_label_error_bound``
        Minus the :func:`~skcrowd.bounds.label_error_bound` of the estimator's first
        aggregator on the held-out votes; absent if either is lacking. A scorer returns
        numbers only, so call that function for the warnings.
    ``neg_error_bound``
        Minus a bound on the predictions' true error. With gold ``y``, the audit bound.
        With votes, a bound on the disagreement with the aggregated labels plus the
        label bound, each at half of ``delta``. With scores, a bound on the expected
        disagreement with them.
    ``certified``
        1.0 where ``y`` holds hard labels, which are taken for gold; otherwise 0.0.

    Parameters
    ----------
    delta : float, default=0.05
        The chance that a bound fails.
    key : str, default=None
        Return this one number, as ``cross_val_score`` and ``learning_curve`` need.

    Examples
    --------
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.metrics import BoundScorer
    >>> votes, gold = [[0, 0, 1], [1, 1, 1]] * 50, [0, 1] * 50
    >>> scores = BoundScorer()(MajorityVote().fit(votes), votes, gold)
    >>> scores["agreement"], round(scores["neg_error_bound"], 3), scores["certified"]
    (1.0, -0.03, 1.0)
    """

    delta: float = 0.05
    _: KW_ONLY
    key: str | None = None

    def __post_init__(self) -> None:
        check_fraction("delta", self.delta)
        if self.key is not None:
            check_option("key", self.key, _KEYS)

    def __call__(self, estimator: Any, X: Any, y: Any = None) -> Any:
        """Score a fitted estimator on held-out data."""
        scores = self._score(estimator, X, y)
        if self.key is None:
            return scores
        if self.key not in scores:
            raise InputError(
                f"{self.key} needs an estimator with an aggregator, and held-out "
                "votes. Choose key='neg_error_bound'."
            )
        return scores[self.key]

    def _score(self, estimator: Any, X: Any, y: Any) -> dict[str, float]:
        target, y_pred, shares = _compare(estimator, X, y)
        scores = {"agreement": mean_agreement(shares)}
        label_risk = None
        if target.kind == "labels":
            upper = binomial_upper(np.sum(shares == 0), len(shares), self.delta).item()
        elif target.kind == "scores":
            upper = mean_limit(1 - shares.mean(), len(shares), self.delta, towards=1)
        else:
            aggregator = _target_aggregator(estimator)
            if isinstance(aggregator, BaseAggregator):
                risk = label_risk = LabelRisk(aggregator, y)
            else:
                aggregator = MajorityVote().fit(target.votes)
                risk = LabelRisk(aggregator, target.votes)
            differ = (aggregator.classes_[risk.labels] != y_pred)[risk.voted]
            upper = binomial_upper(differ.sum(), len(differ), self.delta / 2).item()
            upper += risk.upper(self.delta / 2, risk.voted)

        if step := _input_aggregator(estimator, X):
            label_risk = LabelRisk(*step)
        if label_risk is not None:
            scores["neg_label_error_bound"] = -label_risk.upper(self.delta)
        scores["neg_error_bound"] = -float(min(upper, 1))
        scores["certified"] = float(target.kind == "labels")
        return scores
