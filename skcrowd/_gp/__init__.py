"""Gaussian process regression that tunes itself, at any size."""

from ._blocks import row_slices
from ._exact import fit_exact
from ._inducing_points import FEATURE_CHECKS, InducingPointRegressor

__all__ = ["FEATURE_CHECKS", "InducingPointRegressor", "fit_exact", "row_slices"]
