import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes
from skcrowd.aggregation import GLADAggregator, MACEAggregator, RatingAggregator
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import select_panel, worker_drift, worker_table
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import load_model, save_model

TRUTH = np.array(["no", "yes"] * 300)


def test_leaving_out_equals_a_plain_vote_of_the_others():
    votes = make_crowd(TRUTH, accuracy=[0.9, 0.85, 0.8, 0.3], random_state=0)
    is_right = votes.to_long()[2].reshape(-1, 4) == TRUTH[:, None]
    panel = select_panel(MajorityVote(), votes, TRUTH)
    n_right = is_right.sum(axis=1, keepdims=True)
    assert_allclose(panel.workers.error_alone, 1 - is_right.mean(axis=0))
    assert_allclose(panel.workers.error_without, (n_right - is_right < 2).mean(axis=0))
    assert panel.full_error == pytest.approx(
        np.mean((n_right < 2) + (n_right == 2) / 2)
    )
    assert panel.workers.change.idxmin() == 3


def test_three_good_judges_are_kept_where_none_does_alone():
    votes = make_crowd(TRUTH, accuracy=[0.88, 0.6, 0.88, 0.6, 0.88], random_state=0)
    panel = select_panel(MajorityVote(), votes, TRUTH)
    assert sorted(panel.keep) == [0, 2, 4]
    assert panel.error < panel.full_error < panel.best_worker_error
    assert "beats" not in str(panel)


def test_the_luckiest_of_equal_judges_does_not_flatter_the_figure():
    lucky, honest = [], []
    for seed in range(5):
        votes = make_crowd(TRUTH[:40], accuracy=[0.7] * 15, random_state=seed)
        panel = select_panel(MajorityVote(), votes, TRUTH[:40])
        lucky.append(panel.workers.error_alone.min())
        honest.append(panel.best_worker_error)
    assert np.mean(lucky) < 0.22 < 0.25 < np.mean(honest)


def test_one_judge_who_beats_the_panel_is_named_also_for_ratings():
    rng = np.random.default_rng(0)
    truth, shared = rng.normal(50, 10, (2, 300))
    blend = (truth + shared) / 2
    scores = np.c_[blend, blend, blend, truth] + rng.normal(size=(300, 4))
    gold = np.where(np.arange(300) % 3, np.nan, truth)
    panel = select_panel(RatingAggregator(), scores, gold)
    assert (panel.best_worker, panel.n_gold) == (3, 100)
    assert panel.error == pytest.approx(np.nanmean(np.abs(scores[:, 3] - gold)))
    assert "beats all together" in " ".join(str(panel).split())


@pytest.mark.parametrize(
    ("n_workers", "n_gold", "message"),
    [(1, 600, "2 to 50"), (51, 600, "2 to 50"), (3, 4, "too few")],
)
def test_what_is_no_panel_is_refused(n_workers, n_gold, message):
    votes = make_crowd(TRUTH, n_workers, random_state=0)
    gold = [*TRUTH[:n_gold], *[None] * (600 - n_gold)]
    with pytest.raises(InputError, match=message):
        select_panel(MajorityVote(), votes, gold)


def week(accuracy, seed):
    return make_crowd(TRUTH, accuracy=accuracy, votes_per_item=3, random_state=seed)


STEADY = [0.9] * 7 + [0.62]
CHANGED = [0.52] + [0.9] * 8  # the first fell, the eighth rose, and the ninth is new


@pytest.mark.parametrize(
    "model",
    [CalibratedAggregator, DawidSkeneAggregator, GLADAggregator, MACEAggregator],
)
def test_a_saved_model_names_the_worker_who_fell(model, tmp_path):
    save_model(model().fit(week(STEADY, 0)), tmp_path / "model")
    saved = load_model(tmp_path / "model")
    drift = worker_drift(saved, week(CHANGED, 1))
    assert drift.query("worse").index.tolist() == [0]
    assert drift.query("drifted").index.tolist() == [0, 7]
    assert drift.accuracy[0] < 0.62 < 0.8 < drift.accuracy_before[0]
    assert np.isnan(drift.accuracy_before[8])
    assert not worker_drift(FrozenEstimator(saved), week(STEADY, 1)).worse.any()


def test_a_steady_crowd_seldom_raises_an_alarm():
    prior = {worker: (accuracy, 500) for worker, accuracy in enumerate(STEADY)}
    alarms = [
        worker_drift(
            prior, week(STEADY, seed), aggregator=MACEAggregator()
        ).drifted.any()
        for seed in range(20)
    ]
    assert sum(alarms) <= 3


