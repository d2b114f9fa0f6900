"""Find the annotations in the records of Label Studio, Prodigy and Doccano."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from ..._utils import arg, quoted
from ...exceptions import InputError
from .._cells import as_text
from .._files import Source
from .._formats import FORMATS
from .._json import JSONValue, Record, parse_cell
from .._names import usual_names
from ._base import Options

CLASSES, OTHER_SHAPE = "classes", "other shapes"
_CLASS_KEYS = {"choices", "taxonomy", "rating"}
# By the key that gives each away.
_SHAPES = {
    "points": "A polygon is no box",
    "rle": "A mask is no box",
    "radiusX": "An ellipse is no box",
    "sequence": "A track through a video is no box",
    "startOffset": "A span in HTML or in paragraphs has no offsets in plain text",
    "item_index": "A mark is on one of a task's several images",
}
_FLAT_FIELDS = {
    "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time",
    "agreement", "history",
}  # fmt: skip


class Mark(NamedTuple):
    """One answer within an annotation."""

    kind: str  # or CLASSES, or OTHER_SHAPE
    values: tuple[float | str, ...] = ()
    label: str = ""
    quote: str = ""
    problem: str = ""
    question: str = ""


@dataclass
class Annotation:
    """All that one worker did on one item, or else a task that nobody did."""

    item: str
    worker: str | None
    data: Record
    marks: list[Mark] = field(default_factory=list)
    reason: str = ""  # why it does not count
    time: str = ""
    size: tuple[float, float] = (math.nan, math.nan)


def _number(value: JSONValue) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _listed(value: JSONValue) -> list[JSONValue]:
    """Return the entries of a list, which a table holds as text; or the one value."""
    value = parse_cell(value.strip()) if isinstance(value, str) else value
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _objects(record: Record, key: str) -> list[Record]:
    found = _listed(record.get(key))
    if not all(isinstance(entry, dict) for entry in found):
        raise InputError(
            f"In the record with id {quoted(record.get('id'))}, {key!r} is not a list "
            "of objects. Export the project again."
        )
    return found


def _is_true(value: JSONValue) -> bool:
    return str(value).strip().lower() in ("true", "1")


def _mark(kind: str, values: list[float], label: JSONValue) -> Mark:
    problem = "" if all(map(math.isfinite, values)) else "A coordinate is missing"
    return Mark(kind, tuple(values), as_text(label).strip(), problem=problem)


def _span(start: JSONValue, end: JSONValue, label: JSONValue) -> Mark:
    return _mark("spans", [_number(start), _number(end)], label)


def _box(value: Record, label: JSONValue, scale: tuple[float, float] = (1, 1)) -> Mark:
    x, y, width, height = (_number(value.get(k)) for k in ("x", "y", "width", "height"))
    corners = zip((x, y, x + width, y + height), scale * 2, strict=True)
    mark = _mark("boxes", [round(at * factor, 6) for at, factor in corners], label)
    is_rotated = _number(value.get("rotation") or 0) % 360
    return mark._replace(problem="A box is rotated") if is_rotated else mark


def _image_size(value: Record, prefix: str = "") -> tuple[float, float]:
    return _number(value.get(f"{prefix}width")), _number(value.get(f"{prefix}height"))


def _label_studio_marks(value: Record, question: str) -> list[Mark]:
    """Return a mark for each label of a result's value."""
    keys = value.keys()
    labels = [x for key in keys if key.endswith("labels") for x in _listed(value[key])]
    is_region = bool(keys & {"start", "x", *_SHAPES})
    is_remark = keys & _CLASS_KEYS or isinstance(value.get("text"), list)
    if is_region and is_remark:  # on a region that is also listed by itself
        marks = [Mark("details of regions")]
    elif shapes := [problem for key, problem in _SHAPES.items() if key in keys]:
        marks = [Mark(OTHER_SHAPE, problem=shapes[0])]
    elif "start" in keys:
        spans = (_span(value["start"], value.get("end"), x) for x in labels or [""])
        marks = [span._replace(quote=as_text(value.get("text"))) for span in spans]
    elif "x" in keys and "height" not in keys:
        marks = [Mark(OTHER_SHAPE, problem="A key point is no box")]
    elif "x" in keys:
        width, height = _image_size(value, "original_")
        marks = [_box(value, x, (width / 100, height / 100)) for x in labels or [""]]
        if math.isnan(width + height):
            problem = "A box is in percent of an image whose size is not given"
            marks = [mark._replace(problem=problem) for mark in marks]
    elif "text" in keys:
        lines = value["text"] if isinstance(value["text"], list) else [value["text"]]
        marks = [Mark("text", ("\n".join(map(as_text, lines)),))]
    else:
        marks = [Mark(CLASSES if keys & _CLASS_KEYS else "relations and the like")]
    return [mark._replace(question=question) for mark in marks]


