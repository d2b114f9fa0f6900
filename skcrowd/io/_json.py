"""Parse JSON and JSON Lines, keeping numbers as they were typed."""

import json
import re
from typing import Any

from ..exceptions import InputError

MAX_DEPTH = 100

_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_GAP = re.compile(r"[\s\ufeff]*")
_TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} levels deep, which is the limit."


def _check_depth(values: list[Any]) -> None:
    for _ in range(MAX_DEPTH + 1):
        values = [
            child
            for value in values
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
    if values:
        raise InputError(_TOO_DEEP)


def parse_values(text: str) -> list[Any]:
    """Return each of the JSON values that follow one another in a text."""
    values, position = [], 0
    try:
        while (gap := _GAP.match(text, position)) and gap.end() < len(text):
            value, position = _DECODER.raw_decode(text, gap.end())
            values.append(value)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    _check_depth(values)
    return values


def parse_cell(cell: str) -> Any:
    """Return the list or object that a cell holds as JSON, or else the cell."""
    if not cell.startswith(("[", "{")):
        return cell
    # pandas saves a list of options with Python's quotes.
    for text in (cell, cell.replace("'", '"')):
        try:
            values = parse_values(text)
        except json.JSONDecodeError:
            continue
        if len(values) == 1:
            return values[0]
    return cell


def parse_records(text: str) -> list[dict[str, Any]]:
    """Return the objects of a JSON list or of JSON Lines."""
    try:
        values = parse_values(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is broken at line {error.lineno}, column {error.colno} "
            f"({error.msg}). Look there for a comment, a code fence, a stray comma or "
            "a cut-off end."
        ) from None
    records = [
        record
        for value in values
        for record in (value if isinstance(value, list) else [value])
    ]
    if not all(isinstance(record, dict) for record in records):
        raise InputError("The JSON must be a list of objects, or one object a line.")
    return records
