"""The bound from hidden votes."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from skcrowd import DawidSkeneAggregator, MajorityVote, Votes
from skcrowd.bounds import audit_error_bound, label_error_bound
from skcrowd.datasets import make_crowd

approx = pytest.approx
TRUTH = np.random.default_rng(0).integers(2, size=600)


def bound_and_error(aggregator, votes, truth=TRUTH):
    labels = aggregator.fit(votes).predict(votes)
    error = audit_error_bound(truth, labels).estimate
    return label_error_bound(aggregator, votes), error


def exact_limit(n_wrong, n):
    return stats.binomtest(n_wrong, n, alternative="less").proportion_ci().high


def test_two_workers_are_bounded_by_their_disagreement():
    votes = Votes([[0, 0]] * 140 + [[1, 1]] * 140 + [[0, 1], [1, 0]] * 10)
    bound = label_error_bound(MajorityVote().fit(votes), votes)
    assert bound.upper == approx(exact_limit(20, 300))
    assert not bound.certified


def test_the_better_half_is_hidden_as_a_naive_loop_would():
    votes = make_crowd(TRUTH, accuracy=[0.6, 0.95, 0.7, 0.85], random_state=0)
    matrix = votes.to_long()[2].reshape(-1, 4).astype(float)
    fitted, n_differed = DawidSkeneAggregator().fit(votes), 0
    for worker in (1, 3):
        rest = matrix.copy()
        rest[:, worker] = np.nan
        n_differed += np.sum(fitted.predict(rest) != matrix[:, worker]) / 2
    expected = stats.beta.isf(0.1, n_differed + 1, 600 - n_differed)
    assert label_error_bound(fitted, votes, delta=0.1).upper == approx(expected)


@pytest.mark.parametrize("aggregator", [MajorityVote, DawidSkeneAggregator])
@pytest.mark.parametrize(
    ("n_classes", "crowd"),
    [
        (2, {"n_workers": 30, "votes_per_item": 5}),
        (2, {"n_workers": 6, "accuracy": 0.8}),
        (4, {"n_workers": 20, "votes_per_item": 5}),
        (2, {"n_workers": 40, "votes_per_item": 15, "accuracy": 0.7}),
    ],
    ids=["crowd", "panel", "classes", "many_votes"],
)
def test_on_independent_crowds_it_holds_and_is_quiet(aggregator, n_classes, crowd):
    runs = []
    for seed in range(20):
        truth = np.random.default_rng(seed).integers(n_classes, size=400)
        votes = make_crowd(truth, **crowd, random_state=seed)
        bound, error = bound_and_error(aggregator(), votes, truth)
        runs.append([error, bound.upper, bound.estimate, bool(bound.warnings)])
    error, upper, estimate, warned = np.transpose(runs)
    assert np.mean(error > upper) <= 0.05
    # It is a hidden vote's error plus a margin, and no vote errs over 0.3 on average.
    assert np.mean(upper - error) < exact_limit(120, 400)
    assert estimate.mean() == approx(error.mean(), abs=0.03)
    assert warned.mean() <= 0.1


def test_with_many_workers_it_falls_to_the_error_of_one_vote():
    crowds = [make_crowd(TRUTH, n, accuracy=0.8, random_state=0) for n in (3, 41)]
    few, many = (bound_and_error(MajorityVote(), votes)[0].upper for votes in crowds)
    assert few > exact_limit(120, 600) > many > 0.15  # luck favours the better half


def test_every_field_is_filled_and_the_same_on_every_call():
    votes = make_crowd(TRUTH, 30, votes_per_item=5, random_state=0)
    fitted = DawidSkeneAggregator().fit(votes)
    bound, again = label_error_bound(fitted, votes), label_error_bound(fitted, votes)
    assert bound == again
    assert (bound.n_items, bound.effective_workers) == (600, approx(5))
    assert "hidden" in bound.assumptions
    assert "not the truth" not in bound.assumptions
    wrong = fitted.predict(votes) != TRUTH
    confident = bound.item_upper <= np.median(bound.item_upper)
    for rows in (confident, ~confident):
        assert wrong[rows].mean() < bound.item_upper[rows].mean() < 0.5
    assert wrong[confident].mean() < wrong[~confident].mean()


def test_a_small_panel_is_told_what_is_measured():
    bound, _ = bound_and_error(MajorityVote(), make_crowd(TRUTH, 5, random_state=0))
    assert "agreement, not the truth" in bound.assumptions
    assert bound.warnings == ()
    assert bound.headline.startswith("Two votes of these 5 workers agree")
    assert "random sample" in bound.headline


def test_the_agreement_is_that_of_pairs_of_votes():
    votes = Votes([[0, 0, 1], [1, 1, None], [0, None, None]] * 10)
    assert label_error_bound(MajorityVote().fit(votes), votes).agreement == approx(
        2 / 3
    )


@pytest.mark.parametrize("method", ["held_out", "chernoff", "hoeffding"])
@pytest.mark.parametrize("n_workers", [5, 50])
def test_without_gold_nothing_is_promised(method, n_workers):
    votes = make_crowd(TRUTH, n_workers, votes_per_item=5, random_state=0)
    bound = label_error_bound(DawidSkeneAggregator().fit(votes), votes, method=method)
    assert "come on top" in bound.headline
    for result in (bound, replace(audit_error_bound([0, 1], [0, 0]), certified=False)):
        assert not re.search("at most|confidence", " ".join(str(result).split()), re.I)


@pytest.mark.parametrize("seed", range(3))
def test_workers_who_hardly_err_do_not_err_together(seed):
    votes = make_crowd(TRUTH[:100], 5, accuracy=0.99, random_state=seed)
    assert bound_and_error(MajorityVote(), votes, TRUTH[:100])[0].warnings == ()


def test_related_judges_are_measured_by_the_one_who_differs():
    rng = np.random.default_rng(0)
    fooled = TRUTH ^ (rng.random(600) < 0.25)
    family = fooled[:, None] ^ (rng.random((600, 4)) < 0.1)
    others = TRUTH[:, None] ^ (rng.random((600, 2)) < 0.1)
    bound, error = bound_and_error(MajorityVote(), Votes(np.c_[family, others]))
    assert 0.15 < error < bound.upper < 0.4
    assert "those who agree least" in bound.warnings[-1]


def test_copies_are_hidden_together(copied_judge):
    votes, truth = copied_judge
    bound, error = bound_and_error(MajorityVote(), votes, truth)
    assert 0.25 < error < bound.upper < 0.45
    assert "3 workers give nearly the same votes" in bound.warnings[0]
    assert bound.effective_workers == approx(3)


def test_shared_mistakes_in_a_crowd_get_a_warning():
    rng = np.random.default_rng(0)
    matrix = (rng.random((500, 60)) < rng.beta(0.5, 0.5, (500, 1))).astype(float)
    matrix[rng.random(matrix.shape) < 0.8] = np.nan
    bound = label_error_bound(MajorityVote().fit(matrix), matrix)
    assert "may be too low" in bound.warnings[-1]
    assert bound.effective_workers < 4


def test_repeating_every_vote_changes_nothing():
    votes = make_crowd(TRUTH, accuracy=[0.7, 0.8, 0.9], random_state=0)
    repeated = Votes.from_long(*np.tile(votes.to_long(), 4), duplicates="all")
    once, often = (bound_and_error(MajorityVote(), v)[0] for v in (votes, repeated))
    assert often.upper == approx(once.upper)
    assert often.warnings == ()


def test_anonymous_votes_are_hidden_one_at_a_time():
    items, _, labels = make_crowd(TRUTH, 8, accuracy=0.8, random_state=0).to_long()
    bound, _ = bound_and_error(MajorityVote(), Votes.from_long(items, None, labels))
    assert bound.upper == approx(0.25, abs=0.03)
    assert bound.warnings == ()


@pytest.mark.parametrize("n_repeats", [1, 3])
def test_single_voters_cannot_tell(n_repeats):
    long = make_crowd(TRUTH, 10, votes_per_item=1, random_state=0).to_long()
    votes = Votes.from_long(*np.tile(long, n_repeats), duplicates="all")
    bound, _ = bound_and_error(MajorityVote(), votes)
    assert bound.upper == bound.item_upper.min() == 1
    assert ["cannot tell" in warning for warning in bound.warnings] == [True]
    assert str(bound).startswith("The votes cannot bound the error rate")


def test_single_votes_are_taken_to_be_like_the_others():
    votes = make_crowd(TRUTH, 4, accuracy=0.85, random_state=0)
    items, workers, _ = votes.to_codes()
    thinned = votes.select_votes((items < 200) | (workers == 0))
    bound, error = bound_and_error(MajorityVote(), thinned)
    assert error < bound.upper < error + 0.2
    assert "66.7% of the items have a single vote" in bound.warnings[0]


def test_items_with_no_vote_err_as_the_prior_does():
    votes = Votes([[0, 0]] * 180 + [[1, 1]] * 20 + [[None, None]] * 200)
    bound = label_error_bound(MajorityVote().fit(votes), votes)
    assert bound.item_upper[-1] == approx(0.1)
    assert 0.05 < bound.upper < 0.1


def test_coin_flips_and_a_single_class_get_warnings():
    flips = make_crowd(TRUTH, 20, accuracy=0.5, votes_per_item=3, random_state=0)
    assert "guessing" in bound_and_error(MajorityVote(), flips)[0].warnings[0]
    same = Votes([[0, 0]] * 50, classes=[0, 1])
    assert "one class" in label_error_bound(MajorityVote().fit(same), same).warnings[0]


def test_workers_who_never_differ_get_a_warning():
    bound, _ = bound_and_error(MajorityVote(), Votes(np.tile(TRUTH[:, None], 4)))
    assert "ever differ" in bound.warnings[0]


def test_hundreds_of_classes():
    truth = np.arange(900) % 300
    votes = make_crowd(truth, 100, accuracy=0.7, votes_per_item=4, random_state=0)
    bound, error = bound_and_error(MajorityVote(), votes, truth)
    assert error < bound.upper < 0.5
    assert bound.warnings == ()


def test_a_large_job_is_sampled():
    truth = np.arange(60_000) % 2
    votes = make_crowd(truth, 50, votes_per_item=5, random_state=0)
    fitted = MajorityVote().fit(votes)
    bound, part = (label_error_bound(fitted, v) for v in (votes, votes[:15_000]))
    assert bound.upper == approx(part.upper, abs=0.015)
    assert bound.n_items == len(bound.item_upper) == 60_000
