"""Find the options that a cell selects."""

from collections.abc import Callable, Collection, Iterable

import numpy as np
import pandas as pd

from ..exceptions import InputError
from ._cells import as_text
from ._files._tagged import MARK_TABLE
from ._json import JSONValue
from ._names import label_key

# An answer: text as it was typed, or the options that a format knows to be selected.
Cell = str | tuple[str, ...]

YES_OR_NO = dict.fromkeys(["yes", "y", "true", "t", "1"], "yes")
YES_OR_NO |= dict.fromkeys(["no", "n", "false", "f", "0"], "no")


class NotClassesError(InputError):
    """A question's answers cannot be read as votes, though another's may."""


def grouped(labels: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    """Return the labels in groups that have the same key."""
    groups: dict[str, list[str]] = {}
    for label in labels:
        groups.setdefault(key(label), []).append(label)
    return list(groups.values())


def options_in(value: JSONValue) -> list[str]:
    """Return the options in a list, or in an object that only wraps a list.

    Within such an object, a list is a path down a tree of classes.
    """
    if isinstance(value, list | tuple):
        return [option for part in value for option in options_in(part)]
    if not isinstance(value, dict):
        return [text] if (text := as_text(value).strip()) else []
    if len(value) != 1:
        raise NotClassesError(
            "The answers are regions, text or other objects, not classes. "
            f"If they are spans or boxes: {MARK_TABLE}"
        )
    (wrapped,) = value.values()
    paths = wrapped if isinstance(wrapped, list) else [wrapped]
    return [text for path in paths if (text := " > ".join(options_in(path)))]


def as_cell(value: JSONValue) -> Cell:
    """Return a list as its selected options, and any other value as text."""
    if isinstance(value, list | tuple):
        return tuple(options_in(value))
    return as_text(value).strip()


def cell_column(values: Iterable[JSONValue]) -> pd.Series:
    """Return a column of answers, in which a list stands for the selected options."""
    return pd.Series(np.fromiter(map(as_cell, values), object), dtype=object)


def distinct_cells(column: pd.Series) -> tuple[np.ndarray, list[Cell]]:
    """Return each answer's place among the distinct ones, and those."""
    codes, distinct = pd.factorize(column)
    return codes, distinct.to_numpy(object).tolist()


def split_options(cell: str, separator: str) -> list[str]:
    """Return the options that a mark joins."""
    return [part.strip() for part in cell.split(separator) if part.strip()]


def joined_option(labels: Collection[str]) -> str | None:
    """Return an option that seems to be joined to others in some labels."""
    alone = {label_key(label) for label in labels}
    lists = (split_options(label, mark) for mark in "|;" for label in labels)
    parts = (part for found in lists if len(found) > 1 for part in found)
    if option := next((part for part in parts if label_key(part) in alone), None):
        return option
    # A comma joins options only if the part after it also begins some answer.
    phrases = [label.split(", ") for label in labels]
    firsts = {label_key(phrase[0]) for phrase in phrases}
    later = (part for first, *rest in phrases for part in rest if part != first)
    return next((part for part in later if label_key(part) in firsts), None)


def list_separator(cells: Collection[str], option: str | None) -> str | None:
    """Return the mark that joins options, if joined ones also occur on their own."""
    alone = {label_key(cell) for cell in cells}
    joined = [cell for cell in cells if not label_key(cell).lstrip("-").isdigit()]
    for separator in "\n|;,":
        for cell in joined:
            keys = {label_key(part) for part in split_options(cell, separator)}
            is_list = keys <= alone or (option and label_key(option) in keys)
            if len(keys) > 1 and is_list:
                return separator
    return None
