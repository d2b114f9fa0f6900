"""Which workers have changed since they were last known."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from .._stats import discoveries
from .._utils import MISSING, arg, as_probabilities, check_fraction, preview
from .._votes import Votes, VotesLike, as_votes, check_index_order, encode_gold
from ..aggregation import CalibratedAggregator, RatingAggregator
from ..aggregation._iterative import pin_gold
from ..aggregation._protocol import Aggregator, fit_aggregator, worker_model_of
from ..aggregation._rating import is_rating_model
from ..exceptions import InputError
from ._raters import read_in_order
from ._tally import Tally, ratio

if TYPE_CHECKING:
    import pandas as pd

Before: TypeAlias = "Aggregator | Mapping[Any, tuple[float, float]] | pd.DataFrame"

# Batches differ in difficulty, so a smaller change is not reported even if it is
# significant. The limits are in accuracy, in noise as a factor, and in leniency as a
# share of the noise.
_LEAST_CHANGE, _LEAST_FACTOR, _LEAST_SHIFT = 0.1, 1.5, 0.5
# The earlier record counts for at most this many votes in the new fit. That is enough
# to tell an expert from two workers who agree by chance, and too little to mask a drop
# in accuracy.
_MAX_PRIOR_VOTES = 10.0


def _record(before: Before) -> "pd.DataFrame":
    """Return ``n_votes`` by worker, with ``accuracy`` or ``leniency`` and ``noise``."""
    import pandas as pd

    if isinstance(before, Mapping):
        try:
            pairs = np.array(list(before.values()), dtype=float).reshape(len(before), 2)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{arg('before')} must map each worker's id to an accuracy and its "
                "weight in votes, such as {'ann': (0.9, 200)}."
            ) from error
        as_probabilities("before", pairs[:, 0])
        if not (np.isfinite(pairs[:, 1]) & (pairs[:, 1] >= 0)).all():
            raise InputError(
                f"Each weight in {arg('before')} is a number of votes, so it must be "
                "finite and at least 0."
            )
        return pd.DataFrame(pairs, index=list(before), columns=["accuracy", "n_votes"])
    if isinstance(before, pd.DataFrame):
        record = before
    else:
        attributes = {
            "n_votes": "votes_per_worker_",
            "accuracy": "worker_accuracy_",
            "leniency": "leniency_",
            "noise": "noise_",
        }
        record = pd.DataFrame(
            {
                c: getattr(before, a)
                for c, a in attributes.items()
                if hasattr(before, a)
            },
            index=getattr(before, "worker_ids_", None),
        )
    names = set(record.columns)
    if not (
        {"n_votes", "accuracy"} <= names or {"n_votes", "leniency", "noise"} <= names
    ):
        raise InputError(
            f"This {type(before).__name__} holds no record of the workers. As "
            f"{arg('before')}, pass the worker_table of the earlier votes."
        )
    return record


def _new_model(aggregator: Aggregator, record: "pd.DataFrame") -> Aggregator:
    """Return an unfitted aggregator that remembers only a little of the past."""
    if isinstance(aggregator, FrozenEstimator):
        aggregator = aggregator.estimator
    fresh = clone(aggregator, safe=False)
    if hasattr(fresh, "worker_prior"):
        known = record[record["n_votes"] > 0]
        weights = known["n_votes"].clip(upper=_MAX_PRIOR_VOTES)
        pairs = zip(known["accuracy"].clip(0.01, 0.99), weights, strict=True)
        fresh.worker_prior = dict(zip(known.index, pairs, strict=True))
    return fresh


def _accuracy_drift(
    record: "pd.DataFrame",
    fitted: Aggregator,
    votes: Votes,
    gold: ArrayLike | None,
    delta: float,
) -> dict[str, NDArray]:
    model = worker_model_of(fitted, votes)
    votes, missing_values = model.votes, getattr(fitted, "missing_values", np.nan)
    codes = encode_gold(gold, len(votes), votes.classes, missing_values)
    # Skip the items with one vote, which always agrees with the consensus.
    rows = votes.votes_per_item > 1
    if codes is not None:
        rows |= codes != MISSING
    tally = Tally.of(votes[rows], pin_gold(model.reference.copy(), codes)[rows])
    accuracy = ratio(tally.hits, tally.n_items, np.nan)
    before, n_before = (
        record["accuracy"].to_numpy(float),
        record["n_votes"].to_numpy(float),
    )

    # The likelihood-ratio test of two proportions. The counts are scaled down by
    # `worth`, since the consensus is less certain than gold.
    worth = np.minimum(tally.own_worth, tally.worth)
    n_now, n_before = worth * tally.n_items, worth * n_before
    pooled = ratio(n_now * accuracy + n_before * before, n_now + n_before, np.nan)
    pooled = pooled.clip(1e-9, 1 - 1e-9)
    deviance = sum(
        2 * n * (special.rel_entr(p, pooled) + special.rel_entr(1 - p, 1 - pooled))
        for n, p in [(n_now, accuracy.clip(0, 1)), (n_before, before)]
    )
    p_values = stats.chi2.sf(deviance, 1)
    drifted = discoveries(p_values, delta)
    drifted &= np.abs(accuracy - before) >= _LEAST_CHANGE
    interval = tally.accuracy(delta)
    return {
        "accuracy_before": before,
        "accuracy": accuracy,
        "accuracy_low": np.fmin(interval.lower, accuracy),
        "accuracy_high": np.fmax(interval.upper, accuracy),
        "worse": drifted & (accuracy < before),
        "drifted": drifted,
    }


def _rating_drift(
    record: "pd.DataFrame", fitted: RatingAggregator, delta: float
) -> dict[str, NDArray]:
    n_before, leniency, noise = (
        record[["n_votes", "leniency", "noise"]].to_numpy(float).T
    )
    n_now = fitted.votes_per_worker_
    is_tested = (n_before > 1) & (n_now > 1) & (noise > 0) & (fitted.noise_ > 0)
    shift, factor = fitted.leniency_ - leniency, ratio(fitted.noise_, noise, np.nan)
    if is_tested.any():  # leniency is against the crowd's mean, which one worker moves
        shift -= np.median(shift[is_tested])

    # Votes are measured against an estimate, about as noisy as a typical worker.
    blur = np.median(fitted.noise_) ** 2
    error = np.sqrt(
        ratio(noise**2 + blur, n_before) + ratio(fitted.noise_**2 + blur, n_now)
    )
    p_values = 2 * stats.norm.sf(ratio(np.abs(shift), error))
    moved = discoveries(np.where(is_tested, p_values, np.nan), delta)
    moved &= np.abs(shift) >= _LEAST_SHIFT * noise
    chance = stats.f.sf(
        ratio(fitted.noise_**2 + blur, noise**2 + blur), n_now, n_before
    )
    p_values = 2 * np.minimum(chance, 1 - chance)
    changed = discoveries(np.where(is_tested, p_values, np.nan), delta)
    worse = changed & (factor >= _LEAST_FACTOR)
    return {
        "leniency_before": leniency,
        "leniency": fitted.leniency_,
        "noise_before": noise,
        "noise": fitted.noise_,
        "worse": worse,
        "drifted": moved | worse | (changed & (factor <= 1 / _LEAST_FACTOR)),
    }


def worker_drift(
    before: Before,
    votes: VotesLike,
    *,
    aggregator: Aggregator | None = None,
    gold: ArrayLike | None = None,
    delta: float = 0.05,
) -> "pd.DataFrame":
    """Name the workers whose new votes do not fit what was known of them.

    The new votes are fitted alone, since earlier votes would mask a drop in accuracy.
    Without gold, what is compared is the agreement with the other workers.

    Parameters
    ----------
    before : aggregator, mapping or pandas.DataFrame
        What was known: a fitted aggregator; a mapping from a worker's id to an accuracy
        and its weight in votes; or the :func:`worker_table` of the earlier votes.
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The new votes only.
    aggregator : aggregator, default=None
        A clone is fitted to them. By default `before`, if that is an aggregator, and
        otherwise :class:`~skcrowd.CalibratedAggregator` or, for a table of ratings,
        :class:`~skcrowd.aggregation.RatingAggregator`.
    gold : array-like of shape (n_items,), default=None
        Known labels of any kind for the new items, None or NaN where unknown.
    delta : float, default=0.05
        The share of false alarms to allow among the workers named, about; and one
        minus the level of the intervals.

    Returns
    -------
    pandas.DataFrame
        A row for each worker of `votes`, indexed by id, with these columns:

        - ``n_votes``;
        - ``accuracy_before``, NaN for a newcomer; ``accuracy`` on the new items that
          have gold or a second vote; and ``accuracy_low`` to ``accuracy_high``;
        - for ratings, in their place: ``leniency_before``, ``leniency``,
          ``noise_before`` and ``noise``;
        - ``drifted``: the change is beyond chance, and large enough to matter;
        - ``worse``: it is a fall in accuracy, or a rise in noise.

    Examples
    --------
    >>> from skcrowd.datasets import make_crowd
    >>> from skcrowd.diagnostics import worker_drift
    >>> known = {worker: (0.9, 500) for worker in range(5)}
    >>> accuracy = [0.9, 0.9, 0.52, 0.9, 0.9]
    >>> votes = make_crowd([0, 1] * 50, accuracy=accuracy, random_state=0)
    >>> worker_drift(known, votes).query("worse").index.tolist()
    [2]
    """
    import pandas as pd

    check_fraction("delta", delta)
    record = _record(before)
    if isinstance(before, Mapping | pd.DataFrame):
        default = RatingAggregator() if "noise" in record else CalibratedAggregator()
        aggregator = default if aggregator is None else aggregator
        votes = as_votes(votes, getattr(aggregator, "missing_values", np.nan))
    else:
        aggregator = before if aggregator is None else aggregator
        votes = read_in_order(before, votes)
    check_index_order(gold, votes.item_ids, "gold")
    index = pd.Index(votes.worker_ids, name="worker")
    if not index.isin(record.index).any():
        raise InputError(
            f"None of the workers {preview(votes.worker_ids, 3)} is among those of "
            f"{arg('before')}, {preview(record.index, 3)}. Check the ids and types."
        )
    record = record.reindex(index)

    fitted = fit_aggregator(_new_model(aggregator, record), votes, gold)
    if is_rating_model(fitted) != ("noise" in record):
        raise InputError(
            f"Only one of {arg('before')} and {arg('aggregator')} is about ratings. "
            "Use the same kind of aggregator for the new votes as for the earlier ones."
        )
    if is_rating_model(fitted):
        columns = _rating_drift(record, fitted, delta)
    else:
        columns = _accuracy_drift(record, fitted, votes, gold, delta)
    return pd.DataFrame({"n_votes": votes.votes_per_worker, **columns}, index=index)
