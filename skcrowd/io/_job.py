"""Open a job's files once, and find the answers on each of its questions."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa

from .._utils import about, arg, as_list, listed, quoted, warn
from ..exceptions import InputError
from ._cells import NoRowsError, Table, constant, is_padded, trimmed
from ._files._content import read_content
from ._files._sources import Data, Source, list_sources
from ._formats import FORMATS, mark_format
from ._formats._base import FILE_NAME, IN_LAST, Answers, Format, VoteTable
from ._formats._readings import pointing_to_comparisons, unknown_layout
from ._formats._sagemaker import select_responses
from ._json import Record, records_table
from ._names import matching, named_columns, usual_names
from ._reading import SPANNED, Request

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
        """Trim the cells that were read as they are, and keep those too."""
        if isinstance(content, Table):
            cells = content.cells
            names = [found for name in SPANNED for found in matching(cells, name)]
        else:
            names = list(cells := records_table(content, trim=False).cells)
        if cells.empty:
            raise NoRowsError("The table has no rows of data.")
        padded = {}
        for name in names:
            if is_padded(array := pa.array(cells[name])):
                padded[name], cells[name] = cells[name], trimmed(array)
        return cls(source, cells, padded)

    def named(self) -> pd.DataFrame:
        """Return the cells with a column that names the file."""
        return _with_columns(self.cells, {FILE_NAME: self.source.worker})


@dataclass
class Opened:
    """A job's files as tables of text, before their kind or their format is known."""

    name: str
    files: list[_File]
    dropped: Counter[str]  # rows that were not data

    def table(self, request: Request, named: bool = False) -> VoteTable:
        """Return all the rows as one table, with their files' names where needed."""
        is_named = named or request.worker == FILE_NAME
        frames = [file.named() if is_named else file.cells for file in self.files]
        return VoteTable(stack(frames), request)

    def alike(self, request: Request) -> VoteTable:
        """Return all rows or, of plain tables whose columns differ, the first's."""
        first = VoteTable(self.files[0].cells, request)
        are_alike = all({*file.cells} == {*first.cells} for file in self.files)
        return self.table(request) if are_alike or mark_format(first) else first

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
    for source in sources:
        own = {} if last is None else {IN_LAST: "x" if _is_within(source, last) else ""}
        try:
            with about(source.name):
                content = read_content(source, hints, request.encoding, request.sheet)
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


def open_files(data: Data | Sequence[Data], request: Request) -> Opened:
    """Read paths or a data frame. Every reader of judgements starts here."""
    paths = list(data) if isinstance(data, Iterator) else as_list(data)
    return open_sources(job_sources(paths), request, paths[-1] if paths[1:] else None)


def detected_format(table: VoteTable) -> str | None:
    """Return the format of votes that a table certainly has."""
    return next(
        (f.name for f in FORMATS.values() if f.detect and f.detect(table)), None
    )


def _shared_format(files: list[tuple[Source, VoteTable]], request: Request) -> Format:
    names = set() if request.format == "auto" else {request.format}
    for source, table in files if request.format == "auto" else ():
        with about(source.name):
            if (name := detected_format(table)) is None:
                raise unknown_layout(table)
        names.add(name)
    if len(names) > 1:
        raise InputError(
            f"The files are of different formats: {listed(sorted(names))}. "
            f"Read them one at a time, or pass {arg('format')}."
        )
    (name,) = names
    if request.raters and name != "wide":
        raise InputError(
            f"{arg('raters')} is for wide tables, and the format is {name}. "
            f"Leave it out, or pass {arg('format', 'wide')}."
        )
    return FORMATS[name]


def stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Return tables one below the other, empty in the columns that some lack."""
    if len(frames) == 1:
        return frames[0]
    return pd.concat(frames, ignore_index=True).fillna("")


def question_key(question: str | None) -> str:
    """Return what the files that answer one question share."""
    return (question or "label").casefold()


def different_questions(keys: set[str]) -> InputError:
    """Return the error for files that were to answer the same question."""
    return InputError(
        f"The files answer different questions: {listed(sorted(keys))}. "
        "Read them one at a time, or give the columns one name."
    )


def _read_apart(
    files: list[tuple[Source, VoteTable]], format: Format, request: Request
) -> list[Answers]:
    """Read files whose columns may have other names, and join them by question."""
    parts: dict[str, list[Answers]] = {}
    most = max(1, len(request.label))  # questions in one file
    for source, table in files:
        last = table.cells.pop(IN_LAST).iloc[0] if IN_LAST in table.cells else None
        with about(source.name):
            most = max(most, len(found := format.read(table)))
            for answers in found:
                if last is not None:
                    answers.rows["last"] = constant(last, len(answers.rows))
                if answers.numbered == "item" and len(files) > 1:
                    raise InputError(
                        "Several files need a column of item ids to be matched by. "
                        f"Pass {arg('item')} to name it."
                    )
                if answers.numbered in answers.rows and len(files) > 1:
                    rows = answers.rows
                    rows["worker"] = f"{source.worker}/" + rows["worker"]
                parts.setdefault(question_key(answers.question), []).append(answers)
    if not request.every_question and len(parts) > most:
        raise different_questions(set(parts))
    return [
        replace(found[0], rows=stack([answers.rows for answers in found]))
        for found in parts.values()
    ]


def answers_in(opened: Opened, request: Request) -> tuple[str, list[Answers]]:
    """Return the format that the files share, and their answers as text.

    It empties ``opened``, so that a large file's other columns can be freed.
    """
    files = [(file.source, VoteTable(file.cells, request)) for file in opened.files]
    opened.files = []
    with pointing_to_comparisons(table := files[0][1]):
        format = _shared_format(files, request)
        if format.is_platform or request.worker == FILE_NAME:
            for source, each in files:
                each.cells = _with_columns(each.cells, {FILE_NAME: source.worker})
        # A column may stack questions, of which each file holds one.
        are_alike = len({frozenset(each) for _, each in files}) == 1
        may_stack = format.name == "long" and usual_names(table, "question")
        if format.is_platform or (are_alike and may_stack):
            if len(files) > 1:
                table = table.having(stack([each.cells for _, each in files]))
            with about(opened.name):
                found = format.read(table)
        else:
            found = _read_apart(files, format, request)
    is_anonymous = any("worker" not in answers.rows for answers in found)
    if is_anonymous and request.worker is None and len(files) > 1:
        warn(
            "The votes are read as anonymous. If each file is a worker's, pass "
            f"{arg('worker', FILE_NAME)}."
        )
    return format.name, found
