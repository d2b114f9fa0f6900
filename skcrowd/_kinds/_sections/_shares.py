"""Each class's share of the items, or the mean rating, overall and by group."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._report import Block, Column, Heading, Paragraph, Section, Table
from ..._stats import Interval
from ..._utils import arg, confidence_level, counted, quoted, shortened
from ...audit import difference_interval, mean_interval, share_interval
from ...exceptions import InputError
from .._labelling import Labelling

_MAX_GROUPS = 100
# Of more groups, each is compared with the largest only.
_MAX_PAIRED_GROUPS = 6
# A sample tells nothing of so many shares.
_MAX_CLASSES = 50
CLASSES_NAMED, _GROUPS_NAMED = 8, 15


@dataclass(frozen=True)
class Quantity:
    """Being in a class or, with no label, the rating: item by item."""

    label: object
    given: NDArray  # by the labels
    scores: NDArray
    gold: NDArray
    drawn: NDArray

    def _has_gold(self, rows: NDArray | slice) -> bool:
        return not np.isnan(self.gold[rows]).all()

    def share(self, value: Interval) -> "Share":
        return Share(self.label, value)

    def mean(self, rows: NDArray | slice, delta: float) -> Interval:
        if not self._has_gold(rows):
            return Interval.point(self.given[rows].mean())
        interval = mean_interval if self.label is None else share_interval
        scores, gold, drawn = self.scores[rows], self.gold[rows], self.drawn[rows]
        return interval(scores, gold, drawn=drawn, delta=delta)

    def difference(self, one: NDArray, other: NDArray, delta: float) -> Interval:
        if not (self._has_gold(one) and self._has_gold(other)):
            means = self.mean(one, delta), self.mean(other, delta)
            return Interval.point(means[0].estimate - means[1].estimate)
        return difference_interval(
            *(self.scores[one], self.gold[one], self.scores[other], self.gold[other]),
            drawn_a=self.drawn[one],
            drawn_b=self.drawn[other],
            delta=delta,
        )


def tally(counts: Mapping[Any, int]) -> str:
    """Return the first few labels with their counts, such as "9 'cat', 2 'dog'"."""
    named = [f"{n:,} {quoted(label)}" for label, n in counts.items()]
    if len(named) > CLASSES_NAMED:
        named[CLASSES_NAMED:] = ["and more"]
    return ", ".join(named)


def all_classes(labelling: Labelling) -> list[object]:
    """Return the voted classes, and then those that only checked answers name."""
    answers = labelling.answers[pd.notna(labelling.answers)]
    return list(dict.fromkeys([*labelling.question.votes.classes.tolist(), *answers]))


def class_quantities(labelling: Labelling) -> list[Quantity]:
    """Return a quantity for each class, from labels that owe the sample nothing."""
    question, table = labelling.sampled, labelling.initial
    classes, answered = all_classes(labelling), pd.notna(question.gold)
    return [
        Quantity(
            label,
            (labelling.delivered["label"] == label).to_numpy(float),
            np.asarray(table.get(f"score_{label}", np.zeros(len(table)))),
            np.where(answered, question.gold == label, np.nan),
            question.drawn,
        )
        for label in (classes if len(classes) <= _MAX_CLASSES else [])
    ]


def intervals_note(delta: float) -> Paragraph:
    """Say what the brackets in a table are."""
    level = confidence_level(delta)
    text = f"In brackets are approximate {level} intervals, each taken by itself."
    return Paragraph(text, is_quiet=True)


@dataclass(frozen=True)
class Share:
    """A class's share, or the difference of two; with no label, a mean rating."""

    label: object
    value: Interval

    def shown(self, sign: str = "") -> str:
        return format(self.value, sign + (".3g" if self.label is None else ".1%"))


@dataclass(frozen=True)
class Group:
    """The items that have one value of the group's column."""

    group: str
    n_items: int
    n_gold: int
    shares: list[Share]


@dataclass(frozen=True)
class Difference:
    """One group's shares less another's."""

    group: str
    other: str
    shares: list[Share]


