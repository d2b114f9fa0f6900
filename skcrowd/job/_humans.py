"""Keep the people's votes apart from the judges', and test the judges against them."""

import warnings
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._kinds import (
    Classes,
    Judges,
    Labelling,
    Options,
    Question,
    as_list,
    given_options,
)
from .._utils import MISSING, arg, listed, locate, quoted, warn
from .._votes import Votes, with_columns
from ..diagnostics import compare_judges
from ..diagnostics._judges import disagreement_by_class
from ..exceptions import InputError
from ..io import VoteFile
from ..io._item_tables import id_texts, read_by_item
from ..io._names import label_key
from ..io._read import vote_file_of
from ._log import Log
from ._read import read_files

# The options that describe one file's layout, with their defaults.
_LAYOUT = {"format": "auto"} | dict.fromkeys(
    ["item", "worker", "label", "raters", "sheet", "encoding"]
)


def _is_id(given: object) -> bool:
    """Tell a worker's id from a file or a table."""
    if isinstance(given, str):
        return not Path(given).exists()
    return isinstance(given, int | np.integer)


def _of_workers(file: VoteFile, chosen: np.ndarray) -> VoteFile:
    """Keep some workers and, except on a scale, only the classes that they use."""
    votes = file.votes.select_workers(file.votes.worker_ids[chosen])
    if not votes.ordered and (is_used := votes.votes_per_class > 0).sum() > 1:
        votes = with_columns(votes, votes.worker_ids, votes.classes[is_used])
    return replace(file, votes=votes)


def _take_out(
    options: Options, questions: Mapping[str, Question]
) -> tuple[dict[str, Question], dict[str, VoteFile]]:
    """Split each question's workers into judges and the people who were named."""
    workers = {str(w) for each in questions.values() for w in each.votes.worker_ids}
    named = []
    for given in map(str, as_list(options.humans)):
        parts = [given] if given in workers else [p.strip() for p in given.split(",")]
        if absent := [part for part in parts if part not in workers]:
            raise InputError(
                f"{arg('humans')} names {quoted(absent[0])}, which is no file and no "
                f"worker. The workers are {listed(sorted(workers))}."
            )
        named += parts
    excluded = list(map(str, as_list(options.exclude_worker)))
    judged, people = dict(questions), {}
    for name, question in questions.items():
        file, ids = question.file, question.votes.worker_ids.astype(str)
        is_person, is_excluded = np.isin(ids, named), np.isin(ids, excluded)
        if (is_person | is_excluded).all():
            raise InputError(
                f"{arg('humans')} names every worker, so no judge is left."
            )
        if (is_person & ~is_excluded).any():
            people[name] = replace(
                _of_workers(file, is_person & ~is_excluded), dropped={}
            )
        n_apart = int(file.votes.votes_per_worker[is_person].sum())
        dropped = file.dropped | {"by people, and kept apart": n_apart}
        judged[name] = replace(
            question, file=replace(_of_workers(file, ~is_person), dropped=dropped)
        )
    return judged, people


def _rater_columns(options: Options, classes: np.ndarray) -> list[str]:
    """Return the columns that hold the judges' labels, if people have a row an item."""
    try:
        with warnings.catch_warnings(action="ignore"):
            cells = read_by_item(as_list(options.humans)[0], None, None)
    except InputError:
        return []
    labels = {label_key(str(label)) for label in [*classes, *(options.label_map or ())]}

    def holds_labels(column: pd.Series) -> bool:
        filled = column[column != ""]
        if classes.dtype.kind == "f":
            numbers = pd.to_numeric(filled, errors="coerce")
            return bool(numbers.between(classes.min(), classes.max()).mean() > 0.5)
        return bool(filled.map(label_key).isin(labels).mean() > 0.5)

    found = [name for name, column in cells.items() if holds_labels(column)]
    return found if cells.index.is_unique else []


def _layouts(options: Options, classes: np.ndarray) -> Iterator[dict[str, Any]]:
    """Yield ever fewer of the judges' layout options, and last a column a person."""
    given = {
        name: value
        for name, value in given_options(options).items()
        if name in _LAYOUT and (name, str(value)) != ("worker", "@none")
    }
    for size in range(len(given), -1, -1):
        yield from map(dict, combinations(given.items(), size))
    if raters := _rater_columns(options, classes):
        yield {"raters": raters}


