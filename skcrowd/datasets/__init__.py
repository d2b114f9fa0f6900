"""Simulated crowds, and the standard sets of real votes."""

from ._fetch import fetch_votes
from ._simulate import make_crowd

__all__ = ["fetch_votes", "make_crowd"]
