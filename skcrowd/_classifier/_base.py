"""What the classifiers share: making labels of `y`, refining them, and scoring."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold

from .._gp import N_FOLDS
from .._rows import Features, check_row_order, n_rows, take
from .._utils import MISSING, Stored, arg, best_class, warn
from .._votes import (
    Votes,
    agreement,
    check_index_order,
    encode_gold,
    index_of,
    read_target,
    shows_ids,
)
from ..aggregation import DawidSkeneAggregator, MajorityVote
from ..aggregation._iterative import pin_gold
from ..aggregation._protocol import (
    Aggregator,
    check_aggregator,
    fit_aggregator,
    votes_for,
)
from ..aggregation._rating import gives_scores
from ..exceptions import InputError
from ._refine import refine_proba

Estimator = TypeVar("Estimator", bound=BaseEstimator)
Seed = int | np.random.RandomState | None

# Dawid-Skene takes workers for independent, so its scores are nearly all 0 or 1.
DAWID_SKENE_TEMPERATURE = 2
# Refined labels are more confident still, partly because of the same features that the
# model is then fitted on. Test accuracy changes little from 2 to 4.
REFINED_TEMPERATURE = 3
# Fewer items cannot show that features help, and may not fill the folds.
_MIN_ITEMS_TO_REFINE = 10


@dataclass(frozen=True)
class Labels:
    """Class probabilities for every row of `y`, and the rows to learn from."""

    kind: Literal["votes", "scores", "labels"]
    proba: NDArray
    rows: NDArray
    gold: NDArray  # class codes, MISSING where unknown
    votes: Votes | None = None


def seeded(estimator: Estimator, random_state: Seed) -> Estimator:
    """Return a clone in which every part without a seed has this one."""
    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, random_state))


def check_flag(name: str, value: object) -> None:
    """Require True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}.")


