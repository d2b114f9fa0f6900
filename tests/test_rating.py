import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.base import is_classifier
from sklearn.utils.estimator_checks import check_estimator

from skcrowd import FractionalScoreClassifier, Votes
from skcrowd.aggregation import RatingAggregator
from skcrowd.aggregation._grades import _newton_step, log_confusion
from skcrowd.aggregation._scale import rating_scale
from skcrowd.aggregation._scores import group_medians
from skcrowd.exceptions import CrowdWarning, InputError, InputWarning

LENIENCY = np.array([-8.0, -3, 0, 3, 8])
NOISE = np.array([3.0, 5, 5, 8, 20])
WORDS = np.array(["awful", "poor", "fair", "good", "great"])


def scores(n_items=2000):
    rng = np.random.default_rng(0)
    truth = rng.normal(50, 15, n_items)
    return truth[:, None] + rng.normal(LENIENCY, NOISE, (n_items, 5)), truth


def grades(leniency=(-0.7, 0, 0, 0, 0.7), n_items=1000):
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, n_items)
    seen = truth[:, None] + rng.normal(leniency, [0.5, 0.3, 0.6, 2, 0.5], (n_items, 5))
    return seen.round().clip(1, 5).astype(int), truth


def first(gold, n):
    return np.where(np.arange(len(gold)) < n, gold, np.nan)


def error(estimate, truth):
    return np.nanmean(np.abs(estimate - truth))


@pytest.mark.sklearn
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("scale", ["auto", "scores"])
def test_estimator_checks(scale):
    check_estimator(RatingAggregator(scale=scale, max_iter=5), on_skip=None)


@pytest.mark.parametrize(
    ("row", "scale"),
    [
        ([1, 2, 4, 5], "grades"),
        ([0, 30, 40, 100], "grades"),
        ([0.1, 0.2, 0.3, 0.7], "grades"),
        ([False, True, True, True], "grades"),
        ([62, 44, 85, 94], "scores"),
        ([0, 1, 2, 50], "scores"),
    ],
)
def test_grades_are_told_from_scores(row, scale):
    fitted = RatingAggregator().fit([row])
    assert fitted.scale_ == rating_scale(Votes([row])) == scale
    assert is_classifier(fitted) == (scale == "grades")


@pytest.mark.parametrize("n_items", [8, 300])
@pytest.mark.parametrize(
    ("unit", "stray"), [(1, 2.5), (1, 3.3), (1, 77), (2, 7.5), (20, 75), (0.1, 0.25)]
)
def test_one_stray_vote_changes_neither_the_model_nor_the_grades(unit, stray, n_items):
    votes = grades(n_items=n_items)[0] * float(unit)
    expected = RatingAggregator().fit(votes).predict(votes)
    votes[0, 0] = stray
    with pytest.warns(InputWarning, match="1 vote for"):
        fitted = RatingAggregator().fit(votes)
    assert fitted.scale_ == rating_scale(Votes(votes)) == "grades"
    assert np.mean(fitted.predict(votes)[1:] == expected[1:]) > 0.98
    assert not fitted.predict_proba(votes)[:, fitted.classes_ == stray].any()


def test_half_grades_that_are_common_or_listed_are_grades():
    halves = grades(n_items=100)[0] / 2
    assert 1.5 in RatingAggregator().fit(halves).predict(halves)
    listed = Votes([[1, 1], [2, 2]] * 9 + [[1.5, None]], order=[1, 1.5, 2])
    assert RatingAggregator().fit(listed).predict(listed)[-1] == 1.5


def test_scores_leniency_noise_and_std_are_recovered():
    votes, truth = scores()
    fitted = RatingAggregator().fit(votes)
    assert_allclose(fitted.leniency_, LENIENCY, atol=0.8)
    assert_allclose(fitted.noise_, NOISE, rtol=0.15)
    score, std = fitted.predict_score(votes, return_std=True)
    assert error(score, truth) < 0.55 * error(votes.mean(axis=1), truth)
    assert 0.92 < np.mean(np.abs(score - truth) < 2 * std) < 0.98
    assert_array_equal(fitted.predict(votes), score)
    assert_array_equal(fitted.transform(votes), score[:, None])


