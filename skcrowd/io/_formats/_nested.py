"""JSON of the form ``{item: {worker: label}}``, or with the workers outermost."""

import re

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import is_filled
from .._files._sources import Source
from .._json import Record, records_table
from .._labels import MAX_CLASSES
from .._names import find_column, usual_names
from .._profile import SAMPLE_ROWS, Profile
from ._base import Answers, Format, VoteTable
from ._readings import AS_COUNTS

OUTER_KEY, INNER_KEY = "@outer", "@inner"
_LABEL = "label"
# The one key of an object that only wraps the answers.
_WRAPPER = "data|annotations|answers|labels|votes|responses|results"


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record an answer. A list in place of the inner object is anonymous."""
    entries = [entry for record in records for entry in record.items()]
    if len(entries) == 1 and re.fullmatch(_WRAPPER, entries[0][0]):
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
    answers = cells[OUTER_KEY], cells[INNER_KEY], cells.get(_LABEL, ())
    for outer, inner, answer in zip(*answers, strict=False):
        rows.setdefault(outer, {"item": outer}).setdefault(inner, answer)
    return records_table(list(rows.values())).cells


def detect(table: VoteTable) -> bool:
    """Refuse to guess which of the two keys is the item."""
    if OUTER_KEY in table and table.asked.worker not in (OUTER_KEY, INNER_KEY):
        has_counts = _LABEL in table and table.are_whole([_LABEL])
        raise InputError(
            f"This JSON is an object of objects. Pass {arg('format', 'nested')} if its "
            f"outer keys are the items, and also {arg('worker', OUTER_KEY)} if they "
            f"are the workers{f'; {AS_COUNTS}' * has_counts}."
        )
    return OUTER_KEY in table


def _warn_of_other_keys(cells: pd.DataFrame) -> None:
    """Warn of inner keys that are more likely fields or classes than workers."""
    keys = cells[INNER_KEY].head(SAMPLE_ROWS).unique()
    roles = ("label", "gold", "text", "note", "time")
    if fields := [key for role in roles for key in usual_names(keys, role)]:
        warn(f"Read as ids, though they are named like fields: {listed(fields)}.")
    elif _LABEL in cells and len(keys) <= MAX_CLASSES:
        counts = Profile(inner_columns(cells.head(SAMPLE_ROWS)).drop(columns="item"))
        if cells[_LABEL].nunique() > 2 and counts.has_equal_sums(counts):
            warn(f"Every item's answers have the same sum; {AS_COUNTS}.")


def read(table: VoteTable) -> list[Answers]:
    """Read flattened answers; an answer that is an object holds several questions."""
    cells, asked = table.cells, table.asked
    if OUTER_KEY not in cells:
        raise InputError(
            "This is not JSON of the form {item: {worker: label}}. "
            f"Leave {arg('format')} out."
        )
    is_turned = asked.worker == OUTER_KEY or list(asked.item) == [INNER_KEY]
    items = cells[INNER_KEY if is_turned else OUTER_KEY]
    names = [name for name in table.names if name not in (OUTER_KEY, INNER_KEY)]
    workers: pd.Series | None = cells[OUTER_KEY if is_turned else INNER_KEY]
    has_lists = not is_filled(cells[INNER_KEY]).any()
    if asked.worker not in (None, OUTER_KEY, INNER_KEY):
        workers = table.workers()
    elif has_lists and is_turned:
        item = table.item_names(find_column(names, "item") or "item")
        items, names = table.ids(item), [n for n in names if n not in item]
    elif has_lists:
        # Each item has a list of answers, which may name their own workers.
        named = find_column(names, "worker")
        ids = table.varying(usual_names(names, "item"), items)
        if named is None and ids:
            warn(
                f"The outer keys are read as the items. If {quoted(ids[0])} names "
                f"those, pass {arg('worker', OUTER_KEY)}."
            )
        workers = cells.get(named)
    names = [name for name in names if workers is None or name != workers.name]
    if not asked.every_question:
        usual = usual_names(names, "label")
        names = [name for name in usual if not table[name].is_prose] or names
    _warn_of_other_keys(cells)
    rows = table.rows(items, [], worker=workers)
    return [
        Answers(rows.assign(label=cells[name]), None if name == _LABEL else name)
        for name in table.questions(names)
    ]


NESTED = Format("nested", read, detect, flatten, is_platform=False)
