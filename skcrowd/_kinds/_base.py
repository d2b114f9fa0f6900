"""What the job's one loop asks of a kind of judgement.

A kind is a frozen dataclass whose fields are the options that only it heeds. A *unit*
is what gets one answer: an item, or a pair on a prompt. Arrays of answers have an
entry for each unit, which is None where the answer is unknown.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._report import Section
from .._utils import as_list
from ..io._ids import unit_ids
from ..io._item_tables import Gold
from ..io._sheets import UNSURE
from ._labelling import Labelling
from ._measure import Measure
from ._options import Options
from ._sections._input import Input
from ._sections._verdict import Guess, LossScale

# Writers of other formats than tables, by the file's suffix.
Exports = Mapping[str, Callable[[Path], None]]


@dataclass(frozen=True)
class Sheet:
    """A table for people to fill in, and what a workbook offers in one column."""

    table: pd.DataFrame
    column: str
    choices: Sequence[object] = ()
    exports: Exports = field(default_factory=dict)

    def offering(self, options: Options) -> "Sheet":
        """Add any new classes to the choices, and a way to give no answer."""
        if not self.choices:
            return self
        choices = dict.fromkeys([*self.choices, *as_list(options.new_class)])
        taken = {str(choice).casefold() for choice in choices}
        free = [word for word in (UNSURE, "?", "cannot tell") if word not in taken]
        return replace(self, choices=[*choices, *free[:1]])


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a kind has to say of a run, beside the verdict."""

    subject: str  # what was delivered, such as "400 labels"
    guess: Guess  # serves as the verdict if there is no random sample
    loss_scale: LossScale = field(default_factory=LossScale)
    input: Input
    opening: Sequence[Section] = ()  # a `Lead` and its details, before the verdict
    on_labels: Sequence[Section] = ()
    closing: Sequence[Section] = ()
    workers: pd.DataFrame | None = None  # with a column "worker"
    # What a saved model keeps of the workers, indexed by worker.
    worker_record: pd.DataFrame | None = None
    # Written as the labels in place of the units' answers, such as a leaderboard.
    summary_table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Output:
    """The units' answers as they are written."""

    labels: Any  # a data frame, or the data frames of a cluster's partitions
    exports: Exports = field(default_factory=dict)


