"""Flatten Label Studio's JSON to the shape of its CSV: a record an annotation."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from .._utils import quoted, warn
from ..exceptions import InputError

QUESTION_PREFIX = "result."
DATA_PREFIX = "data."
ANSWER_TYPES = ("choices", "taxonomy", "rating")

Record = dict[str, Any]


def _is_lone_annotation(record: Record) -> bool:
    """Tell whether this is what a sync to cloud storage writes, one to a file."""
    return "result" in record and isinstance(record.get("task"), dict)


def holds_tasks(records: list[Record]) -> bool:
    """Tell whether JSON records are Label Studio's tasks."""
    return any(
        _is_lone_annotation(record)
        or ("data" in record and ("annotations" in record or "completions" in record))
        for record in records
    )


def is_about_region(value: Record) -> bool:
    """Tell whether an answer is about a span or a box and not the whole item."""
    return not value.keys().isdisjoint({"start", "end", "x", "y", "points", "rle"})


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
        value = result.get("value")
        if not isinstance(value, dict) or is_about_region(value):
            continue
        if not value.keys().isdisjoint(ANSWER_TYPES):
            if question := str(result.get("from_name") or "").strip():
                question = unicodedata.normalize("NFC", question)
                answers.setdefault(QUESTION_PREFIX + question, []).append(value)
            else:
                warn("An answer with no 'from_name' was left out.")
    return answers


def _status(annotation: Record) -> str:
    flags = (annotation.get("was_cancelled"), annotation.get("skipped"))
    if any(str(flag).strip().lower() in ("true", "1") for flag in flags):
        return "skipped"
    return str(annotation.get("last_action") or "")


def flatten_tasks(tasks: list[Record]) -> Iterator[Record]:
    """Yield a record for each annotation, and one for each task that has none."""
    for task in tasks:
        if _is_lone_annotation(task):
            task, annotations = task["task"], [task]
        else:
            annotations = _objects(task, "annotations") or _objects(task, "completions")
        data = task["data"] if isinstance(task.get("data"), dict) else {}
        shared = {DATA_PREFIX + key: value for key, value in data.items()}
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
                **shared,
                **_answers(annotation),
            }
