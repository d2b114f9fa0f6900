import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

from skcrowd import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    FractionalScoreClassifier,
    InducingPointRegressor,
    SoftLabelClassifier,
    Votes,
)
from skcrowd._classifier._feature_weight import fit_feature_weight
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputWarning

X, TRUTH = make_blobs(240, centers=3 * np.eye(3), random_state=0)
VOTES = make_crowd(TRUTH, 8, accuracy=0.7, votes_per_item=2, random_state=0)
NOISE = np.random.default_rng(0).normal(size=(240, 30))
FEW_POINTS = FractionalScoreClassifier(InducingPointRegressor(n_inducing=40))
MODELS = {
    "exact": (FractionalScoreClassifier(), np.asarray),
    "inducing": (FEW_POINTS, np.asarray),
    "sparse": (FEW_POINTS, sparse.csr_array),
    "regressor": (FractionalScoreClassifier(Ridge()), np.asarray),
    "classifier": (SoftLabelClassifier(LogisticRegression()), sparse.csr_array),
}
MEMORIZERS = {
    "neighbour": (FractionalScoreClassifier(KNeighborsRegressor(1)), np.asarray),
    "tree": (SoftLabelClassifier(DecisionTreeClassifier()), np.asarray),
}


def fit(model, X, votes, **params):
    return clone(model).set_params(random_state=0, **params).fit(X, votes)


def labels(model):
    return model.classes_[model.label_proba_.argmax(axis=1)]


@pytest.mark.parametrize("name", MODELS)
def test_features_correct_the_labels(name):
    model, container = MODELS[name]
    plain = fit(model, container(X), VOTES)
    refined = fit(model, container(X), VOTES, refine=True)
    assert_allclose(plain.label_proba_, VOTES.class_counts() / 2)
    assert (plain.refined_, plain.n_changed_, refined.refined_) == (False, 0, True)
    assert np.mean(labels(plain) == TRUTH) < 0.75
    assert np.mean(labels(refined) == TRUTH) > 0.93
    assert refined.n_changed_ == np.sum(labels(refined) != labels(plain))
    assert_allclose(refined.label_proba_.sum(axis=1), 1)


@pytest.mark.parametrize("name", MODELS | MEMORIZERS)
def test_noise_changes_nothing_though_a_model_can_learn_it_by_heart(name):
    model, container = (MODELS | MEMORIZERS)[name]
    plain = fit(model, container(NOISE), VOTES)
    refined = fit(model, container(NOISE), VOTES, refine=True)
    assert (refined.refined_, refined.n_changed_) == (False, 0)
    assert_array_equal(refined.label_proba_, plain.label_proba_)
    assert_array_equal(
        refined.predict(container(NOISE)), plain.predict(container(NOISE))
    )


@pytest.mark.parametrize("spread", [1, 40])
def test_the_weight_that_made_the_classes_is_found_from_noisy_votes(spread):
    rng = np.random.default_rng(0)
    predicted, log_prior = rng.random((20_000, 3)), np.log([0.5, 0.3, 0.2])
    truth = rng.multinomial(1, softmax(log_prior + 4 * predicted, axis=1)).argmax(1)
    confusion = 0.1 + 0.7 * np.eye(3)
    voted = rng.multinomial(1, confusion[truth]).argmax(axis=1)
    found = fit_feature_weight(
        spread * predicted, np.log(confusion.T[voted]), log_prior
    )
    assert spread * found.weight == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("aggregator", [None, CalibratedAggregator()])
def test_lone_voters_are_judged_against_the_features(aggregator):
    """With one vote an item, only the features can tell who is right."""
    X, truth = make_blobs(600, centers=[[0], [1.6]], random_state=0)
    votes = make_crowd(
        truth, accuracy=[0.99, 0.99, 0.5], votes_per_item=1, random_state=0
    )
    _, workers, voted = votes.to_long()
    model = fit(MODELS["regressor"][0], X, votes, aggregator=aggregator, refine=True)
    changed = labels(model) != voted
    assert changed[workers == 2].mean() > 2 * changed[workers < 2].mean()
    assert np.mean(labels(model) == truth) > np.mean(voted == truth) + 0.03


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("aggregator", [None, CalibratedAggregator()])
def test_weak_features_do_not_overturn_careful_lone_voters(aggregator, n_classes):
    X, truth = make_blobs(600, centers=np.eye(n_classes), random_state=0)
    votes = make_crowd(truth, 20, accuracy=0.97, votes_per_item=1, random_state=0)
    model = fit(MODELS["regressor"][0], X, votes, aggregator=aggregator, refine=True)
    assert model.refined_
    assert model.n_changed_ == 0


def test_copies_do_not_regain_their_weight(copied_judge):
    votes, truth = copied_judge
    weak = np.random.default_rng(1).normal(0.4 * truth)[:, np.newaxis]
    model = fit(
        MODELS["regressor"][0],
        weak,
        votes,
        aggregator=CalibratedAggregator(),
        refine=True,
    )
    before = np.mean(model.aggregator_.predict(votes) == truth)
    assert model.refined_
    assert np.mean(labels(model) == truth) > before - 0.003


def test_an_item_with_no_vote_is_labelled_by_its_features():
    votes = VOTES[:200].reindex(np.arange(240))
    model = fit(
        MODELS["regressor"][0], X, votes, aggregator=DawidSkeneAggregator(), refine=True
    )
    assert_allclose(model.label_proba_[200:], model.predict_proba(X[200:]))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("voted", [[0, 1], [0] * 20, [0] * 19 + [1]])
def test_too_little_to_go_by_is_left_alone(name, voted):
    model, container = MODELS[name]
    matrix = np.c_[voted, voted, voted]
    matrix[0, 0] = 1
    model = fit(model, container(X[: len(voted)]), Votes(matrix), refine=True)
    assert not model.refined_
    assert_array_equal(labels(model), voted)


def test_many_classes_get_better_labels_and_usable_probabilities():
    X, truth = make_blobs(500, centers=3 * np.eye(10), random_state=0)
    votes = make_crowd(truth[:300], 20, votes_per_item=3, random_state=0)
    model = fit(
        MODELS["regressor"][0],
        X[:300],
        votes,
        aggregator=CalibratedAggregator(),
        refine=True,
    )
    before = np.mean(model.aggregator_.predict(votes) == truth[:300])
    assert np.mean(labels(model) == truth[:300]) > before
    proba = model.predict_proba(X[300:])
    assert proba.min() > 0
    assert log_loss(truth[300:], proba) < np.log(10) / 2


def test_labels_are_not_refined_and_it_says_so():
    with pytest.warns(InputWarning, match="needs votes, and y holds labels"):
        assert not fit(MODELS["regressor"][0], X, TRUTH, refine=True).refined_
