"""Spans, boxes and text: how each is fitted, checked and shown."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from markupsafe import Markup

from ..._utils import arg
from ...aggregation import BoxAggregator, SpanAggregator, TextAggregator
from ...aggregation._marks import BOX, SPAN, Tokenizer
from ...audit import audit_boxes, audit_spans, audit_texts
from ...exceptions import InputError
from ...io import MarkFile
from .._base import StructuredKind
from .._options import Options
from ._base import Detector, MarkKind
from ._drawings import draw_boxes, draw_spans, draw_texts
from ._verdict import Measured


def _on(table: pd.DataFrame, item: object) -> pd.DataFrame:
    return table[table["item"] == item]


class _Located(MarkKind):
    """Marks that have a place in the item, and maybe a label."""

    options = MarkKind.options | {"aggregator", "seen", "drop_invalid", "merge_labels"}
    estimator: type[SpanAggregator | BoxAggregator]
    coordinates: tuple[str, ...]
    how_to_check = (
        "Give each item a row for each of its right marks or, if it has none, write "
        "'none' in place of a mark, and pass the file as --gold. An expert's export of "
        "these items from the labelling tool will do as well."
    )

    def fit(self, file: MarkFile, options: Options) -> tuple[Any, str]:
        chosen: Any = options.aggregator
        if chosen == "rating":
            raise InputError(f"{arg('aggregator', chosen)} is not for {self.name}.")
        chosen = self.aggregators[chosen]() if isinstance(chosen, str) else chosen
        fitted = self.estimator(chosen).fit(file.marks, seen=file.seen)
        names = {kind: name for name, kind in self.aggregators.items()}
        used = type(fitted.aggregator_)
        return fitted, names.get(used, used.__name__)

    def answer_columns(self, file: MarkFile) -> list[str]:
        return [name for name in (*self.coordinates, "label") if name in file.marks]


class Spans(_Located):
    """Stretches of a text, such as named entities."""

    name, nouns = "spans", ("span", "spans")
    estimator, coordinates = SpanAggregator, SPAN
    export_suffixes = (".json", ".jsonl")
    legend = "Blue spans are in the consensus, and orange ones differ from it."

    def labels(self, file: MarkFile, fitted: Any) -> pd.DataFrame:
        spans = fitted.consensus_
        if "text" not in file.item_data:
            return spans
        texts = file.item_data["text"].fillna("").to_dict()
        rows = zip(spans["item"], spans["start"], spans["end"], strict=True)
        return spans.assign(text=[texts[i][int(a) : int(b)] for i, a, b in rows])

    def measure(self, fitted: Any, gold: pd.DataFrame, delta: float) -> Measured:
        # Where workers seldom agree on both ends, an expert will not either.
        kept = fitted.candidates_.query("kept")
        match = "overlap" if 2 * kept["is_segment"].sum() > len(kept) else "exact"
        items = fitted.items_["item"]
        audit = audit_spans(
            fitted.consensus_, gold, match=match, items=items, delta=delta
        )
        rule = "by the length that overlaps" if match == "overlap" else "by exact spans"
        return Measured.of(audit, rule)

    def draw(self, file: MarkFile, fitted: Any, item: object) -> Markup:
        text = file.item_data.loc[item].get("text")
        candidates = _on(fitted.candidates_, item)
        focus = candidates.iloc[(candidates["score"] - 0.5).abs().argmin()]
        return draw_spans(
            _on(file.marks, item),
            _on(file.seen, item)["worker"].tolist(),
            _on(fitted.consensus_, item),
            text if isinstance(text, str) else None,
            focus["start"],
        )


class Boxes(_Located):
    """Rectangles in an image."""

    name, nouns = "boxes", ("box", "boxes")
    estimator, coordinates = BoxAggregator, BOX
    export_suffixes = (".json",)
    legend = (
        "Blue boxes are the consensus, and orange ones the workers'. They are drawn to "
        "scale, without the image; point at one for its worker."
    )

    def measure(self, fitted: Any, gold: pd.DataFrame, delta: float) -> Measured:
        items = fitted.items_["item"]
        audit = audit_boxes(fitted.consensus_, gold, items=items, delta=delta)
        return Measured.of(
            audit, "at an overlap of 50% or more of the area that two boxes cover"
        )

    def draw(self, file: MarkFile, fitted: Any, item: object) -> Markup:
        size = file.item_data.loc[item].reindex(["width", "height"]).to_numpy(float)
        return draw_boxes(_on(file.marks, item), _on(fitted.consensus_, item), size)


class Text(MarkKind):
    """Transcripts, translations and other written answers."""

    name, nouns = "text", ("text", "texts")
    legend = "Orange words differ from the consensus, and struck ones were left out."
    how_to_check = (
        "Write each item's right text in the column 'gold', or a dash if it has no "
        "words, and pass the file as --gold."
    )

    def fit(self, file: MarkFile, options: Options) -> tuple[Any, str]:
        fitted = TextAggregator().fit(file.marks)
        return fitted, fitted.method_

    def labels(self, file: MarkFile, fitted: Any) -> pd.DataFrame:
        return fitted.consensus_.assign(n_workers=fitted.items_["n_workers"])

    def measure(self, fitted: Any, gold: pd.DataFrame, delta: float) -> Measured:
        texts, items = fitted.consensus_, fitted.items_["item"]
        rate = audit_texts(texts, gold, items=items, delta=delta)
        pairs = texts.merge(gold, on="item")[["text_x", "text_y"]].to_numpy()
        encode = Tokenizer(pairs.ravel()).encode
        n_wrong = sum(encode(ours) != encode(right) for ours, right in pairs)
        return Measured(
            {"word_error_rate": rate}, "without case or punctuation", n_wrong
        )

    def draw(self, file: MarkFile, fitted: Any, item: object) -> Markup:
        agreed = _on(fitted.consensus_, item)["text"].iloc[0]
        return draw_texts(_on(file.marks, item), agreed)

    def answer_columns(self, file: MarkFile) -> list[str]:
        return ["gold"]


def mark_kinds(aggregators: Mapping[str, type]) -> list[StructuredKind]:
    """Return the three kinds, given the aggregators that the options may name."""
    detect = Detector()
    return [kind(detect, aggregators) for kind in (Spans, Boxes, Text)]
