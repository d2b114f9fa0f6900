"""What a format is, what its reader returns, and the steps that readers share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._files import UNNAMED, Record, Source, is_filled
from .._ids import joined_ids
from .._names import Hints, matching, named_column, usual_column, usual_names
from ._guess import is_free_text, is_note, likely_text

FILE_NAME = "@file"
NO_WORKER = "@none"
LIKELY_TEXT = "@text"
KEPT = "kept:"

_TRUE = ["true", "t", "1", "1.0"]
_NOT_VOTES = ["rejected", "skipped", "expired", "active", "draft", "discarded"]


class AbsentQuestionError(InputError):
    """A table that stacks questions has no row for the one that was asked for."""


@dataclass(frozen=True)
class Columns:
    """The columns and questions that the user named."""

    item: Sequence[str] = ()
    worker: str | None = None
    labels: Sequence[str] = ()
    gold: str | None = None
    raters: Sequence[str] = ()
    keep: Sequence[str] = ()
    every_question: bool = False  # where no label is named

    def hints(self) -> Hints:
        """Return the names by which to find the header."""
        given = (*self.item, self.worker, *self.labels[:1], self.gold, *self.raters)
        return Hints([name for name in given if name], self.item)

    def name_a_column(self, cells: pd.DataFrame) -> bool:
        """Tell whether the labels are in a column as it stands, with no unpacking."""
        return any(matching(cells, label) for label in self.labels)


@dataclass
class Answers:
    """The answers to one question.

    ``rows`` has the columns item and label; a label is text, or a tuple of the options
    that were ticked. It may also have:

    - worker, without which the votes are anonymous;
    - gold, the known answer;
    - record, the platform's id of the answer;
    - reason, why the answer is not a vote;
    - time, which orders a worker's repeated answers;
    - noted_time, which only draws a warning where the rows' order differs;
    - times, how many votes the row stands for;
    - topic, the cell of a column that might stack several questions;
    - the item's data, in columns whose names begin with `KEPT`.
    """

    rows: pd.DataFrame
    question: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # by role, where guessed
    numbered: str | None = None  # the role whose ids are only the rows' numbers


def answer_rows(
    kept: Mapping[str, pd.Series], **columns: pd.Series | None
) -> pd.DataFrame:
    """Gather the columns that are present as the rows of `Answers`."""
    present = {name: cells for name, cells in columns.items() if cells is not None}
    present |= {KEPT + name: cells for name, cells in kept.items()}
    return pd.DataFrame(present, copy=False)


@dataclass(frozen=True)
class Format:
    """One layout of votes.

    Attributes
    ----------
    name : str
        What the user calls it.
    read : callable
        Finds each question's answers in a table.
    detect : callable, optional
        Tells whether a table is certainly of this format, and raises for one of its
        exports that holds no votes. Without it, the user must name the format.
    flatten : callable, optional
        Turns nested JSON into a record a row, or returns None if it is not its own.
    select : callable, optional
        Narrows the files of a folder to those with votes, or returns an empty list.
    spans_files : callable, optional
        Tells whether files with a table's columns can only be understood together.
    is_platform : bool
        Whether a job's files are read as one table, as one may lack a question, and
        its known answers are control questions.
    """

    name: str
    read: Callable[[pd.DataFrame, Columns], list[Answers]]
    detect: Callable[[pd.DataFrame, Columns], bool] | None = None
    flatten: Callable[[list[Record], Source], list[Record] | None] | None = None
    select: Callable[[list[Source]], list[Source]] | None = None
    spans_files: Callable[[pd.DataFrame], bool] | None = None
    is_platform: bool = True


def own_names(cells: pd.DataFrame) -> list[str]:
    """Return the names that the file itself gives to columns."""
    return [
        name for name in cells if name != FILE_NAME and not name.startswith(UNNAMED)
    ]


def optional(cells: pd.DataFrame, *names: str) -> pd.Series | None:
    """Return the first of these columns that is there."""
    found = [column for name in names for column in matching(cells, name)]
    return cells[found[0]] if found else None


def is_true(column: pd.Series) -> pd.Series:
    """Return which cells say yes, however the file was saved."""
    return column.str.lower().isin(_TRUE)


def reason_in(status: pd.Series | None) -> pd.Series | None:
    """Return each status that keeps an answer from being a vote, and else nothing."""
    if status is None:
        return None
    status = status.str.lower()
    return status.where(status.isin(_NOT_VOTES), "")


def item_names(
    cells: pd.DataFrame, wanted: Sequence[str], default: str, prefix: str = ""
) -> list[str]:
    """Return the items' columns: those that the user named, or the platform's own."""
    if wanted:
        return [named_column(cells, name, "item", prefix) for name in wanted]
    if found := matching(cells, default):
        return found[:1]
    raise InputError(
        f"The column {default!r} is missing. "
        f"Pass {arg('item')} with one of: {listed(own_names(cells), 40)}."
    )


def item_ids(cells: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    """Return the ids that one or more columns make up."""
    return joined_ids([cells[name] for name in names])


def worker_ids(
    cells: pd.DataFrame, columns: Columns, *defaults: str, prefix: str = ""
) -> pd.Series | None:
    """Return the workers that the user named, or the platform's own, or None."""
    if columns.worker == NO_WORKER:
        return None
    if columns.worker is not None:
        return cells[named_column(cells, columns.worker, "worker", prefix)]
    found = optional(cells, *defaults)
    if found is None and (usual := usual_names(cells, "worker")):
        raise InputError(
            f"The column {defaults[0]!r} is missing. Pass {arg('worker')} with its new "
            f"name (perhaps {listed(usual)}), or with {NO_WORKER} for anonymous votes."
        )
    return found


