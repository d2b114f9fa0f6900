"""A plain table with a row for each mark."""

import re
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import is_filled, matches
from .._formats._base import FILE_NAME, VoteTable, reason_in, unknown_item
from .._ids import joined_ids
from .._item_texts import text_key
from .._names import find_column, name_key, named_column
from .._values import blanked, read_numbers, usual_mark
from .._write import without_apostrophe
from ._base import VALUES, Rows
from ._offsets import spanned_columns


class Layout(NamedTuple):
    """The columns that hold a mark's coordinates."""

    kind: str
    names: list[str]
    has_size: bool = False  # a width and a height, for the second corner
    is_centred: bool = False  # a centre, for the first


LAYOUTS = [
    Layout("boxes", ["x0", "y0", "x1", "y1"]),
    Layout("boxes", ["x1", "y1", "x2", "y2"]),
    Layout("boxes", ["xmin", "ymin", "xmax", "ymax"]),
    Layout("boxes", ["left", "top", "right", "bottom"]),
    Layout("boxes", ["left", "top", "width", "height"], True),
    Layout("boxes", ["x", "y", "width", "height"], True),
    Layout("boxes", ["x", "y", "w", "h"], True),
    Layout("boxes", ["xtl", "ytl", "xbr", "ybr"]),
    Layout("boxes", ["xmin", "ymin", "width", "height"], True),
    Layout("boxes", ["x_center", "y_center", "width", "height"], True, True),
    Layout("boxes", ["center_x", "center_y", "width", "height"], True, True),
    Layout("boxes", ["cx", "cy", "w", "h"], True, True),
    Layout("spans", ["start", "end"]),
    Layout("spans", ["begin", "end"]),
    Layout("spans", ["start", "stop"]),
    Layout("spans", ["onset", "offset"]),
]
# The words that may stand before or after each of a layout's names.
_AFFIXES = {
    "boxes": ["", "bbox", "box"],
    "spans": [
        *["", "offset", "char", "token", "word", "span", "entity", "index", "idx"],
        *["pos", "position", "frame", "ms", "sec", "seconds", "time"],
    ],
}
TEXT_NAMES = ["transcript", "transcription", "translation", "caption", "text"]
_ANSWER_NAMES = [*TEXT_NAMES[:-1], "answer", "response", "output", "text", "label"]
_LABEL_NAMES = ["label", "tag", "class", "category", "entity_type", "type"]
_SOURCE_NAMES = ["source", "file_name", "image", "audio", "file", "url"]
_SPANNED = ["text", "sentence", "document"]
_OTHER_UNIT = re.compile("token|word|frame|ms|sec|time|onset")  # than characters
_SIDES = {"width": ("x0", "x1"), "height": ("y0", "y1")}
_NONE = r"(?i:none|nothing|-)"  # in place of a mark


def layout_of(names: Iterable[str], kind: str | None = None) -> Layout | None:
    """Return the columns of coordinates, as the table spells them."""
    by_key = {name_key(name): name for name in reversed([*names])}
    for layout in (each for each in LAYOUTS if kind in (None, each.kind)):
        for affix, form in product(_AFFIXES[layout.kind], ["{0}{1}", "{1}{0}"]):
            keys = [name_key(form.format(name, affix)) for name in layout.names]
            if all(key in by_key for key in keys):
                return layout._replace(names=[by_key[key] for key in keys])
    return None


