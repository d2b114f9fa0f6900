"""Notice a pandas index that says the rows are in another order."""

import numpy as np
from numpy.typing import NDArray

from .._utils import arg, preview, warn


def index_of(table: object) -> NDArray | None:
    """Return the index of a Series or a data frame; None for anything else."""
    index = getattr(table, "index", None)
    return None if index is None or callable(index) else np.asarray(index)


def _counts_from_zero(ids: NDArray) -> bool:
    return np.array_equal(ids, np.arange(len(ids)).astype(str))


def warn_if_reordered(
    table: object,
    item_ids: NDArray | None,
    name: str,
    beside: str = "the votes",
    remedy: str | None = None,
) -> None:
    """Warn where the index of `table` holds these items in another order."""
    index = index_of(table)
    if index is None or item_ids is None or len(index) != len(item_ids):
        return
    if object not in (index.dtype, item_ids.dtype) and np.array_equal(index, item_ids):
        return
    # As text, since one file's 7 is another's "7".
    ours, theirs = (np.array(list(map(str, ids))) for ids in (item_ids, index))
    is_shared, differs = np.isin(theirs, ours), ours != theirs
    # 0, 1, 2... may be mere positions, which overlap other numbers by chance.
    if _counts_from_zero(ours) or _counts_from_zero(theirs):
        are_same_items = is_shared.all() and np.isin(ours, theirs).all()
    else:
        are_same_items = is_shared.mean() > 0.5
    if are_same_items and differs.any():
        remedy = remedy or f"reindex {arg(name)}"
        warn(
            f"The index of {arg(name)} holds the items of {beside} in another order: "
            f"{preview(index[differs], 3)} in place of "
            f"{preview(item_ids[differs], 3)}. Rows are matched by position, so "
            f"{remedy}; or, if the rows do match, drop its index."
        )
