"""The Dask path, on a real cluster of two worker processes on loopback."""

import os
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes
from skcrowd.datasets import make_crowd
from skcrowd.distributed import aggregate


def long_table(classes, prefix=None):
    votes = make_crowd(classes * 300, 12, votes_per_item=5, random_state=0)
    rows = pd.DataFrame(
        dict(zip(["item", "worker", "label"], votes.to_long(), strict=True))
    )
    if prefix:
        rows[["item", "worker"]] = prefix + rows[["item", "worker"]].astype(str)
    return rows.sample(frac=1, random_state=0, ignore_index=True)


def cut(rows, edges):
    return dd.from_map(
        lambda a, b: rows.iloc[a:b], edges[:-1], edges[1:], meta=rows.iloc[:0]
    )


def assert_as_in_memory(result, rows, aggregator, **options):
    fitted, labels = result
    votes = Votes.from_long(rows.item, rows.worker, rows.label, **options)
    table = labels.compute().set_index("item").loc[votes.item_ids]
    expected = aggregator.fit(votes).predict_proba(votes)
    assert_allclose(table.filter(like="score_"), expected, atol=1e-6, rtol=0)
    assert_allclose(fitted.predict_proba(votes), expected, atol=1e-6, rtol=0)
    assert_array_equal(table.label, aggregator.predict(votes))
    assert_array_equal(table.n_votes, votes.votes_per_item)


@pytest.mark.parametrize(
    ("aggregator", "rows", "edges"),
    [
        (DawidSkeneAggregator(), long_table([0, 1]), [0, None]),
        (
            DawidSkeneAggregator(),
            long_table(["a", "b", "c"], "id"),
            [0, 0, 1, 900, 900, None],
        ),
        (
            DawidSkeneAggregator(confusion="symmetric"),
            long_table([0, 1]),
            [0, 5, 2000, None],
        ),
        (MajorityVote(), long_table(["a", "b"]).astype("category"), [0, 1000, None]),
        (MajorityVote(), long_table([0, 1]).query("item < 2"), [*range(12), None]),
    ],
)
def test_equals_the_fit_in_memory(client, aggregator, rows, edges):
    result = aggregate(cut(rows, edges), aggregator)
    assert not hasattr(aggregator, "classes_")
    assert list(result[1].columns[:5]) == [
        "item",
        "label",
        "confidence",
        "n_votes",
        "tie",
    ]
    assert_as_in_memory(result, rows, aggregator)


@pytest.mark.parametrize("duplicates", ["first", "last", "all"])
def test_repeats_and_gaps_follow_the_rules_of_votes(client, duplicates, recwarn):
    rows = long_table([0, 1])
    again = rows[:200].assign(label=lambda r: 1 - r.label)
    gaps = pd.DataFrame({"item": [9998, 9999], "worker": 3, "label": [np.nan, -1]})
    rows = pd.concat([rows, again, gaps], ignore_index=True)
    aggregator = DawidSkeneAggregator(missing_values=-1)
    result = aggregate(
        cut(rows, [0, 100, 3100, None]), aggregator, duplicates=duplicates
    )
    assert sum("200 vote(s)" in str(w.message) for w in recwarn) == (
        duplicates == "last"
    )
    assert_as_in_memory(
        result, rows, aggregator, duplicates=duplicates, missing_values=-1
    )


def test_survives_a_killed_worker(client, monkeypatch):
    rows, maximize, calls = long_table([0, 1, 2]), DawidSkeneAggregator._maximize, []
    pids = client.run(os.getpid)

    def kill_in_the_third_iteration(self, statistics):
        calls.append(None)
        if len(calls) == 3:
            busiest = max(client.has_what().items(), key=lambda pair: len(pair[1]))[0]
            os.kill(pids[busiest], signal.SIGKILL)
        return maximize(self, statistics)

    monkeypatch.setattr(DawidSkeneAggregator, "_maximize", kill_in_the_third_iteration)
    result = aggregate(cut(rows, [0, 1000, 2000, 3000, None]), DawidSkeneAggregator())
    assert_as_in_memory(result, rows, DawidSkeneAggregator())
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != set(pids.values())


def test_refusals(client):
    rows = long_table([0, 1])
    votes = dd.from_pandas(rows, npartitions=2)
    with pytest.raises(TypeError, match="use DawidSkeneAggregator"):
        aggregate(votes, CalibratedAggregator())
    with pytest.raises(TypeError, match="Dask data frame"):
        aggregate(rows, MajorityVote())
    with pytest.raises(ValueError, match=r"no column \['item'\]"):
        aggregate(votes.rename(columns={"item": "task"}), MajorityVote())
    with pytest.raises(ValueError, match="no votes"):
        aggregate(votes[votes.label > 1], MajorityVote())
    with pytest.raises(ValueError, match="3000 vote"):
        aggregate(dd.concat([votes, votes]), MajorityVote(), duplicates="error")
