"""Label Studio's JSON, JSON-MIN and CSV."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._files import JSONValue, Record, Source, is_filled, matches, parse_cell
from .._names import matching, named_column, starting, usual_names
from .._ticks import cell_column, options_in
from ._base import (
    FILE_NAME,
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_cells,
    is_true,
    item_ids,
    item_names,
    kept_cells,
    optional,
    own_names,
    pick_questions,
    reason_in,
    reference_as_gold,
    worker_ids,
)
from ._guess import is_note, varying, vocabularies

_QUESTION, _DATA = "result.", "data."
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


def _answers(annotation: Record) -> Record:
    answers: dict[str, list[Record]] = {}
    for result in _objects(annotation, "result"):
        if (chosen := _chosen(result.get("value"))) is None:
            continue
        if question := str(result.get("from_name") or "").strip():
            question = unicodedata.normalize("NFC", question)
            answers.setdefault(_QUESTION + question, []).append(chosen)
        else:
            warn("An answer with no 'from_name' was left out.")
    return answers


def _status(annotation: Record) -> str:
    flags = (annotation.get("was_cancelled"), annotation.get("skipped"))
    if any(str(flag).strip().lower() in ("true", "1") for flag in flags):
        return "skipped"
    return str(annotation.get("last_action") or "")


def _annotation_records(task: Record) -> Iterator[Record]:
    if _is_lone_annotation(task):
        task, annotations = task["task"], [task]
    else:
        annotations = _objects(task, "annotations") or _objects(task, "completions")
    data = task["data"] if isinstance(task.get("data"), dict) else {}
    shared = {_DATA + key: value for key, value in data.items()}
    for annotation in annotations or [{}]:
        annotator = annotation.get("completed_by")
        if isinstance(annotator, dict):
            annotator = annotator.get("id", annotator.get("email"))
        yield {
            "id": task.get("id"),
            "annotator": annotator,
            "annotation_id": annotation.get("id"),
            "_status": _status(annotation),
            "ground_truth": annotation.get("ground_truth"),
            "created_at": annotation.get("created_at"),
            "updated_at": annotation.get("updated_at") or annotation.get("created_at"),
            **shared,
            **_answers(annotation),
        }


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record for each annotation, and one for each task that has none."""
    if not any(
        _is_lone_annotation(record)
        or ("data" in record and record.keys() & {"annotations", "completions"})
        for record in records
    ):
        return None
    return [flat for task in records for flat in _annotation_records(task)]


def _ticks(column: pd.Series) -> pd.Series:
    """Return the options in cells that hold results as JSON."""
    parsed = {cell: parse_cell(cell) for cell in column.unique()}
    lists = {}
    for cell, value in parsed.items():
        if value is not cell:
            results = value if isinstance(value, list) else [value]
            # What is not chosen is left as it is, and options_in words the complaint.
            lists[cell] = options_in([_chosen(result) or result for result in results])
    return cell_column(lists.get(cell, cell) for cell in column) if lists else column


def _never_repeats(column: pd.Series) -> bool:
    """Tell whether only some cells are filled, and each with words of its own."""
    given = column[is_filled(column)]
    is_partial = 0 < len(given) < len(column) and given.is_unique
    return is_partial and not matches(given, r"(?s)[\[{\d].*").any()


def _flat_questions(
    cells: pd.DataFrame, items: pd.Series, names: list[str], is_named: bool
) -> list[str]:
    """Return the likely questions of a CSV or JSON-MIN, which marks none as such."""
    closed = [name for name in names if not is_note(name, cells[name])]
    annotators = optional(cells, "annotator")
    answered = cells if annotators is None else cells[is_filled(annotators)]
    remarks = [name for name in closed if _never_repeats(answered[name])]
    others = set(closed) - {*remarks, *usual_names(closed, "text")}
    if any(1 < answered[name].nunique() < len(answered) for name in others):
        closed = [name for name in closed if name not in remarks]
        if remarks and not is_named:
            warn(
                f"Taken for remarks, as no answer repeats: {listed(remarks)}. If one "
                f"is the question, pass it as {arg('label')}."
            )
    if not (differing := varying(cells, closed, items)):
        shown = usual_names(closed, "text")
        return [name for name in closed if name not in shown] or closed or names
    # Everybody may agree on a question, and then it has the labels of the others.
    words = vocabularies(cells, closed)
    used = set().union(*(words[name] for name in differing))
    return differing + [
        name
        for name in closed
        if name not in differing and words[name] and words[name] <= used
    ]


