"""Parse delimited text in UTF-8 with Arrow."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...exceptions import InputError
from .._cells import TextArray, check_size
from .._names import HEADER_SEARCH_ROWS, Hints, header_position

MAX_ROW_BYTES = 16_000_000
SAMPLE_BYTES = 1 << 20

_QUOTED = r'"(?:[^"]++|"")*+"'


@dataclass(frozen=True)
class Header:
    """How a delimited text begins. The header's own bytes are from start to stop."""

    separator: str
    rows: list[list[str]]  # down to the header
    start: int
    stop: int


def _read(
    text: bytes | pa.Buffer, separator: str, width: int, has_quotes: bool = True
) -> Iterator[tuple[np.ndarray, pa.Table]]:
    """Yield the rows in tables of one width each, with their positions in the text.

    Arrow takes rows of one width at a time. Shorter rows are padded to ``width``.
    """
    uneven: dict[int, dict[int, str]] = defaultdict(dict)  # by width and position

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.actual_columns][row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=MAX_ROW_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        raise InputError(
            f"A row is longer than the limit of {MAX_ROW_BYTES:,} bytes."
        ) from None
    skipped = [position for rows in uneven.values() for position in rows]
    yield np.delete(np.arange(len(table) + len(skipped)), skipped), table
    padded: dict[int, dict[int, str]] = defaultdict(dict)
    check_size(width, len(skipped))
    for n_cells, rows in uneven.items():
        padding = separator * (width - n_cells)
        padded[max(n_cells, width)] |= {at: row + padding for at, row in rows.items()}
    for n_cells, rows in padded.items():
        for at, table in _read("\n".join(rows.values()).encode(), separator, n_cells):
            yield np.array(list(rows))[at], table


def _row_matches(data: bytes, separator: str) -> Iterator[re.Match[bytes]]:
    """Locate the rows that are not empty, which Arrow only counts."""
    cell = rf"(?: *+{_QUOTED})?+[^{separator}\r\n]*+"
    indent = " *+" if separator == " " else ""
    row = rf"(?={indent}[^\r\n]){cell}(?:[{separator}]{cell})*+(?:\r\n?|\n)?"
    return re.finditer(row.encode(), data)


def _line_at(data: bytes, position: int) -> int:
    return len(data[: position + 1].splitlines())


def _unindented(data: bytes, separator: str, is_spaced: bool = False) -> bytes:
    """Remove the spaces before a quoted cell, and repeats of a separating space."""
    quoted, plain = '"(?:[^"]|"")*"', rf"[^{separator}\r\n]"
    if separator == " ":
        cell = rf" *((?:{quoted}|{plain}+) ?)| +()()"
    else:
        cell = rf" *({quoted})|({plain}+)|([{separator}]){' ?' * is_spaced}"
    whole = pa.array([data], pa.large_binary())
    return pc.replace_substring_regex(whole, cell, r"\1\2\3")[0].as_py()


def _top_rows(data: bytes, separator: str) -> list[list[str]]:
    found = islice(_row_matches(data[:SAMPLE_BYTES], separator), HEADER_SEARCH_ROWS)
    # The sample may end within a character, and the splitter passes undecoded text.
    top = b"".join(row[0] for row in found).decode(errors="replace").encode()
    rows: dict[int, tuple[str, ...]] = {}
    for positions, table in _read(_unindented(top, separator) + b"\n", separator, 1):
        cells = zip(*table.to_pydict().values(), strict=True)
        rows.update(zip(positions, cells, strict=True))
    return [list(rows[position]) for position in sorted(rows)]


def find_header(data: bytes, hints: Hints) -> Header:
    """Find the separator that gives the best header, and that header."""
    readings: list[tuple[tuple[int, bool, int], str, list[list[str]]]] = []
    for separator in ",\t;| ":
        if separator == " " and readings:
            break
        if data.find(separator.encode(), 0, SAMPLE_BYTES) < 0:
            continue
        rows = _top_rows(data, separator) or [[]]
        position, score = header_position([row[:200] for row in rows], hints)
        width = len(rows[position])
        # Any sentence has spaces, so they separate only where the header says so.
        if width > 1 and (separator != " " or score > 2):
            is_even = all(len(row) == width for row in rows[position:-1])
            readings.append(((score, is_even, width), separator, rows[: position + 1]))
    if not readings:
        raise InputError("Found only one column. Separate the cells by commas or tabs.")
    _, separator, rows = max(readings, key=lambda reading: reading[0])
    check_size(len(rows[-1]))
    *_, header = islice(_row_matches(data, separator), len(rows))
    return Header(separator, rows, *header.span())


def _has_valid_quotes(data: bytes, separator: str, indent: str = "") -> bool:
    """Tell whether each quoted cell starts after ``indent`` and ends at a separator."""
    end = rf"{separator}\r\n"
    cell = rf'(?:{indent}"(?:[^"]|"")*"| *(?:[^ "{end}][^{end}]*)?)'
    whole = pa.array([data], pa.large_binary())
    return pc.match_substring_regex(whole, rf"\A(?:{cell}[{end}])*{cell}\z")[0].as_py()


def _check_quotes(data: bytes, separator: str) -> None:
    """Refuse a stray quote, after which Arrow would read several rows as one cell."""
    if _has_valid_quotes(data, separator, " *"):
        return
    end = rf"{separator}\r\n"
    cells = rf'(?:(?: *+{_QUOTED}|(?! *")[^{end}]*+)(?:[{end}]|\Z))*+'
    valid = next(re.finditer(cells.encode(), data))
    raise InputError(
        f"At line {_line_at(data, valid.end()):,} a quote is left open or has text "
        'after it. A quote inside a quoted cell is written twice: "a ""b"" c".'
    )


def _check_width(
    data: bytes, header: Header, parts: list[tuple[np.ndarray, pa.Table]]
) -> None:
    """Refuse the first row that has a filled cell beyond the header's last."""
    width, too_long = len(header.rows[-1]), []
    for positions, table in parts:
        for column in table.columns[width:]:
            is_filled = pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy()
            too_long += [(at, table.num_columns) for at in positions[is_filled][:1]]
    if too_long:
        position, n_cells = min(too_long)
        rows = _row_matches(data, header.separator)
        row = next(islice(rows, len(header.rows) + position, None))
        raise InputError(
            f"Line {_line_at(data, row.start()):,} has {n_cells} cells but the header "
            f"has {width}. Name every column, and put quotes around a cell that holds "
            f"{header.separator!r}."
        )


def _is_spaced(body: bytes, separator: str) -> bool:
    """Tell whether a space belongs to the separator, and so not to the next cell."""
    first = b"".join(row[0] for row in islice(_row_matches(body, separator), 1))
    cells = re.sub(_QUOTED.encode(), b'"', first).rstrip().split(separator.encode())
    return {cell[:1] for cell in cells[1:]} - {b"", b'"'} == {b" "}


def parse_columns(data: bytes, header: Header) -> list[TextArray]:
    """Return the columns below the header."""
    separator, width = header.separator, len(header.rows[-1])
    body, has_quotes = pa.py_buffer(data)[header.stop :], b'"' in data
    is_spaced = _is_spaced(data[header.stop : header.stop + SAMPLE_BYTES], separator)
    if (
        is_spaced
        or separator == " "
        or (has_quotes and not _has_valid_quotes(data, separator))
    ):
        _check_quotes(data, separator)
        body = _unindented(data[header.stop :], separator, is_spaced)
    parts = list(_read(body or b"\n", separator, width, has_quotes))
    if len(parts) == 1:
        return parts[0][1].columns
    _check_width(data, header, parts)
    positions, tables = zip(*parts, strict=True)
    table = pa.concat_tables(table.select(range(width)) for table in tables)
    return table.take(np.argsort(np.concatenate(positions))).columns
