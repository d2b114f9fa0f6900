"""Agree on spans of text, from short entities to long passages."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._utils import check_option
from .._protocol import Aggregator
from ._base import Candidates, MarkAggregator, known_classes, mark_table
from ._tables import (
    SPAN,
    Marks,
    encode_marks,
    first_rows,
    group_codes,
    ranges,
    read_coordinates,
    refuse,
)

if TYPE_CHECKING:
    import pandas as pd

# Of two workers' overlapping spans, the share that must be identical for a label to be
# matched exactly. It leans to segments, which lose little on entities, while exact
# matching finds nothing in passages.
_EXACT_AGREEMENT = 2 / 3


def read_spans(spans: Any, argument: str) -> NDArray:
    """Return each row's start and end, or raise if one is no span."""
    offsets = read_coordinates(spans, SPAN, argument)
    starts, ends = offsets.T
    refuse(spans, ends < starts, SPAN, "A span ends before it starts")
    refuse(spans, ends == starts, SPAN, "A span is empty (`end` is exclusive)")
    refuse(spans, starts < 0, SPAN, "A span starts before 0")
    return offsets


def _on_one_line(groups: NDArray, offsets: NDArray) -> NDArray:
    """Rank the offsets, group after group, so that only a group's own spans meet."""
    return group_codes(np.repeat(groups, 2), offsets.ravel()).reshape(-1, 2).T


def _n_open(groups: NDArray, offsets: NDArray) -> NDArray:
    """Count, for each span, the earlier ones of its group that it starts within."""
    starts, ends = _on_one_line(groups, offsets)
    n_earlier = np.argsort(np.lexsort([-ends, starts]))
    return n_earlier - np.searchsorted(np.sort(ends), starts, side="right")


def _overlapping(groups: NDArray, offsets: NDArray) -> tuple[NDArray, NDArray]:
    """Return the pairs of spans that are in one group and overlap."""
    starts, ends = _on_one_line(groups, offsets)
    order = np.argsort(starts, kind="stable")
    stops = np.searchsorted(starts[order], ends[order])
    first, second = ranges(np.arange(len(order)) + 1, stops)
    return order[first], order[second]


def _exact_labels(marks: Marks, depths: NDArray) -> NDArray:
    """Mark the labels on whose spans workers mostly agree to the offset."""
    groups = group_codes(marks.items, marks.labels, depths)
    twins = group_codes(groups, *marks.coordinates.T)
    n_overlapping = np.bincount(marks.labels, _n_open(groups, marks.coordinates))
    n_identical = np.bincount(marks.labels, _n_open(twins, marks.coordinates))
    return n_identical >= _EXACT_AGREEMENT * n_overlapping


def _cut(marks: Marks, is_exact: NDArray) -> tuple[NDArray, NDArray]:
    """Cut the inexact spans wherever one starts or ends; return marks and offsets."""
    whole, cut = np.flatnonzero(is_exact), np.flatnonzero(~is_exact)
    ranks = _on_one_line(marks.items[cut], marks.coordinates[cut])
    cuts = marks.coordinates[cut].ravel()[first_rows(ranks.T.ravel())]
    owners, places = ranges(*ranks)
    segments = np.column_stack([cuts[places], cuts[places + 1]])
    return np.r_[whole, cut[owners]], np.r_[marks.coordinates[whole], segments]


@dataclass(frozen=True)
class _SpanCandidates(Candidates):
    depths: NDArray  # within a worker's other spans of the same label
    continues: NDArray  # whether workers rather join it to the segment before

    def match(self, rows: NDArray, spans: NDArray) -> NDArray:
        """Tell whether candidates are these spans, or segments mostly within them."""
        own = self.coordinates[rows]
        middles = own.mean(axis=1)
        is_within = (spans[:, 0] <= middles) & (middles < spans[:, 1])
        return np.where(self.is_segment[rows], is_within, (own == spans).all(axis=1))


def _length_weights(items: NDArray, offsets: NDArray, is_segment: NDArray) -> NDArray:
    """Weigh segments by length, with a mean of 1 in each item, and whole spans as 1."""
    weights, items = np.ones(len(items)), items[is_segment]
    lengths = np.diff(offsets[is_segment]).ravel()
    totals = np.bincount(items, lengths)[items]
    weights[is_segment] = lengths * np.bincount(items)[items] / totals
    return weights


