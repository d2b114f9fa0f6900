"""Read the number in a score, however it is written."""

import math
import re
from collections.abc import Iterable

import numpy as np

from .._utils import arg, listed
from ..exceptions import InputError

_DECIMAL_COMMA = re.compile(r"(?![-+]?[1-9]\d{0,2},\d{3}$)[-+]?\d+,\d+")
# As in "5 - Always", "5 (always)" and "Always (5)".
_GRADE = re.compile(
    r"([-+]?\d+)(?:\s*[:=(]\s*|\s*[-\u2013\u2014.)]\s+|-(?=\D{3,}$))[^\W\d].*|\D+\(([-+]?\d+)\)"
)
# As in "85%", "7/10", "$85" and "[[7]]".
WITH_UNIT = re.compile(
    r"(?:([$\u20ac\xa3])|\[\[|\*\*)? ?([-+]?[\d.,]+) ?"
    r"(?:(%|\u20ac|(?:/|out of) ?(?:5|100?))|]]|\*\*)?"
)
_NO_SCORE = (-1, -9, -99, -999, -9999)


def parse_score(text: str) -> float:
    """Return the number that a text spells, or NaN. It may have a caption or a unit."""
    if found := WITH_UNIT.fullmatch(text):
        text = found[2]
    if text[-1:] > "9" or text.endswith((")", ".", "!")):
        text = "".join(grade.groups("")) if (grade := _GRADE.fullmatch(text)) else text
    if "," in text and _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    try:
        number = float(text.replace("\u2212", "-"))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def check_units(texts: Iterable[str]) -> None:
    """Refuse scores in two units. Bare fractions beside "85%" are another unit."""
    by_unit, bare = {}, []
    for found in filter(None, map(WITH_UNIT.fullmatch, texts)):
        if unit := found[1] or found[3]:
            by_unit[unit.replace("out of", "/").replace(" ", "")] = found[0]
        else:
            bare.append(found[0])
    if by_unit and bare and max(map(parse_score, bare)) <= 1 and "." in "".join(bare):
        by_unit[""] = bare[0]
    if len(by_unit) > 1:
        raise InputError(
            f"The scores {listed(by_unit.values(), 5)} are in different units. Write "
            "them all in one."
        )


def check_codes(values: np.ndarray) -> None:
    """Refuse the -1 or -99 that tools write for no score, below a scale from 0 or 1."""
    if len(values) <= 4 or values[-1] < 5:
        return
    if values[0] in _NO_SCORE and values[1] >= 0:
        code = f"{values[0]:g}"
        raise InputError(
            f"The score {code} lies below all the others, which run from {values[1]:g} "
            f"to {values[-1]:g}. If it means no score, pass "
            f"{arg('missing_values', code)}. If it is one, pass "
            f"{arg('missing_values', 'NA')}."
        )
