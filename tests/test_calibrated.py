import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss
from statsmodels.stats.inter_rater import fleiss_kappa

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes, _em
from skcrowd._em._agreement import VotePairs
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import worker_table
from skcrowd.exceptions import CrowdWarning


def accuracy_and_confidence(aggregator, votes, truth):
    proba = aggregator.predict_proba(votes)
    return np.mean(proba.argmax(axis=1) == truth), proba.max(axis=1).mean()


def hard_items(seed):
    """Eleven workers whose accuracy depends on the item alone."""
    rng = np.random.default_rng(seed)
    truth, ease = rng.integers(2, size=(1500, 1)), rng.beta(3, 1, (1500, 1))
    return np.where(rng.random((1500, 11)) < ease, truth, 1 - truth), truth.ravel()


def test_copies_count_once(copied_judge):
    votes, truth = copied_judge
    accuracy, confidence = accuracy_and_confidence(
        CalibratedAggregator().fit(votes), votes, truth
    )
    assert accuracy >= 0.88
    assert confidence == pytest.approx(accuracy, abs=0.03)
    assert (
        accuracy_and_confidence(DawidSkeneAggregator().fit(votes), votes, truth)[0]
        < 0.72
    )


def test_errs_less_and_towards_caution_on_new_items_of_varying_difficulty():
    train, (test, truth) = hard_items(0)[0], hard_items(1)
    ours, plain = CalibratedAggregator().fit(train), DawidSkeneAggregator().fit(train)
    accuracy, confidence = accuracy_and_confidence(ours, test, truth)
    plain_accuracy, plain_confidence = accuracy_and_confidence(plain, test, truth)
    assert 0 < accuracy - confidence < plain_confidence - plain_accuracy
    losses = [log_loss(truth, fit.predict_proba(test)) for fit in (ours, plain)]
    assert losses[0] < 0.7 * losses[1]


@pytest.mark.parametrize(
    ("n_classes", "n_workers", "per_item"), [(2, 30, 7), (4, 300, 3)]
)
def test_costs_nothing_where_workers_are_independent(n_classes, n_workers, per_item):
    truth = np.random.default_rng(0).integers(n_classes, size=2000)
    votes = make_crowd(truth, n_workers, votes_per_item=per_item, random_state=0)
    ours = CalibratedAggregator().fit(votes)
    accuracy, confidence = accuracy_and_confidence(ours, votes, truth)
    assert ours.discount_ < 0.1
    assert confidence == pytest.approx(accuracy, abs=0.03)
    for rival in (MajorityVote(), DawidSkeneAggregator()):
        assert (
            accuracy
            > accuracy_and_confidence(rival.fit(votes), votes, truth)[0] - 0.005
        )


