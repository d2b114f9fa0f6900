"""What a random sample of gold labels can tell. :ref:`trust` is the guide."""

from ._certify import Certificate, certify
from ._estimate import Interval
from ._intervals import (
    difference_interval,
    gold_needed_for_share,
    mean_interval,
    share_interval,
)
from ._labels import audit_labels
from ._ratings import RatingAudit, audit_ratings
from ._sample import bias_warnings as bias_warnings
from ._triage import Triage, triage

# The other names serve the packages below this one.
__all__ = [
    "Certificate",
    "Interval",
    "RatingAudit",
    "Triage",
    "audit_labels",
    "audit_ratings",
    "certify",
    "difference_interval",
    "gold_needed_for_share",
    "mean_interval",
    "share_interval",
    "triage",
]
