"""Prodigy's JSON Lines, as ``db-out`` writes them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._utils import arg, counted, listed, quoted, warn
from ...exceptions import InputError
from .._cells import as_text, is_filled, matches, text_column
from .._files._sources import Source
from .._json import Record, objects_in, parse_cell
from .._names import label_key, named_column
from .._options import cell_column, options_in
from . import _marks
from ._base import Answers, Format, MarkReader, VoteTable
from ._marks import Mark, entries, number

_OWN_FIELDS = ("options", "accept", "answer", "label", "config", "tokens", "spans")
_SPANS, _TYPED = ("spans", "audio_spans"), ("user_input", "transcript")
_REASONS = {"ignore": "skipped", "reject": "rejected"}
_SESSION_OF_NOBODY = r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d"

# For each cell of options, the text of each by its id.
Lists = dict[str, dict[str, str]]


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Replace each reviewed task by the annotations that the reviewer saw."""
    if not any({"_input_hash", "versions"} <= record.keys() for record in records):
        return None
    flat = []
    for record in records:
        shared = {"_input_hash": record.get("_input_hash")}
        flat += [] if isinstance(record.get("versions"), list) else [record]
        for version in objects_in(record.get("versions")):
            sessions = version.get("sessions") or [version.get("_session_id")]
            flat += [version | shared | {"_annotator_id": each} for each in sessions]
    return flat


def _option_texts(cell: str) -> dict[str, str]:
    """Return the text of each option of a task, by its id."""
    options = {as_text(o.get("id")): o for o in objects_in(parse_cell(cell))}
    return {key: as_text(o.get("text")).strip() or key for key, o in options.items()}


def _meanings(texts: dict[str, str]) -> frozenset[str]:
    """Return what the options stand for: an id such as 0 or B is only a position."""
    names = (t if k.isdigit() or len(k) < 2 else k for k, t in texts.items())
    return frozenset(map(label_key, names))


def _choices(table: VoteTable, lists: Lists, by_text: bool) -> pd.Series:
    """Return the selected options; selecting none is an answer only in a multi-select.

    They go by their ids, unless the user asks by text or the ids only count them.
    """
    chosen = cell_column(map(parse_cell, table.text("accept")))
    is_multiple = table.text("config").str.contains("multiple", regex=False)
    has_several = any(isinstance(c, tuple) and len(c) > 1 for c in chosen)
    chosen = chosen.where(is_multiple | has_several | chosen.map(bool), "")
    asked = set(map(label_key, table.asked.option))
    ids = {label_key(key) for texts in lists.values() for key in texts}
    words = {label_key(text) for texts in lists.values() for text in texts.values()}
    is_counted = has_several and all(map(str.isdigit, ids))
    if not (by_text or (not asked & ids and (asked & words or is_counted))):
        return chosen
    return cell_column(
        cell and [lists.get(shown, {}).get(key, key) for key in options_in(cell)]
        for cell, shown in zip(chosen, table.text("options"), strict=True)
    )


def _workers(table: VoteTable) -> pd.Series | None:
    workers = table.workers("_annotator_id", "_session_id")
    if workers is None or table.asked.worker is not None:
        return workers
    workers = workers.where(is_filled(workers), table.cells.get("_session_id", ""))
    if not is_filled(workers).any():
        return None
    if (unnamed := matches(workers, _SESSION_OF_NOBODY)).any():
        warn(
            f"Sessions such as {quoted(workers[unnamed].iloc[0])} have no name, so one "
            "person may count as several workers."
        )
    return workers


def _has_drawn_spans(cells: pd.DataFrame) -> bool:
    """Tell whether the workers marked spans or regions, and judged no given ones."""
    views = "".join(cells["_view_id"].unique()) if "_view_id" in cells else ""
    return "manual" in views or ("blocks" in views and "spans" in cells)


def _items(table: VoteTable, is_choice: bool, question: str | None) -> pd.Series:
    """Return the inputs, each with its label or task where it is asked several."""
    cells, item = table.cells, table.item_names("_input_hash")
    if "label" in cells and "label" not in item:
        is_asked_twice = table.varying(["label"], table.ids(item))
        if is_asked_twice or not (is_choice or question):
            item.append("label")
    if table.asked.item:
        return table.ids(item)
    shown = table.varying(table.found(["spans", "arcs", "@options"]), table.ids(item))
    if "_task_hash" not in cells:
        return table.ids(item if _has_drawn_spans(cells) else item + shown)
    # Spans that are the same throughout a task were shown to the workers, not drawn.
    is_shown = len(table.varying(shown, cells["_task_hash"])) < len(shown)
    judges_spans = not is_choice and "spans" in cells and not _has_drawn_spans(cells)
    return table.ids(["_task_hash"] if is_shown or judges_spans else item)


