"""Train any classifier on votes, through sample weights."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._rows import Features, as_given, indexable, is_pairwise, n_rows, take
from .._utils import best_class, locate, per_row
from .._votes import Votes
from ..aggregation._protocol import Aggregator
from ..exceptions import InputError
from ._base import CrowdClassifier, Labels, Seed, seeded
from ._probabilities import soften
from ._relation import warn_if_unrelated
from ._weights import check_takes_weights, estimator_has, fit_weighted

# An item is not repeated for a class with less than this share of its best class's
# probability: that would cost a whole row, and change the fit little.
_NEGLIGIBLE = 0.02


class Copies(NamedTuple):
    """The weighted rows that stand for items with uncertain labels."""

    rows: NDArray
    codes: NDArray
    weights: NDArray


class Fitted(NamedTuple):
    """A fitted estimator and, for a precomputed kernel, the columns that it takes."""

    estimator: BaseEstimator
    columns: NDArray | None


def weighted_copies(proba: NDArray, temperature: float = 1) -> Copies:
    """Enter each item once for each likely class, with weights that add up to 1."""
    likely = proba >= _NEGLIGIBLE * proba.max(axis=1, keepdims=True)
    rows, codes = np.nonzero(likely)
    weights = soften(proba * likely, temperature)[rows, codes]
    return Copies(rows, codes, weights / np.bincount(rows, weights)[rows])


def _final_step(estimator: BaseEstimator) -> BaseEstimator:
    return _final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def _weight_parameters(step: BaseEstimator, prefix: str = "") -> Iterator[str]:
    """Name the ``sample_weight`` of every step that takes one, as a pipeline does."""
    if isinstance(step, Pipeline):
        for name, inner in step.steps:
            yield from _weight_parameters(inner, f"{prefix}{name}__")
    elif has_fit_parameter(step, "sample_weight"):
        yield f"{prefix}sample_weight"


def _fit_transformers(
    estimator: BaseEstimator, X: Features, y: NDArray, weights: NDArray
) -> Features:
    """Fit all but a pipeline's last step; return what that step receives."""
    if not isinstance(estimator, Pipeline):
        return X
    if len(estimator) > 1:
        head = estimator[:-1]
        # Some steps take other paths, or refuse, when they are given any weights.
        weighted = _weight_parameters(head) if (weights != 1).any() else ()
        with config_context(enable_metadata_routing=False):
            X = head.fit_transform(X, y, **dict.fromkeys(weighted, weights))
        estimator.steps[:-1] = head.steps  # A pipeline with a cache fits clones.
    return _fit_transformers(estimator[-1], indexable(X), y, weights)


def _check_weights(sample_weight: ArrayLike | None, n_items: int) -> NDArray:
    if sample_weight is None:
        return np.ones(n_items)
    return per_row("sample_weight", sample_weight, n_items)


