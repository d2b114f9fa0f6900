"""Read a file by what it holds, whatever its name."""

import re
from dataclasses import replace

import pyarrow as pa

from ..._utils import about, quoted
from ...exceptions import InputError
from .._cells import BLANKS, NoRowsError, Table
from .._json import Record, as_records, parse_document, records_table
from .._names import Hints
from ._csv import find_header, parse_columns
from ._eval_log import read_eval_log
from ._frames import read_frame
from ._parquet import read_parquet
from ._sheet import tidy_sheet
from ._sources import (
    MAX_UNPACKED_BYTES,
    PARQUET_MARK,
    ZIP_MARK,
    Data,
    Source,
    source_of,
)
from ._tagged import brat_record, check_not_foreign, conll_records, is_conll
from ._text import as_utf8
from ._workbook import read_workbook

_OLD_EXCEL_MARK = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r'((//|```)[^\r\n]*+\s*+)*+(\{\s*["\'}]|\[\s*[][{"\d])')
_BLANK_TEXT = re.compile(rb'[\s\0,;|"]*+')


def _start(text: bytes) -> str:
    return text[:4096].decode(errors="ignore").lstrip(BLANKS)


def is_json(text: bytes) -> bool:
    """Tell whether a text begins as JSON does."""
    return bool(_JSON_START.match(_start(text)))


def _brat_document(source: Source, data: bytes, encoding: str | None) -> Record:
    beside = replace(source, path=source.path.with_suffix(".txt"))
    try:
        annotations, text = (
            as_utf8(d or b"\n", encoding).decode() for d in (data, beside.read())
        )
    except FileNotFoundError:
        raise InputError(
            f"Put its text, {quoted(beside.path.name)}, beside it."
        ) from None
    return brat_record(source.path.stem, annotations, text)


def read_content(
    source: Source, hints: Hints, encoding: str | None
) -> Table | list[Record]:
    """Return a file's table or, for JSON, its records as they are nested."""
    if source.frame is not None:
        return read_frame(source.frame, hints)
    if source.row_groups is not None:
        with pa.OSFile(str(source.path)) as file:
            return read_parquet(file, hints, source.row_groups)
    data = source.read()
    if source.path.suffix.lower() == ".ann":
        return [_brat_document(source, data, encoding)]
    if data.startswith(PARQUET_MARK):
        return read_parquet(pa.BufferReader(data), hints)
    if data.startswith(ZIP_MARK):
        if log := read_eval_log(data, MAX_UNPACKED_BYTES):
            return [log]
        return read_workbook(data, source.sheet, hints)
    if data.startswith(_OLD_EXCEL_MARK):
        raise InputError("This is an old or password-protected Excel file. Use .xlsx.")
    # A letter in UTF-16 or UTF-32 may end in up to three zero bytes.
    data = data if not data or data.endswith(bytes(4)) else as_utf8(data, encoding)
    if data[-64:].rstrip().endswith(b"\0"):
        raise InputError(
            "The file is damaged: it ends in NUL bytes, as a crash or a broken "
            "download leaves it, so rows may be missing. Save or download it again."
        )
    if _BLANK_TEXT.fullmatch(data):
        raise NoRowsError("The file is empty.")
    start = _start(data)
    check_not_foreign(start)
    if re.match(r"(?i)<(!doctype|html|\?xml)", start):
        raise InputError("This is a web page or XML. Download the data as CSV or JSON.")
    if is_json(data):
        return as_records(parse_document(data.decode()), hints)
    is_named = source.path.suffix.lower() in (".conll", ".iob", ".iob2", ".bio")
    if is_named or is_conll(start + "\n" * (len(data) <= 4096)):
        return conll_records(data.decode())
    header = find_header(data, hints)
    columns = parse_columns(data, header)
    del data
    return tidy_sheet(header.rows, columns, hints, has_end=source.has_end)


def read_table(path: Data, hints: Hints, encoding: str | None = None) -> Table:
    """Read one file or data frame as a table."""
    with about((source := source_of(path)).name):
        content = read_content(source, hints, encoding)
        table = content if isinstance(content, Table) else records_table(content)
        if table.cells.empty:
            raise NoRowsError("The table has no rows of data.")
    return table
