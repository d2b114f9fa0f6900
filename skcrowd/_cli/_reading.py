"""The flags for reading votes. Nothing slow is imported until files are read."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..exceptions import InputError

if TYPE_CHECKING:
    from ..distributed import FolderVotes
    from ..io import Gold, VoteFile

# For --help, which cannot wait for the list itself. A test holds the two together.
FORMATS = (
    *("auto", "long", "wide", "survey", "counts", "nested", "mturk", "toloka", "appen"),
    *("label_studio", "zooniverse", "prodigy", "doccano", "argilla", "sagemaker"),
)
# The flags that are not named after their argument.
FLAGS = {
    "gold": "--control-column",
    "missing_values": "--missing",
    "merge_labels": "--no-merge-labels",
}
# As floats, so many take 1.6 GB.
MAX_SCORES = 200_000_000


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
        help="the column of worker ids, @file for one file to a worker, or @none for "
        "anonymous votes",
    )
    add(
        "--label",
        action="append",
        metavar="COLUMN",
        help="the column or question to read; repeat for more",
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
        "ticked (default: %(default)s)",
    )
    add(
        "--keep",
        action="append",
        metavar="COLUMN",
        help="carry a column of the items' text or links into the outputs; repeat for "
        "more",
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
    add("--sheet", help="the sheet of a workbook")


def _order(arguments: argparse.Namespace) -> list[str] | None:
    order: list[str] | None = arguments.order
    if order and len(order) == 1:
        return [grade.strip() for grade in order[0].split(",")]
    return order


def asks_for_several(arguments: argparse.Namespace) -> bool:
    """Tell whether the flags ask for more than one question."""
    # In a table of counts, the labels name the classes of one question.
    n_labels = 0 if arguments.format == "counts" else len(arguments.label or ())
    return arguments.all_questions or max(n_labels, len(arguments.option or ())) > 1


def _decidable(
    vote_files: dict[str, "VoteFile"], numeric: bool, has_model: bool
) -> dict[str, "VoteFile"]:
    """Leave out questions on which every vote is the same, and refuse huge ones."""
    from .._utils import arg, listed, quoted, warn

    n_needed = 1 if has_model else 2  # a saved model knows the other classes
    kept = {n: f for n, f in vote_files.items() if len(f.votes.classes) >= n_needed}
    if not kept:
        label = next(iter(vote_files.values())).votes.classes[0]
        raise InputError(
            f"Every vote is {quoted(label)}, so there is nothing to decide. "
            f"Check that {arg('label')} is the right column."
        )
    if settled := [name for name in vote_files if name not in kept]:
        warn(f"Left out, as every vote on them is the same: {listed(settled)}.")
    for votes in (vote_file.votes for vote_file in kept.values()):
        is_scores = numeric and votes.classes.dtype != object
        if not is_scores and len(votes) * len(votes.classes) > MAX_SCORES:
            raise InputError(
                f"{len(votes):,} items of {len(votes.classes):,} classes would pass "
                f"the limit of {MAX_SCORES:,} scores. Check {arg('label')}, or split "
                "the items."
            )
    return kept


def read(
    arguments: argparse.Namespace, *, keep: Sequence[str] = (), numeric: bool = False
) -> dict[str, "VoteFile"]:
    """Read the votes as the flags say, with an entry for each question.

    ``keep`` adds to the columns of ``--keep``, and ``numeric`` reads scores unless an
    order is given.
    """
    from ..io import read_questions, read_votes

    numeric = numeric or arguments.numeric
    settings = {
        "format": arguments.format,
        "item": arguments.item,
        "worker": arguments.worker,
        "label": arguments.label,
        "raters": arguments.raters,
        "blank": arguments.blank,
        "gold": getattr(arguments, "control_column", None),
        "keep": [*(arguments.keep or ()), *keep],
        "missing_values": arguments.missing,
        "label_map": dict(arguments.label_map or ()),
        "merge_labels": arguments.merge_labels,
        "order": _order(arguments),
        "numeric": numeric,
        "duplicates": arguments.duplicates,
        "encoding": arguments.encoding,
        "sheet": arguments.sheet,
    }
    options, has_model = arguments.option or [], bool(vars(arguments).get("model"))
    if not asks_for_several(arguments):
        found = read_votes(
            arguments.votes, option=next(iter(options), None), **settings
        )
        return _decidable({found.name: found}, numeric, has_model)
    vote_files = read_questions(arguments.votes, option=options, **settings)
    if not (arguments.all_questions or arguments.label):
        vote_files = {name: f for name, f in vote_files.items() if f.option in options}
    return _decidable(vote_files, numeric, has_model)


def read_gold(
    path: Path,
    vote_files: Mapping[str, "VoteFile"],
    arguments: argparse.Namespace,
    column: str | None = None,
) -> dict[str, "Gold"]:
    """Read a file of true labels, such as an audit sheet, for each question."""
    from ..io import read_gold as read_file

    return read_file(path, vote_files, arguments.item, arguments.encoding, column)


def read_on_cluster(arguments: argparse.Namespace) -> "FolderVotes":
    """Read one question's votes on the Dask cluster that is connected."""
    from .._utils import arg
    from ..distributed import read_folders
    from ..io import Columns, LabelRules, Request

    if asks_for_several(arguments):
        raise InputError(f"{arg('scheduler')} reads one question at a time.")
    for name in ("raters", "sheet", "keep", "numeric"):
        if getattr(arguments, name):
            raise InputError(
                f"{arg(name)} does not work with {arg('scheduler')}. Leave one out."
            )
    columns = Columns(arguments.item or (), arguments.worker, arguments.label or ())
    rules = LabelRules(
        next(iter(arguments.option or ()), None),
        arguments.missing,
        dict(arguments.label_map or ()),
        arguments.merge_labels,
        arguments.blank,
        _order(arguments),
    )
    request = Request(columns, arguments.format, arguments.encoding)
    return read_folders(arguments.votes, request, rules)
