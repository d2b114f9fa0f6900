"""A plot of named estimates with their intervals."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..exceptions import InputError
from ._base import Display, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAME_WIDTH, _LABEL_WIDTH = 48, 70  # characters


class IntervalDisplay(Display):
    """An estimate and its interval for each of several names, first at the top.

    Parameters
    ----------
    names : iterable of shape (n_rows,)
        What each row stands for.
    estimate, lower, upper : array-like of shape (n_rows,)
        The points, and the ends of their intervals. A row with NaN keeps its name,
        and an infinite end runs to the edge of the plot.
    xlabel : str, default=None
        What is estimated.
    reference : float, default=None
        Where to draw a vertical line.
    reference_label : str, default=None
        What that line stands for.

    Attributes
    ----------
    points_ : matplotlib Line2D
        The estimates.
    intervals_ : matplotlib LineCollection
        The intervals.
    reference_ : matplotlib Line2D or None
        The vertical line.
    ax_, figure_ : matplotlib Axes and Figure
        Where they were drawn.

    Examples
    --------
    >>> from skcrowd.plot import IntervalDisplay
    >>> display = IntervalDisplay(
    ...     ["forest", "linear"], [0.84, 0.79], [0.80, 0.74], [0.88, 0.83],
    ...     xlabel="Accuracy", reference=0.75, reference_label="In use today",
    ... ).plot()
    >>> display.points_.get_xdata()
    array([0.84, 0.79])
    """

    def __init__(
        self,
        names: Iterable[Any],
        estimate: ArrayLike,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        xlabel: str | None = None,
        reference: float | None = None,
        reference_label: str | None = None,
    ) -> None:
        self.names = list(names)
        self.estimate = np.asarray(estimate, dtype=float)
        self.lower = np.asarray(lower, dtype=float)
        self.upper = np.asarray(upper, dtype=float)
        self.xlabel = xlabel
        self.reference = reference
        self.reference_label = reference_label

    @classmethod
    def from_table(
        cls,
        table: Any,
        estimate: str,
        lower: str = "lower",
        upper: str = "upper",
        *,
        xlabel: str | None = None,
        reference: float | None = None,
        reference_label: str | None = None,
        ax: "Axes | None" = None,
        **kwargs: Any,
    ) -> Self:
        """Plot three columns of a data frame that is indexed by name.

        Parameters
        ----------
        table : pandas DataFrame
            Such as :func:`~skcrowd.metrics.compare_models` returns.
        estimate, lower, upper : str
            The names of the columns.
        xlabel : str, default=None
            What is estimated. By default, the name of its column.
        reference : float, default=None
            Where to draw a vertical line.
        reference_label : str, default=None
            What that line stands for.
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``plot``, for the points.

        Returns
        -------
        IntervalDisplay
            The plot.
        """
        return cls(
            table.index,
            table[estimate],
            table[lower],
            table[upper],
            xlabel=estimate if xlabel is None else xlabel,
            reference=reference,
            reference_label=reference_label,
        ).plot(ax, **kwargs)

    def plot(self, ax: "Axes | None" = None, **kwargs: Any) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure as tall as the rows need.
        **kwargs : dict
            Passed to ``plot``, for the points.

        Returns
        -------
        self
            The plot.
        """
        n_rows = len(self.names)
        shapes = [column.shape for column in (self.estimate, self.lower, self.upper)]
        if not n_rows or set(shapes) != {(n_rows,)}:
            raise InputError(
                "Pass at least one name, and for each an estimate, a lower and an "
                f"upper end; got {n_rows} names and the shapes {shapes}."
            )
        ax = self._start(ax, figsize=(7.2, 1.2 + 0.25 * n_rows))
        rows = np.arange(n_rows)
        style: dict[str, Any] = {"marker": "o", "linestyle": "none", "zorder": 3}
        (self.points_,) = ax.plot(self.estimate, rows, **style | kwargs)
        self.reference_ = None
        if self.reference is not None:
            self.reference_ = ax.axvline(
                self.reference, linestyle="--", color="grey", linewidth=1
            )
            if self.reference_label:
                # Above the plot, where it hides no row.
                ax.legend(
                    [self.reference_],
                    [shown(self.reference_label, _LABEL_WIDTH)],
                    loc="lower right",
                    bbox_to_anchor=(1, 1),
                    borderaxespad=0,
                    frameon=False,
                )
        ends = np.r_[self.lower, self.upper]
        ax.update_datalim(np.c_[ends, np.r_[rows, rows]][np.isfinite(ends)])
        ax.autoscale_view()
        edges = ax.get_xlim()
        self.intervals_ = ax.hlines(
            rows,
            self.lower.clip(*edges),
            self.upper.clip(*edges),
            color=self.points_.get_color(),
        )
        ax.set_yticks(rows, [shown(name, _NAME_WIDTH) for name in self.names])
        ax.set(xlim=edges, ylim=(n_rows - 0.5, -0.5))
        ax.set_xlabel(shown(self.xlabel or "", _LABEL_WIDTH))
        ax.grid(axis="y", color="0.92")
        ax.set_axisbelow(True)
        return self
