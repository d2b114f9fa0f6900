"""Aggregate votes that outgrow one machine, on Dask."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from .._utils import MISSING, check_option, factorize, locate, recode
from .._votes import (
    DUPLICATES,
    Votes,
    count_votes,
    encode_ids,
    encode_labels,
    report_repeats,
    votes_from_counts,
)
from ..aggregation import BlockwiseAggregator
from ..exceptions import InputError
from ..io._label_table import label_table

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


def _describe(partition: _Partition) -> tuple[Votes, int]:
    """Return a partition's first item, as a sample of its types, and its repeats."""
    return partition.votes[:1], partition.n_repeats


class _OnCluster:
    """The partitions, as an aggregator sees them."""

    def __init__(self, parts: list[Any], head: Votes) -> None:
        self.parts, self.head = parts, head

    def sum(self, statistic: Callable[[Votes], Any]) -> Any:
        shared = _shared(statistic)
        return reduce(add, dask.compute(*(shared(part.votes) for part in self.parts)))

    def sample(self, n_items: int) -> Votes:
        return self.head[:n_items]


def _label(votes: Votes, aggregator: BlockwiseAggregator) -> pd.DataFrame:
    scores = aggregator.predict_proba(votes)
    return label_table(votes.item_ids, votes.classes, scores, votes.votes_per_item)


def _shared(value: Any) -> Any:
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
    ids = _shared(worker_ids), _shared(classes)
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


def aggregate(
    votes: dd.DataFrame, aggregator: BlockwiseAggregator, *, duplicates: str = "last"
) -> tuple[BlockwiseAggregator, dd.DataFrame]:
    """Fit an aggregator on a Dask data frame, and label its items.

    The votes are shuffled by item once and stay on the cluster; only per-worker counts
    travel in each iteration. The work runs on the current Dask client, or on threads
    if there is none. See :ref:`scale`.

    Parameters
    ----------
    votes : dask.dataframe.DataFrame
        The columns ``item``, ``worker`` and ``label``, with rows in any order.
    aggregator : MajorityVote or DawidSkeneAggregator
        It is cloned. Its ``missing_values`` applies to the labels.
    duplicates : {"last", "first", "all", "error"}, default="last"
        As in :meth:`skcrowd.Votes.from_long`, by the order of the data frame's rows.

    Returns
    -------
    aggregator : MajorityVote or DawidSkeneAggregator
        An ordinary fitted aggregator, equal to one fitted in memory.
    labels : dask.dataframe.DataFrame
        Lazy, in no fixed order: ``item``, ``label``, ``confidence``, ``n_votes``,
        ``tie`` and ``score_<class>``.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.distributed import aggregate
    >>> rows = {"item": [1, 2, 1], "worker": [7, 7, 8], "label": list("aba")}
    >>> votes = dd.from_dict(rows, npartitions=2)
    >>> _, labels = aggregate(votes, MajorityVote())
    >>> labels.compute().sort_values("item")["label"].tolist()
    ['a', 'b']
    """
    if not isinstance(aggregator, BlockwiseAggregator):
        raise TypeError(
            f"{type(aggregator).__name__} cannot be fitted from per-worker counts "
            "alone. On a cluster, use DawidSkeneAggregator() or MajorityVote()."
        )
    if not isinstance(votes, dd.DataFrame):
        raise TypeError(
            f"votes must be a Dask data frame; got {type(votes).__name__}. For votes "
            "in memory, call the aggregator's fit."
        )
    if absent := [name for name in _COLUMNS if name not in votes.columns]:
        raise InputError(
            f"votes has no column {absent}, only {list(votes.columns)}. Rename them to "
            f"{_COLUMNS}."
        )
    check_option("duplicates", duplicates, DUPLICATES)
    fitted = clone(aggregator)

    partitions = _partition_by_item(votes, fitted.missing_values, duplicates)
    heads, repeats = zip(
        *dask.compute(*map(dask.delayed(_describe), partitions)), strict=True
    )
    report_repeats(sum(repeats), duplicates)
    partitions = [
        part for part, head in zip(partitions, heads, strict=True) if len(head)
    ]
    sample = max(heads, key=len)

    fitted.fit_partitions(_OnCluster(partitions, sample))

    shared = _shared(deepcopy(fitted))  # the labels are lazy, and the caller may refit
    tables = [dask.delayed(_label)(part.votes, shared) for part in partitions]
    meta = _label(sample, fitted).iloc[:0]
    with dask.config.set({"dataframe.convert-string": False}):  # keep pandas' dtypes
        return fitted, dd.from_delayed(tables, meta=meta, verify_meta=False)