def _find_candidates(marks: Marks, match: str) -> _SpanCandidates:
    pairs = group_codes(marks.items, marks.workers)
    depths = _n_open(group_codes(pairs, marks.labels), marks.coordinates)
    is_exact = np.full(len(depths), match == "exact")
    if match == "auto":
        is_exact = _exact_labels(marks, depths)[marks.labels]
    depths[is_exact] = 0
    owners, offsets = _cut(marks, is_exact)
    items, labels = marks.items[owners], marks.labels[owners]
    places = group_codes(items, *offsets.T, is_exact[owners], depths[owners])

    # Labels compete for a place, unless some worker gave it two.
    voters = group_codes(places, pairs[owners])
    n_given = np.bincount(voters[first_rows(group_codes(voters, labels))])
    has_several = np.isin(places, places[n_given[voters] > 1])
    targets = group_codes(places, np.where(has_several, labels, 0))
    first = first_rows(targets)

    starts, ends = _on_one_line(pairs, marks.coordinates)
    is_inner = offsets[:, 0] > marks.coordinates[owners, 0]
    starts_anew = ~is_inner & np.isin(starts, ends)[owners]
    n_joining = np.bincount(targets, is_inner)
    is_segment = ~is_exact[owners[first]]
    return _SpanCandidates(
        items[first],
        offsets[first],
        _length_weights(items[first], offsets[first], is_segment),
        owners,
        targets,
        is_segment,
        depths[owners[first]],
        continues=n_joining >= np.maximum(np.bincount(targets, starts_anew), 1),
    )


