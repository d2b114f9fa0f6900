"""Which workers to look at."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._stats import Interval, binomial_interval, bonferroni
from .._utils import MISSING, best_class, check_fraction, quoted
from .._votes import Votes, VotesLike, check_index_order, encode_gold
from ..aggregation import RatingAggregator
from ..aggregation._iterative import once_an_item, pin_gold
from ..aggregation._protocol import (
    Aggregator,
    check_aggregator,
    read_as_fitted,
    votes_for,
    worker_model_of,
)
from ..aggregation._rating import is_rating_model
from ..aggregation._scale import gold_values
from ..bounds._held_out import label_codes
from ..bounds._responses import count_voters
from . import _raters
from ._flags import Flags, find_originals, flag_workers, per_test
from ._tally import Tally, ratio, rough_interval

if TYPE_CHECKING:
    import pandas as pd

ByWorker = TypeVar("ByWorker", Flags, _raters.Fit)

# From this many gold items on, a worker's accuracy and flags rest on the gold alone.
# With fewer, the gold would miss bad workers whom their other votes expose.
_ENOUGH_GOLD = 30


class _Accuracy(NamedTuple):
    """Each worker's accuracy by two measures, and which of them to go by."""

    estimated: Interval
    checked: Interval
    n_gold: NDArray
    by_gold: NDArray

    @property
    def reported(self) -> Interval:
        gold, votes = self.checked.to_dict(), self.estimated.to_dict()
        return Interval(**{k: np.where(self.by_gold, gold[k], votes[k]) for k in gold})


class _Findings(NamedTuple):
    accuracy: _Accuracy
    flags: Flags
    agreement: Interval
    originals: NDArray
    details: dict[str, NDArray]


def _choose(mask: NDArray, first: ByWorker, second: ByWorker) -> ByWorker:
    pairs = zip(first, second, strict=True)
    return type(first)(*(np.where(mask, one, other) for one, other in pairs))


def _weigh_gold(
    estimated: Interval,
    hits: NDArray,
    n_gold: NDArray,
    is_varied: NDArray,
    delta: float,
) -> _Accuracy:
    """Go by the gold where there is enough of it, or where it refutes the estimate."""
    strict = binomial_interval(
        hits, n_gold, bonferroni(delta, np.count_nonzero(n_gold))
    )
    is_refuted = (strict.lower > estimated.upper) | (strict.upper < estimated.lower)
    by_gold = is_refuted | (is_varied & (n_gold >= _ENOUGH_GOLD))
    checked = binomial_interval(hits, n_gold, delta)
    return _Accuracy(estimated, checked, n_gold, by_gold)


def _class_flags(tally: Tally, reference: str, delta: float) -> Flags:
    level = per_test(delta, tally.n_items, 2)
    # With n < log2(1 / level) votes, even a coin may be wrong every time.
    has_enough = tally.n_items >= -np.log2(level)
    scores = {
        name: replace(score, upper=np.where(has_enough, score.upper, 1.0))
        for name, score in tally.scores(level).items()
    }
    return flag_workers(scores, tally.n_items, reference)


def _agreement(votes: Votes, matches: NDArray, delta: float) -> Interval:
    """Return each worker's share of matching votes, on items with a second worker."""
    items, workers, _ = votes.to_codes()
    weights = once_an_item(items, workers, np.ones(len(items)))
    weights = weights * (count_voters(votes) > 1)[items]
    hits = np.bincount(workers, weights * matches, votes.shape[1])
    return binomial_interval(hits, np.bincount(workers, weights, votes.shape[1]), delta)


def _judge_classes(
    votes: Votes, proba: NDArray, consensus: NDArray, gold: NDArray | None, delta: float
) -> _Findings:
    gold = np.full(len(votes), MISSING) if gold is None else gold
    proba, rows = pin_gold(proba.copy(), gold), np.flatnonzero(gold != MISSING)
    agreed, checked = Tally.of(votes, proba), Tally.of(votes[rows], proba[rows])
    is_varied = np.count_nonzero(checked.true, axis=1) > 1
    accuracy = _weigh_gold(
        agreed.accuracy(delta), checked.hits, checked.n_items, is_varied, delta
    )
    flags = _choose(
        accuracy.by_gold,
        _class_flags(checked, "the gold", delta),
        _class_flags(agreed, "the consensus", delta),
    )
    items, _, labels = votes.to_codes()
    agreement = _agreement(votes, labels == consensus[items], delta)
    shares = ratio(agreed.voted, agreed.n_items[:, None], np.nan)
    details = {
        f"{prefix}_{label}": column
        for prefix, table in [("recall", agreed.recall()), ("share", shares)]
        for label, column in zip(votes.classes, table.T, strict=True)
    }
    return _Findings(accuracy, flags, agreement, find_originals(votes), details)


def _judge_ratings(
    aggregator: RatingAggregator, votes: Votes, gold: NDArray, delta: float
) -> _Findings:
    rated = _raters.list_ratings(aggregator, votes)
    if aggregator.scale_ == "grades":
        nearest = np.abs(gold[:, None] - aggregator.values_).argmin(axis=1)
        codes = np.where(np.isnan(gold), MISSING, nearest)
        proba = aggregator.predict_proba(votes)
        consensus = label_codes(aggregator, votes, proba)
        found = _judge_classes(votes, proba, consensus, codes, delta)
        accuracy, _, agreement, originals, details = found
    else:
        accuracy, agreement = _close_scores(aggregator, votes, rated, gold, delta)
        originals, details = np.arange(rated.n_workers), {}

    agreed = _raters.compare(rated, _raters.others_rating(aggregator, votes, rated))
    checked = _raters.compare(rated, gold[rated.items])
    fit = _choose(accuracy.by_gold, checked, agreed)
    flags = _choose(
        accuracy.by_gold,
        _raters.rating_flags(checked, "the gold", delta),
        _raters.rating_flags(agreed, "the other workers", delta),
    )

    # The model's own figures leave out the noise of the others, which `agreed` holds.
    leniency, noise = _raters.fitted_parameters(aggregator, votes)
    is_measured = accuracy.by_gold | np.isnan(noise)
    measures = {
        "leniency": np.where(is_measured, fit.leniency, leniency),
        "noise": np.where(is_measured, fit.noise, noise),
        "correlation": fit.correlation,
    }
    return _Findings(accuracy, flags, agreement, originals, measures | details)


