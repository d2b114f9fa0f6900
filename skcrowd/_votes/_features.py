"""Match the rows of features to the items of votes, by id."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils import MISSING, arg, listed, locate, preview, unique_ids, warn
from ..exceptions import InputError
from ._index import check_id_order, counts_from_zero, index_of
from ._long import column_names, columns_by_role


def _as_text(ids: Any) -> NDArray:
    return np.array([str(each) for each in np.asarray(ids).tolist()], dtype=object)


def _places(ids: NDArray, item_ids: NDArray) -> NDArray:
    """Locate ids among the items; as text if need be, as one file's 7 is "7"."""
    places = locate(ids, item_ids)
    if (places == MISSING).all():
        return locate(_as_text(ids), _as_text(item_ids))
    return places


def _id_column(X: Any, item_ids: NDArray) -> Any:
    """Return the name of the column that is called like ids and holds the items'."""
    names = column_names(X) or []
    likely = columns_by_role(names)["item"] + [n for n in names if n in ("id", "ID")]
    for name in likely:
        ids = np.asarray(X[name])
        if (
            ids.ndim == 1
            and len(set(_as_text(ids))) == len(ids)
            and (_places(ids, item_ids) != MISSING).any()
        ):
            return name
    return None


def _own_index(X: Any) -> NDArray | None:
    """Return the index, unless it is the 0, 1, 2... that pandas gives by default."""
    index = index_of(X)
    return None if index is None or counts_from_zero(_as_text(index)) else index


def check_item_order(X: Any, item_ids: NDArray) -> None:
    """Check that a column of ids, or else the index, has the items in this order."""
    if (name := _id_column(X, item_ids)) is not None:
        ids, where = np.asarray(X[name]), f"Column {name!r} of {arg('X')}"
        remedy = f"use votes.align_features(X, on={name!r})"
    elif (index := index_of(X)) is not None:
        ids, where = index, f"The index of {arg('X')}"
        remedy = "use votes.align_features(X), or pass votes.reindex(X.index) as y"
    else:
        return
    check_id_order(ids, item_ids, where, "the votes", remedy)


def shows_ids(X: Any, item_ids: NDArray) -> bool:
    """Tell whether the features say which item each row is."""
    if _id_column(X, item_ids) is not None:
        return True
    index = _own_index(X)
    return index is not None and bool((_places(index, item_ids) != MISSING).all())


def split_ids(X: Any, on: Any, item_ids: NDArray) -> tuple[Any, Any]:
    """Return the features without their column of ids, and the ids."""
    names = column_names(X) or []
    if on is None and (on := _id_column(X, item_ids)) is None:
        if (index := index_of(X)) is None:
            raise InputError(
                f"These features have no index. Pass {arg('on')}: the name of their "
                "column of item ids, or an id for each row."
            )
        if _own_index(X) is None:
            warn(
                "The features' index is 0, 1, 2..., and is taken for the item ids. If "
                f"those are mere positions, name the column of ids in {arg('on')}; if "
                "not, pass on=X.index."
            )
        return X, index
    if not np.isscalar(on):
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if len(on) != n_rows:
            raise InputError(
                f"{arg('on')} has {len(on):,} ids for {n_rows:,} rows "
                "of features. Pass one a row, or the name of a column."
            )
        return X, on
    if on not in names:
        if on == getattr(getattr(X, "index", None), "name", None):
            return X, X.index
        raise InputError(
            f"{arg('on')} is {on!r}, but the features' columns are {listed(names)}."
        )
    return X.set_index(on) if index_of(X) is not None else X.drop([on]), X[on]


def match_ids(
    ids: Any, item_ids: NDArray, has_votes: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the features' ids, and each one's row of votes or `MISSING`."""
    ids = unique_ids(ids, "The list of the features' ids")
    places = _places(ids, unique_ids(item_ids, "The item_ids of these votes"))
    is_lost = has_votes & ~np.isin(np.arange(len(item_ids)), places)
    if is_lost.sum() == has_votes.sum():
        raise InputError(
            f"None of the features' ids {preview(ids, 3)} is among the items with "
            f"votes {preview(item_ids[has_votes], 3)}. Name the column in {arg('on')}."
        )
    if is_lost.any():
        warn(
            f"Items with votes but no features are left out: {is_lost.sum():,}, such "
            f"as {preview(item_ids[is_lost], 3)}."
        )
    return ids, places
