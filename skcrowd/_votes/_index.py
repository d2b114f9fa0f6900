"""Notice a pandas index that says the rows are in another order."""

import numpy as np
from numpy.typing import NDArray

from .._utils import arg, preview, warn
from ..exceptions import InputError


def index_of(table: object) -> NDArray | None:
    """Return the index of a Series or a data frame; None for anything else."""
    index = getattr(table, "index", None)
    return None if index is None or callable(index) else np.asarray(index)


def counts_from_zero(texts: NDArray) -> bool:
    """Tell whether ids, as text, are 0, 1, 2..."""
    return np.array_equal(texts, np.arange(len(texts)).astype(str))


def check_index_order(
    table: object,
    item_ids: NDArray | None,
    name: str,
    beside: str = "the votes",
    remedy: str | None = None,
) -> None:
    """Apply `check_id_order` to the index of `table`, if it has one."""
    if (index := index_of(table)) is not None and item_ids is not None:
        where, remedy = f"The index of {arg(name)}", remedy or f"reindex {arg(name)}"
        check_id_order(index, item_ids, where, beside, remedy)


def check_id_order(
    ids: NDArray, item_ids: NDArray, where: str, beside: str, remedy: str
) -> None:
    """Refuse names in another order; only warn of numbers, which may be positions."""
    if len(ids) != len(item_ids):
        return
    if object not in (ids.dtype, item_ids.dtype) and np.array_equal(ids, item_ids):
        return
    # As text, since one file's 7 is another's "7".
    ours, theirs = (np.array(list(map(str, each))) for each in (item_ids, ids))
    is_shared, differs = np.isin(theirs, ours), ours != theirs
    if are_names := not np.char.isdigit(theirs).all():
        are_same_items = is_shared.any()  # a test fold shares only a few
    # Numbers may be mere positions, which overlap other numbers by chance.
    elif counts_from_zero(ours) or counts_from_zero(theirs):
        are_same_items = is_shared.all() and np.isin(ours, theirs).all()
    else:
        are_same_items = is_shared.mean() > 0.5
    if not are_same_items or not (differs & is_shared).any():
        return
    message = (
        f"{where} holds the items of {beside} in another order: "
        f"{preview(ids[differs], 3)} in place of {preview(item_ids[differs], 3)}. Rows "
        f"are matched by position, so {remedy}; or, if the rows do match, drop those "
        "ids."
    )
    if are_names:
        raise InputError(message)
    warn(message)
