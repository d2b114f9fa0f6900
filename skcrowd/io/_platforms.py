"""Find the items, workers and labels in the exports of labelling platforms."""

import json
import re
from collections.abc import Callable

import pandas as pd

from .._utils import listed, quoted
from ..exceptions import InputError
from ._json import parse_cell
from ._label_studio import DATA_PREFIX, QUESTION_PREFIX
from ._layouts import Answers, Columns, constant, pick_question, varying
from ._names import matching, named_column
from ._tables import UNNAMED, is_filled, text_column

_TRUE = ["true", "t", "1", "1.0"]
_NOT_VOTES = ["rejected", "skipped", "expired", "active"]
_LABEL_STUDIO_FIELDS = (
    "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time",
    "agreement", "history", "ground_truth", "_status",
)  # fmt: skip


def _get(cells: pd.DataFrame, name: str) -> pd.Series | None:
    found = matching(cells, name)
    return cells[found[0]] if found else None


def _name(
    cells: pd.DataFrame, role: str, wanted: str | None, default: str, prefix: str = ""
) -> str:
    """Return the column that the user named, or else the platform's own."""
    if wanted is not None:
        return named_column(cells, wanted, role, prefix)
    if found := matching(cells, default):
        return found[0]
    raise InputError(
        f"The column {default!r} is missing. "
        f"Pass `{role}` with one of: {listed(cells, 40)}."
    )


def _starting(cells: pd.DataFrame, prefix: str) -> list[str]:
    return [name for name in cells if name.casefold().startswith(prefix.casefold())]


def _is_true(column: pd.Series) -> pd.Series:
    return column.str.lower().isin(_TRUE)


def _reason(status: pd.Series | None) -> pd.Series | None:
    if status is None:
        return None
    status = status.str.lower()
    return status.where(status.isin(_NOT_VOTES), "")


def _gold(cells: pd.DataFrame, columns: Columns, default: str = "") -> pd.Series | None:
    if columns.gold is not None:
        return cells[named_column(cells, columns.gold, "gold")]
    return _get(cells, default)


def _unpack_task_answers(cells: pd.DataFrame) -> pd.DataFrame:
    """Give a column to each answer in MTurk's single cell of JSON."""
    for name in matching(cells, "Answer.taskAnswers"):
        records = []
        for cell in cells[name]:
            form = parse_cell(cell)
            form = form[0] if isinstance(form, list) and form else form
            fields = form.items() if isinstance(form, dict) else ()
            records.append(
                {k: parse_cell(v) if isinstance(v, str) else v for k, v in fields}
            )
        answers = pd.json_normalize(records).items()
        unpacked = {f"Answer.{key}": text_column(column) for key, column in answers}
        cells = cells.drop(columns=name).assign(**unpacked)
    return cells


def _join_tick_boxes(cells: pd.DataFrame) -> pd.DataFrame:
    """Turn MTurk's true-or-false column for each option into a list of options."""
    groups: dict[str, dict[str, str]] = {}
    for name in _starting(cells, "Answer."):
        parts = re.fullmatch(r"(?i)(Answer\..+)[_-](.+)\.on", name) or re.fullmatch(
            r"(?i)(Answer\..+)\.(.+)", name
        )
        if parts and cells[name].str.lower().isin(["true", "false", "", "na"]).all():
            groups.setdefault(parts[1], {})[name] = parts[2]
    for question, options in groups.items():
        if len(options) > 1:
            boxes = cells[list(options)].apply(lambda column: column.str.lower())
            ticks = [
                [
                    o
                    for o, box in zip(options.values(), row, strict=True)
                    if box == "true"
                ]
                if {"true", "false"} & set(row)
                else None
                for row in boxes.itertuples(index=False)
            ]
            cells = cells.drop(columns=list(options))
            cells[question] = text_column(ticks)
    return cells


def _slots(cells: pd.DataFrame, label: str) -> dict[str, str]:
    """Return, for each item of a HIT, what ``*`` stands for and the answer's column."""
    pattern = "(.+)".join(re.escape(part) for part in label.split("*", 1))
    found = (
        re.fullmatch(rf"(?i)(?:Answer\.)?{pattern}(?:\.labels?)?", name)
        for name in _starting(cells, "Answer.")
    )
    slots = {match[1]: match[0] for match in found if match}
    if not slots:
        raise InputError(
            f"`label` is {quoted(label)}, which matches none of: "
            f"{listed(_starting(cells, 'Answer.'), 40)}."
        )
    return slots


def read_mturk(cells: pd.DataFrame, columns: Columns) -> Answers:
    """Read a batch of results from Amazon Mechanical Turk."""
    cells = _join_tick_boxes(_unpack_task_answers(cells))
    # The classifier widgets add ".label" or ".labels" to the question's name.
    label = columns.label
    if label is not None and "*" in label:
        question, slots = label, _slots(cells, label)
    else:
        for suffix in (".label", ".labels") if label else ():
            if matching(cells, f"Answer.{label}{suffix}"):
                label = f"{label}{suffix}"
        name = pick_question(cells, _starting(cells, "Answer."), label, "Answer.")
        question, slots = name.removeprefix("Answer."), {"": name}
    reason = _reason(_get(cells, "AssignmentStatus"))
    parts = []
    for slot, name in slots.items():
        wanted = columns.item and columns.item.replace("*", slot)
        item = cells[_name(cells, "item", wanted, "HITId", "Input.")]
        if slot and wanted == columns.item:
            item = item + f"/{slot}"
        gold = columns.gold and columns.gold.replace("*", slot)
        answers = Answers.of(
            item=item,
            worker=cells[_name(cells, "worker", columns.worker, "WorkerId")],
            label=cells[name],
            gold=cells[named_column(cells, gold, "gold", "Input.")] if gold else None,
            record=_get(cells, "AssignmentId"),
            reason=reason,
        )
        parts.append(answers.rows)
    # In the file's order, so that "last" means the same with slots as without.
    rows = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    return Answers(rows, question)


