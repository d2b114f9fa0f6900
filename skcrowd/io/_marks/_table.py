"""A plain table with a row for each mark."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import constant, is_filled, matches
from .._formats import FILE_NAME
from .._ids import joined_ids
from .._names import find_column, matching, named_column
from .._values import blanked, read_numbers, usual_mark
from .._write import without_apostrophe
from ._base import VALUES, Options, Rows


class Layout(NamedTuple):
    """The columns that hold a mark's coordinates."""

    kind: str
    names: list[str]
    has_size: bool = False  # a width and a height, for the second corner


LAYOUTS = [
    Layout("boxes", ["x0", "y0", "x1", "y1"]),
    Layout("boxes", ["x1", "y1", "x2", "y2"]),
    Layout("boxes", ["xmin", "ymin", "xmax", "ymax"]),
    Layout("boxes", ["left", "top", "right", "bottom"]),
    Layout("boxes", ["left", "top", "width", "height"], True),
    Layout("boxes", ["x", "y", "width", "height"], True),
    Layout("boxes", ["x", "y", "w", "h"], True),
    Layout("spans", ["start", "end"]),
    Layout("spans", ["begin", "end"]),
    Layout("spans", ["start_offset", "end_offset"]),
    Layout("spans", ["start_char", "end_char"]),
]
TEXT_NAMES = ["transcript", "transcription", "translation", "caption", "text"]
_ANSWER_NAMES = [*TEXT_NAMES[:-1], "answer", "response", "output", "text", "label"]
_LABEL_NAMES = ["label", "tag", "class", "category", "entity_type", "type"]
_SOURCE_NAMES = ["source", "file_name", "image", "audio", "file", "url"]
_NONE = r"(?i:none|nothing|-)"  # in place of a mark


def layout_of(names: Iterable[str], kind: str | None = None) -> Layout | None:
    """Return the columns of coordinates, as the table spells them."""
    names = list(names)
    for layout in LAYOUTS:
        found = [matching(names, name) for name in layout.names]
        if all(found) and kind in (None, layout.kind):
            return layout._replace(names=[spellings[0] for spellings in found])
    return None


def id_columns(
    cells: pd.DataFrame, options: Options, taken: Iterable[str | None] = ()
) -> tuple[list[str], str | None]:
    """Return the columns of the item, and that of the worker."""
    taken = set(taken)
    names = [name for name in cells if name not in taken]
    worker = find_column(names, "worker", options.worker)
    item = [named_column(names, name, "item") for name in options.item]
    if not item:
        names = [name for name in names if name not in (worker, FILE_NAME)]
        if (usual := find_column(names, "item")) is None:
            raise InputError(
                f"Cannot tell which column holds the item. Pass {arg('item')} with "
                f"one of: {listed(names, 40)}."
            )
        item = [usual]
    return item, worker


def id_table(
    cells: pd.DataFrame, item: list[str], worker: str | None, options: Options
) -> pd.DataFrame:
    """Return each row's item and worker, as text."""
    if worker is None and not options.is_gold:
        raise InputError(
            f"Cannot tell which column holds the worker. Pass {arg('worker')} with its "
            f"name or, for a file to each worker, {arg('worker', FILE_NAME)}."
        )
    items = joined_ids([without_apostrophe(cells[name].str.strip()) for name in item])
    if options.is_gold and worker and cells[worker].groupby(items).nunique().max() > 1:
        raise InputError("Several workers answer one item. Gold has one answer each.")
    if options.is_gold and "score" in cells and "gold" not in cells:
        warn(
            f"{arg('gold')} has a column 'score', as our own output has. Is it checked?"
        )
    workers = constant("gold", len(cells)) if options.is_gold else cells[worker]
    return pd.DataFrame({"item": items, "worker": workers})


def text_column_of(cells: pd.DataFrame, options: Options) -> str | None:
    """Return the column of written answers."""
    if options.label is not None:
        return named_column(cells, options.label, "label")
    usual = ["gold", "truth"] * options.is_gold + _ANSWER_NAMES
    return find_column(cells, "", usual=usual)


def _numbers(cells: pd.DataFrame, names: list[str], items: pd.Series) -> pd.DataFrame:
    mark, columns = usual_mark(cells[names]) or ".", {}
    for name in names:
        column = blanked(cells[name]).set_axis(items)
        columns[name] = read_numbers(column, mark).numbers
    return pd.DataFrame(columns)


