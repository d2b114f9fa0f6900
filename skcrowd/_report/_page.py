"""Fill in the report's template."""

from importlib.resources import files

import jinja2

from .. import _utils
from ..diagnostics import suggest_items
from ..plot._base import NEEDS_MATPLOTLIB
from . import _findings
from ._figures import draw_figures
from ._findings import FLAGS, Findings

SHORT_LIST = 10
MAX_WORKERS = 10_000
MAX_ITEMS = 500


def render_report(findings: Findings) -> str:
    """Return the report as a page that needs no other file."""
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in ("counted", "percent", "percent_up", "confidence_level", "doubts"):
        environment.filters[name] = getattr(_utils, name, _findings.doubts)
    template = files(__package__).joinpath("report.html").read_text("utf-8")

    workers = findings.workers.head(MAX_WORKERS)
    n_items = min(MAX_ITEMS, len(findings.votes))
    items = findings.labels.iloc[
        suggest_items(findings.aggregator, findings.votes, n_items)
    ]
    return environment.from_string(template).render(
        **findings.summary,
        worker_rows=workers.rename_axis("worker").reset_index().to_dict("records"),
        n_doubtful=int(findings.workers[list(FLAGS)].any(axis=1).sum()),
        item_rows=items.iloc[:, :5].to_dict("records"),
        figures=draw_figures(findings, workers.index[:2]),
        short_list=SHORT_LIST,
        random_sample=_findings.RANDOM_SAMPLE,
        needs_matplotlib=NEEDS_MATPLOTLIB,
    )
