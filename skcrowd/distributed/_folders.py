"""Read long tables on a Dask cluster, by the rules of `read_votes`."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from .._utils import about, arg, collected_warnings, listed, warn
from .._votes import Votes
from ..exceptions import InputError
from ..io import VoteFile
from ..io._cells import NoRowsError
from ..io._checks import warn_of_unmatched
from ..io._clean import CleanAnswers, clean_answers
from ..io._files._sources import Source
from ..io._files._split import split_source
from ..io._find import answers_in, different_questions, question_key
from ..io._formats._base import AbsentQuestionError
from ..io._labels import Label, LabelRules
from ..io._open import job_sources, open_sources
from ..io._options import Cell
from ..io._reading import Reading, Request, request_of
from ..io._votes import no_votes

# About half a million votes: enough to outweigh a task's cost, and little memory.
PART_BYTES = 16_000_000

_ROLES = ("item", "worker")


@dataclass(frozen=True)
class FolderVotes:
    """Votes on a cluster, and what reading them found."""

    votes: dd.DataFrame  # item, worker and label, which is missing for no vote
    by_class: pd.Series  # how many votes each class has, repeats included
    dropped: Counter[str]
    files: list[Path]
    question: str | None
    columns: dict[str, str]
    rules: LabelRules

    def vote_file(self, votes: Votes) -> VoteFile:
        """Wrap some of these votes, so that known labels are read by the same rules."""
        kept = pd.DataFrame(index=pd.Index(votes.item_ids, name="item"))
        found = dict(self.dropped), "long", self.question, self.rules, self.columns
        return VoteFile(votes, None, *found, item_data=kept, item_text=kept)


@dataclass
class _Notes:
    """What is known of a part, less its rows."""

    question: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    counts: dict[Cell, int] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    text_ids: set[str] = field(default_factory=set)  # the roles that have them
    topics: list[str] = field(default_factory=list)  # the first two of the column
    warnings: list[str] = field(default_factory=list)
    emptiness: InputError | None = None  # why it has no rows


@dataclass
class _Part:
    notes: _Notes
    clean: CleanAnswers | None = None


def _read_part(source: Source, request: Request, missing: set[str]) -> _Part:
    with collected_warnings() as caught:
        try:
            opened = open_sources([source], request)
            format, (answers, *_) = answers_in(opened, request)
        except (NoRowsError, AbsentQuestionError) as error:
            return _Part(_Notes(warnings=caught, emptiness=error))
        except InputError as error:
            if source.spans is None or len(source.spans) == 1:
                raise
            raise InputError(
                f"{error.args[0]} Lines are counted from byte "
                f"{source.spans[-1].start:,}, where the part that was read begins."
            ) from None
        if format != "long" or "worker" not in answers.rows:
            raise InputError(
                f"{source.name} is in the {format} format, and "
                f"{arg('scheduler')} reads only tables with a row for each vote and a "
                "column of workers. Leave it out."
            )
        with about(source.name):
            clean = clean_answers(answers.rows, missing)
    ids = dict(zip(_ROLES, (clean.items, clean.workers), strict=True))
    notes = _Notes(
        answers.question,
        answers.columns,
        clean.counts,
        opened.dropped + clean.dropped,
        {role for role, found in ids.items() if found.categories.dtype == object},  # type: ignore[union-attr]
        list(answers.rows["topic"].unique()[:2]) if "topic" in answers.rows else [],
        caught,
    )
    return _Part(notes, clean)


def _as_votes(
    part: _Part,
    labels: dict[Cell, Label | None],
    classes: list[Label],
    text_ids: set[str],
) -> pd.DataFrame:
    clean = part.clean
    assert clean is not None
    assert clean.workers is not None
    codes = clean.class_codes([labels[cell] for cell in clean.counts], classes)
    is_vote, workers = codes >= 0, clean.workers.codes
    if is_vote.any():
        # An item with no vote keeps its rows, in the name of a worker who has voted.
        workers = np.where(is_vote, workers, workers[is_vote.argmax()])
    ids = {
        "item": clean.items,
        "worker": pd.Categorical.from_codes(workers, clean.workers.categories),
    }
    rows = (clean.items.codes >= 0) & (workers >= 0)
    columns = {
        role: pd.Series(found[rows]).astype(
            "string[pyarrow]" if role in text_ids else "int64"
        )
        for role, found in ids.items()
    }
    return pd.DataFrame(
        {**columns, "label": pd.Categorical.from_codes(codes[rows], classes)}
    )


def _check_one_question(parts: Sequence[Source], notes: Sequence[_Notes]) -> None:
    """Refuse parts that look like one question each, and are not the same one."""
    if len(keys := {question_key(note.question) for note in notes}) > 1:
        raise different_questions(keys)
    topics = {topic for note in notes for topic in note.topics}
    if len(topics) > 1 and any(len(note.topics) == 1 for note in notes):
        raise InputError(
            f"The files hold several questions. Pass {arg('label')} to pick one: "
            f"{listed(sorted(topics))}."
        )
    columns: dict[object, dict[str, str]] = {}
    for part, note in zip(parts, notes, strict=True):
        first = columns.setdefault(part.path, note.columns)
        if role := next((r for r in first if first[r] != note.columns.get(r)), None):
            raise InputError(
                f"{part.name}: Several columns could hold the {role}: "
                f"{listed([first[role], note.columns[role]])}. Pass {arg(role)}."
            )


def read_folders(paths: Sequence[Path], reading: Reading) -> FolderVotes:
    """Read files and folders on the current cluster, a large file in several parts."""
    request = replace(request_of(reading), kind="classes", may_guess=False)
    rules = LabelRules.of(request)
    sources = job_sources(paths)
    if packed := [source.name for source in sources if source.archive]:
        raise InputError(
            f"{packed[0]}: {arg('scheduler')} reads no archive. Unpack it."
        )
    hints = request.hints()
    # The cluster's processes may have been started in another folder.
    absolute = [replace(s, path=Path(os.path.abspath(s.path))) for s in sources]
    pieces = [part for s in absolute for part in split_source(s, hints, PART_BYTES)]
    shared = dask.delayed(request, traverse=False), rules.missing
    read = dask.delayed(_read_part)
    parts = dask.persist(
        *(read(dask.delayed(p, traverse=False), *shared) for p in pieces)
    )
    all_notes = dask.compute(*(part.notes for part in parts))
    for message in dict.fromkeys(m for note in all_notes for m in note.warnings):
        warn(message)
    filled = [place for place, note in enumerate(all_notes) if note.emptiness is None]
    if not filled:
        raise all_notes[0].emptiness
    notes = [all_notes[place] for place in filled]
    _check_one_question([pieces[place] for place in filled], notes)

    counts: Counter[Cell] = Counter()
    for note in notes:
        counts.update(note.counts)
    labels = dict(zip(counts, rules.learn(counts), strict=True))
    warn_of_unmatched(rules.unmatched(counts))
    by_class: Counter[Label | None] = Counter()
    for cell, label in labels.items():
        by_class[label] += counts[cell]
    dropped = sum((note.dropped for note in notes), Counter[str]())
    dropped["no label"] += by_class.pop(None, 0)
    if not by_class:
        raise no_votes(dropped)

    text_ids = set().union(*(note.text_ids for note in notes))
    known = [dask.delayed(v, traverse=False) for v in (labels, rules.classes, text_ids)]
    frames = [dask.delayed(_as_votes)(parts[place], *known) for place in filled]
    votes = dd.from_delayed(frames, meta=frames[0].head(0).compute(), verify_meta=False)
    return FolderVotes(
        votes,
        pd.Series(by_class).reindex(rules.classes, fill_value=0),
        +dropped,
        [Path(source.path) for source in sources],
        notes[0].question,
        notes[0].columns,
        rules,
    )
