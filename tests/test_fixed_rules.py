import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit

from skcrowd import MajorityVote, OracleMAP, WeightedMajorityVote
from skcrowd.datasets import make_crowd

RNG = np.random.default_rng(0)
Z = np.c_[RNG.choice([-1, 1], 200), RNG.integers(-1, 2, (200, 4))]
W = np.array([0.9, 0.3, 0.65, 0.72, 0.56])


@pytest.mark.parametrize("shift", [0, 0.37, -0.81])
@pytest.mark.parametrize(
    ("weights", "nu"),
    [("bound_optimal", 2 * W - 1), ("log_odds", logit(W)), (W - 0.613, W - 0.613)],
)
def test_is_the_hyperplane_rule(weights, nu, shift):
    rule = WeightedMajorityVote(weights, shift=shift, accuracies=W, missing_values=0)
    assert_array_equal(rule.fit(Z).predict(Z), np.sign(Z @ nu + shift))
    assert_allclose(rule.weights_, nu)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_equal_weights_are_the_majority_and_log_odds_the_oracle(n_classes):
    votes = make_crowd(np.arange(100) % n_classes, 5, votes_per_item=3, random_state=0)
    assert_allclose(
        WeightedMajorityVote(np.ones(5)).fit_transform(votes),
        MajorityVote().fit_transform(votes),
    )
    assert_allclose(
        WeightedMajorityVote("log_odds", accuracies=W).fit_transform(votes),
        OracleMAP(W).fit_transform(votes),
    )


def test_the_oracle_follows_equation_14():
    specificity = W[::-1]
    u, nu = np.log(W / (1 - specificity)), np.log((1 - W) / specificity)
    oracle = OracleMAP(W, specificity, prevalence=0.2, missing_values=0)
    expected = expit((Z == 1) @ u + (Z == -1) @ nu + logit(0.2))
    assert_allclose(oracle.fit_transform(Z).ravel(), expected)


def test_accuracies_are_estimated_where_not_given():
    votes = make_crowd([0, 1] * 2000, accuracy=W, random_state=0)
    rule = WeightedMajorityVote(accuracies=[0.5, *[np.nan] * 4]).fit(votes)
    assert_allclose(rule.accuracies_, [0.5, *W[1:]], atol=0.03)


def test_weights_by_id():
    frame = pd.DataFrame({"a": [0, 1], "b": [1, 0]})
    rule = WeightedMajorityVote(pd.Series({"b": 3, "a": 1})).fit(frame)
    assert rule.transform(frame).ravel().tolist() == [0.75, 0.25]


@pytest.mark.parametrize(
    "rule",
    [OracleMAP([1, 0, 1]), WeightedMajorityVote("log_odds", accuracies=[1, 0, 1])],
)
def test_certain_workers_give_no_nan(rule):
    scores = rule.fit_transform([[1, 0, 1], [0, 1, 0], [1, 1, None]])
    assert_allclose(scores.ravel(), [1, 0, 0.5], atol=1e-9)
