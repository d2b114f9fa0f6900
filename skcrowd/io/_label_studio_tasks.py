"""Write spans or boxes as Label Studio tasks, with predictions for experts to edit."""

import json
from pathlib import Path

import pandas as pd

from .._utils import counted, listed
from ..aggregation._marks import BOX
from ..exceptions import InputError
from ._json import Record
from ._write import open_output

# The control's name in Label Studio's templates for named entities and for boxes.
_TEMPLATE_CONTROL = "label"


def _refuse(items: list[object], need: str) -> None:
    if items:
        raise InputError(
            f"Label Studio needs {need}, which is missing for "
            f"{counted(len(items), 'item')}: {listed(items, 3)}. Write a .csv or .xlsx "
            "sheet instead."
        )


def _span_result(mark: Record, data: Record) -> Record:
    # Label Studio counts code points, as Python does, so an emoji is one character.
    start, end = int(mark["start"]), int(mark["end"])
    value = {
        "start": start,
        "end": end,
        "text": data["text"][start:end],
        "labels": [str(mark.get("label", "span"))],
    }
    return {"to_name": "text", "type": "labels", "value": value}


def _box_result(mark: Record, data: Record) -> Record:
    x0, y0, x1, y1 = (mark[name] for name in BOX)
    width, height = float(data["width"]), float(data["height"])
    value = {  # in percent of the image
        "x": 100 * x0 / width,
        "y": 100 * y0 / height,
        "width": 100 * (x1 - x0) / width,
        "height": 100 * (y1 - y0) / height,
        "rotation": 0,
        "rectanglelabels": [str(mark.get("label", "object"))],
    }
    return {
        "to_name": "image",
        "type": "rectanglelabels",
        "original_width": round(width),
        "original_height": round(height),
        "image_rotation": 0,
        "value": value,
    }


def write_tasks(
    marks: pd.DataFrame, item_data: pd.DataFrame, path: Path, question: str | None
) -> None:
    """Write a task for each item of ``item_data``, with its marks as the prediction.

    ``question`` is the name of the control in the project's labelling configuration.
    """
    known = item_data.reindex(columns=["text", "source", "width", "height"])
    is_blank = known.isna() | (known == "")
    if set(BOX) <= set(marks):
        has_size = (known[["width", "height"]].astype(float) > 0).all(axis=1)
        _refuse(known.index[is_blank["source"]].tolist(), "each image's file or URL")
        _refuse(known.index[~has_size].tolist(), "each image's width and height")
        key, column, as_result = "image", "source", _box_result
    else:
        _refuse(
            known.index[is_blank["text"]].tolist(), "the text that spans point into"
        )
        key, column, as_result = "text", "text", _span_result
    items = known.to_dict("index")
    results: dict[object, list[Record]] = {item: [] for item in items}
    for number, mark in enumerate(marks.to_dict("records")):
        results[mark["item"]].append(
            {
                "id": f"mark{number}",
                "from_name": question or _TEMPLATE_CONTROL,
                **as_result(mark, items[mark["item"]]),
                "score": mark["score"],
            }
        )
    tasks = [
        {
            "data": {"item": item, key: data[column]},
            "predictions": [{"model_version": "skcrowd", "result": results[item]}],
        }
        for item, data in items.items()
    ]
    with open_output(path) as file:
        file.write(json.dumps(tasks, allow_nan=False).encode() + b"\n")
