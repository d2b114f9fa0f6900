"""Hand the work to the kind that reads the source itself, or else treat it as votes."""

from collections.abc import Callable
from typing import TypeVar

from .._kinds import Options, StructuredKind, refuse_options, structured_kind
from ..exceptions import InputError
from ._log import Log

Result = TypeVar("Result")

_NOT_FOR_VOTES = (
    "prompt",
    "covariates",
    "seen",
    "drop_invalid",
    "left",
    "right",
    "winner",
    "rank",
    "ranking",
)


def by_kind(
    options: Options,
    log: Log,
    structured: Callable[[StructuredKind], Result],
    votes: Callable[[], Result],
) -> Result:
    """Call one of two functions, and keep its warnings."""
    with log.collecting():
        if (kind := structured_kind(options, votes_failed=False)) is None:
            try:
                refuse_options(options, _NOT_FOR_VOTES, "votes")
                return votes()
            except InputError:
                if log.has_votes or not (kind := structured_kind(options, True)):
                    raise
                log.clear()
        return structured(kind)
