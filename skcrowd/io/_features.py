"""Read the items' features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from .._utils import listed, quoted, warn
from ..exceptions import InputError
from ._files import UNNAMED, about
from ._item_tables import check_overlap, id_texts, read_by_item
from ._names import matching, named_column, usual_names
from ._read import VoteFile


def _typed(name: str, cells: pd.Series) -> np.ndarray:
    """Return a column of features as floats, or else as text."""
    is_given = ~cells.str.fullmatch(r"(?i:|n/?a|nan|null|#n/a|\?|-)").to_numpy(bool)
    texts = cells.where(is_given, "").str.replace("\u2212", "-")
    if texts.str.fullmatch(r"(?:|-?[0-9]+(,[0-9]+)?)").all():
        if not texts.str.fullmatch(r"(?:[^,]*|-?[1-9][0-9]{0,2},[0-9]{3})").all():
            texts = texts.str.replace(",", ".")
        elif texts.str.contains(",").any():
            raise InputError(
                f"In column {quoted(name)} a comma may mark decimals or thousands. "
                "Write the numbers with a decimal point and no other mark."
            )
    numbers = pd.to_numeric(texts.to_numpy(object), errors="coerce").astype(float)
    is_stray = is_given & ~np.isfinite(numbers)
    if not is_stray.any():
        return numbers
    if is_stray.sum() < 0.1 * is_given.sum():
        raise InputError(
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
    tables = [read_by_item(path, item, encoding) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        if differing := sorted(set(table) ^ set(tables[0])):
            raise InputError(
                f"{path}: its columns differ from those of {paths[0]}: "
                f"{listed(differing)}. Give every file of features the same ones."
            )
    cells, voted = pd.concat(tables), id_texts(vote_file)
    with about(", ".join(map(str, paths))):
        check_overlap(cells.index, voted)
        if cells.index.has_duplicates:
            raise InputError(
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
