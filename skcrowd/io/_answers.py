"""Read a job's source, whatever kind of judgement it holds."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import fields, replace
from inspect import signature
from typing import Any

import numpy as np

from .._utils import about, arg
from .._votes import Votes
from ..exceptions import InputError
from ._alike import with_own_columns, with_own_layout
from ._comparisons import ComparisonFile, comparisons_in, read_comparisons
from ._exclusion import AnswerFile, without_excluded
from ._kind import (
    COMPARISONS,
    MARKS,
    VOTES,
    given_region,
    kind_of,
    may_hold_verdicts,
    names_transcripts,
)
from ._marks._base import VALUES
from ._marks._read import MarkFile, marks_in, read_marks
from ._names import matching
from ._open import Opened, open_files
from ._prose import check_transcripts
from ._read import VoteFile, read_questions, vote_file_of, votes_in
from ._reading import RENAMED, Reading, Request, given_options, request_of
from ._systems import with_answer_columns, with_grade_columns
from ._verdict_columns import with_verdicts

# Every kind takes the other two.
_OF_SOME_KINDS = {field.name for field in fields(Reading)} - {"kind", "exclude_worker"}


def _keywords(reader: Callable[..., object]) -> set[str]:
    """Return the options that a public reader takes, by a job's names."""
    return {RENAMED.get(name, name) for name in signature(reader).parameters}


def _refuse_others(request: Request, allowed: Collection[str], kind: str) -> None:
    for name in given_options(request):
        if name in _OF_SOME_KINDS and name not in allowed:
            fix = "Leave it out"
            is_of_votes = name in _keywords(read_questions)
            if is_of_votes and kind in VALUES and request.kind is None:
                fix += f" or, if these are votes, pass {arg('kind', 'classes')}"
            raise InputError(f"{arg(name)} does not work with {kind}. {fix}.")


def _votes(opened: Opened, request: Request) -> dict[str, VoteFile]:
    allowed = {"all_questions", *_keywords(read_questions)}
    _refuse_others(request, allowed | {"system", "prompt"}, VOTES)
    if request.system is None:
        _refuse_others(request, allowed, f"votes and no {arg('system')}")
    files = votes_in(opened, request)
    if request.option and not (request.all_questions or request.label):
        return {n: file for n, file in files.items() if file.option in request.option}
    return files


def _graded_answers(opened: Opened, request: Request) -> dict[str, VoteFile]:
    with about(opened.name):
        request = with_answer_columns(opened.table(request))
        request = with_grade_columns(opened.alike(request), by_name=True)
    request = with_verdicts(opened, request)
    with about(opened.name):
        request = with_grade_columns(opened.alike(request), by_name=False)
    return _votes(opened, request)


def _comparisons(opened: Opened, request: Request) -> ComparisonFile:
    if len(request.item) > (request.rank is not None):
        raise InputError(
            f"Among comparisons, {arg('item')} is the one column of things that "
            f"{arg('rank')} ranks. For what they were compared on, see {arg('prompt')}."
        )
    return comparisons_in(opened, request)


def _marks(opened: Opened, request: Request) -> MarkFile:
    if len(request.label) > 1:
        raise InputError(f"For {request.kind}, pass one {arg('label')} at a time.")
    file, allowed = marks_in(opened, request), _keywords(read_marks)
    if file.kind == "text":
        allowed -= {"seen", "drop_invalid", "merge_labels", "label_map", "missing"}
        if request.kind is None and not names_transcripts(opened.alike(request)):
            with about(opened.name):
                check_transcripts(file.marks)
    _refuse_others(request, allowed, file.kind)
    return file


def _read(source: Any, request: Request) -> dict[str, AnswerFile]:
    if isinstance(source, Votes):
        allowed = {"item", "encoding", "numeric", "all_questions"}
        _refuse_others(request, allowed, "ready Votes")
        return {
            "label": vote_file_of(
                source, numeric=request.numeric, may_be_scores=request.may_be_scores
            )
        }
    opened = open_files(source, request)
    with about(opened.name):
        kind = kind_of(table := opened.alike(request))
    if kind == COMPARISONS:
        if request.system is not None:
            raise InputError(
                f"{opened.name} holds comparisons, and {arg('system')} needs a grade "
                "for each answer. For their leaderboard, run 'skcrowd aggregate'."
            )
        request = replace(request, keep=request.keep[: -1 if request.group else None])
        _refuse_others(request, _keywords(read_comparisons), kind)
        return {"label": _comparisons(opened, request)}
    if request.system is not None:
        del table
        return {**_graded_answers(opened, request)}
    if kind == VOTES or (request.kind is None and may_hold_verdicts(table)):
        request = with_verdicts(opened, request, kind == VOTES)
    if kind == MARKS and not request.has_prose:
        return {"label": _marks(opened, request)}
    if request.kind is None and opened.are_alike:
        keep = dict.fromkeys([*request.keep, *given_region(table)])
        request = replace(request, keep=[*keep])
    del table  # so that the cells can be freed
    return {**_votes(opened, request)}


def read_source(
    source: Any,
    reading: Reading,
    also_excluded: Sequence[str] = (),
    *,
    may_be_scores: bool = False,
    group: str | None = None,
    saved_classes: Sequence[object] = (),
    earlier_workers: Collection[str] | None = None,
) -> dict[str, AnswerFile]:
    """Return the answers to each question in paths, a data frame or ready `Votes`.

    ``also_excluded`` are the workers whom a saved model left out. They may be absent.
    With ``may_be_scores``, the votes decide whether numbers are scores or classes.
    """
    request = replace(request_of(reading), may_be_scores=may_be_scores, group=group)
    request = replace(
        request, saved_classes=saved_classes, earlier_workers=earlier_workers
    )
    return without_excluded(_read(source, request), reading, also_excluded)


def read_alike(
    source: Any, reading: Reading, *, classes: np.ndarray | None = None
) -> dict[str, AnswerFile]:
    """Read people's answers, by those of the layout options that their columns have.

    ``classes`` are those of the first source's votes. They tell the people's columns
    in a table with a row for each item. No worker is excluded.
    """
    if isinstance(source, Votes):
        return {"label": vote_file_of(source)}
    first = request_of(reading)
    likely_sheet = first.sheet[0] if len(first.sheet) == 1 else ""
    first = replace(first, sheet=(), extract=None, likely_sheet=likely_sheet)
    opened = open_files(source, replace(first, exclude=()))
    own = with_own_columns(first, opened)
    opened.exclude(own.exclude)
    table = opened.table(own)
    if classes is None and kind_of(table) == COMPARISONS:
        return {"label": _comparisons(opened, own)}
    known = [] if classes is None else classes.tolist()
    try:
        layout = with_own_layout(table, first.label, known)
        files = _votes(
            opened, with_verdicts(opened, replace(layout, saved_classes=known))
        )
    except InputError as error:
        raise InputError(
            f"{error.args[0]} If its columns differ from the judges', name them "
            "'item', 'worker' and 'label'."
        ) from None
    asked = {n: f for n, f in files.items() if matching(first.label, f.question or "")}
    return {**(asked or files)}
