"""Write tables safely: whole, never over an input, and with no live formula."""

import csv
import io
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._utils import atomic_write
from ..exceptions import InputError
from ._cells import as_text
from ._overwriting import holds_answers
from ._write_workbook import KEY_COLUMNS, DropDown, workbook_bytes

# A name with no suffix, such as a pipe's, says nothing of its format.
_TABLE_SUFFIXES = ("", ".csv", ".tsv", ".xlsx", ".parquet")
MARK_ENDINGS = (
    "Spans also go to .jsonl, .json, .conll or .spacy, and boxes to .json (COCO) or "
    ".zip (YOLO)."
)
_DECIMALS = 6
_FORMULA = "[=+@\t\r\uff1d\uff0b\uff0d\uff20-]"
_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _is_same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.is_file() and first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def check_table_name(path: Path, others: str = "") -> None:
    """Refuse an unknown ending; ``others`` names those beside the tables'."""
    if path.suffix.lower() not in _TABLE_SUFFIXES:
        endings = ".csv, .tsv, .xlsx or .parquet"
        raise InputError(f"{path}: it must end in {endings}. {others}".rstrip())


def check_outputs(
    inputs: Iterable[Path | None],
    paths: Iterable[Path],
) -> None:
    """Refuse, before any work, outputs that cannot or must not be written."""
    sources, outputs = list(filter(None, inputs)), list(paths)
    for position, path in enumerate(outputs):
        if any(_is_same(path, other) for other in outputs[:position]):
            raise InputError(f"{path}: the outputs must be different files.")
        if any(_is_same(path, source) for source in sources):
            raise InputError(f"{path} is an input. Choose another name for the output.")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the output a file's name.")
        for folder in sources:
            if str(path) != "-" and folder.resolve() in path.resolve().parents:
                raise InputError(
                    f"{path} is inside the input {folder}, where the next run would "
                    "read it as votes. Write it elsewhere."
                )
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"{path}: no permission to write there.")
        if str(path) != "-" and path.is_file() and holds_answers(path):
            raise InputError(f"{path} holds answers. Use another name for the output.")


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Open a file that appears whole or not at all, or else a stream."""
    if path is None or str(path) in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        if _is_stream(path):
            # A rename would put a plain file in the place of a pipe or a device.
            with path.open("wb") as file:
                yield file
        else:
            with atomic_write(path.resolve()) as partial, partial.open("wb") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                yield file
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _with_apostrophe(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if not pc.any(pc.match_substring_regex(texts, f"^{_FORMULA}")).as_py():
        return texts
    marked = pc.replace_substring_regex(texts, f"^{_FORMULA}", r"'\0")
    return pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, marked)


def without_apostrophe(cells: pd.Series) -> pd.Series:
    """Take off the apostrophe that a written CSV file has before such text."""
    return cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True)


def _as_arrow(table: pd.DataFrame) -> pa.Table:
    columns = []
    for _, column in table.items():
        # Several questions may have text and numbers for labels.
        is_mixed = pd.api.types.infer_dtype(column).startswith("mixed")
        if is_mixed or (column.dtype == object and column.isna().all()):
            column = column.map(as_text, na_action="ignore").astype("string")
        array = pa.array(column, from_pandas=True)
        is_coded = pa.types.is_dictionary(array.type)
        columns.append(array.cast(array.type.value_type) if is_coded else array)
    return pa.table(columns, names=[str(name) for name in table])


def _write_delimited(
    table: pd.DataFrame, file: IO[bytes], separator: str, with_header: bool
) -> None:
    cells = _as_arrow(table)
    columns, needs_quotes = [], False
    for column in cells.columns:
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = _with_apostrophe(column)
            is_special = pc.match_substring_regex(column, '[,;"\t\r\n]')
            needs_quotes |= bool(pc.any(is_special).as_py())
        columns.append(column)
    if with_header:
        names = _with_apostrophe(pa.array(cells.column_names, pa.string())).to_pylist()
        header = io.StringIO()
        is_odd = any(set(name) & set(",;\t\r") for name in names)
        quoting: Any = csv.QUOTE_ALL if needs_quotes or is_odd else csv.QUOTE_MINIMAL
        writer = csv.writer(
            header, delimiter=separator, quoting=quoting, lineterminator="\n"
        )
        writer.writerow(names)
        file.write(header.getvalue().encode())
    style = "needed" if needs_quotes else "none"
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style=style
    )
    pyarrow.csv.write_csv(pa.table(columns, names=cells.column_names), file, options)


def write_parquet(parts: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    """Write the parts of a table, with text in any column of mixed types."""
    import pyarrow.parquet

    tables = map(_as_arrow, parts)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    floats = table.select_dtypes("float")
    return table.round({name: _DECIMALS for name in floats if name not in KEY_COLUMNS})


def write_table(
    table: pd.DataFrame | Iterable[pd.DataFrame],
    path: Path | None,
    *,
    sheet: str = "labels",
    choices: DropDown | None = None,
) -> None:
    """Write a table, or its parts, in the format that the name asks for.

    With no path it is CSV on standard output. A workbook gets the ``sheet``'s name and
    the ``choices``; other formats have no place for them.
    """
    if path is not None:
        check_table_name(path)
    suffix = path.suffix.lower() if path else ""
    parts = [table] if isinstance(table, pd.DataFrame) else table
    with open_output(path) as file:
        if suffix == ".parquet":
            write_parquet(parts, file)
        elif suffix == ".xlsx":
            file.write(workbook_bytes(pd.concat(map(_rounded, parts)), sheet, choices))
        else:
            separator = "\t" if suffix == ".tsv" else ","
            for number, part in enumerate(parts):
                _write_delimited(_rounded(part), file, separator, not number)


def write_json(summary: Mapping[str, object]) -> None:
    """Print the summary for a script."""
    print(json.dumps(summary, indent=2, allow_nan=False), flush=True)
