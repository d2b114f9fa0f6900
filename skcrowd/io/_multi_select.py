"""Join the options of a multi-select into one question, whose label is a set."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._votes import Votes
from ._json import parse_cell
from ._names import label_key
from ._options import options_in
from ._read import VoteFile

NOTHING, SEPARATOR = "(none)", "|"


def _nothing(options: Iterable[str]) -> str:
    """Spell the empty set: as the option "none", if the workers had one."""
    return next((name for name in options if label_key(name) == "none"), NOTHING)


def spell_sets(options: Sequence[str], is_selected: NDArray) -> NDArray:
    """Return each row's selected options as one label, such as "late|rude"."""
    distinct, rows = np.unique(is_selected, axis=0, return_inverse=True)
    names = np.array(options, object)
    labels = [SEPARATOR.join(names[row]) or _nothing(options) for row in distinct]
    return np.array(labels, object)[rows.ravel()]


@dataclass(frozen=True, eq=False)
class MultiSelectFile(VoteFile):
    """Its votes are whole sets; `options` has the yes-or-no votes on each option."""

    options: Mapping[str, VoteFile] = field(default_factory=dict, repr=False)

    @property
    def option(self) -> None:
        return None

    def _option_named(self, text: str) -> str | None:
        same = [name for name in self.options if name.casefold() == text.casefold()]
        alike = (name for name in self.options if label_key(name) == label_key(text))
        return same[0] if same else next(alike, None)

    def selected(self, cell: str) -> list[str]:
        """Return the options in a typed answer, with any unknown ones as typed."""
        if cell == NOTHING:
            return []
        if option := self._option_named(cell):
            return [option]
        if cell.casefold() in ("none", "-"):
            return []
        # An option may have a comma in it, so commas separate only as a last resort.
        readings = [
            re.split(marks, cell) for marks in (r"[|\n]", r"[|\n;]", r"[|\n;,]")
        ]
        if isinstance(listed := parse_cell(cell), list):
            readings = [options_in(listed)]
        readings = [[p.strip() for p in parts if p.strip()] for parts in readings]
        parts = next((r for r in readings if all(map(self._option_named, r))), None)
        found = {self._option_named(part) or part for part in parts or readings[-1]}
        known = [option for option in self.options if option in found]
        return known + sorted(found - {*known})

    def labels_of(self, cells: Iterable[object]) -> np.ndarray:
        texts = [str(cell).strip() for cell in cells]
        nothing = _nothing(self.options)
        labels = {
            text: SEPARATOR.join(self.selected(text)) or nothing if text else None
            for text in set(texts)
        }
        return np.array([labels[text] for text in texts], object)

    def are_classes(self, labels: pd.Series) -> np.ndarray:
        known = {*self.options}
        return np.array([{*self.selected(label)} <= known for label in labels], bool)


def _whole_votes(options: Mapping[str, VoteFile]) -> Votes:
    """Return each worker's set on each item; of repeats, what most of them select."""
    first, selected = next(iter(options.values())).votes, []
    for file in options.values():
        items, workers, labels = file.votes.to_codes()
        cells = items.astype(np.int64) * first.shape[1] + workers
        is_yes = pd.Series(file.votes.classes[labels] == "yes", cells)
        selected.append(is_yes.groupby(level=0).mean() >= 0.5)
    table = pd.concat(selected, axis=1).eq(True)
    items, workers = np.divmod(table.index.to_numpy(), first.shape[1])
    return Votes.from_long(
        first.item_ids[items],
        first.worker_ids[workers],
        spell_sets([*options], table.to_numpy()),
        item_ids=first.item_ids,
    )


def _joined(files: Sequence[VoteFile]) -> MultiSelectFile:
    options = {str(file.option): file for file in files}
    shared = {each.name: getattr(files[0], each.name) for each in fields(VoteFile)}
    shared["votes"] = _whole_votes(options)
    if files[0].gold is not None:
        gold = np.column_stack([np.asarray(file.gold) for file in files])
        sets = spell_sets([*options], gold == "yes")
        shared["gold"] = np.where(pd.notna(gold).all(axis=1), sets, np.array(None))
    return MultiSelectFile(**shared, options=options)


def join_options(files: Mapping[str, VoteFile]) -> dict[str, VoteFile]:
    """Replace the files of a multi-select's options by one for the whole question."""
    questions: dict[str, list[VoteFile]] = {}
    for file in files.values():
        questions.setdefault(file.question or "label", []).append(file)
    return {
        name: own[0] if own[0].option is None else _joined(own)
        for name, own in questions.items()
    }
