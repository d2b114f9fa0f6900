import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.frozen import FrozenEstimator

from skcrowd import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    MajorityVote,
    OracleMAP,
    Votes,
)
from skcrowd.aggregation import MACEAggregator, RatingAggregator, WorkerModel
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import suggest_items, worker_table
from skcrowd.diagnostics._items import vote_value
from skcrowd.diagnostics._order import suggest_order

AGGREGATORS = [MajorityVote(), DawidSkeneAggregator(), CalibratedAggregator()]
FLAGS = ["spammer", "adversary", "copy", "laggard"]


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
    assert [np.flatnonzero(table[flag]).tolist() for flag in FLAGS[:3]] == [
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
    assert "matches '0' more than" in table.reason[1]


def test_a_worker_who_saw_one_class_only_is_no_spammer():
    matrix = [["no"] * 4] * 30 + [["yes", "yes", "yes", None]] * 30
    assert not worker_table(MajorityVote().fit(matrix), matrix).spammer.any()


def test_experts_are_not_copies():
    votes = make_crowd([0, 1] * 1500, accuracy=[1, 1, 0.99, 0.85, 0.85], random_state=0)
    assert not worker_table(CalibratedAggregator().fit(votes), votes)[FLAGS[:3]].any(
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


def test_votes_spent_on_contested_items_do_not_make_a_crowd_look_like_chance():
    rng = np.random.default_rng(0)
    truth, who = rng.integers(2, size=1000), rng.random((1000, 20)).argsort()[:, :9]
    knows = rng.random(who.shape) < np.where(who < 8, 0.85, 0)
    guesses = rng.random(who.shape) < np.where(who % 2, 0.9, 0.1)
    labels = np.where(knows, truth[:, None], guesses)

    def fit(n_votes):
        cast = np.nonzero(np.arange(9) < n_votes[:, None])
        votes = Votes.from_long(cast[0], who[cast], labels[cast])
        return CalibratedAggregator().fit(votes), votes

    spent = np.full(1000, 2)
    for _ in range(5):
        spent[suggest_items(*fit(spent), 200)] += 1
    chosen, even = (
        np.mean(model.predict(votes) == truth)
        for model, votes in map(fit, [spent, np.full(1000, 3)])
    )
    assert chosen > even + 0.02


def test_a_rare_class_makes_no_spammers_of_honest_workers():
    truth = (np.random.default_rng(0).random(20_000) < 0.01).astype(int)
    accuracy = np.r_[np.linspace(0.6, 0.9, 50), 0.5]
    votes = make_crowd(truth, accuracy=accuracy, votes_per_item=5, random_state=0)
    table = worker_table(CalibratedAggregator().fit(votes), votes)
    assert table[FLAGS][:50].any(axis=1).sum() <= 2
    assert table.spammer[50]


@pytest.mark.parametrize(("n_classes", "flag"), [(2, "spammer"), (5, "laggard")])
def test_one_at_a_half_among_good_colleagues_stands_out(n_classes, flag):
    accuracy = [0.83, 0.86, 0.9, 0.94, 0.5]
    votes = make_crowd(np.arange(200) % n_classes, accuracy=accuracy, random_state=0)
    table = worker_table(CalibratedAggregator().fit(votes), votes)
    assert table[flag].tolist() == [False] * 4 + [True]
    assert table[FLAGS].to_numpy().sum() == 1


def test_the_estimates_are_those_of_the_tallied_confusion_matrices():
    votes = make_crowd(np.arange(90) % 3, 6, sampling=0.5, random_state=0)
    fitted = MajorityVote().fit(votes)
    tallied = WorkerModel(votes, fitted.worker_model(votes).proba).confusion
    recall = worker_table(fitted, votes).filter(like="recall_")
    assert_allclose(recall, np.einsum("wkk->wk", tallied))


def test_many_classes_need_no_matrix_for_each_worker():
    votes = make_crowd(np.arange(900) % 300, 300, votes_per_item=5, random_state=0)
    fitted = MACEAggregator().fit(votes)
    tracemalloc.start()
    worker_table(fitted, votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300**3 * 8 / 10


def misled_panel(n_gold):
    """Four judges who repeat one guess and a good one, with gold on the first items."""
    rng = np.random.default_rng(0)
    truth, guess = rng.integers(2, size=(2, 600))
    votes = np.c_[guess, guess, guess, guess, truth] ^ (rng.random((600, 5)) < 0.05)
    gold = np.where(np.arange(600) < n_gold, truth, np.nan)
    return DawidSkeneAggregator().fit(votes), votes, gold


def test_gold_decides_the_ranking_and_the_flags():
    fitted, votes, gold = misled_panel(n_gold=200)
    without = worker_table(fitted, votes)
    assert without.spammer.tolist() == [False] * 4 + [True]
    assert set(without.basis) == {"agreement"}
    assert "n_gold" not in without

    table = worker_table(fitted, votes, gold=gold)
    assert set(table.basis) == {"gold"}
    assert table.spammer.tolist() == [True] * 4 + [False]
    assert table.accuracy.argmax() == 4
    exact = binomtest(int((votes[:, 4] == gold).sum()), 200)
    assert_allclose(
        table.filter(like="gold_accuracy").loc[4],
        [exact.statistic, *exact.proportion_ci()],
    )


def test_a_little_gold_decides_only_where_it_refutes_the_estimate():
    fitted, votes, gold = misled_panel(n_gold=1)
    assert set(worker_table(fitted, votes, gold=gold).basis) == {"agreement"}
    fitted, votes, gold = misled_panel(n_gold=25)
    table = worker_table(fitted, votes, gold=gold)
    assert table.basis[4] == "gold"
    assert not table.spammer[4]


def test_repeats_on_one_gold_item_do_not_narrow_its_interval():
    labels = np.array([0, 1] * 20)

    def table(times):
        items = np.tile(np.arange(40), times)
        votes = Votes.from_long(items, items * 0, labels[items], duplicates="all")
        found = worker_table(MajorityVote().fit(votes), votes, gold=labels)
        return found.filter(like="gold")

    assert_allclose(table(5), table(1))


@pytest.mark.parametrize("with_gold", [False, True])
def test_equal_workers_are_seldom_named_however_many(with_gold):
    truth, n_jobs_named = np.arange(1000) % 2, 0
    for seed in range(20):
        votes = make_crowd(
            truth, 100, accuracy=0.7, votes_per_item=5, random_state=seed
        )
        fitted = DawidSkeneAggregator().fit(votes)
        table = worker_table(fitted, votes, gold=truth if with_gold else None)
        n_jobs_named += table[FLAGS].any(axis=None)
    assert n_jobs_named <= 3


def test_a_reason_gives_the_test_and_never_calls_a_weak_worker_chance():
    accuracy = [0.9, 0.9, 0.9, 0.9, 0.56, 0.7, 0.1]
    truth = np.arange(5000) % 2
    votes = make_crowd(truth, accuracy=accuracy, random_state=0)
    fitted = DawidSkeneAggregator().fit(votes)
    for gold, reference in [(None, "the consensus"), (truth, "the gold")]:
        table = worker_table(fitted, votes, gold=gold)
        assert ((table.reason != "") == table[FLAGS].any(axis=1)).all()
        weak, behind, against = table.reason[4:]
        assert weak.startswith(f"follows {reference} only weakly: skill 0.1")
        assert "significantly below the typical worker's 0." in behind
        assert against.startswith(f"votes against {reference}")


def test_a_certain_but_small_gap_makes_no_laggard():
    truth = np.arange(5000) % 2
    votes = make_crowd(truth, accuracy=[0.995] * 4 + [0.96], random_state=0)
    assert not worker_table(MajorityVote().fit(votes), votes, gold=truth).laggard.any()


def test_agreement_and_use_of_the_classes_by_hand():
    rows = [["a", "a", "b", None], ["b", "b", "b", None], [None, None, "a", None]]
    votes = Votes(rows * 10)
    table = worker_table(MajorityVote().fit(votes), votes)
    assert_allclose(table.agreement, [1, 1, 0.5, np.nan])
    limits = table.loc[2, ["agreement_low", "agreement_high"]].astype(float)
    assert_allclose(limits, binomtest(10, 20).proportion_ci())
    assert_allclose(table.share_a, [0.5, 0.5, 1 / 3, np.nan])


@pytest.mark.parametrize("scale", ["grades", "scores"])
def test_raters_are_flagged_for_noise_and_not_for_leniency(scale):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, 9, 500).astype(float)
    votes = truth[:, None] + rng.normal(
        [-1, 0, 0, 0, 1, 0], [0.5] * 5 + [2.5], (500, 6)
    )
    votes = np.c_[votes, rng.uniform(0, 10, 500), 10 - truth, np.full(500, 5)]
    votes = votes.round().clip(0, 10) if scale == "grades" else votes
    fitted = FrozenEstimator(RatingAggregator().fit(votes))
    for gold in (None, truth):
        table = worker_table(fitted, votes, gold=gold)
        flagged = [np.flatnonzero(table[flag]).tolist() for flag in FLAGS]
        assert flagged == [[6, 8], [7], [], [5]]
        assert_allclose(table.leniency[:5], [-1, 0, 0, 0, 1], atol=0.2)
        assert_allclose(table.noise[:6], [0.58] * 5 + [2.3], rtol=0.3)


def test_a_new_rater_with_new_scores_is_measured_against_the_others():
    rng = np.random.default_rng(0)
    scores = rng.normal(50, 20, (600, 1)) + rng.normal([0, 0, 0, 0, 9], 2, (600, 5))
    fitted = RatingAggregator().fit(scores[:300, :4])
    table = worker_table(fitted, Votes(scores[300:]))
    assert table.leniency[4] == pytest.approx(9, abs=0.5)


@pytest.mark.parametrize(
    "order",
    [
        ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly Agree"],
        ["very_poor", "OK", "very-good"],
        ["1 (negative)", "3 (neutral)", "10 (positive)"],
        [0.25, 0.31, 0.9],
    ],
)
def test_the_order_of_grades_is_guessed(order):
    assert suggest_order([order[::-1]] * 2).tolist() == order


@pytest.mark.parametrize(
    "labels", [["bad", "good"], ["bad", "poor", "good"], ["good", "bad", "spam"]]
)
def test_no_order_is_guessed_for_other_words(labels):
    assert suggest_order([labels] * 2) is None


def test_whole_numbers_are_grades_only_if_misses_are_near():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, 300)
    assert suggest_order(make_crowd(truth, 4, random_state=0)) is None
    near = (truth[:, None] + rng.normal(0, 0.5, (300, 4))).round().clip(1, 5)
    assert suggest_order(near).tolist() == [1, 2, 3, 4, 5]


def test_a_few_votes_flag_nobody():
    truth = np.arange(300) % 2
    crowd = np.tile(truth[:, None], 7).astype(float)
    crowd[:, 5:] = np.nan
    crowd[:3, 5], crowd[:40, 6] = 1 - truth[:3], 1 - truth[:40]
    table = worker_table(MajorityVote().fit(crowd), crowd)
    assert (table["reason"] != "").tolist()[5:] == [False, True]
