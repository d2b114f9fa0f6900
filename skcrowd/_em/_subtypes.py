"""The Dawid-Skene model with hidden subtypes of each class.

Workers are independent only given the subtype, so they may err together on one kind
of item: the idea of Li, Rubinstein and Cohn's EBCC (ICML 2019).
"""

from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._blocks import Block, Statistics, expect_all, total
from ._confusion import estimate_parameters
from ._loop import run_em
from ._rule import Rule, map_rule

_REFIT_ITER = 10


def merge_subtypes(values: NDArray, n_classes: int) -> NDArray:
    """Add up the last axis, of states, by class."""
    n_subtypes = values.shape[-1] // n_classes
    return reduce(np.add, (values[..., s::n_subtypes] for s in range(n_subtypes)))


class SubtypeModel:
    """With one subtype a class, this is Dawid and Skene's model."""

    def __init__(
        self, n_subtypes: int, smoothing: float, symmetric: bool = False
    ) -> None:
        self.n_subtypes, self.smoothing = n_subtypes, smoothing
        self.symmetric = symmetric

    def _maximize(self, statistics: Statistics) -> tuple[NDArray, NDArray]:
        """Return the states' prior, and rates by (worker, state, voted)."""
        if self.n_subtypes == 1:
            return estimate_parameters(statistics, self.smoothing, self.symmetric)
        n_classes = statistics.votes.shape[1]
        by_class = Statistics(
            merge_subtypes(statistics.items, n_classes),
            merge_subtypes(statistics.votes, n_classes),
        )
        # The worker's one-coin matrix is all that ties a subtype to its class.
        _, one_coin = estimate_parameters(by_class, self.smoothing, symmetric=True)
        counts = self.smoothing * one_coin.repeat(self.n_subtypes, axis=2)
        counts += statistics.votes
        counts /= np.einsum("wvs->ws", counts)[:, None]
        items = statistics.items + 1 / self.n_subtypes
        return items / items.sum(), counts.transpose(0, 2, 1)

    def fit(
        self,
        blocks: list[Block],
        first_rule: Rule | None,
        max_iter: int,
        tol: float,
        rng: Any,
    ) -> None:
        """Run EM from a rule's scores or the shares, split at random by subtype."""

        def split_shares(block: Block) -> Statistics:
            shares = block.score(first_rule)
            split = rng.dirichlet(np.ones(self.n_subtypes), shares.shape)
            return block.tally((shares[..., None] * split).reshape(len(shares), -1))

        expect, start = partial(expect_all, blocks), total(map(split_shares, blocks))
        statistics, self.n_iter, _ = run_em(
            expect, self._maximize, max_iter, tol, start
        )
        self.rule = map_rule(*self._maximize(statistics))

    def rule_without(self, fold: Block, blocks: list[Block], tol: float) -> Rule:
        """Carry on with EM, with some of the training items taken out.

        One M-step is not enough: the other items' scores still echo the fold's votes,
        which favours the models that overfit.
        """

        def expect(rule: Rule | None) -> Statistics:
            everything, left_out = expect_all(blocks, rule), fold.expect(rule)
            return Statistics(
                np.maximum(everything.items - left_out.items, 0),
                np.maximum(everything.votes - left_out.votes, 0),
            )

        start = expect(self.rule)
        statistics, _, _ = run_em(expect, self._maximize, _REFIT_ITER, tol, start)
        return map_rule(*self._maximize(statistics))
