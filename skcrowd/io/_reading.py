"""The one description of how to read a source, for every kind of judgement."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import pandas as pd

from .._utils import arg, as_list, check_option
from .._votes import DUPLICATES
from ..exceptions import InputError
from ._cells import as_text
from ._files._sources import Data
from ._names import Hints

Names = str | Sequence[str] | None

# The options that name columns which only comparisons have.
PAIR_COLUMNS = ("left", "right", "winner", "prompt", "rank", "ranking")
# In place of the name of the systems' column, it asks for one with a usual name.
AUTO = "@auto"
# The keywords of `read_votes` that a job calls otherwise.
RENAMED = {"missing_values": "missing", "gold": "control_column"}

_LISTS = {"item", "label", "raters", "option", "keep", "exclude", "covariates", "sheet"}
# Besides the usual names of votes, those by which a header is told from a title.
_HEADERS = {
    "comparisons": ["left", "right", "model_a", "model_b", "winner", "loser", "rank"],
    "spans": ["start", "end"],
    "boxes": ["x0", "y0"],
}


class AnswerColumns(NamedTuple):
    """The columns that make an item of a system's answer to a prompt."""

    prompt: list[str]
    system: list[str]
    ids: list[str]  # those, and any of turns or epochs
    length: str | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading:
    """The keywords of `skcrowd.Job` that say how to read, and it documents."""

    kind: str | None = None  # "classes", "grades" and "scores" all mean votes
    format: str = "auto"
    item: Names = None
    worker: str | None = None
    label: Names = None
    extract: str | None = None
    all_questions: bool = False
    raters: Names = None
    option: Names = None
    blank: str = "missing"
    keep: Names = None
    exclude: Names = None
    missing: Collection[object] | str | float | None = None
    label_map: Mapping[object, object] | None = None
    merge_labels: bool = True
    order: Sequence[object] | None = None
    numeric: bool = False
    duplicates: str = "last"
    encoding: str | None = None
    sheet: Names = None
    seen: Data | None = None
    drop_invalid: bool = False
    left: str | None = None
    right: str | None = None
    winner: str | None = None
    prompt: str | None = None
    system: str | None = None
    rank: str | None = None
    ranking: str | None = None
    covariates: Names = None
    control_column: str | None = None
    exclude_worker: object = None


def given_options(options: Reading) -> dict[str, object]:
    """Return the keywords that are not at their defaults."""
    given = {}
    for field in fields(options):
        value = getattr(options, field.name)
        is_plain = value is None or isinstance(value, str | float | int)
        is_empty = isinstance(value, list | tuple | dict) and not value
        if field.kw_only and not (is_empty or (is_plain and value == field.default)):
            given[field.name] = value
    return given


def reading_keywords(options: Reading) -> dict[str, Any]:
    """Return the keywords that say how to read, without those of a subclass."""
    return {field.name: getattr(options, field.name) for field in fields(Reading)}


def asks_for_several(options: Reading) -> bool:
    """Tell whether the options ask for more than one question."""
    # In a table of counts, the labels name the classes of one question.
    n_labels = 0 if options.format == "counts" else len(as_list(options.label))
    return options.all_questions or max(n_labels, len(as_list(options.option))) > 1


def several(given: Any) -> list[Any]:
    """Return names or paths as a list. Unlike answers, they may be a series of them."""
    return as_list(list(given) if isinstance(given, Iterator | pd.Series) else given)


@dataclass(frozen=True, kw_only=True, eq=False)
class Request(Reading):
    """A `Reading` that has been checked, with a list wherever it may name several."""

    item: Sequence[str] = ()
    label: Sequence[str] = ()
    raters: Sequence[str] = ()
    option: Sequence[str] = ()
    keep: Sequence[str] = ()
    exclude: Sequence[str] = ()
    covariates: Sequence[str] = ()
    sheet: Sequence[str] = ()
    missing: Collection[object] | None = None

    may_guess: bool = False  # warn of the likeliest reading, in place of refusing
    may_be_scores: bool = False  # let the votes decide whether numbers are classes
    group: str | None = None  # a column of `keep` that may not differ within an item
    is_gold: bool = False  # of marks; it names no workers
    likely_sheet: str = ""  # to read if several hold tables
    answer_columns: AnswerColumns | None = None  # as found, if `system` is given
    saved_classes: Sequence[object] = ()  # known from before; labels are spelled so
    earlier_workers: Collection[str] | None = None  # of a project, if it is one's batch
    has_prose: bool = False  # verdicts were taken out of it

    @classmethod
    def of(cls, keywords: Mapping[str, Any], **changes: Any) -> Self:
        """Check the keywords of a job or of a public reader, and ignore any others."""
        named = {RENAMED.get(name, name): value for name, value in keywords.items()}
        named |= changes
        given = {f.name: v for f in fields(cls) if (v := named.get(f.name)) is not None}
        for name in given.keys() & _LISTS:
            given[name] = [*map(as_text, several(given[name]))]
        if "missing" in given:
            given["missing"] = several(given["missing"])
        request = cls(**given)
        check_option("blank", request.blank, ("missing", "no"))
        check_option("duplicates", request.duplicates, DUPLICATES)
        try:
            re.compile(request.extract or "")
        except re.error as error:
            raise InputError(
                f"{arg('extract')} is no regular expression: {error}."
            ) from None
        return request

    @property
    def in_batches(self) -> bool:
        """Whether ids must stay the same in files that are read later."""
        return self.earlier_workers is not None

    @property
    def every_question(self) -> bool:
        """Whether all questions are read, where `label` names none."""
        return asks_for_several(self) if self.may_guess else self.all_questions

    def hints(self) -> Hints:
        """Return the names by which to find the header."""
        names = [*self.item, self.worker, *self.label[:1], self.control_column]
        names += [
            self.system,
            *self.raters,
            *(getattr(self, role) for role in PAIR_COLUMNS),
        ]
        for kind in _HEADERS if self.kind is None else [self.kind]:
            names += _HEADERS.get(kind, [])
        given = [*dict.fromkeys(filter(None, names))]
        return Hints(given, self.item, self.likely_sheet)


def request_of(reading: Reading) -> Request:
    """Return a job's request, which may guess."""
    return Request.of(reading_keywords(reading), may_guess=True)
