"""Agreement among workers, corrected for chance."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import check_random_state

from .._stats import Interval
from .._utils import (
    MISSING,
    arg,
    check_count,
    check_fraction,
    check_option,
    locate,
    preview,
    unique_ids,
    warn,
)
from .._votes import Votes, VotesLike, as_votes
from ..exceptions import InputError

LEVELS = ("nominal", "ordinal", "interval", "ratio")
# The step of the trapezoid rule in `_ratio_points`; it is exact to about 8 digits.
_LOG_STEP = 0.35

# A measure of agreement, as a function of the times that each item counts.
Measure = Callable[[NDArray], float]


def _tally(votes: Votes) -> sparse.csr_array:
    """Count by item and class, sparsely: scores may have as many values as votes."""
    items, _, labels = votes.to_codes()
    shape = (len(votes), len(votes.classes))
    return sparse.csr_array((np.ones(len(items)), (items, labels)), shape=shape)


def _pairable(table: sparse.csr_array) -> sparse.csr_array:
    """Keep the items with two or more votes."""
    return table[np.flatnonzero(table.sum(axis=1) > 1)]


def _is_undefined(table: sparse.csr_array) -> bool:
    if np.count_nonzero(table.sum(axis=0)) > 1:
        return False
    warn(
        "Agreement is undefined, and set to NaN: it needs items with two or more "
        "votes, and two or more classes among them.",
        UndefinedMetricWarning,
    )
    return True


def _ranks(votes: Votes, order: ArrayLike | None) -> NDArray:
    """Return the place of each class, from the lowest."""
    if order is None:
        if votes.classes.dtype == object and not votes.ordered:
            raise InputError(
                f"Text labels have no natural order. Pass {arg('order')} with "
                f"{preview(votes.classes)} from lowest to highest."
            )
        return np.arange(len(votes.classes))
    ranks = locate(votes.classes, unique_ids(order, "order"))
    if (ranks == MISSING).any():
        absent = votes.classes[ranks == MISSING]
        raise InputError(f"{arg('order')} lacks {preview(absent)}. Add them.")
    return ranks


def _ratio_points(values: NDArray) -> NDArray:
    """Place values so that squared distances are in proportion to the ratio level's.

    ((a - b) / (a + b))^2 is 1 - 4ab / (a + b)^2, and ab / (a + b)^2 is the integral of
    f(a) f(b) over log t, where f(x) = t x exp(-t x). So no pair need be listed.
    """
    positive = values[values > 0]
    start, stop = np.log(1e-5 / positive.max()), np.log(20 / positive.min())
    scaled = np.outer(values, np.exp(np.arange(start, stop, _LOG_STEP)))
    return np.c_[2 * np.sqrt(_LOG_STEP) * scaled * np.exp(-scaled), values == 0]


def _class_points(votes: Votes, level: str, order: ArrayLike | None) -> NDArray:
    """Return a point for each class, for the interval or the ratio level."""
    if votes.classes.dtype != object:
        values = votes.classes.astype(float)
    elif level == "interval":
        values = _ranks(votes, order).astype(float)
    else:
        raise InputError(
            f"The ratio level needs numbers; got {preview(votes.classes)}. Pass "
            f"'ordinal' as {arg('level')}."
        )
    if level == "interval":
        return values[:, None]
    if values.min() < 0:
        raise InputError(
            f"The ratio level needs numbers of 0 or more; got {values.min():g}. Pass "
            f"'interval' as {arg('level')}."
        )
    return _ratio_points(values)


def _mismatches(table: sparse.csr_array) -> NDArray:
    """Count each row's ordered pairs of votes that differ."""
    return table.sum(axis=1) ** 2 - table.power(2).sum(axis=1)


def _spread(table: sparse.csr_array | NDArray, points: NDArray) -> NDArray:
    """Add up the squared distances between each row's pairs of votes."""
    squares = table @ np.square(points).sum(axis=1)
    return table.sum(axis=1) * squares - np.square(table @ points).sum(axis=1)


