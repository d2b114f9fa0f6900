"""Transcripts, translations and other written answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from markupsafe import Markup
from numpy.typing import NDArray

from .._stats import Interval
from ..aggregation import TextAggregator
from ..audit import audit_texts
from ..audit._marks import count_word_errors
from ..io import MarkFile
from ._base import Output
from ._labelling import Labelling
from ._marks import MarkKind
from ._measure import Measure
from ._sections._drawings import draw_texts
from ._sections._verdict import LossScale

_NO_WORDS = "-"  # in a sheet, where an empty cell is no answer


@dataclass(frozen=True)
class Text(MarkKind):
    """The loss of an item is its word error rate, capped at 1."""

    name, parts, nouns = "text", "words", ("text", "texts")
    measure = Measure(
        "word_error_rate",
        "text",
        graded_claim="{share} of a text's words are wrong, on average over the "
        "{answers}",
    )
    legend = "Orange words differ from the consensus, and struck ones were left out."
    tie_rule = "A tie goes to the workers who agree more with the others."
    how_to_audit = "Write each item's right text under 'gold', or a dash for no words"
    review_hint = " In the sheet they correct the text, or put an x under 'checked'."

    def answers_in(self, marks: pd.DataFrame) -> pd.Series:
        texts = marks.set_index("item")["text"].astype(object)
        return texts.mask(texts == _NO_WORDS, "")

    def marks_in(self, model: Any, answers: pd.Series) -> pd.DataFrame:
        return answers.rename_axis("item").reset_index(name="text")

    def answer_cells(
        self, file: MarkFile, units: pd.DataFrame, answers: pd.Series | None
    ) -> pd.DataFrame:
        if answers is None:
            return units.assign(gold=None)
        units = units.rename(columns={"text": "kept_text"})
        return units.assign(text=answers.replace("", _NO_WORDS).to_numpy())

    def fit(self, file: MarkFile, known: NDArray) -> TextAggregator:
        answers = self.by_item(file, known)
        gold = self.marks_in(None, answers) if len(answers) else None
        return TextAggregator().fit(file.marks, gold=gold)

    def can_learn(self, model: Any) -> bool:
        return bool(model.method_ == "vote")

    def method(self, model: Any) -> str:
        return str(model.method_)

    def remarks(self, file: MarkFile, model: Any) -> list[str]:
        remarks = []
        if n_blank := int((file.marks["text"] == "").sum()):
            remarks.append(f"Blank answers, read as votes for silence: {n_blank:,}.")
        if model.method_ == "medoid":
            remarks.append(
                "The answers differ widely, so each text is the most central."
            )
        return remarks

    def loss(self, model: Any, labels: NDArray, answers: NDArray) -> NDArray:
        n_errors, n_words = count_word_errors([*labels], [*answers])
        return (n_errors / n_words.clip(min=1)).clip(max=1)

    def loss_scale(self, model: Any) -> LossScale:
        return LossScale(
            "Words that are changed, missing or added count, up to 100% a text; case "
            "and punctuation do not.",
            {"rule": "without case or punctuation"},
        )

    def accuracy(
        self, model: Any, gold: pd.DataFrame, delta: float
    ) -> Mapping[str, Interval]:
        if not gold["text"].str.contains(r"\w").any():
            return {}
        rate = audit_texts(
            model.consensus_, gold, items=model.items_["item"], delta=delta
        )
        return {"word_error_rate": rate}

    def draw(self, file: MarkFile, model: Any, item: object) -> Markup:
        agreed = model.consensus_.set_index("item")["text"][item]
        return draw_texts(file.marks[file.marks["item"] == item], agreed)

    def export(self, labelling: Labelling, table: pd.DataFrame) -> Output:
        texts = self.delivered_marks(labelling)
        texts = texts.join(table.set_index("item")["n_workers"], on="item")
        return Output(self.with_item_columns(texts, table))
