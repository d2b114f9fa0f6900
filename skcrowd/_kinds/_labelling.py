"""Votes on one question, the labels made of them, and what their kind must say."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._report import Section
from .._utils import counted, warn
from .._votes import Votes
from ..aggregation._protocol import Aggregator
from ..io import VoteFile
from ..io._names import named_column
from ._base import Kind
from ._options import Options

_MAX_PANEL = 25


def only_classes(answers: NDArray, classes: NDArray) -> NDArray:
    """Put None in place of the answers that are not among the classes."""
    is_class = pd.Series(answers, dtype=object).isin(classes.tolist())
    return np.where(is_class, answers, np.array(None))


def with_values(
    table: pd.DataFrame, rows: NDArray, values: Mapping[str, object]
) -> pd.DataFrame:
    """Return a table with new values in these rows of some columns."""
    columns = dict(table.items())
    for name, value in values.items():
        columns[name] = table[name].to_numpy(copy=True)
        columns[name][rows] = value
    return pd.DataFrame(columns, table.index, copy=False)


def is_checked(labels: pd.DataFrame) -> NDArray:
    """Mark the rows of a table of labels whose label was given, and not inferred."""
    return labels["source"].isin(["gold", "known", "correction"]).to_numpy()


@dataclass(frozen=True)
class Question:
    """One question's input. Arrays have an entry an item, and None where unknown."""

    file: VoteFile
    controls: NDArray  # the fit uses them
    known: NDArray  # the fit uses them, and they replace the label
    corrections: NDArray  # they replace the label
    gold: NDArray  # a random sample, which certifies
    drawn: NDArray  # the sample's rows, blank ones too

    @property
    def votes(self) -> Votes:
        return self.file.votes

    @property
    def panel_size(self) -> int:
        """The number of workers, if the same few judge most items; or else 0."""
        n_workers = int(np.count_nonzero(self.votes.votes_per_worker))
        n_cells = np.count_nonzero(self.votes.votes_per_item) * n_workers
        is_full = self.votes.n_votes >= n_cells / 2
        return n_workers if 1 < n_workers <= _MAX_PANEL and is_full else 0

    def column(self, name: str, option: str) -> pd.Series:
        """Return the column of the items that an option names."""
        kept = self.file.item_data
        return kept[named_column(kept, name, option)]

    def without_sample(self) -> "Question":
        """Return the same as if there were no gold."""
        nothing = np.full(len(self.gold), None, object)
        return replace(self, gold=nothing, drawn=np.zeros(len(nothing), bool))

    def answers_for_fit(self) -> NDArray:
        """Return the answers that a fit may use, which are none of the sample's."""
        given = np.where(pd.notna(self.known), self.known, self.controls)
        given[self.drawn] = None
        return given


@dataclass(frozen=True)
class Totals:
    """Counts over all the votes, of which a cluster fetches only some."""

    n_items: int
    n_items_without_votes: int
    votes_per_class: NDArray
    n_unfetched: int = 0
    unfetched_labels: pd.Series | None = None  # how many each class has
    n_unfetched_ties: int = 0

    @classmethod
    def of(cls, votes: Votes) -> "Totals":
        n_without = int(np.sum(votes.votes_per_item == 0))
        return cls(len(votes), n_without, votes.votes_per_class)