def id_table(
    table: VoteTable, taken: Iterable[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """Return each row's item and worker as text, and the columns that are left."""
    cells, asked = table.cells, table.asked
    names = [name for name in table if name not in taken]
    worker = find_column(names, "worker", asked.worker)
    item = [named_column(names, name, "item") for name in asked.item]
    names = [name for name in names if name not in (worker, FILE_NAME)]
    if not (item := item or [*filter(None, [find_column(names, "item")])]):
        raise unknown_item(names)
    ids = {"item": joined_ids([without_apostrophe(cells[name]) for name in item])}
    if worker and asked.is_gold:
        if cells[worker].groupby(ids["item"]).nunique().max() > 1:
            raise InputError(
                "Several workers answer one item. Gold has one answer each."
            )
    elif worker:
        ids["worker"] = cells[worker]
    return pd.DataFrame(ids), [name for name in names if name not in item]


def text_column_of(table: VoteTable) -> str | None:
    """Return the column of written answers."""
    asked = table.asked
    if asked.is_gold:
        return find_column(
            table, "", usual=["gold", "truth", *asked.label, *_ANSWER_NAMES]
        )
    if asked.label:
        return named_column(table, asked.label[0], "label")
    return find_column(table, "", usual=_ANSWER_NAMES)


def _numbers(cells: pd.DataFrame, names: list[str], items: pd.Series) -> pd.DataFrame:
    mark, columns = usual_mark(cells[names]) or ".", {}
    for name in names:
        column = blanked(cells[name].str.strip()).set_axis(items)
        columns[name] = read_numbers(column, mark).numbers
    return pd.DataFrame(columns)


def _read_coordinates(
    cells: pd.DataFrame, layout: Layout, items: pd.Series
) -> pd.DataFrame:
    values = _numbers(cells, layout.names, items).to_numpy(copy=True)
    written = pd.concat([cells[name] for name in layout.names], ignore_index=True)
    dotted = written[written.str.contains(".", regex=False)]
    if len(dotted) and matches(dotted, r"[1-9]\d{0,2}\.\d{3}").all():
        warn(
            f"Coordinates such as {quoted(dotted.iloc[0])} are read as decimals. If "
            "the point marks thousands, remove it."
        )
    is_blank = np.isnan(values)
    is_partial = is_blank.any(axis=1) & ~is_blank.all(axis=1)
    problems = np.where(is_partial, "A coordinate is missing", "")
    if layout.is_centred:
        values[:, :2] -= values[:, 2:] / 2
    if layout.has_size:
        values[:, 2:] += values[:, :2]
    angle = find_column(cells, "", usual=["rotation", "angle"])
    if angle and layout.kind == "boxes":
        is_rotated = _numbers(cells, [angle], items)[angle].fillna(0) % 360 != 0
        problems = np.where(is_rotated, "A box is rotated", problems)
    if shape := find_column(cells, "", usual=["polygon", "points", "segmentation"]):
        is_polygon = is_blank.all(axis=1) & ~cells[shape].isin(["", "[]"]).to_numpy()
        problems = np.where(is_polygon, "A polygon is no box", problems)
    columns = dict(zip(VALUES[layout.kind], values.T, strict=True))
    return pd.DataFrame(columns).assign(problem=problems)


def _spanned_text(
    cells: pd.DataFrame, ids: pd.Series, marks: pd.DataFrame
) -> str | None:
    """Return the column of the items' text, and not that of each span's own."""
    if (name := find_column(cells, "", usual=_SPANNED)) is None:
        # A column that all items share is an instruction, and one of times is no text.
        names = [n for n in cells if cells[n].nunique() > 1 or ids.nunique() == 1]
        names = [
            n
            for n in names
            if cells[n].head(100).str.contains("[^-+:.,/TZ\\d\\s]").any()
        ]
        for name in spanned_columns(cells[names], marks)[:1]:
            warn(
                f"Column {quoted(name)} is read as the text that the spans point into."
            )
        return name
    if spanned_columns(cells[[name]], marks):
        return name
    given = cells[name].where(is_filled(cells[name]))
    keys = given.map({text: text_key(text) for text in given.dropna().unique()})
    lengths = cells[name].str.len().to_numpy(float)
    is_whole = (lengths >= marks["end"]) & (lengths > marks["end"] - marks["start"])
    return (
        name if is_whole.any() and keys.groupby(ids).nunique().median() <= 1 else None
    )


def _item_data(
    cells: pd.DataFrame, ids: pd.Series, marks: pd.DataFrame, kind: str
) -> pd.DataFrame:
    """Return the columns that describe the items."""
    items = pd.DataFrame(index=cells.index)
    usual = [*_SOURCE_NAMES, "text"] if kind == "text" else _SOURCE_NAMES
    if source := find_column(cells, "", usual=usual):
        items["source"] = cells[source].str.strip()
    if kind == "spans" and (text := _spanned_text(cells, ids, marks)):
        items["text"] = without_apostrophe(cells[text])
    for side, (low, high) in _SIDES.items() if kind == "boxes" else ():
        if size := find_column(cells, "", usual=[f"image_{side}", side]):
            sizes = _numbers(cells, [size], ids)[size]
            is_boxes = abs(marks[high] - marks[low] - sizes) <= 1
            if name_key(size) != side or 2 * is_boxes.sum() <= marks[low].count():
                items[side] = sizes
    return items


def _label_column(table: VoteTable, names: list[str]) -> str | None:
    """Return the column of the marks' labels. A score, say, is none."""
    if table.asked.label and not table.asked.is_gold:
        return named_column(names, table.asked.label[0], "label")
    return find_column(names, "", usual=[*table.asked.label, *_LABEL_NAMES])


def table_rows(
    table: VoteTable, untrimmed: pd.DataFrame
) -> tuple[pd.DataFrame, Rows, list[str]]:
    """Return each row's ids, the spans, boxes or text, and the columns left over."""
    cells, kind = table.cells, table.asked.kind
    layout = layout_of(table, kind)
    if layout is None and kind in ("spans", "boxes"):
        raise InputError(
            f"A table of {kind} needs the columns {listed(VALUES[kind])}. Rename some "
            f"of: {listed(table.names, 40)}."
        )
    if layout is not None:
        ids, others = id_table(table, layout.names)
        kind, label = layout.kind, _label_column(table, others)
        is_none = {n: matches(cells[n], _NONE) for n in (*layout.names, label) if n}
        cells = cells.assign(**{n: cells[n].mask(is_none[n], "") for n in layout.names})
        marks = _read_coordinates(cells, layout, ids["item"])
        marks["says_none"] = np.any(list(is_none.values()), axis=0)
        marks["label"] = without_apostrophe(cells[label]) if label else ""
        taken = [*layout.names, label]
    elif label := text_column_of(table):
        ids, others = id_table(table, [label])
        texts = without_apostrophe(cells[label])
        texts = texts.astype(object).where(is_filled(texts), None)
        marks = pd.DataFrame({"text": texts, "label": "", "problem": ""})
        kind, taken = "text", [label]
    else:
        raise InputError(
            "Found no columns of spans ('start', 'end'), boxes ('x0', 'y0', 'x1', "
            f"'y1') or text. Pass {arg('label')} to name a column of text."
        )
    if status := find_column(others, "", usual=["status", "assignment_status"]):
        ids["reason"] = reason_in(cells[status])
    data = untrimmed[[name for name in table.names if name not in taken]]
    items = _item_data(data, ids["item"], marks, kind)
    if "text" in items and _OTHER_UNIT.search(name_key(str(taken[0]))):
        items["source"] = items.get("source", items.pop("text"))
    left = [name for name in others if name not in taken]
    return ids.assign(label=""), Rows(kind, marks, items), left
