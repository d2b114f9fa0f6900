"""Votes on a scale: a few grades, or scores of any value."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._report import Section, Verdict
from .._utils import arg, confidence_level, counted
from .._votes import Votes
from ..aggregation._scale import gold_values
from ..exceptions import InputError
from ._classes import OrderedClasses
from ._labelling import Labelling, VoteKind, only_classes, with_values
from ._options import Options
from ._review import ReviewPlan
from ._sections import (
    Agreement,
    ClassCounts,
    Delivered,
    Groups,
    Guess,
    LabelPlots,
    Quantity,
    Ratings,
    Review,
    sampling_advice,
    verdict_on_labels,
)


class _Rated(VoteKind):
    """What grades and scores share: each item has a rating, give or take some."""

    def usable(self, answers: NDArray, classes: NDArray) -> NDArray:
        if classes.dtype == object:
            return only_classes(answers, classes)
        numbers = pd.to_numeric(pd.Series(answers, dtype=object), errors="coerce")
        return np.where(numbers.notna(), answers, np.array(None))

    def uncertainty(self, table: pd.DataFrame) -> pd.Series:
        return table["rating_sd"]

    def values(self, labels: NDArray | pd.Series, aggregator: Any) -> NDArray:
        """Return grades or scores as numbers, and NaN for anything else."""
        known = self.gold_for(np.asarray(labels, object), aggregator.classes_)
        return gold_values(aggregator, known, len(labels))

    def _with_ratings(
        self, table: pd.DataFrame, aggregator: Any, votes: Votes
    ) -> pd.DataFrame:
        rating, sd = aggregator.predict_score(votes, True)
        return table.assign(
            label=aggregator.predict(votes), rating=rating, rating_sd=sd
        )

    def _with_known_ratings(
        self, table: pd.DataFrame, rows: NDArray, aggregator: Any
    ) -> pd.DataFrame:
        ratings = self.values(table["label"][rows], aggregator)
        return with_values(table, rows, {"rating": ratings, "rating_sd": 0.0})

    def _ratings(self, labelling: Labelling, are_grades: bool) -> Ratings:
        given = self.values(labelling.refitted["label"], labelling.aggregator)
        gold = self.values(labelling.sampled.gold, labelling.aggregator)
        return Ratings.of(labelling, given, gold, are_grades)

    def _groups(self, labelling: Labelling) -> Iterator[Section]:
        if labelling.options.group:
            question = labelling.sampled
            given = labelling.delivered["rating"].to_numpy()
            scores = labelling.initial["rating"].to_numpy()
            gold = self.values(question.gold, labelling.aggregator)
            given = np.where(np.isnan(given), scores, given)
            yield Groups.of(
                labelling, [Quantity(None, given, scores, gold, question.drawn)]
            )


def _guess(ratings: Ratings) -> Guess:
    return Guess(
        "The workers' disagreement suggests that a typical rating is off by about "
        f"{ratings.typical_sd:.2g}.",
        "Not a guarantee: any error that the workers share comes on top.",
    )


class Grades(_Rated, OrderedClasses):
    """The label is a grade, and the rating its expected value."""

    def label(self, aggregator: Any, votes: Votes) -> pd.DataFrame:
        table = super().label(aggregator, votes)
        proba = table[[f"score_{grade}" for grade in aggregator.classes_]].to_numpy()
        table = self._with_ratings(table, aggregator, votes)
        # The median grade need not be the likeliest.
        chosen = pd.Index(aggregator.classes_).get_indexer(table["label"])
        return table.assign(confidence=proba[np.arange(len(proba)), chosen])

    def mark_certain(
        self, table: pd.DataFrame, rows: NDArray, aggregator: Any
    ) -> pd.DataFrame:
        table = super().mark_certain(table, rows, aggregator)
        return self._with_known_ratings(table, rows, aggregator)

    def differ(self, labels: NDArray, answers: NDArray, aggregator: Any) -> NDArray:
        # An answer between two grades, such as a mean of experts, is met by the nearer.
        given, true = self.values(labels, aggregator), self.values(answers, aggregator)
        least = np.abs(true[:, None] - aggregator.values_).min(axis=1)
        return np.not_equal(labels, answers) & ~(np.abs(given - true) <= least)

    def describe(self, labelling: Labelling, plan: ReviewPlan) -> Iterator[Section]:
        counts, ratings = ClassCounts.of(labelling), self._ratings(labelling, True)
        yield verdict_on_labels(plan, str(counts), _guess(ratings))
        yield Review.of(plan)
        yield counts
        yield from self._groups(labelling)
        yield Agreement.of(labelling, *self.levels)
        yield ratings
        yield LabelPlots(labelling)


class Scores(_Rated):
    """The label is the rating itself, and is near or far, not right or wrong."""

    name = "scores"

    def check_options(self, options: Options) -> None:
        if options.max_error is not None:
            raise InputError(
                f"Scores are not right or wrong. Leave out {arg('max_error')}, or pass "
                f"{arg('budget')}."
            )

    def label(self, aggregator: Any, votes: Votes) -> pd.DataFrame:
        columns = {
            "item": votes.item_ids,
            "label": 0.0,
            "n_votes": votes.votes_per_item,
        }
        table = self._with_ratings(pd.DataFrame(columns), aggregator, votes)
        return table.round({"label": 6})

    def mark_certain(
        self, table: pd.DataFrame, rows: NDArray, aggregator: Any
    ) -> pd.DataFrame:
        return self._with_known_ratings(table, rows, aggregator)

    def differ(self, labels: NDArray, answers: NDArray, aggregator: Any) -> NDArray:
        return np.zeros(len(labels), bool)

    def choices(self, classes: NDArray) -> list[object]:
        return []

    def _verdict(self, plan: ReviewPlan, ratings: Ratings) -> Verdict:
        """Count the checked items' misses as they are, and the rest by the sample."""
        labelling, delta = plan.labelling, plan.options.delta
        n_labels, n_checked = labelling.n_labels, int(plan.checked.sum())
        given, known = (
            self.values(labels[plan.checked], labelling.aggregator)
            for labels in (labelling.delivered["label"], labelling.answers)
        )
        known_miss = float(np.nansum(np.abs(given - known))) / n_labels
        unchecked, error = 1 - n_checked / n_labels, ratings.mean_absolute_error
        labels, guess = counted(n_labels, "label"), _guess(ratings)
        headline, detail, estimate = guess.headline, guess.detail, None
        if not unchecked:
            estimate, detail = known_miss, ""
            headline = (
                f"All {labels} were checked, and miss by {estimate:.3g} on average."
            )
        elif error is not None:
            estimate, lower, upper = (
                known_miss + unchecked * each for each in vars(error).values()
            )
            headline = f"The {labels} miss the gold by about {estimate:.3g} on average."
            detail = (
                f"The approximate {confidence_level(delta)} interval is {lower:.3g} to "
                f"{upper:.3g}."
            )
        delivered = Delivered(
            measure="mean_absolute_error",
            upper=None if unchecked else estimate,
            estimate=estimate,
            certified=not unchecked,
            delta=delta,
            n_items=n_labels,
            n_checked=n_checked,
            n_proved_wrong=0,
        )
        subject = f"{labels}, with a mean of {ratings.mean:.3g}."
        advice = list(sampling_advice(labelling))
        return Verdict(subject, headline, detail, not unchecked, delivered, advice)

    def describe(self, labelling: Labelling, plan: ReviewPlan) -> Iterator[Section]:
        ratings = self._ratings(labelling, False)
        yield self._verdict(plan, ratings)
        yield Review.of(plan, has_bound=False)
        yield from self._groups(labelling)
        yield Agreement.of(labelling, "interval")
        yield ratings
