"""Read the right spans, boxes or text from a sheet or a labelling tool's export."""

import re
from collections.abc import Collection
from functools import partial

import pandas as pd

from .._utils import about, arg, counted, listed, quoted, warn
from ..exceptions import InputError
from ._cells import as_text, is_filled
from ._files._sources import Data
from ._files._tagged import MARKS
from ._ids import respelled
from ._item_texts import check_sheet_texts
from ._marks._base import VALUES
from ._marks._gold import read_gold_marks
from ._marks._offsets import Offsets
from ._marks._read import MarkFile
from ._reading import Reading
from ._sheets import (
    ANSWER_COLUMNS,
    CHECKED,
    FINGERPRINT,
    SIGNATURE,
    TYPED,
    changes,
    is_review_sheet,
    is_sorted_apart,
    is_ticked,
    is_unsure,
    warn_of_slight_changes,
    written_offsets,
)
from ._write import without_apostrophe

_NONE = re.compile(r"\bnone\b", re.IGNORECASE)
# A table of our scores that has this share of the marked items is an earlier output.
_NEARLY_ALL = 0.9


def _opening(text: str) -> str:
    """Return a text's first letters and digits, which no spreadsheet cuts or alters."""
    return re.sub("[^a-z1-9]", "", text.lower())[:100]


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


def _with_offsets(cells: pd.DataFrame, texts: dict[str, str]) -> pd.DataFrame:
    """Give the spans whose words were typed or changed the offsets of those words."""
    cells, rows = cells.astype(object), cells.to_dict("index").items()
    for (row, cell), written in zip(rows, written_offsets(cells), strict=True):
        if (text := texts.get(cell["item"])) is None:
            continue
        start, end = (cell[name].removesuffix(".0") for name in ("start", "end"))
        typed = (
            (int(start), int(end)) if start.isdecimal() and end.isdecimal() else None
        )
        shown = cell.get("text", "") if "words" in cell else ""
        with about(f"item {quoted(cell['item'])}"):
            if shown and _opening(shown) != _opening(text):
                raise InputError("Its text is not the job's. Pass this job's sheet.")
            if cell.get("words") and (typed or not start + end):
                typed = _meant_offsets(cell["words"], text, typed, written)
                cells.loc[row, ["start", "end"]] = [*map(str, typed)]
            # An offset may count an emoji as two, which the reader mends.
            if typed and typed[1] > len(text.encode("utf-16-le", "replace")) // 2:
                raise InputError(
                    f"A span ends at {typed[1]}, and the text at {len(text)}."
                )
    return cells.drop(columns="words", errors="ignore").astype("str")


def _with_none(
    cells: pd.DataFrame, file: MarkFile, texts: dict[str, str]
) -> pd.DataFrame:
    """Empty the rows in which someone wrote "none", in whichever of their cells."""
    if not {*VALUES[file.kind]} <= {*cells} or cells.empty:
        return cells
    names = [name for name in (*VALUES[file.kind], "words", "label") if name in cells]
    says_none = cells[names].apply(lambda column: column.str.casefold() == "none")
    if "label" in names and "none" in {*map(str.casefold, file.marks.get("label", ()))}:
        says_none["label"] = False
    if "words" in names:  # The word may also be what is marked.
        has_word = cells["item"].map(lambda i: bool(_NONE.search(texts.get(i, ""))))
        says_none["words"] &= ~has_word.astype(bool)
    cells, rows = cells.copy(), says_none.any(axis=1)
    cells.loc[rows, names] = ["none", *[""] * (len(names) - 1)]
    return cells


