"""The fractional score classifier of Peng, Wong and Yu."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._gp import (
    FEATURE_CHECKS,
    InducingPointRegressor,
    exact_held_out,
    fit_exact,
    inducing_held_out,
    row_slices,
)
from .._rows import Features, as_given, indexable, is_pairwise, n_rows, take
from .._utils import MISSING, best_class
from .._votes import Votes
from ..aggregation._protocol import Aggregator
from ..exceptions import InputError
from ._base import CrowdClassifier, Labels, Seed, check_flag, seeded
from ._probabilities import (
    FOR_LABELS,
    FOR_PROBABILITIES,
    as_columns,
    clipped_proba,
    linked_proba,
    soften,
)
from ._relation import warn_if_unrelated

# The exact fit holds a few square matrices of this size, 128 MB each.
_MAX_EXACT_ROWS = 4000


def _affordable_points(n_items: int) -> int:
    """Return 1,000 inducing points, or up to 2,000 at the cost of 100,000 rows."""
    return int(1000 * np.clip(np.sqrt(100_000 / n_items), 1, 2))


def _mean_and_std(regressor: BaseEstimator, X: Features) -> NDArray:
    """Return the regressor's mean and standard deviation, stacked."""
    if isinstance(regressor, MultiOutputRegressor):
        return np.stack([_mean_and_std(each, X) for each in regressor.estimators_], -1)
    try:
        return np.stack(regressor.predict(X, return_std=True))
    except TypeError as error:
        if "return_std" not in str(error):
            raise
        raise TypeError(
            f"{type(regressor).__name__} gives no standard deviation. Leave "
            "regressor=None, or pass one whose predict takes return_std."
        ) from error


