import json
import os
import pickle
import zipfile
from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, TweedieRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    RadiusNeighborsRegressor,
)
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC, SVR, LinearSVR
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators

import skcrowd
from skcrowd import FractionalScoreClassifier, SoftLabelClassifier
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import load_model, save_model
from skcrowd.io._models import ModelFile, model_bytes, read_model_file
from skcrowd.io._models._estimators import _BY_MODULE, is_listed
from skcrowd.metrics import BoundScorer, agreement_scorer

pytestmark = pytest.mark.sklearn
X = np.random.default_rng(0).normal(size=(60, 3))
VOTES = make_crowd(X.argmax(axis=1), 5, accuracy=0.9, random_state=0)


@pytest.mark.parametrize(
    "name", [n for n in skcrowd.__all__ if hasattr(getattr(skcrowd, n), "fit")]
)
def test_every_estimator_comes_back_whole(name, tmp_path):
    kind = getattr(skcrowd, name)
    if hasattr(kind, "align"):
        data, model = VOTES, kind().fit(VOTES)
    elif name == "InducingPointRegressor":
        data, model = X, kind().fit(X, X[:, 0])
    else:
        inner = LogisticRegression() if name == "SoftLabelClassifier" else None
        model = kind(inner, aggregator=skcrowd.CalibratedAggregator(), refine=True)
        data, model = X, model.fit(X, VOTES)
    save_model({"question": model}, tmp_path / "model")
    loaded = load_model(tmp_path / "model")["question"]
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    assert_array_equal(getattr(loaded, method)(data), getattr(model, method)(data))


def histogram_boosting():
    return ensemble.HistGradientBoostingClassifier(
        max_iter=1, categorical_features=[0], min_samples_leaf=2
    )


CODED = np.c_[X.argmax(axis=1), X]
MODELS = {
    "forest": SoftLabelClassifier(ensemble.RandomForestClassifier(2)),
    "boosting": SoftLabelClassifier(
        ensemble.GradientBoostingClassifier(n_estimators=2)
    ),
    "histograms": SoftLabelClassifier(histogram_boosting()),
    "calibrated": SoftLabelClassifier(CalibratedClassifierCV(RidgeClassifier(), cv=2)),
    "one against the rest": SoftLabelClassifier(
        OneVsRestClassifier(LogisticRegression(class_weight="balanced"))
    ),
    "network": FractionalScoreClassifier(MLPRegressor(hidden_layer_sizes=2, tol=9)),
    "neighbours": FractionalScoreClassifier(KNeighborsRegressor(leaf_size=5)),
    "linear SVM": FractionalScoreClassifier(LinearSVR(tol=1)),
    "tweedie": FractionalScoreClassifier(TweedieRegressor()),
    "search": GridSearchCV(
        SoftLabelClassifier(DecisionTreeClassifier()),
        {"estimator__max_depth": range(1, 2)},
        scoring={"a": BoundScorer(key="agreement"), "b": agreement_scorer},
        refit="a",
        cv=KFold(2),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_scikit_learns_models_open_with_no_trust(name, tmp_path):
    model = MODELS[name].fit(CODED, VOTES)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(CODED), model.predict_proba(CODED))


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (os.getenv, "os.getenv"),
        (model_bytes, "skcrowd.io._models._file.model_bytes"),
        (partial(agreement_scorer, None), "functools.partial"),
    ],
)
def test_saving_and_opening_both_name_what_needs_trust(function, name, tmp_path):
    model = make_pipeline(
        FunctionTransformer(function), skcrowd.MajorityVote().fit(VOTES)
    )
    with pytest.warns(InputWarning, match=rf"trusted=\['{name}'\]"):
        save_model(model, tmp_path / "model")
    for trusted in ([], f"not {name}"):
        with pytest.raises(InputError, match=f"could run code.*{name}"):
            load_model(tmp_path / "model", trusted=trusted)
    save_model(model, tmp_path / "model", trusted=[name])
    assert len(load_model(tmp_path / "model", trusted=[name])) == 2


@pytest.mark.parametrize("step", [SVC(), SVR(), KMeans(2), RadiusNeighborsRegressor(9)])
def test_a_type_whose_arrays_are_not_checked_needs_trust(step, tmp_path):
    model = make_pipeline(FunctionTransformer(), step).fit(X, 1.0 * X.argmax(axis=1))
    name = f"{type(step).__module__}.{type(step).__name__}"
    with pytest.warns(InputWarning, match=name):
        save_model(model, tmp_path / "model")
    with pytest.raises(InputError, match=f"cannot be checked.*{name}"):
        load_model(tmp_path / "model")
    loaded = load_model(tmp_path / "model", trusted=[name])
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_every_listed_estimator_exists():
    found = {n for n, kind in all_estimators() if is_listed(f"{kind.__module__}.{n}")}
    assert found == set(" ".join(_BY_MODULE.values()).split())


