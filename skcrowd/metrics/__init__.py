"""Scorers for model selection, and measures of agreement among workers."""

from ._compare import compare_models
from ._reliability import agreement_interval, fleiss_kappa, krippendorff_alpha
from ._scorer import (
    BoundScorer,
    agreement_scorer,
    estimated_accuracy_scorer,
    neg_brier_scorer,
    neg_log_loss_scorer,
)

__all__ = [
    "BoundScorer",
    "agreement_interval",
    "agreement_scorer",
    "compare_models",
    "estimated_accuracy_scorer",
    "fleiss_kappa",
    "krippendorff_alpha",
    "neg_brier_scorer",
    "neg_log_loss_scorer",
]