def _group_rows(values: pd.Series) -> dict[str, NDArray]:
    """Return the rows of each group, in the order of their names."""
    groups = values.groupby(values.to_numpy(object)).indices
    if len(groups) > _MAX_GROUPS:
        raise InputError(
            f"{arg('group')} is {quoted(values.name)}, which has {len(groups):,} "
            f"values; the limit is {_MAX_GROUPS}. Name a column of systems or batches."
        )
    return {str(name) or "(blank)": groups[name] for name in sorted(groups)}


def _telling(shares: list[Share]) -> list[Share]:
    """Of two classes, one says it all."""
    return shares[1:] if len(shares) == 2 else shares[:CLASSES_NAMED]


def _listed(shares: list[Share], sign: str = "") -> str:
    return ", ".join(
        f"{'mean' if each.label is None else quoted(each.label)} {each.shown(sign)}"
        for each in _telling(shares)
    )


@dataclass(frozen=True)
class Groups(Section):
    """Each group's shares or mean rating, and the groups' differences."""

    groups: list[Group]
    differences: list[Difference]
    delta: float

    @classmethod
    def of(
        cls, labelling: Labelling, column: str, quantities: Sequence[Quantity]
    ) -> "Groups":
        question, delta = labelling.sampled, labelling.options.delta
        rows = _group_rows(question.column(column, "group"))
        pairs = list(combinations(rows, 2))
        if len(rows) > _MAX_PAIRED_GROUPS:
            largest = max(rows, key=lambda name: len(rows[name]))
            pairs = [(name, largest) for name in rows if name != largest]

        groups = [
            Group(
                name,
                len(own),
                int(pd.notna(question.gold[own]).sum()),
                [q.share(q.mean(own, delta)) for q in quantities],
            )
            for name, own in rows.items()
        ]
        differences = [
            Difference(
                a,
                b,
                [q.share(q.difference(rows[a], rows[b], delta)) for q in quantities],
            )
            for a, b in pairs
        ]
        return cls(groups, differences, delta)

    @property
    def _has_gold(self) -> bool:
        return any(group.n_gold for group in self.groups)

    def lines(self) -> Iterator[str]:
        if self._has_gold:
            yield f"By group (approximate {confidence_level(self.delta)} intervals):"
        else:
            yield "By group (of the labels; with --gold they get intervals):"
        for group in self.groups[:_GROUPS_NAMED]:
            size = counted(group.n_items, "item")
            yield f"  {quoted(group.group)}, {size}: {_listed(group.shares)}"
        for pair in self.differences[:_GROUPS_NAMED]:
            names = f"{quoted(pair.group)} minus {quoted(pair.other)}"
            yield f"  {names}: {_listed(pair.shares, '+')}"
        if len(self.groups) > _GROUPS_NAMED:
            yield "  --report and --json list the rest."

    def json(self) -> Mapping[str, object]:
        def flat(row: Group | Difference) -> dict[str, object]:
            shares = [s.value.to_dict() | {"label": s.label} for s in row.shares]
            return vars(row) | {"shares": shares}

        return {
            "groups": [flat(group) for group in self.groups],
            "differences": [flat(pair) for pair in self.differences],
        }

    def blocks(self) -> Iterator[Block]:
        groups, pairs = self.groups, self.differences
        rows = [[share.shown() for share in _telling(each.shares)] for each in groups]
        rows += [[share.shown("+") for share in _telling(p.shares)] for p in pairs]
        titles = [
            "Mean rating" if share.label is None else shortened(share.label)
            for share in _telling(groups[0].shares)
        ]
        names = [each.group for each in groups]
        names += [f"{pair.group} minus {pair.other}" for pair in pairs]
        gaps = [""] * len(pairs)
        yield Heading("By group")
        yield Table(
            [
                Column("Group", names),
                *(
                    Column(title, [row[place] for row in rows], "range")
                    for place, title in enumerate(titles)
                ),
                Column("Items", [f"{g.n_items:,}" for g in groups] + gaps, "number"),
                Column("Checked", [f"{g.n_gold:,}" for g in groups] + gaps, "number"),
            ]
        )
        if self._has_gold:
            yield intervals_note(self.delta)
