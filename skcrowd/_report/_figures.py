"""The report's plots, as images that the page can hold."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .. import plot
from ._findings import Findings

_STYLE: Any = {
    # The browser has fonts for scripts that matplotlib's lack.
    "svg.fonttype": "none",
    "svg.hashsalt": "skcrowd",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def _image(draw: Callable[..., Any], size: tuple[float, float] = (3.7, 2.7)) -> str:
    from matplotlib import style
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        draw(ax=figure.subplots())
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(file, format="svg", dpi=200, metadata=metadata)
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def draw_figures(findings: Findings, workers: Sequence[Any]) -> dict[str, Any] | None:
    """Return the images by name, or None without matplotlib."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        return None
    fit = findings.aggregator, findings.votes
    voted = findings.aggregator, findings.votes[findings.votes.votes_per_item > 0]
    delta = findings.summary["bound"]["delta"]
    drawings: dict[str, Callable[..., Any]] = {
        "scores": partial(plot.ScoreDistributionDisplay.from_estimator, *voted),
        "bound": partial(
            plot.ErrorBoundDisplay.from_estimator, *fit, delta=delta, random_state=0
        ),
        "workers": partial(
            plot.WorkerQualityDisplay.from_estimator,
            *fit,
            rasterized=len(findings.workers) > 500,
        ),
    }
    if findings.gold is not None:
        drawings["calibration"] = partial(
            plot.GoldCalibrationDisplay.from_estimator, *fit, findings.gold
        )
    confusion = partial(plot.WorkerConfusionDisplay.from_estimator, findings.aggregator)
    return {name: _image(draw) for name, draw in drawings.items()} | {
        "confusions": [(w, _image(partial(confusion, w))) for w in workers]
    }
