"""Put a worker's repeated answers in the order in which they were given."""

import warnings

import numpy as np
import pandas as pd

from ._cells import matches

# 1973 in seconds. A smaller number in a column named "time" is a duration.
_FIRST_TIMESTAMP = 1e8


def _parse(times: pd.Series, day_first: bool) -> np.ndarray:
    """Return times as numbers, and NaN for what is none."""
    if matches(times, r"[0-9.]*").all():
        numbers = pd.to_numeric(times.to_numpy(object), errors="coerce").astype(float)
        return np.where(numbers > _FIRST_TIMESTAMP, numbers, np.nan)
    times = times.mask(matches(times, r"[0-9.:]*"))  # with no date, maybe a duration
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*(time ?zone|tzname|dayfirst)")
        parsed = pd.to_datetime(
            times, format="mixed", dayfirst=day_first, utc=True, errors="coerce"
        )
    return (parsed - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)


def in_time_order(
    pairs: np.ndarray, times: pd.Series, records: pd.Series | None
) -> np.ndarray:
    """Return an order of the rows in which each pair's answers follow the clock.

    The platform's ids order answers of the same time. Where the times cannot be read,
    or day and month cannot be told apart, the file's order stands.
    """
    order = np.arange(len(pairs))
    rows = np.flatnonzero(pd.Series(pairs).duplicated(keep=False))
    if not len(rows):
        return order
    pairs, times = pairs[rows], times.iloc[rows]
    serials = np.zeros(len(rows))
    if records is not None and matches(records.iloc[rows], "[0-9]{1,15}").all():
        serials = records.iloc[rows].to_numpy(object).astype(float)
    has_year_last = matches(times, r"\d\d?[-/.]\d\d?[-/.].*").any()
    readings = []
    for day_first in {False, bool(has_year_last)}:
        moments = _parse(times, day_first)
        is_unread = np.isin(pairs, pairs[np.isnan(moments)])
        keys = [np.where(is_unread, 0, key) for key in (serials, moments)]
        readings.append(np.lexsort((*keys, pairs)))
    if np.array_equal(readings[0], readings[-1]):
        order[rows[np.argsort(pairs, kind="stable")]] = rows[readings[0]]
    return order
