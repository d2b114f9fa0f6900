"""A table with a row for each rater and a column for each item: Forms, Qualtrics."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._utils import arg, listed, warn
from ...exceptions import InputError
from .._cells import matches
from .._names import matching, name_key, named_column, named_columns, usual_names
from .._profile import Column
from ._base import (
    FILE_NAME,
    KEPT,
    LIKELY_TEXT,
    NO_WORKER,
    SHOWN,
    Answers,
    Format,
    VoteTable,
)
from ._readings import looks_like_survey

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
_GRADE = r"(10|\d)(\.0+)?(\s*[-\x{2013}:=(]\s*\pL.*)?"
_WORKERS = ("ResponseId", "Name", "Your name", "id")
_NUMBER = r"-?\d+([.,]\d+)?"
# How a header that repeats is told apart: by us, by pandas and by Microsoft Forms.
_FIRST_MARKS = {" (2)": " (1)", ".1": ".0", "2": "1"}
# Qualtrics marks these in two columns, as text or by its codes.
_TRIAL = "(?i:(offline |imported )?(survey )?(preview|test|(preview )?spam))"
_CODED = rf"{_TRIAL}|(1|2|8|9|12|17)(\.0)?"
# The first column of Google Forms.
_TIMESTAMPS = ("timestamp", "zeitstempel", "horodateur", "marcatemporal")
# So many items seldom follow one answer by chance.
_MIN_ROUTED = 4


def _count_headers(cells: pd.DataFrame) -> int:
    """Count the further headers of Qualtrics and SurveyMonkey."""
    n_rows = 0
    for position, (_, row) in enumerate(cells.head(2).iterrows(), 1):
        repeats_names = row.str.replace(" ", "").isin(["StartDate", "ResponseID"]).any()
        has_ids = row.str.contains('"ImportId"', regex=False).any()
        names_kinds = row.iloc[0] == "" and row.isin(["Response"]).any()
        if repeats_names or has_ids or names_kinds:
            n_rows = position
    return n_rows


def _counts_rows(column: Column) -> bool:
    """Tell whether a column runs 1, 2, 3 for longer than grades would by chance."""
    runs = ([*map(str, range(start, start + len(column.cells)))] for start in (0, 1))
    return len(column.cells) > 3 and column.cells.tolist() in runs


def _worker_name(table: VoteTable) -> str | None:
    if table.asked.worker not in (None, NO_WORKER):
        return named_column(table, table.asked.worker, "worker")
    usual = usual_names(table, "worker") + table.found(_WORKERS)
    first, shared = next(iter(table)), table.sharing_labels(table)
    is_id = name_key(first) in ("subject", "no", "nr", "#")
    is_answer = first in shared and not (is_id or _counts_rows(table[first]))
    is_other = usual_names([first], "time") or re.search(r"\d", first) or is_answer
    if not is_other and table[first].is_unique and not table[first].holds_times:
        usual.append(first)
    # People may leave their name out, or give an address that must not be passed on.
    named = [name for name in usual if matches(table.cells[name], "[^@]+").all()]
    return next((n for n in named if table[n].is_unique or n not in shared), None)


def _answer_columns(table: VoteTable, worker: str | None) -> list[str]:
    """Return the columns that are neither about the response nor about the person."""
    names = [n for n in table.names if n != worker and not table[n].holds_times]
    names = [n for n in names if not _RECORDED.fullmatch(name_key(n))]
    names = [name for name in names if not _ADDED.fullmatch(name)]
    personal = [name for name in names if _PERSONAL.fullmatch(name_key(name))]
    for role in ("worker", "time", "summary"):
        personal += usual_names(names, role)
    answers = [name for name in names if name not in personal]
    alike = table.within_labels(dict.fromkeys(personal), answers)
    if alike := [name for name in alike if len(table[name].labels) > 1]:
        warn(
            f"Not read as items, though they hold the same labels: {listed(alike)}. "
            f"To read them, pass each as {arg('item')}, along with '*'."
        )
    return answers


def _numbered(names: Sequence[str]) -> dict[str, str]:
    """Return the columns by name, with a number on a repeated header's first too."""
    present, columns = set(names), {}
    for name in names:
        marks = [" (2)"] if name[-1].isdigit() else _FIRST_MARKS
        firsts = [_FIRST_MARKS[mark] for mark in marks if name + mark in present]
        columns[name + next((m for m in firsts if name + m not in present), "")] = name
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


