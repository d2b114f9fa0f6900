"""The assignments of a Toloka pool."""

from ...exceptions import InputError
from .._names import starting, usual_names
from ._base import AGGREGATED, NO_WORKER, Answers, Format, VoteTable, reason_in

_INPUT, _OUTPUT = "INPUT:", "OUTPUT:"
_TASK, _WORKER = "ASSIGNMENT:task_id", "ASSIGNMENT:worker_id"


def _refuse_aggregated(table: VoteTable) -> None:
    if starting(table, "CONFIDENCE") and not table.found([_WORKER]):
        raise InputError(f"{AGGREGATED} Download the pool's assignments.")


def read(table: VoteTable) -> list[Answers]:
    if table.asked.worker is None:
        _refuse_aggregated(table)
    item = inputs = starting(table, _INPUT)
    if table.asked.item or not inputs or table.found([_TASK]):
        item = table.item_names(_TASK, _INPUT)
    rows = table.rows(
        table.ids(item),
        inputs,
        _INPUT,
        worker=table.workers(_WORKER),
        record=table.optional("ASSIGNMENT:assignment_id"),
        reason=reason_in(table.optional("ASSIGNMENT:status")),
        time=table.optional("ASSIGNMENT:submitted", "ASSIGNMENT:started"),
    )
    found = []
    for name in table.questions(starting(table, _OUTPUT), _OUTPUT):
        question = name.split(":", 1)[-1]
        found.append(Answers(rows.assign(label=table.cells[name]), question))
        if (gold := table.gold(f"GOLDEN:{question}")) is not None:
            found[-1].rows["gold"] = gold
    return found


def detect(table: VoteTable) -> bool:
    if not starting(table, _OUTPUT):
        return False
    _refuse_aggregated(table)
    is_named = table.asked.worker not in (None, NO_WORKER) or table.asked.raters
    is_anonymous = not (is_named or usual_names(table, "worker"))
    return table.has(_WORKER) or (is_anonymous and bool(starting(table, _INPUT)))


TOLOKA = Format("toloka", read, detect)
