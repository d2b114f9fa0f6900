"""Read a job's votes, and join the known answers to them."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds import (
    Options,
    Question,
    are_numbers,
    as_list,
    asks_for_several,
    refuse_options,
    source_paths,
)
from .._utils import arg, counted, listed, quoted, warn
from .._votes import Votes
from ..exceptions import InputError
from ..io import VoteFile, read_questions, read_votes
from ..io._item_tables import Gold, id_texts, read_gold
from ..io._read import vote_file_of
from ._log import Log

# Every item has a score for every class, which a run holds several times over.
MAX_SCORES, _BYTES_A_SCORE = 50_000_000, 60
# The options that the readers take as they are.
_PASSED_ON = (
    *("format", "item", "worker", "label", "raters", "blank", "label_map"),
    *("merge_labels", "order", "duplicates", "encoding", "sheet", "exclude"),
)


def reader_settings(options: Options) -> dict[str, Any]:
    """Return the readers' keywords, but for those that depend on the step."""
    settings = {name: getattr(options, name) for name in _PASSED_ON}
    return settings | {"missing_values": options.missing}


def _decidable(
    files: dict[str, VoteFile], numeric: bool, has_model: bool
) -> dict[str, VoteFile]:
    """Leave out questions on which every vote is the same, and refuse huge ones."""
    n_needed = 1 if has_model else 2  # a saved model knows the other classes
    kept = {n: f for n, f in files.items() if len(f.votes.classes) >= n_needed}
    if not kept:
        label = next(iter(files.values())).votes.classes[0]
        raise InputError(
            f"Every vote is {quoted(label)}, so there is nothing to decide. "
            f"Check that {arg('label')} is the right column."
        )
    if settled := [name for name in files if name not in kept]:
        warn(f"Left out, as every vote on them is the same: {listed(settled)}.")
    for votes in (file.votes for file in kept.values()):
        is_scores = numeric and votes.classes.dtype != object
        if not is_scores and (n_scores := len(votes) * len(votes.classes)) > MAX_SCORES:
            raise InputError(
                f"{len(votes):,} items of {len(votes.classes):,} classes would take "
                f"about {n_scores * _BYTES_A_SCORE / 1e9:,.0f} GB, and pass the limit "
                f"of {MAX_SCORES:,} scores. Check {arg('label')}, or split the items."
            )
    return kept


def _read_tables(options: Options, **more: Any) -> dict[str, VoteFile]:
    source: Any = options.source
    settings, asked = reader_settings(options) | more, as_list(options.option)
    if not asks_for_several(options):
        found = read_votes(source, option=next(iter(asked), None), **settings)
        return {found.name: found}
    files = read_questions(source, option=asked, **settings)
    if options.all_questions or options.label:
        return files
    return {name: file for name, file in files.items() if file.option in asked}


def read_files(
    options: Options, log: Log, *, keep: str | None = None, numeric: bool = False
) -> dict[str, VoteFile]:
    """Read the votes on each question; `keep` and `numeric` add to the options."""
    numeric = numeric or are_numbers(options)
    if isinstance(options.source, Votes):
        for_tables = {
            *_PASSED_ON,
            "missing",
            "option",
            "keep",
            "group",
            "control_column",
        }
        refuse_options(options, for_tables - {"item", "encoding"}, "ready Votes")
        files = {"label": vote_file_of(options.source, numeric=numeric)}
    else:
        with log.renaming("gold", "control_column"):
            files = _read_tables(
                options,
                gold=options.control_column,
                keep=[*as_list(options.keep), *as_list(keep)],
                numeric=numeric,
            )
    files = _decidable(files, numeric, options.model is not None)
    log.has_votes = True
    return files


def in_last_file(options: Options, file: VoteFile, log: Log) -> NDArray | None:
    """Mark the items of the last of several files, which an older sample would miss."""
    if options.gold is None or len(paths := source_paths(options)) < 2:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            last = read_files(replace(options, source=paths[-1]), log)
    except InputError:  # it is no job by itself, so it is no week's batch
        return None
    ids = pd.Index([], dtype=object).append([id_texts(each) for each in last.values()])
    return id_texts(file).isin(ids)


def _controls(options: Options, file: VoteFile) -> NDArray | None:
    """Return a platform's control questions, or the column that the user named."""
    if file.from_platform or options.control_column is not None:
        return file.gold
    if file.gold is not None and options.gold is None and options.known is None:
        warn(
            "The file's column of true labels was not used. Pass the file as "
            f"{arg('gold')} to check against it, or its name as "
            f"{arg('control_column')} to learn from it."
        )
    return None


def _drawn_rows(gold: Gold, table: object, options: Options) -> NDArray:
    """Tell a sheet with rows left blank from a whole table with a few filled in."""
    answered, n_blank = pd.notna(gold.labels), int(gold.is_blank.sum())
    name, is_source = arg("gold"), table is options.source
    if isinstance(table, str | PathLike):
        name = str(table)
        is_source = any(map(Path(name).samefile, source_paths(options)))
    if is_source:
        return answered
    if gold.is_listed.all() and n_blank >= answered.sum() > 0:
        warn(
            f"{name} lists every item, so its {counted(n_blank, 'blank row')} count as "
            "not drawn. The bound holds only if the others were chosen at random."
        )
        return answered
    # With no answer at all, this question was not audited.
    return gold.is_listed if answered.any() else answered


def _check_consistent(file: VoteFile, answers: list[tuple[str, NDArray]]) -> None:
    """Refuse an item that has two different answers."""
    for position, (name, these) in enumerate(answers):
        for other, those in answers[:position]:
            differ = pd.notna(these) & pd.notna(those) & (these != those)
            if differ.any():
                raise InputError(
                    f"Item {quoted(file.votes.item_ids[differ][0])} has the answer "
                    f"{quoted(these[differ][0])} in {arg(name)} and "
                    f"{quoted(those[differ][0])} in {arg(other)}. Correct one of them."
                )


def join_answers(
    options: Options, files: Mapping[str, VoteFile]
) -> dict[str, Question]:
    """Read the gold, the known answers and the corrections of each question."""
    sheets = [
        (
            role,
            table,
            read_gold(
                table,
                files,
                options.item,
                options.encoding,
                None if role == "gold" else "known",
                are_corrections=role == "corrections",
            ),
        )
        for role in ("gold", "known", "corrections")
        for table in as_list(getattr(options, role))
    ]
    questions = {}
    for name, file in files.items():
        _check_consistent(
            file, [(role, sheet[name].labels) for role, _, sheet in sheets]
        )
        roles = ("controls", "known", "corrections", "gold")
        answers = {role: np.full(len(file.votes), None, object) for role in roles}
        drawn = np.zeros(len(file.votes), bool)
        if (controls := _controls(options, file)) is not None:
            answers["controls"] = controls
        for role, table, sheet in sheets:
            labels = sheet[name].labels
            np.copyto(answers[role], labels, where=pd.notna(labels))
            if role == "gold":
                drawn |= _drawn_rows(sheet[name], table, options)
        questions[name] = Question(file, drawn=drawn, **answers)
    return questions
