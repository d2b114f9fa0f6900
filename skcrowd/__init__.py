"""Learning from crowds with scikit-learn."""

from ._calibrated import CalibratedAggregator
from ._classifier import FractionalScoreClassifier
from ._dawid_skene import DawidSkeneAggregator
from ._fixed_rules import OracleMAP, WeightedMajorityVote
from ._gp import InducingPointRegressor
from ._majority_vote import MajorityVote
from ._votes import Votes

__version__ = "0.1.0"

__all__ = [
    "CalibratedAggregator",
    "DawidSkeneAggregator",
    "FractionalScoreClassifier",
    "InducingPointRegressor",
    "MajorityVote",
    "OracleMAP",
    "Votes",
    "WeightedMajorityVote",
]
