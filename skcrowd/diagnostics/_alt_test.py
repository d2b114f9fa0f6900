"""The alternative annotator test of Calderon, Reichart and Dror (2025).

Leave out one person. On each of their items, that person and the judge are scored
against the remaining people, and each wins if its score is at least the other's.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from .._stats import Interval, binomial_interval, critical_level, discoveries
from .._utils import factorize
from .._votes import Votes, stored_rows
from ..aggregation._iterative import once_an_item
from ._tally import ratio

# The paper's rule: a t-test needs this many of a person's items.
MIN_ITEMS = 30
# The usual power at which a sample counts as large enough.
_POWER = 0.8


@dataclass(frozen=True)
class Labels:
    """Votes as codes, by item and worker. A worker's repeats share a weight of 1."""

    items: NDArray
    workers: NDArray
    codes: NDArray
    weights: NDArray
    shape: tuple[int, int]
    # For grades, the number that each code stands for.
    values: NDArray | None

    @classmethod
    def of(cls, votes: Votes, values: NDArray | None = None) -> Self:
        items = stored_rows(votes.counts)
        workers, codes = np.divmod(votes.counts.indices, len(votes.classes))
        weights = once_an_item(items, workers, votes.counts.data)
        return cls(items, workers, codes, weights, votes.shape, values)

    @property
    def per_item(self) -> NDArray:
        """The number of workers on each item."""
        return np.bincount(self.items, self.weights, self.shape[0]).round()

    @property
    def responses(self) -> NDArray:
        """A number for each vote's pair of item and worker."""
        cells = self.items.astype(np.int64) * self.shape[1] + self.workers
        return np.cumsum(np.diff(cells, prepend=-1) != 0) - 1

    def loss(
        self, groups: NDArray, at: NDArray, codes: NDArray, values: NDArray | None
    ) -> NDArray:
        """Sum each label's mismatch, or squared difference, with the votes of a group.

        `groups` holds each vote's group, and `at` the group of each label in `codes`.
        """
        size = np.bincount(groups, self.weights)[at]
        if values is None or self.values is None:
            shape = groups.max() + 1, max(self.codes.max(), codes.max()) + 1
            table = sparse.csr_array((self.weights, (groups, self.codes)), shape)
            return size - np.asarray(table[at, codes]).ravel()
        own, given = (self.values - self.values[0])[self.codes], values - self.values[0]
        total, squares = (
            np.bincount(groups, self.weights * own**k)[at] for k in (1, 2)
        )
        return size * given[codes] ** 2 - 2 * given[codes] * total + squares

    def loss_to_others(
        self, votes: NDArray, codes: NDArray, values: NDArray | None
    ) -> NDArray:
        """Sum each label's loss with the other workers on the item of a given vote."""
        everyone, own = (
            self.loss(groups, groups[votes], codes, values)
            for groups in (self.items, self.responses)
        )
        return everyone - own


