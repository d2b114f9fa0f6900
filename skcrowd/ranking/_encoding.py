"""Check the columns of comparisons, and turn them into codes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils import (
    MISSING,
    arg,
    as_array,
    counted,
    factorize,
    is_missing,
    listed,
    locate,
    quoted,
)
from ..exceptions import InputError

OUTCOMES = np.array(["left", "right", "tie"], dtype=object)
LEFT, RIGHT, TIE = range(3)
MIRRORED = np.array([RIGHT, LEFT, TIE])
POINTS = np.array([1.0, 0.0, 0.5])  # the left thing's share of the win
_MAX_PAIRS = 20_000_000


def _check_length(name: str, length: int, n_rows: int | None) -> None:
    if n_rows not in (None, length):
        raise InputError(
            f"{arg(name)} has {length:,} entries for {n_rows:,} rows. Give one a row."
        )


@dataclass(frozen=True)
class Column:
    """Sorted distinct ids, and each row's place among them."""

    ids: NDArray
    codes: NDArray

    @classmethod
    def of(cls, values: ArrayLike, name: str, n_rows: int | None = None) -> Self:
        """Encode a column that has no gaps."""
        ids, codes = factorize(values, name)
        _check_length(name, len(codes), n_rows)
        if n_gaps := int((codes == MISSING).sum()):
            raise InputError(
                f"{arg(name)} is missing in {counted(n_gaps, 'row')}. Fill the gaps or "
                "drop those rows; skcrowd.io.read_comparisons does so and counts them."
            )
        return cls(ids, codes)

    @classmethod
    def anonymous(cls, n_rows: int) -> Self:
        """Return one judge for all the rows."""
        return cls(np.array(["anonymous"], dtype=object), np.zeros(n_rows, np.int32))

    @property
    def values(self) -> NDArray:
        """Each row's id."""
        return self.ids[self.codes]

    def take(self, rows: NDArray) -> Self:
        """Keep some rows, and the ids that occur in them."""
        codes = self.codes[rows]
        occurs = np.bincount(codes.ravel(), minlength=len(self.ids)) > 0
        return type(self)(self.ids[occurs], (occurs.cumsum(dtype=np.int32) - 1)[codes])


def combine(codes: NDArray, *others: NDArray) -> NDArray:
    """Number the distinct combinations of codes, in sorted order."""
    for other in others:
        key = codes * np.int64(other.max(initial=0) + 1) + other
        codes = factorize(key, "codes")[1]
    return codes


def representatives(codes: NDArray) -> NDArray:
    """Return one row for each code."""
    rows = np.empty(codes.max(initial=-1) + 1, dtype=np.intp)
    rows[codes] = np.arange(len(codes))
    return rows


def encode(values: ArrayLike | None, name: str, n_rows: int) -> Column | None:
    """Encode a column, if it is given."""
    return None if values is None else Column.of(values, name, n_rows)


def encode_sides(left: ArrayLike, right: ArrayLike) -> tuple[NDArray, NDArray]:
    """Return the names, and the codes of both sides, of shape (2, n_rows)."""
    first = Column.of(left, "left")
    second = Column.of(right, "right", len(first.codes))
    both = np.concatenate([first.ids.astype(object), second.ids.astype(object)])
    names, places = factorize(both, "names")
    of_left, of_right = np.split(places, [len(first.ids)])
    return names, np.stack([of_left.take(first.codes), of_right.take(second.codes)])


def encode_outcomes(winner: ArrayLike, names: NDArray, sides: NDArray) -> NDArray:
    """Return `LEFT`, `RIGHT` or `TIE` for each row."""
    column = Column.of(winner, "winner", sides.shape[1])
    keywords = locate(column.ids, OUTCOMES).astype(np.int8)
    outcomes = keywords.take(column.codes)
    if (keywords == MISSING).any():
        named = locate(column.ids, names)[column.codes]
        outcomes[named == sides[1]] = RIGHT
        outcomes[named == sides[0]] = LEFT
        if (unknown := outcomes == MISSING).any():
            raise InputError(
                f"{arg('winner')} must be 'left', 'right', 'tie' or the name of one of "
                f"the row's two things, but in {counted(int(unknown.sum()), 'row')} it "
                f"is {listed(column.take(unknown).ids)}. Rename those values, or let "
                "skcrowd.io.read_comparisons read the table."
            )
    return outcomes


