"""Turn users' labels and ids into integer codes."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..exceptions import InputError
from ._messages import preview

MISSING = -1


def as_array(values: Any) -> NDArray:
    """Convert to an array without turning a list's NaN or numbers into text."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    if hasattr(values, "__array__"):
        return np.asarray(values)
    return np.array(values, dtype=object)


def is_missing(value: Any) -> bool:
    """Recognise None, NaN, NaT and pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # NA has no truth value
        return True


def _are_dense(ids: NDArray) -> bool:
    """Tell whether integers are small enough to index a table, which spares a sort."""
    return len(ids) > 0 and 0 <= ids.min() <= ids.max() < min(4 * len(ids), 2**31 - 1)


def _distinct(values: Any, name: str) -> tuple[NDArray, NDArray]:
    """Return the distinct values, in any order, and a code for each entry."""
    dtype = getattr(values, "dtype", None)
    are_integers = isinstance(dtype, np.dtype) and dtype.kind in "iu"
    if hasattr(values, "factorize") and not (
        are_integers and _are_dense(np.asarray(values))
    ):
        # pandas hashes text far faster than Python.
        codes, uniques = values.factorize()
        return np.asarray(uniques), codes
    values = as_array(values)
    if values.ndim != 1:
        raise InputError(f"{name} must be one-dimensional; got shape {values.shape}.")
    if values.dtype.kind in "iu" and _are_dense(values):
        present = np.zeros(int(values.max()) + 1, dtype=bool)
        present[values] = True
        if present.all():  # the ids are their own codes
            return np.arange(len(present), dtype=values.dtype), values
        ranks = np.cumsum(present, dtype=np.int32) - 1
        return np.flatnonzero(present).astype(values.dtype), ranks[values]
    if values.dtype != object:
        return np.unique(values, return_inverse=True)
    seen: dict[Any, int] = {}
    try:
        codes = np.array([seen.setdefault(v, len(seen)) for v in values], dtype=np.intp)
    except TypeError as error:
        raise TypeError(
            f"Each entry of the {name} argument must be a string, a number or a "
            f"boolean: {error}."
        ) from error
    return np.fromiter(seen, dtype=object, count=len(seen)), codes


def _narrow(values: NDArray, name: str) -> NDArray:
    """Give numbers a numeric dtype and text the object dtype; refuse a mixture."""
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} must be real or text.")
    if values.dtype.kind in "UST":
        return values.astype(object)
    if values.dtype != object:
        return values
    examples = {
        str
        if isinstance(v, str)
        else Real
        if isinstance(v, Real | np.bool_)
        else kind: v
        for kind, v in dict(zip(map(type, values), values, strict=True)).items()
    }
    if len(examples) > 1:
        first, second, *_ = examples.values()
        raise InputError(
            f"The {name} mix types, such as {first!r} and {second!r}. Convert them "
            "all to strings or all to numbers, and use None or NaN for a gap."
        )
    if Real in examples:
        numbers = np.array(values.tolist())
        if numbers.tolist() == values.tolist():  # long integers must not be rounded
            return numbers
    return values


def factorize(
    values: Any, name: str, missing_values: Any = None
) -> tuple[NDArray, NDArray]:
    """Return the sorted distinct values, and each entry's place or `MISSING`."""
    uniques, codes = _distinct(values, name)
    if uniques.dtype == object:
        keep = np.array([not is_missing(value) for value in uniques], dtype=bool)
    else:
        keep = uniques == uniques
    if not is_missing(missing_values):
        if not np.isscalar(missing_values):
            raise InputError(
                "missing_values must be the one number or string that means 'no "
                f"vote'; got {missing_values!r}."
            )
        present = uniques[keep]
        # In a column of text, -1 has become "-1".
        keep[keep] = (present != missing_values) & (present != str(missing_values))
    kept = _narrow(uniques[keep], name)
    if kept.dtype.kind == "f" and np.isinf(kept).any():
        raise InputError(
            f"The {name} contain infinity. Replace it with a real value, or with NaN "
            "for a gap."
        )
    if keep.all() and kept.dtype != object and (kept[:-1] < kept[1:]).all():
        return kept, codes.astype(np.int32, copy=False)
    order = np.argsort(kept, kind="stable")
    # The extra last place is where an existing MISSING code lands.
    places = np.full(len(uniques) + 1, MISSING, dtype=np.int32)
    places[np.flatnonzero(keep)[order]] = np.arange(len(kept))
    return kept[order], places[codes]


def unique_ids(values: Any, name: str) -> NDArray:
    """Return ids in the order given, and require each to stand once."""
    uniques, codes = factorize(values, name)
    if (codes == MISSING).any():
        raise InputError(f"{name} has a missing entry. Give every one a value.")
    if len(uniques) < len(codes):
        repeated = uniques[np.bincount(codes) > 1]
        raise InputError(f"{name} repeats {preview(repeated)}. List each only once.")
    return uniques[codes]


def locate(values: NDArray, among: NDArray) -> NDArray:
    """Return the place of each value among distinct ones, or `MISSING`."""
    if values.dtype == among.dtype and np.array_equal(values, among):
        return np.arange(len(values))
    if values.dtype.kind == among.dtype.kind != "O" and len(among):
        order = np.argsort(among, kind="stable")
        places = order[np.searchsorted(among[order], values).clip(max=len(among) - 1)]
        return np.where(among[places] == values, places, MISSING)
    place_of = {value: place for place, value in enumerate(among.tolist())}
    return np.array([place_of.get(v, MISSING) for v in values.tolist()], dtype=np.intp)


def recode(codes: NDArray, places: NDArray) -> NDArray:
    """Translate codes through `places`; `MISSING` stays as it is."""
    return np.append(places, MISSING).astype(np.int32)[codes]


def join(first: NDArray, second: NDArray, name: str) -> NDArray:
    """Append to `first` the values of `second` that it lacks."""
    new = second[locate(second, first) == MISSING]
    if not len(new):
        return first
    return _narrow(np.concatenate([first.astype(object), new.astype(object)]), name)


def top_classes(scores: NDArray) -> NDArray:
    """Mark the highest scores of each row."""
    # Rounding error depends on the order of the workers and must not break a tie.
    return scores >= scores.max(axis=1, keepdims=True) - 1e-12


def best_class(scores: NDArray, tie_scores: NDArray | None = None) -> NDArray:
    """Return each row's highest column: in a tie, by ``tie_scores``, or the first."""
    top = top_classes(scores)
    if tie_scores is not None:
        top = top_classes(np.where(top, tie_scores, -np.inf))
    return top.argmax(axis=1)
