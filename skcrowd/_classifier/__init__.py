"""Classifiers that learn from features and votes."""

from ._fractional import FractionalScoreClassifier
from ._soft_label import SoftLabelClassifier

__all__ = ["FractionalScoreClassifier", "SoftLabelClassifier"]
