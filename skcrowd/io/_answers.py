"""Read a job's source, whatever kind of judgement it holds."""

from collections.abc import Callable, Collection
from dataclasses import fields, replace
from inspect import signature
from typing import Any

import numpy as np

from .._utils import arg
from .._votes import Votes
from ..exceptions import InputError
from . import _comparison_columns
from ._alike import with_own_columns, with_own_layout
from ._comparisons import ComparisonFile, comparisons_in, read_comparisons
from ._exclusion import AnswerFile, without_workers, workers_of
from ._formats._base import Request
from ._job import Opened, answers_in, open_files
from ._kind import COMPARISONS, MARKS, VOTES, kind_of
from ._labels import LabelRules
from ._marks import MarkFile, _table, read_marks
from ._marks._read import marks_in
from ._names import matching
from ._read import VoteFile, parse_settings, read_questions, vote_file_of, votes_in
from ._reading import PAIR_COLUMNS, Reading, excluded_workers, texts_of

__all__ = ["AnswerFile", "Reading", "excluded_workers", "read_alike", "read_source"]

_FOR_EVERY_KIND = {"kind", "exclude_worker", "also_excluded"}
# The keywords of `read_votes` that a job calls otherwise.
_RENAMED = {"missing_values": "missing", "gold": "control_column"}


def _keywords(reader: Callable[..., object]) -> set[str]:
    """Return the options that a public reader takes, by a job's names."""
    names = {_RENAMED.get(name, name) for name in signature(reader).parameters}
    return names & {field.name for field in fields(Reading)}


def _refuse_others(reading: Reading, allowed: Collection[str], kind: str) -> None:
    for name in reading.given():
        if name not in allowed and name not in _FOR_EVERY_KIND:
            fix = "Leave it out"
            if kind not in (VOTES, "ready Votes"):
                fix += f" or, if these are votes, pass {arg('kind', 'classes')}"
            raise InputError(f"{arg(name)} does not work with {kind}. {fix}.")


def _settings(source: Any, reading: Reading) -> tuple[Request, LabelRules]:
    """Check the options, and sort them by their use."""
    labels, options = texts_of(reading.label), texts_of(reading.option)
    # In a table of counts, the labels name the classes of one question.
    n_labels = 0 if reading.format == "counts" else len(labels)
    names = [*filter(None, (getattr(reading, role) for role in PAIR_COLUMNS))]
    if reading.kind in (None, COMPARISONS):
        names += _comparison_columns.HEADER
    if reading.kind in (None, "spans", "boxes"):
        names += _table.HEADER
    settings = {field.name: getattr(reading, field.name) for field in fields(Reading)}
    settings |= {old: settings[new] for old, new in _RENAMED.items()}
    request, rules = parse_settings(settings | {"path": source, "other_names": names})
    is_several = reading.all_questions or max(n_labels, len(options)) > 1
    return (
        replace(request, every_question=is_several, may_guess=True),
        replace(rules, option=next(iter(request.options), None)),
    )


def _votes(
    opened: Opened, reading: Reading, request: Request, rules: LabelRules
) -> dict[str, VoteFile]:
    _refuse_others(reading, {"all_questions", *_keywords(read_questions)}, VOTES)
    try:
        job = answers_in(opened, request)
    except InputError as error:
        text = error.args[0].replace(arg("gold"), arg("control_column"))
        raise type(error)(text) from None
    files = votes_in(job, request, rules, reading.duplicates)
    if request.options and not (reading.all_questions or request.labels):
        return {n: file for n, file in files.items() if file.option in request.options}
    return files


def _comparisons(opened: Opened, reading: Reading) -> ComparisonFile:
    items = texts_of(reading.item)
    if len(items) > (reading.rank is not None):
        raise InputError(
            f"Among comparisons, {arg('item')} is the one column of things that "
            f"{arg('rank')} ranks. For what they were compared on, see {arg('prompt')}."
        )
    given = {role: getattr(reading, role) for role in (*PAIR_COLUMNS, "worker")}
    given["item"] = next(iter(items), None)
    covariates = texts_of(reading.covariates)
    return comparisons_in(opened, given, reading.label_map or {}, covariates)


def _marks(opened: Opened, reading: Reading, request: Request) -> MarkFile:
    if len(request.labels) > 1:
        raise InputError(f"For {reading.kind}, pass one {arg('label')} at a time.")
    options = reading.seen, reading.drop_invalid, reading.merge_labels
    file = marks_in(opened, request, *options)
    for_regions = (
        {"seen", "drop_invalid", "merge_labels"} if file.kind == "text" else ()
    )
    _refuse_others(reading, _keywords(read_marks).difference(for_regions), file.kind)
    return file


def _read(source: Any, reading: Reading) -> dict[str, AnswerFile]:
    if isinstance(source, Votes):
        allowed = {"item", "encoding", "numeric", "all_questions"}
        _refuse_others(reading, allowed, "ready Votes")
        return {"label": vote_file_of(source, numeric=reading.numeric)}
    request, rules = _settings(source, reading)
    opened = open_files(source, request)
    kind = kind_of(opened.alike(request), reading)
    if kind == COMPARISONS:
        _refuse_others(reading, _keywords(read_comparisons), kind)
        return {"label": _comparisons(opened, reading)}
    if kind == MARKS:
        return {"label": _marks(opened, reading, request)}
    return {**_votes(opened, reading, request, rules)}


def read_source(source: Any, reading: Reading) -> dict[str, AnswerFile]:
    """Return the answers to each question in paths, a data frame or ready `Votes`."""
    files = _read(source, reading)
    everyone = (
        worker for file in files.values() for worker in workers_of(file).tolist()
    )
    if excluded := excluded_workers(reading, everyone):
        return {name: without_workers(file, excluded) for name, file in files.items()}
    return files


def read_alike(
    source: Any, reading: Reading, *, classes: np.ndarray | None = None
) -> dict[str, AnswerFile]:
    """Read people's answers, by those of the layout options that their columns have.

    ``classes`` are those of the first source's votes. They tell the people's columns
    in a table with a row for each item. No worker is excluded.
    """
    if isinstance(source, Votes):
        return {"label": vote_file_of(source)}
    request = _settings(source, replace(reading, exclude=None, sheet=None))[0]
    opened = open_files(source, replace(request, likely_sheet=reading.sheet or ""))
    own = with_own_columns(reading, opened)
    opened.exclude(texts_of(own.exclude))
    table = opened.table(_settings(source, own)[0])
    if classes is None and kind_of(table, own) == COMPARISONS:
        return {"label": _comparisons(opened, own)}
    questions, known = (
        texts_of(reading.label),
        [] if classes is None else classes.tolist(),
    )
    try:
        own = with_own_layout(own, table, questions, known)
        files = _votes(opened, own, *_settings(source, own))
    except InputError as error:
        raise InputError(
            f"{error.args[0]} If its columns differ from the judges', name them "
            "'item', 'worker' and 'label'."
        ) from None
    asked = {n: f for n, f in files.items() if matching(questions, f.question or "")}
    return {**(asked or files)}
