"""What a format is, the table that its reader is given, and what that returns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import UNNAMED, constant, is_filled
from .._files._sources import Source
from .._ids import joined_ids
from .._json import Record
from .._names import matching, named_column, usual_names
from .._profile import SAMPLE_ROWS, Profile
from .._reading import Request

FILE_NAME = "@file"
NO_WORKER = "@none"
LIKELY_TEXT = "@text"
KEPT, SHOWN, COMPARED = "kept:", "shown:", "compared:"
IN_LAST = "@last"  # filled in the rows of the last of several paths
AGGREGATED = "This report is already aggregated, so it does not say who voted what."

_NOT_VOTES = ["rejected", "skipped", "expired", "active", "draft", "discarded"]
_SHOWN_ANSWERS = ["input", "question", "output", "answer", "response"]
# As many as a prompt and two responses.
_MAX_TEXT_COLUMNS = 3


class AbsentQuestionError(InputError):
    """A table that stacks questions has no row for the one that was asked for."""


@dataclass
class Answers:
    """The answers to one question.

    ``rows`` has the columns item and label. A label is text, a tuple of the selected
    options, or a tuple of all the marks that a worker made. It may also have:

    - worker, without which the votes are anonymous;
    - gold, the known answer;
    - record, the platform's id of the answer;
    - reason, why the answer is not a vote;
    - time, which orders a worker's repeated answers;
    - times, how many votes the row stands for;
    - topic, the cell of a column that might stack several questions;
    - last, which is filled in the rows of the last of several paths;
    - file, the name of the row's file;
    - width and height, of an image that was marked;
    - the item's data that was asked for, in columns whose names begin with `KEPT`;
    - the item's likely text, in columns whose names begin with `SHOWN`;
    - whatever text may be the item's, in columns whose names begin with `COMPARED`.
    """

    rows: pd.DataFrame
    question: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # by role, where guessed
    numbered: str | None = None  # the role whose ids are only the rows' numbers
    is_multiple: bool = False  # a multi-select, even if no answer selects several
    data: Mapping[str, str] = field(default_factory=dict)  # marked items' columns


def unknown_item(names: Iterable[str]) -> InputError:
    """Return the error for a table in which no column is named like the item."""
    return InputError(
        f"Cannot tell which column holds the item. Pass {arg('item')} with one of: "
        f"{listed(names, 40)}."
    )


def is_true(column: pd.Series) -> pd.Series:
    """Return which cells say yes, however the file was saved."""
    return column.str.lower().isin(["true", "t", "1", "1.0"])


def reason_in(status: pd.Series | None) -> pd.Series | None:
    """Return each status that keeps an answer from being a vote, and else nothing."""
    status = None if status is None else status.str.lower()
    return None if status is None else status.where(status.isin(_NOT_VOTES), "")


def reference_as_gold(rows: pd.DataFrame, is_reference: pd.Series) -> pd.DataFrame:
    """Take some answers as gold: one person's, which must not count in their favour."""
    reason = rows.get("reason", pd.Series("", rows.index))
    is_gold = is_true(is_reference).to_numpy(bool) & ~is_filled(reason)
    gold = rows["label"].where(is_gold, "")
    return rows.assign(gold=gold, reason=reason.mask(is_gold, "taken as gold"))