def _join_segments(
    candidates: _SpanCandidates, passes: NDArray, labels: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the candidates that pass, span by span, and the span of each."""
    kinds = candidates.items, labels, candidates.depths, candidates.is_segment
    groups, rows = group_codes(*kinds), np.flatnonzero(passes)
    rows = rows[np.argsort(groups[rows], kind="stable")]
    starts, ends = candidates.coordinates[rows].T
    joins = candidates.continues[rows] & (starts == np.roll(ends, 1))
    joins &= np.diff(groups[rows], prepend=-1) == 0
    return rows, np.cumsum(~joins) - 1


def _overlaps(
    groups: NDArray, offsets: NDArray, labels: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return overlapping pairs, the two labels of each, and its common stretch."""
    pairs = np.column_stack(_overlapping(groups, offsets))
    starts, ends = offsets[pairs, 0].max(axis=1), offsets[pairs, 1].min(axis=1)
    return pairs, np.sort(labels[pairs]), np.column_stack([starts, ends])


def _without_clashes(
    marks: Marks, items: NDArray, offsets: NDArray, labels: NDArray, scores: NDArray
) -> tuple[NDArray, NDArray]:
    """Keep the better of two overlapping spans, unless a worker overlaps so there.

    Return which spans are kept, and which of them were no better than the other.
    """
    pairs, both, common = _overlaps(items, offsets, labels)
    own, own_both, own_common = _overlaps(
        group_codes(marks.items, marks.workers), marks.coordinates, marks.labels
    )
    pair_items = np.r_[items[pairs[:, 0]], marks.items[own[:, 0]]]
    groups = group_codes(pair_items, *np.r_[both, own_both].T)
    starts, ends = _on_one_line(groups, np.r_[common, own_common])
    n = len(pairs)
    n_started = np.searchsorted(np.sort(starts[n:]), ends[:n])
    n_ended = np.searchsorted(np.sort(ends[n:]), starts[:n], side="right")
    # Ranks go by score, and in a tie to the longer span.
    scores = np.round(scores, 12)
    order = np.lexsort([offsets[:, 0] - offsets[:, 1], -scores])
    clashes = np.sort(np.argsort(order)[pairs[n_started == n_ended]])
    is_kept, is_tied = np.ones(len(order), bool), np.zeros(len(order), bool)
    for ranks in sorted(clashes.tolist()):
        better, worse = order[ranks]
        is_kept[worse] &= not is_kept[better]
        is_tied[better] |= scores[better] == scores[worse]
    return is_kept, is_tied


class SpanAggregator(MarkAggregator):
    """Agree on labelled spans, by letting each worker who saw an item vote on them.

    Where workers agree on both ends, as for named entities, each distinct span is a
    candidate. Where they seldom do, the text is cut at every worker's boundaries, the
    segments are voted on, and those that pass are joined. See :ref:`marks`.

    Parameters
    ----------
    aggregator : estimator, default=None
        What counts the votes. By default :class:`CalibratedAggregator`; for segments
        :class:`DawidSkeneAggregator`; and :class:`MajorityVote` with under 100 marks or
        only two workers an item.
    match : {"auto", "exact", "segments"}, default="auto"
        What the candidates are. "auto" takes "exact" for each label of which two in
        three pairs of overlapping spans are identical.
    threshold : float, default=0.5
        The least probability of being a span, with any label. Lower it for recall.

    Attributes
    ----------
    consensus_ : data frame
        What :meth:`fit_predict` returns.
    ties_ : ndarray of bool
        For each of its rows, whether another label or extent, or no span, is as likely.
    candidates_ : data frame
        Every candidate in the same columns, whether it ``is_segment``, and whether it
        was ``kept``.
    votes_ : Votes
        A row for each candidate. A vote is a label, as text, or "(nothing)".
    aggregator_ : estimator
        The fitted clone of `aggregator`.
    workers_ : data frame
        ``worker``, ``n_items``, ``n_marks``, and three shares: ``missed`` of the
        consensus, ``invented`` of their own marks, ``mislabelled`` of those in both.
    items_ : data frame
        ``item``, ``n_workers``, and ``disagreement`` with the consensus, from 0 to 1.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.aggregation import SpanAggregator
    >>> spans = pd.DataFrame(
    ...     [(1, "a", 0, 9, "ORG"), (1, "b", 0, 9, "ORG"), (1, "c", 4, 9, "ORG")],
    ...     columns=["item", "worker", "start", "end", "label"],
    ... )
    >>> SpanAggregator().fit_predict(spans).drop(columns="score")
       item  start  end label
    0     1      0    9   ORG
    """

    def __init__(
        self,
        aggregator: Aggregator | None = None,
        *,
        match: str = "auto",
        threshold: float = 0.5,
    ) -> None:
        self.aggregator = aggregator
        self.match = match
        self.threshold = threshold

    def fit(
        self, spans: Any, y: object = None, *, seen: Any = None, gold: Any = None
    ) -> Self:
        """Find the consensus, and judge the workers.

        Parameters
        ----------
        spans : data frame
            ``item``, ``worker``, ``start``, ``end`` and, if there are labels,
            ``label``. ``end`` is exclusive; offsets may be in any unit. A row with
            neither offset says that the worker saw the item.
        y : object, default=None
            Ignored.
        seen : data frame, default=None
            More pairs of ``item`` and ``worker`` that were shown. Marking nothing is
            a vote, and not having seen the item is none.
        gold : data frame, default=None
            Any known answers, random or not: all the right spans of some items, with a
            row of no offsets for an item that has none. The model of the workers learns
            from them; the consensus still comes from the votes alone.

        Returns
        -------
        self
            The fitted aggregator.
        """
        check_option("match", self.match, ["auto", "exact", "segments"])
        marks = encode_marks(spans, read_spans(spans, "spans"), seen, "spans")
        candidates = _find_candidates(marks, self.match)
        known = None
        if gold is not None:
            right = read_spans(gold, "gold")
            known = known_classes(marks, candidates, gold, right, candidates.match)
        # The text's length is unknown, so as much is taken to be unmarked as marked.
        n_segments = np.bincount(
            candidates.items, candidates.is_segment, len(marks.item_ids)
        )
        passes, labels, scores, ties = self._vote(
            marks, candidates, np.maximum(n_segments, 1), known
        )
        offsets = candidates.coordinates
        if (offsets == np.floor(offsets)).all():
            offsets = offsets.astype(np.int64)

        rows, joined = _join_segments(candidates, passes, labels)
        lengths = np.diff(offsets[rows]).ravel()
        first, last = rows[first_rows(joined)], rows[np.cumsum(np.bincount(joined)) - 1]
        found = (
            candidates.items[first],
            np.column_stack([offsets[first, 0], offsets[last, 1]]),
            labels[first],
            np.bincount(joined, scores[rows] * lengths) / np.bincount(joined, lengths),
        )
        is_kept, is_tied = _without_clashes(marks, *found)
        passes[rows] = is_kept[joined]
        order = np.flatnonzero(is_kept)
        order = order[first_rows(group_codes(found[0], *found[1].T, found[2])[order])]
        self.consensus_ = mark_table(marks, SPAN, *(part[order] for part in found))
        self.ties_ = (is_tied | (np.bincount(joined, ties[rows]) > 0))[order]
        self.candidates_ = mark_table(
            marks, SPAN, candidates.items, offsets, labels, scores
        ).assign(is_segment=candidates.is_segment, kept=passes)
        self._describe(marks, candidates, passes, labels)
        return self

    def fit_predict(
        self, spans: Any, y: object = None, *, seen: Any = None, gold: Any = None
    ) -> "pd.DataFrame":
        """Return the spans that the workers agree on.

        Parameters
        ----------
        spans, y, seen, gold
            As in :meth:`fit`.

        Returns
        -------
        data frame
            ``item``, ``start``, ``end``, ``label`` and its probability, ``score``.
            Spans overlap only where a worker's own do.
        """
        return self.fit(spans, seen=seen, gold=gold).consensus_
