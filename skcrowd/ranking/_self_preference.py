"""Whether a judge that is also a contestant favours its own answers."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..audit._paired import Mean
from ._comparisons import Comparisons

# A provider before a model's name, the date of its snapshot after it, and punctuation.
_NOT_THE_MODEL = re.compile(r"^.*/|^[a-z]+:(?=[a-z]+)|-20\d\d-?\d\d-?\d\d$|[\W_]")


def own_things(judges: Iterable[object], names: Iterable[object]) -> NDArray:
    """Return each judge's place among the names, or -1. gpt-4 is openai/GPT4."""

    def key(name: object) -> str:
        return _NOT_THE_MODEL.sub("", str(name).casefold())

    # A judge 1 and a thing 1 only share their number.
    places = {key(n): place for place, n in enumerate(names) if not key(n).isdigit()}
    return np.array([places.get(key(judge), -1) for judge in judges], int)


def self_preference(comparisons: Comparisons, delta: float) -> dict[str, NDArray]:
    """Set each judge's win rate for itself against the others', on the same pairs.

    The others are the judges with no answer in the pair.
    """
    judges, (left, right) = comparisons._judges, comparisons._sides
    own = own_things(judges.ids, comparisons.names)[judges.codes]
    if not (is_own := ((own == left) | (own == right)) & (left != right)).any():
        return {}
    pairs, points = comparisons._pair_codes(), comparisons.points
    points = np.where(left < right, points, 1 - points)  # of the first by name
    n_others = np.bincount(pairs, ~is_own)
    others = (np.bincount(pairs, points * ~is_own) / n_others.clip(1))[pairs]
    rates = np.where(
        own == np.minimum(left, right), [points, others], [1 - points, 1 - others]
    )
    clusters = comparisons._clusters
    codes = clusters.codes if clusters else np.arange(len(pairs))
    found = np.full((len(judges.ids), 5), np.nan)
    is_compared = is_own & (n_others[pairs] > 0)
    for judge in np.unique(judges.codes[is_compared]):
        rows = is_compared & (judges.codes == judge)
        cluster = np.unique(codes[rows], return_inverse=True)[1]
        by_own, by_others = (
            np.bincount(cluster, r[rows]) / np.bincount(cluster) for r in rates
        )
        gap = Mean.of(by_own - by_others, len(by_own) / rows.sum()).interval(delta)
        found[judge] = (
            by_own.mean(),
            by_others.mean(),
            gap.estimate,
            gap.lower,
            gap.upper,
        )
    names = [
        "own_rate",
        "others_rate",
        "self_bias",
        "self_bias_lower",
        "self_bias_upper",
    ]
    return dict(zip(names, found.T, strict=True))
