"""Label Studio's JSON, JSON-MIN and CSV."""

import math
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import as_text, is_filled
from .._files._sources import Source
from .._ids import joined_ids
from .._json import JSONValue, Record, field_at, objects_in, parse_cell
from .._names import matching, named_column, starting, usual_names
from .._options import cell_column, options_in
from .._profile import Column
from . import _marks
from ._base import (
    FILE_NAME,
    Answers,
    Format,
    MarkReader,
    VoteTable,
    is_true,
    reason_in,
    reference_as_gold,
)
from ._marks import CLASSES, MARK_KINDS, OTHER_SHAPE, Mark, entries

# The flattened JSON has a column for each question of classes, and for each other one.
_QUESTION, _MARKED, _DATA, _PART = "result.", "@marks.", "data.", "@part"
_ANSWER_TYPES = ("choices", "taxonomy", "rating")
_REGION_KEYS = {"start", "end", "x", "y", "points", "rle"}
# What cannot be merged, by the key that gives it away.
_SHAPES = {
    "points": _marks.POLYGON.problem,
    "rle": "A mask is no box",
    "radiusX": "An ellipse is no box",
    "sequence": "A track through a video is no box",
    "startOffset": "A span in HTML or in paragraphs has no offsets in plain text",
    "item_index": "A mark is on one of a task's several images",
}
_BESIDE_VALUE = ("original_width", "original_height", "item_index")
_OWN_FIELDS = (
    "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time",
    "agreement", "history", "ground_truth", "_status", "last_action",
    "@original_width", "@original_height",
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
    parts: dict[str, Record] = {"": {}}
    for result in _objects(annotation, "result"):
        name = unicodedata.normalize("NFC", as_text(result.get("from_name")).strip())
        if (chosen := _chosen(value := result.get("value"))) and name:
            answers = parts.setdefault(as_text(result.get("item_index")), {})
            answers.setdefault(_QUESTION + name, []).append(chosen)
        elif chosen:
            warn("An answer with no 'from_name' was left out.")
        else:
            own = {k: result[k] for k in _BESIDE_VALUE if result.get(k) is not None}
            own |= value if isinstance(value, dict) else {}
            parts[""].setdefault(_MARKED + name, []).append(own)
    return parts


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
    # Only a result tells an image's size, and a prediction's may be the only one.
    others = [*annotations, *objects_in(task.get("predictions"))]
    results = (r for other in others for r in objects_in(other.get("result")))
    sized = next((result for result in results if "original_width" in result), {})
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
            **{f"@{key}": sized[key] for key in sized.keys() & _BESIDE_VALUE[:2]},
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
        if remarks and not table.asked.label:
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


def _check_installs(table: VoteTable) -> None:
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


def _tasks(table: VoteTable) -> tuple[pd.Series, list[str]]:
    """Return each row's item, and the columns that are questions or the items' data."""
    cells = table.cells
    # "id" is the task, unless the user asks for it and the data has one too.
    items = table.ids(item := table.item_names("id", _DATA))
    if table[FILE_NAME].n_distinct > 1:
        if table.asked.item:
            files = cells[FILE_NAME]
            items = joined_ids([_without_upload_prefix(cells[n], files) for n in item])
        if "annotation_id" in cells:
            _check_installs(table)
    return items, [name for name in _other_columns(table) if name not in item]


def _other_columns(table: VoteTable) -> list[str]:
    taken = [*table.found(_OWN_FIELDS), _PART, *starting(table, _MARKED)]
    return [name for name in table.names if name not in taken]


def _roles(table: VoteTable) -> dict[str, Any]:
    """Return who made each annotation and when, and why it does not count."""
    return {
        "worker": table.workers("annotator", prefix=_DATA),
        "record": table.optional("annotation_id"),
        "reason": reason_in(table.cells.get("_status", table.cells.get("last_action"))),
        "time": table.optional("updated_at", "created_at"),
    }


def _takes_reference(table: VoteTable, items: pd.Series) -> bool:
    """Tell whether the annotations marked as ground truth are to be known answers."""
    if table.asked.control_column != "ground_truth":
        return False
    if "ground_truth" not in table:
        raise InputError(
            "Label Studio's CSV and JSON-MIN do not say which annotations are ground "
            "truth. Export the project as JSON."
        )
    flags = table.text("ground_truth")
    # A column of the items' data may have the name too, but is the same in each row.
    return bool("_status" in table or is_true(flags).groupby(items).nunique().max() > 1)


def read(table: VoteTable) -> list[Answers]:
    """Read the classes in the CSV, the JSON-MIN or the flattened JSON."""
    cells, asked = table.cells, table.asked
    items, others = _tasks(table)
    if names := starting(cells, _QUESTION):
        labels = [named_column(names, n, "label", _QUESTION) for n in asked.label]
        table = table.having(label=labels)
    elif "_status" in cells:
        raise InputError(
            "No annotation has a choice, a taxonomy or a rating on a whole task. "
            "Answers about each region are not merged."
        )
    else:
        names = _flat_questions(table, items, others)
    questions = table.questions(names, _QUESTION)
    if of_regions := {*questions} & {*_region_answers(table)}:
        raise InputError(
            f"{listed(of_regions)} is about each region, and is not merged."
        )
    takes_reference = _takes_reference(table, items)
    shared = table.rows(
        items,
        [name for name in others if name not in (*names, *questions)],
        _DATA,
        gold=None if takes_reference else table.gold(prefix=_DATA),
        **_roles(table),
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


def _value_marks(value: Record) -> list[Mark]:
    """Return a mark for each label of a result's value."""
    keys = value.keys()
    labels = [x for key in keys if key.endswith("labels") for x in entries(value[key])]
    has_classes = not keys.isdisjoint(_ANSWER_TYPES)
    is_typed = keys & {"number", "datetime"} or isinstance(value.get("text"), list)
    if keys & {"start", "x", *_SHAPES} and (has_classes or is_typed):
        return [Mark("details of regions")]  # The region is also listed by itself.
    if shapes := [problem for key, problem in _SHAPES.items() if key in keys]:
        return [Mark(OTHER_SHAPE, problem=shapes[0])]
    if "start" in keys:
        return [_marks.span(value, label) for label in labels or [""]]
    if "x" in keys and "height" not in keys:
        return [Mark(OTHER_SHAPE, problem="A key point is no box")]
    if "x" in keys:
        width, height = (_marks.number(value.get(key)) for key in _BESIDE_VALUE[:2])
        boxes = [
            _marks.box(value, x, (width / 100, height / 100)) for x in labels or [""]
        ]
        if math.isnan(width + height):
            problem = "A box is in percent of an image whose size is not given"
            return [mark._replace(problem=problem) for mark in boxes]
        return [mark._replace(image_size=(width, height)) for mark in boxes]
    if "text" in keys:
        lines = value["text"] if isinstance(value["text"], list) else [value["text"]]
        return [Mark("text", ("\n".join(map(as_text, lines)),))]
    return [Mark(CLASSES if has_classes else "relations and the like")]


def _cell_marks(cell: str, question: str, is_text: bool = False) -> list[Mark]:
    """Return a cell's marks. The CSV and the JSON-MIN write a lone text bare."""
    if not is_text and cell.startswith('[{"') and parse_cell(cell) is cell:
        return [_marks.BROKEN._replace(question=question)]
    values = objects_in(entries(cell)) or ([{"text": cell}] if cell and is_text else [])
    return [m._replace(question=question) for v in values for m in _value_marks(v)]


def _result_columns(table: VoteTable) -> dict[str, str]:
    """Return the columns that hold results as JSON, each with its question."""
    if "_status" in table:
        names = [*starting(table, _QUESTION), *starting(table, _MARKED)]
        return {name: name.partition(".")[2] for name in names}
    starts = (
        (n, table.cells[n].str.match(r"(\[\s*)?\{")) for n in _other_columns(table)
    )
    return {name: name for name, is_object in starts if is_object.any()}


def _region_answers(table: VoteTable) -> list[str]:
    """Return the flat columns of answers about each region, which are bare lists."""
    names = [n for n in _other_columns(table) if table[n].share(r'\[".*') > 0]
    is_flat = names and "_status" not in table and _result_columns(table)
    return table.varying(names, table.ids(table.found(["id"]))) if is_flat else []


def _marks_prevail(table: VoteTable) -> bool:
    """Tell whether the questions to be read have marks, and none has classes."""
    questions = _result_columns(table)
    if table.asked.label:
        names = [n for n, q in questions.items() if matching([q], table.asked.label[0])]
    elif questions and "_status" not in table:
        # The items' data may be JSON too, but it is the same for every annotator.
        of_regions = _region_answers(table)
        closed = [name for name in _other_columns(table) if not table[name].is_note]
        closed = [name for name in closed if name not in of_regions]
        differing = table.varying(closed, table.ids(table.found(["id"])))
        are_answers = {*differing} <= {*questions}
        names = [n for n in questions if are_answers or n in differing]
    else:
        names = [*questions]
    if starting(names, _QUESTION):
        return False
    cells = (cell for name in names for cell in table[name].head)
    kinds = {mark.kind for cell in cells for mark in _cell_marks(cell, "")}
    return CLASSES not in kinds and bool(kinds & MARK_KINDS)


def _each_region_once(marks: Iterable[Mark]) -> list[Mark]:
    """Join shapes and their labels: as separate controls, both list each region."""
    marks = list(marks)
    labelled = {(m.kind, m.values): m.question for m in marks if m.label}
    bare = [m for m in marks if not m.label and (m.kind, m.values) in labelled]
    joined, twins = {m.question: labelled[m.kind, m.values] for m in bare}, set(bare)
    return [
        m._replace(question=joined.get(m.question, m.question))
        for m in marks
        if m not in twins
    ]


def read_marks(table: VoteTable) -> Answers:
    """Read the marks in the CSV, the JSON-MIN or the flattened JSON."""
    cells, asked, questions = table.cells, table.asked, _result_columns(table)
    typed = table.found(asked.label) if asked.kind == "text" else []
    questions |= {name: name for name in typed if "_status" not in table}
    columns = [
        [_cell_marks(cell, question, name in typed) for cell in cells[name]]
        for name, question in questions.items()
    ]
    marks = _marks.mark_column(
        _each_region_once(chain.from_iterable(column[row] for column in columns))
        for row in range(len(cells))
    )
    if of_regions := _region_answers(table):
        warn(f"Answers about each region are not read: {listed(of_regions)}.")
    items = _tasks(table)[0]
    sizes = {
        s: table.text(f"@original_{s}").map(_marks.number) for s in ("width", "height")
    }
    takes_reference = _takes_reference(table, items)
    if asked.control_column and not takes_reference:
        raise InputError(f"For marks, {arg('gold')} can only be 'ground_truth'.")
    rows = table.rows(items, [], label=marks, gold=None, **_roles(table), **sizes)
    is_done = marks.map(bool) | is_filled(table.text("annotator"))
    # The answers on each of a task's images have further rows, which hold only classes.
    is_done &= table.text(_PART).isin(["", "whole"])
    reason = rows.get("reason", table.constant("")).where(is_done, _marks.NOT_ANNOTATED)
    is_reference = is_true(table.text("ground_truth")) & (reason == "")
    if asked.is_gold:  # An annotation marked as right goes before a later one.
        has_reference = is_reference.groupby(items).transform("any") | takes_reference
        reason = reason.mask(has_reference & ~is_reference, _marks.NOT_ANNOTATED)
    elif takes_reference:
        reason = reason.mask(is_reference, "taken as gold")
    elif (is_reference & ~is_reference.groupby(items).transform("all")).any():
        warn(
            "Annotations marked as ground truth count as any other. To take them for "
            f"right, pass {arg('gold', 'ground_truth')}."
        )
    data = {
        n.removeprefix(_DATA): n for n in _other_columns(table) if n not in questions
    }
    return Answers(rows.assign(reason=reason), data=data)


def detect(table: VoteTable) -> bool:
    return table.has("id", "annotator", "annotation_id")


LABEL_STUDIO = Format(
    "label_studio",
    read,
    detect,
    flatten,
    marks=MarkReader(detect, _marks_prevail, read_marks),
    may_lack_workers=True,
)
