"""Check, from the votes alone, what a model-based bound assumes."""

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
from .._votes import has_votes, item_totals, worker_totals
from ..aggregation import WorkerModel

_VOTES_PER_CLASS = 10  # a rate from fewer votes is off by 0.15 or more
_ADVICE = "so the bound may be too low: check a random sample with audit_error_bound."


def check_model(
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
        if np.mean(item_totals(counts)[has_votes(counts)] < 3) > 0.5:
            findings.append("Most items have too few votes to show who is right")
        elif np.count_nonzero(n_votes) < 4:
            findings.append("Three workers are too few to test their independence")
    # With no prior, EM finds skill even in a hundred coin flips.
    minimum = _VOTES_PER_CLASS * n_classes * (1 if is_smoothed else 10)
    unknown = n_votes[model.support < minimum - 1e-6].sum() / n_votes.sum()
    if unknown > 0.2:
        findings.append(
            f"{unknown:.0%} of the votes come from workers with fewer than {minimum} "
            "checked votes, too few to know their accuracy"
        )

    discount = discount_for(correlation, shared) if is_real else 0.0
    warnings = tuple(f"{finding}, {_ADVICE}" for finding in findings)
    return warnings, effective_votes(shared, discount)
