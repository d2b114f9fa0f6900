import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import BayesianRidge, LinearRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from skcrowd import (
    DawidSkeneAggregator,
    FractionalScoreClassifier,
    InducingPointRegressor,
    MajorityVote,
    Votes,
)
from skcrowd._classifier import _fractional
from skcrowd.datasets import make_crowd

LINE = np.arange(4.0).reshape(-1, 1)


@pytest.fixture(params=["exact", "inducing", "sparse"])
def path(request, monkeypatch):
    """Send small data down each of the default paths; returns X's container."""
    if request.param == "inducing":
        monkeypatch.setattr(_fractional, "_MAX_EXACT_ROWS", 0)
    return sparse.csr_array if request.param == "sparse" else np.asarray


def slope(n_items, n_features=3, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_items, n_features))
    return X, expit(2 * X[:, 0])


def memorizer(**params):
    return FractionalScoreClassifier(KNeighborsRegressor(1), **params)


@pytest.mark.parametrize("regressor", [None, Ridge()])
@pytest.mark.sklearn
def test_scikit_learn_checks(regressor):
    check_estimator(FractionalScoreClassifier(regressor), on_skip=None)


def test_fractional_scores_train_and_probabilities_stay_in_range():
    model = FractionalScoreClassifier().fit(LINE, [0.1, 0.3, 0.7, 0.9])
    assert_array_equal(model.predict(LINE), [0, 0, 1, 1])
    assert model.aggregator_ is None
    far = [[-50], [50]]
    assert model.predict_score(far)[1] > 1
    assert_array_equal(model.predict_proba(far), [[1, 0], [0, 1]])


@pytest.mark.parametrize(
    ("y", "aggregator", "expected"),
    [
        ([[0.1], [0.3], [0.7], [0.9]], None, [0, 0, 1, 1]),
        ([-1, -1, 1, 1], None, [-1, -1, 1, 1]),
        (list("bbaa"), None, list("bbaa")),
        ([True, True, False, False], None, [True, True, False, False]),
        (np.eye(3)[[2, 2, 0, 1]] * 0.7 + 0.1, None, [2, 2, 0, 1]),
        (
            pd.DataFrame({"y": [0.9, 0.8, 0.1, 0], "x": [0.1, 0.2, 0.9, 1]}),
            None,
            list("yyxx"),
        ),
        (
            Votes([list("aab"), list("aaa"), list("bcc"), list("bbc")]),
            None,
            list("aacb"),
        ),
        (
            [[0, -1], [0, 0], [-1, 1], [1, 1]],
            MajorityVote(missing_values=-1),
            [0, 0, 1, 1],
        ),
    ],
)
def test_every_form_of_y_predicts_in_the_users_labels(y, aggregator, expected):
    predicted = memorizer(aggregator=aggregator).fit(LINE, y).predict(LINE)
    assert_array_equal(predicted, expected)
    assert predicted.dtype == np.array(expected).dtype or predicted.dtype.kind in "OU"


def test_votes_become_shares_by_default_and_score_counts_raw_votes():
    votes = Votes([[0, 0, 0], [0, 0, 1], [0, 1, None], [1, 1, 1]])
    model = memorizer().fit(LINE, votes)
    assert_allclose(model.predict_score(LINE), [0, 1 / 3, 1 / 2, 1])
    assert model.score(LINE, votes) == pytest.approx((1 + 2 / 3 + 1 / 2 + 1) / 4)
    assert model.score(LINE, votes, [0, 1, 0, 0]) == pytest.approx(2 / 3)


def test_a_clone_of_the_aggregator_makes_the_scores():
    votes, aggregator = Votes([[0, 0], [0, 1], [1, 1], [1, 1]]), DawidSkeneAggregator()
    model = memorizer(aggregator=aggregator, temperature=1).fit(LINE, votes)
    assert not hasattr(aggregator, "classes_")
    assert_allclose(
        model.predict_proba(LINE), aggregator.fit(votes).predict_proba(votes)
    )


