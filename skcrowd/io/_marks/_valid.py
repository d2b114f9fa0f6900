"""Check that marks fit their items, and clean their labels."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from ..._utils import arg, counted, quoted, warn
from ...exceptions import InputError
from .._cells import as_text, is_filled
from .._checks import warn_of_spellings, warn_of_unmatched
from .._labels import MISSING_VALUES, LabelRules
from .._names import label_key
from .._options import grouped
from .._reading import Request
from ._base import SIZE, VALUES, Rows
from ._offsets import mend_offsets

# The share of an image's side by which a hand may slip past its edge.
_OVERSHOOT = 0.02


def _span_checks(rows: Rows) -> dict[str, pd.Series]:
    marks, texts = rows.marks, rows.items.get("text", pd.Series()).dropna().to_dict()
    if texts:
        mend_offsets(marks, texts, rows.format in ("doccano", "mturk"))
    lengths = marks["item"].map({item: len(text) for item, text in texts.items()})
    return {
        "A span ends before it starts": marks["end"] < marks["start"],
        "A span is empty": marks["end"] == marks["start"],
        "A span starts before 0": marks["start"] < 0,
        "A span ends past the end of its text": marks["end"] > lengths,
    }


def _box_checks(rows: Rows, is_gold: bool) -> dict[str, pd.Series]:
    """Give each image the size that most of its marks name, and trim slight slips."""
    marks = rows.marks
    for table in marks, rows.items:  # A tool writes 0 for a size that it does not know.
        table[[*table.filter(SIZE)]] = table.filter(SIZE).where(lambda size: size > 0)
    own = marks.reindex(columns=["item", *SIZE]).round(dict.fromkeys(SIZE, 0))
    usual = own.value_counts().sort_index().sort_values(kind="stable").reset_index()
    usual = usual.drop_duplicates("item", keep="last").set_index("item")[SIZE]
    if len(usual):
        named, known = usual.reindex(rows.items.index), rows.items.reindex(columns=SIZE)
        known = known.fillna(named) if is_gold else named.fillna(known)
        rows.items = rows.items.assign(**known)
    sizes = rows.items.reindex(index=marks["item"], columns=SIZE).to_numpy(float)
    corners, limits = marks[VALUES["boxes"]], sizes[:, [0, 1, 0, 1]]
    beyond = abs(corners / limits - 0.5) - 0.5
    is_outside = (beyond > _OVERSHOOT).any(axis=1)
    inside = corners.mask(beyond > 0, (corners > 0) * limits)
    marks.loc[~is_outside, VALUES["boxes"]] = inside[~is_outside]
    if n_cut := int(((beyond > 1e-6).any(axis=1) & ~is_outside).sum()):
        warn(f"Boxes that ran just past their image were cut at its edge: {n_cut:,}.")
    return {
        "An image has two sizes": (abs(own[SIZE] - sizes) > 1).any(axis=1),
        "A box lies outside its image": is_outside,
        "A box has no area": (marks["x1"] <= marks["x0"])
        | (marks["y1"] <= marks["y0"]),
    }


def _cleaned(labels: pd.Series, request: Request, known: Sequence[str]) -> pd.Series:
    """Rename labels as classes are, and spell them as is known, or as most do."""
    rules = LabelRules.of(request)
    if not request.is_gold:
        warn_of_unmatched(rules.unmatched(labels.unique()))
    labels = labels.map({label: rules.text(label) for label in labels.unique()})
    uses = Counter(labels[labels != ""])
    ranked = dict.fromkeys([*known, *sorted(uses, key=lambda x: (-uses[x], x))])
    groups = grouped(ranked, label_key if request.merge_labels else str)
    warn_of_spellings(groups)
    usual = {label: group[0] for group in groups for label in group}
    return labels.map(usual | {"": ""}).astype(object)


def valid_marks(
    rows: Rows, request: Request, known: Sequence[str] = ()
) -> pd.DataFrame:
    """Return the valid marks, and refuse or tally the others."""
    marks, kind = rows.marks, rows.kind
    if kind == "text":
        # Among several workers, whoever wrote nothing heard nothing.
        is_shared = marks.groupby("item")["worker"].transform("nunique") > 1
        marks["text"] = marks["text"].mask(is_shared & marks["text"].isna(), "")
    is_mark, checks = marks[VALUES[kind]].notna().any(axis=1), {}
    if kind == "text":
        rows.dropped["no text"] += int((~is_mark).sum())
    else:
        checks["A coordinate is too large"] = marks[VALUES[kind]].max(axis=1) > 2**53
        checks |= (
            _span_checks(rows)
            if kind == "spans"
            else _box_checks(rows, request.is_gold)
        )
    is_typed, is_named = (
        is_filled(marks["label"]),
        ~marks["label"].isin(["", *MISSING_VALUES]),
    )
    marks["label"] = _cleaned(marks["label"], request, known)
    if has_labels := ((is_named | is_filled(marks["label"])) & is_mark).any():
        checks["A mark has no label"] = ~is_typed
        is_unwanted = is_mark & is_typed & (marks["label"] == "")
        rows.dropped["no label"] += int(is_unwanted.sum())
        is_mark &= ~is_unwanted
    problems = marks["problem"]
    for problem, is_bad in checks.items():
        problems = problems.mask((problems == "") & is_mark & is_bad, problem)
    marks["problem"] = problems
    invalid = problems[problems != ""]
    if len(invalid) and not request.drop_invalid:
        first, n = marks.loc[invalid.index[0]], int((invalid == invalid.iloc[0]).sum())
        cells = first[["item", "worker", *VALUES[kind]]].dropna()
        where = ", ".join(f"{name} {quoted(as_text(v))}" for name, v in cells.items())
        # With nothing else to read, the option would only lead to the next error.
        fix = f", or pass {arg('drop_invalid')} to leave them out"
        raise InputError(
            f"{invalid.iloc[0]} ({counted(n, 'time')}, first at {where}). Correct such "
            f"marks{fix * bool((is_mark & (problems == '')).any())}."
        )
    rows.dropped.update(problem[0].lower() + problem[1:] for problem in invalid)
    names = ["item", "worker", *VALUES[kind], *["label"] * bool(has_labels)]
    marks = marks.loc[is_mark & (problems == ""), names].reset_index(drop=True)
    if kind == "spans" and (marks[VALUES[kind]] % 1 == 0).all(axis=None):
        marks = marks.astype(dict.fromkeys(VALUES[kind], "int64"))
    return marks
