"""Classifiers that learn from features and votes."""

from ._fractional import FractionalScoreClassifier
from ._rows import check_row_order, indexable, is_pairwise, n_rows, take
from ._soft_label import SoftLabelClassifier

__all__ = [
    "FractionalScoreClassifier",
    "SoftLabelClassifier",
    "check_row_order",
    "indexable",
    "is_pairwise",
    "n_rows",
    "take",
]
