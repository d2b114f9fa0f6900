"""Put together the tables that a job gives."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds import Labelling, Sheet, is_checked
from .._votes import Votes
from ..io._write_workbook import DropDown

# More names than this help nobody, and could overflow a spreadsheet's cell.
_MAX_NAMES = 50
# Columns that are read back, or that say that a sheet holds someone's answers.
_RESERVED = {"question", "gold", "known", "correction", "corrections"}


def with_kept(table: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    """Add the items' own columns after the id, renaming any whose name is taken."""
    table, taken = table.copy(deep=False), {*_RESERVED, *table}
    for position, (name, cells) in enumerate(kept.items(), start=1):
        while name.casefold() in taken:
            name = f"kept_{name}"
        table.insert(position, name, cells.array)
    return table


def with_whole_ids(table: pd.DataFrame) -> pd.DataFrame:
    """Return the items' ids as numbers, if they are all the plain text of one."""
    ids = table["item"].astype(str)
    are_whole = ids.str.fullmatch("0|[1-9][0-9]{0,14}").all()
    return table.assign(item=ids.astype(np.int64)) if are_whole else table


def stack(tables: Mapping[str, pd.DataFrame], by_question: bool) -> pd.DataFrame:
    """Join the questions' tables, with the scores of all their classes last."""
    if not by_question:
        (table,) = tables.values()
        return table.reset_index(drop=True)
    # As objects, or one question's fractions would turn another's 1 into 1.0.
    parts = [
        t.astype({"label": object} if "label" in t else {}) for t in tables.values()
    ]
    table = pd.concat(parts, ignore_index=True)
    names = np.repeat(np.array(list(tables), object), [len(part) for part in parts])
    table.insert(1, "question", names)
    return table[sorted(table, key=lambda name: name.startswith("score_"))]


def drop_down(
    column: str, sheets: Mapping[str, Sheet], by_question: bool
) -> DropDown | None:
    """Offer each question's answers, if all have a list of them."""
    choices = {name: list(sheet.choices) for name, sheet in sheets.items()}
    if not all(choices.values()):
        return None
    return DropDown(column, choices if by_question else next(iter(choices.values())))


def _who_voted_what(votes: Votes, anonymous: bool) -> list[str]:
    by_item: list[dict[object, list[object]]] = [{} for _ in range(len(votes))]
    items, workers, labels = votes.to_codes()
    for item, worker, label in zip(
        items, votes.worker_ids[workers], votes.classes[labels], strict=True
    ):
        by_item[item].setdefault(label, []).append(worker)

    def names(voters: list[object]) -> str:
        if anonymous:
            return str(len(voters))
        shown = ", ".join(map(str, voters[:_MAX_NAMES]))
        n_more = len(voters) - _MAX_NAMES
        return f"{shown} and {n_more:,} more" if n_more > 0 else shown

    return [
        " | ".join(
            f"{label}: {names(voters)}"
            for label, voters in sorted(by_label.items(), key=lambda x: -len(x[1]))
        )
        for by_label in by_item
    ]


def review_sheet(labelling: Labelling, marked: NDArray | None) -> Sheet:
    """List the marked items, or else the disputed ones, least confident first."""
    table, file = labelling.delivered, labelling.question.file
    votes = file.votes
    if marked is None:
        items, _, labels = votes.to_codes()
        dissent = votes.classes[labels] != table["label"].to_numpy(object)[items]
        marked = np.bincount(items, dissent, len(votes)) > 0
        marked = (marked | (votes.votes_per_item == 0)) & ~is_checked(table)
    rows = labelling.least_confident()
    rows = rows[marked[rows]]
    shown = ["item", "label", "confidence", "rating_sd", "n_votes"]
    sheet = table.iloc[rows].filter(shown)
    sheet = sheet.assign(votes=_who_voted_what(votes[rows], file.anonymous), known=None)
    choices = labelling.kind.choices(votes.classes)
    return Sheet(with_kept(sheet, file.item_data.iloc[rows]), choices)
