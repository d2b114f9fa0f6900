"""MACE: a worker either knows the answer, or spams by a habit of their own."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import digamma

from .._em import softmax_rows
from .._votes import Votes, has_votes
from ._iterative import IterativeAggregator, pin_gold, with_newcomers

# The paper's priors. The first expects workers who mostly know or mostly spam; the
# second keeps a spammer's habit near uniform until many votes say otherwise.
_COMPETENCE_PRIOR = 0.5
_STRATEGY_PRIOR = 10.0


def _geometric_means(pseudo_counts: NDArray) -> NDArray:
    """Return exp E[log p] under each row's Dirichlet distribution."""
    totals = pseudo_counts.sum(axis=1, keepdims=True)
    return np.exp(digamma(pseudo_counts) - digamma(totals))


def _posterior(votes: Votes, weights: NDArray, class_prior: NDArray) -> NDArray:
    """Score the classes; a vote adds its weight to the class that it names."""
    counts, n_classes = votes.counts, len(class_prior)
    evidence = counts.data * weights.ravel()[counts.indices]
    folded = (evidence, counts.indices % n_classes, counts.indptr)
    by_class = sparse.csr_array(folded, shape=(len(votes), n_classes)).toarray()
    return softmax_rows(by_class + np.log(class_prior))


class MACEAggregator(IterativeAggregator):
    """Discount each worker by how often they spam (MACE).

    On each item a worker either gives the true class, or draws a label from a habit of
    their own. This is the model of Hovy, Berg-Kirkpatrick, Vaswani and Hovy, "Learning
    Whom to Trust with MACE", trained by variational EM. Unlike the paper, it learns the
    classes' shares, and starts once, from the vote shares, not many times at random.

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
    competence_ : ndarray of shape (n_workers,)
        The chance that a worker knows the answer; one minus the chance of spamming.
    strategy_ : ndarray of shape (n_workers, n_classes)
        How often a worker names each class when spamming.
    vote_weights_ : ndarray of shape (n_workers, n_classes)
        What a worker's vote for a class adds to that class's log odds.
    worker_accuracy_ : ndarray of shape (n_workers,)
        The share of each worker's votes that the model takes for right.
    votes_per_worker_ : ndarray of shape (n_workers,)
        The votes behind it.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_prior_ : ndarray of shape (n_classes,)
        The share of each true class.
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_iter_ : int
        The iterations run.
    converged_ : bool
        Whether ``tol`` was reached.

    Examples
    --------
    >>> from skcrowd.aggregation import MACEAggregator
    >>> votes = [["a", "a", "a"], ["b", "b", "a"]] * 20
    >>> MACEAggregator().fit(votes).competence_.round(1)
    array([1., 1., 0.])
    """

    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        items, workers, labels = votes.to_codes()
        n_classes, voted = len(votes.classes), has_votes(votes.counts)
        cast = votes.counts.sum(axis=0).reshape(-1, n_classes)
        # Places in the flattened tables by (item, class) and by (worker, class).
        of_item, of_worker = items * n_classes + labels, workers * n_classes + labels

        # At first every vote is as likely known as spammed, so that all weigh alike.
        weights = np.full(cast.shape, np.log1p(n_classes))
        self.class_prior_ = np.full(n_classes, 1 / n_classes)
        proba = pin_gold(_posterior(votes, weights, self.class_prior_), gold)
        n_iter, converged = 0, False
        while n_iter < self.max_iter and not converged:
            right = np.bincount(of_worker, proba.ravel()[of_item], cast.size)
            # A right vote may be a spammer's luck, with the chance exp(-weight).
            known = right.reshape(cast.shape) * -np.expm1(-weights)
            spammed = cast - known
            modes = np.c_[known.sum(axis=1), spammed.sum(axis=1)] + _COMPETENCE_PRIOR
            habits = spammed + _STRATEGY_PRIOR
            knows, spams = _geometric_means(modes).T
            weights = np.log1p((knows / spams)[:, None] / _geometric_means(habits))
            self.class_prior_ = (voted @ proba + 1) / (voted.sum() + n_classes)

            previous = proba
            proba = pin_gold(_posterior(votes, weights, self.class_prior_), gold)
            converged = bool(
                np.abs(proba - previous).sum() / 2 < self.tol * voted.sum()
            )
            n_iter += 1

        self.competence_ = modes[:, 0] / modes.sum(axis=1)
        self.strategy_ = habits / habits.sum(axis=1, keepdims=True)
        self.vote_weights_ = weights
        self._record_accuracy(votes, proba)
        self._record_convergence(n_iter, converged)

    def _predict_proba(self, votes: Votes) -> NDArray:
        weights = with_newcomers(self.vote_weights_, votes.shape[1])
        return _posterior(votes, weights, self.class_prior_)
