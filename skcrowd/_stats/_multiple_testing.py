"""Corrections for running many tests at once."""

import numpy as np
from numpy.typing import NDArray
from scipy import special


def bonferroni(delta: float, n_tests: int | np.integer) -> float:
    """Return a level for each test, so that any false alarm has chance <= `delta`."""
    return delta / max(int(n_tests), 1)


def critical_level(
    rank: NDArray, n_tests: NDArray, delta: float, *, dependent: bool = False
) -> NDArray:
    """Return the level for the p-value of a rank, counted from 1 for the smallest.

    This is Benjamini and Hochberg's level. With `dependent` it is Benjamini and
    Yekutieli's, which holds however the tests are correlated.
    """
    harmonic = special.digamma(n_tests + 1) + np.euler_gamma if dependent else 1
    return delta * rank / np.maximum(n_tests * harmonic, 1)


def discoveries(p_values: NDArray, delta: float, *, dependent: bool = False) -> NDArray:
    """Mark the significant tests, at a false discovery rate of `delta`.

    A family of tests lies along the last axis. NaN stands for a test that was not run.
    """
    n_tests = np.count_nonzero(~np.isnan(p_values), axis=-1, keepdims=True)
    ordered, ranks = np.sort(p_values), np.arange(1, p_values.shape[-1] + 1)
    passes = ordered <= critical_level(ranks, n_tests, delta, dependent=dependent)
    return p_values <= ordered.max(axis=-1, where=passes, initial=-1, keepdims=True)
