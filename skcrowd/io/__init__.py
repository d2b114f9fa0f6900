"""Read votes from spreadsheets and from the exports of labelling platforms."""

from ._read import VoteFile, read_questions, read_votes

__all__ = ["VoteFile", "read_questions", "read_votes"]
