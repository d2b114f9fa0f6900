"""Classifiers that learn from features and votes."""

from ._fractional import FractionalScoreClassifier
from ._rows import indexable as indexable
from ._rows import is_pairwise as is_pairwise
from ._rows import n_rows as n_rows
from ._rows import take as take
from ._rows import warn_if_misaligned as warn_if_misaligned
from ._soft_label import SoftLabelClassifier

# The other names serve the packages below this one.
__all__ = ["FractionalScoreClassifier", "SoftLabelClassifier"]
