import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from skcrowd import SoftLabelClassifier, Votes
from skcrowd._classifier._soft_label import weighted_copies
from skcrowd.datasets import make_crowd

pytestmark = pytest.mark.sklearn

X, TRUTH = load_iris(return_X_y=True)
X = X - X.mean(axis=0)
VOTES = make_crowd(TRUTH, accuracy=[0.8] * 3, random_state=0)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(with_mean=False), LogisticRegression()),
    ],
)
def test_scikit_learn_checks(estimator):
    check_estimator(SoftLabelClassifier(estimator), on_skip=None)


@pytest.mark.parametrize("routing", [False, True])
def test_a_weight_counts_as_repeats_in_every_step_of_a_pipeline(routing):
    steps = "passthrough", make_pipeline(StandardScaler()), LogisticRegression(tol=1e-9)
    model, weights = SoftLabelClassifier(make_pipeline(*steps)), 1 + 3 * (TRUTH == 0)
    rows, scores = np.repeat(np.arange(150), weights), expit(X[:, 0])
    expected = model.fit(X[rows], scores[rows]).predict_proba(X)
    with sklearn.config_context(enable_metadata_routing=routing):
        model.fit(X, scores, sample_weight=weights)
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("container", [np.asarray, sparse.coo_array])
def test_logistic_regression_minimizes_the_weighted_cross_entropy(container):
    scores, weights = np.random.default_rng(0).uniform(0.1, 0.9, (2, 150))

    def loss(coef):
        p = expit(X @ coef)
        entropy = -scores * np.log(p) - (1 - scores) * np.log1p(-p)
        return weights @ entropy + coef @ coef / 2

    model = SoftLabelClassifier(LogisticRegression(fit_intercept=False, tol=1e-9))
    model.fit(container(X), scores, sample_weight=weights)
    expected = optimize.minimize(loss, np.zeros(4)).x
    assert_allclose(model.estimator_.coef_[0], expected, atol=1e-4)


@pytest.mark.parametrize("routing", [False, True])
def test_a_pipeline_scales_each_item_once_and_weighs_its_last_step(routing, tmp_path):
    inner = make_pipeline(
        StandardScaler(), make_pipeline(LogisticRegression()), memory=str(tmp_path)
    )
    with sklearn.config_context(enable_metadata_routing=routing):
        found = SoftLabelClassifier(inner).fit(X, VOTES).predict_proba(X)
    scaled = StandardScaler().fit_transform(X)
    expected = SoftLabelClassifier(LogisticRegression()).fit(scaled, VOTES)
    assert_allclose(found, expected.predict_proba(scaled))


def test_sharp_scores_do_not_multiply_the_rows():
    proba = np.eye(50) * 0.9 + 0.1 / 50
    proba[0] = [0.6, 0.4] + [0] * 48
    copies = weighted_copies(proba)
    assert copies.rows.tolist() == [0, *range(50)]
    assert_allclose(copies.weights, [0.6, 0.4] + [1] * 49)


@pytest.mark.parametrize(
    "order", [["low", "mid", "high"], ["low", "high"], [2.5, 1.5, 0.5]], ids=str
)
def test_columns_follow_the_order_of_the_votes_classes(order):
    truth = np.array(order)[TRUTH % len(order)]
    votes = Votes(np.column_stack([truth, truth]), order=order)
    model = SoftLabelClassifier(LogisticRegression()).fit(X, votes)
    labels, values = model.predict(X), model.decision_function(X)
    assert model.classes_.tolist() == order
    assert np.mean(labels == truth) > 0.7
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], labels)
    best = values.argmax(axis=1) if values.ndim == 2 else (values > 0).astype(int)
    assert_array_equal(model.classes_[best], labels)


def test_a_class_that_nobody_voted_for_keeps_its_column():
    votes = Votes(np.c_[TRUTH, TRUTH] * 2, classes=[0, 1, 2, 4])
    model = SoftLabelClassifier(GaussianNB()).fit(X, votes)
    assert_allclose(model.predict_proba(X).mean(0), [1 / 3, 0, 1 / 3, 1 / 3], atol=0.01)


def test_values_for_pairs_of_classes_do_not_pass_for_those_of_classes():
    model = SoftLabelClassifier(SVC(decision_function_shape="ovo")).fit(X, VOTES)
    with pytest.raises(ValueError, match="pairs of classes"):
        model.decision_function(X)


