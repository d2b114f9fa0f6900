"""The aggregators that the option `aggregator` can name."""

from typing import Any

from .._utils import arg
from ..aggregation import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    GLADAggregator,
    MACEAggregator,
    MajorityVote,
    RatingAggregator,
)
from ..aggregation._median import MedianScore
from ..exceptions import InputError

AGGREGATORS = {
    "calibrated": CalibratedAggregator,
    "dawid-skene": DawidSkeneAggregator,
    "majority": MajorityVote,
    "rating": RatingAggregator,
    "glad": GLADAggregator,
    "mace": MACEAggregator,
}


def aggregator_name(aggregator: object) -> str:
    """Return what the option `aggregator` calls an estimator."""
    names: dict[type, str] = {kind: name for name, kind in AGGREGATORS.items()}
    names[MedianScore] = "median"
    return names.get(type(aggregator), type(aggregator).__name__)


def aggregator_of_classes(chosen: Any, kind: str) -> Any:
    """Return the estimator that was chosen, if any, for votes that have no order."""
    if chosen == "rating":
        raise InputError(f"{arg('aggregator', chosen)} is not for {kind}.")
    return AGGREGATORS[chosen]() if isinstance(chosen, str) else chosen
