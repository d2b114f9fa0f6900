"""The command's arguments. This module imports nothing slow."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .. import __version__

FORMATS = ("auto", "long", "wide", "mturk", "toloka", "appen", "label_studio")
AGGREGATORS = {
    "calibrated": "CalibratedAggregator",
    "dawid-skene": "DawidSkeneAggregator",
    "majority": "MajorityVote",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skcrowd: error: {message}\nSee '{self.prog} --help'.\n")


def _probability(text: str) -> float:
    try:
        if 0 < float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between 0 and 1")


def _renaming(text: str) -> tuple[str, str]:
    old, equals, new = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form OLD=NEW")
    return old, new


def _add_common(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("votes", nargs="+", type=Path, metavar="VOTES", help="the job's files of votes")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="write the labels to a .csv, .tsv, .xlsx or .parquet file "
        "(default: CSV on standard output)",
    )
    add(
        "--json",
        action="store_true",
        help="print the summary as JSON on standard output; the labels then need -o",
    )
    add(
        "--aggregator",
        choices=AGGREGATORS,
        help="how votes are weighed (default: calibrated; on a cluster, dawid-skene)",
    )
    add(
        "--delta",
        type=_probability,
        default=0.05,
        help="the chance that a bound may fail (default: %(default)s)",
    )


def _add_reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group(
        "reading the votes", "Usually not needed: an error names the one to pass."
    ).add_argument
    add("--format", choices=FORMATS, default="auto", metavar="NAME", help="%(choices)s")
    add("--item", metavar="COLUMN", help="the column of item ids")
    add(
        "--worker",
        metavar="COLUMN",
        help="the column of worker ids, or @file for one file to a worker",
    )
    add("--label", metavar="COLUMN", help="the column or question to read")
    add(
        "--raters",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="a wide table's raters: names, prefixes or patterns with *",
    )
    add("--option", help="the option of a multi-select question to read as yes or no")
    add(
        "--missing",
        action="append",
        metavar="VALUE",
        help="a value that means no vote, in place of NA and NaN; repeat for more",
    )
    add(
        "--label-map",
        action="append",
        type=_renaming,
        metavar="OLD=NEW",
        help="rename a label; repeat for more",
    )
    add(
        "--no-merge-labels",
        dest="merge_labels",
        action="store_false",
        help="keep apart labels such as Yes and yes",
    )
    add(
        "--duplicates",
        choices=("last", "first", "all", "error"),
        default="last",
        help="which of a worker's repeated votes to keep (default: %(default)s)",
    )
    add("--encoding", help="the text encoding, if not UTF-8, UTF-16 or Windows-1252")
    add("--sheet", help="the sheet of a workbook")


def _add_aggregate(command: argparse.ArgumentParser) -> None:
    _add_common(command)
    add = command.add_argument
    add(
        "--gold",
        type=Path,
        metavar="FILE",
        help="true labels for a random sample of the items; the fit does not see "
        "them, and they certify the error bound",
    )
    add(
        "--control-column",
        metavar="COLUMN",
        help="a column of VOTES with known answers, by which to judge the workers",
    )
    add("--report", type=Path, metavar="FILE", help="write a report as one HTML file")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="work on this Dask cluster, or on one started here with 'local'; VOTES "
        "may then be folders of Parquet or CSV files with a row for each vote",
    )
    _add_reading(command)


def _add_classify(command: argparse.ArgumentParser) -> None:
    _add_common(command)
    add = command.add_argument
    add(
        "--features",
        required=True,
        action="append",
        type=Path,
        metavar="FILE",
        help="a table with a row for each item: its id, and columns of numbers, "
        "categories or text; repeat for more files",
    )
    add(
        "--ignore",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="columns of the features not to learn from",
    )
    command.set_defaults(control_column=None, scheduler=None)
    _add_reading(command)


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command."""
    parser = _Parser(
        prog="skcrowd",
        description="Turn a crowd's votes into labels, and say how far to trust them.",
        epilog="Try: skcrowd aggregate votes.csv -o labels.csv --report report.html",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"skcrowd {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, add_arguments, purpose in (
        ("aggregate", _add_aggregate, "Give each item a label from its votes."),
        ("classify", _add_classify, "Learn from features to label items with no vote."),
    ):
        add_arguments(
            commands.add_parser(
                name, help=purpose, description=purpose, allow_abbrev=False
            )
        )
    return parser


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parse the arguments, and settle the default that depends on another."""
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.json and str(arguments.output) in ("-", "/dev/stdout"):
        parser.error("--json takes standard output, so give -o a file's name")
    if arguments.delta > 0.5:
        parser.error("--delta is the chance of failure: for 95% confidence, pass 0.05")
    if arguments.aggregator is None:
        arguments.aggregator = "dawid-skene" if arguments.scheduler else "calibrated"
    return arguments
