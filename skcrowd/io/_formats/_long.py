"""A table with a row for each vote."""

import re

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._files import is_filled
from .._names import (
    matching,
    name_key,
    named_column,
    usual_column,
    usual_columns,
    usual_names,
)
from ._base import (
    FILE_NAME,
    NO_WORKER,
    AbsentQuestionError,
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_name,
    item_ids,
    kept_cells,
    optional,
    own_names,
    pick_questions,
)
from ._guess import SAMPLE_ROWS, holds_times, is_free_text, varying
from ._readings import AS_SURVEY, looks_like_survey

# Columns that number a worker's repeated votes, as an LLM judge's.
_REPEAT = re.compile(r"(run|order|sample|seed|repeat|round|trial|attempt)(id|no)?")


def _worker_name(cells: pd.DataFrame, columns: Columns) -> str | None:
    if columns.worker == NO_WORKER:
        return None
    if columns.worker is not None:
        return named_column(cells, columns.worker, "worker")
    return usual_column(cells, "worker")


def _item_names(cells: pd.DataFrame, columns: Columns, worker: str | None) -> list[str]:
    if columns.item:
        return [named_column(cells, name, "item") for name in columns.item]
    taken = [worker, *(n for label in columns.labels for n in matching(cells, label))]
    usual = usual_names(
        [name for name in own_names(cells) if name not in taken], "item"
    )
    if len(usual) > 1:
        # An "id" may number the rows, and a "task" may name the whole job.
        usual = [n for n in usual if 1 < cells[n].nunique() < len(cells)] or usual
    if (item := usual_column(usual, "item")) is not None:
        return [item]
    as_long = f"Pass {arg('item')} with one of: {listed(own_names(cells), 40)}"
    if worker and cells[worker].is_unique and worker != FILE_NAME and len(cells) > 1:
        raise InputError(
            f"Each worker has one row, and no column names the item: {AS_SURVEY}; for "
            f"a row a vote, pass {arg('item')}."
        )
    raise InputError(f"Cannot tell which column holds the item. {as_long}.")


def _stacked_questions(
    cells: pd.DataFrame, items: pd.Series, name: str, columns: Columns
) -> list[str]:
    """Return the questions to read from a column that may stack several."""
    questions = [question for question in cells[name].unique() if question]
    if columns.labels and not columns.name_a_column(cells):
        try:
            return [named_column(questions, label, "label") for label in columns.labels]
        except InputError as error:
            raise AbsentQuestionError(*error.args) from None
    is_asked = is_filled(cells[name])
    pairs = pd.DataFrame({"item": items, "question": cells[name]})[is_asked]
    if pairs.drop_duplicates()["item"].is_unique:
        return []
    if columns.every_question and not columns.labels:
        return questions
    raise InputError(
        f"Column {quoted(name)} holds several questions. "
        f"Pass {arg('label')} to pick one: {listed(questions)}."
    )


def _label_names(
    cells: pd.DataFrame, items: pd.Series, others: list[str], columns: Columns
) -> list[str]:
    if columns.labels:
        return pick_questions(cells, others, columns)
    data = [*usual_names(others, "gold"), *usual_names(others, "item"), columns.gold]
    candidates = [name for name in others if name not in data]
    if not columns.every_question:
        usual = usual_column(others, "label")
        return [usual] if usual else pick_questions(cells, candidates, columns)
    usual_labels = usual_names(others, "label")
    candidates = [
        name
        for name in candidates
        if not (usual_names([name], "time") or holds_times(cells[name]))
    ]
    # What is the same for all who saw an item is its data, and no answer.
    differing = varying(cells, candidates, items)
    likely = [name for name in candidates if name in differing or name in usual_labels]
    if likely and (same := [n for n in candidates if n not in likely]):
        few = [name for name in same if not is_free_text(cells[name])]
        if few := [name for name in few if name not in usual_names(few, "text")]:
            warn(
                f"Not read as questions, as no two workers differ: {listed(few)}. "
                f"Pass {arg('label')} to name the questions."
            )
    return pick_questions(cells, likely or candidates, columns)


