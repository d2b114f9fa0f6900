"""JSON of the form ``{item: {worker: label}}``, or with the workers outermost."""

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._files import Record, Source, is_filled, records_table
from .._labels import MAX_CLASSES
from .._names import usual_column, usual_names
from ._base import (
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_cells,
    item_ids,
    item_names,
    kept_cells,
    own_names,
    pick_questions,
    worker_ids,
)
from ._guess import SAMPLE_ROWS, has_equal_sums, varying
from ._readings import AS_COUNTS

OUTER_KEY, INNER_KEY = "@outer", "@inner"
_LABEL = "label"
# The one key of an object that only wraps the answers.
_WRAPPERS = (
    "data",
    "annotations",
    "answers",
    "labels",
    "votes",
    "responses",
    "results",
)


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record an answer. A list in place of the inner object is anonymous."""
    entries = [entry for record in records for entry in record.items()]
    if len(entries) == 1 and entries[0][0] in _WRAPPERS:
        wrapped = entries[0][1]
        if isinstance(wrapped, dict) and (found := flatten([wrapped], source)):
            return found
    has_shared_keys = len({outer for outer, _ in entries}) < len(entries)
    is_nested = all(isinstance(v, dict | list) or v is None for _, v in entries)
    if has_shared_keys or not is_nested or not any(value for _, value in entries):
        return None
    flat = []
    for outer, inner in entries:
        if isinstance(inner, list):
            answers = [("", answer) for answer in inner]
        else:
            answers = list((inner or {}).items())
        for key, answer in answers or [("", None)]:
            fields = answer if isinstance(answer, dict) else {_LABEL: answer}
            flat.append({**fields, OUTER_KEY: outer, INNER_KEY: key})
    return flat


def inner_columns(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the answers with a row an outer key, and a column an inner one."""
    rows: dict[str, Record] = {}
    answers = zip(
        cells[OUTER_KEY], cells[INNER_KEY], cells.get(_LABEL, ()), strict=False
    )
    for outer, inner, answer in answers:
        rows.setdefault(outer, {"item": outer}).setdefault(inner, answer)
    return records_table(list(rows.values())).cells


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Refuse to guess which of the two keys is the item."""
    if OUTER_KEY in cells and columns.worker not in (OUTER_KEY, INNER_KEY):
        raise InputError(
            f"This JSON is an object of objects. Pass {arg('format', 'nested')} if its "
            f"outer keys are the items, and also {arg('worker', OUTER_KEY)} if they "
            f"are the workers; {AS_COUNTS}."
        )
    return OUTER_KEY in cells


def _warn_of_other_keys(cells: pd.DataFrame) -> None:
    """Warn of inner keys that are more likely fields or classes than workers."""
    keys = cells[INNER_KEY].head(SAMPLE_ROWS).unique()
    roles = ("label", "gold", "text", "note", "time")
    if fields := [key for role in roles for key in usual_names(keys, role)]:
        warn(f"Read as ids, though they are named like fields: {listed(fields)}.")
    elif _LABEL in cells and len(keys) <= MAX_CLASSES:
        table = inner_columns(cells.head(SAMPLE_ROWS)).drop(columns="item")
        if cells[_LABEL].nunique() > 2 and has_equal_sums(table):
            warn(f"Every item's answers have the same sum; {AS_COUNTS}.")


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read flattened answers; an answer that is an object holds several questions."""
    if OUTER_KEY not in cells:
        raise InputError(
            "This is not JSON of the form {item: {worker: label}}. "
            f"Leave {arg('format')} out."
        )
    is_turned = columns.worker == OUTER_KEY or list(columns.item) == [INNER_KEY]
    items = cells[INNER_KEY if is_turned else OUTER_KEY]
    names = [name for name in own_names(cells) if name not in (OUTER_KEY, INNER_KEY)]
    workers: pd.Series | None = cells[OUTER_KEY if is_turned else INNER_KEY]
    has_lists = not is_filled(cells[INNER_KEY]).any()
    if columns.worker not in (None, OUTER_KEY, INNER_KEY):
        workers = worker_ids(cells, columns)
    elif has_lists and is_turned:
        item = item_names(cells, columns.item, usual_column(names, "item") or "item")
        items, names = item_ids(cells, item), [n for n in names if n not in item]
    elif has_lists:
        # Each item has a list of answers, which may name their own workers.
        named = usual_column(names, "worker")
        if named is None and (ids := varying(cells, usual_names(names, "item"), items)):
            warn(
                f"The outer keys are read as the items. If {quoted(ids[0])} names "
                f"those, pass {arg('worker', OUTER_KEY)}."
            )
        workers = None if named is None else cells[named]
    names = [name for name in names if workers is None or name != workers.name]
    if not columns.every_question:
        names = usual_names(names, "label") or names
    _warn_of_other_keys(cells)
    kept = kept_cells(cells, columns, items, [])
    gold = gold_cells(cells, columns)
    return [
        Answers(
            answer_rows(kept, item=items, worker=workers, label=cells[name], gold=gold),
            None if name == _LABEL else name,
        )
        for name in pick_questions(cells, names, columns)
    ]


FORMAT = Format("nested", read, detect, flatten, is_platform=False)