class VoteTable(Profile):
    """A table's profile, with what the user asked of it: the steps of every reader.

    A method's ``prefix`` is the platform's, which the user may leave off a name.
    """

    def __init__(self, cells: pd.DataFrame, asked: Request) -> None:
        super().__init__(cells)
        self.asked = asked

    def having(self, cells: pd.DataFrame | None = None, **asked: Any) -> Self:
        """Return a table with other cells, or of which something else is asked."""
        rows = self.cells if cells is None else cells.reset_index(drop=True)
        table = type(self)(rows, replace(self.asked, **asked))
        table._columns = self._columns if cells is None else {}
        return table

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.cells if name != IN_LAST)

    @property
    def names(self) -> list[str]:
        """The names that the file itself gives to columns."""
        return [n for n in self if n != FILE_NAME and not n.startswith(UNNAMED)]

    def has(self, *names: str) -> bool:
        """Tell whether all these columns are there, in any case."""
        return set(map(str.casefold, names)) <= set(map(str.casefold, self))

    def found(self, wanted: Iterable[str]) -> list[str]:
        """Return the columns that are spelled like some names."""
        return [column for name in wanted for column in matching(self, name)]

    def optional(self, *names: str) -> pd.Series | None:
        """Return the first of these columns that is there."""
        return next((self.cells[name] for name in self.found(names)), None)

    def text(self, name: str) -> pd.Series:
        """Return a column of just this name, or else an empty one."""
        return self.cells[name] if name in self.cells else self.constant("")

    def likely_item(self, taken: Sequence[str] = ()) -> list[str]:
        """Return the items' columns: as the user named them, or the likeliest one."""
        names = [name for name in self.names if name not in taken]
        return self.found(self.asked.item) or usual_names(names, "item")[:1]

    def constant(self, text: str, where: Any = None) -> pd.Series:
        """Return a column of one text: throughout, or in some rows and else empty."""
        column = constant(text, len(self.cells))
        return column if where is None else column.where(where, "")

    def item_names(self, default: str | None = None, prefix: str = "") -> list[str]:
        """Return the items' columns: those that the user named, or the platform's."""
        if self.asked.item or default is None:
            return [named_column(self, n, "item", prefix) for n in self.asked.item]
        if found := matching(self, default):
            return found[:1]
        raise InputError(
            f"The column {default!r} is missing. "
            f"Pass {arg('item')} with one of: {listed(self.names)}."
        )

    def ids(self, names: Sequence[str]) -> pd.Series:
        """Return the ids that some columns make up; of none, the rows' numbers."""
        if not names:
            return pd.Series(range(1, len(self.cells) + 1)).astype("string[pyarrow]")
        return joined_ids([self.cells[name] for name in names])

    def workers(self, *defaults: str, prefix: str = "") -> pd.Series | None:
        """Return the workers that the user named, or the platform's own, or None."""
        if self.asked.worker == NO_WORKER:
            return None
        if self.asked.worker is not None:
            return self.cells[named_column(self, self.asked.worker, "worker", prefix)]
        found = self.optional(*defaults)
        if found is None and (usual := usual_names(self, "worker")):
            raise InputError(
                f"The column {defaults[0]!r} is missing. Pass {arg('worker')} with its "
                f"new name (perhaps {listed(usual)}), or with {NO_WORKER} for "
                "anonymous votes."
            )
        return found

    def gold(self, default: str = "", prefix: str = "") -> pd.Series | None:
        """Return the known answers that the user named, or the platform's own."""
        if self.asked.control_column is not None:
            return self.cells[
                named_column(self, self.asked.control_column, "gold", prefix)
            ]
        return self.optional(default) if default else None

    def texts(self, names: Sequence[str], items: pd.Series) -> list[str]:
        """Return the columns of text or links that mostly differ from item to item."""
        names = [name for name in names if self.cells[name].dtype != object]
        if not names:
            return []
        is_first = ~items.head(SAMPLE_ROWS).duplicated()
        each = Profile(self.cells.head(SAMPLE_ROWS)[is_first])
        gold = usual_names(names, "gold")
        names = [name for name in names if name not in gold and each[name].shows_item]
        return [name for name in names if not self.cells[name].equals(items)]

    def _likely_text(self, texts: Sequence[str], items: pd.Series) -> list[str]:
        """Return those of the texts that show the item, and are no worker's own."""
        others = [*usual_names(texts, "note"), *self.varying(texts, items)]
        names = [name for name in texts if name not in others]
        found = names if self.asked.system else usual_names(names, "text") or names
        found = sorted(found, key=lambda name: self[name].head.str.len().mean())
        return [name for name in names if name in found[-_MAX_TEXT_COLUMNS:]]

    def rows(
        self, items: pd.Series, data: Sequence[str], prefix: str = "", **roles: Any
    ) -> pd.DataFrame:
        """Return the rows of `Answers`; the item's text is among the ``data``.

        Unless the ``roles`` have a gold, it is the column that the user named.
        """
        if "gold" not in roles:
            roles["gold"] = self.gold(prefix=prefix)
        roles["file"] = self.cells.get(FILE_NAME)
        roles["last"] = self.cells.get(IN_LAST)
        rows = {"item": items} | {k: v for k, v in roles.items() if v is not None}
        worded = self.texts(data, items)
        # A row that holds several items also holds the others' texts.
        if not any("*" in name for name in self.asked.item):
            rows |= {COMPARED + n.removeprefix(prefix): self.cells[n] for n in worded}
        likely = self._likely_text(worded, items)
        if self.asked.system:  # People must see an answer, however short it is.
            short = [
                n for n in self.found(_SHOWN_ANSWERS) if n in data and n not in likely
            ]
            likely += [name for name in short if not self.varying([name], items)]
        texts = {name.removeprefix(prefix): self.cells[name] for name in likely}
        rows |= {SHOWN + name: column for name, column in texts.items()}
        for wanted in self.asked.keep:
            if wanted == LIKELY_TEXT:
                rows |= {KEPT + name: column for name, column in texts.items()}
            else:
                name = named_column(self, wanted, "keep", prefix)
                rows[KEPT + wanted] = self.cells[name]
        return pd.DataFrame(rows, copy=False)

    def check_one(self, questions: Sequence[str], advice: str = "") -> None:
        """Refuse several questions or, with `may_guess`, say that all are read."""
        if len(questions) < 2 or self.asked.every_question:
            return
        fix = f"Pass {arg('label')} to pick the question: {listed(questions)}.{advice}"
        if not self.asked.may_guess:
            raise InputError(fix)
        warn(f"Found {len(questions):,} questions, and read them all. {fix}")

    def takes_all(self, questions: Sequence[str]) -> bool:
        """Tell whether every question is to be read, given the likely ones."""
        is_guessed = self.asked.may_guess and not self.asked.label
        return self.asked.every_question or (is_guessed and len(questions) > 1)

    def questions(
        self, names: Sequence[str], prefix: str = "", advice: str = ""
    ) -> list[str]:
        """Return the questions that were asked for, or else those that have classes."""
        if self.asked.label:
            return [named_column(self, n, "label", prefix) for n in self.asked.label]
        answered = [name for name in names if is_filled(self.cells[name]).any()]
        short = [name for name in answered if not self[name].is_prose]
        closed = [name for name in short if not self[name].is_free_text]
        questions = [n for n in closed if not self[n].is_note] or closed or short
        if not questions:
            prose = f" ({listed(answered, 3)}: like free text)" if answered else ""
            raise InputError(
                f"Found no column with answers{prose}. Pass {arg('label')} to name one "
                f"of: {listed(self.names)}."
            )
        self.check_one(shown := [n.removeprefix(prefix) for n in questions], advice)
        if questions[0] in closed and self[questions[0]].is_note:
            warn(
                f"Read {quoted(shown[0])} as the question, though it looks like a "
                f"note. Pass {arg('label')} to confirm it or to pick another."
            )
        texts = [n.removeprefix(prefix) for n in answered if n not in questions]
        if texts and self.takes_all(questions):
            warn(f"Not read, as free text: {listed(texts)}.")
        return questions

    def answers(
        self, rows: pd.DataFrame, names: Sequence[str], prefix: str = ""
    ) -> list[Answers]:
        """Return the answers where each question is one of some columns."""
        return [
            Answers(rows.assign(label=self.cells[name]), name.removeprefix(prefix))
            for name in self.questions(names, prefix)
        ]


@dataclass(frozen=True)
class MarkReader:
    """How a platform's table holds spans, boxes or text."""

    detect: Callable[[VoteTable], bool]  # whether the platform wrote it
    prevail: Callable[[VoteTable], bool]  # whether it holds marks, and no classes
    read: Callable[[VoteTable], Answers]


@dataclass(frozen=True)
class Format:
    """One layout of votes."""

    name: str
    read: Callable[[VoteTable], list[Answers]]
    # Whether a table is certainly of it. It raises for an export that holds no votes.
    detect: Callable[[VoteTable], bool] | None = None
    # Nested JSON as a record a row, or None if the JSON is not of this format.
    flatten: Callable[[list[Record], Source], list[Record] | None] | None = None
    # Whether a job's files are one table, and its known answers control questions.
    is_platform: bool = True
    marks: MarkReader | None = None
    may_lack_workers: bool = False  # whether its files may each be one worker's
