"""Plots of workers, scores and bounds. Drawing them needs the extra ``plot``."""

from ._bound import ErrorBoundDisplay
from ._intervals import IntervalDisplay
from ._scores import GoldCalibrationDisplay, ScoreDistributionDisplay
from ._workers import WorkerConfusionDisplay, WorkerQualityDisplay

__all__ = [
    "ErrorBoundDisplay",
    "GoldCalibrationDisplay",
    "IntervalDisplay",
    "ScoreDistributionDisplay",
    "WorkerConfusionDisplay",
    "WorkerQualityDisplay",
]
