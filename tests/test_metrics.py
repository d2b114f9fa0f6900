import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skcrowd import DawidSkeneAggregator, FractionalScoreClassifier, MajorityVote, Votes
from skcrowd.bounds import audit_error_bound, label_error_bound
from skcrowd.datasets import make_crowd
from skcrowd.metrics import (
    BoundScorer,
    agreement_scorer,
)

approx = pytest.approx
RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 2))
TRUTH = np.where(X[:, 0] > 0, "yes", "no")
VOTES = make_crowd(TRUTH, 9, accuracy=0.9, random_state=0)


@pytest.fixture(scope="module")
def model():
    classifier = FractionalScoreClassifier(aggregator=DawidSkeneAggregator())
    return classifier.fit(X[:150], VOTES[:150])


def test_with_votes(model):
    X_test, votes = X[150:], VOTES[150:]
    predicted, aggregator = model.predict(X_test), model.aggregator_
    disagreement = audit_error_bound(aggregator.predict(votes), predicted, delta=0.05)
    assert BoundScorer(0.1)(model, X_test, votes) == approx(
        {
            "agreement": np.mean(predicted == votes.to_long()[2].reshape(-1, 9).T),
            "neg_label_error_bound": -label_error_bound(
                aggregator, votes, delta=0.1
            ).upper,
            "neg_error_bound": -disagreement.upper
            - label_error_bound(aggregator, votes).upper,
            "certified": 0,
        }
    )


def test_with_gold(model):
    audit = audit_error_bound(TRUTH[150:], model.predict(X[150:]))
    assert BoundScorer()(model, X[150:], TRUTH[150:]) == approx(
        {
            "agreement": 1 - audit.estimate,
            "neg_error_bound": -audit.upper,
            "certified": 1,
        }
    )


def test_with_scores():
    always_yes = DummyClassifier().fit(X[:3], ["yes", "yes", "no"])
    scores = BoundScorer()(always_yes, X, np.full(300, 0.8))
    assert (scores["agreement"], scores["certified"]) == approx((0.8, 0))
    upper = -scores["neg_error_bound"]
    assert upper > 0.2
    assert 300 * stats.entropy([0.2, 0.8], [upper, 1 - upper]) == approx(np.log(20))


def test_without_an_aggregator_there_is_no_label_bound():
    plain = DummyClassifier().fit(X, TRUTH)
    assert set(BoundScorer()(plain, X, VOTES)) == {
        "agreement",
        "neg_error_bound",
        "certified",
    }
    with pytest.raises(ValueError, match="needs an estimator with an aggregator"):
        BoundScorer(key="neg_label_error_bound")(plain, X, VOTES)


def test_the_label_bound_uses_the_votes_that_reach_the_aggregator():
    matrix = np.c_[X, VOTES.to_long()[2].reshape(-1, 9) == "yes"]
    steps = FunctionTransformer(lambda m: m[:, 2:]), MajorityVote(), DummyClassifier()
    chain = make_pipeline(*steps).fit(matrix, TRUTH)
    expected = label_error_bound(chain[1], matrix[:, 2:]).upper
    assert BoundScorer(key="neg_label_error_bound")(chain, matrix, TRUTH) == approx(
        -expected
    )


def test_the_label_bound_follows_a_crowd_that_got_worse():
    fitted = DawidSkeneAggregator().fit(VOTES)
    worse = make_crowd(TRUTH, 9, accuracy=0.5, random_state=0)
    bound = label_error_bound(fitted, worse)
    assert (
        BoundScorer(key="neg_label_error_bound")(fitted, worse, TRUTH) == -bound.upper
    )
    assert bound.upper >= bound.estimate


def test_items_with_no_vote_are_left_out(model):
    padded = VOTES.reindex(np.arange(310))
    ours = BoundScorer()(model, np.r_[X, X[:10]], padded)
    theirs = BoundScorer()(model, X, VOTES)
    for key in ("agreement", "neg_error_bound"):
        assert ours[key] == approx(theirs[key])


@pytest.mark.parametrize(
    "scorer", [BoundScorer(), agreement_scorer, FractionalScoreClassifier.score]
)
@pytest.mark.parametrize("y", [[0, 1], [0.0, 1.0], Votes([[0], [1]])])
def test_another_coding_is_an_error_not_a_low_score(scorer, y):
    model = FractionalScoreClassifier().fit(X[:20], np.sign(X[:20, 0]).astype(int))
    with pytest.raises(ValueError, match=r"\[0(\.0)?, 1(\.0)?\].*\[-1, 1\]"):
        scorer(model, X[:2], y)


def test_bad_scorer_parameters():
    with pytest.raises(ValueError, match="delta"):
        BoundScorer(95)
    with pytest.raises(ValueError, match="one of"):
        BoundScorer(key="accuracy")
