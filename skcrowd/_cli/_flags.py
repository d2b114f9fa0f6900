"""The flags that several commands share."""

import argparse
from pathlib import Path

AGGREGATORS = {
    "calibrated": "CalibratedAggregator",
    "dawid-skene": "DawidSkeneAggregator",
    "majority": "MajorityVote",
    "rating": "RatingAggregator",
    "glad": "GLADAggregator",
    "mace": "MACEAggregator",
}
TABLE = "a .csv, .tsv, .xlsx or .parquet file"


def share(text: str) -> float:
    """Parse a number between 0 and 1, or a percentage."""
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        if 0 < number < 1:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between 0 and 1")


def _chance_of_failure(text: str) -> float:
    if share(text) > 0.5:
        raise argparse.ArgumentTypeError(
            "it is the chance of failure: for 95% confidence, pass 0.05"
        )
    return share(text)


def add_job(command: argparse.ArgumentParser, output: str, n_files: str = "+") -> None:
    """Add the votes, the main output and the level of confidence."""
    add = command.add_argument
    add("votes", nargs=n_files, type=Path, metavar="VOTES", help="the job's files")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help=f"write the {output} to {TABLE} (default: CSV on standard output)",
    )
    add(
        "--delta",
        type=_chance_of_failure,
        default=0.05,
        help="the chance that a bound may fail (default: %(default)s)",
    )


def add_labelling(command: argparse.ArgumentParser) -> None:
    """Add the flags of the commands that give labels."""
    add = command.add_argument
    add("--report", type=Path, metavar="FILE", help="write a report as one HTML file")
    add(
        "--json",
        action="store_true",
        help="print the summary as JSON on standard output; the labels then need -o",
    )
    add(
        "--aggregator",
        choices=AGGREGATORS,
        metavar="NAME",
        help="how votes are weighed: %(choices)s (default: calibrated)",
    )
    add(
        "--exclude-worker",
        action="append",
        default=[],
        metavar="ID",
        help="leave out this worker's votes; repeat for more",
    )
    add("--save-model", type=Path, metavar="FILE", help="save the model, for --model")
    add("--model", type=Path, metavar="FILE", help="use a saved model, and fit none")
    add(
        "--gold",
        type=Path,
        metavar="FILE",
        help="true labels for a random sample, as drawn by 'skcrowd sample'; they "
        "certify the error, and by themselves change no label",
    )
    add(
        "--known",
        type=Path,
        metavar="FILE",
        help="answers picked by hand; they teach the model and replace its labels, "
        "but certify nothing",
    )
    add(
        "--control-column",
        metavar="COLUMN",
        help="a column of VOTES with known answers, by which to judge the workers",
    )


def add_features(command: argparse.ArgumentParser, help: str, required: bool) -> None:
    """Add the files that have a row for each item."""
    command.add_argument(
        "--features",
        required=required,
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help=f"{help}; repeat for more files",
    )


def check_labelling(arguments: argparse.Namespace) -> None:
    """Refuse labelling flags that contradict each other."""
    if arguments.json and str(arguments.output) in ("-", "/dev/stdout"):
        arguments.refuse("--json takes standard output, so give -o a file's name")
    if arguments.model and arguments.aggregator:
        arguments.refuse("--model has its own aggregator, so leave out --aggregator")
