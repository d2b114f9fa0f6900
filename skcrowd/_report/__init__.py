"""What a run found, in records, in words and as a page."""

from ._findings import Findings, Workers, is_checked, only_classes
from ._lines import summary_lines
from ._summary import (
    Agreement,
    Audit,
    Bound,
    ClassCount,
    ClassErrors,
    ClassifierSummary,
    CrossValidation,
    Difference,
    Group,
    Label,
    Mistake,
    Range,
    Ratings,
    Review,
    Share,
    SinceSaved,
    Summary,
    Worker,
)
from ._words import FLAGS

__all__ = [
    "FLAGS",
    "Agreement",
    "Audit",
    "Bound",
    "ClassCount",
    "ClassErrors",
    "ClassifierSummary",
    "CrossValidation",
    "Difference",
    "Findings",
    "Group",
    "Label",
    "Mistake",
    "Range",
    "Ratings",
    "Review",
    "Share",
    "SinceSaved",
    "Summary",
    "Worker",
    "Workers",
    "is_checked",
    "only_classes",
    "summary_lines",
]
