"""The Dawid-Skene model, fitted by EM."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .._em import (
    DEFAULT_SMOOTHING,
    Batch,
    Fit,
    Model,
    Parts,
    Problem,
    Run,
    Statistics,
    split,
)
from .._utils import check_number, check_option, warn
from .._votes import Votes
from ._blockwise import BlockwiseAggregator
from ._em_based import EMAggregator
from ._format_1 import upgrade_statistics
from ._worker_prior import WorkerPrior


class DawidSkeneAggregator(EMAggregator, BlockwiseAggregator):
    """Weigh each vote by its worker's confusion matrix, learned by EM.

    The model takes workers to err independently, given the true class. Where they do
    not, its scores are too confident: prefer :class:`CalibratedAggregator`.

    Parameters
    ----------
    confusion : {"full", "symmetric"}, default="full"
        A full matrix for each worker, or one accuracy (the one-coin model).
    smoothing : "auto" or float, default="auto"
        How many pseudo-votes pull each worker towards a prior learned from the crowd;
        "auto" is 6. With 0 this is the maximum-likelihood EM-MAP rule.
    max_iter : int, default=100
        The most iterations to run.
    tol : float, default=1e-4
        Stop once an iteration moves less than this share of the votes from one true
        class to another. With 0, all ``max_iter`` iterations run.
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
        Rates by (worker, true, voted), computed when first asked for.
    worker_accuracy_ : ndarray of shape (n_workers,)
        Each worker's estimated share of right votes.
    votes_per_worker_ : ndarray of shape (n_workers,)
        The votes behind that estimate, not counting the prior's.
    worker_prior_ : dict
        The prior as ``{id: (accuracy, weight in votes)}``; empty if there is none.
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_iter_ : int
        The iterations run.
    converged_ : bool
        Whether ``tol`` was reached.
    n_features_in_ : int
        The number of workers seen.

    Examples
    --------
    >>> from skcrowd import DawidSkeneAggregator
    >>> votes = [[1, 1, 0], [0, 0, 1], [1, 1, 1], [0, 0, 1]] * 10
    >>> aggregator = DawidSkeneAggregator().fit(votes)
    >>> aggregator.predict([[1, None, 0], [None, 0, 1]])
    array([1, 0])
    """

    def __init__(
        self,
        *,
        confusion: str = "full",
        smoothing: str | float = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        worker_prior: WorkerPrior = None,
        n_jobs: int | None = None,
        missing_values: Any = np.nan,
    ) -> None:
        self.confusion = confusion
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol
        self.worker_prior = worker_prior
        self.n_jobs = n_jobs
        self.missing_values = missing_values

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("confusion", self.confusion, ["full", "symmetric"])
        check_number("smoothing", self.smoothing, minimum=0, unless="auto")

    def _model(self, known: Statistics | None) -> Model:
        smoothing = DEFAULT_SMOOTHING if self.smoothing == "auto" else self.smoothing
        if self.confusion == "symmetric":
            return Model("symmetric", float(smoothing), known)
        return Model("full", float(smoothing), known)

    def _fit_batches(self, batches: Parts[Batch]) -> None:
        problem = Problem(batches, len(self.classes_), self._model(self._read_prior()))
        self._keep(problem.run(problem.model, problem.rule_from_gold(), self._stopping))

    def _update(self, votes: Votes, gold: NDArray | None, places: NDArray) -> None:
        n_classes, model = len(votes.classes), self._model(self._read_prior())
        past = self._workers.statistics.grown(votes.shape[1], places, n_classes)
        problem = Problem(
            split(votes.counts, gold, self.n_jobs), n_classes, model, past
        )
        start = Model(known=model.known).rule(past.on(problem.layout))
        self._keep(problem.run(problem.model, start, self._stopping))

    def _keep(self, run: Run) -> None:
        self._describe_workers(run.fit)
        self.n_iter_, self.converged_ = run.n_iter, run.converged
        if self.tol and not self.converged_:
            warn(
                f"EM did not converge in {self.max_iter} iterations. Raise max_iter or "
                "tol.",
                ConvergenceWarning,
            )

    def _predict_proba(self, votes: Votes) -> NDArray:
        return np.ascontiguousarray(self._workers.posterior(votes.counts))

    def _migrate(self) -> None:
        if "_statistics" in vars(self):
            self._describe_workers(
                Fit(self._model(None), upgrade_statistics(self.__dict__))
            )
            self.worker_prior_ = {}
