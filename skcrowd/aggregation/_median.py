"""The majority vote's counterpart for scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._votes import Votes, VotesLike
from ._protocol import read_as_fitted
from ._rating import RatingAggregator
from ._scores import group_medians


def _medians(votes: Votes) -> NDArray:
    """Return each item's median vote, and for an item with none that of all votes."""
    items, _, labels = votes.to_codes()
    values = votes.classes.astype(float)[labels]
    medians = group_medians(values, items, len(votes))
    return np.where(votes.votes_per_item > 0, medians, np.median(values))


class MedianScore(RatingAggregator):
    """Give each item its median score. The fit serves only to judge the workers."""

    def __init__(
        self,
        *,
        scale: str = "scores",
        max_iter: int = 200,
        tol: float = 1e-4,
        missing_values: Any = np.nan,
    ) -> None:
        super().__init__(
            scale=scale, max_iter=max_iter, tol=tol, missing_values=missing_values
        )

    def predict_score(self, X: VotesLike, return_std: bool = False) -> Any:
        """Return the medians and, if asked, their standard errors."""
        votes = read_as_fitted(self, X)
        if not return_std:
            return _medians(votes)
        # Of many normal errors, the median varies pi / 2 times as much as the mean.
        factor = np.where(votes.votes_per_item > 2, np.sqrt(np.pi / 2), 1)
        return _medians(votes), factor * super().predict_score(votes, True)[1]
