"""Which workers to look at."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, stats

from .._em import Block, estimate_parameters, find_families
from .._utils import check_fraction
from .._votes import encode_gold, stored_rows
from ..aggregation import Aggregator, check_aggregator, worker_model_of

if TYPE_CHECKING:
    import pandas as pd


def _information_share(counts: sparse.csr_array, scores: NDArray) -> float:
    """Return what a vote checked against the scores is worth, beside a gold check."""
    is_right = scores[stored_rows(counts), counts.indices % scores.shape[1]]
    mean = np.average(is_right, weights=counts.data)
    # Louis's missing information: the doubt about the truth comes off the total.
    doubt = np.average(is_right * (1 - is_right), weights=counts.data)
    return float(np.clip(1 - doubt / max(mean * (1 - mean), 1e-12), 0, 1))


def worker_table(
    aggregator: Aggregator,
    votes: Any,
    *,
    gold: ArrayLike | None = None,
    delta: float = 0.05,
) -> "pd.DataFrame":
    """Tabulate each worker's votes, accuracy and warning flags.

    Votes are judged against the aggregator's estimate of the truth, so a mistake that
    the whole crowd shares does not show, and the intervals do not allow for it.

    Parameters
    ----------
    aggregator : aggregator
        Any fitted aggregator of this package.
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes to judge.
    gold : array-like of shape (n_items,), default=None
        Known labels, None or NaN where unknown. They replace the estimate.
    delta : float, default=0.05
        One minus the level of the intervals.

    Returns
    -------
    pandas.DataFrame
        A row for each worker, indexed by id, with these columns:

        - ``n_votes``;
        - ``accuracy``, shrunk towards the crowd's where votes are few, and its
          approximate interval ``accuracy_low`` to ``accuracy_high``;
        - ``recall_<class>``: the accuracy on each true class;
        - ``spammer``: the votes say next to nothing about the truth;
        - ``adversary``: they are clearly wrong more often than guesses would be;
        - ``copy``: they match another worker's too closely for their accuracy, and
          ``copy_of`` names one such worker.

    Examples
    --------
    >>> from skcrowd import CalibratedAggregator
    >>> from skcrowd.datasets import make_crowd
    >>> from skcrowd.diagnostics import worker_table
    >>> votes = make_crowd(
    ...     [0, 1] * 200, 6, accuracy=0.9, n_spammers=1, n_adversaries=1, random_state=0
    ... )
    >>> table = worker_table(CalibratedAggregator().fit(votes), votes)
    >>> table.query("spammer").index.tolist(), table.query("adversary").index.tolist()
    ([4], [5])
    """
    import pandas as pd

    check_aggregator(aggregator)
    check_fraction("delta", delta)
    model = worker_model_of(aggregator, votes)
    votes, scores, counts = model.votes, model.proba.copy(), model.votes.counts
    classes, workers = votes.classes, np.arange(votes.shape[1])
    missing_values = getattr(aggregator, "missing_values", np.nan)
    codes = encode_gold(gold, len(votes), classes, missing_values)
    statistics = Block(counts, len(classes), codes).tally(scores)

    n_votes, hits = votes.votes_per_worker, np.einsum("wkk->w", statistics.votes)
    accuracy = estimate_parameters(statistics, symmetric=True)[1][:, 0, 0]
    recall = np.einsum("wkk->kw", estimate_parameters(statistics)[1])
    worth = _information_share(counts, scores)
    belief = stats.beta(worth * hits + 1, worth * np.maximum(n_votes - hits, 0) + 1)
    low, high = belief.ppf(delta / 2), belief.isf(delta / 2)

    # What a worker would score by casting the same votes on the same items, shuffled.
    voted, true = statistics.votes.sum(axis=2), statistics.votes.sum(axis=1)
    chance = (voted * true).sum(axis=1) / np.maximum(n_votes, 1) ** 2
    observed, headroom = hits / np.maximum(n_votes, 1), 1 - chance
    adversary = (high < chance) & (observed < 0.75 * chance)
    spammer = (observed < chance + 0.15 * headroom) & (high < chance + 0.5 * headroom)

    # A worker who met next to one class only had no chance to show any skill.
    spammer &= n_votes - true.max(axis=1) >= 5

    families = find_families(counts, len(classes))
    original = families.copy()
    followers = np.flatnonzero(families != workers)[::-1]
    original[families[followers]] = followers
    is_copy = original != workers
    return pd.DataFrame(
        {
            "n_votes": n_votes,
            "accuracy": accuracy,
            "accuracy_low": np.minimum(low, accuracy),
            "accuracy_high": np.maximum(high, accuracy),
            **{f"recall_{name}": recall[k] for k, name in enumerate(classes)},
            "spammer": spammer & ~adversary,
            "adversary": adversary,
            "copy": is_copy,
            "copy_of": np.where(is_copy, votes.worker_ids[original], np.array(None)),
        },
        index=pd.Index(votes.worker_ids, name="worker"),
    )
