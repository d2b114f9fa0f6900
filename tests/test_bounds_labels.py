"""Bounds on real labels: from a model of the workers, from an audit, and planned."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy import stats

from skcrowd import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    MajorityVote,
    OracleMAP,
    Votes,
    WeightedMajorityVote,
)
from skcrowd.bounds import (
    audit_error_bound,
    draw_audit_sample,
    gold_needed,
    hyperplane_bound,
    label_error_bound,
    votes_needed,
)
from skcrowd.datasets import make_crowd

approx = pytest.approx
chernoff_bound = partial(label_error_bound, method="chernoff")


def exact_error(rule, workers):
    """The chance of a wrong label from these workers, under the rule's model."""
    patterns = np.array(list(product(rule.classes_, repeat=len(workers))))
    matrix = np.full((len(patterns), rule.n_features_in_), np.nan)
    matrix[:, workers] = patterns
    labels = rule.predict(matrix)
    return sum(
        share
        * rule.confusion_matrices_[workers, true, patterns]
        .prod(1)[labels != true]
        .sum()
        for true, share in enumerate(rule.class_prior_)
    )


@pytest.mark.parametrize("seed", range(12))
def test_item_bounds_hold_against_enumeration(seed):
    rng, n_classes = np.random.default_rng(seed), 2 + seed % 2
    accuracy = np.r_[rng.uniform(0.7, 1, 4), seed % 3 / 2, rng.random()]
    votes = make_crowd(
        np.arange(12) % n_classes,
        accuracy=accuracy,
        sampling=rng.uniform(0.4, 1, 6),
        random_state=seed,
    )
    shift = rng.normal(0, 0.3) * (n_classes == 2)
    items, workers, _ = votes.to_long()
    for rule in [
        WeightedMajorityVote(
            accuracy - rng.random(6) / 1.5, shift=shift, accuracies=accuracy
        ),
        WeightedMajorityVote("log_odds", accuracies=accuracy),
        OracleMAP(accuracy, prevalence=rng.dirichlet([5] * n_classes)),
        DawidSkeneAggregator(tol=0, max_iter=5),
        DawidSkeneAggregator(tol=0, max_iter=5, smoothing=0),
    ]:
        chernoff, hoeffding = (
            label_error_bound(rule.fit(votes), votes, method=method)
            for method in ("chernoff", "hoeffding")
        )
        assert (chernoff.item_upper <= hoeffding.item_upper + 1e-12).all()
        assert chernoff.upper <= hoeffding.upper + 1e-12 <= 1 + 1e-12
        assert chernoff.item_upper.min() < 0.9
        for item in np.unique(items):
            error = exact_error(rule, workers[items == item])
            assert error <= chernoff.item_upper[item] + 1e-9


def test_known_workers_give_the_closed_forms():
    votes = make_crowd([0, 1] * 150, 11, accuracy=0.8, random_state=0)
    rule = WeightedMajorityVote(np.ones(11), accuracies=0.8).fit(votes)
    paper = hyperplane_bound([0.8] * 11, 0.8).upper(0.05, 300)
    assert label_error_bound(rule, votes, method="hoeffding").upper == approx(paper)
    bound = chernoff_bound(rule, votes)
    assert bound.item_upper == approx((2 * np.sqrt(0.16)) ** 11, rel=0.04)
    assert "given accuracies" in bound.assumptions


def test_an_item_with_no_vote_is_bounded_by_the_prior():
    votes = Votes([[0, 0], [None, None], [1, 1]])
    bound = chernoff_bound(OracleMAP(prevalence=0.9).fit(votes), votes)
    assert bound.item_upper[1] == approx(0.1)


@pytest.mark.parametrize(
    "aggregator", [MajorityVote(), DawidSkeneAggregator()], ids=repr
)
def test_on_crowds_from_the_model(aggregator):
    results = []
    for seed in range(20):
        truth = np.random.default_rng(seed).integers(2, size=1000)
        votes = make_crowd(truth, 30, votes_per_item=7, random_state=seed)
        bound = chernoff_bound(aggregator.fit(votes), votes)
        error = np.mean(aggregator.predict(votes) != truth)
        results.append(
            [
                error > bound.upper,
                bound.upper,
                bool(bound.warnings),
                bound.estimate - error,
            ]
        )
    broken, upper, warned, bias = np.mean(results, axis=0)
    assert broken <= 0.05
    assert upper < 0.35 or isinstance(aggregator, MajorityVote)
    assert warned <= 0.15
    assert abs(bias) < 0.01


def test_copies_are_named_and_counted_once(copied_judge):
    votes, truth = copied_judge
    bound = chernoff_bound(DawidSkeneAggregator().fit(votes), votes)
    assert bound.effective_workers == approx(3)
    assert "3 workers give nearly the same votes" in bound.warnings[0]
    calibrated = CalibratedAggregator().fit(votes)
    error = np.mean(calibrated.predict(votes) != truth)
    assert error < chernoff_bound(calibrated, votes).upper


