"""Tell numbers on a scale from the codes of classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils import arg, listed
from ._names import name_key
from ._options import NotClassesError

# So many whole numbers in a row are named one by one, as stars or a Likert scale are.
_SHORT_SCALE = 7
# The usual ends of a scale of grades, and of one of scores.
_TOP_GRADE, _TOP_SCORE = 10, 100
_SIGNIFICANT = 3.0  # in standard errors
_FAIR_AGREEMENT = 0.2  # beyond chance, on the usual scale of kappa
_SCALE_NAME = re.compile(r".*(score|rating|grade|percent|probability)s?\d*")
_CLASS_NAME = re.compile(
    r"(?i:(class|category|code|type|year|(\b|_)id)(es|s)?|(?-i:Id))$"
)


def _z(share: NDArray, chance: NDArray, n: float) -> NDArray:
    """Return by how many standard errors a share of n trials exceeds chance."""
    variance = np.maximum(chance * (1 - chance), 1e-12) / n
    return np.asarray((share - chance) / np.sqrt(variance))


def _within(counts: sparse.csr_array, reaches: Sequence[int]) -> NDArray:
    """Return the share of a row's pairs of votes that lie within each reach of places.

    Each row weighs its votes less one, the number of its independent pairs.
    """
    totals, n_before = counts.sum(axis=1), counts.data.cumsum()
    rows = np.repeat(np.arange(len(totals)), np.diff(counts.indptr))
    # With the rows far apart on one line, a search finds each cell's neighbours.
    line = rows * 2 * counts.shape[1] + counts.indices
    lasts = np.searchsorted(line, np.add.outer(reaches, line), side="right") - 1
    n_pairs = counts.data * (counts.data - 1 + 2 * (n_before[lasts] - n_before))
    return np.asarray((n_pairs / totals[rows]).sum(axis=1) / (totals - 1).sum())


@dataclass(frozen=True)
class _Pairs:
    """How the votes on one item pair up, beside any two votes."""

    n: float  # independent pairs
    n_unequal: float  # those between different numbers, or one for a unanimous item
    # The shares that are equal, and then unequal but adjacent, close, or fairly close.
    found: NDArray
    chance: NDArray

    @classmethod
    def of(cls, counts: sparse.csr_array) -> Self:
        """Pair the votes in a table of items by sorted values."""
        n_values, pooled = counts.shape[1], sparse.csr_array(counts.sum(axis=0)[None])
        reaches = [0, 1, max(1, n_values // 10), max(1, n_values // 3)]
        found, chance = _within(counts, reaches), _within(pooled, reaches)
        found[1:] -= found[0]
        chance[1:] -= chance[0]
        n_unequal = np.maximum(np.diff(counts.indptr) - 1, 1).sum()
        return cls(counts.sum() - counts.shape[0], n_unequal, found, chance)

    @property
    def nearness(self) -> float:
        """By how many standard errors near numbers meet on an item more than by chance.

        Among classes they meet less often, since most votes are for the same one.
        """
        return float(_z(self.found, self.chance, self.n_unequal)[1:].max())

    @property
    def are_near(self) -> bool:
        return self.nearness > _SIGNIFICANT

    @property
    def are_exact(self) -> bool:
        """Whether the very same number is given often, and more often than the next."""
        equal, adjacent, *_ = self.found - self.chance
        is_beyond = _z(self.found, self.chance, self.n)[0] > _SIGNIFICANT
        is_clear = is_beyond and (not self.are_near or equal > _FAIR_AGREEMENT)
        # A third of the pairs are equal where two workers of three agree.
        return bool(equal >= adjacent and (is_clear or self.found[0] > 1 / 3 - 1e-9))

    @property
    def miss_at_random(self) -> bool:
        """Whether unequal votes are no nearer than chance, and enough to show it."""
        if not (n_misses := self.n * (1 - self.found[0])) > 0.5:
            return False
        near, usual = (each[2] / (1 - each[0]) for each in (self.found, self.chance))
        on_scale = np.minimum(2 * usual, (1 + usual) / 2)
        is_as_usual = _z(near, usual, n_misses) < _SIGNIFICANT
        return bool(is_as_usual and _z(near, on_scale, n_misses) < -_SIGNIFICANT)


def _undecided(values: NDArray) -> NotClassesError:
    return NotClassesError(
        f"The labels are {len(values):,} different numbers "
        f"({listed((f'{value:g}' for value in values), 5)}), and the votes do not show "
        f"whether they lie on a scale. Pass {arg('kind', 'scores')} if near numbers "
        f"mean nearly the same, or {arg('kind', 'classes')} if they are codes."
    )


def lie_on_scale(items: NDArray, numbers: NDArray, name: str = "") -> bool:
    """Tell whether votes are grades or scores, or else raise if nothing tells.

    ``items`` has a code for the item of each number. ``name`` is their column's.
    """
    values, places = np.unique(numbers, return_inverse=True)
    are_whole, top = not (values % 1).any(), values[-1]
    is_named = bool(_SCALE_NAME.fullmatch(name_key(name)))
    # Scores from 6 to 9 are part of a longer scale.
    length = top if is_named and values[0] > 0 else np.ptp(values) + 1
    is_short = len(values) < 3 or (are_whole and length <= _SHORT_SCALE)
    if is_short or _CLASS_NAME.search(name):
        return False
    # What the name and the numbers suggest by themselves.
    are_round = are_whole and top <= _TOP_SCORE and np.mean(numbers % 5 == 0) > 2 / 3
    is_like_scale = bool(
        is_named
        or values[0] < -1
        or (top <= 1 and not are_whole)
        or (are_round and len(values) > _SHORT_SCALE)
    )
    is_counted = values[0] in (0, 1) and np.ptp(values) < 2 * len(values)
    is_counted &= top not in (_TOP_GRADE, _TOP_SCORE)
    are_codes = are_whole and not are_round and (is_counted or top > _TOP_SCORE)

    counts = sparse.csr_array((np.ones(len(items)), (items, places)))
    counts = counts[counts.sum(axis=1) > 1]
    counts.sum_duplicates()
    pairs = _Pairs.of(counts) if counts.nnz else None
    if pairs and pairs.are_near:
        has_steps = are_round or not are_whole or top <= _TOP_GRADE
        if is_like_scale or has_steps or not pairs.are_exact:
            return True
        # Alike classes may have adjacent codes. Nobody is so exact on a long scale.
        if are_codes:
            return False
    elif pairs and pairs.are_exact:
        return is_like_scale and not pairs.miss_at_random
    elif not are_whole:
        return True
    elif is_like_scale:
        # On a long scale, the votes need not prove that, but must lean that way.
        if not pairs or top <= _TOP_GRADE or pairs.nearness > 1:
            return True
    elif not are_round:
        # Votes that agree no more than chance are classes only if the codes are few.
        is_few = len(values) <= _SHORT_SCALE or (is_counted and top < _TOP_GRADE)
        is_repeated = len(numbers) >= 2 * len(values)
        if is_repeated and (is_few or (are_codes and not pairs)):
            return False
        if is_counted and not pairs:
            return False
    raise _undecided(values)
