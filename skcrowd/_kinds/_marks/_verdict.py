"""The verdict on spans, boxes or text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._report import Verdict
from ..._stats import Interval
from ..._utils import confidence_level, counted, percent
from ...audit import MarkAudit
from ...audit._sample import bias_warnings
from .._sections import Delivered

_RATE = "word_error_rate"
_SAMPLE = (
    "To know the error, draw a random sample of the items with 'skcrowd sample'{}, "
    "check all of it, and pass it as --gold."
)


@dataclass(frozen=True)
class Measured:
    """What the gold found."""

    intervals: dict[str, Interval]
    rule: str  # by which an answer is right
    n_wrong_items: int

    @classmethod
    def of(cls, audit: MarkAudit, rule: str) -> Self:
        intervals = {n: getattr(audit, n) for n in ("precision", "recall", "f1")}
        return cls(intervals, rule, audit.n_wrong_items)


@dataclass(frozen=True)
class DeliveredMarks(Delivered):
    """The error is the word error rate, or one less F1. Its limits are two-sided."""

    rule: str | None = None
    precision: Interval | None = None
    recall: Interval | None = None
    f1: Interval | None = None
    word_error_rate: Interval | None = None


def unchecked_verdict(
    kind: str, subject: str, items: pd.DataFrame, is_marked: pd.Series, delta: float
) -> Verdict:
    """Say how far the workers agree, and promise nothing."""
    measure = _RATE if kind == "text" else "one_minus_f1"
    delivered = DeliveredMarks(measure, None, None, False, delta, len(items), 0, 0)
    # Items that nobody marked would all count as full agreement.
    compared = items["disagreement"][is_marked & (items["n_workers"] > 1)]
    item = "item" if is_marked.all() else "marked item"
    headline, detail = f"No {item} has a second worker, so nothing shows the error.", ""
    if len(compared):
        headline = (
            f"On the average {item}, the workers' "
            f"{'words' if kind == 'text' else kind} agree "
            f"{percent(1 - compared.mean())} with the consensus."
        )
        detail = "That is not its accuracy: mistakes that they share do not show."
    return Verdict(subject, headline, detail, False, delivered, [_SAMPLE.format("")])


def _figure(name: str, value: Interval, is_exact: bool) -> str:
    name = "F1" if name == "f1" else name.replace("_", " ")
    if np.isnan(value.estimate):
        return f"{name} unknown"
    return f"{name} {value.estimate if is_exact else value:.1%}"


def verdict_by_gold(
    subject: str,
    measured: Measured,
    items: pd.DataFrame,
    drawn: NDArray,
    n_unfilled: int,
    delta: float,
) -> Verdict:
    """Give the gold's figures, for all the items if the sample is filled and random."""
    n_checked, is_whole = int(drawn.sum()), bool(drawn.all())
    # The filled part of a random sample need not be random.
    is_random = not (
        n_unfilled or bias_warnings(drawn, items["disagreement"].to_numpy())
    )
    ranges = {
        name: interval if is_random else Interval.point(interval.estimate)
        for name, interval in measured.intervals.items()
    }
    figures = [_figure(name, value, is_whole) for name, value in ranges.items()]
    found, f1 = ", ".join(figures[:2]), "".join(f" {each}." for each in figures[2:])
    counts = (
        f"Counted {measured.rule}.{f1} Of {counted(n_checked, 'checked item')}, "
        f"{measured.n_wrong_items:,} had a mistake."
    )
    headline, advice = f"{found[0].upper()}{found[1:]}.", []
    if n_unfilled:
        headline = (
            f"The gold is blank for {counted(n_unfilled, 'item')} that the workers "
            "marked, so it certifies nothing."
        )
        detail = f"On the filled items alone: {found}. {counts}"
        advice = [
            "Fill in the whole sample, with 'none' for an item that has no marks."
        ]
    elif not is_random:
        headline = "The checked items are not a random sample, so they certify nothing."
        detail = f"On them alone: {found}. {counts}"
        advice = [_SAMPLE.format(" and a new --seed")]
    elif is_whole:
        detail = f"{counts} Every item was checked."
    else:
        detail = (
            f"{counts} The intervals are approximate, at {confidence_level(delta)}, "
            "and rest on those items being a random sample, rightly checked."
        )
    if error := measured.intervals.get(_RATE):
        measure, upper, estimate = _RATE, error.upper, error.estimate
    else:
        right = measured.intervals["f1"]
        measure, upper, estimate = "one_minus_f1", 1 - right.lower, 1 - right.estimate
    delivered = DeliveredMarks(
        measure,
        upper if is_random else None,
        estimate if is_random else None,
        is_random,
        delta,
        len(items),
        n_checked,
        measured.n_wrong_items,
        measured.rule,
        **ranges,
    )
    return Verdict(subject, headline, detail, is_random, delivered, advice)
