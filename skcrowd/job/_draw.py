"""Draw a sample by the units' ids alone, so that any copy of its sheet can be traced.

A seed gives each id a pseudo-random priority, and a sample is the units that come
first. Adding units does not reorder the others, so a sample can be topped up. Filled
sheets depend on these priorities: they must never change.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaln

from ..bounds import draw_audit_sample
from ..io._ids import text_hashes

# Seeds count modulo this prime, so that all can be tried and no sheet need record one.
N_SEEDS = 4093
# Units that were picked in some other way pass for a draw at most this often.
_FALSE_TRACES = 0.01
# So many listed units, and so many others, are enough to single out the seed.
_N_LISTED, _N_OTHERS = 1024, 128
# `draw_audit_sample` shuffles every row for each seed, so fewer seeds are tried.
_N_ROW_SEEDS, _MAX_SHUFFLED = 100, 10_000_000


def _priorities(hashes: NDArray, seeds: int | NDArray) -> NDArray:
    """Mix each seed into each hash by SplitMix64; the result has a row for a seed."""
    steps = np.reshape(seeds, (-1, 1)).astype(np.uint64) + np.uint64(1)
    x = hashes + steps * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def _log_choices(n: int, k: int) -> float:
    return float(-np.log1p(n) - betaln(n - k + 1, k + 1))


def _n_telling_seeds(n_listed: int, n_first: int, n_units: int) -> int:
    """Count the seeds under which it is no accident if the listed units come first.

    Any units lie among the first `n_first` with chance C(n_first, n) / C(n_units, n).
    """
    log_odds = _log_choices(n_units, n_listed) - _log_choices(n_first, n_listed)
    n_seeds = np.exp(min(log_odds + np.log(_FALSE_TRACES), np.log(N_SEEDS)))
    return max(int(n_seeds + 1e-6), int(n_first == n_listed))


def draw_rows(ids: pd.Series, size: int, seed: int) -> NDArray:
    """Return the rows of a sample, in an order whose every start is a sample too."""
    seed %= _n_telling_seeds(size, size, len(ids))
    return np.argsort(_priorities(text_hashes(ids), seed)[0], kind="stable")[:size]


def _likely_seeds(hashes: NDArray, listed: NDArray) -> Iterator[int]:
    """Give the default seed, and then the one that best puts the listed units first."""
    yield 0
    seeds = np.arange(_n_telling_seeds(listed.sum(), listed.sum(), len(listed)))
    last = _priorities(hashes[listed][:_N_LISTED], seeds).max(axis=1)
    others = _priorities(hashes[~listed][:_N_OTHERS], seeds)
    yield int(np.lexsort([last, np.sum(others < last[:, None], axis=1)])[0])


def _is_drawn_by_row(ids: pd.Series, listed: NDArray) -> bool:
    """Tell whether `draw_audit_sample` gives these rows, as given or sorted by id."""
    n_listed, n_units = int(listed.sum()), len(listed)
    n_seeds = _n_telling_seeds(n_listed, n_listed, n_units)
    by_id = listed[ids.argsort().to_numpy()]
    for seed in range(min(n_seeds, _N_ROW_SEEDS, 1 + _MAX_SHUFFLED // n_units)):
        rows = draw_audit_sample(n_units, n_listed, random_state=seed)
        if listed[rows].all() or by_id[rows].all():
            return True
    return False


def find_draw(ids: pd.Series, listed: NDArray) -> NDArray | None:
    """Mark the smallest of our draws that holds the listed units; None if none does.

    It holds more than those if units were added since, or rows left the sheet.
    """
    hashes, n_listed = text_hashes(ids), int(listed.sum())
    for seed in _likely_seeds(hashes, listed):
        priorities = _priorities(hashes, seed)[0]
        drawn = priorities <= priorities[listed].max()
        if seed < _n_telling_seeds(n_listed, int(drawn.sum()), len(ids)):
            return drawn
    return listed if _is_drawn_by_row(ids, listed) else None
