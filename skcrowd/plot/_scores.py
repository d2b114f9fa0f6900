"""Plots of the scores."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from .._stats import binomial_interval
from .._utils import MISSING, best_class, factorize, locate, preview, recode
from ..exceptions import InputError
from ._base import Display, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ScoreDistributionDisplay(Display):
    """How many items get each score.

    Parameters
    ----------
    scores : array-like of shape (n_items,)
        Scores between 0 and 1.
    pos_label : label, default=None
        The class that they are for; None if each is its item's highest.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        The histogram.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.plot import ScoreDistributionDisplay
    >>> votes = [[1, 1], [0, 1], [0, 0]]
    >>> ScoreDistributionDisplay.from_estimator(MajorityVote().fit(votes), votes).scores
    array([1. , 0.5, 0. ])
    """

    def __init__(self, scores: ArrayLike, *, pos_label: Any = None) -> None:
        self.scores = np.asarray(scores)
        self.pos_label = pos_label

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, ax: "Axes | None" = None, **kwargs: Any
    ) -> Self:
        """Plot the second class's scores or, with more classes, the highest ones.

        Parameters
        ----------
        estimator : estimator
            A fitted aggregator or classifier.
        X : Votes or array-like
            What its ``predict_proba`` takes.
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``hist``.

        Returns
        -------
        ScoreDistributionDisplay
            The plot.
        """
        proba = estimator.predict_proba(X)
        if proba.shape[1] == 2:
            return cls(proba[:, 1], pos_label=estimator.classes_[1]).plot(ax, **kwargs)
        return cls(proba.max(axis=1)).plot(ax, **kwargs)

    def plot(self, ax: "Axes | None" = None, **kwargs: Any) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``hist``.

        Returns
        -------
        self
            The plot.
        """
        ax = self._start(ax)
        style: dict[str, Any] = {"bins": 20, "range": (0, 1), "rwidth": 0.92}
        # Rounding can leave a score just above 1, and out of the last bar.
        *_, self.bars_ = ax.hist(self.scores.clip(0, 1), **style | kwargs)
        name = "the chosen label" if self.pos_label is None else shown(self.pos_label)
        ax.set(xlabel=f"Score of {name}", ylabel="Items")
        return self


class GoldCalibrationDisplay(Display):
    """How often labels are right, against the confidence that they were given.

    Points below the diagonal are overconfident. The bars are exact 95% intervals.

    Parameters
    ----------
    confidence : array-like of shape (n_bins,)
        The mean confidence in each group of items.
    n_right, n_items : array-like of shape (n_bins,)
        How many of the group's labels match the gold, and its size.

    Attributes
    ----------
    errorbar_ : matplotlib ErrorbarContainer
        The points and their bars.
    ax_, figure_ : matplotlib Axes and Figure
        Where they were drawn.

    Examples
    --------
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.plot import GoldCalibrationDisplay
    >>> votes = [[1, 1], [0, 0], [0, 0]]
    >>> aggregator = MajorityVote().fit(votes)
    >>> display = GoldCalibrationDisplay.from_estimator(aggregator, votes, [1, 1, None])
    >>> display.n_right, display.n_items
    (array([1]), array([2]))
    """

    def __init__(
        self, confidence: ArrayLike, n_right: ArrayLike, n_items: ArrayLike
    ) -> None:
        self.confidence = np.asarray(confidence)
        self.n_right = np.asarray(n_right)
        self.n_items = np.asarray(n_items)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        gold: ArrayLike,
        *,
        n_bins: int = 10,
        ax: "Axes | None" = None,
        **kwargs: Any,
    ) -> Self:
        """Plot an estimator's confidence against gold labels that it has not seen.

        Parameters
        ----------
        estimator : estimator
            A fitted aggregator or classifier.
        X : Votes or array-like
            What its ``predict_proba`` takes.
        gold : array-like of shape (n_items,)
            The true labels, with None or NaN where unknown.
        n_bins : int, default=10
            Into how many equal ranges to cut the confidence. Empty ones are left out.
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``errorbar``.

        Returns
        -------
        GoldCalibrationDisplay
            The plot.
        """
        if n_bins < 1:
            raise InputError(f"n_bins must be at least 1; got {n_bins!r}.")
        proba = estimator.predict_proba(X)
        labels, codes = factorize(gold, "gold labels")
        check_consistent_length(proba, codes)
        places = locate(labels, estimator.classes_)
        if (places == MISSING).all():
            raise InputError(
                f"None of the gold labels {preview(labels)} is among the classes "
                f"{preview(estimator.classes_)}. Use the same labels for both."
            )
        proba, codes = proba[codes != MISSING], codes[codes != MISSING]
        confidence = proba.max(axis=1)
        is_right = best_class(proba) == recode(codes, places)
        ranges = np.minimum(np.floor(confidence * n_bins), n_bins - 1)
        _, bins, n_items = np.unique(ranges, return_inverse=True, return_counts=True)
        n_right = np.bincount(bins, is_right).astype(int)
        display = cls(np.bincount(bins, confidence) / n_items, n_right, n_items)
        return display.plot(ax, **kwargs)

    def plot(self, ax: "Axes | None" = None, **kwargs: Any) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``errorbar``.

        Returns
        -------
        self
            The plot.
        """
        ax = self._start(ax)
        accuracy = self.n_right / self.n_items
        limits = binomial_interval(self.n_right, self.n_items, 0.05)
        spread = np.abs([limits.lower - accuracy, limits.upper - accuracy])
        style: dict[str, Any] = {"fmt": "o", "capsize": 3, "label": "Gold items"}
        self.errorbar_ = ax.errorbar(
            self.confidence, accuracy, spread, **style | kwargs
        )
        ax.plot([0, 1], [0, 1], "--", color="grey", linewidth=1, label="Calibrated")
        ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        ax.set(xlabel="Confidence", ylabel="Share of labels that are right")
        ax.legend(loc="upper left")
        return self
