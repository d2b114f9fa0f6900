"""The workers' responses in a SageMaker Ground Truth job's folder."""

import os
import re
from pathlib import PurePath

import pandas as pd

from ..._utils import arg, warn
from ...exceptions import InputError
from .._files import JSONValue, Record, Source, is_filled, parse_cell
from .._names import starting
from ._base import (
    Answers,
    Columns,
    Format,
    answer_rows,
    gold_cells,
    item_ids,
    item_names,
    kept_cells,
    optional,
    pick_questions,
    worker_ids,
)

_QUESTION, _DATA = "answerContent.", "dataObject."
_OBJECT, _ITERATION, _JOB = "datasetObjectId", "@iteration", "@job"
# The second holds the same votes again, and the item's text.
_ROUTES = ("worker-response", "consolidation-request")


def select(sources: list[Source]) -> list[Source]:
    """Return the files of one of the two folders that hold the votes."""
    for route in _ROUTES:
        if found := [source for source in sources if route in source.path.parts]:
            return found
    return []


def _answers(content: JSONValue) -> Record:
    """Return each widget's label or labels, or the boxes of a form that are ticked."""
    answers = {}
    for name, value in content.items() if isinstance(content, dict) else ():
        if isinstance(value, dict):
            if value.keys() & {"label", "labels"}:
                value = value.get("label", value.get("labels"))
            elif value and all(isinstance(tick, bool) for tick in value.values()):
                value = [option for option, tick in value.items() if tick]
        entries = value if isinstance(value, list) else [value]
        if not any(isinstance(entry, dict) for entry in entries):
            answers[_QUESTION + name] = value
    return answers


def _objects(record: Record, key: str) -> list[Record]:
    found = record.get(key)
    entries = found if isinstance(found, list) else []
    return [e for e in entries if isinstance(e, dict) and "workerId" in e]


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record for each answer. A response's item is the name of its folder."""
    path = source.path if source.archive else PurePath(os.path.abspath(source.path))
    iteration = re.search(r"iteration-(\d+)", path.as_posix())
    place = {
        _ITERATION: iteration and iteration[1],
        _JOB: path.as_posix().rpartition("annotations/")[0],
    }
    # Files that were gathered in one folder have only their names to go by.
    item = path.parent.name if path.parent.name.isdecimal() else path.stem
    flat = []
    for record in records:
        for answer in _objects(record, "answers"):
            own = {key: answer.get(key) for key in ("workerId", "submissionTime")}
            content = answer.get("answerContent")
            flat.append({_OBJECT: item} | place | own | _answers(content))
        for answer in _objects(record, "annotations") if _OBJECT in record else ():
            given, shown = answer.get("annotationData"), record.get("dataObject")
            content = given.get("content") if isinstance(given, dict) else None
            own = {_OBJECT: record[_OBJECT], "workerId": answer["workerId"]}
            data = (
                {_DATA + k: shown[k] for k in shown} if isinstance(shown, dict) else {}
            )
            flat.append(place | own | data | _answers(parse_cell(str(content))))
    return flat or None


def read(cells: pd.DataFrame, columns: Columns) -> list[Answers]:
    """Read the flattened responses of a job."""
    if _JOB not in cells:
        raise InputError(
            "These are not the workers' responses of a Ground Truth job. Pass the "
            "job's folder, or a ZIP archive of it."
        )
    items = item_ids(cells, item_names(cells, columns.item, _OBJECT, _DATA))
    if not columns.item and cells[_JOB].nunique() > 1:
        warn(
            "Several jobs are matched by the line of their manifests. If those differ, "
            f"read the consolidation-request folders and pass {arg('item', 'content')}."
        )
    elif not columns.item and cells[_ITERATION].groupby(items).nunique().max() > 1:
        warn(
            "Several iterations number their items alike, so ids are iteration/number."
        )
        items = (cells[_ITERATION] + "/" + items).where(is_filled(items), "")
    kept = kept_cells(cells, columns, items, starting(cells, _DATA), _DATA)
    return [
        Answers(
            answer_rows(
                kept,
                item=items,
                worker=worker_ids(cells, columns, "workerId"),
                label=cells[name],
                gold=gold_cells(cells, columns, prefix=_DATA),
                time=optional(cells, "submissionTime"),
            ),
            name.removeprefix(_QUESTION),
        )
        for name in pick_questions(
            cells, starting(cells, _QUESTION), columns, _QUESTION
        )
    ]


def detect(cells: pd.DataFrame, columns: Columns) -> bool:
    """Tell whether records were flattened here, and refuse the output manifest."""
    for name in cells:
        if name.endswith("-metadata") and "human-annotated" in cells[name].iloc[0]:
            raise InputError(
                "This manifest holds consolidated labels, so it does not say who voted "
                "what. Pass the job's folder, which holds annotations/worker-response."
            )
    return _JOB in cells


FORMAT = Format("sagemaker", read, detect, flatten, select)