def _alpha(
    table: sparse.csr_array, votes: Votes, level: str, order: ArrayLike | None
) -> Measure:
    n_partners = table.sum(axis=1) - 1
    if level == "nominal":
        within = _mismatches(table)
    elif level == "ordinal":
        rising = np.argsort(_ranks(votes, order))
    else:
        points = _class_points(votes, level, order)
        points -= points.mean(axis=0)  # or large values would cancel in `_spread`
        within = _spread(table, points)

    def alpha(times: NDArray) -> float:
        pooled = times @ table
        if level == "nominal":
            observed, expected = within, pooled.sum() ** 2 - pooled @ pooled
        elif level == "ordinal":
            midranks = np.empty((len(pooled), 1))
            midranks[rising, 0] = pooled[rising].cumsum() - pooled[rising] / 2
            observed = _spread(table, midranks)
            expected = _spread(pooled[None], midranks)[0]
        else:
            observed, expected = within, _spread(pooled[None], points)[0]
        return float(
            1 - times @ (observed / n_partners) * (pooled.sum() - 1) / expected
        )

    return alpha


def _kappa(table: sparse.csr_array) -> Measure:
    n_votes = table.sum(axis=1)
    disagreement = _mismatches(table) / (n_votes * (n_votes - 1))

    def kappa(times: NDArray) -> float:
        shares = (times / n_votes) @ table / times.sum()
        return float(1 - times @ disagreement / times.sum() / (1 - shares @ shares))

    return kappa


def _as_counts(matrix: VotesLike) -> NDArray | None:
    """Return a dense matrix of whole numbers from 0, or None if it is not one."""
    if isinstance(matrix, Votes) or sparse.issparse(matrix):
        return None
    try:
        table = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError):
        return None
    are_counts = np.isfinite(table) & (table >= 0) & (table == table.round())
    return table if table.ndim == 2 and table.size and are_counts.all() else None


def _looks_like_counts(matrix: VotesLike) -> bool:
    """Tell whether unlike rows all have the same sum, as votes seldom do."""
    table = _as_counts(matrix)
    if table is None or (table == table[0]).all():
        return False
    totals = table.sum(axis=1)
    return bool(totals[0] > 1 and (totals == totals[0]).all())


def _kappa_table(votes: VotesLike, counts: bool | None) -> sparse.csr_array:
    if counts:
        table = _as_counts(votes)
        if table is None:
            raise InputError(
                "A table of counts has a row for each item, a column for each class "
                "and whole numbers of 0 or more. Fill gaps with 0, and make the ids "
                f"the index; or, if these are votes, leave out {arg('counts')}."
            )
        return sparse.csr_array(table)
    if counts is None and _looks_like_counts(votes):
        warn(
            "Every row has the same sum, as in a table of counts by class, but the "
            "columns are read as workers and the numbers as labels. Set "
            f"{arg('counts')} to True for a table of counts, or to False for votes."
        )
    return _tally(as_votes(votes))


def krippendorff_alpha(
    votes: VotesLike, *, level: str = "nominal", order: ArrayLike | None = None
) -> float:
    """Measure the workers' agreement by Krippendorff's alpha.

    Votes may be missing; an item with fewer than two says nothing and is left out.

    Parameters
    ----------
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes; see :ref:`votes`.
    level : {"nominal", "ordinal", "interval", "ratio"}, default="nominal"
        What two votes that differ cost: always the same, or the square of the
        difference in their ranks, in their values, or in their values over their sum.
    order : array-like, default=None
        The classes from lowest to highest. Text labels need it, unless the votes are
        ordered; at the interval level they stand one step apart.

    Returns
    -------
    float
        1 for perfect agreement, 0 for chance. NaN, with a warning, if undefined.

    See Also
    --------
    agreement_interval : The same with an interval.

    Examples
    --------
    >>> from skcrowd.metrics import krippendorff_alpha
    >>> votes = [[1, 1, None], [2, 3, 2], [3, 3, 3], [1, None, 2]]
    >>> round(krippendorff_alpha(votes), 3)
    0.455
    >>> round(krippendorff_alpha(votes, level="ordinal"), 3)
    0.74
    """
    check_option("level", level, LEVELS)
    votes = as_votes(votes)
    table = _pairable(_tally(votes))
    if _is_undefined(table):
        return np.nan
    return _alpha(table, votes, level, order)(np.ones(table.shape[0]))


