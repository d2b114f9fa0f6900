"""Choose the items that experts must check."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils import check_fraction, counted, percent, warn
from .._votes import check_index_order, index_of
from ..bounds import ErrorBound
from ..exceptions import CrowdWarning
from ._plan import ReviewPlan
from ._sample import (
    bias_warnings,
    read_flags,
    read_sample,
    read_scores,
    warn_if_gaps_became_false,
)


@dataclass(frozen=True, eq=False)
class Triage:
    """The items to send to experts, and the error that will be left.

    Attributes
    ----------
    review : ndarray of bool of shape (n_items,)
        The items to check. Those that the sample has answered are not among them.
    error : ErrorBound
        The share of all labels that are wrong, once those items and the sample have
        their right labels.
    n_needed : int
        The smallest sample that can vouch for any label.

    Examples
    --------
    >>> from skcrowd.audit import triage
    >>> print(triage([0.9] * 1000, [1] * 100 + [None] * 900, max_error=0.05))
    Check 0 of 1,000 items (0.0%). After that:
    Error rate at most 5.0% with 95% confidence (certified); about 0.0%.
    Rests on: 100 items drawn at random that played no part in making the labels or
      their confidence, and right labels for those and for every item sent to review.
    """

    review: NDArray = field(repr=False)
    error: ErrorBound
    n_needed: int

    def __str__(self) -> str:
        return (
            f"Check {self.review.sum():,} of {counted(len(self.review), 'item')} "
            f"({percent(self.review.mean())}). After that:\n{self.error}"
        )


def triage(
    confidence: ArrayLike,
    correct: ArrayLike,
    *,
    max_error: float,
    drawn: ArrayLike | None = None,
    delta: float = 0.05,
) -> Triage:
    """Choose the least confident labels to check, so that few enough stay wrong.

    The promise is exact however poor the confidences are; better ones send fewer items.
    Neither they nor the labels may have learned from the sample, and `max_error` must
    be chosen before seeing the result. See :ref:`trust`.

    Parameters
    ----------
    confidence : array-like of shape (n_items,)
        The confidence in each label. Only the order counts.
    correct : array-like of shape (n_items,)
        For a random sample, whether the label was right; None or NaN elsewhere.
    max_error : float
        The share of all labels that may stay wrong.
    drawn : mask or row numbers, default=None
        The rows of the sample, if some were left blank. Those count as wrong, and are
        sent to review.
    delta : float, default=0.05
        The chance that more stay wrong.

    Returns
    -------
    Triage
        The items to check. If the sample is too small to vouch for any label, that is
        nearly all of them, and a warning says how large a sample is needed.

    Examples
    --------
    >>> import numpy as np
    >>> from skcrowd.audit import triage
    >>> rng = np.random.default_rng(0)
    >>> confidence = rng.beta(3, 0.3, 5000)
    >>> is_right = rng.random(5000) < confidence
    >>> correct = np.where(np.arange(5000) < 300, is_right, np.nan)
    >>> review = triage(confidence, correct, max_error=0.05).review
    >>> print(f"{review.mean():.2f} {np.mean(~is_right & ~review):.3f}")
    0.18 0.032
    """
    check_fraction("max_error", max_error)
    check_fraction("delta", delta)
    scores = read_scores("confidence", confidence)
    n_items = len(scores)
    flags = read_flags("correct", correct, n_items)
    sample = read_sample(~np.isnan(flags), drawn, "correct")
    warn_if_gaps_became_false("correct", correct)
    check_index_order(correct, index_of(confidence), "correct", "the confidences")
    plan = ReviewPlan(
        risk=-scores,
        sample=sample,
        tested=sample.drawn,
        checked=sample.answered,
        loss=flags == 0,
        delta=delta,
        max_error=max_error,
    )
    warnings: tuple[str, ...] = ()
    if plan.cut is None:
        warnings = (plan.too_small_warning(),)
        warn(warnings[0], CrowdWarning)
    review = np.isin(np.arange(n_items), plan.required)
    n_drawn, n_unchecked = int(sample.drawn.sum()), np.sum(~review & ~sample.drawn)
    upper = float(min(plan.allowed, n_unchecked) / n_items)
    expected = plan.loss_left(review).estimate or 0
    bias = bias_warnings(sample.drawn, scores)
    error = ErrorBound(
        upper=upper,
        estimate=min(float(expected) / n_items, upper),
        delta=delta,
        certified=not bias,
        warnings=bias + warnings + sample.blank_warnings(),
        assumptions=(
            f"{counted(n_drawn, 'item')} drawn at random that played no part in making "
            "the labels or their confidence, and right labels for those and for every "
            "item sent to review."
        ),
        n_items=n_drawn,
        n_wrong=int(np.sum(sample.drawn & (flags != 1))),
    )
    return Triage(review, error, plan.sample_needed())
