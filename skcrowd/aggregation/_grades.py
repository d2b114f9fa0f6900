"""The model of grades: each worker has favourite grades, and a sharpness.

A worker gives grade v to an item of grade t with a chance in proportion to
exp(preference[v] - sharpness * |v - t|). A row of `parameters` holds a worker's
preferences and then the sharpness. Positions are in steps of the scale. A `power` of 2
puts (v - t)**2 / 2 in place of the distance, as in a normal curve.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import log_softmax, logsumexp, ndtri

from .._em import LEVEL, Rule, is_checked, posterior, vote_shares
from .._utils import MISSING
from .._votes import Votes, has_votes, stored_rows
from ._iterative import once_an_item, pin_gold

# Newton's steps overshoot where a grade is next to never given.
_MAX_STEP = 1.0
# A worker whose votes say nothing keeps this weight, for items that have no other.
_LEAST_WEIGHT = 0.01
# The crowd's mean includes this many imaginary workers, who favour no grade and have
# this sharpness (right about 4 times in 5). They keep the model stable on few items.
_PLAIN_WORKERS, _PLAIN_SHARPNESS = 2, 2.0
# The prior precision of a sharpness. It is higher than a preference's, which is 1, so
# that a few lucky votes do not make a worker look like an expert.
_SHARPNESS_PRECISION = 4.0
# With fewer votes than this, a worker's leniency and noise are mostly the model's.
_MODEL_VOTES = 10


class GradeFit(NamedTuple):
    """A fitted model, and how EM ended."""

    parameters: NDArray
    class_prior: NDArray
    n_iter: int
    converged: bool


def grade_counts(votes: Votes, values: NDArray, grades: NDArray) -> sparse.csr_array:
    """Count the votes by (worker, grade); one between two grades is shared by them.

    A worker's repeats on an item share one vote, so that agreeing with themselves does
    not count as accuracy. With one worker id, repeats count as independent votes.
    """
    counts = votes.counts
    if votes.shape[1] > 1:
        workers = counts.indices // len(values)
        shares = once_an_item(stored_rows(counts), workers, counts.data)
        counts = sparse.csr_array((shares, counts.indices, counts.indptr), counts.shape)
    if len(grades) == len(values):
        return counts
    split = split_between_grades(values, grades)
    return counts @ sparse.kron(sparse.eye_array(votes.shape[1]), split, format="csr")


def _plain_worker(n_grades: int) -> NDArray:
    return np.append(np.zeros(n_grades), _PLAIN_SHARPNESS)


def _features(positions: NDArray, power: int) -> NDArray:
    """Tabulate what each parameter multiplies, by (true, voted, parameter)."""
    n_grades = len(positions)
    distance = np.abs(positions[:, None] - positions) ** power / power
    is_voted = np.broadcast_to(np.eye(n_grades), (n_grades,) * 3)
    return np.dstack([is_voted, -distance])


def log_confusion(parameters: NDArray, positions: NDArray, power: int = 1) -> NDArray:
    """Return the log of the rates by (worker, true, voted)."""
    return log_softmax(
        np.tensordot(parameters, _features(positions, power), (1, 2)), axis=2
    )


def _tally(counts: sparse.csr_array, proba: NDArray) -> NDArray:
    """Count the votes by (worker, true, voted)."""
    n_grades = proba.shape[1]
    return (counts.T @ proba).reshape(-1, n_grades, n_grades).transpose(0, 2, 1)


def _newton_step(
    parameters: NDArray, positions: NDArray, tallies: NDArray, power: int = 1
) -> NDArray:
    """Improve all workers, under a normal prior about the crowd's mean."""
    n_workers, n_parameters = parameters.shape
    features = _features(positions, power)
    flat = features.reshape(-1, n_parameters)
    rates = np.exp(log_confusion(parameters, positions, power))
    n_true = tallies.sum(axis=2, keepdims=True)
    expected = (n_true * rates).reshape(n_workers, -1)
    crowd = parameters.sum(axis=0) + _PLAIN_WORKERS * _plain_worker(len(positions))
    crowd /= n_workers + _PLAIN_WORKERS
    precision = np.append(np.ones(len(positions)), _SHARPNESS_PRECISION)
    gradient = (tallies.reshape(n_workers, -1) - expected) @ flat - precision * (
        parameters - crowd
    )

    # The curvature is the covariance of the features, added up over the votes.
    products = np.einsum("cf,cg->cfg", flat, flat)
    means = np.concatenate([rates, (rates * features[..., -1]).sum(2)[..., None]], 2)
    curvature = np.tensordot(expected, products, 1) + np.diag(precision)
    curvature -= (n_true * means).transpose(0, 2, 1) @ means
    step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
    return parameters + step / np.abs(step).max(1, keepdims=True).clip(min=_MAX_STEP)


