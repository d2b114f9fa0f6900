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
from ._sources import Data, Source, as_list, list_sources, source_of
from ._split import split_source

__all__ = [
    "UNNAMED",
    "Data",
    "JSONValue",
    "NoRowsError",
    "Record",
    "Source",
    "Table",
    "about",
    "as_list",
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
    "source_of",
    "split_source",
    "text_column",
]
