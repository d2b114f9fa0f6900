import os
import pickle

import numpy as np
import pytest
import skops.io
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skcrowd
from skcrowd._cli import main
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError
from skcrowd.io import _models, load_model, save_model

pytestmark = pytest.mark.sklearn
X = np.random.default_rng(0).normal(size=(60, 3))
VOTES = make_crowd(X.argmax(axis=1), 5, accuracy=0.9, random_state=0)


@pytest.mark.parametrize("name", [n for n in skcrowd.__all__ if n != "Votes"])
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


@pytest.mark.parametrize("function", [os.getenv, main, _models.model_bytes])
def test_a_file_that_names_a_function_is_refused(function, tmp_path):
    model = make_pipeline(
        FunctionTransformer(function), skcrowd.MajorityVote().fit(VOTES)
    )
    save_model(model, tmp_path / "model")
    with pytest.raises(InputError, match=f"could run code.*{function.__name__}"):
        load_model(tmp_path / "model")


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
