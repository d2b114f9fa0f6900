"""Which workers to look at or to keep, and which items to spend the next votes on."""

from ._drift import worker_drift
from ._items import suggest_items, vote_value
from ._judges import compare_judges, disagreement_by_class
from ._order import suggest_order
from ._panel import Panel, select_panel
from ._workers import worker_table

__all__ = [
    "Panel",
    "compare_judges",
    "disagreement_by_class",
    "select_panel",
    "suggest_items",
    "suggest_order",
    "vote_value",
    "worker_drift",
    "worker_table",
]
