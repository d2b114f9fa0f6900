"""A table with a row for each item and a column for each rater."""

import pandas as pd

from ..._utils import arg, listed, quoted, warn
from ...exceptions import InputError
from .._cells import UNNAMED
from .._names import find_column, label_key, name_key, named_columns, usual_names
from ._base import NO_WORKER, Answers, Format, VoteTable, unknown_item
from ._readings import AS_COUNTS, AS_SURVEY, looks_like_survey, numbered_raters

_ROW_NUMBERS = f"{UNNAMED}0"  # as pandas and R write them


def _named_raters(names: list[str], wanted: list[str]) -> list[str]:
    raters = named_columns(names, wanted, "raters")
    # The prefix "rater" also begins "rater 1 comment".
    notes = [name for name in usual_names(raters, "note") if name not in wanted]
    if not notes or len(notes) == len(raters):
        return raters
    warn(f"Not read as votes, being named like notes: {listed(notes)}.")
    return [name for name in raters if name not in notes]


def _guess_raters(table: VoteTable, names: list[str], item: list[str]) -> list[str]:
    likely = table.sharing_labels(names)
    choose = f"Pass {arg('raters')} to choose the columns."
    if raters := [name for name in table.raters if name in names]:
        if alike := table.within_labels(likely, raters):
            warn(
                f"Not read as votes, though they hold the same labels: {listed(alike)}."
                f" {choose}"
            )
        return raters
    if table.asked.may_guess and table.asked.format == "auto":
        raters = numbered_raters(table)
        warn(
            f"Read a row as an item, named by {quoted(' | '.join(item))}, and each of "
            f"{listed(raters, 5)} as one rater's votes. If that is wrong, pass "
            f"{arg('item')} and {arg('raters')}."
        )
        return raters
    summaries = usual_names(names, "summary")
    raters = [name for name in names if name not in summaries]
    if set(raters) <= set(likely):
        if summaries:
            warn(
                f"Not read as votes, being named like summaries: {listed(summaries)}. "
                + choose
            )
        return raters
    if looks_like_survey(table):
        raise InputError(f"Not every column looks like a rater's: {AS_SURVEY}.")
    raise InputError(
        f"Not every column looks like a rater's. Pass {arg('raters')} with their names "
        f"or their prefix. Likely columns: {listed(likely or names)}."
    )


def _check(table: VoteTable, raters: list[str], item: list[str]) -> None:
    used, are_named = table.labels(raters), usual_names(raters, "raters")
    if not item and label_key(raters[0]) in used:
        raise InputError("The first row holds votes. Add a row with the raters' names.")
    # A few rows of grades may add up alike by chance.
    is_telling = len(table.cells) >= 10 or not are_named
    if is_telling and len(used) > 2 and table.has_equal_sums(raters):
        warn(
            "Every row has the same sum, and each column is read as one rater's "
            f"labels; {AS_COUNTS}."
        )
    if looks_like_survey(table) and not are_named and not usual_names(item, "item"):
        if not item:
            other = f" in place of {arg('raters')}" * bool(table.asked.raters)
            raise InputError(
                f"The rows look like people's responses: {AS_SURVEY}{other}."
            )
        warn(f"Each row is read as an item, and each column as a rater; {AS_SURVEY}.")


def _is_id(table: VoteTable, others: list[str], raters: list[str]) -> bool:
    """Tell whether the first column is the only one left, and names each row."""
    first = next(iter(table))
    if others != [first] or len(table.cells) < 3 or not table[first].is_unique:
        return False
    is_person = name_key(first) == "name" or usual_names(others, "worker")
    return not is_person and not table.within_labels(others, raters)


def _item_names(table: VoteTable) -> list[str]:
    if table.asked.item:
        return table.item_names()
    if (item := find_column(table, "item")) is None:
        return [name for name in table.cells.columns[:1] if name.startswith(UNNAMED)]
    is_guessed = table.asked.format == "auto" and not (
        table.asked.raters or table.raters
    )
    if is_guessed and usual_names([item], "text"):  # An id is better than a link.
        ids = [n for n in usual_names(table, "item") if not usual_names([n], "text")]
        item = next((name for name in ids if table[name].is_unique), item)
    return [item]


def read(table: VoteTable) -> list[Answers]:
    cells, asked = table.cells, table.asked
    if asked.worker not in (None, NO_WORKER) or asked.label:
        raise InputError(
            f"{arg('worker')} and {arg('label')} are for long tables, and "
            f"{arg('raters')} for wide ones."
        )
    item = _item_names(table)
    gold = find_column(table, "gold", asked.control_column)
    names = [name for name in table if name not in (*item, gold)]
    if item and _ROW_NUMBERS in names and table[_ROW_NUMBERS].is_unique:
        names.remove(_ROW_NUMBERS)
    raters = _named_raters(names, [*asked.raters]) or _guess_raters(table, names, item)
    if not raters:
        raise InputError(f"Found no rater's column. Pass {arg('raters')} to name them.")
    _check(table, raters, item)
    others = [name for name in names if name not in raters]
    if not item and _is_id(table, others, raters):
        item, others = others, []
    if not item and others:
        raise unknown_item(others)
    shared = table.rows(table.ids(item), others, gold=cells.get(gold))
    parts = [shared.assign(worker=table.constant(n), label=cells[n]) for n in raters]
    rows = pd.concat(parts, ignore_index=True)
    if asked.worker:
        del rows["worker"]
    named = {"item": " | ".join(item)} if item else {}
    return [Answers(rows, None, named, None if item else "item")]


def detect(table: VoteTable) -> bool:
    """Tell whether the user or the header names the raters."""
    if table.asked.raters or len(table.raters) > 1:
        return True
    return (
        table.asked.may_guess and not table.asked.label and bool(numbered_raters(table))
    )


WIDE = Format("wide", read, detect, is_platform=False)
