"""Find the item, worker and label columns of a table with one vote a row."""

from typing import Any

from .._utils import listed
from ..exceptions import InputError

_ROLES = {
    "item": {"item", "task", "question", "example", "unit", "hit", "image", "doc"},
    "worker": {"worker", "annotator", "rater", "judge", "labeler", "performer", "user"},
    "label": {"label", "answer", "vote", "response", "rating", "class"},
}


def column_names(table: Any) -> list[Any] | None:
    """Return the header of a pandas, polars or pyarrow table; None for the rest."""
    for attribute in ("column_names", "columns"):
        # Asked of the type, since pandas also offers each column as an attribute.
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return None


def columns_by_role(names: list[Any]) -> dict[str, list[Any]]:
    """Return the columns whose names suit each role, in any case and with any "id"."""
    stems = [
        str(name).lower().strip().removesuffix("id").strip("_- ") for name in names
    ]
    return {
        role: [name for name, stem in zip(names, stems, strict=True) if stem in words]
        for role, words in _ROLES.items()
    }


def long_columns(table: Any) -> tuple[Any, Any, Any]:
    """Return a data frame's items, workers (None if it has none) and labels."""
    names = column_names(table)
    if names is None:
        raise InputError(
            "Votes.from_long takes one data frame, or three columns: items, workers "
            f"and labels. Got one {type(table).__name__}."
        )
    found = columns_by_role(names)
    if len(names) == 3 and found["item"] and found["worker"] and not found["label"]:
        found["label"] = [n for n in names if n not in found["item"] + found["worker"]]
    if len(names) == 2 and not found["worker"]:
        del found["worker"]
    for role, columns in found.items():
        if len(columns) != 1:
            problem = f"could be any of {listed(columns)}" if columns else "is unclear"
            raise InputError(
                f"The {role} column {problem}; the data frame has {listed(names)}. "
                "Name its columns item, worker and label, or pass them one by one: "
                "Votes.from_long(frame[...], frame[...], frame[...])."
            )
    chosen = {role: table[name] for role, (name,) in found.items()}
    return chosen["item"], chosen.get("worker"), chosen["label"]
