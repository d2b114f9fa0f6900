"""The majority vote."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._em import (
    Batch,
    Layout,
    Parts,
    Statistics,
    estimate_parameters,
    fit_plain,
    split,
    vote_shares,
)
from .._utils import locate
from .._votes import Votes, VotesLike
from ._blockwise import BlockwiseAggregator
from ._format_1 import upgrade_statistics
from ._iterative import pin_gold
from ._protocol import votes_for
from ._worker_model import WorkerModel, check_confusion_size

# Past this many entries in all the confusion matrices, EM takes most of a second.
_MAX_EM_ENTRIES = 1_000_000
# How many votes of the crowd's mean agreement a worker's own starts from.
_PRIOR_VOTES = 2


@dataclass(frozen=True)
class _Tally:
    """Items and votes by true class, with the vote shares taken for the truth."""

    items: NDArray
    votes: sparse.csr_array  # (workers * voted, true)

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(self.items + other.items, self.votes + other.votes)


def _tally(batch: Batch, n_classes: int) -> _Tally:
    shares = pin_gold(vote_shares(batch.counts, n_classes), batch.gold)
    by_true_class = sparse.csr_array(shares).T @ batch.counts
    return _Tally(shares.sum(axis=0), sparse.csr_array(by_true_class.T))


class MajorityVote(BlockwiseAggregator):
    """Score each class by its share of an item's votes.

    A tie goes to the class whose workers agree more with the others, and then to the
    commoner class.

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
        self._fit_batches(split(votes.counts, gold))

    def _fit_batches(self, batches: Parts[Batch]) -> None:
        self._keep(batches.sum(partial(_tally, n_classes=len(self.classes_))))

    def _update(self, votes: Votes, gold: NDArray | None, places: NDArray) -> None:
        tally = partial(_tally, n_classes=len(votes.classes))
        new, past = split(votes.counts, gold).sum(tally), self._tally.votes.tocoo()
        workers, voted = np.divmod(past.row, len(places))
        rows = workers * len(new.items) + places[voted]
        cells = np.array([rows, places[past.col]], dtype=new.votes.indices.dtype)
        items = np.bincount(places, self._tally.items, len(new.items))
        moved = sparse.csr_array((past.data, tuple(cells)), new.votes.shape)
        self._keep(new + _Tally(items, moved))

    def _migrate(self) -> None:
        if "_statistics" in vars(self):
            statistics = upgrade_statistics(self.__dict__)
            self._tally = _Tally(statistics.items, sparse.csr_array(statistics.votes))

    def _predict_proba(self, votes: Votes) -> NDArray:
        return vote_shares(votes.counts, len(self.classes_))

    def _tie_scores(self, votes: Votes) -> NDArray:
        # Going by the commoner class alone would follow the crowd's bias, against which
        # half of these votes were cast. So the more reliable workers decide first.
        cells, n_workers = self._tally.votes.tocoo(), len(self.worker_ids_)
        workers, voted = np.divmod(cells.row, len(self.classes_))
        n_votes = np.bincount(workers, cells.data, n_workers)
        n_agreeing = np.bincount(workers, cells.data * (voted == cells.col), n_workers)
        usual = n_agreeing.sum() / n_votes.sum()
        rates = (n_agreeing + _PRIOR_VOTES * usual) / (n_votes + _PRIOR_VOTES)
        # `MISSING` picks the last: an average worker, or no class.
        rates = np.append(rates, usual)[locate(votes.worker_ids, self.worker_ids_)]
        items, voters, labels = votes.to_codes()
        scores = np.zeros((len(votes), len(self.classes_) + 1))
        labels = locate(votes.classes, self.classes_)[labels]
        np.add.at(scores, (items, labels), rates[voters])
        return np.asarray(scores[:, :-1].round(8) + 1e-9 * self.class_prior_)

    @property
    def confusion_matrices_(self) -> NDArray:
        n_classes = len(self.classes_)
        check_confusion_size(len(self.worker_ids_), n_classes)
        layout = Layout.complete(len(self.worker_ids_), n_classes)
        statistics = Statistics(layout, self._tally.items, self._tally.votes.toarray())
        return estimate_parameters(statistics)[1]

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
        if votes.shape[1] * n_classes**2 > _MAX_EM_ENTRIES:
            return WorkerModel(votes, self._scores(votes), weights=weights)
        fit = fit_plain(votes.counts, n_classes)
        return WorkerModel(
            votes,
            fit.posterior(votes.counts),
            class_prior=fit.class_prior,
            confusion=fit.matrices(votes.shape[1]),
            weights=weights,
        )
