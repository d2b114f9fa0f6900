"""Judge the workers, and compare them with what a saved model knew of them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import counted
from .._votes import Votes
from ..aggregation._protocol import fit_aggregator
from ..bounds._crowd import panel_size
from ..diagnostics import select_panel, worker_drift, worker_table
from ..diagnostics._panel import compared
from ._labelling import Labelling, Question
from ._sections._workers import FLAGS, Workers, WorkerTable

# Fewer gold labels cannot tell judges apart.
_MIN_PANEL_GOLD = 30


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Put the doubtful workers first, busiest first, then the rest, worst first."""
    harm = table["n_votes"] * table.filter(FLAGS).any(axis=1)
    return table.iloc[np.lexsort((table["accuracy"], -harm))]


def _of_voters(votes: Votes) -> Votes:
    return votes.select_workers(votes.worker_ids[votes.votes_per_worker > 0])


def drift_since(
    model: Any,
    workers: pd.DataFrame | None,
    question: Question,
    rows: NDArray,
    delta: float,
) -> pd.DataFrame | None:
    """Compare the votes in `rows` with a saved table of workers, or else the model."""
    if question.file.anonymous or not question.votes.votes_per_item[rows].any():
        return None
    votes = _of_voters(question.votes[rows])
    if workers is not None:
        before = workers.rename(index={str(w): w for w in votes.worker_ids.tolist()})
        known = before.index
    elif hasattr(model, "votes_per_worker_"):
        before, known = model, model.worker_ids_
    else:
        return None
    if not pd.Index(votes.worker_ids).isin(known).any():
        return None
    controls = np.where(question.drawn, np.array(None), question.controls)
    gold = question.kind.gold_for(controls[rows], votes.classes)
    return worker_drift(before, votes, aggregator=model, gold=gold, delta=delta)


def _describe_panel(labelling: Labelling) -> str | None:
    """Say which judges of a small panel are worth keeping, if the gold can tell."""
    question = labelling.sampled
    votes, has_gold = question.votes, pd.notna(question.gold)
    if panel_size(votes) <= 2 or not has_gold.any():
        return None
    gold = labelling.kind.usable(question.gold, votes.classes)
    if np.sum(pd.notna(gold) & (votes.votes_per_item > 0)) < _MIN_PANEL_GOLD:
        return None
    return compared(select_panel(labelling.model, votes, gold))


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
    if saved is None or not votes.votes_per_item[saved.is_unseen].any():
        saved = None
    else:
        # Refit on the new items only: earlier votes would mask a drop in accuracy.
        votes, answers = _of_voters(votes[saved.is_unseen]), answers[saved.is_unseen]
        scope = "Only their votes on the new items count here."
    gold = labelling.kind.gold_for(answers, votes.classes)
    if saved is not None:
        aggregator = fit_aggregator(aggregator, votes, gold)
    table = worker_table(aggregator, votes, gold=gold, delta=options.delta)
    if saved is not None and saved.drift is not None:
        table = table.join(saved.drift.filter(regex="_before$|^worse$"))
    return Workers(
        WorkerTable(ranked(table), aggregator, votes, gold),
        scope,
        _describe_panel(labelling),
        has_classes=bool(labelling.kind.choices(votes.classes)),
        # Excluding a worker because of the sample would void its certificate.
        can_exclude=options.gold is None,
        relearned=saved.relearned.tolist() if saved else (),
    )
