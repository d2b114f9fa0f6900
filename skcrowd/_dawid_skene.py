"""Where the pickles of format 1 look."""

from .aggregation import DawidSkeneAggregator

__all__ = ["DawidSkeneAggregator"]