def _read(options: Options, log: Log, classes: np.ndarray) -> dict[str, VoteFile]:
    """Read the people's file in the first layout that fits it."""
    if isinstance(options.humans, Votes):
        return {"label": vote_file_of(options.humans)}
    own: Any = {"source": options.humans, "keep": None, "control_column": None}
    for layout in _layouts(options, classes):
        attempt = replace(options, **own | _LAYOUT | layout)
        try:
            with warnings.catch_warnings(record=True) as caught:
                files = read_files(attempt, log, numeric=classes.dtype.kind == "f")
        except InputError as error:
            reason = error.args[0]
            continue
        for warning in caught:
            warnings.warn(warning.message, stacklevel=1)
        return files
    raise InputError(
        f"{reason} If its columns differ from the judges', name them 'item', 'worker' "
        "and 'label'."
    )


def split_humans(
    options: Options, log: Log, questions: dict[str, Question]
) -> tuple[dict[str, Question], dict[str, VoteFile]]:
    """Return the questions with the judges' votes alone, and the people's votes."""
    if not (given := as_list(options.humans)):
        return questions, {}
    if all(map(_is_id, given)):
        return _take_out(options, questions)
    with log.about(arg("humans")):
        files = _read(options, log, next(iter(questions.values())).votes.classes)
    if len(files) == len(questions) == 1:
        return questions, dict(zip(questions, files.values(), strict=True))
    if absent := [name for name in questions if name not in files]:
        text = f"{arg('humans')} has {listed(files)}, and lacks {listed(absent)}."
        if len(absent) == len(questions):
            raise InputError(f"{text} Give each question one name in both files.")
        warn(text)
    return questions, files


def _spelled_alike(
    judges: VoteFile, people: VoteFile, merge: bool
) -> tuple[Votes, Votes]:
    """Give two files' ids and labels one type, and the labels the judges' spelling."""
    ours, theirs = copy(judges.votes), copy(people.votes)
    if ours.item_ids.dtype != theirs.item_ids.dtype:
        ours.item_ids, theirs.item_ids = (
            id_texts(f).to_numpy() for f in (judges, people)
        )
    if object in (ours.classes.dtype, theirs.classes.dtype):
        ours.classes = ours.classes.astype(str).astype(object)
        spellings = {label_key(c): c for c in ours.classes} if merge else {}
        texts = theirs.classes.astype(str).tolist()
        respelled = [spellings.get(label_key(text), text) for text in texts]
        is_distinct = len(set(respelled)) == len(texts)
        theirs.classes = np.array(respelled if is_distinct else texts, object)
    return ours, theirs


def against_humans(labelling: Labelling, people: VoteFile) -> Judges:
    """Test each judge, and the consensus of several, against the people."""
    options, file = labelling.options, labelling.question.file
    judges, humans = _spelled_alike(file, people, options.merge_labels)
    consensus = None
    if judges.shape[1] > 1:
        consensus = labelling.initial["label"].to_numpy()
        if judges.classes.dtype != file.votes.classes.dtype:
            consensus = consensus.astype(str)
    metric = "accuracy" if labelling.kind.name == Classes.name else "neg_rmse"
    table = compare_judges(
        judges,
        humans,
        epsilon=options.epsilon,
        metric=metric,
        delta=options.delta,
        consensus=consensus,
    )
    table["is_consensus"] = np.arange(len(table)) >= judges.shape[1]
    table = table.sort_values(["advantage", "agreement"], ascending=False)
    best = table.index[~table["is_consensus"]][0]

    classes: pd.DataFrame | None = None
    has_shared = (locate(judges.classes, humans.classes) != MISSING).any()
    if labelling.kind.choices(judges.classes) and has_shared:
        with warnings.catch_warnings(action="ignore"):  # the test has given them
            classes = disagreement_by_class(judges.select_workers([best]), humans)
    return Judges(table, people, metric, options.epsilon, options.delta, best, classes)
