"""Plots of workers, scores and bounds. Drawing them needs the extra ``plot``."""

from ._bound import ErrorBoundDisplay
from ._scores import GoldCalibrationDisplay, ScoreDistributionDisplay
from ._workers import WorkerConfusionDisplay, WorkerQualityDisplay

__all__ = [
    "ErrorBoundDisplay",
    "GoldCalibrationDisplay",
    "ScoreDistributionDisplay",
    "WorkerConfusionDisplay",
    "WorkerQualityDisplay",
]
