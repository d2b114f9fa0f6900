"""Aggregators that keep a confusion matrix for each worker, and a linear rule."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._em import BLOCK_VOTES, Rule, map_rule, posterior
from .._utils import MISSING, locate
from .._votes import Votes, VotesLike, move_columns, row_blocks
from ._base import BaseAggregator
from ._protocol import votes_for
from ._worker_model import WorkerModel, check_confusion_size


class ConfusionAggregator(BaseAggregator):
    """Base class of the aggregators whose `_fit` ends on `_set_workers`."""

    def _check_classes(self, votes: Votes) -> None:
        super()._check_classes(votes)
        check_confusion_size(votes.shape[1], len(votes.classes))

    def _set_workers(
        self,
        class_prior: NDArray,
        confusion: NDArray,
        support: NDArray,
        rule: Rule | None = None,
    ) -> None:
        """Keep arrays whose last worker is the average one, who stands in for new ones.

        The rule is by default the MAP rule.
        """
        self.class_prior_, self._support = class_prior, support
        self.confusion_matrices_ = confusion[:-1]
        self._average_confusion = confusion[-1]
        self._rule = rule or map_rule(class_prior, confusion)

    def _places(self, votes: Votes) -> NDArray:
        """Return each worker's place in the fitted arrays."""
        places = locate(votes.worker_ids, self.worker_ids_)
        return np.where(places == MISSING, len(self.worker_ids_), places)

    def _pooled(self, votes: Votes) -> sparse.csr_array:
        """Return the counts, with all new workers in the average one's columns."""
        n_classes = len(self.classes_)
        shape = (len(self.worker_ids_) + 1, n_classes)
        classes = np.arange(n_classes)
        return move_columns(votes.counts, self._places(votes), classes, shape)

    def _score_items(self, counts: sparse.csr_array) -> NDArray:
        return posterior(counts, self._rule)

    def _predict_proba(self, votes: Votes) -> NDArray:
        counts = self._pooled(votes)
        scores = np.empty((len(votes), len(self.classes_)))
        for rows, block in row_blocks(counts, max(BLOCK_VOTES, counts.shape[1])):
            scores[rows] = self._score_items(block)
        return scores

    def _posterior(self, votes: Votes, confusion: NDArray) -> NDArray:
        """Return class probabilities, which the scores of a voting rule are not."""
        return posterior(votes.counts, map_rule(self.class_prior_, confusion))

    def worker_model(self, votes: VotesLike) -> WorkerModel:
        """Describe the workers who cast some votes, by the fitted rates.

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
        places = self._places(votes)
        average = self._average_confusion
        confusion = np.concatenate([self.confusion_matrices_, [average]])[places]
        return WorkerModel(
            votes,
            self._posterior(votes, confusion),
            class_prior=self.class_prior_,
            confusion=confusion,
            average=average,
            support=self._support[places],
        )
