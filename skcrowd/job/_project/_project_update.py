"""One update's work on the store: read votes, read answers, and label."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._kinds._base import Kind
from ..._kinds._multi_select import MultiSelect
from ..._kinds._options import Options, file_names, source_paths
from ..._kinds._select import kind_of
from ..._kinds._votes import on_numbers
from ..._utils import about, arg, as_list, counted, listed, quoted, warn
from ...exceptions import InputError
from ...io import VoteFile
from ...io._exclusion import excluded_workers
from ...io._formats._base import NO_WORKER
from ...io._item_tables import Gold
from ...io._long_tables import LongTables, long_tables, texts_of
from ...io._names import matching
from ...io._overwriting import holds_answers
from .._log import Log
from .._pipeline import Outcome
from .._read import read_files, read_sheet
from ._batch import Batch
from ._batch_update import BatchUpdate
from ._question import StoredQuestion
from ._store import Store
from ._whole import whole_outcome


def _content(name: str, tables: LongTables) -> str:
    """Return what is the same whenever a file is read, in whatever order."""
    rows = tables.rows.assign(unit=tables.units["id"].array[tables.rows["unit"]])
    total = pd.util.hash_pandas_object(rows, index=False).sum()
    return f"{name}: {total} with {len(tables.units.columns)}"


def _on_reading(file: Any, kind: Kind, n_rows: int) -> str:
    """Say what was read, by which columns, and what was dropped."""
    columns = getattr(file, "columns", {}).items()
    facts = [kind.name, f"{file.format} format"]
    facts += [f"{role} is {quoted(name)}" for role, name in columns if role != name]
    dropped = "".join(f" Dropped: {n:,} ({why})." for why, n in file.dropped.items())
    return f"Read {counted(n_rows, 'judgement')} ({', '.join(facts)}).{dropped}"


def _unseen(old: pd.DataFrame, new: pd.DataFrame, name: str) -> list[str]:
    return sorted({*new[name].unique()} - {*old[name].unique(), ""})


@dataclass
class ProjectUpdate:
    """Its `lines` say what it took in."""

    store: Store
    options: Options
    log: Log
    changed: set[str]  # the settings
    lines: list[str] = field(default_factory=list)

    @property
    def _questions(self) -> dict[str, StoredQuestion]:
        """The stored questions; only those that the setting `label` names, if any."""
        names, labels = self.store.record["questions"], as_list(self.options.label)
        asked = [name for name in names if matching(labels, name.split(": ")[0])]
        return {name: StoredQuestion(self.store, name) for name in asked or names}

    def _name_of(self, name: str, is_alone: bool) -> str:
        """Find a file's question, whose column may have another name this time."""
        known = [*self._questions]
        if not (is_alone and len(known) == 1):
            return next((k for k in known if k.casefold() == name.casefold()), name)
        if name != "label" and not matching(known, name):
            warn(f"Took {quoted(name)} for the project's {quoted(known[0])}.")
        return known[0]

    def _read(self, options: Options) -> tuple[Options, Mapping[str, Any]]:
        """Read a file as the first was read, since a small one gives few clues."""
        if not (known := [*self._questions.values()]):
            return options, read_files(options, self.log, earlier_workers=())
        layout = known[0].layout
        options = known[0].with_kind(options) if len(known) == 1 else options
        if layout.get("is_anonymous"):
            options = replace(options, worker=options.worker or NO_WORKER)
        labels = known[0]["judgements"].get("label", pd.Series()).unique()
        read = partial(
            read_files,
            log=self.log,
            knows_classes=True,
            saved_classes=labels,
            earlier_workers={
                *known[0]["judgements"].get("worker", pd.Series()).unique()
            },
        )
        if layout["family"] == "votes" and not options.item:
            with suppress(InputError):  # Its column of ids may have another name.
                return options, read(
                    replace(options, item=layout["columns"].get("item"))
                )
        return options, read(options)

    def _add(
        self, name: str, file: Any, options: Options, batch: Batch, may_revise: bool
    ) -> None:
        """Store what is new in one question's file, and say so."""
        record, stored = self.store.record, StoredQuestion(self.store, name)
        kind, tables = kind_of(options, file), long_tables(file)
        old, old_units = stored["judgements"], stored["units"]
        self.lines.append(_on_reading(file, kind, len(tables.rows)))
        is_votes = isinstance(file, VoteFile)
        is_inferred = is_votes and file.inferred_scale is not None
        tables.layout["kind"] = kind.name if is_inferred else None
        if is_votes and old.empty:
            self.lines += on_numbers(file)
        elif (
            is_votes
            and stored.layout.get("is_multiple")
            and kind.name != MultiSelect.name
        ):
            sets, labels = stored.whole(self.options)[1], tables.rows["label"]
            tables.rows["label"] = texts_of(
                [json.dumps(sets.selected(x)) for x in labels]
            )
        new = tables.rows[:0]
        if (content := _content(name, tables)) not in record["sources"]:
            new = stored.add(tables, options, batch.number, may_revise)
            record["sources"].append(content)
        with self.log.renaming("gold", "answers"):
            if (controls := kind.controls(file, options)) is not None:
                given = Gold(controls, np.zeros(len(controls), bool))
                stored.add_answers(given, kind.unit_ids(file), "controls")
        if n_units := len(stored["units"]) - len(old_units):
            record["batches"].setdefault(name, []).append(asdict(batch))
        elif len(stored["units"].columns) > len(old_units.columns):
            self.changed.add("keep")
        units = counted(n_units, kind.measure.unit)
        self.lines.append(f"New: {counted(len(new), 'judgement')} and {units}.")
        if "worker" in old and (workers := _unseen(old, new, "worker")):
            self.lines.append(f"New workers: {listed(workers, 5)}.")
        has_classes = "label" in old and kind.name not in ("scores", MultiSelect.name)
        if has_classes and (labels := _unseen(old, new, "label")):
            warn(
                f"No earlier file had the labels {listed(labels, 5)}. If they are old "
                f"ones under new names, pass {arg('label_map')}."
            )

    def read_votes(self, source: Any, seen: Any, may_revise: bool) -> None:
        """Store the new judgements. Their new units form a batch."""
        record = self.store.record
        options = replace(self.options, source=source, seen=seen, exclude_worker=None)
        numbers = (b["number"] for each in record["batches"].values() for b in each)
        batch = Batch(
            max(numbers, default=0) + 1, file_names(options), record["update"]
        )
        try:
            options, files = self._read(options)
        except InputError as error:
            if any(p.is_file() and holds_answers(p) for p in source_paths(options)):
                fix = f" If it is a filled sheet, pass it as {arg('answers')}."
                error.args = (error.args[0] + fix,)
            raise
        for name, file in files.items():
            own_name = self._name_of(name, len(files) == 1)
            self.lines += [f"Question {quoted(name)}:"] * (len(files) > 1)
            with about(", ".join(batch.files[:3]) or "data frame"):
                self._add(own_name, file, options, batch, may_revise)

    def read_answers(self, own_sheets: list[Path], others: list[Any]) -> None:
        """Store the new answers."""
        questions, kinds, files = self._questions, {}, {}
        for name, stored in questions.items():
            kinds[name], files[name] = stored.whole(self.options)
        ids = {name: kinds[name].unit_ids(files[name]) for name in questions}
        for place, sheet in enumerate([*own_sheets, *others]):
            found = read_sheet(sheet, kinds, files, "corrections", self.options)
            may_revert = place >= len(own_sheets)
            n_new = sum(
                questions[name].add_answers(gold, ids[name], may_revert=may_revert)
                for name, gold in found.items()
            )
            origin = f" from {sheet.name}" if isinstance(sheet, Path) else ""
            self.lines.append(f"Took {counted(n_new, 'new answer')}{origin}.")
            if not (n_new or may_revert):
                how = next(iter(kinds.values())).how_to_audit
                self.lines.append(f"  It is kept in filled/. {how}.")

    def label(self) -> dict[str, Outcome]:
        """Bring each batch up to date, and join the batches of each question."""
        outcomes, questions, record = {}, self._questions, self.store.record
        if "exclude_worker" in self.changed:  # refuses a name that no worker has
            rows = [stored["judgements"] for stored in questions.values()]
            everyone = pd.concat(each.get("worker", pd.Series()) for each in rows)
            excluded_workers(self.options, everyone.unique())
        for name, stored in questions.items():
            batches = [Batch(**each) for each in record["batches"][name]]
            rows = stored["judgements"]
            voted = rows["unit"][rows["update"] == stored.update]
            with_votes = {*stored["units"]["batch"].iloc[voted].unique()}
            for place, batch in enumerate(batches):
                work = BatchUpdate(stored, batch, self.options, self.log)
                work.run(batches[:place], self.changed, batch.number in with_votes)
            record["batches"][name] = [*map(asdict, batches)]
            last = work.findings()
            outcomes[name] = whole_outcome(
                stored, batches, last, self.options, self.log
            )
        return outcomes
