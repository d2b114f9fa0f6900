"""Which workers to look at."""

from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils import MISSING, check_fraction
from .._votes import Votes, VotesLike, encode_gold, warn_if_reordered
from ..aggregation import (
    Aggregator,
    RatingAggregator,
    check_aggregator,
    gold_values,
    is_rating_model,
    pin_gold,
    read_as_fitted,
    votes_for,
    worker_model_of,
)
from . import _raters
from ._flags import (
    ENOUGH_GOLD,
    MIN_OTHER_ITEMS,
    Flags,
    chance_flags,
    far_below,
    find_originals,
    other_items,
)
from ._tally import Range, Tally, exact_range, rough_range

if TYPE_CHECKING:
    import pandas as pd

ByWorker = TypeVar("ByWorker", Range, Flags, _raters.Fit)


class _Accuracy(NamedTuple):
    """Each worker's accuracy by two measures, and which of them to go by."""

    estimated: Range
    checked: Range
    n_gold: NDArray
    by_gold: NDArray

    @property
    def reported(self) -> Range:
        return _choose(self.by_gold, self.checked, self.estimated)


class _Findings(NamedTuple):
    accuracy: _Accuracy
    flags: Flags
    laggard: NDArray
    originals: NDArray
    details: dict[str, NDArray]


def _choose(mask: NDArray, first: ByWorker, second: ByWorker) -> ByWorker:
    pairs = zip(first, second, strict=True)
    return type(first)(*(np.where(mask, one, other) for one, other in pairs))


def _weigh_gold(
    estimated: Range, hits: NDArray, n_gold: NDArray, is_varied: NDArray, delta: float
) -> _Accuracy:
    """Go by the gold where there is enough of it, or where it refutes the estimate."""
    strict = exact_range(hits, n_gold, delta / max(int(np.count_nonzero(n_gold)), 1))
    is_refuted = (strict.low > estimated.high) | (strict.high < estimated.low)
    by_gold = is_refuted | (is_varied & (n_gold >= ENOUGH_GOLD))
    checked = exact_range(hits, n_gold, delta)
    return _Accuracy(estimated, checked, n_gold, by_gold)


def _judge_classes(
    votes: Votes, proba: NDArray, gold: NDArray | None, delta: float
) -> _Findings:
    gold = np.full(len(votes), MISSING) if gold is None else gold
    proba, rows = pin_gold(proba.copy(), gold), np.flatnonzero(gold != MISSING)
    agreed, checked = Tally.of(votes, proba), Tally.of(votes[rows], proba[rows])
    is_varied = other_items(checked) >= MIN_OTHER_ITEMS
    accuracy = _weigh_gold(
        agreed.accuracy(delta), checked.hits, checked.n_items, is_varied, delta
    )
    flags = _choose(
        accuracy.by_gold,
        chance_flags(checked, accuracy.checked.high, delta),
        chance_flags(agreed, accuracy.estimated.high, delta),
    )
    deciding = accuracy.reported
    are_peers = (agreed.n_items > 0) & ~flags.spammer & ~flags.adversary
    laggard = are_peers & far_below(deciding, deciding.estimate[are_peers])
    names = (f"recall_{name}" for name in votes.classes)
    recall = dict(zip(names, agreed.recall().T, strict=True))
    return _Findings(accuracy, flags, laggard, find_originals(votes), recall)


def _judge_ratings(
    aggregator: RatingAggregator, votes: Votes, gold: NDArray, delta: float
) -> _Findings:
    rated = _raters.list_ratings(aggregator, votes)
    if aggregator.scale_ == "grades":
        nearest = np.abs(gold[:, None] - aggregator.values_).argmin(axis=1)
        codes = np.where(np.isnan(gold), MISSING, nearest)
        found = _judge_classes(votes, aggregator.predict_proba(votes), codes, delta)
        accuracy, originals, details = found.accuracy, found.originals, found.details
    else:
        accuracy = _close_scores(aggregator, votes, rated, gold, delta)
        originals, details = np.arange(rated.n_workers), {}

    agreed = _raters.compare(rated, _raters.others_rating(aggregator, votes, rated))
    checked = _raters.compare(rated, gold[rated.items])
    fit = _choose(accuracy.by_gold, checked, agreed)
    flags = _raters.rating_flags(fit, delta)
    are_peers = ~flags.spammer & ~flags.adversary
    laggard = are_peers & _raters.far_noisier(fit, are_peers, delta)

    # The model's own figures leave out the noise of the others, which `agreed` holds.
    leniency, noise = _raters.fitted_habits(aggregator, votes)
    is_measured = accuracy.by_gold | np.isnan(noise)
    habits = {
        "leniency": np.where(is_measured, fit.leniency, leniency),
        "noise": np.where(is_measured, fit.noise, noise),
        "correlation": fit.correlation,
    }
    return _Findings(accuracy, flags, laggard, originals, habits | details)


