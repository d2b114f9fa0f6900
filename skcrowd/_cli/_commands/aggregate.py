"""``skcrowd aggregate``: from votes to labels."""

import argparse

from .. import _flags, _reading, _run

PURPOSE = "Give each item a label from its votes."
USAGE = "VOTES [-o FILE] [--report FILE] [--gold FILE]"
run = _run.label


def add_flags(command: argparse.ArgumentParser) -> None:
    """Register the command's flags."""
    _flags.add_job(command, "labels")
    _flags.add_usual(command)
    _flags.add_answers(command).add_argument(
        "--learn-from-gold",
        action="store_true",
        help="fit on half of --gold and certify with the rest",
    )
    add = command.add_argument_group("LLM judges against people").add_argument
    add(
        "--humans",
        action="append",
        metavar="FILE",
        help="people's judgements of the same items, or the id of a person among the "
        "workers; repeat for more",
    )
    add(
        "--epsilon",
        type=float,
        default=0.15,
        help="by how much a judge may trail the people and still stand in for them "
        "(default: %(default)s)",
    )
    _flags.add_outputs(command).add_argument(
        "--group",
        metavar="COLUMN",
        help="give the classes' shares for each value of this column, such as a "
        "system or a batch",
    )
    _flags.add_model(command).add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="work on this Dask cluster, or on one started here with 'local'; VOTES "
        "are then Parquet or CSV files with a row for each vote, or folders of them",
    )
    _reading.add_flags(command)
    _reading.add_comparison_flags(command)
    _reading.add_mark_flags(command)
