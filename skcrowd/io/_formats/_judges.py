"""FastChat's single grading, and what the readers of judges' logs share."""

from collections.abc import Callable, Sequence

import pandas as pd

from ..._utils import arg, warn
from ...exceptions import InputError
from .._json import JSONValue, Record
from .._names import named_column
from ._base import Answers, Format, VoteTable
from ._pairs import judge_models

UNGRADED = {"@reason": "not graded by a judge"}


def _read_fastchat(table: VoteTable) -> list[Answers]:
    """Read single grading: a score for a model's answer in one turn of a question."""
    item = table.item_names("question_id")
    items = table.ids(item + table.found([] if table.asked.item else ["model", "turn"]))
    if (judges := table.workers("judge")) is not None:
        judges = judge_models(judges)
    shown, times = table.found(["user_prompt"]), table.optional("tstamp")
    rows = table.rows(items, shown, worker=judges, time=times)
    if (scores := table.optional("score")) is not None:
        rows["reason"] = table.constant("unparsed", scores.str.match(r"-1([.,]0*)?$"))
    return table.answers(rows, table.found(["score"]))


def _is_fastchat(table: VoteTable) -> bool:
    if not table.has("question_id", "model", "judge", "score"):
        return False
    return table.has("judgment", "turn") or table["judge"].share(r"\[.*,.*\]") == 1


def prefixed(prefix: str, data: JSONValue) -> Record:
    """Return an item's own fields as columns, such as vars.topic, to group by."""
    return (
        {f"{prefix}.{k}": v for k, v in data.items()} if isinstance(data, dict) else {}
    )


def _answer_ids(table: VoteTable, item: list[str]) -> pd.Series:
    """Return an id for each answer, as two runs may give different ones to a prompt."""
    items, shown = table.ids(item), table.found(["input", "output"])
    if table.asked.item or not shown:
        return items
    texts = pd.Series(pd.factorize(table.ids(shown))[0])
    versions = texts.groupby(items).rank("dense").astype(int)
    if versions.max() > 1:
        warn("The runs hold different answers under one id, so each is its own item.")
    return items.where(versions == 1, items + " #" + versions.astype(items.dtype))


def read_grades(
    table: VoteTable, item: list[str], judges: pd.Series | None, values: Sequence[str]
) -> list[Answers]:
    """Read flattened grades; a label names a question, or one of the ``values``."""
    value = next((name for name in values if name in table.asked.label), values[0])
    rows = table.rows(
        _answer_ids(table, table.item_names() or item),
        table.found(["input", "output"]),
        worker=judges,
        reason=table.optional("@reason"),
        label=table.cells[value],
    )
    asked = table.cells["@question"]
    names = [name for name in asked.unique() if name]
    wanted = [label for label in table.asked.label if label not in values]
    names = [named_column(names, label, "label") for label in wanted] or names
    table.check_one(names)
    return [Answers(rows[asked.isin([n, ""])].reset_index(drop=True), n) for n in names]


def check_graded(table: VoteTable, tool: str, key: str, cause: str) -> None:
    """Refuse a table that is not a tool's log, or a log with no judge in it."""
    if not has_column(key)(table):
        raise InputError(
            f"This is not the JSON that {tool} writes. Leave out {arg('format')}."
        )
    if (table.text("@question") == "").all():
        raise InputError(f"{cause}, so there are no judges' votes to merge.")


def has_column(key: str) -> Callable[[VoteTable], bool]:
    """Return a test for a flattened log with this column."""
    return lambda table: {"@reason", key} <= {*table}


FASTCHAT = Format("fastchat", _read_fastchat, _is_fastchat)
