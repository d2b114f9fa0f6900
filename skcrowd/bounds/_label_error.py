"""A bound on an aggregator's label error, from the votes alone."""

from typing import Any

import numpy as np

from .._utils import best_class, check_fraction, check_option
from .._votes import by_worker, has_votes, worker_totals
from ..aggregation import Aggregator, check_aggregator, linear_rule, worker_model_of
from ._item_bounds import item_bounds
from ._model_check import check_model
from ._result import ErrorBound
from ._tails import rate_upper


class LabelRisk:
    """The parts of the bound that do not depend on `delta`."""

    def __init__(
        self, aggregator: Aggregator, votes: Any, method: str = "chernoff"
    ) -> None:
        self.model = model = worker_model_of(aggregator, votes)
        self.counts = counts = model.votes.counts
        self.voted = has_votes(counts)
        self.labels = best_class(aggregator.predict_proba(model.votes))
        rule, n_classes = linear_rule(model), len(aggregator.classes_)
        # The average worker casts no vote, but has a say in Chernoff's grid of tilts.
        assigned = by_worker(counts, n_classes)
        assigned.resize(counts.shape[0], assigned.shape[1] + 1)
        confusion = np.concatenate([model.confusion, [model.average]])
        self.by_rule = item_bounds(assigned, model.class_prior, confusion, rule, method)
        self.by_rule[~self.voted] = 1 - model.class_prior[self.labels[~self.voted]]
        # An aggregator that is not linear errs only where its linear rule errs, or
        # where the two differ.
        by_rule = best_class(counts @ rule.weights[:-n_classes] + rule.offset)
        self.differs = self.voted & (by_rule != self.labels)
        scores = model.proba
        self.expected = 1 - scores[np.arange(len(scores)), self.labels]

    def upper(self, delta: float, rows: Any = slice(None)) -> float:
        """Bound the error rate of some of the items, as Theorem 1 does."""
        by_rule = self.by_rule[rows]
        upper = rate_upper(by_rule.mean(), len(by_rule), delta)
        # Votes can be less decisive than the model expects of them.
        upper = max(upper + self.differs[rows].mean(), self.expected[rows].mean())
        return float(min(upper, 1))


def label_error_bound(
    aggregator: Aggregator,
    votes: Any,
    *,
    delta: float = 0.05,
    method: str = "chernoff",
) -> ErrorBound:
    """Bound the share of wrong labels that an aggregator gives, with no gold.

    The bound assumes that workers err independently, at the rates in the fitted
    model. Those rates are usually estimates, and real workers often err together, so
    the result is not a guarantee: read its ``warnings``, and see :ref:`trust`. Time
    and memory are linear in the votes.

    Parameters
    ----------
    aggregator : aggregator
        Any fitted aggregator of this package.
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes on the items in question, whether or not they were fitted on.
    delta : float, default=0.05
        The chance that the bound fails although its assumptions hold.
    method : {"chernoff", "hoeffding"}, default="chernoff"
        "hoeffding" is Li, Yu and Zhou's Theorem 7, given who voted on each item.
        "chernoff" uses each vote's whole distribution, and is never looser.

    Returns
    -------
    ErrorBound
        Not certified. ``item_upper`` holds the bound for each item.

    Examples
    --------
    >>> from skcrowd import DawidSkeneAggregator
    >>> from skcrowd.bounds import label_error_bound
    >>> from skcrowd.datasets import make_crowd
    >>> votes = make_crowd([0, 1] * 500, 9, accuracy=0.85, random_state=0)
    >>> bound = label_error_bound(DawidSkeneAggregator().fit(votes), votes)
    >>> round(bound.upper, 2), bound.certified, bound.warnings
    (0.07, False, ())
    """
    check_aggregator(aggregator)
    check_fraction("delta", delta)
    check_option("method", method, ["chernoff", "hoeffding"])
    risk = LabelRisk(aggregator, votes, method)
    counts, model = risk.counts, risk.model
    is_smoothed = getattr(aggregator, "smoothing", None) != 0
    warnings, effective_workers = check_model(counts, model, is_smoothed)
    active = worker_totals(counts, len(model.class_prior)) > 0
    source = "given" if np.isinf(model.support[active]).all() else "estimated"
    return ErrorBound(
        upper=risk.upper(delta),
        estimate=float(risk.expected.mean()),
        delta=delta,
        certified=False,
        warnings=warnings,
        assumptions=(
            f"workers who err independently, and their {source} accuracies being the "
            f"true ones ({method.capitalize()}'s bound). No gold label checks this, so "
            "it is an estimate."
        ),
        n_items=counts.shape[0],
        item_upper=np.minimum(risk.by_rule + risk.differs, 1),
        effective_workers=effective_workers,
    )
