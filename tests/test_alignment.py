"""Features and votes are lined up by id, and rows out of line are noticed."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcrowd import FractionalScoreClassifier, SoftLabelClassifier, Votes
from skcrowd._classifier._relation import is_related
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.metrics import agreement_scorer

pytestmark = pytest.mark.sklearn

RNG = np.random.default_rng(0)
X, ORDER = RNG.normal(size=(300, 2)), RNG.permutation(300)
IDS = np.array([f"q{n:03}" for n in range(300)])
ITEMS, WORKERS, LABELS = make_crowd(X[:, 0] > 0, 3, random_state=0).to_long()
VOTES = Votes.from_long(IDS[ITEMS], WORKERS, LABELS)
SHUFFLED = {"item": IDS[ORDER].tolist(), "a": X[ORDER, 0], "b": X[ORDER, 1]}
INDEXED = pd.DataFrame(SHUFFLED).set_index("item")


@pytest.fixture(params=["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def frame(request):
    library, name = request.param.split(".")
    return getattr(pytest.importorskip(library), name)(SHUFFLED)


@pytest.fixture(
    params=[
        lambda **kwargs: SoftLabelClassifier(LogisticRegression(), **kwargs),
        lambda **kwargs: FractionalScoreClassifier(Ridge(), **kwargs),
    ],
    ids=["soft", "fractional"],
)
def make(request):
    return request.param


@pytest.mark.parametrize("on", ["item", None])
def test_any_frame_is_lined_up_and_fits(frame, on, make):
    features, votes = VOTES.align_features(frame, on)
    assert type(features) is type(frame)
    found = make().fit(features, votes).predict_proba(features)
    assert_allclose(found, make().fit(X, VOTES).predict_proba(X[ORDER]), atol=1e-6)


def test_an_arrow_table_with_the_default_regressor_and_refining():
    table, votes = pa.table({"a": X[:60, 0]}), VOTES[:50].reindex(IDS[:60])
    model = FractionalScoreClassifier(refine=True).fit(table, votes)
    assert model.refined_
    assert_allclose(model.label_proba_[50:], model.predict_proba(table)[50:])


@pytest.mark.parametrize(
    ("features", "on"),
    [(INDEXED, None), (INDEXED, "item"), (sparse.csr_array(X), IDS[ORDER])],
)
def test_ids_may_be_an_index_or_stand_apart(features, on):
    same, votes = VOTES.align_features(features, on)
    assert same is features
    assert_array_equal(votes.class_counts(), VOTES.class_counts()[ORDER])


def test_numbers_match_their_text_and_lost_votes_are_counted():
    votes = Votes.from_long(["10", "7", "8"], [1, 1, 1], ["a", "b", "a"])
    with pytest.warns(InputWarning, match=r"left out: 1, such as \['8'\]"):
        _, votes = votes.align_features([[0], [0], [0]], on=[7, 9, 10])
    assert_array_equal(votes.class_counts(), [[0, 1], [0, 0], [1, 0]])


def test_a_default_index_is_not_silently_taken_for_ids():
    with pytest.warns(InputWarning, match="mere positions"):
        Votes.from_long(ITEMS, WORKERS, LABELS).align_features(pd.DataFrame(X))


@pytest.mark.parametrize(
    ("features", "on", "message"),
    [
        (X, None, "no index"),
        (X, IDS[:5], "5 ids for 300 rows"),
        (X, IDS[ORDER // 2], "repeats"),
        (INDEXED, "name", "columns are 'a', 'b'"),
        (INDEXED, "a", "None of the features' ids"),
    ],
)
def test_ids_that_cannot_be_matched(features, on, message):
    with pytest.raises(InputError, match=message):
        VOTES.align_features(features, on)


def test_a_column_of_ids_in_another_order_is_caught_even_in_a_fold(frame):
    model = SoftLabelClassifier(LogisticRegression()).fit(X, VOTES)
    model.predict = lambda X: np.ones(len(X), dtype=bool)
    with pytest.raises(InputError, match=r"Column 'item'.*another order"):
        agreement_scorer(model, frame[:60], VOTES[:60])


def test_a_pipeline_that_keeps_the_index_refuses_shuffled_rows(make):
    model = make_pipeline(StandardScaler(), make()).set_output(transform="pandas")
    with pytest.raises(InputError, match="another order"):
        model.fit(INDEXED, VOTES)
    model.fit(*VOTES.align_features(INDEXED))


@pytest.mark.parametrize("output", ["polars", None])
def test_a_pipeline_does_not_hide_shuffled_rows(make, output):
    pytest.importorskip(output or "numpy")
    model = make_pipeline(StandardScaler(), make()).set_output(transform=output)
    with pytest.warns(InputWarning, match="no relation") as caught:
        model.fit(INDEXED, VOTES)
    assert [each.category for each in caught].count(InputWarning) == 1
    model.fit(*VOTES.align_features(INDEXED))


def test_relations_are_told_from_chance():
    wide = np.c_[X[:, 0], np.random.default_rng(1).normal(size=(300, 500))]
    linear, xor = (np.eye(2)[1 * (v > 0)] for v in (X[:, 0], X[:, 0] * X[:, 1]))
    assert is_related(wide, linear)
    assert is_related(X, xor)
    orders = (np.random.default_rng(seed).permutation(300) for seed in range(1, 41))
    assert sum(is_related(X[order], linear) for order in orders) <= 4
