"""``skcrowd aggregate --scheduler``: from folders of votes to labels, on Dask."""

from argparse import Namespace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ... import __version__
from ..._report import ClassCount, Summary
from ..._utils import arg
from ..._votes import Votes
from ...aggregation import BaseAggregator
from ...bounds import label_error_bound
from ...exceptions import InputError
from ...io import VoteFile, read_by_item
from .. import _reading
from .._console import Console
from ._audit import audit, is_random
from ._describe import as_bound, file_names
from ._labels import label_items, make_aggregator, name_of, with_answers
from ._outputs import check_files, finish
from ._questions import Question, read_questions, usable
from ._saved import Saved, save_models

if TYPE_CHECKING:
    from ...distributed import FolderVotes, PartitionedVotes

_IN_MEMORY_ONLY = (
    *("report", "workers", "review", "group", "max_error", "learn_from_gold"),
    *("model", "exclude_worker"),
)
# The bound itself looks at no more votes than these hold.
_SAMPLE_ITEMS = 30_000


def _check_flags(arguments: Namespace, aggregator: BaseAggregator) -> None:
    given = [arg(name) for name in _IN_MEMORY_ONLY if getattr(arguments, name)]
    if arguments.control_column:
        given.append(arg("gold"))
    if not hasattr(aggregator, "fit_partitions"):
        given.append(arg("aggregator", arguments.aggregator))
    if given:
        raise InputError(
            f"{given[0]} does not work with {arg('scheduler')}. Leave one out."
        )
    if arguments.output and arguments.output.suffix.lower() == ".xlsx":
        raise InputError(
            f"With {arg('scheduler')}, -o writes .csv, .tsv or .parquet files."
        )


def _listed_items(arguments: Namespace, sample: Votes) -> NDArray:
    """Return the ids in ``--gold`` and ``--known``, of the same type as the votes'."""
    paths = filter(None, (arguments.gold, arguments.known))
    tables = [read_by_item(path, arguments.item, arguments.encoding) for path in paths]
    ids = pd.Index([], dtype=object).append([table.index for table in tables]).unique()
    if sample.item_ids.dtype == object:
        return ids.to_numpy(object)
    return ids[ids.str.fullmatch("[0-9]{1,15}")].to_numpy(np.int64)


def _fetch(
    arguments: Namespace, found: "FolderVotes", parts: "PartitionedVotes"
) -> tuple[Question, NDArray]:
    """Fetch a random sample, which is marked, and the items that have answers."""
    votes = sample = parts.sample(_SAMPLE_ITEMS)
    if len(ids := _listed_items(arguments, sample)):
        votes = parts.select(np.union1d(sample.item_ids, ids))
        votes = votes[votes.votes_per_item > 0]
    file = VoteFile(votes, None, {}, "long", found.question, found.rules, found.columns)
    (question,) = read_questions(arguments, {file.name: file}).values()
    return question, pd.Index(votes.item_ids).isin(sample.item_ids)


def _by_id(question: Question, answers: NDArray | None) -> pd.Series:
    return pd.Series(answers, question.votes.item_ids, object).dropna()


def _with_known(
    table: pd.DataFrame, known: pd.Series, fitted: BaseAggregator
) -> pd.DataFrame:
    source = np.where(table["n_votes"] > 0, "votes", "prior")
    answers = known.reindex(table["item"]).to_numpy(object)
    return with_answers(table.assign(source=source), answers, "known", fitted)


def aggregate_on_cluster(arguments: Namespace, console: Console) -> None:
    """Read and fit on the cluster, and write the labels a partition at a time."""
    aggregator, delta = make_aggregator(arguments.aggregator), arguments.delta
    _check_flags(arguments, aggregator)
    check_files(arguments)
    try:
        from ...distributed import PartitionedVotes, aggregate, connect
    except ImportError:
        raise InputError(
            f"{arg('scheduler')} needs Dask. Install skcrowd with its 'dask' extra."
        ) from None

    with connect(arguments.scheduler):
        with console.step("Reading the votes"):
            found = _reading.read_on_cluster(arguments)
            parts = PartitionedVotes(found.votes, duplicates=arguments.duplicates)
            question, is_sampled = _fetch(arguments, found, parts)
        with console.step("Weighing the votes"):
            taught = _by_id(
                question, usable(question.answers(), question.votes.classes)
            )
            fitted, labels = aggregate(parts, aggregator, gold=taught)
            labels = labels.persist()
            n_votes = int(labels["n_votes"].sum().compute())
            n_labelled = labels["label"].value_counts().compute()
        local, known = (
            label_items(fitted, question.votes),
            _by_id(question, question.known),
        )
        is_known = pd.notna(question.known)
        n_labelled = n_labelled.sub(
            local["label"][is_known].value_counts(), fill_value=0
        )
        n_labelled = n_labelled.add(known.value_counts(), fill_value=0)
        bound = label_error_bound(fitted, question.votes[is_sampled], delta=delta)
        found.dropped["repeated vote"] += int(found.by_class.sum()) - n_votes
        summary = Summary(
            version=__version__,
            files=file_names(found.files),
            format="long",
            question=found.question,
            vote_columns=found.columns,
            n_votes=n_votes,
            n_items=parts.n_items,
            n_workers=len(fitted.worker_ids_),
            n_items_without_votes=int((labels["n_votes"] == 0).sum().compute()),
            classes=[
                ClassCount(
                    label,
                    int(found.by_class.get(label, 0)),
                    int(n_labelled.get(label, 0)),
                )
                for label in fitted.classes_.tolist()
            ],
            dropped=dict(+found.dropped),
            aggregator=name_of(fitted),
            delta=delta,
            n_labels=parts.n_items,
            n_known=len(known),
            bound=as_bound(bound),
            doubtful_workers=None,
        )
        if question.drawn.any():
            rows = is_sampled | question.drawn
            question, local = question.select(rows), local[rows]
            is_fair = is_random(question, local, {})
            summary.audit = audit(question, local, bound, delta, is_fair)
        if arguments.save_model:
            save_models({question.file.name: Saved(fitted, {})}, arguments.save_model)
        tables = (part.compute() for part in labels.to_delayed())
        if arguments.known:
            tables = (_with_known(table, known, fitted) for table in tables)
        finish(arguments, console, tables, {"": summary})
