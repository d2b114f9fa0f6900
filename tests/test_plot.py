import io
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import beta
from sklearn.base import clone

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes
from skcrowd.bounds import label_error_bound
from skcrowd.datasets import make_crowd
from skcrowd.plot import (
    ErrorBoundDisplay,
    GoldCalibrationDisplay,
    ScoreDistributionDisplay,
    WorkerConfusionDisplay,
    WorkerQualityDisplay,
)

matplotlib = pytest.importorskip("matplotlib")
pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def close_figures():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def crowd(n_classes):
    truth = np.arange(600) % n_classes
    votes = make_crowd(truth, 8, votes_per_item=5, random_state=0)
    return DawidSkeneAggregator().fit(votes), votes


def test_worker_quality_with_two_classes():
    aggregator, votes = crowd(2)
    display = WorkerQualityDisplay.from_estimator(aggregator, votes)
    expected = aggregator.confusion_matrices_[:, [0, 1], [0, 1]]
    assert_allclose(display.scatter_.get_offsets(), expected)
    assert display.scatter_.get_sizes().argmax() == votes.votes_per_worker.argmax()


def test_worker_quality_sets_one_class_against_the_rest():
    aggregator, _ = crowd(3)
    display = WorkerQualityDisplay.from_estimator(aggregator, pos_label=0)
    says_zero = aggregator.confusion_matrices_[:, 1:, 0]
    expected = 1 - np.average(says_zero, axis=1, weights=aggregator.class_prior_[1:])
    assert_allclose(display.specificity, expected)
    with pytest.raises(ValueError, match="pos_label=7"):
        WorkerQualityDisplay.from_estimator(aggregator, pos_label=7)


@pytest.mark.parametrize("n_classes", [3, 40])
def test_worker_confusion(n_classes):
    aggregator, _ = crowd(n_classes)
    _, ax = pyplot.subplots()
    display = WorkerConfusionDisplay.from_estimator(aggregator, 4, ax=ax)
    assert display.ax_ is ax
    assert_allclose(display.im_.get_array(), aggregator.confusion_matrices_[4])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_histogram_holds_every_item(n_classes):
    display = ScoreDistributionDisplay.from_estimator(*crowd(n_classes))
    assert sum(bar.get_height() for bar in display.bars_) == 600


def test_calibration_counts_by_hand():
    votes = [["a", "a", "a"]] * 4 + [["a", "b", "b"]] * 2
    gold = ["a", "a", "unseen", None, "b", "a"]
    aggregator = MajorityVote().fit(votes)
    display = GoldCalibrationDisplay.from_estimator(aggregator, votes, gold)
    assert_allclose(display.confidence, [2 / 3, 1])
    assert_array_equal([display.n_right, display.n_items], [[1, 2], [2, 3]])
    bar = display.errorbar_.lines[2][0].get_segments()[1][:, 1]
    assert_allclose(bar, [beta.ppf(0.025, 2, 2), beta.ppf(0.975, 3, 1)], atol=1e-6)
    with pytest.raises(ValueError, match="None of the gold"):
        GoldCalibrationDisplay.from_estimator(aggregator, votes, [1] * 6)


def test_the_bound_falls_to_that_of_all_the_votes():
    aggregator, votes = crowd(2)
    display = ErrorBoundDisplay.from_estimator(aggregator, votes, random_state=0)
    assert_array_equal(display.line_.get_xdata(), [1, 2, 3, 4, 5])
    assert display.upper[0] > display.upper[2] > display.upper[4]
    assert_allclose(display.upper[-1], label_error_bound(aggregator, votes).upper)


def panel(shared, own, n_items=1500):
    """Six judges, who all repeat a mistake on some items, and err alone on others."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=(n_items, 1))
    is_wrong = (rng.random((n_items, 1)) < shared) ^ (rng.random((n_items, 6)) < own)
    return truth ^ is_wrong, truth[:, 0]


@pytest.mark.parametrize("aggregator", [CalibratedAggregator(), MajorityVote()])
def test_the_cost_of_fewer_votes_is_that_of_the_truth(aggregator):
    votes, truth = panel(0.05, 0.2)
    fitted = clone(aggregator).fit(votes)
    display = ErrorBoundDisplay.from_estimator(
        fitted, votes, relative=True, random_state=0
    )
    cost = np.mean(truth != votes.T) - np.mean(fitted.predict(votes) != truth)
    drawn = display.line_.get_ydata()
    assert drawn[0] == pytest.approx(cost, abs=0.03)
    assert drawn[0] > drawn[2] > drawn[-1] == 0
    assert len(display.ax_.lines) == 1


def test_the_error_falls_where_judges_err_on_the_same_items():
    votes, _ = panel(0.05, np.random.default_rng(1).choice([0.02, 0.35], (1500, 1)))
    fitted = CalibratedAggregator().fit(votes)
    display = ErrorBoundDisplay.from_estimator(fitted, votes, random_state=0)
    assert display.estimate[0] > display.estimate[2] > display.estimate[-1]


@pytest.mark.filterwarnings("ignore::skcrowd.exceptions.CrowdWarning")
def test_no_curve_is_drawn_for_labels_that_may_be_guesses():
    votes, _ = panel(0, 0.45)
    fitted = CalibratedAggregator().fit(votes)
    ax = ErrorBoundDisplay.from_estimator(fitted, votes, random_state=0).ax_
    assert all(np.isnan(line.get_ydata()).all() for line in ax.lines)
    assert "cannot tell" in ax.get_title()


def test_users_text_is_drawn_literally():
    labels = [r"$\oops$", "<script>\x01", r"$\oops$"]
    votes = Votes.from_long([1, 2, 1], ["$5 or $6", "$5 or $6", "b"], labels)
    display = WorkerConfusionDisplay.from_estimator(
        MajorityVote().fit(votes), "$5 or $6"
    )
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(file := io.StringIO(), format="svg")
    for text in (r">$\oops$<", ">Worker $5 or $6<", ">&lt;script&gt; <"):
        assert text in file.getvalue()


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="extra 'plot'"):
        ScoreDistributionDisplay([0.5]).plot()
