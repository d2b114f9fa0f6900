"""Where the pickles of format 1 look."""

from .aggregation import CalibratedAggregator

__all__ = ["CalibratedAggregator"]
