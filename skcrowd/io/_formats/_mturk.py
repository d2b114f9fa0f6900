"""Amazon Mechanical Turk's batch results."""

import re
from collections.abc import Sequence

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import as_text, matches, text_column
from .._json import parse_cell
from .._names import matching, starting, usual_names
from .._options import cell_column
from ._base import Answers, Format, MarkReader, VoteTable, reason_in
from ._marks import entries, entry_mark, mark_column, number

_ANSWER, _INPUT = "Answer.", "Input."
_PREFIX = r"(?i)^Answer\."
_MARK_LISTS = re.compile(r"\.(boundingBoxes|entities)$")
_LISTS_MARKS = r"""\[\s*\{.*["'](left|startOffset|vertices)["'].*"""
_SLOTS = " If they are the items of one HIT, put * for the number in their names."


def _unpack_task_answers(cells: pd.DataFrame) -> pd.DataFrame:
    """Give a column to each answer in MTurk's single cell of JSON."""
    for name in matching(cells, "Answer.taskAnswers"):
        records = []
        for cell in cells[name]:
            form = parse_cell(cell)
            form = form[0] if isinstance(form, list) and form else form
            fields = form.items() if isinstance(form, dict) else ()
            records.append({key: parse_cell(as_text(value)) for key, value in fields})
        answers = pd.json_normalize(records).items()
        unpacked = {_ANSWER + key: text_column(column) for key, column in answers}
        cells = pd.DataFrame({**cells.drop(columns=name), **unpacked})
    return cells


def _split_names(
    boxes: dict[str, str], marks: str, selected: pd.DataFrame, stem: str = ""
) -> dict[str, dict[str, str]]:
    """Sort checkboxes into questions, as both they and their options may hold a mark.

    ``boxes`` has each column's name after the ``stem``. The result has each question's
    columns, with their options.
    """
    groups: dict[str, dict[str, str]] = {}
    for column, rest in boxes.items():
        if parts := re.fullmatch(rf"(?s)([^{marks}]+[{marks}])(.+)", rest):
            groups.setdefault(parts[1], {})[column] = parts[2]
    groups = {word: group for word, group in groups.items() if len(group) > 1}
    if stem:
        options = [frozenset(group.values()) for group in groups.values()]
        is_covered = sum(map(len, groups.values())) == len(boxes)
        # U.S. and U.K., or 0.25 and 0.75, are whole options.
        is_torn = marks == "." and all(
            re.fullmatch(r".*\.|\d+\.\d+", rest) for rest in boxes.values()
        )
        is_several = len(set(options)) < len(options) or is_covered
        is_one_choice = len(groups) > 1 and selected[list(boxes)].sum(axis=1).max() < 2
        if is_torn or is_one_choice or not is_several:
            return {stem[:-1]: boxes}
    return {
        question: group
        for word, rests in groups.items()
        for question, group in _split_names(rests, marks, selected, stem + word).items()
    }


