"""Read spans, boxes or text."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from ..._utils import about, arg, check_option
from ...exceptions import InputError
from .._files._sources import Data
from .._open import Opened, open_files
from .._reading import Request
from ._base import VALUES, Rows
from ._rows import read_rows, read_seen
from ._valid import valid_marks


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
    gold : data frame or None
        The marks that were taken as ground truth. An item with none has an empty row.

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
    _options: Request = field(repr=False)
    gold: pd.DataFrame | None = field(default=None, repr=False)


def _reference(
    opened: Opened, request: Request, rows: Rows, marks: pd.DataFrame
) -> pd.DataFrame:
    """Return the marks of the annotations that the platform calls ground truth."""
    label = [*filter(None, [rows.question])]
    request = replace(request, is_gold=True, kind=rows.kind, label=label)
    own = read_rows(opened, request)[0]
    gold = valid_marks(own, request, marks.get("label", ())).drop(columns="worker")
    return own.marks[["item"]].drop_duplicates().merge(gold, how="left")


def marks_in(opened: Opened, request: Request) -> MarkFile:
    """Return the spans, boxes or text in a job's tables."""
    seen = [] if request.seen is None else [read_seen(request.seen, request)]
    with about(opened.name):
        rows, shown = read_rows(opened, request, seen)
        if rows.kind == "spans" and (rows.marks["start"] % 1).any():  # seconds of sound
            rows.items = rows.items.drop(columns="text", errors="ignore")
        marks, dropped = valid_marks(rows, request), dict(+rows.dropped)
        if marks.empty or (rows.kind == "text" and not marks["text"].any()):
            tally = "".join(f" Dropped: {n:,} ({why})." for why, n in dropped.items())
            raise InputError(f"Found no {rows.kind}.{tally}")
        gold = (
            _reference(opened, request, rows, marks) if request.control_column else None
        )
    pairs = (marks if rows.kind == "text" else rows.marks)[["item", "worker"]]
    if seen:
        if pairs.merge(shown).empty:
            raise InputError(
                f"No row of {arg('seen')} has an item and a worker of {opened.name}. "
                "Check that it spells the ids alike."
            )
        pairs = pd.concat([pairs, shown])
    pairs = pairs.drop_duplicates().sort_values(["item", "worker"], ignore_index=True)
    read = dropped, rows.format, rows.question, replace(request, seen=None)
    return MarkFile(rows.kind, marks, pairs, rows.items, *read, gold)


def read_marks(
    path: Data | Sequence[Data],
    *,
    kind: str | None = None,
    format: str = "auto",
    item: str | Sequence[str] | None = None,
    worker: str | None = None,
    label: str | None = None,
    seen: Data | None = None,
    gold: str | None = None,
    blank: str = "missing",
    drop_invalid: bool = False,
    missing_values: Collection[object] | str | float | None = None,
    label_map: Mapping[object, object] | None = None,
    merge_labels: bool = True,
    encoding: str | None = None,
    sheet: str | Sequence[str] | None = None,
) -> MarkFile:
    """Read spans, boxes or text from a table or a platform's export.

    Read more in :ref:`marks`.

    Parameters
    ----------
    path : path, list of paths or data frame
        As in :func:`read_votes`.
    kind : {"spans", "boxes", "text"}, optional
        What to read, where there is a choice.
    format : str, default="auto"
        "long", a table with a row for each mark; or "label_studio", "prodigy",
        "doccano", "mturk", "brat", "conll", "coco" or "ner_annotator".
    item, worker : str, optional
        As in :func:`read_votes`.
    label : str, optional
        An export's question. In a table, the column of the labels or of the text.
    seen : path or data frame, optional
        A table of the items and workers that they were shown to. In the marks' own
        table, a row with no coordinates says the same.
    gold : {"ground_truth"}, optional
        Take the annotations that Label Studio marks so as gold, and not as votes.
    blank : {"missing", "no"}, default="missing"
        Whether a Doccano example with no mark was not seen, or has nothing to mark.
    drop_invalid : bool, default=False
        Count marks that do not fit their item, rotated boxes, polygons and the like
        in ``dropped``, instead of refusing the file.
    missing_values, label_map, merge_labels, encoding, sheet : optional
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
    request = Request.of(locals())
    if kind is not None:
        check_option("kind", kind, VALUES)
    return marks_in(open_files(path, request), request)