def _without_upload_prefix(ids: pd.Series, files: pd.Series) -> pd.Series:
    """Return uploads by their own names, where that matches them across files."""
    names = ids.str.replace(_UPLOAD, "", regex=True)
    uploads = pd.DataFrame({"file": files, "name": names, "id": ids}).drop_duplicates()
    if uploads.duplicated(["file", "name"]).any():
        warn("Some uploads have the same name, so the files are matched by full path.")
        return ids
    return names if names.nunique() < ids.nunique() else ids


def _check_installs(cells: pd.DataFrame, columns: Columns, items: pd.Series) -> None:
    """Refuse files whose ids were counted out by different installs."""
    annotated = cells[is_filled(cells["annotation_id"])]
    if columns.worker is None and {"annotator", "created_at"} <= set(cells):
        # A spreadsheet may have spelled the times anew, and left out their seconds.
        made = annotated["created_at"].str.extract(r"^(\d{4}-\d\d-\d\d.\d\d:\d\d)")[0]
        made = made.str.replace("T", " ")
        if made.groupby(annotated["annotation_id"]).nunique().max() > 1:
            raise InputError(f"Different annotations have the same id. {_OWN_INSTALLS}")
        if annotated["annotator"].nunique() == 1:
            warn(f"Every file has the same one annotator. {_OWN_INSTALLS}")
    if not columns.item:
        for name in usual_names(own_names(cells), "text"):
            shown = cells[name].str.replace(_UPLOAD, "", regex=True)
            is_data = name.startswith(_DATA) or not starting(cells, _DATA)
            within = shown.groupby([items, cells[FILE_NAME]]).nunique().max()
            is_given = is_filled(shown)
            across = shown[is_given].groupby(items[is_given]).nunique().max()
            if is_data and within == 1 and across > 1:
                warn(
                    f"One task id stands for different {quoted(name)}. {_OWN_INSTALLS}"
                )


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read the CSV, the JSON-MIN or the flattened JSON."""
    # "id" is the task, unless the user asks for it and the data has one too.
    item = item_names(cells, columns.item, "id", _DATA)
    has_several_files = cells[FILE_NAME].nunique() > 1
    if has_several_files and columns.item:
        plain = {n: _without_upload_prefix(cells[n], cells[FILE_NAME]) for n in item}
        items = item_ids(pd.DataFrame(plain), item)
    else:
        items = item_ids(cells, item)
    if has_several_files and "annotation_id" in cells:
        _check_installs(cells, columns, items)
    own = [name for field in _OWN_FIELDS for name in matching(cells, field)]
    others = [name for name in own_names(cells) if name not in (*own, *item)]
    if names := starting(cells, _QUESTION):
        labels = [named_column(names, n, "label", _QUESTION) for n in columns.labels]
        columns = replace(columns, labels=labels)
    elif "_status" in cells:
        raise InputError(
            "No annotation has a result of type choices, taxonomy or rating."
        )
    else:
        names = _flat_questions(cells, items, others, bool(columns.labels))
        if not columns.every_question:
            names = varying(cells, names, items) or names
    questions = pick_questions(cells, names, columns, _QUESTION)
    data = [name for name in others if name not in (*names, *questions)]
    kept = kept_cells(cells, columns, items, data, _DATA)
    takes_reference = columns.gold == "ground_truth" and "_status" in cells
    found = []
    for name in questions:
        gold = None if takes_reference else gold_cells(cells, columns, prefix=_DATA)
        rows = answer_rows(
            kept,
            item=items,
            worker=worker_ids(cells, columns, "annotator", prefix=_DATA),
            label=_ticks(cells[name]),
            gold=gold,
            record=optional(cells, "annotation_id"),
            reason=reason_in(cells.get("_status", cells.get("last_action"))),
            time=optional(cells, "updated_at", "created_at"),
        )
        if takes_reference:
            rows = reference_as_gold(rows, is_true(cells["ground_truth"]))
        found.append(Answers(rows, name.removeprefix(_QUESTION)))
    return found


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether a table has Label Studio's columns."""
    return {"id", "annotator", "annotation_id"} <= set(map(str.casefold, cells))


FORMAT = Format("label_studio", read, detect, flatten)
