"""Read spans, boxes and text from tables and exports, and write them as JSON."""

from ._read import MarkFile, read_gold_marks, read_marks
from ._write import write_marks

__all__ = ["MarkFile", "read_gold_marks", "read_marks", "write_marks"]
