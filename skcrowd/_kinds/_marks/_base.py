"""The job that spans, boxes and text share: read, fit, check, describe."""

import weakref
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import pandas as pd
from markupsafe import Markup
from numpy.typing import NDArray

from ..._report import Verdict
from ..._utils import arg, counted, listed, warn
from ...exceptions import InputError
from ...io import MarkFile, read_marks, write_marks
from ...io._marks import mark_kind, read_gold_marks
from .._base import Outcome, Progress, Sheet, StructuredKind
from .._options import Options, as_list, given_options
from ._sections import Disputes, MarkInput, MarkWorkers, judge_workers
from ._verdict import Measured, unchecked_verdict, verdict_by_gold

_READING = ("format", "item", "worker", "encoding", "sheet")
# Whoever passes one of these takes the file for votes.
_FOR_VOTES = {"duplicates", "raters", "option", "order", "numeric", "features", "model"}


def _reading(options: Options) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _READING}


class Detector:
    """Finds the kind once, for the three kinds that ask in turn."""

    def __init__(self) -> None:
        self._found: weakref.WeakKeyDictionary[Options, str | None]
        self._found = weakref.WeakKeyDictionary()

    def __call__(self, options: Options, votes_failed: bool, anew: bool) -> str | None:
        if anew or options not in self._found:
            self._found[options] = None
            if as_list(options.source) and _FOR_VOTES.isdisjoint(
                given_options(options)
            ):
                is_asked_for = options.seen is not None or options.drop_invalid
                self._found[options] = mark_kind(
                    options.source,
                    votes_failed=votes_failed or is_asked_for,
                    label=options.label,
                    **_reading(options),
                )
        return self._found[options]


def _without_workers(file: MarkFile, excluded: list[object]) -> MarkFile:
    names = {str(worker) for worker in excluded}
    if unknown := names - set(file.seen["worker"].astype(str)):
        raise InputError(
            f"{arg('exclude_worker')} names {listed(sorted(unknown))}, and the workers "
            f"are {listed(file.seen['worker'].unique(), 5)}."
        )
    marks, seen = (
        t[~t["worker"].astype(str).isin(names)] for t in (file.marks, file.seen)
    )
    if marks.empty:
        raise InputError(f"{arg('exclude_worker')} leaves no {file.kind}.")
    dropped = file.dropped | {"excluded worker": len(file.marks) - len(marks)}
    return replace(file, marks=marks, seen=seen, dropped=dropped)