def _read_coordinates(
    cells: pd.DataFrame, layout: Layout, rows: pd.DataFrame
) -> pd.DataFrame:
    values = _numbers(cells, layout.names, rows["item"]).to_numpy(copy=True)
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
    if layout.has_size:
        values[:, 2:] += values[:, :2]
    angle = find_column(cells, "", usual=["rotation", "angle"])
    if angle and layout.kind == "boxes":
        is_rotated = _numbers(cells, [angle], rows["item"])[angle].fillna(0) % 360 != 0
        problems = np.where(is_rotated, "A box is rotated", problems)
    if shape := find_column(cells, "", usual=["polygon", "points", "segmentation"]):
        is_polygon = is_blank.all(axis=1) & ~cells[shape].isin(["", "[]"]).to_numpy()
        problems = np.where(is_polygon, "A polygon is no box", problems)
    columns = dict(zip(VALUES[layout.kind], values.T, strict=True))
    return rows.assign(problem=problems, **columns)


def _item_data(
    cells: pd.DataFrame, marks: pd.DataFrame, kind: str, taken: list[str]
) -> pd.DataFrame:
    """Return the columns that describe the items."""
    names = [name for name in cells if name not in (*taken, FILE_NAME)]
    items = marks[["item"]].copy()
    usual = _SOURCE_NAMES + ["text"] * (kind == "text")
    if source := find_column(names, "", usual=usual):
        items["source"] = cells[source]
    text = find_column(names, "", usual=["text", "sentence", "document"])
    if kind == "spans" and text:
        # It may as well be each span's own text, which differs within an item.
        given = cells[text].where(is_filled(cells[text].str.strip()))
        lengths = cells[text].str.len().to_numpy(float)
        is_whole = (lengths >= marks["end"]) & (lengths > marks["end"] - marks["start"])
        if is_whole.any() and given.groupby(marks["item"]).nunique().median() <= 1:
            items["text"] = without_apostrophe(cells[text])
    for side in ("width", "height") if kind == "boxes" else ():
        if size := find_column(names, "", usual=[f"image_{side}", side]):
            items[side] = _numbers(cells, [size], marks["item"])[size]
    return items


def table_rows(cells: pd.DataFrame, options: Options) -> Rows:
    """Read a table of spans, boxes or text."""
    layout = layout_of(cells, options.kind)
    if layout is None and options.kind in ("spans", "boxes"):
        raise InputError(
            f"A table of {options.kind} needs the columns "
            f"{listed(VALUES[options.kind])}. Rename some of: "
            f"{listed(cells.columns.drop(FILE_NAME), 40)}."
        )
    if layout is not None:
        item, worker = id_columns(cells, options, layout.names)
        others = [n for n in cells if n not in (*item, worker, *layout.names)]
        label = find_column(others, "label", options.label, _LABEL_NAMES) or ""
        if options.label is None and not matching(_LABEL_NAMES, label):
            label = ""  # A score, say, is no label of a mark.
        is_none = {n: matches(cells[n], _NONE) for n in (*layout.names, label) if n}
        cells = cells.assign(**{n: cells[n].mask(is_none[n], "") for n in layout.names})
        marks = _read_coordinates(cells, layout, id_table(cells, item, worker, options))
        marks["says_none"] = np.any(list(is_none.values()), axis=0)
        marks["label"] = without_apostrophe(cells[label]) if label else ""
        kind, taken = layout.kind, [*layout.names, label]
    else:
        if (label := text_column_of(cells, options) or "") == "":
            raise InputError(
                "Found no columns of spans ('start', 'end'), boxes ('x0', 'y0', 'x1', "
                f"'y1') or text. Pass {arg('label')} to name a column of text."
            )
        item, worker = id_columns(cells, options, [label])
        marks = id_table(cells, item, worker, options).assign(label="", problem="")
        texts = without_apostrophe(cells[label].str.strip())
        marks["text"] = texts.astype(object).where(is_filled(texts), None)
        kind, taken = "text", [label]
    status = find_column(cells, "", usual=["status", "assignment_status"])
    if status and cells[status].str.lower().eq("rejected").any():
        warn(f"Rows whose {status!r} is 'rejected' are read too. Remove them first.")
    return Rows(kind, "long", marks, _item_data(cells, marks, kind, taken))
