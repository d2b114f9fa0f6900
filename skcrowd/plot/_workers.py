"""Plots of the workers."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._utils import arg, preview
from .._votes import VotesLike
from ..aggregation import BaseAggregator
from ..aggregation._protocol import Aggregator, check_aggregator, worker_model_of
from ..exceptions import InputError
from ._base import Display, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ANNOTATED_CLASSES = 10
_MAX_NAMED_CLASSES = 30


def _position(value: Any, among: np.ndarray, name: str) -> int:
    if value not in among.tolist():
        raise InputError(f"{name}={value!r} is not one of {preview(among)}.")
    return among.tolist().index(value)


class _Rates(NamedTuple):
    """The workers' confusion matrices, and what goes with them."""

    worker_ids: np.ndarray
    class_prior: np.ndarray
    confusion: np.ndarray
    n_votes: np.ndarray | None


def _rates(aggregator: Aggregator, votes: VotesLike | None) -> _Rates:
    """Take the rates from the worker model or, with no votes, from the fit."""
    if votes is not None:
        if isinstance(aggregator, BaseAggregator):  # so that the fitted order holds
            votes = aggregator.align(votes)
        model = worker_model_of(aggregator, votes)
        ids, n_votes = model.votes.worker_ids, model.votes.votes_per_worker
        return _Rates(ids, model.class_prior, model.confusion, n_votes)
    check_aggregator(aggregator)
    fitted: Any = aggregator
    if not hasattr(fitted, "confusion_matrices_"):
        raise InputError(
            f"{type(aggregator).__name__} keeps no confusion matrices. Pass "
            f"{arg('votes')}, to tally them from its scores."
        )
    return _Rates(
        fitted.worker_ids_, fitted.class_prior_, fitted.confusion_matrices_, None
    )


