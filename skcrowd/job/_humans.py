"""Keep the people's judgements apart from the judges'."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._kinds._options import Options
from .._utils import arg, as_list, listed, quoted, warn
from .._votes import with_columns
from ..exceptions import InputError
from ..io import VoteFile
from ..io._answers import read_alike
from ._log import Log
from ._read import reading_of

Files = Mapping[str, Any]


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


def named_people(options: Options, files: Files) -> list[str]:
    """Return the workers whom the option `humans` names, if it names workers."""
    given = as_list(options.humans)
    are_votes = all(isinstance(file, VoteFile) for file in files.values())
    if not (given and are_votes and all(map(_is_id, given))):
        return []
    workers = {str(w) for file in files.values() for w in file.all_votes.worker_ids}
    named = []
    for name in map(str, given):
        parts = [name] if name in workers else [p.strip() for p in name.split(",")]
        if absent := [part for part in parts if part not in workers]:
            raise InputError(
                f"{arg('humans')} names {quoted(absent[0])}, which is no file and no "
                f"worker. The workers are {listed(sorted(workers))}."
            )
        named += parts
    return named


def _take_out(named: list[str], files: Mapping[str, VoteFile]) -> tuple[Files, Files]:
    """Split each question's workers into judges and the people who were named."""
    judges, people = {}, {}
    for name, file in files.items():
        is_person = np.isin(file.votes.worker_ids.astype(str), named)
        if is_person.all():
            raise InputError(
                f"{arg('humans')} names every worker, so no judge is left."
            )
        if is_person.any():
            people[name] = replace(_of_workers(file, is_person), dropped={})
        n_apart = int(file.votes.votes_per_worker[is_person].sum())
        dropped = file.dropped | {"by people, and kept apart": n_apart}
        judges[name] = replace(_of_workers(file, ~is_person), dropped=dropped)
    return judges, people


def split_humans(
    options: Options, log: Log, files: Files, named: list[str]
) -> tuple[Files, Files]:
    """Return each question's judgements by the judges alone, and by the people."""
    if not as_list(options.humans):
        return files, {}
    if named:
        return _take_out(named, files)
    first = next(iter(files.values()))
    classes = first.votes.classes if isinstance(first, VoteFile) else None
    reading = reading_of(options)
    if any(getattr(file, "inferred_scale", None) for file in files.values()):
        reading = replace(reading, numeric=True)
    with log.about(arg("humans")):
        people = read_alike(options.humans, reading, classes=classes)
    if len(people) == len(files) == 1:
        return files, dict(zip(files, people.values(), strict=True))
    if absent := [name for name in files if name not in people]:
        text = f"{arg('humans')} has {listed(people)}, and lacks {listed(absent)}."
        if len(absent) == len(files):
            raise InputError(f"{text} Give each question one name in both files.")
        warn(text)
    return files, people
