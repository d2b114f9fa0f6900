"""Turn ordered labels into numbers, and move scores to the gold's scale."""

from collections.abc import Callable
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import least_squares

from .._utils import arg, factorize, preview
from .._votes import Votes, encode_gold
from ..exceptions import InputError

# The model of grades costs the cube of their number for each worker.
MAX_GRADES = 25
# A scale from 0 to 10 is the longest that people use as grades.
_MAX_STEPS = 10
# This share of the votes may miss the grades, and so may one vote among ten or more.
_STRAY_SHARE, _VOTES_FOR_ONE_STRAY = 0.02, 10
# How far the gold's scale is expected to lie from the crowd's: the offset as a share
# of the votes' spread, and the slope from 1. They matter with under about 20 gold.
_OFFSET_PRIOR, _SLOPE_PRIOR = 0.5, 0.25
# Fitting two numbers to noise gains less than this in chi-squared 19 times in 20.
_GAIN_BY_CHANCE = 6.0


class _Rated(Protocol):
    """What `gold_values` reads of a fitted rating model."""

    classes_: NDArray
    values_: NDArray
    scale_: str
    missing_values: object


def are_values(classes: NDArray) -> bool:
    """Tell whether the classes are numbers that rise."""
    return classes.dtype.kind in "biuf" and bool((classes[:-1] < classes[1:]).all())


def class_values(votes: Votes) -> NDArray:
    """Return the number of each class: itself, or its place in the order from 1."""
    if are_values(votes.classes):
        return votes.classes.astype(float)
    if not votes.ordered:
        raise InputError(
            f"Ratings are numbers or ordered grades; got {preview(votes.classes)}. "
            f"Give the votes an {arg('order')} that lists them from lowest to highest."
        )
    return np.arange(1.0, len(votes.classes) + 1)


def find_grades(votes: Votes) -> NDArray | None:
    """Mark the classes that are grades; None if the votes are scores.

    Grades were given an order, or are at most 11 evenly spaced numbers. A few stray
    votes, such as one 7.5 among whole numbers, are no grades and change nothing.
    """
    values, n_votes = class_values(votes), votes.votes_per_class
    if len(values) > MAX_GRADES:
        return None
    if votes.ordered or len(values) == 1:
        return np.ones(len(values), bool)
    n_strays = max(_STRAY_SHARE * votes.n_votes, votes.n_votes >= _VOTES_FOR_ONE_STRAY)
    # Classes with equally many votes are all common or all rare.
    common = values[(n_votes <= n_votes[:, None]) @ n_votes > n_strays]
    steps = [np.diff(each).min() for each in (common, values) if len(each) > 1]
    for step in [1, *steps]:
        places = (values - common[0]) / step
        is_grade = np.isclose(places, places.round())
        if np.ptp(places[is_grade]).round() > _MAX_STEPS:
            is_grade &= (common[0] <= values) & (values <= common[-1])
        is_short = np.ptp(places[is_grade]).round() <= _MAX_STEPS
        if is_short and is_grade.sum() > 1 and n_votes[~is_grade].sum() <= n_strays:
            return is_grade
    return None


def rating_scale(votes: Votes) -> Literal["grades", "scores"]:
    """Tell what `RatingAggregator(scale="auto")` takes votes for, without a fit."""
    return "scores" if find_grades(votes) is None else "grades"


def gold_values(aggregator: _Rated, gold: ArrayLike | None, n_items: int) -> NDArray:
    """Return each item's gold as a number, NaN where it is unknown.

    Where the votes are numbers, gold may be any number, such as a mean of experts.
    """
    if gold is None:
        return np.full(n_items, np.nan)
    classes, values = aggregator.classes_, aggregator.values_
    found, _ = factorize(gold, "gold labels", aggregator.missing_values)
    if are_values(found) and (are_values(classes) or aggregator.scale_ == "scores"):
        classes, values = found, found.astype(float)
    codes = encode_gold(gold, n_items, classes, aggregator.missing_values)
    return np.append(values, np.nan)[codes]  # `MISSING` picks the last


def fit_anchor(
    predict: Callable[[float, float], NDArray], gold: NDArray, spread: float
) -> tuple[float, float]:
    """Find the offset and slope with which `predict` meets the gold, by ridge."""
    design = np.c_[np.ones(len(gold)), predict(0.0, 1.0)]
    misses = gold - design @ np.linalg.lstsq(design, gold, rcond=None)[0]
    # Add one imaginary gold item that is missed by the whole spread, so that a few
    # lucky matches do not make the noise look small.
    noise = np.sqrt((misses @ misses + spread**2) / max(len(gold) - 1, 1))

    def residuals(scaled: NDArray) -> NDArray:
        return np.r_[(predict(*unscaled(scaled)) - gold) / noise, scaled]

    def unscaled(scaled: NDArray) -> tuple[float, float]:
        offset, slope = scaled * [_OFFSET_PRIOR * spread, _SLOPE_PRIOR]
        return float(offset), float(1 + slope)

    best = least_squares(residuals, np.zeros(2), jac="3-point")
    # James-Stein shrinkage: keep only the part of the correction that exceeds chance.
    gain = np.square(residuals(np.zeros(2))).sum() - 2 * best.cost
    return unscaled(best.x * (1 - _GAIN_BY_CHANCE / max(gain, _GAIN_BY_CHANCE)))


def undiluted_slope(slope: float, scores: NDArray, gold: NDArray) -> float:
    """Return the slope nearest to 1 that noise in the scores could have lowered so.

    Noise flattens a regression, by a factor of at most its squared correlation. The
    flatter line is nearer on each item, but pulls the means of groups together.
    """
    if abs(slope) >= 1 or not np.ptp(scores) or not np.ptp(gold):
        return slope
    return slope / max(np.corrcoef(scores, gold)[0, 1] ** 2, abs(slope))
