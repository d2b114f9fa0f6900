"""Known labels, row by row."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from .._utils import MISSING, factorize, locate, preview, recode
from ..exceptions import InputError


def encode_gold(
    gold: ArrayLike | None, n_items: int, classes: NDArray, missing_values: Any
) -> NDArray | None:
    """Return each item's gold class code, `MISSING` where it is unknown."""
    if gold is None:
        return None
    found, codes = factorize(gold, "gold labels", missing_values)
    if len(codes) != n_items:
        raise InputError(
            f"gold has {len(codes)} entries for {n_items} items. Give one for each "
            "row of the votes, with None or NaN where the label is unknown."
        )
    places = locate(found, classes)
    if (places == MISSING).any():
        raise InputError(
            f"The gold labels {preview(found[places == MISSING])} are not among the "
            f"votes' classes {preview(classes)}. Use the same labels, with None or "
            "NaN for unknown, or add a class with Votes(..., classes=...)."
        )
    return recode(codes, places)
