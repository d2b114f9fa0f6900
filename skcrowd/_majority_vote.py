"""Where the pickles of format 1 look."""

from .aggregation import MajorityVote

__all__ = ["MajorityVote"]
