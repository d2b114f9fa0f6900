"""Parse JSON and JSON Lines, keeping numbers as they were typed."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import pandas as pd

from ..exceptions import InputError
from ._cells import Table, check_size, named_table, text_array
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
# pandas saves a cell's list, tuple, set, array or dict as Python or NumPy prints it.
_TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_PYTHON_TEXTS = re.compile(rf"[\[({{]\s*+(?:(?:{_TEXT})[\s,]*+)++[\])}}]")
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null", "(": "[", ")": "]"}
_PYTHON_TOKEN = re.compile(rf"{_TEXT}|True|False|None|[()]|-?\d++(?=:)")
_PYTHON_ESCAPE = re.compile(r'\\x[0-9a-f]{2}|\\U000[0-9a-f]{5}|\\.|"')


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


def _json_escape(found: re.Match[str]) -> str:
    escape = found[0]
    if len(escape) > 2:
        return json.dumps(chr(int(escape[2:], 16)))[1:-1]
    return {"\\'": "'", '"': '\\"'}.get(escape, escape)


def _json_token(found: re.Match[str]) -> str:
    if found[0] in _PYTHON_WORDS:
        return _PYTHON_WORDS[found[0]]
    text = found[0][1:-1] if found[0][0] in "'\"" else found[0]  # or a number as a key
    return f'"{_PYTHON_ESCAPE.sub(_json_escape, text)}"'


def _in_json_spelling(cell: str) -> str:
    """Respell Python's quotes, brackets and constants. JSON is returned unchanged."""
    if "'" not in cell:
        return cell
    if _PYTHON_TEXTS.fullmatch(cell):
        cell = f"[{','.join(re.findall(_TEXT, cell))}]"
    return _PYTHON_TOKEN.sub(_json_token, cell)


def parse_cell(cell: str) -> JSONValue:
    """Return the list or object that a cell spells, or else the very same cell."""
    if not cell.startswith(("[", "{", "('")):
        return cell
    try:
        values = _parse_values(_in_json_spelling(cell))
    except json.JSONDecodeError:
        return cell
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


def records_table(records: Sequence[Record]) -> Table:
    """Return records as a table with a column for each key."""
    names = list(dict.fromkeys(key for record in records for key in record))
    check_size(len(names), len(records))
    arrays = [text_array(record.get(name) for record in records) for name in names]
    return named_table(names, arrays)


def object_cells(values: Iterable[JSONValue]) -> pd.DataFrame:
    """Return a row for each value, with a column for each key of the objects."""
    return records_table([v if isinstance(v, dict) else {} for v in values]).cells
