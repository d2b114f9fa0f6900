"""Spans, boxes and text, reduced to votes. pandas and rapidfuzz load on first use."""

from ._boxes import BoxAggregator, overlapping_boxes, read_boxes
from ._spans import SpanAggregator, read_spans
from ._tables import BOX, SPAN, column, group_codes
from ._text import TextAggregator, read_texts
from ._words import Tokenizer

__all__ = [
    "BOX",
    "SPAN",
    "BoxAggregator",
    "SpanAggregator",
    "TextAggregator",
    "Tokenizer",
    "column",
    "group_codes",
    "overlapping_boxes",
    "read_boxes",
    "read_spans",
    "read_texts",
]
