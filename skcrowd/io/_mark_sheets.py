"""Read the right spans, boxes or text from a sheet or a labelling tool's export."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from .._utils import arg, counted, listed, quoted, warn
from ..exceptions import InputError
from ._cells import NoRowsError, as_text, is_filled
from ._files import Data, read_table, source_of
from ._marks import MarkFile, read_gold_marks
from ._marks._base import VALUES
from ._messages import about
from ._names import Hints
from ._reading import Reading
from ._sheets import CHECKED, FINGERPRINT, is_edited, is_review_sheet, is_ticked
from ._write import without_apostrophe

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".parquet")


def _is_table(sheet: object) -> bool:
    if isinstance(sheet, str | os.PathLike):
        return Path(sheet).suffix.lower() in _TABLE_SUFFIXES
    return hasattr(sheet, "columns")


def _locate(words: str, text: str, item: str) -> tuple[int, int]:
    """Return the one place where some words stand; whole words match first."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    places = [*re.finditer(rf"(?<!\w){pattern}(?!\w)", text)]
    places = places or [*re.finditer(pattern, text)]
    if len(places) != 1:
        starts = ", ".join(f"{place.start()} to {place.end()}" for place in places[:5])
        fix = f"Give 'start' and 'end': {starts}" if places else "Copy them exactly"
        raise InputError(
            f"The words {quoted(words)} stand {counted(len(places), 'time')} in item "
            f"{quoted(item)}. {fix}."
        )
    return places[0].span()


def _with_offsets(cells: pd.DataFrame, file: MarkFile) -> pd.DataFrame:
    """Find the spans that are given by their words alone."""
    texts = {
        as_text(item): text for item, text in file.item_data["text"].dropna().items()
    }
    cells, differing = cells.astype(object), []
    for row, item, start, end, words in cells[
        ["item", "start", "end", "words"]
    ].itertuples():
        if not (words := words.strip()) or item not in texts:
            continue
        if start.isdecimal() and end.isdecimal():
            if texts[item][int(start) : int(end)].split() != words.split():
                differing.append(words)
        elif end == "" and start.casefold() in ("", "none"):
            is_none = words.casefold() == "none" and not cells.loc[row].get("label")
            offsets = ("none", "") if is_none else _locate(words, texts[item], item)
            cells.loc[row, ["start", "end"]] = [*map(str, offsets)]
    if differing:
        warn(
            f"'start' and 'end' do not cover the words {listed(differing, 3)}, and the "
            "numbers count. To go by the words, empty those two cells."
        )
    return cells.drop(columns="words")


def _answered_rows(cells: pd.DataFrame, file: MarkFile, role: str) -> pd.DataFrame:
    """Keep what a person has answered, in the columns of a table of marks."""
    if "item" not in cells:  # laid out as the workers' file is
        return cells
    # A row that is added below an item's may well leave the id out.
    items = without_apostrophe(cells["item"])
    cells = cells.assign(item=items.where(is_filled(items)).ffill().fillna(""))
    if is_review_sheet(cells):
        cells = cells[is_edited(cells) | is_ticked(cells)]
        unread = [CHECKED, FINGERPRINT, "kept_text", *["text"] * (file.kind != "text")]
        cells = cells.drop(columns=unread, errors="ignore").apply(without_apostrophe)
    if {"start", "end", "words"} <= {*cells} and "text" in file.item_data:
        cells = _with_offsets(cells, file)
    return cells


def read_mark_answers(
    sheet: Data, file: MarkFile, role: str, reading: Reading
) -> tuple[pd.DataFrame, list[object]]:
    """Return the right marks of the answered items, and the items left blank.

    An item with no marks has a row with no coordinates.
    """
    name = "series" if isinstance(sheet, pd.Series) else source_of(sheet).name
    names = ["item", *VALUES[file.kind], *file.marks.filter(["label"])]
    marks, blank = pd.DataFrame(columns=names), list[object]()
    if _is_table(sheet):
        try:
            cells = read_table(sheet, Hints(names), reading.encoding).cells
        except NoRowsError:
            cells = marks
        with about(name):
            sheet = cells if cells.empty else _answered_rows(cells, file, role)
    if not getattr(sheet, "empty", False):
        marks, blank = read_gold_marks(sheet, file, reading.drop_invalid)
    marks = marks[~marks["item"].isin(blank)]
    is_seen = marks["item"].isin(file.seen["item"])
    if n_unseen := marks["item"][~is_seen].nunique():
        warn(f"{name}: left out {counted(n_unseen, 'item')} that no worker saw.")
    marks = marks[is_seen]
    if marks.empty and role != "corrections":
        raise InputError(
            f"{name}: No item that a worker saw has an answer. Fill in the sheet of "
            f"{arg(role)}."
        )
    has_marks = marks[VALUES[file.kind]].notna().any(axis=None)
    if "label" in file.marks and "label" not in marks and has_marks:
        raise InputError(f"{name}: The marks need a 'label', as the workers' have.")
    if blank and role != "gold":
        nothing = "a dash" if file.kind == "text" else "'none'"
        warn(
            f"{name}: {counted(len(blank), 'item')} with no answer stayed unchecked "
            f"({listed(blank, 3)}). For one with no {file.kind}, write {nothing}."
        )
    return marks.reindex(columns=names).replace({None: np.nan}), blank
