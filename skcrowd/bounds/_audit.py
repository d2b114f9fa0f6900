"""The gold audit: a bound that needs no model of the workers."""

from collections.abc import Sized
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from .._stats import binomial_upper
from .._utils import (
    MISSING,
    arg,
    check_count,
    check_fraction,
    factorize,
    locate,
    preview,
    recode,
)
from .._votes import check_index_order, index_of
from ..exceptions import InputError
from ._result import ErrorBound

# Labels that only one side uses are a rare class up to this share of the sample, and
# beyond it a sign of another coding.
_RARE_SHARE = 0.1
# A smaller sample, or one from more classes, can lack shared labels by chance.
_MIN_CHECKED, _MAX_CLASSES = 20, 4


def draw_audit_sample(
    items: int | Sized,
    size: int,
    *,
    random_state: int | np.random.RandomState | None = None,
) -> NDArray:
    """Draw the items to check, at random and without replacement.

    Parameters
    ----------
    items : int or Votes
        The number of items, or anything with a row for each.
    size : int
        How many to draw; :func:`gold_needed` helps to choose.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same sample on every call. Drawing again until the result
        pleases voids the bound.

    Returns
    -------
    ndarray of shape (size,)
        Row numbers, in random order, so that the first few are a random sample too.

    Examples
    --------
    >>> from skcrowd.bounds import draw_audit_sample
    >>> draw_audit_sample(1000, 3, random_state=0)
    array([993, 859, 298])
    """
    n_items = len(items) if isinstance(items, Sized) else items
    check_count("items", n_items)
    check_count("size", size)
    if size > n_items:
        raise InputError(f"size is {size}, but there are {n_items} items. Lower it.")
    return check_random_state(random_state).choice(n_items, size, replace=False)


@dataclass(frozen=True)
class Comparison:
    """Masks of the rows that have gold and of those among them with a wrong label."""

    checked: NDArray
    wrong: NDArray
    warnings: tuple[str, ...]


def compare_labels(
    gold: ArrayLike, labels: ArrayLike, gold_name: str, labels_name: str
) -> Comparison:
    """Find the errors. Refuse two codings of the classes, which would pass for many."""
    truths, true_codes = factorize(gold, f"values of {gold_name}")
    guesses, guess_codes = factorize(labels, f"values of {labels_name}")
    if len(true_codes) != len(guess_codes):
        raise InputError(
            f"{arg(gold_name)} has {len(true_codes)} entries and {arg(labels_name)} "
            f"{len(guess_codes)}. Give both for the same items, in the same order."
        )
    check_index_order(gold, index_of(labels), gold_name, arg(labels_name))
    checked = true_codes != MISSING
    if not checked.any():
        raise InputError(
            f"{arg(gold_name)} holds no gold label. Check some items first."
        )
    if (guess_codes[checked] == MISSING).any():
        raise InputError(
            f"{arg(labels_name)} has no label for some gold items. Predict them all."
        )

    as_truth = locate(guesses, truths)
    never_given = locate(truths, guesses) == MISSING
    is_gold_foreign = never_given[true_codes[checked]].mean() > _RARE_SHARE
    n_classes = min(len(truths), len(guesses))
    is_recoded = (
        is_gold_foreign
        and checked.sum() >= _MIN_CHECKED
        and 2 <= n_classes <= _MAX_CLASSES
        and np.count_nonzero(as_truth != MISSING) <= n_classes / 2
    )
    if is_recoded or (truths.dtype == object) != (guesses.dtype == object):
        raise InputError(
            f"{arg(gold_name)} has the labels {preview(truths)} and {arg(labels_name)} "
            f"has {preview(guesses)}. Use the same class labels in both, not scores."
        )
    warnings = []
    if is_gold_foreign:
        warnings.append(
            f"The gold labels {preview(truths[never_given])} are never predicted and "
            "count as errors; if one means unknown, leave those entries empty."
        )
    wrong = checked & (recode(guess_codes, as_truth) != true_codes)
    return Comparison(checked, wrong, tuple(warnings))


def audit_error_bound(
    y_true: ArrayLike, y_pred: ArrayLike, *, delta: float = 0.05
) -> ErrorBound:
    """Bound the error rate from gold labels, by the exact binomial limit.

    The gold items must be a random sample, as from :func:`draw_audit_sample`. Gold
    that was picked by hand, used in ``fit`` or used to choose the model voids the
    bound, and this function cannot tell. It bounds the error on the source of the
    items; :func:`~skcrowd.audit.audit_labels` bounds that of a fixed set of labels,
    and tests the sample.

    Parameters
    ----------
    y_true : array-like of shape (n_items,)
        Gold labels, with None or NaN for the items that were not checked.
    y_pred : array-like of shape (n_items,)
        The labels under audit.
    delta : float, default=0.05
        The chance that the bound fails.

    Returns
    -------
    ErrorBound
        The one-sided Clopper-Pearson bound, certified.

    Examples
    --------
    >>> from skcrowd.bounds import audit_error_bound
    >>> round(audit_error_bound([1] * 100, [1] * 95 + [0] * 5).upper, 6)
    0.102253
    """
    check_fraction("delta", delta)
    comparison = compare_labels(y_true, y_pred, "y_true", "y_pred")
    n_checked, n_errors = int(comparison.checked.sum()), int(comparison.wrong.sum())
    return ErrorBound(
        upper=float(binomial_upper(n_errors, n_checked, delta)),
        estimate=n_errors / n_checked,
        delta=delta,
        certified=True,
        warnings=comparison.warnings,
        assumptions=(
            f"{n_checked} gold labels that are right, were drawn at random and played "
            "no part in making the predictions."
        ),
        n_items=n_checked,
        n_wrong=n_errors,
    )