def _label_groups(table: VoteTable, names: Sequence[str]) -> list[list[str]]:
    """Return the groups of columns that have a set of labels to themselves."""
    groups: list[tuple[set[str], list[str]]] = []
    for name in names:
        words = table[name].labels
        linked = [group for group in groups if group[0] & words]
        groups = [group for group in groups if not group[0] & words]
        columns = [column for _, others in linked for column in others]
        groups.append((words.union(*(used for used, _ in linked)), [*columns, name]))
    return [columns for words, columns in groups if min(len(words), len(columns)) > 1]


def _routing(table: VoteTable, names: list[str]) -> list[str]:
    """Return the questions whose answer decides which items a respondent is shown."""
    n_rows = len(table.cells)
    sparse = [n for n in names if 1 < len(table[n].head) <= 0.6 * n_rows]
    if len(sparse) < _MIN_ROUTED:
        return []

    def routes(name: str) -> bool:
        routed = [table.cells[name][table[n].head.index].unique() for n in sparse]
        return max(map(len, routed)) == 1 < len({answers[0] for answers in routed})

    return [n for n in names if len(table[n].head) > 0.6 * n_rows and routes(n)]


def _without_strays(names: list[str]) -> list[str]:
    """Leave out what has no number beside a long series: it asks about the person."""
    longest = max(Counter(map(_stem, names)).values(), default=0)
    if longest <= max(2, len(names) / 2):
        return names
    # The first of a series may go without its number.
    series = {name_key(_stem(name)) for name in names if _stem(name) != name}
    return [name for name in names if name_key(_stem(name)) in series]


def _item_columns(table: VoteTable, names: list[str]) -> list[str]:
    """Return the columns of one question, and warn of those that are left out."""
    series, titles = Counter(map(_stem, names)), Counter(map(name_key, names))
    # Scores on a fine scale may never be the same twice.
    scored = {n for n in names if series[_stem(n)] > 1 and table[n].only(_NUMBER)}
    others = [*usual_names(names, "note"), *_routing(table, names)]
    closed = [n for n in names if n in scored or not table[n].is_free_text]
    closed = [name for name in closed if name not in others]
    scored = scored if len(scored) > len(closed) / 2 else set()
    shared = {*table.sharing_labels(closed), *scored}
    closed = [name for name in closed if name in shared or not table[name].is_note]
    stems = set(map(_stem, shared))
    shared.update(name for name in closed if titles[name_key(name)] > 1)
    graded = [name for name in closed if table[name].only(_GRADE)]
    if len(graded) > len(closed) / 2:  # A few raters may give each item its own grades.
        shared.update(graded)
    # An item on which all agree may have a label that no other has.
    shared.update(n for n in closed if len(table[n].labels) == 1 and _stem(n) in stems)
    items = _without_strays([name for name in closed if name in shared] or closed)
    is_one = set(items) <= {*graded, *scored} or len(set(map(name_key, items))) == 1
    if not is_one and len(groups := _label_groups(table, items)) > 1:
        raise InputError(
            f"Pass {arg('item')} with the columns to read, or with a prefix or a "
            f"pattern with *: {listed(groups[0], 2)} and {listed(groups[1], 2)} hold "
            "different labels, as different questions do."
        )
    if others := [name for name in names if name not in items]:
        warn(
            f"Not read as items, as their names or answers are unlike the rest: "
            f"{listed(others)}. Pass {arg('item')} to choose the columns."
        )
    return items


