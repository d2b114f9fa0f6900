"""Turn the text of answers into classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._utils import listed, quoted, warn
from ..exceptions import InputError
from ._json import parse_cell
from ._label_studio import ANSWER_TYPES, is_about_region
from ._tables import as_text

MAX_CLASSES = 1_000
MISSING_VALUES = ("NA", "NaN", "nan")

_MAX_ANSWERS = 100 * MAX_CLASSES
_LOOKS_MISSING = re.compile(
    r"(?i)n/?a|n\.a\.|nan|none|null|<na>|[-?.\u2013\u2014]+|#.+[!?a]"
)
_ODD_NUMBER = re.compile(r"\(\d+\)|\d+-|-?\d+,\d*[1-9]")
_YES_OR_NO = dict.fromkeys(["yes", "true", "1"], "yes") | dict.fromkeys(
    ["no", "false", "0"], "no"
)
_TOO_MANY = (
    "The labels take {:,} different values in {:,} answers, like free text or a "
    f"measurement (the limit is {MAX_CLASSES:,} classes, and above 50, one for every "
    "two answers). Pass `label` to pick a column of classes."
)


def label_key(text: str) -> str:
    """Return what the spellings of one label share, such as Yes and yes, 1 and 1.0."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    whole = re.fullmatch(r"(?:\+|([-\u2212]))?(0|[1-9]\d*)(?:\.0+|,00?)?", text)
    return f"{'-' * (bool(whole[1]) and whole[2] != '0')}{whole[2]}" if whole else text


def is_free_text(column: pd.Series) -> bool:
    """Tell whether most of a column's cells differ."""
    sample = column.head(100_000)
    sample = sample[sample != ""]
    return sample.nunique() > max(20, len(sample) / 2)


def _options(value: Any) -> list[str]:
    """Return the options in a parsed cell, in any of the platforms' shapes."""
    if isinstance(value, list):
        return [option for part in value for option in _options(part)]
    if not isinstance(value, dict):
        return [text] if (text := as_text(value).strip()) else []
    kinds = [kind for kind in ANSWER_TYPES if kind in value]
    if not kinds or is_about_region(value):
        raise InputError(
            "The answers are regions, text or other objects, not classes. "
            "Pass `label` to pick another question."
        )
    chosen = value[kinds[0]]
    paths = chosen if isinstance(chosen, list) else [chosen]
    return [text for path in paths if (text := " > ".join(_options(path)))]


def _split(cell: str, separator: str) -> list[str]:
    return [part.strip() for part in cell.split(separator) if part.strip()]


def _list_separator(cells: Collection[str], option: str | None) -> str | None:
    """Return the mark that joins options, if joined ones also occur on their own."""
    alone = {label_key(cell) for cell in cells}
    joined = [cell for cell in cells if not label_key(cell).lstrip("-").isdigit()]
    for separator in "\n|;,":
        for cell in joined:
            keys = {label_key(part) for part in _split(cell, separator)}
            if len(keys) > 1 and (
                keys <= alone or (option and label_key(option) in keys)
            ):
                return separator
    return None


def _as_numbers(labels: Collection[str]) -> dict[str, Any] | None:
    """Return the labels as numbers, where that changes none but in form."""
    keys = {label: label_key(label) for label in labels}
    if len(set(keys.values())) < len(keys):
        return None
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", key) for key in keys.values()):
        return {label: int(key) for label, key in keys.items()}
    decimal = r"-?(0|[1-9][0-9]{0,6})(\.[0-9]{0,7}[1-9])?"
    if all(re.fullmatch(decimal, key) for key in keys.values()):
        return {label: float(key) for label, key in keys.items()}
    return None


