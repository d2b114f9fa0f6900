"""What both classifiers take: any aggregator, gold, and features as they are."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from skcrowd import (
    DawidSkeneAggregator,
    FractionalScoreClassifier,
    InducingPointRegressor,
    SoftLabelClassifier,
    Votes,
)
from skcrowd.aggregation import RatingAggregator
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import load_model, save_model

pytestmark = pytest.mark.sklearn

X = np.random.default_rng(0).normal(size=(90, 2))
TRUTH = np.where(X[:, 0] > 0, "yes", "no")
VOTES = make_crowd(TRUTH, accuracy=[0.9, 0.8, 0.7], random_state=0)
WITH_GAPS = VOTES[:80].reindex(np.arange(90))
FRAME = pd.DataFrame({"size": X[:, 1], "kind": pd.Categorical(TRUTH)})


@pytest.fixture(params=["regressor", "classifier"])
def make(request):
    """Return a maker of either classifier, with these steps before a linear model."""

    def make(*steps, **params):
        wrap, last = {
            "regressor": (FractionalScoreClassifier, Ridge()),
            "classifier": (SoftLabelClassifier, LogisticRegression()),
        }[request.param]
        return wrap(make_pipeline(*steps, last), random_state=0, **params)

    return make


class Contrarian(BaseEstimator):
    """Only the three things that an aggregator needs, and never the majority."""

    def fit(self, X, y=None, *, gold=None):
        self.classes_ = X.classes[::-1]
        return self

    def predict_proba(self, X):
        _, _, labels = X.to_long()
        share = (labels.reshape(len(X), -1) == "no").mean(axis=1)
        return np.column_stack([share, 1 - share])


@pytest.mark.parametrize("refine", [False, True])
def test_a_duck_typed_aggregator_is_followed(make, refine):
    model = make(aggregator=Contrarian(), refine=refine).fit(X, VOTES)
    assert model.classes_.tolist() == ["yes", "no"]
    assert np.mean(model.predict(X) == TRUTH) < 0.1


def test_a_frozen_aggregator_is_not_refitted(make):
    named = pd.DataFrame(VOTES.to_long()[2].reshape(90, 3), columns=list("abc"))
    fitted = DawidSkeneAggregator().fit(named[:40])
    model = make(aggregator=FrozenEstimator(fitted))
    expected = fitted.predict_proba(named)
    assert_allclose(model.fit(X, Votes(named[list("cab")])).label_proba_, expected)
    assert_allclose(model.fit(X, named.to_numpy()).label_proba_, expected)


def test_a_subclass_or_a_frozen_dawid_skene_is_softened_alike(make):
    class Mine(DawidSkeneAggregator):
        pass

    expected = make(aggregator=DawidSkeneAggregator()).fit(X, VOTES).predict_proba(X)
    for aggregator in Mine(), FrozenEstimator(DawidSkeneAggregator().fit(VOTES)):
        found = make(aggregator=aggregator).fit(X, VOTES).predict_proba(X)
        assert_allclose(found, expected)


@pytest.mark.parametrize("refine", [False, True])
def test_gold_replaces_its_items_votes_even_where_there_are_none(make, refine):
    gold = np.where(np.arange(90) >= 70, TRUTH, None)
    model = make(refine=refine).fit(X, WITH_GAPS, gold=gold)
    assert_array_equal(model.label_proba_[70:, 1], TRUTH[70:] == "yes")
    without = make(refine=refine).fit(X[:80], VOTES[:80], gold=gold[:80])
    assert not np.allclose(model.predict_proba(X), without.predict_proba(X))


@pytest.mark.parametrize("refine", [False, True])
def test_grades_are_classes_in_their_order_and_continuous_scores_are_not(make, refine):
    order = ["low", "mid", "high"]
    scores = X[:, :1] + np.random.default_rng(1).normal(0, 0.5, (90, 4))
    grades = np.array(order)[np.digitize(np.c_[X[:, 0], scores], [-0.5, 0.5])]
    model = make(aggregator=RatingAggregator(), refine=refine)
    model.fit(X, Votes(grades[:, 1:], order=order))
    assert (model.classes_.tolist(), model.refined_) == (order, refine)
    assert model.predict([[-2, 0], [2, 0]]).tolist() == ["low", "high"]
    assert np.mean(model.classes_[model.label_proba_.argmax(1)] == grades[:, 0]) > 0.75
    with pytest.raises(InputError, match="continuous scores, not classes"):
        model.fit(X, Votes(scores))


@pytest.mark.parametrize("regressor", [None, InducingPointRegressor()])
def test_a_refined_model_with_a_wild_cell_is_saved_as_data(regressor, tmp_path):
    wild, three = X.copy(), np.digitize(X[:, 0], [-0.5, 0.5])
    wild[0, 0] = 9999
    model = FractionalScoreClassifier(regressor, refine=True)
    save_model(model.fit(wild, make_crowd(three, random_state=0)), tmp_path / "model")
    assert_allclose(
        load_model(tmp_path / "model").predict_proba(wild), model.predict_proba(wild)
    )


def test_gold_needs_votes(make):
    with pytest.raises(InputError, match="y holds labels, not votes"):
        make().fit(X, TRUTH, gold=TRUTH)


@pytest.mark.parametrize("refine", [False, True])
def test_columns_are_picked_by_name(make, refine):
    model = make(make_column_transformer((OneHotEncoder(), ["kind"])), refine=refine)
    assert_array_equal(model.fit(FRAME, WITH_GAPS).predict(FRAME), TRUTH)
    assert model.feature_names_in_.tolist() == ["size", "kind"]


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_texts_reach_a_pipeline(make, container):
    texts = container([f"it says {word}" for word in TRUTH])
    model = make(TfidfVectorizer(), refine=True).fit(texts, WITH_GAPS)
    assert model.predict(["says yes", "says no"]).tolist() == ["yes", "no"]


def test_categorical_columns_keep_their_type():
    model = FractionalScoreClassifier(HistGradientBoostingRegressor(max_iter=10))
    assert model.fit(FRAME, WITH_GAPS).score(FRAME, TRUTH) == 1
    assert model.regressor_.is_categorical_.tolist() == [False, True]


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize(
    ("wrap", "inner"),
    [(FractionalScoreClassifier, KernelRidge), (SoftLabelClassifier, SVC)],
)
def test_a_precomputed_kernel_equals_the_kernel(wrap, inner, refine):
    expected, found = (
        cross_val_predict(
            wrap(inner(kernel=kernel), refine=refine, random_state=0),
            features,
            WITH_GAPS,
            cv=KFold(3),
        )
        for kernel, features in [("linear", X), ("precomputed", X @ X.T)]
    )
    assert_array_equal(found, expected)
    assert len(set(found)) == 2


@pytest.mark.parametrize("spell", [int, str])
def test_an_index_in_another_order_is_caught(make, spell):
    frame = pd.DataFrame(X, index=map(spell, range(90)))
    shuffled = frame.sample(frac=1, random_state=0)
    with pytest.warns(InputWarning, match=r"another order.*votes.reindex\(X.index\)"):
        make().fit(shuffled, VOTES)
    with pytest.warns(InputWarning, match="another order"):  # as in a fold
        make().fit(shuffled[20:], VOTES[20:])
    model = make().fit(shuffled, VOTES.reindex(shuffled.index.astype(int)))
    with pytest.warns(InputWarning, match="another order"):
        model.score(shuffled, VOTES)
    with pytest.warns(InputWarning, match="index of `gold`") as caught:
        make().fit(frame, VOTES, gold=pd.Series(None, shuffled.index, dtype=object))
    assert [each.category for each in caught].count(InputWarning) == 1


@pytest.mark.parametrize(
    "y",
    [pd.Series(TRUTH), pd.Series(0.2 + 0.6 * (X[:, 0] > 0)), pd.get_dummies(TRUTH) / 1],
    ids=["labels", "scores", "probabilities"],
)
def test_labels_or_scores_in_another_order_are_caught_too(make, y):
    frame = pd.DataFrame(X)[::-1]
    with pytest.warns(InputWarning, match=r"another order.*y.reindex\(X.index\)"):
        make().fit(frame, y)
    model = make().fit(frame, y.reindex(frame.index))
    with pytest.warns(InputWarning, match="another order"):
        model.score(frame, y)


def test_the_default_regressor_catches_it_too():
    with pytest.warns(InputWarning, match="another order"):
        FractionalScoreClassifier().fit(pd.DataFrame(X)[::-1], VOTES)


def test_an_index_of_mere_positions_is_no_cause_for_a_warning(make, recwarn):
    make().fit(pd.DataFrame(X[5:]), VOTES[5:])
    make().fit(pd.DataFrame(X[:85], index=range(5, 90)), VOTES[:85])
    assert InputWarning not in [each.category for each in recwarn]


def test_a_refit_that_raised_leaves_no_model(make):
    model = make().fit(X, VOTES)
    with pytest.raises(InputError):
        model.fit(X, Votes([["a", "b"]] * 90), gold=["c"] * 90)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_model_of_release_1_keeps_its_clipped_probabilities():
    model = FractionalScoreClassifier(Ridge()).fit(X, np.digitize(X[:, 0], [-0.5, 0.5]))
    new = {"_skcrowd_format", "refine", "_link", "_from_release_1", "_kernel_columns"}
    old = FractionalScoreClassifier.__new__(FractionalScoreClassifier)
    old.__setstate__({k: v for k, v in model.__getstate__().items() if k not in new})
    clipped = model.predict_score(X).clip(min=0)
    assert_allclose(old.predict_proba(X), clipped / clipped.sum(axis=1, keepdims=True))
    assert clone(old).refine is False
    assert old.fit(X, model.predict(X)).predict_proba(X).min() > 0
