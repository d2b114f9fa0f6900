"""How a job was asked to read its source."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields

from .._utils import arg, as_list, listed, quoted
from ..exceptions import InputError
from ._files._sources import Data
from ._read import Names

# The options that name columns which only comparisons have.
PAIR_COLUMNS = ("left", "right", "winner", "prompt", "rank", "ranking")


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading:
    """The keywords of `skcrowd.Job` that say how to read, and it documents."""

    kind: str | None = None  # "classes", "grades" and "scores" all mean votes
    format: str = "auto"
    item: Names = None
    worker: str | None = None
    label: Names = None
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
    sheet: str | None = None
    seen: Data | None = None
    drop_invalid: bool = False
    left: str | None = None
    right: str | None = None
    winner: str | None = None
    prompt: str | None = None
    rank: str | None = None
    ranking: str | None = None
    covariates: Names = None
    control_column: str | None = None
    exclude_worker: object = None
    also_excluded: Sequence[str] = ()  # by a saved model; they need not be present

    def given(self) -> list[str]:
        """Return the names of the options that are not at their defaults."""
        given = []
        for field in fields(Reading):
            value = getattr(self, field.name)
            is_plain = value is None or isinstance(value, str | float | int)
            is_empty = isinstance(value, list | tuple | dict) and not value
            if not (is_empty or (is_plain and value == field.default)):
                given.append(field.name)
        return given


def texts_of(given: object) -> list[str]:
    """Return no name, one or several as a list of text."""
    return [] if given is None else [*map(str, as_list(given))]


def excluded_workers(reading: Reading, everyone: Iterable[object]) -> list[str]:
    """Return the workers to leave out: those named now, and those of a saved model."""
    earlier = [*reading.also_excluded]
    if named := [w for w in texts_of(reading.exclude_worker) if w not in earlier]:
        known = set(map(str, everyone))
        if absent := [worker for worker in named if worker not in known]:
            raise InputError(
                f"{arg('exclude_worker')} is {quoted(absent[0])}, who cast no vote. "
                f"The workers are {listed(sorted(known))}."
            )
        if known <= {*named, *earlier}:
            raise InputError(f"{arg('exclude_worker')} leaves nobody. Keep a worker.")
    return list(dict.fromkeys([*named, *earlier]))
