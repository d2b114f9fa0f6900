"""What a random sample of gold labels can tell. :ref:`trust` is the guide."""

from .._stats import Interval
from ._certify import Certificate, certify
from ._intervals import (
    difference_interval,
    gold_needed_for_share,
    mean_interval,
    share_interval,
)
from ._labels import audit_labels
from ._marks import MarkAudit, audit_boxes, audit_spans, audit_texts
from ._ratings import RatingAudit, audit_ratings
from ._triage import Triage, triage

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