def _close_scores(
    aggregator: RatingAggregator,
    votes: Votes,
    rated: _raters.Rated,
    gold: NDArray,
    delta: float,
) -> tuple[_Accuracy, Interval]:
    """Return the accuracy and the agreement, where a close score counts as a match."""
    is_known, consensus = ~np.isnan(gold), aggregator.predict_score(votes)
    score = np.where(is_known, gold, consensus)
    reach = _raters.CLOSE_SHARE * np.ptp(aggregator.values_)
    is_close = np.abs(rated.values - score[rated.items]) <= reach
    is_checked = is_known[rated.items]
    hits, n_items = rated.total(is_close), rated.total(np.ones(len(is_close)))
    estimated = rough_interval(hits, n_items, is_close.mean(), 1.0, delta)
    n_gold = rated.total(is_checked).round()
    accuracy = _weigh_gold(
        estimated, rated.total(is_close & is_checked), n_gold, n_gold > 0, delta
    )
    matches = np.abs(rated.values - consensus[rated.items]) <= reach
    return accuracy, _agreement(votes, matches, delta)


def worker_table(
    aggregator: Aggregator,
    votes: VotesLike,
    *,
    gold: ArrayLike | None = None,
    delta: float = 0.05,
) -> "pd.DataFrame":
    """Tabulate each worker's agreement, accuracy and warning flags.

    Without gold, votes are judged against the consensus. A flag then means that the
    worker disagrees with the others, who may be the ones in the wrong: only gold
    measures accuracy. :ref:`worker_methods` has the rules.

    Parameters
    ----------
    aggregator : aggregator
        Any fitted aggregator.
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes to judge.
    gold : array-like of shape (n_items,), default=None
        Known labels of any kind, None or NaN where unknown. They replace the consensus
        on their items, and decide the flags of a worker who voted on enough of them.
        Their intervals speak of all items only if they are a random sample.
    delta : float, default=0.05
        One minus the level of the intervals, and the chance to allow that any of a
        crowd of equal workers is flagged as spammer, adversary or laggard.

    Returns
    -------
    pandas.DataFrame
        A row for each worker, indexed by id, with these columns:

        - ``n_votes``;
        - ``agreement``: how often they gave the aggregator's label, on the items that
          have a second worker, with the interval ``agreement_low`` to
          ``agreement_high``;
        - ``accuracy``, ``accuracy_low`` and ``accuracy_high``. Where ``basis`` is
          "gold", the accuracy on the gold with its exact interval. Otherwise the
          expected agreement with the consensus, shrunk towards the crowd's, which is
          an accuracy only if workers err independently;
        - ``recall_<class>``: the same estimate on each class;
        - ``share_<class>``: how often they vote for each class;
        - ``spammer``: the votes say little about the gold or the consensus;
        - ``adversary``: they are clearly wrong more often than guesses would be;
        - ``copy``: they match another worker's too closely for their accuracy, and
          ``copy_of`` names one such worker;
        - ``laggard``: they are better than guesses, but far below the others';
        - ``basis``: "gold" or "agreement", whichever the flags rest on;
        - ``reason``: in words, the test that a flagged worker failed.

        With `gold` there are also ``n_gold``, ``gold_accuracy`` and its exact interval
        ``gold_accuracy_low`` to ``gold_accuracy_high``. For a
        :class:`~skcrowd.aggregation.RatingAggregator` there are ``leniency``, ``noise``
        and ``correlation``. Continuous scores have no columns by class, are not
        searched for copies, and match within a tenth of their range.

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
        consensus = best_class(aggregator.predict_proba(votes))
        found = _judge_classes(votes, model.reference, consensus, codes, delta)

    check_index_order(gold, votes.item_ids, "gold")
    accuracy, flags = found.accuracy, found.flags
    is_copy = found.originals != np.arange(votes.shape[1])
    copy_of = np.where(is_copy, votes.worker_ids[found.originals], np.array(None))
    for worker in np.flatnonzero(is_copy):
        copying = f"matches {quoted(copy_of[worker])} more than their accuracy explains"
        flags.reason[worker] = "; ".join(filter(None, [flags.reason[worker], copying]))
    columns = {
        "n_votes": votes.votes_per_worker,
        **_interval_columns("accuracy", accuracy.reported),
        **found.details,
        "spammer": flags.spammer,
        "adversary": flags.adversary,
        "copy": is_copy,
        "copy_of": copy_of,
        "laggard": flags.laggard,
        "basis": np.where(accuracy.by_gold, "gold", "agreement"),
    }
    if gold is not None:
        columns["n_gold"] = accuracy.n_gold.astype(int)
        columns |= _interval_columns("gold_accuracy", accuracy.checked)
    columns |= _interval_columns("agreement", found.agreement) | {
        "reason": flags.reason
    }
    return pd.DataFrame(columns, index=pd.Index(votes.worker_ids, name="worker"))


def _interval_columns(name: str, values: Interval) -> dict[str, NDArray]:
    return {
        name: values.estimate,
        f"{name}_low": values.lower,
        f"{name}_high": values.upper,
    }
