"""Read people's verdicts on pairs, and line them up with the judges' pairs."""

import numpy as np
import pandas as pd

from .._utils import about, arg, counted, listed, warn
from ..exceptions import InputError
from ._answers import read_alike
from ._cells import NoRowsError, as_text, is_filled
from ._comparisons import ComparisonFile
from ._files._content import read_table
from ._files._sources import Data, source_of
from ._ids import respelled
from ._item_tables import Gold
from ._item_texts import check_sheet_texts
from ._names import Hints, matching
from ._reading import Reading
from ._sheets import ANSWER_COLUMNS, with_edits
from ._winners import read_winners
from ._write import without_apostrophe

_MIRRORED = {"left": "right", "right": "left", "tie": "tie"}


def _as_texts(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table.astype(object).map(as_text))


def _typed_verdicts(cells: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Return the keys and ``winner``, from our sheet or a file like the judges'."""
    columns = {
        name: found[0]
        for name in ("prompt", "left", "right", *ANSWER_COLUMNS)
        if (found := matching(cells, name))
    }
    answer = next((columns[name] for name in ANSWER_COLUMNS if name in columns), None)
    if answer is None or not {"left", "right"} <= columns.keys():
        if {"winner", "confidence", "n"} <= {*cells}:
            raise InputError(
                "These are skcrowd's own verdicts, which cannot certify themselves. "
                "Put the checked ones in a column named 'gold'."
            )
        (people,) = read_alike(cells, reading).values()
        assert isinstance(people, ComparisonFile)
        if n_blank := people.dropped.get("no verdict"):
            raise InputError(
                f"It has no verdict in {counted(n_blank, 'row')}. Fill them in, or "
                "name the columns 'left', 'right' and 'gold', so that blank rows count."
            )
        return people.to_frame().filter(["prompt", "left", "right", "winner"])
    cells = with_edits(cells, answer).apply(without_apostrophe)
    table = pd.DataFrame({name: cells[column] for name, column in columns.items()})
    table = table.filter(["prompt", "left", "right"])
    is_given = is_filled(cells[answer])
    winners = np.full(len(table), None, object)
    if is_given.any():
        given = (
            cells[answer][is_given],
            table["left"][is_given],
            table["right"][is_given],
        )
        winners[is_given] = read_winners(
            *given, reading.label_map or {}, allows_slips=True
        )
    is_unread = is_given & ~pd.Series(winners).isin([*_MIRRORED]).to_numpy()
    return table.assign(
        winner=np.where(is_unread, np.array(None), winners),
        unusable=cells[answer].where(is_unread),
    )


def read_pair_answers(
    path: Data, keys: pd.DataFrame, shown: pd.DataFrame, role: str, reading: Reading
) -> Gold:
    """Return the right verdict on each pair of `keys`; of several, the commonest.

    `shown` has the pairs' texts, which the sheet may repeat.
    """
    answers, is_listed = np.full(len(keys), None, object), np.zeros(len(keys), bool)
    try:
        cells = read_table(
            path, Hints(["left", "right", "gold"]), reading.encoding
        ).cells
    except NoRowsError:
        if role != "corrections":
            raise
        return Gold(answers, is_listed)
    with about(name := source_of(path).name):
        table = _typed_verdicts(cells, reading)
        if absent := [key for key in keys if key not in table]:
            raise InputError(f"It has no column {absent[0]!r}, which names the pairs.")
        ours, typed = _as_texts(keys), table[[*keys]]
        if "prompt" in keys:
            prompts = typed["prompt"].map(as_text)
            typed = typed.assign(prompt=respelled(prompts, ours.unique("prompt")))
        rows = ours.get_indexer(_as_texts(typed))
        if len(cells) == len(rows):
            check_sheet_texts(cells[rows >= 0], shown.iloc[rows[rows >= 0]])
        mirror = typed.assign(left=typed["right"], right=typed["left"])
        winners = table["winner"].where(rows >= 0, table["winner"].map(_MIRRORED))
        rows = np.where(rows >= 0, rows, ours.get_indexer(_as_texts(mirror)))
        if (rows < 0).any():
            strays = listed(map(" / ".join, _as_texts(typed[rows < 0])), 3)
            if role == "corrections" or (rows < 0).all():
                raise InputError(
                    f"The judges did not compare {strays}. Spell the names and prompts "
                    "as their file does."
                )
            warn(f"{name}: left out pairs that the judges did not compare: {strays}.")
        counts = pd.crosstab(rows[rows >= 0], winners[rows >= 0].to_numpy(object))
        slips = table.get("unusable", pd.Series(None, table.index)).set_axis(rows)
        slips = slips.drop([-1, *counts.index], errors="ignore").dropna()
        if counts.empty and slips.empty and role != "corrections":
            raise InputError(f"No pair of {arg(role)} has a verdict. Fill in 'gold'.")
    if not counts.empty:
        is_split = counts.eq(counts.max(axis=1), axis=0).sum(axis=1) > 1
        answers[counts.index] = counts.idxmax(axis=1).mask(is_split, "tie")
    is_listed[rows[rows >= 0]] = True
    n_gone = len(typed[rows < 0].drop_duplicates())
    return Gold(answers, is_listed & pd.isna(answers), slips.to_dict(), n_gone)
