"""The fractional score classifier of Peng, Wong and Yu."""

from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._gp import FEATURE_CHECKS, InducingPointRegressor, fit_exact, row_slices
from .._votes import agreement, read_target
from ..aggregation import DawidSkeneAggregator, MajorityVote
from ..exceptions import InputError

# The exact fit holds a few square matrices of this size, 128 MB each.
_MAX_EXACT_ROWS = 4000


def _affordable_points(n_rows: int) -> int:
    """Return 1,000 inducing points, or up to 2,000 at the cost of 100,000 rows."""
    return int(1000 * np.clip(np.sqrt(100_000 / n_rows), 1, 2))


def _mean_and_std(regressor: Any, X: Any) -> NDArray:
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


class FractionalScoreClassifier(ClassifierMixin, BaseEstimator):
    """Learn a classifier from votes or fractional scores, by regression.

    It regresses each item's score, the probability of its class, on the features,
    and thresholds the estimate (Peng, Wong and Yu, "Learning on Probabilistic
    Labels"). Votes are needed in `fit` only. Read more in :ref:`classifier`.

    Parameters
    ----------
    regressor : regressor, default=None
        Any scikit-learn regressor. The default is a Gaussian process that scales
        the features and tunes itself:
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
        normalized, which keeps each item's best class. "auto" is 2 for a
        :class:`DawidSkeneAggregator`, which is too sure because it takes workers
        for independent, and 1, no change, for any other.
    item_noise : bool, default=True
        Whether an item with few votes may count as noisier than one with many. It
        applies to the default regressors and to an :class:`InducingPointRegressor`.
    verbose : int, default=0
        If positive, print the progress of `fit`.
    random_state : int, RandomState instance or None, default=None
        Seeds the default regressors, and a `regressor` that has no seed of its own.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels. Scores with no names give 0, 1, ...
    regressor_ : regressor
        The fitted regressor. With more than two classes, one that takes a single
        target is wrapped in :class:`~sklearn.multioutput.MultiOutputRegressor`.
    aggregator_ : aggregator or None
        The fitted aggregator, or None if `y` held no votes.
    n_features_in_ : int
        The number of features seen in `fit`.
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

    def __init__(
        self,
        regressor: Any = None,
        *,
        aggregator: Any = None,
        threshold: float = 0.5,
        temperature: float | Literal["auto"] = "auto",
        item_noise: bool = True,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.regressor = regressor
        self.aggregator = aggregator
        self.threshold = threshold
        self.temperature = temperature
        self.item_noise = item_noise
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Turn `y` into scores and regress them on `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features.
        y : Votes or array-like
            :class:`Votes`; a vote matrix, if `aggregator` is set; one score in
            [0, 1] an item; rows of class probabilities; or hard labels. Items with
            no vote are left out.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        self._check_parameters()
        X = self._check_features(X, reset=True)
        target = read_target(y, self.aggregator)
        scores, votes = target.scores, target.votes
        n_items = len(votes if scores is None else scores)  # type: ignore[arg-type]
        if n_items != X.shape[0]:
            raise InputError(
                f"X and y have inconsistent numbers of samples: {X.shape[0]} and "
                f"{n_items}. Pass one row of each an item, in the same order; "
                "Votes.reindex lines votes up with X."
            )

        self.classes_, self.aggregator_, noise = target.classes, None, None
        if votes is not None:
            aggregator = MajorityVote() if self.aggregator is None else self.aggregator
            self.aggregator_ = clone(aggregator).fit(votes)
            self.classes_ = self.aggregator_.classes_
            scores = self._soften(self.aggregator_.predict_proba(votes))
            voted = votes.votes_per_item > 0
            if not voted.all():
                X, scores = X[voted], scores[voted]
            if self.item_noise:
                noise = 1 / votes.votes_per_item[voted]

        scores = np.asarray(scores, dtype=float)
        scores = scores if len(self.classes_) > 2 else scores[:, -1]
        self.regressor_ = self._fit_regressor(X, scores, noise)
        return self

    def predict_score(self, X: Any, return_std: bool = False) -> Any:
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
        blocks = (X[rows] for rows in row_slices(X.shape[0]))
        if not return_std:
            return np.concatenate([self.regressor_.predict(block) for block in blocks])
        pairs = [_mean_and_std(self.regressor_, block) for block in blocks]
        return tuple(np.concatenate(pairs, axis=1))

    def predict_proba(self, X: Any) -> NDArray:
        """Return the estimated scores, clipped to [0, 1] and adding up to 1.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_items, n_features)
            The features.

        Returns
        -------
        proba : ndarray of shape (n_items, n_classes)
            The columns follow `classes_`.
        """
        scores = self.predict_score(X).astype(float)
        if len(self.classes_) == 2:
            positive = scores.clip(0, 1)
            return np.column_stack([1 - positive, positive])
        # No upper clip before the division: it would tie two scores above 1.
        scores = scores.reshape(len(scores), -1)
        proba, best = scores.clip(min=0), scores.max(axis=1, keepdims=True)
        proba = np.where(best > 0, proba, scores == best)
        return proba / proba.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> NDArray:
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
        return self.classes_[proba.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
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
        labels = self.predict(X)
        return agreement(y, labels, self.classes_, self.aggregator, sample_weight)

    def _soften(self, scores: NDArray) -> NDArray:
        temperature = self.temperature
        if temperature == "auto":
            temperature = 2 if type(self.aggregator_) is DawidSkeneAggregator else 1
        if temperature == 1:
            return scores
        powers = (scores / scores.max(axis=1, keepdims=True)) ** (1 / temperature)
        return powers / powers.sum(axis=1, keepdims=True)

    def _fit_regressor(self, X: Any, scores: NDArray, noise: NDArray | None) -> Any:
        if self.regressor is not None:
            regressor = self._seeded(clone(self.regressor))
        elif sparse.issparse(X):
            regressor = InducingPointRegressor(random_state=self.random_state)
        elif len(X) > _MAX_EXACT_ROWS:
            regressor = InducingPointRegressor(
                n_inducing=_affordable_points(len(X)), random_state=self.random_state
            )
        else:
            rng = check_random_state(self.random_state)
            return fit_exact(X, scores, noise, rng, self.verbose)

        if isinstance(regressor, InducingPointRegressor):
            regressor.verbose = regressor.verbose or self.verbose
            return regressor.fit(X, scores, relative_noise=noise)
        if self.verbose:
            print(f"Fitting {regressor} to {len(scores):,} rows", flush=True)
        if scores.ndim == 2 and not get_tags(regressor).target_tags.multi_output:
            regressor = MultiOutputRegressor(regressor)
        return regressor.fit(X, scores)

    def _seeded(self, regressor: Any) -> Any:
        unseeded = [
            name
            for name, value in regressor.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return regressor.set_params(**dict.fromkeys(unseeded, self.random_state))

    def _check_features(self, X: Any, *, reset: bool) -> Any:
        # A regressor of the user's decides for itself about NaN.
        finite = self.regressor is None or "allow-nan"
        return validate_data(
            self, X, reset=reset, ensure_all_finite=finite, **FEATURE_CHECKS
        )

    def _check_parameters(self) -> None:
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
        if not isinstance(self.item_noise, bool | np.bool_):
            raise InputError(
                f"item_noise must be True or False; got {self.item_noise!r}."
            )
        if not (self.aggregator is None or hasattr(self.aggregator, "predict_proba")):
            raise TypeError(
                "aggregator must be None or an aggregator such as "
                f"DawidSkeneAggregator(); got {self.aggregator!r}."
            )
        if self.regressor is not None and (
            not hasattr(self.regressor, "predict")
            or hasattr(self.regressor, "predict_proba")
            or is_classifier(self.regressor)
        ):
            raise TypeError(
                "regressor must be None or a regressor such as Ridge(); got "
                f"{self.regressor!r}. An aggregator goes in aggregator=."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if isinstance(self.regressor, BaseEstimator):
            inner = get_tags(self.regressor).input_tags
            tags.input_tags.sparse = inner.sparse
            tags.input_tags.allow_nan = inner.allow_nan
        return tags
