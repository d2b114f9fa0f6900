"""The full report of an Appen, Figure Eight or CrowdFlower job."""

import re

import pandas as pd

from ...exceptions import InputError
from .._files import constant, parse_cell
from .._names import matching
from .._ticks import cell_column
from ._base import (
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_cells,
    is_true,
    item_ids,
    item_names,
    kept_cells,
    optional,
    own_names,
    pick_questions,
    worker_ids,
)
from ._guess import is_note, varying

_NOT_ANSWERS = re.compile(r"(?i)^(_|orig_|id$)|_gold(_reason)?$")


def _lines_as_ticks(column: pd.Series) -> pd.Series:
    lists = {
        cell: cell.splitlines()
        for cell in column.unique()
        if len(cell.splitlines()) > 1 and parse_cell(cell) is cell
    }
    return cell_column(lists.get(cell, cell) for cell in column) if lists else column


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read a full report, in which answers and uploaded data look alike."""
    item = item_names(cells, columns.item, "_unit_id")
    items = item_ids(cells, item)
    names = [
        n for n in own_names(cells) if not _NOT_ANSWERS.search(n) and n not in item
    ]
    differing = varying(cells, names, items)
    likely = [
        name
        for name in names
        if (name in differing and not is_note(name, cells[name]))
        or matching(cells, f"{name}_gold")
    ]
    questions = pick_questions(cells, likely or names, columns)
    data = [name for name in names if name not in (*likely, *questions)]
    kept = kept_cells(cells, columns, items, data)
    is_test, tainted = optional(cells, "_golden"), optional(cells, "_tainted")
    if tainted is not None:
        tainted = constant("tainted", len(cells)).where(is_true(tainted), "")
    times = optional(cells, "_created_at")
    if times is not None:  # The month comes first.
        times = times.str.replace(r"^(\d+)/(\d+)/(\d{4})", r"\3-\1-\2", regex=True)
    found = []
    for question in questions:
        gold = gold_cells(cells, columns, f"{question}_gold")
        if gold is not None and is_test is not None and columns.gold is None:
            gold = gold.where(is_true(is_test), "")
        rows = answer_rows(
            kept,
            item=items,
            worker=worker_ids(cells, columns, "_worker_id"),
            label=_lines_as_ticks(cells[question]),
            gold=None if gold is None else _lines_as_ticks(gold),
            record=cells.get("_id"),
            reason=tainted,
            time=times,
        )
        found.append(Answers(rows, question))
    return found


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether a table has Appen's columns."""
    names = set(map(str.casefold, cells))
    if {"_unit_id", "_worker_id"} <= names:
        return True
    if names & {"_unit_state", "_trusted_judgments"}:
        raise InputError(
            "This report is already aggregated, so it does not say who voted what. "
            "Download the full report."
        )
    return False


FORMAT = Format("appen", read, detect)
