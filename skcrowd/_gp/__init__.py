"""Gaussian process regression that tunes itself, at any size."""

from ._blocks import row_slices
from ._exact import exact_held_out, fit_exact
from ._held_out import N_FOLDS
from ._inducing_points import FEATURE_CHECKS, InducingPointRegressor, inducing_held_out

__all__ = [
    "FEATURE_CHECKS",
    "N_FOLDS",
    "InducingPointRegressor",
    "exact_held_out",
    "fit_exact",
    "inducing_held_out",
    "row_slices",
]
