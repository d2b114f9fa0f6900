"""Li, Yu and Zhou's rules: the weighted majority vote and the oracle MAP rule."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._em import fit_workers, one_coin, posterior, safe_log
from .._utils import as_probabilities, check_number, check_option, per_worker
from .._votes import Votes, VotesLike
from ..exceptions import InputError
from ._confusion_based import ConfusionAggregator
from ._worker_model import WorkerModel, voting_rule


def _with_average(values: NDArray) -> NDArray:
    return np.concatenate([values, values.mean(axis=0, keepdims=True)])


class WeightedMajorityVote(ConfusionAggregator):
    """Add up weighted votes: the hyperplane rule ``sign(weights @ votes + shift)``.

    A negative weight counts against the class voted for. The score of a class is its
    share of the weight; with ``"log_odds"`` it is the posterior probability.

    Parameters
    ----------
    weights : {"bound_optimal", "log_odds"}, array-like or mapping, \
            default="bound_optimal"
        From a worker's accuracy ``w`` on ``K`` classes, "bound_optimal" gives
        ``(K w - 1) / (K - 1)``, which for two classes is ``2 w - 1``, and "log_odds"
        gives ``log((K - 1) w / (1 - w))``. Or give one weight for each worker, in the
        order of the columns or by id.
    shift : float, default=0.0
        Added in favour of ``classes_[1]``. For two classes only.
    accuracies : float, array-like or mapping, default=None
        The workers' known accuracies. Where None or NaN they are estimated, by the
        symmetric Dawid-Skene model.
    missing_values : number or str, default=np.nan
        A value of a vote matrix that means no vote; see :ref:`votes`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_workers,)
        The weights in use.
    accuracies_ : ndarray of shape (n_workers,)
        The accuracies, given or estimated.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_prior_ : ndarray of shape (n_classes,)
        The estimated share of each true class, which an item with no vote gets.
    confusion_matrices_ : ndarray of shape (n_workers, n_classes, n_classes)
        The accuracies as rates by (worker, true, voted).
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_features_in_ : int
        The number of workers seen.

    Examples
    --------
    >>> from skcrowd import WeightedMajorityVote
    >>> votes = [["a", "b", "b"], ["b", "b", "a"]]
    >>> rule = WeightedMajorityVote(accuracies=[0.9, 0.6, 0.6]).fit(votes)
    >>> rule.weights_
    array([0.8, 0.2, 0.2])
    >>> rule.predict(votes).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        weights: Any = "bound_optimal",
        *,
        shift: float = 0.0,
        accuracies: Any = None,
        missing_values: Any = np.nan,
    ) -> None:
        self.weights = weights
        self.shift = shift
        self.accuracies = accuracies
        self.missing_values = missing_values

    def _check_parameters(self) -> None:
        if isinstance(self.weights, str):
            check_option("weights", self.weights, ["bound_optimal", "log_odds"])
        check_number("shift", self.shift)

    def _weights_for(self, accuracies: NDArray) -> NDArray:
        n_wrong = max(len(self.classes_) - 1, 1)
        if not isinstance(self.weights, str):
            weights = per_worker("weights", self.weights, self.worker_ids_)
            if not np.isfinite(weights).all():
                raise InputError("weights must be finite; give 0 to ignore a worker.")
            return _with_average(weights)
        if self.weights == "bound_optimal":
            return accuracies - (1 - accuracies) / n_wrong
        return safe_log(accuracies) - safe_log((1 - accuracies) / n_wrong)

    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        n_classes = len(self.classes_)
        if self.shift and n_classes != 2:
            raise InputError(
                f"shift needs two classes, and the votes have {n_classes}. Set shift=0."
            )
        class_prior, confusion = fit_workers(
            votes.counts, n_classes, gold, symmetric=True
        )
        accuracies = confusion[:, 0, 0].copy()
        given = per_worker("accuracies", self.accuracies, self.worker_ids_)
        known = ~np.isnan(given)
        accuracies[known] = as_probabilities("accuracies", given[known])
        support = np.append(np.where(known, np.inf, votes.votes_per_worker), 0)
        accuracies = np.append(accuracies, np.nan)
        accuracies[support == 0] = accuracies[support > 0].mean()
        weights = self._weights_for(accuracies)
        self.accuracies_, self.weights_ = accuracies[:-1], weights[:-1]

        rule = voting_rule(weights, self.shift, n_classes)
        self._set_workers(class_prior, one_coin(accuracies, n_classes), support, rule)

    def worker_model(self, votes: VotesLike) -> WorkerModel:
        """Describe the workers who cast some votes, by their accuracies and weights.

        Parameters
        ----------
        votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
            Votes on any items.

        Returns
        -------
        WorkerModel
            With a confusion matrix and a weight for each column of `votes`.
        """
        model = super().worker_model(votes)
        first_class = self._rule.weights[:: len(self.classes_)]
        weights = first_class[:, 0] - first_class[:, -1]
        model.weights, model.shift = weights[self._places(model.votes)], self.shift
        return model

    def _score_items(self, counts: sparse.csr_array) -> NDArray:
        if isinstance(self.weights, str) and self.weights == "log_odds":
            return posterior(counts, self._rule)
        support = counts @ self._rule.weights + self._rule.offset
        support[~support.any(axis=1)] = 1
        return support / support.sum(axis=1, keepdims=True)


