"""Exact guarantees from a random sample: audits, certificates and triage."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes
from skcrowd.aggregation import RatingAggregator
from skcrowd.audit import (
    audit_labels,
    audit_ratings,
    certify,
    mean_interval,
    share_interval,
    triage,
)
from skcrowd.bounds import audit_error_bound, draw_audit_sample, label_error_bound
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import CrowdWarning, InputError, InputWarning

approx = pytest.approx
ROWS = np.arange(600)
TRUTH = np.random.default_rng(0).integers(2, size=600)
VOTES = make_crowd(TRUTH, 20, votes_per_item=3, random_state=0)


def draw(n_items, size, seed=0):
    mask = np.zeros(n_items, dtype=bool)
    mask[draw_audit_sample(n_items, size, random_state=seed)] = True
    return mask


def only(rows, values=TRUTH):
    return np.where(rows, values, np.nan)


def all_samples(n_items, size):
    return [
        np.isin(range(n_items), rows) for rows in combinations(range(n_items), size)
    ]


@pytest.mark.parametrize("delta", [0.1, 0.3])
def test_the_audit_is_the_tightest_that_holds_over_all_samples(delta):
    samples = np.array(all_samples(12, 5))
    gold = [only(np.arange(12) < 5, np.arange(12) < k) for k in range(6)]
    uppers = np.array([audit_labels([0] * 12, g, delta=delta).upper for g in gold])
    for n_wrong in range(13):
        found = samples[:, :n_wrong].sum(axis=1)
        assert np.mean(uppers[found] < n_wrong / 12) <= delta
        for k in np.flatnonzero(uppers == n_wrong / 12):
            assert np.mean(found <= k) > delta


def test_a_sample_of_every_item_gives_the_exact_error():
    labels = MajorityVote().fit(VOTES).predict(VOTES)
    error = np.mean(labels != TRUTH)
    assert audit_labels(labels, TRUTH).upper == approx(error)
    result = certify(MajorityVote(), VOTES, TRUTH)
    assert (result.error_before.upper, result.error.upper) == (approx(error), 0)
    assert_array_equal(result.labels, TRUTH)


def test_blank_rows_count_as_wrong():
    drawn = draw(600, 100)
    blank = drawn & (np.cumsum(drawn) <= 13)
    bound = audit_labels(TRUTH, only(drawn & ~blank), drawn=drawn)
    assert bound.upper == audit_labels(TRUTH, only(drawn, TRUTH ^ blank)).upper
    assert bound.certified
    assert bound.warnings[0].startswith("13 items of the sample had no answer")
    result = certify(MajorityVote(), VOTES, only(ROWS >= 13), drawn=ROWS >= 0)
    assert result.error.upper == approx(13 / 600)


def test_a_picked_sample_is_not_certified():
    fitted = DawidSkeneAggregator().fit(VOTES)
    labels, confidence = fitted.predict(VOTES), fitted.predict_proba(VOTES).max(axis=1)
    ranks = confidence.argsort().argsort()
    for picked in (ranks >= 500, ranks < 100, draw(600, 200) & (labels == 1)):
        for bound in (
            audit_labels(labels, only(picked), confidence=confidence),
            certify(DawidSkeneAggregator(), VOTES, only(picked)).error,
        ):
            assert not bound.certified
            assert "plainly not random" in bound.warnings[0]
    correct = only(ranks >= 500, labels == TRUTH)
    assert not triage(confidence, correct, max_error=0.1).error.certified


def test_ties_neither_hide_a_picked_sample_nor_accuse_a_random_one():
    confidence = np.where(ROWS < 520, 1.0, 0.6)
    assert not audit_labels(TRUTH, only(ROWS < 100), confidence=confidence).certified
    for seed in range(100):
        gold = only(draw(600, 30, seed))
        assert audit_labels(TRUTH, gold, confidence=confidence).certified


def test_the_sample_refutes_a_crowd_that_is_fooled_and_no_other():
    fooled = TRUTH ^ (np.random.default_rng(1).random(600) < 0.3)
    votes = make_crowd(fooled, 5, accuracy=0.95, random_state=0)
    gold, fitted = only(draw(600, 100)), MajorityVote().fit(votes)
    expected = label_error_bound(fitted, votes)
    for bound in (
        audit_labels(fitted.predict(votes), gold, expected=expected),
        certify(MajorityVote(), votes, gold, random_state=0).error,
    ):
        assert bound.certified
        assert "refutes the bound without gold" in bound.warnings[0]
    assert certify(DawidSkeneAggregator(), VOTES, gold).error.warnings == ()


class Memoriser(BaseEstimator):
    """Right on the gold that it was given, and otherwise the majority vote."""

    def fit(self, X, y=None, *, gold=None):
        self.classes_, self.gold_ = X.classes, np.full(len(X), np.nan)
        if gold is not None:
            self.gold_ = np.array(gold, dtype=float)
        return self

    def predict_proba(self, X):
        counts, gold = X.class_counts() + 1e-9, self.gold_[X.item_ids]
        positive = np.where(np.isnan(gold), counts[:, 1] / counts.sum(axis=1), gold)
        return np.c_[1 - positive, positive]


@pytest.mark.parametrize("leaves_blanks", [False, True])
def test_a_certificate_holds_for_a_model_that_memorises_its_gold(leaves_blanks):
    truth, rng = TRUTH[:200], np.random.default_rng(0)
    is_hard = rng.random(200) < 0.3
    votes, runs = Votes((truth ^ is_hard)[:, None]), []
    for seed in range(80):
        drawn = draw(200, 60, seed)
        gold = only(drawn & ~(is_hard & leaves_blanks), truth)
        result = certify(
            Memoriser(), votes, gold, drawn=drawn, delta=0.2, random_state=seed + 1000
        )
        error = np.mean(result.labels != truth)
        runs.append([error > result.error.upper, result.error.upper - error])
    broken, slack = np.mean(runs, axis=0)
    assert 0.05 < broken <= 0.2
    assert slack < 0.1


def test_only_the_taught_rows_reach_the_fit():
    drawn = draw(600, 100)
    result = certify(Memoriser(), VOTES, only(drawn), teach=0.3, random_state=0)
    assert_array_equal(~np.isnan(result.aggregator.gold_), result.taught)
    assert_array_equal(result.checked, drawn)
    assert_array_equal(result.tested, drawn & ~result.taught)
    assert (result.taught.sum(), result.error.n_items) == (30, 70)
    assert_array_equal(result.proba[drawn, 1], TRUTH[drawn])


def test_gold_turns_a_hostile_crowd_around():
    truth = np.array(["no", "yes"], dtype=object)[TRUTH]
    votes = make_crowd(truth, accuracy=[0.9, 0.9, 0.1, 0.1, 0.1], random_state=0)
    gold = pd.Series(truth).where(draw(600, 100))
    result = certify(DawidSkeneAggregator(), votes, gold, random_state=0)
    assert result.error_before.estimate > 0.9
    assert np.mean(result.labels != truth) < result.error.upper < 0.1


def test_known_answers_teach_and_override_but_certify_nothing():
    known, drawn = ROWS < 300, draw(600, 100)
    result = certify(Memoriser(), VOTES, only(drawn), known=only(known), teach=0)
    assert_array_equal(result.labels[known], TRUTH[known])
    assert_array_equal(~np.isnan(result.aggregator.gold_), known)
    alone = certify(MajorityVote(), VOTES[300:], only(drawn)[300:], teach=0)
    assert result.error.upper == alone.error.upper > 0.1
    with pytest.raises(InputError, match="certify nothing"):
        certify(MajorityVote(), VOTES, only(drawn), known=TRUTH)


def test_a_frozen_aggregator_is_tested_on_the_whole_sample():
    frozen = FrozenEstimator(DawidSkeneAggregator().fit(VOTES))
    result = certify(frozen, VOTES, only(draw(600, 100)))
    assert (result.taught.sum(), result.error.n_items) == (0, 100)


def test_a_hundred_gold_labels_mend_the_ducks(real_votes):
    votes, truth = real_votes("ducks")
    drawn = draw(len(votes), 100)
    result = certify(CalibratedAggregator(), votes, only(drawn, truth), random_state=0)
    assert np.mean(result.labels[~drawn] != truth[~drawn]) <= 0.15
    assert np.mean(result.labels != truth) <= result.error.upper <= 0.25
    assert result.error_before.estimate > 0.25


@pytest.mark.parametrize("wrong", [range(5, 10), [2, 3, 5, 8, 9]])
def test_triage_keeps_its_promise_over_all_samples(wrong):
    is_right, runs = ~np.isin(range(10), wrong), []
    for drawn in all_samples(10, 6):
        plan = triage(-np.arange(10), only(drawn, is_right), max_error=0.1, delta=0.2)
        left = np.mean(~is_right & ~drawn & ~plan.review)
        runs.append([left > plan.error.upper, np.sum(~drawn & ~plan.review)])
        assert plan.error.upper <= 0.1
    broken, n_kept = np.mean(runs, axis=0)
    assert 0 < broken <= 0.2
    assert n_kept > 1  # more than the allowance alone would keep


@pytest.mark.parametrize("is_informative", [True, False])
def test_triage_holds_however_poor_the_confidence(is_informative):
    rng = np.random.default_rng(0)
    confidence = rng.beta(3, 0.4, 2000)
    is_right = rng.random(2000) < (confidence if is_informative else 0.88)
    runs = []
    for seed in range(100):
        drawn = draw(2000, 200, seed)
        plan = triage(confidence, only(drawn, is_right), max_error=0.05)
        left = np.mean(~is_right & ~drawn & ~plan.review)
        runs.append([left > 0.05, plan.review.mean(), left - plan.error.estimate])
    broken, sent, bias = np.mean(runs, axis=0)
    assert broken <= 0.05
    assert sent < (0.35 if is_informative else 0.7)
    assert abs(bias) < 0.01


def test_triage_says_how_much_gold_it_needs():
    def plan(size):
        return triage(np.ones(10_000), only(draw(10_000, size), 1), max_error=0.01)

    # The chance that each size of sample misses all of 101 errors.
    misses = np.cumprod(1 - 101 / (10_000 - np.arange(1000)))
    needed = np.argmax(misses <= 0.05) + 1
    with pytest.warns(CrowdWarning, match=f"at least {needed} random items"):
        assert plan(needed - 1).review.mean() > 0.95
    assert (plan(needed).n_needed, plan(needed).review.sum()) == (needed, 0)


def test_triage_sends_blank_rows_to_review():
    drawn = draw(600, 200)
    blank = drawn & (np.cumsum(drawn) <= 3)
    plan = triage(ROWS, only(drawn & ~blank, 1), max_error=0.1, drawn=drawn)
    assert_array_equal(plan.review, blank)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: audit_labels([0, None], [0, None]), "has gaps"),
        (lambda: audit_labels([0, 1], [0, 1], drawn=[0, 1]), "True or False"),
        (lambda: audit_labels([0, 1], [0, 1], drawn=[True, False]), "not marked"),
        (lambda: audit_labels([0, 1], [0, 1], confidence=[1]), "2 items"),
        (lambda: certify(MajorityVote(), VOTES, [None] * 600), "no answer"),
        (lambda: certify(MajorityVote(), VOTES, TRUTH[:9]), r"\(9,\).*600 items"),
        (lambda: certify(MajorityVote(), VOTES, TRUTH, teach=1), "teach"),
        (lambda: triage([1, 1], [1, 2], max_error=0.1), "1 or 0"),
        (lambda: triage([1, 1], ["a", "b"], max_error=0.1), "numbers"),
        (lambda: triage([1, None], [1, 0], max_error=0.1), "no value"),
        (lambda: triage([1, 1], [1, 0], max_error=5), "max_error"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_rows_that_were_drawn_serve_as_well_as_their_mask():
    rows = draw_audit_sample(600, 100, random_state=0)
    gold = only(np.isin(ROWS, rows[:95]))
    by_rows = audit_labels(TRUTH, gold, drawn=rows)
    assert by_rows == audit_labels(TRUTH, gold, drawn=np.isin(ROWS, rows))
    assert (by_rows.n_items, by_rows.n_wrong) == (100, 5)
    for unclear in (np.isin(ROWS, rows).astype(int), rows + 600, rows - 600):
        with pytest.raises(InputError, match="distinct row numbers"):
            audit_labels(TRUTH, gold, drawn=unclear)


def test_a_comparison_that_lost_the_gaps_is_noticed():
    gold = only(draw(600, 100))
    with pytest.warns(InputWarning, match="every item counts as checked"):
        triage(ROWS, gold == TRUTH, max_error=0.05)
    with pytest.warns(InputWarning, match="every item counts as checked"):
        share_interval(TRUTH, gold == 1)


def test_all_the_probabilities_are_no_confidence():
    with pytest.raises(InputError, match=r"proba.max\(axis=1\)"):
        triage(np.eye(2)[TRUTH], only(ROWS < 100), max_error=0.05)


@pytest.mark.parametrize(
    "audit",
    [
        lambda _, gold: certify(MajorityVote(), VOTES, gold, teach=0),
        lambda labels, gold: triage(labels, gold, max_error=0.1),
        audit_labels,
        lambda labels, gold: audit_error_bound(gold, labels),
        audit_ratings,
        mean_interval,
        share_interval,
    ],
)
def test_gold_whose_index_is_in_another_order_is_noticed(audit):
    labels, gold = pd.Series(TRUTH), pd.Series(only(draw(600, 100)))
    audit(labels, gold)
    audit(labels, gold.set_axis(ROWS + 5))  # other numbers say nothing
    with pytest.warns(InputWarning, match="in another order") as caught:
        audit(labels, gold[::-1])
    assert len(caught) == 1


def test_certify_names_what_is_amiss():
    with pytest.raises(InputError, match="`known` has shape"):
        certify(MajorityVote(), VOTES, only(ROWS < 100), known=[0, 1])
    scores = np.random.default_rng(0).normal(size=(40, 3))
    with pytest.raises(InputError, match="Audit them as ratings"):
        certify(RatingAggregator(), scores, scores.mean(axis=1))
