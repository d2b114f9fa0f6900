"""Read the tables that have a row for each item, such as gold labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from .._utils import listed, quoted, warn
from ..exceptions import InputError
from ._ids import clean_ids
from ._names import matching, usual_columns, usual_names
from ._read import VoteFile
from ._tables import about, is_filled, read_table


def _first_column(cells: pd.DataFrame, *groups: Sequence[str], name: str) -> str:
    """Return the column of the first group that has any, if it has only one."""
    found = next((group for group in groups if group), ())
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which column holds the {name}: {listed(found or cells)}. "
            f"Name it {name!r} in the header."
        )
    return found[0]


def read_by_item(path: Path, item: str | None, encoding: str | None) -> pd.DataFrame:
    """Return a table's other columns, indexed by the text of its item ids."""
    cells = read_table(path, encoding=encoding, expected=[item] if item else []).cells
    with about(path):
        usual = usual_columns(cells, "item")
        column = _first_column(cells, matching(cells, item or ""), *usual, name="item")
        has_id = is_filled(cells[column])
        if not has_id.all():
            warn(f"{path}: left out rows with no item id: {(~has_id).sum():,}.")
        ids = clean_ids(cells[column][has_id], "item").to_numpy(object)
    return cells[has_id].drop(columns=column).set_axis(ids)


def check_overlap(ids: pd.Index, voted: pd.Index) -> None:
    if not ids.isin(voted).any():
        raise InputError(
            f"None of its item ids ({listed(ids[:3])}) is in the votes "
            f"({listed(voted[:3])}). Spell the ids alike, leading zeros too, or pass "
            "`item` to name the column that they share."
        )


def id_texts(vote_file: VoteFile) -> pd.Index:
    return pd.Index(vote_file.votes.item_ids.astype(str), dtype=object)


def read_gold(
    path: Path, vote_file: VoteFile, item: str | None, encoding: str | None
) -> np.ndarray:
    """Return the true label of each row of the votes, and None where unknown."""
    cells = read_by_item(path, item, encoding)
    voted, classes = id_texts(vote_file), vote_file.votes.classes.tolist()
    with about(path):
        if {"label", "confidence", "n_votes"} <= set(cells) and not usual_names(
            cells, "gold"
        ):
            raise InputError(
                "These are skcrowd's own labels, which cannot certify themselves. Put "
                "the checked labels in a column named 'gold'."
            )
        column = _first_column(
            cells,
            *usual_columns(cells, "gold"),
            matching(cells, vote_file.question or ""),
            *usual_columns(cells, "label"),
            list(cells),
            name="gold",
        )
        check_overlap(cells.index, voted)
        labels = vote_file._rules.gold_labels(cells[column])
        gold = pd.DataFrame(
            {"item": cells.index, "label": pd.Series(labels, dtype=object)}
        )
        gold = gold.dropna().drop_duplicates().set_index("item")["label"]
        if gold.index.has_duplicates:
            raise InputError(
                f"Item {quoted(gold.index[gold.index.duplicated()][0])} has two "
                "different gold labels. Keep one row for each item."
            )
        rows = voted.get_indexer(gold.index)
        if not gold[rows >= 0].isin(classes).any():
            raise InputError(
                f"None of its labels ({listed(gold.unique(), 5)}) is one of the votes' "
                f"({listed(classes, 5)}). Pass `label_map` to match them."
            )
    if (rows < 0).any():
        absent = listed(gold.index[rows < 0], 3)
        warn(f"{path}: left out items that are not in the votes: {absent}.")
    if unseen := [label for label in gold[rows >= 0].unique() if label not in classes]:
        warn(f"{path}: nobody voted for {listed(unseen, 5)}, so those count as errors.")
    known = np.full(len(voted), None, object)
    known[rows[rows >= 0]] = gold[rows >= 0]
    return known
