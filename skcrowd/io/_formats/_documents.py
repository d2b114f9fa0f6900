"""Files that list documents or images with one worker's marks: brat, CoNLL, COCO."""

from collections import Counter
from collections.abc import Callable
from pathlib import PurePath

import pandas as pd

from ..._utils import arg, counted, listed, quoted, shortened, warn
from ...exceptions import InputError
from .._cells import text_column
from .._files._sources import Source, owner_name
from .._files._tagged import FORMAT, MARKS
from .._json import Record, field_at, objects_in
from ._base import FILE_NAME, Answers, Format, MarkReader, VoteTable
from ._marks import entries, entry_mark, mark_column, number

_OWNER = "@owner"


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
            | {"score": found.get("score")}
        )
    return [*images.values()]


def _ner_annotator(records: list[Record]) -> list[Record] | None:
    """Return the pairs of a text and its entities, as NER Annotator saves them."""
    pairs = [*filter(None, entries(field_at(records, 0, "annotations")))]
    spans = [field_at(pair, 1, "entities") for pair in pairs]
    if len(records) != 1 or not pairs or None in spans:
        return None
    return [{"text": p[0], MARKS: own} for p, own in zip(pairs, spans, strict=True)]


def _read(table: VoteTable) -> Answers:
    cells, files = table.cells, table.cells[FILE_NAME]
    if (is_other := table.text(FORMAT) == "").any():
        raise InputError(
            f"{quoted(files[is_other].iloc[0])} is not in the {table.asked.format} "
            f"format. Correct it, or leave out {arg('format')}."
        )
    items, workers = table.ids(table.item_names("id")), table.workers("worker", _OWNER)
    if cells[FORMAT][0] == "brat" and not table.asked.item and workers is not None:
        # A document in a subfolder has that in its name.
        paths = (f"/{PurePath(name).as_posix()}" for name in files)
        names = zip(paths, workers, items, strict=True)
        items = text_column(
            p.rpartition(f"/{w}/")[2][:-4] if f"/{w}/" in p else i for p, w, i in names
        )
    if not table.asked.item and "text" in table and table.cells[FORMAT][0] != "brat":
        # A number keeps the file's order, but would differ in another batch.
        pairs = zip(pd.factorize(items)[0] + 1, table.cells["text"], strict=True)
        numbered = (f"{n:06} {shortened(text, 30)}" for n, text in pairs)
        items = text_column(
            map(shortened, items) if table.asked.in_batches else numbered
        )
        n_workers = items.groupby(items).size()
        if len(lone := n_workers.index[n_workers == 1]) and n_workers.median() > 1:
            warn(
                f"Only one worker has {counted(len(lone), 'text')}: {listed(lone, 3)}. "
                "If a word in it was changed, change it back."
            )
    rows = table.rows(
        items,
        [],
        worker=workers,
        label=mark_column(
            map(entry_mark, entries(cell)) for cell in table.cells[MARKS]
        ),
        **{
            side: sizes.map(number)
            for side, sizes in cells.filter(["width", "height"]).items()
        },
    )
    return Answers(
        rows, data={name: name for name in table.found(["text", "file_name"])}
    )


def _format(name: str, parse: Callable[[list[Record]], list[Record] | None]) -> Format:
    def flatten(records: list[Record], source: Source) -> list[Record] | None:
        found = records if field_at(records, 0, FORMAT) == name else parse(records)
        if not found:
            return found
        copies: Counter[object] = Counter()
        for record in found:
            if "id" not in record:  # A sentence is known by its words, in any file.
                copies[key := (record.get("worker"), record["text"])] += 1
                record["id"] = f"{copies[key]} {record['text']}"
        origin = {FORMAT: name, _OWNER: owner_name(source.whole_path)}
        return [record | origin for record in found]

    def detect(table: VoteTable) -> bool:
        return FORMAT in table and table.cells[FORMAT].iloc[0] == name

    def refuse(table: VoteTable) -> list[Answers]:
        raise InputError(f"The {name} format holds marks, and no votes on whole items.")

    return Format(
        name,
        refuse,
        detect,
        flatten,
        marks=MarkReader(detect, detect, _read),
        may_lack_workers=True,
    )


BRAT, CONLL = _format("brat", lambda _: None), _format("conll", lambda _: None)
COCO, NER_ANNOTATOR = _format("coco", _coco), _format("ner_annotator", _ner_annotator)
