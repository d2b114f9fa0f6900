"""EM for models of workers: arrays in, arrays out."""

from ._blocks import (
    BLOCK_VOTES,
    Block,
    Statistics,
    expect_all,
    is_checked,
    make_blocks,
    states_of,
    total,
)
from ._confusion import (
    DEFAULT_SMOOTHING,
    contradicts_gold,
    estimate_parameters,
    fit_workers,
    grow,
    one_coin,
    rule_from_gold,
    with_idle_worker,
)
from ._copies import find_families, share_weight
from ._dependence import (
    design_effect,
    discount_for,
    effective_votes,
    has_dependent_pair,
    residual_correlation,
)
from ._loop import run_em
from ._rule import Rule, map_rule, posterior, safe_log, softmax_rows, vote_shares
from ._subtypes import SubtypeModel, merge_subtypes

__all__ = [
    "BLOCK_VOTES",
    "DEFAULT_SMOOTHING",
    "Block",
    "Rule",
    "Statistics",
    "SubtypeModel",
    "contradicts_gold",
    "design_effect",
    "discount_for",
    "effective_votes",
    "estimate_parameters",
    "expect_all",
    "find_families",
    "fit_workers",
    "grow",
    "has_dependent_pair",
    "is_checked",
    "make_blocks",
    "map_rule",
    "merge_subtypes",
    "one_coin",
    "posterior",
    "residual_correlation",
    "rule_from_gold",
    "run_em",
    "safe_log",
    "share_weight",
    "softmax_rows",
    "states_of",
    "total",
    "vote_shares",
    "with_idle_worker",
]
