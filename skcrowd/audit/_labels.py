"""Audit a fixed set of labels."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils import (
    MISSING,
    arg,
    check_fraction,
    counted,
    factorize,
    percent,
    percent_up,
)
from ..bounds import ErrorBound
from ..bounds._audit import compare_labels
from ..exceptions import InputError
from ._exact import fewest_marked, most_marked
from ._plan import ReviewPlan
from ._sample import Sample, bias_warnings, check_length, read_sample, read_scores

# A right estimate is called refuted at most this often.
_FALSE_REFUTALS = 0.01


def fixed_label_bound(
    n_wrong: int, n_drawn: int, n_items: int, delta: float
) -> ErrorBound:
    """Bound the errors of labels that the sample had no part in, and left alone."""
    return ErrorBound(
        upper=most_marked(n_wrong, n_drawn, n_items, delta) / n_items,
        estimate=n_wrong / n_drawn,
        delta=delta,
        certified=True,
        assumptions=(
            f"{counted(n_drawn, 'item')} drawn at random from the {n_items:,}, whose "
            "gold labels are right and played no part in making the labels."
        ),
        n_items=n_drawn,
        n_wrong=n_wrong,
    )


def bound_after_refit(
    wrong: NDArray, sample: Sample, fitted: NDArray, delta: float
) -> ErrorBound:
    """Bound the errors of labels that learned from the `fitted` rows of the sample.

    Given those rows, the labels are fixed, and the rest of the sample is a uniform draw
    from the other items. The sample's answers replace their labels.
    """
    tested, n_items = sample.drawn & ~fitted, len(wrong)
    most, estimate = ReviewPlan(
        risk=np.zeros(n_items),
        sample=sample,
        tested=tested,
        checked=sample.answered,
        loss=wrong,
        delta=delta,
    ).loss_left()
    return ErrorBound(
        upper=most / n_items,
        estimate=(estimate or 0) / n_items,
        delta=delta,
        certified=True,
        assumptions=(
            f"{counted(int(sample.drawn.sum()), 'item')} drawn at random, whose gold "
            f"labels are right and replace those from the votes. {fitted.sum():,} "
            f"served to fit the model, and the other {tested.sum():,} tested it."
        ),
        n_items=int(tested.sum()),
        n_wrong=int((wrong | sample.blank)[tested].sum()),
    )


def refutal_warnings(
    expected: ErrorBound, n_wrong: int, n_drawn: int, n_items: int
) -> tuple[str, ...]:
    """Say so if the errors found rule out what the votes alone suggested."""
    least = fewest_marked(n_wrong, n_drawn, n_items, _FALSE_REFUTALS) / n_items
    if least > expected.upper:
        claim = f"bound without gold, of {percent_up(expected.upper)}"
    elif least > expected.estimate + 1 / n_items:  # a count is off by one at least
        claim = f"estimate without gold, of about {percent(expected.estimate)}"
    else:
        return ()
    return (
        f"The sample refutes the {claim}: the votes alone gave a wrong label to "
        f"{n_wrong:,} of its {counted(n_drawn, 'item')}. The workers "
        "may share a mistake that their agreement does not show, so go by the sample.",
    )


def audit_labels(
    labels: ArrayLike,
    gold: ArrayLike,
    *,
    drawn: ArrayLike | None = None,
    confidence: ArrayLike | None = None,
    expected: ErrorBound | None = None,
    delta: float = 0.05,
) -> ErrorBound:
    """Bound the share of these labels that are wrong, and leave them as they are.

    The bound is exact for the rows given, so a sample of all of them gives their error
    itself. For a model's error on items yet to come, use
    :func:`~skcrowd.bounds.audit_error_bound`.

    Parameters
    ----------
    labels : array-like of shape (n_items,)
        The label of every item, made without the sample.
    gold : array-like of shape (n_items,)
        The right labels of a random sample, with None or NaN elsewhere.
    drawn : mask or row numbers, default=None
        The rows of the sample, if some were left blank. Those count as wrong.
    confidence : array-like of shape (n_items,), default=None
        The confidence in each label. It serves to test whether the sample is random.
    expected : ErrorBound, default=None
        The bound without gold. A warning says if the sample refutes it.
    delta : float, default=0.05
        The chance that the bound fails.

    Returns
    -------
    ErrorBound
        Certified, unless the sample is plainly not random.

    Examples
    --------
    >>> from skcrowd.audit import audit_labels
    >>> gold = ["ok"] * 95 + ["spam"] * 5 + [None] * 300
    >>> bound = audit_labels(["ok"] * 400, gold)
    >>> bound.estimate, bound.upper, bound.certified
    (0.05, 0.095, True)
    """
    check_fraction("delta", delta)
    comparison = compare_labels(gold, labels, "gold", "labels")
    codes = factorize(labels, "labels")[1]
    if (codes == MISSING).any():
        raise InputError(f"{arg('labels')} has gaps. Give a label for every item.")
    sample, n_items = read_sample(comparison.checked, drawn, "gold"), len(codes)
    if confidence is not None:
        confidence = read_scores("confidence", confidence)
        check_length("confidence", confidence, n_items)

    n_drawn, n_seen_wrong = int(sample.drawn.sum()), int(comparison.wrong.sum())
    n_wrong = n_seen_wrong + int(sample.blank.sum())
    bias = bias_warnings(sample.drawn, confidence, codes)
    warnings = bias + comparison.warnings + sample.blank_warnings()
    if expected is not None and not bias:
        warnings += refutal_warnings(expected, n_seen_wrong, n_drawn, n_items)
    bound = fixed_label_bound(n_wrong, n_drawn, n_items, delta)
    return replace(bound, certified=not bias, warnings=warnings)
