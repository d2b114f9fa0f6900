"""The summary as the terminal shows it."""

from collections.abc import Iterator, Mapping

from .._utils import (
    confidence_level,
    counted,
    listed,
    percent,
    percent_up,
    quoted,
)
from ._summary import ClassifierSummary, Share, Summary
from ._words import (
    audit_finding,
    beats_guessing,
    classifier_lines,
    doubts,
    input_lines,
    label_counts,
    review_promise,
    shown_shares,
    steps_by_question,
    verdict,
    with_range,
)

_WORKERS_NAMED, _GROUPS_NAMED = 5, 15


def _error_lines(summary: Summary) -> Iterator[str]:
    level = confidence_level(summary.delta)
    if summary.ratings is not None:
        said = verdict(summary)
        yield f"{said.headline} {said.detail}"
        if summary.classes:
            yield f"Mean rating: {with_range(summary.ratings.mean, is_share=False)}."
    if (bound := summary.bound) is not None:
        if beats_guessing(bound.upper, summary):
            yield (
                f"Estimated error: {percent(bound.estimate)}, and at most "
                f"{percent_up(bound.upper)} with {level} confidence. Not a guarantee."
            )
            yield f"  Rests on: {bound.assumptions}"
        else:
            yield "Estimated error: the votes alone cannot tell."
        yield from (f"  Warning: {warning}" for warning in bound.warnings)
    if (audit := summary.audit) is not None:
        if audit.certified and not beats_guessing(audit.upper, summary):
            yield f"{verdict(summary).headline} It found {audit_finding(audit)}."
        elif audit.certified:
            yield (
                f"Certified error: at most {percent_up(audit.upper)} with {level} "
                f"confidence; {audit_finding(audit)}."
            )
            yield f"  {audit.assumptions}"
        else:
            yield f"Not certified, as the sample is not random: {audit_finding(audit)}."
    if summary.review is not None:
        yield review_promise(summary)


def _shares(shares: list[Share], signed: bool = False) -> str:
    return ", ".join(
        f"{'mean' if share.label is None else quoted(share.label, 40)} "
        + with_range(share, is_share=share.label is not None, signed=signed)
        for share in shown_shares(shares)
    )


def _share_lines(summary: Summary) -> Iterator[str]:
    level = f"approximate {confidence_level(summary.delta)} intervals"
    if shares := [(row.label, row.share) for row in summary.classes if row.share]:
        yield f"True shares, by the gold ({level}):"
        yield from (
            f"  {quoted(label)}: {with_range(share)}" for label, share in shares
        )
    if summary.groups:
        has_gold = any(group.n_gold for group in summary.groups)
        yield (
            f"By group ({level}):"
            if has_gold
            else "By group (of the labels; with --gold they get intervals):"
        )
        for group in summary.groups[:_GROUPS_NAMED]:
            yield (
                f"  {quoted(group.group)}, {counted(group.n_items, 'item')}: "
                f"{_shares(group.shares)}"
            )
        for pair in summary.differences[:_GROUPS_NAMED]:
            yield (
                f"  {quoted(pair.group)} minus {quoted(pair.other)}: "
                f"{_shares(pair.shares, True)}"
            )
        if len(summary.groups) > _GROUPS_NAMED:
            yield "  --report and --json list the rest."


def _worker_lines(summary: Summary) -> Iterator[str]:
    if summary.doubtful_workers is None or not (summary.n_workers and summary.n_votes):
        return
    # A fall is news, so it is named first.
    workers = sorted(summary.doubtful_workers, key=lambda worker: not worker.worse)
    yield f"Doubtful workers: {len(workers):,}."
    for worker in workers[:_WORKERS_NAMED]:
        yield (
            f"  {quoted(worker.worker)} {doubts(worker)} "
            f"({counted(worker.n_votes, 'vote')})"
        )
    if len(workers) > _WORKERS_NAMED:
        yield "  --workers, --report and --json list the rest."
    if summary.panel:
        yield summary.panel


def _question_lines(summary: Summary) -> Iterator[str]:
    yield from input_lines(summary)
    yield f"Gave {label_counts(summary)}"
    if summary.n_unlike_majority is not None and summary.n_votes:
        yield (
            f"Labels that differ from majority vote: {summary.n_unlike_majority:,}. "
            f"Ties: {summary.n_ties:,}."
        )
    if summary.n_items_without_votes and not isinstance(summary, ClassifierSummary):
        yield (
            "Items with no vote, given the commonest label: "
            f"{summary.n_items_without_votes:,}."
        )
    yield from _error_lines(summary)
    yield from classifier_lines(summary)
    yield from _share_lines(summary)
    yield from _worker_lines(summary)


def summary_lines(summaries: Mapping[str, Summary]) -> Iterator[str]:
    """Yield the lines that the command prints; what all questions share, once."""
    sections = {name: list(_question_lines(s)) for name, s in summaries.items()}
    if len(sections) == 1:
        yield from next(iter(sections.values()))
    else:
        notes = [
            {line for line in lines if line.startswith(("  Rests on", "  Warning"))}
            for lines in sections.values()
        ]
        shared = set.intersection(*notes)
        for name, lines in sections.items():
            yield f"Question {quoted(name)}"
            yield from (f"  {line}" for line in lines if line not in shared)
        if shared:
            yield "On every question's estimate:"
            yield from sorted(shared)
    for step, names in steps_by_question(summaries).items():
        yield f"Next, for {listed(names, 3)}: {step}" if names else f"Next: {step}"