def test_an_earlier_table_serves_any_aggregator():
    votes = week(STEADY, 0)
    table = worker_table(MajorityVote().fit(votes), votes)
    drift = worker_drift(table, week(CHANGED, 1), aggregator=MajorityVote())
    assert drift.query("worse").index.tolist() == [0]


def test_an_expert_among_two_poor_raters_has_not_drifted():
    prior = {0: (0.98, 200), 1: (0.65, 200), 2: (0.65, 200)}
    for seed in range(10):
        votes = make_crowd(TRUTH[:60], accuracy=[0.98, 0.65, 0.65], random_state=seed)
        assert not worker_drift(prior, votes).worse.any()


def test_only_gold_shows_that_all_fell_together():
    guess = np.random.default_rng(0).permutation(TRUTH)
    votes = make_crowd(guess, accuracy=[0.9] * 4, random_state=0)
    prior = dict.fromkeys(range(4), (0.9, 500))
    assert not worker_drift(prior, votes).worse.any()
    assert worker_drift(prior, votes, gold=TRUTH, aggregator=MajorityVote()).worse.all()


@pytest.mark.parametrize("model", [MACEAggregator, RatingAggregator])
def test_idle_workers_and_lone_votes_raise_no_alarm(model):
    votes = Votes([[1, 1, None], [2, 2, None], [1, None, None], [None, None, None]])
    assert not worker_drift(model().fit(votes), votes).drifted.any()


@pytest.mark.parametrize("digits", [0, 3])
def test_raters_drift_in_noise_or_in_leniency(digits):
    def ratings(leniency, noise, seed):
        rng = np.random.default_rng(seed)
        seen = rng.integers(2, 9, (200, 1)) + rng.normal(leniency, noise, (200, 6))
        return seen.round(digits).clip(0, 10)

    fitted = RatingAggregator().fit(ratings(0, 0.7, seed=0))
    assert not worker_drift(fitted, ratings(0, 0.7, seed=1)).drifted.any()
    drift = worker_drift(fitted, ratings([0, 1, 0, 0, 0, 0], [2] + [0.7] * 5, seed=1))
    assert drift.query("worse").index.tolist() == [0]
    assert drift.query("drifted").index.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ({0: 0.9}, "accuracy and its weight"),
        ({0: (90, 100)}, "between 0 and 1"),
        ({"ann": (0.9, 100)}, "None of the workers"),
        (object(), "no record"),
    ],
)
def test_a_bad_record_names_its_fix(before, message):
    with pytest.raises(InputError, match=message):
        worker_drift(before, Votes([[0, 1], [1, 1]]))


def test_new_grades_are_read_on_the_old_scale():
    order = ["poor", "fair", "good"]
    rng = np.random.default_rng(0)
    places = (rng.integers(3, size=(200, 1)) + rng.normal(0, 0.4, (200, 4))).round()
    words = np.array(order)[places.clip(0, 2).astype(int)]
    model = RatingAggregator().fit(Votes(words, order=order))
    categorical = pd.DataFrame(words).astype(pd.CategoricalDtype(order, ordered=True))
    for votes in (words, categorical, Votes(words)):
        drift = worker_drift(model, votes)
        assert_allclose(drift.noise, model.noise_)
        assert not drift.drifted.any()
        panel = select_panel(FrozenEstimator(model), votes, words[:, 0])
        assert (panel.best_worker, panel.best_worker_error) == (0, 0)


@pytest.mark.parametrize("weight", [-5, np.inf, np.nan])
def test_a_weight_is_a_number_of_votes(weight):
    with pytest.raises(InputError, match="finite and at least 0"):
        worker_drift({0: (0.9, weight)}, [[0, 1], [1, 1]])


def test_a_bare_matrix_has_a_frozen_aggregators_workers():
    votes = make_crowd(TRUTH, accuracy=[0.8, 0.95, 0.8], random_state=0)
    matrix = votes.to_long()[2].reshape(-1, 3)
    fitted = MACEAggregator().fit(pd.DataFrame(matrix, columns=list("abc")))
    assert select_panel(FrozenEstimator(fitted), matrix, TRUTH).best_worker == "b"


@pytest.mark.parametrize(
    "judge",
    [
        worker_table,
        select_panel,
        lambda _, votes, gold: worker_drift(
            {0: (0.8, 9)}, votes, aggregator=MajorityVote(), gold=gold
        ),
    ],
)
def test_gold_whose_index_is_in_another_order_is_noticed(judge):
    votes = make_crowd(TRUTH, 3, accuracy=0.8, random_state=0)
    gold = pd.Series(TRUTH).iloc[np.r_[1, 0, 2:600]]
    with pytest.warns(InputWarning, match="in another order"):
        judge(MajorityVote().fit(votes), votes, gold=gold)