@dataclass(frozen=True)
class Labelling:
    """One question's labels, from the model's own to those delivered."""

    options: Options
    question: Question
    kind: "VoteKind"
    aggregator: Aggregator
    totals: Totals
    typical: NDArray  # the rows that stand for all the items
    initial: pd.DataFrame  # they owe the sample nothing, so it can measure them
    refitted: pd.DataFrame  # the same, unless part of the sample was learned from
    tested: NDArray  # the rest of the sample
    delivered: pd.DataFrame  # with the checked answers in place
    is_random: bool  # whether the sample passes for random

    @property
    def n_labels(self) -> int:
        return len(self.delivered) + self.totals.n_unfetched

    @property
    def is_certifiable(self) -> bool:
        return self.is_random and bool(self.tested.any())

    @property
    def sampled(self) -> Question:
        """The question, with its gold only if that is a random sample."""
        return self.question if self.is_random else self.question.without_sample()

    @cached_property
    def answers(self) -> NDArray:
        """Every right label that is known, whether or not it was put in place."""
        question, labels = self.question, self.delivered["label"]
        is_given, is_saved = is_checked(self.delivered), is_checked(self.initial)
        rows = is_saved & pd.notna(question.gold)
        if n_refuted := np.sum(self.initial["label"][rows] != question.gold[rows]):
            warn(
                f"The sample contradicts {counted(n_refuted, 'answer')} that the saved "
                "model holds, so none of those counts as checked."
            )
            is_given = is_given & (
                ~is_saved | pd.notna(question.known) | pd.notna(question.corrections)
            )
        answers = question.gold.copy()
        answers[is_given] = labels[is_given].to_numpy(object)
        return answers

    @cached_property
    def label_counts(self) -> pd.Series:
        """How many items got each label."""
        counts = self.delivered["label"].value_counts(sort=False)
        if self.totals.unfetched_labels is None:
            return counts
        return counts.add(self.totals.unfetched_labels, fill_value=0)

    def is_wrong(self, table: pd.DataFrame) -> NDArray:
        """Mark the labels of a table that are known to be wrong."""
        rows, wrong = pd.notna(self.answers), np.zeros(len(table), bool)
        labels = table["label"][rows].to_numpy(object)
        wrong[rows] = self.kind.differ(labels, self.answers[rows], self.aggregator)
        return wrong

    def least_confident(self) -> NDArray:
        """Return the rows, from the most doubtful label to the least."""
        uncertainty = self.kind.uncertainty(self.delivered)
        return np.argsort(-uncertainty.to_numpy(), kind="stable")


@dataclass(frozen=True)
class VoteKind(Kind, ABC):
    """Judgements that are one value for an item, and so fit in `Votes`."""

    aggregator: Any  # not yet fitted, unless it was saved

    @abstractmethod
    def label(self, aggregator: Any, votes: Votes) -> pd.DataFrame:
        """Return each item's label, with what the model knows of it."""

    @abstractmethod
    def mark_certain(
        self, table: pd.DataFrame, rows: NDArray, aggregator: Any
    ) -> pd.DataFrame:
        """Make the other columns agree with labels that were given in these rows."""

    @abstractmethod
    def usable(self, answers: NDArray, classes: NDArray) -> NDArray:
        """Put None in place of the answers that a fit cannot take."""

    @abstractmethod
    def differ(self, labels: NDArray, answers: NDArray, aggregator: Any) -> NDArray:
        """Tell which labels their right answers prove wrong."""

    @abstractmethod
    def uncertainty(self, table: pd.DataFrame) -> pd.Series:
        """Return the column by which items are listed, the highest first."""

    @abstractmethod
    def choices(self, classes: NDArray) -> list[object]:
        """Return the answers that a sheet offers."""

    @abstractmethod
    def describe(self, labelling: Labelling, plan: Any) -> Iterable[Section]:
        """Give the verdict, and then the sections on the labels."""

    def check_options(self, options: Options) -> None:
        """Refuse what makes no sense for this kind."""

    def gold_for(self, answers: NDArray, classes: NDArray) -> NDArray | None:
        """Return answers as an estimator's ``gold``: None if it can take none."""
        kept = self.usable(answers, classes)
        return kept if pd.notna(kept).any() else None

    def with_answers(
        self, table: pd.DataFrame, answers: NDArray, source: str, aggregator: Any
    ) -> pd.DataFrame:
        """Replace the labels of the items whose answer is given."""
        given = pd.notna(answers)
        if not given.any():
            return table
        labels = np.where(given, answers, table["label"].to_numpy(object))
        column = pd.Series(labels, table.index).infer_objects()
        if table["label"].dtype.kind == "i" and column.dtype.kind == "f":
            column = column.astype(int) if (column % 1 == 0).all() else column
        sources = np.where(given, source, table["source"].to_numpy(object))
        table = table.assign(label=column, source=sources)
        return self.mark_certain(table, given, aggregator)
