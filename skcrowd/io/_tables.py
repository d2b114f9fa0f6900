"""Read a file of any kind as a table whose cells are all text."""

import gzip
import json
import math
import re
import shutil
import tempfile
import unicodedata
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._utils import listed
from ..exceptions import InputError
from ._json import parse_records
from ._label_studio import QUESTION_PREFIX, flatten_tasks, holds_tasks
from ._names import header_position, named_column
from ._text import HEADER_SEARCH_ROWS, check_width, find_encoding, read_delimited

MAX_WORKBOOK_BYTES = 1_000_000_000
UNNAMED = "Unnamed: "

_BLANKS = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"
_SUMMARY_ROW = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)


class NoRowsError(InputError):
    """A table has a header at most."""


@dataclass
class Table:
    """A file's cells, trimmed and never missing, and the rows that were not data."""

    cells: pd.DataFrame
    dropped: Counter[str] = field(default_factory=Counter)


@contextmanager
def about(name: object) -> Iterator[None]:
    """Put a file's name before any complaint about its content."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def as_text(value: Any) -> str:
    """Return a typed value as a CSV file would hold it."""
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which is not text.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, default=str)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def text_column(values: Iterable[Any]) -> pd.Series:
    """Return any values as a column of text."""
    return _trimmed(_text_array(values))


def _text_array(values: Iterable[Any]) -> pa.Array:
    return pa.array([as_text(value) for value in values], pa.large_string())


def _trimmed(array: pa.Array | pa.ChunkedArray) -> pd.Series:
    return pd.Series(pd.arrays.ArrowStringArray(pc.utf8_trim(array, _BLANKS)))


def is_filled(column: pd.Series) -> np.ndarray:
    """Return which cells are not empty."""
    return (column != "").to_numpy(bool)


def _frame(header: Sequence[str], arrays: list[Any]) -> pd.DataFrame:
    """Name the columns, emptying ``arrays`` so that a large file is not held twice."""
    columns: dict[str, pd.Series] = {}
    seen: Counter[str] = Counter()
    for position, name in enumerate(header):
        column = _trimmed(arrays.pop(0))
        name = unicodedata.normalize("NFC", as_text(name).strip(_BLANKS))
        if name or is_filled(column).any():
            base = name = name or f"{UNNAMED}{position}"
            while name in columns:
                seen[base] += 1
                name = f"{base} ({seen[base] + 1})"
            columns[name] = column
    return pd.DataFrame(columns, copy=False)


def _is_footer(cells: pd.DataFrame) -> bool:
    """Tell whether the last row is a row of totals or the end of a code block."""
    last = cells.iloc[-1]
    words = last[(last != "") & ~last.str.fullmatch(r"[-+\d.,%\s]+")]
    if len(words) != 1 or (cells[words.index[0]] == words.iloc[0]).sum() > 1:
        return False
    return words.iloc[0] == "```" or bool(_SUMMARY_ROW.fullmatch(words.iloc[0]))


def _sheet(top: Sequence[Sequence[str]], arrays: list[Any]) -> Table:
    """Make a table of a sheet's rows, less those that people put around the data."""
    cells = _frame(top[-1], arrays)
    is_data, is_header = np.zeros(len(cells), bool), np.ones(len(cells), bool)
    for name, column in cells.items():
        is_data |= is_filled(column)
        if not name.startswith(UNNAMED) and is_header.any():
            is_header &= (column == name).to_numpy(bool)
    dropped = Counter(
        {
            "line above the header": sum(any(map(str.strip, row)) for row in top[:-1]),
            "repeated header": int((is_header & is_data).sum()),
        }
    )
    is_data &= ~is_header
    if is_data.any() and cells.iloc[0].str.fullmatch(":?-{3,}:?").all():
        is_data[0] = False  # The rule under a Markdown table's header.
    if not is_data.all():
        cells = cells[is_data].reset_index(drop=True)
    if len(cells) > 1 and _is_footer(cells):
        cells = cells.iloc[:-1]
        dropped["total or footer row"] += 1
    return Table(cells, dropped)


