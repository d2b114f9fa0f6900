"""Inspect's logs: the scores that its scorers gave."""

from collections.abc import Iterator

from ..._utils import counted, warn
from .._cells import as_text
from .._files._sources import Source
from .._json import JSONValue, Record, field_at, objects_in
from ._base import Answers, Format, VoteTable
from ._judges import UNGRADED, check_graded, has_column, prefixed, read_grades

# Inspect's metrics take these for its grades of correct and incorrect.
_LETTERS = {"true": "C", "yes": "C", "false": "I", "no": "I"}


def _unedited(score: JSONValue) -> JSONValue:
    """Return a score as its scorer gave it, or None if a person added it."""
    if not (history := objects_in(field_at(score, "history"))):
        return score
    first, *edits = history
    is_added = not edits or first.get("provenance") or "UNCHANGED" in first.values()
    return None if is_added else score | {"value": None} | first


def _grades(name: str, score: JSONValue) -> Iterator[Record]:
    """Yield a score's values: of each member of a panel, and under each key."""
    panel = field_at(score, "metadata", "panel", "votes")
    # Older versions mark an answer as wrong if they cannot parse its grade.
    is_unparsed = str(field_at(score, "explanation")).startswith("Grade not found")
    for seat, given in enumerate(panel or [field_at(score, "value")], 1):
        kind = "score" if as_text(given).lstrip("-")[:1].isdigit() else "grade"
        for key, value in (given if isinstance(given, dict) else {kind: given}).items():
            has_failed = value is None or (is_unparsed and not panel)
            yield {
                "@question": "" if given is None else key,
                "@reason": "unparsed" if has_failed else "",
                "judge": f"{name} {seat}" if panel else name,
                "value": value,
            }


def flatten(records: list[Record], source: Source) -> list[Record] | None:
    """Return a record for each score of each sample in Inspect's JSON logs."""
    if not records or not all(field_at(log, "eval", "task") for log in records):
        return None
    flat, n_edited = [], 0
    for log in records:
        role = field_at(log, "eval", "model_roles", "grader", "model")
        for sample in objects_in(log.get("samples")):
            shared = {key: log["eval"].get(key) for key in ("task", "model")}
            shared |= {key: sample.get(key) for key in ("id", "epoch", "input")}
            shared |= prefixed("metadata", sample.get("metadata"))
            if messages := objects_in(shared["input"]):  # Their ids differ by run.
                shared["input"] = messages[-1].get("content")
            answer = field_at(sample, "output", "choices", 0, "message", "content")
            shared["output"] = answer or field_at(sample, "output", "completion")
            scores = field_at(sample, "scores")
            if not isinstance(scores, dict) or not scores or sample.get("invalidation"):
                flat.append(shared | UNGRADED)
                continue
            for name, edited in scores.items():
                n_edited += (score := _unedited(edited)) is not edited
                if score is None:
                    flat.append(shared | UNGRADED)
                    continue
                grader = field_at(score, "metadata", "grading", 1, "model") or role
                grades = _grades(name, score)
                flat += [shared | {"grader": grader} | grade for grade in grades]
    if n_edited:
        warn(
            f"People edited, added or excluded {counted(n_edited, 'score')}. Only the "
            "judges' own grades are votes."
        )
    return flat


def read(table: VoteTable) -> list[Answers]:
    """Read each scorer as a worker, and as several if several models graded for it."""
    check_graded(table, "Inspect", "epoch", "No sample has a score")
    values = table.cells["value"]
    has_letters = values.isin(["C", "I"]).groupby(table.cells["@question"])
    letters = values.str.lower().map(_LETTERS).fillna(values)
    values = values.mask(has_letters.transform("any"), letters)
    table = table.having(table.cells.assign(value=values))
    item = [n for n in table.found(["task", "model"]) if table[n].n_distinct > 1]
    item += ["id", *(n for n in table.found(["epoch"]) if table[n].n_distinct > 1)]
    judges = table.workers("judge")
    if table.asked.worker is None and "grader" in table:
        known = table.having(table.cells[table.cells["grader"] != ""])
        if known.varying(["grader"], known.cells["judge"]):
            judges = table.ids(["judge", "grader"]).str.removesuffix(" | ")
    return read_grades(table, item, judges, ["value"])


INSPECT = Format("inspect", read, has_column("epoch"), flatten)
