"""From a platform's annotations to the marks on one question."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._formats._base import Answers
from .._formats._marks import CLASSES, OTHER_SHAPE, Mark
from .._names import matching, named_column, usual_names
from .._reading import Request
from ._base import SIZE, VALUES, Rows
from ._offsets import spanned_columns, without_links

_FILE_KEYS = ("path", "filename", "file_name", "image", "img", "audio", "url")


def _pick_question(marks: Iterable[Mark], asked: Request) -> tuple[str, str]:
    """Return the question to read, and its kind."""
    questions: dict[str, set[str]] = {}
    for mark in marks:
        questions.setdefault(mark.question, set()).add(mark.kind)
    if asked.is_gold and not any(matching(questions, n) for n in asked.label):
        pass  # The experts' project may call the question otherwise.
    elif asked.label and any(questions):
        name = named_column(filter(None, questions), asked.label[0], "label")
        questions = {name: questions[name]}
    wanted = [asked.kind] if asked.kind else list(VALUES)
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
        return shapes[0], asked.kind or "boxes"  # Its marks are then refused by name.
    if asked.is_gold and asked.kind and not questions:
        return "", asked.kind
    held = sorted({kind for kinds in questions.values() for kind in kinds})
    fix = f"If a column holds text, name it as {arg('label')}."
    if kinds := [kind for kind in held if kind in (*VALUES, CLASSES)]:
        fix = f"Pass {arg('kind', kinds[0])}."
    raise InputError(
        f"No annotation holds {asked.kind or 'spans, boxes or text'}. {fix}"
    )


def _sources(data: pd.DataFrame, kind: str) -> pd.Series:
    """Return the name of each item's file or, for text, what else was shown."""
    keys = [key for key in _FILE_KEYS if key in data]
    if kind != "spans":
        keys += [*usual_names(data, "text"), *(data if data.shape[1] == 1 else ())]
    sources = pd.Series("", data.index, object)
    for key in keys:
        is_embedded = data[key].str.startswith("data:")
        sources = sources.mask((sources == "") & ~is_embedded, data[key].str.strip())
    return sources


def _items(
    found: Answers, data: pd.DataFrame, marks: pd.DataFrame, kind: str
) -> pd.DataFrame:
    """Return what each annotation says of its item."""
    items = pd.DataFrame({"source": _sources(data, kind).tolist()})
    if kind == "spans":
        data = data[[key for key in data if not matching(_FILE_KEYS, key)]]
        named = sorted(usual_names(data, "text"), key=lambda key: key != "text")
        for key in (spanned_columns(data, marks) or named)[:1]:
            items["text"] = without_links(data[key]).tolist()
    return items.join(found.rows.filter(SIZE))


def annotation_rows(
    found: Answers,
    counting: pd.Series,
    cells: pd.DataFrame,
    asked: Request,
    dropped: Counter[str],
) -> Rows:
    """Return one question's marks in the annotations that count, and tally the rest."""
    question, kind = _pick_question((m for own in counting for m in own), asked)
    blank, unread = [None] * len(VALUES[kind]), Counter[str]()
    rows: list[tuple[object, ...]] = []
    for row, annotation in counting.items():
        read = []
        for mark in annotation:
            # Unless a question is named, a polygon among boxes is a badly drawn box.
            is_asked = mark.question == question or not asked.label
            is_misfit = mark.kind == OTHER_SHAPE and is_asked and kind != "text"
            if is_misfit or (mark.question, mark.kind) == (question, kind):
                read.append(mark)
            else:
                unread[quoted(mark.question) if mark.question else mark.kind] += 1
        rows += [
            (row, m.label, m.quote, m.problem, *m.image_size, *(m.values or blank))
            for m in read or [Mark(kind)]
        ]
    if unread:
        dropped["answer to another question"] += unread.total()
        if not asked.label:
            warn(f"Only the {kind} are read, and not {', '.join(list(unread)[:5])}.")
    names = ["row", "label", "quote", "problem", "width", "height", *VALUES[kind]]
    marks = pd.DataFrame(rows, columns=names).astype({"row": int}).set_index("row")
    data = cells[[*found.data.values()]].set_axis([*found.data], axis=1)
    return Rows(kind, marks, _items(found, data, marks, kind), question or None)
