"""The plots of the labels' scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ... import plot
from ..._report import Block, Figure, Figures, Section
from ...bounds import ErrorBound
from .._labelling import Labelling, only_classes
from ._agreement import has_overlap
from ._verdict import beats_guessing


@dataclass(frozen=True)
class LabelPlots(Section):
    """The scores, the error with fewer votes, and confidence against gold."""

    labelling: Labelling
    bound: ErrorBound | None = None

    def _figures(self) -> Iterator[Figure]:
        run = self.labelling
        votes, aggregator = run.question.votes, run.model
        rows = run.typical & (votes.votes_per_item > 0)
        if run.earlier and (rows & ~run.earlier.is_superseded).any():
            rows &= ~run.earlier.is_superseded  # another model gave those labels
        voted = votes[rows]
        yield Figure(
            "The items' scores. Those far from certain are where the errors are.",
            partial(plot.ScoreDistributionDisplay.from_estimator, aggregator, voted),
        )
        if self.bound is None:
            return
        if run.options.features is None and beats_guessing(self.bound.upper, run):
            draw = partial(plot.ErrorBoundDisplay.from_estimator, aggregator, voted)
            yield Figure(
                "How many more labels would be wrong with fewer votes an item.",
                partial(draw, delta=run.options.delta, relative=True, random_state=0),
            )
        is_tested = run.tested & (votes.votes_per_item > 0)
        unseen = np.where(is_tested, run.question.gold, np.array(None))
        if pd.notna(gold := only_classes(unseen, votes.classes)).any():
            calibration = plot.GoldCalibrationDisplay.from_estimator
            yield Figure(
                "Confidence against gold. Points below the line are overconfident.",
                partial(calibration, aggregator, votes, gold),
            )

    def blocks(self) -> Iterator[Block]:
        # With one vote an item, the scores say nothing of the items.
        if has_overlap(self.labelling.question.votes):
            yield Figures(list(self._figures()))
