"""The gold audit: a bound that needs no model of the workers."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from .._utils import (
    MISSING,
    check_count,
    check_fraction,
    factorize,
    locate,
    preview,
    recode,
)
from ..exceptions import InputError
from ._result import ErrorBound
from ._tails import binomial_upper


def draw_audit_sample(
    items: int | Sized, size: int, *, random_state: Any = None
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


def _check_coding(truths: NDArray, guesses: NDArray, n_checked: int) -> None:
    """Refuse two codings of the classes, which would pass for many errors."""
    n_common = np.count_nonzero(locate(guesses, truths) != MISSING)
    text_and_numbers = (truths.dtype == object) != (guesses.dtype == object)
    # A small sample from many classes can differ so by chance.
    n_distinct = min(len(truths), len(guesses))
    recoded = n_checked >= 20 and 2 <= n_distinct <= 4 and n_common <= n_distinct / 2
    if text_and_numbers or recoded:
        raise InputError(
            f"y_true has the labels {preview(truths)} and y_pred has "
            f"{preview(guesses)}. Use the same class labels in both, not scores."
        )


def audit_error_bound(
    y_true: ArrayLike, y_pred: ArrayLike, *, delta: float = 0.05
) -> ErrorBound:
    """Bound the error rate from gold labels, by the exact binomial limit.

    The gold items must be a random sample, as from :func:`draw_audit_sample`. Gold
    that was picked by hand, used in ``fit`` or used to choose the model voids the
    bound, and this function cannot tell.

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
    truths, true_codes = factorize(y_true, "values of y_true")
    guesses, guess_codes = factorize(y_pred, "values of y_pred")
    if len(true_codes) != len(guess_codes):
        raise InputError(
            f"y_true has {len(true_codes)} entries and y_pred {len(guess_codes)}. Give "
            "both for the same items, in the same order."
        )
    checked = true_codes != MISSING
    n_checked = int(checked.sum())
    if not n_checked:
        raise InputError("y_true holds no gold label. Check some items first.")
    if (guess_codes[checked] == MISSING).any():
        raise InputError("y_pred has no label for some gold items. Predict them all.")
    _check_coding(truths, guesses, n_checked)
    wrong = recode(guess_codes, locate(guesses, truths)) != true_codes
    n_errors = int(wrong[checked].sum())
    never_given = locate(truths, guesses) == MISSING
    warnings = []
    if never_given[true_codes[checked]].mean() > 0.1:
        warnings.append(
            f"The gold labels {preview(truths[never_given])} are never predicted and "
            "count as errors; if one means unknown, replace it with None or NaN."
        )
    return ErrorBound(
        upper=float(binomial_upper(n_errors, n_checked, delta)),
        estimate=n_errors / n_checked,
        delta=delta,
        certified=True,
        warnings=tuple(warnings),
        assumptions=(
            f"{n_checked} gold labels that are right, were drawn at random and played "
            "no part in making the predictions."
        ),
        n_items=n_checked,
    )
