"""The signs, in the votes, that an estimate without gold may not hold."""

from .._utils import counted, percent
from ._crowd import Crowd

# Warn only above this share of one-vote items, since most jobs have a few.
_FEW_LONE_ITEMS = 0.05
# Above this share of the error of guessing, a fit can mistake noise for skill.
NEARLY_GUESSING = 0.9
ADVICE = "so the estimate may be too low: check a random sample against gold."


def is_nearly_guessing(upper: float, n_classes: int) -> bool:
    """Tell whether, by a bound, the labels may be hardly better than guessing."""
    return upper >= NEARLY_GUESSING * (1 - 1 / n_classes)


def agreement_warnings(
    agreement: float | None, lone: float, upper: float, n_classes: int
) -> list[str]:
    """Say where agreement shows little; `lone` is the share of one-voter items."""
    if lone == 1:
        return [
            "Every item has a single vote, or the votes of a single worker, so the "
            "votes cannot tell how wrong the labels are. Have some items labelled by a "
            "second worker, or check a random sample against gold."
        ]
    warnings = []
    if agreement == 1:
        warnings.append(
            "No two votes on an item ever differ. If they name one class only, or the "
            "workers have copied one source, their agreement says nothing."
        )
    elif is_nearly_guessing(upper, n_classes):
        warnings.append(
            "The labels may be hardly better than guessing: the workers agree too "
            "little, or on too few items. Check a random sample against gold."
        )
    if lone > _FEW_LONE_ITEMS:
        warnings.append(
            f"{percent(lone)} of the items have a single vote, and there the votes "
            "cannot tell if the label is right. They are taken to be like the others."
        )
    return warnings


def dependence_warnings(crowd: Crowd, has_slack: bool) -> list[str]:
    """Say where workers do not err independently."""
    warnings = []
    if crowd.n_copies:
        warnings.append(
            f"{counted(crowd.n_copies, 'worker')} give nearly the same votes as "
            "another. Such copies were hidden together."
        )
    if crowd.is_related_panel:
        warnings.append(
            "The workers often make the same mistakes, so the estimate goes by those "
            "who agree least. It may be far off either way: check a random sample "
            "against gold."
        )
    elif crowd.errs_together or (crowd.is_correlated and not has_slack):
        warnings.append(f"The workers often make the same mistakes, {ADVICE}")
    return warnings
