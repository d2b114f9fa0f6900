"""Confidence limits for a rate, or for the mean of independent values in [0, 1]."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from scipy.special import rel_entr

from ._interval import Interval

_HALVINGS = 60  # past the precision of a float


def divergence(rate: float, mean: float) -> float:
    """Return D(rate || mean), the Kullback-Leibler divergence of two Bernoullis."""
    return float(rel_entr(rate, mean) + rel_entr(1 - rate, 1 - mean))


def _nearest(holds: Callable[[float], bool], start: float, end: float) -> float:
    """Find the point nearest `start` where a condition holds, or else `end`."""
    # Bisection, unlike a root finder, ends on the safe side and accepts infinities.
    for _ in range(_HALVINGS):
        middle = (start + end) / 2
        start, end = (start, middle) if holds(middle) else (middle, end)
    return end


def rate_upper(mean: float, n: int, delta: float) -> float:
    """Return the rate that, given the mean, is exceeded with chance <= `delta`."""
    if mean == 0:
        return 0.0
    return _nearest(lambda rate: n * divergence(rate, mean) >= -np.log(delta), mean, 1)


def mean_limit(rate: float, n: float, delta: float, *, towards: float) -> float:
    """Return the mean, towards 0 or 1, at which this rate has chance <= `delta`."""
    return _nearest(lambda m: n * divergence(rate, m) >= -np.log(delta), rate, towards)


def binomial_upper(count: ArrayLike, n: ArrayLike, delta: float) -> NDArray:
    """Return Clopper and Pearson's exact upper limit on a rate, one-sided.

    `count` and `n` need not be whole, so that an effective sample size can be used.
    """
    count, n = np.asarray(count), np.asarray(n)
    return np.where(count < n, stats.beta.isf(delta, count + 1, n - count), 1.0)


def binomial_lower(count: ArrayLike, n: ArrayLike, delta: float) -> NDArray:
    """Return Clopper and Pearson's exact lower limit on a rate, one-sided."""
    return 1 - binomial_upper(np.subtract(n, count), n, delta)


def binomial_interval(
    count: ArrayLike, n: ArrayLike, delta: float
) -> Interval[NDArray]:
    """Return ``count / n`` with both limits. With no trials it is NaN, from 0 to 1."""
    rate = np.divide(count, np.where(np.greater(n, 0), n, np.nan))
    lower, upper = (f(count, n, delta / 2) for f in (binomial_lower, binomial_upper))
    return Interval(lower, rate, upper, delta)
