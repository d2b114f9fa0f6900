"""Bounds on how wrong labels can be. :ref:`trust` says which to believe."""

from ._audit import audit_error_bound, draw_audit_sample
from ._label_error import label_error_bound
from ._learning import convergence_rates, estimate_noise_condition, excess_error_bound
from ._planning import gold_needed, votes_needed
from ._result import ErrorBound
from ._rules import RuleBound, hyperplane_bound, map_bound, required_margins

__all__ = [
    "ErrorBound",
    "RuleBound",
    "audit_error_bound",
    "convergence_rates",
    "draw_audit_sample",
    "estimate_noise_condition",
    "excess_error_bound",
    "gold_needed",
    "hyperplane_bound",
    "label_error_bound",
    "map_bound",
    "required_margins",
    "votes_needed",
]
