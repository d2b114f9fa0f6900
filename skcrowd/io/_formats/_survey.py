"""A table with a row for each rater and a column for each item: Forms, Qualtrics."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from ..._utils import arg, listed, warn
from ...exceptions import InputError
from .._files import constant, matches, text_column
from .._names import matching, name_key, named_column, named_columns, usual_names
from ._base import (
    LIKELY_TEXT,
    NO_WORKER,
    Answers,
    Columns,
    Format,
    answer_rows,
    optional,
    own_names,
)
from ._guess import holds_times, is_free_text, is_note, sharing_labels, vocabularies

# What survey tools record of a response.
_RECORDED = re.compile(
    r"(start|end|recorded)date|status|responsetype|ipaddress|progress|finished"
    r"|duration(inseconds)?|response(id|set)|recipient\w+|external(data)?reference"
    r"|location(latitude|longitude|accuracy)|distributionchannel|userlanguage"
    r"|totalscore|prolificpid|\w*(firstclick|lastclick|pagesubmit|clickcount)"
    r"|qrecaptcha\w+|collectorid|lastmodifiedtime|customdata\d*"
    r"|totalpoints|quizfeedback"
)
# What they add to a question: a quiz's marks, the order in which it was shown, and the
# text beside "Other".
_ADDED = re.compile(
    r"(?s)(Points|Feedback) - .+|.*(\[(Score|Feedback)\]|_DO(_.+)?|_\d+_TEXT)"
)
# What is commonly asked about the person, though an item may be such a word too.
_PERSONAL = re.compile(
    r"score|(your|first|last|full)?name|(your)?email(address)?|id|age|gender"
    r"|\w*consent\w*"
)
_GRADES = set(map(str, range(11)))
_WORKERS = ("ResponseId", "Name", "Your name", "id")
_NUMBER = r"(-?\d+([.,]\d+)?)?"
# How a header that repeats is told apart: by us, by pandas and by Microsoft Forms.
_FIRST_MARKS = {" (2)": " (1)", ".1": ".0", "2": "1"}
_TRIALS = "(?i:preview|survey preview|survey test|spam)"


def _count_headers(cells: pd.DataFrame) -> int:
    """Count the further headers of Qualtrics and SurveyMonkey."""
    n_rows = 0
    for position, (_, row) in enumerate(cells.head(2).iterrows()):
        repeats_names = row.str.replace(" ", "").isin(["StartDate", "ResponseID"]).any()
        has_ids = row.str.contains('"ImportId"', regex=False).any()
        names_kinds = row.iloc[0] == "" and row.isin(["Response"]).any()
        if repeats_names or has_ids or names_kinds:
            n_rows = position + 1
    return n_rows


def _counts_rows(column: pd.Series) -> bool:
    """Tell whether a column runs 1, 2, 3 for longer than grades would by chance."""
    runs = (text_column(range(start, start + len(column))) for start in (0, 1))
    return len(column) > 3 and any((column == run).all() for run in runs)


def _worker_name(cells: pd.DataFrame, columns: Columns) -> str | None:
    if columns.worker not in (None, NO_WORKER):
        return named_column(cells, columns.worker, "worker")
    usual = usual_names(cells, "worker")
    usual += [name for wanted in _WORKERS for name in matching(cells, wanted)]
    first, shared = cells.columns[0], sharing_labels(cells, [*cells])
    is_answer = first in shared and not (
        name_key(first) in ("subject", "no", "nr", "#") or _counts_rows(cells[first])
    )
    is_other = usual_names([first], "time") or re.search(r"\d", first) or is_answer
    if not is_other and cells[first].is_unique and not holds_times(cells[first]):
        usual.append(first)
    # People may leave their name out, or give an address that must not be passed on.
    named = [name for name in usual if matches(cells[name], "[^@]+").all()]
    return next((n for n in named if cells[n].is_unique or n not in shared), None)


def _answer_columns(cells: pd.DataFrame, worker: str | None) -> list[str]:
    """Return the columns that are neither about the response nor about the person."""
    names = [
        name
        for name in own_names(cells)
        if name != worker
        and not (_RECORDED.fullmatch(name_key(name)) or _ADDED.fullmatch(name))
        and not holds_times(cells[name])
    ]
    personal = [name for name in names if _PERSONAL.fullmatch(name_key(name))]
    for role in ("worker", "time", "summary"):
        personal += usual_names(names, role)
    answers = [name for name in names if name not in personal]
    used = set().union(*vocabularies(cells, answers).values())
    others = vocabularies(cells, personal)
    if alike := [
        name for name, words in others.items() if len(words) > 1 and words <= used
    ]:
        warn(
            f"Not read as items, though they hold the same labels: {listed(alike)}. "
            f"To read them, pass each as {arg('item')}, along with '*'."
        )
    return answers


def _numbered(names: Sequence[str]) -> dict[str, str]:
    """Return the columns by name, with a number on a repeated header's first too."""
    present, columns = set(names), {}
    for name in names:
        marks = [
            first
            for second, first in _FIRST_MARKS.items()
            if name + second in present
            and name + first not in present
            and (second == " (2)" or not name[-1].isdigit())
        ]
        columns[name + "".join(marks[:1])] = name
    return columns


