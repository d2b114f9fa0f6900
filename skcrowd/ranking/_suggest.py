"""Choose the next comparisons."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.special import expit
from sklearn.base import clone

from .._utils import check_count
from ..exceptions import InputError
from ._bradley_terry import BradleyTerry, check_model
from ._comparisons import Comparisons

if TYPE_CHECKING:
    import pandas as pd

_MAX_THINGS = 500


def _of_differences(matrix: NDArray) -> NDArray:
    """Turn a covariance into the variance of every difference."""
    diagonal = matrix.diagonal()
    return diagonal[:, None] + diagonal - 2 * matrix


def greedy_pairs(scores: NDArray, covariance: NDArray, n: int) -> NDArray:
    """Pick, one by one, the comparison that most lowers the weighted variances.

    The variance of each difference of scores is weighted by how fast its fall would
    lower the chance that the two things are in the wrong order.
    """
    leads = scores[:, None] - scores
    information = expit(leads) * expit(-leads)
    variances = _of_differences(covariance) + np.eye(len(scores))
    weights = stats.norm.pdf(leads, scale=np.sqrt(variances))
    laplacian = np.diag(weights.sum(axis=1)) - weights
    covariance, benefit = covariance.copy(), covariance @ laplacian @ covariance
    pairs = np.empty((n, 2), dtype=int)
    for pair in pairs:
        gain = information / (1 + information * _of_differences(covariance))
        values = np.triu(gain * _of_differences(benefit) + 1e-300, k=1)
        i, j = pair[:] = np.unravel_index(values.argmax(), values.shape)
        # Sherman and Morrison's update, carried through to `benefit`.
        shift = covariance[i] - covariance[j]
        carried = benefit[i] - benefit[j]
        carried -= gain[i, j] * (carried[i] - carried[j]) * shift / 2
        benefit -= gain[i, j] * (np.outer(shift, carried) + np.outer(carried, shift))
        covariance -= gain[i, j] * np.outer(shift, shift)
    return pairs


def suggest_pairs(
    model: BradleyTerry, comparisons: Comparisons, n: int
) -> "pd.DataFrame":
    """Name the comparisons that would settle the ranking soonest.

    They favour things that are close in score or seldom compared, and join the parts
    of the graph. Of more than 500 things, the 500 least known are considered.

    Parameters
    ----------
    model : BradleyTerry
        A clone of it is fitted, unless it was fitted on these very comparisons.
    comparisons : Comparisons
        The verdicts so far.
    n : int
        The number of comparisons wanted.

    Returns
    -------
    DataFrame
        ``left`` and ``right``, the most useful first. A pair can come more than once,
        and changes sides each time; ask it on a new prompt or of a new judge.

    Examples
    --------
    >>> from skcrowd.ranking import BradleyTerry, Comparisons, suggest_pairs
    >>> pairs = Comparisons(list("abac" * 5), list("baca" * 5), list("aaaa" * 5))
    >>> sorted(suggest_pairs(BradleyTerry(), pairs, 1).iloc[0])
    ['b', 'c']
    """
    import pandas as pd

    check_count("n", n)
    rows = getattr(check_model(model), "_rows", None)
    if rows is None or rows.comparisons is not comparisons:
        model = clone(model).fit(comparisons)
    design, (vector, precision, *_) = model._rows.design, model._solution
    if design.n_things < 2:
        raise InputError("There is only one thing, so no pair can be suggested.")
    information = design.information(
        design.jacobian(vector), expit(design.log_odds(vector))
    )
    known = information.diagonal()[: design.n_things]
    things = np.sort(np.argsort(known.round(8), kind="stable")[:_MAX_THINGS])
    hessian = information[things][:, things].toarray() + np.diag(precision[things])
    # The constant fixes the mean, which no difference depends on.
    covariance = np.linalg.inv(hessian + 1 / len(things))
    pairs = things[greedy_pairs(model.scores_[things], covariance, n)]

    # Sides alternate within a pair, and start evenly across pairs.
    turn = pd.DataFrame(pairs).groupby([0, 1]).cumcount().to_numpy()
    swap = (turn + pairs.sum(axis=1)) % 2 == 0
    pairs[swap] = pairs[swap, ::-1]
    return pd.DataFrame(model.names_[pairs], columns=["left", "right"])
