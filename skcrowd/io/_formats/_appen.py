"""The full report of an Appen, Figure Eight or CrowdFlower job."""

import re

import pandas as pd

from ...exceptions import InputError
from .._json import parse_cell
from .._options import cell_column
from ._base import AGGREGATED, Answers, Format, VoteTable, is_true

_NOT_ANSWERS = re.compile(r"(?i)^(_|orig_|id$)|_gold(_reason)?$")


def _lines_as_options(column: pd.Series) -> pd.Series:
    lines = {c: c.splitlines() for c in column.unique()}
    lists = {c: lines[c] for c in lines if len(lines[c]) > 1 and parse_cell(c) is c}
    return cell_column(lists.get(cell, cell) for cell in column) if lists else column


def read(table: VoteTable) -> list[Answers]:
    """Read a full report, in which answers and uploaded data look alike."""
    items = table.ids(item := table.item_names("_unit_id"))
    names = [n for n in table.names if not _NOT_ANSWERS.search(n) and n not in item]
    differing = [n for n in table.varying(names, items) if not table[n].is_note]
    likely = [n for n in names if n in differing or table.found([f"{n}_gold"])]
    questions = table.questions(likely or names)
    is_test, tainted = table.optional("_golden"), table.optional("_tainted")
    if (times := table.optional("_created_at")) is not None:  # The month comes first.
        times = times.str.replace(r"^(\d+)/(\d+)/(\d{4})", r"\3-\1-\2", regex=True)
    shared = table.rows(
        items,
        [name for name in names if name not in (*likely, *questions)],
        worker=table.workers("_worker_id"),
        record=table.cells.get("_id"),
        reason=None if tainted is None else table.constant("tainted", is_true(tainted)),
        time=times,
    )
    found = []
    for question in questions:
        rows = shared.assign(label=_lines_as_options(table.cells[question]))
        if (gold := table.gold(f"{question}_gold")) is not None:
            if is_test is not None and table.asked.control_column is None:
                gold = gold.where(is_true(is_test), "")
            rows["gold"] = _lines_as_options(gold)
        found.append(Answers(rows, question))
    return found


def detect(table: VoteTable) -> bool:
    is_full = table.has("_unit_id", "_worker_id")
    if not is_full and (table.has("_unit_state") or table.has("_trusted_judgments")):
        raise InputError(f"{AGGREGATED} Download the full report.")
    return is_full


APPEN = Format("appen", read, detect)
