"""The error of the model's own labels: by the sample, and by the votes alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..._report import Block, Bullets, Column, Folded, Paragraph, Section, Table
from ..._utils import counted, percent, warn
from ...audit._labels import bound_after_refit, refutal_warnings
from ...bounds import ErrorBound, audit_error_bound, label_error_bound
from ...bounds._crowd import panel_size
from ...exceptions import CrowdWarning
from .._labelling import Labelling
from ._agreement import NO_OVERLAP, Agreement, has_overlap
from ._shares import all_classes
from ._verdict import Guess, beats_guessing

_RANDOM_SAMPLE = "The gold is taken for a random sample of all items, rightly labelled."
_OTHER_GOLD = "The gold is no random sample, so it may not speak for the other items."


@dataclass(frozen=True)
class Estimate(Section):
    """What the votes alone suggest of the error of their labels."""

    bound: ErrorBound
    is_shown: bool  # gold, if there is any, speaks in its place

    @classmethod
    def of(cls, labelling: Labelling) -> "Estimate | None":
        votes = labelling.question.votes
        rows = labelling.typical & (labelling.initial["source"] != "model").to_numpy()
        if not votes.votes_per_item[rows].any() or not has_overlap(votes):
            return None
        # This model would misjudge the labels that an earlier one gave.
        is_old = rows & (
            labelling.earlier.is_superseded if labelling.earlier else False
        )
        own = rows & ~is_old if votes.votes_per_item[rows & ~is_old].any() else rows
        voted, delta = votes if own.all() else votes[own], labelling.options.delta
        bound = label_error_bound(labelling.model, voted, delta=delta)
        if (is_old := is_old & ~labelling.checked).any():
            risk = np.where(is_old, 1 - labelling.initial["confidence"], bound.estimate)
            estimate = float(risk[rows & ~labelling.checked].mean())
            bound = replace(bound, estimate=estimate, upper=max(bound.upper, estimate))
        return cls(bound, not labelling.is_certifiable)

    def notes(self) -> Iterator[str]:
        if self.is_shown:
            yield from (f"Warning: {warning}" for warning in self.bound.warnings)

    def json(self) -> Mapping[str, object]:
        keys = ("upper", "estimate", "delta", "certified", "assumptions", "warnings")
        return {"bound": {key: getattr(self.bound, key) for key in keys}}

    def blocks(self) -> Iterator[Block]:
        if self.is_shown:
            text = f"What the votes tell of the error rests on {self.bound.assumptions}"
            yield from (Paragraph(text, is_quiet=True), Bullets(self.bound.warnings))


def guess_from_votes(
    labelling: Labelling, bound: ErrorBound | None, agreement: Agreement
) -> Guess:
    """Say what the workers' disagreement suggests, and promise nothing."""
    n_labels = labelling.n_labels
    subject, rest = counted(n_labels, "label"), ""
    if n_predicted := int((labelling.delivered["source"] == "model").sum()):
        subject = "labels from votes"
        rest = f" Only a random sample can tell of the {n_predicted:,} from features."
    if bound is None:
        if not n_predicted:
            return NO_OVERLAP
        return Guess("Nothing here tells how many labels are wrong.", rest.strip())
    estimate = None
    finding = f"The votes alone cannot tell how many of the {subject} are wrong."
    caveat = "The workers agree too little, or on too few items."
    if beats_guessing(bound.upper, labelling):
        n_unchecked = n_labels - int(labelling.checked.sum())
        share = bound.estimate * n_unchecked / n_labels
        estimate = None if n_predicted else share
        finding = (
            f"The workers' disagreement suggests that about {percent(share)} of the "
            f"{subject} are wrong."
        )
        caveat = "Not a guarantee: mistakes that the workers share come on top."
    n_workers = panel_size(labelling.question.votes)
    if not n_workers or agreement.alpha is None:
        return Guess(finding, caveat + rest, estimate)
    # A few judges can all be fooled alike, and then their agreement misleads most.
    return Guess(
        f"The {n_workers} workers' agreement is {agreement.alpha:.2f} (0 is chance, 1 "
        "is perfect). To know the error, check a random sample.",
        f"{finding} {caveat}{rest}",
        estimate,
    )


@dataclass(frozen=True)
class Mistake:
    """A label that the sample proved wrong."""

    item: object
    label: object
    gold: object


