"""From a job's files to the answers on each of its questions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ..exceptions import InputError
from . import _formats
from ._cells import NoRowsError, Table, constant
from ._files import Data, Source, as_list, list_sources, read_content
from ._formats import FILE_NAME, FORMATS, Answers, Format, Request, VoteTable
from ._json import Record, records_table
from ._messages import about, arg, listed, warn
from ._names import named_columns, usual_names

_File = tuple[Source, VoteTable]


@dataclass
class JobAnswers:
    """What a job's files hold."""

    name: str
    format: Format
    answers: list[Answers]
    dropped: Counter[str]  # rows that were not data


def job_sources(paths: Data | Sequence[Data]) -> list[Source]:
    """Return the files to read, those in folders and archives too."""
    if not (paths := as_list(paths)):
        raise InputError(f"{arg('path')} is an empty list. Pass at least one file.")
    return list_sources(paths, _formats.select_responses)


def _flatten(records: list[Record], source: Source) -> tuple[list[Record], bool]:
    """Return JSON's records with one to a row, and whether a platform wrote them."""
    for format in FORMATS.values():
        if format.flatten and (flat := format.flatten(records, source)) is not None:
            return flat, format.is_platform
    return records, False


def _with_columns(cells: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    new = {n: constant(v, len(cells)) for n, v in columns.items() if n not in cells}
    return pd.DataFrame({**cells, **new}, copy=False) if new else cells


def _read_files(
    sources: Sequence[Source],
    request: Request,
    dropped: Counter[str],
    nested: bool = False,
) -> list[_File]:
    """Return each file's table; with ``nested``, JSON is taken for no platform's."""
    hints, files = request.hints(), []
    # A platform may write a file for each item, and a table for each would be slow.
    pooled: list[Record] = []
    for source in sources:
        try:
            with about(source.name):
                content = read_content(source, hints, request.encoding, request.sheet)
                if not nested and not isinstance(content, Table):
                    content, is_export = _flatten(content, source)
                    if is_export:
                        pooled += [r | {FILE_NAME: source.worker} for r in content]
                        continue
                if not isinstance(content, Table):
                    content = records_table(content)
                if content.cells.empty:
                    raise NoRowsError("The table has no rows of data.")
        except NoRowsError as error:
            if len(sources) == 1:
                raise
            if source.is_named:
                warn(f"{error.args[0]} It was passed over.")
            continue
        dropped.update(content.dropped)
        files.append((source, _with_columns(content.cells, {**source.partition})))
    if pooled:
        files.append((sources[0], records_table(pooled).cells))
    if not files:
        raise NoRowsError(f"{sources[0].name}: No file has any rows of data.")
    names = list(dict.fromkeys(name for _, cells in files for name in cells))
    # A platform's prefix may be left off.
    unread = named_columns(names, request.exclude, "exclude", "*.{}", "*:{}")
    if unread:
        files = [(s, cells.drop(columns=unread, errors="ignore")) for s, cells in files]
    if any(cells.empty for _, cells in files):
        raise InputError(f"{arg('exclude')} leaves no column to read.")
    return [(source, VoteTable(cells, request)) for source, cells in files]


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
    request = Request(raters=names, encoding=encoding, sheet=sheet)
    files = _read_files(job_sources(data), request, dropped := Counter[str](), True)
    frames = [_with_columns(t.cells, {FILE_NAME: source.worker}) for source, t in files]
    return Table(_stack(frames), +dropped)


def _shared_format(files: list[_File], request: Request) -> Format:
    names = set() if request.format == "auto" else {request.format}
    for source, table in files if request.format == "auto" else ():
        with about(source.name):
            fitting = (f.name for f in FORMATS.values() if f.detect and f.detect(table))
            if (name := next(fitting, None)) is None:
                raise _formats.unknown_layout(table)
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


def _read_apart(files: list[_File], format: Format, request: Request) -> list[Answers]:
    """Read files whose columns may have other names, and join them by question."""
    parts: dict[str, list[Answers]] = {}
    most = max(1, len(request.labels))  # questions in one file
    for source, table in files:
        with about(source.name):
            most = max(most, len(found := format.read(table)))
            for answers in found:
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
        replace(found[0], rows=_stack([answers.rows for answers in found]))
        for found in parts.values()
    ]


def read_job(sources: Sequence[Source], request: Request) -> JobAnswers:
    """Return the format that the files share, and their answers as text."""
    dropped: Counter[str] = Counter()
    files = _read_files(sources, request, dropped)
    name = sources[0].name + (f" and {len(sources) - 1:,} more" if sources[1:] else "")
    with _formats.pointing_to_comparisons(table := files[0][1]):
        format = _shared_format(files, request)
        if format.is_platform or request.worker == FILE_NAME:
            for source, each in files:
                each.cells = _with_columns(each.cells, {FILE_NAME: source.worker})
        # A column may stack questions, of which each file holds one.
        are_alike = len({frozenset(each) for _, each in files}) == 1
        may_stack = format.name == "long" and usual_names(table, "question")
        if format.is_platform or (are_alike and may_stack):
            if len(files) > 1:
                table = table.having(_stack([each.cells for _, each in files]))
            with about(name):
                found = format.read(table)
        else:
            found = _read_apart(files, format, request)
    is_anonymous = any("worker" not in answers.rows for answers in found)
    if is_anonymous and request.worker is None and len(files) > 1:
        warn(
            "The votes are read as anonymous. If each file is a worker's, pass "
            f"{arg('worker', FILE_NAME)}."
        )
    return JobAnswers(name, format, found, dropped)