class SoftLabelClassifier(MetaEstimatorMixin, CrowdClassifier):
    """Train any scikit-learn classifier on votes or scores.

    An item enters once for each class that it may have, weighted by that class's
    probability. Votes are needed in `fit` only. Read more in :ref:`classifier`.

    Parameters
    ----------
    estimator : classifier
        Any whose `fit` takes `sample_weight`, or a pipeline that ends in one. A
        pipeline's other steps see each item once, with its likeliest class and,
        if they take one, its `sample_weight`. ``class_weight="balanced"`` gives every
        class the same total weight.
    aggregator : aggregator, default=None
        Turns votes into probabilities; a clone is fitted in every `fit`. The default
        takes the vote shares, as :class:`MajorityVote` does.
    refine : bool, default=False
        Whether the features may correct the labels; see :ref:`refine`.
    random_state : int, RandomState instance or None, default=None
        Draws the folds of `refine`, and seeds an `estimator` that has no seed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels. Scores with no names give 0, 1, ...
    estimator_ : classifier
        The fitted classifier.
    aggregator_ : aggregator or None
        The fitted aggregator, or None if `y` held no votes.
    label_proba_ : ndarray of shape (n_items, n_classes)
        The class probabilities of the items in `fit`, refined if `refined_`.
    refined_ : bool
        Whether the labels were refined. With ``refine=True`` it is false where the
        features did not predict the votes.
    n_changed_ : int
        How many items with votes got another label than the aggregator's.
    n_features_in_ : int
        The number of features seen in `fit`, if `X` had columns.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if `X` had string column names.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skcrowd import SoftLabelClassifier, Votes
    >>> X = [[1.0], [2.0], [3.0], [4.0]]
    >>> votes = Votes([["no", "no"], ["no", None], ["no", "yes"], ["yes", "yes"]])
    >>> model = SoftLabelClassifier(LogisticRegression()).fit(X, votes)
    >>> model.predict([[0], [5]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        aggregator: Aggregator | None = None,
        refine: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.aggregator = aggregator
        self.refine = refine
        self.random_state = random_state

    def fit(
        self,
        X: Features,
        y: Votes | ArrayLike,
        *,
        gold: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Turn `y` into class probabilities and train the estimator on them.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features, in any form that the estimator takes.
        y : Votes or array-like
            :class:`Votes`; a vote matrix, if `aggregator` is set; one score in
            [0, 1] an item; rows of class probabilities; or hard labels. Items with
            neither a vote nor gold are left out.
        gold : array-like of shape (n_items,), default=None
            Any known labels, random or not, with None or NaN where unknown. The
            aggregator is fitted with them, and they replace their items' votes.
        sample_weight : array-like of shape (n_items,), default=None
            The weight of each item for the estimator. The aggregator takes none.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        self._check_parameters()
        self._forget()
        X = as_given(self, X, reset=True)
        labels = self._read_labels(X, y, gold)
        weights = _check_weights(sample_weight, n_rows(X))
        labels = replace(labels, rows=labels.rows[weights[labels.rows] > 0])
        if not len(labels.rows):
            raise InputError("sample_weight is zero for every item that has a label.")
        labels = self._refined(labels, partial(self._held_out, X, labels, weights))
        self.estimator_, self._kernel_columns = self._train(
            X,
            labels.rows,
            labels.proba[labels.rows],
            weights,
            check_rows=self._may_be_misaligned(X, y),
        )
        return self._keep_labels(X, labels, self._scores)

    def predict(self, X: Features) -> NDArray:
        """Predict a label for each item.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features.

        Returns
        -------
        labels : ndarray of shape (n_items,)
            Values from `classes_`.
        """
        X = self._check_new(X)
        return self.classes_[self._codes(self.estimator_.predict(X))]

    @available_if(estimator_has("predict_proba"))
    def predict_proba(self, X: Features) -> NDArray:
        """Return the estimator's class probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features.

        Returns
        -------
        proba : ndarray of shape (n_items, n_classes)
            The columns follow `classes_`. A class that no item had gets 0.
        """
        return self._scores(X)

    @available_if(estimator_has("decision_function"))
    def decision_function(self, X: Features) -> NDArray:
        """Return the estimator's decision values.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features.

        Returns
        -------
        values : ndarray of shape (n_items,) or (n_items, n_classes)
            With two classes, that of ``classes_[1]``. A class that no item had gets
            the lowest float.
        """
        X = self._check_new(X)
        values = self.estimator_.decision_function(X)
        shape = getattr(_final_step(self.estimator_), "decision_function_shape", None)
        if values.ndim == 2 and shape == "ovo":
            raise InputError(
                "The estimator's decision values are for pairs of classes. Give it "
                'decision_function_shape="ovr".'
            )
        if values.ndim == 1:
            values = np.column_stack([-values, values])
        lowest = np.finfo(float).min
        values = self._by_class(values, self.estimator_.classes_, lowest)
        return values[:, 1] if len(self.classes_) == 2 else values

    def _names(self) -> NDArray:
        """Return the classes as the estimator knows them.

        They are the user's, as in its `class_weight`, unless scikit-learn would take
        them for measurements.
        """
        names = np.array(self.classes_.tolist())
        if names.dtype.kind == "f" and (names != names.round()).any():
            return np.arange(len(names))
        return names

    def _codes(self, names: NDArray) -> NDArray:
        return locate(np.asarray(names), self._names())

    def _by_class(self, values: NDArray, names: NDArray, absent: float) -> NDArray:
        columns = np.full((len(values), len(self.classes_)), absent, dtype=float)
        columns[:, self._codes(names)] = values
        return columns

    def _train(
        self,
        X: Features,
        rows: NDArray,
        proba: NDArray,
        weights: NDArray,
        *,
        check_rows: bool = False,
    ) -> Fitted:
        """Fit a clone to some rows; `proba` is for those, and `weights` for all."""
        estimator, names = seeded(self.estimator, self.random_state), self._names()
        final = _final_step(estimator)
        copies = weighted_copies(proba, self._temperature())
        columns = rows if is_pairwise(estimator) else None
        X = _fit_transformers(
            estimator, take(X, rows, columns), names[best_class(proba)], weights[rows]
        )
        if is_pairwise(final):
            X, columns = take(X, slice(None), copies.rows), rows[copies.rows]
        elif check_rows:
            warn_if_unrelated(X, proba)
        fit_weighted(
            final,
            take(X, copies.rows),
            names[copies.codes],
            copies.weights * weights[rows[copies.rows]],
        )
        return Fitted(estimator, columns)

    def _held_out(
        self, X: Features, labels: Labels, weights: NDArray, proba: NDArray
    ) -> NDArray:
        rows, held_out = labels.rows, np.empty_like(proba)
        for train, test in self._folds(len(rows)):
            if len(np.unique(best_class(proba[train]))) == 1:
                held_out[test] = proba[train].mean(axis=0)
                continue
            estimator, columns = self._train(X, rows[train], proba[train], weights)
            held_out[test] = self._scores_of(estimator, take(X, rows[test], columns))
        return held_out

    def _scores(self, X: Features) -> NDArray:
        X = self._check_new(X)
        return self._scores_of(self.estimator_, X)

    def _scores_of(self, estimator: BaseEstimator, X: Features) -> NDArray:
        """Return the probabilities or, if there are none, 1 for the predicted class."""
        if hasattr(estimator, "predict_proba"):
            return self._by_class(estimator.predict_proba(X), estimator.classes_, 0)
        codes = self._codes(estimator.predict(X))
        return (codes[:, np.newaxis] == np.arange(len(self.classes_))).astype(float)

    def _check_new(self, X: Features) -> Features:
        check_is_fitted(self, "estimator_")
        X = as_given(self, X, reset=False)
        return take(X, np.arange(n_rows(X)), self._kernel_columns)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not (
            isinstance(self.estimator, BaseEstimator) and is_classifier(self.estimator)
        ):
            raise TypeError(
                "estimator must be a classifier such as LogisticRegression(); got "
                f"{self.estimator!r}. A regressor goes in FractionalScoreClassifier."
            )
        final = _final_step(self.estimator)
        check_takes_weights(final)
        if is_pairwise(final) and final is not self.estimator:
            raise TypeError(
                f"{type(final).__name__} takes a precomputed kernel, which cannot "
                "come from a pipeline's steps here. Pass it as the estimator itself."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, BaseEstimator):
            inner = get_tags(self.estimator)
            tags.input_tags = replace(inner.input_tags)
            if inner.classifier_tags is not None:
                tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
        return tags
