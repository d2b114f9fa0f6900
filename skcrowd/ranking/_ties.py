"""Ties, by the model of Davidson (1970): P(tie) = nu * sqrt(P(left) * P(right)).

The scores fix P(left) + P(tie) / 2, and each judge's nu settles the rest. The two are
orthogonal parameters, so nu is fitted afterwards.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ._design import Design
from ._solver import JUDGE_VARIANCE, learn_variance


def outcome_probabilities(log_odds: NDArray, log_nu: NDArray) -> NDArray:
    """Return the chances of left, right and tie, of shape (3, n_rows)."""
    log_odds = log_odds.clip(-30, 30)  # no outcome's chance rounds to 0
    p, q, nu = expit(log_odds), expit(-log_odds), np.exp(log_nu)
    # Solve mean**2 = (p - nu * mean / 2) * (q - nu * mean / 2) for the geometric mean
    # of P(left) and P(right). It gives the smaller of them without cancellation.
    mean = 4 * p * q / (nu + np.sqrt((nu * (p - q)) ** 2 + 16 * p * q))
    tie = nu * mean
    likelier = np.maximum(p, q) - tie / 2
    other = mean**2 / likelier
    return np.stack([*np.where(p >= q, [likelier, other], [other, likelier]), tie])


def fit_ties(
    design: Design, log_odds: NDArray, dispersion: float
) -> tuple[float, NDArray]:
    """Return the common log nu, and each judge's departure from it."""
    own = np.zeros(design.n_judges)
    counts = design.counts * dispersion  # the weights were for the points, not for ties
    n_ties, n_wins = counts[2].sum(), counts[:2].sum()
    if not n_ties:
        return -np.inf, own
    common, variance = np.log(2 * n_ties / (n_wins + 1)), JUDGE_VARIANCE
    for _ in range(100):
        chances = outcome_probabilities(log_odds, common + own[design.judge])
        slopes = np.array([[-0.5], [-0.5], [1.0]])  # of each chance, by P(tie)
        rate = 1 / (slopes**2 / chances).sum(axis=0)  # of P(tie), by log nu
        by_row = rate * (slopes * counts / chances).sum(axis=0)
        score = np.bincount(design.judge, by_row)
        information = np.bincount(design.judge, rate * counts.sum(axis=0))

        # One step of Fisher scoring for a random-effects model. The common value has a
        # weak prior, since data that are all ties would send it to infinity.
        working = common + own + (score / information).clip(-1, 1)
        determined = information / (information + 1 / variance)
        before = common + own
        common = determined @ working / (determined.sum() + variance / 100)
        own = determined * (working - common)
        variance = learn_variance(own, determined, JUDGE_VARIANCE).item()
        if abs(common + own - before).max() < 1e-4:
            break
    return common, own
