"""The accuracy of marks, who misses or invents things, and the most disputed items."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..._report import Block, Column, Folded, Heading, Html, Paragraph, Section, Table
from ..._stats import Interval
from ..._utils import confidence_level, counted, excerpt, listed, quoted, shortened
from ...diagnostics._flags import flag_faults
from ._doubtful import HOW_TO_EXCLUDE, WORKERS_NAMED, WORKERS_TABLED, doubtful_lines

# Each rate of a worker's: its title, and the words for a high one of marks and of text.
FAULTS = {
    "missed": (
        "Missed",
        "misses {:.0%} of the marks",
        "leaves out {:.0%} of the words",
    ),
    "invented": ("Invented", "invents {:.0%} of their marks", "adds {:.0%} more words"),
    "mislabelled": ("Other label", "gives {:.0%} another label", ""),
    "changed": ("Changed", "", "changes {:.0%} of the words"),
}
_ITEMS_OPEN, _ITEMS_DRAWN = 4, 20

# For each label, the number of right marks in the sample, and the measures.
ByLabel = dict[str, tuple[int, dict[str, Interval]]]


def judge_workers(workers: pd.DataFrame, delta: float) -> pd.DataFrame:
    """Add the reason to doubt each worker, and put the doubtful and the weak first."""
    faults = [name for name in FAULTS if name in workers]
    rates = workers[faults].to_numpy()
    is_high, typical = flag_faults(rates, workers["n_items"].to_numpy(), delta)
    reasons: list[list[str]] = [[] for _ in rates]
    for row, fault in np.argwhere(is_high):
        words = FAULTS[faults[fault]][1 + ("changed" in faults)]
        reasons[row].append(
            f"{words.format(rates[row, fault])} (typical {typical[fault]:.0%})"
        )
    table = workers.assign(reason=["; ".join(each) for each in reasons])
    order = np.lexsort([-table[faults].sum(axis=1), table["reason"] == ""])
    return table.iloc[order].reset_index(drop=True)


def _figure(name: str, found: Interval) -> str:
    # The other measures are the verdict's, and only it bounds them.
    has_limits = name in ("precision", "recall") and found.lower < found.upper
    shown = found if has_limits else found.estimate
    return "unknown" if np.isnan(found.estimate) else f"{shown:.1%}"


@dataclass(frozen=True)
class MarkAccuracy(Section):
    """The consensus against the sample, over all its marks or words together."""

    measures: Mapping[str, Interval]
    is_random: bool  # and filled in, so that the intervals mean something
    delta: float
    by_label: ByLabel

    def _shown(self, measures: Mapping[str, Interval]) -> dict[str, Interval]:
        return {
            name: found if self.is_random else Interval.point(found.estimate)
            for name, found in measures.items()
        }

    def lines(self) -> Iterator[str]:
        figures = [
            f"{'F1' if name == 'f1' else name.replace('_', ' ')} {_figure(name, found)}"
            for name, found in self._shown(self.measures).items()
        ]
        if figures:
            basis = "on the checked items alone"
            if self.is_random and "precision" in self.measures:
                basis = f"approximate {confidence_level(self.delta)} intervals"
            yield f"Before any correction: {', '.join(figures)} ({basis})."

    def json(self) -> Mapping[str, object]:
        labels = [
            {"label": label, "n_gold": n, **self._shown(measures)}
            for label, (n, measures) in self.by_label.items()
        ]
        return {"audit": self._shown(self.measures) or None, "audit_by_label": labels}

    def blocks(self) -> Iterator[Block]:
        for line in self.lines():
            yield Heading("The consensus against the gold")
            yield Paragraph(
                f"{line} Here every mark or word weighs the same; in the verdict, "
                "every item does."
            )
        if rows := [self._shown(measures) for _, measures in self.by_label.values()]:
            counts = [f"{n:,}" for n, _ in self.by_label.values()]
            columns = [
                Column("Label", [*self.by_label]),
                Column("In the gold", counts, "number"),
            ]
            for name in ("precision", "recall"):
                figures = [_figure(name, row[name]) for row in rows]
                columns.append(Column(name.capitalize(), figures, "number"))
            yield Table(columns, "label", len(rows))


@dataclass(frozen=True)
class MarkWorkers(Section):
    """The doubtful workers, and on the page all of them."""

    table: pd.DataFrame
    can_exclude: bool
    has_overlap: bool  # whether any item has two workers to compare

    @property
    def _flagged(self) -> pd.DataFrame:
        return self.table[self.table["reason"] != ""]

    def lines(self) -> Iterator[str]:
        named = (
            f"{quoted(row.worker)}, on {counted(row.n_items, 'item')}, {row.reason}"
            for row in self._flagged.head(WORKERS_NAMED).itertuples()
        )
        if self.has_overlap:
            yield from doubtful_lines(len(self._flagged), named)

    def json(self) -> Mapping[str, object]:
        return {"doubtful_workers": self._flagged.to_dict("records")}

    def steps(self) -> Iterator[str]:
        if self.can_exclude and len(self._flagged):
            yield HOW_TO_EXCLUDE

    def blocks(self) -> Iterator[Block]:
        if not self.has_overlap:
            return
        table = self.table.head(WORKERS_TABLED)
        lead = "No worker stands out as doubtful."
        if n_flagged := len(self._flagged):
            lead = f"{counted(n_flagged, 'doubtful worker')}, listed first."
        yield Heading("Who misses things, and who invents them?")
        yield Paragraph(
            "The shares are against the consensus, which may be the one in the wrong: "
            "read the answers before you reject any.",
            lead,
        )
        rates = [
            Column(title, [f"{x:.0%}" if x == x else "" for x in table[name]], "number")
            for name, (title, *_) in FAULTS.items()
            if name in table and table[name].any()
        ]
        columns = [
            Column("Worker", table["worker"].tolist()),
            Column("Doubt", table["reason"].tolist(), "warning"),
            Column("Items", [f"{n:,}" for n in table["n_items"]], "number"),
        ]
        yield Table(columns + rates, "worker", len(self.table))


@dataclass(frozen=True)
class Disputes(Section):
    """The items on which the workers differ most."""

    items: pd.DataFrame  # the most disputed first
    draw: Callable[[object], Markup]
    legend: str

    def lines(self) -> Iterator[str]:
        if len(self.items):
            yield f"Most disputed items: {listed(self.items['item'].head(5))}."

    def json(self) -> Mapping[str, object]:
        rows = self.items[["item", "n_workers", "disagreement"]].head(_ITEMS_DRAWN)
        return {"disputed_items": rows.to_dict("records")}

    def _cards(self, rows: slice) -> Html:
        card = Markup(
            '<div style="min-width:0"><p><strong><bdi>Item {}</bdi></strong> <span '
            'class="quiet">{}, {:.0%} disagreement <bdi>{}</bdi></span></p>{}</div>'
        )
        cards = [
            card.format(
                shortened(row["item"]),
                counted(row["n_workers"], "worker"),
                row["disagreement"],
                f"· {excerpt(row['source'], 100)}"
                if pd.notna(row.get("source"))
                else "",
                self.draw(row["item"]),
            )
            for row in self.items[rows].to_dict("records")
        ]
        grid = Markup(
            '<div style="display:grid;gap:.5rem 2rem;grid-template-columns:'
            'repeat(auto-fill,minmax(min(26rem,100%),1fr))">{}</div>'
        )
        return Html(grid.format(Markup().join(cards)))

    def blocks(self) -> Iterator[Block]:
        if self.items.empty:
            return
        yield Heading("The most disputed items")
        yield Paragraph(f"{self.legend} --review lists them all.", is_quiet=True)
        yield self._cards(slice(_ITEMS_OPEN))
        if len(self.items) > _ITEMS_OPEN:
            yield Folded("More items", [self._cards(slice(_ITEMS_OPEN, _ITEMS_DRAWN))])
