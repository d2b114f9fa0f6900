"""The plot of the error bound."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from .._votes import Votes, VotesLike
from ..aggregation._protocol import Aggregator, votes_for
from ..bounds import label_error_bound
from ._base import Display

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ITEMS = 20_000
_MAX_POINTS = 8


def _thinned(votes: Votes, random: np.random.RandomState) -> Iterator[Votes]:
    """Yield ever more of each item's votes, drawn at random, and at last all."""
    rows = random.permutation(np.flatnonzero(votes.votes_per_item))[:_MAX_ITEMS]
    votes = votes[np.sort(rows)]
    sizes = votes.votes_per_item
    items = np.repeat(np.arange(len(votes)), sizes)
    shuffled = np.lexsort((random.random_sample(len(items)), items))
    ranks = shuffled - np.repeat(np.cumsum(sizes) - sizes, sizes)
    # A few items, such as control questions, may have far more votes than the rest.
    limits = np.linspace(1, np.quantile(sizes, 0.9), _MAX_POINTS).round()
    for limit in np.unique([*limits[:-1], sizes.max()]):
        yield votes.select_votes(ranks < limit)


class ErrorBoundDisplay(Display):
    """The error that the disagreement suggests, against the number of votes an item.

    Where the curve is flat, more votes from this crowd will buy little. The curve
    rests on the votes alone, so mistakes that the workers share come on top.

    Parameters
    ----------
    votes_per_item : array-like of shape (n_points,)
        The mean number of votes an item.
    upper, estimate : array-like of shape (n_points,)
        A cautious estimate of the share of wrong labels, and the share expected.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The bound.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.plot import ErrorBoundDisplay
    >>> votes = [[1, 1, 0], [0, 0, 0], [1, 1, 1]] * 20
    >>> display = ErrorBoundDisplay.from_estimator(MajorityVote().fit(votes), votes)
    >>> display.votes_per_item
    array([1., 2., 3.])
    """

    def __init__(
        self, votes_per_item: ArrayLike, upper: ArrayLike, estimate: ArrayLike
    ) -> None:
        self.votes_per_item = np.asarray(votes_per_item)
        self.upper = np.asarray(upper)
        self.estimate = np.asarray(estimate)

    @classmethod
    def from_estimator(
        cls,
        aggregator: Aggregator,
        votes: VotesLike,
        *,
        delta: float = 0.05,
        method: str = "held_out",
        random_state: Any = None,
        ax: "Axes | None" = None,
        **kwargs: Any,
    ) -> Self:
        """Plot the bound of a fitted aggregator on random parts of each item's votes.

        Parameters
        ----------
        aggregator : estimator
            A fitted aggregator. It is not fitted again.
        votes : Votes or vote matrix
            The votes. Of more than 20,000 items, a sample of that size is used.
        delta : float, default=0.05
            The chance that the bound may fail.
        method : str, default="held_out"
            As in :func:`~skcrowd.bounds.label_error_bound`.
        random_state : int or RandomState, default=None
            Decides which votes are left out.
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``plot``, for the bound's line.

        Returns
        -------
        ErrorBoundDisplay
            The plot.
        """
        votes = votes_for(aggregator, votes)
        points = []
        for part in _thinned(votes, check_random_state(random_state)):
            bound = label_error_bound(aggregator, part, delta=delta, method=method)
            points.append((part.n_votes / len(part), bound.upper, bound.estimate))
        return cls(*np.transpose(points)).plot(ax, **kwargs)

    def plot(self, ax: "Axes | None" = None, **kwargs: Any) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``plot``, for the bound's line.

        Returns
        -------
        self
            The plot.
        """
        ax = self._start(ax)
        style: dict[str, Any] = {"marker": "o", "label": "Cautious estimate"}
        upper = np.where(self.upper < 1, self.upper, np.nan)  # 1 means "cannot tell"
        (self.line_,) = ax.plot(self.votes_per_item, upper, **style | kwargs)
        color = self.line_.get_color()
        ax.plot(self.votes_per_item, self.estimate, ".:", color=color, label="Expected")
        ax.set(xlabel="Votes an item", ylabel="Share of wrong labels", ylim=(0, None))
        ax.locator_params(axis="x", integer=True)
        ax.set_title("Shared mistakes come on top", fontsize="medium")
        ax.legend()
        return self
