"""What the random sample says: the certified error, and the items to check."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._report import Audit, ClassErrors, Mistake, Range, Ratings, only_classes
from ..._utils import warn
from ...aggregation import Aggregator, BaseAggregator, MajorityVote, RatingAggregator
from ...audit import (
    Interval,
    audit_labels,
    audit_ratings,
    bias_warnings,
    certify,
    triage,
)
from ...bounds import ErrorBound, audit_error_bound
from ...exceptions import CrowdWarning
from ._labels import fit, rating_values
from ._questions import Question, usable

_RANDOM_SAMPLE = (
    "The bound assumes that the gold items are a random sample of all items, rightly "
    "labelled. A platform's control questions are not such a sample."
)


@dataclass(frozen=True)
class Lesson:
    """A model that part of the sample taught, and the rows left to test it."""

    aggregator: Aggregator
    tested: NDArray
    error: ErrorBound | None  # None for ratings, which are near or far


def pass_on(warnings: tuple[str, ...]) -> None:
    """Give a result's warnings to the console."""
    for text in warnings:
        warn(text, CrowdWarning)


def is_random(
    question: Question, table: pd.DataFrame, batches: Mapping[str, NDArray]
) -> bool:
    """Test the sample against the other items: by label, by doubt and by batch."""
    drawn = question.drawn
    if not drawn.any():
        return True
    sureness = table["confidence" if "confidence" in table else "rating"].to_numpy()
    labels = pd.factorize(table["label"])[0] if "confidence" in table else None
    if findings := bias_warnings(drawn, sureness, labels):
        pass_on(findings)
        return False
    for kind, batch in batches.items():
        if bias_warnings(drawn, None, pd.factorize(batch)[0]):
            warn(
                f"The sample does not cover {kind} alike, so it certifies nothing. "
                "Draw one from all the items, or run on those that it was drawn from.",
                CrowdWarning,
            )
            return False
    return True


def learn_from_gold(
    question: Question, aggregator: BaseAggregator, delta: float
) -> Lesson:
    """Let half of the sample teach a new fit."""
    votes, gold = question.votes, question.gold
    if isinstance(aggregator, RatingAggregator):
        rows = np.random.default_rng(0).permutation(np.flatnonzero(question.drawn))
        tested = np.isin(np.arange(len(votes)), rows[len(rows) // 2 :])
        answers = np.where(question.drawn & ~tested, gold, question.answers())
        return Lesson(fit(aggregator, votes, answers), tested, None)
    # An answer that nobody voted for cannot teach. Left blank, it counts as wrong.
    certificate = certify(
        aggregator,
        votes,
        only_classes(gold, votes.classes),
        drawn=question.drawn,
        known=usable(question.answers(), votes.classes),
        teach=0 if isinstance(aggregator, MajorityVote) else 0.5,
        delta=delta,
        random_state=0,
    )
    return Lesson(certificate.aggregator, certificate.tested, certificate.error)


def audit(
    question: Question,
    table: pd.DataFrame,
    expected: ErrorBound | None,
    delta: float,
    is_fair: bool,
    lesson: Lesson | None = None,
) -> Audit:
    """Audit labels that the sample had no part in or, with a lesson, its labels."""
    labels, gold = table["label"].to_numpy(object), question.gold
    answered, drawn = pd.notna(gold), question.drawn
    is_wrong = answered & (labels != gold)
    if lesson is not None and lesson.error is not None:
        error, assumptions = lesson.error, f"It rests on {lesson.error.assumptions}"
    else:
        # As text, since an answer that nobody voted for may be of another type.
        texts = labels.astype(str).astype(object)
        answers = np.where(is_wrong, gold.astype(str).astype(object), texts)
        error = audit_labels(
            texts,
            np.where(answered, answers, np.array(None)),
            drawn=drawn,
            expected=expected if is_fair else None,
            delta=delta,
        )
        # The binomial limit holds for later items from the same source too.
        is_right = (answered & ~is_wrong)[drawn]
        binomial = audit_error_bound(np.ones_like(is_right), is_right, delta=delta)
        error, assumptions = replace(error, upper=binomial.upper), _RANDOM_SAMPLE
    if bias_warnings(drawn, np.arange(len(drawn))):
        assumptions += (
            " The sample bunches in part of the ids: if items were added after it was "
            "drawn, it does not speak for them."
        )
    if is_fair:
        pass_on(error.warnings)
    tested = drawn if lesson is None else lesson.tested
    n_skipped = int(np.sum(tested & ~answered))
    n_items, n_wrong = error.n_items - n_skipped, (error.n_wrong or 0) - n_skipped

    rows = zip(table["item"][is_wrong], labels[is_wrong], gold[is_wrong], strict=True)
    by_class = pd.Series(is_wrong[answered]).groupby(gold[answered], sort=False)
    tally = by_class.agg(["size", "sum"])
    classes = question.votes.classes.tolist()
    order = [c for c in classes if c in tally.index]
    order += [c for c in tally.index if c not in classes]
    return Audit(
        upper=float(error.upper),
        estimate=float(error.estimate) if lesson else n_wrong / n_items,
        delta=delta,
        certified=is_fair and bool(error.certified),
        n_items=int(n_items),
        n_wrong=int(n_wrong),
        assumptions=assumptions,
        n_blank=int(np.sum(drawn & ~answered)),
        errors=sorted(
            (Mistake(*row) for row in rows), key=lambda m: order.index(m.gold)
        ),
        errors_by_class=[
            ClassErrors(c, *tally.loc[[c]].iloc[0].tolist()) for c in order
        ],
        n_taught=None if lesson is None else int(np.sum(drawn & ~lesson.tested)),
    )


def as_range(interval: Interval) -> Range:
    """Return an interval as the summary holds it."""
    return Range(*map(float, (interval.estimate, interval.lower, interval.upper)))


def rate(
    question: Question,
    table: pd.DataFrame,
    aggregator: RatingAggregator,
    tested: NDArray,
    delta: float,
) -> Ratings:
    """Sum up ratings, and measure them on the rows of the sample that did not teach."""
    typical_sd = float(table["rating_sd"].median())
    gold = np.where(tested, rating_values(aggregator, question.gold), np.nan)
    if np.isnan(gold).all():
        return Ratings(Range(float(table["rating"].mean())), typical_sd)
    given = rating_values(aggregator, table["label"].to_numpy(object))
    found = audit_ratings(given, gold, drawn=tested, delta=delta)
    pass_on(found.warnings)
    return Ratings(
        as_range(found.mean_score),
        typical_sd,
        as_range(found.mean_absolute_error),
        None if aggregator.scale_ == "scores" else as_range(found.within_one),
    )


def items_to_check(
    question: Question,
    table: pd.DataFrame,
    tested: NDArray,
    max_error: float,
    delta: float,
) -> tuple[NDArray, bool]:
    """Mark the items for experts, and tell if the promise is certified.

    The table's labels must owe nothing to the `tested` rows.
    """
    answered = pd.notna(question.gold)
    is_right = table["label"].to_numpy(object) == question.gold
    pool = tested | ~question.drawn
    found = triage(
        table["confidence"].to_numpy()[pool],
        np.where(answered & tested, is_right, np.nan)[pool],
        max_error=max_error,
        drawn=tested[pool],
        delta=delta,
    )
    pass_on(found.error.warnings)
    review = question.drawn & ~answered
    review[pool] |= found.review
    return review, bool(found.error.certified)
