"""The flags for reading votes."""

import argparse
from pathlib import Path

from ._flags import KINDS

# For --help, which cannot wait for the list itself. A test holds the two together.
FORMATS = (
    *("auto", "long", "wide", "survey", "counts", "nested", "mturk", "toloka", "appen"),
    *("label_studio", "zooniverse", "prodigy", "doccano", "argilla", "sagemaker"),
    *("fastchat", "promptfoo", "inspect", "openai_batch"),
    *("brat", "conll", "coco", "ner_annotator"),
)


def _renaming(text: str) -> tuple[str, str]:
    old, equals, new = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form OLD=NEW")
    return old, new


def add_flags(command: argparse.ArgumentParser) -> None:
    """Add the flags that say how to read the votes."""
    add = command.add_argument_group(
        "reading the votes", "Usually not needed: an error names the one to pass."
    ).add_argument
    add(
        "--kind",
        choices=KINDS,
        metavar="NAME",
        help="what the judgements are: %(choices)s",
    )
    add("--format", choices=FORMATS, default="auto", metavar="NAME", help="%(choices)s")
    add(
        "--item",
        action="append",
        metavar="COLUMN",
        help="the column of item ids; repeat where several columns make up an item",
    )
    add(
        "--worker",
        metavar="COLUMN",
        help="the column of worker ids, @file for one file or sheet to a worker, or "
        "@none for anonymous votes",
    )
    add(
        "--label",
        action="append",
        metavar="COLUMN",
        help="the column or question to read; repeat for more",
    )
    add(
        "--extract",
        metavar="PATTERN",
        help="where a judge's prose has its verdict: a regular expression, or the name "
        "of a JSON field",
    )
    add(
        "--all-questions",
        action="store_true",
        help="read every question, and every option of a multi-select",
    )
    add(
        "--raters",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="a wide table's raters: names, prefixes or patterns with *",
    )
    add(
        "--option",
        action="append",
        help="a multi-select's option to read as yes or no; repeat for more",
    )
    add(
        "--blank",
        choices=("missing", "no"),
        default="missing",
        help="whether an empty cell of a multi-select is no vote, or has nothing "
        "selected (default: %(default)s)",
    )
    add(
        "--keep",
        action="append",
        metavar="COLUMN",
        help="carry a column of the items' text or links into the outputs; repeat for "
        "more",
    )
    add(
        "--exclude",
        action="append",
        metavar="COLUMN",
        help="a column to leave out, such as a survey's routing question; * matches "
        "any text; repeat for more",
    )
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
        "--order",
        nargs="+",
        action="extend",
        metavar="LABEL",
        help="the grades from lowest to highest, apart or joined by commas",
    )
    add("--numeric", action="store_true", help="the labels are scores: any numbers")
    add(
        "--duplicates",
        choices=("last", "first", "all", "error"),
        default="last",
        help="which of a worker's repeated votes to keep (default: %(default)s)",
    )
    add("--encoding", help="the text encoding, if not UTF-8, UTF-16 or Windows-1252")
    add(
        "--sheet",
        action="append",
        help="the sheet of a workbook; repeat for more, each read as a file would be",
    )


def add_mark_flags(command: argparse.ArgumentParser) -> None:
    """Add the flags that say how to read spans and boxes."""
    add = command.add_argument_group("spans and boxes").add_argument
    add(
        "--seen",
        type=Path,
        metavar="FILE",
        help="a table of each item and worker who saw it, as marking nothing is a vote",
    )
    add(
        "--drop-invalid",
        action="store_true",
        help="leave out and count reversed spans, rotated boxes, polygons and the like",
    )


def add_comparison_flags(command: argparse.ArgumentParser) -> None:
    """Add the flags that say how to read and rank comparisons."""
    add = command.add_argument_group(
        "comparisons and rankings", "The output is a leaderboard."
    ).add_argument
    for flag, help in {
        "--left": "the thing shown first",
        "--right": "the thing shown second",
        "--winner": "the verdict; --label-map can turn it into left, right or tie",
        "--prompt": "what the things were compared on",
        "--rank": "in a table of rankings, the rank of the thing in --item",
        "--ranking": "what the rows of one ranking share",
    }.items():
        add(flag, metavar="COLUMN", help=help)
    add(
        "--covariates",
        action="append",
        metavar="NAME",
        help="rank as if the things were equal in 'length', or in a column of "
        "differences; repeat for more",
    )
