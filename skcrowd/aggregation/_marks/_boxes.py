"""Agree on bounding boxes."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..._utils import check_fraction
from .._protocol import Aggregator
from ._base import Candidates, MarkAggregator, known_classes, mark_table
from ._tables import (
    BOX,
    Marks,
    encode_marks,
    first_rows,
    group_codes,
    read_coordinates,
    refuse,
)

if TYPE_CHECKING:
    import pandas as pd

_BLOCK = 2048  # boxes whose neighbours are in memory at once
# Each box is compared with so many others. All pairs would grow as the workers squared.
_NEIGHBOURS = 16


def read_boxes(boxes: Any, argument: str) -> NDArray:
    """Return each row's corners, or raise if one is no box."""
    corners = read_coordinates(boxes, BOX, argument)
    x0, y0, x1, y1 = corners.T
    is_flat = (x1 <= x0) | (y1 <= y0)
    refuse(boxes, is_flat, BOX, "A box has no area (it needs x0 < x1 and y0 < y1)")
    for name in ("rotation", "angle"):
        if name in boxes.columns:
            angles = np.nan_to_num(read_coordinates(boxes, [name], argument)[:, 0])
            refuse(boxes, angles % 360 != 0, [name], "A box is rotated")
    return corners


def _iou(first: NDArray, second: NDArray) -> NDArray:
    """Return the intersection over union of boxes, row by row."""
    low = np.maximum(first[:, :2], second[:, :2])
    high = np.minimum(first[:, 2:], second[:, 2:])
    common = (high - low).clip(min=0).prod(axis=1)
    areas = [(box[:, 2:] - box[:, :2]).prod(axis=1) for box in (first, second)]
    return common / (areas[0] + areas[1] - common)


def overlapping_boxes(
    items: NDArray, corners: NDArray, min_iou: float, n_nearest: int | None = None
) -> tuple[NDArray, NDArray, NDArray]:
    """Return the pairs of an item's boxes that overlap enough, and their IoU.

    With `n_nearest`, each box is compared with only so many others.
    """
    n_boxes, found = len(items), [np.empty(0, np.intp)]
    # No corner of such a neighbour is further off.
    reach = (corners[:, 2:] - corners[:, :2]).max(axis=1) * (1 / min_iou - 1 + 1e-9)
    furthest = reach.max(initial=0)
    points = np.column_stack([items * 2 * furthest, corners])
    tree = KDTree(points)
    for start in range(0, n_boxes, _BLOCK):
        block = slice(start, start + _BLOCK)
        k = n_nearest or max(
            tree.query_ball_point(
                points[block], reach[block], np.inf, return_length=True
            )
        )
        _, near = tree.query(
            points[block], k + 1, p=np.inf, distance_upper_bound=furthest
        )
        rows, places = np.nonzero(near < n_boxes)
        first, second = np.sort([start + rows, near[rows, places]], axis=0)
        is_pair = (first < second) & (_iou(corners[first], corners[second]) >= min_iou)
        found.append((first * n_boxes + second)[is_pair])
    pairs = np.sort(np.concatenate(found))
    first, second = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(n_boxes, 1))
    return first, second, _iou(corners[first], corners[second])


def _match(marks: Marks, min_iou: float) -> NDArray:
    """Group the boxes, closest pairs first, with at most one a worker in a group."""
    # Each box's group, as {worker: box}.
    groups = [{worker: box} for box, worker in enumerate(marks.workers.tolist())]
    boxes, corners = np.arange(len(groups)), marks.coordinates
    n_groups = len(groups)
    while True:
        first, second, iou = overlapping_boxes(
            marks.items[boxes], corners, min_iou, _NEIGHBOURS
        )
        # A rider's box is more like another rider's than like the bicycle's below it.
        labels = marks.labels[boxes]
        similarity = np.where(labels[first] == labels[second], iou, iou / 2)
        order = np.lexsort([second, first, -similarity])
        _join(groups, boxes[first[order]], boxes[second[order]])
        codes = group_codes(np.array([next(iter(group.values())) for group in groups]))
        # Among many boxes the nearest may not link all of one object's, so the groups
        # are matched again by their medians.
        is_crowded = (
            np.bincount(marks.items[boxes], minlength=len(marks.item_ids)) > _NEIGHBOURS
        )
        firsts = first_rows(codes)
        again = is_crowded[marks.items[firsts]]
        if not again.any() or len(firsts) == n_groups:
            return codes
        n_groups, boxes = len(firsts), firsts[again]
        corners = _medians(codes, marks.coordinates)[again]


def _join(groups: list[dict[int, int]], first: NDArray, second: NDArray) -> None:
    """Merge the groups of each pair in turn, unless a worker is in both."""
    for one, other in zip(first.tolist(), second.tolist(), strict=True):
        kept, added = groups[one], groups[other]
        if kept is not added and kept.keys().isdisjoint(added.keys()):
            if len(kept) < len(added):
                kept, added = added, kept
            kept.update(added)
            for box in added.values():
                groups[box] = kept


