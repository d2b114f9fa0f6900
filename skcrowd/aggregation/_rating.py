"""Aggregate grades and scores, whose order and distances count."""

from functools import partial
from typing import Any, Literal, Self, TypeGuard, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special
from sklearn.utils import Tags

from .._em import smoothed_shares, weight_of_shares
from .._utils import (
    MISSING,
    arg,
    best_class,
    check_option,
    counted,
    locate,
    preview,
    warn,
)
from .._votes import (
    Votes,
    VotesLike,
    as_votes,
    check_index_order,
    class_totals,
    count_votes,
    has_votes,
)
from ..exceptions import CrowdWarning, InputError
from ._base import warn_of_chance
from ._grades import (
    corrected_shares,
    errs_normally,
    fit_grades,
    grade_counts,
    grade_posterior,
    leniency_and_noise,
    split_between_grades,
    vote_weights,
)
from ._iterative import IterativeAggregator, with_newcomers
from ._misplaced import refuse_features
from ._protocol import read_as_fitted
from ._scale import (
    MAX_GRADES,
    are_values,
    class_values,
    find_grades,
    fit_anchor,
    gold_values,
    undiluted_slope,
)
from ._scores import (
    Estimate,
    Ratings,
    fit_scores,
    group_medians,
    list_scores,
    predict_scores,
    rating_agreement,
    weighted_scores,
)

# 400 MB of probabilities.
_MAX_PROBABILITIES = 50_000_000


