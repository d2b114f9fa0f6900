"""Audit grades and scores, where a near miss is not a plain error."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._stats import Interval
from .._utils import (
    MISSING,
    arg,
    check_fraction,
    check_number,
    factorize,
    locate,
    preview,
    unique_ids,
)
from .._votes import check_index_order, index_of
from ..exceptions import InputError
from ._estimate import Scale
from ._exact import fewest_marked, most_marked
from ._intervals import Evidence, read_mean
from ._sample import Sample, read_numbers


@dataclass(frozen=True)
class RatingAudit:
    """How far ratings are from the gold, and what the mean rating really is.

    Attributes
    ----------
    mean_absolute_error : Interval
        The mean distance of all the ratings from the right ones. Approximate.
    within_one : Interval
        The share of the ratings that miss by one grade or less. Exact.
    mean_score : Interval
        The mean of the right ratings, as from :func:`mean_interval`. Approximate.

    Examples
    --------
    >>> from skcrowd.audit import audit_ratings
    >>> print(audit_ratings([1, 3, 5, 5], [1, 2, 3, 5]))
    Mean absolute error: 0.75 (0.75 to 0.75)
    Within one grade: 0.75 (0.75 to 0.75)
    Mean score: 2.75 (2.75 to 2.75)
    """

    mean_absolute_error: Interval
    within_one: Interval
    mean_score: Interval

    @property
    def warnings(self) -> tuple[str, ...]:
        """Signs that the sample is not random, or not complete."""
        return self.mean_score.warnings

    def __str__(self) -> str:
        parts = {
            "Mean absolute error": self.mean_absolute_error,
            "Within one grade": self.within_one,
            "Mean score": self.mean_score,
        }
        lines = [f"{name}: {part:.3g}" for name, part in parts.items()]
        return "\n".join(lines + [f"Warning: {text}" for text in self.warnings])


def _as_numbers(name: str, ratings: ArrayLike, order: ArrayLike | None) -> NDArray:
    """Give named grades their place in the order, from 1; leave numbers alone."""
    found, codes = factorize(ratings, f"values of {name}")
    if found.dtype.kind in "biuf" or not len(found):
        return read_numbers(name, ratings)
    if order is None:
        raise InputError(
            f"{arg(name)} holds the grades {preview(found)}. Pass {arg('order')} with "
            "all the grades, from lowest to highest."
        )
    places = locate(found, unique_ids(order, "order"))
    if (places == MISSING).any():
        raise InputError(
            f"{arg(name)} holds {preview(found[places == MISSING])}, which "
            f"{arg('order')} lacks. List all the grades there."
        )
    return np.where(codes == MISSING, np.nan, places[codes] + 1)


def _exact_share(is_close: NDArray, sample: Sample, delta: float) -> Interval:
    n_items, n_drawn = len(is_close), int(sample.drawn.sum())
    n_close, n_answered = int(is_close.sum()), int(sample.answered.sum())
    n_perhaps = n_close + n_drawn - n_answered
    return Interval(
        lower=fewest_marked(n_close, n_drawn, n_items, delta / 2) / n_items,
        estimate=n_close / n_answered,
        upper=most_marked(n_perhaps, n_drawn, n_items, delta / 2) / n_items,
        delta=delta,
        n_items=n_answered,
    )


def audit_ratings(
    ratings: ArrayLike,
    gold: ArrayLike,
    *,
    order: ArrayLike | None = None,
    grade: float = 1.0,
    drawn: ArrayLike | None = None,
    delta: float = 0.05,
) -> RatingAudit:
    """Measure grades or scores against a random sample of right ones.

    Parameters
    ----------
    ratings : array-like of shape (n_items,)
        Every item's grade or score, made without the sample.
    gold : array-like of shape (n_items,)
        The right ratings of a random sample, with None or NaN elsewhere.
    order : array-like, default=None
        Grades that are words, from lowest to highest. They count as 1, 2, 3 and so on.
        By default, the order of an ordered Categorical.
    grade : float, default=1.0
        The distance that counts as one grade.
    drawn : mask or row numbers, default=None
        The rows of the sample, if some were left blank. The intervals allow for any
        answer to those.
    delta : float, default=0.05
        For each interval, the chance that the truth lies outside.

    Returns
    -------
    RatingAudit
        The mean absolute error, the share within one grade, and the mean score.

    Examples
    --------
    >>> from skcrowd.audit import audit_ratings
    >>> ratings = ["fair", "good", "good", "good"] * 250
    >>> gold = ["poor", "poor", "good", "good"] * 25 + [None] * 900
    >>> print(audit_ratings(ratings, gold, order=["poor", "fair", "good"]))
    Mean absolute error: 0.75 (0.603 to 0.913)
    Within one grade: 0.75 (0.659 to 0.827)
    Mean score: 2 (1.85 to 2.16)
    """
    check_fraction("delta", delta)
    check_number("grade", grade, minimum=0)
    for given in (ratings, gold):
        dtype = getattr(given, "dtype", None)
        if order is None and getattr(dtype, "ordered", False):
            order = getattr(dtype, "categories", None)
    numbers = _as_numbers("ratings", ratings, order)
    evidence = read_mean(numbers, _as_numbers("gold", gold, order), drawn)
    check_index_order(gold, index_of(ratings), "gold", "the ratings")
    sample, scale = evidence.sample, evidence.scale
    misses = np.abs(evidence.values - evidence.scores)

    # A blank row may miss by the whole scale; otherwise go by the misses seen.
    worst = scale.high - scale.low if sample.blank.any() else np.nanmax(misses)
    no_scores = np.zeros(len(misses))
    distance = Evidence(no_scores, misses, sample, Scale(0.0, max(worst, grade)))
    mean_score = evidence.interval(delta, generalize=False)
    error = distance.interval(delta, generalize=False)
    within_one = _exact_share(np.round(misses, 9) <= grade, sample, delta)
    return RatingAudit(
        replace(error, warnings=mean_score.warnings),
        replace(within_one, warnings=mean_score.warnings),
        mean_score,
    )
