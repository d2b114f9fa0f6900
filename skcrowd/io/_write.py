"""Write tables safely: whole, never over an input, and with no live formula."""

import csv
import io
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from .._utils import atomic_write
from ..exceptions import InputError

_MAX_SHEET_ROWS = 1_048_575
_NOT_WRITTEN = {".json", ".jsonl", ".xls", ".ods", ".gz", ".zip", ".html", ".feather"}
_FORMULA = "^[=+@\t\r\uff1d\uff0b\uff0d\uff20-]"
_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _is_same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.is_file() and first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def check_outputs(
    inputs: Sequence[Path | None], table: Path | None, report: Path | None = None
) -> None:
    """Refuse, before any work, outputs that cannot or must not be written."""
    if table and table.suffix.lower() in _NOT_WRITTEN:
        raise InputError(f"{table}: -o writes .csv, .tsv, .xlsx or .parquet files.")
    if table and report and _is_same(table, report):
        raise InputError(f"{table}: -o and --report must name different files.")
    for path in filter(None, (table, report)):
        if any(_is_same(path, source) for source in filter(None, inputs)):
            raise InputError(f"{path} is an input. Choose another name for the output.")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the output a file's name.")
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"{path}: no permission to write there.")


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Open a file that appears whole or not at all, or else a stream."""
    if path is None or str(path) in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif _is_stream(path):
        # A rename would put a plain file in the place of a pipe or a device.
        with path.open("wb") as file:
            yield file
    else:
        try:
            with atomic_write(path.resolve()) as partial, partial.open("wb") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                yield file
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None


def _neutralised(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    marked = pc.replace_substring_regex(texts, _FORMULA, r"'\0")
    return pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, marked)


def _write_delimited(
    table: pd.DataFrame, file: IO[bytes], separator: str, with_header: bool
) -> None:
    columns, needs_quotes = [], False
    for column in pa.Table.from_pandas(table, preserve_index=False).columns:
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = _neutralised(column)
            is_special = pc.match_substring_regex(column, '[,;"\t\r\n]')
            needs_quotes |= bool(pc.any(is_special).as_py())
        columns.append(column)
    header = io.StringIO()
    quoting: Any = csv.QUOTE_ALL if needs_quotes else csv.QUOTE_MINIMAL
    writer = csv.writer(
        header, delimiter=separator, quoting=quoting, lineterminator="\n"
    )
    writer.writerow(table.columns)
    if with_header:
        file.write(header.getvalue().encode())
    options = pyarrow.csv.WriteOptions(
        include_header=False,
        delimiter=separator,
        quoting_style="needed" if needs_quotes else "none",
    )
    pyarrow.csv.write_csv(pa.table(columns, names=list(table.columns)), file, options)


def _write_workbook(table: pd.DataFrame, file: IO[bytes]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(table) > _MAX_SHEET_ROWS:
        raise InputError(f"{len(table):,} rows do not fit in a sheet. Write a .csv.")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("labels")

    def typed(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        cell.data_type = "s"  # Or else "=1+1" would be a formula.
        return cell

    for row in [table.columns, *table.itertuples(index=False)]:
        sheet.append([typed(value) for value in row])
    book.save(file)


def _write_parquet(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def write_labels(parts: Iterable[pd.DataFrame], path: Path | None) -> None:
    """Write a table, part by part, in the format that the name asks for, or as CSV."""
    suffix = path.suffix.lower() if path else ""
    rounded = (
        part.round({name: 6 for name in part if name not in ("item", "label")})
        for part in parts
    )
    with open_output(path) as file:
        if suffix == ".parquet":
            _write_parquet(parts, file)
        elif suffix == ".xlsx":
            _write_workbook(pd.concat(rounded), file)
        else:
            for number, part in enumerate(rounded):
                _write_delimited(
                    part, file, "\t" if suffix == ".tsv" else ",", not number
                )


def write_json(summary: dict[str, Any]) -> None:
    """Print the summary for a script."""
    print(json.dumps(summary, indent=2, allow_nan=False), flush=True)
