"""Fill in the report's template."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import jinja2
import numpy as np

from .._utils import confidence_level, counted, percent, percent_up, shortened
from ..diagnostics import suggest_items
from ..plot import NEEDS_MATPLOTLIB
from . import _words
from ._figures import Figures, can_draw, draw_figures
from ._findings import Findings, is_checked
from ._summary import ClassifierSummary, Summary

SHORT_LIST = 10
MAX_WORKERS, MAX_ITEMS = 10_000, 500
# A question's plots take a second or two.
MAX_PLOTTED_QUESTIONS = 12
# Ranking by the value of a vote costs items times classes squared.
_MAX_VALUED_CLASSES = 50


@dataclass(frozen=True)
class _Section:
    """All that the page shows of one question."""

    name: str
    summary: Summary
    workers: list[dict[str, object]]
    items: list[dict[str, object]]
    kept: list[str]
    by_value: bool
    figures: Figures | None


def _section(name: str, findings: Findings, has_plots: bool) -> _Section:
    summary, labels = findings.summary, findings.labels
    by_value = not (
        isinstance(summary, ClassifierSummary)
        or summary.ratings
        or summary.review
        or len(summary.classes) > _MAX_VALUED_CLASSES
    )
    rows = findings.least_sure()
    if by_value:
        rows = suggest_items(findings.aggregator, findings.votes, len(rows))
    is_open = labels["review"] if summary.review else ~is_checked(labels)
    rows = rows[np.asarray(is_open)[rows]][:MAX_ITEMS]
    items = labels.iloc[rows].filter(
        ["item", "label", "confidence", "rating_sd", "n_votes", "tie"]
    )
    items = items.assign(
        kept=findings.kept.iloc[rows].fillna("").to_numpy(object).tolist()
    )

    workers = []
    if findings.workers is not None:
        doubts = {
            each.worker: _words.doubts(each) for each in summary.doubtful_workers or ()
        }
        table = findings.workers.table.head(MAX_WORKERS).reset_index()
        table["doubts"] = [doubts.get(worker, "") for worker in table["worker"]]
        workers = table.to_dict("records")
    figures = draw_figures(findings) if has_plots else None
    return _Section(
        name,
        summary,
        workers,
        items.to_dict("records"),
        list(findings.kept),
        by_value,
        figures,
    )


def render_report(findings: Mapping[str, Findings], warnings: Sequence[str]) -> str:
    """Return the report on the questions, as a page that needs no other file."""
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for function in (counted, percent, percent_up, confidence_level, shortened):
        environment.filters[function.__name__] = function
    environment.filters["number"] = "{:,}".format
    template = files(__package__).joinpath("report.html").read_text("utf-8")

    can_plot = can_draw()
    sections = [
        _section(name, each, can_plot and position < MAX_PLOTTED_QUESTIONS)
        for position, (name, each) in enumerate(findings.items())
    ]
    steps = _words.steps_by_question({each.name: each.summary for each in sections})
    return environment.from_string(template).render(
        sections=sections,
        steps=steps,
        warnings=warnings,
        words=_words,
        short_list=SHORT_LIST,
        needs_matplotlib=None if can_plot else NEEDS_MATPLOTLIB,
    )
