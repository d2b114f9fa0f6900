"""Prodigy's JSON Lines, as ``db-out`` writes them."""

from dataclasses import replace

import pandas as pd

from ..._utils import arg, counted, quoted, warn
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
from ._guess import varying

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


def _is_choice(cells: pd.DataFrame) -> bool:
    """Tell tasks with options from those that are answered yes or no."""
    if "options" not in cells:
        return "accept" in cells and not cells["accept"].isin(["", "[]"]).all()
    if n_others := int((~is_filled(cells["options"])).sum()):
        warn(f"Only choices are read, and not {counted(n_others, 'task')} with none.")
    return True


def _has_drawn_spans(cells: pd.DataFrame) -> bool:
    """Tell whether the workers marked spans or regions, and judged no given ones."""
    views = "".join(cells["_view_id"].unique()) if "_view_id" in cells else ""
    return "manual" in views or ("blocks" in views and "spans" in cells)


def _items(
    cells: pd.DataFrame, columns: Columns, is_choice: bool, question: str | None
) -> pd.Series:
    """Return the inputs, each with its label or task where it is asked several."""
    item = item_names(cells, columns.item, "_input_hash")
    if "label" in cells and "label" not in item:
        is_asked_twice = varying(cells, ["label"], item_ids(cells, item))
        if is_asked_twice or not (is_choice or question):
            item.append("label")
    judges_spans = not is_choice and {"spans", "_task_hash"} <= set(cells)
    if judges_spans and not columns.item and not _has_drawn_spans(cells):
        item = ["_task_hash"]
    return item_ids(cells, item)


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read choices by their options' ids, and other tasks as accept or reject."""
    if "answer" not in cells:
        raise InputError(
            "No task has an 'answer', so these are not Prodigy's annotations."
        )
    answers, is_choice = cells["answer"].str.lower(), _is_choice(cells)
    question = None
    if not is_choice and "label" in cells:
        asked = [label for label in cells["label"].unique() if label]
        if columns.labels or (columns.every_question and len(asked) > 1):
            found = []
            for label in columns.labels or asked:
                own = cells[cells["label"] == named_column(asked, label, "label")]
                found += read(own.reset_index(drop=True), replace(columns, labels=()))
            return found
        question = asked[0] if len(asked) == 1 else None
    elif list(columns.labels) not in ([], ["accept" if is_choice else "answer"]):
        raise InputError(f"These tasks ask one question. Leave {arg('label')} out.")
    elif not is_choice and _has_drawn_spans(cells):
        raise InputError("The answers are spans or regions, not classes.")
    items = _items(cells, columns, is_choice, question)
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
    if not {"_input_hash", "answer"} <= set(cells):
        return False
    if list(columns.labels) == ["accept"] and "accept" in cells:
        # As a plain table, it would count what was ticked and then rejected.
        is_ticked = ~cells["accept"].isin(["", "[]"])
        return bool((is_ticked & cells["answer"].isin(["reject", "ignore"])).any())
    return not columns.name_a_column(cells)


FORMAT = Format("prodigy", read, detect, flatten)