def test_temperature_softens_dawid_skene_unasked_and_shares_on_request():
    votes = Votes([[0] * 5, [0, 0, 0, 0, 1], [0, 1, 1, 1, 1], [1] * 5])
    shares = memorizer(temperature=2).fit(LINE, votes).predict_score(LINE)
    assert_allclose(shares, [0, 1 / 3, 2 / 3, 1])
    model = memorizer(aggregator=DawidSkeneAggregator()).fit(LINE, votes)
    roots = np.sqrt(model.aggregator_.predict_proba(votes))
    assert_allclose(model.predict_score(LINE), roots[:, 1] / roots.sum(axis=1))


def test_items_with_no_vote_are_left_out(path):
    votes = Votes([[0, 0], [None, None], [0, 1], [1, None]])
    model = FractionalScoreClassifier(random_state=0)
    expected = model.fit(path(LINE[[0, 2, 3]]), votes[[0, 2, 3]]).predict_score(LINE)
    assert_allclose(model.fit(path(LINE), votes).predict_score(LINE), expected)


@pytest.mark.parametrize(
    ("threshold", "expected"), [(0.5, [0, 0, 1, 1]), (0.25, [0, 1, 1, 1]), (1, [0] * 4)]
)
def test_a_score_at_the_threshold_is_positive(threshold, expected):
    model = memorizer(threshold=threshold).fit(LINE, [0.1, 0.25, 0.5, 0.9])
    assert_array_equal(model.predict(LINE), expected)


@pytest.mark.parametrize(
    ("scores", "label"), [([1.2, 1.5, -1], 1), ([-0.3, -0.2, -0.1], 2), ([0, 0, 0], 0)]
)
def test_the_highest_score_wins_even_outside_the_range(scores, label):
    regressor = DummyRegressor(strategy="constant", constant=scores)
    model = FractionalScoreClassifier(regressor).fit(LINE, [0, 1, 2, 2])
    proba = model.predict_proba([[0]])
    assert model.predict([[0]]) == proba.argmax() == label
    assert proba.min() > 0
    assert proba.sum() == pytest.approx(1)


def test_a_tie_of_several_classes_goes_to_the_first():
    votes = Votes([list("bc"), list("ca"), list("ab"), list("cc")])
    # A perfect fit, but for its rounding.
    model = FractionalScoreClassifier(LinearRegression()).fit(np.tri(4) / 7, votes)
    assert model.predict(np.tri(4) / 7).tolist() == list("baac")


def test_given_probabilities_come_back_without_their_zeros():
    given = np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6], [1, 0, 0], [0, 0.5, 0.5]])
    proba = memorizer().fit(LINE, given).predict_proba(LINE)
    assert_allclose(proba, given, atol=0.01)
    assert proba.min() > 0


def test_probabilities_of_several_classes_beat_the_clipped_scores():
    X, y = load_iris(return_X_y=True)
    votes = make_crowd(y[::2], accuracy=[0.8] * 3, random_state=0)
    model = FractionalScoreClassifier(random_state=0).fit(X[::2], votes)
    clipped = normalize(model.predict_score(X[1::2]).clip(min=0), "l1")
    proba = model.predict_proba(X[1::2])
    assert log_loss(y[1::2], proba) < 0.7 * log_loss(y[1::2], clipped)


def test_scores_that_are_not_finite_are_an_error():
    model = FractionalScoreClassifier(LinearRegression()).fit(LINE / 9, [0, 0, 1, 1])
    with np.errstate(over="ignore"), pytest.raises(ValueError, match="extreme values"):
        model.predict([[1e308]])


def test_scoring_in_another_coding_names_the_labels():
    model = memorizer().fit(LINE, [-1, -1, 1, 1])
    with pytest.raises(ValueError, match=r"0, 1.*-1, 1"):
        model.score(LINE, [0, 0, 1, 1])


def test_the_regressor_follows_the_size_and_kind_of_data(monkeypatch):
    monkeypatch.setattr(_fractional, "_MAX_EXACT_ROWS", 30)
    X, y = slope(31)
    fit = FractionalScoreClassifier().fit
    assert type(fit(X[:30], y[:30]).regressor_) is GaussianProcessRegressor
    assert type(fit(X, y).regressor_) is InducingPointRegressor
    assert (
        type(fit(sparse.coo_matrix(X[:30]), y[:30]).regressor_)
        is InducingPointRegressor
    )