def _rule(
    parameters: NDArray, positions: NDArray, prior: NDArray, power: int = 1
) -> Rule:
    weights = log_confusion(parameters, positions, power).transpose(0, 2, 1)
    return Rule(weights.reshape(-1, len(prior)), np.log(prior))


def grade_posterior(
    counts: sparse.csr_array, parameters: NDArray, positions: NDArray, prior: NDArray
) -> NDArray:
    """Score the grades, taking the workers to err independently."""
    return posterior(counts, _rule(parameters, positions, prior))


def fit_grades(
    counts: sparse.csr_array,
    positions: NDArray,
    gold: NDArray,
    shares_weight: float,
    max_iter: int,
    tol: float,
    power: int = 1,
) -> GradeFit:
    """Fit by EM, from the vote shares, with one Newton step for each M-step.

    `shares_weight` pulls the class prior towards the grades' shares of the votes.
    """
    n_grades = len(positions)
    # An item with one vote and no gold says nothing about the worker.
    rows = is_checked(counts) | (has_votes(counts) & (gold != MISSING))
    counts, gold = counts[rows], gold[rows]
    parameters = np.tile(_plain_worker(n_grades), (counts.shape[1] // n_grades, 1))
    prior = np.full(n_grades, 1 / n_grades)
    if not rows.any():
        return GradeFit(parameters, prior, 0, True)

    proba = pin_gold(vote_shares(counts, n_grades), gold)
    # Square the weight. A stronger pull keeps prior mass on grades that only noisy
    # workers give, which shifts the other grades.
    voted, pull = proba.sum(axis=0) + 1, shares_weight**2
    for n_iter in range(1, max_iter + 1):
        parameters = _newton_step(parameters, positions, _tally(counts, proba), power)
        prior = (proba.sum(axis=0) + 1) ** (1 - pull) * voted**pull
        prior /= prior.sum()
        previous = proba
        proba = pin_gold(
            posterior(counts, _rule(parameters, positions, prior, power)), gold
        )
        if np.abs(proba - previous).sum() / 2 < tol * len(proba):
            return GradeFit(parameters, prior, n_iter, True)
    return GradeFit(parameters, prior, max_iter, False)


def errs_normally(
    counts: sparse.csr_array, positions: NDArray, fit: GradeFit, normal: GradeFit
) -> bool:
    """Tell whether the fit with a power of 2 explains the votes better, beyond chance.

    This is Vuong's test for models that are not nested, with equally many parameters.
    """
    counts, logs = counts[is_checked(counts)], []
    for power, each in enumerate([fit, normal], 1):
        rule = _rule(each.parameters, positions, each.class_prior, power)
        logs.append(logsumexp(counts @ rule.weights + rule.offset, axis=1))
    gains = logs[1] - logs[0]
    return bool(gains.sum() > -ndtri(LEVEL) * np.sqrt(gains @ gains))


def vote_weights(parameters: NDArray) -> NDArray:
    """Return each worker's weight in `corrected_shares`."""
    return parameters[:, -1].clip(min=_LEAST_WEIGHT)


def leniency_and_noise(
    counts: sparse.csr_array, fit: GradeFit, positions: NDArray, values: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the mean and the spread of each worker's vote less the true value."""
    proba = grade_posterior(counts, fit.parameters, positions, fit.class_prior)
    seen = _tally(counts, proba * is_checked(counts)[:, None])
    modelled = np.exp(log_confusion(fit.parameters, positions))
    joint = seen + _MODEL_VOTES * modelled * fit.class_prior[:, None]
    n_votes = joint.sum(axis=(1, 2))
    errors = values - values[:, None]
    mean = np.tensordot(joint, errors, 2) / n_votes
    variance = np.tensordot(joint, errors**2, 2) / n_votes - mean**2
    return mean - np.average(mean, weights=n_votes), np.sqrt(variance.clip(min=0))


def split_between_grades(scores: NDArray, values: NDArray) -> NDArray:
    """Share each score between the two grades beside it, along a new last axis."""
    return np.stack([np.interp(scores, values, row) for row in np.eye(len(values))], -1)


def corrected_shares(
    counts: sparse.csr_array, values: NDArray, leniency: NDArray, weights: NDArray
) -> NDArray:
    """Return the grades' shares of a weighted vote, each less its worker's leniency."""
    corrected = split_between_grades(values - leniency[:, None], values)
    totals = counts @ (weights[:, None, None] * corrected).reshape(-1, len(values))
    return totals / totals.sum(axis=1, keepdims=True)
