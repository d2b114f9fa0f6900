"""``skcrowd classify``: learn from the items that have votes, and label the rest."""

import argparse

from .. import _flags, _reading, _run

PURPOSE = "Learn from features to label items with no vote."
USAGE = "[VOTES] --features FILE [-o FILE] [--report FILE]"
run = _run.label


def add_flags(command: argparse.ArgumentParser) -> None:
    """Register the command's flags."""
    _flags.add_job(command, "labels", n_files="*")
    _flags.add_features(
        command,
        "a table with a row for each item: its id, and columns of numbers, dates, "
        "categories or text",
        required=True,
    )
    _flags.add_usual(command)
    _flags.add_answers(command)
    _flags.add_outputs(command)
    add = _flags.add_model(command).add_argument
    add(
        "--ignore",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="columns of the features not to learn from",
    )
    add(
        "--no-refine",
        dest="refine",
        action="store_false",
        help="never let the features change the label of an item that has votes",
    )
    _reading.add_flags(command)
