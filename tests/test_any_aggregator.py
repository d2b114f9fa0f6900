"""Any aggregator works everywhere, and keeps scikit-learn's contracts."""

import doctest
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from skcrowd import (
    DawidSkeneAggregator,
    FractionalScoreClassifier,
    MajorityVote,
    Votes,
    WeightedMajorityVote,
    plot,
)
from skcrowd.aggregation._protocol import read_as_fitted
from skcrowd.bounds import label_error_bound
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import suggest_items, worker_table
from skcrowd.exceptions import InputWarning
from skcrowd.metrics import BoundScorer

pytestmark = pytest.mark.sklearn
X = np.random.default_rng(0).normal(size=(300, 2))
TRUTH = (X[:, 0] > 0).astype(int)
CROWD = make_crowd(TRUTH, accuracy=[0.95, 0.9, 0.9, 0.85, 0.6], random_state=0)
MATRIX = CROWD.to_long()[2].reshape(-1, 5)
VOTES = Votes(pd.DataFrame(MATRIX, columns=list("abcde")))


class Contrarian(BaseEstimator):
    """The first tier and no more. No majority vote could stand in for it unseen."""

    def fit(self, X, y=None, *, gold=None):
        self.classes_ = X.classes
        return self

    def predict_proba(self, X):
        against = X.class_counts()[:, ::-1] ** 4 + 1e-3
        return against / against.sum(axis=1, keepdims=True)


def axes():
    return Figure().subplots()


@pytest.fixture(params=[lambda fitted: fitted, FrozenEstimator], ids=["bare", "frozen"])
def contrarian(request):
    return request.param(Contrarian().fit(VOTES))


def test_the_classifier_and_the_scorer_use_the_aggregator_given(contrarian):
    model = FractionalScoreClassifier(Ridge(), aggregator=contrarian).fit(X, VOTES)
    assert np.mean(model.predict(X) == TRUTH) < 0.1
    assert BoundScorer()(model, X, VOTES)["neg_label_error_bound"] < -0.7


@pytest.mark.parametrize("method", ["held_out", "chernoff"])
def test_bounds_take_any_aggregator(method):
    fitted = DawidSkeneAggregator().fit(VOTES)
    frozen = label_error_bound(FrozenEstimator(fitted), VOTES, method=method)
    assert frozen == label_error_bound(fitted, VOTES, method=method)


def test_diagnostics_and_plots_use_the_aggregator_given(contrarian):
    assert (worker_table(contrarian, VOTES)["accuracy"][:4] < 0.25).all()
    (item,) = suggest_items(contrarian, VOTES, 1)
    assert MATRIX[item].sum() in (2, 3)
    quality = plot.WorkerQualityDisplay.from_estimator(contrarian, VOTES, ax=axes())
    assert (quality.sensitivity[:4] < 0.25).all()
    confusion = plot.WorkerConfusionDisplay.from_estimator(
        contrarian, "a", votes=VOTES, ax=axes()
    )
    assert confusion.confusion_matrix[1, 1] == quality.sensitivity[0]
    bound = plot.ErrorBoundDisplay.from_estimator(contrarian, VOTES, ax=axes())
    assert bound.upper[-1] > 0.7
    with pytest.raises(ValueError, match="Pass `votes`"):
        plot.WorkerQualityDisplay.from_estimator(contrarian)


@pytest.mark.filterwarnings("ignore::UserWarning")  # the checks' data are not votes
def test_the_manuals_aggregator_passes_the_estimator_checks():
    page = (Path(__file__).parents[1] / "doc" / "extending.rst").read_text()
    names = {"__name__": __name__}
    for example in doctest.DocTestParser().get_examples(page)[:3]:
        exec(example.source, names)
    globals()["AgreementVote"] = names["AgreementVote"]  # so that it pickles
    check_estimator(names["AgreementVote"](), on_skip=None)


