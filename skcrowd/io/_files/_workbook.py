"""Read Excel workbooks with calamine."""

import datetime
import io
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import islice
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ..._utils import arg, counted, listed, warn
from ...exceptions import InputError
from .._cells import Table, as_text, check_size, text_array
from .._names import HEADER_SEARCH_ROWS, Hints, header_position, matching, named_column
from ._sheet import tidy_sheet
from ._sources import MAX_UNPACKED_BYTES
from ._workbook_xml import (
    check_extent,
    error_cells,
    has_zero_padding,
    sheet_xml,
    unsaved_formulas,
)

# A RuntimeError is what zipfile raises for a password or an unknown compression.
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    KeyError,
    RuntimeError,
)


class SeveralSheetsError(InputError):
    """A workbook has several tables, and none was named."""


@dataclass
class _Sheet:
    """A sheet's filled cells by row and column, counted from 0, and those not read."""

    rows: dict[int, dict[int, str]]
    unsaved: list[str]  # formulas that have no value
    errors: list[str]
    has_zero_padding: bool

    def top(self, n_rows: int = HEADER_SEARCH_ROWS) -> list[list[str]]:
        rows = list(islice(self.rows.values(), n_rows))
        return [[row.get(n, "") for n in range(max(row) + 1)] for row in rows]

    def table(self, hints: Hints) -> Table:
        """Return the filled columns below the header."""
        start, _ = header_position(self.top(), hints)
        header, *body = islice(self.rows.values(), start, None)
        filled: dict[int, dict[int, str]] = {number: {} for number in header}
        for position, row in enumerate(body):
            for number, text in row.items():
                filled.setdefault(number, {})[position] = text
        check_size(len(filled), len(body))
        arrays = []
        for number in sorted(filled):
            places = np.zeros(len(body), np.intp)
            places[list(filled[number])] = np.arange(len(filled[number])) + 1
            arrays.append(text_array(["", *filled[number].values()]).take(places))
        names = [header.get(number, "") for number in sorted(filled)]
        return tidy_sheet([*self.top(start), names], arrays, hints)


def _cell_text(value: object) -> str:
    if isinstance(value, float) and not value.is_integer():
        # Excel keeps 15 digits, so a formula's 0.1 + 0.2 equals a typed 0.3.
        value = float(f"{value:.15g}")
    elif type(value) is datetime.date:  # Midnight is spelled like the other times.
        value = datetime.datetime.combine(value, datetime.time())
    return as_text(value)


def _filled_cells(
    sheet: CalamineSheet, unsaved: dict[tuple[int, int], str]
) -> dict[int, dict[int, str]]:
    """Return the text of each cell; a merged cell's is in every row that it spans."""
    if sheet.start is None:
        return {}
    rows = {}
    # calamine starts at the sheet's first row, but at its first filled column.
    for number, values in enumerate(sheet.iter_rows()):
        row = {
            column: _cell_text(value)
            for column, value in enumerate(values, sheet.start[1])
            if value != "" and (number, column) not in unsaved
        }
        if row:
            rows[number] = row
    numbers = list(rows)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if text := rows.get(first, {}).get(column):
            span = slice(bisect_left(numbers, first), bisect_right(numbers, last))
            for number in numbers[span]:
                rows[number].setdefault(column, text)
    return rows


def _unreadable(cause: object) -> InputError:
    return InputError(
        f"Cannot read this as an Excel workbook: {cause}. "
        "Unpack it, or save it as .xlsx or CSV."
    )


def _read_sheets(data: bytes, wanted: str | None) -> dict[str, _Sheet]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" not in archive.namelist():
        raise _unreadable("it is a ZIP archive or an OpenDocument file")
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise _unreadable("it unpacks to more than the limit of 1 GB")
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
        and (wanted is not None or sheet.visible == SheetVisibleEnum.Visible)
    ]
    sheets, is_padded = {}, has_zero_padding(archive)
    for name in names if wanted is None else [named_column(names, wanted, "sheet")]:
        xml = sheet_xml(archive, name)
        check_extent(xml, name)
        unsaved = unsaved_formulas(archive, xml)
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        sheets[name] = _Sheet(
            _filled_cells(sheet, unsaved),
            list(unsaved.values()),
            error_cells(xml),
            is_padded,
        )
    return sheets


def _filled_sheets(data: bytes, wanted: str | None = None) -> dict[str, _Sheet]:
    """Return the sheet asked for, or the visible ones, if they hold a table."""
    try:
        sheets = _read_sheets(data, wanted)
    except _DAMAGE as error:
        raise _unreadable(error) from None
    return {
        name: sheet
        for name, sheet in sheets.items()
        if any(len(row) > 1 for row in sheet.rows.values())
    }


def _warn_of_losses(sheet: _Sheet) -> None:
    if sheet.unsaved:
        warn(
            f"Read as empty: {counted(len(sheet.unsaved), 'formula')} with no saved "
            f"value ({listed(sheet.unsaved, 3)}). Open it in a spreadsheet program and "
            "save it."
        )
    if sheet.errors:
        warn(
            f"Read as empty: {counted(len(sheet.errors), 'cell')} with an error such "
            f"as #REF! ({listed(sheet.errors, 3)})."
        )
    if sheet.has_zero_padding:
        warn(
            "A number that the workbook's format shows as 007 is read as 7. If the "
            "zeros belong to an id or a label, save the sheet as CSV."
        )


def sheet_tables(data: bytes, hints: Hints) -> list[Table]:
    """Read the table on each visible sheet."""
    return [sheet.table(hints) for sheet in _filled_sheets(data).values()]


def _likely(sheets: dict[str, _Sheet], hints: Hints) -> list[str]:
    names = [n for n in sheets if header_position(sheets[n].top(), hints)[1] > 1]
    return matching(sheets, hints.sheet) or names or list(sheets)


def table_sheets(data: bytes, hints: Hints) -> list[str]:
    """Return the names of the visible sheets that may hold answers."""
    return _likely(_filled_sheets(data), hints)


def read_workbook(data: bytes, wanted: str | None, hints: Hints) -> Table:
    """Read the sheet that was asked for, or the only visible one that holds a table."""
    if not (sheets := _filled_sheets(data, wanted)):
        raise InputError("Found no visible sheet with a table of two or more columns.")
    if len(names := _likely(sheets, hints)) > 1:
        raise SeveralSheetsError(
            f"Several sheets hold tables: {listed(names)}. Pass {arg('sheet')} to pick "
            "the one with the votes, or once for each. If each is a worker's, "
            f"pass {arg('worker', '@file')}."
        )
    sheet = sheets[names[0]]
    _warn_of_losses(sheet)
    table = sheet.table(hints)
    if sheet.unsaved:
        table.dropped["formula with no saved value"] = len(sheet.unsaved)
    return table
