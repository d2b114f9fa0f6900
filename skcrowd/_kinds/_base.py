"""What a kind of judgement is, and what it gives the job."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
from numpy.typing import NDArray

from .._report import Section
from ._options import Options

# Given a step's title, the context in which it runs.
Progress = Callable[[str], AbstractContextManager[object]]


@dataclass(frozen=True)
class Sheet:
    """A table for people to fill in, and the answers that a workbook offers them."""

    table: pd.DataFrame
    choices: Sequence[object] = ()


@dataclass(frozen=True)
class Outcome:
    """All that a job found on one question. What is seldom wanted is a function."""

    labels: pd.DataFrame | Iterable[pd.DataFrame]  # whole, or a partition at a time
    sections: Sequence[Section]  # the first is a `Verdict`
    workers: pd.DataFrame | None = None  # with a column "worker"
    review: Callable[[], Sheet] | None = None
    model: Callable[[], Any] | None = None
    # Writers of the labels in other formats than tables, by the file's suffix.
    exports: Mapping[str, Callable[[Path], None]] = field(default_factory=dict)


class Kind:
    """What the workers were asked for. It is decided once, and the summary names it."""

    name: ClassVar[str]


class StructuredKind(Kind, ABC):
    """Judgements that are more than a value for an item, and have their own reader."""

    # The options that it heeds. The job refuses the others.
    options: ClassVar[frozenset[str]]
    # The keys of `Outcome.exports`.
    export_suffixes: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def recognises(self, options: Options, votes_failed: bool) -> bool:
        """Tell, with no error, whether the source holds this kind.

        It is asked before votes are read, and must then be quick. If they are refused,
        it is asked once more.
        """

    @abstractmethod
    def run(self, options: Options, progress: Progress) -> Outcome:
        """Read, fit, check against gold, and describe."""

    @abstractmethod
    def sample(
        self, options: Options, draw: Callable[[int], NDArray]
    ) -> tuple[Sheet, str]:
        """Return the audit's sheet, and a sentence on how to fill it in and pass it.

        ``draw(n)`` gives the rows to take of ``n``. The answers go in the last column.
        """