def test_new_scores_new_workers_and_empty_rows():
    votes, _ = scores()
    fitted = RatingAggregator().fit(votes)
    later = Votes.from_long([0, 1], [0, 77], [123.456, 61.0], item_ids=[0, 1, 2])
    score, std = fitted.predict_score(later, return_std=True)
    assert_allclose(score, [123.456 - fitted.leniency_[0], 61, votes.mean()])
    assert std[0] < std[1] < std[2]
    proba = fitted.predict_proba(later)
    assert_allclose(proba.sum(axis=1), 1)
    assert proba[1] @ fitted.classes_ == pytest.approx(61, abs=0.1)


def test_a_later_vote_for_a_grade_that_the_fit_never_saw_still_counts():
    fitted = RatingAggregator().fit([[1], [2], [2], [2], [6], [7]])
    with pytest.warns(InputWarning, match="2 votes for .* went to the nearest"):
        assert fitted.predict([[5], [8], [1]]).tolist() == [6, 7, 1]
    assert fitted.predict_score([[5], [1]]).tolist() == [5, 1]


def test_a_disputed_item_has_a_larger_std():
    fitted = RatingAggregator().fit(scores()[0])
    rows = 50 + LENIENCY + np.array([[0, 0, 0, 0, 0], [0, -20, 20, 0, 0]])
    calm, disputed = fitted.predict_score(rows, return_std=True)[1]
    assert disputed > 2 * calm


