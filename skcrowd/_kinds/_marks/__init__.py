"""The kinds spans, boxes and text, and the sections that describe them."""

from ._kinds import mark_kinds

__all__ = ["mark_kinds"]
