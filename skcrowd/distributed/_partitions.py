"""Votes grouped by item, as they stay on a Dask cluster."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._utils import (
    MISSING,
    check_count,
    check_option,
    factorize,
    locate,
    recode,
    unique_ids,
)
from .._votes import (
    DUPLICATES,
    Votes,
    count_votes,
    encode_ids,
    encode_labels,
    report_repeats,
    votes_from_counts,
)
from ..exceptions import InputError

try:
    import dask
    import dask.dataframe as dd
except ImportError as error:
    raise ImportError(
        "skcrowd.distributed needs Dask. Install skcrowd with its 'dask' extra: "
        "pip install '.[dask]' in a checkout."
    ) from error


_COLUMNS = ["item", "worker", "label"]


@dataclass
class _Partition:
    """All the votes on some items, as they stay on a Dask worker."""

    votes: Votes
    n_repeats: int


def _survey(rows: pd.DataFrame) -> tuple[NDArray, NDArray, int]:
    """Return a partition's distinct workers and labels, and its length."""
    workers, _ = encode_ids(rows["worker"], "workers")
    return workers, factorize(rows["label"], "labels")[0], len(rows)


def _union(parts: list[NDArray]) -> NDArray:
    filled = [part.astype(object) for part in parts if len(part)]
    return np.concatenate(filled) if filled else np.array([])


def _encode(
    rows: pd.DataFrame, worker_ids: NDArray, classes: NDArray, first_row: int
) -> pd.DataFrame:
    """Shrink rows for the shuffle, and number them, as it does not keep their order."""
    coded = {}
    for name, known in [("worker", worker_ids), ("label", classes)]:
        found, codes = factorize(rows[name], f"{name}s")
        coded[name] = recode(codes, locate(found, known))
    items = rows["item"].reset_index(drop=True)
    if isinstance(
        items.dtype, pd.CategoricalDtype
    ):  # partitions' categories may differ
        items = items.astype(items.cat.categories.dtype)
    return pd.DataFrame(
        {"item": items, **coded, "row": first_row + np.arange(len(rows))}
    )


def _gather(
    rows: pd.DataFrame, worker_ids: NDArray, classes: NDArray, duplicates: str
) -> _Partition:
    """Build the count matrix of a partition that holds whole items."""
    item_ids, items = encode_ids(rows["item"], "items")
    order = np.argsort(rows["row"].to_numpy(), kind="stable")
    order = order[rows["label"].to_numpy()[order] != MISSING]
    # Keep the first, in either direction: the client warns, once, with the total.
    order = order[::-1] if duplicates == "last" else order
    counts = count_votes(
        items[order],
        rows["worker"].to_numpy()[order],
        rows["label"].to_numpy()[order],
        (len(item_ids), len(worker_ids), len(classes)),
        "all" if duplicates == "all" else "first",
    )
    votes = votes_from_counts(counts, item_ids, worker_ids, classes)
    return _Partition(votes, len(order) - votes.n_votes)


def _describe(partition: _Partition) -> tuple[Votes, int, int]:
    """Return a partition's first item, its number of items, and its repeats."""
    return partition.votes[:1], len(partition.votes), partition.n_repeats


def _with_ids(votes: Votes, item_ids: NDArray) -> Votes:
    return votes[locate(votes.item_ids, item_ids) != MISSING]


def shared(value: Any) -> Any:
    """Put a value in the task graph once, however many tasks use it."""
    return dask.delayed(value, traverse=False)


def _partition_by_item(
    votes: dd.DataFrame, missing_values: Any, duplicates: str
) -> list[Any]:
    """Shuffle once, and leave each partition's count matrix on a Dask worker."""
    parts = votes[_COLUMNS].to_delayed()
    workers, labels, lengths = zip(
        *dask.compute(*map(dask.delayed(_survey), parts)), strict=True
    )
    worker_ids, _ = encode_ids(_union(list(workers)), "workers")
    classes, _ = encode_labels(_union(list(labels)), missing_values, None)
    ids = shared(worker_ids), shared(classes)
    coded = dd.from_delayed(
        [
            dask.delayed(_encode)(part, *ids, first_row)
            for part, first_row in zip(
                parts, np.cumsum([0, *lengths[:-1]]), strict=True
            )
        ],
        meta=_encode(votes._meta, worker_ids, classes, 0),
        verify_meta=False,
    )
    shuffled = coded.shuffle("item", ignore_index=True).to_delayed()
    gather = dask.delayed(_gather)
    return list(dask.persist(*(gather(part, *ids, duplicates) for part in shuffled)))


