"""The shared intervals and tests, and the rule that flags workers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skcrowd._stats import binomial_interval, discoveries
from skcrowd.audit import Interval
from skcrowd.diagnostics._flags import flag_faults, flag_judges


def test_the_binomial_interval_is_scipys_exact_one():
    found = binomial_interval(np.arange(13), 12, 0.1)
    expected = [stats.binomtest(k, 12).proportion_ci(0.9) for k in range(13)]
    assert_allclose(np.c_[found.lower, found.upper], expected, atol=1e-10)


def test_no_trials_leave_the_rate_unknown():
    found = binomial_interval(0, 0, 0.05)
    assert_allclose([found.lower, found.estimate, found.upper], [0, np.nan, 1])


@pytest.mark.parametrize("method", ["bh", "by"])
def test_discoveries_are_scipys_among_the_tests_that_were_run(method):
    rng = np.random.default_rng(0)
    p_values = rng.random((50, 12)) ** 5
    p_values[rng.random(p_values.shape) < 0.3] = np.nan
    found = discoveries(p_values, 0.05, dependent=method == "by")
    assert not found[np.isnan(p_values)].any()
    for own, row in zip(found, p_values, strict=True):
        is_run = ~np.isnan(row)
        adjusted = stats.false_discovery_control(row[is_run], method=method)
        assert_array_equal(own[is_run], adjusted <= 0.05)


def test_an_interval_shows_its_limits_only_if_it_has_them():
    assert f"{Interval(0.1, 0.2, 0.4):.0%}" == "20% (10% to 40%)"
    assert f"{Interval.point(0.2):.0%}" == "20%"
    assert f"{Interval(0.1, 0.2, 0.4)}".startswith("About 0.2, and from 0.1 to 0.4")


def test_an_interval_pickled_under_its_former_module_opens():
    interval = Interval(0.1, 0.2, 0.4, 0.1, 30, ("Not random.",))
    stored = pickle.dumps(interval, protocol=0)
    former = stored.replace(b"skcrowd._stats._interval", b"skcrowd.audit._estimate")
    assert former != stored
    assert pickle.loads(former) == interval


def test_equal_workers_are_seldom_flagged_for_faults():
    rng = np.random.default_rng(0)
    n_items = rng.integers(1, 60, 40)
    rates = rng.binomial(n_items[:, None], [0.3, 0.1, 0.5], (200, 40, 3))
    alarms = [flag_faults(r / n_items[:, None], n_items, 0.05)[0].any() for r in rates]
    assert np.mean(alarms) <= 0.05


def test_a_fault_must_be_both_significant_and_large():
    rates = np.array([[0.2], [0.2], [0.2], [0.26], [0.6], [0.6], [np.nan]])
    n_items = np.array([5000, 5000, 5000, 5000, 50, 3, 10])
    is_high, typical = flag_faults(rates, n_items, 0.05)
    assert np.flatnonzero(is_high).tolist() == [4]
    assert_allclose(typical, [0.2])


def test_judges_are_flagged_on_the_bad_sides_only_and_the_clearest_first():
    columns = {"n": [100] * 4}
    measures = {"reliability": [2, 1, 0.1, 0.4], "side_bias": [0.5, -0.9, 0, np.nan]}
    for name, values in measures.items():
        for suffix, shift in [("", 0), ("_lower", -0.1), ("_upper", 0.1)]:
            columns[name + suffix] = np.add(values, shift)
    flagged = flag_judges(pd.DataFrame(columns), 0.05)
    assert {name: rows.tolist() for name, rows in flagged.items()} == {
        "reliability": [2],
        "side_bias": [1, 0],
    }