class CrowdClassifier(ClassifierMixin, Stored, ABC):
    """Base of the classifiers whose `y` may be votes."""

    aggregator: Aggregator | None
    refine: bool
    random_state: Seed
    classes_: NDArray
    aggregator_: Aggregator | None

    # Unless asked for, routed gold is meant for an aggregator earlier in the pipeline.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"gold": False}

    # The columns of a precomputed kernel that the fitted model was trained on.
    _kernel_columns: NDArray | None = None

    @abstractmethod
    def predict(self, X: Features) -> NDArray:
        """Predict a label for each item."""

    def score(
        self, X: Features, y: Votes | ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the mean share of each item's `y` that sides with the prediction.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features.
        y : Votes or array-like
            In any form that `fit` takes. Votes count raw, not aggregated.
        sample_weight : array-like of shape (n_items,), default=None
            The weight of each item.

        Returns
        -------
        agreement : float
            With hard labels, this is the accuracy.
        """
        check_row_order(X, y)
        labels = self.predict(X)
        return agreement(y, labels, self.classes_, self.aggregator, sample_weight)

    def _check_parameters(self) -> None:
        check_flag("refine", self.refine)
        if self.aggregator is not None:
            check_aggregator(self.aggregator, fitted=False)

    def _forget(self) -> None:
        """Drop the last fit, so that a refit that raises leaves no mixture of two."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _read_labels(
        self, X: Features, y: Votes | ArrayLike, gold: ArrayLike | None
    ) -> Labels:
        """Aggregate any votes, and set the attributes that describe the labels."""
        target = read_target(y, self.aggregator)
        n_items = n_rows(target.scores if target.votes is None else target.votes)
        if n_items != n_rows(X):
            raise InputError(
                f"X and y have inconsistent numbers of samples: {n_rows(X)} and "
                f"{n_items}. Pass one row of each an item, in the same order; "
                "Votes.align_features lines them up by id."
            )
        self.refined_, self.n_changed_ = False, 0
        check_row_order(X, y)
        if target.votes is not None:
            return self._aggregate(target.votes, y, gold)
        if gold is not None:
            raise InputError(
                f"{arg('gold')} is for fitting the aggregator, but y holds "
                f"{target.kind}, not votes. Put the known labels into y itself."
            )
        if self.refine:
            warn(
                f"Nothing is refined: {arg('refine')} needs votes, and y holds "
                f"{target.kind}. To correct one labeller's labels, pass them as Votes."
            )
        self.classes_, self.aggregator_ = target.classes, None
        proba = np.array(target.scores, dtype=float)
        return Labels(target.kind, proba, np.arange(n_items), np.full(n_items, MISSING))

    def _aggregate(
        self, votes: Votes, y: Votes | ArrayLike, gold: ArrayLike | None
    ) -> Labels:
        aggregator = MajorityVote() if self.aggregator is None else self.aggregator
        check_index_order(gold, votes.item_ids, "gold")
        if index_of(gold) is not None:  # Or the aggregator would warn again.
            gold = np.asarray(gold, dtype=object)
        self.aggregator_ = fit_aggregator(aggregator, votes, gold)
        if gives_scores(self.aggregator_):
            raise InputError(
                "The votes are continuous scores, not classes. Scale the aggregator's "
                "predict_score(votes) to [0, 1] and pass that as y, or round the votes "
                "to grades."
            )
        self.classes_ = np.asarray(self.aggregator_.classes_)
        # A bare matrix has a frozen aggregator's workers as its columns.
        is_matrix = len(getattr(y, "shape", ())) != 3
        votes = votes_for(self.aggregator_, y if is_matrix else votes)
        missing_values = getattr(aggregator, "missing_values", np.nan)
        codes = encode_gold(gold, len(votes), self.classes_, missing_values)
        codes = np.full(len(votes), MISSING) if codes is None else codes
        proba = np.array(self.aggregator_.predict_proba(votes), dtype=float)
        rows = np.flatnonzero((votes.votes_per_item > 0) | (codes != MISSING))
        return Labels("votes", pin_gold(proba, codes), rows, codes, votes)

    def _may_be_misaligned(self, X: Features, y: Votes | ArrayLike) -> bool:
        """Tell whether the votes have ids that the features do not show."""
        return isinstance(y, Votes) and y.has_ids and not shows_ids(X, y.item_ids)

    def _refined(
        self, labels: Labels, held_out: Callable[[NDArray], NDArray]
    ) -> Labels:
        """Refine the labels, if asked to and if the features tell of the votes.

        `held_out` takes probabilities for ``labels.rows``, and predicts each of those
        rows' scores from the others.
        """
        votes, rows = labels.votes, labels.rows
        if not self.refine or votes is None or len(rows) < _MIN_ITEMS_TO_REFINE:
            return labels
        before = labels.proba[rows]
        if len(np.unique(best_class(before))) == 1:
            return labels
        predicted = held_out(before)
        after = refine_proba(votes.counts[rows], before, labels.gold[rows], predicted)
        if after is None:
            return labels
        self.refined_ = True
        self.n_changed_ = int(np.sum(best_class(after) != best_class(before)))
        proba = labels.proba.copy()
        proba[rows] = after
        return replace(labels, proba=proba)

    def _temperature(self) -> float:
        if self.refined_:
            return REFINED_TEMPERATURE
        aggregator = self.aggregator_
        if isinstance(aggregator, FrozenEstimator):
            aggregator = aggregator.estimator
        is_overconfident = isinstance(aggregator, DawidSkeneAggregator)
        return DAWID_SKENE_TEMPERATURE if is_overconfident else 1

    def _folds(self, n_items: int) -> list[tuple[NDArray, NDArray]]:
        folds = KFold(N_FOLDS, shuffle=True, random_state=self.random_state)
        return list(folds.split(np.arange(n_items)))

    def _keep_labels(
        self, X: Features, labels: Labels, predict_proba: Callable[[Features], NDArray]
    ) -> Self:
        """Set `label_proba_`; refining gives an item with no vote the model's."""
        self.label_proba_ = labels.proba
        if self.refined_ and labels.votes is not None:
            is_blank = (labels.votes.votes_per_item == 0) & (labels.gold == MISSING)
            if len(rest := np.flatnonzero(is_blank)):
                self.label_proba_[rest] = predict_proba(take(X, rest))
        return self
