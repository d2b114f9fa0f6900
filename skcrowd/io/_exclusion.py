"""Leave out the workers whom the user distrusts, whatever they gave."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from .._utils import arg
from ..exceptions import InputError
from ._comparisons import ComparisonFile
from ._marks import MarkFile
from ._read import VoteFile

AnswerFile = VoteFile | ComparisonFile | MarkFile

_REASON = "excluded worker"


def workers_of(file: AnswerFile) -> np.ndarray:
    """Return the ids of a file's workers."""
    if isinstance(file, VoteFile):
        return file.votes.worker_ids
    if isinstance(file, MarkFile):
        return np.asarray(file.seen["worker"].unique())
    return np.array([]) if file.workers is None else file.worker_ids


def without_workers(file: AnswerFile, excluded: Collection[str]) -> AnswerFile:
    """Return a file less some workers' answers, which are counted as dropped."""
    ids = workers_of(file)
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