def _shown_text(cell: Any) -> str:
    """Return a workbook's cell, with the leading zeros that its format shows."""
    text = as_text(cell.value)
    if text.isdigit() and re.fullmatch("00+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))
    return text


def _workbook_rows(path: Path) -> dict[str, list[list[str]]]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("it is a ZIP archive or an OpenDocument file")
        if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError("it unpacks to more than the limit of 1 GB")
    sheets = {}
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and other things not read.
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
            sheet.reset_dimensions()  # Some programs write wrong ones.
            rows = ([_shown_text(cell) for cell in row] for row in sheet.iter_rows())
            sheets[sheet.title] = [row for row in rows if any(row)]
    return sheets


def _read_workbook(path: Path, sheet: str | None, expected: Sequence[str]) -> Table:
    try:
        sheets = _workbook_rows(path)
    except Exception as error:  # A damaged workbook can raise nearly anything.
        raise InputError(
            f"Cannot read this as an Excel workbook: {error}. "
            "Unpack it, or save it as .xlsx or CSV."
        ) from None
    if sheet is not None:
        sheet = named_column(sheets, sheet, "sheet")
    headers = {
        name: header_position(rows[:HEADER_SEARCH_ROWS], expected)
        for name, rows in sheets.items()
        if sheet in (None, name) and any(sum(map(bool, row)) > 1 for row in rows)
    }
    if not headers:
        raise InputError("Found no sheet with a table of two or more columns.")
    names = [name for name, (_, score) in headers.items() if score > 1] or [*headers]
    if len(names) > 1:
        raise InputError(
            f"Several sheets hold tables: {listed(names)}. Pass `sheet` to pick the "
            "one with the votes, or save the one you need as a file of its own."
        )
    rows, start = sheets[names[0]], headers[names[0]][0]
    columns = list(zip_longest(*rows[start:], fillvalue=""))
    top = [*rows[:start], [column[0] for column in columns]]
    return _sheet(top, [_text_array(column[1:]) for column in columns])


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    try:
        with pa.OSFile(str(path)) as file:
            table = pyarrow.parquet.ParquetFile(file).read()
    except (pa.ArrowException, OSError):
        raise InputError("The Parquet file is damaged or cut off.") from None
    check_width(table.num_columns)
    arrays = []
    for column in table.columns:
        if pa.types.is_floating(column.type):
            # Arrow would print a whole number of eleven digits with an exponent.
            arrays.append(_text_array(column.to_pylist()))
            continue
        try:
            arrays.append(column.cast(pa.large_string()).fill_null(""))
        except pa.ArrowException:
            arrays.append(_text_array(column.to_pylist()))
    return Table(_frame(table.column_names, arrays))


def _read_json(text: str) -> Table:
    records = parse_records(text)
    if holds_tasks(records):
        records = list(flatten_tasks(records))
        if not any(key.startswith(QUESTION_PREFIX) for row in records for key in row):
            raise InputError(
                "No annotation has a result of type choices, taxonomy or rating."
            )
    names = list(dict.fromkeys(key for record in records for key in record))
    check_width(len(names))
    arrays = [_text_array(record.get(name) for record in records) for name in names]
    return Table(_frame(names, arrays))


@contextmanager
def _regular_file(path: Path) -> Iterator[Path]:
    """Yield a file that can be read twice, even for a pipe or a gzipped file."""
    with path.open("rb") as file:
        is_packed = file.peek(2).startswith(b"\x1f\x8b")
        if file.seekable() and not is_packed:
            yield path
            return
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "table")
            try:
                with copy.open("wb") as target:
                    source: Any = gzip.open(file) if is_packed else file  # noqa: SIM115
                    shutil.copyfileobj(source, target)
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise InputError("The gzip file is damaged or cut off.") from None
            yield copy


def _read_by_content(
    path: Path, encoding: str | None, sheet: str | None, expected: Sequence[str]
) -> Table:
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(b"PAR1"):
        return _read_parquet(path)
    if head.startswith(b"PK\x03\x04"):
        return _read_workbook(path, sheet, expected)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            "This is an old or password-protected Excel file. Save it as .xlsx or CSV."
        )
    encoding = find_encoding(path, head, encoding)
    start = head.decode(encoding, errors="ignore").lstrip(_BLANKS)
    if not start and len(head) < 4096:
        raise InputError("The file is empty.")
    if re.match(r"(?i)<(!doctype|html|\?xml)", start):
        raise InputError("This is a web page or XML. Download the data as CSV or JSON.")
    if re.match(r'((//|```)[^\r\n]*+\s*+)*+(\{\s*["\'}]|\[\s*[][{"\d])', start):
        return _read_json(path.read_text(encoding))
    return _sheet(*read_delimited(path, encoding, expected))


def read_table(
    path: Path,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    expected: Sequence[str] = (),
) -> Table:
    """Read a file by its content; ``expected`` names help to find the header."""
    with about(path), _regular_file(path) as file:
        table = _read_by_content(file, encoding, sheet, expected)
    if table.cells.empty:
        raise NoRowsError(f"{path}: The table has no rows of data.")
    return table