def gold_name(names: Iterable[str], columns: Columns) -> str | None:
    """Return a plain table's column of known answers: named, or with a usual name."""
    if columns.gold is not None:
        return named_column(names, columns.gold, "gold")
    return usual_column(names, "gold")


def gold_cells(
    cells: pd.DataFrame, columns: Columns, default: str = "", prefix: str = ""
) -> pd.Series | None:
    """Return the known answers that the user named, or the platform's own."""
    if columns.gold is not None:
        return cells[named_column(cells, columns.gold, "gold", prefix)]
    return optional(cells, default) if default else None


def kept_cells(
    cells: pd.DataFrame,
    columns: Columns,
    items: pd.Series,
    data: Sequence[str],
    prefix: str = "",
) -> dict[str, pd.Series]:
    """Return the columns to keep, by name; the item's text is among ``data``."""
    kept = {}
    for wanted in columns.keep:
        if wanted == LIKELY_TEXT:
            for name in likely_text(cells, data, items):
                kept[name.removeprefix(prefix)] = cells[name]
        else:
            kept[wanted] = cells[named_column(cells, wanted, "keep", prefix)]
    return kept


def reference_as_gold(rows: pd.DataFrame, is_reference: pd.Series) -> pd.DataFrame:
    """Take some answers as gold: one person's, which must not count in their favour."""
    reason = rows.get("reason", pd.Series("", rows.index))
    is_gold = np.asarray(is_reference) & ~is_filled(reason)
    return rows.assign(
        gold=rows["label"].where(is_gold, ""),
        reason=reason.mask(is_gold, "taken as gold"),
    )


def pick_questions(
    cells: pd.DataFrame,
    names: Sequence[str],
    columns: Columns,
    prefix: str = "",
    advice: str = "",
) -> list[str]:
    """Return the questions that were asked for, or else those that have classes.

    The ``advice`` ends the complaint that there are several.
    """
    if columns.labels:
        return [named_column(cells, label, "label", prefix) for label in columns.labels]
    answered = [name for name in names if is_filled(cells[name]).any()]
    closed = [name for name in answered if not is_free_text(cells[name])]
    questions = [n for n in closed if not is_note(n, cells[n])] or closed or answered
    if not questions:
        raise InputError(
            f"Found no column with answers among {listed(own_names(cells), 40)}. "
            f"Pass {arg('label')} to name one."
        )
    shown = [name.removeprefix(prefix) for name in questions]
    if len(questions) > 1 and not columns.every_question:
        raise InputError(
            f"Pass {arg('label')} to pick the question: {listed(shown, 40)}.{advice}"
        )
    if questions[0] in closed and is_note(questions[0], cells[questions[0]]):
        warn(
            f"Read {quoted(shown[0])} as the question, though it looks like a note. "
            f"Pass {arg('label')} to confirm it or to pick another."
        )
    if columns.every_question and (
        texts := [n for n in answered if n not in questions]
    ):
        warn(
            f"Not read, as free text: {listed(n.removeprefix(prefix) for n in texts)}."
        )
    return questions
