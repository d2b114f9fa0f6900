"""The default aggregator's mathematics: weigh votes, fit and mix models, discount."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import iadd
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import xlogy

from .._votes import class_totals, has_votes, item_totals
from ._agreement import VotePairs, smoothed_shares, weight_of_shares
from ._blocks import Block, is_checked
from ._confusion import crowd_accuracy
from ._copies import find_families, share_weight
from ._dependence import (
    Residuals,
    affordable,
    class_accuracy,
    count_vote_pairs,
    design_effect,
    discount_at,
    sum_residuals,
)
from ._loop import Problem, Run, Stopping, run_em
from ._model import Fit, Kind, Model
from ._parts import Batch, Parts
from ._repeats import has_repeats, repeat_agreement, repeat_correlation, weigh_repeats
from ._rule import Rule, safe_log, softmax_rows
from ._stacking import best_weights, likelihoods_of
from ._statistics import Statistics
from ._subtypes import by_class, split_by_agreement

# Above this many votes times classes, subtypes take half a second or more. They are
# then fitted only if the residuals of Dawid-Skene are significantly correlated.
_COSTLY = 1_000_000
# The grid of discounts and weights to try on the gold, and the prior standard deviation
# of their square roots about the estimates from the votes.
_GRID, _PRIOR_SD = np.linspace(0, 1, 21) ** 2, 0.15


class Member(Protocol):
    """One model of an ensemble."""

    def posterior(self, counts: sparse.csr_array) -> NDArray: ...


@dataclass(frozen=True)
class Weighting:
    """How much of a vote each vote is, given copies and repeats."""

    n_classes: int
    families: NDArray  # for each worker, the first of its copies
    repeat_correlation: NDArray  # for each worker, and last for any new one

    def apply(self, counts: sparse.csr_array) -> sparse.csr_array:
        workers = np.arange(counts.shape[1] // self.n_classes)
        correlation = self.repeat_correlation.take(workers, mode="clip")
        families = np.concatenate([self.families, workers[len(self.families) :]])
        counts = weigh_repeats(counts, correlation, self.n_classes)
        return share_weight(counts, families, self.n_classes)

    def __call__(self, batch: Batch) -> Batch:
        return Batch(self.apply(batch.counts), batch.gold)


@dataclass(frozen=True)
class Ensemble:
    """Models whose discounted scores are averaged, with each other and the shares."""

    weighting: Weighting
    members: list[Member]
    weights: NDArray
    discount: float
    shares_weight: float = 0.0
    skill: float = 1.0  # see `smoothed_shares`

    def posterior(self, counts: sparse.csr_array) -> NDArray:
        counts = self.weighting.apply(counts)
        scores = (member.posterior(counts) for member in self.members)
        divisor = design_effect(item_totals(counts), self.discount)
        blend = _blend(scores, (1 - self.shares_weight) * self.weights, divisor)
        if self.shares_weight:
            blend += self.shares_weight * self.shares(counts)
        return np.minimum(blend, 1, out=blend)

    def shares(self, weighted: sparse.csr_array) -> NDArray:
        totals = class_totals(weighted, self.weighting.n_classes)
        return smoothed_shares(totals, self.skill, 1 / totals.shape[1])


class EnsembleFit(NamedTuple):
    """An ensemble, the runs of its members, and whether the votes are at chance."""

    ensemble: Ensemble
    runs: list[Run]
    is_at_chance: bool


def _blend(
    posteriors: Iterable[NDArray], weights: NDArray, divisor: NDArray
) -> NDArray:
    """Divide each model's log posterior, item by item, then average the models.

    The posteriors are overwritten, as new arrays of their size are slow to get.
    """

    def weighted(scores: NDArray, weight: float) -> NDArray:
        if (divisor != 1).any():
            safe_log(scores, out=scores)
            scores /= divisor[:, None]
            softmax_rows(scores)
        scores *= weight
        return scores

    return reduce(iadd, map(weighted, posteriors, weights))


def _survey(batch: Batch, n_classes: int) -> NDArray:
    """Count the pairs of votes, and 1 if there are repeats."""
    counts = batch.counts
    return np.array([count_vote_pairs(counts), has_repeats(counts, n_classes)])


def _sample(batch: Batch, n_pairs: float) -> list[sparse.csr_array]:
    return [affordable(batch.counts, n_pairs)]


def learn_weighting(batches: Parts[Batch], n_workers: int, n_classes: int) -> Weighting:
    """Find the copies, and how far each worker's repeats agree."""
    n_pairs, any_repeats = batches.sum(partial(_survey, n_classes=n_classes))
    sample = sparse.vstack(batches.sum(partial(_sample, n_pairs=n_pairs)), format="csr")
    as_one = Weighting(n_classes, np.arange(n_workers), np.ones(n_workers + 1))
    as_one = replace(as_one, families=find_families(as_one.apply(sample), n_classes))
    if not any_repeats:
        return as_one
    if len(np.unique(sample.indices // n_classes)) == 1:
        # With one worker id, treat repeats as independent votes.
        return replace(as_one, repeat_correlation=np.zeros(n_workers + 1))
    problem = Problem(batches.map(as_one), n_classes, Model())
    fit = problem.run(problem.model, problem.rule_from_gold(), Stopping()).fit
    agreement = batches.sum(partial(repeat_agreement, n_classes=n_classes))
    correlation = np.append(repeat_correlation(agreement, fit), 1)
    return replace(as_one, repeat_correlation=correlation)


def _subtype_start(problem: Problem) -> Rule | None:
    """Return a rule fitted on the gold alone, to start the subtypes from.

    The gold shows which class a contested item belongs to. Return None if it lacks a
    class, or if the crowd is no better than chance on it.
    """
    n_gold = np.bincount(problem.gold_items.gold, minlength=problem.layout.n_classes)
    if not n_gold.all():
        return None
    alone = problem.gold_alone()
    is_honest = crowd_accuracy(alone.statistics, 0) > 1 / problem.layout.n_classes
    return alone.rule if is_honest else None


def _sum_residuals(block: Block, rule: Rule, accuracy: NDArray) -> Residuals:
    return sum_residuals(block.counts, block.layout, rule, accuracy)


def _residuals(problem: Problem, run: Run) -> Residuals:
    """Correlate the errors that whole confusion matrices leave unexplained."""
    fit = Fit(replace(run.fit.model, kind="full"), by_class(run.fit.statistics))
    residuals = partial(_sum_residuals, rule=fit.rule, accuracy=class_accuracy(fit))
    return problem.blocks.sum(residuals)


def _fit_members(
    problem: Problem, shares_weight: float, n_subtypes: int, stopping: Stopping
) -> tuple[list[Run], Residuals]:
    """Fit the one-coin model, then those with subtypes or else whole matrices."""
    start = problem.rule_from_gold()
    first = problem.expect(start)
    # Pull the class prior towards the vote shares. On weak evidence, EM would otherwise
    # give every item one class and explain the votes as bias.
    voted = problem.model.state_prior(first)
    model = replace(problem.model, shares=voted, shares_weight=shares_weight)

    def run(kind: Kind, first: Statistics) -> Run:
        return run_em(problem.expect, replace(model, kind=kind), first, stopping)

    runs = [run("symmetric", first)]
    can_split = (
        n_subtypes > 1 and problem.layout.is_complete and not len(model.one_sided)
    )
    if not can_split or first.votes.sum() * problem.layout.n_classes > _COSTLY:
        full = run("full", first)
        residuals = _residuals(problem, full)
        if not (can_split and residuals.is_beyond_chance):
            return [*runs, full], residuals
    start = start or _subtype_start(problem)
    first = problem.blocks.sum(
        partial(split_by_agreement, rule=start, n_subtypes=n_subtypes)
    )
    runs += [run("difficulty", first), run("blind_spots", first)]
    return runs, _residuals(problem, runs[1])


def _vote_pairs(block: Block) -> VotePairs:
    checked = is_checked(block.wide)
    counts = block.wide if checked.all() else block.wide[checked]
    return VotePairs.of(counts, block.layout.n_classes)


def _size(block: Block) -> NDArray:
    """Count the votes, and the items that have any."""
    return np.array([block.counts.data.sum(), has_votes(block.counts).sum()])


def _gain_over_chance(statistics: Statistics, log_likelihoods: NDArray) -> float:
    """Return the best model's lead in AIC over votes unrelated to the items.

    It shows what the mean agreement hides: a few experts, workers who invert, or extra
    votes that went to the contested items.
    """
    by_cell, by_worker = statistics.votes.sum(axis=1), statistics.votes_per_worker
    unrelated = xlogy(by_cell, by_cell).sum() - xlogy(by_worker, by_worker).sum()
    # All but the one-coin model are scored as if held out, and need no penalty.
    one_coin, *others = log_likelihoods
    best = max(one_coin - np.count_nonzero(by_worker), *others)
    return max(2 * (best - unrelated), 0)


def _refine_on_gold(problem: Problem, fits: list[Fit], ensemble: Ensemble) -> Ensemble:
    """Move the discount and the shares' weight to their most probable values.

    The likelihood comes from the gold, and the prior from the estimates without gold.
    """
    checked = problem.gold_items[is_checked(problem.gold_items.counts)]
    if not len(checked.gold):
        return ensemble
    # One step without the gold, so that its items are judged as the others will be.
    fits = [Fit(fit.model, problem.expect(fit.rule, use_gold=False)) for fit in fits]
    posteriors = [fit.posterior(checked.counts) for fit in fits]
    n_votes = item_totals(checked.counts)
    truth = np.arange(len(checked.gold)), checked.gold
    by_shares = np.outer(_GRID, ensemble.shares(checked.counts)[truth])
    loss = np.add.outer(
        (np.sqrt(_GRID) - np.sqrt(ensemble.discount)) ** 2,
        (np.sqrt(_GRID) - np.sqrt(ensemble.shares_weight)) ** 2,
    ) / (2 * _PRIOR_SD**2)
    for row, discount in zip(loss, _GRID, strict=True):
        divisor = design_effect(n_votes, discount)
        blend = _blend(map(np.copy, posteriors), ensemble.weights, divisor)
        row -= safe_log(np.outer(1 - _GRID, blend[truth]) + by_shares).sum(axis=1)
    discount, weight = _GRID[list(divmod(loss.argmin(), len(_GRID)))].tolist()
    return replace(ensemble, discount=discount, shares_weight=weight)


def fit_ensemble(
    problem: Problem, weighting: Weighting, n_subtypes: int, stopping: Stopping
) -> EnsembleFit:
    """Fit the models to weighted votes, weigh them, and find the discount."""
    pairs, known = problem.blocks.sum(_vote_pairs), problem.model.known
    by_agreement = pairs.agreement.checked_votes
    by_truth = problem.gold_items.counts.sum() + (known.votes.sum() if known else 0)
    runs, residuals = _fit_members(
        problem, weight_of_shares(by_agreement + by_truth), n_subtypes, stopping
    )
    fits = [run.fit for run in runs]
    likelihoods = problem.blocks.sum(
        partial(likelihoods_of, rules=[fit.held_out_rule for fit in fits])
    )
    gain = _gain_over_chance(fits[0].statistics, likelihoods.totals)

    n_votes, n_items = problem.blocks.sum(_size)
    per_item = n_votes / n_items
    # Correlated votes carry less evidence. Add a standard error to the correlation,
    # since a small job can underestimate it.
    upper = discount_at(residuals.correlation + residuals.standard_error, per_item)
    by_votes = max(by_agreement, gain) / design_effect(per_item, upper)
    ensemble = Ensemble(
        weighting,
        list(fits),
        best_weights(likelihoods),
        discount_at(residuals.correlation, per_item),
        weight_of_shares(by_votes + by_truth),
        pairs.skill,
    )
    is_at_chance = pairs.agreement.is_at_chance and not gain
    return EnsembleFit(_refine_on_gold(problem, fits, ensemble), runs, is_at_chance)
