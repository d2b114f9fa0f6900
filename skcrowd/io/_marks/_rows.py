"""From a table or an export to the marks of the answers that count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._utils import about, arg, counted, listed, quoted, warn
from ...exceptions import InputError
from .._cells import constant, is_filled
from .._clean import CleanAnswers, clean_answers
from .._files._sources import Data
from .._files._tagged import MARK_TABLE
from .._formats import FORMATS, mark_format
from .._formats._base import FILE_NAME, NO_WORKER, VoteTable
from .._formats._doccano import UNMARKED
from .._formats._marks import NOT_ANNOTATED
from .._item_texts import check_item_texts, text_key
from .._open import Opened, open_files, stack
from .._reading import Request
from ._annotations import annotation_rows
from ._base import ITEM_DATA, SIZE, VALUES, Rows
from ._table import id_table, table_rows


def _table(opened: Opened, request: Request) -> tuple[VoteTable, str]:
    """Return the files' rows as one table, and the format that they share."""
    formats = {request.format}
    if request.format == "auto":
        found = (mark_format(table) for _, table in opened.apart(request))
        formats = {format.name if format else "long" for format in found}
    readable = ["long", *(name for name in FORMATS if FORMATS[name].marks)]
    if others := formats.difference(readable):
        raise InputError(
            f"{arg('format')} is {listed(others)}, and spans, boxes and text are read "
            f"from {listed(readable)}. {MARK_TABLE}"
        )
    if len(formats) > 1 or (formats == {"long"} and not opened.are_alike):
        raise InputError(
            "The files differ in their format or their columns. Give them the same."
        )
    named = formats != {"long"} or len(opened.files) > 1
    return opened.table(request, named=named), formats.pop()


def _check_ids(answers: pd.DataFrame) -> None:
    if "worker" not in answers:
        raise InputError(
            f"Cannot tell which column holds the worker. Pass {arg('worker')} with its "
            f"name or, for a file to each worker, {arg('worker', FILE_NAME)}."
        )
    is_answer = answers.get("reason", pd.Series("", answers.index)) == ""
    for role in ("item", "worker"):
        if is_answer.any() and not is_filled(answers[role]).any():
            raise InputError(f"No row names its {role}. Pass {arg(role)}.")


def _warn_of_annotations(dropped: Counter[str]) -> None:
    if n_repeats := dropped["repeated annotation"]:
        warn(
            f"Kept the last where a worker annotated an item again "
            f"({counted(n_repeats, 'time')}). If each file is another worker's, pass "
            f"{arg('worker', FILE_NAME)}."
        )
    if dropped[UNMARKED]:
        warn(
            "Doccano lists every example for every member, so one with no mark was "
            "taken as not seen. If it means that there is nothing to mark, pass "
            f"{arg('blank', 'no')}."
        )


def _ids(clean: CleanAnswers, rows: np.ndarray) -> pd.DataFrame:
    assert clean.workers is not None
    ids = {"item": clean.items[rows], "worker": clean.workers[rows]}
    return pd.DataFrame({role: np.asarray(ids[role]) for role in ids})


def read_rows(
    opened: Opened, request: Request, shown: Sequence[pd.DataFrame] = ()
) -> tuple[Rows, pd.DataFrame]:
    """Return the marks, and the pairs in tables of who was ``shown`` what.

    The ids of both are parsed together, so that they are of one type.
    """
    table, format = _table(opened, request)
    if request.control_column and format != "label_studio":
        raise InputError(f"Among marks, {arg('gold')} is for Label Studio's exports.")
    if reader := FORMATS[format].marks:
        table = table.having(worker=NO_WORKER) if request.is_gold else table
        found = reader.read(table)
        answers, data = found.rows, found.data
    else:
        answers, rows, others = table_rows(table, opened.untrimmed())
        data = {name: name for name in others}
    if request.is_gold:
        answers["worker"] = constant("gold", len(answers))
    _check_ids(answers)
    if FILE_NAME in table.cells:
        worded = table.texts([*data.values()], answers["item"])
        texts = {name: table.cells[data[name]] for name in data if data[name] in worded}
        answers["file"] = table.cells[FILE_NAME]
        check_item_texts(answers, texts, given=request.item)
    own = answers.filter(["item", "worker", "label", "reason", "record", "time"])
    clean = clean_answers(stack([own, *shown]))
    del clean.dropped[NOT_ANNOTATED]
    is_counted, is_own = clean.is_counted, np.arange(len(clean.items)) < len(answers)
    if reader:
        clean.keep_latest(answers)
        _warn_of_annotations(clean.dropped)
        counting = answers["label"][is_counted[is_own]]
        rows = annotation_rows(
            found, counting, opened.untrimmed(), request, clean.dropped
        )
    marks = rows.marks[is_counted[rows.marks.index]].astype({"problem": object})
    if rows.kind != "text":
        marks = marks.astype(dict.fromkeys(VALUES[rows.kind], float))
    for side in rows.items.filter(SIZE):
        given = rows.items[side].to_numpy(float)[marks.index]
        marks[side] = np.where(
            pd.notna(marks.get(side)), marks.get(side), given
        ).astype(float)
    if "text" in rows.items:
        marks["copy"] = rows.items["text"].to_numpy(object)[marks.index]
    rows.marks = _ids(clean, marks.index.to_numpy()).join(marks.reset_index(drop=True))
    rows.items = _item_data(rows.items, clean.items[is_own])
    rows.format, rows.dropped = format, opened.dropped + clean.dropped
    return rows, _ids(clean, ~is_own)


def _item_data(data: pd.DataFrame, items: pd.Categorical) -> pd.DataFrame:
    """Return a row for each item, and refuse an id that stands for several texts."""
    data = data.filter(ITEM_DATA)
    # Of copies that differ in their blanks, the longest is the least likely to be cut.
    lengths = data["text"].str.len() if "text" in data else np.zeros(len(data))
    order = np.argsort(-np.asarray(lengths), kind="stable")
    known = data.where(data != "").iloc[order].groupby(items[order], observed=False)
    if "text" in data and (is_shared := known["text"].nunique() > 1).any():
        for item, copies in known["text"].unique()[is_shared].items():
            if len({text_key(text) for text in copies if isinstance(text, str)}) > 1:
                raise InputError(
                    f"The item {quoted(item)} has several texts, so its spans cannot "
                    f"be compared. Make the ids unique, or add the text's column to "
                    f"{arg('item')}."
                )
    index = pd.Index(np.asarray(items.categories), name="item")
    return known.first().dropna(axis=1, how="all").set_axis(index)


def read_seen(seen: Data, request: Request) -> pd.DataFrame:
    """Return the item and the worker in each row of a table of who saw what."""
    request = replace(request, sheet=(), exclude=())
    opened = open_files(seen, request)
    table = opened.table(request)
    if {"item", "worker"} <= {*table}:
        table = table.having(item=["item"], worker="worker")
    with about(opened.name):
        _check_ids(pairs := id_table(table)[0])
        if (pairs == "").any(axis=None):
            raise InputError("Each row must name an item and a worker.")
    return pairs