def test_shared_errors_are_found_and_printed():
    rng = np.random.default_rng(0)
    votes = (rng.random((500, 9)) < rng.beta(0.5, 0.5, (500, 1))).astype(int)
    bound = chernoff_bound(DawidSkeneAggregator().fit(votes), votes)
    assert bound.effective_workers < 4
    printed = " ".join(str(bound).split())
    for words in (
        "not certified",
        "independently",
        "agree more than",
        "against gold",
    ):
        assert words in printed


@pytest.mark.parametrize(("n_workers", "per_item"), [(500, 3), (10, 1)])
def test_thin_evidence_is_reported(n_workers, per_item):
    votes = make_crowd([0, 1] * 300, n_workers, votes_per_item=per_item, random_state=0)
    fitted = DawidSkeneAggregator(tol=0).fit(votes)
    assert "too few to know" in chernoff_bound(fitted, votes).warnings[0]
    assert not chernoff_bound(OracleMAP().fit(votes), votes[:15]).warnings


def test_the_audit_of_odd_labels():
    assert audit_error_bound(range(20), [*range(10), *range(50, 60)]).estimate == 0.5
    assert "[-1] are never" in audit_error_bound([0, 1, -1], [0, 1, 1]).warnings[0]
    assert "at most 0.1%" in str(audit_error_bound([1] * 9999, [1] * 9999))


def test_a_rare_class_that_is_always_missed_is_no_other_coding():
    bound = audit_error_bound(["ok"] * 98 + ["spam"] * 2, ["ok"] * 98 + ["abuse"] * 2)
    assert (bound.n_wrong, bound.estimate, bound.certified) == (2, 0.02, True)


def test_bad_input():
    fitted = MajorityVote().fit([[-1, 1], [1, 1]])
    with pytest.raises(ValueError, match=r"\[0, 1\].*\[-1, 1\]"):
        chernoff_bound(fitted, [[0, 1]])
    with pytest.raises(ValueError, match="no votes"):
        chernoff_bound(fitted, [[None, None]])
    with pytest.raises(TypeError, match="aggregator must be"):
        chernoff_bound([[0, 1]], fitted)
    for truth, guess, message in [
        ([0, 1] * 10, [-1, 1] * 10, "same class labels"),
        ([0, 1], ["0", "1"], "same class labels"),
        ([0, 1], [0], "same items"),
        ([None], [0], "no gold"),
        ([0], [None], "Predict them all"),
    ]:
        with pytest.raises(ValueError, match=message):
            audit_error_bound(truth, guess)


@pytest.mark.parametrize("n_errors", [0, 5, 100])
def test_the_audit_is_the_exact_binomial_limit(n_errors):
    truth = ["a"] * 100 + [None] * 20
    bound = audit_error_bound(truth, ["b"] * n_errors + ["a"] * (120 - n_errors))
    limit = stats.binomtest(n_errors, 100, alternative="less").proportion_ci().high
    assert bound.upper == approx(limit)
    assert (bound.estimate, bound.n_items, bound.certified) == (
        n_errors / 100,
        100,
        True,
    )


def test_the_audit_holds_when_drawing_without_replacement():
    uppers = np.array(
        [audit_error_bound([0] * 20, np.arange(20) < k).upper for k in range(21)]
    )
    for n_wrong in range(61):
        pmf = stats.hypergeom.pmf(np.arange(21), 60, n_wrong, 20)
        assert pmf[uppers < n_wrong / 60].sum() <= 0.05


def test_the_audit_sample_is_uniform():
    samples = np.array(
        [draw_audit_sample(range(10), 4, random_state=s) for s in range(500)]
    )
    assert all(len(set(sample)) == 4 for sample in samples)
    assert stats.chisquare(np.bincount(samples.ravel())).pvalue > 0.01
    with pytest.raises(ValueError, match="Lower it"):
        draw_audit_sample(3, 4)


def test_votes_needed_is_the_fewest_that_meet_the_bound():
    n = votes_needed(0.75, 0.1, n_items=500, method="hoeffding")
    uppers = [hyperplane_bound([0.75] * m, 0.75).upper(0.05, 500) for m in (n, n - 1)]
    assert uppers[0] <= 0.1 < uppers[1]
    assert votes_needed(0.75, 0.1, n_items=500) < n
    assert votes_needed(1, 0.1, n_items=500) == 1


@pytest.mark.parametrize("n_classes", [2, 4])
def test_planned_votes_meet_the_target(n_classes):
    n = votes_needed(0.7, 0.05, n_items=1000, n_classes=n_classes)
    truth = np.arange(1000) % n_classes
    votes = make_crowd(truth, n, accuracy=0.7, random_state=0)
    rule = WeightedMajorityVote(np.ones(n), accuracies=0.7).fit(votes)
    assert np.mean(rule.predict(votes) != truth) <= 0.05
    assert 0.035 < chernoff_bound(rule, votes).upper <= 0.053


def test_gold_needed():
    assert gold_needed(0.01, error_rate=0) == np.ceil(np.log(0.05) / np.log(0.99))
    n = gold_needed(0.1)
    audits = [audit_error_bound([0] * n, np.arange(n) < k) for k in range(n + 1)]
    assert 0.098 < max(audit.upper - audit.estimate for audit in audits) <= 0.1
