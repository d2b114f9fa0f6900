"""Scorers that take votes, scores or gold labels as `y`."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length
from sklearn.utils.metadata_routing import MetadataRequest

from .._rows import check_row_order
from .._stats import binomial_upper, mean_limit
from .._utils import check_fraction, check_option
from .._votes import (
    Target,
    VotesLike,
    class_shares,
    item_agreement,
    item_weights,
    mean_agreement,
    read_target,
)
from ..aggregation._rating import gives_scores
from ..bounds import label_error_bound
from ..bounds._reference import trusted_labels
from ..exceptions import InputError
from ._estimators import (
    Aggregation,
    input_aggregation,
    learned_from_scores,
    predicted_labels,
    target_aggregator,
)
from ._reference import proba_of, reference_proba
from ._routing import takes_sample_weight, weight_request

_KEYS = [
    "agreement",
    "estimated_accuracy",
    "neg_label_error_bound",
    "neg_error_bound",
    "certified",
]


def _read(estimator: BaseEstimator, X: VotesLike, y: VotesLike | None) -> Target:
    """Read a fold of `y`, which may show less than the whole did."""
    target = read_target(y, target_aggregator(estimator))
    check_row_order(X, y)
    if target.kind != "labels" or target.classes.dtype.kind != "f":
        return target
    # 0.0 and 1.0 are gold, as read from a file with gaps, unless the model learned from
    # scores or has words for classes. Other numbers are another coding, refused later.
    has_words = np.asarray(estimator.classes_).dtype.kind not in "biuf"
    if set(target.classes) == {0, 1} and (has_words or learned_from_scores(estimator)):
        return Target("scores", np.arange(2), scores=target.scores)
    return target


def _shares_and_proba(
    estimator: BaseEstimator, X: VotesLike, y: VotesLike
) -> tuple[NDArray, NDArray]:
    shares = class_shares(_read(estimator, X, y), np.asarray(estimator.classes_))
    proba = np.asarray(estimator.predict_proba(X), dtype=float)
    check_consistent_length(shares, proba)
    return shares, proba


@takes_sample_weight
def agreement_scorer(
    estimator: BaseEstimator,
    X: VotesLike,
    y: VotesLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Score by the mean share of an item's raw votes that side with the prediction.

    It ranks models, and assumes least. With gold labels it is the accuracy; with votes
    it is lower, and :func:`estimated_accuracy_scorer` is nearer.

    Parameters
    ----------
    estimator : estimator
        A fitted classifier, aggregator or pipeline.
    X : array-like, sparse matrix or Votes
        The held-out input.
    y : Votes or array-like
        The held-out votes, scores or labels. Items with no vote are left out.
    sample_weight : array-like of shape (n_items,), default=None
        The items' weights. Under metadata routing they are always requested.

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
    target, y_pred = _read(estimator, X, y), predicted_labels(estimator, X)
    shares = item_agreement(target, y_pred, np.asarray(estimator.classes_))
    return mean_agreement(shares, sample_weight)


def _estimated_accuracy(
    target: Target, y_pred: NDArray, shares: NDArray, sample_weight: ArrayLike | None
) -> float:
    """`shares` is each item's agreement: the answer, unless `y` holds votes."""
    weights = item_weights(shares, sample_weight)
    if target.votes is not None:
        shares = proba_of(y_pred, reference_proba(target), target.classes)
    return float(np.average(shares, weights=weights))