def _annotation(
    task: Record, record: Record, data: Record, values: list[tuple[str, Record]]
) -> Annotation:
    who = record.get("completed_by", record.get("annotator"))
    who = who.get("id", who.get("email")) if isinstance(who, dict) else who
    sizes = [_image_size(v, "original_") for _, v in values if "original_width" in v]
    is_skipped = any(_is_true(record.get(key)) for key in ("was_cancelled", "skipped"))
    is_rejected = record.get("last_action") == "rejected"
    return Annotation(
        as_text(task.get("id")),
        as_text(who),
        data,
        [mark for name, value in values for mark in _label_studio_marks(value, name)],
        reason="skipped" if is_skipped else "rejected" if is_rejected else "",
        time=as_text(record.get("updated_at") or record.get("created_at")),
        size=sizes[0] if sizes else (math.nan, math.nan),
    )


def _label_studio_task(task: Record) -> Iterator[Annotation]:
    records = _objects(task, "annotations") or _objects(task, "completions")
    if "result" in task:  # A sync to storage writes one annotation, around its task.
        task, records = next(iter(_objects(task, "task")), {}), [task]
    data = next(iter(_objects(task, "data")), {})
    if not records:
        yield Annotation(as_text(task.get("id")), None, data)
    for record in records:
        results = _objects(record, "result")
        # Where shape and label are separate controls, each region is listed twice.
        labelled = {as_text(r.get("id")) for r in results if r.get("type") == "labels"}
        values = [
            (as_text(r.get("from_name")), r | next(iter(_objects(r, "value")), {}))
            for r in results
            if r.get("type") != "rectangle" or as_text(r.get("id")) not in labelled
        ]
        yield _annotation(task, record, data, values)


def _label_studio_row(row: Record, options: Options) -> Annotation:
    """Read a record of the CSV or JSON-MIN, where a lone text or choice is bare."""
    values, data = [], {}
    for name, cell in row.items():
        if name in _FLAT_FIELDS:
            continue
        entries = _listed(cell)
        if entries and all(isinstance(entry, dict) for entry in entries):
            values += [(name, entry) for entry in entries]
        elif entries and options.kind == "text" and name == options.label:
            values.append((name, {"text": cell}))
        else:
            data[name] = cell
    found = _annotation(row, row, data, values)
    return found if found.worker or values else Annotation(found.item, None, data)


def _label_studio(
    records: list[Record], source: Source, options: Options
) -> Iterator[Annotation]:
    for record in records:
        if "annotation_id" in record or "annotator" in record:
            yield _label_studio_row(record, options)
        else:
            yield from _label_studio_task(record)


def _prodigy_mark(span: Record) -> Mark:
    label = span.get("label")
    if "start" in span:
        mark = _span(span["start"], span.get("end"), label)
        return mark._replace(quote=as_text(span.get("text")))
    if span.get("type", "rect") == "rect" and "width" in span:
        return _box(span, label)
    points = {tuple(map(_number, _listed(p))) for p in _listed(span.get("points"))}
    if len(points) == 4 and all(len(point) == 2 for point in points):
        (x0, y0), (x1, y1) = min(points), max(points)
        if {(x0, y1), (x1, y0)} <= points:
            return _mark("boxes", [x0, y0, x1, y1], label)
    return Mark(OTHER_SHAPE, problem=_SHAPES["points"])


