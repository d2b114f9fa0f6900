"""From a job's files to the answers on each of its questions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from .._utils import arg, listed, quoted, warn
from ..exceptions import InputError
from ._files import (
    Data,
    NoRowsError,
    Record,
    Source,
    Table,
    about,
    as_list,
    constant,
    list_sources,
    read_content,
    records_table,
)
from ._formats import FILE_NAME, FORMATS, Answers, Columns, Format, unknown_layout
from ._names import Hints


@dataclass(frozen=True)
class Request:
    """How the user asked for the files to be read."""

    columns: Columns
    format: str = "auto"
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.format not in ("auto", *FORMATS):
            raise InputError(
                f"{arg('format')} is {quoted(self.format)}, not one of "
                f"{listed(['auto', *FORMATS], 40)}."
            )


@dataclass
class Job:
    """What some files hold."""

    name: str
    format: Format
    answers: list[Answers]
    dropped: Counter[str] = field(default_factory=Counter)  # rows that were not data


@dataclass
class _File:
    source: Source
    cells: pd.DataFrame


def _select(sources: list[Source]) -> list[Source]:
    chosen = (format.select(sources) for format in FORMATS.values() if format.select)
    return next(filter(None, chosen), sources)


def job_sources(paths: Data | Sequence[Data]) -> list[Source]:
    """Return the files to read, those in folders and archives too."""
    if not (paths := as_list(paths)):
        raise InputError(f"{arg('path')} is an empty list. Pass at least one file.")
    return list_sources(paths, _select)


def _flatten(records: list[Record], source: Source) -> tuple[list[Record], bool]:
    """Return JSON's records with one to a row, and whether a platform wrote them."""
    for format in FORMATS.values():
        if format.flatten and (flat := format.flatten(records, source)) is not None:
            return flat, format.is_platform
    return records, False


def _with_columns(cells: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    new = {
        n: constant(text, len(cells)) for n, text in columns.items() if n not in cells
    }
    return pd.DataFrame({**cells, **new}, copy=False) if new else cells


def _read_files(
    sources: Sequence[Source], request: Request, dropped: Counter[str]
) -> list[_File]:
    hints = request.columns.hints()
    files = []
    # A platform may write a file for each item, and a table for each would be slow.
    pooled: list[Record] = []
    for source in sources:
        try:
            with about(source.name):
                content = read_content(source, hints, request.encoding, request.sheet)
                if not isinstance(content, Table):
                    records, is_export = _flatten(content, source)
                    if is_export:
                        pooled += [r | {FILE_NAME: source.worker} for r in records]
                        continue
                    content = records_table(records)
                if content.cells.empty:
                    raise NoRowsError("The table has no rows of data.")
        except NoRowsError as error:
            if len(sources) == 1:
                raise
            if source.is_named:
                warn(f"{error.args[0]} It was passed over.")
            continue
        dropped.update(content.dropped)
        files.append(_File(source, _with_columns(content.cells, {**source.partition})))
    if pooled:
        files.append(_File(sources[0], records_table(pooled).cells))
    if not files:
        raise NoRowsError(f"{sources[0].name}: No file has any rows of data.")
    return files


def read_cells(
    data: Data | Sequence[Data],
    names: Sequence[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Return the rows of files or of a data frame as one table of text, in no format.

    ``names`` are columns to expect, by which a header is told from a title. JSON's
    lists and objects stay JSON text, and the column "@file" names each row's file.
    """
    frames, dropped = [], Counter[str]()
    for source in list_sources(as_list(data), list):
        with about(source.name):
            content = read_content(source, Hints(names), encoding, sheet)
            table = content if isinstance(content, Table) else records_table(content)
        dropped.update(table.dropped)
        added = {**source.partition, FILE_NAME: source.worker}
        frames += [] if table.cells.empty else [_with_columns(table.cells, added)]
    if not frames:
        raise NoRowsError("The table has no rows of data.")
    return Table(_stack(frames), +dropped)


def _detect(file: _File, columns: Columns) -> str:
    with about(file.source.name):
        for format in FORMATS.values():
            if format.detect and format.detect(file.cells, columns):
                return format.name
        raise unknown_layout(file.cells)


def _shared_format(files: list[_File], request: Request) -> Format:
    names = {request.format}
    if request.format == "auto":
        names = {_detect(file, request.columns) for file in files}
    if len(names) > 1:
        raise InputError(
            f"The files are of different formats: {listed(sorted(names))}. "
            f"Read them one at a time, or pass {arg('format')}."
        )
    (name,) = names
    if request.columns.raters and name != "wide":
        raise InputError(
            f"{arg('raters')} is for wide tables, and the format is {name}. "
            f"Leave it out, or pass {arg('format', 'wide')}."
        )
    return FORMATS[name]


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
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


def _read_apart(files: list[_File], format: Format, columns: Columns) -> list[Answers]:
    """Read files whose columns may have other names, and join them by question."""
    parts: dict[str, list[Answers]] = {}
    for file in files:
        with about(file.source.name):
            for answers in format.read(file.cells, columns):
                if answers.numbered == "item" and len(files) > 1:
                    raise InputError(
                        "Several files need a column of item ids to be matched by. "
                        f"Pass {arg('item')} to name it."
                    )
                if answers.numbered in answers.rows and len(files) > 1:
                    rows = answers.rows
                    rows["worker"] = f"{file.source.worker}/" + rows["worker"]
                parts.setdefault(question_key(answers.question), []).append(answers)
    if not columns.every_question and len(parts) > max(1, len(columns.labels)):
        raise different_questions(set(parts))
    return [
        replace(found[0], rows=_stack([answers.rows for answers in found]))
        for found in parts.values()
    ]


def read_job(sources: Sequence[Source], request: Request) -> Job:
    """Return the format that the files share, and their answers as text."""
    dropped: Counter[str] = Counter()
    files = _read_files(sources, request, dropped)
    format, columns = _shared_format(files, request), request.columns
    if format.is_platform or columns.worker == FILE_NAME:
        for file in files:
            file.cells = _with_columns(file.cells, {FILE_NAME: file.source.worker})
    name = sources[0].name
    if len(sources) > 1:
        name += f" and {len(sources) - 1:,} more"
    are_alike = len({frozenset(file.cells) for file in files}) == 1
    is_spread = are_alike and format.spans_files and format.spans_files(files[0].cells)
    if format.is_platform or is_spread:
        with about(name):
            found = format.read(_stack([file.cells for file in files]), columns)
    else:
        found = _read_apart(files, format, columns)
    is_anonymous = any("worker" not in answers.rows for answers in found)
    if is_anonymous and columns.worker is None and len(files) > 1:
        warn(
            "The votes are read as anonymous. If each file is a worker's, pass "
            f"{arg('worker', FILE_NAME)}."
        )
    return Job(name, format, found, dropped)
