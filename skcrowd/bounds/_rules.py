"""From Li, Yu and Zhou, "Error Rate Analysis of Labeling by Crowdsourcing"."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import entr

from .._em import safe_log
from .._stats import divergence, rate_upper
from .._utils import as_probabilities, check_count, check_fraction, check_number
from ..exceptions import InputError


def hoeffding_tail(margin: ArrayLike) -> NDArray:
    """Return the paper's phi, or 1 where the margin is not positive."""
    return np.exp(-(np.maximum(margin, 0) ** 2) / 2)


@dataclass(frozen=True, eq=False)
class RuleBound:
    """Bounds on the error of a fixed rule for two classes.

    They assume independent workers and items, and that the given rates are the true
    ones. Where a theorem's condition fails, its bound is the trivial one: 1 above, 0
    below. :func:`hyperplane_bound` and :func:`map_bound` return this class.

    Attributes
    ----------
    t1, t2 : float
        The least and the greatest normalised margin, over items and classes.
    mean_upper, mean_lower : float
        Bounds on the mean error rate: Theorems 6 and 10.
    item_upper, item_lower : ndarray of shape (n_items,) or (1,)
        Bounds on each item's chance of error: Theorem 7. One entry serves all items
        unless ``sampling`` is a matrix.

    Examples
    --------
    >>> from skcrowd.bounds import hyperplane_bound
    >>> bound = hyperplane_bound([0.8] * 11, [0.8] * 11, sampling=0.8)
    >>> round(bound.probability_within(0.35, n_items=300), 6)
    0.963821
    >>> round(bound.upper(0.05, n_items=300), 6)
    0.346518
    """

    t1: float
    t2: float
    mean_upper: float
    mean_lower: float
    item_upper: NDArray
    item_lower: NDArray

    def probability_within(self, epsilon: float, n_items: int) -> float:
        """Bound from below the chance of an error rate of at most `epsilon`.

        Parameters
        ----------
        epsilon : float
            The error rate.
        n_items : int
            The number of items.

        Returns
        -------
        float
            Theorem 1(1).
        """
        return _confidence(epsilon, self.mean_upper, n_items, side=1)

    def probability_above(self, epsilon: float, n_items: int) -> float:
        """Bound from below the chance of an error rate above `epsilon`.

        Parameters
        ----------
        epsilon : float
            The error rate.
        n_items : int
            The number of items.

        Returns
        -------
        float
            One minus the bound of Theorem 1(2).
        """
        return _confidence(epsilon, self.mean_lower, n_items, side=-1)

    def upper(self, delta: float, n_items: int) -> float:
        """Give the smallest error rate that Theorem 1 allows at a confidence.

        Parameters
        ----------
        delta : float
            The chance of a higher error rate.
        n_items : int
            The number of items.

        Returns
        -------
        float
            The upper bound.
        """
        check_fraction("delta", delta)
        check_count("n_items", n_items)
        return rate_upper(self.mean_upper, n_items, delta)

    def lower(self, delta: float, n_items: int) -> float:
        """Give the largest error rate that Theorem 1 forces at a confidence.

        Parameters
        ----------
        delta : float
            The chance of a lower error rate.
        n_items : int
            The number of items.

        Returns
        -------
        float
            The lower bound.
        """
        check_fraction("delta", delta)
        check_count("n_items", n_items)
        return 1 - rate_upper(1 - self.mean_lower, n_items, delta)


def _confidence(epsilon: float, mean: float, n_items: int, side: int) -> float:
    check_fraction("epsilon", epsilon)
    check_count("n_items", n_items)
    if side * (epsilon - mean) <= 0:
        return 0.0
    return float(-np.expm1(-n_items * divergence(epsilon, mean)))


def _read_workers(
    sensitivity: ArrayLike, specificity: ArrayLike, weights: Any, sampling: Any
) -> tuple[NDArray, NDArray, NDArray, Any]:
    """Return three vectors by worker, and the sampling as items x workers."""
    if sparse.issparse(sampling):
        as_probabilities("sampling", sparse.csr_array(sampling).data)
    else:
        sampling = np.atleast_2d(as_probabilities("sampling", sampling))
    vectors = [
        as_probabilities("sensitivity", sensitivity),
        as_probabilities("specificity", specificity),
        np.asarray(1.0 if weights is None else weights, dtype=float),
    ]
    if not np.isfinite(vectors[2]).all():
        raise InputError("weights must be finite; give 0 to ignore a worker.")
    shapes = [vector.shape for vector in vectors]
    by_worker = {shape for shape in shapes if shape}
    if sampling.shape != (1, 1):
        by_worker.add(sampling.shape[1:])
    (shape, *others) = by_worker or {(1,)}
    if others or len(shape) != 1 or 0 in (*shape, *sampling.shape):
        raise InputError(
            "sensitivity, specificity and weights must each be a number or have one "
            "entry a worker, and sampling one column a worker (it is items x "
            f"workers); got shapes {shapes} and {sampling.shape}."
        )
    if not sparse.issparse(sampling):
        sampling = np.broadcast_to(sampling, (len(sampling), *shape))
    positive, negative, weights = (np.broadcast_to(v, shape) for v in vectors)
    return positive, negative, weights, sampling


