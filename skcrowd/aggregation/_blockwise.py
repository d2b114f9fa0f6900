"""Aggregators that learn from statistics that add up: over batches, or a cluster."""

from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._em import Batch, Parts
from .._utils import join, locate, unique_ids
from .._votes import Votes, VotesLike, as_votes, encode_gold, warn_of_gaps, with_columns
from ..exceptions import InputError
from ._base import BaseAggregator
from ._protocol import read_as_fitted


class PartitionedAggregator(BaseAggregator):
    """Base class of the aggregators that learn from sums over parts of the votes."""

    @abstractmethod
    def _fit_batches(self, batches: Parts[Batch]) -> None:
        """Learn from the parts, wherever they are."""

    def fit_partitions(self, head: Votes, batches: Parts[Batch]) -> Self:
        """Learn from votes in parts, as :func:`skcrowd.distributed.aggregate` has them.

        Parameters
        ----------
        head : Votes
            Any of the items, with all the workers and classes.
        batches : object
            The parts, each with ``counts`` and ``gold`` codes. Its ``map(function)``
            returns new parts, and its ``sum(function)`` adds up a function of each.

        Returns
        -------
        self
            The fitted aggregator.
        """
        with self._all_or_nothing():
            self._set_ids(head)
            self._fit_batches(batches)
        return self


class BlockwiseAggregator(PartitionedAggregator):
    """Base class of the aggregators that also learn from a stream."""

    @abstractmethod
    def _update(self, votes: Votes, gold: NDArray | None, places: NDArray) -> None:
        """Add a batch; `places` says where the earlier classes now stand."""

    def partial_fit(
        self,
        X: VotesLike,
        y: object = None,
        *,
        gold: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Learn from one more batch of items.

        Only per-worker counts are kept from earlier batches, so an item that comes
        twice counts as two items. See :ref:`scale`.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            All the votes on some new items. Votes and data frames may bring new
            workers, and any batch may bring new classes.
        y : object, default=None
            Ignored.
        gold : array-like of shape (n_items,), default=None
            Any known labels of this batch, random or not; None or NaN where unknown.
        classes : array-like, default=None
            Classes to allow for even if no vote has named them yet.

        Returns
        -------
        self
            The updated aggregator.
        """
        if not hasattr(self, "classes_"):
            votes = as_votes(X, self.missing_values, classes)
            if not votes.n_votes:
                raise InputError(
                    "The first batch has no votes. Pass items that have some."
                )
            names = _more_classes(votes.classes, classes)
            return self.fit(with_columns(votes, votes.worker_ids, names), gold=gold)
        with self._all_or_nothing():
            votes = read_as_fitted(self, X)
            names = _more_classes(_more_classes(self.classes_, votes.classes), classes)
            n_known = max(len(self.classes_), len(votes.classes))
            if classes is None and len(names) > n_known:
                warn_of_gaps(names, self.missing_values)
            workers = join(self.worker_ids_, votes.worker_ids, "worker ids")
            votes, places = (
                with_columns(votes, workers, names),
                locate(self.classes_, names),
            )
            self._set_ids(votes)
            codes = encode_gold(gold, len(votes), names, self.missing_values)
            self._update(votes, codes, places)
        return self


def _more_classes(known: NDArray, more: ArrayLike | None) -> NDArray:
    """Add classes; sorted ones stay sorted, and ordered ones keep their order."""
    if more is None:
        return known
    joined = join(known, unique_ids(more, "classes"), "labels")
    return np.sort(joined) if (known[:-1] < known[1:]).all() else joined
