"""What is known of workers before their votes are seen."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from .._em import Layout, Statistics, one_coin
from .._utils import MISSING, arg, locate, preview, quoted, warn
from ..exceptions import InputError
from ._base import BaseAggregator
from ._worker_model import check_confusion_size

WorkerPrior = Mapping[Any, tuple[float, float]] | BaseAggregator | None
Record = dict[Hashable, tuple[float, float]]  # as users write it: (accuracy, weight)


def _read_entry(worker: Hashable, entry: Any) -> tuple[float, float]:
    try:
        accuracy, weight = map(float, entry)
    except (TypeError, ValueError):
        accuracy = weight = np.nan
    if not (0 <= accuracy <= 1 and 0 <= weight < np.inf):
        raise InputError(
            f"{arg('worker_prior')} has {entry!r} for worker {quoted(worker)}. Give an "
            "accuracy between 0 and 1 and a finite weight in votes, such as (0.9, 100)."
        )
    return accuracy, weight


def read_prior(prior: Any) -> Record:
    """Return each known worker's accuracy, and the number of votes behind it."""
    if prior is None:
        return {}
    if hasattr(prior, "items"):
        return {worker: _read_entry(worker, entry) for worker, entry in prior.items()}
    if hasattr(prior, "fit") and not hasattr(prior, "classes_"):
        raise NotFittedError(f"The aggregator in {arg('worker_prior')} is not fitted.")
    if not hasattr(prior, "worker_accuracy_"):
        raise InputError(
            f"{arg('worker_prior')} must map workers' ids to (accuracy, weight in "
            "votes), or be a fitted CalibratedAggregator or DawidSkeneAggregator; got "
            f"{type(prior).__name__}."
        )
    entries = zip(
        prior.worker_accuracy_.tolist(), prior.votes_per_worker_.tolist(), strict=True
    )
    return dict(zip(prior.worker_ids_.tolist(), entries, strict=True))


def pseudo_votes(
    prior: Any, record: Record, worker_ids: NDArray, classes: NDArray
) -> Statistics | None:
    """Turn a prior, and the record read from it, into votes of known truth.

    A fitted model of the same classes also hands on which errors each worker makes.
    """
    ids, n_classes = worker_ids.tolist(), len(classes)
    workers = np.flatnonzero([worker in record for worker in ids])
    if not len(workers):
        if record:
            warn(
                f"None of the workers {preview(np.fromiter(record, object), 3)} in "
                f"{arg('worker_prior')} is among {preview(worker_ids, 3)}, so it has "
                "no effect. Check the ids."
            )
        return None
    check_confusion_size(len(workers), n_classes)
    accuracy, weight = np.array([record[ids[worker]] for worker in workers]).T
    places = locate(classes, getattr(prior, "classes_", classes[:0]))
    if MISSING in places or len(prior.classes_) > n_classes:
        shares = one_coin(accuracy, n_classes) / n_classes
    else:
        rows = locate(worker_ids[workers], prior.worker_ids_)
        shares = prior.confusion_matrices_[np.ix_(rows, places, places)]
        shares *= prior.class_prior_[places, None]
    votes = (weight[:, None, None] * shares).transpose(0, 2, 1).reshape(-1, n_classes)
    cells = (workers[:, None] * n_classes + np.arange(n_classes)).ravel()
    return Statistics(Layout(len(ids), n_classes, cells), np.zeros(n_classes), votes)