class PartitionedVotes:
    """Votes that are shuffled by item once, and then stay on the Dask cluster.

    Give it to :func:`aggregate` in place of a data frame to fit several aggregators
    without another shuffle, or to fetch some of the items afterwards.

    Parameters
    ----------
    votes : dask.dataframe.DataFrame
        The columns ``item``, ``worker`` and ``label``, with rows in any order.
    duplicates : {"last", "first", "all", "error"}, default="last"
        As in :meth:`skcrowd.Votes.from_long`, by the order of the data frame's rows.
    missing_values : number or str, default=np.nan
        A label that means no vote.

    Attributes
    ----------
    n_items : int
        The number of items.
    head : Votes
        One item, with all the workers and classes.
    parts : list of dask.delayed.Delayed
        Each is the :class:`~skcrowd.Votes` on some of the items.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from skcrowd.distributed import PartitionedVotes
    >>> rows = {"item": [1, 2, 1], "worker": [7, 7, 8], "label": list("aba")}
    >>> votes = PartitionedVotes(dd.from_dict(rows, npartitions=2))
    >>> votes.select([1]).n_votes
    2
    """

    def __init__(
        self,
        votes: dd.DataFrame,
        *,
        duplicates: str = "last",
        missing_values: Any = np.nan,
    ) -> None:
        if not isinstance(votes, dd.DataFrame):
            raise TypeError(
                f"votes must be a Dask data frame; got {type(votes).__name__}. For "
                "votes in memory, call the aggregator's fit."
            )
        if absent := [name for name in _COLUMNS if name not in votes.columns]:
            raise InputError(
                f"votes has no column {absent}, only {list(votes.columns)}. Rename "
                f"them to {_COLUMNS}."
            )
        check_option("duplicates", duplicates, DUPLICATES)
        partitions = _partition_by_item(votes, missing_values, duplicates)
        heads, lengths, repeats = zip(
            *dask.compute(*map(dask.delayed(_describe), partitions)), strict=True
        )
        report_repeats(sum(repeats), duplicates)
        self.parts = [p.votes for p, n in zip(partitions, lengths, strict=True) if n]
        self.head: Votes = max(heads, key=len)
        self.n_items: int = sum(lengths)
        self._starts = np.cumsum([0, *filter(None, lengths)])

    def _fetch(self, pieces: list[Any]) -> Votes:
        found = dask.compute(*pieces)
        counts = sparse.vstack([piece.counts for piece in found], format="csr")
        item_ids = np.concatenate([piece.item_ids for piece in found])
        votes = votes_from_counts(
            counts, item_ids, self.head.worker_ids, self.head.classes
        )
        return votes[np.argsort(item_ids)]

    def sample(self, n_items: int, *, random_state: int | None = 0) -> Votes:
        """Fetch the votes on a random sample of the items, as for an error bound.

        Parameters
        ----------
        n_items : int
            How many items to draw. If there are no more, all are fetched.
        random_state : int or None, default=0
            Seeds the draw, which also depends on the partitions.

        Returns
        -------
        Votes
            With all the workers and classes.
        """
        check_count("n_items", n_items)
        rng = np.random.default_rng(random_state)
        rows = rng.choice(self.n_items, min(n_items, self.n_items), replace=False)
        rows.sort()
        by_part = np.split(rows, rows.searchsorted(self._starts[1:-1]))
        return self._fetch(
            [
                part[drawn - start]
                for part, drawn, start in zip(
                    self.parts, by_part, self._starts[:-1], strict=True
                )
            ]
        )

    def select(self, item_ids: ArrayLike) -> Votes:
        """Fetch the votes on some items, such as those with gold.

        Parameters
        ----------
        item_ids : array-like
            The items' ids.

        Returns
        -------
        Votes
            A row for each id, in that order; an unknown item has no votes.
        """
        ids = unique_ids(item_ids, "item_ids")
        pick = shared(partial(_with_ids, item_ids=ids))
        return self._fetch([pick(part) for part in self.parts]).reindex(ids)
