"""Each item's chance of a wrong label under a linear rule, given who voted on it.

The rule errs only if some rival class's evidence reaches the true class's. That lead
is a sum of independent terms, one a vote, and the rivals are joined by a union bound.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logsumexp

from .._em import BLOCK_VOTES, Rule
from .._votes import row_blocks
from ._rules import hoeffding_tail

# Any tilt gives a valid bound; the best of these is within 2% of the best exponent.
_TILTS = np.geomspace(2.0**-6, 2.0**6, 37)
# Every item of a block has a cell for each tilt, so blocks are smaller than EM's.
_BLOCK_VOTES = BLOCK_VOTES // 8


def _hoeffding(
    assigned: sparse.csr_array, rates: NDArray, leads: NDArray, head_start: float
) -> NDArray:
    """Theorem 7, over the workers who voted on the item."""
    mean = assigned @ (rates * leads).sum(axis=1) + head_start
    scale = np.sqrt(assigned @ np.ptp(leads, axis=1) ** 2) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(mean > 0, hoeffding_tail(mean / scale), 1.0)


def _chernoff(
    assigned: sparse.csr_array, rates: NDArray, leads: NDArray, head_start: float
) -> NDArray:
    """Return the least E exp(-tilt * lead) over a grid, or Hoeffding's if less."""
    ranges = np.ptp(leads, axis=1)
    tilts = _TILTS / (np.median(ranges[ranges > 0]) if ranges.any() else 1)
    with np.errstate(divide="ignore"):
        exponents = np.log(rates)[..., None] - leads[..., None] * tilts
    log_mgf = logsumexp(exponents, axis=1)
    bound = _hoeffding(assigned, rates, leads, head_start)
    for rows, block in row_blocks(assigned, _BLOCK_VOTES):
        best = (block @ log_mgf - tilts * head_start).min(axis=1, initial=0)
        bound[rows] = np.minimum(bound[rows], np.exp(best))
    return bound


def _by_true_class(
    assigned: sparse.csr_array, confusion: NDArray, rule: Rule, method: str
) -> Iterator[NDArray]:
    n_classes = len(rule.offset)
    weights = rule.weights.reshape(-1, n_classes, n_classes)
    tail = _chernoff if method == "chernoff" else _hoeffding
    for true in range(n_classes):
        error = np.zeros(assigned.shape[0])
        for rival in set(range(n_classes)) - {true}:
            leads = weights[..., true] - weights[..., rival]
            head_start = rule.offset[true] - rule.offset[rival]
            error += tail(assigned, confusion[:, true], leads, head_start)
        yield error.clip(max=1)


def item_bounds(
    assigned: sparse.csr_array,
    class_prior: NDArray,
    confusion: NDArray,
    rule: Rule,
    method: str,
) -> NDArray:
    """Bound each item's chance of error; `assigned` counts votes by item and worker.

    Like the paper, Hoeffding's method takes the worst class. Chernoff's weighs the
    classes by their prior.
    """
    bound = np.zeros(assigned.shape[0])
    for share, error in zip(
        class_prior, _by_true_class(assigned, confusion, rule, method), strict=True
    ):
        bound = (
            bound + share * error if method == "chernoff" else np.maximum(bound, error)
        )
    return bound.clip(max=1)