def _questions(table: VoteTable, names: list[str]) -> dict[str | None, dict[str, str]]:
    """Return, for each question, its columns and the item that each is about."""
    asked, labels = table.asked, table.asked.label
    if asked.item:
        chosen = named_columns(table.names, asked.item, "item")
        names = [name for name in chosen if name in names or name in asked.item]
    elif not labels:
        labels = _question_patterns([n for n in names if not table[n].is_note])
        as_one = f" If each column is an item of one question, pass {arg('item', '*')}."
        table.check_one(labels, as_one)
        names = names if labels else _item_columns(table, names)
    if labels:
        return {label: _by_pattern(names, label) for label in labels}
    return {None: {name: name for name in names}}


def _trials(table: VoteTable) -> np.ndarray:
    """Mark previews, tests and spam."""
    is_trial = np.zeros(len(table.cells), bool)
    is_qualtrics = table.found(["ResponseId", "StartDate"])
    for name in table.found(["DistributionChannel", "Status", "Response Type"]):
        is_trial |= matches(table.cells[name], _CODED if is_qualtrics else _TRIAL)
    return is_trial


def read(table: VoteTable) -> list[Answers]:
    """Read a survey. The item names columns, and a label's ``*`` stands for items."""
    asked, top = table.asked, table.cells.iloc[0]
    if asked.control_column is not None or set(asked.keep) - {LIKELY_TEXT}:
        name = "keep" if asked.control_column is None else "gold"
        raise InputError(f"A survey's columns are its items. Leave {arg(name)} out.")
    n_headers = _count_headers(table.cells)
    has_wording = n_headers and "ImportId" not in "".join(top)
    uses = [SHOWN, *[KEPT] * bool(asked.keep)] if has_wording else []
    table = table.having(table.cells[n_headers:], keep=())
    if (is_trial := _trials(table)).all():
        raise InputError("The survey has no responses, other than previews and spam.")
    real = table.having(table.cells[~is_trial]) if is_trial.any() else table
    worker = _worker_name(real)
    named = {"worker": worker} if worker else {}
    workers = None if asked.worker == NO_WORKER else table.ids([*named.values()])
    reason = table.constant("preview or spam", is_trial)
    time = table.optional(*usual_names(table, "time"))
    shared = table.rows(reason, [], worker=workers, reason=reason, time=time)
    found = []
    for question, items in _questions(real, _answer_columns(real, worker)).items():
        if not items:
            raise InputError(f"Found no item's column. Name them with {arg('item')}.")
        parts = []
        for name, item in items.items():
            own = {f"{use}text": table.constant(top[name]) for use in uses}
            own |= {"item": table.constant(item), "label": table.cells[name]}
            parts.append(shared.assign(**own))
        rows = pd.concat(parts, ignore_index=True)
        found.append(Answers(rows, question, named, None if worker else "worker"))
    return found


def detect(table: VoteTable) -> bool:
    """Tell whether a survey tool wrote a table, in which no column names the item."""
    asked, names = table.asked, table.names
    if asked.raters or asked.worker == FILE_NAME or table.found(asked.item):
        return False
    if not looks_like_survey(table) or len(table.raters) > 1:
        return False
    is_office = {"id", "completiontime"} <= {*(titles := [*map(name_key, names)])}
    roles = map(name_key, usual_names(names, "item") + usual_names(names, "label"))
    own = {"score", "id"} if is_office else {"score"}
    if {key for key in roles if titles.count(key) == 1} - own:
        return _count_headers(table.cells) > 0
    if table.found(["ResponseId"]):
        return bool(table.found(["StartDate", "RecordedDate", "Finished"]))
    # A form may also be filled in once for each item.
    people = usual_names(names, "worker") + table.found([*_WORKERS, asked.worker or ""])
    if any(0 < 2 * len(table[n].labels) <= len(table[n].head) for n in people):
        return False
    graded = [name for name in names if table[name].share(_GRADE) == 1]
    has_items = max(len(graded), len(table.sharing_labels(names))) > 1
    return has_items and (is_office or titles[0] in _TIMESTAMPS)


SURVEY = Format("survey", read, detect, is_platform=False)
