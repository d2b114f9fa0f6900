"""Scores with intervals, and ranks with ranges."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._utils import check_fraction
from ._bradley_terry import BradleyTerry, check_model
from ._comparisons import Comparisons, check_comparisons
from ._humans import corrected_win_rates
from ._rows import Rows
from ._uncertainty import Uncertainty, uncertainty

if TYPE_CHECKING:
    import pandas as pd

_N_DRAWS = 1000
_MAX_DRAWN_SCORES = 10_000_000


def _sort_keys(scores: NDArray, parts: NDArray) -> NDArray:
    """Return numbers that sort by part, and then from the best score down."""
    return parts * (np.ptp(scores) + 1) - scores


def _place_limits(
    scores: NDArray, parts: NDArray, spread: Uncertainty, delta: float, seed: Any
) -> NDArray:
    """Return quantiles of the places, from 1, of scores drawn from their intervals."""
    n_draws = max(min(_N_DRAWS, _MAX_DRAWN_SCORES // len(scores)), 100)
    noise = check_random_state(seed).standard_normal((n_draws, len(scores)))
    noise = noise.take(scores.argsort().argsort(), axis=1)  # however the names sort
    if spread.covariance is not None:
        # The symmetric root is unique, so rounding cannot change the draws.
        values, vectors = np.linalg.eigh(spread.covariance)
        values = values.clip(min=0)
        noise = noise @ vectors * np.sqrt(values) @ vectors.T
        noise /= np.sqrt(vectors**2 @ values).clip(min=1e-12)
    noise *= spread.margins / stats.norm.isf(delta / 2)
    order = _sort_keys(scores + noise, parts).argsort(axis=1)
    places = np.empty_like(order)
    np.put_along_axis(places, order, np.arange(1, len(scores) + 1), axis=1)
    n_outside = int(n_draws * delta / 2)
    return np.sort(places, axis=0)[[n_outside, -1 - n_outside]]


def win_rates(rows: Rows) -> tuple[NDArray, NDArray]:
    """Return each thing's share of points against others, and its number of rows."""
    design, comparisons = rows.design, rows.comparisons
    points, weights = comparisons.points, comparisons._weights

    def by_thing(left: NDArray, right: NDArray) -> NDArray:
        sides = np.r_[design.left, design.right]
        differ = np.tile(design.left != design.right, 2)
        return np.bincount(sides, np.r_[left, right] * differ, design.n_things)

    n_rows = np.bincount(rows.cells)
    played = n_rows if weights is None else np.bincount(rows.cells, weights)
    won = np.bincount(rows.cells, points if weights is None else points * weights)
    n = by_thing(n_rows, n_rows).astype(int)
    at_stake = np.where(n, by_thing(played, played), np.nan)
    return by_thing(won, played - won) / at_stake, n


def leaderboard(
    comparisons: Comparisons,
    *,
    model: BradleyTerry | None = None,
    humans: Comparisons | None = None,
    delta: float = 0.05,
    random_state: Any = None,
) -> "pd.DataFrame":
    """Rank the things, and tell how far another sample could move them.

    The intervals are approximate. They take the prompts for a random sample, or else
    the rankings, or else the rows; and they hold for these judges, whose shared errors
    only `humans` can show.

    Parameters
    ----------
    comparisons : Comparisons
        The judges' verdicts.
    model : BradleyTerry, default=None
        A clone of it is fitted. By default, ``BradleyTerry()``.
    humans : Comparisons, default=None
        People's verdicts on a random sample of the same pairs and prompts, in either
        order. They correct the win rates, and reach neither scores nor ranks.
    delta : float, default=0.05
        The chance that a value lies outside its interval.
    random_state : int or RandomState, default=None
        Seeds the draws behind the ranges of rank. None is a fixed seed.

    Returns
    -------
    DataFrame
        Indexed by name, best first: ``score``, ``lower``, ``upper``, ``rank``,
        ``rank_lower``, ``rank_upper``, ``win_rate`` (a tie is half a win) and ``n``. If
        the things fall into parts, ``part`` numbers them and ranks run within each.
        With `humans`, ``win_rate`` estimates what people would give on pairs like
        these, beside ``win_rate_lower``, ``win_rate_upper``, ``judges_win_rate``,
        ``n_checked`` and ``n_unchecked``. ``attrs["warnings"]`` holds the warnings.

    Examples
    --------
    >>> from skcrowd.ranking import Comparisons, leaderboard
    >>> pairs = Comparisons(list("abbc" * 9), list("bacb" * 9), list("aabb" * 9))
    >>> leaderboard(pairs)[["rank", "rank_lower", "rank_upper", "win_rate"]]
          rank  rank_lower  rank_upper  win_rate
    name
    a        1           1           1       1.0
    b        2           2           2       0.5
    c        3           3           3       0.0
    """
    check_fraction("delta", delta)
    if humans is not None:
        check_comparisons(humans, "humans")
    fitted = clone(check_model(BradleyTerry() if model is None else model))
    return fitted_leaderboard(fitted.fit(comparisons), humans, delta, random_state)


def fitted_leaderboard(
    model: BradleyTerry,
    humans: Comparisons | None = None,
    delta: float = 0.05,
    random_state: Any = None,
) -> "pd.DataFrame":
    """Make the table of :func:`leaderboard` from a model that is fitted already."""
    import pandas as pd

    rows, scores, parts = model._rows, model.scores_, model.parts_
    contrasts = sparse.eye_array(len(scores), rows.design.n_parameters, format="csr")
    sides = rows.comparisons._sides
    spread = uncertainty(rows, model._solution, contrasts, sides, delta)
    n_before = np.searchsorted(np.sort(parts), parts)  # things in earlier parts
    rank = (
        stats.rankdata(_sort_keys(scores.round(8), parts), "min").astype(int) - n_before
    )
    seed = 0 if random_state is None else random_state
    best, worst = _place_limits(scores, parts, spread, delta, seed) - n_before
    win_rate, n = win_rates(rows)
    columns = {
        "score": scores,
        "lower": scores - spread.margins,
        "upper": scores + spread.margins,
        "rank": rank,
        "rank_lower": np.minimum(best, rank),
        "rank_upper": np.maximum(worst, rank),
        "win_rate": win_rate,
        "n": n,
    }
    if parts.any():
        columns["part"] = parts
    attrs: dict[str, object] = {"warnings": model.warnings_}
    if humans is not None:
        corrected, caveats, is_random = corrected_win_rates(
            rows.comparisons, humans, delta
        )
        columns |= corrected
        attrs = {"warnings": model.warnings_ + caveats, "is_random_sample": is_random}
    table = pd.DataFrame(columns, index=pd.Index(model.names_, name="name"))
    table = table.iloc[np.lexsort([rank, parts])]
    table.attrs = attrs
    return table
