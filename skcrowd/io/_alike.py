"""Fit the options by which one file was read to a second, whose columns may differ."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from .._utils import as_list
from ._cells import is_filled
from ._find import detected_format
from ._formats import FORMATS
from ._formats._base import FILE_NAME, VoteTable
from ._formats._nested import OUTER_KEY
from ._names import has_columns, label_key, matching, usual_names
from ._open import PREFIXED, Opened
from ._reading import PAIR_COLUMNS, Request


def with_own_columns(reading: Request, opened: Opened) -> Request:
    """Return the options, less those that name columns which the files lack."""
    names = [*dict.fromkeys(name for file in opened.files for name in file.cells)]
    names += [FILE_NAME] if len(opened.files) > 1 else []
    own: dict[str, Any] = dict.fromkeys(["keep", "control_column", "covariates"])
    own["exclude"] = [n for n in reading.exclude if has_columns(names, n, *PREFIXED)]
    for role in ("item", "worker", "label", "raters", *PAIR_COLUMNS):
        forms = ["{}*"] if role == "raters" else PREFIXED
        if not all(
            has_columns(names, n, *forms) for n in as_list(getattr(reading, role))
        ):
            own[role] = None
    is_sheet = all(matching(names, name) for name in ("left", "right", "gold"))
    if is_sheet and not matching(names, reading.winner or "winner"):
        own |= dict.fromkeys([*PAIR_COLUMNS, "item", "worker"])
        own |= {"left": "left", "right": "right", "winner": "gold"}
    return Request.of(vars(reading), **own)


def _rater_columns(table: VoteTable, classes: Sequence[object]) -> list[str]:
    """Return the columns that hold the given classes, if each item has one row."""
    item = table.likely_item()
    if not item or not table.ids(item).is_unique:
        return []
    numbers = [label for label in classes if isinstance(label, float)]
    keys = {label_key(str(label)) for label in classes}

    def holds_classes(column: pd.Series) -> bool:
        filled = column[is_filled(column)].astype(object)
        if numbers:
            scores = pd.to_numeric(filled, errors="coerce")
            return bool(scores.between(min(numbers), max(numbers)).mean() > 0.5)
        return bool(filled.map(label_key).isin(keys).mean() > 0.5)

    return [n for n in table.names if n not in item and holds_classes(table.cells[n])]


def with_own_layout(
    table: VoteTable, questions: Sequence[str], classes: Sequence[object]
) -> Request:
    """Return the options for votes: in the layout that their columns show, if any.

    ``questions`` and ``classes`` are those of the first file.
    """
    own = table.asked
    changes: dict[str, Any] = dict.fromkeys(PAIR_COLUMNS)
    changes["numeric"] = own.numeric or any(isinstance(c, float) for c in classes)
    if OUTER_KEY in table:  # Nested JSON does not show which key is the item.
        return replace(own, **changes)
    format = detected_format(table.having(may_guess=False))
    has_items = table.likely_item()
    # A survey has a column of workers too, but none of items.
    if format and (format != "long" or has_items):
        changes["format"] = format
    elif own.format not in ("counts", "survey", "wide") and (
        raters := _rater_columns(table, [*classes, *(own.label_map or ())])
    ):
        changes |= {"format": "wide", "raters": raters, "label": ()}
    # A question may be named in the cells, and not in the header.
    is_export = format is not None and FORMATS[format].is_platform
    if questions and not own.label and (is_export or usual_names(table, "question")):
        changes["all_questions"] = True
    return replace(own, **changes)
