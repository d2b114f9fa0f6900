"""The alternative annotator test."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from skcrowd import Votes
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import compare_judges
from skcrowd.diagnostics._judges import disagreement_by_class
from skcrowd.exceptions import InputError, InputWarning

approx = pytest.approx


def panel(n_items, judges=(0.9, 0.5), humans=(0.8,) * 3, seed=0):
    truth = np.array(["a", "b", "c"])[np.arange(n_items) % 3]
    return (
        make_crowd(truth, accuracy=list(judges), random_state=2 * seed),
        make_crowd(truth, accuracy=list(humans), random_state=2 * seed + 1),
    )


def grades(n_items, noise, seed, missing=0.0):
    rng = np.random.default_rng(seed)
    truth = np.arange(n_items)[:, None] % 5 + 1
    seen = (truth + rng.normal(0, noise, (n_items, len(noise)))).round().clip(1, 5)
    return np.where(rng.random(seen.shape) < missing, np.nan, seen)


def naive_test(judge, humans, metric, epsilon):
    def score(label, others):
        if metric == "accuracy":
            return np.mean(others == label)
        return -np.sqrt(np.mean((others - label) ** 2))

    p_values, advantages = [], []
    for person in range(humans.shape[1]):
        wins = []
        for label, row in zip(judge, humans, strict=True):
            others = np.delete(row, person)
            others = others[~np.isnan(others)]
            if len(others) and not np.isnan(label + row[person]):
                ours, theirs = score(label, others), score(row[person], others)
                wins.append([ours >= theirs, theirs >= ours])
        if len(wins) >= 30:
            ours, theirs = np.transpose(wins).astype(float)
            test = stats.ttest_1samp(theirs - ours, epsilon, alternative="less")
            p_values.append(test.pvalue)
            advantages.append(ours.mean())
    ranks = np.arange(1, len(p_values) + 1)
    passed = np.sort(p_values) <= 0.05 * ranks / len(ranks) / np.sum(1 / ranks)
    return ranks[passed].max(initial=0) / len(ranks), np.mean(advantages), len(ranks)


@pytest.mark.parametrize("metric", ["accuracy", "neg_rmse"])
def test_it_equals_a_naive_loop(metric):
    judges = grades(150, [0.5, 0.7, 0.8, 2], seed=0, missing=0.03)
    humans = grades(150, [0.4, 0.6, 0.8, 1, 1], seed=1, missing=0.3)
    humans[25:, 4] = np.nan  # too few items to be tested
    table = compare_judges(judges, humans, metric=metric, epsilon=0.2)
    expected = [naive_test(judge, humans, metric, 0.2) for judge in judges.T]
    assert_allclose(table[["winning_rate", "advantage", "n_humans"]], expected)
    assert table.winning_rate.nunique() > 2
    assert (table.replaces == (table.winning_rate >= 0.5)).all()


def test_agreement_by_hand():
    judge, humans = [[1], [3], [2]], [[1, 1, 2], [1, 3, None], [2, None, None]]
    row = compare_judges(judge, humans).iloc[0]
    assert (row.agreement, row.n) == (approx((2 / 3 + 1 / 2 + 1) / 3), 3)
    assert row.human_agreement == approx(1 / 6)
    row = compare_judges(judge, humans, metric="neg_rmse").iloc[0]
    assert row.agreement == approx(-np.sqrt((1 / 3 + 2 + 0) / 3))
    assert row.human_agreement == approx(-np.sqrt((2 / 3 + 4) / 2))
    assert row.lower < row.agreement < row.upper <= 0


def test_the_intervals_cover():
    tables = [compare_judges(*panel(60, judges=[0.9], seed=s)) for s in range(60)]
    rows = pd.concat(tables)
    for low, high, real in [
        (rows.lower, rows.upper, 0.9 * 0.8 + 0.1 * 0.2 / 2),
        (rows.human_lower, rows.human_upper, 0.8**2 + 0.2**2 / 2),
    ]:
        assert np.mean((low <= real) & (real <= high)) >= 0.92
        assert np.mean(high - low) < 0.22


def test_with_one_person_an_item_there_is_only_the_agreement():
    judges, humans = panel(100, humans=[0.8])
    row = compare_judges(judges, humans).iloc[0]
    n_agreed = np.sum(judges.to_long()[2][::2] == humans.to_long()[2])
    exact = stats.binomtest(int(n_agreed), 100)
    assert_allclose([row.lower, row.upper], exact.proportion_ci())
    assert np.isnan([row.winning_rate, row.advantage, row.human_agreement]).all()
    assert not row.replaces
    assert "one person an item" in row.reason


def test_the_three_verdicts():
    assert compare_judges(*panel(300)).verdict.tolist() == ["yes", "no"]
    few = compare_judges(*panel(33, judges=[0.75, 0.1]))
    assert few.verdict.tolist() == ["too little data", "no"]
    assert f"about {few.items_needed[0]} more items" in few.reason[0]
    assert "no person shares 30" in compare_judges(*panel(29)).reason[0]


def test_the_items_asked_for_let_an_equal_judge_pass():
    passed = []
    for seed in range(30):
        needed = compare_judges(*panel(24, [0.8], seed=seed)).items_needed[0]
        passed.append(compare_judges(*panel(24 + needed, [0.8], seed=seed)).replaces[0])
    assert 0.65 <= np.mean(passed) < 1


def test_a_judge_who_always_ties_passes_only_with_a_margin():
    same = np.tile(np.arange(40)[:, None] % 2, 3)
    assert compare_judges(same[:, :1], same).replaces[0]
    row = compare_judges(same[:, :1], same, epsilon=0).iloc[0]
    assert (row.verdict, row.upper) == ("no", 1)
    assert row.lower == approx(0.025 ** (1 / 40))


def test_items_are_matched_by_id_and_repeats_count_once():
    judges, humans = panel(90)
    expected = compare_judges(judges, humans[:60])
    repeated = (
        Votes.from_long(*np.tile(votes.to_long(), 3), duplicates="all")
        for votes in (judges, humans[:60])
    )
    for pair in [(judges[::-1], humans[:60]), repeated]:
        pd.testing.assert_frame_equal(compare_judges(*pair), expected)


def test_the_consensus_is_one_more_judge():
    judges, humans = panel(90)
    table = compare_judges(judges, humans[30:], consensus=judges.to_long()[2][::2])
    assert table.index.tolist() == [0, 1, "consensus"]
    assert table.iloc[2].equals(table.iloc[0])
    with pytest.raises(InputError, match="one label for each"):
        compare_judges(judges, humans, consensus=["a"])


def test_words_count_as_grades_in_their_order():
    order = np.array(["awful", "poor", "fair", "good", "great"])
    numbers = grades(60, [0.5], seed=0), grades(60, [0.7] * 3, seed=1)
    judges, humans = (order[matrix.astype(int) - 1] for matrix in numbers)
    found = compare_judges(judges, Votes(humans, order=order), metric="neg_rmse")
    pd.testing.assert_frame_equal(found, compare_judges(*numbers, metric="neg_rmse"))
    with pytest.raises(InputError, match="lowest to highest"):
        compare_judges(judges, humans, metric="neg_rmse")


@pytest.mark.parametrize(
    ("humans", "message"),
    [
        (Votes.from_long(["0", "1"], [0, 0], ["a", "b"]), "share no item"),
        (Votes([["A"], ["B"]]), "None is shared"),
        (Votes([[0], [1]]), "None is shared"),
        (Votes.from_long([0, 1], None, ["a", "b"]), "name no workers"),
    ],
)
def test_votes_that_cannot_be_compared(humans, message):
    with pytest.raises(InputError, match=message):
        compare_judges([["a"], ["b"]], humans)


@pytest.mark.parametrize(
    ("judges", "metric", "message"),
    [
        ([[1], [2], [4]], "accuracy", r"only the judges use \[4\] and only the people"),
        ([[10], [50], [90]], "neg_rmse", "from 10 to 90"),
        ([[1, 1], [2, None], [3, None]], "accuracy", r"\[1\] skipped \[2\]"),
        ([[1, None], [2, None], [3, None]], "accuracy", r"\[1\] skipped \[3\]"),
        ([[1], [2], [None]], "neg_rmse", "No judge labelled 1 of"),
    ],
)
def test_mismatches_get_a_warning(judges, metric, message):
    with pytest.warns(InputWarning, match=message):
        compare_judges(judges, [[1, 1], [2, 2], [3, 3]], metric=metric)


def test_the_class_that_a_judge_confuses_comes_first():
    judges, humans = panel(300, judges=[1], humans=[0.9] * 3)
    labels = judges.to_long()[2]
    confused = np.where((labels == "c") & (np.arange(300) < 200), "a", labels)
    table = disagreement_by_class(confused[:, None], humans)
    assert (table.index[0], table.instead.iloc[0]) == ("c", "a")
    assert table.agreement["c"] < 0.4 < 0.75 < table.human_agreement["c"]
    overall = compare_judges(confused[:, None], humans).iloc[0]
    for name in ("agreement", "human_agreement"):
        assert np.average(table[name], weights=table.n) == approx(overall[name])
