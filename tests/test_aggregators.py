"""What every aggregator must do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from skcrowd import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    FractionalScoreClassifier,
    MajorityVote,
    OracleMAP,
    Votes,
    WeightedMajorityVote,
)
from skcrowd.datasets import make_crowd

AGGREGATORS = [
    MajorityVote(),
    WeightedMajorityVote(),
    OracleMAP(),
    DawidSkeneAggregator(),
    DawidSkeneAggregator(confusion="symmetric", smoothing=0),
    CalibratedAggregator(),
]
_ = None


@pytest.fixture(params=AGGREGATORS, ids=repr)
def aggregator(request):
    return clone(request.param)


# The checks' data are noise, not votes: few have structure for EM to converge on.
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.sklearn
def test_estimator_checks(aggregator):
    check_estimator(aggregator, on_skip=None)


@pytest.mark.parametrize("classes", [["no", "yes"], [False, True], [3, 5, 7]])
def test_shapes_and_the_users_labels(aggregator, classes):
    truth = np.array(classes * 60)
    votes = make_crowd(truth, 7, accuracy=0.85, sampling=0.9, random_state=0)
    proba = aggregator.fit(votes).predict_proba(votes)
    assert_allclose(proba.sum(axis=1), 1)
    assert_allclose(aggregator.confusion_matrices_.sum(axis=2), 1)
    scored = proba[:, 1:] if len(classes) == 2 else proba
    assert_array_equal(clone(aggregator).fit_transform(votes), scored)
    assert np.mean(aggregator.predict(votes) == truth) > 0.93
    restored = pickle.loads(pickle.dumps(aggregator)).set_output(transform="pandas")
    table = restored.transform(votes)
    assert table.columns[-1].endswith(f"_{classes[-1]}")
    assert_array_equal(table, scored)


def test_an_idle_worker_and_an_empty_row(aggregator):
    votes = [[0, 0, _], [1, 0, _], [1, 1, _], [_, _, _]]
    proba = aggregator.fit(votes).predict_proba(votes)
    assert proba.shape == (4, 2)
    assert_allclose(proba[3], aggregator.class_prior_)
    assert aggregator.predict(votes)[[0, 2]].tolist() == [0, 1]


@pytest.mark.parametrize("n_items", [30, 300])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.85, 0.15], [0.4, 0.3, 0.2, 0.1]])
def test_with_one_vote_an_item_the_labels_are_the_votes(aggregator, shares, n_items):
    truth = np.random.default_rng(0).choice(len(shares), n_items, p=shares)
    votes = make_crowd(truth, 10, votes_per_item=1, random_state=0)
    assert_array_equal(aggregator.fit(votes).predict(votes), votes.to_long()[2])


def test_y_is_ignored(aggregator):
    votes = make_crowd([0, 1] * 50, 5, random_state=0)
    with_y = clone(aggregator).fit_transform(votes, [1, 0] * 50)
    assert_array_equal(with_y, aggregator.fit_transform(votes))


def test_workers_are_matched_by_id_and_a_stranger_is_average(aggregator):
    labels = make_crowd([0, 1] * 100, accuracy=[0.95, 0.8, 0.7, 0.6], random_state=0)
    frame = pd.DataFrame(labels.to_long()[2].reshape(-1, 4), columns=list("abcd"))
    aggregator.fit(frame.assign(idle=np.nan))
    assert_allclose(
        aggregator.transform(frame[list("dbca")]), aggregator.transform(frame)
    )
    assert_allclose(
        aggregator.transform(frame.rename(columns={"a": "stranger"})),
        aggregator.transform(frame.rename(columns={"a": "idle"})),
    )
    with pytest.warns(UserWarning, match="None of the workers"):
        aggregator.transform(frame.add_prefix("x"))


def test_the_order_of_the_votes_does_not_matter(aggregator):
    columns = make_crowd([0, 1, 2] * 30, 6, votes_per_item=2, random_state=0).to_long()
    order = np.random.default_rng(0).permutation(180)
    shuffled = Votes.from_long(*(column[order] for column in columns))
    aggregator.set_params(**{"tol": 0} if hasattr(aggregator, "tol") else {})
    assert_array_equal(
        clone(aggregator).fit_transform(shuffled),
        aggregator.fit_transform(Votes.from_long(*columns)),
    )


def test_a_label_not_seen_in_fit_is_reported(aggregator):
    aggregator.fit([[-1, -1], [1, 1]])
    with pytest.warns(UserWarning, match=r"2 vote\(s\) for \[0\].*\[-1, 1\]"):
        assert aggregator.predict([[0, 1], [1, 0]]).tolist() == [1, 1]


def test_a_tie_shows_and_does_not_depend_on_who_said_what():
    votes = [["a", "b"], ["b", "b"], ["a", "a"]]
    swapped = [["b", "a"], *votes[1:]]
    assert MajorityVote().fit_transform(votes)[0, 0] == 0.5
    labels = [MajorityVote().fit(v).predict(v).tolist() for v in (votes, swapped)]
    assert labels == [["a", "b", "a"]] * 2


def test_an_abstention_is_no_vote():
    with pytest.warns(UserWarning, match="one class only"):
        fitted = MajorityVote(missing_values=-1).fit([[1, -1, -1]])
    assert fitted.predict([[1, -1, -1]]).tolist() == [1]


def test_a_sparse_matrix_that_lost_its_zeros_gives_no_probabilities():
    matrix = sparse.csr_array([[1, 0, 0], [1, 1, 0]])
    with pytest.warns(UserWarning, match="not the label 0"):
        fitted = MajorityVote().fit(matrix)
    with pytest.raises(ValueError, match=r"pass X\.toarray"):
        fitted.predict_proba(matrix)


def test_repeating_a_vote_does_not_win():
    with pytest.warns(UserWarning, match=r"2 vote\(s\) repeat"):
        votes = Votes.from_long([0] * 5, [1, 1, 1, 2, 3], list("aaabb"))
    assert MajorityVote().fit(votes).predict(votes).tolist() == ["b"]


@pytest.mark.parametrize(
    "aggregator",
    [DawidSkeneAggregator(), WeightedMajorityVote(), CalibratedAggregator()],
)
def test_gold_turns_a_hostile_crowd_round(aggregator):
    truth = np.array(["a", "b"] * 150, dtype=object)
    votes = make_crowd(truth, 5, accuracy=0.8, n_adversaries=3, random_state=0)
    gold = np.where(np.arange(300) < 20, truth, None)
    assert np.mean(aggregator.fit(votes).predict(votes) == truth) < 0.2
    assert (
        np.mean((aggregator.fit(votes, gold=gold).predict(votes) == truth)[150:]) > 0.8
    )


@pytest.mark.parametrize(
    ("aggregator", "gold", "message"),
    [
        (DawidSkeneAggregator(confusion="diagonal"), None, "one of"),
        (DawidSkeneAggregator(smoothing=-1), None, "at least 0"),
        (DawidSkeneAggregator(smoothing="much"), None, "unless 'auto'"),
        (DawidSkeneAggregator(max_iter=0), None, "max_iter"),
        (DawidSkeneAggregator(tol=np.nan), None, "tol"),
        (CalibratedAggregator(n_subtypes=1.5), None, "whole number"),
        (WeightedMajorityVote("best"), None, "one of"),
        (WeightedMajorityVote([1, 2, 3]), None, "2 workers"),
        (WeightedMajorityVote([1, np.inf]), None, "finite"),
        (WeightedMajorityVote({0: 1.0}), None, "no entry for worker 1"),
        (WeightedMajorityVote(accuracies=80), None, "between 0 and 1"),
        (WeightedMajorityVote(shift=1), None, "two classes"),
        (OracleMAP(0.8, 0.7), None, "two classes"),
        (OracleMAP(prevalence=0.3), None, "3 classes"),
        (MajorityVote(), [0], "1 entries for 2 items"),
        (MajorityVote(), [0, 5], r"gold labels \[5\]"),
    ],
)
def test_bad_parameters(aggregator, gold, message):
    with pytest.raises(ValueError, match=message):
        aggregator.fit([[0, 1], [2, 1]], gold=gold)


def test_two_hard_gold_items_do_not_turn_an_honest_crowd_round():
    truth = np.arange(300) % 2
    votes = make_crowd(truth, 9, accuracy=0.9, random_state=0)
    fitted = DawidSkeneAggregator().fit(votes, gold=[1, 0, *[None] * 298])
    assert np.mean(fitted.predict(votes) == truth) > 0.98
    with pytest.warns(UserWarning, match="miss the gold"):
        MajorityVote().fit(votes, gold=1 - truth)


def test_a_stream_stays_the_right_way_round_after_its_gold():
    truth = np.arange(2000) % 2
    votes = make_crowd(truth, 5, accuracy=0.85, n_adversaries=3, random_state=0)
    streamed = DawidSkeneAggregator().partial_fit(votes[:100], gold=truth[:100])
    assert np.mean(streamed.partial_fit(votes[100:]).predict(votes) == truth) > 0.95


def test_missing_values_is_never_silently_ignored():
    aggregator = MajorityVote(missing_values=-1)
    with pytest.raises(ValueError, match="Pass missing_values to Votes"):
        aggregator.fit(Votes([[1, -1, -1]]))
    with pytest.raises(ValueError, match="labels or one worker's votes"):
        FractionalScoreClassifier(aggregator=aggregator).fit(
            [[0], [1], [2]], [0, 1, -1]
        )
    with pytest.warns(UserWarning, match="both -1 and 0"):
        MajorityVote().partial_fit([[0, 1]]).partial_fit([[-1, 1]])


def test_partial_fit_reads_the_first_batch_with_its_classes():
    matrix = sparse.csr_array(([0, 1], ([0, 1], [0, 0])))
    fitted = MajorityVote().partial_fit(matrix, classes=[0, 1])
    assert fitted.predict(matrix).tolist() == [0, 1]


def test_measurements_are_not_taken_for_classes():
    with pytest.raises(ValueError, match="Votes must be classes"):
        MajorityVote().fit(np.random.default_rng(0).random((2000, 10)))
