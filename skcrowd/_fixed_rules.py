"""Where the pickles of format 1 look."""

from .aggregation import OracleMAP, WeightedMajorityVote

__all__ = ["OracleMAP", "WeightedMajorityVote"]
