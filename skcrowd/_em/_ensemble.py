"""The default aggregator's mathematics: weigh votes, fit and mix models, discount."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._votes import has_votes, item_totals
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
from ._model import Fit, Model
from ._parts import Batch, Parts
from ._repeats import has_repeats, repeat_agreement, repeat_correlation, weigh_repeats
from ._rule import Rule, safe_log, softmax_rows
from ._stacking import Likelihoods, best_mixture, likelihoods_of
from ._subtypes import split_by_agreement

# A class left with less than this part of its share of the votes may have collapsed.
_COLLAPSED = 1 / 3
# Below this mean number of votes an item, the votes hardly determine the classes'
# shares. Two models that then put a share this far apart have begun to collapse.
_VOTES_TO_TELL, _MAX_GAP = 2.5, 0.2
# A subtype has fewer votes than its class, and takes a third more pseudo-votes.
_BLIND_SPOT_SMOOTHING = 8.0
# Past this many votes times classes, subtypes cost half a second or more, and the
# residuals are known well enough to say that there is nothing for them to explain.
_COSTLY = 1_000_000
# A correlation below this, a quarter of a clean real crowd's, counts as none.
_NO_CORRELATION = 0.005
# A model with less weight would cost time, and move no score by more than this.
_MIN_WEIGHT = 1e-3
# Subtypes that raise the log likelihood by this much a vote show that workers depend
# on each other. Simulated independent crowds stay under a tenth of it.
_CLEAR_GAIN = 0.003
# Such workers are taken to be at least as correlated as a typical real crowd is,
# even where the fit has absorbed all that the residuals would show.
_LEAST_CORRELATION = 0.04
# How far the root of the best discount tends to lie from that of the votes' estimate.
_DISCOUNT_DOUBT = 0.15
# With fewer gold labels of any class, rates from the gold alone are a poor start.
_GOLD_FOR_A_START = 5
_DISCOUNTS = np.linspace(0, 1, 21) ** 2  # those tried on the gold; finer near 0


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
    """Models whose discounted scores are averaged."""

    weighting: Weighting
    members: list[Member]
    weights: NDArray
    discount: float

    def posterior(self, counts: sparse.csr_array) -> NDArray:
        counts = self.weighting.apply(counts)
        used = np.flatnonzero(self.weights)
        scores = (self.members[index].posterior(counts) for index in used)
        divisor = design_effect(item_totals(counts), self.discount)
        return _blend(scores, self.weights[used], divisor)


def _blend(
    posteriors: Iterable[NDArray], weights: NDArray, divisor: NDArray
) -> NDArray:
    """Divide each model's log posterior, item by item, then average the models."""
    blend = sum(
        weight * softmax_rows(safe_log(scores) / divisor[:, None])
        for scores, weight in zip(posteriors, weights, strict=True)
    )
    return np.minimum(blend, 1)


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
        # Nothing tells these from anonymous votes, each by another person.
        return replace(as_one, repeat_correlation=np.zeros(n_workers + 1))
    problem = Problem(batches.map(as_one), n_classes, Model())
    fit = problem.run(problem.model, problem.rule_from_gold(), Stopping()).fit
    agreement = batches.sum(partial(repeat_agreement, n_classes=n_classes))
    correlation = np.append(repeat_correlation(agreement, fit), 1)
    return replace(as_one, repeat_correlation=correlation)


def _subtype_start(problem: Problem) -> Rule | None:
    """Let the gold say which side a contested item is on, unless it upends a crowd."""
    n_gold = np.bincount(problem.gold_items.gold, minlength=problem.layout.n_classes)
    if n_gold.min() < _GOLD_FOR_A_START:
        return None
    alone = problem.gold_alone()
    is_honest = crowd_accuracy(alone.statistics, 0) > 1 / problem.layout.n_classes
    return alone.rule if is_honest else None


def _fit_subtypes(
    problem: Problem,
    model: Model,
    start: Rule | None,
    n_subtypes: int,
    stopping: Stopping,
) -> list[Run]:
    first = problem.blocks.sum(
        partial(split_by_agreement, rule=start, n_subtypes=n_subtypes)
    )
    models = [
        replace(model, kind="difficulty"),
        replace(model, kind="blind_spots", smoothing=_BLIND_SPOT_SMOOTHING),
    ]
    return [run_em(problem.expect, each, first, stopping) for each in models]


def _residuals(block: Block, rule: Rule, accuracy: NDArray) -> Residuals:
    return sum_residuals(block.counts, block.layout, rule, accuracy)


def _correlation(problem: Problem, fit: Fit) -> float:
    residuals = partial(_residuals, rule=fit.rule, accuracy=class_accuracy(fit))
    return problem.blocks.sum(residuals).correlation


