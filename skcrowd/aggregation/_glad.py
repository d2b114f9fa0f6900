"""GLAD: workers differ in ability, and items in difficulty."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .._em import contradicts_gold, softmax_rows
from .._utils import MISSING
from .._votes import Votes, VotesLike, has_votes
from ._iterative import IterativeAggregator, pin_gold, with_newcomers

# The paper's prior on an ability, and on the log of an item's ease, is normal with
# this mean and a variance of 1.
_PRIOR_MEAN = 1.0
# Newton's steps overshoot where the logistic curve is flat.
_MAX_STEP = 0.5
# The logits are not linear in the log ease, so undamped steps can oscillate.
_DAMPING = 0.7
# A fixed number, so that an item's scores do not depend on the items beside it.
_ROUNDS_TO_PREDICT = 15


def _newton_step(
    parameters: NDArray,
    owners: NDArray,
    logits: NDArray,
    slopes: NDArray,
    right: NDArray,
) -> NDArray:
    """Improve a parameter of each owner of votes; `slopes` are the logits' in it."""
    chance, size = expit(logits), len(parameters)
    gradient = np.bincount(owners, (right - chance) * slopes, size)
    curvature = np.bincount(owners, chance * (1 - chance) * slopes**2, size)
    step = (gradient - (parameters - _PRIOR_MEAN)) / (curvature + 1)
    return parameters + _DAMPING * step.clip(-_MAX_STEP, _MAX_STEP)


class _State:
    """The parameters and the posterior on a set of votes, with EM's steps."""

    def __init__(self, votes: Votes, ability: NDArray, gold: NDArray | None) -> None:
        self.items, self.workers, labels = votes.to_codes()
        self.n_classes = len(votes.classes)
        self.cells = self.items * self.n_classes + labels
        self.ability, self.gold = ability, gold
        # Start with every item hard, so that the first scores are not extreme.
        self.log_ease = np.zeros(len(votes))
        self.expect()

    def _ease(self) -> NDArray:
        return np.exp(self.log_ease)[self.items]

    def expect(self) -> None:
        """Score the classes. A wrong vote falls on any other class alike."""
        weights = self.ability[self.workers] * self._ease()
        weights += np.log(max(self.n_classes - 1, 1))
        evidence = np.bincount(self.cells, weights, len(self.log_ease) * self.n_classes)
        evidence = evidence.astype(float, copy=False).reshape(-1, self.n_classes)
        self.proba = pin_gold(softmax_rows(evidence), self.gold)
        self.right = self.proba.ravel()[self.cells]

    def update_workers(self) -> None:
        ease = self._ease()
        logits = self.ability[self.workers] * ease
        self.ability = _newton_step(
            self.ability, self.workers, logits, ease, self.right
        )

    def update_items(self) -> None:
        logits = self.ability[self.workers] * self._ease()
        self.log_ease = _newton_step(
            self.log_ease, self.items, logits, logits, self.right
        )


class GLADAggregator(IterativeAggregator):
    """Weigh each vote by its worker's ability and its item's ease (GLAD).

    A vote is right with the chance ``expit(ability / difficulty)``. This is the model
    of Whitehill, Ruvolo, Wu, Bergsma and Movellan, "Whose Vote Should Count More", with
    their priors and equally likely classes. It cannot learn that a worker favours a
    class, and its scores are too confident.

    Parameters
    ----------
    max_iter : int, default=200
        The most iterations to run.
    tol : float, default=1e-4
        Stop once an iteration moves less than this share of the items from one class
        to another. With 0, all ``max_iter`` iterations run.
    missing_values : number or str, default=np.nan
        A value of a vote matrix that means no vote; see :ref:`votes`.

    Attributes
    ----------
    ability_ : ndarray of shape (n_workers,)
        The paper's alpha: at 0 a worker is right half of the time.
    worker_accuracy_ : ndarray of shape (n_workers,)
        The share of each worker's votes that the model takes for right.
    votes_per_worker_ : ndarray of shape (n_workers,)
        The votes behind it.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_prior_ : ndarray of shape (n_classes,)
        The classes' shares of the votes, which an item with no vote scores.
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_iter_ : int
        The iterations run.
    converged_ : bool
        Whether ``tol`` was reached.

    Examples
    --------
    >>> from skcrowd.aggregation import GLADAggregator
    >>> votes = [[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 1, 0], [1, 1, 0, 1], [0, 1, 0, 1]]
    >>> aggregator = GLADAggregator().fit(votes)
    >>> int(aggregator.ability_.argmin())
    2
    >>> int(aggregator.predict_difficulty(votes).argmax())
    4
    """

    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        state, n_iter, converged = self._run(votes, np.ones(votes.shape[1]), gold)
        self.ability_ = state.ability
        if gold is not None:
            rows = np.flatnonzero((gold != MISSING) & has_votes(votes.counts))
            checked = votes[rows]
            if len(rows) and contradicts_gold(self._predict_proba(checked), gold[rows]):
                # A hostile majority led EM to the mirror image: start from the gold.
                start = _State(checked, np.zeros(votes.shape[1]), gold[rows])
                start.update_workers()
                state, n_iter, converged = self._run(votes, start.ability, gold)
                self.ability_ = state.ability
        self._record_accuracy(votes, state.proba)
        self._record_convergence(n_iter, converged)

    def _run(
        self, votes: Votes, ability: NDArray, gold: NDArray | None
    ) -> tuple[_State, int, bool]:
        """Run EM; return where it ended, its iterations and whether it converged."""
        state = _State(votes, ability, gold)
        enough = self.tol * has_votes(votes.counts).sum()
        for n_iter in range(1, self.max_iter + 1):
            previous = state.proba
            state.update_items()
            state.update_workers()
            state.expect()
            if np.abs(state.proba - previous).sum() / 2 < enough:
                return state, n_iter, True
        return state, self.max_iter, False

    def _infer_items(self, votes: Votes) -> _State:
        state = _State(votes, with_newcomers(self.ability_, votes.shape[1]), None)
        for _ in range(_ROUNDS_TO_PREDICT):
            state.update_items()
            state.expect()
        return state

    def _predict_proba(self, votes: Votes) -> NDArray:
        return self._infer_items(votes).proba

    def predict_difficulty(self, X: VotesLike) -> NDArray:
        """Estimate how hard each item is.

        Parameters
        ----------
        X : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items.

        Returns
        -------
        ndarray of shape (n_items,)
            The paper's 1 / beta: near 0 where any able worker is right, and large where
            all are at a loss.
        """
        return np.exp(-self._infer_items(self.align(X)).log_ease)
