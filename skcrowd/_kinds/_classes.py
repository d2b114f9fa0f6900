"""Votes for one of several classes."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._report import Section
from .._votes import Votes
from ..io._label_table import label_table
from ._labelling import Labelling, VoteKind, only_classes, with_values
from ._review import ReviewPlan
from ._sections import (
    Agreement,
    Audit,
    ClassCounts,
    Estimate,
    Groups,
    LabelPlots,
    Review,
    class_quantities,
    guess_from_votes,
    verdict_on_labels,
)


class Classes(VoteKind):
    """A label is right or wrong, and each class gets a score."""

    name = "classes"
    levels: ClassVar[tuple[str, ...]] = ("nominal",)  # of Krippendorff's alpha

    def label(self, aggregator: Any, votes: Votes) -> pd.DataFrame:
        proba = aggregator.predict_proba(votes)
        classes = aggregator.classes_
        return label_table(votes.item_ids, classes, proba, votes.votes_per_item)

    def mark_certain(
        self, table: pd.DataFrame, rows: NDArray, aggregator: Any
    ) -> pd.DataFrame:
        certain: dict[str, object] = {"confidence": 1.0, "tie": False}
        labels = table["label"].to_numpy(object)[rows]
        certain |= {f"score_{c}": labels == c for c in aggregator.classes_.tolist()}
        return with_values(table, rows, certain)

    def usable(self, answers: NDArray, classes: NDArray) -> NDArray:
        return only_classes(answers, classes)

    def differ(self, labels: NDArray, answers: NDArray, aggregator: Any) -> NDArray:
        return np.not_equal(labels, answers)

    def uncertainty(self, table: pd.DataFrame) -> pd.Series:
        return -table["confidence"]

    def choices(self, classes: NDArray) -> list[object]:
        return list(classes.tolist())

    def describe(self, labelling: Labelling, plan: ReviewPlan) -> Iterator[Section]:
        counts = ClassCounts.of(labelling)
        agreement = Agreement.of_classes(labelling, *self.levels)
        estimate = Estimate.of(labelling)
        bound = estimate.bound if estimate else None
        guess = guess_from_votes(plan, bound, agreement)
        yield verdict_on_labels(plan, str(counts), guess)
        yield Review.of(plan)
        yield counts
        if labelling.options.group:
            yield Groups.of(labelling, class_quantities(labelling))
        yield agreement
        if labelling.question.drawn.any():
            # The votes say nothing of labels from features, so nothing is refuted.
            is_by_votes = labelling.options.features is None
            yield Audit.of(labelling, bound if is_by_votes else None)
        if estimate:
            yield estimate
        yield LabelPlots(labelling, bound)


class OrderedClasses(Classes):
    """Grades, where the user chose a model that takes them for classes."""

    name = "grades"
    levels = ("ordinal", "nominal")
