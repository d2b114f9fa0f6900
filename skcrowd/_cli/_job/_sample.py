"""The work of ``skcrowd sample``."""

from argparse import Namespace
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..._utils import confidence_level, counted, percent_up, warn
from ...bounds import audit_error_bound, draw_audit_sample, gold_needed
from ...io import VoteFile, id_texts, read_feature_cells, usual_names, write_table
from .. import _reading
from .._console import Console
from ._outputs import (
    check_files,
    check_no_work_is_lost,
    drop_down,
    is_by_question,
    stack,
    with_kept,
)

_DEFAULT_SIZE = 100


def _items(arguments: Namespace, files: Mapping[str, VoteFile]) -> pd.DataFrame:
    """Return what the sheet may show of every item, by the text of its id."""
    parts = [file.item_data.set_axis(id_texts(file)) for file in files.values()]
    items = pd.concat(parts)
    items = items[~items.index.duplicated()]
    if arguments.features:
        cells = read_feature_cells(
            arguments.features, arguments.item, arguments.encoding
        )
        hidden = {*usual_names(cells, "gold"), *usual_names(cells, "label"), *items}
        words = [
            name
            for name, column in cells.head(100).items()
            if name not in hidden and column.str.contains(r"\w\s+\w|://").mean() > 0.5
        ]
        items = items.join(cells[words], how="outer")
    return items


def sample(arguments: Namespace, console: Console) -> None:
    """Draw the same items for every question, and write a row for each answer due."""
    check_files(arguments)
    check_no_work_is_lost(arguments.output, "gold")
    with console.step("Reading the votes"):
        files = _reading.read(arguments, keep=["@text"])
        items = _items(arguments, files)
    size = arguments.size or _DEFAULT_SIZE
    if arguments.margin:
        size = gold_needed(arguments.margin, delta=arguments.delta)
    if size > len(items):
        warn(
            f"There are only {counted(len(items), 'item')}, so the sheet has them all."
        )
        size = len(items)
    drawn = items.iloc[draw_audit_sample(items, size, random_state=arguments.seed)]

    sheets = {}
    for name, file in files.items():
        own = drawn if arguments.features else drawn[drawn.index.isin(id_texts(file))]
        sheets[name] = with_kept(pd.DataFrame({"item": own.index, "gold": None}), own)
    by_question = is_by_question(arguments, len(files))
    sheet = stack(sheets, by_question)
    # An item's questions stand together, so that its text is read once.
    sheet = sheet.iloc[
        np.argsort(drawn.index.get_indexer(sheet["item"]), kind="stable")
    ]
    classes: dict[str, list[object]] = {
        name: [] if arguments.numeric else file.votes.classes.tolist()
        for name, file in files.items()
    }
    choices = drop_down("gold", classes, by_question)
    write_table(sheet, arguments.output, sheet="audit", choices=choices)

    best = audit_error_bound([0] * size, [0] * size, delta=arguments.delta).upper
    console.say(
        f"Drew {size:,} of {counted(len(items), 'item')} at random.",
        "Fill in the column 'gold' on every row, and pass the file as --gold. A row "
        "left blank counts as wrong.",
        "If no label proves wrong, that certifies an error of at most "
        f"{percent_up(best)} with {confidence_level(arguments.delta)} confidence.",
    )
    if drawn.columns.empty:
        console.say("To show each item's text or link, name its column with --keep.")
    console.say_warnings()
