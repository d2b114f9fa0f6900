"""Read spans, boxes or text, check them, and line a gold sample up with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..._utils import arg, check_option, counted, listed, quoted, warn
from ...exceptions import InputError
from .._cells import as_text, is_filled, text_column
from .._files import Data
from .._ids import clean_ids, parse_ids
from .._messages import about
from ._annotations import annotation_rows
from ._base import ITEM_DATA, VALUES, Options, Rows
from ._sources import read_sources
from ._table import id_columns, id_table, table_rows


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


def names_of(names: str | Sequence[str] | None) -> list[str]:
    """Return no name, one or several as a list."""
    return [names] if isinstance(names, str) else list(names or ())


def _rows(data: Data | Sequence[Data], options: Options) -> tuple[str, Rows]:
    """Return a name for the source, and its rows with the ids tidied."""
    content = read_sources(data, options)
    with about(content.name):
        if content.format == "long":
            rows = table_rows(content.cells, options)
        else:
            rows = annotation_rows(content.annotations, content.format, options)
        rows.dropped.update(content.dropped)
        marks = rows.marks
        if rows.kind != "text":
            marks[VALUES[rows.kind]] = marks[VALUES[rows.kind]].astype(float)
        marks["problem"] = marks["problem"].astype(object)
        for table, role in (marks, "item"), (marks, "worker"), (rows.items, "item"):
            table[role] = _clean(table[role], role)
        for role in ("item", "worker"):
            has_id = is_filled(marks[role])
            if not has_id.any() and len(marks):
                raise InputError(f"No row names its {role}. Pass {arg(role)}.")
            rows.dropped[f"no {role}"] += int((~has_id).sum())
            marks = marks[has_id]
    return content.name, replace(rows, marks=marks.reset_index(drop=True))


def _clean(ids: pd.Series, role: str) -> np.ndarray:
    codes, distinct = pd.factorize(ids)
    cleaned = text_column(distinct)
    cleaned[is_filled(cleaned)] = clean_ids(cleaned[is_filled(cleaned)], role).array
    return cleaned.to_numpy(object)[codes]


def _item_data(items: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each item, and refuse an id that stands for several."""
    items = items[items["item"] != ""]
    names = [name for name in ITEM_DATA if name in items]
    known = items[names].where(items[names] != "").groupby(items["item"].to_numpy())
    if "text" in names and (is_shared := known["text"].nunique() > 1).any():
        raise InputError(
            f"The item {quoted(is_shared.idxmax())} has several texts, so its spans "
            f"cannot be compared. Pass {arg('item')} with what tells them apart."
        )
    return known.first().dropna(axis=1, how="all")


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


def _check_offsets(marks: pd.DataFrame, texts: dict[str, str]) -> None:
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


def _valid(rows: Rows, drop_invalid: bool, items: pd.DataFrame) -> pd.DataFrame:
    """Return the valid marks, and refuse or tally the others."""
    marks, kind = rows.marks, rows.kind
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
        rows.dropped["no text"] += int((~is_mark).sum())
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
    rows.dropped.update(problem[0].lower() + problem[1:] for problem in invalid)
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


def _parsed(texts: Sequence[str], role: str) -> dict[str, object]:
    """Return the id that each text spells: all integers, or else all text."""
    distinct = list(dict.fromkeys(texts))
    ids = parse_ids(text_column(distinct), np.ones(len(distinct), bool), role)
    return dict(zip(distinct, np.asarray(ids).tolist(), strict=True))


