"""Decode text files, and parse the delimited ones."""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from .._utils import quoted, warn
from ..exceptions import InputError
from ._names import header_position

HEADER_SEARCH_ROWS = 30
MAX_COLUMNS = 20_000
MAX_CELL_LENGTH = 10_000_000

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def _decodes(path: Path, encoding: str) -> bool:
    try:
        for _ in codecs.iterdecode(_blocks(path), encoding):
            pass
    except UnicodeError:
        return False
    return True


def _declared_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    # UTF-16 with no mark: every other byte of Latin text is zero.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def find_encoding(path: Path, head: bytes, encoding: str | None) -> str:
    """Return an encoding that reads the whole file."""
    if encoding is not None:
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(
                f"`encoding` is {quoted(encoding)}, which is not a text encoding. "
                "Common ones are utf-8, cp1252, cp1251, shift_jis and gbk."
            ) from None
    stated = encoding or _declared_encoding(head)
    if _decodes(path, stated or "utf-8"):
        return stated or "utf-8"
    if stated is None and b"\0" not in head and _decodes(path, "cp1252"):
        warn(
            "Text that is not UTF-8 was read as Windows-1252. "
            "If letters look wrong, pass `encoding`."
        )
        return "cp1252"
    raise InputError(
        f"This is not {stated or 'UTF-8 or Windows-1252'} text. "
        "Save it as CSV in UTF-8, or pass `encoding`."
    )


@contextmanager
def _long_cells() -> Iterator[None]:
    previous = csv.field_size_limit(MAX_CELL_LENGTH)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def check_width(n_columns: int) -> None:
    """Refuse a table that is too wide to be one of votes or features."""
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save it with one row for each vote."
        )


def _find_separator(sample: str, expected: Sequence[str]) -> tuple[str, int]:
    """Return the separator that gives the best header, and that header's row."""
    readings: dict[tuple[str, int], tuple[int, bool, int]] = {}
    for separator in ",\t;| ":
        reader = csv.reader(
            io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True
        )
        rows = list(islice(reader, HEADER_SEARCH_ROWS))
        position, score = header_position([row[:200] for row in rows], expected)
        width = len(rows[position])
        # Any sentence has spaces, so they separate only where the header says so.
        if width > 1 and (separator != " " or (score > 2 and not readings)):
            is_even = all(len(row) in (0, width) for row in rows[position:-1])
            readings[separator, position] = (score, is_even, width)
    if not readings:
        raise InputError(
            "Found only one column. Separate the cells by commas, semicolons or tabs."
        )
    return max(readings, key=readings.__getitem__)


def _even_rows(reader: Any, width: int) -> Iterator[list[str]]:
    for row in reader:
        if len(row) != width:
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"Line {reader.line_num:,} has {len(row)} cells but the header has "
                    f"{width}. Name every column, and put quotes around a cell that "
                    f"holds {reader.dialect.delimiter!r}."
                )
            row = (row + [""] * width)[:width]
        yield row


def _parse_any(reader: Any, width: int) -> list[pa.ChunkedArray]:
    rows = _even_rows(reader, width)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    # One flat list a batch: a list of rows would keep the garbage collector busy.
    while cells := list(chain.from_iterable(islice(rows, max(100_000 // width, 100)))):
        for position, column in enumerate(chunks):
            column.append(pa.array(cells[position::width], pa.large_string()))
    return [pa.chunked_array(column, pa.large_string()) for column in chunks]


def _parse_plain(
    path: Path, encoding: str, separator: str, skip: int, width: int
) -> list[pa.ChunkedArray] | None:
    """Parse with Arrow, which is far quicker but lax on quotes and firm on width."""
    if separator == " " or any(b'"' in block for block in _blocks(path)):
        return None
    names = [str(position) for position in range(width)]
    with suppress(pa.ArrowInvalid), pa.OSFile(str(path)) as file:
        return pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=skip, encoding=encoding, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string())
            ),
        ).columns
    return None


def read_delimited(
    path: Path, encoding: str, expected: Sequence[str]
) -> tuple[list[list[str]], list[pa.ChunkedArray]]:
    """Return the rows down to the header, and the columns below it."""
    with _long_cells(), path.open(encoding=encoding, newline="") as file:
        separator, position = _find_separator(file.read(1 << 20), expected)
        file.seek(0)
        reader = csv.reader(
            file, delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            top = list(islice(reader, position + 1))
            width = len(top[-1])
            check_width(width)
            columns = _parse_plain(path, encoding, separator, position + 1, width)
            return top, columns or _parse_any(reader, width)
        except csv.Error as error:
            cause = (
                f"A cell is longer than the limit of {MAX_CELL_LENGTH:,} characters"
                if "field limit" in str(error)
                else "A quote is left open or has text after it"
            )
            raise InputError(
                f"{cause}, at or before line {reader.line_num:,}. "
                'A quote inside a quoted cell is written twice: "a ""b"" c".'
            ) from None
