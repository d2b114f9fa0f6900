"""Leave out the workers whom the user distrusts, whatever they gave."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from .._utils import arg, as_list, listed, quoted
from ..exceptions import InputError
from ._comparisons import ComparisonFile
from ._marks._read import MarkFile
from ._read import VoteFile
from ._reading import Reading

AnswerFile = VoteFile | ComparisonFile | MarkFile

_REASON = "excluded worker"


def excluded_workers(
    reading: Reading, everyone: Iterable[object], earlier: Sequence[str] = ()
) -> list[str]:
    """Return the workers to leave out: those named now, and those of a saved model."""
    given = map(str, as_list(reading.exclude_worker))
    if named := [worker for worker in given if worker not in earlier]:
        known = set(map(str, everyone))
        if absent := [worker for worker in named if worker not in known]:
            raise InputError(
                f"{arg('exclude_worker')} is {quoted(absent[0])}, who cast no vote. "
                f"The workers are {listed(sorted(known))}."
            )
        if known <= {*named, *earlier}:
            raise InputError(f"{arg('exclude_worker')} leaves nobody. Keep a worker.")
    return [*named, *earlier]


def _workers_of(file: AnswerFile) -> np.ndarray:
    """Return the ids of a file's workers."""
    if isinstance(file, VoteFile):
        return file.votes.worker_ids
    if isinstance(file, MarkFile):
        return np.asarray(file.seen["worker"].unique())
    return np.array([]) if file.workers is None else file.worker_ids


def _without(file: AnswerFile, excluded: Collection[str]) -> AnswerFile:
    """Return a file less some workers' answers, which are counted as dropped."""
    ids = _workers_of(file)
    leaving = ids[np.isin(ids.astype(str), [*excluded])]
    if not len(leaving):
        return file
    if isinstance(file, VoteFile):
        votes = file.votes.drop_workers(leaving)
        dropped = file.dropped | {_REASON: file.votes.n_votes - votes.n_votes}
        return replace(file, votes=votes, dropped=dropped, _before_exclusion=file.votes)
    if isinstance(file, MarkFile):
        marks, seen = (t[~t["worker"].isin(leaving)] for t in (file.marks, file.seen))
        if marks.empty:
            raise InputError(f"{arg('exclude_worker')} leaves no {file.kind}.")
        dropped = file.dropped | {_REASON: len(file.marks) - len(marks)}
        return replace(file, marks=marks, seen=seen, dropped=dropped)
    kept = file[~np.isin(np.asarray(file.workers), leaving)]
    kept.dropped = file.dropped | {_REASON: len(file) - len(kept)}
    return kept


def without_excluded(
    files: dict[str, AnswerFile], reading: Reading, earlier: Sequence[str]
) -> dict[str, AnswerFile]:
    """Return each question's answers, less those of the excluded workers."""
    everyone = (w for file in files.values() for w in _workers_of(file).tolist())
    if excluded := excluded_workers(reading, everyone, earlier):
        return {name: _without(file, excluded) for name, file in files.items()}
    return files
