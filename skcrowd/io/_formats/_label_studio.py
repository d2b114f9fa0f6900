"""Label Studio's JSON, JSON-MIN and CSV."""

import unicodedata
from collections.abc import Iterator

import pandas as pd

from ...exceptions import InputError
from .._cells import as_text, is_filled
from .._files import Source
from .._ids import joined_ids
from .._json import JSONValue, Record, field_at, parse_cell
from .._messages import arg, listed, quoted, warn
from .._names import named_column, starting, usual_names
from .._options import cell_column, options_in
from .._profile import Column
from ._base import FILE_NAME, Answers, Format, VoteTable, reason_in, reference_as_gold

_QUESTION, _DATA, _PART = "result.", "data.", "@part"
_ANSWER_TYPES = ("choices", "taxonomy", "rating")
_REGION_KEYS = {"start", "end", "x", "y", "points", "rle"}
_OWN_FIELDS = (
    "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time",
    "agreement", "history", "ground_truth", "_status", "last_action",
)  # fmt: skip
# What an install puts before the name of a file that was uploaded to it.
_UPLOAD = r"^(?:[a-z]+://[^/]+)?/?(?:data/)?upload/(?:\d+/)?[0-9a-f]{8}-"
_OWN_INSTALLS = (
    f"If each file comes from an install of its own, pass {arg('worker', FILE_NAME)}, "
    f"and as {arg('item')} the column with the item's text or file."
)


def _is_lone_annotation(record: Record) -> bool:
    """Tell whether this is what a sync to cloud storage writes, one to a file."""
    return "result" in record and isinstance(record.get("task"), dict)


def _chosen(value: JSONValue) -> Record | None:
    """Return a result's classes, unless it is text or about a span or a box."""
    if not isinstance(value, dict) or value.keys() & _REGION_KEYS:
        return None
    return next(({kind: value[kind]} for kind in _ANSWER_TYPES if kind in value), None)


def _objects(parent: Record, key: str) -> list[Record]:
    children = parent.get(key) or []
    if not isinstance(children, list) or not all(isinstance(c, dict) for c in children):
        raise InputError(
            f"In the record with id {quoted(parent.get('id'))}, {key!r} is not a list "
            "of objects. Export the project again as JSON."
        )
    return children


def _answers(annotation: Record) -> dict[str, Record]:
    """Return the answers by the image of the task that they are about; "" for all."""
    parts: dict[str, Record] = {}
    for result in _objects(annotation, "result"):
        if (chosen := _chosen(result.get("value"))) is None:
            continue
        if question := str(result.get("from_name") or "").strip():
            question = _QUESTION + unicodedata.normalize("NFC", question)
            answers = parts.setdefault(as_text(result.get("item_index")), {})
            answers.setdefault(question, []).append(chosen)
        else:
            warn("An answer with no 'from_name' was left out.")
    return {"": {}} | parts


def _status(annotation: Record) -> str:
    flags = (annotation.get("was_cancelled"), annotation.get("skipped"))
    is_skipped = any(str(flag).strip().lower() in ("true", "1") for flag in flags)
    return "skipped" if is_skipped else as_text(annotation.get("last_action"))


