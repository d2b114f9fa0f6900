"""Means and shares are the votes' own, and one worker disagrees with nobody."""

import re

import numpy as np
import pandas as pd
import pytest
import simulated_jobs as jobs
from numpy.testing import assert_allclose, assert_array_equal

from skcrowd import Job
from skcrowd.aggregation import RatingAggregator
from skcrowd.ranking import Comparisons, leaderboard

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def graded(n_judges, n_items=200):
    """A weak system with a fifth of the items, and a strong one, graded 1 to 10."""
    rng = np.random.default_rng(0)
    is_weak = np.arange(n_items) % 5 == 0
    truth = np.where(is_weak, 3, 7) + rng.integers(-1, 2, n_items)
    votes = (truth[:, None] + rng.normal(0, 1.5, (n_items, n_judges))).round()
    return table_of(votes.clip(1, 10), np.where(is_weak, "weak", "strong")), truth


def table_of(votes, systems):
    items, workers = np.indices(votes.shape).reshape(2, -1)
    columns = {"item": items, "worker": workers, "label": votes.ravel()}
    return pd.DataFrame(columns | {"system": np.asarray(systems)[items]})


def by_group(result):
    return [group["shares"][-1]["estimate"] for group in result.summary["groups"]]


@pytest.mark.parametrize("kind", ["grades", "scores"])
@pytest.mark.parametrize("n_judges", [1, 2, 3])
def test_the_means_of_groups_are_those_of_the_votes(kind, n_judges):
    votes, _ = graded(n_judges)
    result = Job(votes, kind=kind, group="system").run()
    means = votes.groupby("system")["label"].mean()
    assert_allclose(by_group(result), means, atol=0.1 if n_judges > 1 else 1e-9)
    assert_allclose(by_group(result), result.labels.groupby("system")["rating"].mean())


@pytest.mark.parametrize("kind", ["grades", "scores"])
def test_one_judges_rating_is_the_vote(kind):
    votes, _ = graded(1)
    result = Job(votes, kind=kind).run()
    assert_allclose(result.labels["rating"], votes["label"])
    assert_array_equal(result.labels["label"], votes["label"])
    assert result.labels["rating_sd"].isna().all()


@pytest.mark.parametrize("scale", ["grades", "scores"])
def test_known_ratings_do_not_pull_the_groups_together(scale):
    votes, truth = graded(1, 2000)
    matrix, is_weak = votes[["label"]].to_numpy(), votes["system"] == "weak"
    gold = np.where(np.arange(2000) < 500, truth, np.nan)
    rating = RatingAggregator(scale=scale).fit(matrix, gold=gold).predict_score(matrix)
    lead = matrix[~is_weak].mean() - matrix[is_weak].mean()
    found = rating[~is_weak].mean() - rating[is_weak].mean()
    assert found == pytest.approx(lead, abs=0.05)


def test_a_model_stored_without_the_ratings_anchor_gives_the_expected_grade():
    matrix = graded(1)[0][["label"]].to_numpy()
    fitted = RatingAggregator().fit(matrix)
    del fitted._rating_anchor
    expected = fitted.predict_proba(matrix) @ fitted.values_
    assert_allclose(fitted.predict_score(matrix), expected)


@pytest.mark.parametrize("options", [{"kind": "scores"}, {"kind": "classes"}])
def test_items_with_no_vote_are_in_no_mean(options):
    labels = np.array([[1.0]] * 30 + [[0.0]] * 5 + [[np.nan]] * 5)
    votes = table_of(labels, ["a"] * 30 + ["b"] * 10)
    assert by_group(Job(votes, group="system", **options).run()) == [1, 0]


def test_even_splits_do_not_go_to_the_commoner_class():
    rng = np.random.default_rng(0)
    is_weak = np.arange(1000) % 5 == 0
    truth = rng.random(1000) < np.where(is_weak, 0.3, 0.95)
    passes = truth[:, None] ^ (rng.random((1000, 2)) < 0.15)
    votes = table_of(np.where(passes, "pass", "fail"), np.where(is_weak, "b", "a"))
    expected = passes[~is_weak].mean(), passes[is_weak].mean()
    assert_allclose(by_group(Job(votes, group="system").run()), expected)


@pytest.mark.parametrize("kind", ["classes", "grades", "scores"])
def test_groups_that_are_wholly_checked_may_still_differ_by_chance(kind):
    labels = np.r_[np.arange(20) < 10, np.arange(20) < 11] + 1
    votes = table_of(np.tile(labels, (3, 1)).T, ["A"] * 20 + ["B"] * 20)
    gold = pd.Series(labels)
    result = Job(votes, kind=kind, group="system", gold=gold).run()
    difference = result.summary["differences"][0]["shares"][-1]
    assert difference["estimate"] == pytest.approx(-0.05)
    assert difference["lower"] < -0.25
    assert difference["upper"] > 0.15
    assert by_group(result) == pytest.approx(
        [0.5, 0.55] if kind == "classes" else [1.5, 1.55]
    )


def test_a_win_rate_that_is_wholly_checked_has_an_interval():
    winners = ["x"] * 11 + ["y"] * 9
    pairs = Comparisons(["x"] * 20, ["y"] * 20, winners, prompts=range(20))
    row = leaderboard(pairs, humans=pairs).loc["x"]
    assert row["win_rate"] == pytest.approx(0.55)
    assert row["win_rate_lower"] < 0.4 < 0.7 < row["win_rate_upper"]


@pytest.mark.parametrize("has_gold", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "Classes",
        "Grades",
        "Scores",
        "MultiSelect",
        "Comparisons",
        "Spans",
        "Boxes",
        "Text",
    ],
)
def test_with_one_worker_nothing_is_said_of_agreement(name, has_gold):
    is_rated = name in ("Grades", "Scores")
    case = getattr(jobs, name)({"kind": name.lower()} if is_rated else {})
    case.source = case.source[case.source["worker"] == "a"]
    gold = (
        case.filled(Job(case.source, **case.options).sample(40)) if has_gold else None
    )
    result = jobs.run(case, gold=gold)
    page = re.sub('src="[^"]*"', "", result.to_html())
    assert not re.findall(
        "(?i).*(?:agree|give or take|disput|differ from).*", f"{result}\n{page}"
    )
    assert has_gold or result.summary["delivered"]["estimate"] is None


def test_one_workers_table_holds_no_accuracy_from_nowhere():
    workers = Job(graded(1)[0], kind="scores").run().workers
    assert workers[["accuracy", "noise", "agreement_high"]].isna().all(axis=None)
    assert workers["n_votes"].tolist() == [200]
