"""Which workers to look at, and which items to spend the next votes on."""

from ._items import suggest_items, vote_value
from ._workers import worker_table

__all__ = ["suggest_items", "vote_value", "worker_table"]