def _annotation_records(task: Record) -> Iterator[Record]:
    if _is_lone_annotation(task):
        task, annotations = task["task"], [task]
    else:
        annotations = _objects(task, "annotations") or _objects(task, "completions")
    data = task["data"] if isinstance(task.get("data"), dict) else {}
    for annotation in annotations or [{}]:
        if isinstance(annotator := annotation.get("completed_by"), dict):
            annotator = annotator.get("id", annotator.get("email"))
        shared = {
            "id": task.get("id"),
            "annotator": annotator,
            "annotation_id": annotation.get("id"),
            "_status": _status(annotation),
            "ground_truth": annotation.get("ground_truth"),
            "created_at": annotation.get("created_at"),
            "updated_at": annotation.get("updated_at") or annotation.get("created_at"),
        }
        for index, answers in (parts := _answers(annotation)).items():
            # A list of images gives each part its own.
            place = int(index) if index.isdecimal() else -1
            own = {_DATA + k: field_at(v, place) or v for k, v in data.items()}
            part = {_PART: index or "whole"} if len(parts) > 1 else {}
            yield shared | part | own | answers


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record for each annotation, and one for each task that has none."""
    tasks = ({*r} & {"annotations", "completions"} for r in records if "data" in r)
    if not any(tasks) and not any(map(_is_lone_annotation, records)):
        return None
    return [flat for task in records for flat in _annotation_records(task)]


def _options(column: pd.Series) -> pd.Series:
    """Return the options in cells that hold results as JSON."""
    lists = {}
    for cell in column.unique():
        if (value := parse_cell(cell)) is not cell:
            results = value if isinstance(value, list) else [value]
            # What is not chosen is left as it is, and options_in words the complaint.
            lists[cell] = options_in([_chosen(result) or result for result in results])
    return cell_column(lists.get(cell, cell) for cell in column) if lists else column


def _never_repeats(column: Column) -> bool:
    """Tell whether only some cells are filled, and each with words of its own."""
    given = column.cells[is_filled(column.cells)]
    is_partial = 0 < len(given) < len(column.cells) and given.is_unique
    return is_partial and not column.share(r"[\[{\d].*") > 0


def _flat_questions(table: VoteTable, items: pd.Series, names: list[str]) -> list[str]:
    """Return the likely questions of a CSV or JSON-MIN, which marks none as such."""
    # Uploaded data is renamed where a question has its name.
    names = [name for name in names if not name.casefold().startswith("_data_")]
    closed = [name for name in names if not table[name].is_note]
    annotators = table.optional("annotator")
    done = table if annotators is None else table.having(table.cells[annotators != ""])
    remarks = [name for name in closed if _never_repeats(done[name])]
    others = set(closed) - {*remarks, *usual_names(closed, "text")}
    if any(1 < done[name].n_distinct < len(done.cells) for name in others):
        closed = [name for name in closed if name not in remarks]
        if remarks and not table.asked.labels:
            warn(
                f"Taken for remarks, as no answer repeats: {listed(remarks)}. If one "
                f"is the question, pass it as {arg('label')}."
            )
    if not (differing := table.varying(closed, items)):
        closed = [n for n in closed if not usual_names([n], "text")] or closed
        return closed or names
    # Everybody may agree on a question, and then it has the labels of the others.
    alike = table.within_labels(closed, differing) if table.takes_all(differing) else []
    return differing + alike


def _without_upload_prefix(ids: pd.Series, files: pd.Series) -> pd.Series:
    """Return uploads by their own names, where that matches them across files."""
    names = ids.str.replace(_UPLOAD, "", regex=True)
    uploads = pd.DataFrame({"file": files, "name": names, "id": ids}).drop_duplicates()
    if uploads.duplicated(["file", "name"]).any():
        warn("Some uploads have the same name, so the files are matched by full path.")
        return ids
    return names if names.nunique() < ids.nunique() else ids


def _check_installs(table: VoteTable, items: pd.Series) -> None:
    """Refuse files whose ids were counted out by different installs."""
    cells = table.cells
    annotated = cells[is_filled(cells["annotation_id"])]
    if table.asked.worker is None and {"annotator", "created_at"} <= set(cells):
        # A spreadsheet may have spelled the times anew, and left out their seconds.
        made = annotated["created_at"].str.extract(r"^(\d{4}-\d\d-\d\d.\d\d:\d\d)")[0]
        made = made.str.replace("T", " ")
        if made.groupby(annotated["annotation_id"]).nunique().max() > 1:
            raise InputError(f"Different annotations have the same id. {_OWN_INSTALLS}")
        if annotated["annotator"].nunique() == 1:
            warn(f"Every file has the same one annotator. {_OWN_INSTALLS}")
    if not table.asked.item:
        for name in usual_names(table.names, "text"):
            shown = cells[name].str.replace(_UPLOAD, "", regex=True)
            is_data = name.startswith(_DATA) or not starting(cells, _DATA)
            within = shown.groupby([items, cells[FILE_NAME]]).nunique().max()
            is_given = is_filled(shown)
            across = shown[is_given].groupby(items[is_given]).nunique().max()
            if is_data and within == 1 and across > 1:
                warn(f"One task id has different {quoted(name)}. {_OWN_INSTALLS}")


def _own_rows(table: VoteTable, rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Keep the rows of whole tasks or, for a question on each image, of those."""
    parts = table.cells[_PART]
    is_part = ~parts.isin(["", "whole"])
    if not is_filled(table.cells[name][is_part]).any():
        return rows[~is_part].reset_index(drop=True)
    items = rows["item"]
    is_shared = rows[is_part].duplicated(["record", "item"]).any()
    if is_shared or not table.asked.item:
        items = joined_ids([items, parts])
    # An annotation with no such answer is counted, and is about no image.
    rows = rows.assign(item=items.where(is_part, ""))
    is_read = is_part | (parts == "") | is_filled(table.cells[name])
    return rows[is_read].reset_index(drop=True)


def read(table: VoteTable) -> list[Answers]:
    """Read the CSV, the JSON-MIN or the flattened JSON."""
    cells, asked = table.cells, table.asked
    # "id" is the task, unless the user asks for it and the data has one too.
    items = table.ids(item := table.item_names("id", _DATA))
    if table[FILE_NAME].n_distinct > 1:
        if asked.item:
            files = cells[FILE_NAME]
            items = joined_ids([_without_upload_prefix(cells[n], files) for n in item])
        if "annotation_id" in cells:
            _check_installs(table, items)
    taken = [*table.found(_OWN_FIELDS), _PART, *item]
    others = [name for name in table.names if name not in taken]
    if names := starting(cells, _QUESTION):
        labels = [named_column(names, n, "label", _QUESTION) for n in asked.labels]
        table = table.having(labels=labels)
    elif "_status" in cells:
        raise InputError("No annotation has a choice, a taxonomy or a rating.")
    else:
        names = _flat_questions(table, items, others)
    questions = table.questions(names, _QUESTION)
    takes_reference = asked.gold == "ground_truth" and "_status" in cells
    shared = table.rows(
        items,
        [name for name in others if name not in (*names, *questions)],
        _DATA,
        worker=table.workers("annotator", prefix=_DATA),
        gold=None if takes_reference else table.gold(prefix=_DATA),
        record=table.optional("annotation_id"),
        reason=reason_in(cells.get("_status", cells.get("last_action"))),
        time=table.optional("updated_at", "created_at"),
    )
    found = []
    for name in questions:
        rows = shared.assign(label=_options(cells[name]))
        if takes_reference:
            rows = reference_as_gold(rows, cells["ground_truth"])
        if _PART in cells:
            rows = _own_rows(table, rows, name)
        found.append(Answers(rows, name.removeprefix(_QUESTION)))
    return found


def detect(table: VoteTable) -> bool:
    return table.has("id", "annotator", "annotation_id")


LABEL_STUDIO = Format("label_studio", read, detect, flatten)
