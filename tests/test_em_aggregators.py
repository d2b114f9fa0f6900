"""What the Dawid-Skene and the calibrated aggregators share."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes, _em
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError, InputWarning

_ = None


@pytest.fixture(params=[DawidSkeneAggregator, CalibratedAggregator])
def aggregator(request):
    return request.param()


def accuracy(aggregator, votes, truth):
    return np.mean(aggregator.fit(votes).predict(votes) == truth)


def labelling_rules(seed):
    rng = np.random.default_rng(seed)
    truth, named = (rng.random(3000) < 0.3).astype(int), np.array([1] * 2 + [0] * 6)
    fires = rng.random((3000, 8)) < np.where(truth[:, None] == named, 0.4, 0.05)
    voted = fires.any(axis=1)
    return Votes(np.where(fires, named, np.nan)[voted]), truth[voted]


@pytest.mark.parametrize("seed", range(3))
def test_rules_that_name_one_class_beat_their_majority(aggregator, seed):
    votes, truth = labelling_rules(seed)
    found = accuracy(aggregator, votes, truth)
    assert found >= accuracy(MajorityVote(), votes, truth) > 0.9
    confidence = aggregator.predict_proba(votes).max(axis=1).mean()
    assert confidence == pytest.approx(found, abs=0.04)


def test_a_few_one_sided_votes_do_not_collapse(aggregator):
    yes = [["yes", "yes", _, _]] * 2 + [["yes", _, _, _], [_, "yes", _, _]]
    no = [[_, _, "no", "no"]] * 4 + [[_, _, "no", _], [_, _, _, "no"]] * 3
    votes = [*yes, *no, ["yes", _, "no", _]]
    assert aggregator.fit(votes).predict(yes + no).tolist() == ["yes"] * 4 + ["no"] * 10


def test_a_stream_of_rules_and_the_papers_rule():
    votes, truth = labelling_rules(0)
    streamed = DawidSkeneAggregator().partial_fit(votes[:1000])
    assert np.mean(streamed.partial_fit(votes[1000:]).predict(votes) == truth) > 0.92
    paper = DawidSkeneAggregator(smoothing=0).fit(votes)
    assert len(set(paper.predict(votes))) == 1


@pytest.mark.parametrize(("share", "n_workers"), [(0.5, 1500), (0.2, 600), (0.01, 50)])
def test_honest_workers_who_happen_to_name_one_class_are_no_rules(share, n_workers):
    truth = (np.random.default_rng(0).random(600) < share).astype(int)
    votes = make_crowd(
        truth, n_workers, accuracy=0.98, votes_per_item=3, random_state=0
    )
    assert not len(DawidSkeneAggregator().fit(votes)._workers.model.one_sided)


@pytest.mark.parametrize("confusion", ["full", "symmetric"])
@pytest.mark.parametrize("smoothing", ["auto", 0])
def test_leaving_out_empty_cells_changes_nothing(confusion, smoothing, monkeypatch):
    truth = np.arange(120) % 20
    votes = make_crowd(truth, 30, votes_per_item=4, random_state=0)
    new = make_crowd(truth, 33, votes_per_item=4, random_state=1)
    model = DawidSkeneAggregator(
        confusion=confusion, smoothing=smoothing, max_iter=5, tol=0
    )
    whole = clone(model).partial_fit(votes[:60]).partial_fit(votes[60:])
    monkeypatch.setattr(_em._statistics, "_FEW_ENTRIES", 0)
    narrow = model.partial_fit(votes[:60]).partial_fit(votes[60:])
    assert not narrow._workers.statistics.layout.is_complete
    assert_allclose(narrow.confusion_matrices_, whole.confusion_matrices_, atol=1e-9)
    assert_allclose(narrow.predict_proba(new), whole.predict_proba(new), atol=1e-9)


def test_memory_follows_the_votes_and_not_the_classes_squared(aggregator):
    rng, truth, items = (
        np.random.default_rng(0),
        np.arange(400) % 200,
        np.arange(2000) // 5,
    )
    labels = np.where(
        rng.random(2000) < 0.75, truth[items], rng.integers(200, size=2000)
    )
    votes = Votes.from_long(items, np.arange(2000) % 1000, labels)
    tracemalloc.start()
    found = accuracy(aggregator, votes, truth)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found > 0.9
    assert peak < 60e6  # all the confusion matrices would take 320 MB


def test_too_many_classes_are_named_as_the_cause(aggregator):
    rows = np.arange(40_000)
    votes = Votes.from_long(rows // 4, rows, rows // 4 % 3000)
    with pytest.raises(InputError, match="3,000 classes are too many"):
        aggregator.fit(votes)


def test_a_refit_forgets_the_old_matrices(aggregator):
    for n_workers in (3, 4):
        votes = make_crowd([0, 1] * 20, n_workers, random_state=0)
        assert len(aggregator.fit(votes).confusion_matrices_) == n_workers


def expert_and_two_raters(n_items, seed):
    truth = np.random.default_rng(seed).integers(2, size=n_items)
    votes = make_crowd(truth, accuracy=[0.98, 0.65, 0.65], random_state=seed)
    columns = ["expert", "ann", "bob"]
    return pd.DataFrame(votes.to_long()[2].reshape(-1, 3), columns=columns), truth


@pytest.mark.parametrize("source", ["mapping", "model"])
def test_a_prior_keeps_two_raters_from_outvoting_an_expert(aggregator, source):
    prior = {"expert": (0.98, 200), "left since": (0.5, 10)}
    if source == "model":
        votes, truth = expert_and_two_raters(500, 99)
        prior = clone(aggregator).fit(votes[["bob", "expert", "ann"]], gold=truth)
    informed = clone(clone(aggregator).set_params(worker_prior=prior))
    months = [expert_and_two_raters(60, seed) for seed in range(5)]
    alone = np.mean([votes.expert == truth for votes, truth in months])
    assert np.mean([accuracy(informed, *month) for month in months]) == pytest.approx(
        alone
    )
    assert np.mean([accuracy(aggregator, *month) for month in months]) < alone - 0.02
    assert informed.worker_prior_["expert"][0] > 0.95
    assert_allclose(informed.votes_per_worker_, 60)


def test_a_prior_counts_as_so_many_votes():
    votes, truth = expert_and_two_raters(100, 0)
    model = DawidSkeneAggregator(smoothing=0, worker_prior={"ann": (0.9, 300)})
    hits = votes.eq(truth, axis=0).sum().to_numpy()
    expected = (hits + np.array([0, 270, 0])) / [100, 400, 100]
    assert_allclose(model.fit(votes, gold=truth).worker_accuracy_, expected)


def test_a_fitted_prior_hands_on_which_errors_a_worker_makes():
    truth = np.arange(3000) % 2
    rates = [[0.95, 0.55], [0.8, 0.8], [0.8, 0.8]]
    votes = make_crowd(truth, accuracy=rates, random_state=0)
    before = DawidSkeneAggregator().fit(votes)
    after = DawidSkeneAggregator(worker_prior=before).fit(votes[:10])
    assert_allclose(after.confusion_matrices_, before.confusion_matrices_, atol=0.01)
    renamed = Votes.from_long(*votes.to_long()[:2], votes.to_long()[2] + 5)
    recall = after.fit(renamed[:10]).confusion_matrices_[0].diagonal()
    assert_allclose(recall, before.worker_accuracy_[0], atol=0.01)


@pytest.mark.parametrize(
    ("prior", "error", "message"),
    [
        ({0: 0.9}, InputError, r"such as \(0.9, 100\)"),
        ({0: (98, 10)}, InputError, "between 0 and 1"),
        ({0: (0.9, np.inf)}, InputError, "finite weight"),
        ([(0.9, 10)], InputError, "must map workers"),
        (DawidSkeneAggregator(), NotFittedError, "not fitted"),
    ],
)
def test_bad_priors(aggregator, prior, error, message):
    with pytest.raises(error, match=message):
        aggregator.set_params(worker_prior=prior).fit([[0, 1], [1, 1]])


def test_a_prior_on_nobody_is_reported(aggregator):
    votes = make_crowd([0, 1] * 20, 3, random_state=0)
    expected = clone(aggregator).fit_transform(votes)
    aggregator.set_params(worker_prior={"0": (0.9, 10)})
    with pytest.warns(InputWarning, match="no effect"):
        assert_array_equal(aggregator.fit_transform(votes), expected)
