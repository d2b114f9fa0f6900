"""Parse JSON and JSON Lines, keeping numbers as they were typed."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import pandas as pd

from ..exceptions import InputError
from ._cells import Table, check_size, named_frame, text_array
from ._names import Hints, header_score

MAX_DEPTH = 100

# Only the formats know what shape to expect, and each checks for its own.
JSONValue = Any
Record = dict[str, JSONValue]

_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_GAP = re.compile(r"[\s\ufeff]*")
_TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} levels deep, which is the limit."
_PYTHON_TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_LIST = re.compile(rf"\[(?:(?:{_PYTHON_TEXT})\s*+)++\]")


def _check_depth(values: list[JSONValue]) -> None:
    for _ in range(MAX_DEPTH + 1):
        nested = (value for value in values if isinstance(value, dict | list))
        lists = (v.values() if isinstance(v, dict) else v for v in nested)
        if not (values := list(chain.from_iterable(lists))):
            return
    raise InputError(_TOO_DEEP)


def _parse_values(text: str) -> list[JSONValue]:
    values, position = [], 0
    try:
        while (gap := _GAP.match(text, position)) and gap.end() < len(text):
            value, position = _DECODER.raw_decode(text, gap.end())
            values.append(value)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    _check_depth(values)
    return values


def parse_document(text: str) -> list[JSONValue]:
    """Return the values of a JSON list or of JSON Lines."""
    try:
        values = _parse_values(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is broken at line {error.lineno}, column {error.colno} "
            f"({error.msg}). Look there for a comment, a code fence, a stray comma or "
            "a cut-off end."
        ) from None
    return [r for v in values for r in (v if isinstance(v, list) else [v])]


def _parse_python(cell: str) -> JSONValue:
    """Parse a list as pandas saves it, with Python's quotes."""
    text = cell
    if _NUMPY_LIST.fullmatch(cell):  # With no commas, Python would join the options.
        text = f"[{', '.join(re.findall(_PYTHON_TEXT, cell))}]"
    try:
        with warnings.catch_warnings():  # of stray backslashes
            warnings.filterwarnings("ignore", module="<unknown>")
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return cell
    if isinstance(value, set | tuple):
        return sorted(value, key=str)
    return value if isinstance(value, list | dict) else cell


def parse_cell(cell: str) -> JSONValue:
    """Return the list or object that a cell spells, or else the very same cell."""
    if not cell.startswith(("[", "{", "('")):
        return cell
    try:
        values = _parse_values(cell)
    except json.JSONDecodeError:
        return _parse_python(cell) if "'" in cell else cell
    return values[0] if len(values) == 1 else cell


def field_at(value: JSONValue, *path: str | int) -> JSONValue:
    """Return what some keys and positions lead to, or None if it is not there."""
    for step in path:
        parts = dict(enumerate(value)) if isinstance(value, list) else value
        value = parts.get(step) if isinstance(parts, dict) else None
    return value


def objects_in(value: JSONValue) -> list[Record]:
    """Return the objects in what should be a list of them."""
    return [v for v in value if isinstance(v, dict)] if isinstance(value, list) else []


def _names_items(value: JSONValue, hints: Hints) -> bool:
    """Tell whether an object's keys are a header, with a column of item ids."""
    keys = list(value)[:200] if isinstance(value, dict) else []
    return bool(hints.id_columns(keys)) and header_score(keys, hints) > 1


def as_records(values: list[JSONValue], hints: Hints) -> list[Record]:
    """Return a document's records, even if one object holds them or their columns."""
    if not all(isinstance(value, dict) for value in values):
        raise InputError("The JSON must be a list of objects, or one object a line.")
    if len(values) != 1:
        return values
    columns, parts = values[0], list(values[0].values())
    if not parts or not all(isinstance(part, dict | list) for part in parts):
        return values
    lists = [part for part in parts if isinstance(part, list)]
    for records in [parts, *lists] if len(lists) == 1 else [parts]:
        is_table = all(isinstance(record, dict) for record in records)
        if records and is_table and _names_items(records[0], hints):
            return records
    if not _names_items(columns, hints):
        return values
    rows: dict[str, Record] = {}
    for name, column in columns.items():
        cells = column.items() if isinstance(column, dict) else enumerate(column)
        for row, cell in cells:
            rows.setdefault(str(row), {})[name] = cell
    return list(rows.values())


def records_table(records: Sequence[Record], trim: bool = True) -> Table:
    """Return records as a table with a column for each key."""
    names = list(dict.fromkeys(key for record in records for key in record))
    check_size(len(names), len(records))
    arrays = [text_array(record.get(name) for record in records) for name in names]
    return Table(named_frame(names, arrays, () if trim else names))


def object_cells(values: Iterable[JSONValue]) -> pd.DataFrame:
    """Return a row for each value, with a column for each key of the objects."""
    return records_table([v if isinstance(v, dict) else {} for v in values]).cells