def test_metadata_requests_are_kept(tmp_path):
    with config_context(enable_metadata_routing=True):
        model = SoftLabelClassifier(LogisticRegression()).set_fit_request(gold=True)
        save_model(model.fit(X, VOTES), tmp_path / "model")
        loaded = load_model(tmp_path / "model")
        assert loaded.get_metadata_routing().consumes("fit", ["gold"])


def test_what_could_never_open_is_not_written(tmp_path):
    with pytest.raises(InputError, match=r"cannot be stored.*lambda"):
        save_model(FunctionTransformer(lambda X: X), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def open_damaged(model, path, edit=None):
    """Write a model with no check, perhaps editing the nodes of its schema."""
    data = BytesIO(model_bytes(ModelFile({"": model})))
    with zipfile.ZipFile(data) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name == "schema.json":
                content = json.dumps(json.loads(content, object_hook=edit))
            new.writestr(name, content)
    return load_model(path)


def set_node(estimator, field, value):
    state = estimator.tree_.__getstate__()
    state["nodes"] = state["nodes"].copy()
    state["nodes"][field][0] = value
    estimator.tree_.__setstate__(state | {"values": state["values"].copy()})


def set_predictor(model, field, value):
    model._predictors[0][0].nodes[field][0] = value


def set_neighbours(model, field, value):
    _, order, nodes, _ = model._tree.get_arrays()
    (order if field is None else nodes[field])[-1] = value


def narrower_tree(model):
    model.estimators_[0, 0] = type(model.estimators_[0, 0])().fit(X[:, :1], X[:, 0])


DAMAGE = {
    DecisionTreeClassifier: [
        lambda m: set_node(m, "left_child", 10**9),
        lambda m: set_node(m, "right_child", -1),
        lambda m: set_node(m, "left_child", 0),
        lambda m: set_node(m, "feature", 4),
        lambda m: set_node(m, "feature", -(10**9)),
        lambda m: setattr(m.tree_, "max_depth", 0),
        lambda m: setattr(m.tree_, "node_count", 0),
        lambda m: setattr(m, "n_features_in_", 1),
        lambda m: delattr(m, "n_features_in_"),
        lambda m: setattr(m, "_validate_X_predict", np.add),
        lambda m: setattr(m, "other", Pipeline([("bare", m.tree_)])),
    ],
    partial(ensemble.RandomForestClassifier, 2): [
        lambda m: set_node(m.estimators_[1], "right_child", 10**9)
    ],
    partial(ensemble.GradientBoostingClassifier, n_estimators=1): [
        lambda m: set_node(m.estimators_[0, 2], "feature", 10**9),
        lambda m: setattr(m, "estimators_", np.tile(m.estimators_, 2)),
        lambda m: m.init_.fit(X, X[:, 0] > 0),
        narrower_tree,
    ],
    histogram_boosting: [
        lambda m: set_predictor(m, "left", 10**9),
        lambda m: set_predictor(m, "right", 0),
        lambda m: set_predictor(m, "feature_idx", 10**9),
        lambda m: set_predictor(m, "feature_idx", 1),
        lambda m: set_predictor(m, "bitset_idx", 10**9),
        lambda m: m._preprocessor.transformers_[1][2].fill(False),
        lambda m: m._bin_mapper.is_categorical_.fill(0),
        lambda m: setattr(m, "_in_fit", True),
        lambda m: setattr(m, "n_trees_per_iteration_", 4),
    ],
    partial(KNeighborsRegressor, leaf_size=5): [
        lambda m: set_neighbours(m, None, 10**9),
        lambda m: set_neighbours(m, "idx_end", 10**9),
        lambda m: set_neighbours(m, "is_leaf", 0),
    ],
    partial(KNeighborsClassifier, algorithm="brute"): [
        lambda m: m._y.fill(3),
        lambda m: setattr(m, "_fit_X", X),
        lambda m: setattr(m, "n_samples_fit_", 99),
        lambda m: m.effective_metric_params_.update(V=np.ones(1)),
    ],
    OneHotEncoder: [lambda m: setattr(m, "_n_features_outs", [1, 1, 1, 1])],
}


@pytest.mark.parametrize(
    ("make", "damage"), [(make, each) for make in DAMAGE for each in DAMAGE[make]]
)
def test_damaged_trees_are_refused(make, damage, tmp_path):
    damage(model := make().fit(CODED, X.argmax(axis=1)))
    with pytest.raises(InputError, match="model is damaged: "):
        open_damaged(model, tmp_path / "model")


def test_a_word_whose_column_is_outside_is_refused(tmp_path):
    model = TfidfVectorizer().fit(["one two"])
    model.vocabulary_["two"] = -1
    with pytest.raises(InputError, match="a word has no column"):
        open_damaged(model, tmp_path / "model")


@pytest.mark.parametrize("drop", [None, "first", "if_binary"])
@pytest.mark.parametrize("most", [None, 1, 2])
def test_a_sound_encoder_passes_the_check(drop, most, tmp_path):
    cells = np.c_[X.argmax(axis=1), X[:, 0] > 0]
    model = OneHotEncoder(drop=drop, max_categories=most).fit(cells)
    loaded = open_damaged(model, tmp_path / "model")
    assert (loaded.transform(cells) != model.transform(cells)).nnz == 0


def test_a_sparse_matrix_that_points_outside_is_refused(tmp_path):
    model = KNeighborsRegressor().fit(sparse.csr_matrix(X), X[:, 0])
    model._fit_X.indices[0] = 10**9
    with pytest.raises(InputError, match="damaged"):
        open_damaged(model, tmp_path / "model")


@pytest.mark.parametrize(
    ("new_id", "message"), [({"__id__": 1}, "its outputs"), ({}, "share an id")]
)
def test_a_trees_arguments_are_checked_before_it_is_built(new_id, message, tmp_path):
    def edit(node):
        if node.get("__loader__") == "TreeNode":
            node["__reduce__"]["args"]["content"][2] |= {"content": "999999", **new_id}
        return node

    model = DecisionTreeClassifier().fit(X, X.argmax(axis=1))
    with pytest.raises(InputError, match=message):
        open_damaged(model, tmp_path / "model", edit)


def test_a_scorer_is_never_called_in_loading(tmp_path):
    def edit(node):
        if node.get("__class__") == "range":
            node |= {"__class__": "agreement_scorer"}
            node |= {"__module__": agreement_scorer.__module__}
        return node

    with pytest.raises(InputError, match="would call"):
        open_damaged(range(3), tmp_path / "model", edit)


FRAME = pd.DataFrame(
    {
        "size": X[:, 0],
        "zip": ["07", "x", "8"] * 20,
        "note": ["12 34", "", "56 12", "78"] * 15,
        "is new": X[:, 1] > 0,
    }
)
BY_COLUMN = make_column_transformer(
    (OneHotEncoder(), ["zip"]), (TfidfVectorizer(), "note"), remainder="passthrough"
)


@pytest.mark.filterwarnings("ignore:(?s).*remainder:FutureWarning")
@pytest.mark.parametrize(
    ("first", "features"),
    [
        (BY_COLUMN, FRAME),
        (TfidfVectorizer(), FRAME["note"]),
        (FunctionTransformer(), X),
    ],
)
def test_a_pipeline_from_python_takes_cells_of_text(first, features, tmp_path):
    model = make_pipeline(first, SoftLabelClassifier(LogisticRegression()))
    save_model(model.fit(features, VOTES), tmp_path / "model")
    saved = read_model_file(tmp_path / "model").classifier()
    cells = pd.DataFrame(features).astype(str).rename(columns=str)[::3]
    found = saved.predict_proba(saved.features(cells))
    assert_allclose(found, model.predict_proba(features[::3]))
    assert_array_equal(saved.aggregator.classes_, VOTES.classes)
    with pytest.raises(InputError, match="but the features have 'a', 'b'"):
        saved.features(pd.DataFrame({"a": ["1"], "b": ["2"]}))


def test_an_aggregator_is_no_classifier():
    assert ModelFile({"": skcrowd.MajorityVote()}).classifier() is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(skcrowd.MajorityVote()), "not a skcrowd model"),
        (skops.io.dumps([1]), "not a skcrowd model"),
        (skops.io.dumps({"format": 99}), "format 99.*Upgrade"),
    ],
    ids=["a pickle", "other data", "a later format"],
)
def test_other_files_get_a_reason(content, message, tmp_path):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model")
