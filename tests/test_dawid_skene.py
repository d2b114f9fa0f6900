import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from skcrowd import DawidSkeneAggregator, MajorityVote, Votes, _em
from skcrowd.datasets import make_crowd


def joint(votes, prior, confusion):
    result = np.tile(prior, (len(votes), 1))
    for item, worker, label in zip(*votes.to_long(), strict=True):
        result[item] *= confusion[worker, :, label]
    return result


def naive_em(votes, n_iter, symmetric, gold):
    n_classes, rows = len(votes.classes), list(zip(*votes.to_long(), strict=True))
    scores = np.zeros((len(votes), n_classes))
    for item, _, label in rows:
        scores[item, label] += 1
    for _ in range(n_iter):
        for item, label in gold.items():
            scores[item] = np.eye(n_classes)[label]
        scores /= scores.sum(axis=1, keepdims=True)
        confusion = np.zeros((votes.shape[1], n_classes, n_classes))
        for item, worker, label in rows:
            confusion[worker, :, label] += scores[item]
        for matrix in confusion if symmetric else []:
            accuracy = np.trace(matrix) / matrix.sum()
            matrix[:] = (1 - accuracy) / (n_classes - 1)
            np.fill_diagonal(matrix, accuracy)
        confusion /= confusion.sum(axis=2, keepdims=True)
        prior = scores.mean(axis=0)
        scores = joint(votes, prior, confusion)
    return scores / scores.sum(axis=1, keepdims=True), prior, confusion


def crowd(n_classes, n_items=150):
    truth = np.random.default_rng(1).integers(n_classes, size=n_items)
    return make_crowd(truth, 6, votes_per_item=4, random_state=1), truth


