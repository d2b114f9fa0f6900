"""A table with a row for each vote."""

import re

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import is_filled
from .._checks import REVISED_SHARE
from .._names import find_column, name_key, named_column, usual_columns, usual_names
from .._profile import SAMPLE_ROWS
from ._base import (
    FILE_NAME,
    NO_WORKER,
    AbsentQuestionError,
    Answers,
    Format,
    VoteTable,
    unknown_item,
)
from ._readings import AS_SURVEY, looks_like_survey

# Columns that number a worker's repeated votes, as an LLM judge's.
_REPEAT = re.compile(r"(run|order|sample|seed|repeat|round|trial|attempt)(id|no)?")


def _item_names(table: VoteTable, worker: str | None) -> list[str]:
    if table.asked.item:
        return table.item_names()
    taken = [worker, *table.found(table.asked.label)]
    usual = usual_names([name for name in table.names if name not in taken], "item")
    n_rows = len(table.cells)
    # An "id" may number the rows, and a "task" may name the job.
    groups = usual_columns(usual, "item") if len(usual) > 1 else []
    repeating = ([n for n in g if 1 < table[n].n_distinct < n_rows] for g in groups)
    if (item := find_column(next(filter(None, repeating), usual), "item")) is not None:
        return [item]
    if worker and table[worker].is_unique and worker != FILE_NAME and n_rows > 1:
        raise InputError(
            f"Each worker has one row, and no column names the item: {AS_SURVEY}; for "
            f"a row a vote, pass {arg('item')}."
        )
    raise unknown_item(table.names)


def _stacked_questions(table: VoteTable, items: pd.Series, name: str) -> list[str]:
    """Return the questions to read from a column that may stack several."""
    column, labels = table.cells[name], table.asked.label
    questions = [question for question in column.unique() if question]
    if labels := [label for label in labels if not table.found([label])]:
        try:
            return [named_column(questions, label, "label") for label in labels]
        except InputError as error:
            raise AbsentQuestionError(*error.args) from None
    pairs = pd.DataFrame({"item": items, "question": column})[is_filled(column)]
    if pairs.drop_duplicates()["item"].is_unique:
        return []
    if table.takes_all(questions) and not table.asked.label:
        table.check_one(questions)
        return questions
    raise InputError(
        f"Column {quoted(name)} holds several questions. "
        f"Add one to {arg('label')}: {listed(questions)}."
    )


def _label_names(table: VoteTable, items: pd.Series, others: list[str]) -> list[str]:
    if table.asked.label:
        return table.questions(others)
    data = usual_names(others, "gold") + usual_names(others, "item")
    names = [name for name in others if name not in (*data, table.asked.control_column)]
    usual = [name for name in usual_names(others, "label") if not table[name].is_prose]
    if not table.asked.every_question:
        if label := find_column([name for name in others if name in usual], "label"):
            return [label]
        if not table.takes_all([name for name in names if not table[name].is_note]):
            return table.questions(names)
    names = [n for n in names if not (usual_names([n], "time") or table[n].holds_times)]
    # A column on which no two workers differ is the item's data, and no question.
    differing = table.varying(names, items)
    likely = [name for name in names if name in differing or name in usual]
    same = [n for n in names if n not in likely and not table[n].is_free_text]
    if likely and (same := [n for n in same if not usual_names([n], "text")]):
        warn(
            f"Not read as questions, as no two workers differ: {listed(same)}. "
            f"Pass {arg('label')} to name the questions."
        )
    return table.questions(likely or names)


def _check_whole_ids(
    table: VoteTable, item: list[str], worker: str, others: list[str]
) -> None:
    """Notice repeats that vanish if one more column is part of the id.

    That is an error where many votes would be dropped.
    """
    sample = table.cells.head(SAMPLE_ROWS)
    if not others or not (repeated := sample.duplicated([*item, worker]).mean()):
        return
    for name in others:
        if _REPEAT.fullmatch(name_key(name)) or usual_names([name], "note"):
            continue
        pairs = sample.groupby([*item, name])[worker]
        if pairs.size().mean() >= 2 and (pairs.nunique() == pairs.size()).all():
            both = " ".join(arg("item", column) for column in (*item, name))
            message = (
                f"Each {quoted(' | '.join(item))} comes with several of "
                f"{quoted(name)}. If the two together are the item, pass {both}. If "
                f"the workers voted again on an item, pass {arg('exclude', name)}."
            )
            if repeated > REVISED_SHARE and table.asked.duplicates != "all":
                raise InputError(message)
            warn(message)
            return