def encode_points(points: ArrayLike | None, outcomes: NDArray) -> NDArray | None:
    """Check that soft preferences lean as the winners do. None if they add nothing."""
    if points is None or np.array_equal(points, hard := POINTS[outcomes]):
        return None
    soft = np.asarray(points, float)
    is_share = soft.shape == hard.shape and ((soft >= 0) & (soft <= 1)).all()
    if not is_share or (np.sign(soft - 0.5) != np.sign(hard - 0.5)).any():
        raise InputError(
            f"{arg('points')} needs a number from 0 to 1 for each row: above a half "
            "where the left wins, and a half for a tie."
        )
    return soft


def encode_weights(weights: ArrayLike | None, n_rows: int) -> NDArray | None:
    """Check the rows' weights. None if they are all 1."""
    if weights is None:
        return None
    found = np.asarray(weights, float)
    if found.shape != (n_rows,) or not (np.isfinite(found) & (found > 0)).all():
        raise InputError(f"{arg('weights')} needs a number above 0 for each row.")
    return None if (found == 1).all() else found


def encode_covariates(table: Any, n_rows: int) -> dict[str, NDArray]:
    """Return finite numbers by name; unnamed columns are x0, x1 and so on."""
    if table is None:
        return {}
    if getattr(table, "ndim", None) == 1 and getattr(table, "name", None):
        table = {table.name: table}
    elif getattr(table, "ndim", None) == 1 or not hasattr(table, "items"):
        columns = np.atleast_2d(as_array(table).T)
        table = {f"x{place}": column for place, column in enumerate(columns)}
    covariates = {}
    for name, values in table.items():
        if name in ("side", "left", "right", "tie", "winner"):
            raise InputError(f"A covariate cannot be called {name!r}. Rename it.")
        advice = (
            f"The covariate {quoted(name)} must be a finite number in every row: left "
            "less right, or 0 where that is unknown."
        )
        try:
            numbers = np.array(values, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(advice) from error
        if numbers.ndim != 1 or not np.isfinite(numbers).all():
            raise InputError(advice)
        _check_length("covariates", len(numbers), n_rows)
        covariates[str(name)] = numbers
    return covariates


def pairs_within(
    group: NDArray, things: Column, ranks: ArrayLike
) -> tuple[NDArray, NDArray, NDArray]:
    """Return both entries of every pair within a ranking, and the winning side."""
    try:
        rank = np.array(
            [np.inf if is_missing(r) else float(r) for r in as_array(ranks)]
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{arg('ranks')} must be numbers: {error}.") from error
    _check_length("ranks", len(rank), len(group))
    order = np.lexsort([things.codes, group])
    repeats = (np.diff(group[order]) == 0) & (np.diff(things.codes[order]) == 0)
    if repeats.any():
        raise InputError(
            f"A ranking lists {listed(things.take(order[1:][repeats]).ids)} more than "
            "once. Give each ranking an id of its own."
        )
    places = np.arange(len(order))
    n_later = np.bincount(group).cumsum()[group[order]] - places - 1
    if n_later.sum() > _MAX_PAIRS:
        raise InputError(
            f"These rankings hold {n_later.sum():,} pairs, and the limit is "
            f"{_MAX_PAIRS:,}. Pass fewer or shorter rankings."
        )
    first = np.repeat(places, n_later)
    step = np.arange(len(first)) - (n_later.cumsum() - n_later)[first] + 1
    first, second = order[first], order[first + step]
    placed = np.minimum(rank[first], rank[second]) < np.inf
    first, second = first[placed], second[placed]
    wins = [rank[first] < rank[second], rank[first] > rank[second]]
    return first, second, OUTCOMES[np.select(wins, [LEFT, RIGHT], TIE)]
