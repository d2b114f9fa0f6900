"""From a platform's annotations to rows: one question, and one annotation a pair."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ..._utils import arg, counted, listed, quoted, warn
from ...exceptions import InputError
from .._cells import as_text
from .._files import Source
from .._formats import FILE_NAME
from .._names import matching, named_column, usual_names
from ._base import VALUES, Options, Rows
from ._exports import OTHER_SHAPE, UNMARKED, UNMARKED_ADVICE, Annotation

_FILE_KEYS = ("path", "filename", "file_name", "image", "img", "audio", "url")


def with_ids(
    annotations: list[Annotation], source: Source, options: Options
) -> list[Annotation]:
    """Take the item and the worker from where the user says that they are."""
    keys = list(dict.fromkeys(key for found in annotations for key in found.data))
    item = [named_column(keys, name, "item") for name in options.item if name != "id"]
    worker = options.worker
    if worker not in (None, FILE_NAME, "annotator", "completed_by", "_annotator_id"):
        worker = named_column(keys, worker or "", "worker")
    for found in annotations:
        if item:
            found.item = " | ".join(as_text(found.data.get(key)) for key in item)
        if found.worker is not None and worker == FILE_NAME:
            found.worker = source.worker
        elif found.worker is not None and worker in keys:
            found.worker = as_text(found.data.get(worker or ""))
    return annotations


def questions_of(annotations: Sequence[Annotation]) -> dict[str, Counter[str]]:
    """Count each question's answers by their kind."""
    questions: dict[str, Counter[str]] = {}
    for annotation in annotations:
        for mark in () if annotation.reason else annotation.marks:
            questions.setdefault(mark.question, Counter())[mark.kind] += 1
    return questions


def _pick_question(
    questions: dict[str, Counter[str]], options: Options
) -> tuple[str, str]:
    """Return the question to read, and its kind."""
    if options.label is not None and any(questions):
        name = named_column(filter(None, questions), options.label, "label")
        questions = {name: questions[name]}
    wanted = [options.kind] if options.kind else list(VALUES)
    found = [(name, k) for name in questions for k in wanted if k in questions[name]]
    # Text beside spans or boxes is a remark on them.
    found = [pair for pair in found if pair[1] != "text"] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            "There are several questions: "
            f"{listed(f'{name} ({kind})'.strip() for name, kind in found)}. Pass "
            f"{arg('label')} or {arg('kind')} to pick one."
        )
    if shapes := [name for name in questions if OTHER_SHAPE in questions[name]]:
        return shapes[0], options.kind or "boxes"  # Its marks word the complaint.
    if options.is_gold and options.kind and not questions:
        return "", options.kind
    raise InputError(
        f"No annotation holds {options.kind or 'spans, boxes or text'}. If a column "
        f"holds text, pass {arg('kind', 'text')} and name it as {arg('label')}."
    )


def _latest(
    annotations: Sequence[Annotation], dropped: Counter[str]
) -> list[Annotation]:
    """Return the annotations that count: the last of each worker on each item."""
    done = [found for found in annotations if found.worker is not None]
    dropped.update(found.reason for found in done if found.reason)
    valid = sorted((found for found in done if not found.reason), key=lambda a: a.time)
    latest = {(found.item, found.worker): found for found in valid}
    if n_repeats := len(valid) - len(latest):
        dropped["repeated annotation"] += n_repeats
        warn(
            f"Kept the last where a worker annotated an item again "
            f"({counted(n_repeats, 'time')}). If each file is another worker's, pass "
            f"{arg('worker', FILE_NAME)}."
        )
    if dropped[UNMARKED]:
        warn(UNMARKED_ADVICE)
    return list(latest.values())


def _text_key(annotations: Sequence[Annotation]) -> str | None:
    """Return the key of the data that the spans point into."""
    n_quotes: Counter[str] = Counter()
    lengths: Counter[str] = Counter()
    for found in annotations:
        quote = next((mark.quote for mark in found.marks if mark.quote), None)
        for key, value in found.data.items():
            if isinstance(value, str):
                lengths[key] += len(value)
                n_quotes[key] += quote is not None and quote in value
    keys = [key for key in lengths if not matching(_FILE_KEYS, key)]
    keys = [key for key in keys if n_quotes[key]] or usual_names(keys, "text")
    return max(keys, key=lambda k: (n_quotes[k], k == "text", lengths[k]), default=None)


def _source(annotation: Annotation, kind: str) -> str:
    """Return the name of the item's file or, for text, what else was shown."""
    data = annotation.data
    keys = [key for key in _FILE_KEYS if key in data]
    if kind != "spans":
        keys += [*usual_names(data, "text"), *(data if len(data) == 1 else ())]
    values = (as_text(data[key]) for key in keys)
    return next((value for value in values if not value.startswith("data:")), "")


def annotation_rows(
    annotations: Sequence[Annotation], format: str, options: Options
) -> Rows:
    """Return the marks on one question, and tally the rest."""
    dropped: Counter[str] = Counter()
    if options.is_gold:
        annotations = [
            a if a.worker is None else replace(a, worker="gold") for a in annotations
        ]
    counting = _latest(annotations, dropped)
    question, kind = _pick_question(questions_of(counting), options)
    blank, unread = [None] * len(VALUES[kind]), Counter[str]()
    rows: list[tuple[object, ...]] = []
    for found in counting:
        n_before = len(rows)
        for mark in found.marks:
            # Unless a question is named, a polygon among boxes is one drawn amiss.
            is_asked = mark.question == question or options.label is None
            is_misfit = mark.kind == OTHER_SHAPE and is_asked and kind != "text"
            if is_misfit or (mark.question, mark.kind) == (question, kind):
                cells = mark.label, mark.quote, mark.problem, *(mark.values or blank)
                rows.append((found.item, found.worker, *cells))
            else:
                unread[quoted(mark.question) if mark.question else mark.kind] += 1
        if len(rows) == n_before:
            rows.append((found.item, found.worker, "", "", "", *blank))
    if unread:
        dropped["answer to another question"] += unread.total()
        if options.label is None:
            warn(f"Only the {kind} are read, and not {', '.join(list(unread)[:5])}.")
    text = _text_key(annotations) if kind == "spans" else None
    items = [
        (a.item, as_text(a.data.get(text or "")), _source(a, kind), *a.size)
        for a in annotations
    ]
    names = ["item", "worker", "label", "quote", "problem", *VALUES[kind]]
    return Rows(
        kind,
        format,
        pd.DataFrame(rows, columns=names),
        pd.DataFrame(items, columns=["item", "text", "source", "width", "height"]),
        question or None,
        dropped,
    )
