"""Read votes from spreadsheets and from the exports of labelling platforms."""

from ._comparisons import ComparisonFile, read_comparisons
from ._marks._read import MarkFile, read_marks
from ._marks._write import write_marks
from ._models import load_model, save_model
from ._read import VoteFile, read_questions, read_votes

__all__ = [
    "ComparisonFile",
    "MarkFile",
    "VoteFile",
    "load_model",
    "read_comparisons",
    "read_marks",
    "read_questions",
    "read_votes",
    "save_model",
    "write_marks",
]