def _fit_plain(
    problem: Problem, start: Rule | None, stopping: Stopping
) -> tuple[list[Run], Model]:
    """Fit the one-coin and the full model; also return what the others should assume.

    EM can explain biased workers by putting nearly every item in one class. Then the
    classes' shares are held: at the full model's or, with few votes, at the votes'.
    """
    first, model = problem.expect(start), problem.model
    voted = model.state_prior(first)
    is_thin = first.votes.sum() < _VOTES_TO_TELL * first.items.sum()

    def run_both(model: Model) -> list[Run]:
        models = [replace(model, kind="symmetric"), model]
        return [run_em(problem.expect, each, first, stopping) for each in models]

    def has_collapsed(run: Run) -> bool:
        # Where a class is truly rare, nothing is left in the residuals.
        has_shrunk = (run.fit.class_prior < _COLLAPSED * voted).any()
        return has_shrunk and (
            is_thin or _correlation(problem, run.fit) > _NO_CORRELATION
        )

    symmetric, full = run_both(model)
    gap = np.abs(symmetric.fit.class_prior - full.fit.class_prior).max()
    # With more votes, a class that the full model shrinks is rare and not collapsed.
    if is_thin and (has_collapsed(full) or gap > _MAX_GAP):
        model = replace(model, shares=voted)
    elif has_collapsed(symmetric):
        model = replace(model, shares=voted if is_thin else full.fit.class_prior)
    else:
        return [symmetric, full], model
    return run_both(model), model


def _size(block: Block) -> NDArray:
    """Count the votes, and the items that have any."""
    return np.array([block.counts.data.sum(), has_votes(block.counts).sum()])


def _refine_discount(
    problem: Problem, fits: list[Fit], weights: NDArray, discount: float
) -> float:
    """Return the most probable discount, given the gold and the votes' estimate."""
    checked = problem.gold_items[is_checked(problem.gold_items.counts)]
    if not len(checked.gold):
        return discount
    # One step without the gold, so that its items are judged as the others will be.
    fits = [Fit(fit.model, problem.expect(fit.rule, use_gold=False)) for fit in fits]
    posteriors = [fit.posterior(checked.counts) for fit in fits]
    n_votes, rows = item_totals(checked.counts), np.arange(len(checked.gold))
    blends = (
        _blend(posteriors, weights, design_effect(n_votes, d)) for d in _DISCOUNTS
    )
    losses = [-safe_log(blend[rows, checked.gold]).sum() for blend in blends]
    surprise = ((np.sqrt(_DISCOUNTS) - np.sqrt(discount)) / _DISCOUNT_DOUBT) ** 2 / 2
    return float(_DISCOUNTS[np.argmin(losses + surprise)])


def _subtypes_gain(likelihoods: Likelihoods) -> float:
    """Return the log likelihood that blind spots add to the two plain models."""
    symmetric, full, _, blind_spots = range(4)
    richer = best_mixture(likelihoods, [symmetric, full, blind_spots])
    plain = best_mixture(likelihoods, [symmetric, full])
    return richer.log_likelihood - plain.log_likelihood


def fit_ensemble(
    problem: Problem, weighting: Weighting, n_subtypes: int, stopping: Stopping
) -> tuple[Ensemble, list[Run]]:
    """Fit the models to weighted votes, weigh them, and find the discount."""
    start = problem.rule_from_gold()
    runs, model = _fit_plain(problem, start, stopping)
    correlation = _correlation(problem, runs[-1].fit)
    n_votes, n_items = problem.blocks.sum(_size)
    is_costly = n_votes * problem.layout.n_classes > _COSTLY
    has_subtypes = (
        n_subtypes > 1
        and problem.layout.is_complete
        and not len(model.one_sided)
        and not (is_costly and correlation < _NO_CORRELATION)
    )
    if has_subtypes:
        start = start or _subtype_start(problem)
        runs += _fit_subtypes(problem, model, start, n_subtypes, stopping)

    fits = [run.fit for run in runs]
    likelihoods = problem.blocks.sum(
        partial(likelihoods_of, rules=[fit.held_out_rule for fit in fits])
    )
    weights = best_mixture(likelihoods, list(range(len(fits)))).weights
    weights[weights < _MIN_WEIGHT] = 0
    weights /= weights.sum()
    if has_subtypes:
        clarity = min(_subtypes_gain(likelihoods) / n_votes / _CLEAR_GAIN, 1)
        correlation = max(correlation, clarity * _LEAST_CORRELATION)
    discount = discount_at(correlation, n_votes / n_items)
    discount = _refine_discount(problem, fits, weights, discount)
    return Ensemble(weighting, list(fits), weights, discount), runs
