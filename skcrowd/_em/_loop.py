"""The EM loop and its start, wherever the items are."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import bdtr

from .._utils import counted
from .._votes import has_votes
from ..exceptions import InputError
from ._blocks import Block
from ._model import Fit, Model
from ._parts import Batch, Parts, cell_totals, split, stack
from ._rule import Rule
from ._silence import find_one_sided
from ._statistics import Layout, Statistics

# The chance that any of the tests in this package raises a false alarm.
LEVEL = 0.01
# 0.8 GB for one table of rates, and an iteration holds a few.
_MAX_ENTRIES = 100_000_000

Expect = Callable[[Rule | None], Statistics]


@dataclass(frozen=True)
class Stopping:
    """EM stops once less than `tol` of the votes move between states in a step."""

    max_iter: int = 100
    tol: float = 1e-4


@dataclass(frozen=True)
class Run:
    """The outcome of EM."""

    fit: Fit
    n_iter: int
    converged: bool


def run_em(expect: Expect, model: Model, start: Statistics, stopping: Stopping) -> Run:
    """Alternate M and E; `start` counts as the first E-step."""
    statistics = start
    for n_iter in range(2, stopping.max_iter + 1):
        previous, statistics = statistics, expect(model.rule(statistics))
        change = statistics.votes - previous.votes
        moved = np.abs(change, out=change).sum() / 2
        del previous, change  # with many classes they are large
        if moved < stopping.tol * max(statistics.votes.sum(), 1):
            return Run(Fit(model, statistics), n_iter, True)
    return Run(Fit(model, statistics), stopping.max_iter, False)


def contradicts_gold(scores: NDArray, gold: NDArray) -> bool:
    """Tell whether the scores miss the gold labels more than guesses would."""
    n_right = np.count_nonzero(scores.argmax(axis=1) == gold)
    return bool(bdtr(n_right, len(gold), 1 / scores.shape[1]) < LEVEL)


def _block(batch: Batch, layout: Layout, skip_lone: bool) -> Block:
    return Block(batch.counts, layout.n_classes, batch.gold, skip_lone, layout)


def _gold_items(block: Block) -> list[Batch]:
    return [Batch(block.wide[block.known], block.gold)]


def check_size(n_workers: int, n_classes: int, n_cells: int = 0) -> None:
    """Refuse tables of rates that would not fit in memory."""
    if max(n_cells, n_workers, n_classes) * n_classes > _MAX_ENTRIES:
        raise InputError(
            f"{n_classes:,} classes are too many to weigh these votes of "
            f"{counted(n_workers, 'worker')} in memory. Merge rare classes, or use the "
            "majority vote."
        )


class Problem:
    """Votes laid out once for any number of EM runs.

    `past` has the counts of earlier batches, which are added to every E-step.
    """

    def __init__(
        self,
        batches: Parts[Batch],
        n_classes: int,
        model: Model,
        past: Statistics | None = None,
        silence: bool = True,
    ) -> None:
        totals = batches.sum(cell_totals)
        if past:
            totals[past.layout.cells] += past.votes.sum(axis=1)
        if silence and model.smoothing:
            model = replace(model, one_sided=find_one_sided(totals, n_classes))
        for given in filter(None, [past, model.known]):  # their empty cells need rows
            totals[given.layout.cells] += np.finfo(float).tiny
        self.layout = Layout.holding(totals, n_classes)
        check_size(self.layout.n_workers, n_classes, len(self.layout.cells))
        self.model, self.past = model, past.on(self.layout) if past else None
        self.blocks = batches.map(
            partial(_block, layout=self.layout, skip_lone=model.skips_lone)
        )
        self.gold_items = stack(self.blocks.sum(_gold_items))

    def expect(self, rule: Rule | None, use_gold: bool = True) -> Statistics:
        """Run the E-step under a rule or, with none, on the vote shares."""
        found = self.blocks.sum(partial(Block.expect, rule=rule, use_gold=use_gold))
        return self.past + found if self.past else found

    def run(self, model: Model, start: Rule | None, stopping: Stopping) -> Run:
        """Run EM from a rule's scores, or from the vote shares."""
        return run_em(self.expect, model, self.expect(start), stopping)

    def gold_alone(self) -> Fit:
        """Estimate the workers from the items with gold, and no others."""
        statistics = _block(self.gold_items, self.layout, False).expect(None)
        return Fit(Model(known=self.model.known), statistics)

    def rule_from_gold(self) -> Rule | None:
        """Return a start where the vote shares would lead EM away from the gold.

        If most workers are adversarial, EM converges to the mirror image of the truth,
        and a few gold items are too little to change that. The restart needs
        significant evidence, so that a few hard gold items cannot invert the labels of
        an honest crowd.
        """
        checked = self.gold_items[has_votes(self.gold_items.counts)]
        if not len(checked.gold):
            return None
        usual = replace(self.model, kind="full", smoothing=Model().smoothing)
        scores = self.run(usual, None, Stopping()).fit.posterior(checked.counts)
        return (
            self.gold_alone().rule if contradicts_gold(scores, checked.gold) else None
        )


def fit_plain(
    counts: sparse.csr_array,
    n_classes: int,
    gold: NDArray | None = None,
    symmetric: bool = False,
    stopping: Stopping | None = None,
) -> Fit:
    """Fit the default Dawid-Skene model to a count matrix."""
    model = Model("symmetric" if symmetric else "full")
    problem = Problem(split(counts, gold), n_classes, model, silence=False)
    return problem.run(model, problem.rule_from_gold(), stopping or Stopping()).fit


def fit_workers(
    counts: sparse.csr_array,
    n_classes: int,
    gold: NDArray | None = None,
    symmetric: bool = False,
    stopping: Stopping | None = None,
) -> tuple[NDArray, NDArray]:
    """Fit the default Dawid-Skene model; return its prior and confusion matrices."""
    fit = fit_plain(counts, n_classes, gold, symmetric, stopping)
    return fit.class_prior, fit.matrices(counts.shape[1] // n_classes)