def _answers(table: VoteTable, choices: pd.Series | None, name: str | None) -> Answers:
    """Return one question's choices or, with none, whether each task was accepted."""
    answers, is_choice = table.cells["answer"].str.lower(), choices is not None
    reasons = _REASONS if is_choice else _REASONS | {"reject": ""}
    rows = table.rows(
        _items(table, is_choice, name),
        [n for n in table.names if n not in _OWN_FIELDS and n[0] not in "_@"],
        worker=_workers(table),
        label=choices if is_choice else answers,
        reason=answers.map(lambda answer: reasons.get(answer, "")),
        time=table.optional("_timestamp"),
    )
    return Answers(rows, name)


def _read_lists(table: VoteTable, lists: Lists, groups: pd.Series) -> list[Answers]:
    """Read each list of options as a question, named by a field that goes with it."""
    cells, asked = table.cells, table.asked
    fields = [n for n in table.names if n not in ("options", "accept", "answer")]
    fields = [n for n in fields if len(table[n].labels) == groups.nunique()]
    fields = [n for n in fields if n[0] != "_" and not table.varying([n], groups)]
    names = cells[fields[0]] if fields else "options " + (groups + 1).astype(str)
    offered = {n: lists[c].values() for n, c in zip(names, cells.options, strict=True)}
    options = set(map(label_key, asked.option))
    having = [n for n, texts in offered.items() if options & {*map(label_key, texts)}]
    wanted = [named_column(offered, label, "label") for label in asked.label]
    takes_all = table.takes_all(having or [*offered]) and (having or not options)
    wanted = wanted or (list(offered) if takes_all else having)
    if not wanted or (len(wanted) > 1 and not table.takes_all(wanted)):
        shown = (f"{name} ({', '.join(texts)})" for name, texts in offered.items())
        raise InputError(
            f"Pass {arg('label')} to pick a list of options, or {arg('option')} with "
            f"an option's text, as each list has its own ids: {listed(shown)}."
        )
    table.check_one(wanted)
    found = []
    for name in wanted:
        own, by_text = table.having(cells[names == name]), not options or bool(having)
        found.append(_answers(own, _choices(own, lists, by_text), name))
        found[-1].is_multiple = "multiple" in "".join(own.cells.get("config", ""))
    return found


def _read_choices(table: VoteTable) -> list[Answers]:
    shown = table.text("options")
    if "options" in table and (n_others := int((shown == "").sum())):
        warn(f"Only choices are read, and not {counted(n_others, 'task')} with none.")
    lists = {cell: _option_texts(cell) for cell in shown.unique()}
    codes, sets = pd.factorize(shown.map({c: _meanings(lists[c]) for c in lists}))
    inputs, by_text = table.ids(table.item_names("_input_hash")), False
    if (inputs.groupby(codes).nunique() == 1).mean() > 0.5 and inputs.nunique() > 1:
        # Each input has options of its own, such as two responses, known by position.
        table = table.having(table.cells.assign(**{"@options": text_column(codes)}))
    else:
        # A list that gained an option is still the same list.
        whole = [max((s for s in sets if own <= s), key=len) for own in sets]
        groups = pd.Series(pd.factorize(np.array(whole)[codes])[0])
        ids = {(k, _meanings({k: t})) for c in lists.values() for k, t in c.items()}
        by_text = len(dict(ids)) < len(ids)
        is_asked_twice = groups.groupby(inputs).nunique().max() > 1
        if groups.nunique() > 1 and (by_text or is_asked_twice):
            own, groups = table.having(table.cells[shown != ""]), groups[shown != ""]
            return _read_lists(own, lists, groups.reset_index(drop=True))
    _check_unnamed(table, "accept")
    return [_answers(table, _choices(table, lists, by_text), None)]


def _check_unnamed(table: VoteTable, column: str) -> None:
    if list(table.asked.label) not in ([], [column]):
        raise InputError(f"These tasks ask one question. Leave {arg('label')} out.")


def _has_choices(cells: pd.DataFrame) -> bool:
    return "options" in cells or not {*cells.get("accept", [])} <= {"", "[]"}