def _groups(labels: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for label in labels:
        groups.setdefault(key(label), []).append(label)
    return list(groups.values())


def _loose_key(label: str) -> str:
    key = label_key(label).strip("'\"").rstrip(".!,;")
    is_number = re.fullmatch(r"-?[0-9]{1,9}([.,][0-9]+)?", key)
    return str(float(key.replace(",", "."))) if is_number else key


@dataclass
class LabelRules:
    """How cells become labels: the same for the votes and for their gold."""

    option: str | None = None
    missing_values: Collection[str] | None = None
    label_map: Mapping[Any, Any] | None = None
    merge_labels: bool = True
    _separator: str | None = field(default=None, init=False)
    _classes: dict[str, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        missing = MISSING_VALUES if self.missing_values is None else self.missing_values
        self.missing = {"", *map(as_text, missing)}
        self._renamed = {
            self._key(as_text(old)): as_text(new)
            for old, new in (self.label_map or {}).items()
        }
        if self.missing_values is not None:
            self._renamed |= {self._key(text): "" for text in self.missing}

    def _key(self, text: str) -> str:
        return label_key(text) if self.merge_labels else text

    def _rename(self, text: str) -> str:
        return "" if text in self.missing else self._renamed.get(self._key(text), text)

    def _ticks(self, cell: str) -> list[str] | None:
        """Return the options that a cell ticks, or None where it is no answer."""
        if not (text := self._rename(cell)):
            return None
        if text != cell:
            return [text]
        parsed = parse_cell(cell)
        if parsed is cell and self._separator:
            parsed = _split(cell, self._separator)
        ticks = (self._rename(option) for option in _options(parsed))
        return list(dict.fromkeys(tick for tick in ticks if tick))

    def text(self, cell: str) -> str:
        """Return a cell's one label as text; empty for no answer or for several."""
        ticks = self._ticks(cell)
        if ticks is not None and self.option is not None:
            return "yes" if self._key(self.option) in map(self._key, ticks) else "no"
        return ticks[0] if ticks and len(ticks) == 1 else ""

    def label(self, cell: str) -> Any:
        """Return a cell's class, its text if nobody voted for it, or None."""
        text = self.text(cell)
        return self._classes.get(self._key(text), text) if text else None

    def gold_labels(self, cells: pd.Series) -> np.ndarray:
        """Return the label of each cell of known answers."""
        codes, distinct = pd.factorize(cells)
        labels = [self.label(cell) for cell in distinct]
        keys = [label_key(cell) for cell in distinct if cell not in self.missing]
        if self.option and _YES_OR_NO.keys() >= set(keys) and "yes" not in labels:
            # The cells answer the yes-or-no question, and do not list options.
            labels = [_YES_OR_NO.get(label_key(cell)) for cell in distinct]
        return np.array(labels, dtype=object)[codes]

    def learn(self, counts: pd.Series) -> None:
        """Find the classes, from how many answers each distinct cell stands for."""
        if len(counts) > _MAX_ANSWERS:
            raise InputError(_TOO_MANY.format(len(counts), counts.sum()))
        plain = [c for c in counts.index if parse_cell(c) is c and self._rename(c) == c]
        self._separator = _list_separator(plain, self.option)
        self._check_options(counts)
        texts: Counter[str] = Counter()
        for cell, count in counts.items():
            texts[self.text(cell)] += count
        del texts[""]
        spellings = _groups(sorted(texts, key=lambda t: (-texts[t], t)), self._key)
        if len(spellings) > min(MAX_CLASSES, max(50, texts.total() / 2)):
            raise InputError(_TOO_MANY.format(len(spellings), texts.total()))
        labels = ["no", "yes"] if self.option else [group[0] for group in spellings]
        numbers = _as_numbers(labels) or {}
        self._classes = {self._key(text): numbers.get(text, text) for text in labels}
        self._warn(spellings)

    @property
    def classes(self) -> list[Any]:
        """The classes, in order."""
        return sorted(self._classes.values())

    def _check_options(self, counts: pd.Series) -> None:
        ticks = [self._ticks(cell) or [] for cell in counts.index]
        options = sorted({option for ticked in ticks for option in ticked})
        if len(options) > 2 * MAX_CLASSES:
            raise InputError(_TOO_MANY.format(len(options), counts.sum()))
        if self.option is None:
            if several := [ticked for ticked in ticks if len(ticked) > 1]:
                raise InputError(
                    f"Some answers tick several options ({listed(several[0], 2)}). "
                    f"Pass `option` to read one as yes or no: {listed(options, 40)}."
                )
        elif self._key(self.option) not in map(self._key, options):
            raise InputError(
                f"`option` is {quoted(self.option)}, which nobody ticked. "
                f"The options are: {listed(options, 40)}."
            )

    def _warn(self, spellings: list[list[str]]) -> None:
        labels = [group[0] for group in spellings]
        if merged := [" = ".join(group) for group in spellings if len(group) > 1]:
            warn(f"Merged labels that differ only in spelling: {listed(merged, 5)}.")
        if broken := [label for label in labels if "\n" in label]:
            warn(f"A stray quote may have joined rows into {quoted(broken[0])}.")
        if not self.merge_labels:
            return
        if alike := [group for group in _groups(labels, _loose_key) if len(group) > 1]:
            warn(
                f"The labels {listed(alike[0])} look alike but were kept apart. "
                "Pass `label_map` to merge them."
            )
        if odd := [label for label in labels if _ODD_NUMBER.fullmatch(label)]:
            warn(f"Read as text, not as numbers: {listed(odd)}. See `label_map`.")
        doubtful = [label for label in labels if _LOOKS_MISSING.fullmatch(label)]
        if doubtful and self.missing_values is None:
            warn(
                f"Read as a class: {listed(doubtful)}. "
                "If that means no vote, pass it in `missing_values`."
            )
