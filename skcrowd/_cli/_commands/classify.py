"""``skcrowd classify``: learn from the items that have votes, and label the rest."""

import argparse

from .. import _flags, _reading
from .._console import Console

PURPOSE = "Learn from features to label items with no vote."


def add_flags(command: argparse.ArgumentParser) -> None:
    """Register the command's flags."""
    _flags.add_job(command, "labels", n_files="*")
    _flags.add_features(
        command,
        "a table with a row for each item: its id, and columns of numbers, dates, "
        "categories or text",
        required=True,
    )
    command.add_argument(
        "--ignore",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="columns of the features not to learn from",
    )
    command.add_argument(
        "--no-refine",
        dest="refine",
        action="store_false",
        help="never let the features change the label of an item that has votes",
    )
    _flags.add_labelling(command)
    _reading.add_flags(command)


def run(arguments: argparse.Namespace, console: Console) -> None:
    """Train a classifier or open a saved one, and label the items."""
    _flags.check_labelling(arguments)
    if not (arguments.votes or arguments.model):
        arguments.refuse("give VOTES to learn from, or a saved --model")
    from .._job._classify import classify

    classify(arguments, console)
