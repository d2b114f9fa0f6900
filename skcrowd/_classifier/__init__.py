"""Classifiers that learn from features and votes."""

from ._fractional import FractionalScoreClassifier
from ._rows import indexable, is_pairwise, n_rows, take, warn_if_misaligned
from ._soft_label import SoftLabelClassifier

__all__ = [
    "FractionalScoreClassifier",
    "SoftLabelClassifier",
    "indexable",
    "is_pairwise",
    "n_rows",
    "take",
    "warn_if_misaligned",
]
