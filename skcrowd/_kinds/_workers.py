"""Judge the workers, and compare them with what a saved model knew of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._utils import counted
from ..aggregation._protocol import fit_aggregator
from ..bounds._crowd import panel_size
from ..diagnostics import select_panel, worker_drift, worker_table
from ._labelling import Earlier, Labelling
from ._sections._workers import FLAGS, Workers, WorkerTable

# Fewer gold labels cannot tell judges apart.
_MIN_PANEL_GOLD = 30


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Put the doubtful workers first, busiest first, then the rest, worst first."""
    harm = table["n_votes"] * table.filter(FLAGS).any(axis=1)
    return table.iloc[np.lexsort((table["accuracy"], -harm))]


def _drift(saved: Earlier, judged: WorkerTable, delta: float) -> pd.DataFrame | None:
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


def _describe_panel(labelling: Labelling) -> str | None:
    """Say which judges of a small panel are worth keeping, if the gold can tell."""
    question = labelling.sampled
    votes, has_gold = question.votes, pd.notna(question.gold)
    if panel_size(votes) <= 2 or not has_gold.any():
        return None
    gold = labelling.kind.usable(question.gold, votes.classes)
    if np.sum(pd.notna(gold) & (votes.votes_per_item > 0)) < _MIN_PANEL_GOLD:
        return None
    return " ".join(str(select_panel(labelling.model, votes, gold)).splitlines())


def judge_workers(labelling: Labelling) -> Workers | None:
    """Return the section on workers; with a saved model, by their new votes alone."""
    question, aggregator = labelling.question, labelling.model
    votes, options, scope = question.votes, labelling.options, ""
    if question.file.anonymous or not votes.n_votes:
        return None
    # Known answers are left out: they are picked for being hard, so all fail them.
    answers = np.where(question.drawn, question.gold, question.controls)
    if not labelling.is_whole:
        rows = labelling.typical | question.drawn
        votes, answers = votes[rows], answers[rows]
        scope = f"Only their votes on {counted(len(votes), 'random item')} count here."
    saved = labelling.earlier
    if saved is None or not votes.votes_per_item[saved.is_new].any():
        saved = None
    else:
        # Refit on the new items only: earlier votes would mask a drop in accuracy.
        votes, answers = votes[saved.is_new], answers[saved.is_new]
        votes = votes.select_workers(votes.worker_ids[votes.votes_per_worker > 0])
        scope = "Only their votes on the new items count here."
    gold = labelling.kind.gold_for(answers, votes.classes)
    if saved is not None:
        aggregator = fit_aggregator(aggregator, votes, gold)
    table = worker_table(aggregator, votes, gold=gold, delta=options.delta)
    judged = WorkerTable(table, aggregator, votes, gold)
    if (
        saved is not None
        and (drift := _drift(saved, judged, options.delta)) is not None
    ):
        table = table.join(drift)
    return Workers(
        replace(judged, table=ranked(table)),
        scope,
        _describe_panel(labelling),
        has_classes=bool(labelling.kind.choices(votes.classes)),
        # Excluding a worker because of the sample would void its certificate.
        can_exclude=options.gold is None,
    )
