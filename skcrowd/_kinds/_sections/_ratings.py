"""The mean rating and, with gold, how far the ratings miss."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._report import Block, Paragraph, Section
from ..._stats import Interval
from ..._utils import confidence_level, warn
from ...audit import audit_ratings
from ...exceptions import CrowdWarning
from .._labelling import Labelling
from ._shares import plain_mean, where_judged


@dataclass(frozen=True)
class Ratings(Section):
    """The model's ratings, measured on the part of the sample that it did not see."""

    mean: Interval
    typical_sd: float | None
    mean_absolute_error: Interval | None
    within_one: Interval | None
    delta: float

    @classmethod
    def of(
        cls, labelling: Labelling, given: NDArray, gold: NDArray, are_grades: bool
    ) -> "Ratings":
        """`given` and `gold` are the labels and the sample's answers, as numbers."""
        table, tested = labelling.refitted, labelling.tested
        delta, typical_sd = labelling.options.delta, None
        if table["rating_sd"].notna().all():
            typical_sd = float(table["rating_sd"].median())
        gold = np.where(tested, gold, np.nan)
        if np.isnan(gold).all():
            mean = plain_mean(where_judged(labelling, labelling.delivered["rating"]))
            return cls(mean, typical_sd, None, None, delta)
        found = audit_ratings(given, gold, drawn=tested, delta=delta)
        for text in found.warnings:
            warn(text, CrowdWarning)
        return cls(
            found.mean_score,
            typical_sd,
            found.mean_absolute_error,
            found.within_one if are_grades else None,
            delta,
        )

    def lines(self) -> Iterator[str]:
        basis = ""
        if not np.isnan(self.mean.lower):
            level = confidence_level(self.delta)
            basis = f", by the gold (approximate {level} interval)"
        yield f"Mean rating{basis}: {self.mean:.3g}."
        if self.mean_absolute_error is None:
            return
        # Only the verdict bounds the error, so these figures have no limits here.
        line = (
            "In the sample, before any correction, the labels missed the gold by "
            f"{self.mean_absolute_error.estimate:.3g} on average."
        )
        if self.within_one is not None:
            line += f" Within one grade: {self.within_one.estimate:.1%}."
        yield line

    def json(self) -> Mapping[str, object]:
        keys = ("mean", "typical_sd", "mean_absolute_error", "within_one")
        return {"ratings": {key: getattr(self, key) for key in keys}}

    def blocks(self) -> Iterator[Block]:
        yield Paragraph(" ".join(self.lines()))
