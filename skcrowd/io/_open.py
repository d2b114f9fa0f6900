"""Open a job's files once, as tables of text."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from .._utils import about, arg, as_list, listed, quoted, warn
from ..exceptions import InputError
from ._cells import NoRowsError, Table, constant, text_column
from ._files._content import read_content
from ._files._sources import Data, Source, list_sources, with_sheets
from ._files._workbook import SeveralSheetsError, table_sheets
from ._formats import FORMATS, mark_format
from ._formats._base import FILE_NAME, IN_LAST, VoteTable
from ._formats._sagemaker import select_responses
from ._json import Record, records_table
from ._names import named_columns, usual_names
from ._owners import owners_of, with_earlier_names
from ._reading import Request, several

# A platform's prefix may be left off a column's name.
PREFIXED = ("*.{}", "*:{}")


@dataclass
class _File:
    """One file's cells, or those of all the files that a platform wrote as JSON."""

    source: Source
    cells: pd.DataFrame
    padded: dict[str, pd.Series]  # the columns that had blanks around some cells

    @classmethod
    def of(cls, source: Source, content: Table | list[Record]) -> Self:
        """Return a file's table, or that of its records."""
        table = content if isinstance(content, Table) else records_table(content)
        if table.cells.empty:
            raise NoRowsError("The table has no rows of data.")
        return cls(source, table.cells, table.padded)

    def table(self, request: Request, named: bool = False) -> VoteTable:
        """Return the cells, with a column that names the file where that is needed."""
        is_named = named or FILE_NAME in (request.worker, request.system)
        names = {FILE_NAME: self.source.worker} if is_named else {}
        return VoteTable(_with_columns(self.cells, names), request)


