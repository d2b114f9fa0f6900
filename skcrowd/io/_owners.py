"""Tell whose work each file is, where a worker is a file, a folder or a sheet."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import pandas as pd

from .._utils import arg, listed
from ..exceptions import InputError
from ._comparison_columns import SIDES, USUAL, find_pair
from ._files._sources import plain_parts
from ._files._tagged import FORMAT
from ._formats import FORMATS, mark_format
from ._formats._base import FILE_NAME, VoteTable
from ._marks._table import layout_of
from ._names import name_key, usual_names

_STRAY_REPEATS = 0.05  # the share of items that may stand twice by accident
_ANSWER_KEY = re.compile(
    r"(?i)gold(en)?(?![a-z])|truth|answer.?key|adjudicat|final|consensus|majority"
)


def _unit_columns(table: VoteTable) -> list[str]:
    """Return the columns that say what a row is about; none if no item is named."""
    asked = table.asked
    item = (
        table.likely_item() or table.found([asked.prompt or "", *USUAL["prompt"]])[:1]
    )
    others = [*usual_names(table, "question"), *table.found([asked.system or ""])]
    others += table.found(["text"]) if FORMAT in table else []  # Names may repeat.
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


def _overlap(rows: pd.Series | pd.DataFrame, files: pd.Series) -> bool:
    """Tell whether more than a few of any file's rows stand in another file too."""
    is_repeated = rows.duplicated(keep=False).groupby(files.to_numpy())
    return bool(is_repeated.mean().max() > _STRAY_REPEATS)


def _grouped(units: pd.DataFrame, by_name: bool) -> dict[str, str]:
    """Name files by the part of their paths that makes the fewest workers of them.

    No worker may answer an item in two files, and workers with several files must
    name them alike, or have a file for each item. Only ``by_name`` may files of one
    name in several folders be one worker's.
    """
    files = units["file"].unique()
    parts = [*map(plain_parts, files)]
    found, depth = [dict(zip(files, files, strict=True))], min(map(len, parts))
    for level in [*range(depth - 1), *[-1] * by_name]:
        names = {file: own[level] for file, own in zip(files, parts, strict=True)}
        rests = {
            re.sub(rf"(?<![^\W_]){re.escape(own[level])}(?![^\W_])", "", "/".join(own))
            for own in parts
        }
        n_owners = len({*names.values()})
        is_regular = len(files) in (n_owners, len(units)) or len(rests) < len(files)
        owned = units.assign(file=units["file"].map(names))
        if n_owners > 1 and is_regular and not _overlap(owned, units["file"]):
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
        columns = [t[name] for t in tables for name in usual_names(t, "label")[:1]]
        words = [
            x for c in columns if not c.is_free_text for x in c.labels if x.isalpha()
        ]
        if len({*words}) == len(words) > len(tables):  # Each is another question.
            return {}
    units = pd.concat(
        pd.DataFrame({"file": t.cells[FILE_NAME], "unit": t.ids(_unit_columns(t))})
        for t in tables
    ).drop_duplicates()
    if not _overlap(units["unit"], units["file"]):  # They are batches.
        return {}
    owners = _grouped(units, asked.worker is None or asked.in_batches)
    names = {*owners.values()}
    if asked.worker is not None:
        return owners if len(names) < len(owners) or asked.in_batches else {}
    found = {
        n: {m[0].lower() for m in _ANSWER_KEY.finditer(PurePath(n).name)} for n in names
    }
    shared = set.intersection(*found.values())  # as in ann_final and bob_final
    if keys := sorted(name for name in names if found[name] - shared):
        raise InputError(
            f"{listed(keys)} may hold the right answers. Read only the workers' files "
            f"or sheets. If it is a worker's too, pass {arg('worker', FILE_NAME)}."
        )
    return owners


def with_earlier_names(
    tables: Sequence[VoteTable], owners: dict[str, str]
) -> dict[str, str]:
    """Name a batch's files as a project's workers, where their paths have those names.

    A new file that stands alone goes by its whole path, as its name may be anyone's.
    """
    asked = tables[0].asked
    is_unnamed = FORMAT in tables[0] and "worker" not in tables[0]
    if not (owners or asked.worker or is_unnamed):
        return {}
    names = {}
    for path in {path for table in tables for path in table.cells[FILE_NAME].unique()}:
        whole = str(PurePath(path).parent) if path.lower().endswith(".ann") else path
        earlier = (
            n
            for n in [whole, *plain_parts(path)[::-1]]
            if n in (asked.earlier_workers or ())
        )
        names[path] = next(earlier, owners.get(path, whole))
    return names
