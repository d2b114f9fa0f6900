"""The majority vote."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._em import (
    Statistics,
    estimate_parameters,
    fit_workers,
    map_rule,
    posterior,
    vote_shares,
)
from .._utils import MISSING
from .._votes import Votes, VotesLike
from ._blockwise import BlockwiseAggregator, Partitions
from ._protocol import votes_for
from ._worker_model import WorkerModel, check_confusion_size

# Past this many cells in all the confusion matrices, EM would take minutes.
_MAX_EM_CELLS = 5_000_000


@dataclass(frozen=True)
class _Tally:
    """Items and votes by true class, with the vote shares taken for the truth."""

    items: NDArray
    votes: sparse.csr_array  # (workers * voted, true)

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(self.items + other.items, self.votes + other.votes)


def _tally(votes: Votes, gold: NDArray | None = None) -> _Tally:
    shares = vote_shares(votes.counts, len(votes.classes))
    if gold is not None:
        known = np.flatnonzero(gold != MISSING)
        shares[known] = 0
        shares[known, gold[known]] = 1
    by_true_class = sparse.csr_array(shares).T @ votes.counts
    return _Tally(shares.sum(axis=0), sparse.csr_array(by_true_class.T))


class MajorityVote(BlockwiseAggregator):
    """Score each class by its share of an item's votes.

    Parameters
    ----------
    missing_values : number or str, default=np.nan
        A value of a vote matrix that means no vote; see :ref:`votes`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_prior_ : ndarray of shape (n_classes,)
        The mean score of the items seen, which an item with no vote gets.
    confusion_matrices_ : ndarray of shape (n_workers, n_classes, n_classes)
        Rates by (worker, true, voted), with the vote shares taken for the truth. They
        play no part in the scores, and are computed when asked for.
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_features_in_ : int
        The number of workers seen.

    Examples
    --------
    >>> from skcrowd import MajorityVote
    >>> votes = [["a", "b"], ["b", "b"], ["a", "a"]]
    >>> MajorityVote().fit_transform(votes).ravel()
    array([0.5, 1. , 0. ])
    """

    def __init__(self, *, missing_values: Any = np.nan) -> None:
        self.missing_values = missing_values

    def _keep(self, tally: _Tally) -> None:
        self._tally, self.class_prior_ = tally, tally.items / tally.items.sum()

    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        self._keep(_tally(votes, gold))

    def _fit_partitions(self, partitions: Partitions) -> None:
        self._keep(partitions.sum(_tally))

    def _update(self, votes: Votes, gold: NDArray | None, places: NDArray) -> None:
        new, past = _tally(votes, gold), self._tally.votes.tocoo()
        workers, voted = np.divmod(past.row, len(places))
        rows = workers * len(new.items) + places[voted]
        cells = np.array([rows, places[past.col]], dtype=new.votes.indices.dtype)
        items = np.bincount(places, self._tally.items, len(new.items))
        moved = sparse.csr_array((past.data, tuple(cells)), new.votes.shape)
        self._keep(new + _Tally(items, moved))

    def _migrate(self) -> None:
        if statistics := self.__dict__.pop("_statistics", None):
            for name in (
                "confusion_matrices_",
                "_average_confusion",
                "_rule",
                "_support",
            ):
                del self.__dict__[name]
            votes = statistics.votes.reshape(-1, len(self.classes_))
            self._tally = _Tally(statistics.items, sparse.csr_array(votes))

    def _predict_proba(self, votes: Votes) -> NDArray:
        return vote_shares(votes.counts, len(self.classes_))

    @property
    def confusion_matrices_(self) -> NDArray:
        n_classes = len(self.classes_)
        check_confusion_size(len(self.worker_ids_), n_classes)
        votes = self._tally.votes.toarray().reshape(-1, n_classes, n_classes)
        return estimate_parameters(Statistics(self._tally.items, votes))[1]

    def worker_model(self, votes: VotesLike) -> WorkerModel:
        """Describe the workers who cast some votes.

        Rates measured against vote shares are blurred, so Dawid-Skene's EM recovers
        them, unless the classes are very many.

        Parameters
        ----------
        votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items.

        Returns
        -------
        WorkerModel
            With a confusion matrix for each column of `votes`.
        """
        votes = votes_for(self, votes)
        n_classes, weights = len(self.classes_), np.ones(votes.shape[1])
        if votes.shape[1] * n_classes**2 > _MAX_EM_CELLS:
            return WorkerModel(votes, self._scores(votes), weights=weights)
        class_prior, confusion = fit_workers(votes.counts, n_classes)
        proba = posterior(votes.counts, map_rule(class_prior, confusion))
        return WorkerModel(
            votes, proba, class_prior=class_prior, confusion=confusion, weights=weights
        )