@pytest.mark.parametrize(
    "accuracy", [[0.95] * 3, [0.97] * 5, [0.99] * 2, [1] * 9, [0.99] * 3 + [0.5] * 3]
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_experts_do_not_lose_their_votes_as_copies(accuracy, n_classes):
    truth = np.arange(1000) % n_classes
    votes = make_crowd(truth, accuracy=accuracy, random_state=0)
    fitted = CalibratedAggregator().fit(votes)
    assert np.mean(fitted.predict(votes) == truth) > 0.98
    assert not worker_table(fitted, votes)["copy"].any()


@pytest.mark.parametrize(
    ("accuracy", "columns", "copies"),
    [
        ([0.7, 0.95, 0.95], [0, 0, 0, 1, 2], [0, 1, 2]),
        ([0.7, 0.8, 0.85], [0, 0, 1, 1, 2, 2], [0, 1, 2, 3, 4, 5]),
        ([0.8], [0, 0, 0], []),  # nothing tells these from experts
    ],
)
def test_families(accuracy, columns, copies):
    truth = np.arange(2000) % 2
    judges = make_crowd(truth, accuracy=accuracy, random_state=0)
    votes = judges.to_long()[2].reshape(2000, -1)[:, columns]
    fitted = CalibratedAggregator().fit(votes)
    assert np.flatnonzero(worker_table(fitted, votes)["copy"]).tolist() == copies
    assert np.mean(fitted.predict(votes) == truth) > max(accuracy) - 0.02


def test_gold_reveals_a_mistake_that_all_share():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    apparent = truth ^ (rng.random(2000) < 0.2)
    votes = make_crowd(apparent, 7, accuracy=0.9, random_state=0)
    gold = np.where(np.arange(2000) < 300, truth, np.nan)
    losses = [
        log_loss(
            truth[300:],
            CalibratedAggregator().fit(votes, gold=g).transform(votes[300:]),
        )
        for g in (None, gold)
    ]
    assert losses[1] < 0.5 * losses[0]


@pytest.mark.parametrize("seed", range(8))
def test_the_scores_do_not_depend_on_names_or_order(seed):
    rng = np.random.default_rng(seed)
    n_classes, n_items, n_votes = 2 + seed % 3, 150, 1200
    truth, ease = rng.integers(n_classes, size=n_items), rng.beta(3, 1, n_items)
    items, workers = rng.integers(n_items, size=n_votes), rng.integers(12, size=n_votes)
    guesses = rng.integers(n_classes, size=n_votes)
    labels = np.where(rng.random(n_votes) < ease[items], truth[items], guesses)
    known = (np.arange(n_items) < 40) & bool(seed % 2)

    def scores(item_ids, worker_ids, classes, rows):
        long = item_ids[items[rows]], worker_ids[workers[rows]], classes[labels[rows]]
        votes = Votes.from_long(*long, item_ids=np.arange(n_items), duplicates="all")
        gold = np.full(n_items, np.nan)
        gold[item_ids[known]] = classes[truth[known]]
        fitted = CalibratedAggregator().fit(votes, gold=gold)
        return fitted.predict_proba(votes)[item_ids][:, classes]

    sizes = n_items, 12, n_classes, n_votes
    renamed = scores(*map(rng.permutation, sizes))
    assert_allclose(renamed, scores(*map(np.arange, sizes)), atol=1e-10)


def test_an_even_split_between_equal_workers_is_a_tie():
    votes = [["no"] * 3, ["yes"] * 3] * 5 + [["no", None, "yes"]]
    assert CalibratedAggregator().fit_transform(votes)[-1] == pytest.approx(0.5, 1e-13)


@pytest.mark.parametrize(("stickiness", "gain"), [(1, 0), (0.8, -0.003), (0, 0.03)])
def test_a_judges_samples_count_as_far_as_they_are_independent(stickiness, gain):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=2000)
    is_right = rng.random((2000, 12)) < [0.73] * 10 + [0.85] * 2
    sticks = rng.random((2000, 10)) < stickiness
    is_right[:, :10] = np.where(sticks, is_right[:, :1], is_right[:, :10])
    labels = np.where(is_right.T, truth, 1 - truth).T.ravel()
    long = np.arange(2000).repeat(12), np.tile([0] * 10 + [1, 2], 2000), labels
    first, every = (
        np.mean(CalibratedAggregator().fit(votes).predict(votes) == truth)
        for votes in (Votes.from_long(*long, duplicates=d) for d in ("first", "all"))
    )
    assert every >= first + gain > 0.88


def test_anonymous_votes_each_count():
    truth = np.arange(1000) % 2
    items, _, labels = make_crowd(truth, 7, accuracy=0.8, random_state=0).to_long()
    votes = Votes.from_long(items, None, labels)
    fitted = CalibratedAggregator().fit(votes)
    accuracy, confidence = accuracy_and_confidence(fitted, votes, truth)
    assert confidence == pytest.approx(accuracy, abs=0.03)
    assert accuracy > 0.95


def test_the_weight_goes_to_the_model_that_made_the_votes():
    truth = np.arange(2000) % 3
    by_class = np.random.default_rng(0).uniform(0.4, 0.95, (7, 3))
    even, uneven, hard = (
        CalibratedAggregator().fit(votes).model_weights_
        for votes in (
            make_crowd(truth, 200, votes_per_item=5, random_state=0),
            make_crowd(truth, accuracy=by_class, random_state=0),
            hard_items(0)[0],
        )
    )
    assert even["symmetric"] > 0.8
    assert uneven["symmetric"] < 0.1
    assert hard["difficulty"] + hard["blind_spots"] > 0.8


@pytest.mark.parametrize("n_classes", [20, 100])
def test_the_crowds_matrix_of_many_classes_earns_no_weight_by_fitting_noise(n_classes):
    truth = np.arange(800) % n_classes
    votes = make_crowd(truth, 25, accuracy=0.6, votes_per_item=3, random_state=0)
    assert CalibratedAggregator().fit(votes).model_weights_["symmetric"] > 0.5


@pytest.mark.parametrize("n_items", [1000, 4000])
def test_two_votes_an_item_and_biased_spammers_do_not_collapse_it(n_items):
    rng = np.random.default_rng(0)
    truth, rates = rng.integers(2, size=n_items), np.full((100, 2), 0.8)
    rates[:50] = [0.3, 0.7]  # they mostly say 1, whatever the truth
    votes = make_crowd(truth, accuracy=rates, votes_per_item=2, random_state=0)
    labels = CalibratedAggregator().fit(votes).predict(votes)
    assert np.mean(labels == truth) > 0.6  # a collapse scores 0.5


def test_a_rare_class_among_biased_workers_is_not_held_at_its_share_of_the_votes():
    rng = np.random.default_rng(2)
    truth = (rng.random(3000) < 0.08).astype(int)
    skill, lean = rng.gamma(4, 0.4, (300, 1)), rng.normal(0, 1.1, (300, 1))
    rates = expit(skill * (rng.random((300, 1)) > 0.25) + lean * [-1, 1])
    votes = make_crowd(truth, accuracy=rates, votes_per_item=3, random_state=0)
    assert np.mean(CalibratedAggregator().fit(votes).predict(votes) == truth) > 0.92


