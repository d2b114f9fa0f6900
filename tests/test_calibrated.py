import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import log_loss

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import worker_table


def accuracy_and_confidence(aggregator, votes, truth):
    proba = aggregator.predict_proba(votes)
    return np.mean(proba.argmax(axis=1) == truth), proba.max(axis=1).mean()


def hard_items(seed):
    """Eleven workers whose accuracy depends on the item alone."""
    rng = np.random.default_rng(seed)
    truth, ease = rng.integers(2, size=(1500, 1)), rng.beta(3, 1, (1500, 1))
    return np.where(rng.random((1500, 11)) < ease, truth, 1 - truth), truth.ravel()


def test_copies_count_once(copied_judge):
    votes, truth = copied_judge
    accuracy, confidence = accuracy_and_confidence(
        CalibratedAggregator().fit(votes), votes, truth
    )
    assert accuracy >= 0.88
    assert confidence == pytest.approx(accuracy, abs=0.03)
    assert (
        accuracy_and_confidence(DawidSkeneAggregator().fit(votes), votes, truth)[0]
        < 0.72
    )


def test_errs_less_and_towards_caution_on_new_items_of_varying_difficulty():
    train, (test, truth) = hard_items(0)[0], hard_items(1)
    ours, plain = CalibratedAggregator().fit(train), DawidSkeneAggregator().fit(train)
    accuracy, confidence = accuracy_and_confidence(ours, test, truth)
    plain_accuracy, plain_confidence = accuracy_and_confidence(plain, test, truth)
    assert 0 < accuracy - confidence < plain_confidence - plain_accuracy
    losses = [log_loss(truth, fit.predict_proba(test)) for fit in (ours, plain)]
    assert losses[0] < 0.7 * losses[1]


@pytest.mark.parametrize(
    ("n_classes", "n_workers", "per_item"), [(2, 30, 7), (4, 300, 3)]
)
def test_costs_nothing_where_workers_are_independent(n_classes, n_workers, per_item):
    truth = np.random.default_rng(0).integers(n_classes, size=2000)
    votes = make_crowd(truth, n_workers, votes_per_item=per_item, random_state=0)
    ours = CalibratedAggregator().fit(votes)
    accuracy, confidence = accuracy_and_confidence(ours, votes, truth)
    assert ours.discount_ < 0.1
    assert confidence == pytest.approx(accuracy, abs=0.03)
    for rival in (MajorityVote(), DawidSkeneAggregator()):
        assert (
            accuracy
            > accuracy_and_confidence(rival.fit(votes), votes, truth)[0] - 0.005
        )


@pytest.mark.parametrize(
    "accuracy", [[0.95] * 3, [0.97] * 5, [0.99] * 2, [1] * 9, [0.99] * 3 + [0.5] * 3]
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_experts_do_not_lose_their_votes_as_copies(accuracy, n_classes):
    truth = np.arange(1000) % n_classes
    votes = make_crowd(truth, accuracy=accuracy, random_state=0)
    fitted = CalibratedAggregator().fit(votes)
    assert np.mean(fitted.predict(votes) == truth) > 0.98
    assert not worker_table(fitted, votes)["copy"].any()


@pytest.mark.parametrize(
    ("accuracy", "columns", "copies"),
    [
        ([0.7, 0.95, 0.95], [0, 0, 0, 1, 2], [0, 1, 2]),
        ([0.7, 0.8, 0.85], [0, 0, 1, 1, 2, 2], [0, 1, 2, 3, 4, 5]),
        ([0.8], [0, 0, 0], []),  # nothing tells these from experts
    ],
)
def test_families(accuracy, columns, copies):
    truth = np.arange(2000) % 2
    judges = make_crowd(truth, accuracy=accuracy, random_state=0)
    votes = judges.to_long()[2].reshape(2000, -1)[:, columns]
    fitted = CalibratedAggregator().fit(votes)
    assert np.flatnonzero(worker_table(fitted, votes)["copy"]).tolist() == copies
    assert np.mean(fitted.predict(votes) == truth) > max(accuracy) - 0.02


def test_gold_reveals_a_mistake_that_all_share():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    apparent = truth ^ (rng.random(2000) < 0.2)
    votes = make_crowd(apparent, 7, accuracy=0.9, random_state=0)
    gold = np.where(np.arange(2000) < 300, truth, np.nan)
    losses = [
        log_loss(
            truth[300:],
            CalibratedAggregator().fit(votes, gold=g).transform(votes[300:]),
        )
        for g in (None, gold)
    ]
    assert losses[1] < 0.5 * losses[0]


def test_gives_the_same_result_on_every_run():
    votes, _ = hard_items(0)
    first, second = (
        CalibratedAggregator().fit_transform(votes[:300]) for _ in range(2)
    )
    assert_array_equal(first, second)
