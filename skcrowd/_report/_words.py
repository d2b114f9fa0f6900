"""The sentences that the terminal and the page share."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .._utils import (
    confidence_level,
    counted,
    listed,
    percent,
    percent_up,
    quoted,
    shortened,
)
from ..bounds import NEARLY_GUESSING
from ._summary import Audit, ClassifierSummary, Range, Share, Summary, Worker

FLAGS = ["spammer", "adversary", "copy", "laggard", "worse"]

_CLASSES_NAMED = 8


@dataclass(frozen=True)
class Verdict:
    """How wrong the labels are, and how sure that is."""

    headline: str
    detail: str
    certified: bool = False


def with_range(
    value: Range | Share, *, is_share: bool = True, signed: bool = False
) -> str:
    """Return "12.0% (9.1% to 15.3%)", or the estimate alone if it has no interval."""
    style = ("+" if signed else "") + (".1%" if is_share else ".3g")
    if value.lower is None:
        return format(value.estimate, style)
    return f"{value.estimate:{style}} ({value.lower:{style}} to {value.upper:{style}})"


def doubts(worker: Worker) -> str:
    """Say what is doubtful in a worker. Without gold, that is only disagreement."""
    by_gold = worker.basis == "gold"
    fall = "has got worse"
    if worker.accuracy_before is not None:
        fall += f": {percent(worker.accuracy)}, from {percent(worker.accuracy_before)}"
    texts = {
        fall: worker.worse,
        "is near chance on the gold"
        if by_gold
        else "agrees with the others only by chance": worker.spammer,
        "votes against the gold"
        if by_gold
        else "votes against the rest": worker.adversary,
        "is far below the others on the gold"
        if by_gold
        else "disagrees with the others far more than most": worker.laggard,
        f"votes in step with {shortened(worker.copy_of)}": worker.copy,
    }
    return "; ".join(text for text, applies in texts.items() if applies)


def beats_guessing(upper: float, summary: Summary) -> bool:
    """Tell whether a bound on the error says anything."""
    # Guessing the commonest class is a fair rival, unless the others are rare.
    commonest = max(row.n_items for row in summary.classes) / summary.n_labels
    return upper < NEARLY_GUESSING * max(1 - commonest, 0.5)


def audit_finding(audit: Audit) -> str:
    """Say what the sample showed."""
    n_wrong, items = f"{audit.n_wrong:,} wrong of", counted(audit.n_items, "gold item")
    if audit.n_taught is None:
        text = f"{n_wrong} {items} that the fit did not see"
    else:
        text = (
            f"{n_wrong} {items} that tested the model; {audit.n_taught:,} others "
            "taught it"
        )
    if audit.n_blank:
        text += f", and {counted(audit.n_blank, 'blank row')} counted as wrong"
    return text


def _audit_verdict(audit: Audit, summary: Summary) -> Verdict:
    level, found = (
        confidence_level(audit.delta),
        f"The check found {audit_finding(audit)}.",
    )
    if not audit.certified:
        return Verdict(
            "The checked items are not a random sample, so they certify nothing.", found
        )
    if not beats_guessing(audit.upper, summary):
        return Verdict("The check cannot show that the labels beat guessing.", found)
    return Verdict(
        f"At most {percent_up(audit.upper)} of the labels are wrong.",
        f"That is certified with {level} confidence. {found}",
        certified=True,
    )


def verdict(summary: Summary) -> Verdict:
    """Answer how wrong the labels are. A bound worse than guessing is no answer."""
    level = confidence_level(summary.delta)
    if summary.audit is not None:
        return _audit_verdict(summary.audit, summary)
    if (ratings := summary.ratings) is not None:
        if ratings.mean_absolute_error is None:
            return Verdict(
                f"A typical rating is uncertain by about {ratings.typical_sd:.2g}.",
                "This is not a guarantee: it leaves out any error that the workers "
                "share.",
            )
        error = ratings.mean_absolute_error
        detail = (
            f"The approximate {level} interval is {error.lower:.3g} to "
            f"{error.upper:.3g}."
        )
        if ratings.within_one is not None:
            detail += f" Within one grade: {with_range(ratings.within_one)}."
        return Verdict(
            f"The ratings miss the gold by {error.estimate:.3g} on average.", detail
        )

    bound, subject = summary.bound, "labels"
    no_guarantee = (
        "This is an estimate from the votes alone, and not a guarantee: it cannot see "
        "a mistake that the workers share."
    )
    if isinstance(summary, ClassifierSummary) and summary.n_predicted:
        scores, subject = summary.cross_validation, "labels from votes"
        if scores is None:
            return Verdict(
                "Nothing here tells how many labels are wrong.", "No item was checked."
            )
        if beats_guessing(scores.error_bound, summary):
            no_guarantee = (
                f"Of the model's labels, at most {percent_up(scores.error_bound)}. "
                f"{no_guarantee}"
            )
        else:
            no_guarantee = (
                f"The votes cannot tell how good the model's labels are. {no_guarantee}"
            )
    if bound is None or not beats_guessing(bound.upper, summary):
        return Verdict(
            f"The votes alone cannot tell how many {subject} are wrong.",
            "The workers agree too little, or on too few items.",
        )
    return Verdict(
        f"About {percent(bound.estimate)} of the {subject} are likely wrong, and at "
        f"most {percent_up(bound.upper)} with {level} confidence.",
        no_guarantee,
    )


def _rating_advice(order: list[object]) -> str:
    flags = "--aggregator rating"
    if any(isinstance(grade, str) for grade in order):
        flags += " --order " + shlex.join(map(str, order))
    return f"The labels look like grades or scores. To count near misses, pass {flags}."


def _next_steps(summary: Summary) -> Iterator[str]:
    """Yield what to do next, most pressing first."""
    audit, ratings = summary.audit, summary.ratings
    if summary.review is not None and summary.review.n_items:
        yield (
            f"Have experts check the {counted(summary.review.n_items, 'item')} marked "
            "in the column 'review', and pass their answers as --known."
        )
    if audit is None and (ratings is None or ratings.mean_absolute_error is None):
        yield (
            "To know the error for sure, draw a random sample with 'skcrowd sample', "
            "check it, and pass it as --gold."
        )
    elif audit is not None and not audit.certified:
        yield "Draw a random sample with 'skcrowd sample', and check all of it."
    elif audit is not None:
        if audit.n_blank:
            yield "Fill in the sample's blank rows, for a tighter bound."
        is_classifier = isinstance(summary, ClassifierSummary)
        if (
            audit.errors
            and audit.n_taught is None
            and not (is_classifier or summary.since_saved)
        ):
            yield (
                "Pass --learn-from-gold to correct the errors that the check found, "
                "and to learn from them. The bound then rests on half of the sample."
            )
    if summary.doubtful_workers:
        yield (
            "Read the doubtful workers' answers, and leave out any that you distrust "
            "with --exclude-worker."
        )
    if summary.suggested_order is not None:
        yield _rating_advice(list(summary.suggested_order))


def label_counts(summary: Summary) -> str:
    """Say how many labels there are, and of which classes."""
    total = counted(summary.n_labels, "label")
    if not summary.classes and summary.ratings:
        return (
            f"{total}, with a mean of "
            f"{with_range(summary.ratings.mean, is_share=False)}."
        )
    classes = summary.classes
    if len(classes) > _CLASSES_NAMED:
        classes = sorted(classes, key=lambda row: -row.n_items)
    counts = [
        f"{row.n_items:,} {quoted(row.label, 40)}" for row in classes[:_CLASSES_NAMED]
    ]
    if len(classes) > _CLASSES_NAMED:
        counts.append(f"and {len(classes) - _CLASSES_NAMED:,} more classes")
    return f"{total}: {', '.join(counts)}."


def input_lines(summary: Summary) -> Iterator[str]:
    """Yield what was read, dropped and learned from."""
    if not summary.n_votes:
        return
    source = f"{summary.format} format"
    if summary.question:
        source += f", question {quoted(summary.question)}"
    voters = (
        "with no names"
        if summary.n_workers is None
        else f"by {counted(summary.n_workers, 'worker')}"
    )
    yield (
        f"Read {counted(summary.n_votes, 'vote')} {voters} on "
        f"{counted(summary.n_items, 'item')} ({source})."
    )
    # A column of the role's own name needs no mention.
    roles = [
        f"{role} is {quoted(name)}"
        for role, name in summary.vote_columns.items()
        if role != name
    ]
    if roles:
        yield f"Columns: {', '.join(roles)}."
    dropped = ", ".join(f"{n:,} ({why})" for why, n in summary.dropped.items())
    yield f"Dropped: {dropped or 'nothing'}."
    if summary.n_control_items:
        yield f"Learned from {counted(summary.n_control_items, 'control question')}."
    if summary.n_known:
        yield f"Known answers in place of the votes' labels: {summary.n_known:,}."
    if (since := summary.since_saved) is not None:
        yield (
            f"Since the model was saved: {counted(since.n_new_items, 'new item')}, "
            f"{counted(since.n_new_workers, 'new worker')}, and "
            f"{counted(since.n_changed, 'earlier label')} changed by new votes or "
            "answers."
        )


def classifier_lines(summary: Summary) -> Iterator[str]:
    """Yield what the classifier learned from, and how it did."""
    if not isinstance(summary, ClassifierSummary):
        return
    for kind, names in summary.columns.items():
        if names and kind != "unused":
            yield f"{kind.capitalize()} columns: {listed(names, 5)}."
    if (scores := summary.cross_validation) is None:
        yield (
            f"The saved model labelled {counted(summary.n_predicted, 'item')} from "
            "their features."
        )
        return
    yield (
        f"Trained on {counted(summary.n_trained, 'item')}, and labelled "
        f"{summary.n_predicted:,} more from their features."
    )
    if summary.n_refined is not None:
        yield f"Labels from votes that the features changed: {summary.n_refined:,}."
    yield (
        f"Agreement with held-out votes: {percent(scores.agreement)} (mean of "
        f"{scores.n_folds} folds)."
    )
    yield (
        f"The model's error, with {confidence_level(scores.delta)} confidence: at most "
        f"{percent_up(scores.error_bound)}."
    )
    yield f"  {scores.assumptions}"


def review_promise(summary: Summary) -> str:
    """Say what checking the marked items buys."""
    assert summary.review is not None
    review, level = summary.review, confidence_level(summary.delta)
    promise = f"at most {percent(review.max_error)} of the labels stay wrong"
    if not review.certified:
        return f"The sample cannot promise that {promise}."
    if not review.n_items:
        return f"With no more checking, {promise}, with {level} confidence."
    return (
        f"Once experts check {counted(review.n_items, 'item')}, {promise}, with "
        f"{level} confidence."
    )


def shown_shares(shares: list[Share]) -> list[Share]:
    """Of two classes, one says it all."""
    return shares[1:] if len(shares) == 2 else shares[:_CLASSES_NAMED]


def steps_by_question(summaries: Mapping[str, Summary]) -> dict[str, list[str]]:
    """Return each next step once, with its questions unless it is for them all."""
    steps: dict[str, list[str]] = {}
    for name, summary in summaries.items():
        for step in _next_steps(summary):
            steps.setdefault(step, []).append(name)
    return {
        s: [] if len(names) == len(summaries) else names for s, names in steps.items()
    }
