"""Turn the columns of a table of votes into codes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils import (
    MISSING,
    arg,
    factorize,
    is_missing,
    locate,
    preview,
    recode,
    unique_ids,
    warn,
)
from ..exceptions import InputError


def categorical_order(labels: Any, missing_values: Any) -> list[Any] | None:
    """Return the categories of an ordered Categorical, or of a data frame of them."""
    is_table = hasattr(labels, "columns")
    dtypes: list[Any] = (
        list(getattr(labels, "dtypes", []))
        if is_table
        else [getattr(labels, "dtype", None)]
    )
    if not dtypes or not getattr(dtypes[0], "ordered", False):
        return None
    if any(dtype != dtypes[0] for dtype in dtypes):
        return None
    return [label for label in dtypes[0].categories if label != missing_values]


def warn_of_gaps(classes: NDArray, missing_values: Any) -> None:
    """Warn of classes that may well have been meant as no vote."""
    labels = set(classes.tolist())
    if is_missing(missing_values) and {-1, 0} <= labels and min(labels) == -1:
        warn(
            "The labels hold both -1 and 0, and each is read as a class. If 0 means no "
            "vote (the -1/0/+1 convention), pass missing_values=0; if -1 does "
            "(Snorkel), pass missing_values=-1; if both are classes, pass "
            f"classes={preview(classes)} to Votes.",
        )
    for text in sorted(labels & {"", "nan", "None", "<NA>"}):
        warn(
            f"The text {text!r} is read as a class. If it means no vote, pass "
            f"missing_values={text!r}; if not, pass classes= to Votes.",
        )


def encode_labels(
    labels: Any,
    missing_values: Any,
    classes: ArrayLike | None,
    order: ArrayLike | None = None,
) -> tuple[NDArray, NDArray]:
    """Return the classes, sorted or in the given order, and each label's code."""
    found, codes = factorize(labels, "labels", missing_values)
    if classes is None and order is None:
        if not len(found):
            raise InputError(
                "There are no votes: every label is missing. Check the data and "
                "missing_values."
            )
        warn_of_gaps(found, missing_values)
        return found, codes
    if order is None:
        name, declared = "classes", np.sort(unique_ids(classes, "classes"))
    elif classes is None:
        name, declared = "order", unique_ids(order, "order")
    else:
        raise InputError(f"{arg('order')} lists the classes, so leave out classes.")
    if not len(declared):
        raise InputError(f"{arg(name)} is empty. List every label, or pass None.")
    if not is_missing(missing_values) and missing_values in declared.tolist():
        raise InputError(
            f"{missing_values!r} is both missing_values and one of the classes. Take "
            "it out of one."
        )
    places = locate(found, declared)
    if (places == MISSING).any():
        raise InputError(
            f"The labels {preview(found[places == MISSING])} are not among "
            f"{preview(declared)}. Add them to {arg(name)}, or name the one that means "
            f"no vote in {arg('missing_values')}."
        )
    return declared, recode(codes, places)


def encode_ids(ids: Any, name: str) -> tuple[NDArray, NDArray]:
    """Return the sorted ids and each entry's code; none may be missing."""
    uniques, codes = factorize(ids, name)
    n_missing = np.count_nonzero(codes == MISSING)
    if n_missing:
        raise InputError(
            f"{n_missing} of the {name} are missing. Give those rows an id, or remove "
            "them."
        )
    return uniques, codes