def _read_seen(seen: Data, options: Options) -> pd.DataFrame:
    content = read_sources(seen, replace(options, format="long", sheet=None))
    with about(content.name):
        if {"item", "worker"} <= set(content.cells):
            options = replace(options, item=["item"], worker="worker")
        pairs = id_table(content.cells, *id_columns(content.cells, options), options)
        if not (is_filled(pairs["item"]) & is_filled(pairs["worker"])).all():
            raise InputError("Each row must name an item and a worker.")
        return pd.DataFrame({role: _clean(pairs[role], role) for role in pairs})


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
    options = Options(
        kind, format, names_of(item), worker, label, blank, encoding, sheet
    )
    name, rows = _rows(path, options)
    with about(name):
        item_data = _item_data(rows.items)
        if rows.kind == "spans" and (rows.marks["start"] % 1).any():  # seconds of sound
            item_data = item_data.drop(columns="text", errors="ignore")
        marks = _valid(rows, drop_invalid, item_data)
        if marks.empty:
            tally = "".join(
                f" Dropped: {n:,} ({why})." for why, n in (+rows.dropped).items()
            )
            raise InputError(f"Found no {rows.kind}.{tally}")
    if "label" in marks and merge_labels:
        marks["label"] = _merged_labels(marks["label"])
    pairs = (marks if rows.kind == "text" else rows.marks)[["item", "worker"]]
    if seen is not None:
        shown = _read_seen(seen, options)
        if pairs.merge(shown).empty:
            raise InputError(
                f"No row of {arg('seen')} has an item and a worker of {name}. Check "
                "that it spells the ids alike."
            )
        pairs = pd.concat([pairs, shown])
    pairs = pairs.drop_duplicates()
    items = _parsed([*item_data.index, *pairs["item"]], "item")
    ids = {"item": items, "worker": _parsed(pairs["worker"].tolist(), "worker")}
    marks, pairs = (
        table.assign(**{role: table[role].map(ids[role]) for role in ids})
        for table in (marks, pairs)
    )
    item_data = item_data.reindex(list(items)).set_axis(list(items.values()))
    return MarkFile(
        rows.kind,
        marks,
        pairs.sort_values(["item", "worker"], ignore_index=True),
        item_data.sort_index().rename_axis("item"),
        dict(+rows.dropped),
        rows.format,
        rows.question,
        options,
    )


def read_gold_marks(
    path: Data, found: MarkFile, drop_invalid: bool = False
) -> tuple[pd.DataFrame, list[object]]:
    """Return the right marks of a sample, and the items that were left blank.

    An item with no marks has a row with no coordinates. It was left blank unless a
    table says "none", or an export holds an empty annotation. The source is in any
    format of marks, and needs no workers.
    """
    if isinstance(path, pd.Series):
        path = path.rename("gold").rename_axis("item").reset_index()
    plain = Options(found.kind, blank=found._options.blank, is_gold=True)
    plain = replace(plain, encoding=found._options.encoding)
    label = found.question or found._options.label
    try:  # It may be laid out as the marks are, or in our own columns.
        name, rows = _rows(path, replace(plain, item=found._options.item, label=label))
    except InputError:
        name, rows = _rows(path, plain)
    with about(name):
        gold = _valid(rows, drop_invalid, _item_data(rows.items)).drop(columns="worker")
        checked = rows.marks[["item"]].drop_duplicates()
        answered, is_text = set(gold["item"]), found.kind == "text"
        if not is_text:
            is_none = rows.marks.get("says_none", True) & (rows.marks["problem"] == "")
            is_none &= rows.marks[VALUES[found.kind]].isna().all(axis=1)
            answered.update(rows.marks["item"][is_none])
        blank = [item for item in checked["item"] if item not in answered]
        if not answered or (is_text and blank):
            how = "a dash is no words" if is_text else f"'none' is no {found.kind}"
            raise InputError(
                f"There is no answer for {counted(len(blank), 'item')}. Fill in the "
                f"whole sample; {how}."
            )
        ids = {as_text(item): item for item in found.item_data.index.tolist()}
        if strays := [item for item in checked["item"] if item not in ids]:
            raise InputError(
                f"The items {listed(strays, 3)} are not among the job's, such as "
                f"{listed(ids, 3)}. Check the ids."
            )
    if "label" in gold and "label" in found.marks:
        gold["label"] = _merged_labels(gold["label"], found.marks["label"].unique())
    if (lost := +rows.dropped) and drop_invalid:
        warn(f"{name}: Left out: {listed(f'{why}: {n}' for why, n in lost.items())}.")
    gold = checked.merge(gold, how="left")
    return gold.assign(item=gold["item"].map(ids)), [ids[item] for item in blank]
