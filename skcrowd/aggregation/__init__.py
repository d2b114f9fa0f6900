"""Aggregators, which turn votes into scores, and the base class for your own."""

from ._base import BaseAggregator
from ._calibrated import CalibratedAggregator
from ._dawid_skene import DawidSkeneAggregator
from ._fixed_rules import OracleMAP, WeightedMajorityVote
from ._glad import GLADAggregator
from ._mace import MACEAggregator
from ._majority_vote import MajorityVote
from ._marks import BoxAggregator, SpanAggregator, TextAggregator
from ._rating import RatingAggregator
from ._worker_model import WorkerModel

__all__ = [
    "BaseAggregator",
    "BoxAggregator",
    "CalibratedAggregator",
    "DawidSkeneAggregator",
    "GLADAggregator",
    "MACEAggregator",
    "MajorityVote",
    "OracleMAP",
    "RatingAggregator",
    "SpanAggregator",
    "TextAggregator",
    "WeightedMajorityVote",
    "WorkerModel",
]
