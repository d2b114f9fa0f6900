"""What the displays share."""

from typing import TYPE_CHECKING, Any

from .._utils import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NEEDS_MATPLOTLIB = (
    "The plots need matplotlib, which is skcrowd's extra 'plot': pip install matplotlib"
)


def shown(value: Any, width: int = 30) -> str:
    """Return a user's id or label as text that matplotlib draws literally."""
    text = "".join(c if c.isprintable() else " " for c in shortened(value, width))
    return text.replace("$", r"\$")


class Display:
    """A plot that keeps its axes and its figure."""

    def _start(self, ax: "Axes | None", **figure: Any) -> "Axes":
        if ax is None:
            try:
                from matplotlib import pyplot
            except ImportError as error:
                raise ImportError(NEEDS_MATPLOTLIB) from error
            _, ax = pyplot.subplots(layout="constrained", **figure)
        self.ax_, self.figure_ = ax, ax.figure
        return ax