class MarkKind(StructuredKind):
    """What workers marked in an item, or wrote about it."""

    options: ClassVar[frozenset[str]] = frozenset(
        {"kind", "delta", "gold", "exclude_worker", "label", "blank", *_READING}
    )
    nouns: ClassVar[tuple[str, str]]  # for one mark, and for several
    legend: ClassVar[str]  # of the drawings
    how_to_check: ClassVar[str]

    def __init__(self, detect: Detector, aggregators: Mapping[str, type]) -> None:
        self._detect, self.aggregators = detect, aggregators

    @abstractmethod
    def fit(self, file: MarkFile, options: Options) -> tuple[Any, str]:
        """Return the fitted aggregator, and the name of its method."""

    @abstractmethod
    def measure(self, fitted: Any, gold: pd.DataFrame, delta: float) -> Measured:
        """Audit the consensus."""

    @abstractmethod
    def draw(self, file: MarkFile, fitted: Any, item: object) -> Markup:
        """Show how the workers differ on an item."""

    @abstractmethod
    def answer_columns(self, file: MarkFile) -> list[str]:
        """Return the columns that an expert fills in."""

    def labels(self, file: MarkFile, fitted: Any) -> pd.DataFrame:
        """Return the table that is delivered."""
        return fitted.consensus_

    def count(self, n: int) -> str:
        """Return "1 box" or "2,000 boxes"."""
        return f"{n:,} {self.nouns[n != 1]}"

    def recognises(self, options: Options, votes_failed: bool) -> bool:
        return self._detect(options, votes_failed, self.name == "spans") == self.name

    def _read(self, options: Options) -> MarkFile:
        label, *others = as_list(options.label) or [None]
        if others:
            raise InputError(f"For {self.name}, pass one {arg('label')} at a time.")
        file = read_marks(
            options.source,
            kind=self.name,
            label=label,
            seen=options.seen,
            blank=options.blank,
            drop_invalid=options.drop_invalid,
            merge_labels=options.merge_labels,
            **_reading(options),
        )
        if excluded := as_list(options.exclude_worker):
            file = _without_workers(file, excluded)
        return file

    def _verdict(self, file: MarkFile, fitted: Any, options: Options) -> Verdict:
        items = fitted.items_
        subject = self.count(len(fitted.consensus_))
        if self.name != "text":
            subject += f" on {counted(len(items), 'item')}"
        if options.gold is None:
            is_marked = items["item"].isin(file.marks["item"])
            return unchecked_verdict(
                self.name, subject, items, is_marked, options.delta
            )
        gold, blank = read_gold_marks(options.gold, file, options.drop_invalid)
        is_delivered = gold["item"].isin(items["item"])
        if not is_delivered.any():
            raise InputError(f"No worker saw any item of {arg('gold')}.")
        if n_unseen := gold["item"][~is_delivered].nunique():
            warn(
                f"Left out {counted(n_unseen, 'item')} of the gold that no worker saw."
            )
        gold = gold[is_delivered]
        # A blank is plausible as "none" only where the consensus has nothing either.
        found = fitted.consensus_["item"]
        if len(unfilled := found[found.isin(blank)].unique()):
            warn(
                f"The gold is blank for {counted(len(unfilled), 'item')} where the "
                f"workers found {self.name} ({listed(unfilled, 3)}), so blanks are "
                f"left out and nothing is certified. Fill them in; for an item with no "
                f"{self.name}, write 'none' under {self.answer_columns(file)[0]!r}."
            )
            gold = gold[~gold["item"].isin(blank)]
            if gold.empty:
                raise InputError(f"No worker saw any answered item of {arg('gold')}.")
        measured = self.measure(fitted, gold, options.delta)
        drawn = items["item"].isin(gold["item"]).to_numpy()
        return verdict_by_gold(
            subject, measured, items, drawn, len(unfilled), options.delta
        )

    def run(self, options: Options, progress: Progress) -> Outcome:
        with progress(f"Reading the {self.name}"):
            file = self._read(options)
        with progress("Fitting"):
            fitted, method = self.fit(file, options)
        items = fitted.items_.join(file.item_data.filter(["source", "text"]), on="item")
        disputed = items[items["disagreement"] > 0].sort_values(
            ["disagreement", "n_workers"], ascending=False, ignore_index=True
        )
        workers = judge_workers(fitted.workers_, options.delta)
        sections = [
            self._verdict(file, fitted, options),
            MarkInput.of(file, fitted, method, options.delta, self.count),
            MarkWorkers(workers),
            Disputes(disputed, partial(self.draw, file, fitted), self.legend),
        ]
        # An item that nobody saw must not go out as one with nothing in it.
        item_data = file.item_data.loc[items["item"]]
        export = partial(write_marks, fitted.consensus_, item_data=item_data)
        return Outcome(
            self.labels(file, fitted),
            sections,
            workers,
            review=lambda: Sheet(disputed),
            exports=dict.fromkeys(self.export_suffixes, export),
        )

    def sample(
        self, options: Options, draw: Callable[[int], NDArray]
    ) -> tuple[Sheet, str]:
        file = self._read(options)
        items = file.item_data.loc[file.seen["item"].unique()]
        drawn = items.iloc[draw(len(items))].filter(["source", "text"]).reset_index()
        table = drawn.assign(**dict.fromkeys(self.answer_columns(file)))
        labels = sorted(set(file.marks.get("label", ())) - {"none"})
        choices = [*labels, "none"] if "label" in file.marks else []
        return Sheet(table, choices), self.how_to_check
