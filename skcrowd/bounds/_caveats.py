"""What the held-out bound rests on, and the signs that it may not hold."""

import numpy as np

from .._utils import counted, percent
from .._votes import Votes
from ._ballots import count_voters, is_anonymous
from ._crowd import Crowd

# Below this share, items with one voter move the bound by less than its margin.
_FEW_LONE_ITEMS = 0.05
# Even two workers who are 98% right seldom agree on this many items in a row.
_MIN_UNANIMOUS = 100
# This close to a guess's error, a fit can mistake noise for skill, and be more often
# wrong than right.
NEARLY_GUESSING = 0.9


def held_out_assumptions(votes: Votes, crowd: Crowd) -> str:
    """State what holds for all votes of this kind."""
    text = (
        "votes that were hidden in turn and compared with the label from the rest, by "
        "workers who do not share that label's mistakes."
    )
    if is_anonymous(votes):
        text += " Each vote is taken to come from another worker."
    if crowd.is_small_panel:
        return text + (
            f" The same {crowd.panel_size} workers judge most items: without gold, "
            "this measures their agreement, not the truth."
        )
    return text + " Only gold can show a mistake that they all make."


def _is_unanimous(votes: Votes) -> bool:
    """Tell whether many items have several voters, and none has two labels."""
    items, _, labels = votes.to_codes()
    differs = (np.diff(items) == 0) & (np.diff(labels) != 0)
    n_shared = int(np.sum(count_voters(votes) > 1))
    return n_shared >= _MIN_UNANIMOUS and not differs.any()


def held_out_warnings(
    votes: Votes, crowd: Crowd, lone: float, upper: float, has_slack: bool
) -> tuple[str, ...]:
    """List the evidence in these votes; `lone` is the share of one-voter items."""
    warnings = []
    if np.count_nonzero(votes.votes_per_class) < 2:
        warnings.append(
            "The votes name one class only, so their agreement says nothing."
        )
    elif _is_unanimous(votes):
        warnings.append(
            "No two votes on an item ever differ. Unless the task is that easy, the "
            "workers have copied one source, and their agreement says nothing."
        )
    elif lone < 1 and upper >= NEARLY_GUESSING * (1 - 1 / len(votes.classes)):
        warnings.append(
            "The bound is hardly better than guessing, if at all: the workers agree "
            "too little, or on too few items. Check a random sample against gold."
        )
    if lone == 1:
        warnings.append(
            "Every item has a single vote, or the votes of a single worker, so the "
            "votes cannot tell how wrong the labels are. Have some items labelled by a "
            "second worker, or check a random sample against gold."
        )
    elif lone > _FEW_LONE_ITEMS:
        warnings.append(
            f"{percent(lone)} of the items have a single vote, and there the votes "
            "cannot tell if the label is right. Each counts as wrong as often as its "
            "worker disagrees with others elsewhere."
        )
    if crowd.n_copies:
        warnings.append(
            f"{counted(crowd.n_copies, 'worker')} give nearly the same votes as "
            "another. Such copies were hidden together."
        )
    if crowd.is_related_panel:
        warnings.append(
            "The workers often make the same mistakes, so the bound goes by those who "
            "agree least. It may be far off either way: check a random sample against "
            "gold."
        )
    elif crowd.errs_together or (crowd.is_correlated and not has_slack):
        warnings.append(
            "The workers often make the same mistakes, so the bound may be too low: "
            "check a random sample against gold."
        )
    return tuple(warnings)
