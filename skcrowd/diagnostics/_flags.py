"""The test that marks a worker as worth a look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._em import find_families
from .._votes import Votes
from ._tally import Range

# These two define the flags. With many votes a harmless gap is significant too, and
# without them the test names good workers on half of the real sets.
NO_SKILL = 0.15
_LAGGARD_GAP = 0.25


class Flags(NamedTuple):
    """Masks of the workers, and in words what each flagged one failed."""

    spammer: NDArray
    adversary: NDArray
    laggard: NDArray
    reason: NDArray


def per_test(delta: float, n_items: NDArray, n_scores: int) -> float:
    """Share `delta` among the workers and their scores, by Bonferroni's rule."""
    return delta / (max(int(np.count_nonzero(n_items)), 1) * n_scores)


def _weighted_median(values: NDArray, weights: NDArray) -> float:
    order = np.argsort(values)  # NaN comes last
    total = np.cumsum(np.where(np.isnan(values), 0, weights)[order])
    return float(values[order[np.searchsorted(total, total[-1] / 2)]])


def flag_workers(scores: dict[str, Range], n_items: NDArray, reference: str) -> Flags:
    """Flag the workers with a score that is both poor and significantly low.

    Every score is 0 at chance and 1 if perfect. The first names the kind of flag.
    """
    skill = next(iter(scores.values()))
    adversary, is_weak = skill.high < 0, ~(skill.estimate >= NO_SKILL)
    reason = np.full(len(n_items), "", dtype=object)
    for name, (own, low, high) in scores.items():
        typical = _weighted_median(own, n_items)
        # Gold may show most workers to be guessing: then the best one sets the bar.
        bar = np.fmax(typical, np.nanmax(low, initial=0) / 2)
        fails = (high < bar) & ((own < NO_SKILL) | (own < typical - _LAGGARD_GAP))
        whose = "the typical worker's " if bar == typical else ""
        for worker in np.flatnonzero(fails & (reason == "")):
            limit = f"{whose}{bar:.2f} (chance is 0)"
            if adversary[worker]:
                finding, limit = f"votes against {reference}", "0, which is chance"
            elif is_weak[worker]:
                finding = f"follows {reference} only weakly"
            else:
                finding = f"follows {reference} far less than most"
            reason[worker] = (
                f"{finding}: {name} {own[worker]:.2f} is significantly below {limit}"
            )
    is_low = (reason != "") & ~adversary
    return Flags(is_low & is_weak, adversary, is_low & ~is_weak, reason)


def find_originals(votes: Votes) -> NDArray:
    """Return for each worker one whom they copy or who copies them, or else itself."""
    families = find_families(votes.counts, len(votes.classes))
    originals = families.copy()
    followers = np.flatnonzero(families != np.arange(len(families)))[::-1]
    originals[families[followers]] = followers
    return originals