@dataclass
class Opened:
    """A job's files as tables of text, before their kind or their format is known."""

    name: str
    files: list[_File]
    dropped: Counter[str]  # rows that were not data

    @property
    def are_alike(self) -> bool:
        """Whether the files have the same columns."""
        return len({frozenset(file.cells) for file in self.files}) == 1

    def table(self, request: Request, named: bool = False) -> VoteTable:
        """Return all the rows as one table, with their files' names where needed."""
        frames = [file.table(request, named).cells for file in self.files]
        return VoteTable(stack(frames), request)

    def apart(self, request: Request) -> list[tuple[Source, VoteTable]]:
        """Return each file with its own table."""
        return [(file.source, file.table(request)) for file in self.files]

    def alike(self, request: Request) -> VoteTable:
        """Return all rows or, of plain tables whose columns differ, the first's."""
        first = self.files[0].table(request)
        return self.table(request) if self.are_alike or mark_format(first) else first

    def untrimmed(self) -> pd.DataFrame:
        """Return those rows with the blanks around their text, which offsets count."""
        return stack([file.cells.assign(**file.padded) for file in self.files])

    def transform(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> bool:
        """Change each file's cells, and tell whether any row is left."""
        with about(self.name):
            for file in self.files:
                cells = change(file.cells)
                if len(cells) != len(file.cells):
                    file.padded = {}
                file.cells = cells
        return any(len(file.cells) for file in self.files)

    def exclude(self, wanted: Sequence[str]) -> None:
        """Leave out some columns."""
        names = list(dict.fromkeys(name for file in self.files for name in file.cells))
        unread = named_columns(names, wanted, "exclude", *PREFIXED)
        for file in self.files if unread else ():
            file.cells = file.cells.drop(columns=unread, errors="ignore")
            if file.cells.empty:
                raise InputError(f"{arg('exclude')} leaves no column to read.")


def job_sources(paths: Data | Sequence[Data]) -> list[Source]:
    """Return the files to read, those in folders and archives too."""
    if not (paths := as_list(paths)):
        raise InputError(f"{arg('path')} is an empty list. Pass at least one file.")
    return list_sources(paths, select_responses)


def _flatten(records: list[Record], source: Source) -> tuple[list[Record], bool]:
    """Return JSON's records with one to a row, and whether a platform wrote them."""
    for format in FORMATS.values():
        if format.flatten and (flat := format.flatten(records, source)) is not None:
            return flat, format.is_platform
    return records, False


def _with_columns(cells: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    new = {n: constant(v, len(cells)) for n, v in columns.items() if n not in cells}
    return pd.DataFrame({**cells, **new}, copy=False) if new else cells


def _is_within(source: Source, path: Data) -> bool:
    return source.name == os.fspath(path) or source.name.startswith(f"{Path(path)}: ")


def _with_short_names(sources: Sequence[Source]) -> Sequence[Source]:
    """Name files by their stems, or else their folders, however a path was typed."""
    paths = [Path(source.worker).absolute() for source in sources]
    for names in ([p.stem for p in paths], [p.parent.name for p in paths]):
        if len({*names}) == len(names):
            return [replace(s, owner=n) for s, n in zip(sources, names, strict=True)]
    return sources


def open_sources(
    sources: Sequence[Source], request: Request, last: Data = None
) -> Opened:
    """Read each file's table, and mark the rows that are from the path ``last``."""
    if request.format not in (formats := ["auto", *FORMATS]):
        format = quoted(request.format)
        raise InputError(f"{arg('format')} is {format}. Try {listed(formats)}.")
    hints, files, dropped = request.hints(), [], Counter[str]()
    # A platform may write a file for each item, and a table for each would be slow.
    pooled: list[Record] = []
    sources = with_sheets(sources, request.sheet)
    # Two archives may hold files of one name.
    if request.in_batches or len({source.worker for source in sources}) < len(sources):
        sources = [replace(s, owner=s.owner or str(s.whole_path)) for s in sources]
    if request.system == FILE_NAME:
        sources = _with_short_names(sources)
    for source in sources:
        own = {} if last is None else {IN_LAST: "x" if _is_within(source, last) else ""}
        try:
            with about(source.name):
                content = read_content(source, hints, request.encoding)
                if not isinstance(content, Table):
                    content, is_export = _flatten(content, source)
                    if is_export:
                        pooled += [
                            r | own | {FILE_NAME: source.worker} for r in content
                        ]
                        continue
                files.append(file := _File.of(source, content))
        except NoRowsError as error:
            if len(sources) == 1:
                raise
            if source.is_named:
                warn(f"{error.args[0]} It was passed over.")
            continue
        dropped.update(content.dropped if isinstance(content, Table) else ())
        file.cells = _with_columns(file.cells, {**source.partition, **own})
    if pooled:
        files.append(_File.of(sources[0], pooled))
    if not files:
        raise NoRowsError(f"{sources[0].name}: No file has any rows of data.")
    name = sources[0].name + (f" and {len(sources) - 1:,} more" if sources[1:] else "")
    opened = Opened(name, files, dropped)
    opened.exclude(request.exclude)
    return opened


def _name_workers(opened: Opened, request: Request) -> bool:
    """Give the rows their files' workers, if that is what they are, and tell if so."""
    if request.worker not in (None, FILE_NAME) or request.is_gold or request.raters:
        return False
    tables = [file.table(request, named=True) for file in opened.files]
    is_by_system = request.system and not tables[0].found([request.system])
    if is_by_system or request.system == FILE_NAME:
        return False
    with about(opened.name):
        owners = owners_of(tables)
    is_guess = bool(owners) and not (request.in_batches and request.worker)
    if request.in_batches:
        owners = with_earlier_names(tables, owners)
    for file, table in zip(opened.files, tables, strict=True) if owners else ():
        name = request.worker or next(iter(usual_names(table, "worker")), "worker")
        file.cells[name] = text_column(table.cells[FILE_NAME].map(owners))
        file.padded.pop(name, None)
    if is_guess:
        warn(
            "No column names the workers, so each file, folder or sheet is read as "
            f"one: {listed(dict.fromkeys(owners.values()), 5)}."
        )
    return bool(owners)


def open_files(data: Data | Sequence[Data], request: Request) -> Opened:
    """Read paths or a data frame. Every reader of judgements starts here."""
    paths = several(data)
    sources, last = job_sources(paths), paths[-1] if paths[1:] else None
    try:
        opened = open_sources(sources, request, last)
    except SeveralSheetsError:
        if sources[1:]:
            raise
        sheets = table_sheets(sources[0].read(), request.hints())
        opened = open_sources(sources, replace(request, sheet=sheets))
        if not (_name_workers(opened, request) or request.worker == FILE_NAME):
            raise
    else:
        if sources[1:] or opened.files[1:] or request.in_batches:
            _name_workers(opened, request)
    return opened


def stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Return tables one below the other, empty in the columns that some lack."""
    if len(frames) == 1:
        return frames[0]
    return pd.concat(frames, ignore_index=True).fillna("")
