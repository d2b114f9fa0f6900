"""Read votes from spreadsheets and from the exports of labelling platforms."""

from ._models import load_model, save_model
from ._read import VoteFile, read_questions, read_votes

__all__ = ["VoteFile", "load_model", "read_questions", "read_votes", "save_model"]
