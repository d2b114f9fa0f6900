import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from skcrowd import Votes
from skcrowd.aggregation import GLADAggregator, MACEAggregator
from skcrowd.datasets import make_crowd


@pytest.fixture(params=[GLADAggregator(), MACEAggregator()], ids=repr)
def aggregator(request):
    return clone(request.param)


# The checks' data are noise, not votes: few have structure for EM to converge on.
@pytest.mark.sklearn
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_estimator_checks(aggregator):
    check_estimator(aggregator.set_params(max_iter=10), on_skip=None)


def test_glad_recovers_abilities_and_difficulties():
    rng = np.random.default_rng(0)
    truth, ability = rng.integers(2, size=1500), rng.normal(1, 1, 30)
    ease = rng.lognormal(0, 1, 1500)
    is_right = rng.random((1500, 30)) < expit(np.outer(ease, ability))
    votes = np.where(is_right, truth[:, None], 1 - truth[:, None])
    fitted = GLADAggregator().fit(votes)
    assert np.corrcoef(fitted.ability_, ability)[0, 1] > 0.95
    assert (
        np.corrcoef(-np.log(fitted.predict_difficulty(votes)), np.log(ease))[0, 1] > 0.8
    )
    majority = votes.mean(axis=1) > 0.5
    assert np.mean(fitted.predict(votes) != truth) < 0.6 * np.mean(majority != truth)


def test_glads_scores_are_bayes_rule_at_its_parameters():
    votes = make_crowd(np.arange(60) % 3, 4, random_state=0)
    fitted = GLADAggregator().fit(votes)
    right = expit(fitted.ability_ / fitted.predict_difficulty(votes)[:, None])
    matrix = votes.to_long()[2].reshape(-1, 4)
    joint = np.column_stack(
        [np.where(matrix == k, right, (1 - right) / 2).prod(axis=1) for k in range(3)]
    )
    assert_allclose(fitted.predict_proba(votes), joint / joint.sum(1, keepdims=True))


def test_gold_turns_glad_against_a_hostile_majority():
    truth = np.arange(400) % 2
    votes = make_crowd(truth, accuracy=[0.9, 0.9, 0.1, 0.1, 0.1], random_state=0)
    gold = np.where(np.arange(400) < 20, truth, np.nan)
    assert GLADAggregator().fit(votes).predict(votes).tolist() != truth.tolist()
    assert (
        np.mean(GLADAggregator().fit(votes, gold=gold).predict(votes) == truth) > 0.95
    )


def test_mace_recovers_its_model_and_scores_by_bayes_rule():
    rng = np.random.default_rng(0)
    truth, competence = rng.integers(3, size=6000), np.array([0.9, 0.7, 0.6, 0.3, 0.0])
    habit = [0.7, 0.2, 0.1]
    knows = rng.random((6000, 5)) < competence
    votes = np.where(knows, truth[:, None], rng.choice(3, (6000, 5), p=habit))
    fitted = MACEAggregator().fit(votes)
    assert_allclose(fitted.competence_, competence, atol=0.04)
    assert_allclose(fitted.strategy_[2:], [habit] * 3, atol=0.04)
    spammed = (1 - fitted.competence_) * fitted.strategy_[np.arange(5), votes]
    joint = fitted.class_prior_ * np.column_stack(
        [(spammed + fitted.competence_ * (votes == k)).prod(axis=1) for k in range(3)]
    )
    expected = joint / joint.sum(axis=1, keepdims=True)
    assert_allclose(fitted.predict_proba(votes), expected, atol=0.01)


def test_gold_shows_mace_who_knows():
    truth = np.arange(300) % 2
    votes = np.c_[truth, np.random.default_rng(0).integers(2, size=300)][:, [0, 1, 1]]
    assert MACEAggregator().fit(votes).competence_.argmin() == 0
    assert_array_equal(MACEAggregator().fit(votes, gold=truth).predict(votes), truth)


def test_names_newcomers_empty_rows_and_pickles(aggregator):
    truth = np.array(["a", "b", "c"] * 50)
    votes = make_crowd(truth, 6, accuracy=0.85, random_state=0)
    proba = aggregator.fit(votes).predict_proba(votes)
    items, workers, labels = votes.to_long()
    renamed = Votes.from_long(-items, -workers, labels, order=["c", "b", "a"])
    assert_allclose(clone(aggregator).fit_transform(renamed)[::-1, ::-1], proba)

    later = Votes.from_long([0, 1], [0, 99], ["b", "c"], item_ids=[0, 1, 2])
    restored = pickle.loads(pickle.dumps(aggregator))
    assert restored.predict(later)[:2].tolist() == ["b", "c"]
    assert_allclose(restored.predict_proba(later)[2], aggregator.class_prior_)


def test_stopping_early_warns(aggregator):
    votes = make_crowd([0, 1] * 100, 5, random_state=0)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter or tol"):
        assert not aggregator.set_params(max_iter=1).fit(votes).converged_
