"""Read a job's judgements, and join the right answers to them."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds._base import Kind
from .._kinds._labelling import Question
from .._kinds._options import Options, source_paths
from .._kinds._select import are_numbers, with_whole_sets
from .._utils import arg, as_list, counted, listed, quoted, warn
from ..exceptions import InputError
from ..io import VoteFile
from ..io._answers import read_source
from ..io._item_tables import Gold
from ..io._reading import Reading, reading_keywords
from ._log import Log

# Every item has a score for every class, which a run holds several times over.
MAX_SCORES, _BYTES_A_SCORE = 50_000_000, 60
_ROLES = ("gold", "known", "corrections")


def reading_of(options: Options, **changes: Any) -> Reading:
    """Return the options that say how to read, with what the others imply."""
    settings = reading_keywords(options)
    settings["keep"] = [*as_list(options.keep), *as_list(options.group)]
    settings["numeric"] = are_numbers(options)
    return Reading(**settings | changes)


def _decidable(
    files: Mapping[str, VoteFile], numeric: bool, has_model: bool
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


def read_files(
    options: Options,
    log: Log,
    *,
    numeric: bool = False,
    also_excluded: Sequence[str] = (),
) -> Mapping[str, Any]:
    """Return what the source holds on each question."""
    numeric = numeric or are_numbers(options)
    reading = reading_of(options, numeric=numeric)
    keep = "keep" if options.keep else "group"  # the reader keeps the group's column
    with log.renaming("gold", "control_column"), log.renaming("keep", keep):
        files: Mapping[str, Any] = read_source(options.source, reading, also_excluded)
    if all(isinstance(file, VoteFile) for file in files.values()):
        has_model = options.model is not None
        return _decidable(with_whole_sets(options, files), numeric, has_model)
    for name in ("model", "features"):
        if getattr(options, name) is not None:
            raise InputError(f"{arg(name)} needs votes on whole items. Leave it out.")
    return files


def _drawn_rows(kind: Kind, gold: Gold, table: object, options: Options) -> NDArray:
    """Tell a sheet with rows left blank from a whole table with a few filled in."""
    answered, n_blank = pd.notna(gold.labels), int(gold.is_blank.sum())
    name, is_source = arg("gold"), table is options.source
    if isinstance(table, str | PathLike):
        name = str(table)
        is_source = any(map(Path(name).samefile, source_paths(options)))
    if is_source:
        return answered
    is_mostly_blank = n_blank >= answered.sum() > 0 and not kind.may_be_empty
    if gold.is_listed.all() and is_mostly_blank:
        warn(
            f"{name} lists every item, so its {counted(n_blank, 'blank row')} count as "
            "not drawn. The bound holds only if the others were chosen at random."
        )
        return answered
    # With no answer at all, this question was not audited.
    return gold.is_listed if answered.any() else answered


def _check_consistent(
    kind: Kind, file: Any, answers: list[tuple[str, NDArray]]
) -> None:
    """Refuse a unit that has two different answers."""
    for position, (name, these) in enumerate(answers):
        for other, those in answers[:position]:
            differ = pd.notna(these) & pd.notna(those) & (these != those)
            if differ.any():
                keys = kind.units(file).filter(kind.keys).astype(object)[differ].iloc[0]
                raise InputError(
                    f"{kind.measure.unit.capitalize()} {listed(keys)} has the answer "
                    f"{quoted(these[differ][0])} in {arg(name)} and "
                    f"{quoted(those[differ][0])} in {arg(other)}. Correct one of them."
                )


def join_answers(
    options: Options, kinds: Mapping[str, Kind], files: Mapping[str, Any]
) -> dict[str, Question]:
    """Read the gold, the known answers and the corrections of each question."""
    # Only votes come as several questions, and all votes share one layout of sheet.
    reader = next(iter(kinds.values()))
    sheets = [
        (role, table, reader.from_sheet(table, files, role, options))
        for role in _ROLES
        for table in as_list(getattr(options, role))
    ]
    questions = {}
    for name, file in files.items():
        kind, n_units = kinds[name], kinds[name].n_units(file)
        _check_consistent(kind, file, [(r, s[name].labels) for r, _, s in sheets])
        answers = {
            role: np.full(n_units, None, object) for role in ("controls", *_ROLES)
        }
        drawn = np.zeros(n_units, bool)
        if (controls := kind.controls(file, options)) is not None:
            answers["controls"] = controls
        for role, table, sheet in sheets:
            labels = sheet[name].labels
            np.copyto(answers[role], labels, where=pd.notna(labels))
            if role == "gold":
                drawn |= _drawn_rows(kind, sheet[name], table, options)
        questions[name] = Question(kind, file, drawn=drawn, **answers)
    return questions
