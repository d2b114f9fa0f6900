"""Correct the judges' win rates by people's verdicts on a random sample."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .._utils import MISSING, arg, counted, locate, warn
from ..audit._intervals import read_mean, read_share
from ..audit._sample import bias_warnings
from ..exceptions import CrowdWarning, InputError
from ._comparisons import Comparisons
from ._encoding import combine, representatives

_FALSE_ALARM = 0.001


def _turns(codes: NDArray) -> NDArray:
    """Number the entries of each code from 0."""
    order = np.argsort(codes, kind="stable")
    turns = np.empty_like(order)
    turns[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return turns


def _sorted_points(comparisons: Comparisons) -> NDArray:
    """Return the points of the thing whose name sorts first."""
    (left, right), points = comparisons._sides, comparisons.points
    return np.where(left <= right, points, 1 - points)


def _items(
    comparisons: Comparisons, humans: Comparisons
) -> tuple[NDArray, NDArray, NDArray, int]:
    """Match people's verdicts to the judges' items.

    Returns both things of each item, the first one's points by the judges and by
    people (NaN where unchecked), and the number of people's rows left over.
    """
    ids, pair, _ = comparisons._pairs()
    sides = np.sort(comparisons._sides[:, representatives(pair)], axis=0)
    n_rows = np.bincount(pair)
    scores = np.bincount(pair, _sorted_points(comparisons)) / n_rows
    human_ids, human_pair, _ = humans._pairs()
    item = locate(human_ids, ids)[human_pair]
    matched = item != MISSING
    if not comparisons._prompts:
        # Each row is then an item, known only by its pair: any of its rows will do.
        turn = _turns(item)
        matched &= turn < n_rows[item]
        item = (n_rows.cumsum() - n_rows)[item] + turn
        sides, scores = sides.repeat(n_rows, axis=1), scores.repeat(n_rows)
    n_people = np.bincount(item[matched], minlength=len(scores))
    points = np.bincount(item[matched], _sorted_points(humans)[matched], len(scores))
    gold = points / np.where(n_people, n_people, np.nan)
    return sides, scores, gold, len(humans) - int(matched.sum())


def is_spread(groups: NDArray, checked: NDArray) -> bool:
    """Tell whether each group has about its share of a sample."""
    n_all, n_checked = np.bincount(groups), np.bincount(groups, checked)
    # A sample of whole groups touches too few groups. A binomial bounds that tail.
    touched = 1 - (1 - checked.mean()) ** n_all
    n_touched = np.count_nonzero(n_checked)
    if stats.binom.cdf(n_touched, len(n_all), touched.mean()) < _FALSE_ALARM:
        return False
    # Few distinct counts occur, and the distribution is slow.
    n_all, n_checked = np.unique([n_all, n_checked], axis=1)
    counts = stats.hypergeom(len(groups), n_all, checked.sum())
    tail = np.minimum(counts.cdf(n_checked), counts.sf(n_checked - 1)).min()
    return bool(tail * 2 * (groups.max() + 1) > _FALSE_ALARM)


def corrected_win_rates(
    comparisons: Comparisons, humans: Comparisons, delta: float
) -> tuple[dict[str, NDArray], tuple[str, ...], bool]:
    """Return the columns that rest on people, warnings, and if they look random."""
    names, rows = comparisons.names, comparisons._without_self_comparisons()
    sides, scores, gold, n_unmatched = _items(rows, humans)
    if n_unmatched == len(humans):
        raise InputError(
            f"No row of {arg('humans')} is among the judges' comparisons. Both need "
            "the same names, and the same prompts or none, spelt alike and of one type."
        )
    # A random sample is spread over pairs, prompts, and close and clear calls.
    checked, groupings, clusters = ~np.isnan(gold), [combine(*sides)], None
    if rows._prompts:
        firsts = representatives(rows._pair_codes())
        tenths = 10 * firsts // len(rows)  # of the file, as people often do its start
        groupings += [rows._prompts.codes[firsts], tenths]
        clusters = (rows._clusters or rows._prompts).codes[firsts]
    is_random = all(is_spread(groups, checked) for groups in groupings)
    is_random = is_random and not bias_warnings(checked, abs(scores - 0.5))
    things = locate(rows.names, names)[sides.ravel()]
    scores, gold = np.r_[scores, 1 - scores], np.r_[gold, 1 - gold]
    order = np.argsort(things, kind="stable")

    limits = np.tile([[np.nan], [0.0], [1.0], [np.nan]], len(names))
    n_checked = np.zeros(len(names), dtype=int)
    n_pairs = np.bincount(things, minlength=len(names))
    for thing, own in enumerate(np.split(order, n_pairs.cumsum()[:-1])):
        limits[3, thing] = scores[own].mean() if len(own) else np.nan
        seen = gold[own][~np.isnan(gold[own])]
        if len(seen):
            read = read_share if np.isin(seen, [0, 1]).all() else read_mean
            evidence = read(scores[own], gold[own], None)
            if clusters is not None:  # A thing's pairs on one prompt share its answer.
                evidence = replace(evidence, clusters=clusters[own % len(clusters)])
            found = evidence.interval(delta, generalize=True)
            limits[:3, thing] = found.estimate, found.lower, found.upper
            n_checked[thing] = len(seen)

    warnings = []
    if n_unmatched:
        warnings.append(
            f"{counted(n_unmatched, 'verdict')} by people matched no comparison of the "
            "judges, and went unused."
        )
    if not is_random:
        limits[1:3, n_checked > 0] = np.nan
        warnings.append(
            "The comparisons that people checked do not look like a random sample of "
            "the judges', so the win rates get no intervals. Draw a new one."
        )
    for message in warnings:
        warn(message, CrowdWarning)
    keys = ["win_rate", "win_rate_lower", "win_rate_upper", "judges_win_rate"]
    columns = dict(zip(keys, limits, strict=True))
    columns |= {"n_checked": n_checked, "n_unchecked": n_pairs - n_checked}
    return columns, tuple(warnings), is_random