def test_an_item_of_no_weight_keeps_its_votes_or_gold():
    model = SoftLabelClassifier(GaussianNB(), refine=True, random_state=0)
    model.fit(X, VOTES, gold=[2] + [None] * 149, sample_weight=[0, 0] + [1] * 148)
    assert model.refined_
    assert_array_equal(model.label_proba_[0], [0, 0, 1])
    assert_allclose(model.label_proba_[1], VOTES.class_counts()[1] / 3)


def test_class_weights_name_the_users_labels():
    tree = DecisionTreeClassifier(class_weight={"a": 1, "b": 9})
    model = SoftLabelClassifier(tree).fit([[0]], Votes([list("aab")]))
    assert model.predict([[0]]).tolist() == ["b"]


BALANCED = LogisticRegression(class_weight="balanced", tol=1e-8)
# Every item has a row for each class, so only the weights tell the classes apart.
FLAT, RARE = np.zeros((40, 1)), Votes([list("aaaab")] * 40)


@pytest.mark.parametrize(
    "estimator",
    [
        BALANCED,
        DecisionTreeClassifier(class_weight="balanced"),
        HistGradientBoostingClassifier(class_weight="balanced", max_iter=1),
        make_pipeline(StandardScaler(), BALANCED),
        OneVsRestClassifier(BALANCED),
        VotingClassifier([("a", make_pipeline(BALANCED))], voting="soft"),
        GridSearchCV(BALANCED, {"C": [1]}, cv=2),
    ],
)
def test_balanced_classes_have_the_same_total_weight(estimator):
    model = SoftLabelClassifier(estimator).fit(FLAT, RARE)
    assert_allclose(model.predict_proba(FLAT), 0.5, atol=1e-3)


def test_on_hard_labels_balancing_is_scikit_learns():
    found = SoftLabelClassifier(BALANCED).fit(X[30:], TRUTH[30:]).predict_proba(X)
    expected = sklearn.clone(BALANCED).fit(X[30:], TRUTH[30:]).predict_proba(X)
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        CalibratedClassifierCV(LogisticRegression(), cv=2),
        CalibratedClassifierCV(make_pipeline(StandardScaler(), SVC()), cv=2),
        VotingClassifier([("a", LogisticRegression())], voting="soft"),
        OneVsRestClassifier(LogisticRegression()),
        GridSearchCV(
            OneVsRestClassifier(LogisticRegression()), {}, cv=2, scoring="neg_log_loss"
        ),
    ],
)
def test_the_weights_reach_the_inside_of_a_meta_estimator(estimator, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        proba = SoftLabelClassifier(estimator).fit(FLAT, RARE).predict_proba(FLAT)
    assert_allclose(proba[:, 1], 0.2, atol=0.04)


@pytest.mark.parametrize(
    "estimator", [OneVsOneClassifier(SVC()), AdaBoostClassifier(n_estimators=3)]
)
def test_routing_changes_nothing(estimator):
    model = SoftLabelClassifier(estimator, random_state=0)
    expected = model.fit(X, VOTES).decision_function(X)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(model.fit(X, VOTES).decision_function(X), expected)


def test_it_has_the_methods_of_its_estimator_and_refines_without_probabilities():
    model = SoftLabelClassifier(RidgeClassifier(), refine=True, random_state=0)
    assert not hasattr(model, "predict_proba")
    assert not hasattr(SoftLabelClassifier(GaussianNB()), "decision_function")
    assert model.fit(X, VOTES).refined_


@pytest.mark.parametrize(
    ("estimator", "weights", "error", "message"),
    [
        (Ridge(), None, TypeError, "regressor goes in FractionalScoreClassifier"),
        (make_pipeline(KNeighborsClassifier()), None, TypeError, "no sample_weight"),
        (OneVsRestClassifier(KNeighborsClassifier()), None, TypeError, "KNeighbors"),
        (GaussianNB(), [1, 2], ValueError, "each of the 150 rows"),
        (GaussianNB(), [-1] * 150, ValueError, "Negative"),
        (GaussianNB(), [0] * 150, ValueError, "zero for every item"),
    ],
)
def test_bad_input(estimator, weights, error, message):
    with pytest.raises(error, match=message):
        SoftLabelClassifier(estimator).fit(X, VOTES, sample_weight=weights)
