"""Audit spans, boxes and text against a random sample of items.

The marks of one item stand or fall together, so the item is the unit: each figure is a
ratio of two sums over the items, and its spread is that of the items.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from .._stats import Interval, binomial_interval
from .._utils import (
    MISSING,
    arg,
    check_fraction,
    check_option,
    factorize,
    locate,
    preview,
    unique_ids,
)
from ..aggregation._marks import (
    Tokenizer,
    column,
    group_codes,
    overlapping_boxes,
    read_boxes,
    read_spans,
    read_texts,
)
from ..exceptions import InputError


@dataclass(frozen=True)
class MarkAudit:
    """How many of the spans or boxes are right, and how many of the right were found.

    Attributes
    ----------
    precision, recall, f1 : Interval
        Over all the items. Approximate; NaN where the sample has nothing to count.
    n_wrong_items : int
        The items of the sample in which something is wrong or missing.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.audit import audit_spans
    >>> gold = pd.DataFrame({"item": [1, 1], "start": [0, 8], "end": [4, 12]})
    >>> audit_spans(gold[:1], gold).recall.estimate
    0.5
    """

    precision: Interval
    recall: Interval
    f1: Interval
    n_wrong_items: int

    def __str__(self) -> str:
        parts = {"Precision": self.precision, "Recall": self.recall, "F1": self.f1}
        return "\n".join(
            f"{name}: {part.estimate:.3f} ({part.lower:.3f} to {part.upper:.3f})"
            for name, part in parts.items()
        )


def _share_interval(
    parts: NDArray, wholes: NDArray, n_items: int | None, delta: float
) -> Interval:
    """Bound sum(parts) / sum(wholes), given both for each item of the sample.

    It is Clopper and Pearson's interval at the effective sample size, as Korn and
    Graubard proposed for clustered surveys.
    """
    n_checked, total = len(parts), wholes.sum()
    if not total:
        return Interval(0.0, np.nan, 1.0, delta, n_checked)
    share = float(parts.sum() / total)
    unchecked = 1 if n_items is None else 1 - n_checked / n_items
    if unchecked <= 0:
        return Interval(share, share, share, delta, n_checked)
    # One imagined item that is all right or all wrong, whichever is the rarer: a sample
    # that happens to hold no such item does not show that there is none.
    squares = np.sum((parts - share * wholes) ** 2)
    squares += (wholes[wholes > 0].mean() * max(share, 1 - share)) ** 2 / 2
    spread = share * (1 - share)
    n_clusters = total**2 / (wholes @ wholes)
    size = max(spread * total**2 / squares, n_clusters) / unchecked
    limits = binomial_interval(share * size, size, delta)
    return Interval(float(limits.lower), share, float(limits.upper), delta, n_checked)


def _sample_codes(
    tables: dict[str, Any], items: ArrayLike | None
) -> tuple[NDArray, NDArray, int, int | None]:
    """Return each row's place in the sample or -1, the sample's size and the job's."""
    (name, result), (_, gold) = tables.items()
    sample, gold_codes = factorize(column(gold, "item", "gold"), "item ids")
    if not len(sample) or (gold_codes == MISSING).any():
        raise InputError(f"{arg('gold')} must have rows, and an item in each.")
    codes = locate(column(result, "item", name), sample)
    if items is None:
        if len(codes) and (codes == MISSING).all():
            raise InputError(
                f"No item of {arg('gold')}, such as {preview(sample, 3)}, is in "
                f"`{name}`. Check the ids and their type, or pass {arg('items')}."
            )
        return codes, gold_codes, len(sample), None
    every = unique_ids(items, "items")
    if (is_stray := locate(sample, every) == MISSING).any():
        raise InputError(
            f"{arg('gold')} has the items {preview(sample[is_stray], 3)}, which are "
            f"not among the job's, such as {preview(every, 3)}. Check the ids."
        )
    return codes, gold_codes, len(sample), len(every)


@dataclass(frozen=True)
class _Pooled:
    """The marks on the sample's items, the result's and the gold's together."""

    items: NDArray
    groups: NDArray  # an item and a label
    coordinates: NDArray
    is_gold: NDArray
    n_checked: int
    n_items: int | None

    def audit(self, sizes: list[NDArray], delta: float) -> MarkAudit:
        """Summarise each item's amounts of right, given and gold marks."""
        right, given, gold = sizes
        ratios = (right, given), (right, gold), (2 * right, given + gold)
        precision, recall, f1 = (
            _share_interval(a, b, self.n_items, delta) for a, b in ratios
        )
        n_wrong_items = int(np.count_nonzero(_one_minus_f1(sizes)))
        return MarkAudit(precision, recall, f1, n_wrong_items)

    def count(self, right: NDArray) -> list[NDArray]:
        """Count each item's right, given and gold marks."""
        rows = right, ~self.is_gold, self.is_gold
        return [np.bincount(self.items[r], minlength=self.n_checked) for r in rows]


