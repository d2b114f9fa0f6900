import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB

from skcrowd import DawidSkeneAggregator, FractionalScoreClassifier, SoftLabelClassifier
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import CrowdWarning, InputError, InputWarning
from skcrowd.metrics import compare_models
from skcrowd.metrics._compare import Correctness, _intervals

pytestmark = pytest.mark.sklearn

X = np.random.default_rng(0).normal(size=(300, 2))
TRUTH = np.where(X[:, 0] + X[:, 1] ** 2 > 1, "yes", "no")
VOTES = make_crowd(TRUTH, 5, random_state=0)
GOLD = np.where(np.arange(300) % 3 == 0, TRUTH, None)
MODELS = {
    "flat": FractionalScoreClassifier(Ridge(1e9)),
    "bayes": SoftLabelClassifier(GaussianNB()),
}


class Says(ClassifierMixin, BaseEstimator):
    def __init__(self, label):
        self.label = label

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.label)


def test_without_gold_it_averages_the_posterior_of_out_of_fold_predictions():
    table = compare_models(MODELS, X, VOTES, cv=KFold(3))
    labels = cross_val_predict(MODELS["bayes"], X, VOTES, cv=KFold(3))
    is_chosen = labels[:, None] == VOTES.classes
    posterior = DawidSkeneAggregator().fit(VOTES).predict_proba(VOTES)[is_chosen]
    limits = stats.ttest_1samp(posterior, 0).confidence_interval(1 - 0.05 / 2)
    agreement = VOTES.class_counts()[is_chosen].mean() / 5
    assert list(table.index) == ["bayes", "flat"]
    assert table.loc["bayes"].to_dict() == pytest.approx(
        {"agreement": agreement, "accuracy": posterior.mean(), "certified": False}
        | {"lower": limits.low, "upper": limits.high}
        | {"gap": 0, "gap_lower": 0, "gap_upper": 0}
    )
    assert table.loc["flat", "gap"] == table["accuracy"].diff().iloc[1]
    assert table.loc["flat", "gap_upper"] < 0


def test_gold_corrects_a_biased_crowd_and_reaches_no_fit():
    lenient = make_crowd(np.where(X[:, 0] > -0.5, "yes", TRUTH), 5, random_state=0)
    models = {"yes": Says("yes"), **MODELS}
    plain = compare_models(models, X, lenient)
    checked = compare_models(models, X, lenient, gold=GOLD)
    share = np.mean(TRUTH == "yes")
    assert checked.loc["yes", "lower"] < share < checked.loc["yes", "upper"]
    assert checked.loc["yes", "upper"] < plain.loc["yes", "lower"]
    assert checked["certified"].all()
    assert_allclose(checked["agreement"], plain["agreement"][checked.index])


def test_with_all_rows_checked_only_the_source_of_the_items_is_in_doubt():
    arguments = {"yes": Says("yes")}, X, VOTES
    exact = compare_models(*arguments, gold=TRUTH)
    assert_allclose(exact[["lower", "accuracy", "upper"]], np.mean(TRUTH == "yes"))
    wider = compare_models(*arguments, gold=TRUTH, generalize=True)
    assert (wider["upper"] - wider["lower"]).item() > 0.1


def test_the_intervals_allow_for_picking_the_best_of_equals():
    rng, n_missed = np.random.default_rng(0), np.zeros(2)
    for _ in range(25):
        chance = rng.beta(1, 0.5, (4, 600))
        right = rng.random(chance.shape) < chance
        checked = np.where(np.arange(600) < 100, right, np.nan)
        found = _intervals(list(map(Correctness, chance, checked)), 0.1, False)
        true = right.mean(axis=1)
        gaps = true - [[true.max()], [true[found["accuracy"].argmax()]]]
        n_missed += [
            ((true < found["lower"]) | (true > found["upper"])).any(),
            ((gaps < found["gap_lower"]) | (gaps > found["gap_upper"])).any(),
        ]
    assert (n_missed <= stats.binom.ppf(0.95, 25, 0.1)).all()


def test_a_sample_of_hard_items_certifies_nothing():
    is_split = np.ptp(VOTES.class_counts(), axis=1) == 1
    with pytest.warns(CrowdWarning, match="Nothing is certified"):
        table = compare_models(MODELS, X, VOTES, gold=np.where(is_split, TRUTH, None))
    assert not table["certified"].any()


def test_hard_labels_are_not_taken_for_gold():
    assert not compare_models(MODELS, X, TRUTH)["certified"].any()


def test_a_search_gives_its_candidates():
    search = GridSearchCV(MODELS["flat"], {"regressor__alpha": [1e9, 1]}, cv=2)
    found = compare_models(search.fit(X, VOTES), X, VOTES)
    models = {
        f"regressor__alpha={alpha}": FractionalScoreClassifier(Ridge(alpha))
        for alpha in [1e9, 1]
    }
    assert_frame_equal(found, compare_models(models, X, VOTES))


@pytest.mark.parametrize(
    ("cv", "groups"), [(StratifiedKFold(2), None), (GroupKFold(2), np.arange(300) // 9)]
)
def test_other_splitters(cv, groups):
    assert compare_models(MODELS, X, VOTES, cv=cv, groups=groups).index[0] == "bayes"


def test_a_fold_that_lacks_a_class_and_items_with_no_vote():
    truth = np.where(np.arange(300) < 4, "rare", TRUTH)
    votes = make_crowd(truth, 3, accuracy=1, random_state=0)[:280].reindex(range(300))
    table = compare_models({"no": Says("no"), **MODELS}, X, votes, cv=KFold(3))
    assert table.notna().all(axis=None)
    assert table.loc["no", "agreement"] == pytest.approx(np.mean(truth[:280] == "no"))


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (LogisticRegression(), "use SoftLabelClassifier"),
        (SoftLabelClassifier(LogisticRegression(C=-1)), "'C' parameter"),
        (Says("maybe"), "predicts.*'maybe'"),
    ],
)
def test_a_candidate_that_fails_is_marked(broken, reason):
    with pytest.warns(InputWarning, match=f"'broken' failed.*{reason}"):
        table = compare_models({"broken": broken, **MODELS}, X, VOTES, gold=GOLD)
    assert table["error"].str.contains(reason).tolist() == [False, False, True]
    assert table["certified"].tolist() == [True, True, False]
    with pytest.raises(InputError, match=f"Every candidate failed.*{reason}"):
        compare_models({"broken": broken}, X, VOTES)


def test_rows_in_another_order_are_caught():
    with pytest.warns(InputWarning, match="another order"):
        compare_models({"no": Says("no")}, pd.DataFrame(X)[::-1], VOTES)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gold": GOLD[:100]}, "100 entries for 300 items"),
        ({"gold": [None] * 300}, "holds no label"),
        ({"gold": [1] * 300}, "not among"),
        ({"X": X[1:]}, "299 rows"),
        ({"cv": ShuffleSplit()}, "exactly once"),
        ({"groups": TRUTH}, "needs a splitter"),
        ({"models": {}}, "dict from names"),
        ({"models": GridSearchCV(Ridge(), {})}, "fitted search"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        compare_models(**{"models": MODELS, "X": X, "votes": VOTES} | arguments)
