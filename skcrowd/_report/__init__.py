"""What a run found, and the page that shows it."""

from ._findings import Findings
from ._page import render_report

__all__ = ["Findings", "render_report"]
