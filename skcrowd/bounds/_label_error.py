"""A bound on an aggregator's label error, from the votes alone."""

from .._utils import check_fraction, check_option
from .._votes import VotesLike
from ..aggregation._protocol import Aggregator, check_aggregator, votes_for
from ..aggregation._rating import gives_scores
from ..exceptions import InputError
from ._held_out import held_out_bound
from ._model_based import model_based_bound
from ._result import ErrorBound


def check_gives_classes(aggregator: object) -> None:
    """Require labels that are right or wrong."""
    if gives_scores(aggregator):
        raise InputError(
            "These votes are scores, which are near or far and not right or wrong. "
            "Audit them as ratings, for their mean absolute error."
        )


def label_error_bound(
    aggregator: Aggregator,
    votes: VotesLike,
    *,
    delta: float = 0.05,
    method: str = "held_out",
) -> ErrorBound:
    """Estimate, cautiously and with no gold, the share of wrong labels.

    No method can see a mistake that all the workers make, so the result promises
    nothing. :ref:`trust_benchmarks` shows how often it holds on real votes.

    Parameters
    ----------
    aggregator : aggregator
        Any fitted aggregator. It is not fitted again.
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes on the items in question, whether or not they were fitted on.
    delta : float, default=0.05
        The chance that the bound fails although its assumptions hold.
    method : {"held_out", "chernoff", "hoeffding"}, default="held_out"
        "held_out" hides votes and counts how often they differ from the label that the
        rest give. It needs no model of the workers, but cannot fall below the hidden
        workers' own error. The others assume independent workers with the fitted
        accuracies, and are slow with many classes: "hoeffding" is Li, Yu and Zhou's
        Theorem 7, given who voted on each item, and "chernoff" is never looser.

    Returns
    -------
    ErrorBound
        Not certified, and the same on every call. Its ``warnings`` are evidence, found
        in these votes, against its ``assumptions``.

    Examples
    --------
    >>> from skcrowd import DawidSkeneAggregator
    >>> from skcrowd.bounds import label_error_bound
    >>> from skcrowd.datasets import make_crowd
    >>> votes = make_crowd([0, 1] * 500, 30, votes_per_item=5, random_state=0)
    >>> bound = label_error_bound(DawidSkeneAggregator().fit(votes), votes)
    >>> round(bound.upper, 2), bound.certified, bound.warnings
    (0.25, False, ())
    """
    check_aggregator(aggregator)
    check_gives_classes(aggregator)
    check_fraction("delta", delta)
    check_option("method", method, ["held_out", "chernoff", "hoeffding"])
    votes = votes_for(aggregator, votes)
    if method == "held_out":
        return held_out_bound(aggregator, votes, delta)
    return model_based_bound(aggregator, votes, delta, method)
