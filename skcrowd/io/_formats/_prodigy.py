"""Prodigy's JSON Lines, as ``db-out`` writes them."""

from dataclasses import replace

import pandas as pd

from ..._utils import arg, quoted, warn
from ...exceptions import InputError
from .._files import Record, Source, constant, is_filled, matches, parse_cell
from .._names import named_column
from .._ticks import cell_column
from ._base import (
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_cells,
    item_ids,
    item_names,
    kept_cells,
    optional,
    own_names,
    worker_ids,
)

_OWN_FIELDS = ("options", "accept", "answer", "label", "config", "tokens", "spans")
_SESSION_OF_NOBODY = r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d"


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Replace each reviewed task by the annotations that the reviewer saw."""
    if not any({"_input_hash", "versions"} <= record.keys() for record in records):
        return None
    flat = []
    for record in records:
        versions = record.get("versions")
        if not isinstance(versions, list):
            flat.append(record)
            continue
        flat += [
            {
                **version,
                "_annotator_id": session,
                "_input_hash": record.get("_input_hash"),
            }
            for version in versions
            if isinstance(version, dict)
            for session in version.get("sessions") or [version.get("_session_id")]
        ]
    return flat


def _choices(cells: pd.DataFrame) -> pd.Series:
    """Return the options ticked; ticking none is an answer only in a multi-select."""
    none = constant("", len(cells))
    ticks = cell_column(map(parse_cell, cells.get("accept", none)))
    is_multiple = cells.get("config", none).str.contains("multiple", regex=False)
    may_be_empty = is_multiple | any(isinstance(t, tuple) and len(t) > 1 for t in ticks)
    return ticks.where(may_be_empty | ticks.map(bool), "")


def _workers(cells: pd.DataFrame, columns: Columns) -> pd.Series | None:
    workers = worker_ids(cells, columns, "_annotator_id", "_session_id")
    if workers is None or columns.worker is not None:
        return workers
    workers = workers.where(is_filled(workers), cells.get("_session_id", ""))
    if not is_filled(workers).any():
        return None
    if (unnamed := matches(workers, _SESSION_OF_NOBODY)).any():
        warn(
            f"Sessions such as {quoted(workers[unnamed].iloc[0])} have no name, so one "
            "person may count as several workers."
        )
    return workers


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read choices by their options' ids, and other tasks as accept or reject."""
    if "answer" not in cells:
        raise InputError(
            "No task has an 'answer', so these are not Prodigy's annotations."
        )
    answers = cells["answer"].str.lower()
    is_choice = "options" in cells or "accept" in cells
    question = None
    if not is_choice and "label" in cells:
        asked = [label for label in cells["label"].unique() if label]
        if columns.labels or (columns.every_question and len(asked) > 1):
            return [
                answer
                for label in columns.labels or asked
                for answer in read(
                    cells[
                        cells["label"] == named_column(asked, label, "label")
                    ].reset_index(drop=True),
                    replace(columns, labels=()),
                )
            ]
        question = asked[0] if len(asked) == 1 else None
    elif list(columns.labels) not in ([], ["accept" if is_choice else "answer"]):
        raise InputError(f"These tasks ask one question. Leave {arg('label')} out.")
    elif not is_choice and "manual" in "".join(cells.get("_view_id", answers).unique()):
        raise InputError("The answers are spans or regions, not classes.")
    item = item_names(cells, columns.item, "_input_hash")
    if not is_choice and question is None and "label" in cells and "label" not in item:
        item.append("label")
    items = item_ids(cells, item)
    reasons = {"ignore": "skipped"} | ({"reject": "rejected"} if is_choice else {})
    data = [n for n in own_names(cells) if n not in _OWN_FIELDS and n[0] != "_"]
    rows = answer_rows(
        kept_cells(cells, columns, items, data),
        item=items,
        worker=_workers(cells, columns),
        label=_choices(cells) if is_choice else answers,
        gold=gold_cells(cells, columns),
        reason=answers.map(lambda answer: reasons.get(answer, "")),
        time=optional(cells, "_timestamp"),
    )
    return [Answers(rows, question)]


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether a table has Prodigy's keys, and the user names no other column."""
    return {"_input_hash", "answer"} <= set(cells) and not columns.name_a_column(cells)


FORMAT = Format("prodigy", read, detect, flatten)
