"""How far the workers agree, and so how much the votes can say about them.

Without gold, a worker is judged only by the other workers. Few votes, or votes that
hardly agree, leave the fitted parameters uncertain, and a model is then averaged with
the vote shares, which have none.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtri

from .._votes import class_totals
from ._confusion import DEFAULT_SMOOTHING, PRIOR_SKILL
from ._loop import LEVEL

# With this many checked votes, the model and the vote shares get equal weight. A
# smaller value leaves small panels overconfident, and a larger one makes crowds
# underconfident.
_PRIOR_VOTES = 300
# Landis and Koch call a kappa up to here slight.
_SLIGHT = 0.2


def _skill(both_knew: float, n_pairs: float) -> float:
    """Estimate how often a worker knows the answer, from the pairs where both did."""
    prior = DEFAULT_SMOOTHING * PRIOR_SKILL**2
    return float(np.sqrt((both_knew + prior) / (n_pairs + DEFAULT_SMOOTHING)))


@dataclass(frozen=True)
class Agreement:
    """The correlation of two votes on one item: for classes, Fleiss' kappa."""

    correlation: float
    standard_error: float  # if the votes had nothing to do with the items
    n_votes: float  # on items with more than one
    n_pairs: float  # ordered pairs of votes on one item

    @property
    def beyond_chance(self) -> float:
        """The correlation, shrunk as James and Stein do: 0 unless it is significant."""
        by_chance = -ndtri(LEVEL) * self.standard_error
        if self.correlation <= by_chance:
            return 0.0
        return self.correlation - by_chance**2 / self.correlation

    @property
    def is_at_chance(self) -> bool:
        """Whether no agreement shows, on enough votes to rule out more than slight."""
        upper = max(self.correlation, 0) - ndtri(LEVEL) * self.standard_error
        return not self.beyond_chance and upper < _SLIGHT

    @property
    def skill(self) -> float:
        """How often a worker knows the answer, if guesses follow the votes' shares."""
        return _skill(np.clip(self.correlation, 0, 1) * self.n_pairs, self.n_pairs)

    @property
    def checked_votes(self) -> float:
        """The votes, times the Spearman-Brown reliability of the others on the item."""
        if not (correlation := self.beyond_chance):
            return 0.0
        n_others = self.n_pairs / self.n_votes
        reliability = n_others * correlation / (1 + (n_others - 1) * correlation)
        return self.n_votes * reliability


@dataclass(frozen=True)
class VotePairs:
    """The ordered pairs of votes on one item, by class. They add up over items."""

    table: NDArray  # (3, class): the votes, the pairs they start, those that agree

    @classmethod
    def of(cls, counts: sparse.csr_array, n_classes: int) -> "VotePairs":
        """Count on items with more than one vote; a count above 1 is so many votes."""
        totals = np.asfortranarray(class_totals(counts, n_classes))
        squares = np.minimum(counts.data, counts.data**2)
        with_itself = np.bincount(counts.indices, squares, counts.shape[1])
        with_itself = with_itself.reshape(-1, n_classes).sum(axis=0)
        started = totals.sum(axis=1) @ totals - with_itself
        agreeing = np.einsum("ik,ik->k", totals, totals) - with_itself
        return cls(np.array([totals.sum(axis=0), started, agreeing]))

    def __add__(self, other: "VotePairs") -> "VotePairs":
        return VotePairs(self.table + other.table)

    @property
    def agreement(self) -> Agreement:
        n_votes, n_pairs, n_agreeing = self.table.sum(axis=1)
        if np.count_nonzero(self.table[1]) < 2:
            return Agreement(0.0, np.inf, n_votes, n_pairs)
        shares = self.table[1] / n_pairs
        chance = shares @ shares
        variance = 2 * (chance + chance**2 - 2 * np.sum(shares**3)) / n_pairs
        kappa = (n_agreeing / n_pairs - chance) / (1 - chance)
        return Agreement(kappa, np.sqrt(variance) / (1 - chance), n_votes, n_pairs)

    @property
    def skill(self) -> float:
        """How often a worker knows the answer, if guesses favour no class."""
        _, n_pairs, n_agreeing = self.table.sum(axis=1)
        chance = 1 / max(self.table.shape[1], 2)
        both_knew = max(n_agreeing - chance * n_pairs, 0) / (1 - chance)
        return _skill(both_knew, n_pairs)


def weight_of_shares(checked_votes: float, n_parameters: float = 0) -> float:
    """Return the weight of the vote shares beside a model fitted on so many votes.

    The model needs one more vote for each of its `n_parameters` that has no prior.
    """
    needed = _PRIOR_VOTES + n_parameters
    return float(needed / (needed + checked_votes))


def smoothed_shares(totals: NDArray, skill: float, guess: NDArray | float) -> NDArray:
    """Return vote shares, pulled towards `guess` so that a lone vote keeps `skill`."""
    smoothed = totals + (1 / skill - 1) * guess
    smoothed /= np.einsum("ik->i", smoothed)[:, None]
    return smoothed
