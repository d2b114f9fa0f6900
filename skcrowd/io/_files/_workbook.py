"""Read Excel workbooks, at a cost that follows their filled cells."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import numpy as np

from ...exceptions import InputError
from .._cells import Table, as_text, check_size, text_array
from .._messages import arg, counted, listed, warn
from .._names import HEADER_SEARCH_ROWS, Hints, header_position, named_column
from ._sheet import tidy_sheet
from ._sources import MAX_UNPACKED_BYTES

if TYPE_CHECKING:
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.reader.excel import ExcelReader

# How a workbook spells a control character, and the underscore that would begin one.
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f]|005[Ff])_")

_RECALCULATE = re.compile(b'fullCalcOnLoad="(1|true)"')


@dataclass
class _Sheet:
    """A sheet's filled cells, by row and column number."""

    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    unsaved: list[str] = field(default_factory=list)  # formulas that have no value

    def top(self, n_rows: int = HEADER_SEARCH_ROWS) -> list[list[str]]:
        rows = list(islice(self.rows.values(), n_rows))
        return [[row.get(n, "") for n in range(1, max(row) + 1)] for row in rows]

    def fill_down(self, merged: list[tuple[int, int, int, int]]) -> None:
        """Repeat the text of each merged cell in the rows that it spans."""
        numbers = list(self.rows)
        for column, first, _, last in merged:
            if text := self.rows.get(first, {}).get(column):
                span = slice(bisect_left(numbers, first), bisect_right(numbers, last))
                for number in numbers[span]:
                    self.rows[number].setdefault(column, text)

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


def _shown_text(cell: "ReadOnlyCell") -> str:
    """Return a cell as text, with the date or leading zeros that its format shows."""
    from openpyxl.styles.numbers import is_timedelta_format
    from openpyxl.utils.datetime import from_excel

    if isinstance(cell.value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), cell.value)
    style = cell.number_format or ""
    if style != "General" and cell.data_type == "n" and cell.is_date:
        epoch, is_duration = cell.parent.parent.epoch, is_timedelta_format(style)
        try:
            return as_text(from_excel(cell.value, epoch, timedelta=is_duration))
        except (OverflowError, ValueError):
            return "#VALUE!"
    # Excel keeps 15 digits, so a formula's 0.1 + 0.2 equals a typed 0.3.
    is_fraction = isinstance(cell.value, float) and not cell.value.is_integer()
    text = as_text(float(f"{cell.value:.15g}") if is_fraction else cell.value)
    is_padded = text.isdigit() and re.fullmatch("00+", style)
    return text.zfill(len(style)) if is_padded else text


def _read_sheet(book: "ExcelReader", title: str, member: str) -> _Sheet:
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils import get_column_letter

    # iter_rows pads each row out to its last formatted cell, and hides merged ones.
    # This parser is private, so pyproject.toml caps openpyxl's version.
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    sheet, styles = _Sheet(), book.wb[title]
    formulas: dict[tuple[int, int], object] = {}  # what is saved for each

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Element) -> dict[str, object]:
            cell = super().parse_cell(element)
            if element.find(FORMULA_TAG) is not None:
                is_blank = cell["value"] is None and element.get("t") == "str"
                place = cell["row"], cell["column"]
                formulas[place] = "" if is_blank else cell["value"]
            return cell

    with book.archive.open(member) as source:
        parser = Parser(source, book.shared_strings, data_only=True)
        for number, cells in parser.parse():
            if filled := [cell for cell in cells if cell["value"] not in (None, "")]:
                shown = (ReadOnlyCell(styles, **cell) for cell in filled)
                sheet.rows[number] = {c.column: _shown_text(c) for c in shown}
    # XlsxWriter saves 0 for every formula, and asks that they be worked out on opening.
    is_stale = _RECALCULATE.search(book.archive.read("xl/workbook.xml"))
    are_stand_ins = is_stale and set(map(repr, formulas.values())) == {"0"}
    for (number, column), value in formulas.items():
        if value is None or are_stand_ins:
            sheet.unsaved.append(f"{get_column_letter(column)}{number}")
            sheet.rows.get(number, {}).pop(column, None)
    sheet.rows = {number: row for number, row in sheet.rows.items() if row}
    if parser.merged_cells:
        sheet.fill_down([area.bounds for area in parser.merged_cells.mergeCell])
    return sheet


def _read_sheets(data: bytes, with_hidden: bool) -> dict[str, _Sheet]:
    from openpyxl.reader.excel import ExcelReader

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("it is a ZIP archive or an OpenDocument file")
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError("it unpacks to more than the limit of 1 GB")
    with warnings.catch_warnings():  # of styles and the like
        warnings.filterwarnings("ignore", module="openpyxl")
        book = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
        book.read()
        titles = {sheet.title for sheet in book.wb.worksheets}
        return {
            sheet.name: _read_sheet(book, sheet.name, link.target)
            for sheet, link in book.parser.find_sheets()
            if sheet.name in titles and (with_hidden or sheet.state == "visible")
        }


def _filled_sheets(data: bytes, wanted: str | None = None) -> dict[str, _Sheet]:
    """Return the sheet asked for, or the visible ones, if they hold a table."""
    try:
        sheets = _read_sheets(data, with_hidden=wanted is not None)
    except MemoryError:
        raise
    except Exception as error:  # A damaged workbook can raise nearly anything.
        raise InputError(
            f"Cannot read this as an Excel workbook: {error}. "
            "Unpack it, or save it as .xlsx or CSV."
        ) from None
    names = sheets if wanted is None else [named_column(sheets, wanted, "sheet")]
    wide = [n for n in names if any(len(row) > 1 for row in sheets[n].rows.values())]
    return {name: sheets[name] for name in wide}


def sheet_tables(data: bytes, hints: Hints) -> list[Table]:
    """Read the table on each visible sheet."""
    return [sheet.table(hints) for sheet in _filled_sheets(data).values()]


def read_workbook(data: bytes, wanted: str | None, hints: Hints) -> Table:
    """Read the sheet that was asked for, or the only visible one that holds a table."""
    if not (sheets := _filled_sheets(data, wanted)):
        raise InputError("Found no visible sheet with a table of two or more columns.")
    names = [n for n in sheets if header_position(sheets[n].top(), hints)[1] > 1]
    if len(names := names or list(sheets)) > 1:
        raise InputError(
            f"Several sheets hold tables: {listed(names)}. Pass {arg('sheet')} to pick "
            "the one with the votes, or save the one you need as a file of its own."
        )
    table, unsaved = sheets[names[0]].table(hints), sheets[names[0]].unsaved
    if unsaved:
        table.dropped["formula with no saved value"] = len(unsaved)
        warn(
            f"Read as empty: {counted(len(unsaved), 'formula')} with no saved value "
            f"({listed(unsaved, 3)}). Open it in a spreadsheet program and save it."
        )
    return table
