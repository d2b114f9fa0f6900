"""Doccano's export: a file for each member of a project."""

import re
from pathlib import PurePath

import pandas as pd

from ..._utils import arg
from ...exceptions import InputError
from .._cells import is_filled
from .._files._sources import Source
from .._json import JSONValue, Record, parse_cell
from .._names import usual_names
from .._options import cell_column
from . import _marks
from ._base import FILE_NAME, Answers, Format, MarkReader, VoteTable
from ._marks import CLASSES, entries, entry_mark

_MEMBER = "@member"
_LABELS = ("cats", "label", "categories")
_MARKS = ("label", "labels", "entities", "bbox", "segmentation", "annotations")
UNMARKED = "no mark, so perhaps not seen"


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record for each user of version 1.2, which wrote a single file."""
    lists = [record.get("annotations") for record in records]
    if not all(isinstance(found, list) for found in lists) or not any(lists):
        return None
    flat = []
    for record in records:
        given: dict[str, list[JSONValue]] = {}
        for found in record["annotations"]:
            if not isinstance(found, dict) or not {"label", "user"} <= found.keys():
                return None
            label = found if "start_offset" in found else found["label"]
            given.setdefault(str(found["user"]), []).append(label)
        data = {key: value for key, value in record.items() if key != "annotations"}
        flat += [data | {_MEMBER: u, "label": given.get(u)} for u in given or [""]]
    return flat


def _labels(cell: str) -> list[JSONValue] | str:
    """Return a cell's labels. Having none cannot be told from not being seen."""
    value = parse_cell(cell)
    if value is cell:  # The CSV joins labels with #, which may also end one, as in C#.
        parts = re.split("#(?!#|$)", cell)
        return parts if len(parts) > 1 and all(parts) else cell
    if not isinstance(value, list) or any(isinstance(v, list | dict) for v in value):
        raise InputError("The labels are spans or regions, not classes.")
    return value or ""


def _worker_columns(table: VoteTable, items: pd.Series) -> list[str]:
    # A column "user" that is the same in every member's file came with the upload.
    return table.varying(usual_names(table, "worker"), items)


def _members(table: VoteTable, items: pd.Series) -> pd.Series | None:
    if table.asked.worker is not None or _MEMBER in table:
        return table.workers(_MEMBER)
    if added := _worker_columns(table, items):
        return table.cells[added[0]]
    files = table.cells[FILE_NAME]
    names = {path: PurePath(path).stem for path in files.unique()}
    if set(names.values()) == {"all"}:
        raise InputError(
            "The project shares its annotations, so the export does not say who voted "
            "what. Only a project that does not share them has a file for each member."
        )
    return files.map(names).astype(files.dtype)


def read(table: VoteTable) -> list[Answers]:
    """Read the members' files, each named after its worker."""
    cells, items = table.cells, table.ids(table.item_names("id"))
    names = [name for name in _LABELS if name in cells][:1]
    if not names and not table.asked.label:
        raise InputError(f"Found no column 'label' or 'cats'. Pass {arg('label')}.")
    data = [n for n in table.names if n not in (*_LABELS, "id", "Comments")]
    shared = table.rows(items, data, worker=_members(table, items))
    found = []
    for name in table.questions(names):
        labels = cell_column(map(_labels, cells[name]))
        # A member who did nothing has a file too, and has not said no to everything.
        has_worked = labels.map(bool).groupby(cells[FILE_NAME]).transform("any")
        reason = table.constant("no label", ~has_worked)
        rows = shared.assign(label=labels, reason=reason)
        found.append(Answers(rows, name if table.asked.label else None))
    return found


def _mark_cells(table: VoteTable) -> pd.Series:
    """Return each row's first list of marks. A later one came with the upload."""
    found = table.constant("")
    # A project with relations writes "entities", and there "label" came with it.
    for name in ["entities"] if table.has("entities", "relations") else _MARKS:
        found = found.where(is_filled(found), table.text(name))
    return found


def _marks_prevail(table: VoteTable) -> bool:
    """Tell whether the first answer is a mark, and no other column holds classes."""
    cells = _mark_cells(table)
    first = cells[~cells.isin(["", "[]"])].head(1)
    is_mark = any(
        entry_mark(e).kind != CLASSES for cell in first for e in entries(cell)
    )
    return is_mark and not {"cats", "categories"} & {*table}


def read_marks(table: VoteTable) -> Answers:
    """Read the members' marks. An example with none may not have been seen."""
    items, is_text = table.ids(table.item_names("id")), table.asked.kind == "text"
    lists = map(entries, _mark_cells(table))
    marks = _marks.mark_column([entry_mark(e, is_text) for e in own] for own in lists)
    reason = table.constant("")
    if _MEMBER in table:
        reason = table.constant(_marks.NOT_ANNOTATED, table.cells[_MEMBER] == "")
    elif table.asked.blank != "no" and not _worker_columns(table, items):
        reason = table.constant(UNMARKED, ~marks.map(bool))
    rows = table.rows(
        items, [], worker=_members(table, items), label=marks, reason=reason
    )
    return Answers(
        rows, data={name: name for name in table.names if name not in _MARKS}
    )


def _lists_marks(table: VoteTable) -> bool:
    """Tell whether a table has Doccano's keys, or those of a file for its import."""
    has_lists = (table[name].share(r"\[.*") == 1 for name in _MARKS if name in table)
    return "id" in table and ("Comments" in table or any(has_lists))


def detect(table: VoteTable) -> bool:
    """Tell whether a table has Doccano's keys, and is one member's work."""
    has_own = {"id", "Comments"} <= {*table} and not {*table}.isdisjoint(_LABELS)
    if not has_own or table.asked.worker or table.asked.raters:
        return _MEMBER in table
    if _MEMBER in table or not (usual_names(table, "worker") or table.raters):
        return True
    # Uploaded metadata may have any name, but a member's file has each example once.
    shown = table.found(["text", "filename"])
    is_listed = table["Comments"].share(r"\[.*\]") == 1
    is_once = all(table[name].is_unique for name in usual_names(table, "item"))
    return table["id"].is_unique and (is_listed or (bool(shown) and is_once))


DOCCANO = Format(
    "doccano",
    read,
    detect,
    flatten,
    marks=MarkReader(_lists_marks, _marks_prevail, read_marks),
)
