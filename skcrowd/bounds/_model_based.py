"""Bound the label error by a model of independent workers, and check that model."""

import numpy as np

from .._stats import rate_upper
from .._utils import best_class
from .._votes import Votes, by_worker, has_votes
from ..aggregation import WorkerModel
from ..aggregation._protocol import Aggregator, worker_model_of
from ..aggregation._worker_model import linear_rule
from ._caveats import ADVICE
from ._crowd import Crowd, describe_crowd, pair_agreement
from ._held_out import label_codes
from ._item_bounds import item_bounds
from ._result import ErrorBound

# A rate estimated from fewer votes than this is off by 0.15 or more.
_VOTES_PER_CLASS = 10


def _warnings(votes: Votes, model: WorkerModel, crowd: Crowd) -> tuple[str, ...]:
    """List the evidence against the model."""
    findings, minimum = [], _VOTES_PER_CLASS * len(votes.classes)
    if len(votes.classes) < 2:
        findings.append("The votes name one class only")
    if crowd.n_copies:
        findings.append(
            f"{crowd.n_copies} workers give nearly the same votes as another"
        )
    if crowd.is_correlated or crowd.errs_together:
        findings.append("Workers agree more than independence allows")
    if 2 * votes.votes_per_worker[model.support < minimum - 1e-6].sum() > votes.n_votes:
        findings.append(
            f"Most votes come from workers with fewer than {minimum} checked votes, "
            "too few to know their accuracy"
        )
    return tuple(f"{finding}, {ADVICE}" for finding in findings)


def model_based_bound(
    aggregator: Aggregator, votes: Votes, delta: float, method: str
) -> ErrorBound:
    """Bound each item's chance of error, and then their rate as Theorem 1 does."""
    model = worker_model_of(aggregator, votes)
    counts, n_classes = votes.counts, len(votes.classes)
    voted, rule = has_votes(counts), linear_rule(model)
    labels = label_codes(aggregator, votes, aggregator.predict_proba(votes))
    # The average worker casts no vote, but their rates affect Chernoff's grid of tilts.
    assigned = by_worker(counts, n_classes)
    assigned.resize(len(votes), assigned.shape[1] + 1)
    confusion = np.concatenate([model.confusion, [model.average]])
    by_rule = item_bounds(assigned, model.class_prior, confusion, rule, method)
    by_rule[~voted] = 1 - model.class_prior[labels[~voted]]
    # An aggregator that is not linear errs only where its linear rule errs, or where
    # the two differ.
    rule_labels = best_class(counts @ rule.weights[:-n_classes] + rule.offset)
    differs = voted & (rule_labels != labels)
    upper = rate_upper(by_rule.mean(), len(votes), delta) + differs.mean()
    # Votes can be less decisive than the model expects of them.
    expected = float(1 - model.proba[np.arange(len(votes)), labels].mean())

    crowd = describe_crowd(votes)
    is_given = np.isinf(model.support[votes.votes_per_worker > 0]).all()
    return ErrorBound(
        upper=float(min(max(upper, expected), 1)),
        estimate=expected,
        delta=delta,
        certified=False,
        warnings=_warnings(votes, model, crowd),
        assumptions=(
            "workers who err independently, and their "
            f"{'given' if is_given else 'estimated'} accuracies being the true ones "
            f"({method.capitalize()}'s bound). No gold label checks this, so it is an "
            "estimate."
        ),
        n_items=len(votes),
        item_upper=np.minimum(by_rule + differs, 1),
        effective_workers=crowd.effective_workers,
        agreement=pair_agreement(votes),
        panel_size=crowd.small_panel_size,
    )
