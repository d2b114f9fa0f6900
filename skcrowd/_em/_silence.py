"""Voters who name one class or abstain, as labelling rules do.

Such a vote is the same whatever the truth, so a confusion matrix makes nothing of it.
The evidence is whether the voter speaks at all, and that is modelled instead.
"""

import numpy as np
from numpy.typing import NDArray

from ._confusion import crowd_accuracy, one_coin, shrink
from ._rule import Rule, safe_log
from ._statistics import Statistics

# One-sided voters must cast this share of the votes, beyond what chance would give.
# A crowd's few workers who always select one option stay well below it.
_MIN_SHARE = 0.25
# Cap the voting rate below 1, so that an abstention never gives a class probability 0.
_MAX_FIRING = 0.95


def find_one_sided(cell_totals: NDArray, n_classes: int) -> NDArray:
    """Return the cells of the one-sided voters, if silence has a meaning here."""
    totals = cell_totals.reshape(-1, n_classes)
    is_one_sided = np.count_nonzero(totals, axis=1) == 1
    cells = np.flatnonzero((totals > 0) & is_one_sided[:, None])
    # Where one class is rare, many honest workers only ever name the other.
    if len(np.unique(cells % n_classes)) < 2:
        return cells[:0]
    n_votes, shares = totals.sum(axis=1), totals.sum(axis=0) / totals.sum()
    by_chance = (shares ** n_votes[:, None]).sum(axis=1)
    excess = n_votes @ (is_one_sided - by_chance) / n_votes.sum()
    return cells if excess >= _MIN_SHARE else cells[:0]


def with_silence(
    rule: Rule, statistics: Statistics, cells: NDArray, smoothing: float
) -> Rule:
    """Score the given cells by the chance that the voter votes, given the class."""
    layout = statistics.layout
    rows = layout.cells.searchsorted(cells)
    fired = statistics.votes[rows]
    n_fired = fired.sum(axis=1, keepdims=True)
    usual = one_coin(crowd_accuracy(statistics, smoothing), layout.n_classes)
    precision = shrink(fired, n_fired, usual[layout.voted[rows]], smoothing)
    firing = np.minimum(n_fired * precision / (statistics.items + 1), _MAX_FIRING)
    silent = np.log1p(-firing)
    weights = rule.weights.copy()
    weights[rows] = safe_log(firing) - silent
    return Rule(weights, rule.offset + silent.sum(axis=0))
