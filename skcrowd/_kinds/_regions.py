"""Spans and boxes: marks that have a place in the item, and maybe a label."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from markupsafe import Markup
from numpy.typing import NDArray

from .._stats import Interval
from ..aggregation import BoxAggregator, SpanAggregator
from ..aggregation._marks import BOX, SPAN
from ..audit import MarkAudit, audit_boxes, audit_spans
from ..audit._marks import box_losses, span_losses
from ..io import MarkFile, write_marks
from ..io._label_studio_tasks import write_tasks
from ..io._marks._write import WRITERS
from ._aggregators import aggregator_name, aggregator_of_classes
from ._base import Exports, Output, Sheet
from ._labelling import Labelling
from ._marks import MarkKind
from ._measure import Measure
from ._sections._drawings import draw_boxes, draw_spans
from ._sections._marks import ByLabel
from ._sections._verdict import LossScale

# Of a box's corners in a sheet. It is far finer than a pixel, or a share of an image.
_DECIMALS = 6


class MarkSet(frozenset[tuple[Any, ...]]):
    """All the marks of one item, each as its coordinates and any label."""

    def __str__(self) -> str:
        return "; ".join(" ".join(map(str, mark)) for mark in sorted(self)) or "none"


def _on(table: pd.DataFrame, item: object) -> pd.DataFrame:
    return table[table["item"] == item]


def _measures(audit: MarkAudit) -> dict[str, Interval]:
    return {"precision": audit.precision, "recall": audit.recall, "f1": audit.f1}


def _measure(name: str) -> Measure:
    claim = f"{{share}} of an item's {name} are wrong or missing, on average over "
    return Measure("one_minus_f1", "item", graded_claim=claim + "the {answers}")


@dataclass(frozen=True)
class _Regions(MarkKind):
    """The loss of an item is 1 less the F1 of its marks."""

    aggregator: Any = None

    estimator: ClassVar[type[SpanAggregator | BoxAggregator]]
    coordinates: ClassVar[tuple[str, ...]]
    sheet_suffixes = (".json",)
    how_to_audit = (
        "Give each item a row for each of its right marks, or 'none' in place of a "
        "mark (an expert's export of these items from the labelling tool will do too)"
    )
    review_hint = (
        " In the sheet they change, add and delete rows, and put an x under 'checked' "
        "where an item is right as it stands. For Label Studio, end its name in .json."
    )

    @abstractmethod
    def rule(self, model: Any) -> str:
        """Say when a mark counts as right."""

    def loss_scale(self, model: Any) -> LossScale:
        rule = self.rule(model)
        return LossScale(f"An item's error is 1 less its F1, {rule}.", {"rule": rule})

    def _columns(self, marks: pd.DataFrame) -> list[str]:
        return [name for name in (*self.coordinates, "label") if name in marks]

    def answers_in(self, marks: pd.DataFrame) -> pd.Series:
        found: dict[object, list[tuple]] = {item: [] for item in marks["item"].tolist()}
        marks = marks.dropna(subset=list(self.coordinates))
        rows = marks[self._columns(marks)].itertuples(index=False, name=None)
        for item, mark in zip(marks["item"].tolist(), rows, strict=True):
            found[item].append(mark)
        answers = np.fromiter(map(MarkSet, found.values()), object, len(found))
        return pd.Series(answers, list(found))

    def _table(self, like: pd.DataFrame, answers: pd.Series) -> pd.DataFrame:
        """Return a row for each mark, in the columns of the marks `like`."""
        names = self._columns(like)
        rows = [
            (item, *mark)
            for item, marks in answers.items()
            for mark in sorted(marks) or [(np.nan,) * len(names)]
        ]
        table = pd.DataFrame(rows, columns=["item", *names])
        return table.astype(dict.fromkeys(self.coordinates, float))

    def marks_in(self, model: Any, answers: pd.Series) -> pd.DataFrame:
        return self._table(model.consensus_, answers)

    def delivered_marks(self, run: Labelling) -> pd.DataFrame:
        marks = super().delivered_marks(run)
        are_whole = (marks[list(self.coordinates)] % 1 == 0).all(axis=None)
        types = run.model.consensus_.dtypes[list(self.coordinates)].to_dict()
        return marks.astype(types) if are_whole else marks

    def fit(self, file: MarkFile, known: NDArray) -> Any:
        answers = self.by_item(file, known)
        gold = self._table(file.marks, answers) if len(answers) else None
        estimator = self.estimator(aggregator_of_classes(self.aggregator, self.name))
        return estimator.fit(file.marks, seen=file.seen, gold=gold)

    def _tables(self, model: Any, *answers: NDArray) -> list[pd.DataFrame]:
        return [self.marks_in(model, pd.Series(each)) for each in answers]

    @abstractmethod
    def audit_marks(
        self, model: Any, marks: pd.DataFrame, gold: pd.DataFrame, delta: float
    ) -> MarkAudit:
        """Measure some of the consensus against the gold's items."""

    def accuracy(
        self, model: Any, gold: pd.DataFrame, delta: float
    ) -> Mapping[str, Interval]:
        return _measures(self.audit_marks(model, model.consensus_, gold, delta))

    def accuracy_by_label(
        self, model: Any, gold: pd.DataFrame, delta: float
    ) -> ByLabel:
        marks = model.consensus_[model.consensus_["item"].isin(gold["item"])]
        items, found = gold[["item"]].drop_duplicates(), {}
        for label in sorted({*marks.get("label", ()), *gold.dropna().get("label", ())}):
            own, right = (table[table["label"] == label] for table in (marks, gold))
            audit = self.audit_marks(model, own, items.merge(right, how="left"), delta)
            found[label] = len(right), _measures(audit)
        return found

    def method(self, model: Any) -> str:
        return aggregator_name(model.aggregator_)

    def remarks(self, file: MarkFile, model: Any) -> list[str]:
        n_marking = len(file.marks.drop_duplicates(["item", "worker"]))
        if file.format != "long" or n_marking < len(file.seen):
            return []
        return [
            "Workers count only on items that they marked. If some marked nothing, "
            "list who saw what with --seen."
        ]

    def quoted(self, file: MarkFile, marks: pd.DataFrame) -> list[str | None] | None:
        """Return the words that each mark covers, if the items have any."""
        return None

    def answer_cells(
        self, file: MarkFile, units: pd.DataFrame, answers: pd.Series | None
    ) -> pd.DataFrame:
        names = self._columns(file.marks)
        if answers is None:
            sheet = units.assign(**dict.fromkeys(names))
        else:
            marks = self._table(file.marks, answers)
            sheet = units.merge(marks, on="item")
        words = self.quoted(file, sheet)
        if answers is not None:
            for name in self.coordinates:
                numbers = sheet[name].round(_DECIMALS).convert_dtypes()
                sheet[name] = numbers.astype(object).where(numbers.notna(), None)
            sheet[names[0]] = sheet[names[0]].where(sheet[names[0]].notna(), "none")
            if "text" in sheet:  # An item's text may be long, so it stands once.
                sheet["text"] = sheet["text"].mask(sheet["item"].duplicated())
        if words is not None:
            place = sheet.columns.get_loc(self.coordinates[-1]) + 1
            sheet.insert(place, "words", words)
        return sheet

    def to_sheet(
        self, file: MarkFile, units: pd.DataFrame, table: pd.DataFrame | None
    ) -> Sheet:
        sheet = super().to_sheet(file, units, table)
        if table is None:
            return sheet
        by_item = table.set_index("item")
        marks = self._table(file.marks, by_item["label"]).dropna()
        marks["score"] = marks["item"].map(1 - by_item["disagreement"])
        item_data = file.item_data.loc[by_item.index]
        tasks = partial(write_tasks, marks, item_data, question=file.question)
        return replace(sheet, exports=dict.fromkeys(self.sheet_suffixes, tasks))

    def answers_of(self, file: MarkFile, values: list[Any]) -> NDArray:
        return super().answers_of(file, [MarkSet(map(tuple, each)) for each in values])

    def exports(self, labels: pd.DataFrame, file: MarkFile) -> Exports:
        items = file.item_data.loc[file.seen["item"].unique()]
        write = partial(write_marks, labels, item_data=items)
        return dict.fromkeys(self.export_suffixes, write)

    def export(self, labelling: Labelling, table: pd.DataFrame) -> Output:
        file = labelling.question.file
        marks = self.delivered_marks(labelling)
        words = self.quoted(file, marks)
        labels = marks if words is None else marks.assign(text=words)
        return Output(self.with_item_columns(labels, table), self.exports(marks, file))