class FractionalScoreClassifier(CrowdClassifier):
    """Learn a classifier from votes or fractional scores, by regression.

    It regresses each item's score, the probability of its class, on the features,
    and thresholds the estimate (Peng, Wong and Yu, "Learning on Probabilistic
    Labels"). Votes are needed in `fit` only. Read more in :ref:`classifier`.

    Parameters
    ----------
    regressor : regressor, default=None
        Any scikit-learn regressor; it gets `X` as given. The default is a Gaussian
        process that scales the features and tunes itself:
        :class:`~sklearn.gaussian_process.GaussianProcessRegressor` for dense `X` of
        up to 4,000 rows, and :class:`InducingPointRegressor` for more rows or
        sparse `X`.
    aggregator : aggregator, default=None
        Turns votes into scores; a clone is fitted in every `fit`. The default takes
        the vote shares, as :class:`MajorityVote` does.
    threshold : float, default=0.5
        With two classes, a score of at least this predicts ``classes_[1]``. With
        more, the highest score wins.
    temperature : "auto" or float, default="auto"
        Softens the aggregator's scores: they are raised to ``1 / temperature`` and
        normalized, which keeps each item's best class. "auto" is 3 for refined labels,
        2 for a :class:`DawidSkeneAggregator`, which is overconfident as it takes
        workers for independent, and 1, no change, for any other.
    item_noise : bool, default=True
        Whether an item with few votes may count as noisier than one with many. It
        applies to the default regressors and to an :class:`InducingPointRegressor`.
    refine : bool, default=False
        Whether the features may correct the labels; see :ref:`refine`.
    verbose : int, default=0
        If positive, print the progress of `fit`.
    random_state : int, RandomState instance or None, default=None
        Seeds the default regressors, the folds of `refine`, and a `regressor` that has
        no seed of its own.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels. Scores with no names give 0, 1, ...
    regressor_ : regressor
        The fitted regressor. With more than two classes, one that takes a single
        target is wrapped in :class:`~sklearn.multioutput.MultiOutputRegressor`.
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
    >>> from skcrowd import FractionalScoreClassifier, Votes
    >>> X = [[1.0], [2.0], [3.0], [4.0]]
    >>> FractionalScoreClassifier().fit(X, [0.1, 0.3, 0.7, 0.9]).predict([[0], [5]])
    array([0, 1])
    >>> votes = Votes([["no", "no"], ["no", None], ["no", "yes"], ["yes", "yes"]])
    >>> FractionalScoreClassifier().fit(X, votes).predict([[0], [5]]).tolist()
    ['no', 'yes']
    """

    # Whether release 1 fitted this model, which then predicts as it did.
    _from_release_1 = False

    def __init__(
        self,
        regressor: BaseEstimator | None = None,
        *,
        aggregator: Aggregator | None = None,
        threshold: float = 0.5,
        temperature: float | Literal["auto"] = "auto",
        item_noise: bool = True,
        refine: bool = False,
        verbose: int = 0,
        random_state: Seed = None,
    ) -> None:
        self.regressor = regressor
        self.aggregator = aggregator
        self.threshold = threshold
        self.temperature = temperature
        self.item_noise = item_noise
        self.refine = refine
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self, X: Features, y: Votes | ArrayLike, *, gold: ArrayLike | None = None
    ) -> Self:
        """Turn `y` into scores and regress them on `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features.
        y : Votes or array-like
            :class:`Votes`; a vote matrix, if `aggregator` is set; one score in
            [0, 1] an item; rows of class probabilities; or hard labels. Items with
            neither a vote nor gold are left out.
        gold : array-like of shape (n_items,), default=None
            Any known labels, random or not, with None or NaN where unknown. The
            aggregator is fitted with them, and they replace their items' votes.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        self._check_parameters()
        self._forget()
        self._from_release_1 = False
        X = indexable(X)
        checked = self._check_features(X, reset=True)
        X = X if hasattr(X, "columns") else checked  # Keep a frame's index and names.
        labels = self._read_labels(X, y, gold)
        self._link = FOR_PROBABILITIES if labels.kind == "scores" else FOR_LABELS

        rows, noise = labels.rows, self._relative_noise(labels)
        columns = rows if is_pairwise(self.regressor) else None
        training = take(checked, rows, columns)
        if self._may_be_misaligned(X, y) and columns is None:
            warn_if_unrelated(training, labels.proba[rows])
        labels = self._refined(labels, partial(self._held_out, training, noise))
        scores = self._as_target(labels.proba[rows])
        self._kernel_columns = columns
        self.regressor_ = self._fit_regressor(training, scores, noise)
        return self._keep_labels(X, labels, self.predict_proba)

    def predict_score(self, X: Features, return_std: bool = False) -> Any:
        """Estimate the scores. They are not clipped, so may leave [0, 1].

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features.
        return_std : bool, default=False
            Whether to return the regressor's standard deviation too.

        Returns
        -------
        scores : ndarray of shape (n_items,) or (n_items, n_classes)
            With two classes, the score of ``classes_[1]``.
        std : ndarray of the same shape
            Only if `return_std` is true. With the default regressors, it is for the
            score of a new item with as many votes as any in `fit`.
        """
        check_is_fitted(self, "regressor_")
        X = self._check_features(X, reset=False)
        blocks = (take(X, rows, self._kernel_columns) for rows in row_slices(n_rows(X)))
        if not return_std:
            return np.concatenate([self.regressor_.predict(block) for block in blocks])
        pairs = [_mean_and_std(self.regressor_, block) for block in blocks]
        return tuple(np.concatenate(pairs, axis=1))

    def predict_proba(self, X: Features) -> NDArray:
        """Turn the estimated scores into probabilities.

        With two classes the score is clipped to [0, 1]. With more, every class
        gets some probability, in the order of the scores; see :ref:`probabilities`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features.

        Returns
        -------
        proba : ndarray of shape (n_items, n_classes)
            The columns follow `classes_`.
        """
        scores = self._class_scores(X)
        if len(self.classes_) == 2:
            return scores.clip(0, 1)
        if self._from_release_1:
            return clipped_proba(scores)
        return linked_proba(scores, self._link)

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
        proba = self.predict_proba(X)
        if len(self.classes_) == 2:
            return self.classes_[(proba[:, 1] >= self.threshold).astype(int)]
        if self._from_release_1:
            return self.classes_[proba.argmax(axis=1)]
        return self.classes_[best_class(proba)]

    def _class_scores(self, X: Features) -> NDArray:
        scores = as_columns(self.predict_score(X), len(self.classes_))
        if not np.isfinite(scores).all():
            raise InputError(
                "The regressor's scores are not finite. Look for extreme values in X, "
                "and scale its columns."
            )
        return scores

    def _relative_noise(self, labels: Labels) -> NDArray | None:
        """Return one over each item's votes; gold is as clean as the most votes."""
        if labels.votes is None or not self.item_noise:
            return None
        n_votes = labels.votes.votes_per_item
        return 1 / np.where(labels.gold == MISSING, n_votes, n_votes.max())[labels.rows]

    def _as_target(self, proba: NDArray) -> NDArray:
        """Soften an aggregator's scores; of two classes, keep the second's."""
        if self.aggregator_ is not None:
            given = self.temperature
            proba = soften(proba, self._temperature() if given == "auto" else given)
        return proba if len(self.classes_) > 2 else proba[:, -1]

    def _new_regressor(self, X: Features) -> BaseEstimator | None:
        """Return an unfitted regressor, or None for the exact Gaussian process."""
        if self.regressor is not None:
            regressor = seeded(self.regressor, self.random_state)
        elif sparse.issparse(X):
            regressor = InducingPointRegressor(random_state=self.random_state)
        elif len(X) > _MAX_EXACT_ROWS:
            regressor = InducingPointRegressor(
                n_inducing=_affordable_points(len(X)), random_state=self.random_state
            )
        else:
            return None
        if isinstance(regressor, InducingPointRegressor):
            regressor.verbose = regressor.verbose or self.verbose
        return regressor

    def _fit_regressor(
        self, X: Features, scores: NDArray, noise: NDArray | None
    ) -> BaseEstimator:
        regressor = self._new_regressor(X)
        if regressor is None:
            rng = check_random_state(self.random_state)
            return fit_exact(X, scores, noise, rng, self.verbose)
        if isinstance(regressor, InducingPointRegressor):
            return regressor.fit(X, scores, relative_noise=noise)
        if self.verbose:
            print(f"Fitting {regressor} to {len(scores):,} rows", flush=True)
        if scores.ndim == 2 and not get_tags(regressor).target_tags.multi_output:
            regressor = MultiOutputRegressor(regressor)
        return regressor.fit(X, scores)

    def _held_out(self, X: Features, noise: NDArray | None, proba: NDArray) -> NDArray:
        regressor, scores = self._new_regressor(X), self._as_target(proba)
        if regressor is None:
            held_out = exact_held_out(self._fit_regressor(X, scores, noise), scores)
        elif isinstance(regressor, InducingPointRegressor):
            held_out = inducing_held_out(regressor, X, scores, noise)
        else:
            held_out = np.empty_like(scores)
            for train, test in self._folds(len(scores)):
                columns = train if is_pairwise(regressor) else None
                fold = self._fit_regressor(take(X, train, columns), scores[train], None)
                held_out[test] = fold.predict(take(X, test, columns))
        return as_columns(held_out, len(self.classes_))

    def _check_features(self, X: Features, *, reset: bool) -> Features:
        if self.regressor is not None and not self._from_release_1:
            return as_given(self, X, reset=reset)
        finite = self.regressor is None or "allow-nan"
        return validate_data(
            self, indexable(X), reset=reset, ensure_all_finite=finite, **FEATURE_CHECKS
        )

    def _migrate(self) -> None:
        self._from_release_1 = hasattr(self, "regressor_")

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(
                f"threshold must be a number from 0 to 1; got {self.threshold!r}."
            )
        if self.temperature != "auto" and not (
            isinstance(self.temperature, Real) and 0 < self.temperature < np.inf
        ):
            raise InputError(
                f'temperature must be "auto" or above 0; got {self.temperature!r}.'
            )
        check_flag("item_noise", self.item_noise)
        if self.regressor is None:
            return
        if isinstance(self.regressor, BaseEstimator) and is_classifier(self.regressor):
            raise TypeError(
                f"regressor must be None or a regressor; got {self.regressor!r}. To "
                "train a classifier on votes, use SoftLabelClassifier(estimator). An "
                "aggregator goes in aggregator=."
            )
        if not hasattr(self.regressor, "predict") or hasattr(
            self.regressor, "predict_proba"
        ):
            raise TypeError(
                "regressor must be None or a regressor such as Ridge(); got "
                f"{self.regressor!r}. An aggregator goes in aggregator=."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if isinstance(self.regressor, BaseEstimator):
            tags.input_tags = replace(get_tags(self.regressor).input_tags)
        return tags
