"""The rules that mark a worker as worth a look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .._em import find_families
from .._votes import Votes
from ._tally import Range, Tally, ratio

# Skill runs from 0, for votes unrelated to the truth, to 1. A spammer's is below the
# first, and even the top of its interval is below the second.
NO_SKILL, SOME_SKILL = 0.15, 0.5
# An adversary is right less than this share as often as by chance.
_ADVERSARY_SHARE = 0.75
# A worker who met fewer items outside their commonest class could show no skill.
MIN_OTHER_ITEMS = 5
# A laggard's odds of being right are under a third of the median worker's, and their
# interval ends ten points below: a gap that matters, not merely one that is certain.
_LAGGARD_ODDS, _LAGGARD_GAP = 1 / 3, 0.1
# Gold alone catches four coin-flippers in five from this many items on.
ENOUGH_GOLD = 30


class Flags(NamedTuple):
    """Masks of the workers."""

    spammer: NDArray
    adversary: NDArray


def other_items(tally: Tally) -> NDArray:
    """Count each worker's items outside the commonest class that they met."""
    return tally.n_items - tally.true.max(axis=1)


def chance_flags(tally: Tally, high: NDArray, delta: float) -> Flags:
    """Compare each worker with their own votes, shuffled among the same items."""
    n_items = np.maximum(tally.n_items, 1)
    voted, true = tally.voted / n_items[:, None], tally.true / n_items[:, None]
    chance, observed = (voted * true).sum(axis=1), tally.hits / n_items
    adversary = (high < chance) & (observed < _ADVERSARY_SHARE * chance)

    # Peirce's skill score, with two classes sensitivity + specificity - 1. Cohen's
    # kappa would be near 0 for every honest worker where a class is rare.
    diversity = 1 - np.square(true).sum(axis=1)
    skill = ratio(observed - chance, diversity)
    # Fleiss, Cohen and Everitt's variance of the agreement, where there is no skill.
    variance = chance + chance**2 - (voted * true * (voted + true)).sum(axis=1)
    error = np.sqrt(ratio(variance.clip(min=0), tally.resolution * n_items, np.inf))
    margin = stats.norm.isf(delta / 2) * ratio(error, diversity, np.inf)
    # Where votes barely tell the classes apart, a fit blurs them, and all skill too.
    is_blind = skill + margin < SOME_SKILL * tally.resolution
    # One who does no better than a die needs no such proof.
    die = 1 / np.maximum(np.count_nonzero(tally.voted.sum(axis=0)), 2)
    is_guessing = (observed < die + NO_SKILL * (1 - die)) & (
        high < die + SOME_SKILL * (1 - die)
    )
    spammer = (skill < NO_SKILL) & (is_blind | is_guessing)
    spammer &= other_items(tally) >= MIN_OTHER_ITEMS
    return Flags(spammer & ~adversary, adversary)


def far_below(accuracy: Range, peers: NDArray) -> NDArray:
    """Mark the workers far below the median of the accuracies `peers`."""
    if not len(peers):
        return np.zeros(len(accuracy.high), dtype=bool)
    median, own = np.median(peers), accuracy.estimate
    has_low_odds = own * (1 - median) < _LAGGARD_ODDS * median * (1 - own)
    return has_low_odds & (accuracy.high < median - _LAGGARD_GAP)


def find_originals(votes: Votes) -> NDArray:
    """Return for each worker one whom they copy or who copies them, or else itself."""
    families = find_families(votes.counts, len(votes.classes))
    originals = families.copy()
    followers = np.flatnonzero(families != np.arange(len(families)))[::-1]
    originals[families[followers]] = followers
    return originals
