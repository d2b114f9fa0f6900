"""Classifiers that learn from features and votes."""

from ._fractional import FractionalScoreClassifier

__all__ = ["FractionalScoreClassifier"]
