"""The assignments of a Toloka pool."""

import pandas as pd

from ...exceptions import InputError
from .._names import matching, starting, usual_names
from ._base import (
    NO_WORKER,
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_cells,
    item_ids,
    item_names,
    kept_cells,
    optional,
    pick_questions,
    reason_in,
    worker_ids,
)

_INPUT, _OUTPUT = "INPUT:", "OUTPUT:"
_TASK, _WORKER = "ASSIGNMENT:task_id", "ASSIGNMENT:worker_id"


def _refuse_aggregated(cells: pd.DataFrame) -> None:
    if starting(cells, "CONFIDENCE") and not matching(cells, _WORKER):
        raise InputError(
            "This report is already aggregated, so it does not say who voted what. "
            "Download the pool's assignments."
        )


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read a pool's assignments."""
    if columns.worker is None:
        _refuse_aggregated(cells)
    inputs = starting(cells, _INPUT)
    if columns.item or not inputs or matching(cells, _TASK):
        items = item_ids(cells, item_names(cells, columns.item, _TASK, _INPUT))
    else:
        items = item_ids(cells, inputs)
    kept = kept_cells(cells, columns, items, inputs, _INPUT)
    found = []
    for name in pick_questions(cells, starting(cells, _OUTPUT), columns, _OUTPUT):
        question = name.split(":", 1)[-1]
        rows = answer_rows(
            kept,
            item=items,
            worker=worker_ids(cells, columns, _WORKER),
            label=cells[name],
            gold=gold_cells(cells, columns, f"GOLDEN:{question}"),
            record=optional(cells, "ASSIGNMENT:assignment_id"),
            reason=reason_in(optional(cells, "ASSIGNMENT:status")),
            time=optional(cells, "ASSIGNMENT:submitted", "ASSIGNMENT:started"),
        )
        found.append(Answers(rows, question))
    return found


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether a table has Toloka's columns."""
    if not starting(cells, _OUTPUT):
        return False
    _refuse_aggregated(cells)
    if _WORKER.casefold() in map(str.casefold, cells):
        return True
    is_anonymous = columns.worker in (None, NO_WORKER) and not columns.raters
    return (
        is_anonymous
        and bool(starting(cells, _INPUT))
        and not usual_names(cells, "worker")
    )


FORMAT = Format("toloka", read, detect)
