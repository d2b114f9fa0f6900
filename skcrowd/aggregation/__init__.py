"""Aggregators, which turn votes into scores, and the base class for your own."""

from ._base import BaseAggregator
from ._blockwise import PartitionedAggregator as PartitionedAggregator
from ._calibrated import CalibratedAggregator
from ._dawid_skene import DawidSkeneAggregator
from ._fixed_rules import OracleMAP, WeightedMajorityVote
from ._glad import GLADAggregator
from ._iterative import once_an_item as once_an_item
from ._iterative import pin_gold as pin_gold
from ._mace import MACEAggregator
from ._majority_vote import MajorityVote
from ._marks import BOX as BOX
from ._marks import SPAN as SPAN
from ._marks import BoxAggregator, SpanAggregator, TextAggregator
from ._marks import Tokenizer as Tokenizer
from ._marks import column as column
from ._marks import group_codes as group_codes
from ._marks import overlapping_boxes as overlapping_boxes
from ._marks import read_boxes as read_boxes
from ._marks import read_spans as read_spans
from ._marks import read_texts as read_texts
from ._median import MedianScore as MedianScore
from ._protocol import Aggregator as Aggregator
from ._protocol import check_aggregator as check_aggregator
from ._protocol import fit_aggregator as fit_aggregator
from ._protocol import read_as_fitted as read_as_fitted
from ._protocol import votes_for as votes_for
from ._protocol import worker_model_of as worker_model_of
from ._rating import RatingAggregator
from ._rating import gives_scores as gives_scores
from ._rating import is_rating_model as is_rating_model
from ._scale import gold_values as gold_values
from ._scale import rating_scale as rating_scale
from ._worker_model import WorkerModel
from ._worker_model import linear_rule as linear_rule

# The other names serve the packages below this one.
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
