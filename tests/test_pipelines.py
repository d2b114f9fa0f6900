"""The main job, in stock scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    cross_val_predict,
    cross_val_score,
    cross_validate,
    learning_curve,
)
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from skcrowd import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    FractionalScoreClassifier,
    MajorityVote,
    SoftLabelClassifier,
    Votes,
)
from skcrowd.datasets import make_crowd
from skcrowd.metrics import BoundScorer, agreement_scorer

pytestmark = pytest.mark.sklearn

X = np.random.default_rng(0).normal(size=(120, 3))
GOLD = np.where(X[:, 0] > 0, 1, -1)
VOTES = make_crowd(GOLD, 7, accuracy=0.85, votes_per_item=5, random_state=0)
ITEMS, WORKERS, LABELS = VOTES.to_long()
MATRIX = sparse.csr_matrix((LABELS, (ITEMS, WORKERS)))
CLASSIFIERS = [
    FractionalScoreClassifier(Ridge()),
    SoftLabelClassifier(LogisticRegression()),
]


def from_features(aggregator=None):
    classifier = FractionalScoreClassifier(
        aggregator=aggregator or DawidSkeneAggregator()
    )
    return Pipeline([("scale", StandardScaler()), ("fsc", classifier)])


def from_votes():
    union = make_union(MajorityVote(), DawidSkeneAggregator())
    return make_pipeline(union, FractionalScoreClassifier())


FEATURE_GRID = {"fsc__aggregator__confusion": ["full", "symmetric"]}
VOTE_GRID = {"featureunion__dawidskeneaggregator__smoothing": [2, "auto"]}
JOBS = {
    "features": (from_features(), X, VOTES, FEATURE_GRID),
    "votes": (from_votes(), VOTES, GOLD, VOTE_GRID),
    "sparse": (from_votes(), MATRIX, GOLD, VOTE_GRID),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("job", JOBS)
def test_model_selection(job, routing):
    pipeline, inputs, y, grid = JOBS[job]
    groups = {"groups": np.arange(120) % 9}
    options = {
        "scoring": BoundScorer(y_is_gold=True),
        "cv": GroupKFold(3),
        "error_score": "raise",
    }
    with sklearn.config_context(enable_metadata_routing=routing):
        by_group = {"params": groups} if routing else groups
        scores = cross_validate(pipeline, inputs, y, **options, **by_group)
        search = GridSearchCV(pipeline, grid, refit="agreement", **options)
        search.fit(inputs, y, **groups)
    assert scores["test_agreement"].mean() > 0.75
    assert (scores["test_neg_label_error_bound"] > -0.8).all()
    assert (scores["test_certified"] == (job != "features")).all()
    assert np.mean(search.predict(inputs) == GOLD) > 0.9
    assert search.score(inputs, y) == pytest.approx(agreement_scorer(search, inputs, y))


@pytest.mark.parametrize("job", JOBS)
def test_clone_pickle_and_set_output(job):
    pipeline, inputs, y, _ = JOBS[job]
    expected = clone(pipeline).fit(inputs, y).predict_proba(inputs)
    framed = clone(pipeline).set_output(transform="pandas").fit(inputs, y)
    restored = pickle.loads(pickle.dumps(framed))
    assert isinstance(restored[:-1].transform(inputs), pd.DataFrame)
    assert_allclose(restored.predict_proba(inputs), expected, atol=1e-4)


def test_a_search_over_aggregators_with_a_plain_number_of_folds():
    aggregators = [None, MajorityVote(), DawidSkeneAggregator(), CalibratedAggregator()]
    grid = {"fsc__aggregator": aggregators}
    search = GridSearchCV(
        from_features(), grid, scoring=BoundScorer(), refit="agreement", cv=3
    )
    assert (search.fit(X, VOTES).cv_results_["mean_test_agreement"] > 0.75).all()


def test_scalar_scorers():
    scores = cross_val_score(
        from_features(), X, VOTES, scoring=BoundScorer(key="neg_error_bound")
    )
    assert ((scores < -0.1) & (scores >= -1)).all()
    _, _, curve = learning_curve(
        from_features(), X, VOTES, scoring=agreement_scorer, train_sizes=[40, 80], cv=3
    )
    assert curve.mean() > 0.7


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_cross_val_predict_keeps_the_votes(method):
    expected = [
        getattr(from_features().fit(X[train], VOTES[train]), method)(X[test])
        for train, test in KFold(3).split(X)
    ]
    found = cross_val_predict(from_features(), X, VOTES, cv=3, method=method)
    assert_allclose(found, np.concatenate(expected), atol=1e-6)


def test_gold_is_routed_to_an_aggregator():
    with sklearn.config_context(enable_metadata_routing=True):
        aggregator = DawidSkeneAggregator().set_fit_request(gold=True)
        chain = make_pipeline(aggregator, FractionalScoreClassifier())
        chain.fit(VOTES, GOLD, gold=-GOLD)
    assert (chain[0].confusion_matrices_[:, 0, 0] < 0.5).all()


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=["regressor", "classifier"])
def test_gold_reaches_the_classifier_and_turns_a_hostile_crowd(model, routing):
    votes = make_crowd(GOLD, 5, accuracy=0.9, n_adversaries=3, random_state=0)
    gold = np.where(np.arange(120) % 4 == 0, GOLD, np.nan)
    model = clone(model).set_params(aggregator=DawidSkeneAggregator())
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    assert pipeline.fit(X, votes).score(X, GOLD) < 0.1
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            model.set_fit_request(gold=True)
        params = {"gold" if routing else "model__gold": gold}
        labels = cross_val_predict(pipeline, X, votes, cv=KFold(3), params=params)
    assert np.mean(labels == GOLD) > 0.85


@pytest.mark.parametrize("model", [FractionalScoreClassifier(), *CLASSIFIERS])
def test_pandas_output_everywhere_changes_nothing(model):
    model = clone(model).set_params(refine=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), model)
    expected = pipeline.fit(X, VOTES).predict_proba(X)
    with sklearn.config_context(transform_output="pandas"):
        assert_allclose(pipeline.fit(X, VOTES).predict_proba(X), expected, atol=1e-6)


def test_a_vote_matrix_as_y():
    dense = from_features(DawidSkeneAggregator(missing_values=0))
    expected = from_features().fit(X, VOTES).predict(X)
    assert_array_equal(dense.fit(X, MATRIX.toarray()).predict(X), expected)
    scores = cross_validate(dense, X, MATRIX.toarray(), scoring=BoundScorer(), cv=3)
    assert scores["test_agreement"].mean() > 0.75


def test_coin_flips_score_a_half():
    rng = np.random.default_rng(0)
    votes, features = Votes(rng.integers(2, size=(400, 5))), rng.normal(size=(400, 5))
    pipeline = from_features(DawidSkeneAggregator(tol=0))
    scores = cross_validate(pipeline, features, votes, scoring=BoundScorer())
    assert scores["test_agreement"].mean() == pytest.approx(0.5, abs=0.04)
    assert scores["test_neg_error_bound"].max() < -0.5