def read(table: VoteTable) -> list[Answers]:
    """Read tasks with options as choices, and others as accept or reject."""
    cells, labels = table.cells, table.asked.label
    if "answer" not in cells:
        raise InputError("No task has an 'answer', as Prodigy's annotations do.")
    if _has_choices(cells):
        return _read_choices(table)
    if "label" not in cells:
        _check_unnamed(table, "answer")
        if _has_drawn_spans(cells):
            raise InputError("The answers are spans or regions, not classes.")
    asked = [label for label in dict.fromkeys(cells.get("label", [])) if label]
    if not asked or not (labels or (table.asked.every_question and len(asked) > 1)):
        return [_answers(table, None, asked[0] if len(asked) == 1 else None)]
    names = [named_column(asked, label, "label") for label in labels] or asked
    return [_answers(table.having(cells[cells["label"] == n]), None, n) for n in names]


def _mark(span: Record) -> Mark:
    label = span.get("label")
    if "start" in span:
        return _marks.span(span, label)
    if span.get("type", "rect") == "rect" and "width" in span:
        return _marks.box(span, label)
    points = {tuple(map(number, entries(p))) for p in entries(span.get("points"))}
    if len(points) == 4 and all(len(point) == 2 for point in points):
        (x0, y0), (x1, y1) = min(points), max(points)
        if {(x0, y1), (x1, y0)} <= points:
            return _marks.located("boxes", [x0, y0, x1, y1], label)
    return _marks.POLYGON


def _task_marks(task: dict[str, str], typed: Sequence[str]) -> list[Mark]:
    spans = [span for key in _SPANS for span in objects_in(entries(task.get(key)))]
    # What a pattern found and nobody labelled is a highlight.
    marks = [_mark(span) for span in spans if "label" in span or "pattern" not in span]
    texts = [
        name for name in typed if task[name] and name not in (*_OWN_FIELDS, *_SPANS)
    ]
    marks += [Mark("text", (task[name],), question=name) for name in texts]
    has_options = entries(task.get("options"))
    return [*marks, Mark(_marks.CLASSES, question="accept")] if has_options else marks


def _marks_prevail(table: VoteTable) -> bool:
    """Tell whether the workers drew or typed, and neither chose nor judged."""
    cells, labels = table.cells, table.found(table.asked.label)
    if _has_choices(cells) or "answer" not in cells:
        return False
    if labels:  # a field of the user's own, which may as well hold a class
        return table[labels[0]].is_free_text
    is_judged = {"accept", "reject"} <= set(cells["answer"].str.lower())
    if is_judged and ("label" in cells or not _has_drawn_spans(cells)):
        return False
    return any(
        not cells[n].isin(["", "[]"]).all() for n in table.found(_SPANS + _TYPED)
    )


def read_marks(table: VoteTable) -> Answers:
    """Read the spans, the boxes and the typed text of each task."""
    cells, typed = table.cells, table.found(table.asked.label or _TYPED)
    answers = table.text("answer").str.lower()
    rows = table.rows(
        table.ids(table.item_names("_input_hash")),
        [],
        worker=_workers(table),
        label=_marks.mark_column(
            _task_marks(t, typed) for t in cells.to_dict("records")
        ),
        reason=answers.map(lambda answer: _REASONS.get(answer, "")),
        time=table.optional("_timestamp"),
        **{n: cells[n].map(number) for n in ("width", "height") if n in cells},
    )
    data = [
        n
        for n in table.names
        if n[0] != "_" and n not in (*_OWN_FIELDS, *_SPANS, *typed)
    ]
    return Answers(rows, data={name: name for name in data})


def _has_own_keys(table: VoteTable) -> bool:
    return {"_input_hash", "answer"} <= {*table}


def detect(table: VoteTable) -> bool:
    """Tell whether a table has Prodigy's keys, and the user names no other column."""
    cells, labels = table.cells, list(table.asked.label)
    if not _has_own_keys(table):
        return False
    if labels == ["accept"] and "accept" in cells:
        # As a plain table, it would count what was selected and then rejected.
        is_selected = ~cells["accept"].isin(["", "[]"])
        return bool((is_selected & cells["answer"].isin(["reject", "ignore"])).any())
    return not table.found(labels)


PRODIGY = Format(
    "prodigy",
    read,
    detect,
    flatten,
    marks=MarkReader(_has_own_keys, _marks_prevail, read_marks),
)