@dataclass(frozen=True)
class Kind(ABC):
    """What the workers were asked for. `file` is what the reader found of it."""

    name: ClassVar[str]
    measure: ClassVar[Measure]
    keys: ClassVar[tuple[str, ...]] = ("item",)  # the columns that name a unit
    fit_keeps_answers: ClassVar[bool] = True  # whether it labels known items as known
    export_suffixes: ClassVar[tuple[str, ...]] = ()  # of labels, beside tables
    sheet_suffixes: ClassVar[tuple[str, ...]] = ()  # of review sheets, beside tables
    # How to fill in the audit sheet, and where a review sheet takes its answers.
    how_to_audit: ClassVar[str] = "Fill in the column 'gold' on every row"
    how_to_review: ClassVar[str] = "they go in the column 'known'"
    how_to_show: ClassVar[str] = ""  # the items' text, in a sheet that has none
    review_hint: ClassVar[str] = ""  # follows the advice to have a sheet filled in

    @abstractmethod
    def units(self, file: Any) -> pd.DataFrame:
        """Return a row for each unit: its keys, and the text that sheets show."""

    @abstractmethod
    def judgement_hashes(self, file: Any) -> tuple[NDArray, NDArray]:
        """Return each judgement's row in `units`, and a hash of who gave what."""

    @abstractmethod
    def fit(self, file: Any, known: NDArray) -> Any:
        """Return a model, which has learned from the known answers too."""

    @abstractmethod
    def predict(self, model: Any, file: Any) -> pd.DataFrame:
        """Return a row for each unit, with its answer as ``label``, and ``source``."""

    def risk(self, table: pd.DataFrame) -> NDArray:
        """Return a number for each row of `predict` that rises with its likely loss."""
        return -table["confidence"].to_numpy()

    def loss(self, model: Any, labels: NDArray, answers: NDArray) -> NDArray:
        """Return the loss of each label against its right answer, from 0 to 1."""
        return np.not_equal(labels, answers)

    @abstractmethod
    def disputed(self, file: Any, table: pd.DataFrame) -> NDArray:
        """Mark the units to review if the user has set no goal."""

    @abstractmethod
    def to_sheet(
        self, file: Any, units: pd.DataFrame, table: pd.DataFrame | None
    ) -> Sheet:
        """Lay out some rows of `units`, with their labels or, for an audit, without."""

    @abstractmethod
    def from_sheet(
        self, sheet: Any, files: Mapping[str, Any], role: str, options: Options
    ) -> Mapping[str, Gold]:
        """Return each question's right answers; `role` is the option that gave them."""

    @abstractmethod
    def describe(self, labelling: Labelling) -> Findings:
        """Return the sections on the labels and the workers."""

    @abstractmethod
    def export(self, labelling: Labelling, table: pd.DataFrame) -> Output:
        """Turn the delivered rows of `predict` into what is written."""

    def n_units(self, file: Any) -> int:
        """Count the rows of `units`."""
        return len(self.units(file))

    def unit_ids(self, file: Any) -> pd.Series:
        """Return each unit's id as text."""
        return unit_ids(self.units(file).filter(self.keys))

    def can_learn(self, model: Any) -> bool:
        """Tell whether known answers can change such a model's labels."""
        return True

    def controls(self, file: Any, options: Options) -> NDArray | None:
        """Return the known answers that came with the judgements."""
        return None

    def with_known_labels(self, file: Any, gold: Gold, options: Options) -> Gold:
        """Leave blank the answers that are no label, if `from_sheet` let any in."""
        return gold

    def uncertainty(self, table: pd.DataFrame) -> NDArray:
        """Return the number by which units are listed, the highest first."""
        return self.risk(table)

    def least_confident(self, table: pd.DataFrame) -> NDArray:
        """Return the rows, from the most doubtful label to the least."""
        return np.argsort(-self.uncertainty(table), kind="stable")

    def vote_value(self, run: Labelling) -> NDArray:
        """Return a number for each unit that rises with the worth of another vote."""
        return self.uncertainty(run.refitted)

    def answers_of(self, file: Any, values: list[Any]) -> NDArray:
        """Return answers that JSON has held, in the terms of a file."""
        return np.fromiter(values, object, len(values))

    def dissent(self, file: Any, labels: NDArray, tolerance: float) -> NDArray:
        """Spell what the judgements say where it differs from labels, and else None."""
        model = self.fit(file, np.full(len(labels), None, object))
        own = self.predict(model, file)["label"].to_numpy(object)
        differs = self.loss(model, labels, own) > tolerance
        return np.where(differs, [*map(str, own)], np.array(None))

    @abstractmethod
    def worker_figure(self, workers: pd.DataFrame) -> pd.Series:
        """Return the figure by which to follow the rows of a table of workers."""

    def exports(self, labels: pd.DataFrame, file: Any) -> Exports:
        """Return the writers of `export_suffixes`."""
        return {}

    def with_answers(
        self, model: Any, table: pd.DataFrame, answers: NDArray, source: str
    ) -> pd.DataFrame:
        """Replace the labels of the units whose answer is given."""
        given = pd.notna(answers)
        if not given.any():
            return table
        labels = np.where(given, answers, table["label"].to_numpy(object))
        column = pd.Series(labels, table.index).infer_objects()
        if table["label"].dtype.kind == "i" and column.dtype.kind == "f":
            column = column.astype(int) if (column % 1 == 0).all() else column
        sources = np.where(given, source, table["source"].to_numpy(object))
        table = table.assign(label=column, source=sources)
        return self.mark_certain(model, table, given)

    def mark_certain(
        self, model: Any, table: pd.DataFrame, rows: NDArray
    ) -> pd.DataFrame:
        """Make the other columns agree with labels that were given in these rows."""
        return table