@takes_sample_weight
def estimated_accuracy_scorer(
    estimator: BaseEstimator,
    X: VotesLike,
    y: VotesLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Score by the mean posterior probability of the predicted class.

    The posterior is Dawid and Skene's, fitted on the held-out votes alone, so every
    candidate meets the same reference. It is an estimate: too low for a model that is
    right where the crowd is wrong, too high for one that shares the crowd's mistakes.
    If no item has a second vote, it is the agreement.

    Parameters
    ----------
    estimator : estimator
        A fitted classifier, aggregator or pipeline.
    X : array-like, sparse matrix or Votes
        The held-out input.
    y : Votes or array-like
        The held-out votes. Items with no vote are left out. Scores or labels are their
        own posterior.
    sample_weight : array-like of shape (n_items,), default=None
        The items' weights. Under metadata routing they are always requested.

    Returns
    -------
    float
        The estimated accuracy, from 0 to 1.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skcrowd.datasets import make_crowd
    >>> from skcrowd.metrics import estimated_accuracy_scorer
    >>> X, truth = [[0]] * 1000, ["a", "a", "a", "a", "b"] * 200
    >>> votes = make_crowd(truth, 9, accuracy=0.8, random_state=0)
    >>> round(estimated_accuracy_scorer(DummyClassifier().fit(X, truth), X, votes), 1)
    0.8
    """
    target, y_pred = _read(estimator, X, y), predicted_labels(estimator, X)
    shares = item_agreement(target, y_pred, np.asarray(estimator.classes_))
    return _estimated_accuracy(target, y_pred, shares, sample_weight)


@takes_sample_weight
def neg_log_loss_scorer(
    estimator: BaseEstimator,
    X: VotesLike,
    y: VotesLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Score by minus the log loss of an item's raw votes, averaged over the items.

    With gold labels it is scikit-learn's ``"neg_log_loss"``. Against votes it is best
    for a model that predicts the votes, which is less confident than the truth's.

    Parameters
    ----------
    estimator : estimator
        A fitted classifier, aggregator or pipeline with ``predict_proba``.
    X : array-like, sparse matrix or Votes
        The held-out input.
    y : Votes or array-like
        The held-out votes, scores or labels. Items with no vote are left out.
    sample_weight : array-like of shape (n_items,), default=None
        The items' weights. Under metadata routing they are always requested.

    Returns
    -------
    float
        At most 0; higher is better.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skcrowd import Votes
    >>> from skcrowd.metrics import neg_log_loss_scorer
    >>> coin = DummyClassifier().fit([[0], [0]], ["a", "b"])
    >>> round(neg_log_loss_scorer(coin, [[0]], Votes([["a", "a", "b"]])), 3)
    -0.693
    """
    shares, proba = _shares_and_proba(estimator, X, y)
    floor = np.finfo(float).eps  # as in scikit-learn; a class never seen gets it too
    known = (shares * np.log(proba.clip(floor))).sum(axis=1)
    unseen = (1 - shares.sum(axis=1)).round(12) * np.log(floor)
    return mean_agreement(known + unseen, sample_weight)


@takes_sample_weight
def neg_brier_scorer(
    estimator: BaseEstimator,
    X: VotesLike,
    y: VotesLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Score by minus the Brier score of an item's raw votes, averaged over the items.

    With gold labels it is scikit-learn's ``"neg_brier_score"``: the squared errors of
    all the classes are added up, and halved if there are two.

    Parameters
    ----------
    estimator : estimator
        A fitted classifier, aggregator or pipeline with ``predict_proba``.
    X : array-like, sparse matrix or Votes
        The held-out input.
    y : Votes or array-like
        The held-out votes, scores or labels. Items with no vote are left out.
    sample_weight : array-like of shape (n_items,), default=None
        The items' weights. Under metadata routing they are always requested.

    Returns
    -------
    float
        At most 0; higher is better.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skcrowd import Votes
    >>> from skcrowd.metrics import neg_brier_scorer
    >>> coin = DummyClassifier().fit([[0], [0]], ["a", "b"])
    >>> neg_brier_scorer(coin, [[0]], Votes([["a", "a", "b"]]))
    -0.25
    """
    shares, proba = _shares_and_proba(estimator, X, y)
    losses = 1 + (proba * (proba - 2 * shares)).sum(axis=1)
    scale = 0.5 if proba.shape[1] == 2 else 1
    return -scale * mean_agreement(losses, sample_weight)


def _error_upper(
    errors: NDArray, weights: NDArray, are_labels: bool, delta: float
) -> float:
    """Bound the weighted mean of independent errors in [0, 1]."""
    errors, weights = errors[weights > 0], weights[weights > 0] / weights.max()
    if are_labels and (weights == 1).all():
        return float(binomial_upper(errors.sum(), len(errors), delta))
    # exp is convex, so an error of weight w <= 1 varies no more than w whole ones do,
    # and Chernoff's bound holds with the weights' sum for the sample's size.
    rate = float(np.clip(np.average(errors, weights=weights), 0, 1))
    return mean_limit(rate, weights.sum(), delta, towards=1)


@dataclass
class BoundScorer:
    """Score held-out predictions, with bounds on their error.

    Pass it as ``scoring``. It is called as ``scorer(estimator, X, y, sample_weight)``,
    and returns:

    ``agreement``
        As :func:`agreement_scorer`. Select models on this or the next.
    ``estimated_accuracy``
        As :func:`estimated_accuracy_scorer`.
    ``neg_label_error_bound``
        Minus the :func:`~skcrowd.bounds.label_error_bound` of the estimator's first
        aggregator on the held-out votes, unweighted; absent if either is lacking. A
        scorer returns numbers only, so call that function for the warnings.
    ``neg_error_bound``
        Minus a bound on how often the predictions differ from ``y``: from its labels,
        from its scores on average, or from the better half of each item's workers. It
        bounds the true error only if it is certified.
    ``certified``
        1.0 where `y_is_gold` is true and ``y`` holds hard labels; otherwise 0.0. The
        floats 0.0 and 1.0 are labels too, unless the model was fitted on fractional
        scores or its classes are words; integers are always labels.

    Parameters
    ----------
    delta : float, default=0.05
        The chance that a bound fails.
    key : str, default=None
        Return this one number, as ``cross_val_score`` and ``learning_curve`` need.
    y_is_gold : bool, default=False
        Whether hard labels in ``y`` are the true labels of a random sample, and owe
        nothing to the votes or the model. Only then is the bound certified.

    Examples
    --------
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.metrics import BoundScorer
    >>> votes, gold = [[0, 0, 1], [1, 1, 1]] * 50, [0, 1] * 50
    >>> scores = BoundScorer(y_is_gold=True)(MajorityVote().fit(votes), votes, gold)
    >>> scores["agreement"], round(scores["neg_error_bound"], 3), scores["certified"]
    (1.0, -0.03, 1.0)
    """

    delta: float = 0.05
    _: KW_ONLY
    key: str | None = None
    y_is_gold: bool = False

    def __post_init__(self) -> None:
        check_fraction("delta", self.delta)
        if self.key is not None:
            check_option("key", self.key, _KEYS)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_was_told": self.y_is_gold}

    def __setstate__(self, state: dict[str, object]) -> None:
        # Earlier releases stored a true `y_is_gold` by default, which nobody had said.
        vars(self).update(state)
        self.y_is_gold = bool(vars(self).pop("_was_told", False))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Choose whether metadata routing passes the weights. By default it does.

        Parameters
        ----------
        sample_weight : bool, str or None
            True to take them, False to go without, None to refuse them, or the name
            under which they are passed.

        Returns
        -------
        self
            The scorer.
        """
        weight_request(type(self).__name__, sample_weight)  # refuses a bad value
        self._weight_alias = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Tell scikit-learn which metadata the scorer takes.

        Returns
        -------
        MetadataRequest
            The request for ``sample_weight``.
        """
        return weight_request(
            type(self).__name__, vars(self).get("_weight_alias", True)
        )

    def _accept_sample_weight(self) -> bool:
        """Answer a search that runs without metadata routing."""
        return True

    def __call__(
        self,
        estimator: BaseEstimator,
        X: VotesLike,
        y: VotesLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> dict[str, float] | float:
        """Score a fitted estimator on held-out data."""
        scores = self._score(estimator, X, y, sample_weight)
        if self.key is None:
            return scores
        if self.key not in scores:
            raise InputError(
                f"{self.key} needs an estimator with an aggregator, and held-out "
                "votes. Choose key='neg_error_bound'."
            )
        return scores[self.key]

    def _score(
        self,
        estimator: BaseEstimator,
        X: VotesLike,
        y: VotesLike | None,
        sample_weight: ArrayLike | None,
    ) -> dict[str, float]:
        target, y_pred = _read(estimator, X, y), predicted_labels(estimator, X)
        shares = item_agreement(target, y_pred, np.asarray(estimator.classes_))
        scores = {"agreement": mean_agreement(shares, sample_weight)}
        weights = item_weights(shares, sample_weight)
        if self.key in (None, "estimated_accuracy"):
            scores["estimated_accuracy"] = _estimated_accuracy(
                target, y_pred, shares, sample_weight
            )

        aggregation = input_aggregation(estimator, X)
        if target.votes is not None:
            # Compute the reference without the estimator. Otherwise a degenerate
            # aggregator would score well by agreeing with its own classifier.
            shares = proba_of(y_pred, trusted_labels(target.votes), target.classes)
            aggregator = target_aggregator(estimator)
            if aggregation is None and aggregator is not None and y is not None:
                aggregation = Aggregation(aggregator, y)
        is_wanted = self.key in (None, "neg_label_error_bound")
        if is_wanted and aggregation and not gives_scores(aggregation.aggregator):
            scores["neg_label_error_bound"] = -label_error_bound(
                aggregation.aggregator, aggregation.votes, delta=self.delta
            ).upper

        are_labels = target.kind == "labels"
        scores["neg_error_bound"] = -_error_upper(
            1 - shares, weights, are_labels, self.delta
        )
        scores["certified"] = float(are_labels and self.y_is_gold)
        return scores
