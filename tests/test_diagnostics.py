import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcrowd import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    MajorityVote,
    OracleMAP,
    Votes,
)
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import suggest_items, vote_value, worker_table

AGGREGATORS = [MajorityVote(), DawidSkeneAggregator(), CalibratedAggregator()]
FLAGS = ["spammer", "adversary", "copy"]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("aggregator", AGGREGATORS, ids=repr)
def test_flags_and_rates(aggregator, n_classes):
    votes, real = make_crowd(
        np.arange(2000) % n_classes,
        12,
        accuracy=np.linspace(0.65, 0.95, 12),
        sampling=0.6,
        n_spammers=2,
        n_adversaries=1,
        return_confusion=True,
        random_state=0,
    )
    table = worker_table(aggregator.fit(votes), votes)
    assert [np.flatnonzero(table[flag]).tolist() for flag in FLAGS] == [
        [9, 10],
        [11],
        [],
    ]
    assert table.n_votes.sum() == votes.n_votes
    assert_allclose(table.accuracy, real[:, 0, 0], atol=0.05)
    assert_allclose(table.filter(like="recall_"), np.einsum("wkk->wk", real), atol=0.1)


def test_a_constant_voter_is_a_spammer_however_often_right():
    truth = (np.arange(1000) % 10 == 0).astype(int)
    matrix = (
        make_crowd(truth, 5, accuracy=0.9, random_state=0).to_long()[2].reshape(-1, 5)
    )
    matrix[:, 0] = 0
    table = worker_table(DawidSkeneAggregator().fit(matrix), matrix)
    assert table.accuracy[0] > 0.85
    assert table.spammer.tolist() == [True, False, False, False, False]


@pytest.mark.parametrize("aggregator", AGGREGATORS, ids=repr)
def test_copies_are_flagged(aggregator, copied_judge):
    votes, _ = copied_judge
    table = worker_table(aggregator.fit(votes), votes)
    assert table["copy"].tolist() == [True, True, True, False, False]
    assert table.copy_of.tolist() == [1, 0, 0, None, None]


def test_a_worker_who_saw_one_class_only_is_no_spammer():
    matrix = [["no"] * 4] * 30 + [["yes", "yes", "yes", None]] * 30
    assert not worker_table(MajorityVote().fit(matrix), matrix).spammer.any()


def test_experts_are_not_copies():
    votes = make_crowd([0, 1] * 1500, accuracy=[1, 1, 0.99, 0.85, 0.85], random_state=0)
    assert not worker_table(CalibratedAggregator().fit(votes), votes)[FLAGS].any(
        axis=None
    )


@pytest.mark.parametrize("per_item", [3, 7])
def test_intervals_cover_and_honest_workers_go_unflagged(per_item):
    votes, real = make_crowd(
        [0, 1] * 2500,
        300,
        votes_per_item=per_item,
        return_confusion=True,
        random_state=0,
    )
    table, accuracy = (
        worker_table(DawidSkeneAggregator().fit(votes), votes),
        real[:, 0, 0],
    )
    assert (
        np.mean((table.accuracy_low <= accuracy) & (accuracy <= table.accuracy_high))
        > 0.9
    )
    assert np.mean(table.accuracy_high - table.accuracy_low) < 0.35
    assert not table[FLAGS][accuracy > 0.75].any(axis=None)


def test_gold_replaces_the_estimate_and_an_idle_worker_is_unknown():
    votes = Votes([["a", "a", None], ["b", "b", None]] * 50)
    table = worker_table(MajorityVote().fit(votes), votes, gold=["b", "a"] * 50)
    assert table.adversary.tolist() == [True, True, False]
    assert table.accuracy_high[2] - table.accuracy_low[2] > 0.9


def test_vote_value_is_the_expected_fall_in_brier_score():
    oracle = OracleMAP(0.7, prevalence=[0.5, 0.3, 0.2]).fit([[0, 1, 2]])
    rows = [[0, 1], [2, 2], [None, None]]

    def brier(row):
        return 1 - np.square(oracle.predict_proba([row])).sum()

    expected = []
    for row in rows:
        chances = (
            oracle.predict_proba([[*row, None]])[0] @ oracle.confusion_matrices_[2]
        )
        expected.append(
            brier([*row, None]) - chances @ [brier([*row, v]) for v in range(3)]
        )
    assert_allclose(vote_value(oracle, [[*row, None] for row in rows]), expected)


def test_suggested_votes_beat_evenly_spent_ones():
    truth = np.arange(2000) % 2
    full = (
        make_crowd(truth, 9, accuracy=0.8, random_state=0).to_long()[2].reshape(-1, 9)
    )

    def first(n_votes):
        return np.where(np.arange(9) < n_votes[:, None], full, np.nan)

    oracle, spent = OracleMAP(0.8).fit(full), np.full(2000, 2)
    for _ in range(5):
        spent[suggest_items(oracle, first(spent), 400)] += 1
    chosen, even = (
        np.mean(oracle.predict(first(n)) == truth) for n in (spent, np.full(2000, 3))
    )
    assert chosen > even + 0.02