def _reviewed_rows(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the items of a review sheet that a person has edited or confirmed."""
    found, is_confirmed = changes(cells), is_ticked(cells)
    tick = f"put an x under {CHECKED!r}"
    # In a sorted sheet, deleting the unread rows cuts marks from items nobody read.
    cut = cells["item"][found.shortened & ~is_confirmed].unique()
    if len(cut) and is_sorted_apart(cells):
        raise InputError(
            f"The sheet was sorted, and rows of the items {listed(cut, 3)} are gone. "
            f"If those marks were wrong, {tick}. If nobody read them, put them back."
        )
    is_answered = found.edited | is_confirmed
    warn_of_slight_changes(cells, found.touched & ~is_answered, tick)
    if is_answered.any() and len(unread := cells["item"][~is_answered].unique()):
        warn(
            f"A sheet gives no answer for {counted(len(unread), 'item')} with no "
            f"change and no x under {CHECKED!r} ({listed(unread, 3)})."
        )
    return cells[is_answered].reset_index(drop=True)


def _refuse_own_output(cells: pd.DataFrame, file: MarkFile) -> None:
    """Refuse the tasks and the labels that we wrote, which nobody has checked."""
    if {name for name in cells if name[:1] != "@"} == {"data", "predictions"}:
        raise InputError(
            "These are tasks for Label Studio. Pass the export of their annotations."
        )
    # Our JSON has these keys, and a labelling tool's export has others too.
    is_ours = {*cells} - {"ties"} == {"id", "text", "label", "entities"}
    is_ours |= cells.get(MARKS, pd.Series([""])).str.contains('"score": "').any()
    if is_ours and len(cells) >= file.seen["item"].nunique():
        raise InputError(
            "These are skcrowd's own labels, which cannot certify themselves. Pass "
            "the labelling tool's export of the items that an expert has checked."
        )
    if not {"item", "score"} <= {*cells} or {*TYPED} & {*cells}:
        return
    n_marking = file.marks.groupby("item")["worker"].nunique()
    n_seeing = file.seen.groupby("item").size()[n_marking.index]
    marked = {*map(as_text, n_marking.index[2 * n_marking > n_seeing])}
    has_scores = (pd.to_numeric(cells["score"], errors="coerce") < 1).any()
    if has_scores and len(marked & {*cells["item"]}) > _NEARLY_ALL * len(marked):
        raise InputError(
            "These are skcrowd's own labels, which cannot certify themselves. Keep "
            "only the items that an expert has checked, and delete the column 'score'."
        )


def _answered_texts(cells: pd.DataFrame) -> pd.DataFrame:
    """Return a review sheet's answers, with any in a column that someone added."""
    for name in cells.filter(ANSWER_COLUMNS):
        is_typed = is_filled(cells[name])
        cells["text"] = cells["text"].mask(is_typed, cells[name])
        cells[CHECKED] = cells[CHECKED].mask(is_typed, "x")
    cells = cells.filter(["item", "text", CHECKED, FINGERPRINT])
    return _reviewed_rows(cells)[["item", "text"]]


def _without_unsure(
    cells: pd.DataFrame, file: MarkFile, unusable: dict[str, str]
) -> pd.DataFrame:
    """Drop the items with "unsure" where no label or text can stand, and note them."""
    places = [] if file.kind == "text" else VALUES[file.kind]
    known = {*map(str.casefold, file.marks.get("label", ()))}
    for name, column in cells.filter([*places, "words", "label", CHECKED]).items():
        rows = is_unsure(column)
        if name == "label":
            rows = rows & ~column.str.casefold().isin(known)
        elif name == "words":  # It may be what is marked, if it comes with a label.
            rows = rows & cells.filter([*places, "label"]).eq("").all(axis=1)
        unusable.update(zip(cells["item"][rows], column[rows], strict=True))
    return cells[~cells["item"].isin(unusable)].reset_index(drop=True)


def _answered_rows(
    cells: pd.DataFrame, file: MarkFile, unusable: dict[str, str]
) -> pd.DataFrame:
    """Keep what a person has answered in our sheet, as a table of marks."""
    _refuse_own_output(cells, file)
    if "item" not in cells:  # It is laid out as the workers' file is.
        return cells
    cells = cells.apply(without_apostrophe)
    cells["item"] = respelled(
        cells["item"], map(as_text, file.item_data.index.tolist())
    )
    sources = file.item_data.filter(["source"]).rename(index=as_text)
    # In our own labels, that column may say who gave the answer.
    shown = cells.mask(cells.isin(["votes", "gold", "known", "correction"]))
    check_sheet_texts(shown, sources.reindex(cells["item"]))
    if is_review := is_review_sheet(cells):
        if absent := [name for name in VALUES[file.kind] if name not in cells]:
            raise InputError(
                f"This is no review sheet of {file.kind}: it lacks {listed(absent)}."
            )
        if CHECKED not in cells:
            cells[CHECKED] = ""
    if file.kind == "text":
        cells = _without_unsure(cells, file, unusable)
        return _answered_texts(cells) if is_review else cells
    # A row that is added below an item's may lack the id.
    cells["item"] = cells["item"].where(is_filled(cells["item"])).ffill().fillna("")
    cells = _without_unsure(cells, file, unusable)
    cells = _reviewed_rows(cells) if is_review else cells
    known = file.item_data.get("text", pd.Series()).dropna()
    texts = {as_text(item): text for item, text in known.items()}
    cells = _with_none(cells, file, texts)
    if {"start", "end"} <= {*cells} and texts:
        cells = _with_offsets(cells, texts)
    return cells.drop(columns=[CHECKED, FINGERPRINT, SIGNATURE], errors="ignore")


def _unknown_answers(
    marks: pd.DataFrame, file: MarkFile, new_labels: Collection[str]
) -> dict[str, str]:
    """Return, by item, a label that no worker gave, or "unsure" in place of a text."""
    if file.kind == "text":
        typed = marks[is_unsure(marks["text"].astype("str"))][["item", "text"]]
        heard = {
            *zip(file.marks["item"], file.marks["text"].map(_opening), strict=True)
        }
        return {
            as_text(item): text
            for item, text in typed.itertuples(index=False)
            if not _opening(text) or (item, _opening(text)) not in heard
        }
    if "label" not in file.marks or "label" not in marks:
        return {}
    known = {*map(str.casefold, [*file.marks["label"].unique(), *new_labels])}
    typed = marks[["item", "label"]].dropna().itertuples(index=False)
    return {as_text(i): label for i, label in typed if label.casefold() not in known}


def read_mark_answers(
    sheet: Data,
    file: MarkFile,
    role: str,
    reading: Reading,
    new_labels: Collection[str],
) -> tuple[pd.DataFrame, list[object], dict[str, str]]:
    """Return the right marks, the items left blank, and unusable answers by item.

    An item with no marks has a row with no coordinates.
    """
    unusable: dict[str, str] = {}
    prepare = partial(_answered_rows, file=file, unusable=unusable)
    marks, blank = read_gold_marks(sheet, file, reading.drop_invalid, prepare)
    marks = marks[~marks["item"].isin(blank)]
    is_seen = marks["item"].isin(file.seen["item"])
    if n_unseen := marks["item"][~is_seen].nunique():
        warn(f"Left out {counted(n_unseen, 'item')} of {arg(role)} that no worker saw.")
    marks = marks[is_seen]
    if marks.empty and not unusable and role != "corrections":
        raise InputError(
            f"{arg(role)} has no answer for any item that a worker saw. Fill it in."
        )
    has_marks = marks[VALUES[file.kind]].notna().any(axis=None)
    if "label" in file.marks and "label" not in marks and has_marks:
        raise InputError(
            f"The marks of {arg(role)} need a 'label', as the workers' have."
        )
    if blank:
        nothing = "a dash" if file.kind == "text" else "'none'"
        warn(
            f"Still unchecked, with no answer in {arg(role)}: "
            f"{counted(len(blank), 'item')} ({listed(blank, 3)}). For an item with no "
            f"{file.kind}, write {nothing}."
        )
    names = ["item", *VALUES[file.kind], *file.marks.filter(["label"])]
    unusable |= _unknown_answers(marks, file, new_labels)
    return marks.reindex(columns=names), blank, unusable
