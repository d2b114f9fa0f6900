"""Tail bounds for the mean of independent variables in [0, 1], and their inverses."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from scipy.special import rel_entr

_HALVINGS = 60  # past the precision of a float


def divergence(rate: float, mean: float) -> float:
    """Return D(rate || mean), the Kullback-Leibler divergence of two coins."""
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


def binomial_upper(n_errors: ArrayLike, n: ArrayLike, delta: float) -> NDArray:
    """Return Clopper and Pearson's exact one-sided upper limit."""
    n_errors, n = np.asarray(n_errors), np.asarray(n)
    return np.where(
        n_errors < n, stats.beta.isf(delta, n_errors + 1, n - n_errors), 1.0
    )
