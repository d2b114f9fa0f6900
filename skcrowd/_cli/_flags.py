"""The flags that several commands share."""

import argparse
from pathlib import Path
from typing import Any

# For --help, which cannot wait for the lists themselves. A test holds them together.
AGGREGATORS = ("calibrated", "dawid-skene", "majority", "rating", "glad", "mace")
KINDS = ("classes", "grades", "scores", "comparisons", "spans", "boxes", "text")
TABLE = "a .csv, .tsv, .xlsx or .parquet file"
_OF_MARKS = "; spans to .jsonl, .conll or .spacy; boxes to .json (COCO) or .zip (YOLO)"
UNMET, WORSE = 3, 4  # the exit statuses

Flags = Any  # a command or a group of its flags, for which argparse has no public type


def margin(text: str) -> float:
    """Parse a number or a percentage."""
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def share(text: str) -> float:
    """Parse a number between 0 and 1, or a percentage."""
    try:
        number = margin(text)
        if 0 < number < 1:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between 0 and 1")


def add_job(command: argparse.ArgumentParser, output: str, n_files: str = "+") -> None:
    """Add the judgements and the main output."""
    add = command.add_argument
    add("source", nargs=n_files, type=Path, metavar="VOTES", help="the job's files")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help=f"write the {output} to {TABLE} (default: CSV on standard output)"
        + _OF_MARKS * ("label" in output),
    )


def add_delta(group: Flags) -> None:
    """Add the level of confidence."""
    group.add_argument(
        "--delta",
        type=share,
        default=0.05,
        help="the chance that a bound may fail (default: %(default)s)",
    )


def add_max_error(group: Flags, help: str) -> None:
    """Add the target."""
    group.add_argument("--max-error", type=share, metavar="SHARE", help=help)


def add_strict(group: Flags) -> None:
    """Add the exit status that a pipeline waits on."""
    help = f"exit with status {UNMET} while --max-error is unmet"
    group.add_argument("--strict", action="store_true", help=help)


def add_system(group: Flags, default: str | None) -> None:
    """Add the column that makes a job compare systems."""
    group.add_argument(
        "--system",
        nargs=None if default else "?",
        const=None if default else "@auto",
        default=default,
        metavar="COLUMN",
        help="the column of the system that wrote each answer, or @file for a file a "
        "system; without a name, one such as 'system' or 'model'",
    )


def add_new_class(group: Flags) -> None:
    """Add the labels that only experts give."""
    group.add_argument(
        "--new-class",
        action="append",
        metavar="LABEL",
        help="a label that no worker gave, and that an expert may; repeat for more",
    )


def add_control_column(group: Flags) -> None:
    """Add the known answers that come with the votes."""
    group.add_argument(
        "--control-column",
        metavar="COLUMN",
        help="a column of VOTES with known answers, by which to judge the workers",
    )


def add_usual(command: argparse.ArgumentParser) -> None:
    """Add the flags that most jobs need, in the order in which they come to."""
    add = command.add_argument
    add("--report", type=Path, metavar="FILE", help="write a report as one HTML file")
    add(
        "--gold",
        action="append",
        type=Path,
        metavar="FILE",
        help="the sheet of 'skcrowd sample', filled in; its answers replace labels and "
        "certify the error; repeat for more sheets",
    )
    add_max_error(
        command,
        "with --gold, mark the items that experts must check so that the error is at "
        "most this share",
    )
    add_strict(command)
    add(
        "--review",
        type=Path,
        metavar="FILE",
        help="write a sheet of the marked or disputed items, for experts to fill in; "
        "spans and boxes can go to Label Studio, as a .json file of tasks",
    )
    add(
        "--corrections",
        action="append",
        type=Path,
        metavar="FILE",
        help="that sheet, filled in; its answers replace labels, "
        "and the certificate carries over; repeat for more sheets",
    )


def add_answers(command: argparse.ArgumentParser) -> Flags:
    """Add the other flags on checked answers, and return their group."""
    group = command.add_argument_group("experts and known answers")
    add = group.add_argument
    add(
        "--budget",
        type=int,
        metavar="N",
        help="mark the N items on which an expert helps most, less any --corrections",
    )
    add(
        "--known",
        action="append",
        type=Path,
        metavar="FILE",
        help="answers picked by hand; the fit uses them and they replace its labels, "
        "but they certify nothing; repeat for more files",
    )
    add(
        "--assume-random",
        action="store_true",
        help="certify with --gold that skcrowd did not draw; only if you drew it at "
        "random from all of today's items",
    )
    add_new_class(group)
    add_control_column(group)
    add_delta(group)
    return group


def add_outputs(command: argparse.ArgumentParser) -> Flags:
    """Add the other outputs, and return their group."""
    group = command.add_argument_group("more output")
    add = group.add_argument
    add(
        "--delivered",
        type=Path,
        metavar="FILE",
        help="write the answers that the verdict is about; for comparisons, where -o "
        "is the leaderboard, they are the verdict on each pair",
    )
    add(
        "--more-votes",
        type=Path,
        metavar="FILE",
        help="write the items on which another vote helps most, the best first",
    )
    add("--workers", type=Path, metavar="FILE", help="write the table of workers")
    add(
        "--json",
        action="store_true",
        help="print the summary as JSON on standard output; the labels then need -o",
    )
    add("--save-model", type=Path, metavar="FILE", help="save the model, for --model")
    return group


def add_weighing(command: argparse.ArgumentParser) -> Flags:
    """Add the flags that say how votes count, and return their group."""
    group = command.add_argument_group("the model")
    add = group.add_argument
    add(
        "--aggregator",
        choices=AGGREGATORS,
        metavar="NAME",
        help="how votes are weighed: %(choices)s (default: calibrated)",
    )
    add(
        "--exclude-worker",
        action="append",
        metavar="ID",
        help="leave out this worker's votes; repeat for more",
    )
    return group


def add_model(command: argparse.ArgumentParser) -> Flags:
    """Add those and the flags of a saved model, and return their group."""
    group = add_weighing(command)
    add = group.add_argument
    add("--model", type=Path, metavar="FILE", help="use a saved model on new votes")
    add(
        "--trust",
        action="append",
        metavar="TYPE",
        help="the full name of a further type that --model may hold; repeat for more",
    )
    return group


def add_features(command: argparse.ArgumentParser, help: str, required: bool) -> None:
    """Add the files that have a row for each item."""
    command.add_argument(
        "--features",
        required=required,
        action="append",
        type=Path,
        metavar="FILE",
        help=f"{help}; repeat for more files",
    )