def _close_scores(
    aggregator: RatingAggregator,
    votes: Votes,
    rated: _raters.Rated,
    gold: NDArray,
    delta: float,
) -> _Accuracy:
    """Count a score as right if it is close."""
    is_known = ~np.isnan(gold)
    score = np.where(is_known, gold, aggregator.predict_score(votes))
    reach = _raters.CLOSE_SHARE * np.ptp(aggregator.values_)
    is_close = np.abs(rated.values - score[rated.items]) <= reach
    is_checked = is_known[rated.items]
    hits, n_items = rated.total(is_close), rated.total(np.ones(len(is_close)))
    estimated = rough_range(hits, n_items, is_close.mean(), 1.0, delta)
    n_gold = rated.total(is_checked).round()
    return _weigh_gold(
        estimated, rated.total(is_close & is_checked), n_gold, n_gold > 0, delta
    )


def worker_table(
    aggregator: Aggregator,
    votes: VotesLike,
    *,
    gold: ArrayLike | None = None,
    delta: float = 0.05,
) -> "pd.DataFrame":
    """Tabulate each worker's votes, accuracy and warning flags.

    Without gold, votes are judged against the aggregator's estimate of the truth. A
    flag then means that the worker disagrees with the others, who may be the ones in
    the wrong, and the intervals do not allow for that. :ref:`workers` has the rules.

    Parameters
    ----------
    aggregator : aggregator
        Any fitted aggregator.
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes to judge.
    gold : array-like of shape (n_items,), default=None
        Known labels, None or NaN where unknown. They replace the estimate on their
        items, and decide the flags of a worker who voted on enough of them.
    delta : float, default=0.05
        One minus the level of the intervals.

    Returns
    -------
    pandas.DataFrame
        A row for each worker, indexed by id, with these columns:

        - ``n_votes``;
        - ``accuracy``, shrunk towards the crowd's where votes are few, and its
          approximate interval ``accuracy_low`` to ``accuracy_high``. Where ``basis``
          is "gold", these are the accuracy on the gold and its exact interval;
        - ``recall_<class>``: the estimated accuracy on each true class;
        - ``spammer``: the votes say next to nothing about the truth;
        - ``adversary``: they are clearly wrong more often than guesses would be;
        - ``copy``: they match another worker's too closely for their accuracy, and
          ``copy_of`` names one such worker;
        - ``laggard``: they are better than guesses, but far below the others';
        - ``basis``: "gold" or "agreement", whichever the flags rest on.

        With `gold` there are also ``n_gold``, ``gold_accuracy`` and its exact interval
        ``gold_accuracy_low`` to ``gold_accuracy_high``. For a
        :class:`~skcrowd.aggregation.RatingAggregator` there are ``leniency``, ``noise``
        and ``correlation``. Continuous scores have no recall, are not searched for
        copies, and count as right within a tenth of their range.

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
    missing_values = getattr(aggregator, "missing_values", np.nan)
    if is_rating_model(aggregator):
        are_numbers = (
            aggregator.scale_ == "scores" and aggregator.classes_.dtype != object
        )
        votes = (read_as_fitted if are_numbers else votes_for)(aggregator, votes)
        known = gold_values(aggregator, gold, len(votes))
        found = _judge_ratings(aggregator, votes, known, delta)
    else:
        model = worker_model_of(aggregator, votes)
        votes = model.votes
        codes = encode_gold(gold, len(votes), votes.classes, missing_values)
        found = _judge_classes(votes, model.proba, codes, delta)

    warn_if_reordered(gold, votes.item_ids, "gold")
    accuracy = found.accuracy
    is_copy = found.originals != np.arange(votes.shape[1])
    columns = {
        "n_votes": votes.votes_per_worker,
        **_range_columns("accuracy", accuracy.reported),
        **found.details,
        **found.flags._asdict(),
        "copy": is_copy,
        "copy_of": np.where(is_copy, votes.worker_ids[found.originals], np.array(None)),
        "laggard": found.laggard,
        "basis": np.where(accuracy.by_gold, "gold", "agreement"),
    }
    if gold is not None:
        columns["n_gold"] = accuracy.n_gold.astype(int)
        columns |= _range_columns("gold_accuracy", accuracy.checked)
    return pd.DataFrame(columns, index=pd.Index(votes.worker_ids, name="worker"))


def _range_columns(name: str, values: Range) -> dict[str, NDArray]:
    return {
        name: values.estimate,
        f"{name}_low": values.low,
        f"{name}_high": values.high,
    }
