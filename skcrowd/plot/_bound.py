"""The plot of the error against the number of votes."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from .._votes import Votes, VotesLike
from ..aggregation import CalibratedAggregator, RatingAggregator
from ..aggregation._protocol import Aggregator, votes_for
from ..bounds import label_error_bound
from ..bounds._caveats import is_nearly_guessing
from ..bounds._held_out import label_codes
from ._base import Display

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ITEMS = 20_000
_MAX_POINTS = 8
# Fewer items are thinned several times over, for a steady curve.
_STEADY_ITEMS, _MAX_DRAWS = 2_000, 10


def _thinned(votes: Votes, random: np.random.RandomState) -> Iterator[Votes]:
    """Yield ever more of each item's votes, drawn at random, and at last all."""
    sizes = votes.votes_per_item
    items = np.repeat(np.arange(len(votes)), sizes)
    shuffled = np.lexsort((random.random_sample(len(items)), items))
    ranks = shuffled - np.repeat(np.cumsum(sizes) - sizes, sizes)
    # A few items, such as control questions, may have far more votes than the rest.
    limits = np.linspace(1, np.quantile(sizes, 0.9), _MAX_POINTS).round()
    for limit in np.unique([*limits[:-1], sizes.max()]):
        yield votes.select_votes(ranks < limit)


def _expected_errors(
    aggregator: Aggregator, votes: Votes, random: np.random.RandomState
) -> NDArray:
    """Return the votes an item, and the expected error of the labels that they give.

    The labels come from some of the votes, and the chance that they are right from
    all. A label's own confidence would not do: a lone vote shows no dissent, so where
    workers err together it looks surer than the whole panel.
    """
    referee: Aggregator = aggregator
    if not isinstance(aggregator, CalibratedAggregator | RatingAggregator):
        # Other aggregators' scores are too sure, or no probabilities at all.
        with warnings.catch_warnings(action="ignore"):
            referee = CalibratedAggregator().fit(votes)
    proba = np.asarray(referee.predict_proba(votes))

    def point(part: Votes) -> tuple[float, float]:
        labels = label_codes(aggregator, part, aggregator.predict_proba(part))
        return part.n_votes / len(part), 1 - proba[np.arange(len(part)), labels].mean()

    n_draws = min(-(-_STEADY_ITEMS // len(votes)), _MAX_DRAWS)
    draws = [[*map(point, _thinned(votes, random))] for _ in range(n_draws)]
    return np.mean(draws, axis=0).T


class ErrorBoundDisplay(Display):
    """The error that the disagreement suggests, against the number of votes an item.

    It shows what fewer votes would cost. The curve rests on the votes alone, so
    mistakes that the workers share come on top. If the labels may be hardly better
    than guessing, more votes can as well make them worse, and no curve is drawn.

    Parameters
    ----------
    votes_per_item : array-like of shape (n_points,)
        The mean number of votes an item.
    upper, estimate : array-like of shape (n_points,)
        A cautious estimate of the share of wrong labels, and the share expected.
        They are 1 and NaN where the votes cannot tell.
    relative : bool, default=False
        Draw only how far ``estimate`` lies above its last value. Shared mistakes
        distort this less than the error itself.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The cautious estimate or, if ``relative``, the only curve.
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

    relative = False  # for those stored without it

    def __init__(
        self,
        votes_per_item: ArrayLike,
        upper: ArrayLike,
        estimate: ArrayLike,
        *,
        relative: bool = False,
    ) -> None:
        self.votes_per_item = np.asarray(votes_per_item)
        self.upper = np.asarray(upper)
        self.estimate = np.asarray(estimate)
        self.relative = relative

    @classmethod
    def from_estimator(
        cls,
        aggregator: Aggregator,
        votes: VotesLike,
        *,
        delta: float = 0.05,
        method: str = "held_out",
        relative: bool = False,
        random_state: Any = None,
        ax: "Axes | None" = None,
        **kwargs: Any,
    ) -> Self:
        """Plot the error of a fitted aggregator on random parts of each item's votes.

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
        relative : bool, default=False
            Draw only the error that comes on top of that with all the votes.
        random_state : int or RandomState, default=None
            Decides which votes are left out.
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``plot``, for ``line_``.

        Returns
        -------
        ErrorBoundDisplay
            The plot.
        """
        votes, random = votes_for(aggregator, votes), check_random_state(random_state)
        rows = random.permutation(np.flatnonzero(votes.votes_per_item))[:_MAX_ITEMS]
        votes = votes[np.sort(rows)]
        bound = label_error_bound(aggregator, votes, delta=delta)
        sizes, estimate = _expected_errors(aggregator, votes, random)
        if is_nearly_guessing(bound.upper, len(votes.classes)):
            estimate[:] = np.nan
        if method != "held_out":
            bound = label_error_bound(aggregator, votes, delta=delta, method=method)
        upper = np.fmin(bound.upper + estimate - estimate[-1], 1)
        return cls(sizes, upper, estimate, relative=relative).plot(ax, **kwargs)

    def plot(self, ax: "Axes | None" = None, **kwargs: Any) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``plot``, for ``line_``.

        Returns
        -------
        self
            The plot.
        """
        ax = self._start(ax)
        from matplotlib.ticker import PercentFormatter

        sizes = self.votes_per_item
        style: dict[str, Any] = {"marker": "o"} | kwargs
        if self.relative:
            (self.line_,) = ax.plot(sizes, self.estimate - self.estimate[-1], **style)
            title, ylabel = "Estimated cost of fewer votes", "Extra wrong labels"
        else:
            upper = np.where(self.upper < 1, self.upper, np.nan)
            style = {"label": "Cautious estimate"} | style
            (self.line_,) = ax.plot(sizes, upper, **style)
            color = self.line_.get_color()
            ax.plot(sizes, self.estimate, ".:", color=color, label="Expected")
            ax.legend()
            title, ylabel = "Shared mistakes come on top", "Wrong labels"
        if np.isnan(self.estimate).all():
            title = "These votes cannot tell"
            ax.set(xlim=(0, sizes.max() + 1), ylim=(0, 1))
        ax.update_datalim([(sizes[0], 0)])
        ax.autoscale_view()
        ax.set(xlabel="Votes an item", ylabel=ylabel)
        ax.set_title(title, fontsize="medium")
        ax.locator_params(axis="x", integer=True)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        return self
