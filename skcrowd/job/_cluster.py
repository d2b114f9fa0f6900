"""Labels from votes on a Dask cluster, of which only a sample comes to this machine."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds import (
    Labelling,
    Question,
    Totals,
    as_list,
    asks_for_several,
    is_checked,
    refuse_options,
    source_paths,
    vote_kind,
)
from .._utils import arg
from .._votes import Votes
from ..exceptions import InputError
from ..io._item_tables import read_by_item
from ._labeller import Fit, Labeller, with_source
from ._read import join_answers, reader_settings
from ._saved import Saved, excluded_workers

_IN_MEMORY_ONLY = (
    *("group", "max_error", "budget", "learn_from_gold", "model", "control_column"),
    *("features", "raters", "sheet", "keep", "numeric", "kind"),
)
# The bound itself looks at no more votes than these hold.
_SAMPLE_ITEMS = 30_000


class _Partitions:
    """Tables that wait on disk, so that they outlive the cluster and fill no memory."""

    def __init__(self, tables: Iterable[pd.DataFrame]) -> None:
        self._folder, self._paths = TemporaryDirectory(prefix="skcrowd-"), []
        for number, table in enumerate(tables):
            self._paths.append(Path(self._folder.name, str(number)))
            table.to_pickle(self._paths[-1])

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(pd.read_pickle, self._paths)

    def __del__(self) -> None:
        self._folder.cleanup()


class ClusterLabeller(Labeller):
    """Reads and fits on the cluster; the other steps go by what is fetched."""

    def connected(self) -> AbstractContextManager[object]:
        options, scheduler = self.options, arg("scheduler")
        refuse_options(options, _IN_MEMORY_ONLY, scheduler)
        if asks_for_several(options):
            raise InputError(f"{scheduler} reads one question at a time.")
        if not source_paths(options):
            raise InputError(
                f"{scheduler} reads files. For a Dask data frame, use "
                "skcrowd.distributed.aggregate."
            )
        try:
            from ..distributed._connect import connect
        except ImportError:
            raise InputError(
                f"{scheduler} needs Dask. Install skcrowd with its 'dask' extra."
            ) from None
        return connect(str(options.scheduler))

    def _answered_items(self, sample: Votes) -> NDArray:
        """Return the ids in the tables of answers, of the same type as the votes'."""
        options, found = self.options, []
        answers = options.gold, options.known, options.corrections
        for table in chain(*map(as_list, answers)):
            try:
                found.append(read_by_item(table, options.item, options.encoding).index)
            except InputError:  # `join_answers` reads it again, and has the last word
                continue
        ids = pd.Index([], dtype=object).append(found).unique()
        if sample.item_ids.dtype == object or not len(ids):
            return ids.to_numpy(object)
        return ids[ids.str.fullmatch("[0-9]{1,15}")].to_numpy(np.int64)

    def _without_excluded(self, rows: Any) -> Any:
        if self.options.exclude_worker is None:
            return rows
        everyone = rows["worker"].unique().compute().tolist()
        self.excluded = excluded_workers(self.options, everyone, ())
        staying = [worker for worker in everyone if str(worker) not in self.excluded]
        stays = rows["worker"].isin(staying)
        # Their items keep a row, with no vote, in the name of a worker who stays.
        workers = rows["worker"].where(stays, staying[0])
        return rows.assign(worker=workers, label=rows["label"].where(stays))

    def read(self) -> dict[str, Question]:
        from ..distributed import PartitionedVotes
        from ..distributed._folders import read_folders

        options = self.options
        option = next(iter(as_list(options.option)), None)
        found = read_folders(
            source_paths(options), option=option, **reader_settings(options)
        )
        rows = self._without_excluded(found.votes)
        self._parts = parts = PartitionedVotes(rows, duplicates=options.duplicates)
        votes = sample = parts.sample(_SAMPLE_ITEMS)
        if len(ids := self._answered_items(sample)):
            votes = parts.select(np.union1d(sample.item_ids, ids))
            is_sampled = pd.Index(votes.item_ids).isin(sample.item_ids)
            votes = votes[is_sampled | (votes.votes_per_item > 0)]
        votes.ordered = options.order is not None
        self._is_sampled = pd.Index(votes.item_ids).isin(sample.item_ids)

        by_class: Any = sum(part.votes_per_class for part in parts.parts)
        self._by_class = by_class.compute()
        n_read = int(found.by_class.sum())
        n_kept = int(rows["label"].count().compute()) if self.excluded else n_read
        found.dropped["excluded worker"] += n_read - n_kept
        found.dropped["repeated vote"] += n_kept - int(self._by_class.sum())
        file = replace(found.vote_file(votes), dropped=dict(+found.dropped))
        return join_answers(options, {file.name: file})

    def fit(self, name: str, question: Question) -> Fit:
        from ..distributed import aggregate

        votes, kind = question.votes, vote_kind(self.options, question.file)
        if not hasattr(kind.aggregator, "fit_partitions"):
            raise InputError(
                f"This {arg('aggregator')} does not work with {arg('scheduler')}. "
                "Leave one out."
            )
        answers = kind.usable(question.answers_for_fit(), votes.classes)
        gold = pd.Series(answers, votes.item_ids, object).dropna()
        aggregator, labels = aggregate(self._parts, kind.aggregator, gold=gold)
        self._labels = labels = labels.persist()
        fetched = with_source(kind.label(aggregator, votes))
        by_label = labels["label"].value_counts().compute()
        n_ties = (labels["tie"] & (labels["n_votes"] > 0)).sum().compute()
        totals = Totals(
            self._parts.n_items,
            int((labels["n_votes"] == 0).sum().compute()),
            self._by_class,
            self._parts.n_items - len(votes),
            by_label.sub(fetched["label"].value_counts(), fill_value=0),
            int(n_ties - (fetched["tie"] & (fetched["n_votes"] > 0)).sum()),
        )
        evidence = votes, None
        return Fit(
            question,
            kind,
            aggregator,
            fetched,
            totals,
            evidence,
            None,
            self._is_sampled,
        )

    def to_save(self, labelling: Labelling, record: dict[str, Any]) -> Saved:
        # A record of the fetched items alone would have all the others pass for new.
        return Saved(labelling.aggregator, {"excluded": self.excluded})

    def output(self, labelling: Labelling, table: pd.DataFrame) -> _Partitions:
        checked = table[is_checked(table)].set_index("item")

        def with_answers(part: pd.DataFrame) -> pd.DataFrame:
            part = with_source(part).astype({"source": object})
            for source, rows in checked.groupby("source")["label"]:
                answers = rows.astype(object).reindex(part["item"]).to_numpy(object)
                part = labelling.kind.with_answers(
                    part, answers, source, labelling.aggregator
                )
            return part

        parts = (part.compute() for part in self._labels.to_delayed())
        return _Partitions(map(with_answers, parts) if self.names_source else parts)
