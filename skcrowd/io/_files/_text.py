"""Decode text, and parse the delimited kind."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...exceptions import InputError
from .._cells import TextArray, check_size
from .._messages import arg, quoted, warn
from .._names import HEADER_SEARCH_ROWS, Hints, header_position

MAX_CELL_LENGTH = 10_000_000
SAMPLE_BYTES = 1 << 20

_BATCH_CELLS = 100_000


def _find_encoding(data: bytes) -> str:
    head = data[:4096].rstrip(b"\0")
    # Without zero bytes, a short text in Windows-1252 can pass for Chinese in UTF-16.
    is_wide = head.count(0) > len(head) / 4
    unmarked = ["utf_16_le", "utf_16_be"] if is_wide else ["utf_8", "cp1252"]
    # Ids and emoji look like noise to it, so nothing is refused for its looks.
    found = charset_normalizer.from_bytes(
        data, cp_isolation=[*unmarked, "utf_16", "utf_32"], threshold=float("inf")
    )
    names = [name for match in found for name in match.could_be_from_charset]
    if not names:
        raise InputError(
            "This is not UTF-8, UTF-16 or Windows-1252 text. "
            f"Save it as CSV in UTF-8, or pass {arg('encoding')}."
        )
    return "utf_8" if "utf_8" in names else names[0]


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """Return text in UTF-8, with no byte-order mark."""
    if encoding is None:
        encoding = _find_encoding(data)
        if encoding == "utf_8":
            return data.removeprefix(codecs.BOM_UTF8)
        if encoding == "cp1252":
            warn(
                "Text that is not UTF-8 was read as Windows-1252. "
                f"If letters look wrong, pass {arg('encoding')}."
            )
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(
            f"{arg('encoding')} is {quoted(encoding)}, which is not a text encoding. "
            "Common ones are utf-8, cp1252, cp1251, shift_jis and gbk."
        ) from None
    except UnicodeError:
        raise InputError(
            f"This is not {encoding} text. "
            f"Save it as CSV in UTF-8, or pass {arg('encoding')}."
        ) from None


@contextmanager
def _long_cells() -> Iterator[None]:
    previous = csv.field_size_limit(MAX_CELL_LENGTH)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _lines(data: bytes) -> io.TextIOWrapper:
    # A sample may end within a letter, and the splitter passes text undecoded.
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", "surrogateescape", newline="")


@dataclass(frozen=True)
class Header:
    """How a delimited text begins. The header's own bytes are from start to stop."""

    separator: str
    rows: list[list[str]]  # down to the header
    start: int
    stop: int


def _find_separator(sample: bytes, hints: Hints) -> tuple[str, int]:
    """Return the separator that gives the best header, and that header's row."""
    readings: dict[tuple[str, int], tuple[int, bool, int]] = {}
    for separator in ",\t;| ":
        reader = csv.reader(_lines(sample), delimiter=separator, skipinitialspace=True)
        rows = list(islice(reader, HEADER_SEARCH_ROWS))
        if max(map(len, rows)) < 2:
            continue
        position, score = header_position([row[:200] for row in rows], hints)
        width = len(rows[position])
        # Any sentence has spaces, so they separate only where the header says so.
        if width > 1 and (separator != " " or (score > 2 and not readings)):
            is_even = all(len(row) in (0, width) for row in rows[position:-1])
            readings[separator, position] = (score, is_even, width)
    if not readings:
        raise InputError("Found only one column. Separate the cells by commas or tabs.")
    return max(readings, key=readings.__getitem__)


def _rows(data: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of lines above it."""
    reader = csv.reader(
        _lines(data), delimiter=separator, skipinitialspace=True, strict=True
    )
    above = 0
    try:
        for row in reader:
            yield above, row
            above = reader.line_num
    except csv.Error as error:
        # The fault is in the row's first cell that is not sound.
        text = "".join(islice(_lines(data), above, reader.line_num))
        end = re.escape(separator)
        sound = re.match(f'(?: *+(?:"(?:[^"]++|"")*+"|(?!")[^{end}]*+){end})*+', text)
        line = above + 1 + len(re.findall("\r\n?|\n", sound[0] if sound else ""))
        cause = "left open or has text after it"
        if "field limit" in str(error):
            cause = f"left open, or a cell passes {MAX_CELL_LENGTH:,} characters"
        raise InputError(
            f"At line {line:,} a quote is {cause}. "
            'A quote inside a quoted cell is written twice: "a ""b"" c".'
        ) from None


def find_header(data: bytes, hints: Hints) -> Header:
    """Find the separator and the header of a delimited text."""
    with _long_cells():
        separator, position = _find_separator(data[:SAMPLE_BYTES], hints)
        starts, rows = zip(*islice(_rows(data, separator), position + 1), strict=True)
    check_size(len(rows[-1]))
    n_lines = starts[-1] + 1 + len(re.findall("\r\n?|\n", " ".join(rows[-1])))
    lines = islice(_lines(data), n_lines)
    sizes = [len(line.encode(errors="surrogateescape")) for line in lines]
    return Header(separator, list(rows), sum(sizes[: starts[-1]]), sum(sizes))


def _even_rows(data: bytes, header: Header) -> Iterator[list[str]]:
    width = len(header.rows[-1])
    for above, row in islice(_rows(data, header.separator), len(header.rows), None):
        if not any(row):
            continue
        if len(row) != width:
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"Line {above + 1:,} has {len(row)} cells but the header has "
                    f"{width}. Name every column, and put quotes around a cell that "
                    f"holds {header.separator!r}."
                )
            row = (row + [""] * width)[:width]
        yield row


def _parse_any(data: bytes, header: Header) -> list[TextArray]:
    rows, width = _even_rows(data, header), len(header.rows[-1])
    batch = max(_BATCH_CELLS // width, 100)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    with _long_cells():
        # One flat list a batch: a list of rows would keep the garbage collector busy.
        while cells := list(chain.from_iterable(islice(rows, batch))):
            for position, column in enumerate(chunks):
                column.append(pa.array(cells[position::width], pa.large_string()))
    return [pa.chunked_array(column, pa.large_string()) for column in chunks]


def _has_sound_quotes(body: pa.Buffer, separator: str) -> bool:
    """Tell whether every quote opens a cell, closes one or is doubled within one."""
    end = rf"[\{separator}\r\n]" if separator == "|" else rf"[{separator}\r\n]"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{end[1:]}*)'
    offsets = pa.array([0, body.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
    return pc.match_substring_regex(whole, rf"\A(?:{cell}{end})*{cell}\z")[0].as_py()


def _parse_regular(data: bytes, header: Header) -> list[TextArray] | None:
    """Parse with Arrow, which is far quicker but lax on quotes and firm on width."""
    body, has_quotes = pa.py_buffer(data)[header.stop :], b'"' in data
    is_unsound = has_quotes and not _has_sound_quotes(body, header.separator)
    if header.separator == " " or is_unsound:
        return None
    names = [str(position) for position in range(len(header.rows[-1]))]
    with suppress(pa.ArrowInvalid):
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=has_quotes
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        ).columns
    return None


def parse_columns(data: bytes, header: Header) -> list[TextArray]:
    """Return the columns below the header of a delimited text in UTF-8."""
    return _parse_regular(data, header) or _parse_any(data, header)