@dataclass(frozen=True)
class Answers:
    """The judges' distinct pairs of item and label, each of which is scored once."""

    items: NDArray
    codes: NDArray
    values: NDArray | None
    # By (judge, answer), the weight with which the judge gave it.
    given: sparse.csr_array

    @classmethod
    def of(cls, votes: Votes, values: NDArray | None = None) -> Self:
        labels, n_classes = Labels.of(votes), len(votes.classes)
        cells = labels.items.astype(np.int64) * n_classes + labels.codes
        answers, of_vote = factorize(cells, "answers")
        shape = votes.shape[1], len(answers)
        given = sparse.csr_array((labels.weights, (labels.workers, of_vote)), shape)
        return cls(answers // n_classes, answers % n_classes, values, given)


class Wins(NamedTuple):
    """By (judge, person): the items compared, and how many of them each won."""

    n_items: NDArray
    judge: NDArray
    person: NDArray


def _span(judges: Answers, humans: Labels) -> float:
    """Return the greatest loss that one pair of labels can have."""
    if judges.values is None or humans.values is None:
        return 1.0
    return float(np.ptp(np.r_[judges.values, humans.values]) ** 2) or 1.0


def count_wins(judges: Answers, humans: Labels) -> Wins:
    """Compare every judge with every person, on items that have a second person."""
    # Pair each answer with each person's vote on its item.
    everyone = np.arange(len(humans.items))
    by_item = sparse.csr_array((humans.weights, (humans.items, everyone)))
    pairs = by_item[judges.items].tocoo()
    answer, vote = pairs.row, pairs.col
    weights = pairs.data * (humans.per_item > 1)[humans.items[vote]]
    own = humans.loss_to_others(everyone, humans.codes, humans.values)[vote]
    lead = own - humans.loss_to_others(vote, judges.codes[answer], judges.values)
    lead = (lead / _span(judges, humans)).round(12)  # rounding must not break a tie
    cells, shape = (answer, humans.workers[vote]), (pairs.shape[0], humans.shape[1])

    def total(won: NDArray | bool) -> NDArray:
        return (
            judges.given @ sparse.csr_array((weights * won, cells), shape)
        ).toarray()

    return Wins(total(True).round(), total(lead >= 0), total(lead <= 0))


class Outcomes(NamedTuple):
    """By judge. A test lacks `items_needed` items a person to be decisive."""

    winning_rate: NDArray
    advantage: NDArray
    n_humans: NDArray
    items_needed: NDArray


def run_test(wins: Wins, n_items: NDArray, epsilon: float, delta: float) -> Outcomes:
    """Test each judge against the people who have enough of its `n_items`."""
    n, is_tested = wins.n_items, wins.n_items >= MIN_ITEMS
    n_people = is_tested.sum(axis=1)

    # The difference of two wins is 0 in a tie, and otherwise 1 or -1.
    gap, untied = ratio(wins.person - wins.judge, n), 2 * n - wins.judge - wins.person
    error = np.sqrt(ratio(ratio(untied, n) - gap**2, n - 1).clip(1e-24))
    p_values = np.where(
        is_tested, special.stdtr(n - 1, (gap - epsilon) / error), np.nan
    )
    passes = discoveries(p_values, delta, dependent=True)
    rate = ratio(passes.sum(axis=1), n_people, np.nan)

    # The number of items at which a judge as good as the people passes against half of
    # them. With no margin it never passes, so only MIN_ITEMS applies.
    n_planned = n_people.clip(2)
    level = critical_level(np.ceil(n_planned / 2), n_planned, delta, dependent=True)
    z = special.ndtri(_POWER) - special.ndtri(level)
    variance = ratio(untied.sum(axis=1), n.sum(axis=1))
    enough = np.ceil(variance * (z / epsilon if epsilon else 0) ** 2).clip(MIN_ITEMS)
    typical = -np.sort(-n)[np.arange(len(n)), (n_people - 1).clip(0) // 2]
    # Do not ask for more items if the judge is significantly worse than the people, and
    # by more than half the margin.
    overall = ratio((wins.person - wins.judge).sum(axis=1), n.sum(axis=1))
    noise = -special.ndtri(delta) * np.sqrt(ratio(variance, n_items))
    has_failed = (n_people > 0) & (overall > np.maximum(noise, epsilon / 2))
    is_decided = (rate >= 0.5) | has_failed
    needed = np.where(is_decided, 0, enough - typical).clip(0).astype(int)
    advantage = (ratio(wins.judge, n) * is_tested).sum(axis=1)
    return Outcomes(rate, ratio(advantage, n_people, np.nan), n_people, needed)


def _mean_interval(
    losses: NDArray, weights: sparse.csr_array, delta: float
) -> Interval:
    """Return weighted means of losses in [0, 1], with Korn and Graubard's interval.

    That is Clopper and Pearson's on an effective size, which is n for losses of 0 or 1.
    """
    losses = losses.round(12).clip(0, 1)
    n, total, squares = (weights @ losses**k for k in (0, 1, 2))
    mean = ratio(total, n)
    most = (mean * (1 - mean)).round(12)
    # One more item at the greatest variance keeps equal losses from claiming certainty.
    n = n * ratio((n + 1) * most, (squares - total * mean).clip(0) + most, 1.0)
    return binomial_interval(mean * n, n, delta)


def agreements(
    judges: Answers, humans: Labels, delta: float
) -> tuple[Interval, Interval]:
    """Return each judge's agreement with a person, and a person's with another."""
    span, n_people = _span(judges, humans), humans.per_item

    def agreement(losses: NDArray, weights: sparse.csr_array) -> Interval:
        loss = _mean_interval(losses / span, weights, delta)
        ends = np.array([loss.upper, loss.estimate, loss.lower])
        ends[:, np.isnan(loss.estimate)] = np.nan
        lower, mean, upper = (
            1 - ends if humans.values is None else -np.sqrt(span * ends)
        )
        return Interval(lower, mean, upper, delta)

    to_people = humans.loss(humans.items, judges.items, judges.codes, judges.values)
    everyone = np.arange(len(humans.items))
    to_others = humans.loss_to_others(everyone, humans.codes, humans.values)
    among_people = np.bincount(humans.items, to_others * humans.weights)
    has_pairs = sparse.csr_array(n_people[None] > 1)
    return (
        agreement(to_people / n_people[judges.items], judges.given),
        agreement(ratio(among_people, n_people * (n_people - 1)), has_pairs),
    )
