"""A span, a box or a text within a platform's annotation."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._cells import as_text
from .._json import JSONValue, Record, parse_cell

CLASSES, OTHER_SHAPE = "classes", "other shapes"
MARK_KINDS = {"spans", "boxes", "text", OTHER_SHAPE}
# The reason of a row that only lists an item. It is no answer, so it is not tallied.
NOT_ANNOTATED = "not annotated"
_OTHER_KEYS = {
    "start_offset": "start",
    "startOffset": "start",
    "end_offset": "end",
    "endOffset": "end",
    "left": "x",
    "top": "y",
}


class Mark(NamedTuple):
    """One answer within an annotation."""

    kind: str  # of `MARK_KINDS`, or what else it is
    values: tuple[float | str, ...] = ()
    label: str = ""
    quote: str = ""  # a span's own text
    problem: str = ""  # why it is no valid mark
    question: str = ""
    image_size: tuple[float, float] = (math.nan, math.nan)


BROKEN = Mark(OTHER_SHAPE, problem="A list of marks is cut off or broken")
POLYGON = Mark(OTHER_SHAPE, problem="A polygon is no box")


def mark_column(marks: Iterable[Iterable[Mark]]) -> pd.Series:
    """Return a column with each annotation's marks."""
    return pd.Series(np.fromiter(map(tuple, marks), object), dtype=object)


def number(value: JSONValue) -> float:
    """Return the number that a value spells, or NaN."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def entries(value: JSONValue) -> list[JSONValue]:
    """Return the entries of a list, which a cell holds as text; or the one value."""
    value = parse_cell(value) if isinstance(value, str) else value
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def located(kind: str, values: list[float], label: JSONValue) -> Mark:
    """Return a span or a box, given its coordinates."""
    problem = "" if all(map(math.isfinite, values)) else "A coordinate is missing"
    return Mark(kind, tuple(values), as_text(label).strip(), problem=problem)


def span(value: Record, label: JSONValue) -> Mark:
    """Return the span of an object with a start, an end and perhaps their text."""
    offsets = [number(value.get(key)) for key in ("start", "end")]
    return located("spans", offsets, label)._replace(quote=as_text(value.get("text")))


def box(value: Record, label: JSONValue, scale: tuple[float, float] = (1, 1)) -> Mark:
    """Return the box of an object with x, y, a width and a height."""
    x, y, width, height = (number(value.get(k)) for k in ("x", "y", "width", "height"))
    corners = zip((x, y, x + width, y + height), scale * 2, strict=True)
    mark = located("boxes", [round(at * factor, 6) for at, factor in corners], label)
    is_rotated = number(value.get("rotation") or 0) % 360
    return mark._replace(problem="A box is rotated") if is_rotated else mark


def entry_mark(entry: JSONValue, is_text: bool = False) -> Mark:
    """Return the mark in an entry of a list: [start, end, label], or an object."""
    if isinstance(entry, list | tuple):
        names = ("start", "end", "label")
        entry = {"start": None} | dict(zip(names, entry, strict=False))
    if not isinstance(entry, dict):
        if is_text:
            return Mark("text", (as_text(entry),))
        return BROKEN if as_text(entry).startswith(("[[", "[{")) else Mark(CLASSES)
    entry = {_OTHER_KEYS.get(key, key): value for key, value in entry.items()}
    if entry.keys() & {"points", "vertices"}:
        return POLYGON
    if "start" in entry:
        return span(entry, entry.get("label"))
    if "x" in entry and "height" not in entry:
        return Mark(OTHER_SHAPE, problem="A point, a circle or a line is no box")
    if "x" in entry:
        return box(entry, entry.get("label"))
    return Mark(CLASSES if entry else "relations and the like")
