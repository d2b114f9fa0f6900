"""Group votes into responses, and rank each item's by their voters' agreement."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._utils import top_classes
from .._votes import ANONYMOUS, Votes, by_worker


def is_anonymous(votes: Votes) -> bool:
    """Tell whether the votes came without their workers' names."""
    return votes.worker_ids.tolist() == [ANONYMOUS]


def count_voters(votes: Votes) -> NDArray:
    """Count the voters on each item, however often each of them voted."""
    if is_anonymous(votes):
        return votes.votes_per_item
    return np.diff(by_worker(votes.counts, len(votes.classes)).indptr)


@dataclass(frozen=True)
class Responses:
    """All that one voter said about one item, however many votes that is.

    Attributes
    ----------
    item, voter : ndarray of shape (n_responses,)
        Whose each response is. They are sorted by item.
    of_vote, label : ndarray of shape (n_votes,)
        The response and the class of each vote, in the order of ``Votes.to_codes``.
    n_items : int
        The number of items, with or without responses.
    """

    item: NDArray
    voter: NDArray
    of_vote: NDArray
    label: NDArray
    n_items: int

    @classmethod
    def from_votes(cls, votes: Votes, families: NDArray | None = None) -> Self:
        """A voter is a worker, a family of copies, or one anonymous vote."""
        items, voters, labels = votes.to_codes()
        if is_anonymous(votes):
            voters = np.arange(len(items))
        elif families is not None:
            voters = families[voters]
        pairs = items.astype(np.int64) * (int(voters.max()) + 1) + voters
        _, first, of_vote = np.unique(pairs, return_index=True, return_inverse=True)
        return cls(items[first], voters[first], of_vote, labels, len(votes))

    @cached_property
    def per_item(self) -> NDArray:
        """The number of responses on each item."""
        return np.bincount(self.item, minlength=self.n_items)

    @cached_property
    def vote_weight(self) -> NDArray:
        """Each vote's share of its response."""
        return 1 / np.bincount(self.of_vote)[self.of_vote]

    @cached_property
    def vote_item(self) -> NDArray:
        """The item of each vote."""
        return self.item[self.of_vote]

    def tally(self, n_classes: int, chosen: NDArray | None = None) -> NDArray:
        """Count all the responses, or the chosen ones, by item and class."""
        weights = self.vote_weight * (1 if chosen is None else chosen[self.of_vote])
        cells = self.vote_item.astype(np.int64) * n_classes + self.label
        totals = np.bincount(cells, weights, self.n_items * n_classes)
        return totals.reshape(self.n_items, n_classes)

    def ranks(self, label_shares: NDArray) -> NDArray:
        """Rank each item's responses from 0, by how well their voters agree elsewhere.

        A response is left out of its own rank, or the top one would agree by selection.
        """
        counts = self.per_item[self.item] > 1  # a lone response agrees with itself
        matches = label_shares[self.vote_item, self.label] * self.vote_weight
        agreed = np.bincount(self.of_vote, matches) * counts
        n_agreed = np.bincount(self.voter, agreed)[self.voter] - agreed
        n_cast = np.bincount(self.voter, counts)[self.voter] - counts
        record = n_agreed / n_cast.clip(1)
        # Anonymous votes all tie, and come sorted by class.
        ties = np.random.default_rng(0).random(len(record))
        order = np.lexsort((ties, -record.round(12), self.item))
        starts = np.cumsum(self.per_item) - self.per_item
        ranks = np.empty(len(order), dtype=int)
        ranks[order] = np.arange(len(order)) - starts[self.item]
        return ranks


def winners(scores: NDArray) -> NDArray:
    """Give each row's highest class a 1; classes that tie share it."""
    top = top_classes(scores)
    return top / top.sum(axis=1, keepdims=True)
