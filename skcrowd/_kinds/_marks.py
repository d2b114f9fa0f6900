"""What spans, boxes and text share: an answer is all that a worker gave on an item."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from markupsafe import Markup
from numpy.typing import NDArray

from .._stats import Interval
from .._utils import as_list, counted, percent
from ..io import MarkFile
from ..io._cells import as_text
from ..io._ids import text_hashes, unit_ids
from ..io._item_tables import Gold
from ..io._mark_sheets import read_mark_answers
from ..io._sheets import CHECKED, FINGERPRINT, fingerprints
from ._base import Findings, Kind, Sheet
from ._labelling import Labelling
from ._options import Options
from ._sections._input import Input
from ._sections._marks import (
    FAULTS,
    ByLabel,
    Disputes,
    MarkAccuracy,
    MarkWorkers,
    judge_workers,
)
from ._sections._shares import tally
from ._sections._verdict import Guess, LossScale


@dataclass(frozen=True)
class MarkKind(Kind):
    """What workers marked in an item, or wrote about it."""

    nouns: ClassVar[tuple[str, str]]  # for one mark, and for several
    parts: ClassVar[str]  # in which the workers agree or differ
    legend: ClassVar[str]  # of the drawings
    tie_rule: ClassVar[str]  # what is delivered in a tie

    fit_keeps_answers = False
    how_to_review = "correct what is wrong, or put an x under 'checked'"

    @abstractmethod
    def answers_in(self, marks: pd.DataFrame) -> pd.Series:
        """Turn a table with a row for each mark into an answer for each item."""

    @abstractmethod
    def marks_in(self, model: Any, answers: pd.Series) -> pd.DataFrame:
        """Undo `answers_in`. An item with no marks gets a row with no coordinates."""

    @abstractmethod
    def answer_cells(
        self, file: MarkFile, units: pd.DataFrame, answers: pd.Series | None
    ) -> pd.DataFrame:
        """Add the columns that experts fill in: with these answers, or else empty."""

    @abstractmethod
    def method(self, model: Any) -> str:
        """Name how the consensus was found."""

    @abstractmethod
    def loss_scale(self, model: Any) -> LossScale:
        """Say in words how an item's loss is counted."""

    @abstractmethod
    def accuracy(
        self, model: Any, gold: pd.DataFrame, delta: float
    ) -> Mapping[str, Interval]:
        """Measure the consensus as a whole against the marks of a sample."""

    def accuracy_by_label(
        self, model: Any, gold: pd.DataFrame, delta: float
    ) -> ByLabel:
        """Measure the same for each label, if marks have any."""
        return {}

    @abstractmethod
    def draw(self, file: MarkFile, model: Any, item: object) -> Markup:
        """Show how the workers differ on an item."""

    def count(self, n: int) -> str:
        """Return "1 box" or "2,000 boxes"."""
        return f"{n:,} {self.nouns[n != 1]}"

    def units(self, file: MarkFile) -> pd.DataFrame:
        # An item that nobody saw must not go out as one with nothing in it.
        items = file.item_data.loc[file.seen["item"].unique()]
        return items.filter(["source", "text"]).reset_index()

    def judgement_hashes(self, file: MarkFile) -> tuple[NDArray, NDArray]:
        rows = pd.Index(file.seen["item"].unique()).get_indexer(file.marks["item"])
        return rows, text_hashes(unit_ids(file.marks.drop(columns="item")))

    def by_item(self, file: MarkFile, answers: NDArray) -> pd.Series:
        """Return the answers that are given, indexed by item."""
        return pd.Series(answers, file.seen["item"].unique(), object).dropna()

    def _item_answers(self, file: MarkFile, marks: pd.DataFrame) -> NDArray:
        """Return each item's answer in these marks, or None."""
        answers = self.answers_in(marks).reindex(file.seen["item"].unique())
        return np.where(answers.notna(), answers, np.array(None))

    def predict(self, model: Any, file: MarkFile) -> pd.DataFrame:
        items = model.items_.set_index("item").loc[file.seen["item"].unique()]
        listed = items.index.to_frame(index=False, name="item")
        answers = self.answers_in(listed.merge(model.consensus_, how="left"))
        # An item's disagreement is a mean over its workers, of whom one agrees with a
        # consensus by making it. The crowd's mean stands in for that one.
        n_others = items["n_workers"] - 1
        usual = items["disagreement"][n_others > 0].mean() if n_others.any() else 0
        risk = items["disagreement"] + usual / items["n_workers"]
        table = items.assign(label=answers, risk=risk, source="votes")
        return table.rename_axis("item").reset_index()

    def risk(self, table: pd.DataFrame) -> NDArray:
        return table["risk"].to_numpy()

    def disputed(self, file: MarkFile, table: pd.DataFrame) -> NDArray:
        return table["disagreement"].to_numpy() > 0

    def to_sheet(
        self, file: MarkFile, units: pd.DataFrame, table: pd.DataFrame | None
    ) -> Sheet:
        answers = None if table is None else table.set_index("item")["label"]
        sheet = self.answer_cells(file, units, answers)
        if table is not None:
            sheet = sheet.assign(**{CHECKED: None, FINGERPRINT: fingerprints(sheet)})
        labels = sorted(set(file.marks.get("label", ())) - {"none"})
        return Sheet(sheet, "label", [*labels, "none"] if labels else [])

    def from_sheet(
        self, sheet: Any, files: Mapping[str, Any], role: str, options: Options
    ) -> Mapping[str, Gold]:
        ((name, file),) = files.items()
        new = [*map(as_text, as_list(options.new_class))]
        marks, blank, unusable = read_mark_answers(sheet, file, role, options, new)
        items = pd.Index(file.seen["item"].unique())
        labels = self._item_answers(file, marks)
        ids = enumerate(map(as_text, items.tolist()))
        by_row = {row: unusable[item] for row, item in ids if item in unusable}
        return {name: Gold(labels, items.isin(blank)).without(by_row)}

    def controls(self, file: MarkFile, options: Options) -> NDArray | None:
        if file.gold is None or file.gold.empty:
            return None
        return self._item_answers(file, file.gold)

    def worker_figure(self, workers: pd.DataFrame) -> pd.Series:
        return workers.filter([*FAULTS]).sum(axis=1).rename("faults")

    def _guess(self, file: MarkFile, table: pd.DataFrame) -> Guess:
        # Items that nobody marked would all count as full agreement.
        is_marked = table["item"].isin(file.marks["item"])
        compared = table["disagreement"][is_marked & (table["n_workers"] > 1)]
        item = "item" if is_marked.all() else "marked item"
        if compared.empty:
            return Guess(
                f"No {item} has a second worker, so nothing shows the error.", ""
            )
        return Guess(
            f"On the average {item}, the workers' {self.parts} agree "
            f"{percent(1 - compared.mean())} with the consensus.",
            "That is not its accuracy: mistakes that they share do not show.",
        )

    def remarks(self, file: MarkFile, model: Any) -> list[str]:
        """Return the kind's own sentences on what was read."""
        return []

    def _input(self, run: Labelling, given: pd.DataFrame) -> Input:
        file, n_workers = run.question.file, len(run.model.workers_)
        labels = given["label"].value_counts().to_dict() if "label" in given else {}
        counts = f": {tally(labels)}" if labels else ""
        remarks = [
            f"Gave {self.count(len(given))}{counts}.",
            *self.remarks(file, run.model),
        ]
        if n_ties := int(given["tie"].sum()):
            remarks.append(f"Ties: {n_ties:,}, marked under 'tie'. {self.tie_rule}")
        if n_unmarked := run.n_labels - file.marks["item"].nunique():
            remarks.append(
                f"Nobody marked {n_unmarked:,} of the {run.n_labels:,} items. Such "
                f"items go out with no {self.name}, and do not count towards agreement."
            )
        if n_unseen := len(file.item_data) - run.n_labels:
            remarks.append(
                f"Left out, as no worker did them: {counted(n_unseen, 'item')}."
            )
        return Input(
            run,
            f"{self.count(len(file.marks))} by {counted(n_workers, 'worker')} on "
            f"{counted(run.n_labels, 'item')}",
            self.method(run.model),
            keys={
                "n_marks": len(file.marks),
                "n_items": run.n_labels,
                "n_items_without_votes": n_unseen,
                "n_items_unmarked": n_unmarked,
                "n_workers": n_workers,
                "n_labels": len(given),
                "label_counts": labels,
                "n_ties": n_ties,
            },
            question=file.question,
            remarks=remarks,
        )

    def delivered_marks(self, run: Labelling) -> pd.DataFrame:
        """Return the consensus, with the marks of the checked items in its place."""
        marks, table = run.model.consensus_.assign(tie=run.model.ties_), run.delivered
        marks = marks[marks["item"].isin(table["item"])]
        is_given = table["source"] != "votes"
        if is_given.any():
            answers = table[is_given].set_index("item")["label"]
            given = self.marks_in(run.model, answers).dropna()
            given = given.assign(score=1.0, tie=False)
            parts = [marks[~marks["item"].isin(answers.index)], given]
            marks = pd.concat([part for part in parts if len(part)] or parts[:1])
            marks = marks.sort_values("item", kind="stable", ignore_index=True)
        return marks

    def with_item_columns(
        self, marks: pd.DataFrame, table: pd.DataFrame
    ) -> pd.DataFrame:
        """Add to each mark its item's ``source`` and ``review``, if there are any."""
        return marks.join(
            table.set_index("item").filter(["source", "review"]), on="item"
        )

    def describe(self, labelling: Labelling) -> Findings:
        run, file, model = labelling, labelling.question.file, labelling.model
        given, delta = self.delivered_marks(run), run.options.delta
        tested = self.by_item(
            file, np.where(run.tested, run.question.gold, np.array(None))
        )
        measures, by_label = {}, {}
        if len(tested):
            gold = self.marks_in(model, tested)
            measures = dict(self.accuracy(model, gold, delta))
            by_label = self.accuracy_by_label(model, gold, delta)
        is_random = run.is_random and not run.question.sample.blank.any()
        disputed = self.units(file).join(run.refitted[["n_workers", "disagreement"]])
        disputed = disputed[disputed["disagreement"] > 0].sort_values(
            ["disagreement", "n_workers"], ascending=False, ignore_index=True
        )
        judged = model
        if len(model.items_) > run.n_labels:  # Earlier items would mask a decline.
            judged = self.fit(file, run.question.answers_for_fit())
        workers = judge_workers(judged.workers_, delta)
        subject = self.count(len(given))
        if self.parts != "words":
            subject += f" on {counted(run.n_labels, 'item')}"
        return Findings(
            subject=subject,
            guess=self._guess(file, run.refitted),
            loss_scale=self.loss_scale(model),
            input=self._input(run, given),
            on_labels=[MarkAccuracy(measures, is_random, delta, by_label)],
            closing=[
                MarkWorkers(
                    workers,
                    can_exclude=run.options.gold is None,
                    has_overlap=bool((run.refitted["n_workers"] > 1).any()),
                ),
                Disputes(disputed, partial(self.draw, file, model), self.legend),
            ],
            workers=workers,
        )