class RatingAggregator(IterativeAggregator):
    """Aggregate grades or scores, allowing for each worker's leniency and noise.

    Grades are a few ordered classes, and scores any numbers. :ref:`rating_methods` has
    the model of each. Without gold, the scale is that of the average worker.

    Parameters
    ----------
    scale : {"auto", "grades", "scores"}, default="auto"
        What the votes are. "auto" takes them for grades if they were given an order, or
        if all but a few are among at most 11 evenly spaced numbers. Those few, such as
        one 7.5, count towards the nearest grades and are never predicted.
    max_iter : int, default=200
        The most iterations to run.
    tol : float, default=1e-4
        Stop once an iteration moves less than this share of the items to another grade,
        or changes the noise by less than this share of the scores' spread.
    missing_values : number or str, default=np.nan
        A value of a vote matrix that means no vote; see :ref:`votes`.

    Attributes
    ----------
    scale_ : {"grades", "scores"}
        What the votes were taken for.
    classes_ : ndarray of shape (n_classes,)
        The distinct votes, from lowest to highest.
    values_ : ndarray of shape (n_classes,)
        The number of each: itself, or for words 1, 2, 3 and so on.
    leniency_ : ndarray of shape (n_workers,)
        How far above the average worker each one votes.
    noise_ : ndarray of shape (n_workers,)
        The standard deviation of each worker's errors, leniency aside.
    votes_per_worker_ : ndarray of shape (n_workers,)
        The votes behind these two.
    offset_, slope_ : float
        The gold's scale: the crowd's mean vote moves by ``offset_``, and distances from
        it are multiplied by ``slope_``. Without gold, 0 and 1.
    class_prior_ : ndarray of shape (n_classes,)
        The classes' shares of the votes.
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_iter_ : int
        The iterations run.
    converged_ : bool
        Whether ``tol`` was reached.

    Examples
    --------
    >>> from skcrowd import Votes
    >>> from skcrowd.aggregation import RatingAggregator
    >>> order = ["bad", "fair", "good"]
    >>> grades = Votes([["bad", "fair", "good"], ["good", "good", "fair"]], order=order)
    >>> RatingAggregator().fit(grades).predict(grades).tolist()
    ['fair', 'good']
    >>> scores = [[62, 44, 85, 94]]
    >>> RatingAggregator().fit(scores).predict(scores).round()
    array([71.])
    """

    # The places of the grades in `classes_`, where some votes are for no grade.
    _grade_places: NDArray | None = None
    _shares_weight, _skill = 0.0, 1.0  # as in the models stored without them
    _errs_normally = False  # likewise
    # The offset and slope of `predict_score`; None in models stored without them.
    _rating_anchor: tuple[float, float] | None = None

    def __init__(
        self,
        *,
        scale: str = "auto",
        max_iter: int = 200,
        tol: float = 1e-4,
        missing_values: Any = np.nan,
    ) -> None:
        super().__init__(max_iter=max_iter, tol=tol, missing_values=missing_values)
        self.scale = scale

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("scale", self.scale, ["auto", "grades", "scores"])

    def _check_classes(self, votes: Votes) -> None:
        if self.scale == "grades" and len(votes.classes) > MAX_GRADES:
            raise InputError(
                f"{len(votes.classes)} distinct votes are too many for grades; the "
                f"most is {MAX_GRADES}. Pass {arg('scale', 'scores')}."
            )
        if len(votes.classes) == 1:
            super()._check_classes(votes)

    def fit(
        self, X: VotesLike, y: object = None, *, gold: ArrayLike | None = None
    ) -> Self:
        """Learn each worker's leniency and noise and, from any gold, the scale.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Numbers, or votes that have an order; see :ref:`votes`.
        y : object, default=None
            Never learned from: a pipeline hands its target to every step, and using it
            would leak. If it is given and `X` looks like features, that is an error.
        gold : array-like of shape (n_items,), default=None
            Any known ratings, random or not, with None or NaN where unknown. Where the
            votes are numbers these may be any numbers. :meth:`predict` still answers
            from the votes.

        Returns
        -------
        self
            The fitted aggregator.
        """
        with self._all_or_nothing():
            refuse_features(X, y, self.missing_values, takes_scores=True)
            votes = as_votes(X, self.missing_values)
            super().fit(votes)
            if gold is not None:
                check_index_order(gold, votes.item_ids, "gold")
                self._learn_from_gold(votes, gold_values(self, gold, len(votes)))
        return self

    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        self.values_ = class_values(votes)
        self.votes_per_worker_ = votes.votes_per_worker
        self._set_scale(votes)
        self._centre = float(self.class_prior_ @ self.values_)
        variance = self.class_prior_ @ (self.values_ - self._centre) ** 2
        self._spread = float(np.sqrt(variance)) or 1.0
        self.offset_, self.slope_, self._shared_variance = 0.0, 1.0, 0.0
        self._rating_anchor = 0.0, 1.0
        if rating_agreement(self._ratings(votes)).is_at_chance:
            warn_of_chance()
        self._fit_workers(votes, np.full(len(votes), np.nan))

    def _with_fitted_labels(self, votes: Votes) -> Votes:
        is_new = locate(votes.classes, self.classes_) == MISSING
        is_new &= votes.votes_per_class > 0
        # Models stored without the anchor left such votes out, and still do.
        is_moved = self.scale_ == "grades" and self._rating_anchor is not None
        if is_moved and is_new.any() and self._are_numbers(votes):
            self._warn_of_strays(votes, is_new)
            nearest = self._grades[self._nearest(votes.classes.astype(float))]
            places = locate(np.where(is_new, nearest, votes.classes), self.values_)
            items, workers, labels = votes.to_codes()
            shape = (*votes.shape, len(self.classes_))
            counts = count_votes(items, workers, places[labels], shape, "all")
            votes = votes._replace(counts, classes=self.classes_)
        return votes

    def _warn_of_strays(self, votes: Votes, is_stray: NDArray) -> None:
        grades = self.classes_[np.isin(self.values_, self._grades)]
        warn(
            f"The grades are {preview(grades)}, so "
            f"{counted(votes.votes_per_class[is_stray].sum(), 'vote')} for "
            f"{preview(votes.classes[is_stray])} went to the nearest of them. If the "
            f"scale has more grades, list them in {arg('order')}."
        )

    def _set_scale(self, votes: Votes) -> None:
        is_grade = None if self.scale == "scores" else find_grades(votes)
        are_grades = is_grade is not None or self.scale == "grades"
        self.scale_, self._grade_places = "grades" if are_grades else "scores", None
        if is_grade is None or not votes.votes_per_class[~is_grade].any():
            return
        self._grade_places = np.flatnonzero(is_grade)
        self._warn_of_strays(votes, ~is_grade)

    @property
    def _grades(self) -> NDArray:
        """The values of the grades."""
        places = self._grade_places
        return self.values_ if places is None else self.values_[places]

    @property
    def _grade_shares(self) -> NDArray:
        return self.class_prior_ @ split_between_grades(self.values_, self._grades)

    @property
    def _positions(self) -> NDArray:
        """The grades in steps of the scale."""
        step = np.ptp(self._grades) / max(len(self._grades) - 1, 1)
        return self._grades / (step or 1)

    def _ratings(self, votes: Votes) -> Ratings:
        """List aligned votes; a stray one past the grades counts as the last."""
        return list_scores(votes, self.values_.clip(*self._grades[[0, -1]]))

    def _fit_workers(self, votes: Votes, known: NDArray) -> None:
        """Fit the model, given some items' ratings on the crowd's own scale."""
        ratings = self._ratings(votes)
        if self.scale_ == "scores":
            self.leniency_, self.noise_, n_iter, converged = fit_scores(
                ratings, known, self.max_iter, self.tol
            )
        else:
            self._weigh_evidence(ratings, known)
            counts = grade_counts(votes, self.values_, self._grades)
            gold = np.where(np.isnan(known), MISSING, self._nearest(known))
            fit_with = partial(
                fit_grades,
                counts,
                self._positions,
                gold,
                self._shares_weight,
                self.max_iter,
                self.tol,
            )
            fit = fit_with()
            self._errs_normally = len(self._grades) > 2 and errs_normally(
                counts, self._positions, fit, fit_with(power=2)
            )
            self._parameters, self._grade_prior, n_iter, converged = fit
            self.leniency_, self.noise_ = leniency_and_noise(
                counts, fit, self._positions, self._grades
            )
        self._record_convergence(n_iter, converged)

    def _weigh_evidence(self, ratings: Ratings, known: NDArray) -> None:
        agreement = rating_agreement(ratings)
        n_on_gold = np.count_nonzero(~np.isnan(known[ratings.items]))
        # Each worker has a parameter a grade. Kish's number of workers counts those
        # with few votes for little.
        n_workers = 1 / np.sum((np.bincount(ratings.workers) / len(ratings.items)) ** 2)
        self._skill, self._shares_weight = (
            agreement.skill,
            weight_of_shares(
                agreement.checked_votes + n_on_gold, n_workers * len(self._grades)
            ),
        )

    def _learn_from_gold(self, votes: Votes, known: NDArray) -> None:
        """Find the gold's scale, judge the workers on it, and find it again."""
        rows = np.flatnonzero(~np.isnan(known) & has_votes(votes.counts))
        if not len(rows):
            return
        checked, gold = votes[rows], known[rows]
        self._anchor(checked, gold)
        # Remove the offset first, or a leniency that all workers share would count as
        # noise.
        unmoved = self._moved(known - self.offset_, 0.0, np.sign(self.slope_))
        self._fit_workers(votes, unmoved)
        self._anchor(checked, gold)
        self._anchor_ratings(checked, gold)
        score, variance = self._estimate(checked)
        self._shared_variance = max(np.mean((score - gold) ** 2 - variance), 0.0)
        if self.slope_ < 0:
            warn(
                "The votes fall where the gold rises, so the scale is turned round. "
                f"Check that {arg('gold')} is in the order of the votes' rows, and "
                "that both run from lowest to highest.",
                CrowdWarning,
            )

    def _anchor(self, votes: Votes, gold: NDArray) -> None:
        if self.scale_ == "scores":
            score = self._crowd_scores(votes).score
        else:
            proba = self._crowd_grades(votes)

        def predict(offset: float, slope: float) -> NDArray:
            if self.scale_ == "scores":
                return self._moved(score, offset, slope)
            return proba @ self._moved_grades(offset, slope)

        self.offset_, self.slope_ = fit_anchor(predict, gold, self._spread)

    def _anchor_ratings(self, votes: Votes, gold: NDArray) -> None:
        means = self._mean_vote(votes)
        predict = partial(self._moved_ratings, means)
        offset, slope = fit_anchor(predict, gold, self._spread)
        steeper = undiluted_slope(slope, means, gold)
        # Turn the line about the mean of the items that it was fitted on.
        offset -= (steeper - slope) * (means.mean() - self._centre)
        self._rating_anchor = float(offset), float(steeper)

    def _moved(self, scores: NDArray, offset: float, slope: float) -> NDArray:
        return scores + offset + (slope - 1) * (scores - self._centre)

    def _moved_grades(self, offset: float, slope: float) -> NDArray:
        return self._moved(self._grades, offset, slope).clip(*self._grades[[0, -1]])

    def _moved_ratings(self, means: NDArray, offset: float, slope: float) -> NDArray:
        moved = self._moved(means, offset, slope)
        return moved if self.scale_ == "scores" else moved.clip(*self._grades[[0, -1]])

    def _nearest(self, scores: NDArray) -> NDArray:
        return best_class(-np.abs(scores[:, None] - self._grades) / self._spread)

    def _model_grades(self, votes: Votes) -> NDArray:
        """Score the grades of aligned votes by the model of the workers."""
        counts = grade_counts(votes, self.values_, self._grades)
        parameters = with_newcomers(self._parameters, votes.shape[1])
        leniency = np.pad(self.leniency_, (0, votes.shape[1] - len(self.leniency_)))
        independent = grade_posterior(
            counts, parameters, self._positions, self._grade_prior
        )
        shares = corrected_shares(
            counts, self._grades, leniency, vote_weights(parameters)
        )
        # Average the two. `independent` is overconfident when workers err together, and
        # its classes can drift away from the grades. `shares` gets no sharper with more
        # votes.
        return (independent + shares) / 2

    def _hedged(self, model: NDArray, plain: NDArray) -> NDArray:
        return (1 - self._shares_weight) * model + self._shares_weight * plain

    def _crowd_grades(self, votes: Votes) -> NDArray:
        """Average the model with the vote shares, on the crowd's scale."""
        counts = grade_counts(votes, self.values_, self._grades)
        totals = class_totals(counts, len(self._grades))
        shares = smoothed_shares(totals, self._skill, self._grade_shares)
        return self._hedged(self._model_grades(votes), shares)

    def _label_grades(self, votes: Votes) -> NDArray:
        """Average the model with the median vote, on the crowd's scale."""
        if self._errs_normally:  # Then the mean vote is the efficient estimate.
            model = split_between_grades(self._mean_vote(votes, True), self._grades)
        else:
            model = self._model_grades(votes)
        items, _, values, n_items, _ = self._ratings(votes)
        medians = group_medians(values, items, n_items)
        return self._hedged(model, split_between_grades(medians, self._grades))

    def _are_numbers(self, votes: Votes) -> bool:
        """Tell whether votes count by their own values, and not by a given order."""
        is_numeric = {votes.classes.dtype.kind, self.classes_.dtype.kind} <= set("biuf")
        return is_numeric and (self.scale_ == "scores" or are_values(self.classes_))

    def _any_ratings(self, votes: Votes) -> tuple[Ratings, NDArray]:
        """List votes of any values, and give their workers' places among the fitted.

        A new worker's is `MISSING`, which picks the average worker if that is appended.
        """
        if self._are_numbers(votes):
            values = votes.classes.astype(float)
        else:
            votes, values = self.align(votes), self.values_
        return list_scores(votes, values), locate(votes.worker_ids, self.worker_ids_)

    def _crowd_scores(self, votes: Votes) -> Estimate:
        """Estimate scores on the crowd's scale, from votes of any values."""
        ratings, places = self._any_ratings(votes)
        leniency = np.append(self.leniency_, 0)[places]
        noise = np.append(self.noise_, np.sqrt(np.mean(self.noise_**2)))[places]
        score, variance = predict_scores(ratings, leniency, noise)
        voted = np.isfinite(variance)
        return Estimate(
            np.where(voted, score, self._centre),
            np.where(voted, variance, self._spread**2),
        )

    def _mean_vote(self, votes: Votes, censored: bool = False) -> NDArray:
        """Average each item's votes on the crowd's scale, with no prior on the item.

        If `censored`, a vote at an end of the scale stays there whatever its worker's
        leniency, since it may stand for anything beyond.
        """
        if self.scale_ == "scores":
            return self._crowd_scores(votes).score
        ratings, places = self._any_ratings(votes)
        ends = self._grades[[0, -1]]
        values = ratings.values.clip(*ends)
        leniency = np.append(self.leniency_, 0)[places]
        parameters = with_newcomers(self._parameters, len(self.worker_ids_) + 1)[places]
        # The spread of a worker's errors is about the inverse of their sharpness.
        noise = 1 / vote_weights(parameters)
        corrected = values - leniency[ratings.workers]
        if censored:
            corrected = np.where(np.isin(values, ends), values, corrected.clip(*ends))
        (weighted, _), (plain, variance) = (
            weighted_scores(ratings._replace(values=x), 0 * leniency, spread)
            for x, spread in [(corrected, noise), (values, np.ones_like(noise))]
        )
        means = weighted + self._shares_weight * (plain - weighted)
        return np.where(np.isfinite(variance), means, self._centre)

    def _anchored(self, proba: NDArray) -> NDArray:
        """Move the grades' probabilities to the gold's scale."""
        moved = self._moved_grades(self.offset_, self.slope_)
        return proba @ split_between_grades(moved, self._grades)

    def _predict_proba(self, votes: Votes) -> NDArray:
        proba = self._anchored(self._crowd_grades(votes))
        return proba @ (self._grades[:, None] == self.values_)

    def _estimate(self, X: VotesLike) -> Estimate:
        if self.scale_ == "scores":
            score, variance = self._crowd_scores(read_as_fitted(self, X))
            return Estimate(
                self._moved(score, self.offset_, self.slope_),
                variance * self.slope_**2 + self._shared_variance,
            )
        proba = self._scores(X)
        score = proba @ self.values_
        return Estimate(
            score, (proba * (self.values_ - score[:, None]) ** 2).sum(axis=1)
        )

    def _scores(self, X: VotesLike) -> NDArray:
        votes = read_as_fitted(self, X)
        if self.scale_ == "grades":
            return super()._scores(votes)
        if len(votes) * len(self.values_) > _MAX_PROBABILITIES:
            raise InputError(
                f"{len(self.values_):,} distinct scores are too many to give each a "
                f"probability on {len(votes):,} items. Use predict_score, or round the "
                "votes."
            )
        score, variance = self._estimate(votes)
        edges = (self.values_[:-1] + self.values_[1:]) / 2
        below = special.ndtr((edges - score[:, None]) / np.sqrt(variance)[:, None])
        return np.diff(below, axis=1, prepend=0, append=1)

    @overload
    def predict_score(
        self, X: VotesLike, return_std: Literal[False] = False
    ) -> NDArray: ...

    @overload
    def predict_score(
        self, X: VotesLike, return_std: Literal[True]
    ) -> tuple[NDArray, NDArray]: ...

    def predict_score(
        self, X: VotesLike, return_std: bool = False
    ) -> NDArray | tuple[NDArray, NDArray]:
        """Give every item a rating, as a number that can be averaged over items.

        It is the mean of the item's votes, weighted and less each worker's leniency,
        on the scale of any gold. It is not pulled towards the mean of all the items.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items. A worker not seen in `fit` counts as an average one.
        return_std : bool, default=False
            Whether to return the standard deviation too.

        Returns
        -------
        score : ndarray of shape (n_items,)
            The rating, in the units of ``values_``.
        std : ndarray of shape (n_items,)
            Its standard deviation, if asked. Without gold it leaves out any error that
            all workers share.
        """
        votes = read_as_fitted(self, X)
        if self._rating_anchor is None:
            score = self._estimate(votes).score
        else:
            score = self._moved_ratings(self._mean_vote(votes), *self._rating_anchor)
        if not return_std:
            return score
        expected, variance = self._estimate(votes)
        return score, np.sqrt(variance + (score - expected) ** 2)

    def predict(self, X: VotesLike) -> NDArray:
        """Rate every item.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items.

        Returns
        -------
        ndarray of shape (n_items,)
            For scores, :meth:`predict_score`. For grades, the median of the model's
            probabilities, averaged with the median vote by as much as the model is
            uncertain. Where the workers' errors follow a normal curve, their weighted
            mean takes the model's place. It need not be the likeliest grade.
        """
        votes = read_as_fitted(self, X)
        if self.scale_ == "scores":
            return self.predict_score(votes)
        if not self._shares_weight:  # stored before the label was a median
            places = self._nearest(self.predict_score(votes))
        else:
            votes = self.align(votes)
            proba = np.tile(self._grade_shares, (len(votes), 1))
            if (voted := has_votes(votes.counts)).any():
                proba[voted] = self._anchored(self._label_grades(votes[voted]))
            places = np.sum(proba.cumsum(axis=1) < 0.5 - 1e-9, axis=1)
        return self.classes_[np.isin(self.values_, self._grades)][places]

    def transform(self, X: VotesLike) -> NDArray:
        """Turn grades into fractional scores, and scores into their estimate.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items.

        Returns
        -------
        ndarray of shape (n_items, n_classes) or (n_items, 1)
            Each grade's probability, or only the higher one's of two; for scores,
            :meth:`predict_score`.
        """
        votes = read_as_fitted(self, X)
        if self.scale_ == "scores":
            return self.predict_score(votes)[:, None]
        return super().transform(votes)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Name the columns of :meth:`transform`.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only its length is checked.

        Returns
        -------
        ndarray of str
            The aggregator's name joined to each scored grade, or to "score".
        """
        names = super().get_feature_names_out(input_features)
        if self.scale_ == "grades":
            return names
        return np.array([f"{type(self).__name__.lower()}_score"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if getattr(self, "scale_", None) == "scores":  # it predicts no class
            tags.estimator_type, tags.classifier_tags = None, None
        return tags


def is_rating_model(aggregator: object) -> TypeGuard[RatingAggregator]:
    """Tell a fitted `RatingAggregator`, frozen or not."""
    return hasattr(aggregator, "predict_score") and hasattr(aggregator, "leniency_")


def gives_scores(aggregator: object) -> bool:
    """Tell whether the labels are numbers on a scale, and not classes."""
    return is_rating_model(aggregator) and aggregator.scale_ == "scores"


def keep_anchor(model: RatingAggregator, earlier: RatingAggregator) -> None:
    """Have a new fit rate on the scale that an earlier one learned from its gold."""
    model.offset_, model.slope_ = anchor = earlier.offset_, earlier.slope_
    model._rating_anchor = earlier._rating_anchor or anchor