def test_the_number_of_inducing_points_is_as_the_manual_says():
    points = map(_fractional._affordable_points, [4001, 25_000, 100_000, 10**7])
    assert list(points) == [2000, 2000, 1000, 1000]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.sklearn
def test_the_deviation_grows_away_from_the_data(path, n_classes):
    X, y = load_iris(return_X_y=True)
    model = FractionalScoreClassifier(random_state=0).fit(path(X), y % n_classes)
    X_new = path(np.repeat([X[0], X[0] + 20], 600, axis=0))  # More than one block.
    mean, std = model.predict_score(X_new, return_std=True)
    assert mean.shape == std.shape == ((1200,) if n_classes == 2 else (1200, 3))
    assert_allclose(mean, model.predict_score(X_new))
    assert 0 < 3 * std[:600].max() < std[600:].min()


def test_a_single_target_regressor_is_fitted_once_a_class():
    X, y = load_iris(return_X_y=True)
    model = FractionalScoreClassifier(BayesianRidge()).fit(X, y)
    expected = BayesianRidge().fit(X, y == 2).predict(X, return_std=True)
    assert_allclose(np.array(model.predict_score(X, True))[..., 2], expected)


def test_a_regressor_with_no_deviation_says_so():
    model = FractionalScoreClassifier(LinearRegression()).fit(LINE, [0, 0, 1, 1])
    with pytest.raises(TypeError, match="LinearRegression gives no standard deviation"):
        model.predict_score(LINE, return_std=True)


def test_item_noise_helps_when_the_number_of_votes_varies(path):
    X, probability = slope(600)
    rng = np.random.default_rng(1)
    matrix = (rng.random((200, 30)) < probability[:200, None]).astype(float)
    matrix[50:, 1:] = np.nan

    def error(item_noise):
        model = FractionalScoreClassifier(item_noise=item_noise, random_state=0)
        model.fit(path(X[:200]), Votes(matrix))
        return np.mean((model.predict_proba(X[200:])[:, 1] - probability[200:]) ** 2)

    assert error(True) < 0.8 * error(False)


def test_clumped_features_do_not_make_it_fit_the_wrong_labels():
    """Aggregators' scores lie in tight clumps, each with a few wrong labels."""
    rng = np.random.default_rng(0)
    side = np.arange(200) % 2
    X = side[:, np.newaxis] + rng.normal(0, 1e-3, (200, 2))
    model = FractionalScoreClassifier(random_state=0)
    assert_array_equal(model.fit(X, side ^ (rng.random(200) < 0.1)).predict(X), side)


