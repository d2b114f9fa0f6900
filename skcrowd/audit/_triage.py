"""Choose the items that experts must check."""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils import check_fraction, counted, percent, warn
from .._votes import index_of, warn_if_reordered
from ..bounds import ErrorBound
from ..exceptions import CrowdWarning
from ._exact import chance_of_at_most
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


def _risk(n_passed: int, n_allowed: int, n_drawn: int, n_items: int) -> float:
    """Bound the chance of keeping more than `n_allowed` errors outside the sample.

    Labels are kept, most confident first, until the sample has shown `n_passed` errors
    and is about to show one more. Mark the first `n_allowed + n_passed + 1` wrong
    labels in that order, with right ones to make up the number: the marks do not depend
    on the sample. If the promise fails, the first `n_allowed + 1` undrawn errors have
    at most `n_passed` drawn ones before them, so they are all marked, and at most
    `n_passed` of the marked labels were drawn. That count is hypergeometric.
    """
    n_marked = n_allowed + n_passed + 1
    if n_marked > n_items:
        return 1.0
    return chance_of_at_most(n_passed, n_drawn, n_marked, n_items)


def allowed_errors(max_error: float, n_items: int) -> int:
    """Return how many labels may stay wrong."""
    return int(round(max_error * n_items, 9))


class Cut(NamedTuple):
    """Where the labels that are kept end, in the order of falling confidence."""

    position: int
    n_passed: int  # the sample's errors that may lie before it; -1 if it is too small
    n_spent: int  # the most errors outside the sample that do
    n_spared: int  # the labels after it that the rest of the allowance pays for


def find_cut(drawn: NDArray, wrong: NDArray, n_allowed: int, delta: float) -> Cut:
    """Keep as many labels as the sample vouches for; the most confident come first."""
    n_items, n_drawn = len(drawn), int(drawn.sum())

    def is_safe(n_passed: int, n_left: int = n_allowed) -> bool:
        return _risk(n_passed, n_left, n_drawn, n_items) <= delta

    # Everything but the position is fixed before the sample's answers are read.
    n_passed = bisect_left(range(n_drawn), True, key=lambda n: not is_safe(n)) - 1
    position = n_spent = 0
    if n_passed >= 0:
        errors = np.flatnonzero(wrong)
        position = int(errors[n_passed]) if n_passed < len(errors) else n_items
        n_spent = bisect_left(
            range(n_allowed), True, key=lambda n: is_safe(n_passed, n)
        )
    n_spared = min(n_allowed - n_spent, int(np.sum(~drawn[position:])))
    return Cut(position, n_passed, n_spent, n_spared)


def sample_needed(n_allowed: int, n_items: int, delta: float) -> int:
    """Return the smallest sample that can vouch for any label."""
    return bisect_left(
        range(n_items), True, key=lambda n: _risk(0, n_allowed, n, n_items) <= delta
    )


def too_small_warning(n_drawn: int, n_needed: int, max_error: float) -> str:
    """Say that a sample spares no checking."""
    return (
        f"A sample of {n_drawn:,} is too small to vouch for any label at "
        f"{percent(max_error)} error. It takes at least {n_needed:,} random items, "
        "and a few times as many spare far more checking."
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
    warn_if_reordered(correct, index_of(confidence), "correct", "the confidences")
    n_drawn, wrong = int(sample.drawn.sum()), sample.drawn & (flags != 1)
    n_allowed = allowed_errors(max_error, n_items)
    n_needed = sample_needed(n_allowed, n_items, delta)
    order = np.argsort(-scores, kind="stable")
    cut, n_passed, _, n_spared = find_cut(
        sample.drawn[order], wrong[order], n_allowed, delta
    )
    warnings: tuple[str, ...] = ()
    if n_passed < 0:
        warnings = (too_small_warning(n_drawn, n_needed, max_error),)
        warn(warnings[0], CrowdWarning)
    review = sample.blank.copy()
    review[order[cut:][~sample.drawn[order[cut:]]][n_spared:]] = True

    # Errors outside the sample are about as dense as inside it.
    n_met = min(max(n_passed, 0), int(wrong.sum()))
    expected = n_met * (n_items - n_drawn) / n_drawn + n_spared * wrong.sum() / n_drawn
    n_unchecked = int(np.sum(~review & ~sample.drawn))
    upper = min(n_allowed, n_unchecked) / n_items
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
        n_wrong=int(wrong.sum()),
    )
    return Triage(review, error, n_needed)
