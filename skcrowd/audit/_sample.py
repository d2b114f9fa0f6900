"""Read a sample of gold, and test whether it can have been drawn at random."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from sklearn.utils import check_random_state

from .._utils import MISSING, arg, counted, factorize, preview, warn
from ..exceptions import InputError

# An honest sample is called biased at most this often.
_FALSE_ALARMS = 0.001
# Where to cut the items by score; finer at the ends, where people pick.
_CUTS = (0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99)


@dataclass(frozen=True)
class Sample:
    """Masks of the rows that were drawn, and of those among them that have gold."""

    drawn: NDArray
    answered: NDArray

    @property
    def blank(self) -> NDArray:
        """Mark the rows that were drawn and got no answer."""
        return self.drawn & ~self.answered

    def random_part(
        self, share: float, random_state: int | np.random.RandomState | None
    ) -> NDArray:
        """Mark a random share of the drawn rows."""
        rows = check_random_state(random_state).permutation(np.flatnonzero(self.drawn))
        return np.isin(np.arange(len(self.drawn)), rows[: int(share * len(rows))])

    def blank_warnings(self, treatment: str = "counted as wrong") -> tuple[str, ...]:
        """Say what became of the blank rows, if there are any."""
        if not self.blank.any():
            return ()
        return (
            f"{counted(int(self.blank.sum()), 'item')} of the sample had no answer and "
            f"{'was' if self.blank.sum() == 1 else 'were'} {treatment}. Filling in "
            "every row gives a tighter result.",
        )


def check_length(name: str, values: NDArray, n_items: int) -> None:
    """Require an entry for every item."""
    if values.shape != (n_items,):
        raise InputError(
            f"{arg(name)} has shape {values.shape}, but there are {n_items} items. "
            "Give one entry for each item, in the same order; gold is None or NaN "
            "where the item was not checked."
        )


def _read_drawn(drawn: ArrayLike, n_items: int) -> NDArray:
    """Return a mask, from a mask or from row numbers."""
    given = np.asarray(drawn)
    if given.dtype == bool and given.shape == (n_items,):
        return given
    could_be_mask = given.shape == (n_items,) and np.isin(given, [0, 1]).all()
    if given.dtype.kind in "iu" and given.ndim == 1 and not could_be_mask:
        mask = np.isin(np.arange(n_items), given)
        if mask.sum() == len(given):
            return mask
    raise InputError(
        f"{arg('drawn')} must be True or False for each of the {n_items} items, or "
        f"distinct row numbers; got {given.dtype} values of shape {given.shape}."
    )


def read_sample(answered: NDArray, drawn: ArrayLike | None, name: str) -> Sample:
    """Pair the rows that have gold with the rows drawn: by default the same."""
    if not answered.any():
        raise InputError(f"{arg(name)} holds no answer. Check some items first.")
    if drawn is None:
        return Sample(answered, answered)
    mask = _read_drawn(drawn, len(answered))
    if (answered & ~mask).any():
        raise InputError(
            f"{arg(name)} has answers in the rows "
            f"{preview(np.flatnonzero(answered & ~mask))}, which are not marked in "
            f"{arg('drawn')}. Only a random sample can be audited: leave them out."
        )
    return Sample(mask, answered)


def read_numbers(name: str, values: ArrayLike) -> NDArray:
    """Return floats, with NaN for every kind of gap."""
    found, codes = factorize(values, f"values of {name}")
    if len(found) and found.dtype.kind not in "biuf":
        raise InputError(f"{arg(name)} must hold numbers; got {preview(found)}.")
    return np.append(found.astype(float), np.nan)[np.where(codes == MISSING, -1, codes)]


def read_scores(name: str, values: ArrayLike) -> NDArray:
    """Return a number for every item, from a vector or a single column."""
    if np.ndim(values) == 2:
        if np.shape(values)[1] > 1:
            raise InputError(
                f"{arg(name)} has {np.shape(values)[1]} columns. Give one number an "
                "item: proba.max(axis=1) is a confidence, and proba[:, k] the score "
                "of one class."
            )
        values = np.asarray(values)[:, 0]
    scores = read_numbers(name, values)
    if np.isnan(scores).any():
        raise InputError(
            f"{arg(name)} has no value in the rows "
            f"{preview(np.flatnonzero(np.isnan(scores)))}. Give one for every item, "
            "checked or not."
        )
    return scores


def read_flags(name: str, values: ArrayLike, n_items: int) -> NDArray:
    """Return 1.0, 0.0 or NaN for every item."""
    flags = read_numbers(name, values)
    check_length(name, flags, n_items)
    others = np.setdiff1d(flags[~np.isnan(flags)], [0, 1])
    if len(others):
        raise InputError(
            f"{arg(name)} must be 1 or 0 for a checked item, and None or NaN for the "
            f"others; got {preview(others)}."
        )
    return flags


def warn_if_gaps_became_false(name: str, values: ArrayLike) -> None:
    """Warn of booleans with no gap: ``gold == "pass"`` is False where gold is None."""
    flags = np.asarray(values)
    keeps_gaps = str(getattr(values, "dtype", "")) == "boolean"  # pandas' own kind
    if flags.dtype == bool and not flags.all() and not keeps_gaps:
        warn(
            f"{arg(name)} is True or False in every row, so every item counts as "
            "checked. A comparison turns gaps into False: keep them, with "
            "np.where(is_checked, ..., np.nan). If all were checked, pass 1 and 0."
        )


def _is_lopsided(sizes: NDArray, n_drawn_from: NDArray, drawn: NDArray) -> bool:
    """Test if any group holds too much or too little of the sample.

    Each count is hypergeometric, ties or not, and the tests share the level equally.
    """
    shape = len(drawn), sizes, drawn.sum()
    too_few = stats.hypergeom.cdf(n_drawn_from, *shape)
    chances = np.minimum(too_few, stats.hypergeom.sf(n_drawn_from - 1, *shape))
    n_kinds_and_sides = 4  # by score and by label, too much and too little
    return bool(chances.min() * len(sizes) * n_kinds_and_sides < _FALSE_ALARMS)


def bias_warnings(
    drawn: NDArray, scores: NDArray | None, labels: NDArray | None = None
) -> tuple[str, ...]:
    """Warn if the sample is plainly not random, by its scores or its label codes."""
    finding = None
    if drawn.all() or not drawn.any():
        return ()
    if labels is not None:
        sizes = np.bincount(labels)
        if _is_lopsided(sizes, np.bincount(labels, drawn), drawn):
            finding = "some labels are far more common in it than among the other items"
    if scores is not None:
        cuts = np.quantile(scores, _CUTS, method="inverted_cdf")
        below = np.c_[scores[:, None] < cuts, scores[:, None] <= cuts]
        if _is_lopsided(below.sum(axis=0), below[drawn].sum(axis=0), drawn):
            finding = "its items are scored far differently from the others"
    if finding is None:
        return ()
    return (
        f"The sample is plainly not random: {finding}. It says little about the rest. "
        "Draw a new sample at random, and check all of it.",
    )