def _prodigy(
    records: list[Record], source: Source, options: Options
) -> Iterator[Annotation]:
    reviewed = FORMATS["prodigy"].flatten
    fields = [options.label] if options.label else ["user_input", "transcript"]
    for record in (reviewed and reviewed(records, source)) or records:
        spans = [*_objects(record, "spans"), *_objects(record, "audio_spans")]
        # What a pattern found and nobody labelled is a highlight.
        marks = [_prodigy_mark(s) for s in spans if "label" in s or "pattern" not in s]
        marks += [
            Mark("text", (as_text(record[name]),), question=name)
            for name in fields
            if record.get(name) and isinstance(record[name], str)
        ]
        marks += [Mark(CLASSES, question="accept")] if record.get("options") else []
        answer = as_text(record.get("answer")).lower()
        yield Annotation(
            as_text(record.get("_input_hash")),
            as_text(record.get("_annotator_id") or record.get("_session_id")),
            {k: v for k, v in record.items() if k[:1] != "_" and k not in fields},
            marks,
            reason={"ignore": "skipped", "reject": "rejected"}.get(answer, ""),
            time=as_text(record.get("_timestamp")),
            size=_image_size(record),
        )


def _doccano_mark(entry: JSONValue, options: Options) -> Mark:
    if isinstance(entry, list | tuple):
        return _span(*[*entry, None, None, None][:3])
    if not isinstance(entry, dict):
        is_text = options.kind == "text"
        return Mark("text", (as_text(entry),)) if is_text else Mark(CLASSES)
    label = entry.get("label")
    if "start_offset" in entry:
        return _span(entry["start_offset"], entry.get("end_offset"), label)
    if "points" in entry:
        return Mark(OTHER_SHAPE, problem=_SHAPES["points"])
    if "start" in entry:
        return _span(entry["start"], entry.get("end"), label)
    return _box(entry, label) if "x" in entry else Mark(CLASSES)


_DOCCANO_KEYS = ("label", "labels", "entities", "bbox", "segmentation", "annotations")


def _doccano(
    records: list[Record], source: Source, options: Options
) -> Iterator[Annotation]:
    member = PurePath(source.path).stem
    is_shared = member == "all" and not (options.is_gold or options.worker)
    named = usual_names({key for record in records for key in record}, "worker")
    for record in records:
        entries = next(filter(None, map(_listed, map(record.get, _DOCCANO_KEYS))), [])
        data = {k: v for k, v in record.items() if k not in _DOCCANO_KEYS}
        owner = as_text(record.get(min(named))) if named else member
        marks: dict[str, list[Mark]] = {}
        for entry in entries:  # Version 1.2 names the user in each.
            user = entry.get("user", owner) if isinstance(entry, dict) else owner
            marks.setdefault(as_text(user), []).append(_doccano_mark(entry, options))
        if is_shared and member in marks:
            raise InputError(
                "The project shares its annotations, so the export does not say who "
                "marked what. Only one that does not has a file for each member."
            )
        item = as_text(record.get("id"))
        yield from (Annotation(item, user, data, own) for user, own in marks.items())
        if not marks and "annotations" in record:
            yield Annotation(item, None, data)
        elif not marks:
            is_answer = named or options.blank == "no"
            yield Annotation(item, owner, data, reason="" if is_answer else UNMARKED)


UNMARKED = "no mark, so perhaps not seen"
UNMARKED_ADVICE = (
    "Doccano lists every example for every member, so one with no mark was taken as "
    f"not seen. If it means that there is nothing to mark, pass {arg('blank', 'no')}."
)
READERS: dict[str, Callable[[list[Record], Source, Options], Iterator[Annotation]]] = {
    "label_studio": _label_studio,
    "prodigy": _prodigy,
    "doccano": _doccano,
}


def platform_of(keys: set[str], has_lists: Callable[[str], bool]) -> str | None:
    """Return the platform that writes records with these keys."""
    is_task = "data" in keys and keys & {"annotations", "completions"}
    if is_task or {"result", "task"} <= keys or {"annotator", "annotation_id"} <= keys:
        return "label_studio"
    if {"_input_hash", "answer"} <= keys:
        return "prodigy"
    is_listed = any(has_lists(key) for key in _DOCCANO_KEYS if key in keys)
    return "doccano" if "id" in keys and (is_listed or "Comments" in keys) else None
