"""Statistics that several layers share: intervals, limits and multiple testing."""

from ._interval import Interval
from ._limits import (
    binomial_interval,
    binomial_lower,
    binomial_upper,
    divergence,
    mean_limit,
    rate_upper,
)
from ._multiple_testing import bonferroni, critical_level, discoveries

__all__ = [
    "Interval",
    "binomial_interval",
    "binomial_lower",
    "binomial_upper",
    "bonferroni",
    "critical_level",
    "discoveries",
    "divergence",
    "mean_limit",
    "rate_upper",
]
