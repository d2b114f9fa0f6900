"""Each class's share of the items, overall and by group."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._report import Difference, Group, Label, Range, Share
from ..._utils import arg, quoted
from ...aggregation import Aggregator, gives_scores, is_rating_model
from ...audit import difference_interval, mean_interval, share_interval
from ...exceptions import InputError
from ._audit import as_range
from ._labels import rating_values
from ._questions import Question

MAX_GROUPS = 100
# Of more groups, each is compared with the largest only.
_MAX_PAIRED_GROUPS = 6
# A sample tells nothing of so many shares.
_MAX_CLASSES = 50


@dataclass(frozen=True)
class _Quantity:
    """Being in a class or, with no label, the rating: item by item."""

    label: Label | None
    given: NDArray  # by the labels
    scores: NDArray
    gold: NDArray
    drawn: NDArray

    def has_gold(self, rows: NDArray) -> bool:
        return not np.isnan(self.gold[rows]).all()

    def mean(self, rows: NDArray, delta: float) -> Range:
        if not self.has_gold(rows):
            return Range(float(self.given[rows].mean()))
        interval = mean_interval if self.label is None else share_interval
        scores, gold, drawn = self.scores[rows], self.gold[rows], self.drawn[rows]
        return as_range(interval(scores, gold, drawn=drawn, delta=delta))

    def difference(self, one: NDArray, other: NDArray, delta: float) -> Range:
        if not (self.has_gold(one) and self.has_gold(other)):
            return Range(
                self.mean(one, delta).estimate - self.mean(other, delta).estimate
            )
        interval = difference_interval(
            *(self.scores[one], self.gold[one], self.scores[other], self.gold[other]),
            drawn_a=self.drawn[one],
            drawn_b=self.drawn[other],
            delta=delta,
        )
        return as_range(interval)


def _classes(question: Question, table: pd.DataFrame) -> list[_Quantity]:
    classes, answered = question.votes.classes.tolist(), pd.notna(question.gold)
    return [
        _Quantity(
            label,
            (table["label"] == label).to_numpy(float),
            table[f"score_{label}"].to_numpy(),
            np.where(answered, question.gold == label, np.nan),
            question.drawn,
        )
        for label in (classes if len(classes) <= _MAX_CLASSES else [])
    ]


def class_shares(
    question: Question, table: pd.DataFrame, aggregator: Aggregator, delta: float
) -> dict[Label | None, Range]:
    """Return each class's true share, from labels that the sample did not teach."""
    if gives_scores(aggregator) or not question.drawn.any():
        return {}
    rows = np.arange(len(table))
    return {each.label: each.mean(rows, delta) for each in _classes(question, table)}


def group_rows(values: pd.Series) -> dict[str, NDArray]:
    """Return the rows of each group, in the order of their names."""
    groups = values.groupby(values.to_numpy(object)).indices
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"{arg('group')} is {quoted(values.name)}, which has {len(groups):,} "
            f"values; the limit is {MAX_GROUPS}. Name a column of systems or batches."
        )
    return {str(name) or "(blank)": groups[name] for name in sorted(groups)}


def compare_groups(
    question: Question,
    table: pd.DataFrame,
    aggregator: Aggregator,
    groups: dict[str, NDArray],
    delta: float,
) -> tuple[list[Group], list[Difference]]:
    """Return each group's shares or mean rating, and the groups' differences."""
    if is_rating_model(aggregator):
        ratings, gold = (
            table["rating"].to_numpy(),
            rating_values(aggregator, question.gold),
        )
        quantities = [_Quantity(None, ratings, ratings, gold, question.drawn)]
    else:
        quantities = _classes(question, table)
    pairs = list(combinations(groups, 2))
    if len(groups) > _MAX_PAIRED_GROUPS:
        largest = max(groups, key=lambda name: len(groups[name]))
        pairs = [(name, largest) for name in groups if name != largest]
    by_group = [
        Group(
            name,
            len(rows),
            int(pd.notna(question.gold[rows]).sum()),
            [Share(q.label, **vars(q.mean(rows, delta))) for q in quantities],
        )
        for name, rows in groups.items()
    ]
    differences = [
        Difference(
            one,
            other,
            [
                Share(q.label, **vars(q.difference(groups[one], groups[other], delta)))
                for q in quantities
            ],
        )
        for one, other in pairs
    ]
    return by_group, differences
