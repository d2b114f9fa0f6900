"""Doccano's export: a file for each member of a project."""

import re
from pathlib import PurePath

import pandas as pd

from ..._utils import arg
from ...exceptions import InputError
from .._files import JSONValue, Record, Source, constant, parse_cell
from .._names import usual_names
from .._ticks import cell_column
from ._base import (
    FILE_NAME,
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_cells,
    item_ids,
    item_names,
    kept_cells,
    own_names,
    pick_questions,
    worker_ids,
)

_MEMBER = "@member"
_LABELS = ("cats", "label", "categories")


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record for each user of version 1.2, which wrote a single file."""
    lists = [record.get("annotations") for record in records]
    if not all(isinstance(found, list) for found in lists) or not any(lists):
        return None
    flat = []
    for record in records:
        ticks: dict[str, list[JSONValue]] = {}
        for found in record["annotations"]:
            if not isinstance(found, dict) or not {"label", "user"} <= found.keys():
                return None
            is_span = "start_offset" in found
            ticks.setdefault(str(found["user"]), []).append(
                [found["label"]] if is_span else found["label"]
            )
        data = {key: value for key, value in record.items() if key != "annotations"}
        flat += [data | {_MEMBER: user, "label": ticks[user]} for user in ticks]
        if not ticks:
            flat.append(data | {_MEMBER: ""})
    return flat


def _ticks(cell: str) -> list[JSONValue] | str:
    """Return a cell's labels. Having none cannot be told from not being seen."""
    value = parse_cell(cell)
    if value is cell:  # The CSV joins labels with #, which may also end one, as in C#.
        parts = re.split("#(?!#|$)", cell)
        return parts if len(parts) > 1 and all(parts) else cell
    if not isinstance(value, list) or any(isinstance(v, list | dict) for v in value):
        raise InputError("The labels are spans or regions, not classes.")
    return value or ""


def _members(cells: pd.DataFrame) -> pd.Series:
    names = {path: PurePath(path).stem for path in cells[FILE_NAME].unique()}
    if set(names.values()) == {"all"}:
        raise InputError(
            "The project shares its annotations, so the export does not say who voted "
            "what. Only a project that does not share them has a file for each member."
        )
    return cells[FILE_NAME].map(names).astype(cells[FILE_NAME].dtype)


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read the members' files, each named after its worker."""
    items = item_ids(cells, item_names(cells, columns.item, "id"))
    if columns.worker is not None or _MEMBER in cells:
        workers = worker_ids(cells, columns, _MEMBER)
    else:
        workers = _members(cells)
    names = [name for name in _LABELS if name in cells][:1]
    if not names and not columns.labels:
        raise InputError(f"Found no column 'label' or 'cats'. Pass {arg('label')}.")
    data = [n for n in own_names(cells) if n not in (*_LABELS, "id", "Comments")]
    kept = kept_cells(cells, columns, items, data)
    found = []
    for name in pick_questions(cells, names, columns):
        labels = cell_column(map(_ticks, cells[name]))
        # A member who did nothing has a file too, and has not said no to everything.
        has_worked = labels.map(bool).groupby(cells[FILE_NAME]).transform("any")
        rows = answer_rows(
            kept,
            item=items,
            worker=workers,
            label=labels,
            gold=gold_cells(cells, columns),
            reason=constant("no label", len(cells)).mask(has_worked, ""),
        )
        found.append(Answers(rows, name if columns.labels else None))
    return found


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether a table has Doccano's keys, and no other worker."""
    if _MEMBER in cells:
        return True
    has_own = {"id", "Comments"} <= set(cells) and not set(cells).isdisjoint(_LABELS)
    has_workers = usual_names(cells, "worker") or usual_names(cells, "raters")
    return has_own and not (columns.worker or columns.raters or has_workers)


FORMAT = Format("doccano", read, detect, flatten)