def _stem(name: str) -> str:
    """Return what the names of a series of items share, as in Clip 7 or Rate [fig]."""
    return re.sub(r"\d+|(?<=\[)[^][]+(?=\]$)", "*", name)


def _by_pattern(names: Sequence[str], label: str) -> dict[str, str]:
    """Return each column of a question, with the item that ``*`` stands for."""
    pattern = label if "*" in label else f"{label}*"
    search = re.compile("(.+)".join(map(re.escape, pattern.split("*"))), re.IGNORECASE)
    found = {
        name: " | ".join(part.strip(" _-[]()") for part in match.groups())
        for numbered, name in _numbered(names).items()
        if (match := search.fullmatch(numbered))
    }
    if not found:
        named_column(names, label, "label")  # It words the complaint.
    return found or {name: name for name in matching(names, label)}


def _question_patterns(names: Sequence[str]) -> list[str]:
    """Return patterns such as "Clip * mood", if several cover the very same items."""
    # The item is a grid's row, the round of a loop, or else the last or first number.
    for item in (r"(?<=\[)[^][]+(?=\]$)", r"^\d+(?=_Q)", r"\d+(?=\D*$)", r"\d+"):
        families: dict[str, set[str]] = {}
        for name in _numbered(names):
            if found := re.search(item, name):
                pattern = f"{name[: found.start()]}*{name[found.end() :]}"
                families.setdefault(pattern, set()).add(found[0])
        largest = max(families.values(), key=len, default=set())
        patterns = [pattern for pattern, items in families.items() if items == largest]
        if len(largest) > 1 and len(patterns) > 1:
            return patterns
    return []


def _label_groups(cells: pd.DataFrame, names: Sequence[str]) -> list[list[str]]:
    """Return the groups of columns that have a set of labels to themselves."""
    groups: list[tuple[set[str], list[str]]] = []
    for name, words in vocabularies(cells, names).items():
        linked = [group for group in groups if group[0] & words]
        groups = [group for group in groups if not group[0] & words]
        columns = [column for _, others in linked for column in others]
        groups.append((words.union(*(used for used, _ in linked)), [*columns, name]))
    return [columns for words, columns in groups if min(len(words), len(columns)) > 1]


def _without_strays(names: list[str]) -> list[str]:
    """Leave out what has no number beside a long series: it asks about the person."""
    longest = max(Counter(map(_stem, names)).values(), default=0)
    if longest <= max(2, len(names) / 2):
        return names
    # The first of a series may go without its number.
    series = {name_key(_stem(name)) for name in names if _stem(name) != name}
    return [name for name in names if name_key(_stem(name)) in series]


