"""The recommended aggregator: stacked worker models, discounted for shared errors."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._em import (
    Batch,
    Block,
    Ensemble,
    Fit,
    Layout,
    Model,
    Parts,
    Problem,
    Statistics,
    fit_ensemble,
    learn_weighting,
)
from .._utils import check_count
from .._votes import Votes, has_votes
from ._base import warn_of_chance
from ._em_based import EMAggregator
from ._format_1 import upgrade_calibrated
from ._worker_prior import WorkerPrior


def _tally(batch: Batch, ensemble: Ensemble, layout: Layout) -> Statistics:
    block = Block(batch.counts, layout.n_classes, batch.gold, layout=layout)
    return block.tally(ensemble.posterior(batch.counts))


class CalibratedAggregator(EMAggregator):
    """Give accurate labels and honest probabilities, though workers err together.

    Copies and repeats count for less than whole votes. Three models of the workers, two
    of them with hidden subtypes of each class, are averaged by how well they explain
    the votes, and their evidence is discounted by the correlation left in the votes.
    The less the votes say of the workers, the nearer the scores stay to the vote
    shares; agreement at chance gives a :class:`~skcrowd.exceptions.CrowdWarning`. The
    method and its limits are in :ref:`aggregator_methods`.

    Parameters
    ----------
    n_subtypes : int, default=2
        Hidden kinds of item in each class, from clear to contested.
    max_iter : int, default=30
        The most EM iterations for each model. They take shape by then, and afterwards
        drift along directions that the votes hardly determine, so reaching it gives no
        warning.
    tol : float, default=1e-4
        Stop once an iteration moves less than this share of the votes.
    worker_prior : mapping or fitted aggregator, default=None
        What is known of some workers: ``{id: (accuracy, weight in votes)}``, or an
        earlier fit of :class:`CalibratedAggregator` or :class:`DawidSkeneAggregator`,
        which :func:`~sklearn.base.clone` leaves fitted.
    n_jobs : int, default=None
        Threads for the E-step, as in joblib. They slow all but very large fits.
    missing_values : number or str, default=np.nan
        A value of a vote matrix that means no vote; see :ref:`votes`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_prior_ : ndarray of shape (n_classes,)
        The share of each true class.
    confusion_matrices_ : ndarray of shape (n_workers, n_classes, n_classes)
        Rates by (worker, true, voted), measured against the models' scores.
    discount_ : float
        From 0, for independent workers, to 1: an item's ``n`` votes count as
        ``n / (1 + discount_ * (n - 1))``.
    model_weights_ : dict
        The weight of each model that was fitted: "symmetric", and either "difficulty"
        and "blind_spots" or, where there are no subtypes, "full".
    shares_weight_ : float
        The weight of the vote shares beside those models: near 1 on little evidence.
    worker_accuracy_ : ndarray of shape (n_workers,)
        Each worker's estimated share of right votes.
    votes_per_worker_ : ndarray of shape (n_workers,)
        The votes behind that estimate, not counting the prior's.
    worker_prior_ : dict
        The prior as ``{id: (accuracy, weight in votes)}``; empty if there is none.
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_iter_ : int
        The most iterations that any of the models ran.
    n_features_in_ : int
        The number of workers seen.

    Examples
    --------
    >>> from skcrowd import CalibratedAggregator
    >>> from skcrowd.datasets import make_crowd
    >>> truth = ["cat", "dog"] * 200
    >>> votes = make_crowd(truth, accuracy=[0.7, 0.8, 0.9, 0.9], random_state=0)
    >>> aggregator = CalibratedAggregator().fit(votes)
    >>> aggregator.predict([["cat", None, "dog", "dog"]]).tolist()
    ['dog']
    """

    def __init__(
        self,
        *,
        n_subtypes: int = 2,
        max_iter: int = 30,
        tol: float = 1e-4,
        worker_prior: WorkerPrior = None,
        n_jobs: int | None = None,
        missing_values: Any = np.nan,
    ) -> None:
        self.n_subtypes = n_subtypes
        self.max_iter = max_iter
        self.tol = tol
        self.worker_prior = worker_prior
        self.n_jobs = n_jobs
        self.missing_values = missing_values

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_subtypes", self.n_subtypes)

    def _fit_batches(self, batches: Parts[Batch]) -> None:
        n_classes, model = len(self.classes_), Model(known=self._read_prior())
        weighting = learn_weighting(batches, len(self.worker_ids_), n_classes)
        problem = Problem(batches.map(weighting), n_classes, model)
        self._ensemble, runs, is_at_chance = fit_ensemble(
            problem, weighting, self.n_subtypes, self._stopping
        )
        if is_at_chance:
            warn_of_chance()
        self.n_iter_ = max(run.n_iter for run in runs)
        self.discount_ = self._ensemble.discount
        kinds = [run.fit.model.kind for run in runs]
        weights = self._ensemble.weights.tolist()
        self.model_weights_ = dict(zip(kinds, weights, strict=True))
        tally = partial(_tally, ensemble=self._models, layout=problem.layout)
        self._describe_workers(Fit(model, batches.sum(tally)))

    @property
    def shares_weight_(self) -> float:
        return self._ensemble.shares_weight

    @property
    def _models(self) -> Ensemble:
        """The ensemble without the vote shares, which would understate accuracies."""
        return replace(self._ensemble, shares_weight=0.0)

    def _reference(self, votes: Votes, scores: NDArray) -> NDArray:
        voted = has_votes(votes.counts)[:, None]
        return np.where(voted, self._models.posterior(votes.counts), scores)

    def _predict_proba(self, votes: Votes) -> NDArray:
        return np.ascontiguousarray(self._ensemble.posterior(votes.counts))

    def _migrate(self) -> None:
        if "_rules" in vars(self):
            upgrade_calibrated(self.__dict__)
