"""What a random sample of gold labels can tell. :ref:`trust` is the guide."""

from ._certify import Certificate, certify
from ._estimate import Interval
from ._exact import most_marked as most_marked
from ._intervals import (
    difference_interval,
    gold_needed_for_share,
    mean_interval,
    share_interval,
)
from ._labels import audit_labels
from ._labels import refutal_warnings as refutal_warnings
from ._marks import MarkAudit, audit_boxes, audit_spans, audit_texts
from ._ratings import RatingAudit, audit_ratings
from ._remaining import Checks as Checks
from ._sample import Sample as Sample
from ._sample import bias_warnings as bias_warnings
from ._triage import Cut as Cut
from ._triage import Triage, triage
from ._triage import allowed_errors as allowed_errors
from ._triage import find_cut as find_cut
from ._triage import sample_needed as sample_needed
from ._triage import too_small_warning as too_small_warning

# The other names serve the packages below this one.
__all__ = [
    "Certificate",
    "Interval",
    "MarkAudit",
    "RatingAudit",
    "Triage",
    "audit_boxes",
    "audit_labels",
    "audit_ratings",
    "audit_spans",
    "audit_texts",
    "certify",
    "difference_interval",
    "gold_needed_for_share",
    "mean_interval",
    "share_interval",
    "triage",
]
