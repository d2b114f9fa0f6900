"""The workers' responses in a SageMaker Ground Truth job's folder."""

import os
import re
from pathlib import PurePath

import pandas as pd

from ..._utils import arg, warn
from ...exceptions import InputError
from .._cells import is_filled
from .._files._sources import Source
from .._json import JSONValue, Record, field_at, objects_in, parse_cell
from .._names import starting
from ._base import Answers, Format, VoteTable

_QUESTION, _DATA = "answerContent.", "dataObject."
_OBJECT, _ITERATION, _JOB = "datasetObjectId", "@iteration", "@job"
# The second holds the same votes again, and the item's text.
_ROUTES = ("worker-response", "consolidation-request")


def _place(source: Source) -> PurePath:
    return PurePath(os.path.abspath(source.whole_path))


def _job(source: Source) -> str:
    return _place(source).as_posix().rpartition("annotations/")[0]


def select_responses(sources: list[Source]) -> list[Source]:
    """Keep one of the two folders that hold a job's votes, and else every file."""
    first, second = ([s for s in sources if r in s.path.parts] for r in _ROUTES)
    jobs = set(map(_job, first + second))
    # Only the items' text can match those of several jobs.
    is_by_text = len(jobs) > 1 and jobs == set(map(_job, second))
    return second if is_by_text else first or second or sources


def _answers(content: JSONValue) -> Record:
    """Return each widget's label or labels, or the selected boxes of a form."""
    answers = {}
    for name, value in content.items() if isinstance(content, dict) else ():
        if isinstance(value, dict):
            if value.keys() & {"label", "labels"}:
                value = value.get("label", value.get("labels"))
            elif value and all(isinstance(box, bool) for box in value.values()):
                value = [option for option, box in value.items() if box]
        if not isinstance(value, dict) and not objects_in(value):
            answers[_QUESTION + name] = value
    return answers


def _objects(record: Record, key: str) -> list[Record]:
    return [answer for answer in objects_in(record.get(key)) if "workerId" in answer]


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record for each answer. A response's item is the name of its folder."""
    path = _place(source)
    iteration = re.search(r"iteration-(\d+)", path.as_posix())
    place = {_ITERATION: iteration and iteration[1], _JOB: _job(source)}
    # Files that were gathered in one folder have only their names to go by.
    item = path.parent.name if path.parent.name.isdecimal() else path.stem
    flat = []
    for record in records:
        for answer in _objects(record, "answers"):
            own = {key: answer.get(key) for key in ("workerId", "submissionTime")}
            content = answer.get("answerContent")
            flat.append({_OBJECT: item} | place | own | _answers(content))
        for answer in _objects(record, "annotations") if _OBJECT in record else ():
            content = field_at(answer, "annotationData", "content")
            own = {_OBJECT: record[_OBJECT], "workerId": answer["workerId"]}
            for shown in objects_in([record.get("dataObject")]):
                own |= {_DATA + key: value for key, value in shown.items()}
            flat.append(place | own | _answers(parse_cell(str(content))))
    return flat or None


def _items(table: VoteTable) -> pd.Series:
    """Return the manifest's lines, unless one number stands for different things."""
    cells, items = table.cells, table.ids(table.item_names(_OBJECT, _DATA))
    if table.asked.item:
        return items
    shown = [name for name in starting(table, _DATA) if is_filled(cells[name]).all()]
    if len(jobs := cells[_JOB].unique()) > 1 and shown:
        return table.ids(shown) if table.varying(shown, items) else items
    if len(jobs) > 1:
        warn(
            "Each job's items are kept apart, as their manifests may differ. If they "
            f"are the same, pass {arg('item', _OBJECT)}."
        )
        parent = PurePath(os.path.commonpath([*jobs])).as_posix()
        items = cells[_JOB].str.removeprefix(f"{parent}/") + items
    if table.varying([_ITERATION], items):
        warn("Iterations number their items alike, so ids are iteration/number.")
        items = (cells[_ITERATION] + "/" + items).where(is_filled(items), "")
    return items


def read(table: VoteTable) -> list[Answers]:
    """Read the flattened responses of a job."""
    if _JOB not in table:
        raise InputError(
            "These are not the workers' responses of a Ground Truth job. Pass the "
            "job's folder, or a ZIP archive of it."
        )
    rows = table.rows(
        _items(table),
        starting(table, _DATA),
        _DATA,
        worker=table.workers("workerId"),
        time=table.optional("submissionTime"),
    )
    return table.answers(rows, starting(table, _QUESTION), _QUESTION)


def detect(table: VoteTable) -> bool:
    """Tell whether records were flattened here, and refuse the output manifest."""
    notes = (table.cells[name].iloc[0] for name in table if name.endswith("-metadata"))
    if any("human-annotated" in note for note in notes):
        raise InputError(
            "This manifest holds consolidated labels, so it does not say who voted "
            "what. Pass the job's folder, which holds annotations/worker-response."
        )
    return _JOB in table


SAGEMAKER = Format("sagemaker", read, detect, flatten)
