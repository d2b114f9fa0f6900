"""Find the items, workers and labels in long and wide tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .._utils import listed, quoted, warn
from ..exceptions import InputError
from ._labels import is_free_text, label_key
from ._names import (
    matching,
    named_column,
    rater_columns,
    usual_column,
    usual_columns,
    usual_names,
)
from ._tables import UNNAMED, is_filled, text_column

FILE_NAME = "@file"

_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class Columns:
    """The columns that the user named."""

    item: str | None = None
    worker: str | None = None
    label: str | None = None
    gold: str | None = None
    raters: Sequence[str] = ()

    def names(self) -> list[str]:
        """Return every name that was given."""
        given = (self.item, self.worker, self.label, self.gold, *self.raters)
        return [name for name in given if name]


@dataclass
class Answers:
    """The answers to one question, as text.

    ``rows`` has the columns item, worker and label, and may have gold, record (the
    platform's id of the answer) and reason (why the answer is not a vote).
    """

    rows: pd.DataFrame
    question: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # by role, where guessed

    @classmethod
    def of(cls, question: str | None = None, **columns: pd.Series | None) -> "Answers":
        """Gather the columns that are present."""
        present = {name: cells for name, cells in columns.items() if cells is not None}
        return cls(pd.DataFrame(present, copy=False), question)


def constant(text: str, length: int) -> pd.Series:
    """Return a column that holds one text throughout."""
    return pd.Series(text_column([text]).array.take(np.zeros(length, np.intp)))


def pick_question(
    cells: pd.DataFrame, names: Sequence[str], label: str | None, prefix: str = ""
) -> str:
    """Return the question that was asked for, or the only one that has classes."""
    if label is not None:
        return named_column(cells, label, "label", prefix)
    answered = [name for name in names if is_filled(cells[name]).any()]
    questions = [name for name in answered if not is_free_text(cells[name])] or answered
    if len(questions) == 1:
        return questions[0]
    if not questions:
        raise InputError(
            f"Found no column with answers among {listed(cells, 40)}. "
            "Pass `label` to name one."
        )
    raise InputError(
        "Pass `label` to pick the question: "
        f"{listed((name.removeprefix(prefix) for name in questions), 40)}."
    )


def varying(cells: pd.DataFrame, names: Sequence[str], item: str) -> list[str]:
    """Return the columns that differ within an item, as answers do and data do not."""
    distinct = cells.head(_SAMPLE_ROWS).groupby(item)[list(names)].nunique().max()
    return [name for name in names if distinct[name] > 1]


def _column(cells: pd.DataFrame, role: str, wanted: str | None) -> str | None:
    if wanted is not None:
        return named_column(cells, wanted, role)
    return usual_column(cells, role)


def _long_item(cells: pd.DataFrame, names: list[str]) -> str | None:
    # An "id" may number the rows, and a "task" may name the whole job.
    usual = usual_names(names, "item")
    if len(usual) > 1:
        usual = [n for n in usual if 1 < cells[n].nunique() < len(cells)] or usual
    return usual_column(usual, "item")


def _one_question(
    cells: pd.DataFrame, item: str, others: list[str], label: str | None
) -> tuple[pd.DataFrame, str | None]:
    """Keep one question's rows, where a column stacks several for each item."""
    for name in usual_names(others, "question"):
        questions = list(cells[name].unique())
        if label is not None and not matching(cells, label):
            question = named_column(questions, label, "label")
            return cells[cells[name] == question].reset_index(drop=True), question
        if varying(cells[is_filled(cells[name])], [name], item):
            raise InputError(
                f"Column {quoted(name)} holds several questions. "
                f"Pass `label` to pick one: {listed(questions)}."
            )
    return cells, None


def read_long(cells: pd.DataFrame, columns: Columns) -> Answers:
    """Read a table with a row for each vote."""
    worker = _column(cells, "worker", columns.worker)
    if columns.item is not None:
        item: str | None = named_column(cells, columns.item, "item")
    else:
        taken = [worker, *matching(cells, columns.label or "")]
        item = _long_item(cells, [name for name in cells if name not in taken])
    if item is None or worker is None:
        role = "item" if item is None else "worker"
        raise InputError(
            f"Cannot tell which column holds the {role}. "
            f"Pass `{role}` with one of: {listed(cells, 40)}."
        )
    others = [n for n in cells if n not in (item, worker) and not n.startswith(UNNAMED)]
    cells, question = _one_question(cells, item, others, columns.label)
    if columns.label is not None and question is None:
        label = question = named_column(cells, columns.label, "label")
    elif usual := usual_column(others, "label"):
        label = usual
    else:
        data = [
            *usual_names(others, "gold"),
            *usual_names(others, "item"),
            columns.gold,
        ]
        others = [name for name in others if name not in data]
        label = pick_question(cells, others, None)
        question = question or label
    if len({item, worker, label}) < 3:
        raise InputError("`item`, `worker` and `label` must name different columns.")
    gold = _column(cells.head(0).drop(columns=label), "gold", columns.gold)
    answers = Answers.of(
        question,
        item=cells[item],
        worker=cells[worker],
        label=cells[label],
        gold=cells[gold] if gold else None,
    )
    return replace(answers, columns={"item": item, "worker": worker, "label": label})


def _vocabularies(cells: pd.DataFrame, names: Sequence[str]) -> dict[str, set[str]]:
    sample = cells.head(1_000)
    return {n: {label_key(cell) for cell in sample[n].unique()} - {""} for n in names}


def _likely_raters(cells: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Return the columns that are empty or share their labels with another."""
    words = _vocabularies(cells, [n for n in names if not is_free_text(cells[n])])
    uses = pd.Series([word for used in words.values() for word in used]).value_counts()
    shared = set(uses.index[uses > 1])
    return [name for name, used in words.items() if not used or used & shared]


def _named_raters(names: list[str], raters: Sequence[str]) -> list[str]:
    found = []
    for wanted in raters:
        # named_column words the complaint.
        found += rater_columns(names, wanted) or [named_column(names, wanted, "raters")]
    return list(dict.fromkeys(found))


def _guess_raters(cells: pd.DataFrame, names: list[str]) -> list[str]:
    likely = _likely_raters(cells, names)
    if groups := usual_columns(names, "raters"):
        used = set().union(*_vocabularies(cells, groups[0]).values())
        others = _vocabularies(cells, [n for n in likely if n not in groups[0]])
        if alike := [name for name, words in others.items() if words and words <= used]:
            warn(
                f"Not read as votes, though they hold the same labels: {listed(alike)}."
                " Pass `raters` to choose the columns."
            )
        return groups[0]
    if likely != names:
        raise InputError(
            "Not every column looks like a rater's. Pass `raters` with their names or "
            f"their prefix. Likely columns: {listed(likely or names, 40)}."
        )
    return names


def _check_wide(cells: pd.DataFrame, raters: list[str], has_ids: bool) -> None:
    used = set().union(*_vocabularies(cells, raters).values())
    if not has_ids and label_key(raters[0]) in used:
        raise InputError(
            "The first row holds votes. Add a header row that names the raters."
        )
    if len(cells) >= 10 and len(used) > 2 and all(w.isdecimal() for w in used):
        numbers = cells[raters].head(1_000).apply(pd.to_numeric, errors="coerce")
        if numbers.sum(axis=1).nunique() == 1:
            warn(
                "Every row has the same sum. If the cells count the votes for each "
                "class, the result is wrong: each column is read as one rater's labels."
            )


def read_wide(cells: pd.DataFrame, columns: Columns, is_alone: bool = True) -> Answers:
    """Read a table with a row for each item and a column for each rater."""
    if columns.worker is not None or columns.label is not None:
        raise InputError(
            "`worker` and `label` are for long tables, and `raters` for wide ones."
        )
    item = _column(cells, "item", columns.item)
    gold = _column(cells, "gold", columns.gold)
    if item is None and cells.columns[0].startswith(UNNAMED):
        item = cells.columns[0]
    names = [name for name in cells if name not in (item, gold)]
    raters = _named_raters(names, columns.raters) or _guess_raters(cells, names)
    if not raters:
        raise InputError("Found no rater's column. Pass `raters` to name them.")
    _check_wide(cells, raters, has_ids=item is not None)
    if item is None and (not is_alone or len(raters) < len(names)):
        raise InputError(
            "Cannot tell which column holds the item. Pass `item` with one of: "
            f"{listed(name for name in names if name not in raters)}."
        )
    items = cells[item] if item else text_column(range(1, len(cells) + 1))
    parts = [
        Answers.of(
            item=items,
            worker=constant(rater, len(cells)),
            label=cells[rater],
            gold=cells[gold] if gold else None,
        ).rows
        for rater in raters
    ]
    return Answers(
        pd.concat(parts, ignore_index=True), None, {"item": item} if item else {}
    )


def plain_format(cells: pd.DataFrame, columns: Columns) -> str:
    """Tell a long table from a wide one, or say how to."""
    if columns.raters:
        return "wide"
    if columns.worker or columns.label or usual_columns(cells, "worker"):
        return "long"
    if len(usual_names(cells, "raters")) > 1:
        return "wide"
    likely = _likely_raters(cells, list(cells))
    raise InputError(
        f"Found no worker column among {listed(cells, 20)}. For a row a vote, pass "
        "`item`, `worker` and `label`; for a column a rater, pass `raters`"
        + (f" (perhaps {listed(likely)})." if likely else ".")
    )
