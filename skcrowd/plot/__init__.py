"""Plots of workers, scores and bounds. Drawing them needs the extra ``plot``."""

from ._base import NEEDS_MATPLOTLIB as NEEDS_MATPLOTLIB
from ._bound import ErrorBoundDisplay
from ._intervals import IntervalDisplay
from ._scores import GoldCalibrationDisplay, ScoreDistributionDisplay
from ._workers import WorkerConfusionDisplay, WorkerQualityDisplay
from ._workers import quality_display as quality_display

# The other names serve the packages below this one.
__all__ = [
    "ErrorBoundDisplay",
    "GoldCalibrationDisplay",
    "IntervalDisplay",
    "ScoreDistributionDisplay",
    "WorkerConfusionDisplay",
    "WorkerQualityDisplay",
]