def _match(model: SpanAggregator) -> str:
    """Count by overlap where workers seldom agree on both ends, as an expert won't."""
    kept = model.candidates_.query("kept")
    return "overlap" if 2 * kept["is_segment"].sum() > len(kept) else "exact"


@dataclass(frozen=True)
class Spans(_Regions):
    """Stretches of a text, such as named entities."""

    name, parts, nouns = "spans", "spans", ("span", "spans")
    measure = _measure("spans")
    estimator, coordinates = SpanAggregator, SPAN
    export_suffixes = tuple(WRITERS[SPAN])
    tie_rule = "A tied span is kept, with the commoner label and the longer extent."
    legend = "Blue spans are in the consensus, and orange ones differ from it."

    def quoted(self, file: MarkFile, marks: pd.DataFrame) -> list[str | None] | None:
        if "text" not in file.item_data:
            return None
        texts = file.item_data["text"].fillna("").to_dict()
        rows = zip(marks["item"], marks["start"], marks["end"], strict=True)
        return [None if pd.isna(a) else texts[i][int(a) : int(b)] for i, a, b in rows]

    def loss(self, model: Any, labels: NDArray, answers: NDArray) -> NDArray:
        spans, gold = self._tables(model, labels, answers)
        return span_losses(spans, gold, _match(model))

    def rule(self, model: Any) -> str:
        is_exact = _match(model) == "exact"
        return "by exact spans" if is_exact else "by the length that overlaps"

    def audit_marks(
        self, model: Any, marks: pd.DataFrame, gold: pd.DataFrame, delta: float
    ) -> MarkAudit:
        items = model.items_["item"]
        return audit_spans(marks, gold, match=_match(model), items=items, delta=delta)

    def draw(self, file: MarkFile, model: Any, item: object) -> Markup:
        text = file.item_data.loc[item].get("text")
        candidates = _on(model.candidates_, item)
        focus = candidates.iloc[(candidates["score"] - 0.5).abs().argmin()]
        return draw_spans(
            _on(file.marks, item),
            _on(file.seen, item)["worker"].tolist(),
            _on(model.consensus_, item),
            text if isinstance(text, str) else None,
            focus["start"],
        )


@dataclass(frozen=True)
class Boxes(_Regions):
    """Rectangles in an image."""

    name, parts, nouns = "boxes", "boxes", ("box", "boxes")
    measure = _measure("boxes")
    estimator, coordinates = BoxAggregator, BOX
    export_suffixes = tuple(WRITERS[BOX])
    tie_rule = "A tied box is kept, with the commoner label."
    legend = (
        "Blue boxes are the consensus, and orange ones the workers'. They are drawn to "
        "scale, without the image; point at one for its worker."
    )

    def loss(self, model: Any, labels: NDArray, answers: NDArray) -> NDArray:
        return box_losses(*self._tables(model, labels, answers))

    def rule(self, model: Any) -> str:
        return "at an overlap of 50% or more of the area that two boxes cover"

    def audit_marks(
        self, model: Any, marks: pd.DataFrame, gold: pd.DataFrame, delta: float
    ) -> MarkAudit:
        return audit_boxes(marks, gold, items=model.items_["item"], delta=delta)

    def draw(self, file: MarkFile, model: Any, item: object) -> Markup:
        size = file.item_data.loc[item].reindex(["width", "height"]).to_numpy(float)
        return draw_boxes(_on(file.marks, item), _on(model.consensus_, item), size)