def _join_checkboxes(cells: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """Turn MTurk's true-or-false column for each option into a list of options."""
    lower = {name: cells[name].str.lower() for name in starting(cells, _ANSWER)}
    lower = {n: c for n, c in lower.items() if matches(c, "true|false|na|").all()}
    selected = pd.DataFrame({name: cell == "true" for name, cell in lower.items()})
    fields = {name: name[len(_ANSWER) :] for name in lower}
    alone = {n: rest[:-3] for n, rest in fields.items() if rest.lower().endswith(".on")}
    alone = {name: rest for name, rest in alone.items() if re.search(r".[_-].", rest)}
    dotted = {name: rest for name, rest in fields.items() if name not in alone}
    questions = _split_names(alone, "_-", selected)
    questions |= _split_names(dotted, ".", selected)
    for label in labels:  # A named question shows where its options' names begin.
        form = re.escape(asked := label.removeprefix(_ANSWER)) + "[._-](.+)"
        parts = {n: re.fullmatch(form, rest) for n, rest in (dotted | alone).items()}
        named = {name: found[1] for name, found in parts.items() if found}
        if len(named) > 1 and not matching(questions, asked):
            questions[asked] = named
    joined = {}
    for question, options in questions.items():
        boxes = selected[list(options)].set_axis(list(options.values()), axis=1)
        was_asked = sum(lower[name].isin(["true", "false"]) for name in options) > 0
        chosen = cell_column(list(boxes.columns[row]) for row in boxes.to_numpy(bool))
        joined[_ANSWER + question] = chosen.where(was_asked, "")
    taken = {name for options in questions.values() for name in options}
    return pd.DataFrame({**cells.drop(columns=list(taken)), **joined})


def _slots(cells: pd.DataFrame, label: str) -> dict[str, str]:
    """Return, for each item of a HIT, what ``*`` stands for and the answer's column."""
    field = re.sub(_PREFIX, "", label)
    pattern = "(.+?)".join(re.escape(part) for part in field.split("*", 1))
    found = map(re.compile(rf"(?i)Answer\.{pattern}(?:\.labels?)?").fullmatch, cells)
    slots = {match[1]: match[0] for match in found if match}
    if not slots:
        raise InputError(
            f"{arg('label')} is {quoted(label)}, which matches none of: "
            f"{listed(starting(cells, _ANSWER))}."
        )
    numbered = [slot for slot in slots if re.fullmatch(r"[\W_]?\d+", slot)]
    read = numbered or [s for s in slots if not usual_names([s], "note")] or slots
    if others := [slots[slot] for slot in slots if slot not in read]:
        meaning = "a number" if numbered else "an item"
        warn(f"Not read, as * stands for {meaning}: {listed(others)}.")
    return {slot: slots[slot] for slot in read}


def _slot_rows(table: VoteTable, label: str, name: str, slot: str) -> pd.DataFrame:
    """Return the answers in one column, which is one slot of a HIT or all of it."""
    cells, asked, inputs = table.cells, table.asked, starting(table, _INPUT)
    wanted = [pattern.replace("*", slot) for pattern in asked.item]
    table = table.having(
        item=wanted,
        control_column=asked.control_column and asked.control_column.replace("*", slot),
    )
    items = table.ids(table.item_names("HITId", _INPUT))
    if slot and wanted == list(asked.item):
        # Where * ends the label, the id runs on through a widget's ".label".
        start = len(_ANSWER + re.sub(_PREFIX, "", label)) - 1
        items = items + "/" + (name[start:] if label.endswith("*") else slot)
    if slot:
        # The slot's own inputs go by a name that all the slots share.
        digits = re.compile(rf"(?<!\d){re.escape(slot)}(?!\d)")
        own = {digits.sub("*", n, 1): cells[n] for n in inputs if digits.search(n)}
        table = table.having(pd.DataFrame({**cells, **own}))
        inputs = [*own, *(n for n in inputs if not re.search(r"\d", n))]
    if (times := table.optional("SubmitTime")) is not None:
        times = times.str.replace("PST", "-0800").str.replace("PDT", "-0700")
    return table.rows(
        items,
        inputs,
        _INPUT,
        worker=table.workers("WorkerId"),
        label=cells[name],
        record=table.optional("AssignmentId"),
        reason=reason_in(table.optional("AssignmentStatus")),
        time=times,
    )


def _with_widget_suffix(cells: pd.DataFrame, label: str) -> str:
    """Add what a classifier widget adds to its question's name."""
    spellings = (f"{label}.label", f"{label}.labels")
    return next((name for name in spellings if matching(cells, _ANSWER + name)), label)


def read(table: VoteTable) -> list[Answers]:
    labels = table.asked.label
    cells = _join_checkboxes(_unpack_task_answers(table.cells), labels)
    questions = {label: _slots(cells, label) for label in labels if "*" in label}
    plain = [_with_widget_suffix(cells, label) for label in labels if "*" not in label]
    table = table.having(cells, label=plain)
    if plain or not questions:
        for name in table.questions(starting(cells, _ANSWER), _ANSWER, _SLOTS):
            questions[name.removeprefix(_ANSWER)] = {"": name}
    found = []
    for question, slots in questions.items():
        parts = [_slot_rows(table, question, n, slot) for slot, n in slots.items()]
        # In the file's order, so that "last" means the same with slots as without.
        rows = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
        found.append(Answers(rows.fillna(""), question))
    return found


def detect(table: VoteTable) -> bool:
    return table.has("WorkerId") and bool(starting(table, _ANSWER))


def _with_mark_columns(table: VoteTable) -> tuple[VoteTable, list[str]]:
    """Unpack the answers, and name those of the box and entity templates."""
    table = table.having(_unpack_task_answers(table.cells))
    names = [
        name
        for name in starting(table, _ANSWER)
        if _MARK_LISTS.search(name) or table[name].share(_LISTS_MARKS) > 0
    ]
    wanted = [_ANSWER + re.sub(_PREFIX, "", label) for label in table.asked.label]
    return table, starting(names, wanted[0]) if wanted else names


def read_marks(table: VoteTable) -> Answers:
    """Read the boxes or entities of each assignment."""
    table, names = _with_mark_columns(table)
    if len(names) != 1:
        raise InputError(
            f"Pass {arg('label')} to pick one of {listed(names)}."
            if names
            else f"Found no boxes or entities. For text, pass {arg('format', 'long')}."
        )
    rows = _slot_rows(table, "", names[0], "")
    lists = (map(entry_mark, entries(cell)) for cell in table.cells[names[0]])
    for side in ("width", "height"):
        size = f"{names[0].rpartition('.')[0]}.inputImageProperties.{side}"
        rows[side] = table.text([*table.found([size]), size][0]).map(number)
    data = {name[len(_INPUT) :]: name for name in starting(table, _INPUT)}
    return Answers(rows.assign(label=mark_column(lists)), data=data)


def _has_marks(table: VoteTable) -> bool:
    return detect(table) and bool(_with_mark_columns(table)[1])


MTURK = Format(
    "mturk", read, detect, marks=MarkReader(_has_marks, _has_marks, read_marks)
)
