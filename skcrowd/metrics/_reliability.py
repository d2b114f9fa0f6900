"""Agreement among workers, corrected for chance."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import UndefinedMetricWarning

from .._utils import MISSING, check_option, locate, preview, unique_ids, warn
from .._votes import Votes, as_votes, class_totals
from ..exceptions import InputError


def _pairable(votes: Votes) -> tuple[NDArray, NDArray]:
    """Return the class counts and totals of the items with two or more votes."""
    counts = class_totals(votes._counts, len(votes.classes))
    counts = counts[counts.sum(axis=1) > 1]
    return counts, counts.sum(axis=1, keepdims=True)


def _is_undefined(counts: NDArray) -> bool:
    if np.count_nonzero(counts.sum(axis=0)) > 1:
        return False
    warn(
        "Agreement is undefined, and set to NaN: it needs items with two or more "
        "votes, and two or more classes among them.",
        UndefinedMetricWarning,
    )
    return True


def _ranks(classes: NDArray, order: ArrayLike | None) -> NDArray:
    if order is None:
        if classes.dtype == object:
            raise InputError(
                "Text labels have no natural order. Pass order= with "
                f"{preview(classes)} from lowest to highest."
            )
        return np.arange(len(classes))
    ranks = locate(classes, unique_ids(order, "order"))
    if (ranks == MISSING).any():
        raise InputError(f"order lacks {preview(classes[ranks == MISSING])}. Add them.")
    return ranks


def krippendorff_alpha(
    votes: Any, *, level: str = "nominal", order: ArrayLike | None = None
) -> float:
    """Measure the workers' agreement by Krippendorff's alpha.

    Votes may be missing; an item with fewer than two says nothing and is left out.

    Parameters
    ----------
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes; see :ref:`votes`.
    level : {"nominal", "ordinal"}, default="nominal"
        With "ordinal", near classes disagree less than distant ones.
    order : array-like, default=None
        The classes from lowest to highest. Needed for ordinal text labels.

    Returns
    -------
    float
        1 for perfect agreement, 0 for chance. NaN, with a warning, if undefined.

    Examples
    --------
    >>> from skcrowd.metrics import krippendorff_alpha
    >>> votes = [[1, 1, None], [2, 3, 2], [3, 3, 3], [1, None, 2]]
    >>> round(krippendorff_alpha(votes), 3)
    0.455
    >>> round(krippendorff_alpha(votes, level="ordinal"), 3)
    0.74
    """
    check_option("level", level, ["nominal", "ordinal"])
    votes = as_votes(votes)
    counts, totals = _pairable(votes)
    if level == "ordinal":
        counts = counts[:, np.argsort(_ranks(votes.classes, order))]
    if _is_undefined(counts):
        return np.nan
    by_class = counts.sum(axis=0)
    if level == "ordinal":
        midranks = by_class.cumsum() - by_class / 2
        distance = np.subtract.outer(midranks, midranks) ** 2
    else:
        distance = 1 - np.eye(len(by_class))
    # A vote's pairing with itself has distance zero, so it need not be taken out.
    observed = (counts / (totals - 1)).T @ counts
    expected = np.outer(by_class, by_class) / (by_class.sum() - 1)
    return float(1 - (observed * distance).sum() / (expected * distance).sum())


def fleiss_kappa(votes: Any) -> float:
    """Measure the workers' agreement by Fleiss' kappa.

    Where items differ in their number of votes, each item counts once, and those with
    fewer than two votes are left out.

    Parameters
    ----------
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes; see :ref:`votes`.

    Returns
    -------
    float
        1 for perfect agreement, 0 for chance. NaN, with a warning, if undefined.

    Examples
    --------
    >>> from skcrowd.metrics import fleiss_kappa
    >>> round(fleiss_kappa([["a", "a", "a"], ["b", "b", "a"], ["b", "b", "b"]]), 3)
    0.55
    """
    counts, totals = _pairable(as_votes(votes))
    if _is_undefined(counts):
        return np.nan
    observed = (counts * (counts - 1) / (totals * (totals - 1))).sum(axis=1).mean()
    expected = np.square((counts / totals).mean(axis=0)).sum()
    return float((observed - expected) / (1 - expected))
