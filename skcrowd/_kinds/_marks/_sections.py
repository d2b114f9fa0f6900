"""What was read, who misses or invents things, and the most disputed items."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..._report import Block, Column, Folded, Heading, Html, Paragraph, Section, Table
from ..._utils import counted, listed, quoted, shortened
from ...diagnostics._flags import flag_faults
from ...io import MarkFile

# Each rate of a worker's: its title, and the words for a high one of marks and of text.
_FAULTS = {
    "missed": (
        "Missed",
        "misses {:.0%} of the marks",
        "leaves out {:.0%} of the words",
    ),
    "invented": ("Invented", "invents {:.0%} of their marks", "adds {:.0%} more words"),
    "mislabelled": ("Other label", "gives {:.0%} another label", ""),
    "changed": ("Changed", "", "changes {:.0%} of the words"),
}
_WORKERS_NAMED, _MAX_WORKERS = 5, 10_000
_ITEMS_OPEN, _ITEMS_DRAWN = 4, 20


def judge_workers(workers: pd.DataFrame, delta: float) -> pd.DataFrame:
    """Add the reason to doubt each worker, and put the doubtful and the weak first."""
    faults = [name for name in _FAULTS if name in workers]
    rates = workers[faults].to_numpy()
    is_high, typical = flag_faults(rates, workers["n_items"].to_numpy(), delta)
    reasons: list[list[str]] = [[] for _ in rates]
    for row, fault in np.argwhere(is_high):
        words = _FAULTS[faults[fault]][1 + ("changed" in faults)]
        reasons[row].append(
            f"{words.format(rates[row, fault])} (typical {typical[fault]:.0%})"
        )
    table = workers.assign(reason=["; ".join(each) for each in reasons])
    order = np.lexsort([-table[faults].sum(axis=1), table["reason"] == ""])
    return table.iloc[order].reset_index(drop=True)


@dataclass(frozen=True)
class MarkInput(Section):
    """What was read and given. `keys` are the summary's."""

    keys: Mapping[str, object]
    sentences: list[str]

    @classmethod
    def of(
        cls,
        file: MarkFile,
        fitted: Any,
        method: str,
        delta: float,
        count: Callable[[int], str],
    ) -> Self:
        n_items, n_workers = len(fitted.items_), len(fitted.workers_)
        source = f"{file.format} format"
        source += f", question {quoted(file.question)}" if file.question else ""
        dropped = ", ".join(f"{n:,} ({why})" for why, n in file.dropped.items())
        given = fitted.consensus_
        labels = given["label"].value_counts().to_dict() if "label" in given else {}
        counts = [f"{n:,} {quoted(label, 40)}" for label, n in labels.items()]
        tally = ", ".join(counts[:8] + ["and more"] * (len(counts) > 8))
        sentences = [
            f"Read {count(len(file.marks))} by {counted(n_workers, 'worker')} on "
            f"{counted(n_items, 'item')} ({source}).",
            f"Dropped: {dropped or 'nothing'}.",
            f"Gave {count(len(given))}{tally and ': '}{tally}.",
        ]
        if method == "medoid":
            sentences.append(
                "The answers differ widely, so each text is the most central."
            )
        is_all_marked = len(file.marks.drop_duplicates(["item", "worker"])) == len(
            file.seen
        )
        if file.kind != "text" and file.format == "long" and is_all_marked:
            sentences.append(
                "Workers count only on items that they marked. If some marked nothing, "
                "list who saw what with --seen."
            )
        if n_unmarked := n_items - file.marks["item"].nunique():
            sentences.append(
                f"Nobody marked {n_unmarked:,} of the {n_items:,} items. Such items go "
                f"out with no {file.kind}, and do not count towards agreement."
            )
        if n_unseen := len(file.item_data) - n_items:
            sentences.append(
                f"Left out, as no worker did them: {counted(n_unseen, 'item')}."
            )
        keys = {
            "kind": file.kind,
            "format": file.format,
            "question": file.question,
            "n_marks": len(file.marks),
            "n_items": n_items,
            "n_items_without_votes": n_unseen,
            "n_items_unmarked": n_unmarked,
            "n_workers": n_workers,
            "n_labels": len(given),
            "label_counts": labels,
            "dropped": file.dropped,
            "aggregator": method,
            "delta": delta,
        }
        return cls(keys, sentences)

    @property
    def is_appendix(self) -> bool:
        return True

    def lines(self) -> list[str]:
        return self.sentences

    def json(self) -> Mapping[str, object]:
        return self.keys

    def blocks(self) -> Iterator[Block]:
        yield Heading("What was read")
        yield Paragraph(
            f"{' '.join(self.sentences)} Method: {self.keys['aggregator']}."
        )


@dataclass(frozen=True)
class MarkWorkers(Section):
    """The doubtful workers, and on the page all of them."""

    table: pd.DataFrame

    @property
    def _flagged(self) -> pd.DataFrame:
        return self.table[self.table["reason"] != ""]

    def lines(self) -> Iterator[str]:
        yield f"Doubtful workers: {len(self._flagged):,}."
        for row in self._flagged.head(_WORKERS_NAMED).itertuples():
            items = counted(row.n_items, "item")
            yield f"  {quoted(row.worker)}, on {items}, {row.reason}"
        if len(self._flagged) > _WORKERS_NAMED:
            yield "  --workers, --report and --json list the rest."

    def json(self) -> Mapping[str, object]:
        return {"doubtful_workers": self._flagged.to_dict("records")}

    def steps(self) -> Iterator[str]:
        if len(self._flagged):
            yield (
                "Read the doubtful workers' answers, and leave out any that you "
                "distrust with --exclude-worker."
            )

    def blocks(self) -> Iterator[Block]:
        table = self.table.head(_MAX_WORKERS)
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
            for name, (title, *_) in _FAULTS.items()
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
                f"· {shortened(row['source'], 100)}"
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
        yield Heading("The most disputed items")
        if self.items.empty:
            yield Paragraph("No two workers differ on any item.")
            return
        yield Paragraph(f"{self.legend} --review lists them all.", is_quiet=True)
        yield self._cards(slice(_ITEMS_OPEN))
        if len(self.items) > _ITEMS_OPEN:
            yield Folded("More items", [self._cards(slice(_ITEMS_OPEN, _ITEMS_DRAWN))])
