"""From bytes to cells: files of any kind, as tables of text or as JSON values."""

from ._cells import (
    UNNAMED,
    NoRowsError,
    Table,
    about,
    as_text,
    check_size,
    constant,
    is_filled,
    matches,
    text_column,
)
from ._content import read_content, read_table
from ._json import JSONValue, Record, parse_cell, records_table
from ._sources import Source, list_sources
from ._split import split_source

__all__ = [
    "UNNAMED",
    "JSONValue",
    "NoRowsError",
    "Record",
    "Source",
    "Table",
    "about",
    "as_text",
    "check_size",
    "constant",
    "is_filled",
    "list_sources",
    "matches",
    "parse_cell",
    "read_content",
    "read_table",
    "records_table",
    "split_source",
    "text_column",
]
