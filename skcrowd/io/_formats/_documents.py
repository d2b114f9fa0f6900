"""Files that list documents or images with one worker's marks: brat, CoNLL, COCO."""

from collections import Counter
from collections.abc import Callable
from pathlib import PurePath

import pandas as pd

from ..._utils import arg, quoted
from ...exceptions import InputError
from .._files._sources import Source
from .._files._tagged import FORMAT, MARKS
from .._json import Record, field_at, objects_in
from ._base import FILE_NAME, Answers, Format, MarkReader, VoteTable
from ._marks import entries, entry_mark, mark_column, number


def _coco(records: list[Record]) -> list[Record] | None:
    """Return a record for each image. Its name is the item, as ids restart by file."""
    if len(records) != 1 or not {"images", "annotations", "categories"} <= {
        *records[0]
    }:
        return None
    (data,) = records
    labels = {str(c.get("id")): c.get("name") for c in objects_in(data["categories"])}
    images: dict[str, Record] = {
        str(image.get("id")): {key: image.get(key) for key in ("width", "height")}
        | {"id": (name := image.get("file_name")), "file_name": name, MARKS: []}
        for image in objects_in(data["images"])
    }
    for found in objects_in(data["annotations"]):
        if (image := str(found.get("image_id"))) not in images:
            raise InputError(f"A box is on image {quoted(image)}, which is not listed.")
        keys = enumerate(["x", "y", "width", "height"])
        images[image][MARKS].append(
            {key: field_at(found, "bbox", place) for place, key in keys}
            | {"label": labels.get(str(found.get("category_id")))}
            | {"rotation": field_at(found, "attributes", "rotation")}
        )
    return [*images.values()]


def _spacy(records: list[Record]) -> list[Record] | None:
    """Return the pairs of a text and its entities, as NER Annotator saves them."""
    pairs = [*filter(None, entries(field_at(records, 0, "annotations")))]
    spans = [field_at(pair, 1, "entities") for pair in pairs]
    if len(records) != 1 or not pairs or None in spans:
        return None
    return [{"text": p[0], MARKS: own} for p, own in zip(pairs, spans, strict=True)]


def _read(table: VoteTable) -> Answers:
    if MARKS not in table:
        raise InputError(f"This is no {table.asked.format}. Leave out {arg('format')}.")
    items, files = table.ids(table.item_names("id")), table.cells[FILE_NAME]
    if not table.asked.item and "text" in table and table.cells[FORMAT][0] != "brat":
        items = pd.Series(pd.factorize(items)[0] + 1).astype(items.dtype)
    if table.cells[FORMAT][0] == "brat":
        files = files.map(lambda name: str(PurePath(name).parent))
    rows = table.rows(
        items,
        [],
        worker=files if (named := table.workers("worker")) is None else named,
        label=mark_column(
            map(entry_mark, entries(cell)) for cell in table.cells[MARKS]
        ),
        **{
            side: cells.map(number)
            for side, cells in table.cells.filter(["width", "height"]).items()
        },
    )
    return Answers(
        rows, data={name: name for name in table.found(["text", "file_name"])}
    )


def _format(name: str, parse: Callable[[list[Record]], list[Record] | None]) -> Format:
    def flatten(records: list[Record], source: Source) -> list[Record] | None:
        found = records if field_at(records, 0, FORMAT) == name else parse(records)
        copies: Counter[object] = Counter()
        for record in found or ():
            if "id" not in record:  # A sentence is known by its words, in any file.
                copies[key := (record.get("worker"), record["text"])] += 1
                record["id"] = f"{copies[key]} {record['text']}"
        return found and [record | {FORMAT: name} for record in found]

    def detect(table: VoteTable) -> bool:
        return FORMAT in table and table.cells[FORMAT].iloc[0] == name

    def refuse(table: VoteTable) -> list[Answers]:
        raise InputError(f"The {name} format holds marks and no votes: see read_marks.")

    return Format(
        name,
        refuse,
        detect,
        flatten,
        marks=MarkReader(detect, detect, _read),
        may_lack_workers=True,
    )


BRAT, CONLL = _format("brat", lambda _: None), _format("conll", lambda _: None)
COCO, NER_ANNOTATOR = _format("coco", _coco), _format("ner_annotator", _spacy)
