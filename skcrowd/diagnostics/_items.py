"""Which items to spend the next votes on."""

import numpy as np
from numpy.typing import NDArray

from .._utils import check_count
from .._votes import VotesLike
from ..aggregation._protocol import Aggregator, worker_model_of


def vote_value(aggregator: Aggregator, votes: VotesLike) -> NDArray:
    """Return each item's expected fall in Brier score from an average worker's vote."""
    model = worker_model_of(aggregator, votes)
    # Cautious scores are near the vote shares, and would forget who has voted.
    scores = model.reference
    value = np.zeros(len(scores))
    for likelihood in model.average.T:  # of each possible vote, by true class
        joint = scores * likelihood
        chance = joint.sum(axis=1)
        shift = joint - scores * chance[:, None]
        value += np.square(shift).sum(axis=1) / np.maximum(chance, 1e-300)
    return value


def suggest_items(aggregator: Aggregator, votes: VotesLike, n_items: int) -> NDArray:
    """Choose the items on which one more vote would help most.

    Spend a budget in several rounds, fitting again after each: a vote may settle an
    item or show that it needs another.

    Parameters
    ----------
    aggregator : aggregator
        Any fitted aggregator.
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes so far.
    n_items : int
        How many to choose, at most.

    Returns
    -------
    ndarray of int
        Row numbers, with the largest expected fall in Brier score first.

    Examples
    --------
    >>> from skcrowd import OracleMAP
    >>> from skcrowd.diagnostics import suggest_items
    >>> votes = [["a", "a"], ["a", "b"], ["b", None]]
    >>> suggest_items(OracleMAP(0.8).fit(votes), votes, 2)
    array([1, 2])
    """
    check_count("n_items", n_items, minimum=0)
    return np.argsort(-vote_value(aggregator, votes), kind="stable")[:n_items]
