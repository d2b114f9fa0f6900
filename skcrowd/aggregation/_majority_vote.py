"""The majority vote."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._em import (
    Rule,
    Statistics,
    estimate_parameters,
    fit_workers,
    vote_shares,
    with_idle_worker,
)
from .._votes import worker_totals
from ._base import WorkerModel
from ._blockwise import BlockwiseAggregator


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
        play no part in the scores.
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

    def _fit_statistics(
        self, expect: Callable[[Rule | None], Statistics], start: Rule | None = None
    ) -> None:
        self._statistics = expect(None)
        padded = with_idle_worker(self._statistics)
        _, confusion = estimate_parameters(padded)
        one_each = np.tile(np.eye(len(self.classes_)), (len(confusion), 1))
        rule = Rule(one_each, np.zeros(len(self.classes_)))
        prior = padded.items / padded.items.sum()
        self._set_workers(WorkerModel(prior, confusion, padded.votes_per_worker), rule)

    def _worker_model(self, counts: sparse.csr_array) -> WorkerModel:
        # Rates measured against vote shares are blurred; EM recovers the real ones.
        n_classes = len(self.classes_)
        return WorkerModel(
            *fit_workers(counts, n_classes), worker_totals(counts, n_classes)
        )

    def _score_items(self, counts: sparse.csr_array) -> NDArray:
        return vote_shares(counts, len(self.classes_))