AWKWARD = {
    "duplicate rows": lambda X: np.tile(X[:50], (2, 1)),
    "constant columns": lambda X: np.c_[X, np.zeros(100), np.full(100, 1e6 + 0.1)],
    "unscaled": lambda X: X * [1e-6, 1e6, 1] + [0, 0, 1e3],
    "tiny": lambda X: X * 1e-9,
    "vanishing": lambda X: X * 1e-200,
    "huge": lambda X: X * 1e200,
    "huge and vanishing": lambda X: X * [1e-300, 1e300, 1],
    "a huge constant": lambda X: np.c_[X, np.full(100, 1.1e200)],
    "one outlier": lambda X: np.where(X[3, 0] == X, 9999, X),
    "a code for unknown": lambda X: np.where(np.abs(X) < [0.08, 0, 0], -1e300, X),
    "float32": lambda X: X.astype(np.float32) + 100,
    "integers": lambda X: (10 * X).astype(np.int8),
    "more features than rows": lambda X: X @ slope(3, 400, seed=1)[0],
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_features_are_learned_with_no_warning(path, kind):
    X, y = slope(100)
    y = np.tile(y[:50], 2) if kind == "duplicate rows" else y
    X = path(AWKWARD[kind](X))
    model = FractionalScoreClassifier(random_state=0).fit(X[:70], y[:70])
    mean, std = model.predict_score(X, return_std=True)
    assert np.abs(mean - y)[70:].mean() < 0.08
    assert np.isfinite(std).all()


def test_an_outlier_in_new_rows_gives_finite_probabilities(path):
    X, y = load_iris(return_X_y=True)
    model = FractionalScoreClassifier(random_state=0).fit(path(X[::3]), y[::3])
    proba = model.predict_proba(path(np.diag([1e307, -1e307, 1e160, 9999])))
    assert_allclose(proba.sum(axis=1), 1)


@pytest.mark.parametrize("score", [0.0, 0.3, 0.5, 1.0])
def test_constant_scores(path, score):
    X = path(slope(30)[0])
    model = FractionalScoreClassifier().fit(X, np.full(30, score))
    assert_allclose(model.predict_score(X), score, atol=1e-12)
    assert_array_equal(model.predict(X), score >= 0.5)


def test_identical_rows_predict_the_mean_score(path):
    X, y = path(np.full((30, 2), 0.1)), slope(30)[1]
    model = FractionalScoreClassifier().fit(X, y)
    assert_allclose(model.predict_score(X), y.mean(), atol=1e-6)


def test_nan_features_get_the_usual_error_unless_the_regressor_takes_them(path):
    X, y = slope(80)
    X[0, 1] = np.nan
    with pytest.raises(ValueError, match="Input X contains NaN"):
        FractionalScoreClassifier().fit(path(X), y)
    model = FractionalScoreClassifier(HistGradientBoostingRegressor(max_iter=10))
    assert model.fit(X, y).score(X, y > 0.5) > 0.9


@pytest.mark.parametrize("regressor", [None, make_pipeline(ExtraTreesRegressor(3))])
def test_the_seed_fixes_the_fit(regressor, monkeypatch):
    monkeypatch.setattr("skcrowd._gp._tuning._SAMPLE_ROWS", 30)
    X, y = slope(100)
    first, again, other = (
        FractionalScoreClassifier(regressor, random_state=seed)
        .fit(X[:70], y[:70])
        .predict_score(X[70:])
        for seed in [0, 0, 1]
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_progress_is_printed_only_on_request(path, capsys):
    X, y = slope(30)
    FractionalScoreClassifier().fit(path(X), y)
    assert not capsys.readouterr().out
    FractionalScoreClassifier(verbose=1).fit(path(X), y)
    assert capsys.readouterr().out.splitlines()[-1].endswith(" 30 rows")


@pytest.mark.parametrize(
    ("params", "y", "error", "message"),
    [
        ({"threshold": 50}, [0, 0, 1, 1], ValueError, "threshold must be"),
        ({"temperature": 0}, [0, 0, 1, 1], ValueError, "temperature must be"),
        ({"item_noise": "no"}, [0, 0, 1, 1], ValueError, "item_noise must be"),
        ({"aggregator": "majority"}, [0, 0, 1, 1], TypeError, "aggregator must be"),
        ({"regressor": MajorityVote()}, [0, 0, 1, 1], TypeError, "goes in aggregator="),
        ({"regressor": SVC()}, [0, 0, 1, 1], TypeError, "use SoftLabelClassifier"),
        ({"refine": "yes"}, [0, 0, 1, 1], ValueError, "refine must be"),
        ({}, Votes([[0, 1], [1, 1]]), ValueError, "4 and 2.*align_features"),
        ({}, Votes([[0, 1]] + [[None] * 2] * 4)[1:], ValueError, "[Nn]o vote"),
        ({}, [0.5, 1.5, 2.5, 3.5], ValueError, "continuous"),
        ({}, [0.5, 0.1, np.inf, 0.3], ValueError, "inf"),
        ({}, [[0, 1], [1, 1], [0, 0], [1, 1]], ValueError, "pass Votes"),
    ],
)
def test_bad_input(params, y, error, message):
    with pytest.raises(error, match=message):
        FractionalScoreClassifier(**params).fit(LINE, y)
