"""Judge the workers, and compare them with what a saved model knew of them."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._report import FLAGS, Worker, Workers
from ...aggregation import Aggregator, fit_aggregator, is_rating_model
from ...diagnostics import select_panel, worker_drift, worker_table
from ._questions import Question, usable
from ._saved import Saved

# Each judge costs a fit or more, and fewer gold labels cannot tell judges apart.
_MAX_PANEL, _MIN_PANEL_GOLD = 25, 30
# In a panel, most workers see most items.
_MIN_PANEL_FILL = 0.5


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Put the doubtful workers first, busiest first, then the rest, worst first."""
    harm = table["n_votes"] * table.filter(FLAGS).any(axis=1)
    return table.iloc[np.lexsort((table["accuracy"], -harm))]


def _drift(saved: Saved, judged: Workers, delta: float) -> pd.DataFrame | None:
    """Compare with the saved run's table or, from Python, with the model's own."""
    before, aggregator = saved.workers, judged.aggregator
    if before is not None:
        before = before.rename(index={str(w): w for w in judged.table.index})
        known = before.index
    elif hasattr(saved.model, "votes_per_worker_"):
        before, known = saved.model, saved.model.worker_ids_
    else:
        return None
    if not judged.table.index.isin(known).any():
        return None
    drift = worker_drift(
        before, judged.votes, aggregator=aggregator, gold=judged.gold, delta=delta
    )
    return drift.filter(regex="_before$|^worse$")


def judge_workers(
    question: Question,
    aggregator: Aggregator,
    delta: float,
    saved: Saved | None = None,
    is_new: NDArray | None = None,
) -> Workers | None:
    """Return the table of workers; with a saved model, by their new votes alone."""
    if question.file.anonymous:
        return None
    # Not the known answers: those are picked for being hard, and would blame everyone.
    votes = question.votes
    answers = np.where(question.drawn, question.gold, question.controls)
    if is_new is None or not votes.votes_per_item[is_new].any():
        saved = None
    else:
        # Old votes would hide a fall, and so would the saved model's trust.
        votes, answers = votes[is_new], answers[is_new]
        votes = votes.select_workers(votes.worker_ids[votes.votes_per_worker > 0])
    gold = usable(answers, votes.classes, is_rating_model(aggregator))
    if saved is not None:
        aggregator = fit_aggregator(aggregator, votes, gold)
    table = worker_table(aggregator, votes, gold=gold, delta=delta)
    judged = Workers(table, aggregator, votes, gold)
    if saved is not None and (drift := _drift(saved, judged, delta)) is not None:
        table = table.join(drift)
    return replace(judged, table=_ranked(table))


def doubtful(workers: Workers | None) -> list[Worker]:
    """List the workers who have a flag."""
    if workers is None:
        return []
    table = workers.table
    flagged = table[table.filter(FLAGS).any(axis=1)].reset_index()
    rows = flagged.filter([field.name for field in fields(Worker)]).astype(object)
    return [Worker(**row) for row in rows.where(rows.notna(), None).to_dict("records")]


def describe_panel(question: Question, aggregator: Aggregator) -> str | None:
    """Say which judges of a small panel are worth keeping, if the gold can tell."""
    votes, (n_items, n_workers) = question.votes, question.votes.shape
    if (
        not 2 < n_workers <= _MAX_PANEL
        or votes.n_votes < _MIN_PANEL_FILL * n_items * n_workers
    ):
        return None
    gold = usable(question.gold, votes.classes, is_rating_model(aggregator))
    if (
        gold is None
        or np.sum(pd.notna(gold) & (votes.votes_per_item > 0)) < _MIN_PANEL_GOLD
    ):
        return None
    return " ".join(str(select_panel(aggregator, votes, gold)).splitlines())
