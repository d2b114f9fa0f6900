"""``skcrowd aggregate``: from votes to labels."""

import argparse
from pathlib import Path

from .. import _flags, _reading
from .._console import Console

PURPOSE = "Give each item a label from its votes."


def add_flags(command: argparse.ArgumentParser) -> None:
    """Register the command's flags."""
    _flags.add_job(command, "labels")
    _flags.add_labelling(command)
    add = command.add_argument
    add(
        "--learn-from-gold",
        action="store_true",
        help="let half of --gold teach the model and the rest certify it, and give "
        "the checked items their gold label",
    )
    add(
        "--max-error",
        type=_flags.share,
        metavar="SHARE",
        help="with --gold, mark the items that experts must check so that at most "
        "this share of the labels stays wrong",
    )
    add(
        "--group",
        metavar="COLUMN",
        help="give the classes' shares for each value of this column, such as a "
        "system or a batch",
    )
    add("--workers", type=Path, metavar="FILE", help="write the table of workers")
    add(
        "--review",
        type=Path,
        metavar="FILE",
        help="write the items to look at, with who voted what",
    )
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="work on this Dask cluster, or on one started here with 'local'; VOTES "
        "are then Parquet or CSV files with a row for each vote, or folders of them",
    )
    _reading.add_flags(command)


def run(arguments: argparse.Namespace, console: Console) -> None:
    """Label the items, in memory or on a cluster."""
    _flags.check_labelling(arguments)
    if arguments.learn_from_gold and arguments.model:
        arguments.refuse("--model is used as it is, so it cannot --learn-from-gold")
    if (arguments.learn_from_gold or arguments.max_error) and not arguments.gold:
        flag = "--learn-from-gold" if arguments.learn_from_gold else "--max-error"
        arguments.refuse(f"{flag} needs --gold: draw a sample with 'skcrowd sample'")
    if arguments.scheduler:
        from .._job._cluster import aggregate_on_cluster

        aggregate_on_cluster(arguments, console)
    else:
        from .._job._aggregate import aggregate

        aggregate(arguments, console)
