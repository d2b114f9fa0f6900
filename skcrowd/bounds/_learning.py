"""The theory of Peng, Wong and Yu, "Learning on Probabilistic Labels"."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._utils import as_probabilities, check_count, check_fraction, check_number
from ..exceptions import InputError

# Distances from one half at which the noise curve is fitted; few scores are nearer.
_RADII = np.geomspace(0.02, 0.5, 25)


def excess_error_bound(
    n_items: int,
    *,
    c: float,
    gamma: float,
    constants: Sequence[float],
    delta: float = 0.05,
) -> float:
    """Bound a classifier's error above the Bayes classifier's: Theorem 4.1.

    The theorem assumes scores that are the true probability plus Gaussian noise. It
    says that its three constants exist and does not give them, so the value is only
    as good as the caller's.

    Parameters
    ----------
    n_items : int
        The number of training items.
    c, gamma : float
        The noise condition's parameters; see :func:`estimate_noise_condition`.
    constants : sequence of three floats
        The theorem's ``C1``, ``C2`` and ``C3``.
    delta : float, default=0.05
        The chance that the bound fails.

    Returns
    -------
    float
        ``2 sqrt(c) ((C1 + C2 ln n + C3 ln(1 / delta)) / n) ** ((2 + gamma) / 4)``, or
        1 if that is less.

    Examples
    --------
    >>> from skcrowd.bounds import excess_error_bound
    >>> round(excess_error_bound(1000, c=1, gamma=2, constants=(1, 1, 1)), 4)
    0.0218
    """
    check_count("n_items", n_items)
    check_fraction("delta", delta)
    check_number("gamma", gamma, minimum=0)
    check_number("c", c, minimum=np.finfo(float).tiny)
    if np.shape(constants) != (3,):
        raise InputError(f"constants must be (C1, C2, C3); got {constants!r}.")
    for constant in constants:
        check_number("Each of the constants", constant, minimum=0)
    complexity = np.dot(constants, [1, np.log(n_items), -np.log(delta)]) / n_items
    return float(min(2 * np.sqrt(c) * complexity ** ((2 + gamma) / 4), 1))


def convergence_rates(gamma: float) -> dict[str, float]:
    """Give the orders in ``n`` of the excess error that Peng, Wong and Yu compare.

    Parameters
    ----------
    gamma : float
        The noise condition's exponent.

    Returns
    -------
    dict
        The exponent of ``n``, up to logarithms, for learning from ``"fractional"``
        scores, and from clear-cut labels in the ``"realizable"``,
        ``"non_realizable"`` and ``"tsybakov"`` settings. Lower is faster.

    Examples
    --------
    >>> from skcrowd.bounds import convergence_rates
    >>> convergence_rates(2)
    {'fractional': -1.0, 'realizable': -1.0, 'non_realizable': -0.5, 'tsybakov': -0.75}
    """
    check_number("gamma", gamma, minimum=0)
    return {
        "fractional": -(2 + gamma) / 4,
        "realizable": -1.0,
        "non_realizable": -0.5,
        "tsybakov": -(gamma + 1) / (gamma + 2),
    }


def estimate_noise_condition(scores: ArrayLike) -> tuple[float, float]:
    """Estimate the noise condition ``P(|score - 1/2| < t) <= c t ** gamma``.

    ``gamma`` is the slope of a weighted line through the log-log plot, for ``t`` from
    0.02 to 0.5, and ``c`` the least factor at which the curve covers every point. The
    scores stand in for the true probabilities, so this is an estimate.

    Parameters
    ----------
    scores : array-like of shape (n_items,) or (n_items, 1)
        Fractional scores of the positive class.

    Returns
    -------
    c, gamma : float
        The condition's parameters.

    Examples
    --------
    >>> import numpy as np
    >>> from skcrowd.bounds import estimate_noise_condition
    >>> np.round(estimate_noise_condition(np.linspace(0, 1, 10_000)), 1)
    array([2., 1.])
    """
    values = as_probabilities("scores", scores)
    if values.ndim == 0 or values.shape[1:] not in [(), (1,)]:
        raise InputError(
            f"scores has shape {values.shape}. Pass the positive class's column alone."
        )
    n_within = np.searchsorted(np.sort(np.abs(values.ravel() - 0.5)), _RADII)
    radii, n_within = _RADII[n_within > 0], n_within[n_within > 0]
    if len(radii) < 2:
        raise InputError(
            "Next to no score lies between 0 and 1, so gamma cannot be estimated. Pass "
            "fractional scores, not hard labels."
        )
    shares = n_within / len(values)
    slope, _ = np.polyfit(np.log(radii), np.log(shares), 1, w=np.sqrt(n_within))
    gamma = max(float(slope), 0.0)
    return float(np.max(shares / radii**gamma)), gamma
