"""Linear rules, and the class probabilities that they give."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._votes import class_totals

MAX_EXPONENT = 600  # exp overflows at 710
# Up to this many, it pays to derive the last state from the others.
FEW_STATES = 16


class Rule(NamedTuple):
    """A linear rule: an item's evidence is `offset + counts @ weights`."""

    weights: NDArray  # (workers * voted, classes)
    offset: NDArray  # (classes,)


def safe_log(probabilities: NDArray, out: NDArray | None = None) -> NDArray:
    """Take logs that stay finite, so that contradicting certainties give no NaN."""
    return np.log(np.maximum(probabilities, np.finfo(float).tiny, out=out), out=out)


def map_rule(class_prior: NDArray, confusion: NDArray) -> Rule:
    """Return the rule whose evidence is the log of the joint probability."""
    weights = safe_log(confusion).transpose(0, 2, 1).reshape(-1, len(class_prior))
    return Rule(weights, safe_log(class_prior))


def softmax_rows(evidence: NDArray) -> NDArray:
    """Turn log evidence into probabilities, overwriting it."""
    evidence -= evidence.max(axis=1, keepdims=True)
    np.exp(evidence, out=evidence)
    evidence /= evidence.sum(axis=1, keepdims=True)
    return evidence


def posterior(counts: sparse.csr_array, rule: Rule) -> NDArray:
    """Return each item's class probabilities under a rule of log probabilities.

    With few classes, log odds against the last one save a product, and the result is
    stored by column, as NumPy is slow along short rows.
    """
    if len(rule.offset) > FEW_STATES:
        evidence = counts @ rule.weights
        evidence += rule.offset
        return softmax_rows(evidence)
    scores = np.empty((counts.shape[0], len(rule.offset)), order="F")
    odds = scores[:, :-1]
    odds[:] = counts @ (rule.weights[:, :-1] - rule.weights[:, -1:])
    odds += rule.offset[:-1] - rule.offset[-1]
    if odds.max(initial=0) > MAX_EXPONENT:
        scores[:, -1] = 0
        return softmax_rows(scores)
    np.exp(odds, out=odds)
    scores[:, -1] = 1
    scores *= 1 / scores.sum(axis=1, keepdims=True)
    return scores


def vote_shares(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Return each class's share of an item's votes; zeros where it has none."""
    totals = class_totals(counts, n_classes)
    totals /= np.maximum(totals @ np.ones(n_classes), 1)[:, None]
    return totals
