"""Simulate a crowd under the Dawid-Skene model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state
from sklearn.utils.random import sample_without_replacement

from .._em import one_coin
from .._utils import MISSING, as_probabilities, check_count, factorize, per_worker
from .._votes import count_votes, votes_from_counts
from ..exceptions import InputError


def _confusion_matrices(accuracy: NDArray, n_workers: int, n_classes: int) -> NDArray:
    """Expand accuracies, by worker or by worker and class, into full matrices."""
    if accuracy.shape in [(), (n_workers,)]:
        return one_coin(np.full(n_workers, accuracy), n_classes)
    if accuracy.shape == (n_workers, n_classes):
        diagonal = np.arange(n_classes)
        return one_coin(accuracy, n_classes)[:, diagonal, diagonal]
    if accuracy.shape == (n_workers, n_classes, n_classes) and np.allclose(
        accuracy.sum(axis=2), 1
    ):
        return accuracy.copy()
    raise InputError(
        f"accuracy must be a number, or have shape ({n_workers},) or ({n_workers}, "
        f"{n_classes}), or hold {n_workers} confusion matrices whose rows add up to 1; "
        f"got shape {accuracy.shape}."
    )


def _assign_evenly(
    n_items: int, n_workers: int, n_votes: int, rng: np.random.RandomState
) -> tuple[NDArray, NDArray]:
    """Give each item distinct workers, by Floyd's algorithm on all items at once."""
    chosen = np.empty((n_items, n_votes), dtype=np.int32)
    for slot, last in enumerate(range(n_workers - n_votes, n_workers)):
        draw = rng.randint(last + 1, size=n_items)
        taken = (chosen[:, :slot] == draw[:, None]).any(axis=1)
        chosen[:, slot] = np.where(taken, last, draw)
    return np.repeat(np.arange(n_items), n_votes), chosen.ravel()


def _assign_by_chance(
    n_items: int, sampling: NDArray, rng: np.random.RandomState
) -> tuple[NDArray, NDArray]:
    sizes = rng.binomial(n_items, sampling)
    items = [sample_without_replacement(n_items, n, random_state=rng) for n in sizes]
    return np.concatenate(items), np.repeat(np.arange(len(sampling)), sizes)


def make_crowd(
    y: ArrayLike,
    n_workers: int | None = None,
    *,
    accuracy: ArrayLike | None = None,
    sampling: ArrayLike | None = None,
    votes_per_item: int | None = None,
    n_spammers: int = 0,
    n_adversaries: int = 0,
    return_confusion: bool = False,
    random_state: Any = None,
) -> Any:
    """Simulate independent workers voting on items with known labels.

    Parameters
    ----------
    y : array-like of shape (n_items,)
        The true labels.
    n_workers : int, default=None
        All workers, spammers and adversaries included. By default the length of
        ``accuracy``, or 10.
    accuracy : float or array-like, default=None
        One number, or one for each worker: the symmetric model. Shape
        ``(n_workers, n_classes)`` gives an accuracy on each class, and
        ``(n_workers, n_classes, n_classes)`` whole confusion matrices: the full model.
        By default each worker's is drawn from Beta(6, 2).
    sampling : float or array-like of shape (n_workers,), default=None
        The chance that a worker votes on an item. By default all vote on all.
    votes_per_item : int, default=None
        In place of ``sampling``: this many workers, drawn at random, for each item.
    n_spammers : int, default=0
        How many workers vote uniformly at random. They come before the adversaries.
    n_adversaries : int, default=0
        How many of the last workers vote for the class after the one they believe in.
    return_confusion : bool, default=False
        Whether to return the workers' true confusion matrices too.
    random_state : int, RandomState instance or None, default=None
        Pass an int for the same crowd on every call.

    Returns
    -------
    votes : Votes
        One row for each entry of ``y``.
    confusion : ndarray of shape (n_workers, n_classes, n_classes)
        Rates by (worker, true, voted). Only if ``return_confusion`` is true.

    Examples
    --------
    >>> from skcrowd.datasets import make_crowd
    >>> make_crowd(["no", "yes"] * 50, 8, votes_per_item=3, random_state=0)
    <Votes: 300 votes, 100 items, 8 workers, classes ['no', 'yes']>
    """
    classes, truth = factorize(y, "true labels")
    if len(classes) < 2 or (truth == MISSING).any():
        raise InputError("y must give every item a label, from at least two classes.")
    if n_workers is None:
        n_workers = len(np.asarray(accuracy)) if np.asarray(accuracy).ndim else 10
    check_count("n_workers", n_workers)
    check_count("n_spammers", n_spammers, minimum=0)
    check_count("n_adversaries", n_adversaries, minimum=0)
    if n_spammers + n_adversaries > n_workers:
        raise InputError("n_spammers + n_adversaries exceeds n_workers. Add workers.")
    rng = check_random_state(random_state)

    if accuracy is None:
        accuracy = rng.beta(6, 2, n_workers)
    confusion = _confusion_matrices(
        as_probabilities("accuracy", accuracy), n_workers, len(classes)
    )
    hostile = n_workers - n_adversaries
    confusion[hostile - n_spammers : hostile] = 1 / len(classes)
    confusion[hostile:] = np.roll(confusion[hostile:], 1, axis=2)

    worker_ids = np.arange(n_workers)
    if votes_per_item is None:
        rates = per_worker("sampling", 1 if sampling is None else sampling, worker_ids)
        rates = as_probabilities("sampling", rates)
        items, workers = _assign_by_chance(len(truth), rates, rng)
    else:
        check_count("votes_per_item", votes_per_item)
        if sampling is not None or votes_per_item > n_workers:
            raise InputError(
                "Give votes_per_item without sampling, and no larger than n_workers."
            )
        items, workers = _assign_evenly(len(truth), n_workers, votes_per_item, rng)

    draw, true_class = rng.random_sample(len(items)), truth[items]
    labels = np.zeros(len(items), dtype=np.int32)
    for edge in np.moveaxis(confusion.cumsum(axis=2), 2, 0)[:-1]:
        labels += draw >= edge[workers, true_class]
    shape = (len(truth), n_workers, len(classes))
    counts = count_votes(items, workers, labels, shape, "all")
    votes = votes_from_counts(counts, np.arange(len(truth)), worker_ids, classes)
    return (votes, confusion) if return_confusion else votes
