"""Turn ordered labels into numbers, and move scores to the gold's scale."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import least_squares

from .._utils import arg, factorize, preview
from .._votes import Votes, encode_gold
from ..exceptions import InputError

if TYPE_CHECKING:
    from ._rating import RatingAggregator

# A scale from 0 to 10 is the longest that people use as grades.
_MAX_STEPS = 10
# How far the gold's scale is expected to lie from the crowd's: the offset as a share
# of the votes' spread, and the slope from 1. They matter with under about 20 gold.
_OFFSET_PRIOR, _SLOPE_PRIOR = 0.5, 0.25
# Fitting two numbers to noise gains less than this in chi-squared 19 times in 20.
_GAIN_BY_CHANCE = 6.0


def _are_values(classes: NDArray) -> bool:
    """Tell whether the classes are numbers that rise."""
    return classes.dtype.kind in "biuf" and bool((classes[:-1] < classes[1:]).all())


def class_values(votes: Votes) -> NDArray:
    """Return the number of each class: itself, or its place in the order from 1."""
    if _are_values(votes.classes):
        return votes.classes.astype(float)
    if not votes.ordered:
        raise InputError(
            f"Ratings are numbers or ordered grades; got {preview(votes.classes)}. "
            f"Give the votes an {arg('order')} that lists them from lowest to highest."
        )
    return np.arange(1.0, len(votes.classes) + 1)


def is_short_ladder(values: NDArray) -> bool:
    """Tell whether rising numbers stand on a few evenly spaced rungs."""
    if len(values) == 1:
        return True
    steps = (values - values[0]) / np.diff(values).min()
    return bool(steps[-1].round() <= _MAX_STEPS and np.allclose(steps, steps.round()))


def gold_values(
    aggregator: "RatingAggregator", gold: ArrayLike | None, n_items: int
) -> NDArray:
    """Return each item's gold as a number, NaN where it is unknown.

    Where the votes are numbers, gold may be any number, such as a mean of experts.
    """
    if gold is None:
        return np.full(n_items, np.nan)
    classes, values = aggregator.classes_, aggregator.values_
    found, _ = factorize(gold, "gold labels", aggregator.missing_values)
    if _are_values(found) and (_are_values(classes) or aggregator.scale_ == "scores"):
        classes, values = found, found.astype(float)
    codes = encode_gold(gold, n_items, classes, aggregator.missing_values)
    return np.append(values, np.nan)[codes]  # `MISSING` picks the last


def fit_anchor(
    predict: Callable[[float, float], NDArray], gold: NDArray, spread: float
) -> tuple[float, float]:
    """Find the offset and slope with which `predict` meets the gold, by ridge."""
    design = np.c_[np.ones(len(gold)), predict(0.0, 1.0)]
    misses = gold - design @ np.linalg.lstsq(design, gold, rcond=None)[0]
    # One more gold item, missed by the whole spread, keeps a lucky few from ruling.
    noise = np.sqrt((misses @ misses + spread**2) / max(len(gold) - 1, 1))

    def residuals(scaled: NDArray) -> NDArray:
        return np.r_[(predict(*unscaled(scaled)) - gold) / noise, scaled]

    def unscaled(scaled: NDArray) -> tuple[float, float]:
        offset, slope = scaled * [_OFFSET_PRIOR * spread, _SLOPE_PRIOR]
        return float(offset), float(1 + slope)

    best = least_squares(residuals, np.zeros(2), jac="3-point")
    # As James and Stein do, move only by as much as chance would not explain.
    gain = np.square(residuals(np.zeros(2))).sum() - 2 * best.cost
    return unscaled(best.x * (1 - _GAIN_BY_CHANCE / max(gain, _GAIN_BY_CHANCE)))
