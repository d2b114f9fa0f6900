"""What a classifier learned from, and how it did."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..._report import Block, Heading, Paragraph, Section
from ..._utils import counted, listed, percent


@dataclass(frozen=True)
class CrossValidation:
    """A classifier's mean scores on held-out votes."""

    n_folds: int
    agreement: float
    label_error_bound: float
    error_bound: float
    delta: float
    certified: bool = False
    assumptions: str = (
        "These are estimates, not guarantees: they rest on the workers not sharing the "
        "model's mistakes, and on the other items being like those with votes."
    )


@dataclass(frozen=True)
class Classifier(Section):
    """Its fields are keys of the summary."""

    columns: Mapping[str, list[str]]
    n_trained: int
    n_predicted: int
    n_refined: int | None
    cross_validation: CrossValidation | None

    def lines(self) -> Iterator[str]:
        for kind, names in self.columns.items():
            if names and kind != "unused":
                yield f"{kind.capitalize()} columns: {listed(names, 5)}."
        if (scores := self.cross_validation) is None:
            items = counted(self.n_predicted, "item")
            yield f"The saved model labelled {items} from their features."
            return
        yield (
            f"Trained on {counted(self.n_trained, 'item')}, and labelled "
            f"{self.n_predicted:,} more from their features."
        )
        if self.n_refined is not None:
            yield f"Labels from votes that the features changed: {self.n_refined:,}."
        yield (
            f"Agreement with held-out votes: {percent(scores.agreement)} (mean of "
            f"{scores.n_folds} folds)."
        )

    def json(self) -> Mapping[str, object]:
        return vars(self)

    def blocks(self) -> Iterator[Block]:
        yield Heading("The classifier")
        yield Paragraph(" ".join(self.lines()))
