"""The steps that the commands share."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

import skcrowd

from .._utils import counted, listed, quoted
from .._votes import Votes
from ..exceptions import InputError
from ..io import VoteFile, read_votes
from ..io._label_table import label_table
from ..io._write import write_json, write_labels
from ._console import Console
from ._parser import AGGREGATORS

_MAX_SCORES = 200_000_000

Summary = dict[str, Any]


def read(arguments: Namespace) -> VoteFile:
    """Read the votes as the flags say."""
    vote_file = read_votes(
        arguments.votes,
        format=arguments.format,
        item=arguments.item,
        worker=arguments.worker,
        label=arguments.label,
        raters=arguments.raters,
        option=arguments.option,
        gold=arguments.control_column,
        missing_values=arguments.missing,
        label_map=dict(arguments.label_map or ()),
        merge_labels=arguments.merge_labels,
        duplicates=arguments.duplicates,
        encoding=arguments.encoding,
        sheet=arguments.sheet,
    )
    votes = vote_file.votes
    if len(votes.classes) < 2:
        raise InputError(
            f"Every vote is {quoted(votes.classes[0])}, so there is nothing to decide. "
            "Check that `label` is the right column."
        )
    if len(votes) * len(votes.classes) > _MAX_SCORES:
        raise InputError(
            f"{len(votes):,} items of {len(votes.classes):,} classes would pass the "
            f"limit of {_MAX_SCORES:,} scores. Check `label`, or split the items."
        )
    return vote_file


def make_aggregator(name: str) -> Any:
    """Return the aggregator that ``--aggregator`` names."""
    return getattr(skcrowd, AGGREGATORS[name])()


def label_items(aggregator: Any, votes: Votes) -> pd.DataFrame:
    """Return the table of labels."""
    proba = aggregator.predict_proba(votes)
    return label_table(votes.item_ids, aggregator.classes_, proba, votes.votes_per_item)


def summarise_input(
    arguments: Namespace, vote_file: VoteFile, labels: pd.DataFrame
) -> Summary:
    """Return the part of a summary that tells what was read."""
    votes = vote_file.votes
    n_labelled = labels["label"].value_counts().reindex(votes.classes, fill_value=0)
    classes = {
        "label": votes.classes,
        "n_votes": votes.class_counts().sum(axis=0).astype(int),
        "n_items": n_labelled.to_numpy(),
    }
    return {
        "version": skcrowd.__version__,
        "files": [
            path.name.encode(errors="replace").decode() for path in arguments.votes
        ],
        "format": vote_file.format,
        "question": vote_file.question,
        "vote_columns": vote_file._columns,
        "n_votes": votes.n_votes,
        "n_items": len(votes),
        "n_workers": votes.shape[1],
        "n_items_without_votes": int(np.sum(votes.votes_per_item == 0)),
        "classes": pd.DataFrame(classes).to_dict("records"),
        "dropped": vote_file.dropped,
        "aggregator": arguments.aggregator,
    }


def describe_input(summary: Summary) -> list[str]:
    """Put into words what `summarise_input` found."""
    question = f", question {quoted(summary['question'])}" * bool(summary["question"])
    dropped = ", ".join(f"{n:,} ({why})" for why, n in summary["dropped"].items())
    roles = summary.get("vote_columns", {}).items()
    columns = ", ".join(f"{role} is {quoted(name)}" for role, name in roles)
    source = f"{summary['format']} format{question}"
    return [
        f"Read {counted(summary['n_votes'], 'vote')} by "
        f"{counted(summary['n_workers'], 'worker')} on "
        f"{counted(summary['n_items'], 'item')} ({source}).",
        *([f"Columns: {columns}."] if columns else []),
        f"Classes: {listed(row['label'] for row in summary['classes'])}.",
        f"Dropped: {dropped or 'nothing'}.",
    ]


def finish(
    arguments: Namespace,
    console: Console,
    labels: Iterable[pd.DataFrame],
    summary: Summary,
    lines: list[str],
) -> None:
    """Write the parts of the table of labels, and then the summary."""
    if arguments.output is not None:
        with console.step("Writing the labels"):
            write_labels(labels, arguments.output)
    elif not arguments.json:
        write_labels(labels, None)
    if arguments.json:
        write_json(summary | {"warnings": console.warnings})
    else:
        console.say(*lines)
    console.say(*(f"Warning: {warning}" for warning in console.warnings))
