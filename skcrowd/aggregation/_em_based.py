"""What the aggregators that learn the workers by EM share."""

from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._em import Fit, Statistics, Stopping, check_size, split
from .._utils import MISSING, arg, check_count, check_number, locate
from .._votes import Votes, VotesLike
from ..exceptions import InputError
from ._blockwise import PartitionedAggregator
from ._protocol import votes_for
from ._worker_model import WorkerModel, check_confusion_size
from ._worker_prior import WorkerPrior, pseudo_votes, read_prior

# Past this many entries in all the confusion matrices, none is built until asked for.
_MAX_EAGER_ENTRIES = 5_000_000


class EMAggregator(PartitionedAggregator):
    """Base class of the aggregators whose fit ends on `_describe_workers`."""

    max_iter: int
    tol: float
    worker_prior: WorkerPrior
    n_jobs: int | None

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin.worker_prior = self.worker_prior  # a fitted model must stay fitted
        return twin

    def _check_parameters(self) -> None:
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol, minimum=0)
        if not (self.n_jobs is None or isinstance(self.n_jobs, Integral)):
            raise InputError(
                f"{arg('n_jobs')} must be None or a whole number; got {self.n_jobs!r}."
            )

    def _check_classes(self, votes: Votes) -> None:
        super()._check_classes(votes)
        check_size(votes.shape[1], len(votes.classes))

    @property
    def _stopping(self) -> Stopping:
        return Stopping(self.max_iter, self.tol)

    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        self._fit_batches(split(votes.counts, gold, self.n_jobs))

    def _read_prior(self) -> Statistics | None:
        self.worker_prior_ = read_prior(self.worker_prior)
        return pseudo_votes(
            self.worker_prior, self.worker_prior_, self.worker_ids_, self.classes_
        )

    def _describe_workers(self, fit: Fit) -> None:
        self._workers, self.class_prior_ = fit, fit.class_prior
        self.worker_accuracy_ = fit.model.accuracy(fit.statistics)
        self.votes_per_worker_ = fit.statistics.votes_per_worker
        for cached in ("confusion_matrices_", "_average_confusion"):
            self.__dict__.pop(cached, None)

    @cached_property
    def confusion_matrices_(self) -> NDArray:
        check_confusion_size(len(self.worker_ids_), len(self.classes_))
        return self._workers.matrices(len(self.worker_ids_))

    @cached_property
    def _average_confusion(self) -> NDArray:
        return self._workers.matrices(len(self.worker_ids_) + 1)[-1].copy()

    def _reference(self, votes: Votes, scores: NDArray) -> NDArray:
        """Return the scores against which to judge the workers of aligned votes."""
        return scores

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
        aligned, n_fitted = self.align(votes), len(self.worker_ids_)
        scores = self._scores(aligned)
        reference = self._reference(aligned, scores)
        if max(n_fitted, votes.shape[1]) * len(self.classes_) ** 2 > _MAX_EAGER_ENTRIES:
            return WorkerModel(
                votes, scores, class_prior=self.class_prior_, reference=reference
            )
        places = locate(votes.worker_ids, self.worker_ids_)
        places = np.where(places == MISSING, n_fitted, places)
        average = self._average_confusion
        return WorkerModel(
            votes,
            scores,
            class_prior=self.class_prior_,
            confusion=np.concatenate([self.confusion_matrices_, [average]])[places],
            average=average,
            support=np.append(self.votes_per_worker_, 0)[places],
            reference=reference,
        )
