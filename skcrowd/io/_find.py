"""Find the format of a job's tables, and the answers to each question."""

from dataclasses import replace

import pandas as pd

from .._utils import about, arg, listed, warn
from ..exceptions import InputError
from ._cells import constant, is_filled
from ._files._sources import Source
from ._formats import FORMATS
from ._formats._base import COMPARED, FILE_NAME, IN_LAST, Answers, Format, VoteTable
from ._formats._readings import pointing_to_comparisons, unknown_layout
from ._item_texts import check_item_texts
from ._names import matching, usual_names
from ._open import Opened, stack
from ._reading import Request


def detected_format(table: VoteTable) -> str | None:
    """Return the format of votes that a table certainly has."""
    return next(
        (f.name for f in FORMATS.values() if f.detect and f.detect(table)), None
    )


def _shared_format(files: list[tuple[Source, VoteTable]], request: Request) -> Format:
    names = set() if request.format == "auto" else {request.format}
    for source, table in [] if names else files:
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
                if len(files) > 1:
                    answers.rows["file"] = constant(source.name, len(answers.rows))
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


def _check_ids(answers: Answers, request: Request, is_plain: bool) -> None:
    """Check that an id is always the same item, and drop what only shows that."""
    rows, texts = answers.rows, dict[str, pd.Series]()
    columns = [name for name in rows if name.startswith(COMPARED)]
    for column in columns:
        name, cells = column.removeprefix(COMPARED), rows[column]
        # The files may spell a column's name differently.
        name = next(iter(matching(texts, name)), name)
        texts[name] = (
            cells.where(is_filled(cells), texts[name]) if name in texts else cells
        )
    given = request.item or [
        *filter(None, answers.columns.get("item", "").split(" | "))
    ]
    check_item_texts(rows, texts, given=given, within_files=is_plain, may_exclude=True)
    answers.rows = rows.drop(columns=[*columns, "file"], errors="ignore")


def answers_in(opened: Opened, request: Request) -> tuple[str, list[Answers]]:
    """Return the format that the files share, and their answers as text.

    It empties ``opened``, so that a large file's other columns can be freed.
    """
    files = opened.apart(request)
    with pointing_to_comparisons(first := files[0][1]):
        format = _shared_format(files, request)
        # A column may stack questions, of which each file holds one.
        may_stack = format.name == "long" and usual_names(first, "question")
        if format.is_platform or (may_stack and opened.are_alike):
            with about(opened.name):
                found = format.read(opened.table(request, named=format.is_platform))
        else:
            found = _read_apart(files, format, request)
    opened.files = []
    for answers in found:
        _check_ids(answers, request, format.name == "long")
    is_anonymous = any("worker" not in answers.rows for answers in found)
    if is_anonymous and request.worker is None and len(files) > 1:
        warn(
            "The votes are read as anonymous. If each file or sheet is a worker's, "
            f"pass {arg('worker', FILE_NAME)}."
        )
    return format.name, found
