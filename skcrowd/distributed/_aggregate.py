"""Aggregate votes that outgrow one machine, on Dask."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial, reduce
from operator import add, methodcaller
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from .._em import Batch, LocalParts, split
from .._utils import MISSING, arg, counted, locate, preview, recode, unique_ids, warn
from .._votes import Votes, encode_gold
from ..aggregation._blockwise import PartitionedAggregator
from ..exceptions import InputError
from ..io._label_table import label_table
from ._partitions import PartitionedVotes, dask, dd, shared

Fitted = TypeVar("Fitted", bound=PartitionedAggregator)


class _OnCluster:
    """The cluster as an aggregator sees it: each task holds some `LocalParts`."""

    def __init__(self, tasks: list[Any]) -> None:
        self.tasks = dask.persist(*tasks)

    def map(self, function: Callable[[Any], Any]) -> "_OnCluster":
        apply = shared(methodcaller("map", function))
        return _OnCluster([apply(task) for task in self.tasks])

    def sum(self, function: Callable[[Any], Any]) -> Any:
        apply = shared(methodcaller("sum", function))
        return reduce(add, dask.compute(*map(apply, self.tasks)))


def _batches(votes: Votes, gold_ids: NDArray, gold: NDArray) -> LocalParts[Batch]:
    if not len(gold):
        return split(votes.counts)
    return split(votes.counts, recode(locate(votes.item_ids, gold_ids), gold))


def _read_gold(
    gold: Mapping[Any, Any] | pd.Series | None,
    votes: PartitionedVotes,
    missing_values: Any,
) -> tuple[NDArray, NDArray]:
    """Return the ids of the items with gold, and its class codes."""
    if gold is not None and not hasattr(gold, "items"):
        raise InputError(
            f"On a cluster the items have no order, so {arg('gold')} must be a mapping "
            f"or a Series from item id to label; got {type(gold).__name__}."
        )
    if gold is None or not len(gold):
        return np.empty(0), np.empty(0, int)
    keys, labels = zip(*gold.items(), strict=True)
    ids = unique_ids(list(keys), "The gold's item ids")
    codes = encode_gold(list(labels), len(ids), votes.head.classes, missing_values)
    absent = (codes != MISSING) & (votes.select(ids).votes_per_item == 0)
    if absent.any():
        warn(
            f"The votes have nothing on {counted(absent.sum(), 'gold item')}, such as "
            f"{preview(ids[absent], 3)}. Check that the ids are the same."
        )
    return ids, np.asarray(codes)


def _label(votes: Votes, aggregator: PartitionedAggregator) -> pd.DataFrame:
    scores = aggregator.predict_proba(votes)
    return label_table(aggregator, votes, scores)


def aggregate(
    votes: dd.DataFrame | PartitionedVotes,
    aggregator: Fitted,
    *,
    duplicates: str = "last",
    gold: Mapping[Any, Any] | pd.Series | None = None,
) -> tuple[Fitted, dd.DataFrame]:
    """Fit an aggregator on a Dask data frame, and label its items.

    The votes are shuffled by item once and stay on the cluster; only per-worker counts
    travel in each iteration. The work runs on the current Dask client, or on threads
    if there is none. See :ref:`scale`.

    Parameters
    ----------
    votes : dask.dataframe.DataFrame or PartitionedVotes
        The columns ``item``, ``worker`` and ``label``, with rows in any order.
    aggregator : CalibratedAggregator, DawidSkeneAggregator or MajorityVote
        It is cloned. Its ``missing_values`` applies to the labels of a data frame.
    duplicates : {"last", "first", "all", "error"}, default="last"
        As in :meth:`skcrowd.Votes.from_long`, by the order of the data frame's rows.
        :class:`PartitionedVotes` has its own.
    gold : mapping or pandas.Series, default=None
        Any known labels, random or not, by item id. They anchor the estimates of the
        workers; the labels still come from the votes alone.

    Returns
    -------
    aggregator : CalibratedAggregator, DawidSkeneAggregator or MajorityVote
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
    if not hasattr(aggregator, "fit_partitions"):
        raise TypeError(
            f"{type(aggregator).__name__} cannot be fitted from per-worker counts "
            "alone. On a cluster, use DawidSkeneAggregator(), CalibratedAggregator() "
            "or MajorityVote()."
        )
    fitted = clone(aggregator, safe=False)
    missing_values = getattr(aggregator, "missing_values", np.nan)
    if not isinstance(votes, PartitionedVotes):
        votes = PartitionedVotes(
            votes, duplicates=duplicates, missing_values=missing_values
        )
    gold_ids, codes = _read_gold(gold, votes, missing_values)
    to_batches = shared(partial(_batches, gold_ids=gold_ids, gold=codes))
    fitted.fit_partitions(votes.head, _OnCluster(list(map(to_batches, votes.parts))))

    frozen = shared(deepcopy(fitted))  # the labels are lazy, and the caller may refit
    tables = [dask.delayed(_label)(part, frozen) for part in votes.parts]
    meta = _label(votes.head, fitted).iloc[:0]
    with dask.config.set({"dataframe.convert-string": False}):  # keep pandas' dtypes
        return fitted, dd.from_delayed(tables, meta=meta, verify_meta=False)
