"""Zooniverse's export of classifications."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import text_column
from .._files._tagged import MARK_TABLE
from .._json import JSONValue, Record, object_cells, objects_in, parse_cell
from .._names import matching, starting
from .._options import NotClassesError, cell_column
from .._reading import Request
from ._base import Answers, Format, VoteTable, reference_as_gold

# What the exporter writes where it cannot find an answer's text.
_PLACEHOLDER = "unknown answer label"


def _tasks(annotations: JSONValue) -> Iterator[Record]:
    """Yield each task, those within a combo task, and each select of a drop-down."""
    for task in (task for task in objects_in(annotations) if "task" in task):
        selects = [e for e in objects_in(task.get("value")) if "select_label" in e]
        if len(selects) < 2:
            yield from list(_tasks(task.get("value"))) or [task]
            continue
        titles = [str(select["select_label"]) for select in selects]
        for place, (title, select) in enumerate(zip(titles, selects, strict=True), 1):
            title += f" {place}" if titles.count(title) > 1 else ""
            name = f"{task['task']} {title}"
            yield {"task": name, "task_label": title, "value": [select]}


def _choice(entry: JSONValue) -> JSONValue:
    """Return what a survey or a drop-down chose, and None for a drawing."""
    if not isinstance(entry, dict):
        return entry
    unanswered = "" if "select_label" in entry else None
    return entry.get("choice", entry.get("label", unanswered))


def _answers(
    column: pd.Series, asked: Request
) -> tuple[pd.DataFrame, dict[str, set[str]]]:
    """Return a column for each task that has classes, and the tasks by wording."""
    answers: dict[str, dict[int, JSONValue]] = defaultdict(dict)
    wordings: dict[str, set[str]] = defaultdict(set)
    not_classes, of_marks, drawn = set(), set(), set[str]()
    for row, cell in enumerate(column):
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
            if "markIndex" in task:
                of_marks.add(name)
            elif None in choices or task.get("taskType") in ("text", "drawing"):
                drawn.update(name for e in objects_in(value) if "tool" in e)
                not_classes.add(name)
            else:
                # One choice stays whole, though it reads "Yes, no doubt".
                is_answer = isinstance(value, list) or choices not in ([], [""])
                answers[name][row] = choices if is_answer else None
                wordings[str(task.get("task_label") or name)].add(name)
    if of_marks:
        warn(
            f"Not read: {listed(sorted(of_marks))}. Each answer is about a mark that "
            "one volunteer drew, so no two are votes on the same item."
        )
    names = [name for name in answers if name not in not_classes]
    if drawn and (not asked.label or drawn & {*asked.label}):
        message = f"The marks drawn in task {listed(sorted(drawn))} are not read."
        is_all = all(len({*map(str, answers[name].values())}) < 2 for name in names)
        if asked.label or (is_all and not asked.all_questions):
            raise NotClassesError(f"{message} {MARK_TABLE}")
        warn(f"{message} {MARK_TABLE}")
    columns = {n: cell_column(map(answers[n].get, range(len(column)))) for n in names}
    return pd.DataFrame(columns, column.index), wordings


def _subject_data(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that the project's owners uploaded with each subject."""
    subjects = map(parse_cell, cells.get("subject_data", []))
    data = object_cells(isinstance(s, dict) and [*s.values(), {}][0] for s in subjects)
    return data[[name for name in data if name not in (*cells, "retired")]]


def _volunteers(table: VoteTable) -> pd.Series | None:
    """Return the workers, with the last of the names that downloads gave to a guest."""
    names, records = table.workers("user_name"), table.optional("classification_id")
    if names is None or records is None or records.is_unique:
        return names
    is_guest = names.str.startswith("not-logged-in") & (records != "")
    latest = names[is_guest].groupby(records[is_guest]).transform("last")
    renamed = {a: b for a, b in zip(names[is_guest], latest, strict=True) if a != b}
    return text_column(renamed.get(name, name) for name in names)


