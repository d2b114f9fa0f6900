"""The E-step, on one block of items."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils import MISSING
from .._votes import has_votes, item_totals
from ._rule import FEW_STATES, MAX_EXPONENT, Rule, posterior, vote_shares
from ._statistics import Layout, Statistics

# A difference smaller than this share of its terms has lost half its digits to
# cancellation.
_CANCELLED = 1e-8


def states_of(labels: NDArray, n_classes: int, n_states: int) -> NDArray:
    """Mark the hidden states that each label allows; a class's are adjacent."""
    return labels[:, None] == np.arange(n_states) // (n_states // n_classes)


def is_checked(counts: sparse.csr_array) -> NDArray:
    """Mark the items with more than one vote."""
    return item_totals(counts) > 1 + 1e-9  # copies' shares add up to 1, give or take


class Block:
    """Whole items with their votes and any gold, ready for repeated E-steps.

    `skip_lone` leaves out the items that have one vote and no gold. Such a vote says
    nothing about its worker's accuracy. If it is counted, EM explains it as a bias of
    the worker, and the estimates drift towards chance.
    """

    def __init__(
        self,
        counts: sparse.csr_array,
        n_classes: int,
        gold: NDArray | None = None,
        skip_lone: bool = False,
        layout: Layout | None = None,
    ) -> None:
        self.layout = layout or Layout.complete(counts.shape[1] // n_classes, n_classes)
        self.wide, self.counts = counts, self.layout.narrow(counts)
        gold = np.full(counts.shape[0], MISSING) if gold is None else gold
        self.known = np.flatnonzero(gold != MISSING)
        self.gold = gold[self.known]
        self.counted = is_checked(self.counts) if skip_lone else has_votes(counts)
        self.counted[self.known] = True
        self.blank = np.flatnonzero(~self.counted)
        self.transposed = sparse.csc_array(self.counts.shape[::-1])
        # `counts.T` would copy a view, and check it anew in every iteration.
        for part in ("data", "indices", "indptr"):
            setattr(self.transposed, part, getattr(self.counts, part))
        self.totals = self.transposed @ self.counted.astype(float)

    def score(self, rule: Rule | None) -> NDArray:
        """Return the posterior under a rule or, with none, the vote shares."""
        if rule is None:
            return vote_shares(self.wide, self.layout.n_classes)
        return posterior(self.counts, rule)

    def expect(self, rule: Rule | None, use_gold: bool = True) -> Statistics:
        """Run the E-step."""
        if rule is None or len(rule.offset) > FEW_STATES or len(self.known):
            return self.tally(self.score(rule), use_gold)
        return self._expect_by_odds(rule) or self.tally(self.score(rule))

    def _expect_by_odds(self, rule: Rule) -> Statistics | None:
        """Run the E-step on odds, which is a tenth faster. Return None on overflow."""
        odds = self.counts @ (rule.weights[:, :-1] - rule.weights[:, -1:])
        offset = rule.offset[:-1] - rule.offset[-1]
        if odds.max(initial=0) + np.abs(offset).max(initial=0) > MAX_EXPONENT:
            return None
        np.exp(odds, out=odds)
        prior_odds = np.exp(offset)
        last = self.counted / (odds.dot(prior_odds) + 1)
        items = np.append(last.dot(odds) * prior_odds, last.sum())
        odds *= last[:, None]
        votes = self._with_last((self.transposed @ odds) * prior_odds, last)
        return Statistics(self.layout, items, votes)

    def tally(self, scores: NDArray, use_gold: bool = True) -> Statistics:
        """Count the votes by true state, given the scores, which it overwrites."""
        scores[self.blank] = 0
        if use_gold and len(self.known):
            anchored = scores[self.known] + np.finfo(float).tiny
            anchored *= states_of(self.gold, self.layout.n_classes, scores.shape[1])
            scores[self.known] = anchored / anchored.sum(axis=1, keepdims=True)
        if scores.shape[1] > FEW_STATES:
            votes = self.transposed @ scores
        else:
            votes = self._with_last(self.transposed @ scores[:, :-1], scores[:, -1])
        return Statistics(self.layout, scores.sum(axis=0), votes)

    def _with_last(self, others: NDArray, last_scores: NDArray) -> NDArray:
        """Append the last state's votes: what the other states leave of the totals."""
        last = self.totals - np.einsum("cs->c", others)
        if (last < _CANCELLED * self.totals).any():
            last = self.transposed @ last_scores
        return np.column_stack([others, last])
