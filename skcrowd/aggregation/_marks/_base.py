"""What spans and boxes share: everyone who saw an item votes on its candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import MISSING, Stored, best_class, check_fraction, locate, top_classes
from ..._votes import Votes
from .._calibrated import CalibratedAggregator
from .._dawid_skene import DawidSkeneAggregator
from .._majority_vote import MajorityVote
from .._protocol import Aggregator, fit_aggregator
from ._tables import Marks, column, data_frame, ranges, shares

if TYPE_CHECKING:
    import pandas as pd

NOTHING = "(nothing)"
# With fewer marks, a model of the workers did worse than the majority in simulations.
_MIN_MARKS = 100


@dataclass(frozen=True)
class Candidates:
    """What might be a true mark, sorted by item, and the marks that vote for each."""

    items: NDArray
    coordinates: NDArray
    weights: NDArray  # how much each counts, in the fit and in the workers' rates
    marks: NDArray  # marks[i] votes for targets[i]
    targets: NDArray
    is_segment: NDArray  # a part of a span, and no whole mark


def _class_names(marks: Marks) -> NDArray:
    """Return the classes of the votes: no mark, and then each label as text."""
    labels = [] if marks.classes is None else [str(label) for label in marks.classes]
    nothing = NOTHING
    while nothing in labels:
        nothing = f"({nothing})"
    return np.array([nothing, *(labels or ["marked"])], dtype=object)


def _cast_votes(
    marks: Marks, candidates: Candidates
) -> tuple[NDArray, NDArray, NDArray]:
    """Return the row, worker and class of each vote.

    After the candidates comes a row for each item, which stands for all that nobody
    marked in it. Without such rows every "no" would sit beside someone's "yes", and
    a model of the workers would take them to contradict each other.
    """
    items: NDArray = np.r_[candidates.items, np.arange(len(marks.item_ids))]
    rows, pairs = ranges(
        np.searchsorted(marks.seen_items, items),
        np.searchsorted(marks.seen_items, items, side="right"),
    )
    workers, n_workers = marks.seen_workers[pairs], len(marks.worker_ids)
    marked = candidates.targets * n_workers + marks.workers[candidates.marks]
    classes = np.zeros(len(rows), dtype=np.intp)
    places = np.searchsorted(rows * n_workers + workers, marked)
    classes[places] = marks.labels[candidates.marks] + 1
    return rows, workers, classes


def known_classes(
    marks: Marks,
    candidates: Candidates,
    gold: Any,
    coordinates: NDArray,
    matches: Callable[[NDArray, NDArray], NDArray],
) -> NDArray:
    """Return the true class of each row of the votes, or None where it is unknown.

    ``matches(rows, coordinates)`` tells whether candidates are these right marks.
    """
    names = _class_names(marks)
    items = locate(column(gold, "item", "gold"), marks.item_ids)
    row_items = np.r_[candidates.items, np.arange(len(marks.item_ids))]
    known = np.where(np.isin(row_items, items), names[0], np.array(None))
    right = np.flatnonzero((items != MISSING) & ~np.isnan(coordinates[:, 0]))
    owners, rows = ranges(
        np.searchsorted(candidates.items, items[right]),
        np.searchsorted(candidates.items, items[right], side="right"),
    )
    is_match = matches(rows, coordinates[right[owners]])
    right, rows = right[owners[is_match]], rows[is_match]
    labels = np.zeros(len(right), dtype=np.intp)
    if marks.classes is not None:
        labels = locate(column(gold, "label", "gold")[right], marks.classes)
    known[rows] = np.where(labels == MISSING, np.array(None), names[labels + 1])
    return known


def _resample(weights: NDArray) -> NDArray:
    """Repeat each row about as often as its weight says: systematic sampling."""
    counts = np.diff(np.floor(np.cumsum(weights) + 0.5), prepend=0).astype(np.intp)
    return np.repeat(np.arange(len(weights)), counts)


def _default_aggregator(marks: Marks, candidates: Candidates) -> Aggregator:
    """Model the workers only where the votes can tell the good from the bad."""
    has_third_opinion = np.bincount(marks.seen_items).max() > 2
    if not has_third_opinion or len(marks.items) < _MIN_MARKS:
        return MajorityVote()
    # Of passages that few workers marked, the calibrated model finds fewer.
    if 2 * candidates.is_segment.sum() > len(candidates.items):
        return DawidSkeneAggregator(tol=0)
    return CalibratedAggregator()


class MarkAggregator(Stored):
    """Base class of the aggregators that match marks into candidates."""

    aggregator: Aggregator | None
    threshold: float
    consensus_: "pd.DataFrame"
    ties_: NDArray

    def _vote(
        self,
        marks: Marks,
        candidates: Candidates,
        unmarked_weights: NDArray,
        known: NDArray | None,
    ) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """Return which candidates pass, each one's label and score, and the ties."""
        check_fraction("threshold", self.threshold)
        names, n_candidates = _class_names(marks), len(candidates.items)
        rows, workers, classes = _cast_votes(marks, candidates)
        votes = Votes.from_long(
            rows, marks.worker_ids[workers], names[classes], classes=names
        )
        self.votes_ = votes[np.arange(n_candidates)]
        aggregator = self.aggregator
        fitted = _resample(np.r_[candidates.weights, unmarked_weights])
        self.aggregator_ = fit_aggregator(
            _default_aggregator(marks, candidates)
            if aggregator is None
            else aggregator,
            votes[fitted],
            None if known is None else known[fitted],
        )
        proba = self.aggregator_.predict_proba(votes)[:n_candidates]
        proba = proba[:, locate(names, np.asarray(self.aggregator_.classes_))]
        given = np.full_like(proba[:, 1:], -1.0)  # only a label that someone gave wins
        cells = candidates.targets, marks.labels[candidates.marks]
        given[cells] = proba[:, 1:][cells]
        presence = np.round(1 - proba[:, 0], 12)
        ties = (presence == 0.5) | (top_classes(given).sum(axis=1) > 1)
        labels = best_class(given, np.bincount(marks.labels, minlength=given.shape[1]))
        return presence >= self.threshold, labels, given.max(axis=1), ties

    def _describe(
        self, marks: Marks, candidates: Candidates, kept: NDArray, labels: NDArray
    ) -> None:
        """Set the tables of workers and items, from the votes and their outcome."""
        rows, workers, voted = _cast_votes(marks, candidates)
        is_candidate = rows < len(kept)
        rows, workers, voted = (a[is_candidate] for a in (rows, workers, voted))
        is_kept, is_marked = kept[rows], voted > 0
        differs = voted != np.where(kept, labels + 1, 0)[rows]
        n_items, n_workers = len(marks.item_ids), len(marks.worker_ids)

        def rate(
            groups: NDArray, n_groups: int, counts: NDArray, is_error: NDArray
        ) -> NDArray:
            weights = candidates.weights[rows] * counts
            errors = np.bincount(groups, weights * is_error, n_groups)
            return shares(errors, np.bincount(groups, weights, n_groups))

        self.workers_ = data_frame(
            {
                "worker": marks.worker_ids,
                "n_items": np.bincount(marks.seen_workers),
                "n_marks": np.bincount(marks.workers, minlength=n_workers),
                "missed": rate(workers, n_workers, is_kept, ~is_marked),
                "invented": rate(workers, n_workers, is_marked, ~is_kept),
                "mislabelled": rate(workers, n_workers, is_kept & is_marked, differs),
            }
        )
        # One less the F1 of an item's workers against its consensus.
        n_sides = is_kept.astype(int) + is_marked
        disagreement = rate(candidates.items[rows], n_items, n_sides, differs)
        self.items_ = data_frame(
            {
                "item": marks.item_ids,
                "n_workers": np.bincount(marks.seen_items),
                "disagreement": np.nan_to_num(disagreement),
            }
        )


def mark_table(
    marks: Marks,
    names: Sequence[str],
    items: NDArray,
    coordinates: NDArray,
    labels: NDArray,
    scores: NDArray,
) -> "pd.DataFrame":
    """Return coded marks in the user's ids and labels."""
    columns = {"item": marks.item_ids[items]}
    columns.update(zip(names, coordinates.T, strict=True))
    if marks.classes is not None:
        columns["label"] = marks.classes[labels]
    return data_frame(columns | {"score": scores})