def test_memory_follows_the_votes_where_every_score_differs():
    rng = np.random.default_rng(0)
    items = np.arange(60_000) // 3
    workers = (items * 7 + np.arange(60_000) % 3) % 2000
    votes = Votes.from_long(items, workers, items + rng.normal(size=60_000))
    tracemalloc.start()
    fitted = RatingAggregator().fit(votes, gold=first(np.arange(20_000), 50))
    predicted = fitted.predict(votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert error(predicted, np.arange(20_000)) < 0.6
    with pytest.raises(InputError, match="Use predict_score"):
        fitted.predict_proba(votes)


def test_grades_beat_the_median_and_show_each_worker():
    votes, truth = grades()
    fitted = RatingAggregator().fit(votes)
    assert error(fitted.predict(votes), truth) < 0.7 * error(np.median(votes, 1), truth)
    assert_allclose(fitted.leniency_, (votes.T - truth).mean(axis=1), atol=0.1)
    assert_allclose(fitted.noise_, (votes.T - truth).std(axis=1), atol=0.15)
    proba = fitted.predict_proba(votes)
    assert_allclose(proba.sum(axis=1), 1)
    plain = error(votes.mean(axis=1), truth)
    assert error(fitted.predict_score(votes), truth) < 0.7 * plain


@pytest.mark.parametrize("turned", [False, True])
def test_a_harsh_judge_does_not_move_the_others_off_the_end_of_the_scale(turned):
    rng = np.random.default_rng(0)
    truth = rng.choice(5, 1000, p=[0.02, 0.02, 0.04, 0.12, 0.8]) + 1
    seen = truth[:, None] + rng.normal([-1.5, 0, 0], 0.35, (1000, 3))
    votes = seen.round().clip(1, 5).astype(int)
    at_top = (votes == [3, 5, 5]).all(axis=1)
    votes = 6 - votes if turned else votes
    labels = RatingAggregator().fit(votes).predict(votes)
    assert set(labels[at_top]) == {1 if turned else 5}


def test_words_categoricals_and_other_units_give_the_same_grades():
    votes, truth = grades(n_items=200)
    expected = RatingAggregator().fit(votes, gold=first(truth, 50)).predict(votes)
    words = WORDS[votes - 1]
    frame = pd.DataFrame(words).astype(pd.CategoricalDtype(WORDS, ordered=True))
    gold = [*WORDS[truth[:50] - 1], *[None] * 150]
    for ordered in (Votes(words, order=WORDS), frame):
        fitted = RatingAggregator().fit(ordered, gold=gold)
        assert_array_equal(fitted.predict(ordered), WORDS[expected - 1])
    fitted = RatingAggregator().fit(votes * 25 + 7, gold=first(truth, 50) * 25 + 7)
    assert_array_equal(fitted.predict(votes * 25 + 7), expected * 25 + 7)


def test_with_one_vote_an_item_the_grades_are_the_votes():
    labels = np.random.default_rng(0).choice(5, 200, p=[0.6, 0.2, 0.1, 0.05, 0.05])
    votes = Votes.from_long(np.arange(200), np.arange(200) % 7, labels)
    assert_array_equal(RatingAggregator().fit(votes).predict(votes), labels)


@pytest.mark.parametrize("data", [grades, scores])
def test_repeating_a_workers_votes_changes_nothing(data):
    votes = Votes(data(n_items=100)[0])
    items, workers, labels = votes.to_long()
    rows = np.repeat(np.arange(500), np.where(workers == 3, 10, 1))
    repeated = Votes.from_long(
        items[rows], workers[rows], labels[rows], duplicates="all"
    )
    once, often = (
        RatingAggregator().fit(v).predict_score(v) for v in (votes, repeated)
    )
    assert_allclose(often, once, atol=0.01)


def test_gold_anchors_grades_that_all_give_too_high():
    votes, truth = grades(leniency=0.9)
    assert error(RatingAggregator().fit(votes).predict(votes), truth) > 0.6
    fitted = RatingAggregator().fit(votes, gold=first(truth, 40))
    assert error(fitted.predict(votes), truth) < 0.3


def test_gold_anchors_scores_and_widens_the_std_by_what_all_miss():
    votes, truth = scores()
    shared = np.random.default_rng(1).normal(size=len(truth))
    gold = 0.6 * truth + 4 * shared
    fitted = RatingAggregator().fit(votes, gold=first(gold, 100))
    score, std = fitted.predict_score(votes, return_std=True)
    assert fitted.slope_ == pytest.approx(0.6, abs=0.06)
    assert error(score, gold) < 4
    assert np.mean(np.abs(score - gold) < 2 * std) > 0.9


def test_gold_that_agrees_with_the_crowd_leaves_its_scale():
    votes, truth = scores()
    fitted = RatingAggregator().fit(votes, gold=first(truth, 10))
    assert (fitted.offset_, fitted.slope_) == (0, 1)


def test_gold_that_runs_the_other_way_is_followed_with_a_warning():
    votes, truth = grades()
    with pytest.warns(CrowdWarning, match="turned round"):
        fitted = RatingAggregator().fit(votes, gold=first(6 - truth, 300))
    assert error(fitted.predict(votes), 6 - truth) < 0.2


@pytest.mark.parametrize(
    ("scale", "votes", "gold", "message"),
    [
        ("auto", [["low", "high"]], None, "`order`"),
        ("grades", [np.arange(30)], None, "too many for grades"),
        ("stars", [[1, 2]], None, "must be one of"),
        ("auto", [[1, 2]], ["good"], "not among"),
        ("auto", [[1, 2]], [1, 2], "2 entries for 1 items"),
    ],
)
def test_bad_input_names_its_fix_and_leaves_no_fit(scale, votes, gold, message):
    aggregator = RatingAggregator(scale=scale)
    with pytest.raises(InputError, match=message):
        aggregator.fit(votes, gold=gold)
    assert not hasattr(aggregator, "classes_")


def test_it_feeds_the_classifier():
    votes, truth = grades(n_items=150)
    X = truth[:, None] + np.random.default_rng(1).normal(0, 0.1, (150, 1))
    classifier = FractionalScoreClassifier(
        aggregator=RatingAggregator(), random_state=0
    )
    classifier.fit(X, Votes(WORDS[votes - 1], order=WORDS))
    assert np.mean(classifier.predict(X) == WORDS[truth - 1]) > 0.95


def test_newtons_steps_end_at_the_maximum_of_the_posterior():
    positions = np.arange(3.0)
    tallies = np.random.default_rng(0).poisson(3 + 20 * np.eye(3), (2, 3, 3))
    parameters = np.zeros((2, 4))
    for _ in range(60):
        parameters = _newton_step(parameters, positions, tallies)

    crowd = np.r_[parameters, [[0, 0, 0, 2]] * 2].mean(axis=0)

    def loss(own):
        fit = (tallies[0] * log_confusion(own[None], positions)).sum()
        return np.square(own - crowd) @ [1, 1, 1, 4] / 2 - fit

    assert_allclose(parameters[0], minimize(loss, np.zeros(4)).x, atol=1e-3)


def test_group_medians_equal_numpys():
    rng = np.random.default_rng(0)
    values, groups = rng.normal(size=41), rng.choice([0, 2, 3], 41)
    expected = [np.median(values[groups == g]) if g in groups else 0 for g in range(5)]
    assert_allclose(group_medians(values, groups, 5), expected)


@pytest.mark.filterwarnings("ignore::skcrowd.exceptions.CrowdWarning")
@pytest.mark.parametrize(("n_grades", "n_items"), [(2, 50), (2, 200), (5, 100)])
def test_weak_workers_with_few_votes_overturn_no_unanimous_item(n_grades, n_items):
    rng = np.random.default_rng(0)
    truth, shape = rng.integers(n_grades, size=(n_items, 1)), (n_items, 3)
    errors = rng.integers(1, n_grades, shape) * (rng.random(shape) > 0.6)
    labels, order = (truth + errors) % n_grades, np.arange(3 * n_items)
    votes = Votes.from_long(order // 3, order % (2 * n_items), labels.ravel())
    fitted = RatingAggregator().fit(votes)
    unanimous = np.ptp(labels, axis=1) == 0
    assert_array_equal(fitted.predict(votes)[unanimous], labels[unanimous, 0])
    assert fitted.predict_score(votes).mean() == pytest.approx(labels.mean(), abs=0.05)


@pytest.mark.parametrize("scale", ["grades", "scores"])
def test_ratings_at_chance_warn_and_a_reversed_scale_does_not(scale):
    unrelated = np.random.default_rng(0).integers(1, 4, (200, 3)) + np.arange(3)
    with pytest.warns(CrowdWarning, match="no more than chance"):
        RatingAggregator(scale=scale, tol=0.01).fit(unrelated)
    votes = grades(n_items=200)[0]
    votes[:, :2] = 6 - votes[:, :2]
    RatingAggregator(scale=scale, tol=0.01).fit(votes)


def test_gold_whose_index_is_in_another_order_is_refused():
    votes = pd.DataFrame([[1, 2], [2, 2], [4, 5], [5, 5]], index=list("abcd"))
    gold = pd.Series([2, 1, 4, 5], index=list("bacd"))
    with pytest.raises(InputError, match="in another order"):
        RatingAggregator().fit(votes, gold=gold)


def test_near_misses_are_averaged_and_far_ones_outvoted():
    rng = np.random.default_rng(0)
    truth = rng.uniform(1, 7, (1500, 1))
    near = (truth + rng.normal(size=(1500, 6))).round().clip(1, 7).astype(int)
    is_guess = rng.random(near.shape) < 0.4
    far = np.where(is_guess, rng.integers(1, 8, near.shape), truth.round()).astype(int)

    def error(labels):
        return abs(labels - truth[:, 0].round()).mean()

    ours = [RatingAggregator().fit(votes).predict(votes) for votes in (near, far)]
    assert error(ours[0]) <= 1.03 * error(near.mean(axis=1).round())
    assert error(ours[1]) < 0.5 * error(far.mean(axis=1).round())
