"""Write agreed spans and boxes as training tools read them."""

import io
import json
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlparse

import pandas as pd

from ..._utils import listed, warn
from ...aggregation._marks import BOX, SPAN
from ...exceptions import InputError
from .._json import JSONValue, Record
from .._write import MARK_ENDINGS, open_output
from ._base import SIZE
from ._tokens import conll_bytes, spacy_bytes

# What is known of each item, and its "marks".
Items = Mapping[object, Record]

_DECIMALS = 6
_IMAGE_SUFFIX = re.compile(r"(?i)\.[a-z][a-z2]{1,3}$")


def _json_lines(values: Iterable[JSONValue]) -> bytes:
    return "".join(json.dumps(v, allow_nan=False) + "\n" for v in values).encode()


def _in_utf_16(text: str, offset: int) -> int:
    return len(text[:offset].encode("utf-16-le")) // 2


def _span_records(items: Items) -> list[Record]:
    if any("text" not in data for data in items.values()):
        warn("Some items have no text, so add it before spaCy or Doccano reads them.")
    records = []
    for item, data in items.items():
        text, marks = data.get("text"), data["marks"]
        spans: list[JSONValue]
        shown = spans = [
            [m["start"], m["end"], str(m.get("label", "span"))] for m in marks
        ]
        if text and max(text) > "\uffff":  # Doccano counts an emoji as two.
            shown = [[_in_utf_16(text, a), _in_utf_16(text, b), x] for a, b, x in spans]
        # Doccano imports "label", and spaCy's Example.from_dict takes "entities".
        records.append({"id": item, "text": text, "label": shown, "entities": spans})
        if ties := [s for s, mark in zip(spans, marks, strict=True) if mark.get("tie")]:
            records[-1]["ties"] = ties
    return records


def _label(mark: Record) -> str:
    return str(mark.get("label", "object"))


def _classes(items: Items) -> dict[str, int]:
    labels = {_label(mark) for data in items.values() for mark in data["marks"]}
    return {label: number for number, label in enumerate(sorted(labels))}


def _are_shares(items: Items) -> bool:
    """Tell whether boxes are in shares of their image's sides, and not in pixels."""
    return all(m[n] <= 1 for data in items.values() for m in data["marks"] for n in BOX)


def _coco(items: Items) -> bytes:
    are_shares = _are_shares(items)
    if unsized := [item for item, data in items.items() if not {*SIZE} <= {*data}]:
        warn(
            f"The size of the images {listed(unsized, 5)} is not known. Add their "
            "'width' and 'height' before you train."
        )
    classes, are_numbers = _classes(items), all(isinstance(i, int) for i in items)
    images, annotations = list[Record](), list[Record]()
    for number, (item, data) in enumerate(items.items(), 1):
        images.append(
            {
                "id": item if are_numbers else number,
                "file_name": str(data.get("source", item)),
                **{side: round(data[side]) for side in SIZE if side in data},
            }
        )
        for mark in data["marks"]:
            sides = [data.get(side, 1) if are_shares else 1 for side in SIZE]
            x0, y0, x1, y1 = (mark[name] * sides[name[0] == "y"] for name in BOX)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": images[-1]["id"],
                    "category_id": classes[_label(mark)] + 1,
                    "bbox": [round(x, _DECIMALS) for x in (x0, y0, x1 - x0, y1 - y0)],
                    "area": round((x1 - x0) * (y1 - y0), _DECIMALS),
                    "iscrowd": 0,
                    "score": round(mark.get("score", 1.0), _DECIMALS),
                    **({"tie": True} if mark.get("tie") else {}),
                }
            )
    categories = [{"id": n + 1, "name": name} for name, n in classes.items()]
    parts = {"images": images, "categories": categories, "annotations": annotations}
    return _json_lines([{"info": {}, **parts}])


def _yolo(items: Items) -> bytes:
    """Return an archive with a file of boxes for each image, as Ultralytics has it."""
    classes, files, are_shares = _classes(items), dict[str, str](), _are_shares(items)
    for item, data in items.items():
        data = data | dict.fromkeys(SIZE, 1) if are_shares else data
        if data["marks"] and not {*SIZE} <= {*data}:
            raise InputError(
                f"YOLO needs each image's size, which {listed([item])} lacks. Add the "
                "columns 'image_width' and 'image_height'."
            )
        source = str(data.get("source", item)).replace("\\", "/")
        source = unquote(urlparse(source).path) if "://" in source else source
        if (
            name := f"labels/{_IMAGE_SUFFIX.sub('', PurePosixPath(source).name)}.txt"
        ) in files:
            raise InputError(
                f"YOLO goes by file names, and two images would share {listed([name])}."
                " Rename one, or write .json."
            )
        files[name] = ""
        for mark in data["marks"]:
            x0, y0, x1, y1 = (mark[n] / data[SIZE[n[0] == "y"]] for n in BOX)
            shares = (
                f"{x:.6f}" for x in ((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0)
            )
            files[name] += f"{classes[_label(mark)]} {' '.join(shares)}\n"
    names = json.dumps([*classes], ensure_ascii=False)
    files["data.yaml"] = f"train: images\nval: images\nnames: {names}\n"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


WRITERS: dict[tuple[str, ...], dict[str, Callable[[Items], bytes]]] = {
    BOX: {".json": _coco, ".zip": _yolo},
    SPAN: {
        ".json": lambda items: _json_lines([_span_records(items)]),
        ".jsonl": lambda items: _json_lines(_span_records(items)),
        ".conll": conll_bytes,
        ".spacy": spacy_bytes,
    },
}


def write_marks(
    marks: pd.DataFrame,
    path: str | os.PathLike[str],
    item_data: pd.DataFrame | None = None,
) -> None:
    """Write spans or boxes for a training tool. :ref:`mark_outputs` has the formats.

    Parameters
    ----------
    marks : data frame
        What a span or box aggregator returns.
    path : path
        For spans, ``.jsonl``, ``.json``, ``.conll`` or ``.spacy``. For boxes, ``.json``
        (COCO) or ``.zip`` (YOLO).
    item_data : data frame, optional
        As in :class:`MarkFile`. Its items with no mark are written too.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pandas as pd
    >>> from skcrowd.io import write_marks
    >>> spans = pd.DataFrame({"item": [7], "start": 3, "end": 7, "label": "LOC"})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "spans.conll")
    ...     write_marks(spans, path, pd.DataFrame({"text": ["In Oslo"]}, index=[7]))
    ...     print(path.read_text())
    In O
    Oslo B-LOC
    """
    path = Path(path)
    writers = next((w for n, w in WRITERS.items() if {"item", *n} <= {*marks}), {})
    if (write := writers.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: these marks have no such format. {MARK_ENDINGS}")
    known = {} if item_data is None else item_data.to_dict("index")
    items: dict[object, Record] = {
        item: {name: v for name, v in data.items() if pd.notna(v)} | {"marks": []}
        for item, data in known.items()
    }
    for mark in marks.to_dict("records"):
        items.setdefault(mark["item"], {"marks": []})["marks"].append(mark)
    content = write(items)
    with open_output(path) as file:
        file.write(content)
