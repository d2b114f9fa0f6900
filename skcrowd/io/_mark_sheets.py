"""Read the right spans, boxes or text from a sheet or a labelling tool's export."""

import re
from functools import partial

import pandas as pd

from .._utils import about, arg, counted, listed, quoted, warn
from ..exceptions import InputError
from ._cells import as_text, is_filled
from ._files._sources import Data
from ._marks._base import VALUES
from ._marks._gold import read_gold_marks
from ._marks._read import MarkFile
from ._reading import Reading
from ._sheets import (
    CHECKED,
    FINGERPRINT,
    is_edited,
    is_review_sheet,
    is_ticked,
    written_offsets,
)
from ._write import without_apostrophe

Offsets = tuple[int, int]


def _locate(words: str, text: str, near: Offsets | None) -> Offsets:
    """Return the one place where some words stand, or the one that overlaps `near`."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    whole = [found.span() for found in re.finditer(rf"(?<!\w){pattern}(?!\w)", text)]
    places = whole or [found.span() for found in re.finditer(pattern, text)]
    if near is not None:
        places = [p for p in places if p[0] < near[1] and near[0] < p[1]] or places
    if len(places) != 1:
        shown = ", ".join(f"{start} to {end}" for start, end in places[:5])
        fix = f"Give 'start' and 'end': {shown}" if places else "Copy them exactly"
        raise InputError(
            f"{quoted(words)} stands {counted(len(places), 'time')} in the text. {fix}."
        )
    return places[0]


def _meant_offsets(
    words: str, text: str, typed: Offsets | None, written: Offsets | None
) -> Offsets:
    """Go by the words or by the offsets, whichever a person has changed."""
    if typed is None:
        return _locate(words, text, written)
    if text[slice(*typed)].split() == words.split():
        return typed
    if typed == written:
        return _locate(words, text, written)
    if written is not None and text[slice(*written)].split() == words.split():
        return typed
    raise InputError(
        f"{typed[0]} to {typed[1]} covers {quoted(text[slice(*typed)])}, but 'words' "
        f"is {quoted(words)}. Empty the cells that are wrong."
    )


def _with_offsets(cells: pd.DataFrame, file: MarkFile) -> pd.DataFrame:
    """Give the spans whose words were typed or changed the offsets of those words."""
    known = file.item_data["text"].dropna()
    texts = {as_text(item): text for item, text in known.items()}
    cells = cells.astype(object)
    for (row, cell), written in zip(
        cells.to_dict("index").items(), written_offsets(cells), strict=True
    ):
        words, item = cell["words"], cell["item"]
        typed = [cell[name].removesuffix(".0") for name in ("start", "end")]
        has_offsets = all(map(str.isdecimal, typed))
        has_none = typed[0].casefold() in ("", "none") and not typed[1]
        if not words or item not in texts or not (has_offsets or has_none):
            continue
        if (
            has_none
            and words.casefold() == "none"
            and cell.get("label", "") in ("", words)
        ):
            cells.loc[row, "start"] = "none"
            continue
        offsets = (int(typed[0]), int(typed[1])) if has_offsets else None
        with about(f"item {quoted(item)}"):
            offsets = _meant_offsets(words, texts[item], offsets, written)
        cells.loc[row, ["start", "end"]] = [*map(str, offsets)]
    return cells.drop(columns="words").astype("str")


def _answered_rows(cells: pd.DataFrame, file: MarkFile) -> pd.DataFrame:
    """Keep what a person has answered in our sheet, as a table of marks."""
    if "item" not in cells:  # It is laid out as the workers' file is.
        return cells
    cells = cells.apply(without_apostrophe)
    if file.kind != "text":  # A row that is added below an item's may lack the id.
        items = cells["item"].where(is_filled(cells["item"]))
        cells = cells.assign(item=items.ffill().fillna(""))
    if is_review_sheet(cells):
        is_answered = is_edited(cells) | is_ticked(cells)
        if is_answered.any() and not is_answered.all():
            untouched = cells["item"][~is_answered].unique()
            warn(
                f"Still unchecked, with no change and no x under {CHECKED!r}: "
                f"{counted(len(untouched), 'item')} ({listed(untouched, 3)})."
            )
        cells = cells[is_answered].reset_index(drop=True)
    if {"start", "end", "words"} <= {*cells} and "text" in file.item_data:
        cells = _with_offsets(cells, file)
    return cells.drop(columns=[CHECKED, FINGERPRINT, "kept_text"], errors="ignore")


def read_mark_answers(
    sheet: Data, file: MarkFile, role: str, reading: Reading
) -> tuple[pd.DataFrame, list[object]]:
    """Return the right marks of the answered items, and the items left blank.

    An item with no marks has a row with no coordinates.
    """
    prepare = partial(_answered_rows, file=file)
    marks, blank = read_gold_marks(sheet, file, reading.drop_invalid, prepare)
    marks = marks[~marks["item"].isin(blank)]
    is_seen = marks["item"].isin(file.seen["item"])
    if n_unseen := marks["item"][~is_seen].nunique():
        warn(f"Left out {counted(n_unseen, 'item')} of {arg(role)} that no worker saw.")
    marks = marks[is_seen]
    if marks.empty and role != "corrections":
        raise InputError(
            f"{arg(role)} has no answer for any item that a worker saw. Fill it in."
        )
    has_marks = marks[VALUES[file.kind]].notna().any(axis=None)
    if "label" in file.marks and "label" not in marks and has_marks:
        raise InputError(
            f"The marks of {arg(role)} need a 'label', as the workers' have."
        )
    if blank and role != "gold":
        nothing = "a dash" if file.kind == "text" else "'none'"
        warn(
            f"Still unchecked, with no answer in {arg(role)}: "
            f"{counted(len(blank), 'item')} ({listed(blank, 3)}). For an item with no "
            f"{file.kind}, write {nothing}."
        )
    names = ["item", *VALUES[file.kind], *file.marks.filter(["label"])]
    return marks.reindex(columns=names), blank
