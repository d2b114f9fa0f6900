"""Which workers to look at or to keep, and which items to spend the next votes on."""

from ._drift import worker_drift
from ._items import suggest_items
from ._judges import compare_judges
from ._panel import Panel, select_panel
from ._workers import worker_table

__all__ = [
    "Panel",
    "compare_judges",
    "select_panel",
    "suggest_items",
    "worker_drift",
    "worker_table",
]
