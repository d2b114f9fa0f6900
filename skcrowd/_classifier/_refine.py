"""Combine each item's votes with what the other items' features predict for it."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._em import (
    Block,
    estimate_parameters,
    find_families,
    is_checked,
    map_rule,
    share_weight,
    softmax_rows,
)
from .._utils import MISSING, best_class
from ..aggregation._iterative import pin_gold
from ._feature_weight import fit_feature_weight, lone_evidence
from ._probabilities import FOR_LABELS, linked_proba

# The labels hardly change after this many rounds.
_N_ROUNDS = 5
# The features are used if they raise the votes' log likelihood by this much, which
# useless ones do about once in a thousand fits (a one-sided likelihood-ratio test).
_MIN_GAIN = 5.0
# With fewer items that a second vote or gold checks, the workers' accuracy is unknown.
_MIN_CHECKED = 30
# If at least this share of the items have a probability of exactly 0, the scores are
# taken to be vote shares, which do not measure the strength of the evidence.
_MAX_SHARE_RULED_OUT = 0.1
# An aggregator's probabilities are floored here, so strong features can outweigh it.
_LEAST_PROBA = 1e-12
# A score beyond these comes from an outlying row, not from more evidence.
_SCORE_RANGE = (-0.5, 1.0)


def _centred(columns: NDArray) -> NDArray:
    return columns - columns.mean(axis=0)


def _confusion_evidence(block: Block, proba: NDArray) -> NDArray:
    """Fit confusion matrices to `proba`; return each item's votes' log likelihood."""
    model = estimate_parameters(block.tally(proba.copy()))
    return block.counts @ map_rule(*model).weights


def _aggregator_share(
    proba: NDArray, by_matrices: NDArray, is_unknown: NDArray
) -> NDArray:
    """Return the aggregator's share in each item's evidence, as a column.

    The share is 1 where the aggregator picks another class than the confusion matrices
    do, since it then models something that they cannot.
    """
    rules_out = np.sum(proba[is_unknown].min(axis=1) == 0)
    if rules_out >= _MAX_SHARE_RULED_OUT * is_unknown.sum():
        return np.zeros((len(proba), 1))
    share = np.where(best_class(proba) == best_class(by_matrices), 0.5, 1)
    # A gold row's probabilities are not the votes', so must not set the weight.
    return (share * is_unknown)[:, np.newaxis]


def refine_proba(
    counts: sparse.csr_array, proba: NDArray, gold: NDArray, predicted: NDArray
) -> NDArray | None:
    """Return the items' refined probabilities, or None if the features tell nothing.

    `proba` is the aggregator's, and `predicted` holds scores from models that did not
    see the item's own votes. The votes' evidence is a mean of two log likelihoods: the
    aggregator's, whatever its model, and that of confusion matrices, which can be
    fitted again in each round.
    """
    n_classes, is_unknown = proba.shape[1], gold == MISSING
    counts = share_weight(counts, find_families(counts, n_classes), n_classes)
    # A matrix fitted to lone votes would explain the features' errors as the worker's.
    block = Block(counts, n_classes, gold, skip_lone=True)
    log_prior = np.log(proba.mean(axis=0).clip(min=_LEAST_PROBA))
    aggregated = np.log(proba.clip(min=_LEAST_PROBA)) - log_prior
    share = _aggregator_share(
        proba, log_prior + _confusion_evidence(block, proba), is_unknown
    )
    features = _centred(np.log(linked_proba(predicted.clip(*_SCORE_RANGE), FOR_LABELS)))

    lone, unchecked = np.flatnonzero(is_unknown & ~is_checked(counts)), None
    if len(lone) and len(proba) - len(lone) < _MIN_CHECKED:
        workers = counts.indices[counts.indptr[lone]] // n_classes
        # `features` are overconfident, and their errors would pass for guesses.
        scores = _centred(predicted[lone].clip(0, 1))
        unchecked = lone_evidence(best_class(proba[lone]), workers, scores, log_prior)

    for _ in range(_N_ROUNDS):
        evidence = share * aggregated + (1 - share) * _confusion_evidence(block, proba)
        if unchecked is not None:
            evidence[lone] = unchecked
        fit = fit_feature_weight(features, evidence, log_prior)
        if fit.log_likelihood - fit.baseline < _MIN_GAIN:
            return None
        proba = softmax_rows(log_prior + fit.weight * features + evidence)
    return pin_gold(proba, gold)
