"""Checks, codes, messages and storage: what every layer uses."""

from ._atomic import atomic_write
from ._codes import (
    MISSING,
    as_array,
    best_class,
    factorize,
    is_missing,
    join,
    locate,
    recode,
    top_classes,
    unique_ids,
)
from ._messages import (
    arg,
    confidence_level,
    counted,
    listed,
    percent,
    percent_up,
    preview,
    quoted,
    shortened,
    warn,
)
from ._stored import Stored
from ._validation import (
    as_probabilities,
    check_count,
    check_fraction,
    check_number,
    check_option,
    per_row,
    per_worker,
)

__all__ = [
    "MISSING",
    "Stored",
    "arg",
    "as_array",
    "as_probabilities",
    "atomic_write",
    "best_class",
    "check_count",
    "check_fraction",
    "check_number",
    "check_option",
    "confidence_level",
    "counted",
    "factorize",
    "is_missing",
    "join",
    "listed",
    "locate",
    "per_row",
    "per_worker",
    "percent",
    "percent_up",
    "preview",
    "quoted",
    "recode",
    "shortened",
    "top_classes",
    "unique_ids",
    "warn",
]
