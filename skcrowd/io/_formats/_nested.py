"""JSON of the form ``{item: {worker: label}}``, or with the workers outermost."""

import pandas as pd

from ..._utils import arg
from ...exceptions import InputError
from .._files import Record, Source, is_filled
from .._names import usual_column, usual_names
from ._base import (
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_cells,
    kept_cells,
    own_names,
    pick_questions,
    worker_ids,
)

_OUTER, _INNER, _LABEL = "@outer", "@inner", "label"


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record an answer. A list in place of the inner object is anonymous."""
    entries = [entry for record in records for entry in record.items()]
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
            flat.append({**fields, _OUTER: outer, _INNER: key})
    return flat


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Refuse to guess which of the two keys is the item."""
    if _OUTER in cells and columns.worker not in (_OUTER, _INNER):
        raise InputError(
            f"This JSON is an object of objects. Pass {arg('format', 'nested')} if its "
            f"outer keys are the items, and also {arg('worker', _OUTER)} if they are "
            "the workers."
        )
    return _OUTER in cells


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read flattened answers; an answer that is an object holds several questions."""
    if _OUTER not in cells:
        raise InputError(
            "This is not JSON of the form {item: {worker: label}}. "
            f"Leave {arg('format')} out."
        )
    is_turned = columns.worker == _OUTER or list(columns.item) == [_INNER]
    items = cells[_INNER if is_turned else _OUTER]
    names = [name for name in own_names(cells) if name not in (_OUTER, _INNER)]
    workers: pd.Series | None = cells[_OUTER if is_turned else _INNER]
    if columns.worker not in (None, _OUTER, _INNER):
        workers = worker_ids(cells, columns)
    elif not is_filled(cells[_INNER]).any():
        # Each item has a list of answers, which may name their own workers.
        named = usual_column(names, "worker")
        workers = None if named is None else cells[named]
    names = [name for name in names if workers is None or name != workers.name]
    if not columns.every_question:
        names = usual_names(names, "label") or names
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
