"""Tell whose work each file is, where a worker is a file, a folder or a sheet."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from ._comparison_columns import SIDES, USUAL, find_pair
from ._formats import FORMATS, mark_format
from ._formats._base import FILE_NAME, VoteTable
from ._marks._table import layout_of
from ._names import name_key, usual_names

_SUFFIX = re.compile(
    r"(?i)(\.(csv|tsv|txt|xlsx|parquet|jsonl?|conll|iob|bio|zip|gz))+$"
)
_STRAY_REPEATS = 0.05


def _unit_columns(table: VoteTable) -> list[str]:
    """Return the columns that say what a row is about; none if no item is named."""
    asked = table.asked
    item = (
        table.likely_item() or table.found([asked.prompt or "", *USUAL["prompt"]])[:1]
    )
    others = [*usual_names(table, "question"), *table.found([asked.system or ""])]
    return item and [*dict.fromkeys([*item, *others, *(find_pair(table, SIDES) or ())])]


def _lacks_workers(table: VoteTable) -> bool:
    """Tell whether a table could be one worker's answers, and does not name them."""
    named = [*usual_names(table, "worker"), *table.found(USUAL["worker"])]
    if any((table.cells[name] != "").any() for name in named) or table.raters:
        return False
    if format := mark_format(table):
        return format.may_lack_workers
    if any(f.is_platform and f.detect and f.detect(table) for f in FORMATS.values()):
        return False
    if layout_of(table):
        return True
    unit = _unit_columns(table)
    labels = table.asked.label or usual_names(table, "label") or find_pair(table, SIDES)
    is_wide = not labels and table.sharing_labels({*table.names} - {*unit, "worker"})
    return not is_wide and table.cells.duplicated(unit).mean() <= _STRAY_REPEATS


def _grouped(units: pd.DataFrame) -> dict[str, str]:
    """Name files by the part of their paths that makes the fewest workers of them.

    No worker may answer an item in two files, and workers with several files must
    name them alike, or have a file for each item.
    """
    files = units["file"].unique()
    parts = [[_SUFFIX.sub("", part) for part in PurePath(f).parts] for f in files]
    found, depth = [dict(zip(files, files, strict=True))], min(map(len, parts))
    for level in [*range(depth - 1), -1]:
        names = {file: own[level] for file, own in zip(files, parts, strict=True)}
        rests = {(*own[:level], *own[level:][1:]) for own in parts}
        n_owners = len({*names.values()})
        is_regular = len(files) in (n_owners, len(units)) or len(rests) < len(files)
        owned = units.assign(file=units["file"].map(names))
        if n_owners > 1 and is_regular and not owned.duplicated().any():
            found.insert(0, names)
    return min(found, key=lambda names: len({*names.values()}))


def owners_of(tables: Sequence[VoteTable]) -> dict[str, str]:
    """Return the worker of each file, unless the files' own names will do or cannot."""
    asked = tables[0].asked
    if not all(map(_unit_columns, tables)):
        return {}
    if asked.worker is None:
        layouts = {frozenset(map(name_key, table.names)) for table in tables}
        if len(layouts) > 1 or not all(map(_lacks_workers, tables)):
            return {}
    units = pd.concat(
        pd.DataFrame({"file": t.cells[FILE_NAME], "unit": t.ids(_unit_columns(t))})
        for t in tables
    ).drop_duplicates()
    if units["unit"].is_unique:  # They are batches.
        return {}
    owners = _grouped(units)
    names = {*owners.values()}
    if asked.worker is not None:
        return owners if len(names) < len(owners) else {}
    return {} if usual_names(names, "gold") or usual_names(names, "summary") else owners
