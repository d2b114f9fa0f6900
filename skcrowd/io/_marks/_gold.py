"""Read a gold sample of marks, and line it up with the workers' marks."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import pandas as pd

from ..._utils import about, counted, listed, warn
from ...exceptions import InputError
from .._cells import NoRowsError, as_text
from .._files._sources import Data
from .._formats._base import VoteTable
from .._item_texts import text_key
from .._names import has_columns
from .._open import PREFIXED, open_files
from .._reading import Request
from ._base import VALUES, Rows
from ._read import MarkFile
from ._rows import read_rows
from ._valid import valid_marks

_SHARED = ("item", "blank", "encoding", "missing", "label_map", "merge_labels")


def _match_by_text(rows: Rows, known: pd.DataFrame) -> None:
    """Give an export's items the ids of their texts, if it has numbered them anew."""
    if "text" not in rows.items or "text" not in known:
        return
    job, own = (table["text"].dropna().map(text_key) for table in (known, rows.items))
    by_text = {key: id for id, key in job.drop_duplicates(keep=False).items()}
    ids = {
        item: by_text.get(key)
        for item, key in own.items()
        if job.get(as_text(item), None if key in by_text else key) != key
    }
    if strays := [item for item in ids if ids[item] is None]:
        raise InputError(
            f"The items {listed(strays, 3)} have other texts in this job. Pass the "
            "answers to its own items."
        )
    if ids:
        warn(f"Matched by text, as the ids differ: {counted(len(ids), 'item')}.")
        rows.marks["item"] = rows.marks["item"].map(lambda item: ids.get(item, item))
        rows.items = rows.items.rename(index=ids)


def _gold_item(table: VoteTable, own: Sequence[str], ids: Collection[str]) -> list[str]:
    """Return the columns of the gold's items: our own "item", or else the job's."""
    ours = table.optional("data.item", "item")
    has_own = own and all(has_columns(table.names, name, *PREFIXED) for name in own)
    if has_own and (ours is None or not ours.isin(ids).any()):
        return [*own]
    return [] if ours is None else ["item"]


def read_gold_marks(
    path: Data,
    found: MarkFile,
    drop_invalid: bool = False,
    prepare: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
) -> tuple[pd.DataFrame, list[object]]:
    """Return the right marks of a sample, and the items that were left blank.

    The source is in any format of marks, and needs no workers. ``prepare`` may change
    each file's cells first. An item with no marks has a row with no values. It
    was left blank unless a table says "none", or an export holds an empty annotation.
    If no item has an answer, both results are empty.
    """
    if isinstance(path, pd.Series):
        path = path.rename("gold").rename_axis("item").reset_index()
    nothing = found.marks[:0].drop(columns="worker"), list[object]()
    options = found._options
    request = Request.of(
        {name: getattr(options, name) for name in _SHARED},
        drop_invalid=drop_invalid,
        label=found.question or options.label,
        kind=found.kind,
        is_gold=True,
    )
    try:
        opened = open_files(path, request)
    except NoRowsError:
        return nothing
    if prepare is not None and not opened.transform(prepare):
        return nothing
    ids = {as_text(item): item for item in found.item_data.index.tolist()}
    item = _gold_item(opened.table(request), options.item, ids)
    with about(opened.name):
        rows = read_rows(opened, replace(request, item=item))[0]
        marks = rows.marks
        known = found.item_data.rename(index=as_text)
        if rows.format != "long":  # A table's text may be each span's own.
            _match_by_text(rows, known)
        own = rows.items.index
        rows.items = known.reindex(map(as_text, own)).set_axis(own)
        labels = found.marks.get("label", ())
        gold = valid_marks(rows, request, labels).drop(columns="worker")
        answered = set(gold["item"])
        if found.kind != "text":
            is_none = marks.get("says_none", True) & (marks["problem"] == "")
            is_none &= marks[VALUES[found.kind]].isna().all(axis=1)
            answered.update(marks["item"][is_none])
        # What is left of an answer with an invalid mark is not the expert's answer.
        answered -= {*marks["item"][marks["problem"] != ""]}
        if not answered:
            return nothing
        checked = marks["item"].tolist()
        if item == ["item"]:  # Each of our tasks was to be done, so it is blank if not.
            checked += rows.items.index.tolist()
        checked = list(dict.fromkeys(checked))
        if strays := [item for item in checked if as_text(item) not in ids]:
            raise InputError(
                f"The items {listed(strays, 3)} are not among the job's, such as "
                f"{listed(ids, 3)}. Check the ids."
            )
    if (lost := +rows.dropped) and drop_invalid:
        tally = listed(f"{why}: {n}" for why, n in lost.items())
        warn(f"{opened.name}: Left out: {tally}.")
    gold = pd.DataFrame({"item": checked}).merge(gold, how="left")
    blank = [ids[as_text(item)] for item in checked if item not in answered]
    return gold.assign(item=gold["item"].map(as_text).map(ids)), blank
