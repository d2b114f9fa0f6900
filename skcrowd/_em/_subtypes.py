"""Two models in which each class has hidden subtypes: clear items, and contested ones.

Workers are independent only given the subtype, so they may err together on one kind
of item: the idea of Li, Rubinstein and Cohn's EBCC (ICML 2019). Both models need a
complete layout.
"""

from functools import reduce
from math import comb

import numpy as np
from numpy.typing import NDArray

from ._blocks import Block
from ._confusion import full_rates, less_one, one_coin_rates, own_rates
from ._rule import Rule
from ._statistics import Statistics


def merge_subtypes(values: NDArray, n_classes: int) -> NDArray:
    """Add up the last axis, of states, by class."""
    n_subtypes = values.shape[-1] // n_classes
    return reduce(np.add, (values[..., s::n_subtypes] for s in range(n_subtypes)))


def by_class(statistics: Statistics) -> Statistics:
    """Forget the subtypes."""
    layout = statistics.layout
    items = merge_subtypes(statistics.items, layout.n_classes)
    return Statistics(layout, items, merge_subtypes(statistics.votes, layout.n_classes))


def split_by_agreement(block: Block, rule: Rule | None, n_subtypes: int) -> Statistics:
    """Start EM: spread a class's score over its subtypes, by its share of the votes.

    This takes the place of a random start, so no name or order can matter.
    """
    shares = block.score(None)
    scores = shares if rule is None else block.score(rule)
    spread = np.empty((len(shares), shares.shape[1] * n_subtypes), order="F")
    for n_against in range(n_subtypes):
        n_for = n_subtypes - 1 - n_against
        chance = comb(n_subtypes - 1, n_for) * shares**n_for * (1 - shares) ** n_against
        spread[:, n_against::n_subtypes] = scores * chance
    spread[block.known] += np.finfo(float).eps  # an item with gold may have no vote
    return block.tally(spread)


def difficulty_rates(
    statistics: Statistics,
    smoothing: float,
    known: NDArray | None = None,
    held_out: bool = False,
) -> NDArray:
    """Let a subtype tilt the Dawid-Skene matrices of all workers alike."""
    layout, merged = statistics.layout, by_class(statistics)
    n_subtypes = len(statistics.items) // layout.n_classes

    def plain_rates(held_out: bool) -> NDArray:
        rates = full_rates(merged, smoothing, known, held_out)
        return layout.whole(rates.repeat(n_subtypes, axis=1))

    plain, pseudo_votes = plain_rates(False), 1 / layout.n_classes
    expected = np.einsum("wks,ws->ks", plain, layout.by_worker(statistics.votes))
    pooled = layout.by_voted(statistics.votes)
    tilt = (pooled + pseudo_votes) / (expected + pseudo_votes)
    totals = np.einsum("wks,ks->ws", plain, tilt)
    if held_out:
        plain = plain_rates(True)
        tilt *= (less_one(pooled) + pseudo_votes) / (pooled + pseudo_votes)
        tilt *= (pooled.sum(axis=0) + 1) / (less_one(pooled.sum(axis=0)) + 1)
    plain *= tilt
    return plain.reshape(statistics.votes.shape) / layout.to_cells(totals)


def blind_spot_rates(
    statistics: Statistics,
    smoothing: float,
    known: NDArray | None = None,
    held_out: bool = False,
) -> NDArray:
    """Give each worker rates of their own on each subtype.

    The worker's one-coin matrix, as the prior, is all that ties a subtype to its class.
    """
    layout, votes = statistics.layout, statistics.votes
    n_subtypes = len(statistics.items) // layout.n_classes
    prior = one_coin_rates(by_class(statistics), smoothing, known)
    if known is not None:
        votes = votes + known.repeat(n_subtypes, axis=1) / n_subtypes
    prior = prior.repeat(n_subtypes, axis=1)
    return own_rates(layout, votes, prior, smoothing, held_out)