def _item_columns(cells: pd.DataFrame, names: list[str]) -> list[str]:
    """Return the columns of one question, and warn of those that are left out."""
    names_of_notes = usual_names(names, "note")
    series = Counter(map(_stem, names))
    # Scores on a fine scale may never be the same twice.
    scored = {
        n for n in names if series[_stem(n)] > 1 and matches(cells[n], _NUMBER).all()
    }
    closed = [
        name
        for name in names
        if name not in names_of_notes
        and (name in scored or not is_free_text(cells[name]))
    ]
    shared = set(sharing_labels(cells, closed))
    if len(scored) > len(closed) / 2:
        shared |= scored
    else:
        scored = set()
    closed = [
        name for name in closed if name in shared or not is_note(name, cells[name])
    ]
    stems = set(map(_stem, shared))
    used = vocabularies(cells, closed)
    graded = [name for name, words in used.items() if words <= _GRADES]
    if len(graded) > len(closed) / 2:  # A few raters may give each item its own grades.
        shared.update(graded)
    # An item on which all agree may have a label that no other has.
    items = [
        name
        for name, words in used.items()
        if name in shared or (len(words) == 1 and _stem(name) in stems)
    ] or closed
    items = _without_strays(items)
    groups = _label_groups(cells, items)
    if len(groups) > 1 and not set(items) <= {*graded, *scored}:
        raise InputError(
            f"Columns {listed(groups[0], 3)} and {listed(groups[1], 3)} hold different "
            f"labels, as different questions do. Pass {arg('item')} with the columns "
            "to read, or with a prefix or a pattern with *."
        )
    if others := [name for name in names if name not in items]:
        warn(
            f"Not read as items, as their names or answers are unlike the rest: "
            f"{listed(others)}. Pass {arg('item')} to choose the columns."
        )
    return items


def _questions(
    cells: pd.DataFrame, names: list[str], columns: Columns
) -> dict[str | None, dict[str, str]]:
    """Return, for each question, its columns and the item that each is about."""
    if columns.item:
        chosen = named_columns(own_names(cells), columns.item, "item")
        repeats = tuple(f"{name} (" for name in chosen if f"{name} (2)" in cells)
        chosen += [name for name in names if name.startswith(repeats)]
        names = [name for name in chosen if name in names or name in columns.item]
    elif not columns.labels:
        patterns = _question_patterns([n for n in names if not is_note(n, cells[n])])
        if patterns and columns.every_question:
            return {label: _by_pattern(names, label) for label in patterns}
        if patterns:
            raise InputError(
                f"The columns may ask several questions. Pass {arg('label')} to pick "
                f"one: {listed(patterns)}; or, if each column is an item of one "
                f"question, pass {arg('item')} with '*'."
            )
        names = _item_columns(cells, names)
    if columns.labels:
        return {label: _by_pattern(names, label) for label in columns.labels}
    return {None: {name: name for name in names}}


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read a survey. The item names columns, and a label's ``*`` stands for items."""
    if columns.gold is not None or set(columns.keep) - {LIKELY_TEXT}:
        name = "keep" if columns.gold is None else "gold"
        raise InputError(
            f"A survey's items are its columns, so {arg(name)} has none to name."
        )
    wording, n_headers = None, _count_headers(cells)
    if columns.keep and n_headers and "ImportId" not in "".join(cells.iloc[0]):
        wording = cells.iloc[0]
    cells = cells[n_headers:].reset_index(drop=True)
    if cells.empty:
        raise InputError("The survey has no responses.")
    worker = _worker_name(cells, columns)
    workers = cells[worker] if worker else text_column(range(1, len(cells) + 1))
    names = _answer_columns(cells, worker)
    status, reason = optional(cells, "DistributionChannel", "Status"), None
    if status is not None:
        reason = constant("preview or spam", len(cells)).where(
            matches(status, _TRIALS), ""
        )
    times = usual_names(cells, "time")
    found = []
    for question, items in _questions(cells, names, columns).items():
        if not items:
            raise InputError(
                f"Found no item's column. Pass {arg('item')} to name them."
            )
        parts = [
            answer_rows(
                {}
                if wording is None
                else {"text": constant(wording[name], len(cells))},
                item=constant(item, len(cells)),
                worker=None if columns.worker == NO_WORKER else workers,
                label=cells[name],
                reason=reason,
                time=cells[times[0]] if times else None,
            )
            for name, item in items.items()
        ]
        named = {"worker": worker} if worker else {}
        rows = pd.concat(parts, ignore_index=True)
        found.append(Answers(rows, question, named, None if worker else "worker"))
    return found


FORMAT = Format("survey", read, is_platform=False)
