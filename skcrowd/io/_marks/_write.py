"""Write agreed spans and boxes as the JSON that training tools read."""

import json
import os
from pathlib import Path

import pandas as pd

from ..._utils import warn
from ...aggregation._marks import BOX, SPAN
from ...exceptions import InputError
from .._json import JSONValue, Record
from .._write import open_output

_DECIMALS = 6


def _item_records(marks: pd.DataFrame, item_data: pd.DataFrame | None) -> dict:
    """Return what is known of each item, those with no mark too."""
    known = {} if item_data is None else item_data.to_dict("index")
    records = {
        item: {name: value for name, value in data.items() if pd.notna(value)}
        for item, data in known.items()
    }
    for item in marks["item"].tolist():
        records.setdefault(item, {})
    return records


def _span_records(marks: pd.DataFrame, items: dict) -> list[Record]:
    spans: dict[object, list[JSONValue]] = {item: [] for item in items}
    ties: dict[object, list[JSONValue]] = {}
    for mark in marks.to_dict("records"):
        span = [mark["start"], mark["end"], str(mark.get("label", "span"))]
        spans[mark["item"]].append(span)
        if mark.get("tie"):
            ties.setdefault(mark["item"], []).append(span)
    if any("text" not in data for data in items.values()):
        warn("Some items have no text, so add it before spaCy or Doccano reads them.")
    # Doccano imports "label", and spaCy's Example.from_dict takes "entities".
    return [
        {"id": item, "text": items[item].get("text"), "label": own, "entities": own}
        | ({"ties": ties[item]} if item in ties else {})
        for item, own in spans.items()
    ]


def _coco(marks: pd.DataFrame, items: dict) -> Record:
    labels = marks["label"].astype(str) if "label" in marks else ["object"] * len(marks)
    categories = {name: id for id, name in enumerate(sorted(set(labels)), 1)}
    are_numbers = all(isinstance(item, int) for item in items)
    images = {
        item: {
            "id": item if are_numbers else number,
            "file_name": str(data.get("source", item)),
            **{side: round(data[side]) for side in ("width", "height") if side in data},
        }
        for number, (item, data) in enumerate(items.items(), 1)
    }
    annotations: list[Record] = []
    for mark, label in zip(marks.to_dict("records"), labels, strict=True):
        x0, y0, x1, y1 = (mark[name] for name in BOX)
        annotations.append(
            {
                "id": len(annotations) + 1,
                "image_id": images[mark["item"]]["id"],
                "category_id": categories[label],
                "bbox": [round(at, _DECIMALS) for at in (x0, y0, x1 - x0, y1 - y0)],
                "area": round((x1 - x0) * (y1 - y0), _DECIMALS),
                "iscrowd": 0,
                "score": round(mark.get("score", 1.0), _DECIMALS),
                **({"tie": True} if mark.get("tie") else {}),
            }
        )
    return {
        "info": {},
        "images": list(images.values()),
        "categories": [{"id": id, "name": name} for name, id in categories.items()],
        "annotations": annotations,
    }


def write_marks(
    marks: pd.DataFrame,
    path: str | os.PathLike[str],
    item_data: pd.DataFrame | None = None,
) -> None:
    """Write spans as the JSON of spaCy and Doccano, or boxes as COCO.

    Parameters
    ----------
    marks : data frame
        What a span or box aggregator returns.
    path : path
        Spans go one item a line in a ``.jsonl`` file, and as a list in a ``.json``.
    item_data : data frame, optional
        As in :class:`MarkFile`. Its items with no mark are written too.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pandas as pd
    >>> from skcrowd.io import write_marks
    >>> spans = pd.DataFrame({"item": [7], "start": 3, "end": 7, "label": "LOC"})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "spans.jsonl")
    ...     write_marks(spans, path, pd.DataFrame({"text": ["In Oslo"]}, index=[7]))
    ...     print(path.read_text())
    {"id": 7, "text": "In Oslo", "label": [[3, 7, "LOC"]], "entities": [[3, 7, "LOC"]]}
    """
    path, names = Path(path), set(marks.columns)
    values: list[JSONValue]
    if {"item", *BOX} <= names:
        values = [_coco(marks, _item_records(marks, item_data))]
    elif {"item", *SPAN} <= names:
        records = _span_records(marks, _item_records(marks, item_data))
        values = records if path.suffix.lower() == ".jsonl" else [records]
    else:
        raise InputError(f"{path}: Only spans and boxes are written as JSON.")
    with open_output(path) as file:
        for value in values:
            file.write(json.dumps(value, allow_nan=False).encode() + b"\n")
