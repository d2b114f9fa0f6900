"""What the aggregators that run an EM of their own share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .._utils import MISSING, check_count, check_number, warn
from .._votes import Votes
from ._base import BaseAggregator


def pin_gold(proba: NDArray, gold: NDArray | None) -> NDArray:
    """Give the gold items their known class, in place."""
    if gold is not None:
        known = np.flatnonzero(gold != MISSING)
        proba[known] = 0
        proba[known, gold[known]] = 1
    return proba


def once_an_item(items: NDArray, workers: NDArray, times: NDArray) -> NDArray:
    """Weigh sorted votes so that a worker's repeats on an item add up to one."""
    is_first = (np.diff(items, prepend=-1) != 0) | (np.diff(workers, prepend=-1) != 0)
    if is_first.all():
        return np.ones(len(items))
    cells = is_first.cumsum() - 1
    return times / np.bincount(cells, times)[cells]


def with_newcomers(fitted: NDArray, n_workers: int) -> NDArray:
    """Extend an array by worker with its mean row, for those not seen in fit."""
    shape = (n_workers - len(fitted), *fitted.shape[1:])
    return np.concatenate([fitted, np.broadcast_to(fitted.mean(axis=0), shape)])


class IterativeAggregator(BaseAggregator):
    """An aggregator with `max_iter` and `tol`."""

    def __init__(
        self, *, max_iter: int = 200, tol: float = 1e-4, missing_values: Any = np.nan
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.missing_values = missing_values

    def _check_parameters(self) -> None:
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol, minimum=0)

    def _record_accuracy(self, votes: Votes, proba: NDArray) -> None:
        """Store the accuracies that `worker_prior` and `worker_drift` read later."""
        items, workers, labels = votes.to_codes()
        hits = np.bincount(workers, proba[items, labels], votes.shape[1])
        self.votes_per_worker_ = votes.votes_per_worker
        # One more vote at the crowd's accuracy gives an idle worker that accuracy.
        crowd = hits.sum() / len(items)
        self.worker_accuracy_ = (hits + crowd) / (self.votes_per_worker_ + 1)

    def _record_convergence(self, n_iter: int, converged: bool) -> None:
        self.n_iter_, self.converged_ = n_iter, converged
        if self.tol and not converged:
            warn(
                f"EM did not converge in {n_iter} iterations. Raise max_iter or tol.",
                ConvergenceWarning,
            )
