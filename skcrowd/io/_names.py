"""Find columns by the names that people and platforms give them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from .._utils import listed, quoted
from ..exceptions import InputError

_PERSON = (
    "worker|annotator|rater|coder|judge|labell?er|reviewer|reader|grader|voter"
    "|performer|contributor|assessor|observer|expert"
)
# For each role, patterns from the surest to the vaguest.
_USUAL_NAMES = {
    "item": [
        "item(id)?",
        "(task|unit|hit|example|instance|sample|object|doc|document|image|img|text"
        "|sentence|tweet|post|case|stimulus)id|task|unit|example|instance|object",
        "id|uid|uuid",
        "(question|subject|record)(id)?|qid|sample|stimulus",
        "image|img|file|filename|url|imageurl|document|doc|text|sentence",
        "index",
    ],
    "worker": [
        f"({_PERSON})(id)?|assignmentworkerid|completedby",
        f"({_PERSON})(name|email)|(user|participant|respondent)(id|name)?",
    ],
    "label": [
        "label|answer|response|vote|rating|annotation|judge?ment|choice|decision",
        "class|category|grade|score|value|output",
    ],
    "gold": [
        "gold(en)?(label|answer|standard)?|(ground)?truth|(true|correct)(label|answer)"
    ],
    "question": ["question(id|name)?|criterion|aspect|dimension|attribute"],
    "raters": [rf"({_PERSON}|r|w)\d+|({_PERSON})[a-z]"],
}


def name_key(name: str) -> str:
    """Return a column's name without case, spaces, punctuation or repeat mark."""
    name = re.sub(r" \(\d+\)$", "", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def usual_columns(names: Iterable[str], role: str) -> list[list[str]]:
    """Return the names that suggest a role, in groups from the surest down."""
    keys = {name: name_key(name) for name in names}
    groups = (
        [name for name, key in keys.items() if re.fullmatch(pattern, key)]
        for pattern in _USUAL_NAMES[role]
    )
    return [group for group in groups if group]


def usual_names(names: Iterable[str], role: str) -> list[str]:
    """Return every name that suggests a role."""
    return [name for group in usual_columns(names, role) for name in group]


def usual_column(names: Iterable[str], role: str) -> str | None:
    """Return the column whose name best suggests a role, if one does."""
    groups = usual_columns(names, role)
    if groups and len(groups[0]) > 1:
        raise InputError(
            f"Several columns could hold the {role}: {listed(groups[0])}. "
            f"Pass `{role}` to pick one."
        )
    return groups[0][0] if groups else None


def matching(names: Iterable[str], wanted: str) -> list[str]:
    """Return the name that was asked for, or else those that are spelled like it."""
    names = list(names)
    if wanted in names:
        return [wanted]
    key = name_key(wanted)
    return [name for name in names if name_key(name) == key]


def named_column(
    names: Iterable[str], wanted: str, option: str, prefix: str = ""
) -> str:
    """Return the column that an option names, with or without a platform's prefix."""
    names = list(names)
    found = matching(names, prefix + wanted) or matching(names, wanted)
    if len(found) != 1:
        raise InputError(
            f"`{option}` is {quoted(wanted)}, which is not one of: "
            f"{listed(found or names, 40)}."
        )
    return found[0]


def rater_columns(names: Iterable[str], wanted: str) -> list[str]:
    """Return the columns that a name, a prefix or a pattern with ``*`` stands for."""
    names = list(names)
    pattern = wanted.casefold().replace("[", "[[]") + "*" * ("*" not in wanted)
    exact = [] if "*" in wanted else matching(names, wanted)
    return exact or [name for name in names if fnmatchcase(name.casefold(), pattern)]


def header_score(cells: Sequence[str], expected: Sequence[str]) -> int:
    """Return how many roles, and names that the user gave, a row of cells names."""
    cells = [cell.strip() for cell in cells if 0 < len(cell) < 200]
    roles = ("item", "worker", "label", "gold")
    return (
        sum(bool(usual_columns(cells, role)) for role in roles)
        + (len(usual_names(cells, "raters")) > 1)
        + sum(bool(rater_columns(cells, name)) for name in expected)
    )


def header_position(
    rows: Sequence[Sequence[str]], expected: Sequence[str]
) -> tuple[int, int]:
    """Return which of a table's first rows is its header, and that row's score."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    scores = [header_score(row, expected) for row in rows]
    # A title is narrower than the table below it.
    candidates = [
        position
        for position, count in enumerate(filled)
        if 2 * count > max(filled) or (count > 1 and scores[position] > 1)
    ]
    if not candidates:
        return 0, 0
    best = max(candidates, key=scores.__getitem__)
    return best, scores[best]