def _pool(
    tables: dict[str, Any],
    read: Callable[[Any, str], NDArray],
    items: ArrayLike | None,
) -> _Pooled:
    codes, gold_codes, n_checked, n_items = _sample_codes(tables, items)
    coordinates = np.concatenate([read(table, name) for name, table in tables.items()])
    places = np.r_[codes, gold_codes]
    rows = np.flatnonzero((places != MISSING) & ~np.isnan(coordinates[:, 0]))
    labels = np.zeros(len(rows))
    if all("label" in table.columns for table in tables.values()):
        parts = [column(table, "label", name) for name, table in tables.items()]
        labels = factorize(np.concatenate(parts, dtype=object)[rows], "labels")[1]
    groups, is_gold = group_codes(places[rows], labels), rows >= len(codes)
    # A mark that is listed twice is one mark.
    first = np.unique(
        group_codes(groups, is_gold, *coordinates[rows].T), return_index=True
    )[1]
    rows, groups, is_gold = rows[first], groups[first], is_gold[first]
    return _Pooled(places[rows], groups, coordinates[rows], is_gold, n_checked, n_items)


def _covered_lengths(pooled: _Pooled) -> list[NDArray]:
    """Measure, for each item, what both cover, what the result does, and the gold."""
    offsets = pooled.coordinates.ravel()
    order = np.lexsort([offsets, np.repeat(pooled.groups, 2)])
    steps, is_gold = np.tile([1, -1], len(pooled.items)), np.repeat(pooled.is_gold, 2)
    in_result, in_gold = (
        np.cumsum((steps * s)[order]) > 0 for s in (~is_gold, is_gold)
    )
    lengths = np.diff(offsets[order], append=0)
    items = np.repeat(pooled.items, 2)[order]
    covers = in_result & in_gold, in_result, in_gold
    return [np.bincount(items, lengths * c, pooled.n_checked) for c in covers]


def _one_minus_f1(sizes: list[NDArray]) -> NDArray:
    """Return each item's loss; it is 0 where neither side has a mark."""
    right, given, gold = sizes
    total = given + gold
    return np.divide(total - 2 * right, total, np.zeros(len(total)), where=total > 0)


def _span_sizes(pooled: _Pooled, match: str) -> list[NDArray]:
    if match == "overlap":
        return _covered_lengths(pooled)
    twins = group_codes(pooled.groups, *pooled.coordinates.T)
    return pooled.count(pooled.is_gold & (np.bincount(twins)[twins] == 2))


def _box_sizes(pooled: _Pooled, min_iou: float) -> list[NDArray]:
    first, second, _ = overlapping_boxes(pooled.groups, pooled.coordinates, min_iou)
    first, second = np.r_[first, second], np.r_[second, first]
    edges = pooled.is_gold[first] & ~pooled.is_gold[second]
    cells = first[edges].astype(np.int32), second[edges].astype(np.int32)
    graph = sparse.csr_array((np.ones(edges.sum()), cells), (len(pooled.items),) * 2)
    return pooled.count(maximum_bipartite_matching(graph, "column") >= 0)


def span_losses(spans: Any, gold: Any, match: str) -> NDArray:
    """Return 1 less the F1 of each of the gold's items, in the order of their ids."""
    pooled = _pool({"spans": spans, "gold": gold}, read_spans, None)
    return _one_minus_f1(_span_sizes(pooled, match))


def box_losses(boxes: Any, gold: Any) -> NDArray:
    """Return the same for boxes, which match at an intersection over union of 0.5."""
    pooled = _pool({"boxes": boxes, "gold": gold}, read_boxes, None)
    return _one_minus_f1(_box_sizes(pooled, 0.5))


def count_word_errors(given: list[str], right: list[str]) -> tuple[NDArray, NDArray]:
    """Return the words that each text changes, lacks or adds, and its right words."""
    from rapidfuzz.distance import Levenshtein

    encode = Tokenizer(given + right).encode
    pairs = [(encode(a), encode(b)) for a, b in zip(given, right, strict=True)]
    n_errors = np.array([Levenshtein.distance(*pair) for pair in pairs])
    return n_errors, np.array([len(words) for _, words in pairs])


