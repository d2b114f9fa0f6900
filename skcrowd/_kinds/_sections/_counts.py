"""How many labels each class got."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._report import Block, Column, Heading, Paragraph, Section, Table
from ..._stats import Interval
from ..._utils import confidence_level, counted, percent, quoted, top_classes
from ...io._label_table import tie_counts
from .._labelling import Labelling
from ._agreement import has_overlap
from ._shares import CLASSES_NAMED, all_classes, class_quantities, intervals_note, tally


@dataclass(frozen=True)
class ClassCount:
    """How often a class was voted for and given, and its true share by the gold."""

    label: object
    n_votes: int
    n_items: int
    share: Interval | None = None
    n_ties: int = 0  # that went to it


def _n_unlike_majority(labelling: Labelling) -> int:
    """Count the labels that another class outvotes."""
    votes = labelling.question.votes
    is_top = top_classes(votes.class_counts())
    chosen = pd.Index(votes.classes).get_indexer(labelling.delivered["label"])
    is_unlike = ~is_top[np.arange(len(votes)), chosen] | (chosen < 0)
    return int(np.sum(is_unlike & (votes.votes_per_item > 0)))


@dataclass(frozen=True)
class ClassCounts(Section):
    """The labels by class, with each class's true share where gold tells it."""

    classes: list[ClassCount]
    n_labels: int
    n_unlike_majority: int | None
    n_ties: int
    n_from_prior: int
    delta: float
    has_majority: bool  # whether any item has two voters

    @classmethod
    def of(cls, labelling: Labelling) -> "ClassCounts":
        table, totals = labelling.delivered, labelling.vote_totals
        delta, is_whole = labelling.options.delta, labelling.is_whole
        shares = {}
        if labelling.is_certifiable and is_whole:
            quantities = class_quantities(labelling)
            shares = {each.label: each.mean(slice(None), delta) for each in quantities}
        voted = labelling.question.votes.classes.tolist()
        n_votes = dict(zip(voted, totals.votes_per_class.tolist(), strict=True))
        n_items = labelling.label_counts.to_dict()
        ties = tie_counts(table)
        if labelling.cluster:
            ties = ties.add(labelling.cluster.tie_counts, fill_value=0)
        n_ties = ties.to_dict()
        classes = [
            ClassCount(
                c,
                n_votes.get(c, 0),
                int(n_items.get(c, 0)),
                shares.get(c),
                int(n_ties.get(c, 0)),
            )
            for c in all_classes(labelling)
        ]
        n_from_prior = int((table["source"] == "prior").sum())
        return cls(
            classes,
            labelling.n_labels,
            _n_unlike_majority(labelling) if is_whole else None,
            int(ties.sum()),
            n_from_prior if is_whole else totals.n_items_without_votes,
            delta,
            has_overlap(labelling.question.votes),
        )

    @property
    def is_appendix(self) -> bool:
        # With no gold, the top of the page has said it all.
        return not any(row.share for row in self.classes)

    def __str__(self) -> str:
        classes = self.classes
        if len(classes) > CLASSES_NAMED:
            classes = sorted(classes, key=lambda row: -row.n_items)
        counts = [
            f"{row.n_items:,} {quoted(row.label)}" for row in classes[:CLASSES_NAMED]
        ]
        if len(classes) > CLASSES_NAMED:
            counts.append(f"and {len(classes) - CLASSES_NAMED:,} more classes")
        return f"{counted(self.n_labels, 'label')}: {', '.join(counts)}."

    def _oddities(self) -> Iterator[str]:
        if self.n_unlike_majority is not None and self.has_majority:
            yield (
                f"Labels that differ from majority vote: {self.n_unlike_majority:,}. "
                f"Ties: {self.n_ties:,}."
            )
        if ties := {row.label: row.n_ties for row in self.classes if row.n_ties}:
            yield f"The ties went to these labels: {tally(ties)}."
        if n_items := self.n_from_prior:
            yield f"Items with no vote, given the commonest label: {n_items:,}."

    def lines(self) -> Iterator[str]:
        yield f"Gave {self}"
        yield from self._oddities()
        if shares := [row for row in self.classes if row.share]:
            level = confidence_level(self.delta)
            yield f"True shares, by the gold (approximate {level} intervals):"
            yield from (f"  {quoted(row.label)}: {row.share:.1%}" for row in shares)

    def json(self) -> Mapping[str, object]:
        keys = ("classes", "n_labels", "n_unlike_majority", "n_ties")
        return {key: getattr(self, key) for key in keys}

    def blocks(self) -> Iterator[Block]:
        rows = self.classes
        shares = [f"{row.share:.1%}" for row in rows if row.share]
        given = [percent(row.n_items / self.n_labels) for row in rows]
        yield Heading("The classes")
        yield Table(
            [
                Column("Class", [row.label for row in rows]),
                *(
                    [Column("True share, by the gold", shares, "range")]
                    if shares
                    else []
                ),
                Column("Share of labels", given, "number"),
                Column("Labels", [f"{row.n_items:,}" for row in rows], "number"),
                Column("Votes", [f"{row.n_votes:,}" for row in rows], "number"),
            ]
        )
        if shares:
            yield intervals_note(self.delta)
        yield from map(Paragraph, self._oddities())