class OracleMAP(ConfusionAggregator):
    """Give the posterior of each label from the workers' known error rates.

    Nothing is learned. Under the Dawid-Skene model no rule errs less, which makes
    this the yardstick in a simulation.

    Parameters
    ----------
    sensitivity : float, array-like or mapping, default=0.75
        The chance that a worker is right on ``classes_[1]``: one number for all, or
        one for each worker, in the order of the columns or by id.
    specificity : float, array-like or mapping, default=None
        The same on ``classes_[0]``. If None, ``sensitivity`` is the accuracy on every
        class, and there may be more than two.
    prevalence : float or array-like of shape (n_classes,), default=None
        The share of ``classes_[1]``, or of each class. By default they are equal.
    missing_values : number or str, default=np.nan
        A value of a vote matrix that means no vote; see :ref:`votes`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_prior_ : ndarray of shape (n_classes,)
        The share of each class.
    confusion_matrices_ : ndarray of shape (n_workers, n_classes, n_classes)
        The given rates by (worker, true, voted).
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_features_in_ : int
        The number of workers seen.

    Examples
    --------
    >>> from skcrowd import OracleMAP
    >>> OracleMAP([0.9, 0.5], [0.7, 0.5]).fit_transform([[1, 0], [0, 1]]).ravel()
    array([0.75 , 0.125])
    """

    def __init__(
        self,
        sensitivity: Any = 0.75,
        specificity: Any = None,
        *,
        prevalence: ArrayLike | None = None,
        missing_values: Any = np.nan,
    ) -> None:
        self.sensitivity = sensitivity
        self.specificity = specificity
        self.prevalence = prevalence
        self.missing_values = missing_values

    def _rates(self, name: str) -> NDArray:
        rates = per_worker(name, getattr(self, name), self.worker_ids_)
        return _with_average(as_probabilities(name, rates))

    def _class_prior(self) -> NDArray:
        n_classes = len(self.classes_)
        if self.prevalence is None:
            return np.full(n_classes, 1 / n_classes)
        prior = as_probabilities("prevalence", self.prevalence)
        if prior.ndim == 0:
            prior = np.array([1 - prior, prior])
        if prior.shape != (n_classes,) or not np.isclose(prior.sum(), 1):
            raise InputError(
                f"prevalence must give the shares of {n_classes} classes, adding up to "
                f"1; got {self.prevalence!r}."
            )
        return prior

    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        n_classes = len(self.classes_)
        confusion = one_coin(self._rates("sensitivity"), n_classes)
        if self.specificity is not None:
            if n_classes != 2:
                raise InputError(
                    f"specificity needs two classes, and the votes have {n_classes}. "
                    "Leave it out, and give the accuracies as sensitivity."
                )
            confusion[:, 0] = one_coin(self._rates("specificity"), 2)[:, 0]
        support = np.append(np.full(len(self.worker_ids_), np.inf), 0)
        self._set_workers(self._class_prior(), confusion, support)
        self._n_votes = votes.votes_per_class

    def _tie_scores(self, votes: Votes) -> NDArray:
        # The default prior is even, and would give every tie to the first class.
        return self._n_votes if self.prevalence is None else self.class_prior_
