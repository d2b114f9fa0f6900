"""Find columns by the names that people and platforms give them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

from .._utils import arg, listed, quoted
from ..exceptions import InputError

HEADER_SEARCH_ROWS = 30

_REPEAT_MARK = re.compile(r" \(\d+\)$")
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
    "time": [
        "timestamp|(created|updated|submitted)(at)?|(submit|start|completion)time"
        "|(start|recorded)date|datetime|zeitstempel|horodateur|marcatemporal",
        "date|time",
    ],
    "note": [r".*(note|comment|feedback|remark|suggestion)s?\d*"],
    "summary": [
        "total|sum|mean|average|avg|median|sd|std|stdev|agreement"
        "|(majority|consensus)(vote|label|answer)?|final(vote|label|answer)"
    ],
    "count": ["count|n|freq|frequency|(n|num)?votes"],
    "text": [
        ".*(text|sentence|prompt|response|review|content|body|title|tweet|query|passage"
        "|caption|image|img|audio|video|url|link|file|filename)[ab]?[0-9]*"
    ],
}
_PATTERNS = {role: [*map(re.compile, found)] for role, found in _USUAL_NAMES.items()}


@dataclass(frozen=True)
class Hints:
    """The names that the user gave, which help to tell a header from the data."""

    names: Sequence[str] = ()
    ids: Sequence[str] = ()  # those of the items' columns
    sheet: str = ""  # the one to read if several of a workbook's hold tables

    def id_columns(self, names: Iterable[str]) -> list[str]:
        """Return the columns of item ids: as the user named them, or as is usual."""
        named = [found for wanted in self.ids for found in matching(names, wanted)]
        return named or usual_names(names, "item")


@lru_cache(maxsize=100_000)
def name_key(name: str) -> str:
    """Return a column's name without case, spaces, punctuation or repeat mark."""
    name = _REPEAT_MARK.sub("", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def label_key(text: str) -> str:
    """Return what the spellings of one label share, such as Yes and yes, 1 and 1.0."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if re.fullmatch(r"-?[0-9]{1,14}\.[0-9]{14,}", text):  # Excel keeps 15 digits.
        text = f"{float(text):.15g}"
    whole = re.fullmatch(r"(?:\+|([-\u2212]))?(0|[1-9]\d*)(?:\.0+|,00?)?", text)
    if not whole:
        return text
    return f"-{whole[2]}" if whole[1] and whole[2] != "0" else whole[2]


def usual_columns(names: Iterable[str], role: str) -> list[list[str]]:
    """Return the names that suggest a role, in groups from the surest down."""
    keys = {name: name_key(name) for name in names}
    groups = ([n for n in keys if form.fullmatch(keys[n])] for form in _PATTERNS[role])
    return [group for group in groups if group]


def usual_names(names: Iterable[str], role: str) -> list[str]:
    """Return every name that suggests a role."""
    return [name for group in usual_columns(names, role) for name in group]


def surest_names(names: Iterable[str], role: str) -> list[str]:
    """Return the names that leave no doubt about a role."""
    return [name for name in names if _PATTERNS[role][0].fullmatch(name_key(name))]


def matching(names: Iterable[str], wanted: str) -> list[str]:
    """Return the name that was asked for, or else those that are spelled like it."""
    names = list(names)
    if wanted in names:
        return [wanted]
    key = name_key(wanted)
    # A name such as "@file" is ours, and never one that a file spells differently.
    return [name for name in names if name_key(name) == key and name != f"@{key}"]


def starting(names: Iterable[str], prefix: str) -> list[str]:
    """Return the names that begin with a prefix, in any case."""
    return [name for name in names if name.casefold().startswith(prefix.casefold())]


def named_column(
    names: Iterable[str], wanted: str, argument: str, prefix: str = ""
) -> str:
    """Return the column that an argument names, with or without a platform's prefix."""
    names = list(names)
    found = matching(names, prefix + wanted) or matching(names, wanted)
    if len(found) != 1:
        alike = get_close_matches(prefix + wanted, names)
        raise InputError(
            f"{arg(argument)} is {quoted(wanted)}, which is not one of: "
            f"{listed(found or dict.fromkeys([*alike, *names]))}."
        )
    return found[0]


def find_column(
    names: Iterable[str], role: str, given: str | None = None, usual: Sequence[str] = ()
) -> str | None:
    """Return a role's column: ``given``, the first of ``usual``, or by a usual name."""
    names = list(names)
    if given is not None:
        return named_column(names, given, role)
    if found := [name for wanted in usual for name in matching(names, wanted)]:
        return found[0]
    groups = usual_columns(names, role) if role in _PATTERNS else []
    if groups and len(groups[0]) > 1:
        raise InputError(
            f"Several columns could hold the {role}: {listed(groups[0])}. "
            f"Pass {arg(role)} to pick one."
        )
    return groups[0][0] if groups else None


def _columns_like(names: Sequence[str], wanted: str) -> list[str]:
    """Return the columns that fit a pattern, or that have a title, however often."""
    if "*" in wanted:
        pattern = wanted.casefold().replace("[", "[[]")
        return [name for name in names if fnmatchcase(name.casefold(), pattern)]
    repeats = [name for name in names if _REPEAT_MARK.sub("", name) == wanted]
    return repeats if f"{wanted} (2)" in repeats else matching(names, wanted)


def has_columns(names: Sequence[str], wanted: str, *forms: str) -> bool:
    """Tell whether a title or a pattern fits a column, as it is or in some form."""
    return any(_columns_like(names, form.format(wanted)) for form in ("{}", *forms))


def named_columns(
    names: Sequence[str], wanted: Iterable[str], argument: str, *forms: str
) -> list[str]:
    """Return the columns of titles or patterns; else of prefixes or ``forms``."""
    found = []
    for name in wanted:
        spellings = (form.format(name) for form in ("{}", *(forms or ["{}*"])))
        fits = (_columns_like(names, spelling) for spelling in spellings)
        # named_column words the complaint.
        found += next(filter(None, fits), []) or [named_column(names, name, argument)]
    return list(dict.fromkeys(found))


def header_score(cells: Sequence[str], hints: Hints) -> int:
    """Return how many roles, and names that the user gave, a row of cells names."""
    cells = [cell.strip() for cell in cells if 0 < len(cell) < 200]
    found = [usual_names(cells, role) for role in ("item", "worker", "label", "gold")]
    found += [matching(cells, n) or _columns_like(cells, f"{n}*") for n in hints.names]
    return sum(map(bool, found)) + (len(usual_names(cells, "raters")) > 1)


def header_position(rows: Sequence[Sequence[str]], hints: Hints) -> tuple[int, int]:
    """Return which of a table's first rows is its header, and that row's score."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    scores = [header_score(row, hints) for row in rows]
    # A title is narrower than the table below it.
    widest = max(filled, default=0)
    wide = [n for n, k in enumerate(filled) if 2 * k > widest or min(k, scores[n]) > 1]
    best = first = wide[0] if wide else 0
    # Answers may be such words as "text" or "expert" too, but those occur again.
    uses = Counter(cell for row in {*map(tuple, rows[first + 1 :])} for cell in row)
    for later in (n for n in wide[1:] if scores[n] > scores[first]):
        own = [cell for cell in rows[later] if uses[cell] == 1]
        # A row as wide as the table could be its header, and one word is too little.
        is_title = filled[first] < filled[later] or usual_names(own[:1], "item")
        if header_score(own, hints) > max(scores[best], not is_title):
            best = later
    # A survey's header names no role.
    if widest > 2 and filled[first] == widest and usual_names(rows[first][:1], "time"):
        best = first
    return best, scores[best] if wide else 0
