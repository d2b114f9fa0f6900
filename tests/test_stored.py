"""What users stored with a release opens in every later one.

Each file in `stored/` was written by `snapshot` on the scikit-learn version in its
name. Add a file when a pickled class changes, and never rewrite one.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose

import skcrowd
from skcrowd.bounds import label_error_bound
from skcrowd.datasets import make_crowd

FILES = sorted((Path(__file__).parent / "stored").glob("*.pickle"))


def snapshot():
    X = np.random.default_rng(0).normal(size=(30, 2))
    votes = make_crowd(np.where(X[:, 0] > 0, "yes", "no"), 5, random_state=0)
    aggregators = [
        skcrowd.MajorityVote(),
        skcrowd.WeightedMajorityVote(),
        skcrowd.OracleMAP(),
        skcrowd.DawidSkeneAggregator(),
        skcrowd.CalibratedAggregator(),
    ]
    classifiers = [
        skcrowd.FractionalScoreClassifier(regressor, aggregator=aggregators[3])
        for regressor in (None, skcrowd.InducingPointRegressor(n_inducing=10))
    ]
    return {
        "X": X,
        "votes": votes,
        "long": [column.tolist() for column in votes.to_long()],
        "aggregators": [(a.fit(votes), a.predict_proba(votes)) for a in aggregators],
        "classifiers": [
            (c.fit(X, votes), c.predict_score(X, True)) for c in classifiers
        ],
    }


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_released_pickle_works(path):
    if not path.stem.endswith(f"sklearn-{sklearn.__version__}"):
        pytest.skip("written on another version of scikit-learn")
    stored = pickle.loads(path.read_bytes())
    votes = stored["votes"]
    assert [column.tolist() for column in votes.to_long()] == stored["long"]
    for aggregator, proba in stored["aggregators"]:
        assert_allclose(aggregator.predict_proba(votes), proba)
        assert 0 < label_error_bound(aggregator, votes).upper <= 1
        if hasattr(aggregator, "partial_fit"):
            assert aggregator.partial_fit(votes).n_features_in_ == 5
    for classifier, expected in stored["classifiers"]:
        assert_allclose(
            classifier.predict_score(stored["X"], True), expected, atol=1e-8
        )
