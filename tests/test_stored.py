"""What users stored with a release opens in every later one.

Each file in `stored/` was written by a release, on the scikit-learn version in its
name; `stored/snapshot.py` writes the wide ones. Add files for a new format, and never
rewrite one.
"""

import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skcrowd import CalibratedAggregator, Job
from skcrowd._cli import main
from skcrowd.bounds import label_error_bound
from skcrowd.diagnostics import worker_table
from skcrowd.io import load_model, read_votes
from skcrowd.io._models._hashing import HashedVocabulary

pytestmark = pytest.mark.sklearn


def load(name):
    path = Path(__file__).parent / f"stored/{name}-sklearn-{sklearn.__version__}.pickle"
    # CI sets this where it pins scikit-learn, so that there a missing file fails.
    if not path.exists() and not os.environ.get("SKCROWD_PINNED"):
        pytest.skip("written on another version of scikit-learn")
    return pickle.loads(path.read_bytes())


@pytest.fixture(params=[f"format-{number}-wide" for number in (1, 2, 3, 4)])
def stored(request):
    return load(request.param)


def test_two_class_estimators_predict_and_go_on_learning():
    stored = load("format-1")
    votes = stored["votes"]
    assert [column.tolist() for column in votes.to_long()] == stored["long"]
    for aggregator, proba in stored["aggregators"]:
        assert_allclose(aggregator.predict_proba(votes), proba)
        if hasattr(aggregator, "partial_fit"):
            assert aggregator.partial_fit(votes).n_features_in_ == 5
    for classifier, expected in stored["classifiers"]:
        assert_allclose(
            classifier.predict_score(stored["X"], True), expected, atol=1e-8
        )


def test_estimators_predict_as_they_did_even_when_stored_again(stored):
    for estimator, data, proba, labels in stored["estimators"]:
        for each in (estimator, pickle.loads(pickle.dumps(estimator))):
            assert_allclose(each.predict_proba(data), proba, atol=1e-8)
            assert_array_equal(each.predict(data), labels)


def test_estimators_print_and_clone(stored):
    for estimator, *_ in stored["estimators"]:
        assert repr(clone(estimator)) == repr(estimator)
        assert clone(estimator).get_params().keys() == estimator.get_params().keys()


@pytest.mark.parametrize("number", [1, 2, 3])
def test_an_aggregator_stored_with_removed_parameters_refits(number):
    stored = load(f"format-{number}-wide")
    aggregator, votes = stored["estimators"][4][0], stored["votes"]
    assert aggregator.n_init == 1  # the pickle holds it, and nothing reads it
    assert not {"n_init", "random_state"} & aggregator.get_params().keys()
    fresh = CalibratedAggregator(**aggregator.get_params())
    expected = fresh.fit(votes).predict_proba(votes)
    for each in (clone(aggregator), aggregator):
        assert_allclose(each.fit(votes).predict_proba(votes), expected)


def test_a_search_still_scores(stored):
    search, X, _, labels = stored["estimators"][-1]
    votes = stored["votes"]
    agreement = np.mean(votes.to_long()[2].reshape(-1, 5) == labels[:, None])
    assert search.score(X, votes) == pytest.approx(agreement)


def test_aggregators_give_the_bounds_that_they_gave(stored):
    votes = stored["votes"]
    pairs = zip(stored["estimators"][:5], stored["results"][:5], strict=True)
    for (aggregator, *_), expected in pairs:
        found = label_error_bound(aggregator, votes, method="chernoff")
        assert found.upper == pytest.approx(expected.upper)
        assert_allclose(found.item_upper, expected.item_upper)
        assert aggregator.confusion_matrices_.shape == (5, 3, 3)
        assert worker_table(aggregator, votes)["n_votes"].tolist() == [45] * 5


def test_results_open_whole(stored):
    *_, audit, rule, scorer, vote_file = stored["results"][:9]
    assert "at most 21.7%" in str(audit)
    assert rule.upper(0.05, 300) == pytest.approx(0.189098, abs=1e-6)
    assert (scorer.delta, scorer.key) == (0.1, "agreement")
    assert vote_file.votes.to_long()[2].tolist() == ["cat", "cat", "dog"]
    assert vote_file.gold.tolist() == ["cat", None]
    assert (vote_file.format, vote_file.dropped) == ("long", {"no label": 1})
    for result in stored["results"]:
        assert type(result).__name__ in repr(result)
    for display in stored["results"][9:]:
        assert display.plot(Figure().subplots()).ax_.has_data()


@pytest.mark.parametrize("number", [3, 4])
def test_a_leaderboard_marks_and_a_jobs_result_open_whole(number, tmp_path):
    stored = load(f"format-{number}-wide")
    model, comparisons, proba = stored["ranking"]
    assert_allclose(model.predict_proba(comparisons), proba)
    assert len(model.judges_) == stored["marks"].votes_.shape[1] == 3
    result = stored["job"]
    assert (len(result.labels), result.summary["n_known"]) == (45, 5)
    assert "Read 225 votes" in str(result)
    result.write(tmp_path / "labels.csv", model=tmp_path / "m")
    again = Job(stored["votes"], model=tmp_path / "m").run()
    assert_array_equal(again.labels["label"], result.labels["label"])


@pytest.mark.parametrize("name", ["format-2", "format-3", "format-4"])
def test_a_saved_model_gives_the_labels_that_it_gave(name, tmp_path):
    """The model and the labels are those of the labelling walk-through."""
    stored, data = (
        Path(__file__).parent / "stored",
        Path(__file__).parents[1] / "doc/examples/data",
    )
    weeks = [data / "tickets.csv", data / "tickets_next_week.csv"]
    flags = ["--model", stored / f"{name}.skops", "-o", tmp_path / "labels.csv"]
    assert main(["aggregate", *map(str, weeks + flags)]) == 0
    expected = pd.read_csv(stored / f"{name}-labels.csv")
    found = pd.read_csv(tmp_path / "labels.csv")[expected.columns]
    # A worker fell in the second week, so the command fits again for its items.
    pd.testing.assert_frame_equal(found[:400], expected[:400], atol=2e-6)
    model, later = load_model(stored / f"{name}.skops"), expected[400:]
    votes = read_votes(weeks[1]).votes
    assert_array_equal(model.predict(votes), later["label"])
    assert_allclose(model.predict_proba(votes).max(1), later["confidence"], atol=2e-6)


def test_words_keep_the_hashes_that_saved_classifiers_hold():
    assert [*HashedVocabulary({"refund": 0}).items()] == [("726cfc538cb9add9", 0)]