def read(table: VoteTable) -> list[Answers]:
    cells, asked = table.cells, table.asked
    is_anonymous = asked.worker == NO_WORKER
    worker = None if is_anonymous else find_column(table, "worker", asked.worker)
    items = table.ids(item := _item_names(table, worker))
    others = [name for name in table.names if name not in (*item, worker)]
    topic, stacked = None, []
    for topic in usual_names(others, "question"):
        if stacked := _stacked_questions(table, items, topic):
            others.remove(topic)
            break
    each = table
    if stacked:
        named = table.found(asked.label)
        if not named and not usual_names(others, "label"):
            named = table.varying(others, table.ids([*item, str(topic)]))
            named = [
                name
                for name in named
                if not (table[name].is_note or table[name].holds_times)
            ]
            if named[1:]:
                raise InputError(
                    f"Add the answers' column to {arg('label')}: {listed(named)}."
                )
        each = table.having(label=named, all_questions=False, may_guess=False)
    labels = _label_names(each, items, others)
    if worker in item or not {*item, worker}.isdisjoint(labels):
        raise InputError(
            f"{arg('item')}, {arg('worker')} and {arg('label')} must name different "
            "columns."
        )
    gold = None
    # One column seldom answers several questions.
    if len(labels) == 1 or asked.control_column:
        gold = find_column(
            [n for n in others if n not in labels], "gold", asked.control_column
        )
    data = [name for name in others if name not in (*labels, gold)]
    untimed = [name for name in data if not table[name].holds_times]
    if worker is None and (counts := usual_names(data, "count")):
        warn(
            f"Each row is read as one vote. If {quoted(counts[0])} says how many it "
            f"stands for, pass {arg('format', 'counts')}."
        )
    elif not (worker or is_anonymous) and (differing := table.varying(untimed, items)):
        warn(
            "The votes are read as anonymous. If a column names the worker "
            f"({listed(differing)}), pass it as {arg('worker')}."
        )
    elif worker is not None and not stacked:
        _check_whole_ids(table, item, worker, untimed)
    shared = table.rows(
        items,
        data,
        worker=cells.get(worker),
        gold=cells.get(gold),
        time=table.optional(*usual_names(data, "time")),
        topic=None if stacked else cells.get(topic),
    )
    roles = {"item": " | ".join(item)} | ({"worker": worker} if worker else {})
    # A lone column with a name such as "answer" names no question.
    is_unnamed = not asked.label and labels == usual_names(labels, "label")[:1]
    found = []
    for label in labels:
        rows, columns = shared.assign(label=cells[label]), roles | {"label": label}
        for question in stacked:
            own = rows[cells[topic] == question].reset_index(drop=True)
            found.append(Answers(own, question, columns))
        if not stacked:
            found.append(Answers(rows, None if is_unnamed else label, columns))
    return found


def detect(table: VoteTable) -> bool:
    """Tell whether the user or the header names a worker, or there is none to name."""
    asked, has_raters = table.asked, len(table.raters) > 1
    if asked.raters or asked.worker == NO_WORKER:
        return not asked.raters and (not has_raters or bool(asked.label))
    people = [name for name in usual_names(table, "worker") if name not in table.raters]
    if asked.worker or people or has_raters or looks_like_survey(table):
        return bool(asked.worker or people)
    # Anonymous votes: items repeat, and only the labels differ between their rows.
    item = table.likely_item()
    labels = table.found(asked.label) or usual_names(table.names, "label")
    if not item or not labels or (items := table.ids(item)).is_unique:
        return False
    return not table.varying([n for n in table.names if n not in item + labels], items)


LONG = Format("long", read, detect, is_platform=False)
