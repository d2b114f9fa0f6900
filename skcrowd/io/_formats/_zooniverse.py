"""Zooniverse's export of classifications."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._files import JSONValue, Record, constant, parse_cell, records_table, text_column
from .._names import matching
from .._ticks import cell_column
from ._base import (
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_cells,
    is_true,
    item_ids,
    item_names,
    kept_cells,
    optional,
    own_names,
    pick_questions,
    reference_as_gold,
    worker_ids,
)


def _tasks(annotations: JSONValue) -> Iterator[Record]:
    """Yield each task, those within a combo task too."""
    for task in annotations:
        if isinstance(task, dict) and "task" in task:
            value = task.get("value")
            inner = list(_tasks(value)) if isinstance(value, list) else []
            yield from inner or [task]


def _choice(entry: JSONValue) -> JSONValue:
    """Return what a survey or a drop-down chose, and None for a drawing."""
    if not isinstance(entry, dict):
        return entry
    unanswered = "" if "select_label" in entry else None
    return entry.get("choice", entry.get("label", unanswered))


def _answers(cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, set[str]]]:
    """Return a column for each task that has classes, and the tasks by wording."""
    answers: dict[str, dict[int, JSONValue]] = {}
    wordings: dict[str, set[str]] = {}
    not_classes = set()
    for row, cell in enumerate(cells[matching(cells, "annotations")[0]]):
        annotations = parse_cell(cell) or []
        if not isinstance(annotations, list):
            raise InputError(
                f"The annotations of classification {row + 1:,} are not a JSON list. "
                "A spreadsheet may have cut them short: use the original export."
            )
        for task in _tasks(annotations):
            name, value = str(task["task"]), task.get("value")
            entries = value if isinstance(value, list) else [value]
            choices = [_choice(entry) for entry in entries if entry is not None]
            if None in choices or task.get("taskType") in ("text", "drawing"):
                not_classes.add(name)
                continue
            is_list = isinstance(value, list)
            answers.setdefault(name, {})[row] = choices if is_list else _choice(value)
            wordings.setdefault(str(task.get("task_label") or name), set()).add(name)
    columns = {
        name: cell_column(map(given.get, range(len(cells))))
        for name, given in answers.items()
        if name not in not_classes
    }
    return pd.DataFrame(columns, cells.index), wordings


def _subject_data(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that the project's owners uploaded with each subject."""
    records = []
    for cell in cells.get("subject_data", []):
        subjects = parse_cell(cell)
        first: JSONValue = (
            next(iter(subjects.values()), {}) if isinstance(subjects, dict) else {}
        )
        records.append(first if isinstance(first, dict) else {})
    data = records_table(records).cells
    return data[[name for name in data if name not in (*cells, "retired")]]


def _read_workflow(cells: pd.DataFrame, columns: Columns, prefix: str) -> list[Answers]:
    """Read tasks from one workflow's rows; ``prefix`` goes before their names."""
    answers, wordings = _answers(cells)
    if answers.columns.empty and columns.every_question and not columns.labels:
        return []
    data = []
    if columns.keep or columns.item or columns.gold:
        subjects = _subject_data(cells)
        cells, data = pd.concat([cells, subjects], axis=1), list(subjects)
    items = item_ids(cells, item_names(cells, columns.item, "subject_ids"))
    if not columns.item and items.str.contains(";", regex=False).any():
        # Subjects that are shown together may come in any order.
        items = text_column(";".join(sorted(ids.split(";"))) for ids in items)
    labels: list[str] = []
    for label in columns.labels:
        worded = [] if matching(answers, label) else matching(wordings, label)
        tasks = sorted({task for wording in worded for task in wordings[wording]})
        if len(tasks) > 1:
            raise InputError(
                f"Several tasks ask {quoted(label)}. Pass {arg('label')} to pick one: "
                f"{listed(tasks)}."
            )
        labels += tasks or [label]
    versions = optional(cells, "workflow_version")
    if versions is not None and versions.nunique() > 1:
        warn(
            f"The workflow has several versions ({listed(versions.unique(), 5)}), "
            f"whose tasks may differ. To read one, pass {arg('label')} as "
            "workflow/version/task."
        )
    takes_reference = columns.gold == "gold_standard"
    kept = kept_cells(cells, columns, items, data)
    found = []
    for name in pick_questions(answers, list(answers), replace(columns, labels=labels)):
        rows = answer_rows(
            kept,
            item=items,
            worker=worker_ids(cells, columns, "user_name"),
            # One choice stays whole, though it reads "Yes, no doubt".
            label=cell_column(
                [cell] if cell and isinstance(cell, str) else cell
                for cell in answers[name]
            ),
            gold=gold_cells(cells, columns),
            record=optional(cells, "classification_id"),
            time=optional(cells, "created_at"),
        )
        if takes_reference:
            rows = reference_as_gold(rows, is_true(rows["gold"]))
        found.append(Answers(rows, prefix + name))
    return found


def _parts(label: str, workflows: list[str]) -> tuple[str, str, str]:
    """Return the workflow, the version and the task that a label names."""
    first, _, rest = label.partition("/")
    if first not in workflows:
        return "", "", label
    version, _, task = rest.rpartition("/")
    return first, version, task


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read classifications; a label is task, workflow/task or workflow/version/task."""
    if not matching(cells, "annotations"):
        raise InputError(
            f"The column 'annotations' is missing: {listed(own_names(cells))}."
        )
    workflows = optional(cells, "workflow_id")
    if workflows is None:
        workflows = constant("", len(cells))
    ids = [name for name in workflows.unique() if name] or [""]
    if not columns.labels and columns.every_question and len(ids) > 1:
        wanted = [(name, "", "") for name in ids]
    else:
        wanted = [_parts(label, ids) for label in columns.labels or [""]]
    found = []
    for workflow, version, task in wanted:
        if not workflow and len(ids) > 1:
            raise InputError(
                f"The export holds several workflows: {listed(ids)}. Pass "
                f"{arg('label')} as workflow/task, such as {quoted(ids[0] + '/T0')}."
            )
        is_read = workflows == (workflow or ids[0])
        if version:
            is_read &= optional(cells, "workflow_version") == version
        if not is_read.any():
            raise InputError(f"Workflow {workflow} has no version {quoted(version)}.")
        prefix = "".join(f"{part}/" for part in (workflow, version) if part)
        asked = replace(columns, labels=[task] if task else [])
        found += _read_workflow(cells[is_read].reset_index(drop=True), asked, prefix)
    return found


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether a table has Zooniverse's columns, and the user names no other."""
    own = ("classification_id", "annotations", "subject_ids")
    has_own = all(matching(cells, name) for name in own)
    return has_own and not columns.name_a_column(cells)


FORMAT = Format("zooniverse", read, detect)
