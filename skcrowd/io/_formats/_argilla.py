"""Argilla's records: nested or flat (2.x), or a feedback dataset (1.x)."""

from itertools import zip_longest

import pandas as pd

from ..._utils import warn
from ...exceptions import InputError
from .._cells import is_filled, text_column
from .._json import JSONValue, Record, field_at, object_cells, objects_in, parse_cell
from .._options import cell_column
from ._base import Answers, Format, VoteTable, reason_in

_FLAT = ".responses"
_KEYS = ("value", "user_id", "status")
_OWN_FIELDS = ("id", "external_id", "status", "responses", "vectors", "_server_id")

# For each question, each record's responses.
Responses = dict[str, list[list[Record]]]


def _as_responses(value: JSONValue) -> list[Record]:
    """Return a list of responses, given one or an object of parallel lists."""
    if isinstance(value, dict):
        lists = [v if isinstance(v := value.get(key), list) else [] for key in _KEYS]
        return [dict(zip(_KEYS, row, strict=True)) for row in zip_longest(*lists)]
    return objects_in(value)


def _parsed(cell: str) -> JSONValue:
    if (value := parse_cell(cell)) is cell and cell.startswith(("[", "{")):
        raise InputError(
            "Some responses were saved as NumPy prints them, or are cut short. Use "
            "the JSON or Parquet export itself."
        )
    return value


def _holds_responses(column: pd.Series) -> bool:
    cells = column[column.str.contains("user_id", regex=False)].head(1)
    return any(c.startswith(("[{", "{")) and "value" in c for c in cells)


def _responses(cells: pd.DataFrame) -> Responses:
    if flat := [name for name in cells if name.endswith(_FLAT)]:
        found = {}
        for name in flat:
            parts = zip(_KEYS, (name, f"{name}.users", f"{name}.status"), strict=True)
            lists = {key: cells[part] for key, part in parts if part in cells}
            found[name.removesuffix(_FLAT)] = [
                _as_responses(dict(zip(lists, map(_parsed, row), strict=True)))
                for row in zip(*lists.values(), strict=True)
            ]
        return found
    if "responses" in cells and "fields" in cells:
        records = [*map(parse_cell, cells["responses"])]
        names = dict.fromkeys(name for record in objects_in(records) for name in record)
        return {n: [_as_responses(field_at(r, n)) for r in records] for n in names}
    asked = [name for name in cells if _holds_responses(cells[name])]
    return {n: [_as_responses(_parsed(cell)) for cell in cells[n]] for n in asked}


def _is_class(value: JSONValue) -> bool:
    """Tell labels and ratings from rankings and spans."""
    entries = value if isinstance(value, list) else [value]
    return not any(isinstance(entry, dict | list) for entry in entries)


def _with_fields(cells: pd.DataFrame) -> pd.DataFrame:
    """Give a column to each of the nested layout's fields and metadata."""
    for name in {"fields", "metadata"} & set(cells):
        inner = object_cells(map(parse_cell, cells[name]))
        cells = pd.DataFrame({**inner, **cells.drop(columns=name)})
    return cells


def read(table: VoteTable) -> list[Answers]:
    """Read the responses that were submitted; suggestions are a model's."""
    cells, asked = table.cells, table.asked
    questions = {
        name: records
        for name, records in _responses(cells).items()
        if all(_is_class(r.get("value")) for record in records for r in record)
    }
    if not questions:
        raise InputError("No record has a response to a label or rating question.")
    # A record with no response keeps a row, so that it stays an item.
    given = {
        name: [response for record in records for response in record or [{}]]
        for name, records in questions.items()
    }
    columns = {name: cell_column(r.get("value") for r in given[name]) for name in given}
    values = pd.DataFrame(columns).fillna("")
    table = table.having(_with_fields(cells))
    ids = [n for n in ("external_id", "id") if n in cells and is_filled(cells[n]).all()]
    data = [n for n in table.names if "suggestion" not in n and _FLAT not in n]
    shared = table.rows(
        table.ids(table.item_names() or ids[:1]),
        [name for name in data if name not in _OWN_FIELDS],
        worker=None if asked.worker is None else table.workers(),
    )
    found: list[Answers] = []
    for name in table.having(values).questions(list(values)):
        sizes = [len(record) or 1 for record in questions[name]]
        rows = shared.loc[shared.index.repeat(sizes)].reset_index(drop=True)
        status = text_column(response.get("status") for response in given[name])
        if not found and not is_filled(status).any():
            warn(
                "This export does not tell drafts from submitted responses, so all are "
                "read as votes. Export with flatten=True to keep them apart."
            )
        users = text_column(r.get("user_id") for r in given[name]).replace("None", "")
        if asked.worker is None and is_filled(users).any():
            rows["worker"] = users
        rows = rows.assign(label=values[name][: len(rows)], reason=reason_in(status))
        found.append(Answers(rows, name))
    return found


def detect(table: VoteTable) -> bool:
    """Tell whether a table has one of Argilla's layouts."""
    cells = table.cells
    if any(f"{name}.users" in cells for name in cells if name.endswith(_FLAT)):
        return True
    if {"responses", "fields"} <= set(cells):
        return _holds_responses(cells["responses"])
    is_feedback = any(n == "external_id" or n.endswith("-suggestion") for n in cells)
    return is_feedback and any(_holds_responses(cells[name]) for name in cells)


ARGILLA = Format("argilla", read, detect)
