"""Read a job's judgements, and join the right answers to them."""

from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds._base import Kind
from .._kinds._labelling import Question
from .._kinds._options import Options, source_paths
from .._kinds._select import are_numbers, may_be_scores, with_whole_sets
from .._utils import arg, as_list, listed, quoted, warn
from ..exceptions import InputError
from ..io import VoteFile
from ..io._answers import read_source
from ..io._item_tables import Gold
from ..io._reading import Reading, reading_keywords
from ._log import Log
from ._signatures import check_signatures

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
    files: Mapping[str, VoteFile], numeric: bool, knows_classes: bool
) -> dict[str, VoteFile]:
    """Leave out questions on which every vote is the same, and refuse huge ones."""
    n_needed = 1 if knows_classes else 2
    kept = {n: f for n, f in files.items() if len(f.votes.classes) >= n_needed}
    if not kept:
        label = next(iter(files.values())).votes.classes[0]
        raise InputError(
            f"Every vote is {quoted(label)}, so there is nothing to decide. "
            f"Check that {arg('label')} is the right column."
        )
    if settled := [name for name in files if name not in kept]:
        warn(f"Left out, as every vote on them is the same: {listed(settled)}.")
    for file in kept.values():
        votes = file.votes
        is_scores = (numeric or file.inferred_scale) and votes.classes.dtype != object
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
    knows_classes: bool = False,
    saved_classes: Sequence[object] = (),
    earlier_workers: Collection[str] | None = None,
) -> Mapping[str, Any]:
    """Return what the source holds on each question."""
    numeric = numeric or are_numbers(options)
    reading = reading_of(options, numeric=numeric)
    keep = "keep" if options.keep else "group"  # the reader keeps the group's column
    with log.renaming("gold", "control_column"), log.renaming("keep", keep):
        files: Mapping[str, Any] = read_source(
            options.source,
            reading,
            also_excluded,
            may_be_scores=may_be_scores(options),
            group=options.group,
            saved_classes=saved_classes,
            earlier_workers=earlier_workers,
        )
    if all(isinstance(file, VoteFile) for file in files.values()):
        knows_classes |= options.model is not None or options.system is not None
        return _decidable(with_whole_sets(options, files), numeric, knows_classes)
    for name in ("model", "features"):
        if getattr(options, name) is not None:
            raise InputError(
                f"{arg(name)} needs votes on whole items. Leave it out or, if these "
                f"are such votes, pass {arg('kind', 'classes')}."
            )
    return files


def _sampled_rows(gold: Gold, table: object, options: Options) -> NDArray:
    """Tell a sheet with rows left blank from a whole table with a few filled in."""
    typed = pd.notna(gold.labels)
    typed[[*gold.unusable]] = True
    is_source = table is options.source
    if isinstance(table, str | PathLike):
        is_source = any(map(Path(table).samefile, source_paths(options)))
    is_whole_table = gold.is_listed.all() and 2 * typed.sum() <= len(typed)
    # With no answer at all, this question was not audited.
    return typed if is_source or is_whole_table or not typed.any() else gold.is_listed


def _check_usable(role: str, sheet: Mapping[str, Gold]) -> None:
    """Refuse a table in which no answer is a label, as it may spell them otherwise."""
    typed = [text for gold in sheet.values() for text in gold.unusable.values()]
    if typed and all(pd.isna(gold.labels).all() for gold in sheet.values()):
        raise InputError(
            f"No answer of {arg(role)} is a label that the workers could give: "
            f"{listed(dict.fromkeys(typed), 5)}. Pass {arg('label_map')} to match "
            f"them, or name a new class with {arg('new_class')}."
        )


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


def _question(
    options: Options, kind: Kind, file: Any, sheets: list[tuple[str, object, Gold]]
) -> Question:
    """Merge one question's tables of answers, each given with its role."""
    _check_consistent(kind, file, [(role, gold.labels) for role, _, gold in sheets])
    n_units = kind.n_units(file)
    answers = {role: np.full(n_units, None, object) for role in ("controls", *_ROLES)}
    unusable: dict[int, str] = {}
    if (controls := kind.controls(file, options)) is not None:
        given = Gold(controls, np.zeros(n_units, bool))
        sheets = [
            ("controls", None, kind.with_known_labels(file, given, options)),
            *sheets,
        ]
    for role, _, gold in sheets:
        np.copyto(answers[role], gold.labels, where=pd.notna(gold.labels))
        unusable |= gold.unusable
    samples = [(table, gold) for role, table, gold in sheets if role == "gold"]
    rows = tuple(_sampled_rows(gold, table, options) for table, gold in samples)
    return Question(
        kind,
        file,
        drawn=np.any([np.zeros(n_units, bool), *rows], axis=0),
        gold_sheets=rows,
        maybe_ours=tuple(
            gold.labels
            for _, _, gold in sheets
            if gold.column == "label" and gold.is_listed.all()
        ),
        n_gone=sum(gold.n_gone for _, gold in samples),
        unusable=unusable,
        **answers,
    )


def read_sheet(
    table: object,
    kinds: Mapping[str, Kind],
    files: Mapping[str, Any],
    role: str,
    options: Options,
) -> dict[str, Gold]:
    """Return what one table of right answers says on each question."""
    # Only votes come as several questions, and all votes share one layout of sheet.
    reader = next(iter(kinds.values()))
    sheet = {
        name: kinds[name].with_known_labels(files[name], gold, options)
        for name, gold in reader.from_sheet(table, files, role, options).items()
    }
    if role != "corrections":
        _check_usable(role, sheet)
    check_signatures(table, kinds, files, options.encoding)
    return sheet


def join_answers(
    options: Options, kinds: Mapping[str, Kind], files: Mapping[str, Any]
) -> dict[str, Question]:
    """Read the gold, the known answers and the corrections of each question."""
    sheets = [
        (role, table, read_sheet(table, kinds, files, role, options))
        for role in _ROLES
        for table in as_list(getattr(options, role))
    ]
    return {
        name: _question(
            options, kinds[name], file, [(r, t, sheet[name]) for r, t, sheet in sheets]
        )
        for name, file in files.items()
    }