def _read_workflow(table: VoteTable, prefix: str) -> list[Answers]:
    """Read tasks from one workflow's rows; ``prefix`` goes before their names."""
    asked = table.asked
    answers, wordings = _answers(table.optional("annotations"), asked)
    if answers.columns.empty and asked.every_question and not asked.label:
        return []
    data = list(subjects := _subject_data(table.cells))
    table = table.having(pd.concat([table.cells, subjects], axis=1))
    items = table.ids(table.item_names("subject_ids"))
    if not asked.item and items.str.contains(";", regex=False).any():
        # Subjects that are shown together may come in any order.
        items = text_column(";".join(sorted(ids.split(";"))) for ids in items)
    labels: list[str] = []
    for label in asked.label:
        worded = [] if matching(answers, label) else matching(wordings, label)
        tasks = sorted({task for wording in worded for task in wordings[wording]})
        if len(tasks := tasks or starting(answers, f"{label} ")) > 1:
            raise InputError(
                f"Several tasks ask {quoted(label)}. Pass {arg('label')} to pick one: "
                f"{listed(tasks)}."
            )
        labels += tasks or [label]
    versions = table.optional("workflow_version")
    if versions is not None and versions.nunique() > 1:
        warn(
            f"The workflow has several versions ({listed(versions.unique(), 5)}), "
            f"whose tasks may differ. To read one, pass {arg('label')} as "
            "workflow/version/task."
        )
    shared = table.rows(
        items,
        data,
        worker=_volunteers(table),
        record=table.optional("classification_id"),
        time=table.optional("created_at"),
    )
    found = []
    for name in table.having(answers, label=labels).questions(list(answers)):
        is_lost = answers[name].map(lambda options: _PLACEHOLDER in options)
        reason = table.constant(_PLACEHOLDER, is_lost)
        rows = shared.assign(label=answers[name], reason=reason)
        if asked.control_column == "gold_standard":
            rows = reference_as_gold(rows, rows["gold"])
        found.append(Answers(rows, prefix + name))
    return found


def _parts(label: str, workflows: list[str]) -> tuple[str, str, str]:
    """Return the workflow, the version and the task that a label names."""
    first, _, rest = label.partition("/")
    if first not in workflows:
        return "", "", label
    version, _, task = rest.rpartition("/")
    return first, version, task


def read(table: VoteTable) -> list[Answers]:
    """Read classifications; a label is task, workflow/task or workflow/version/task."""
    if not table.found(["annotations"]):
        raise InputError(f"The column 'annotations' is missing: {listed(table.names)}.")
    if (workflows := table.optional("workflow_id")) is None:
        workflows = table.constant("")
    ids = [name for name in workflows.unique() if name] or [""]
    if not table.asked.label and table.takes_all(ids) and len(ids) > 1:
        table.check_one([f"{name}/T0" for name in ids])
        table = table.having(all_questions=True)
        wanted = [(name, "", "") for name in ids]
    else:
        wanted = [_parts(label, ids) for label in table.asked.label or [""]]
    found = []
    for workflow, version, task in wanted:
        if not workflow and len(ids) > 1:
            raise InputError(
                f"The export holds several workflows: {listed(ids)}. Pass "
                f"{arg('label')} as workflow/task, such as {quoted(ids[0] + '/T0')}."
            )
        is_read = workflows == (workflow or ids[0])
        if version:
            is_read &= table.optional("workflow_version") == version
        if not is_read.any():
            raise InputError(f"Workflow {workflow} has no version {quoted(version)}.")
        prefix = "".join(f"{part}/" for part in (workflow, version) if part)
        own = table.having(table.cells[is_read], label=[task] if task else [])
        found += _read_workflow(own, prefix)
    return found


def detect(table: VoteTable) -> bool:
    """Tell whether a table has Zooniverse's columns, and the user names no other."""
    own = table.found(["classification_id", "annotations", "subject_ids"])
    return len(own) > 2 and not table.found(table.asked.label)


ZOONIVERSE = Format("zooniverse", read, detect)