def fleiss_kappa(votes: VotesLike, *, counts: bool | None = None) -> float:
    """Measure the workers' agreement by Fleiss' kappa.

    Where items differ in their number of votes, each item counts once, and those with
    fewer than two votes are left out.

    Parameters
    ----------
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes; see :ref:`votes`.
    counts : bool, default=None
        Whether `votes` is a table of counts, items x classes, as statsmodels takes it.
        None reads it as votes, and warns if it looks like such a table.

    Returns
    -------
    float
        1 for perfect agreement, 0 for chance. NaN, with a warning, if undefined.

    See Also
    --------
    agreement_interval : The same with an interval.

    Examples
    --------
    >>> from skcrowd.metrics import fleiss_kappa
    >>> round(fleiss_kappa([["a", "a", "a"], ["b", "b", "a"], ["b", "b", "b"]]), 3)
    0.55
    >>> round(fleiss_kappa([[3, 0], [1, 2], [0, 3]], counts=True), 3)
    0.55
    """
    table = _pairable(_kappa_table(votes, counts))
    if _is_undefined(table):
        return np.nan
    return _kappa(table)(np.ones(table.shape[0]))


def agreement_interval(
    votes: VotesLike,
    *,
    measure: str = "alpha",
    level: str = "nominal",
    order: ArrayLike | None = None,
    counts: bool | None = None,
    delta: float = 0.05,
    n_resamples: int = 1000,
    random_state: int | np.random.RandomState | None = None,
) -> Interval:
    """Give Krippendorff's alpha or Fleiss' kappa an interval, by resampling items.

    This is the percentile bootstrap. It takes the items for a random sample and the
    workers as fixed. It is approximate, and too narrow with under about 30 items.

    Parameters
    ----------
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes; see :ref:`votes`.
    measure : {"alpha", "kappa"}, default="alpha"
        Which of the two.
    level : {"nominal", "ordinal", "interval", "ratio"}, default="nominal"
        As in :func:`krippendorff_alpha`. Kappa is nominal only.
    order : array-like, default=None
        As in :func:`krippendorff_alpha`.
    counts : bool, default=None
        As in :func:`fleiss_kappa`. Alpha takes votes only.
    delta : float, default=0.05
        One minus the level of the interval.
    n_resamples : int, default=1000
        How often to draw the items anew. Each draw costs a pass over the votes.
    random_state : int or RandomState, default=None
        Fixes the draws.

    Returns
    -------
    Interval
        With ``lower``, ``estimate`` and ``upper``; NaN, with a warning, if agreement
        is undefined. ``n_items`` counts the items with two or more votes.

    Examples
    --------
    >>> from skcrowd.metrics import agreement_interval
    >>> votes = [["a", "a"], ["b", "b"], ["a", "b"], ["a", "a"], ["b", "b"]] * 20
    >>> print(agreement_interval(votes, random_state=0))
    About 0.602, and from 0.4... to 0.7... with 95% confidence.
    """
    check_option("measure", measure, ["alpha", "kappa"])
    check_option("level", level, LEVELS if measure == "alpha" else ["nominal"])
    check_fraction("delta", delta)
    check_count("n_resamples", n_resamples)
    if measure == "kappa":
        table = _pairable(_kappa_table(votes, counts))
    elif counts:
        raise InputError(
            f"Alpha takes votes, not {arg('counts')}. Pass 'kappa' as {arg('measure')}."
        )
    else:
        read = as_votes(votes)
        table = _pairable(_tally(read))
    if _is_undefined(table):
        return Interval(np.nan, np.nan, np.nan, delta)

    agreement = (
        _kappa(table) if measure == "kappa" else _alpha(table, read, level, order)
    )
    rng, n_items = check_random_state(random_state), table.shape[0]
    draws = []
    for _ in range(n_resamples):
        times = np.bincount(rng.randint(n_items, size=n_items), minlength=n_items)
        # A draw that holds one class only has no disagreement.
        is_varied = np.count_nonzero(times @ table) > 1
        draws.append(agreement(times) if is_varied else 1.0)
    lower, upper = np.quantile(draws, [delta / 2, 1 - delta / 2])
    estimate = agreement(np.ones(n_items))
    return Interval(float(lower), estimate, float(upper), delta, n_items)
