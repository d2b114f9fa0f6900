"""How many votes, and how many gold labels, a target needs."""

from bisect import bisect_left

import numpy as np

from .._stats import binomial_upper, mean_limit
from .._utils import as_probabilities, check_count, check_fraction, check_option
from ..exceptions import InputError

# The error rates searched for the worst case; a finer grid hardly changes the answer.
_ERROR_RATES = np.linspace(0, 1, 501)


def votes_needed(
    accuracy: float,
    error_rate: float,
    *,
    n_items: int,
    delta: float = 0.05,
    n_classes: int = 2,
    method: str = "chernoff",
) -> int:
    """Give the votes an item at which the majority vote's bound meets a target.

    This assumes independent workers who spread their errors evenly. Real workers err
    together, and then no number of votes may be enough.

    Parameters
    ----------
    accuracy : float
        The workers' mean accuracy, on the class where it is lowest.
    error_rate : float
        The target for the share of wrong labels.
    n_items : int
        The number of items.
    delta : float, default=0.05
        The chance of missing the target.
    n_classes : int, default=2
        The number of classes.
    method : {"chernoff", "hoeffding"}, default="chernoff"
        The tail bound, as in the model-based methods of :func:`label_error_bound`.

    Returns
    -------
    int
        The fewest votes an item.

    Examples
    --------
    >>> from skcrowd.bounds import votes_needed
    >>> votes_needed(0.8, 0.05, n_items=1000)
    16
    """
    right = float(as_probabilities("accuracy", accuracy))
    check_fraction("error_rate", error_rate)
    check_fraction("delta", delta)
    check_count("n_items", n_items)
    check_count("n_classes", n_classes, minimum=2)
    check_option("method", method, ["chernoff", "hoeffding"])
    if right <= 1 / n_classes:
        raise InputError(
            f"An accuracy of {right} is no better than chance on {n_classes} classes, "
            "so no number of votes is enough. Find better workers."
        )
    rival = (1 - right) / (n_classes - 1)
    if method == "hoeffding":
        exponent = (right - rival) ** 2 / 2
    elif right < 1:
        exponent = -np.log1p(-((np.sqrt(right) - np.sqrt(rival)) ** 2))
    else:
        return 1
    mean = mean_limit(error_rate, n_items, delta, towards=0)
    if mean == 0:
        raise InputError(
            f"{error_rate} of {n_items} items is far less than one item. Aim for "
            f"error_rate={0.5 / n_items:g}, which also allows no error."
        )
    return int(np.ceil(np.log((n_classes - 1) / mean) / exponent))


def gold_needed(
    margin: float, *, error_rate: float | None = None, delta: float = 0.05
) -> int:
    """Give the gold labels that bring the audit's bound within a margin.

    Parameters
    ----------
    margin : float
        How far the bound may lie above the error rate found in the sample.
    error_rate : float, default=None
        The error rate that you expect to find. By default, the worst case.
    delta : float, default=0.05
        The chance that the bound fails.

    Returns
    -------
    int
        The size of the sample.

    Examples
    --------
    >>> from skcrowd.bounds import gold_needed
    >>> gold_needed(0.05, error_rate=0.1), gold_needed(0.05)
    (150, 291)
    """
    check_fraction("margin", margin)
    check_fraction("delta", delta)
    rates = _ERROR_RATES if error_rate is None else error_rate
    rates = as_probabilities("error_rate", rates)

    def is_enough(n: int) -> bool:
        return bool((binomial_upper(n * rates, n, delta) - rates).max() <= margin)

    by_hoeffding = int(-np.log(delta) / (2 * margin**2)) + 2
    return bisect_left(range(by_hoeffding), True, lo=1, key=is_enough)
