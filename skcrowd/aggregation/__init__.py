"""Aggregators, which turn votes into scores, and the base for your own."""

from ._base import BaseAggregator, WorkerModel, check_aggregator
from ._blockwise import BlockwiseAggregator
from ._calibrated import CalibratedAggregator
from ._dawid_skene import DawidSkeneAggregator
from ._fixed_rules import OracleMAP, WeightedMajorityVote
from ._majority_vote import MajorityVote

__all__ = [
    "BaseAggregator",
    "BlockwiseAggregator",
    "CalibratedAggregator",
    "DawidSkeneAggregator",
    "MajorityVote",
    "OracleMAP",
    "WeightedMajorityVote",
    "WorkerModel",
    "check_aggregator",
]
