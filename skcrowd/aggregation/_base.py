"""What all aggregators share: reading votes, matching workers, giving labels."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from .._em import contradicts_gold
from .._utils import MISSING, Stored, locate, preview, warn
from .._votes import (
    Votes,
    VotesLike,
    as_votes,
    check_index_order,
    encode_gold,
    has_votes,
    with_columns,
)
from ..exceptions import CrowdWarning, InputError
from ._misplaced import refuse_features
from ._protocol import likeliest, read_as_fitted

# With more labels than this, most of them cast once, the votes are not classes.
_MANY_LABELS = 4500


def warn_of_chance() -> None:
    """Say that the votes show no sign of depending on the items."""
    warn(
        "The workers agree no more than chance would have them, so the labels may mean "
        "nothing. Check that the item column is right and that the task is clear, and "
        "compare a sample with known labels.",
        CrowdWarning,
    )


class BaseAggregator(TransformerMixin, Stored, ABC):
    """Base class of the aggregators, and of your own: see :ref:`extending`.

    It reads and checks the input, matches workers by id, and gives ``predict``,
    ``predict_proba`` and ``transform``. A subclass fills in two methods:

    ``_fit(votes, gold)``
        Learns from :class:`~skcrowd.Votes`. ``gold`` is None, or has each item's place
        in ``classes_``, and -1 where it is unknown.
    ``_predict_proba(votes)``
        Returns a row of probabilities for each item. The votes are as :meth:`align`
        gives them, and every item has at least one.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_prior_ : ndarray of shape (n_classes,)
        What an item with no vote scores: the classes' shares of the votes, unless
        ``_fit`` sets it.
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_features_in_ : int
        Their number.
    feature_names_in_ : ndarray of shape (n_workers,)
        Their ids again, if all are strings.

    Examples
    --------
    >>> from skcrowd.aggregation import BaseAggregator
    >>> class AddOne(BaseAggregator):
    ...     def _fit(self, votes, gold):
    ...         pass
    ...     def _predict_proba(self, votes):
    ...         counts = votes.class_counts() + 1
    ...         return counts / counts.sum(axis=1, keepdims=True)
    >>> AddOne().fit_transform([["a", "a"], ["a", "b"]]).ravel()
    array([0.25, 0.5 ])
    """

    missing_values: Any = np.nan
    classes_: NDArray
    class_prior_: NDArray
    worker_ids_: NDArray
    # A fit sets this. Those stored without it go on giving ties to the first class.
    _breaks_ties = False

    @abstractmethod
    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        """Learn from the votes, and from any gold class codes."""

    @abstractmethod
    def _predict_proba(self, votes: Votes) -> NDArray:
        """Score the classes of items whose votes are aligned."""

    def _tie_scores(self, votes: Votes) -> NDArray:
        """Score the classes once more, for items on which several are as likely."""
        return self.class_prior_

    def _check_parameters(self) -> None:
        """Raise on a bad parameter, before any work is done."""

    def _check_classes(self, votes: Votes) -> None:
        """Refuse, or warn of, labels that do not look like classes."""
        classes = votes.classes
        if len(classes) > _MANY_LABELS and 2 * len(classes) > votes.n_votes:
            raise InputError(
                f"There are {len(classes)} distinct labels, such as "
                f"{preview(classes, 3)}. Votes must be classes: check that ids or free "
                "text are not the labels, and give scores to RatingAggregator."
            )
        if len(classes) == 1:
            warn(
                f"The votes hold one class only, {preview(classes)}, so every item "
                "gets it. If there are others, pass Votes(..., classes=...); in a "
                "sparse matrix an absent entry is no vote, not the label 0."
            )

    def _set_ids(self, votes: Votes) -> None:
        self._check_classes(votes)
        self.worker_ids_, self.classes_ = votes.worker_ids, votes.classes
        self.n_features_in_, self._breaks_ties = votes.shape[1], True
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(worker, str) for worker in votes.worker_ids):
            self.feature_names_in_ = votes.worker_ids.astype(object)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Leave the last fit whole if a new one fails."""
        before = vars(self).copy()
        try:
            self._check_parameters()
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def fit(
        self, X: VotesLike, y: object = None, *, gold: ArrayLike | None = None
    ) -> Self:
        """Learn about the workers from their votes.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            The votes; see :ref:`votes`.
        y : object, default=None
            Never learned from: a pipeline hands its target to every step, and using it
            would leak. If it is given and `X` looks like features, that is an error.
        gold : array-like of shape (n_items,), default=None
            Any known labels, random or not, with None or NaN where unknown. They anchor
            the estimates of the workers; :meth:`predict` still answers from the votes.

        Returns
        -------
        self
            The fitted aggregator.
        """
        with self._all_or_nothing():
            refuse_features(X, y, self.missing_values)
            votes = as_votes(X, self.missing_values)
            if not votes.counts.nnz:
                raise InputError(
                    "There are no votes to fit on. Pass items that have some."
                )
            self._set_ids(votes)
            self.class_prior_ = votes.votes_per_class / votes.n_votes
            codes = encode_gold(gold, len(votes), self.classes_, self.missing_values)
            check_index_order(gold, votes.item_ids, "gold")
            self._fit(votes, codes)
        if codes is not None:
            self._check_against_gold(votes, codes)
        return self

    def _check_against_gold(self, votes: Votes, gold: NDArray) -> None:
        rows = np.flatnonzero((gold != MISSING) & has_votes(votes.counts))
        if len(rows) and contradicts_gold(self._scores(votes[rows]), gold[rows]):
            warn(
                "The labels miss the gold more often than guesses would. Check that "
                "gold is in the order of the votes' rows; if most workers are hostile, "
                "use an aggregator that learns from gold.",
                CrowdWarning,
            )

    def _with_fitted_labels(self, votes: Votes) -> Votes:
        """Count votes for labels that `fit` never saw for others, if any will do."""
        return votes

    def align(self, X: VotesLike) -> Votes:
        """Lay votes out as those of :meth:`fit` were.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items. Those for a label not seen in `fit` are left out, with
            a warning. For grades, such a number counts for the nearest one.

        Returns
        -------
        Votes
            With the fitted classes, and the fitted workers followed by any new ones.
        """
        votes = self._with_fitted_labels(read_as_fitted(self, X))
        is_new = locate(votes.worker_ids, self.worker_ids_) == MISSING
        if is_new.all():
            warn(
                f"None of the workers {preview(votes.worker_ids, 3)} is among the "
                f"fitted ones {preview(self.worker_ids_, 3)}, so all count as average. "
                "Check the ids, or fit on these votes."
            )
        is_unknown = locate(votes.classes, self.classes_) == MISSING
        if is_unknown.any() and (lost := votes.votes_per_class * is_unknown).any():
            warn(
                f"{lost.sum()} vote(s) for {preview(votes.classes[lost > 0])} are left "
                f"out: the fitted classes are {preview(self.classes_)}. Use the same "
                "labels, or fit on Votes(..., classes=...)."
            )
        workers = self.worker_ids_
        if is_new.any():  # as objects, or numbers beside text would become text
            workers = np.concatenate([workers, votes.worker_ids[is_new]], dtype=object)
        return with_columns(votes, workers, self.classes_)

    def _scores(self, X: VotesLike) -> NDArray:
        return self._aligned_scores(self.align(X))

    def _aligned_scores(self, votes: Votes) -> NDArray:
        voted = has_votes(votes.counts)
        if len(votes) and voted.all():
            return self._predict_proba(votes)
        scores = np.tile(self.class_prior_, (len(votes), 1))
        if voted.any():
            scores[voted] = self._predict_proba(votes[voted])
        return scores

    def predict_proba(self, X: VotesLike) -> NDArray:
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

    def predict(self, X: VotesLike) -> NDArray:
        """Label every item.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items.

        Returns
        -------
        ndarray of shape (n_items,)
            The class with the highest score. A tie goes to the commoner class; in a
            :class:`MajorityVote`, first to the workers who agree more with the others.
        """
        votes = self.align(X)
        return self.classes_[likeliest(self, votes, self._aligned_scores(votes))]

    def transform(self, X: VotesLike) -> NDArray:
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
        check_is_fitted(self, "classes_")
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
        # Once fitted it classifies rows of votes, and scorers must know which column
        # is the positive class. Until then it is no classifier: it does not learn `y`.
        if hasattr(self, "classes_"):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
