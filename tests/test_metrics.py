import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skcrowd import DawidSkeneAggregator, FractionalScoreClassifier, MajorityVote, Votes
from skcrowd.bounds import audit_error_bound, label_error_bound
from skcrowd.datasets import make_crowd
from skcrowd.metrics import (
    BoundScorer,
    agreement_scorer,
    estimated_accuracy_scorer,
    neg_brier_scorer,
    neg_log_loss_scorer,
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
    predicted = model.predict(X_test)
    scores = BoundScorer(0.1)(model, X_test, votes)
    assert scores["agreement"] == approx(
        np.mean(predicted == votes.to_long()[2].reshape(-1, 9).T)
    )
    labels = label_error_bound(model.aggregator_, votes, delta=0.1)
    assert (scores["neg_label_error_bound"], scores["certified"]) == (-labels.upper, 0)
    error = np.mean(predicted != TRUTH[150:])
    assert error < -scores["neg_error_bound"] < error + 0.07


def test_with_unanimous_votes_the_bound_is_chernoffs():
    always_yes = DummyClassifier().fit(X[:3], ["yes", "yes", "no"])
    votes = Votes([["yes"] * 3] * 240 + [["no"] * 3] * 60)
    upper = -BoundScorer(key="neg_error_bound")(always_yes, X, votes)
    assert upper > 0.2
    assert 300 * stats.entropy([0.2, 0.8], [upper, 1 - upper]) == approx(np.log(20))


def test_a_model_that_shares_the_crowds_bias_is_held_to_single_votes():
    rng = np.random.default_rng(0)
    leaning = rng.beta(0.6, 0.6, 1000)
    votes = Votes((rng.random((1000, 9)) < leaning[:, None]).astype(int))
    model = DummyClassifier().fit(X[:2], [0, 1])
    model.predict = lambda X: (leaning > 0.5).astype(int)
    scores = BoundScorer()(model, None, votes)
    assert 1 - scores["agreement"] < -scores["neg_error_bound"] < 0.3


class Fixed(ClassifierMixin, BaseEstimator):
    """Predicts whatever it is given as X."""

    classes_ = np.arange(3)

    def predict(self, X):
        return X


def test_the_bound_holds_and_ranks_models_on_independent_crowds():
    scorer, n_broken = BoundScorer(key="neg_error_bound"), 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth, draws = rng.integers(3, size=300), rng.random(300)
        votes = make_crowd(truth, 20, votes_per_item=5, n_spammers=4, random_state=seed)
        errors = np.array([0.05, 0.2, 0.4])
        models = [(truth + (draws < error)) % 3 for error in errors]
        uppers = -np.array([scorer(Fixed(), labels, votes) for labels in models])
        assert (np.diff(uppers) > 0).all()
        assert (uppers < errors + 0.3).all()
        n_broken += (uppers < errors).any()
    assert n_broken <= 1


@pytest.mark.parametrize("fitted_on", [expit(X[:, 0]), VOTES], ids=["scores", "votes"])
def test_scores_that_happen_to_be_0_or_1_certify_nothing(fitted_on):
    model = FractionalScoreClassifier(Ridge()).fit(X, fitted_on)
    scores = BoundScorer()(model, X, (X[:, 0] > 0).astype(float))
    assert scores["certified"] == 0
    assert scores["agreement"] > 0.9


@pytest.mark.sklearn
def test_no_fold_of_scores_is_certified():
    scores = np.r_[X[:100, 0] > 0, expit(X[100:, 0])]
    pipeline = make_pipeline(FunctionTransformer(), FractionalScoreClassifier(Ridge()))
    results = cross_validate(pipeline, X, scores, scoring=BoundScorer(), cv=3)
    assert results["test_certified"].tolist() == [0, 0, 0]


BITS = (X[:, 0] > 0).astype(int)
BIT_VOTES = make_crowd(BITS, 5, random_state=0)


@pytest.mark.parametrize(
    ("estimator", "inputs", "fitted_on"),
    [
        (LogisticRegression(), X, BITS),
        (LogisticRegression(), X, BITS.astype(bool)),
        (LogisticRegression(), X, BITS.astype(float)),
        (FractionalScoreClassifier(Ridge()), X, BITS),
        (FractionalScoreClassifier(Ridge()), X, BIT_VOTES),
        (MajorityVote(), BIT_VOTES, None),
    ],
)
def test_gold_that_was_read_as_floats_is_still_gold(estimator, inputs, fitted_on):
    estimator.fit(inputs, fitted_on)
    scores = BoundScorer(y_is_gold=True)(estimator, inputs, BITS.astype(float))
    assert scores["certified"] == 1
    assert scores == BoundScorer(y_is_gold=True)(estimator, inputs, BITS)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_losses_are_scikit_learns_over_the_single_votes(n_classes):
    truth = np.digitize(X[:, 0], [0, 1][: n_classes - 1])
    votes = make_crowd(truth, 6, sampling=0.4, random_state=0)
    model = LogisticRegression().fit(X, truth)
    weights = np.random.default_rng(0).random(300)
    items, _, labels = votes.to_long()
    proba = model.predict_proba(X)[items]
    per_vote = weights[items] / votes.votes_per_item[items]
    squares = np.square(proba - np.eye(n_classes)[labels]).sum(axis=1)
    assert neg_log_loss_scorer(model, X, votes, weights) == approx(
        -log_loss(labels, proba, sample_weight=per_vote)
    )
    assert neg_brier_scorer(model, X, votes, weights) == approx(
        -np.average(squares, weights=per_vote) / (2 if n_classes == 2 else 1)
    )


def test_a_class_that_the_model_lacks_is_a_full_loss():
    coin = DummyClassifier().fit(X[:2], ["a", "b"])
    with pytest.warns(UserWarning, match="always wrong"):
        loss = neg_log_loss_scorer(coin, X[:1], Votes([["a", "b", "c"]]))
    assert loss == approx((2 * np.log(0.5) + np.log(np.finfo(float).eps)) / 3)


def test_a_weight_of_zero_drops_an_item_and_the_scale_is_free(model):
    weights = np.where(np.arange(300) < 150, 0, 7.0)
    expected = BoundScorer()(model, X[150:], TRUTH[150:])
    assert BoundScorer()(model, X, TRUTH, sample_weight=weights) == approx(expected)
    with pytest.raises(ValueError, match="sample_weight"):
        BoundScorer()(model, X, TRUTH, sample_weight=-weights)


def test_the_weighted_bound_holds_when_a_few_items_weigh_most():
    rng, scorer = np.random.default_rng(0), BoundScorer(key="neg_error_bound")
    heavy = np.arange(100) < 10
    weights, chance = np.where(heavy, 50, 1), np.where(heavy, 0.3, 0.02)
    gold = np.zeros(100, dtype=int)
    uppers = [
        -scorer(Fixed(), (rng.random(100) < chance) * 1, gold, weights)
        for _ in range(200)
    ]
    assert np.mean(np.array(uppers) < np.average(chance, weights=weights)) <= 0.05
    assert np.mean(uppers) < 0.7


SCORERS = {
    "bound": BoundScorer(key="agreement"),
    "agreement": agreement_scorer,
    "accuracy": estimated_accuracy_scorer,
    "log_loss": neg_log_loss_scorer,
    "brier": neg_brier_scorer,
}


@pytest.mark.parametrize("names", [["bound"], ["brier"], list(SCORERS)], ids=str)
@pytest.mark.sklearn
def test_metadata_routing_brings_the_weights(names):
    weights, train, test = expit(3 * X[:, 0]), np.arange(150), np.arange(150, 300)
    scoring = SCORERS if len(names) > 1 else SCORERS[names[0]]
    with config_context(enable_metadata_routing=True):
        result = cross_validate(
            DummyClassifier().set_fit_request(sample_weight=False),
            X,
            np.where(X[:, 0] > 0.5, "yes", "no"),
            cv=[(train, test)],
            scoring=scoring,
            params={"sample_weight": weights},
            return_estimator=True,
            error_score="raise",
        )
    held_out = result["estimator"][0], X[test], np.where(X[test, 0] > 0.5, "yes", "no")
    for name in names:
        found = result[f"test_{name}" if len(names) > 1 else "test_score"][0]
        assert found == approx(SCORERS[name](*held_out, weights[test]))
        assert found != approx(SCORERS[name](*held_out))


@pytest.mark.sklearn
def test_a_scorer_can_decline_the_weights():
    scorer = pickle.loads(
        pickle.dumps(BoundScorer().set_score_request(sample_weight=False))
    )
    assert not scorer.get_metadata_routing().consumes("score", ["sample_weight"])
    assert pickle.loads(pickle.dumps(agreement_scorer)) is agreement_scorer


@pytest.mark.sklearn
def test_a_search_without_routing_takes_the_scorers_with_weights():
    grid = {"C": [1e-9, 1]}
    search = GridSearchCV(
        LogisticRegression(), grid, scoring=SCORERS, refit="brier", cv=2
    )
    assert search.fit(X, TRUTH, sample_weight=expit(X[:, 1])).best_params_ == {"C": 1}


def test_with_gold(model):
    audit = audit_error_bound(TRUTH[150:], model.predict(X[150:]))
    assert BoundScorer(y_is_gold=True)(model, X[150:], TRUTH[150:]) == approx(
        {
            "agreement": 1 - audit.estimate,
            "estimated_accuracy": 1 - audit.estimate,
            "neg_error_bound": -audit.upper,
            "certified": 1,
        }
    )


def test_labels_that_are_not_gold_certify_nothing(model):
    majority = MajorityVote().fit(VOTES).predict(VOTES)
    assert BoundScorer()(model, X, majority)["certified"] == 0
    assert BoundScorer(key="certified")(model, X, majority) == 0
    assert BoundScorer(y_is_gold=True)(model, X, VOTES)["certified"] == 0


def test_a_stored_scorer_certifies_only_if_it_was_told_to(model, monkeypatch):
    told = BoundScorer(0.1, key="certified", y_is_gold=True)
    assert pickle.loads(pickle.dumps(told))(model, X, TRUTH) == 1
    monkeypatch.delattr(BoundScorer, "__getstate__")  # as earlier releases stored it
    assert pickle.loads(pickle.dumps(told)) == BoundScorer(0.1, key="certified")


def test_estimated_accuracy_is_the_mean_posterior_of_the_prediction():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1000)
    votes = make_crowd(truth, 9, accuracy=0.75, random_state=0)
    labels = (truth + (rng.random(1000) < 0.2)) % 3
    posterior = DawidSkeneAggregator().fit(votes).predict_proba(votes)
    scores = BoundScorer()(Fixed(), labels, votes)
    found = estimated_accuracy_scorer(Fixed(), labels, votes)
    assert found == scores["estimated_accuracy"]
    assert found == approx(posterior[np.arange(1000), labels].mean())
    assert (
        scores["agreement"] + 0.1 < found == approx(np.mean(labels == truth), abs=0.02)
    )


