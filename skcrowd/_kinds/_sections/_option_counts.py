"""How often each option of a multi-select was ticked and given."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from ..._report import Block, Column, Heading, Section, Table
from ..._utils import counted
from ..._votes import Votes
from ...io._label_table import tie_counts
from ._agreement import alpha_of
from ._shares import tally


@dataclass(frozen=True)
class OptionCount:
    """The votes that tick an option, the labels that have it, and the agreement."""

    option: str
    n_votes: int
    n_items: int
    krippendorff_alpha: float | None


@dataclass(frozen=True)
class OptionCounts(Section):
    """The options, the commonest first."""

    options: list[OptionCount]
    n_labels: int
    n_ties: int

    @classmethod
    def of(
        cls, votes: Mapping[str, Votes], n_items: Mapping[str, int], table: pd.DataFrame
    ) -> "OptionCounts":
        options = [
            OptionCount(
                name,
                int(own.votes_per_class[1]),
                n_items[name],
                alpha_of(own, "nominal"),
            )
            for name, own in votes.items()
        ]
        options.sort(key=lambda row: (-row.n_items, -row.n_votes))
        return cls(options, len(table), int(tie_counts(table).sum()))

    def lines(self) -> Iterator[str]:
        counts = {row.option: row.n_items for row in self.options if row.n_items}
        yield (
            f"Gave {counted(self.n_labels, 'label')}, each a set of options: "
            f"{tally(counts) or 'all are empty'}."
        )
        if self.n_ties:
            yield (
                f"Labels with a tied option: {self.n_ties:,}. It goes with the more "
                "reliable workers, or else as on most items."
            )

    def json(self) -> Mapping[str, object]:
        return {"options": self.options, "n_ties": self.n_ties}

    def blocks(self) -> Iterator[Block]:
        rows = self.options
        alphas = [row.krippendorff_alpha for row in rows]
        yield Heading("The options")
        columns = [
            Column("Option", [row.option for row in rows]),
            Column("In labels", [f"{row.n_items:,}" for row in rows], "number"),
            Column("Ticks", [f"{row.n_votes:,}" for row in rows], "number"),
        ]
        if any(alpha is not None for alpha in alphas):
            cells = ["" if alpha is None else f"{alpha:z.2f}" for alpha in alphas]
            columns.append(Column("Agreement (Krippendorff's alpha)", cells, "number"))
        yield Table(columns, "option")
