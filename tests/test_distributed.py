"""The Dask path, on a real cluster of two worker processes on loopback."""

import os
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skcrowd import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    MajorityVote,
    OracleMAP,
    Votes,
)
from skcrowd._em import Model
from skcrowd.datasets import make_crowd
from skcrowd.distributed import PartitionedVotes, aggregate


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


def test_the_default_with_gold_copies_and_repeats_equals_the_fit_in_memory(client):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    is_right = rng.random((5, 600)) < rng.beta(4, 1, 600)
    labels = np.where(is_right, truth, 1 - truth)[[0, 0, 1, 2, 3, 4]]
    rows = pd.DataFrame(
        {
            "item": np.tile(np.arange(600), 6),
            "worker": np.repeat(["a", "copy of a", "b", "c", "d", "d"], 600),
            "label": labels.ravel(),
        }
    )
    default, gold = CalibratedAggregator(max_iter=5), pd.Series(truth[:40])
    fitted, table = aggregate(
        cut(rows, [0, 1000, None]), default, duplicates="all", gold=gold
    )
    votes = Votes.from_long(rows.item, rows.worker, rows.label, duplicates="all")
    default.fit(votes, gold=gold.reindex(votes.item_ids))
    scores = table.compute().sort_values("item").filter(like="score_")
    assert_allclose(scores, default.predict_proba(votes), atol=1e-6)
    assert_allclose(fitted.confusion_matrices_, default.confusion_matrices_, atol=1e-6)
    assert 0 < fitted.discount_ != clone(default).fit(votes).discount_


def test_fetches_a_sample_or_chosen_items(client):
    rows = long_table(["a", "b"], "id")
    whole = Votes.from_long(rows.item, rows.worker, rows.label)
    votes = PartitionedVotes(cut(rows, [0, 0, 1000, 2000, None]))
    for fetched, n_items in [
        (votes.sample(50), 50),
        (votes.sample(10**6), 600),
        (votes.select(["id7", "nowhere", "id12"]), 3),
    ]:
        assert len(set(fetched.item_ids)) == n_items
        expected = whole.reindex(fetched.item_ids)
        assert_array_equal(fetched.counts.toarray(), expected.counts.toarray())
    with pytest.warns(UserWarning, match="nothing on 1 gold item"):
        aggregate(votes, MajorityVote(), gold={"id7": "b", "nowhere": "a"})
    with pytest.raises(ValueError, match="from item id to label"):
        aggregate(votes, MajorityVote(), gold=["a"] * 600)


def test_survives_a_killed_worker(client, monkeypatch):
    rows, maximize, calls = long_table([0, 1, 2]), Model.rule, []
    pids = client.run(os.getpid)

    def kill_in_the_third_iteration(self, statistics):
        calls.append(None)
        if len(calls) == 3:
            busiest = max(client.has_what().items(), key=lambda pair: len(pair[1]))[0]
            os.kill(pids[busiest], signal.SIGKILL)
        return maximize(self, statistics)

    monkeypatch.setattr(Model, "rule", kill_in_the_third_iteration)
    result = aggregate(cut(rows, [0, 1000, 2000, 3000, None]), DawidSkeneAggregator())
    assert_as_in_memory(result, rows, DawidSkeneAggregator())
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != set(pids.values())


def test_refusals(client):
    rows = long_table([0, 1])
    votes = dd.from_pandas(rows, npartitions=2)
    with pytest.raises(TypeError, match="use DawidSkeneAggregator"):
        aggregate(votes, OracleMAP())
    with pytest.raises(TypeError, match="Dask data frame"):
        aggregate(rows, MajorityVote())
    with pytest.raises(ValueError, match=r"no column \['item'\]"):
        aggregate(votes.rename(columns={"item": "task"}), MajorityVote())
    with pytest.raises(ValueError, match="no votes"):
        aggregate(votes[votes.label > 1], MajorityVote())
    with pytest.raises(ValueError, match="3000 vote"):
        aggregate(dd.concat([votes, votes]), MajorityVote(), duplicates="error")
