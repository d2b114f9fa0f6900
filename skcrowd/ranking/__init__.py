"""Leaderboards from pairwise comparisons and rankings. :ref:`ranking` is the guide."""

from ._bradley_terry import BradleyTerry
from ._comparisons import Comparisons
from ._leaderboard import fitted_leaderboard as fitted_leaderboard
from ._leaderboard import leaderboard
from ._suggest import suggest_pairs
from ._verdicts import verdicts

# The other names serve the packages below this one.
__all__ = ["BradleyTerry", "Comparisons", "leaderboard", "suggest_pairs", "verdicts"]