@pytest.mark.parametrize("n_gold", [0, 10])
@pytest.mark.parametrize("confusion", ["full", "symmetric"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_equals_a_naive_loop(n_classes, confusion, n_gold):
    votes, truth = crowd(n_classes)
    gold = np.where(np.arange(150) < n_gold, truth, np.nan)
    fitted = DawidSkeneAggregator(confusion=confusion, smoothing=0, max_iter=7, tol=0)
    fitted.fit(votes, gold=gold)
    expected = naive_em(
        votes, 7, confusion == "symmetric", dict(enumerate(truth[:n_gold]))
    )
    found = fitted.predict_proba(votes), fitted.class_prior_, fitted.confusion_matrices_
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-10)
    assert (fitted.n_iter_, fitted.converged_) == (7, False)


@pytest.mark.parametrize("confusion", ["full", "symmetric"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_likelihood_never_falls(n_classes, confusion):
    votes, _ = crowd(n_classes)
    path = []
    for n_iter in range(1, 20):
        fit = DawidSkeneAggregator(
            confusion=confusion, smoothing=0, max_iter=n_iter, tol=0
        )
        fit.fit(votes)
        path.append(
            np.log(joint(votes, fit.class_prior_, fit.confusion_matrices_).sum(1)).sum()
        )
    assert np.diff(path).min() > -1e-9
    assert path[-1] > path[0] + 1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_blocks_give_the_same_fit(n_classes, monkeypatch):
    votes, truth = crowd(n_classes, 2000)
    votes = votes.reindex(np.arange(-5, 2005))
    gold = np.pad(
        np.where(np.arange(2000) % 50, np.nan, truth), 5, constant_values=np.nan
    )
    whole = DawidSkeneAggregator().fit_transform(votes, gold=gold)
    monkeypatch.setattr(_em._parts, "BLOCK_VOTES", 1)
    monkeypatch.setattr(_em._parts, "_VOTES_PER_CELL", 16)
    assert len(_em.split(votes.counts).parts) > 20
    assert_allclose(DawidSkeneAggregator().fit_transform(votes, gold=gold), whole)
    threaded = DawidSkeneAggregator(n_jobs=2, max_iter=3, tol=0)
    scores = threaded.fit_transform(votes)
    assert_array_equal(threaded.set_params(n_jobs=None).fit_transform(votes), scores)


def test_recovers_the_confusion_matrices():
    truth = np.random.default_rng(0).choice(3, 20_000, p=[0.6, 0.3, 0.1])
    by_class = np.random.default_rng(0).uniform(0.55, 0.95, (6, 3))
    votes, real = make_crowd(
        truth, accuracy=by_class, return_confusion=True, random_state=0
    )
    fitted = DawidSkeneAggregator().fit(votes)
    assert fitted.converged_
    assert_allclose(fitted.confusion_matrices_, real, atol=0.03)
    assert_allclose(fitted.class_prior_, [0.6, 0.3, 0.1], atol=0.01)


def test_thousands_of_votes_and_contradicting_certainties_give_no_nan():
    fitted = DawidSkeneAggregator(smoothing=0).fit([[0] * 3000, [1] * 3000])
    assert_allclose(
        fitted.transform([[0, 1] * 1500, [1] * 3000]).ravel(), [0.5, 1], atol=1e-6
    )


def test_warns_when_it_stops_early():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        DawidSkeneAggregator(max_iter=2).fit(crowd(3)[0])


def test_workers_with_few_votes_are_not_taken_for_perfect():
    def accuracy(aggregator):
        hits = []
        for seed in range(10):
            truth = np.random.default_rng(seed).integers(2, size=600)
            votes = make_crowd(truth, 200, votes_per_item=3, random_state=seed)
            hits.append(aggregator.fit(votes).predict(votes) == truth)
        return np.mean(hits)

    majority = accuracy(MajorityVote())
    assert accuracy(DawidSkeneAggregator()) > majority - 0.005
    assert accuracy(DawidSkeneAggregator(smoothing=0, tol=0)) < majority - 0.02


def test_dawid_and_skenes_class_shares(shared):
    rows = pd.read_csv(shared / "votes" / "anaesthesia" / "label.csv")
    votes = Votes.from_long(rows.item, rows.worker, rows.label, duplicates="all")
    prior = DawidSkeneAggregator(smoothing=0).fit(votes).class_prior_
    assert prior.round(2).tolist() == [0.40, 0.42, 0.11, 0.07]


def batches(votes, edges):
    """Cut by item; a batch knows only of its own workers and labels."""
    return [Votes.from_long(*votes[a:b].to_long()) for a, b in pairwise(edges)]


def test_ten_batches_are_as_good_as_one_fit():
    truth = np.random.default_rng(0).integers(3, size=100_000)
    items, workers, labels = make_crowd(
        truth, 200, votes_per_item=4, random_state=0
    ).to_long()
    # A quarter of the workers are replaced in each batch.
    votes = Votes.from_long(
        items, workers + 200 * (items // 10_000) * (workers < 50), labels
    )
    streamed, sizes = DawidSkeneAggregator(), []
    for batch in batches(votes, range(0, 100_001, 10_000)):
        sizes.append(streamed.partial_fit(batch).n_features_in_)
    assert sizes == list(range(200, 651, 50))
    whole = DawidSkeneAggregator().fit(votes)
    accuracies = [np.mean(fit.predict(votes) == truth) for fit in (streamed, whole)]
    assert accuracies[0] == pytest.approx(accuracies[1], abs=0.005)


def test_streamed_majority_vote_is_exact_as_workers_and_classes_appear():
    votes = Votes(
        [["b", "c", None], ["c", "c", None], ["a", None, "a"], ["b", "a", "b"]]
    )
    streamed = MajorityVote()
    for batch in batches(votes, [0, 2, 3, 4]):
        streamed.partial_fit(batch)
    whole = MajorityVote().fit(votes)
    assert streamed.classes_.tolist() == ["a", "b", "c"]
    assert_allclose(streamed.class_prior_, whole.class_prior_)
    assert_allclose(streamed.confusion_matrices_, whole.confusion_matrices_)


@pytest.mark.parametrize("aggregator", [MajorityVote, DawidSkeneAggregator])
def test_streaming_keeps_nothing_per_item_and_fit_starts_afresh(aggregator):
    votes, _ = crowd(2)
    streamed = aggregator().partial_fit(votes, classes=[0, 1])
    first, size = streamed.transform(votes), len(pickle.dumps(streamed))
    assert_allclose(first, aggregator().fit_transform(votes))
    for _ in range(5):
        streamed.partial_fit(votes)
    assert len(pickle.dumps(streamed)) == pytest.approx(size, abs=100)
    assert_allclose(streamed.fit_transform(votes), first)
