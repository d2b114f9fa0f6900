"""Bound the label error by a model of independent workers, and check that model."""

import numpy as np
from scipy import sparse

from .._em import (
    discount_for,
    effective_votes,
    find_families,
    fit_workers,
    has_dependent_pair,
    residual_correlation,
    share_weight,
)
from .._utils import best_class
from .._votes import Votes, by_worker, has_votes, item_totals, worker_totals
from ..aggregation import Aggregator, WorkerModel, linear_rule, worker_model_of
from ._held_out import label_codes
from ._item_bounds import item_bounds
from ._result import ErrorBound
from ._tails import rate_upper

# A rate from fewer votes is off by 0.15 or more.
_VOTES_PER_CLASS = 10
# With no prior, EM finds skill even in a hundred coin flips.
_UNSMOOTHED_VOTES_PER_CLASS = 100
# A few newcomers are in every crowd, and barely move the bound.
_MAX_SHARE_FROM_UNKNOWN = 0.2
# Two votes that differ do not show which is right.
_MIN_VOTES_AN_ITEM = 3
# The model fits any three workers exactly, so it takes a fourth to test it.
_MIN_WORKERS = 4
_ADVICE = "so the bound may be too low: check a random sample against gold."


def _check_model(
    counts: sparse.csr_array, model: WorkerModel, is_smoothed: bool
) -> tuple[tuple[str, ...], float]:
    """Return the warnings, and how many independent workers an item's votes equal."""
    n_classes, findings = len(model.class_prior), []
    rates = model.class_prior, model.confusion
    if n_classes < 2:
        findings.append("The votes name one class only")

    families = find_families(counts, n_classes)
    shared = share_weight(counts, families, n_classes)
    if shared is not counts:
        n_copies = np.count_nonzero(np.bincount(families)[families] > 1)
        findings.append(f"{n_copies} workers give nearly the same votes as another")
        rates = fit_workers(shared, n_classes)
    correlation, is_real = residual_correlation(shared, *rates)
    if is_real or has_dependent_pair(shared, *rates):
        findings.append("Workers agree more than independence allows")

    n_votes = worker_totals(counts, n_classes)
    if np.isfinite(model.support[n_votes > 0]).any():
        if np.median(item_totals(counts)[has_votes(counts)]) < _MIN_VOTES_AN_ITEM:
            findings.append("Most items have too few votes to show who is right")
        elif np.count_nonzero(n_votes) < _MIN_WORKERS:
            findings.append("Three workers are too few to test their independence")
    per_class = _VOTES_PER_CLASS if is_smoothed else _UNSMOOTHED_VOTES_PER_CLASS
    minimum = per_class * n_classes
    unknown = n_votes[model.support < minimum - 1e-6].sum() / n_votes.sum()
    if unknown > _MAX_SHARE_FROM_UNKNOWN:
        findings.append(
            f"{unknown:.0%} of the votes come from workers with fewer than {minimum} "
            "checked votes, too few to know their accuracy"
        )

    discount = discount_for(correlation, shared) if is_real else 0.0
    warnings = tuple(f"{finding}, {_ADVICE}" for finding in findings)
    return warnings, effective_votes(shared, discount)


def model_based_bound(
    aggregator: Aggregator, votes: Votes, delta: float, method: str
) -> ErrorBound:
    """Bound each item's chance of error, and then their rate as Theorem 1 does."""
    model = worker_model_of(aggregator, votes)
    counts, n_classes = votes.counts, len(votes.classes)
    voted, rule = has_votes(counts), linear_rule(model)
    labels = label_codes(aggregator, votes, aggregator.predict_proba(votes))
    # The average worker casts no vote, but has a say in Chernoff's grid of tilts.
    assigned = by_worker(counts, n_classes)
    assigned.resize(len(votes), assigned.shape[1] + 1)
    confusion = np.concatenate([model.confusion, [model.average]])
    by_rule = item_bounds(assigned, model.class_prior, confusion, rule, method)
    by_rule[~voted] = 1 - model.class_prior[labels[~voted]]
    # An aggregator that is not linear errs only where its linear rule errs, or where
    # the two differ.
    rule_labels = best_class(counts @ rule.weights[:-n_classes] + rule.offset)
    differs = voted & (rule_labels != labels)
    upper = rate_upper(by_rule.mean(), len(votes), delta) + differs.mean()
    # Votes can be less decisive than the model expects of them.
    expected = float(1 - model.proba[np.arange(len(votes)), labels].mean())

    is_smoothed = getattr(aggregator, "smoothing", None) != 0
    warnings, effective_workers = _check_model(counts, model, is_smoothed)
    is_given = np.isinf(model.support[votes.votes_per_worker > 0]).all()
    return ErrorBound(
        upper=float(min(max(upper, expected), 1)),
        estimate=expected,
        delta=delta,
        certified=False,
        warnings=warnings,
        assumptions=(
            "workers who err independently, and their "
            f"{'given' if is_given else 'estimated'} accuracies being the true ones "
            f"({method.capitalize()}'s bound). No gold label checks this, so it is an "
            "estimate."
        ),
        n_items=len(votes),
        item_upper=np.minimum(by_rule + differs, 1),
        effective_workers=effective_workers,
    )
