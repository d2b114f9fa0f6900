"""The items that most need another vote, or an expert."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._report import Block, Column, Heading, Paragraph, Section, Table
from ..._utils import excerpt, percent
from ...diagnostics import suggest_items
from .._labelling import Labelling, is_checked

_MAX_ITEMS = 500
# Ranking by the value of a vote costs items times classes squared.
_MAX_VALUED_CLASSES = 50


@dataclass(frozen=True)
class Items(Section):
    """The marked items, or else all that are unchecked."""

    labelling: Labelling

    def _table(self, rows: NDArray) -> Table:
        shown = self.labelling.delivered.iloc[rows[:_MAX_ITEMS]]
        kept = self.labelling.question.file.item_data.iloc[rows[:_MAX_ITEMS]].fillna("")
        labels = [f"{x:.4g}" if isinstance(x, float) else x for x in shown["label"]]
        if "rating_sd" in shown:
            title, doubts = "Give or take", [f"{sd:.2g}" for sd in shown["rating_sd"]]
        else:
            title, doubts = "Confidence", [percent(p) for p in shown["confidence"]]
        notes = np.select(
            [shown["n_votes"] == 0, shown.get("tie", False)], ["no vote", "tie"], ""
        )
        columns = [
            Column("Item", shown["item"].tolist()),
            Column("Label", labels),
            Column(title, doubts, "number"),
            Column("Votes", shown["n_votes"].tolist(), "number"),
            *(
                Column(name, [excerpt(cell, 200) for cell in cells], "text")
                for name, cells in kept.items()
            ),
            Column("Note", notes.tolist(), "warning"),
        ]
        return Table(columns, "item", len(rows))

    def blocks(self) -> Iterator[Block]:
        run, votes = self.labelling, self.labelling.question.votes
        if not run.is_whole:
            return
        rows = run.kind.least_confident(run.delivered)
        order = "The least confident come first."
        if run.has_goal and run.marked is not None:
            title, is_listed = "Which items must experts check?", run.marked
        else:
            title = "Which items need another vote?"
            is_listed = ~is_checked(run.delivered)
            is_by_votes = run.options.features is None and "rating" not in run.delivered
            is_by_votes &= hasattr(run.model, "predict_proba")
            if is_by_votes and len(votes.classes) <= _MAX_VALUED_CLASSES:
                rows = suggest_items(run.model, votes, len(rows))
                order = "One more vote is worth most on these, in this order."
        if len(rows := rows[is_listed[rows]]):
            yield from (Heading(title), Paragraph(order), self._table(rows))