class WorkerQualityDisplay(Display):
    """Each worker's sensitivity against their specificity.

    A careful worker is at the top right. One on the diagonal votes without regard to
    the item, and one below it votes against the truth.

    Parameters
    ----------
    sensitivity, specificity : array-like of shape (n_workers,)
        The chance of a right vote on a positive item, and on a negative one.
    n_votes : array-like of shape (n_workers,), default=None
        Sets the size of each dot.
    pos_label : label, default=None
        The positive class, for the axes' titles.

    Attributes
    ----------
    scatter_ : matplotlib PathCollection
        The workers' dots.
    ax_, figure_ : matplotlib Axes and Figure
        Where they were drawn.

    Examples
    --------
    >>> from skcrowd import DawidSkeneAggregator
    >>> from skcrowd.plot import WorkerQualityDisplay
    >>> votes = [[1, 1, 0], [0, 0, 0], [1, 1, 1]]
    >>> aggregator = DawidSkeneAggregator().fit(votes)
    >>> WorkerQualityDisplay.from_estimator(aggregator, votes).sensitivity.shape
    (3,)
    """

    def __init__(
        self,
        sensitivity: ArrayLike,
        specificity: ArrayLike,
        *,
        n_votes: ArrayLike | None = None,
        pos_label: Any = None,
    ) -> None:
        self.sensitivity = np.asarray(sensitivity)
        self.specificity = np.asarray(specificity)
        self.n_votes = n_votes
        self.pos_label = pos_label

    @classmethod
    def from_estimator(
        cls,
        aggregator: Aggregator,
        votes: VotesLike | None = None,
        *,
        pos_label: Any = None,
        ax: "Axes | None" = None,
        **kwargs: Any,
    ) -> Self:
        """Plot the workers as a fitted aggregator sees them.

        Parameters
        ----------
        aggregator : estimator
            A fitted aggregator.
        votes : Votes or vote matrix, default=None
            The votes to judge, as :func:`~skcrowd.diagnostics.worker_table` does; a
            worker with more gets a larger dot. By default its fitted
            ``confusion_matrices_`` are shown.
        pos_label : label, default=None
            The class to set against the rest. By default the second of two classes;
            with more, the rates are averaged over the classes.
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``scatter``.

        Returns
        -------
        WorkerQualityDisplay
            The plot.
        """
        _, prior, confusion, n_votes = _rates(aggregator, votes)
        classes = np.asarray(aggregator.classes_)
        return quality_display(prior, confusion, classes, n_votes, pos_label, cls).plot(
            ax, **kwargs
        )

    def plot(self, ax: "Axes | None" = None, **kwargs: Any) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``scatter``.

        Returns
        -------
        self
            The plot.
        """
        ax = self._start(ax)
        is_crowded = len(self.sensitivity) > 500
        size: Any = 8 if is_crowded else 40
        if self.n_votes is not None:
            weight = np.sqrt(self.n_votes)
            size = size * (0.25 + 1.5 * weight / max(weight.max(), 1))
        style = {"s": size, "alpha": 0.4 if is_crowded else 0.7, "linewidths": 0}
        self.scatter_ = ax.scatter(self.specificity, self.sensitivity, **style | kwargs)
        ax.plot([0, 1], [1, 0], "--", color="grey", linewidth=1, label="Guessing")
        name = "mean of classes" if self.pos_label is None else shown(self.pos_label)
        ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        ax.set(xlabel="Specificity", ylabel=f"Sensitivity ({name})")
        ax.legend(loc="lower left")
        return self


Quality = TypeVar("Quality", bound=WorkerQualityDisplay)


def quality_display(
    prior: np.ndarray,
    confusion: np.ndarray,
    classes: np.ndarray,
    n_votes: np.ndarray | None,
    pos_label: Any = None,
    kind: type[Quality] = WorkerQualityDisplay,  # type: ignore[assignment]
) -> Quality:
    """Set one class against the rest or, of more than two, average over them."""
    sensitivity = np.diagonal(confusion, axis1=1, axis2=2)
    false_alarms = prior @ confusion - prior * sensitivity
    specificity = 1 - false_alarms / np.maximum(1 - prior, 1e-12)
    if pos_label is None and len(classes) == 2:
        pos_label = classes[1]
    chosen: Any = slice(None)
    if pos_label is not None:
        chosen = [_position(pos_label, classes, "pos_label")]
    return kind(
        sensitivity[:, chosen].mean(axis=1),
        specificity[:, chosen].mean(axis=1),
        n_votes=n_votes,
        pos_label=pos_label,
    )


class WorkerConfusionDisplay(Display):
    """What one worker votes, for each true class.

    Parameters
    ----------
    confusion_matrix : array-like of shape (n_classes, n_classes)
        The chance of each vote (column) given the true class (row).
    classes : array-like of shape (n_classes,)
        The labels.
    worker : id, default=None
        The worker, for the title.

    Attributes
    ----------
    im_ : matplotlib AxesImage
        The matrix.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    Examples
    --------
    >>> from skcrowd import DawidSkeneAggregator
    >>> from skcrowd.plot import WorkerConfusionDisplay
    >>> aggregator = DawidSkeneAggregator().fit([[1, 1, 0], [0, 0, 0], [1, 1, 1]])
    >>> WorkerConfusionDisplay.from_estimator(aggregator, 2).ax_.get_title()
    'Worker 2'
    """

    def __init__(
        self, confusion_matrix: ArrayLike, classes: ArrayLike, *, worker: Any = None
    ) -> None:
        self.confusion_matrix = np.asarray(confusion_matrix)
        self.classes = np.asarray(classes)
        self.worker = worker

    @classmethod
    def from_estimator(
        cls,
        aggregator: Aggregator,
        worker: Any,
        *,
        votes: VotesLike | None = None,
        ax: "Axes | None" = None,
        **kwargs: Any,
    ) -> Self:
        """Plot a worker as a fitted aggregator sees them.

        Parameters
        ----------
        aggregator : estimator
            A fitted aggregator.
        worker : id
            One of the workers.
        votes : Votes or vote matrix, default=None
            As in :meth:`WorkerQualityDisplay.from_estimator`.
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``imshow``.

        Returns
        -------
        WorkerConfusionDisplay
            The plot.
        """
        rates = _rates(aggregator, votes)
        matrix = rates.confusion[_position(worker, rates.worker_ids, "worker")]
        return cls(matrix, aggregator.classes_, worker=worker).plot(ax, **kwargs)

    def plot(self, ax: "Axes | None" = None, **kwargs: Any) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default, a new figure.
        **kwargs : dict
            Passed to ``imshow``.

        Returns
        -------
        self
            The plot.
        """
        from sklearn.metrics import ConfusionMatrixDisplay  # slow to import

        ax = self._start(ax)
        n_classes = len(self.classes)
        is_annotated = n_classes <= _MAX_ANNOTATED_CLASSES
        drawn = ConfusionMatrixDisplay(self.confusion_matrix).plot(
            ax=ax,
            cmap="Blues",
            include_values=is_annotated,
            colorbar=not is_annotated,
            values_format=".0%",
            im_kw={"vmin": 0, "vmax": 1} | kwargs,
            text_kw={"fontsize": "medium" if n_classes <= 5 else "xx-small"},
        )
        self.im_ = drawn.im_
        ticks = range(0, n_classes, -(-n_classes // _MAX_NAMED_CLASSES))
        names = [shown(self.classes[tick], 24) for tick in ticks]
        heads = names
        if max(map(len, names)) > 16:  # on both axes they would leave no room
            heads = [f"({tick + 1})" for tick in ticks]
            names = [f"{name} {head}" for name, head in zip(names, heads, strict=True)]
        is_tight = len(heads) * max(map(len, heads)) > 24
        ax.set_xticks(ticks, heads, rotation=90 if is_tight else 0)
        ax.set_yticks(ticks, names)
        ax.set(xlabel="Vote", ylabel="True class")
        if self.worker is not None:
            # Beside long names, a centred title would run off the figure.
            place: dict[str, Any] = {} if heads is names else {"x": 1, "ha": "right"}
            ax.set_title(f"Worker {shown(self.worker)}", fontsize="medium", **place)
        return self
