"""The one verdict, on the labels as they are written."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._report import Verdict
from ..._utils import confidence_level, counted, percent, percent_up
from ...bounds import ErrorBound
from ...bounds._caveats import NEARLY_GUESSING
from .._labelling import Labelling, is_checked
from .._review import ReviewPlan
from ._agreement import Agreement

_NO_GUARANTEE = "Not a guarantee: mistakes that the workers share come on top."


@dataclass(frozen=True)
class Delivered:
    """The error of the labels as written. `upper` is None where nothing bounds it."""

    measure: str
    upper: float | None
    estimate: float | None
    certified: bool
    delta: float
    n_items: int
    n_checked: int
    n_proved_wrong: int


@dataclass(frozen=True)
class Guess:
    """What can be said with no random sample."""

    headline: str
    detail: str
    estimate: float | None = None


def _beats_guessing(error: float, labelling: Labelling) -> bool:
    """Tell whether an error rate says anything."""
    # Guessing the commonest class is a fair rival, unless the others are rare.
    commonest = labelling.label_counts.max() / labelling.n_labels
    return error < NEARLY_GUESSING * max(1 - commonest, 0.5)


def guess_from_votes(
    plan: ReviewPlan, bound: ErrorBound | None, agreement: Agreement
) -> Guess:
    """Say what the workers' disagreement suggests, and promise nothing."""
    labelling = plan.labelling
    n_predicted = int((labelling.delivered["source"] == "model").sum())
    subject = (
        "labels from votes" if n_predicted else counted(labelling.n_labels, "label")
    )
    rest = ""
    if n_predicted:
        rest = f" Only a random sample can tell of the {n_predicted:,} from features."
    if bound is None:
        return Guess("Nothing here tells how many labels are wrong.", rest.strip())
    estimate = None
    finding = f"The votes alone cannot tell how many of the {subject} are wrong."
    caveat = "The workers agree too little, or on too few items."
    if _beats_guessing(bound.upper, labelling):
        n_unchecked = labelling.n_labels - int(plan.checked.sum())
        n_wrong = bound.estimate * n_unchecked + int(plan.proved_wrong.sum())
        estimate = n_wrong / labelling.n_labels
        finding = (
            f"The workers' disagreement suggests that about {percent(estimate)} of the "
            f"{subject} are wrong."
        )
        caveat = _NO_GUARANTEE
    if n_predicted:
        estimate = None
    n_workers = labelling.question.panel_size
    if not n_workers or agreement.alpha is None:
        return Guess(finding, caveat + rest, estimate)
    # A few judges can all be fooled alike, and then their agreement misleads most.
    return Guess(
        f"The {n_workers} workers' agreement is {agreement.alpha:.2f} (0 is chance, 1 "
        "is perfect). To know the error, check a random sample.",
        f"{finding} {caveat}{rest}",
        estimate,
    )


def sampling_advice(labelling: Labelling) -> Iterator[str]:
    """Say how to get a sample that certifies, if there is none."""
    question, options = labelling.question, labelling.options
    if pd.notna(labelling.answers).sum() == labelling.n_labels:
        return
    if labelling.is_certifiable:
        if (question.drawn & pd.isna(labelling.answers)).any():
            yield "Fill in the sample's blank rows, for a tighter bound."
        return
    command = "skcrowd sample" + (" --features" if options.features is not None else "")
    # The same seed would give the rows that were checked, or refused, before.
    is_again = question.drawn.any() or is_checked(labelling.initial).any()
    yield (
        f"To know the error, draw a random sample of all the items with '{command}'"
        f"{' and a new --seed' if is_again else ''}, check all of it, and pass it as "
        "--gold."
    )


def _advice(plan: ReviewPlan) -> Iterator[str]:
    labelling, options = plan.labelling, plan.options
    if plan.is_done and not plan.proved_wrong.any():
        return
    yield from sampling_advice(labelling)
    is_under_review = plan.marked is not None and np.any(plan.marked & ~plan.checked)
    if (n_wrong := int(plan.proved_wrong.sum())) and not is_under_review:
        yield (
            f"To put right the {counted(n_wrong, 'label')} that the sample proved "
            "wrong, pass its file as --corrections too."
        )
    can_mark = labelling.is_certifiable and not options.scheduler
    if can_mark and plan.marked is None and plan.errors_left()[0]:
        yield (
            "For a lower bound, let --max-error SHARE or --budget N mark items for "
            "experts, and write their sheet with --review."
        )


def _certified_words(plan: ReviewPlan, delivered: Delivered) -> tuple[str, str]:
    labelling, labels = plan.labelling, counted(delivered.n_items, "label")
    n_wrong = delivered.n_proved_wrong
    if delivered.n_checked == delivered.n_items:
        found = f"{n_wrong:,} ({percent(plan.upper)})" if n_wrong else "none"
        verb = "are" if n_wrong > 1 else "is"
        return f"All {labels} were checked, and {found} of them {verb} wrong.", ""
    claim = (
        f"at most {percent_up(plan.upper)} of the {labels} are wrong, with "
        f"{confidence_level(delivered.delta)} confidence."
    )
    detail = (
        f"The best estimate is {percent(delivered.estimate or 0)}. This rests on "
        f"{delivered.n_checked:,} checked items being right, and on "
        f"{labelling.tested.sum():,} of them being a random sample."
    )
    if delivered.n_checked <= labelling.tested.sum():
        detail = (
            f"The best estimate is {percent(delivered.estimate or 0)}. This rests on a "
            f"random sample of {labelling.tested.sum():,}, rightly checked."
        )
    if _beats_guessing(plan.upper, labelling):
        return f"Certified error: {claim}", detail
    headline = "The sample cannot show that the labels beat guessing."
    return headline, f"It certifies only that {claim} {detail}"


def verdict_on_labels(plan: ReviewPlan, subject: str, guess: Guess) -> Verdict:
    """Answer how many delivered labels are wrong; `guess` serves with no gold."""
    labelling, n_labels = plan.labelling, plan.labelling.n_labels
    n_checked, n_wrong = int(plan.checked.sum()), int(plan.proved_wrong.sum())
    likely = plan.errors_left()[1]
    estimate = guess.estimate if likely is None else (likely + n_wrong) / n_labels
    delivered = Delivered(
        measure="error_rate",
        upper=plan.upper if n_checked else None,
        estimate=None if estimate is None else min(estimate, plan.upper),
        certified=likely is not None,
        delta=labelling.options.delta,
        n_items=n_labels,
        n_checked=n_checked,
        n_proved_wrong=n_wrong,
    )
    if delivered.certified:
        headline, detail = _certified_words(plan, delivered)
    elif labelling.question.drawn.any():
        headline = "The checked items are not a random sample, so they certify nothing."
        detail = f"Nobody has checked {n_labels - n_checked:,} of the labels."
    else:
        headline, detail = guess.headline, guess.detail
        if n_checked:
            detail += f" Nobody has checked {n_labels - n_checked:,} of the labels."
    if n_wrong:
        detail += (
            f" The sample proved {counted(n_wrong, 'label')} wrong; without "
            "--corrections no label is changed."
        )
    advice = list(_advice(plan))
    return Verdict(
        subject, headline, detail.strip(), delivered.certified, delivered, advice
    )