def test_a_truly_rare_class_is_no_collapse():
    truth = (np.random.default_rng(0).random(5000) < 0.01).astype(int)
    votes = make_crowd(truth, 20, accuracy=0.8, votes_per_item=5, random_state=0)
    assert np.mean(CalibratedAggregator().fit(votes).predict(votes) == truth) > 0.985


def test_a_large_set_pays_for_subtypes_only_if_workers_err_together(monkeypatch):
    monkeypatch.setattr(_em._ensemble, "_COSTLY", 1000)
    independent = make_crowd(np.arange(3000) % 2, 9, random_state=0)
    assert len(CalibratedAggregator().fit(independent).model_weights_) == 2
    assert len(CalibratedAggregator().fit(hard_items(0)[0]).model_weights_) == 3


@pytest.mark.parametrize("n_subtypes", [1, 3])
def test_other_numbers_of_subtypes(n_subtypes):
    votes, truth = hard_items(0)
    fitted = CalibratedAggregator(n_subtypes=n_subtypes).fit(votes)
    assert np.mean(fitted.predict(votes) == truth) > 0.82


@pytest.mark.parametrize("n_gold", [30, 100])
def test_gold_corrects_a_majority_that_shares_a_blind_spot(n_gold):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=400)
    misled = truth ^ (rng.random(400) < 0.3)
    seen = np.column_stack([misled] * 12 + [truth] * 6)
    votes = seen ^ (rng.random(seen.shape) < 0.15)
    gold = np.where(np.arange(400) < n_gold, truth, np.nan)
    labels = CalibratedAggregator().fit(votes, gold=gold).predict(votes)
    assert np.mean(labels[n_gold:] == truth[n_gold:]) > 0.9
    assert np.mean(MajorityVote().fit(votes).predict(votes) == truth) < 0.8


def test_the_vote_shares_give_way_as_the_evidence_grows():
    def weight(n_items, accuracy):
        truth = np.arange(n_items) % 2
        votes = make_crowd(truth, 5, accuracy=accuracy, random_state=0)
        return CalibratedAggregator().fit(votes).shares_weight_

    by_size = [weight(n_items, 0.8) for n_items in (10, 100, 400, 4000)]
    assert by_size == sorted(by_size, reverse=True)
    assert by_size[0] > 0.8
    assert by_size[-1] < 0.05
    assert weight(400, 0.65) > by_size[2]


@pytest.mark.parametrize(("n_items", "n_workers"), [(150, 25), (600, 4), (3000, 500)])
def test_votes_unrelated_to_the_items_warn_and_keep_the_majority(n_items, n_workers):
    items, workers, _ = make_crowd(
        np.arange(n_items) % 2, n_workers, votes_per_item=3, random_state=0
    ).to_long()
    labels = np.random.default_rng(0).choice(4, len(items), p=[0.4, 0.3, 0.2, 0.1])
    votes = Votes.from_long(items, workers, labels)
    with pytest.warns(CrowdWarning, match="no more than chance"):
        proba = CalibratedAggregator().fit(votes).predict_proba(votes)
    assert proba.max(axis=1).mean() < 0.5
    assert_array_equal(proba.argmax(axis=1), votes.class_counts().argmax(axis=1))


@pytest.mark.parametrize("accuracy", [[0.85] * 3 + [0.15] * 2, [0.95] * 3 + [0.5] * 25])
def test_a_signal_that_the_mean_agreement_hides_is_used_with_no_warning(accuracy):
    truth = np.arange(200) % 2
    votes = make_crowd(truth, accuracy=accuracy, random_state=0)
    assert np.mean(CalibratedAggregator().fit(votes).predict(votes) == truth) > 0.9


def test_workers_seem_no_worse_in_a_small_job():
    votes = make_crowd(np.arange(60) % 2, 5, accuracy=0.85, random_state=0)
    labels = votes.to_long()[2].reshape(60, 5)
    real = np.mean(np.arange(60) % 2 == labels.T)
    fitted = CalibratedAggregator().fit(votes)
    assert fitted.worker_accuracy_.mean() == pytest.approx(real, abs=0.03)
    reference = fitted.worker_model(votes).reference
    judged = np.take_along_axis(reference, labels, axis=1).mean()
    assert judged == pytest.approx(real, abs=0.03)


def test_agreement_is_fleiss_kappa_with_its_standard_error_by_chance():
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        votes = Votes(rng.choice(3, (60, 4), p=[0.6, 0.3, 0.1]))
        found.append(VotePairs.of(votes.counts, 3).agreement)
    assert found[-1].correlation == pytest.approx(fleiss_kappa(votes.class_counts()))
    z = [each.correlation / each.standard_error for each in found]
    assert np.std(z) == pytest.approx(1, abs=0.15)
