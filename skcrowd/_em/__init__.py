"""EM for models of workers: arrays in, arrays out."""

from ._agreement import Agreement, smoothed_shares, weight_of_shares
from ._blocks import Block, is_checked
from ._confusion import DEFAULT_SMOOTHING, estimate_parameters, one_coin
from ._copies import find_families, share_weight
from ._dependence import (
    discount_for,
    effective_votes,
    has_dependent_pair,
    residual_correlation,
)
from ._ensemble import Ensemble, Weighting, fit_ensemble, learn_weighting
from ._loop import (
    LEVEL,
    Problem,
    Run,
    Stopping,
    check_size,
    contradicts_gold,
    fit_plain,
    fit_workers,
)
from ._model import Fit, Model
from ._parts import BLOCK_VOTES, Batch, LocalParts, Parts, split
from ._rule import Rule, map_rule, posterior, safe_log, softmax_rows, vote_shares
from ._statistics import Layout, Statistics, with_idle_worker
from ._subtypes import merge_subtypes

__all__ = [
    "BLOCK_VOTES",
    "DEFAULT_SMOOTHING",
    "LEVEL",
    "Agreement",
    "Batch",
    "Block",
    "Ensemble",
    "Fit",
    "Layout",
    "LocalParts",
    "Model",
    "Parts",
    "Problem",
    "Rule",
    "Run",
    "Statistics",
    "Stopping",
    "Weighting",
    "check_size",
    "contradicts_gold",
    "discount_for",
    "effective_votes",
    "estimate_parameters",
    "find_families",
    "fit_ensemble",
    "fit_plain",
    "fit_workers",
    "has_dependent_pair",
    "is_checked",
    "learn_weighting",
    "map_rule",
    "merge_subtypes",
    "one_coin",
    "posterior",
    "residual_correlation",
    "safe_log",
    "share_weight",
    "smoothed_shares",
    "softmax_rows",
    "split",
    "vote_shares",
    "weight_of_shares",
    "with_idle_worker",
]
