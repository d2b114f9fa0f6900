"""Find what calamine does not report: a sheet's extent, and the cells that it loses."""

import re
import zipfile
from pathlib import PurePosixPath
from xml.etree import ElementTree

from ...exceptions import InputError

# calamine takes 32 bytes for each cell of the range that a sheet's filled cells span.
_MAX_SPARSE_CELLS = 20_000_000
_MAX_CELLS_PER_FILLED = 20

# The start of a cell that has content, with its column's letters and its row's number.
_CELL = rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)[^>]*+(?<!/)>(?!</)"""
_FORMULA = rb"\s*+<(?:\w+:)?f\b[^>]*+(?:(?<=/)>|>[^<]*+<[^>]*+>)"
_VALUE = rb"\s*+(?:<(?:\w+:)?v>([^<]*+))?"


def sheet_xml(archive: zipfile.ZipFile, name: str) -> bytes:
    """Return the XML of the sheet with this name."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheet = next(s for s in book.iterfind(".//{*}sheet") if s.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return archive.read(str(PurePosixPath("/xl", target)).lstrip("/"))


def _column_number(letters: bytes) -> int:
    return sum(26**n * (code - ord("A") + 1) for n, code in enumerate(letters[::-1]))


def check_extent(xml: bytes, name: str) -> None:
    """Refuse a sheet whose few cells lie so far apart that memory could run out."""
    n_filled, n_rows, columns = 0, 0, {b"A"}
    for cell in re.finditer(_CELL, xml):
        n_filled, n_rows = n_filled + 1, max(n_rows, int(cell[2]))
        columns.add(cell[1])
    last = max(columns, key=_column_number)
    limit = max(_MAX_SPARSE_CELLS, _MAX_CELLS_PER_FILLED * n_filled)
    if n_rows * _column_number(last) > limit:
        raise InputError(
            f"The sheet {name!r} is nearly empty, but reaches to column "
            f"{last.decode()} and row {n_rows:,}. Delete any stray cells there, or "
            "save it as CSV."
        )


def unsaved_formulas(
    archive: zipfile.ZipFile, xml: bytes
) -> dict[tuple[int, int], str]:
    """Return the formulas that have no saved value: their names, by row and column."""
    if not re.search(rb"[<:]f[\s/>]", xml):
        return {}
    cells = list(re.finditer(_CELL + _FORMULA + _VALUE, xml))
    # XlsxWriter saves 0 for every formula, and asks for recalculation on opening.
    is_stale = re.search(b'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    if not (is_stale and all(cell[3] == b"0" for cell in cells)):
        cells = [cell for cell in cells if not cell[3] and b't="str"' not in cell[0]]
    return {
        (int(cell[2]) - 1, _column_number(cell[1]) - 1): (cell[1] + cell[2]).decode()
        for cell in cells
    }


def error_cells(xml: bytes) -> list[str]:
    """Return the names of the cells that show an error other than #N/A."""
    if b't="e"' not in xml:
        return []
    cells = re.finditer(b"%s(?:%s)?+%s" % (_CELL, _FORMULA, _VALUE), xml)
    errors = (cell for cell in cells if b't="e"' in cell[0] and cell[3] != b"#N/A")
    return [(cell[1] + cell[2]).decode() for cell in errors]


def has_zero_padding(archive: zipfile.ZipFile) -> bool:
    """Tell whether a workbook has a number format that shows 7 as 007."""
    if "xl/styles.xml" not in archive.namelist():
        return False
    return bool(re.search(b'formatCode="00+"', archive.read("xl/styles.xml")))
