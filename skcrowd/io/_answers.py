"""Read a job's source, whatever kind of judgement it holds."""

from collections.abc import Callable, Collection
from dataclasses import fields, replace
from inspect import signature
from typing import Any

import numpy as np

from .._votes import Votes
from ..exceptions import InputError
from ._comparison_columns import holds_comparisons
from ._comparisons import read_comparisons
from ._exclusion import AnswerFile, without_workers, workers_of
from ._job import job_sources, read_cells, read_job
from ._marks import mark_kind, read_marks
from ._messages import arg
from ._names import matching
from ._read import VoteFile, parse_settings, read_questions, vote_file_of, votes_in
from ._reading import Reading, excluded_workers, texts_of

__all__ = ["AnswerFile", "Reading", "excluded_workers", "read_alike", "read_source"]

_COLUMNS = (
    "item", "worker", "label", "raters", "left", "right", "winner", "prompt", "rank",
    "ranking",
)  # fmt: skip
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
            advice = (
                f" or, if these are votes for classes, pass {arg('kind', 'classes')}"
            )
            raise InputError(
                f"{arg(name)} does not work with {kind}. Leave it out"
                f"{'' if kind.lower().endswith('votes') else advice}."
            )


def _read_votes(source: Any, reading: Reading) -> dict[str, VoteFile]:
    _refuse_others(reading, {"all_questions", *_keywords(read_questions)}, "votes")
    labels, options = texts_of(reading.label), texts_of(reading.option)
    # In a table of counts, the labels name the classes of one question.
    n_labels = 0 if reading.format == "counts" else len(labels)
    is_several = reading.all_questions or max(n_labels, len(options)) > 1
    settings = vars(reading) | {old: getattr(reading, n) for old, n in _RENAMED.items()}
    settings |= {"path": source, "every_question": is_several, "may_guess": True}
    request, rules = parse_settings(settings)
    rules = replace(rules, option=next(iter(request.options), None))
    job = read_job(job_sources(source), request)
    files = votes_in(job, request, rules, reading.duplicates)
    if options and not (reading.all_questions or labels):
        return {name: file for name, file in files.items() if file.option is not None}
    return files


def _read(source: Any, reading: Reading) -> dict[str, Any]:
    if isinstance(source, Votes):
        allowed = {"item", "encoding", "numeric", "all_questions"}
        _refuse_others(reading, allowed, "ready Votes")
        return {"label": vote_file_of(source, numeric=reading.numeric)}
    kind, given = reading.kind, set(reading.given())
    if kind is None and (
        given & {"left", "right", "winner", "rank", "ranking"}
        or (
            not given & {"item", "label", "raters", "format"}
            and holds_comparisons(source)
        )
    ):
        kind = "comparisons"
    if kind is None:
        names = "format", "item", "worker", "label", "encoding", "sheet"
        kind = mark_kind(
            source, votes_failed=True, **{n: getattr(reading, n) for n in names}
        )
    if kind not in ("comparisons", "spans", "boxes", "text"):
        return _read_votes(source, reading)
    reader: Any = read_comparisons if kind == "comparisons" else read_marks
    _refuse_others(reading, _keywords(reader), kind)
    settings = {n: getattr(reading, n) for n in _keywords(reader) & given}
    for name in {"label", "item" if kind == "comparisons" else "label"} & given:
        settings[name] = texts_of(settings[name])[0]
    return {"label": reader(source, **settings)}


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

    ``classes`` are those of the first source's votes.
    """
    if isinstance(source, Votes):
        return {"label": vote_file_of(source)}
    names = [*read_cells(source, ["left", "right", "gold"], reading.encoding).cells]
    own: dict[str, Any] = dict.fromkeys(["keep", "control_column", "covariates"])
    for role in _COLUMNS:
        if not all(matching(names, name) for name in texts_of(getattr(reading, role))):
            own[role] = None
    if all(matching(names, name) for name in ("left", "right", "gold")):
        own |= {"left": "left", "right": "right", "winner": "gold"}
    if classes is not None:
        own |= {
            "kind": "classes",
            "numeric": reading.numeric or classes.dtype.kind == "f",
        }
    return _read(source, replace(reading, **own))
