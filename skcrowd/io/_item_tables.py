"""Read the tables that have a row for each item: gold labels and features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ._ids import clean_ids
from ._messages import listed, quoted, warn
from ._names import matching, named_column, usual_columns, usual_names
from ._read import VoteFile
from ._tables import UNNAMED, about, is_filled, read_table


def _first_column(cells: pd.DataFrame, *groups: Sequence[str], name: str) -> str:
    """Return the column of the first group that has any, if it has only one."""
    found = next((group for group in groups if group), ())
    if len(found) != 1:
        raise ValueError(
            f"Cannot tell which column holds the {name}: {listed(found or cells)}. "
            f"Name it {name!r} in the header."
        )
    return found[0]


def _read_by_item(path: Path, item: str | None, encoding: str | None) -> pd.DataFrame:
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


def _check_overlap(ids: pd.Index, voted: pd.Index) -> None:
    if not ids.isin(voted).any():
        raise ValueError(
            f"None of its item ids ({listed(ids[:3])}) is in the votes "
            f"({listed(voted[:3])}). Spell the ids alike, leading zeros too, or pass "
            "`item` to name the column that they share."
        )


def _id_texts(vote_file: VoteFile) -> pd.Index:
    return pd.Index(vote_file.votes.item_ids.astype(str), dtype=object)


def read_gold(
    path: Path, vote_file: VoteFile, item: str | None, encoding: str | None
) -> np.ndarray:
    """Return the true label of each row of the votes, and None where unknown."""
    cells = _read_by_item(path, item, encoding)
    voted, classes = _id_texts(vote_file), vote_file.votes.classes.tolist()
    with about(path):
        if {"label", "confidence", "n_votes"} <= set(cells) and not usual_names(
            cells, "gold"
        ):
            raise ValueError(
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
        _check_overlap(cells.index, voted)
        labels = vote_file._rules.gold_labels(cells[column])
        gold = pd.DataFrame(
            {"item": cells.index, "label": pd.Series(labels, dtype=object)}
        )
        gold = gold.dropna().drop_duplicates().set_index("item")["label"]
        if gold.index.has_duplicates:
            raise ValueError(
                f"Item {quoted(gold.index[gold.index.duplicated()][0])} has two "
                "different gold labels. Keep one row for each item."
            )
        rows = voted.get_indexer(gold.index)
        if not gold[rows >= 0].isin(classes).any():
            raise ValueError(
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


def _typed(name: str, cells: pd.Series) -> np.ndarray:
    """Return a column of features as floats, or else as text."""
    is_given = ~cells.str.fullmatch(r"(?i:|n/?a|nan|null|#n/a|\?|-)").to_numpy(bool)
    texts = cells.where(is_given, "").str.replace("\u2212", "-")
    if texts.str.fullmatch(r"(?:|-?[0-9]+(,[0-9]+)?)").all():
        if not texts.str.fullmatch(r"(?:[^,]*|-?[1-9][0-9]{0,2},[0-9]{3})").all():
            texts = texts.str.replace(",", ".")
        elif texts.str.contains(",").any():
            raise ValueError(
                f"In column {quoted(name)} a comma may mark decimals or thousands. "
                "Write the numbers with a decimal point and no other mark."
            )
    numbers = pd.to_numeric(texts.to_numpy(object), errors="coerce").astype(float)
    is_stray = is_given & ~np.isfinite(numbers)
    if not is_stray.any():
        return numbers
    if is_stray.sum() < 0.1 * is_given.sum():
        raise ValueError(
            f"Column {quoted(name)} holds numbers, but item "
            f"{quoted(cells.index[is_stray][0])} has {quoted(cells[is_stray].iloc[0])}."
            " Correct that cell or empty it."
        )
    return cells.to_numpy(object)


def read_features(
    paths: Sequence[Path],
    vote_file: VoteFile,
    item: str | None,
    encoding: str | None,
    ignore: Sequence[str] = (),
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the items' features, and each one's row in the votes or -1."""
    tables = [_read_by_item(path, item, encoding) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        if differing := sorted(set(table) ^ set(tables[0])):
            raise ValueError(
                f"{path}: its columns differ from those of {paths[0]}: "
                f"{listed(differing)}. Give every file of features the same ones."
            )
    cells, voted = pd.concat(tables), _id_texts(vote_file)
    with about(", ".join(map(str, paths))):
        _check_overlap(cells.index, voted)
        if cells.index.has_duplicates:
            raise ValueError(
                f"Item {quoted(cells.index[cells.index.duplicated()][0])} has several "
                "rows of features. Keep one row for each item."
            )
        ignored = [named_column(cells, name, "ignore") for name in ignore]
        if unnamed := [name for name in cells if name == f"{UNNAMED}0"]:
            warn("Not used as a feature: the first column, which has no name.")
        cells = cells.drop(columns=[*ignored, *unnamed])
        answers = usual_names(cells, "gold")
        answers += [
            *matching(cells, "label"),
            *matching(cells, vote_file.question or ""),
        ]
        if answers:
            warn(
                f"Not used as features, as they may hold the answer: {listed(answers)}."
            )
        columns = {n: _typed(n, cells[n]) for n in cells if n not in answers}
    return pd.DataFrame(columns, cells.index), voted.get_indexer(cells.index)