def audit_spans(
    spans: Any,
    gold: Any,
    *,
    match: str = "exact",
    items: ArrayLike | None = None,
    delta: float = 0.05,
) -> MarkAudit:
    """Measure spans against the right ones of a random sample of items.

    Parameters
    ----------
    spans : data frame
        ``item``, ``start``, ``end`` and any ``label``, made without the sample.
    gold : data frame
        All the right spans of each item in the sample. An item that has none needs a
        row with no offsets. Labels count if both tables have them.
    match : {"exact", "overlap"}, default="exact"
        Count whole spans with the same ends, or the length that both cover.
    items : array-like, default=None
        Every item of the job, which narrows the intervals where much of it is checked.
    delta : float, default=0.05
        For each interval, about the chance that the truth lies outside.

    Returns
    -------
    MarkAudit
        Precision, recall and F1.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.audit import audit_spans
    >>> spans = pd.DataFrame({"item": range(1000), "start": 0, "end": 10})
    >>> gold = pd.DataFrame({"item": range(100), "start": 0, "end": [10, 20] * 50})
    >>> print(audit_spans(spans, gold))
    Precision: 0.500 (0.398 to 0.602)
    Recall: 0.500 (0.398 to 0.602)
    F1: 0.500 (0.398 to 0.602)
    """
    check_option("match", match, ["exact", "overlap"])
    check_fraction("delta", delta)
    pooled = _pool({"spans": spans, "gold": gold}, read_spans, items)
    return pooled.audit(_span_sizes(pooled, match), delta)


def audit_boxes(
    boxes: Any,
    gold: Any,
    *,
    min_iou: float = 0.5,
    items: ArrayLike | None = None,
    delta: float = 0.05,
) -> MarkAudit:
    """Measure boxes against the right ones of a random sample of items.

    Parameters
    ----------
    boxes : data frame
        ``item``, ``x0``, ``y0``, ``x1``, ``y1`` and any ``label``, made without the
        sample.
    gold : data frame
        All the right boxes of each item in the sample. An item that has none needs a
        row with no corners. Labels count if both tables have them.
    min_iou : float, default=0.5
        The least intersection over union of a match. A box has one match at most.
    items, delta
        As in :func:`audit_spans`.

    Returns
    -------
    MarkAudit
        Precision, recall and F1.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.audit import audit_boxes
    >>> gold = pd.DataFrame({"item": [1, 2], "x0": 0, "y0": 0, "x1": 10, "y1": 10})
    >>> audit_boxes(gold.assign(x1=[9, 4]), gold).precision.estimate
    0.5
    """
    check_fraction("min_iou", min_iou)
    check_fraction("delta", delta)
    pooled = _pool({"boxes": boxes, "gold": gold}, read_boxes, items)
    return pooled.audit(_box_sizes(pooled, min_iou), delta)


def audit_texts(
    texts: Any, gold: Any, *, items: ArrayLike | None = None, delta: float = 0.05
) -> Interval:
    """Measure the word error rate against the right text of a random sample of items.

    It is the words changed, left out and added, over all the right words. Case and
    punctuation do not count. A symbol such as $ is a word, and so is each character in
    scripts without spaces.

    Parameters
    ----------
    texts : data frame
        ``item`` and ``text``, made without the sample. An absent item has no words.
    gold : data frame
        The same columns, with a row for each item of the sample.
    items, delta
        As in :func:`audit_spans`.

    Returns
    -------
    Interval
        The word error rate over all the items. Approximate.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.audit import audit_texts
    >>> texts = pd.DataFrame({"item": [1, 2], "text": ["Turn left.", "Then stop."]})
    >>> audit_texts(texts, texts.assign(text=["turn left", "then shop"])).estimate
    0.25
    """
    check_fraction("delta", delta)
    tables = {"texts": texts, "gold": gold}
    codes, gold_codes, _, n_items = _sample_codes(tables, items)
    for name, table in tables.items():
        unique_ids(column(table, "item", name), f"The column 'item' of `{name}`")
    found = dict(zip(codes.tolist(), read_texts(texts, "texts"), strict=True))
    given = [found.get(code) or "" for code in gold_codes.tolist()]
    right = [text for text in read_texts(gold, "gold") if text is not None]
    if len(right) < len(given):
        raise InputError(
            f"{arg('gold')} has rows with no text. Fill in the whole sample, with an "
            "empty string where there are no words."
        )
    n_errors, n_words = count_word_errors(given, right)
    if not n_words.any():
        raise InputError(f"{arg('gold')} holds no words, so there is no error rate.")
    # Added words can take the rate past 1, so it is bounded as a share of more.
    most = np.maximum(n_words, n_errors)
    share, scale = _share_interval(n_errors, most, n_items, delta), most.sum()
    limits = np.array([share.lower, share.estimate, share.upper])
    lower, estimate, upper = (limits * scale / n_words.sum()).tolist()
    return Interval(lower, estimate, upper, delta, len(right))
