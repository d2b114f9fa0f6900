"""Look at the names in a file without reading it all."""

import io
import os
import re
from contextlib import closing, suppress

import pyarrow as pa

from .._names import HEADER_SEARCH_ROWS
from ._content import is_json
from ._sources import _PACKINGS, PARQUET_MARK, ZIP_MARK, Source

_HEAD_BYTES = 1 << 17  # a judge's record can quote long answers


def _head(source: Source) -> bytes:
    with source._open() as file:
        for mark, (_, unpack) in _PACKINGS.items():
            if re.match(mark, file.peek(10)):
                return unpack(file).read(_HEAD_BYTES)
        return file.read(_HEAD_BYTES)


def _sheet_rows(source: Source, wanted: str | None) -> list[list[str]]:
    import openpyxl

    with closing(openpyxl.load_workbook(io.BytesIO(source.read()), True)) as book:
        return [
            [str(cell) for cell in row if cell is not None]
            for sheet in book.worksheets
            if sheet.title == wanted or (not wanted and sheet.sheet_state == "visible")
            for row in sheet.iter_rows(1, HEADER_SEARCH_ROWS, 1, 200, values_only=True)
        ]


def first_rows(source: Source, sheet: str | None = None) -> list[list[str]]:
    """Return the rows that could be a header; none if the file cannot be read.

    Only names in ASCII are sure to come out whole.
    """
    if source.frame is not None:
        return [
            [*map(str, getattr(source.frame, "column_names", source.frame.columns))]
        ]
    if source.archive is None and not os.path.isfile(source.path):  # a pipe reads once
        return []
    with suppress(Exception):  # The reader that comes next says what is wrong.
        head = _head(source)
        if head.startswith(PARQUET_MARK):
            import pyarrow.parquet as pq

            file = pa.BufferReader(source.read()) if source.archive else source.path
            return [pq.read_schema(file).names]
        if head.startswith(ZIP_MARK):
            return _sheet_rows(source, sheet)
        text = head.replace(b"\0", b"").decode("ascii", "ignore")
        if is_json(text.encode()):
            return [_outer_keys(text)]
        lines = text.splitlines()[:HEADER_SEARCH_ROWS]
        return [re.split("[,;|\t]", line)[:200] for line in lines]
    return []


def _outer_keys(text: str) -> list[str]:
    """Return the keys of the outermost objects in the start of a JSON text."""
    keys, depth = [], 0
    for key, colon, brace in re.findall(r'"((?:[^"\\]|\\.)*+)"(\s*:)?|([{}])', text):
        depth += {"{": 1, "}": -1}.get(brace, 0)
        if colon and depth == 1:
            keys.append(key)
    return [*dict.fromkeys(keys)]
