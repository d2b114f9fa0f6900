"""Intervals for shares, means, differences and ratings."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skcrowd.audit import (
    audit_ratings,
    difference_interval,
    gold_needed_for_share,
    mean_interval,
    share_interval,
)
from skcrowd.exceptions import InputError

approx = pytest.approx
N = 1000
# Over 200 draws, an interval that covers 95% falls below this once in 160 times.
COVERAGE = 0.91


def judged(share, sensitivity=0.7, specificity=0.95, seed=0):
    """The truth, and the scores of a judge who is too strict."""
    rng = np.random.default_rng(seed)
    truth = rng.random(N) < share
    says_yes = rng.random(N) < np.where(truth, sensitivity, 1 - specificity)
    return truth, np.abs(says_yes - rng.random(N) / 10)


def samples(size=100, n_draws=200, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.permutation(N) < size for _ in range(n_draws)]


def only(rows, values):
    return np.where(rows, values, np.nan)


def coverage_and_width(intervals, truth):
    lower, upper = np.transpose([(i.lower, i.upper) for i in intervals])
    return np.mean((lower <= truth) & (truth <= upper)), np.mean(upper - lower)


@pytest.mark.parametrize(
    ("share", "sensitivity", "specificity", "size", "max_ratio"),
    [
        (0.5, 0.7, 0.95, 100, 0.75),
        (0.5, 0.99, 0.99, 100, 0.35),
        (0.5, 0.5, 0.5, 100, 1),
        (0.03, 0.7, 0.95, 100, 1),
        (0.3, 0.8, 0.9, 20, 0.85),
    ],
    ids=["biased", "good", "useless", "rare", "small"],
)
def test_a_share_is_covered_more_tightly_than_by_gold_alone(
    share, sensitivity, specificity, size, max_ratio
):
    truth, scores = judged(share, sensitivity, specificity)
    intervals = [share_interval(scores, only(rows, truth)) for rows in samples(size)]
    coverage, width = coverage_and_width(intervals, truth.mean())
    alone = stats.binomtest(round(size * truth.mean()), size).proportion_ci()
    assert coverage >= COVERAGE
    assert width < max_ratio * (alone.high - alone.low)
    assert np.mean([i.estimate for i in intervals]) == approx(truth.mean(), abs=0.02)


@pytest.mark.parametrize(("n_marked", "size"), [(5, 100), (10, 100), (10, 300)])
@pytest.mark.parametrize("n_found_by_scores", [0, 3])
def test_a_share_near_one_percent_is_covered_over_all_samples(
    n_marked, size, n_found_by_scores
):
    """Enumerate the samples: the scores mark 3 of the class, or none, and 20 others."""
    sizes = [n_found_by_scores, n_marked - n_found_by_scores, 20, N - n_marked - 20]
    truth, scores = np.repeat([1, 1, 0, 0], sizes), np.repeat([1, 0, 1, 0], sizes)
    places, covered = np.concatenate([np.arange(n) for n in sizes]), 0
    counts = [[*c, size - sum(c)] for c in np.ndindex(*np.add(sizes[:3], 1))]
    chances = stats.multivariate_hypergeom.pmf(counts, sizes, size)
    for drawn, chance in zip(counts, chances, strict=True):
        if chance > 2e-4:  # the rest count as misses
            found = share_interval(
                scores, only(places < np.repeat(drawn, sizes), truth)
            )
            covered += chance * (found.lower <= n_marked / N <= found.upper)
    assert covered >= 0.94


@pytest.mark.parametrize("answers", [[0], [1], [0, 1], [1, 1]])
def test_the_smallest_samples_say_little(answers):
    found = share_interval(
        np.linspace(0, 1, 50), answers + [None] * (50 - len(answers))
    )
    assert found.upper - found.lower > 0.5


def test_with_much_gold_it_is_the_textbook_regression_estimate():
    truth, scores = (np.tile(column, 100) for column in judged(0.5))
    rows = np.random.default_rng(0).permutation(len(truth)) < 5000
    line = stats.linregress(scores[rows], truth[rows])
    residuals = truth[rows] - line.intercept - line.slope * scores[rows]
    margin = 1.96 * residuals.std() * np.sqrt(0.95 / 5000)
    found = share_interval(scores, only(rows, truth))
    assert found.estimate == approx(
        line.intercept + line.slope * scores.mean(), abs=1e-4
    )
    assert found.upper - found.lower == approx(2 * margin, rel=0.01)


def test_all_the_gold_gives_the_share_itself_unless_it_is_to_generalize():
    truth, scores = judged(0.3)
    found = share_interval(scores[:, None], pd.array(truth, dtype="boolean"))
    assert (found.lower, found.upper) == approx((truth.mean(), truth.mean()))
    wide = share_interval(scores, truth.astype(int), generalize=True)
    wilson = stats.binomtest(truth.sum(), N).proportion_ci(method="wilson")
    assert (wide.lower, wide.upper) == approx(tuple(wilson), abs=0.001)


def test_generalizing_covers_the_source_of_the_items():
    intervals = []
    for seed, rows in enumerate(samples(500)):
        truth, scores = judged(0.4, 0.95, 0.95, seed + 1)
        intervals.append(share_interval(scores, only(rows, truth), generalize=True))
    assert coverage_and_width(intervals, 0.4)[0] >= COVERAGE


def test_a_class_that_the_sample_lacks_may_be_absent():
    found = share_interval(np.zeros(N), only(samples()[0], 0))
    assert found.lower == found.estimate == 0
    assert 0.02 < found.upper < 0.04


def test_blank_rows_may_go_either_way():
    (truth, scores), rows = judged(0.5), samples()[0]
    blank = rows & (np.cumsum(rows) <= 10)
    found = share_interval(scores, only(rows & ~blank, truth), drawn=rows)
    assert found.lower == share_interval(scores, only(rows, truth & ~blank)).lower
    assert found.upper == share_interval(scores, only(rows, truth | blank)).upper
    assert "10 items" in found.warnings[0]


def test_a_picked_sample_gets_a_warning():
    truth, scores = judged(0.5)
    assert "not random" in str(share_interval(scores, only(scores > 0.97, truth)))


def test_a_difference_is_covered_though_the_judge_favours_one_system():
    (a, scores_a), (b, scores_b) = (
        judged(0.6, 0.7, 0.95),
        judged(0.5, 0.98, 0.7, seed=1),
    )
    assert scores_a.mean() < scores_b.mean()
    intervals = [
        difference_interval(scores_a, only(rows_a, a), scores_b, only(rows_b, b))
        for rows_a, rows_b in zip(samples(), samples(seed=1), strict=True)
    ]
    coverage, width = coverage_and_width(intervals, a.mean() - b.mean())
    assert coverage >= COVERAGE
    assert width < 0.21


def test_pairing_narrows_the_difference_of_similar_systems():
    a, scores = judged(0.6)
    b = a & (np.random.default_rng(1).random(N) < 0.9)
    pairs = [(scores, only(rows, a), scores, only(rows, b)) for rows in samples()]
    intervals = [difference_interval(*pair, paired=True) for pair in pairs]
    coverage, width = coverage_and_width(intervals, a.mean() - b.mean())
    unpaired = difference_interval(*pairs[0])
    assert coverage >= COVERAGE
    assert width < 0.6 * (unpaired.upper - unpaired.lower)


def test_a_difference_of_grades():
    grades, rows = np.arange(N) % 4 + 1.0, samples()[0]
    found = difference_interval(
        grades, only(rows, grades + 1), grades, only(rows, grades)
    )
    assert 0.8 < found.lower < 1 < found.upper < 1.2


@pytest.mark.parametrize("accuracy", [None, 0.9])
def test_the_gold_needed_for_a_share_meets_its_margin(accuracy):
    truth, scores = judged(0.5, accuracy or 0.5, accuracy or 0.5)
    size = gold_needed_for_share(0.05, accuracy=accuracy, n_items=N)
    intervals = [
        share_interval(scores, only(rows, truth)) for rows in samples(size, 30)
    ]
    assert coverage_and_width(intervals, 0.5)[1] == approx(0.1, rel=0.08)


def test_an_audit_of_ratings_covers_all_three():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, N)
    ratings = np.round(truth + rng.normal(0.5, 0.8, N)).clip(1, 5)
    misses = np.abs(ratings - truth)
    audits = [audit_ratings(ratings, only(rows, truth)) for rows in samples()]
    for name, value, max_width in [
        ("mean_absolute_error", misses.mean(), 0.3),
        ("within_one", np.mean(misses <= 1), 0.13),
        ("mean_score", truth.mean(), 0.33),
    ]:
        coverage, width = coverage_and_width([getattr(a, name) for a in audits], value)
        assert coverage >= COVERAGE
        assert width < max_width
    assert audits[0].mean_score == mean_interval(ratings, only(samples()[0], truth))


def test_one_value_throughout_gets_a_warning():
    assert "too narrow" in str(mean_interval([3] * 50, [3] * 10 + [None] * 40))


def test_named_grades_count_from_one():
    order = ["poor", "fair", "good"]
    ratings, gold = ["good", "fair", "poor"], ["poor", "fair", None]
    expected = audit_ratings([3, 2, 1], [1, 2, None])
    assert audit_ratings(ratings, gold, order=order) == expected
    assert audit_ratings(pd.Categorical(ratings, order, ordered=True), gold) == expected
    assert audit_ratings([3, 2, 1], gold, order=order) == expected
    assert audit_ratings([60, 90], [50, 60], grade=10).within_one.estimate == 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: share_interval([0.1, 0.9], ["no", "yes"]), "numbers"),
        (lambda: share_interval([0.1, 0.9], [1, 2]), "1 or 0"),
        (lambda: share_interval([0.1, 0.9], [1]), "2 items"),
        (lambda: share_interval([0.1, 0.9], [None, None]), "no answer"),
        (lambda: share_interval([[0.1, 0.9]] * 2, [0, 1]), "2 columns"),
        (
            lambda: difference_interval([0, 1], [0, None], [0, 1], [0, 1], paired=True),
            "same rows",
        ),
        (lambda: audit_ratings(["low"], ["low"]), "order"),
        (lambda: audit_ratings(["low"], ["mid"], order=["low", "high"]), "lacks"),
        (lambda: gold_needed_for_share(5), "margin"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