def test_a_degenerate_aggregator_does_not_flatter_its_classifier():
    class AlwaysYes(MajorityVote):
        def predict_proba(self, X):
            return np.tile([0.0, 1.0], (len(X), 1))

    model = FractionalScoreClassifier(Ridge(), aggregator=AlwaysYes()).fit(X, VOTES)
    found = estimated_accuracy_scorer(model, X, VOTES)
    assert found == approx(np.mean(TRUTH == "yes"), abs=0.01)


@pytest.mark.parametrize("matrix", [[[1, 1], [1, None]], [[1, None], [None, 2]]])
def test_votes_that_cannot_check_the_workers_are_taken_as_they_are(matrix):
    votes = Votes(matrix, classes=[0, 1, 2])
    assert estimated_accuracy_scorer(Fixed(), np.array([1, 0]), votes) == 0.5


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
        "estimated_accuracy",
        "neg_error_bound",
        "certified",
    }
    with pytest.raises(ValueError, match="needs an estimator with an aggregator"):
        BoundScorer(key="neg_label_error_bound")(plain, X, VOTES)


@pytest.mark.sklearn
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
    worse = make_crowd(TRUTH, 9, accuracy=0.65, random_state=0)
    scorer = BoundScorer(key="neg_label_error_bound")
    error = np.mean(fitted.predict(worse) != TRUTH)
    assert -scorer(fitted, VOTES, TRUTH) < error < -scorer(fitted, worse, TRUTH) < 0.5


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
