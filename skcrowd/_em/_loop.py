"""The EM loop, whatever holds the items."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ._blocks import Statistics
from ._rule import Rule, map_rule


def run_em(
    expect: Callable[[Rule | None], Statistics],
    maximize: Callable[[Statistics], tuple[NDArray, NDArray]],
    max_iter: int,
    tol: float,
    start: Statistics | None = None,
) -> tuple[Statistics, int, bool]:
    """Alternate M and E, from `start` or else from the vote shares.

    Returns the statistics for the last M-step, the number of iterations, and whether
    the share of the votes that moved between true classes fell below `tol`.
    """
    statistics = start or expect(None)
    for n_iter in range(2, max_iter + 1):
        previous, statistics = statistics, expect(map_rule(*maximize(statistics)))
        moved = np.abs(statistics.votes - previous.votes).sum() / 2
        if moved < tol * max(statistics.votes.sum(), 1):
            return statistics, n_iter, True
    return statistics, max_iter, False
