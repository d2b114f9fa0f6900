"""The report's plots, as images that the page can hold."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from .. import plot
from .._utils import shortened
from ..plot import quality_display
from ._findings import Findings, only_classes

_MAX_CONFUSION_CELLS = 20_000_000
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


@dataclass(frozen=True)
class Figures:
    """Images by caption: of the labels, and of the workers."""

    labels: dict[str, str]
    workers: dict[str, str]


def _label_figures(findings: Findings) -> dict[str, str]:
    aggregator, votes, summary = findings.aggregator, findings.votes, findings.summary
    voted = votes[votes.votes_per_item > 0]
    images = {
        "The items' scores. Those far from certain are where the errors are.": _image(
            partial(plot.ScoreDistributionDisplay.from_estimator, aggregator, voted)
        )
    }
    if summary.bound is not None and summary.bound.upper < 1:
        draw = partial(plot.ErrorBoundDisplay.from_estimator, aggregator, voted)
        images[
            "The error with fewer votes. Where it is flat, more will buy little."
        ] = _image(partial(draw, delta=summary.delta, random_state=0))
    gold = None if findings.gold is None else only_classes(findings.gold, votes.classes)
    if summary.audit and gold is not None and pd.notna(gold).any():
        calibration = partial(
            plot.GoldCalibrationDisplay.from_estimator, aggregator, votes
        )
        images["Confidence against gold. Points below the line are overconfident."] = (
            _image(partial(calibration, gold))
        )
    return images


def _worker_figures(findings: Findings) -> dict[str, str]:
    """Draw the workers from the same model as the table beside the plots."""
    if findings.workers is None:
        return {}
    votes = findings.workers.votes
    if votes.shape[1] * len(votes.classes) ** 2 > _MAX_CONFUSION_CELLS:
        return {}
    model = findings.workers.model()
    quality: plot.WorkerQualityDisplay = quality_display(
        model.class_prior, model.confusion, votes.classes, votes.votes_per_worker
    )
    images = {
        "Each dot is a worker. Careful ones are at the top right.": _image(
            partial(quality.plot, rasterized=votes.shape[1] > 500)
        )
    }
    for worker in findings.workers.table.index[:2]:
        matrix = model.confusion[votes.worker_ids.tolist().index(worker)]
        display = plot.WorkerConfusionDisplay(matrix, votes.classes, worker=worker)
        images[f"How worker {shortened(worker, 40)} votes on each class."] = _image(
            display.plot
        )
    return images


def can_draw() -> bool:
    """Tell whether matplotlib is installed."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        return False
    return True


def draw_figures(findings: Findings) -> Figures | None:
    """Return the images; scores, and a saved classifier's labels, have none."""
    if not (findings.summary.classes and findings.summary.n_votes):
        return None
    return Figures(_label_figures(findings), _worker_figures(findings))