@dataclass(frozen=True)
class ClassErrors:
    """How the sample's items of one true class fared."""

    label: object
    n_items: int
    n_wrong: int


@dataclass(frozen=True)
class Audit(Section):
    """The sample against the model's labels; only `upper` takes blanks for wrong."""

    upper: float
    estimate: float
    delta: float
    certified: bool
    n_items: int
    n_wrong: int
    assumptions: str
    n_blank: int
    errors: list[Mistake]
    errors_by_class: list[ClassErrors]
    n_taught: int | None = None  # with `learn_from_gold`, the rows that were fitted

    @classmethod
    def of(cls, labelling: Labelling, expected: ErrorBound | None) -> "Audit":
        question, table = labelling.question, labelling.initial
        gold, drawn, delta = question.gold, question.drawn, labelling.options.delta
        answered = pd.notna(gold)
        is_wrong = answered & (labelling.loss(table) > 0)
        warnings = question.sample.blank_warnings()
        if expected is not None:
            sizes = int(is_wrong.sum()), int(drawn.sum()), labelling.n_labels
            warnings += refutal_warnings(expected, *sizes)
        for text in warnings if labelling.is_random else ():
            warn(text, CrowdWarning)
        # The binomial limit holds for later items from the same source too.
        is_right = (answered & ~is_wrong)[drawn]
        binomial = audit_error_bound(np.ones_like(is_right), is_right, delta=delta)
        classes = all_classes(labelling)
        wrong = table[is_wrong]
        mistakes = map(Mistake, wrong["item"], wrong["label"], gold[is_wrong])
        outcomes = (
            (label, is_wrong[answered][gold[answered] == label]) for label in classes
        )
        audit = cls(
            upper=float(binomial.upper),
            estimate=float(is_wrong.sum() / answered.sum()),
            delta=delta,
            certified=labelling.is_random,
            n_items=int(answered.sum()),
            n_wrong=int(is_wrong.sum()),
            assumptions=_RANDOM_SAMPLE if labelling.is_random else _OTHER_GOLD,
            n_blank=int(np.sum(drawn & ~answered)),
            errors=sorted(mistakes, key=lambda each: classes.index(each.gold)),
            errors_by_class=[
                ClassErrors(label, len(own), int(own.sum()))
                for label, own in outcomes
                if len(own)
            ],
        )
        if labelling.options.learn_from_gold:
            return audit._after_refit(labelling)
        return audit

    def _after_refit(self, labelling: Labelling) -> "Audit":
        """Bound the refitted labels with the gold in place, as `certify` does."""
        sample, tested = labelling.question.sample, labelling.tested
        is_wrong = sample.answered & (labelling.loss(labelling.refitted) > 0)
        is_fitted = sample.drawn & ~tested
        bound = bound_after_refit(is_wrong, sample, is_fitted, self.delta)
        return replace(
            self,
            upper=bound.upper,
            estimate=bound.estimate,
            n_items=int(np.sum(tested & sample.answered)),
            n_wrong=int(np.sum(tested & is_wrong)),
            n_taught=int(is_fitted.sum()),
        )

    def __str__(self) -> str:
        text = f"{self.n_wrong:,} wrong of {counted(self.n_items, 'gold item')} "
        text += "that the fit did not see"
        if self.n_taught:
            text += f"; it learned from {self.n_taught:,} others"
        if self.n_blank:
            text += f", and {counted(self.n_blank, 'blank row')} counted as wrong"
        return text

    def lines(self) -> Iterator[str]:
        yield f"The model's labels, before any correction: {self}."

    def json(self) -> Mapping[str, object]:
        return {"audit": self}

    def blocks(self) -> Iterator[Block]:
        yield Paragraph(" ".join([*self.lines(), self.assumptions]))
        if not self.errors:
            return
        rows = self.errors_by_class
        yield Table(
            [
                Column("True class", [row.label for row in rows]),
                Column("Checked", [f"{row.n_items:,}" for row in rows], "number"),
                Column("Labelled wrongly", [f"{r.n_wrong:,}" for r in rows], "number"),
            ]
        )
        mistakes = [
            Column("Item", [each.item for each in self.errors]),
            Column("Gold", [each.gold for each in self.errors]),
            Column("Labelled as", [each.label for each in self.errors]),
        ]
        title = f"The {counted(len(self.errors), 'error')}, item by item"
        yield Folded(title, [Table(mistakes)])