def _warn_of_part_ids(
    cells: pd.DataFrame, item: str, worker: str, others: list[str]
) -> None:
    """Warn where the workers' repeats vanish once a second column counts as the id."""
    sample = cells.head(SAMPLE_ROWS)
    others = [
        name
        for name in others
        if not holds_times(sample[name]) and not _REPEAT.fullmatch(name_key(name))
    ]
    if not others or not sample.duplicated([item, worker]).any():
        return
    for name in others:
        pairs = sample.groupby([item, name])[worker]
        is_shared = pairs.size().mean() >= 2 and not usual_names([name], "note")
        if is_shared and (pairs.nunique() == pairs.size()).all():
            warn(
                f"Each {quoted(item)} is read as one item, though it comes with "
                f"several of {quoted(name)}. If the two together are the item, pass "
                f"both as {arg('item')}."
            )
            return


def _warn_of_unnamed_workers(
    cells: pd.DataFrame, items: pd.Series, others: list[str]
) -> None:
    others = [name for name in others if not holds_times(cells[name])]
    if differing := varying(cells, others, items):
        warn(
            "The votes are read as anonymous. If a column names the worker "
            f"({listed(differing)}), pass it as {arg('worker')}."
        )


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read a table with a row for each vote."""
    worker = _worker_name(cells, columns)
    item = _item_names(cells, columns, worker)
    items = item_ids(cells, item)
    others = [name for name in own_names(cells) if name not in (*item, worker)]
    topic, stacked = None, []
    for topic in usual_names(others, "question"):
        if stacked := _stacked_questions(cells, items, topic, columns):
            others.remove(topic)
            break
    asked = Columns(gold=columns.gold) if stacked else columns
    labels = _label_names(cells, items, others, asked)
    if worker in item or not {*item, worker}.isdisjoint(labels):
        raise InputError(
            f"{arg('item')}, {arg('worker')} and {arg('label')} must name different "
            "columns."
        )
    gold = None
    if len(labels) == 1 or columns.gold:  # One column seldom answers several questions.
        gold = gold_name([name for name in others if name not in labels], columns)
    data = [name for name in others if name not in (*labels, gold)]
    if worker is None and (counts := usual_names(data, "count")):
        warn(
            f"Each row is read as one vote. If {quoted(counts[0])} says how many it "
            f"stands for, pass {arg('format', 'counts')}."
        )
    elif worker is None and columns.worker is None:
        _warn_of_unnamed_workers(cells, items, data)
    elif worker is not None and not columns.item and not stacked:
        _warn_of_part_ids(cells, item[0], worker, data)
    shared = answer_rows(
        kept_cells(cells, columns, items, data),
        item=items,
        worker=cells[worker] if worker else None,
        gold=cells[gold] if gold else None,
        noted_time=optional(cells, *usual_names(data, "time")),
        topic=cells[topic] if topic and not stacked else None,
    )
    roles = {"item": " | ".join(item)} | ({"worker": worker} if worker else {})
    # A lone column with a name such as "answer" names no question.
    is_unnamed = not columns.labels and labels == usual_names(labels, "label")[:1]
    found = []
    for label in labels:
        rows, named = shared.assign(label=cells[label]), roles | {"label": label}
        for question in stacked:
            own = rows[cells[topic] == question].reset_index(drop=True)
            found.append(Answers(own, question, named))
        if not stacked:
            found.append(Answers(rows, None if is_unnamed else label, named))
    return found


def _holds_anonymous_votes(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether items repeat, and only the labels differ between their rows."""
    names = own_names(cells)
    item = [n for name in columns.item for n in matching(names, name)]
    item = item or usual_names(names, "item")[:1]
    labels = [n for name in columns.labels for n in matching(names, name)]
    labels = labels or usual_names(names, "label")
    if not item or not labels or (items := item_ids(cells, item)).is_unique:
        return False
    others = [name for name in names if name not in (*item, *labels)]
    return not varying(cells, others, items)


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether the user or the header names a worker, or there is none to name."""
    if columns.raters:
        return False
    has_raters = len(usual_names(cells, "raters")) > 1
    if columns.worker == NO_WORKER:
        return not has_raters or bool(columns.labels)
    if columns.worker or usual_columns(cells, "worker"):
        return True
    return not (has_raters or looks_like_survey(cells)) and _holds_anonymous_votes(
        cells, columns
    )


def spans_files(cells: pd.DataFrame) -> bool:
    """Tell whether a column may stack questions, of which each file may hold one."""
    return bool(usual_names(cells, "question"))


FORMAT = Format("long", read, detect, spans_files=spans_files, is_platform=False)
