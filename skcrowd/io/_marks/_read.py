"""Read spans, boxes or text, check them, and line a gold sample up with them."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._utils import about, arg, check_option, counted, listed, quoted, warn
from ...exceptions import InputError
from .._cells import NoRowsError, as_text, constant, is_filled
from .._clean import clean_answers
from .._files._sources import Data
from .._formats import FORMATS, mark_format
from .._formats._base import FILE_NAME, NO_WORKER, Request, VoteTable
from .._formats._doccano import UNMARKED
from .._formats._marks import NOT_ANNOTATED
from .._job import PREFIXED, Opened, open_files, stack
from .._names import has_columns
from ._annotations import annotation_rows
from ._base import ITEM_DATA, VALUES, Options, Rows
from ._table import HEADER, id_table, table_rows


@dataclass(frozen=True, eq=False)
class MarkFile:
    """What :func:`read_marks` found.

    Attributes
    ----------
    kind : {"spans", "boxes", "text"}
        What the workers gave.
    marks : data frame
        A row for each mark, in the columns that the kind's aggregator takes.
    seen : data frame
        Each ``item`` and ``worker`` that was shown it, whether they marked it or not.
    item_data : data frame
        Indexed by item, with what the file has of the ``text`` that spans point into,
        the ``source`` (such as a file's name), and an image's ``width`` and ``height``.
    dropped : dict of str to int
        How many rows or annotations were left out, by reason.
    format : str
        The format that was read.
    question : str or None
        The question that was read, where the file names it.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.io import read_marks
    >>> table = pd.DataFrame({"item": [7], "worker": "a", "start": 0, "end": 5})
    >>> read_marks(table).kind
    'spans'
    """

    kind: str
    marks: pd.DataFrame = field(repr=False)
    seen: pd.DataFrame = field(repr=False)
    item_data: pd.DataFrame = field(repr=False)
    dropped: dict[str, int]
    format: str
    question: str | None
    _options: Options = field(repr=False)


@dataclass
class _Clean:
    """A source's marks, with parsed ids, of the answers that count."""

    rows: Rows  # whose marks now have an item and a worker
    format: str
    item_data: pd.DataFrame  # for every item that is listed
    shown: pd.DataFrame  # the pairs of a table of who saw what
    dropped: Counter[str]


def _table(opened: Opened, request: Request) -> tuple[VoteTable, str]:
    """Return the files' rows as one table, and the format that they share."""
    formats = {request.format}
    if request.format == "auto":
        found = (mark_format(VoteTable(file.cells, request)) for file in opened.files)
        formats = {format.name if format else "long" for format in found}
    readable = ["long", *(name for name in FORMATS if FORMATS[name].marks)]
    if others := formats.difference(readable):
        raise InputError(
            f"{arg('format')} is {listed(others)}, and spans, boxes and text are read "
            f"from {listed(readable)}."
        )
    are_alike = len({frozenset(file.cells) for file in opened.files}) == 1
    if len(formats) > 1 or (formats == {"long"} and not are_alike):
        raise InputError(
            "The files differ in their format or their columns. Give them the same."
        )
    return opened.table(request, named=formats != {"long"}), formats.pop()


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


def _cleaned(opened: Opened, request: Request, shown: pd.DataFrame | None) -> _Clean:
    """Read a table or an export. The ids in ``shown`` are parsed along with its own."""
    table, format = _table(opened, request)
    if reader := FORMATS[format].marks:
        found = reader.read(
            table.having(worker=NO_WORKER) if request.is_gold else table
        )
        answers = found.rows
    else:
        answers, rows = table_rows(table, opened.untrimmed())
    if request.is_gold:
        answers["worker"] = constant("gold", len(answers))
    _check_ids(answers)
    both = [answers.filter(["item", "worker", "label", "reason", "record", "time"])]
    clean = clean_answers(stack(both if shown is None else [*both, shown]), ())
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
    ids = pd.DataFrame({"item": clean.items, "worker": clean.workers})

    def pairs(places: Any) -> pd.DataFrame:
        return pd.DataFrame({role: np.asarray(ids[role].array[places]) for role in ids})

    rows.marks = pairs(marks.index.to_numpy()).join(marks.reset_index(drop=True))
    item_data = _item_data(rows.items, clean.items[is_own])
    return _Clean(
        rows, format, item_data, pairs(~is_own), opened.dropped + clean.dropped
    )


def _item_data(data: pd.DataFrame, items: pd.Categorical) -> pd.DataFrame:
    """Return a row for each item, and refuse an id that stands for several texts."""
    data = data.filter(ITEM_DATA)
    known = data.where(data != "").groupby(items, observed=False)
    if "text" in data and (is_shared := known["text"].nunique() > 1).any():
        raise InputError(
            f"The item {quoted(is_shared.idxmax())} has several texts, so its spans "
            f"cannot be compared. Pass {arg('item')} with what tells them apart."
        )
    index = pd.Index(np.asarray(items.categories), name="item")
    return known.first().dropna(axis=1, how="all").set_axis(index)


def _from_utf_16(text: str, offset: float) -> int:
    return len(
        text.encode("utf-16-le")[: 2 * int(offset)].decode("utf-16-le", "ignore")
    )


def _fits(text: str, quote: str, start: float, end: float) -> bool:
    """Tell whether a span lies in the text and, where its own is given, covers that."""
    if end > len(text) or not quote:
        return end <= len(text)
    # Label Studio spells out the line breaks in a span's text.
    pair = text[int(start) : int(end)], quote
    covered, given = (part.replace("\\n", "\n").replace("\r", "") for part in pair)
    return covered == given


def _check_offsets(marks: pd.DataFrame, texts: dict[object, str]) -> None:
    """Mend offsets that count an emoji as two, and warn of those that miss the text."""
    quotes = marks["quote"] if "quote" in marks else [""] * len(marks)
    spans = zip(marks["item"], marks["start"], marks["end"], quotes, strict=True)
    mended, strays = {}, []
    for row, (item, start, end, quote) in enumerate(spans):
        if (text := texts.get(item)) is None or not 0 <= start < end <= 2**53:
            continue
        if _fits(text, quote, start, end):
            continue
        offsets = _from_utf_16(text, start), _from_utf_16(text, end)
        if quote and _fits(text, quote, *offsets):
            mended[row] = offsets
        else:
            strays.append(item)
    if mended:
        marks.loc[list(mended), ["start", "end"]] = list(mended.values())
        warn(f"Moved {counted(len(mended), 'span')} that counted an emoji as two.")
    if strays:
        warn(
            f"The offsets of {counted(len(strays), 'span')} do not fit the text, "
            f"first in item {quoted(strays[0])}. Check that the text is what was shown."
        )


def _valid(clean: _Clean, drop_invalid: bool, items: pd.DataFrame) -> pd.DataFrame:
    """Return the valid marks, and refuse or tally the others."""
    marks, kind = clean.rows.marks, clean.rows.kind
    is_mark = marks[VALUES[kind]].notna().any(axis=1)
    checks = {}
    if kind == "spans":
        _check_offsets(
            marks, items["text"].dropna().to_dict() if "text" in items else {}
        )
        checks["A span ends before it starts"] = marks["end"] < marks["start"]
        checks["A span is empty"] = marks["end"] == marks["start"]
        checks["A span starts before 0"] = marks["start"] < 0
    elif kind == "boxes":
        is_flat = (marks["x1"] <= marks["x0"]) | (marks["y1"] <= marks["y0"])
        checks["A box has no area"] = is_flat
    else:
        clean.dropped["no text"] += int((~is_mark).sum())
    if kind != "text":
        checks["A coordinate is too large"] = marks[VALUES[kind]].max(axis=1) > 2**53
    is_labelled = is_filled(marks["label"])
    if (is_labelled & is_mark).any():
        checks["A mark has no label"] = is_mark & ~is_labelled
    problems = marks["problem"]
    for problem, is_bad in checks.items():
        problems = problems.mask((problems == "") & is_bad, problem)
    invalid = problems[problems != ""]
    if len(invalid) and not drop_invalid:
        first, n = marks.loc[invalid.index[0]], int((invalid == invalid.iloc[0]).sum())
        cells = first[["item", "worker", *VALUES[kind]]].dropna()
        where = ", ".join(f"{name} {quoted(as_text(v))}" for name, v in cells.items())
        raise InputError(
            f"{invalid.iloc[0]} ({counted(n, 'time')}, first at {where}). Correct such "
            f"marks, or pass {arg('drop_invalid')} to leave them out."
        )
    clean.dropped.update(problem[0].lower() + problem[1:] for problem in invalid)
    names = ["item", "worker", *VALUES[kind]]
    names += ["label"] if (is_labelled & is_mark).any() else []
    marks = marks.loc[is_mark & (problems == ""), names].reset_index(drop=True)
    if kind == "spans" and (marks[VALUES[kind]] % 1 == 0).all(axis=None):
        marks = marks.astype(dict.fromkeys(VALUES[kind], "int64"))
    return marks


def _merged_labels(labels: pd.Series, known: Sequence[str] = ()) -> pd.Series:
    """Spell labels that differ only in case as is known, or as most are spelled."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    for label in [*known, *sorted(counts, key=lambda label: (-counts[label], label))]:
        usual.setdefault(label.casefold(), label)
    names = {label: usual[label.casefold()] for label in counts}
    if changed := [label for label in names if names[label] != label]:
        warn(f"Merged with labels that differ only in case: {listed(changed)}.")
    return labels.map(names).astype(object)


def _read_seen(seen: Data, request: Request) -> pd.DataFrame:
    request = replace(request, sheet=None, exclude=())
    opened = open_files(seen, request)
    table = opened.table(request)
    if {"item", "worker"} <= {*table}:
        table = table.having(item=["item"], worker="worker")
    with about(opened.name):
        _check_ids(pairs := id_table(table)[0])
        if (pairs == "").any(axis=None):
            raise InputError("Each row must name an item and a worker.")
    return pairs


def marks_in(
    opened: Opened,
    request: Request,
    seen: Data | None,
    drop_invalid: bool,
    merge_labels: bool,
) -> MarkFile:
    """Return the spans, boxes or text in a job's tables."""
    shown = None if seen is None else _read_seen(seen, request)
    with about(opened.name):
        clean = _cleaned(opened, request, shown)
        rows, item_data = clean.rows, clean.item_data
        if rows.kind == "spans" and (rows.marks["start"] % 1).any():  # seconds of sound
            item_data = item_data.drop(columns="text", errors="ignore")
        marks, dropped = _valid(clean, drop_invalid, item_data), dict(+clean.dropped)
        if marks.empty:
            tally = "".join(f" Dropped: {n:,} ({why})." for why, n in dropped.items())
            raise InputError(f"Found no {rows.kind}.{tally}")
    if "label" in marks and merge_labels:
        marks["label"] = _merged_labels(marks["label"])
    pairs = (marks if rows.kind == "text" else rows.marks)[["item", "worker"]]
    if seen is not None:
        if pairs.merge(clean.shown).empty:
            raise InputError(
                f"No row of {arg('seen')} has an item and a worker of {opened.name}. "
                "Check that it spells the ids alike."
            )
        pairs = pd.concat([pairs, clean.shown])
    pairs = pairs.drop_duplicates().sort_values(["item", "worker"], ignore_index=True)
    label = next(iter(request.labels), None)
    options = Options(request.item, label, request.blank, request.encoding)
    read = dropped, clean.format, rows.question, options
    return MarkFile(rows.kind, marks, pairs, item_data, *read)


def read_marks(
    path: Data | Sequence[Data],
    *,
    kind: str | None = None,
    format: str = "auto",
    item: str | Sequence[str] | None = None,
    worker: str | None = None,
    label: str | None = None,
    seen: Data | None = None,
    blank: str = "missing",
    drop_invalid: bool = False,
    merge_labels: bool = True,
    encoding: str | None = None,
    sheet: str | None = None,
) -> MarkFile:
    """Read spans, boxes or text from a table or a platform's export.

    Read more in :ref:`marks`.

    Parameters
    ----------
    path : path, list of paths or data frame
        As in :func:`read_votes`.
    kind : {"spans", "boxes", "text"}, optional
        What to read, where there is a choice.
    format : {"auto", "long", "label_studio", "prodigy", "doccano"}, default="auto"
        "long" is a table with a row for each mark.
    item, worker : str, optional
        As in :func:`read_votes`.
    label : str, optional
        An export's question. In a table, the column of the labels or of the text.
    seen : path or data frame, optional
        A table of the items and workers that they were shown to. In the marks' own
        table, a row with no coordinates says the same.
    blank : {"missing", "no"}, default="missing"
        Whether a Doccano example with no mark was not seen, or has nothing to mark.
    drop_invalid : bool, default=False
        Count reversed spans, rotated boxes, polygons and the like in ``dropped``,
        instead of refusing the file.
    merge_labels : bool, default=True
        Whether labels that differ only in case are one.
    encoding, sheet : str, optional
        As in :func:`read_votes`.

    Returns
    -------
    MarkFile
        The marks, who saw what, and a tally of what was dropped.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.io import read_marks
    >>> table = pd.DataFrame(
    ...     {"Image": "a.png", "Rater": [1, 2], "x": [5, 6], "y": 5, "w": 10, "h": 20}
    ... )
    >>> read_marks(table).marks
        item  worker   x0   y0    x1    y1
    0  a.png       1  5.0  5.0  15.0  25.0
    1  a.png       2  6.0  5.0  16.0  25.0
    """
    if kind is not None:
        check_option("kind", kind, VALUES)
    check_option("blank", blank, ["missing", "no"])
    request = Request(
        item=[item] if isinstance(item, str) else list(item or ()),
        worker=worker,
        labels=[] if label is None else [label],
        kind=kind,
        blank=blank,
        other_names=HEADER,
        format=format,
        encoding=encoding,
        sheet=sheet,
    )
    return marks_in(
        open_files(path, request), request, seen, drop_invalid, merge_labels
    )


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
    request = Request(
        labels=[*filter(None, [found.question or options.label])],
        kind=found.kind,
        blank=options.blank,
        is_gold=True,
        other_names=[*options.item, *HEADER],
        encoding=options.encoding,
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
        clean = _cleaned(opened, replace(request, item=item), None)
        marks, items = clean.rows.marks, clean.item_data
        if clean.format == "long":  # Its text may be each span's own.
            known = found.item_data.rename(index=as_text)
            items = known.reindex(map(as_text, items.index)).set_axis(items.index)
        gold = _valid(clean, drop_invalid, items).drop(columns="worker")
        answered = set(gold["item"])
        if found.kind != "text":
            is_none = marks.get("says_none", True) & (marks["problem"] == "")
            is_none &= marks[VALUES[found.kind]].isna().all(axis=1)
            answered.update(marks["item"][is_none])
        if not answered:
            return nothing
        checked = marks["item"].tolist()
        if item == ["item"]:  # Each of our tasks was to be done, so it is blank if not.
            checked += items.index.tolist()
        checked = list(dict.fromkeys(checked))
        if strays := [item for item in checked if as_text(item) not in ids]:
            raise InputError(
                f"The items {listed(strays, 3)} are not among the job's, such as "
                f"{listed(ids, 3)}. Check the ids."
            )
    if "label" in gold and "label" in found.marks:
        gold["label"] = _merged_labels(gold["label"], found.marks["label"].unique())
    if (lost := +clean.dropped) and drop_invalid:
        tally = listed(f"{why}: {n}" for why, n in lost.items())
        warn(f"{opened.name}: Left out: {tally}.")
    gold = pd.DataFrame({"item": checked}).merge(gold, how="left")
    blank = [ids[as_text(item)] for item in checked if item not in answered]
    return gold.assign(item=gold["item"].map(as_text).map(ids)), blank