def _medians(groups: NDArray, values: NDArray) -> NDArray:
    """Return the median of each column in each group."""
    sizes = np.bincount(groups)
    stops = np.cumsum(sizes)
    ordered = np.column_stack([v[np.lexsort([v, groups])] for v in values.T])
    return (ordered[stops - 1 - sizes // 2] + ordered[stops - sizes + sizes // 2]) / 2


class BoxAggregator(MarkAggregator):
    """Agree on bounding boxes, by letting each worker who saw an item vote on them.

    Boxes are grouped by overlap, with at most one a worker in each group. A group is a
    candidate, whose corners are the medians of its boxes'. See :ref:`marks`.

    Parameters
    ----------
    aggregator : estimator, default=None
        What counts the votes. By default :class:`CalibratedAggregator`, or
        :class:`MajorityVote` with under 100 marks or only two workers an item.
    min_iou : float, default=0.3
        The least intersection over union at which two boxes can show one object.
    threshold : float, default=0.5
        The least probability of being an object, with any label. Lower it for recall.

    Attributes
    ----------
    consensus_ : data frame
        What :meth:`fit_predict` returns.
    ties_ : ndarray of bool
        For each of its rows, whether another label, or no box, is as likely.
    candidates_ : data frame
        Every candidate in the same columns, and whether it was ``kept``.
    votes_ : Votes
        A row for each candidate. A vote is a label, as text, or "(nothing)".
    aggregator_ : estimator
        The fitted clone of `aggregator`.
    workers_, items_ : data frame
        As for :class:`SpanAggregator`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.aggregation import BoxAggregator
    >>> boxes = pd.DataFrame(
    ...     [(1, "a", 0, 0, 10, 10), (1, "b", 1, 0, 11, 9), (1, "c", 1, 2, 15, 10)],
    ...     columns=["item", "worker", "x0", "y0", "x1", "y1"],
    ... )
    >>> BoxAggregator().fit_predict(boxes).drop(columns="score")
       item   x0   y0    x1    y1
    0     1  1.0  0.0  11.0  10.0
    """

    def __init__(
        self,
        aggregator: Aggregator | None = None,
        *,
        min_iou: float = 0.3,
        threshold: float = 0.5,
    ) -> None:
        self.aggregator = aggregator
        self.min_iou = min_iou
        self.threshold = threshold

    def fit(
        self, boxes: Any, y: object = None, *, seen: Any = None, gold: Any = None
    ) -> Self:
        """Find the consensus, and judge the workers.

        Parameters
        ----------
        boxes : data frame
            ``item``, ``worker``, ``x0``, ``y0``, ``x1``, ``y1`` and, if there are
            labels, ``label``. A row with no corners says that the worker saw the item.
        y : object, default=None
            Ignored.
        seen : data frame, default=None
            More pairs of ``item`` and ``worker`` that were shown. Marking nothing is
            a vote, and not having seen the item is none.
        gold : data frame, default=None
            Any known answers, random or not: all the right boxes of some items, with a
            row of no corners for an item that has none. The model of the workers learns
            from them; the consensus still comes from the votes alone.

        Returns
        -------
        self
            The fitted aggregator.
        """
        check_fraction("min_iou", self.min_iou)
        marks = encode_marks(boxes, read_boxes(boxes, "boxes"), seen, "boxes")
        groups = _match(marks, self.min_iou)
        items = marks.items[first_rows(groups)]
        corners = _medians(groups, marks.coordinates)
        candidates = Candidates(
            items,
            corners,
            weights=np.ones(len(items)),
            marks=np.arange(len(groups)),
            targets=groups,
            is_segment=np.zeros(len(items), dtype=bool),
        )
        known = None
        if gold is not None:
            known = known_classes(
                marks,
                candidates,
                gold,
                read_boxes(gold, "gold"),
                lambda rows, right: _iou(corners[rows], right) >= self.min_iou,
            )
        kept, labels, scores, ties = self._vote(
            marks, candidates, np.ones(len(marks.item_ids)), known
        )
        table = mark_table(marks, BOX, items, corners, labels, scores)
        self.candidates_ = table.assign(kept=kept)
        consensus = table[kept].sort_values(["item", *BOX])
        self.consensus_ = consensus.reset_index(drop=True)
        self.ties_ = ties[consensus.index]
        self._describe(marks, candidates, kept, labels)
        return self

    def fit_predict(
        self, boxes: Any, y: object = None, *, seen: Any = None, gold: Any = None
    ) -> "pd.DataFrame":
        """Return the boxes that the workers agree on.

        Parameters
        ----------
        boxes, y, seen, gold
            As in :meth:`fit`.

        Returns
        -------
        data frame
            ``item``, ``x0``, ``y0``, ``x1``, ``y1``, any ``label``, and the
            probability of such an object there, ``score``.
        """
        return self.fit(boxes, seen=seen, gold=gold).consensus_
