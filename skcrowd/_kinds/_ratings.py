"""Votes on a scale: a few grades, or scores of any value."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._report import Section
from .._utils import arg, counted, listed, warn
from .._votes import Votes
from ..aggregation._scale import gold_values
from ..io import VoteFile
from ._classes import OrderedClasses
from ._labelling import Labelling, only_classes
from ._measure import Measure
from ._sections._agreement import NO_OVERLAP, Agreement, has_overlap
from ._sections._counts import ClassCounts
from ._sections._input import Input
from ._sections._plots import LabelPlots
from ._sections._ratings import Ratings
from ._sections._shares import Groups, Quantity, where_judged
from ._sections._verdict import Guess, LossScale
from ._votes import VoteKind, with_values

_USUAL_TOPS = (1, 5, 10, 100)
_FAR = 3  # times the spread of the middle nine votes in ten


def _usual_top(high: float) -> float | None:
    """Return the end of a usual scale, if the highest vote is near one."""
    return next((top for top in _USUAL_TOPS if 0.8 * top <= high <= top), None)


def _grade_range(grades: NDArray) -> tuple[float, float]:
    low, high = float(grades.min()), float(grades.max())
    return min(low, 1), _usual_top(high) or high


def _vote_range(values: NDArray, weights: NDArray) -> tuple[float, float]:
    """Return the lowest and the highest vote, apart from any far from all the rest."""
    order = np.argsort(values)
    values, shares = values[order].astype(float), weights[order].cumsum()
    low, high = values[np.searchsorted(shares, shares[-1] * np.array([0.05, 0.95]))]
    reach = _FAR * (high - low) or np.inf
    near = values[(values >= low - reach) & (values <= high + reach)]
    return float(near[0]), float(near[-1])


def _step(grades: NDArray) -> float:
    """Return the distance between the scale's grades, of which some may lack votes."""
    step = float(np.diff(np.sort(grades)).min(initial=np.inf))
    return min(step, 1) if np.abs(grades).max() <= 10 else step


class _Rated(VoteKind):
    """What grades and scores share: each item has a rating, give or take some."""

    @abstractmethod
    def answer_range(self, votes: Votes) -> tuple[float, float]:
        """Return the ends of the scale, which the votes need not reach."""

    def usable(self, answers: NDArray, classes: NDArray) -> NDArray:
        if classes.dtype == object:
            return only_classes(answers, classes)
        numbers = pd.to_numeric(pd.Series(answers, dtype=object), errors="coerce")
        return np.where(numbers.notna(), answers, np.array(None))

    def are_labels(self, file: VoteFile, answers: pd.Series) -> NDArray:
        is_label = super().are_labels(file, answers)
        if file.votes.classes.dtype == object:
            return is_label
        numbers = pd.to_numeric(answers, errors="coerce")
        return is_label & numbers.between(*self.answer_range(file.votes)).to_numpy()

    def uncertainty(self, table: pd.DataFrame) -> NDArray:
        # With no overlap, all the unchecked items are equally uncertain.
        return table["rating_sd"].fillna(1.0).to_numpy()

    def values(self, labels: NDArray | pd.Series, model: Any) -> NDArray:
        """Return grades or scores as numbers, and NaN for anything else."""
        known = self.gold_for(np.asarray(labels, object), model.classes_)
        return gold_values(model, known, len(labels))

    def _with_ratings(
        self, table: pd.DataFrame, model: Any, votes: Votes
    ) -> pd.DataFrame:
        rating, sd = model.predict_score(votes, True)
        if not has_overlap(votes):
            sd = np.nan
        return table.assign(label=model.predict(votes), rating=rating, rating_sd=sd)

    def _with_known_ratings(
        self, table: pd.DataFrame, rows: NDArray, model: Any
    ) -> pd.DataFrame:
        ratings = self.values(table["label"][rows], model)
        return with_values(table, rows, {"rating": ratings, "rating_sd": 0.0})

    def _ratings(self, labelling: Labelling, are_grades: bool) -> Ratings:
        given = self.values(labelling.refitted["label"], labelling.model)
        gold = self.values(labelling.sampled.gold, labelling.model)
        return Ratings.of(labelling, given, gold, are_grades)

    def _groups(self, labelling: Labelling) -> Iterator[Section]:
        if self.group:
            question = labelling.sampled
            given = labelling.delivered["rating"].to_numpy()
            scores = labelling.initial["rating"].to_numpy()
            gold = self.values(question.gold, labelling.model)
            given = np.where(np.isnan(given), scores, given)
            given = where_judged(labelling, given)
            yield Groups.of(
                labelling,
                self.group,
                [Quantity(None, given, scores, gold, question.drawn)],
            )


def _guess(ratings: Ratings) -> Guess:
    if ratings.typical_sd is None:
        return NO_OVERLAP
    return Guess(
        "The workers' disagreement suggests that a typical rating is off by about "
        f"{ratings.typical_sd:.2g}.",
        "Not a guarantee: any error that the workers share comes on top.",
    )


class Grades(_Rated, OrderedClasses):
    """The label is a grade, and the rating its expected value."""

    def answer_range(self, votes: Votes) -> tuple[float, float]:
        return _grade_range(votes.classes)

    def choices(self, classes: NDArray) -> list[object]:
        if classes.dtype.kind != "i" or np.abs(classes).max() > 10:
            return super().choices(classes)
        low, high = _grade_range(classes)
        return [*range(int(low), int(high) + 1)]

    def label(self, model: Any, votes: Votes) -> pd.DataFrame:
        table = super().label(model, votes)
        proba = table[[f"score_{grade}" for grade in model.classes_]].to_numpy()
        table = self._with_ratings(table, model, votes)
        # The median grade need not be the likeliest.
        chosen = pd.Index(model.classes_).get_indexer(table["label"])
        return table.assign(confidence=proba[np.arange(len(proba)), chosen])

    def mark_certain(
        self, model: Any, table: pd.DataFrame, rows: NDArray
    ) -> pd.DataFrame:
        table = super().mark_certain(model, table, rows)
        return self._with_known_ratings(table, rows, model)

    def with_answers(
        self, model: Any, table: pd.DataFrame, answers: NDArray, source: str
    ) -> pd.DataFrame:
        """Give an answer between two grades as the rating, and the nearer as label."""
        values, grades = self.values(answers, model), model.values_
        rows = ~np.isnan(values) & ~np.isin(values, grades)
        labels, own = answers.copy(), table["label"].to_numpy(object)[rows]
        if rows.any():
            low, step = grades.min(), _step(grades)
            nearest = low + step * np.round((values[rows] - low) / step)
            nearest = nearest.round(9).astype(model.classes_.dtype)
            labels[rows] = np.where(self.loss(model, own, answers[rows]), nearest, own)
        table = super().with_answers(model, table, labels, source)
        return with_values(table, rows, {"rating": values[rows]})

    def loss(self, model: Any, labels: NDArray, answers: NDArray) -> NDArray:
        # An answer between two grades, such as a mean of experts, is met by the nearer.
        given, true = self.values(labels, model), self.values(answers, model)
        is_near = np.abs(given - true) <= _step(model.values_) / 2
        return np.not_equal(labels, answers) & ~is_near

    def describe_labels(
        self, labelling: Labelling
    ) -> tuple[str, Guess, Sequence[Section]]:
        counts, ratings = ClassCounts.of(labelling), self._ratings(labelling, True)
        sections = [
            counts,
            *self._groups(labelling),
            Agreement.of(labelling, *self.levels),
        ]
        return str(counts), _guess(ratings), [*sections, ratings, LabelPlots(labelling)]


class Scores(_Rated):
    """The label is the rating itself, and is near or far, not right or wrong."""

    name = "scores"
    measure = Measure(
        "scaled_absolute_error",
        graded_claim="the {answers} are off by {share} of the scale, on average",
    )

    def answer_range(self, votes: Votes) -> tuple[float, float]:
        low, high = _vote_range(votes.classes, votes.votes_per_class)
        width = high - low  # so far out, the loss reaches 1
        return 0 if low >= 0 else low - width, _usual_top(high) or high + width

    def label(self, model: Any, votes: Votes) -> pd.DataFrame:
        columns = {
            "item": votes.item_ids,
            "label": 0.0,
            "n_votes": votes.votes_per_item,
        }
        table = self._with_ratings(pd.DataFrame(columns), model, votes)
        return table.round({"label": 6})

    def mark_certain(
        self, model: Any, table: pd.DataFrame, rows: NDArray
    ) -> pd.DataFrame:
        return self._with_known_ratings(table, rows, model)

    def risk(self, table: pd.DataFrame) -> NDArray:
        return self.uncertainty(table)

    def loss(self, model: Any, labels: NDArray, answers: NDArray) -> NDArray:
        misses = np.abs(self.values(labels, model) - self.values(answers, model))
        # An answer that is no number counts as a whole loss.
        width = np.ptp(_vote_range(model.values_, model.class_prior_))
        return np.fmin(misses / (width or 1), 1)

    def loss_scale(self, model: Any) -> LossScale:
        low, high = _vote_range(model.values_, model.class_prior_)
        return LossScale(
            f"The votes' scale runs from {low:g} to {high:g}.", {"scale": [low, high]}
        )

    def describe_input(self, labelling: Labelling) -> Input:
        votes = labelling.question.votes
        if votes.n_votes and votes.classes.dtype != object:
            low, high = _vote_range(votes.classes, votes.votes_per_class)
            far = votes.classes[(votes.classes < low) | (votes.classes > high)]
            if len(far):
                warn(
                    f"The scores {listed(far.tolist(), 5)} lie far outside the others. "
                    f"If they are slips or codes, pass them in {arg('missing_values')}."
                )
        return super().describe_input(labelling)

    def describe_labels(
        self, labelling: Labelling
    ) -> tuple[str, Guess, Sequence[Section]]:
        ratings = self._ratings(labelling, False)
        labels = counted(labelling.n_labels, "label")
        subject = f"{labels}, with a mean of {ratings.mean:.3g}."
        sections = [
            *self._groups(labelling),
            Agreement.of(labelling, "interval"),
            ratings,
        ]
        return subject, _guess(ratings), sections
