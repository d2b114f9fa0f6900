"""Checks of parameters, with messages that say what to pass."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from ..exceptions import InputError
from ._messages import arg


def check_option(name: str, value: Any, options: Collection[str]) -> None:
    """Require one of a few strings."""
    if not (isinstance(value, str) and value in options):
        raise InputError(f"{arg(name)} must be one of {list(options)}; got {value!r}.")


def check_count(name: str, value: Any, *, minimum: int = 1) -> None:
    """Require a whole number of at least `minimum`."""
    if not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(
            f"{arg(name)} must be a whole number of at least {minimum}; got {value!r}."
        )


def check_number(
    name: str, value: Any, *, minimum: float = -np.inf, unless: str | None = None
) -> None:
    """Require a finite number of at least `minimum`, or the word `unless`."""
    if isinstance(value, str) and value == unless:
        return
    if not (isinstance(value, Real) and np.isfinite(float(value))):
        subject = arg(name) if unless is None else f"{arg(name)}, unless {unless!r},"
        raise InputError(f"{subject} must be a finite number; got {value!r}.")
    if float(value) < minimum:
        raise InputError(f"{arg(name)} must be at least {minimum}; got {value!r}.")


def check_fraction(name: str, value: Any) -> None:
    """Require a number strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(
            f"{arg(name)} must be a number strictly between 0 and 1; got {value!r}."
        )


def as_probabilities(name: str, values: ArrayLike) -> NDArray:
    """Return a float array, and require every entry to be in [0, 1]."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{arg(name)} must hold numbers between 0 and 1.") from error
    outside = ~((array >= 0) & (array <= 1))
    if outside.any():
        raise InputError(
            f"{arg(name)} must hold numbers between 0 and 1; got {array[outside][0]}."
        )
    return array


def per_row(name: str, values: ArrayLike, n_rows: int) -> NDArray:
    """Require a number of at least zero for each row of X."""
    array = check_array(
        values,
        dtype=np.float64,
        ensure_2d=False,
        ensure_non_negative=True,
        input_name=name,
    )
    if array.shape != (n_rows,):
        raise InputError(
            f"{name} has shape {array.shape}. Pass one number for each of the "
            f"{n_rows} rows of X."
        )
    return array


def per_worker(name: str, values: Any, worker_ids: NDArray) -> NDArray:
    """Spread a number, a sequence or a mapping by id over the workers."""
    if hasattr(values, "items"):
        by_id = dict(values.items())
        absent = [worker for worker in worker_ids.tolist() if worker not in by_id]
        if absent:
            raise InputError(
                f"{arg(name)} has no entry for worker {absent[0]!r}; add one."
            )
        values = [by_id[worker] for worker in worker_ids.tolist()]
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{arg(name)} must hold numbers; got {values!r}.") from error
    if array.shape not in [(), worker_ids.shape]:
        raise InputError(
            f"{arg(name)} has shape {array.shape}, but there are {len(worker_ids)} "
            "workers. Pass one number, or one for each worker."
        )
    return np.full(worker_ids.shape, array)


def as_list(given: Any) -> list[Any]:
    """Return none, one or several values as a list. A table is one value."""
    is_table = hasattr(given, "iloc") or len(getattr(given, "shape", ())) > 1
    is_one = is_table or isinstance(given, str | dict)
    if isinstance(given, Collection) and not is_one:
        return list(given)
    return [] if given is None else [given]
