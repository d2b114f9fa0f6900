"""Exact limits on a count, from a sample drawn without replacement."""

from bisect import bisect_left
from functools import lru_cache

from scipy import stats


@lru_cache(maxsize=4096)  # SciPy takes long to answer, and each search asks again
def chance_of_at_most(n_found: int, n_drawn: int, n_marked: int, n_items: int) -> float:
    """Return the chance that a sample holds `n_found` of the marked items or fewer."""
    return float(stats.hypergeom.cdf(n_found, n_items, n_marked, n_drawn))


def most_marked(n_found: int, n_drawn: int, n_items: int, delta: float) -> int:
    """Return the most marked items, of all, that the sample does not rule out.

    The true count exceeds this only if finding so few had a chance of at most `delta`,
    which happens with a chance of at most `delta`. It never falls as `n_found` rises.
    """
    possible = range(n_found, n_items - (n_drawn - n_found) + 1)

    def is_ruled_out(n_marked: int) -> bool:
        return chance_of_at_most(n_found, n_drawn, n_marked, n_items) <= delta

    return possible[bisect_left(possible, True, lo=1, key=is_ruled_out) - 1]


def fewest_marked(n_found: int, n_drawn: int, n_items: int, delta: float) -> int:
    """Return the fewest marked items, of all, that the sample does not rule out."""
    return n_items - most_marked(n_drawn - n_found, n_drawn, n_items, delta)
