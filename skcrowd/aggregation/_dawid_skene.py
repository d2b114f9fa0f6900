"""The Dawid-Skene model, fitted by EM."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .._em import (
    DEFAULT_SMOOTHING,
    Block,
    Rule,
    Statistics,
    estimate_parameters,
    expect_all,
    grow,
    make_blocks,
    map_rule,
    rule_from_gold,
    run_em,
    with_idle_worker,
)
from .._utils import check_count, check_number, check_option, warn
from .._votes import Votes
from ._blockwise import BlockwiseAggregator, Partitions
from ._confusion_based import ConfusionAggregator


def _expect(votes: Votes, rule: Rule | None, skip_lone: bool) -> Statistics:
    blocks = make_blocks(votes.counts, len(votes.classes), None, skip_lone)
    return expect_all(blocks, rule)


class DawidSkeneAggregator(BlockwiseAggregator, ConfusionAggregator):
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
    missing_values : number or str, default=np.nan
        A value of a vote matrix that means no vote; see :ref:`votes`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_prior_ : ndarray of shape (n_classes,)
        The share of each true class.
    confusion_matrices_ : ndarray of shape (n_workers, n_classes, n_classes)
        Rates by (worker, true, voted).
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

    _statistics: Statistics

    def __init__(
        self,
        *,
        confusion: str = "full",
        smoothing: str | float = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        missing_values: Any = np.nan,
    ) -> None:
        self.confusion = confusion
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol
        self.missing_values = missing_values

    def _check_parameters(self) -> None:
        check_option("confusion", self.confusion, ["full", "symmetric"])
        check_number("smoothing", self.smoothing, minimum=0, unless="auto")
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol, minimum=0)

    def _blocks(self, votes: Votes, gold: NDArray | None) -> list[Block]:
        return make_blocks(votes.counts, len(votes.classes), gold, self.smoothing != 0)

    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        blocks = self._blocks(votes, gold)
        self._fit_statistics(partial(expect_all, blocks), rule_from_gold(blocks))

    def _update(self, votes: Votes, gold: NDArray | None, places: NDArray) -> None:
        past = grow(self._statistics, votes.shape[1], places, len(votes.classes))
        blocks, start = self._blocks(votes, gold), map_rule(*estimate_parameters(past))
        self._fit_statistics(lambda rule: past + expect_all(blocks, rule), start)

    def _fit_partitions(self, partitions: Partitions) -> None:
        expect = partial(_expect, skip_lone=self.smoothing != 0)
        self._fit_statistics(lambda rule: partitions.sum(partial(expect, rule=rule)))

    def _maximize(self, statistics: Statistics) -> tuple[NDArray, NDArray]:
        smoothing = DEFAULT_SMOOTHING if self.smoothing == "auto" else self.smoothing
        return estimate_parameters(
            statistics, float(smoothing), self.confusion == "symmetric"
        )

    def _fit_statistics(
        self, expect: Callable[[Rule | None], Statistics], start: Rule | None = None
    ) -> None:
        self._statistics, self.n_iter_, self.converged_ = run_em(
            expect, self._maximize, self.max_iter, self.tol, expect(start)
        )
        padded = with_idle_worker(self._statistics)
        self._set_workers(*self._maximize(padded), padded.votes_per_worker)
        if self.tol and not self.converged_:
            warn(
                f"EM did not converge in {self.max_iter} iterations. Raise max_iter or "
                "tol.",
                ConvergenceWarning,
            )
