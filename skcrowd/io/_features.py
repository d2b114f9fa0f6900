"""Read the items' features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._utils import about, as_list, listed, quoted, warn
from ..exceptions import InputError
from ._cells import UNNAMED
from ._files._sources import Data, source_of
from ._item_tables import check_overlap, id_texts, read_by_item
from ._names import matching, named_column, usual_names
from ._read import VoteFile


class TrainingCells(NamedTuple):
    """The features as text, and each item's row in the votes or -1."""

    cells: pd.DataFrame
    rows: np.ndarray


def read_feature_cells(
    paths: Data | Sequence[Data],
    item: str | Sequence[str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return the cells of files or a data frame as text, indexed by the items' ids."""
    tables = [read_by_item(path, item, encoding) for path in as_list(paths)]
    for path, table in zip(as_list(paths), tables, strict=True):
        if differing := sorted(set(table) ^ set(tables[0])):
            raise InputError(
                f"{path}: its columns differ from those of {as_list(paths)[0]}: "
                f"{listed(differing)}. Give every file of features the same ones."
            )
    cells = pd.concat(tables)
    if cells.index.has_duplicates:
        raise InputError(
            f"{_named(paths)}: Item {quoted(cells.index[cells.index.duplicated()][0])} "
            "has several rows of features. Keep one row for each item."
        )
    return cells


def _named(paths: Data | Sequence[Data]) -> str:
    return ", ".join(source_of(path).name for path in as_list(paths))


def read_training_cells(
    paths: Data | Sequence[Data],
    vote_file: VoteFile,
    item: str | Sequence[str] | None,
    encoding: str | None,
    ignore: Sequence[str] = (),
) -> TrainingCells:
    """Return the columns that may be learned from, and each item's row of votes."""
    cells, voted = read_feature_cells(paths, item, encoding), id_texts(vote_file)
    with about(_named(paths)):
        check_overlap(cells.index, voted)
        ignored = [named_column(cells, name, "ignore") for name in ignore]
    if unnamed := [name for name in cells if name == f"{UNNAMED}0"]:
        warn("Not used as a feature: the first column, which has no name.")
    cells = cells.drop(columns=[*ignored, *unnamed])
    answers = usual_names(cells, "gold") + matching(cells, "label")
    answers += matching(cells, vote_file.question or "")
    if answers := list(dict.fromkeys(answers)):
        warn(f"Not used as features, as they may hold the answer: {listed(answers)}.")
    return TrainingCells(cells.drop(columns=answers), voted.get_indexer(cells.index))
