"""What all aggregators share: reading votes, matching workers, giving labels."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._em import BLOCK_VOTES, Rule, contradicts_gold, map_rule, posterior
from .._utils import MISSING, best_class, locate, preview, warn
from .._votes import (
    Votes,
    as_votes,
    class_totals,
    encode_gold,
    has_votes,
    move_columns,
    row_blocks,
)
from ..exceptions import CrowdWarning, InputError

_MAX_CONFUSION_CELLS = 200_000_000


class WorkerModel(NamedTuple):
    """A Dawid-Skene model whose last worker is the average one."""

    class_prior: NDArray
    confusion: NDArray  # (worker, true, voted)
    support: NDArray  # the votes behind each matrix; infinite where it was given


def check_aggregator(aggregator: Any) -> None:
    """Require one of this package's aggregators."""
    if not isinstance(aggregator, BaseAggregator):
        raise TypeError(
            "aggregator must be a fitted skcrowd aggregator, such as "
            f"CalibratedAggregator().fit(votes); got {type(aggregator).__name__}."
        )


def _has_worker_ids(X: Any) -> bool:
    return isinstance(X, Votes) or hasattr(X, "columns")


class BaseAggregator(TransformerMixin, BaseEstimator, ABC):
    """Base class of the aggregators.

    A subclass fills `_fit`, which ends on `_set_workers`. Its arrays have one worker
    more than the votes: the average worker, who stands in for any not seen in `fit`.
    """

    missing_values: Any
    classes_: NDArray
    worker_ids_: NDArray

    @abstractmethod
    def _fit(self, counts: sparse.csr_array, gold: NDArray | None) -> None:
        """Learn from the count matrix."""

    def _check_parameters(self) -> None:
        """Raise on a bad parameter, before any work is done."""

    def _set_workers(self, model: WorkerModel, rule: Rule | None = None) -> None:
        """Keep the model, and the linear rule: by default the model's MAP rule."""
        self.class_prior_, confusion, self._support = model
        self.confusion_matrices_, self._average_confusion = (
            confusion[:-1],
            confusion[-1],
        )
        self._rule = rule or map_rule(self.class_prior_, confusion)

    def _score_items(self, counts: sparse.csr_array) -> NDArray:
        return posterior(counts, self._rule)

    def _set_ids(self, worker_ids: NDArray, classes: NDArray) -> None:
        if len(worker_ids) * len(classes) ** 2 > _MAX_CONFUSION_CELLS:
            raise InputError(
                f"{len(classes)} distinct labels, such as {preview(classes, 3)}, are "
                f"too many for {len(worker_ids)} workers. Votes must be classes: bin "
                "measurements, and check that ids or free text are not the labels."
            )
        if len(classes) == 1:
            warn(
                f"The votes hold one class only, {preview(classes)}, so every item "
                "gets it. If there are others, pass Votes(..., classes=...); in a "
                "sparse matrix an absent entry is no vote, not the label 0.",
            )
        self.worker_ids_, self.classes_ = worker_ids, classes
        self.n_features_in_ = len(worker_ids)

    def _start_fit(self, X: Any) -> Votes:
        self._check_parameters()
        votes = as_votes(X, self.missing_values)
        if not votes.n_votes:
            raise InputError("There are no votes to fit on. Pass items that have some.")
        self._set_ids(votes.worker_ids, votes.classes)
        return votes

    def fit(self, X: Any, y: Any = None, *, gold: ArrayLike | None = None) -> Self:
        """Learn about the workers from their votes.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            The votes; see :ref:`votes`.
        y : object, default=None
            Ignored. A pipeline hands its target to every step, and using it would
            leak.
        gold : array-like of shape (n_items,), default=None
            Known labels, with None or NaN where unknown. They anchor the estimates of
            the workers; :meth:`predict` still answers from the votes alone.

        Returns
        -------
        self
            The fitted aggregator.
        """
        votes = self._start_fit(X)
        codes = encode_gold(gold, len(votes), self.classes_, self.missing_values)
        self._fit(votes._counts, codes)
        if codes is not None:
            rows = np.flatnonzero((codes != MISSING) & has_votes(votes._counts))
            if len(rows) and contradicts_gold(self._scores(votes[rows]), codes[rows]):
                warn(
                    "The labels miss the gold more often than guesses would. Check "
                    "that gold is in the order of the votes' rows; if most workers are "
                    "hostile, use an aggregator that learns from gold.",
                    CrowdWarning,
                )
        return self

    def _read_new(self, X: Any) -> Votes:
        """Read votes after `fit`; a bare matrix has the fitted workers as columns."""
        check_is_fitted(self, "class_prior_")
        if isinstance(X, Votes):
            return as_votes(X, self.missing_values)
        try:
            votes = Votes(X, missing_values=self.missing_values, classes=self.classes_)
        except ValueError:  # new labels are reported later; anything else recurs here
            votes = Votes(X, missing_values=self.missing_values)
        if not _has_worker_ids(X):
            if votes.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {votes.shape[1]} features, but {type(self).__name__} is "
                    f"expecting {self.n_features_in_} features as input: a column for "
                    "each worker. To match workers by id, pass Votes or a data frame."
                )
            votes.worker_ids = self.worker_ids_
        return votes

    def _align(self, votes: Votes) -> sparse.csr_array:
        """Return the counts in the fitted workers' and classes' columns."""
        workers = locate(votes.worker_ids, self.worker_ids_)
        classes = locate(votes.classes, self.classes_)
        if (workers == MISSING).all():
            warn(
                f"None of the workers {preview(votes.worker_ids, 3)} is among the "
                f"fitted ones {preview(self.worker_ids_, 3)}, so all count as average. "
                "Check the ids, or fit on these votes.",
            )
        if (classes == MISSING).any():
            per_class = class_totals(votes._counts, len(classes)).sum(axis=0)
            lost = per_class.astype(int) * (classes == MISSING)
            if lost.any():
                warn(
                    f"{lost.sum()} vote(s) for {preview(votes.classes[lost > 0])} are "
                    f"left out: the fitted classes are {preview(self.classes_)}. Use "
                    "the same labels, or fit on Votes(..., classes=...).",
                )
        n_workers = len(self.worker_ids_)
        workers = np.where(workers == MISSING, n_workers, workers)
        shape = (n_workers + 1, len(self.classes_))
        return move_columns(votes._counts, workers, classes, shape)

    def _align_all(self, X: Any) -> sparse.csr_array:
        """Align votes for a bound or a report, which may not leave any of them out."""
        votes = self._read_new(X)
        if not votes.n_votes:
            raise InputError("There are no votes. Pass items that have some.")
        unknown = locate(votes.classes, self.classes_) == MISSING
        if (
            unknown.any()
            and class_totals(votes._counts, len(unknown))[:, unknown].any()
        ):
            raise InputError(
                f"The votes' labels {preview(votes.classes)} are not all among the "
                f"fitted classes {preview(self.classes_)}. Use the same labels, or fit "
                "on Votes(..., classes=...)."
            )
        return self._align(votes)

    def _worker_model(self, counts: sparse.csr_array) -> WorkerModel:
        """Return the Dawid-Skene model that explains these aligned votes."""
        confusion = np.concatenate(
            [self.confusion_matrices_, [self._average_confusion]]
        )
        return WorkerModel(self.class_prior_, confusion, self._support)

    def _posterior(self, counts: sparse.csr_array, model: WorkerModel) -> NDArray:
        """Return class probabilities, which the scores of a voting rule are not."""
        return posterior(counts, map_rule(model.class_prior, model.confusion))

    def _score_in_blocks(self, counts: sparse.csr_array) -> NDArray:
        scores = np.empty((counts.shape[0], len(self.classes_)))
        for rows, block in row_blocks(counts, max(BLOCK_VOTES, counts.shape[1])):
            scores[rows] = self._score_items(block)
        return scores

    def _proba(self, counts: sparse.csr_array) -> NDArray:
        scores = self._score_in_blocks(counts)
        scores[~has_votes(counts)] = self.class_prior_
        return scores

    def predict_proba(self, X: Any) -> NDArray:
        """Score every class for every item.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items. A worker not seen in `fit` counts as an average one.

        Returns
        -------
        ndarray of shape (n_items, n_classes)
            Rows that add up to 1. An item with no vote gets the class prior.
        """
        scores = self._scores(X)
        if sparse.issparse(X) and len(self.classes_) == 1:
            raise InputError(
                f"The sparse matrix stores one label only, {preview(self.classes_)}, "
                "so every probability would be 1: an absent entry is no vote. If it "
                "means the label 0, pass X.toarray()."
            )
        return scores

    def _scores(self, X: Any) -> NDArray:
        return self._proba(self._align(self._read_new(X)))

    def predict(self, X: Any) -> NDArray:
        """Label every item.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items.

        Returns
        -------
        ndarray of shape (n_items,)
            The class with the highest score; in a tie, the first in ``classes_``.
        """
        best = best_class(self._scores(X))
        return self.classes_[best]

    def transform(self, X: Any) -> NDArray:
        """Turn votes into fractional scores.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items.

        Returns
        -------
        ndarray of shape (n_items, 1) or (n_items, n_classes)
            With two classes the score of ``classes_[1]``, otherwise every class's.
        """
        scores = self._scores(X)
        return scores[:, 1:] if len(self.classes_) == 2 else scores

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Name the columns of :meth:`transform`.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only its length is checked.

        Returns
        -------
        ndarray of str
            The aggregator's name joined to each scored class.
        """
        check_is_fitted(self, "class_prior_")
        if (
            input_features is not None
            and np.size(input_features) != self.n_features_in_
        ):
            raise InputError(
                "input_features should have length equal to the number of workers, "
                f"{self.n_features_in_}; got {np.size(input_features)}."
            )
        scored = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}_{name}" for name in scored], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags
