"""Votes on a scale: a few grades, or scores of any value."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._report import Section
from .._utils import counted
from .._votes import Votes
from ..aggregation._scale import gold_values
from ..io import VoteFile
from ._classes import OrderedClasses
from ._labelling import Labelling, only_classes
from ._measure import Measure
from ._sections._agreement import NO_OVERLAP, Agreement, has_overlap
from ._sections._counts import ClassCounts
from ._sections._plots import LabelPlots
from ._sections._ratings import Ratings
from ._sections._shares import Groups, Quantity, where_judged
from ._sections._verdict import Guess, LossScale
from ._votes import VoteKind, with_values


class _Rated(VoteKind):
    """What grades and scores share: each item has a rating, give or take some."""

    # How far a right answer may lie beyond the votes, as a share of their range.
    reach: ClassVar[float] = 0

    def usable(self, answers: NDArray, classes: NDArray) -> NDArray:
        if classes.dtype == object:
            return only_classes(answers, classes)
        numbers = pd.to_numeric(pd.Series(answers, dtype=object), errors="coerce")
        return np.where(numbers.notna(), answers, np.array(None))

    def are_labels(self, file: VoteFile, answers: pd.Series) -> NDArray:
        is_label, scale = file.are_classes(answers), file.votes.classes
        if scale.dtype == object:
            return is_label
        low, high = float(scale.min()), float(scale.max())
        reach = self.reach * (high - low)
        numbers = pd.to_numeric(answers, errors="coerce")
        return is_label & numbers.between(low - reach, high + reach).to_numpy()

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
        rows = (values > grades.min()) & (values < grades.max())
        labels, own = answers.copy(), table["label"].to_numpy(object)[rows]
        nearest = model.classes_[np.abs(values[rows, None] - grades).argmin(axis=1)]
        labels[rows] = np.where(self.loss(model, own, answers[rows]), nearest, own)
        table = super().with_answers(model, table, labels, source)
        return with_values(table, rows, {"rating": values[rows]})

    def loss(self, model: Any, labels: NDArray, answers: NDArray) -> NDArray:
        # An answer between two grades, such as a mean of experts, is met by the nearer.
        given, true = self.values(labels, model), self.values(answers, model)
        least = np.abs(true[:, None] - model.values_).min(axis=1)
        return np.not_equal(labels, answers) & ~(np.abs(given - true) <= least)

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
    reach = 1  # where the loss reaches 1
    measure = Measure(
        "scaled_absolute_error",
        graded_claim="the {answers} are off by {share} of the scale, on average",
    )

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
        return np.fmin(misses / (np.ptp(model.values_) or 1), 1)

    def loss_scale(self, model: Any) -> LossScale:
        low, high = float(model.values_.min()), float(model.values_.max())
        return LossScale(
            f"The scale runs from the lowest vote, {low:g}, to the highest, {high:g}.",
            {"scale": [low, high]},
        )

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