def read_toloka(cells: pd.DataFrame, columns: Columns) -> Answers:
    """Read the assignments of a Toloka pool."""
    name = pick_question(cells, _starting(cells, "OUTPUT:"), columns.label, "OUTPUT:")
    question = name.split(":", 1)[-1]
    inputs = _starting(cells, "INPUT:")
    if columns.item is None and inputs and not matching(cells, "ASSIGNMENT:task_id"):
        item = cells[inputs[0]]
        for other in inputs[1:]:
            item = item + " | " + cells[other]
    else:
        item = cells[_name(cells, "item", columns.item, "ASSIGNMENT:task_id", "INPUT:")]
    return Answers.of(
        question,
        item=item,
        worker=cells[_name(cells, "worker", columns.worker, "ASSIGNMENT:worker_id")],
        label=cells[name],
        gold=_gold(cells, columns, f"GOLDEN:{question}"),
        record=_get(cells, "ASSIGNMENT:assignment_id"),
        reason=_reason(_get(cells, "ASSIGNMENT:status")),
    )


def _lines_as_lists(column: pd.Series) -> pd.Series:
    lists = {
        cell: json.dumps([line for line in cell.splitlines() if line.strip()])
        for cell in column.unique()
        if len(cell.splitlines()) > 1 and parse_cell(cell) is cell
    }
    return text_column(lists.get(cell, cell) for cell in column) if lists else column


def read_appen(cells: pd.DataFrame, columns: Columns) -> Answers:
    """Read the full report of an Appen, Figure Eight or CrowdFlower job."""
    item = _name(cells, "item", columns.item, "_unit_id")
    names = [
        name
        for name in cells
        if not re.search(rf"(?i)^(_|orig_|id$|{UNNAMED})|_gold(_reason)?$", name)
        and name != item
    ]
    differing = varying(cells, names, item)
    likely = [n for n in names if n in differing or matching(cells, f"{n}_gold")]
    question = pick_question(cells, likely or names, columns.label)
    gold = _gold(cells, columns, f"{question}_gold")
    is_test, tainted = _get(cells, "_golden"), _get(cells, "_tainted")
    if gold is not None and is_test is not None and columns.gold is None:
        gold = gold.where(_is_true(is_test), "")
    reason = constant("tainted", len(cells))
    return Answers.of(
        question,
        item=cells[item],
        worker=cells[_name(cells, "worker", columns.worker, "_worker_id")],
        label=_lines_as_lists(cells[question]),
        gold=None if gold is None else _lines_as_lists(gold),
        record=cells.get("_id"),
        reason=None if tainted is None else reason.where(_is_true(tainted), ""),
    )


def read_label_studio(cells: pd.DataFrame, columns: Columns) -> Answers:
    """Read Label Studio's CSV, its JSON-MIN or its flattened JSON."""
    # "id" is the task, unless the user asks for it and the data has one too.
    item = _name(cells, "item", columns.item, "id", DATA_PREFIX)
    names = _starting(cells, QUESTION_PREFIX)
    if names and columns.label is not None:
        name = named_column(names, columns.label, "label", QUESTION_PREFIX)
    else:
        if not names:
            own = {n for field in _LABEL_STUDIO_FIELDS for n in matching(cells, field)}
            own |= {item, *_starting(cells, UNNAMED), *_starting(cells, "@")}
            names = [name for name in cells if name not in own]
            names = varying(cells, names, item) or names
        name = pick_question(cells, names, columns.label, QUESTION_PREFIX)
    label, reason = cells[name], _reason(cells.get("_status"))
    if columns.gold == "ground_truth" and reason is not None:
        # The reference is one person's answer, and must not count in their favour.
        is_gold = _is_true(cells["ground_truth"]) & ~is_filled(reason)
        gold, reason = label.where(is_gold, ""), reason.mask(is_gold, "taken as gold")
    elif columns.gold is not None:
        gold = cells[named_column(cells, columns.gold, "gold", DATA_PREFIX)]
    else:
        gold = None
    return Answers.of(
        name.removeprefix(QUESTION_PREFIX),
        item=cells[item],
        worker=cells[_name(cells, "worker", columns.worker, "annotator", DATA_PREFIX)],
        label=label,
        gold=gold,
        record=_get(cells, "annotation_id"),
        reason=reason,
    )


PLATFORMS: dict[str, Callable[[pd.DataFrame, Columns], Answers]] = {
    "mturk": read_mturk,
    "toloka": read_toloka,
    "appen": read_appen,
    "label_studio": read_label_studio,
}


def platform_format(cells: pd.DataFrame) -> str | None:
    """Return the platform that wrote a table, if its columns show one."""
    names = {name.casefold() for name in cells}
    if "workerid" in names and _starting(cells, "Answer."):
        return "mturk"
    if "assignment:worker_id" in names and _starting(cells, "OUTPUT:"):
        return "toloka"
    if {"_unit_id", "_worker_id"} <= names:
        return "appen"
    if {"id", "annotator", "annotation_id"} <= names:
        return "label_studio"
    if (_starting(cells, "OUTPUT:") and _starting(cells, "CONFIDENCE")) or (
        names & {"_unit_state", "_trusted_judgments"}
    ):
        raise InputError(
            "This report is already aggregated, so it does not say who voted what. "
            "Download the full report (Appen) or the assignments (Toloka)."
        )
    return None
