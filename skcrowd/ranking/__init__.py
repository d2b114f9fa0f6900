"""Leaderboards from pairwise comparisons and rankings. :ref:`ranking` is the guide."""

from ._bradley_terry import BradleyTerry
from ._comparisons import Comparisons
from ._leaderboard import leaderboard
from ._suggest import suggest_pairs
from ._verdicts import verdicts

__all__ = ["BradleyTerry", "Comparisons", "leaderboard", "suggest_pairs", "verdicts"]
