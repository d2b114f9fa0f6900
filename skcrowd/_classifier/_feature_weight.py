"""Weigh the features, and a lone vote, by the likelihood of the votes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from .._em import safe_log, softmax_rows

# The weights at which the search starts. At the last, a lead of 0.1 in the prediction
# is already odds of 150 to 1.
_WEIGHTS = np.r_[0, np.geomspace(0.2, 50, 6)]
# The shares of guesses that are tried for a worker, from next to none upwards.
_GUESS_RATES = np.r_[1e-4, 0.02, 0.05, np.arange(1, 10) / 10, 0.99]
# A rate is ruled out by this much log likelihood: a one-sided test at about 1%.
_MARGIN = 3.0


class FeatureWeight(NamedTuple):
    """The features' weight, and the votes' log likelihood with and without them."""

    weight: float
    log_likelihood: float
    baseline: float


def fit_feature_weight(
    predicted: NDArray, evidence: NDArray, log_prior: NDArray
) -> FeatureWeight:
    """Find the weight under which the votes are likeliest.

    An item's class has the prior ``softmax(log_prior + weight * predicted)``, and its
    votes have the log likelihood `evidence` under each class.
    """
    # By column, as NumPy is slow along short rows.
    predicted, evidence = np.asfortranarray(predicted), np.asfortranarray(evidence)
    peaks = evidence.max(axis=1, keepdims=True)
    likelihood = np.exp(evidence - peaks)

    def loss(weight: float) -> float:
        prior = softmax_rows(log_prior + weight * predicted)
        return -safe_log(np.einsum("ik,ik->i", prior, likelihood)).sum()

    # The loss levels off where the features overrule every vote, and a search that
    # began there would be lost.
    losses = [loss(weight) for weight in _WEIGHTS]
    place = np.argmin(losses)
    bounds = _WEIGHTS.take([place - 1, place + 1], mode="clip")
    best = minimize_scalar(loss, bounds=bounds, options={"xatol": bounds[1] / 1000})
    return FeatureWeight(best.x, peaks.sum() - best.fun, peaks.sum() - losses[0])


def _first_plausible(log_likelihoods: NDArray) -> NDArray:
    return np.argmax(log_likelihoods >= log_likelihoods.max(axis=0) - _MARGIN, axis=0)


def lone_evidence(
    labels: NDArray, workers: NDArray, predicted: NDArray, log_prior: NDArray
) -> NDArray:
    """Return the log likelihood of lone votes, where only features can check them.

    Careless workers and weak features look alike in the likelihood, and wrongly
    assuming careless workers would overturn right labels. So take the lowest guessing
    rate that the votes allow, and raise it for a worker only if their own votes require
    that.
    """
    n_classes = len(log_prior)
    is_voted = labels[:, np.newaxis] == np.arange(n_classes)

    def evidence(rate: NDArray) -> NDArray:
        return np.log((1 - rate) * is_voted + rate / n_classes)

    fits = [
        fit_feature_weight(predicted, evidence(rate), log_prior)
        for rate in _GUESS_RATES
    ]
    least = int(_first_plausible(np.array([fit.log_likelihood for fit in fits])))
    expected = softmax_rows(log_prior + fits[least].weight * predicted)[is_voted]
    rates = _GUESS_RATES[least:]
    by_worker = [
        np.bincount(workers, np.log((1 - rate) * expected + rate / n_classes))
        for rate in rates
    ]
    return evidence(rates[_first_plausible(np.array(by_worker))][workers, np.newaxis])
