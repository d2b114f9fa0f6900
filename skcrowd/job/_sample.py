"""Draw the sheet for an audit."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._kinds import (
    Options,
    Sheet,
    are_numbers,
    as_list,
    asks_for_several,
)
from .._utils import (
    arg,
    check_count,
    confidence_level,
    counted,
    percent_up,
    warn,
)
from ..audit._exact import most_marked
from ..bounds import draw_audit_sample, gold_needed
from ..exceptions import InputError
from ..io import VoteFile
from ..io._features import read_feature_cells
from ..io._item_tables import id_texts
from ..io._names import usual_names
from ..io._write import write_table
from ..io._write_workbook import DropDown
from ._dispatch import by_kind
from ._log import Log
from ._read import read_files
from ._tables import drop_down, stack, with_kept

_DEFAULT_SIZE = 100


@dataclass(frozen=True)
class Sample:
    """The sheet, and what to tell whoever drew it."""

    table: pd.DataFrame
    choices: DropDown | None
    lines: list[str]

    def write(self, path: Path | None) -> None:
        write_table(self.table, path, sheet="audit", choices=self.choices)


class _Draw:
    """Picks the rows, and remembers how many of how many."""

    def __init__(self, size: int, seed: int) -> None:
        self.size, self.seed, self.n_items = size, seed, 0

    def __call__(self, n_items: int) -> NDArray:
        if self.size > n_items:
            warn(
                f"There are only {counted(n_items, 'item')}, so the sheet has them all."
            )
        self.size, self.n_items = min(self.size, n_items), n_items
        return draw_audit_sample(np.arange(n_items), self.size, random_state=self.seed)


def _items(options: Options, files: Mapping[str, VoteFile]) -> pd.DataFrame:
    """Return what the sheet may show of every item, by the text of its id."""
    parts = [file.item_data.set_axis(id_texts(file)) for file in files.values()]
    items = pd.concat(parts) if parts else pd.DataFrame()
    items = items[~items.index.duplicated()]
    if tables := as_list(options.features):
        cells = read_feature_cells(tables, options.item, options.encoding)
        hidden = {*usual_names(cells, "gold"), *usual_names(cells, "label"), *items}
        words = [
            name
            for name, column in cells.head(100).items()
            if name not in hidden and column.str.contains(r"\w\s+\w|://").mean() > 0.5
        ]
        items = items.join(cells[words], how="outer")
    return items


def _sample_votes(options: Options, draw: _Draw, log: Log) -> Sample:
    """Draw the same items for every question, with a row for each answer due."""
    files = read_files(options, log, keep="@text") if as_list(options.source) else {}
    items = _items(options, files)
    drawn = items.iloc[draw(len(items))]

    def sheet(own: pd.DataFrame, choices: list[object]) -> Sheet:
        blank = pd.DataFrame({"item": own.index, "gold": None})
        return Sheet(with_kept(blank, own), [] if options.numeric else choices)

    has_features = options.features is not None
    sheets = {
        name: sheet(
            drawn if has_features else drawn[drawn.index.isin(id_texts(file))],
            file.votes.classes.tolist(),
        )
        for name, file in files.items()
    } or {"label": sheet(drawn, [])}
    by_question = len(sheets) > 1 or asks_for_several(options)
    table = stack({name: each.table for name, each in sheets.items()}, by_question)
    # An item's questions stand together, so that its text is read once.
    order = np.argsort(drawn.index.get_indexer(table["item"]), kind="stable")

    lines = [
        "Fill in the column 'gold' on every row, and pass the file as --gold. A row "
        "left blank counts as wrong."
    ]
    if not are_numbers(options):
        best = most_marked(0, draw.size, draw.n_items, options.delta) / draw.n_items
        lines.append(
            "If no label proves wrong, that certifies an error of at most "
            f"{percent_up(best)} with {confidence_level(options.delta)} confidence."
        )
    if drawn.columns.empty:
        lines.append("To show each item's text or link, name its column with --keep.")
    choices = drop_down("gold", sheets, by_question)
    return Sample(table.iloc[order].reset_index(drop=True), choices, lines)


def _own_sample(sheet: Sheet, how_to: str) -> Sample:
    choices = drop_down(str(sheet.table.columns[-1]), {"": sheet}, by_question=False)
    return Sample(sheet.table, choices, [how_to])


def draw_sample(
    options: Options, log: Log, n: int | None, seed: int, margin: float | None
) -> Sample:
    """Draw items at random, for experts to label."""
    if n is not None and margin is not None:
        raise InputError(f"{arg('margin')} sets the size, so leave out {arg('n')}.")
    if margin is not None:
        n = gold_needed(margin, delta=options.delta)
    check_count("n", _DEFAULT_SIZE if n is None else n)
    draw = _Draw(n or _DEFAULT_SIZE, seed)
    with log.step("Reading the votes"):
        sample = by_kind(
            options,
            log,
            lambda kind: _own_sample(*kind.sample(options, draw)),
            lambda: _sample_votes(options, draw, log),
        )
    sample.lines.insert(
        0, f"Drew {draw.size:,} of {counted(draw.n_items, 'item')} at random."
    )
    sample.lines.extend(f"Warning: {text}" for text in log.texts)
    return sample
