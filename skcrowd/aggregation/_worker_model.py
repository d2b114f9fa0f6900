"""How the workers vote, as the tables, plots and bounds read it."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._em import Block, Rule, estimate_parameters, map_rule, with_idle_worker
from .._utils import counted
from .._votes import Votes
from ..exceptions import InputError

# 1.6 GB for one copy of the matrices, and estimating them takes a few.
MAX_CONFUSION_CELLS = 200_000_000


def check_confusion_size(n_workers: int, n_classes: int) -> None:
    """Refuse confusion matrices that would not fit in memory."""
    if n_workers * n_classes**2 > MAX_CONFUSION_CELLS:
        raise InputError(
            f"{n_classes:,} classes are too many for a confusion matrix of each of "
            f"{counted(n_workers, 'worker')}. Merge rare classes, or use the majority "
            "vote."
        )


class WorkerModel:
    """How each worker votes on each true class.

    An aggregator's optional ``worker_model(votes)`` returns one. Whatever is not given
    is tallied from `proba` when first used.

    Parameters
    ----------
    votes : Votes
        The votes, with the aggregator's classes. Their columns are the workers.
    proba : array-like of shape (n_items, n_classes)
        The probabilities of the true classes.
    class_prior : ndarray of shape (n_classes,), default=None
        The share of each true class.
    confusion : ndarray of shape (n_workers, n_classes, n_classes), default=None
        Rates by (worker, true, voted).
    average : ndarray of shape (n_classes, n_classes), default=None
        The same for a worker of whom nothing is known.
    support : ndarray of shape (n_workers,), default=None
        The number of votes behind each matrix; infinite where it was given.
    weights : ndarray of shape (n_workers,), default=None
        Where the labels come from a weighted vote, each worker's weight.
    shift : float, default=0.0
        What that vote adds in favour of the last class.
    reference : ndarray of shape (n_items, n_classes), default=None
        The probabilities against which to judge workers, if `proba` is more cautious.

    Examples
    --------
    >>> from skcrowd import Votes
    >>> from skcrowd.aggregation import WorkerModel
    >>> votes = Votes([["a", "a"], ["b", "a"]] * 50)
    >>> WorkerModel(votes, [[1, 0], [0, 1]] * 50).confusion[1].round(1)
    array([[1. , 0. ],
           [0.9, 0.1]])
    """

    _reference: NDArray | None = None  # for those stored without it

    def __init__(
        self,
        votes: Votes,
        proba: ArrayLike,
        *,
        class_prior: NDArray | None = None,
        confusion: NDArray | None = None,
        average: NDArray | None = None,
        support: NDArray | None = None,
        weights: NDArray | None = None,
        shift: float = 0.0,
        reference: NDArray | None = None,
    ) -> None:
        self.votes, self.proba = votes, np.asarray(proba, dtype=float)
        if self.proba.shape != (len(votes), len(votes.classes)):
            raise InputError(
                f"The probabilities have shape {self.proba.shape}, for {len(votes)} "
                f"items and {len(votes.classes)} classes. Give a row for each item and "
                "a column for each class."
            )
        if class_prior is None:
            class_prior = self.proba[votes.votes_per_item > 0].mean(axis=0)
        self.class_prior = class_prior
        self.support = votes.votes_per_worker if support is None else support
        self.weights, self.shift = weights, shift
        self._confusion, self._average = confusion, average
        self._reference = reference

    @property
    def reference(self) -> NDArray:
        """The probabilities against which to judge workers."""
        return self.proba if self._reference is None else self._reference

    @cached_property
    def _tallied(self) -> NDArray:
        n_classes = len(self.votes.classes)
        check_confusion_size(self.votes.shape[1], n_classes)
        statistics = Block(self.votes.counts, n_classes).tally(self.reference.copy())
        return estimate_parameters(with_idle_worker(statistics))[1]

    @property
    def confusion(self) -> NDArray:
        """Rates by (worker, true, voted)."""
        return self._tallied[:-1] if self._confusion is None else self._confusion

    @property
    def average(self) -> NDArray:
        """Rates by (true, voted) of a worker of whom nothing is known."""
        return self._tallied[-1] if self._average is None else self._average


def voting_rule(weights: NDArray, shift: float, n_classes: int) -> Rule:
    """Return the linear rule of a weighted vote."""
    # Count a vote against a class as one for all others, so that none is negative.
    table = weights[:, None, None] * np.eye(n_classes)
    table -= table.min(axis=2, keepdims=True)
    offset = np.zeros(n_classes)
    offset[-1 if shift > 0 else 0] = abs(shift)
    return Rule(table.reshape(-1, n_classes), offset)


def linear_rule(model: WorkerModel) -> Rule:
    """Return the model's weighted vote or MAP rule, with the average worker last."""
    if model.weights is None:
        confusion = np.concatenate([model.confusion, [model.average]])
        return map_rule(model.class_prior, confusion)
    weights = np.append(model.weights, model.weights.mean())
    return voting_rule(weights, model.shift, len(model.class_prior))
