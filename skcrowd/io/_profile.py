"""What a table's columns hold. Each fact is found once, and every guess reads it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ._cells import is_filled, matches
from ._names import label_key, name_key, usual_names

SAMPLE_ROWS = 100_000
# Enough to show the labels that a rater uses.
_HEAD_ROWS = 1_000
# So many different answers may still be classes, however seldom they repeat.
_FEW_VALUES = 20
_TIME = r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\w{3} \w{3} \d+ \d+:).*"
_PROSE_OR_LINK = r"[^\[{].*(\S\s+\S|[^\x00-\x7f]{4}|://|\.[A-Za-z][A-Za-z0-9]{1,3}$).*"


@dataclass
class Column:
    """The facts about one column, most of them from its first rows."""

    name: str
    cells: pd.Series

    @cached_property
    def head(self) -> pd.Series:
        """The filled cells of the first rows."""
        head = self.cells.head(_HEAD_ROWS)
        return head[is_filled(head)]

    @cached_property
    def labels(self) -> set[str]:
        """The labels in use, however they are spelled."""
        return {label_key(cell) for cell in self.head.unique()} - {""}

    @cached_property
    def n_distinct(self) -> int:
        """How many values all its rows take, the empty one too."""
        return self.cells.nunique()

    @property
    def is_unique(self) -> bool:
        """Whether no two rows are the same."""
        return self.n_distinct == len(self.cells)

    def share(self, pattern: str) -> float:
        """Return the share of the filled cells that match; NaN if there are none."""
        return pd.Series(matches(self.head, pattern)).mean()

    def only(self, pattern: str) -> bool:
        """Tell whether every filled cell matches."""
        return not self.share(pattern) < 1

    @cached_property
    def holds_times(self) -> bool:
        """Whether most cells begin with a date."""
        return self.share(_TIME) > 0.5

    @cached_property
    def is_free_text(self) -> bool:
        """Whether most cells differ."""
        sample = self.cells.head(SAMPLE_ROWS)
        sample = sample[is_filled(sample)]
        return sample.nunique() > max(_FEW_VALUES, len(sample) / 2)

    @cached_property
    def _spaces(self) -> list[int]:
        """The spaces in each cell, if the cells are plain text that seldom repeats."""
        texts = [c for c in self.head if isinstance(c, str) and c[0] not in "[{"]
        is_own = len(texts) == len(self.head) and len(set(texts)) > 0.75 * len(texts)
        return [text.count(" ") for text in texts] if is_own else []

    @cached_property
    def is_prose(self) -> bool:
        """Whether the cells are sentences, or many phrases, that seldom repeat."""
        half = len(self._spaces) / 2
        n_sentences = sum(n > 2 for n in self._spaces)
        n_phrases = sum(n > 0 for n in self._spaces) if self.head.is_unique else 0
        is_wordy = n_sentences > max(2, half) or n_phrases > max(_FEW_VALUES, half)
        return is_wordy and (len(self.cells) <= _HEAD_ROWS or self.is_free_text)

    @cached_property
    def is_note(self) -> bool:
        """Whether these are remarks, even if too few to be free text."""
        is_optional = len(self.head) <= min(len(self.cells), _HEAD_ROWS) / 2
        is_named = bool(usual_names([self.name], "note"))
        return is_named or self.is_prose or (is_optional and any(self._spaces))

    @cached_property
    def shows_item(self) -> bool:
        """Whether a column with a row for each item holds its text, or a link to it."""
        if self.head.empty or self.holds_times:
            return False
        # A column with few values may be a label, which would sway whoever checks.
        is_own = self.head.nunique() > len(self.head) / 2
        if usual_names([self.name], "text"):
            return is_own or self.head.str.len().mean() > _FEW_VALUES
        return is_own and self.share(_PROSE_OR_LINK) > 0.5


class Profile:
    """A table's cells, and the facts about its columns, by name."""

    def __init__(self, cells: pd.DataFrame) -> None:
        self.cells = cells
        self._columns: dict[str, Column] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.cells)

    def __getitem__(self, name: str) -> Column:
        return self._columns.setdefault(name, Column(name, self.cells[name]))

    @cached_property
    def raters(self) -> list[str]:
        """The columns named like raters: Rater 1 and Rater 2, or Rater twice."""
        people = usual_names(self, "worker")
        is_repeated = len(set(map(name_key, people))) < len(people)
        return usual_names(self, "raters") or (people if is_repeated else [])

    def labels(self, names: Iterable[str]) -> set[str]:
        """Return the labels that any of some columns uses."""
        return set().union(*(self[name].labels for name in names))

    def within_labels(self, names: Iterable[str], others: Sequence[str]) -> list[str]:
        """Return the filled columns that use only the labels of some others."""
        used = self.labels(others)
        return [n for n in names if n not in others and set() < self[n].labels <= used]

    def sharing_labels(self, names: Iterable[str]) -> list[str]:
        """Return the columns that are empty or share their labels with another."""
        words = {n: self[n].labels for n in names if not self[n].is_free_text}
        uses = Counter(word for used in words.values() for word in used)
        shared = {word for word, count in uses.items() if count > 1}
        return [name for name, used in words.items() if not used or used & shared]

    def varying(self, names: Sequence[str], items: pd.Series) -> list[str]:
        """Return the columns that differ within an item, as answers do and data not."""
        if not names:
            return []
        sample = self.cells.head(SAMPLE_ROWS)[list(names)]
        most = sample.groupby(pd.factorize(items.head(SAMPLE_ROWS))[0]).nunique().max()
        return [name for name in names if most[name] > 1]

    def are_whole(self, names: Iterable[str]) -> bool:
        """Tell whether columns hold only whole numbers, as counts do."""
        return all(self[name].only(r"[0-9]{1,9}(\.0+)?") for name in names)

    def has_equal_sums(self, names: Iterable[str]) -> bool:
        """Tell whether columns of whole numbers add up alike in each row."""
        if len(names := list(names)) < 2 or not self.are_whole(names):
            return False
        numbers = self.cells.head(_HEAD_ROWS)[names].replace("", "0").astype(float)
        return len(numbers.drop_duplicates()) > 2 and numbers.sum(axis=1).nunique() == 1
