"""Read a column of verdicts on pairs, however it spells the winner."""

import re
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import arg, listed, quoted
from ..exceptions import InputError
from ._cells import matches
from ._labels import renamings
from ._names import label_key, name_key

NO_VERDICT, NEITHER_SIDE = UNREAD = ("no verdict", "winner is neither side")
STRONG_WINS = 3  # what Arena-Hard counts A>>B for

_THING = "(model|output|response|answer|system|assistant|option|generator|candidate)"
# Matched against a verdict in lower case, with only its letters, digits and < = >.
_SPELLINGS = {
    "left": rf"(left|l|first|{_THING}?a|{_THING}1)(wins|isbetter|better)?|a>+b|b<+a",
    "right": rf"(right|r|second|{_THING}?b|{_THING}2)(wins|isbetter|better)?|b>+a|a<+b",
    "tie": "tie(d|bothbad|inconsistent)?|draw|equal|same|both(good|bad)?|neither|c"
    "|a=b|b=a|=|nopreference",
    NO_VERDICT: "|n/?a|nan|null|none|unknown|error|invalid|unparsed|skip(ped)?",
}


def _meaning(text: str, left: str, right: str) -> str:
    """Return what a verdict means as a word, given the sides' columns, or else ""."""
    word = re.sub(r"[^\w<=>]|_", "", text.casefold())
    if not word and text.strip("-?"):  # an arrow, say
        return ""
    for meaning, pattern in _SPELLINGS.items():
        if re.fullmatch(pattern, word):
            return meaning
    return {name_key(left): "left", name_key(right): "right"}.get(word, "")


def _left_share(text: str) -> float:
    """Read AlpacaEval's scale, which runs from 1 to 2 and keeps 0 for equal answers."""
    value = pd.to_numeric(text.replace(",", "."), errors="coerce")
    return 0.5 if value == 0 else 2 - value


def _preference(text: str) -> str:
    if not 0 <= (share := _left_share(text)) <= 1:
        return "" if np.isnan(share) else NO_VERDICT
    return "left" if share > 0.5 else "right" if share < 0.5 else "tie"


def _is_scale(winner: pd.Series, left: pd.Series) -> bool:
    return (name_key(left.name), name_key(winner.name)) == ("generator1", "preference")


def _by_value(column: pd.Series, read: Callable[[str], object]) -> NDArray:
    codes, distinct = pd.factorize(column)
    return np.array([*map(read, distinct)], dtype=object)[codes]


def read_strengths(
    winner: pd.Series, left: pd.Series, outcomes: NDArray
) -> dict[str, NDArray]:
    """Return the `Comparisons`' points and weights, as the tools count verdicts."""
    points = np.select([outcomes == "left", outcomes == "right"], [1, 0], 0.5)
    if _is_scale(winner, left):
        soft = _by_value(winner, _left_share).astype(float)
        points = np.where(abs(soft.clip(0, 1) - points) < 0.5, soft.clip(0, 1), points)
        points[outcomes == "tie"] = 0.5
    is_strong = matches(winner, r"(?i)\W*[ab] ?(>>|<<) ?[ab]\W*") & (outcomes != "tie")
    return {"points": points, "weights": np.where(is_strong, STRONG_WINS, 1)}


def read_winners(
    winner: pd.Series,
    left: pd.Series,
    right: pd.Series,
    label_map: Mapping[object, object],
    *,
    allows_slips: bool = False,
) -> NDArray:
    """Return "left", "right", "tie" or one of `UNREAD` for each row; "" for a slip."""
    renamed = renamings(label_map.items(), label_key)
    given = {text: to or NO_VERDICT for text, to in renamed.items()}
    if odd := [to for to in given.values() if to not in _SPELLINGS]:
        raise InputError(
            f"{arg('label_map')} must turn verdicts into 'left', 'right' or 'tie'; got "
            f"{listed(odd)}."
        )

    def as_word(text: str) -> str:
        on_scale = _preference(text) if _is_scale(winner, left) else ""
        return on_scale or _meaning(text, left.name, right.name)

    words = _by_value(winner, as_word)
    keys, *sides = (_by_value(column, label_key) for column in (winner, left, right))
    named = np.full(len(winner), "", dtype=object)
    # Names that differ only in case are settled by the exact spelling, which is last.
    for outcome, rows in [
        ("left", keys == sides[0]),
        ("right", keys == sides[1]),
        ("left", winner == left),
        ("right", winner == right),
    ]:
        named[np.asarray(rows, dtype=bool)] = outcome

    # "a" or "1" can be a side or a thing. The reading that explains more rows comes
    # first, and names must explain most of them: codes match some ids by chance.
    n_named, n_sides = (named != "").sum(), np.isin(words, ["left", "right"]).sum()
    n_decided = ((named != "") | ~np.isin(words, ["tie", NO_VERDICT])).sum()
    is_thing = pd.Series(keys).isin({*sides[0], *sides[1]}).to_numpy()
    is_code = _by_value(
        winner, lambda text: bool(re.fullmatch(r"-?\d+", label_key(text)))
    )
    named[(named == "") & is_thing] = NEITHER_SIDE
    if n_named >= n_sides and n_named > 0.9 * n_decided:
        outcomes = np.where(named != "", named, words)
    else:
        outcomes = np.where((words != "") | is_code.astype(bool), words, named)
    mapped = _by_value(winner, lambda text: given.get(label_key(text), ""))
    outcomes = np.where(mapped != "", mapped, outcomes)

    if (unknown := outcomes == "").any() and not allows_slips:
        raise InputError(
            f"Cannot tell which side won where {quoted(winner.name)} is "
            f"{listed(winner[unknown].unique())}. Pass {arg('label_map')} to turn each "
            "into 'left', 'right' or 'tie'."
        )
    return outcomes
