"""Bounds on how wrong labels can be. :ref:`trust` says which to believe."""

from ._audit import audit_error_bound, draw_audit_sample
from ._audit import compare_labels as compare_labels
from ._caveats import NEARLY_GUESSING as NEARLY_GUESSING
from ._held_out import label_codes as label_codes
from ._label_error import check_gives_classes as check_gives_classes
from ._label_error import gives_classes as gives_classes
from ._label_error import label_error_bound
from ._learning import convergence_rates, estimate_noise_condition, excess_error_bound
from ._planning import gold_needed, votes_needed
from ._reference import trusted_labels as trusted_labels
from ._responses import count_voters as count_voters
from ._result import ErrorBound
from ._rules import RuleBound, hyperplane_bound, map_bound, required_margins
from ._tails import binomial_upper as binomial_upper
from ._tails import mean_limit as mean_limit

# The other names serve the packages below this one.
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