@pytest.mark.parametrize("votes", [MATRIX, VOTES], ids=["matrix", "Votes"])
def test_scikit_learn_knows_the_positive_class(votes):
    frozen = FrozenEstimator(DawidSkeneAggregator().fit(votes))
    calibrated = CalibratedClassifierCV(frozen).fit(votes, TRUTH)
    assert calibrated.score(votes, TRUTH) > 0.96
    areas = cross_val_score(DawidSkeneAggregator(), votes, TRUTH, scoring="roc_auc")
    assert areas.min() > 0.97


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_cross_val_predict_keeps_worker_ids_and_classes(n_jobs):
    words = pd.DataFrame(np.array(["low", "high"])[MATRIX], columns=list("abcde"))
    votes = Votes(words, order=["low", "high"])
    rule = WeightedMajorityVote(dict(zip("edcba", [9, 1, 1, 1, 1], strict=True)))
    model = FractionalScoreClassifier(Ridge(), aggregator=rule)
    found = cross_val_predict(
        model, X, votes, cv=3, method="predict_proba", n_jobs=n_jobs
    )
    for train, test in KFold(3).split(X):
        expected = model.fit(X[train], votes[train]).predict_proba(X[test])
        assert_allclose(found[test], expected)


def test_feature_names_follow_the_latest_fit():
    aggregator = MajorityVote().fit(pd.DataFrame(MATRIX, columns=list("edcba")))
    assert aggregator.feature_names_in_.tolist() == list("edcba")
    assert not hasattr(aggregator.fit(MATRIX), "feature_names_in_")


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("aggregator", [MajorityVote, DawidSkeneAggregator])
def test_a_refit_that_raises_changes_nothing(aggregator, method):
    fitted = aggregator().fit(VOTES)
    before = fitted.predict_proba(VOTES)
    other = pd.DataFrame({"x": [5, 6], "y": [5, 7]})
    with pytest.raises(ValueError, match="gold"):
        getattr(fitted, method)(other, gold=[9, 9])
    assert_array_equal(fitted.predict_proba(VOTES), before)
    assert fitted.classes_.tolist() == [0, 1]


def test_the_majority_vote_takes_a_thousand_classes():
    truth = np.arange(1000)
    workers = (truth[:, None] + np.arange(3)) % 201
    votes = Votes.from_long(truth.repeat(3), workers.ravel(), truth.repeat(3))
    assert_array_equal(MajorityVote().fit(votes).predict(votes), truth)


def test_plot_and_table_rate_a_worker_alike():
    fitted = MajorityVote().fit(VOTES)
    display = plot.WorkerQualityDisplay.from_estimator(fitted, VOTES, ax=axes())
    assert_allclose(
        display.sensitivity, worker_table(fitted, VOTES)["recall_1"], atol=0.01
    )


def test_plots_match_a_bare_matrix_to_the_fitted_workers():
    fitted = DawidSkeneAggregator().fit(VOTES)
    quality = plot.WorkerQualityDisplay.from_estimator(fitted, MATRIX, ax=axes())
    assert list(quality.n_votes) == [300] * 5
    bare, named = (
        plot.ErrorBoundDisplay.from_estimator(fitted, votes, random_state=0, ax=axes())
        for votes in (MATRIX, VOTES)
    )
    assert_array_equal(bare.upper, named.upper)


def test_gold_indexed_in_another_order_is_caught():
    gold = pd.Series(TRUTH).sort_values(kind="stable").where(lambda gold: gold > 0)
    with pytest.warns(InputWarning, match="another order.*reindex `gold`"):
        MajorityVote().fit(VOTES, gold=gold)


def test_an_ordered_frame_keeps_its_order_after_fit():
    grades = pd.CategoricalDtype(["poor", "good"], ordered=True)
    frame = pd.DataFrame(grades.categories.to_numpy()[MATRIX]).astype(grades)
    model = MajorityVote().fit(frame.to_numpy())
    votes = read_as_fitted(model, frame)
    assert votes.ordered
    assert votes.classes.tolist() == ["poor", "good"]
    assert_array_equal(model.predict(frame), model.predict(frame.to_numpy()))