def _from_margins(positive: NDArray, negative: NDArray, scale: float) -> RuleBound:
    """Apply Theorems 6 and 7 to each item's expected margin under each class."""
    margins = (
        np.stack([positive, negative]) / scale
        if scale
        else np.zeros((2, len(positive)))
    )
    least, greatest = margins.min(axis=0), margins.max(axis=0)  # eq. 13
    item_upper, item_lower = hoeffding_tail(least), 1 - hoeffding_tail(-greatest)
    return RuleBound(
        t1=float(least.min()),
        t2=float(greatest.max()),
        mean_upper=float(item_upper.max()),
        mean_lower=float(item_lower.min()),
        item_upper=item_upper,
        item_lower=item_lower,
    )


def hyperplane_bound(
    sensitivity: ArrayLike,
    specificity: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    shift: float = 0.0,
    sampling: Any = 1.0,
) -> RuleBound:
    """Bound the error of the rule ``sign(weights @ votes + shift)``, votes in -1/0/+1.

    Parameters
    ----------
    sensitivity, specificity : float or array-like of shape (n_workers,)
        Each worker's true accuracy on the positive and on the negative class.
    weights : array-like of shape (n_workers,), default=None
        By default all 1: the majority vote.
    shift : float, default=0.0
        Added in favour of the positive class.
    sampling : float, array-like or sparse matrix, default=1.0
        The chance that a worker votes on an item: one number, one for each worker, or
        shape ``(n_items, n_workers)``.

    Returns
    -------
    RuleBound
        Theorems 1, 6 and 7 of Li, Yu and Zhou.

    Examples
    --------
    >>> from skcrowd.bounds import hyperplane_bound
    >>> bound = hyperplane_bound([0.8] * 11, [0.8] * 11, sampling=0.8)
    >>> round(bound.t1, 6), round(bound.mean_upper, 6)
    (1.59198, 0.281619)
    """
    check_number("shift", shift)
    positive, negative, nu, q = _read_workers(
        sensitivity, specificity, weights, sampling
    )
    return _from_margins(
        q @ (nu * (2 * positive - 1)) + shift,  # eq. 5
        q @ (nu * (2 * negative - 1)) - shift,  # eq. 6
        float(np.linalg.norm(nu)),
    )


def map_bound(
    sensitivity: ArrayLike,
    specificity: ArrayLike,
    *,
    prevalence: float = 0.5,
    sampling: Any = 1.0,
) -> RuleBound:
    """Bound the error of the oracle MAP rule, :class:`~skcrowd.OracleMAP`.

    Parameters
    ----------
    sensitivity, specificity : float or array-like of shape (n_workers,)
        Each worker's true accuracy on the positive and on the negative class. An
        infinite log odds, from 0 or 1, is replaced by a very large one.
    prevalence : float, default=0.5
        The share of the positive class.
    sampling : float, array-like or sparse matrix, default=1.0
        As in :func:`hyperplane_bound`.

    Returns
    -------
    RuleBound
        Theorem 10 of Li, Yu and Zhou.

    Examples
    --------
    >>> from skcrowd.bounds import map_bound
    >>> round(map_bound([0.9] * 9, [0.7] * 9).mean_upper, 3)
    0.294
    """
    share = as_probabilities("prevalence", prevalence)
    if share.ndim:
        raise InputError("prevalence must be one number, the positive class's share.")
    positive, negative, _, q = _read_workers(sensitivity, specificity, None, sampling)
    u = safe_log(positive) - safe_log(1 - negative)  # eq. 14
    nu = safe_log(1 - positive) - safe_log(negative)
    shift = safe_log(share) - safe_log(1 - share)
    ranges = np.ptp([u, nu, np.zeros_like(u)], axis=0)
    return _from_margins(
        q @ ((u - nu) * positive + nu) + shift,  # eq. 16
        q @ ((u - nu) * negative - u) - shift,  # eq. 17
        float(np.linalg.norm(ranges)) / 2,  # eq. 15
    )


def required_margins(epsilon: float, delta: float, n_items: int) -> tuple[float, float]:
    """Give the margins at which Theorem 2 of Li, Yu and Zhou applies.

    Parameters
    ----------
    epsilon : float
        The error rate.
    delta : float
        The chance of failure.
    n_items : int
        The number of items.

    Returns
    -------
    t1 : float
        With :class:`RuleBound`'s ``t1`` at least this, the error rate is at most
        ``epsilon`` with probability at least ``1 - delta``.
    t2 : float
        With its ``t2`` at most this, that probability is below ``delta``.

    Examples
    --------
    >>> from skcrowd.bounds import required_margins
    >>> round(required_margins(0.1, 0.05, 300)[0], 6)
    2.601979
    """
    check_fraction("epsilon", epsilon)
    check_fraction("delta", delta)
    check_count("n_items", n_items)
    exponent = entr(epsilon) + entr(1 - epsilon) - np.log(delta) / n_items
    log_c = np.logaddexp(0, exponent / epsilon)  # eq. 9
    log_g = np.logaddexp(0, exponent / (1 - epsilon))  # eq. 10
    return float(np.sqrt(2 * log_c)), -float(np.sqrt(2 * log_g))
