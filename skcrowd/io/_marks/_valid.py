"""Check marks, and mend their offsets and the spelling of their labels."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from ..._utils import arg, counted, listed, quoted, warn
from ...exceptions import InputError
from .._cells import as_text, is_filled
from ._base import VALUES, Rows


def _from_utf_16(text: str, offset: float) -> int:
    return len(
        text.encode("utf-16-le")[: 2 * int(offset)].decode("utf-16-le", "ignore")
    )


def _fits(text: str, quote: str, start: float, end: float) -> bool:
    """Tell whether a span lies in the text and, where its own is given, covers that."""
    if end > len(text) or not quote:
        return end <= len(text)
    # Label Studio spells out the line breaks in a span's text.
    pair = text[int(start) : int(end)], quote
    covered, given = (part.replace("\\n", "\n").replace("\r", "") for part in pair)
    return covered == given


def _check_offsets(marks: pd.DataFrame, texts: dict[object, str]) -> None:
    """Mend offsets that count an emoji as two, and warn of those that miss the text."""
    quotes = marks["quote"] if "quote" in marks else [""] * len(marks)
    spans = zip(marks["item"], marks["start"], marks["end"], quotes, strict=True)
    mended, strays = {}, []
    for row, (item, start, end, quote) in enumerate(spans):
        if (text := texts.get(item)) is None or not 0 <= start < end <= 2**53:
            continue
        if _fits(text, quote, start, end):
            continue
        offsets = _from_utf_16(text, start), _from_utf_16(text, end)
        if quote and _fits(text, quote, *offsets):
            mended[row] = offsets
        else:
            strays.append(item)
    if mended:
        marks.loc[list(mended), ["start", "end"]] = list(mended.values())
        warn(f"Moved {counted(len(mended), 'span')} that counted an emoji as two.")
    if strays:
        warn(
            f"The offsets of {counted(len(strays), 'span')} do not fit the text, "
            f"first in item {quoted(strays[0])}. Check that the text is what was shown."
        )


def valid_marks(rows: Rows, drop_invalid: bool) -> pd.DataFrame:
    """Return the valid marks, and refuse or tally the others."""
    marks, kind = rows.marks, rows.kind
    if kind == "text":
        # Among several workers, whoever wrote nothing heard nothing.
        is_shared = marks.groupby("item")["worker"].transform("nunique") > 1
        marks["text"] = marks["text"].mask(is_shared & marks["text"].isna(), "")
    is_mark = marks[VALUES[kind]].notna().any(axis=1)
    checks = {}
    if kind == "spans":
        if "text" in rows.items:
            _check_offsets(marks, rows.items["text"].dropna().to_dict())
        checks["A span ends before it starts"] = marks["end"] < marks["start"]
        checks["A span is empty"] = marks["end"] == marks["start"]
        checks["A span starts before 0"] = marks["start"] < 0
    elif kind == "boxes":
        is_flat = (marks["x1"] <= marks["x0"]) | (marks["y1"] <= marks["y0"])
        checks["A box has no area"] = is_flat
    else:
        rows.dropped["no text"] += int((~is_mark).sum())
    if kind != "text":
        checks["A coordinate is too large"] = marks[VALUES[kind]].max(axis=1) > 2**53
    is_labelled = is_filled(marks["label"])
    if (is_labelled & is_mark).any():
        checks["A mark has no label"] = is_mark & ~is_labelled
    problems = marks["problem"]
    for problem, is_bad in checks.items():
        problems = problems.mask((problems == "") & is_bad, problem)
    invalid = problems[problems != ""]
    if len(invalid) and not drop_invalid:
        first, n = marks.loc[invalid.index[0]], int((invalid == invalid.iloc[0]).sum())
        cells = first[["item", "worker", *VALUES[kind]]].dropna()
        where = ", ".join(f"{name} {quoted(as_text(v))}" for name, v in cells.items())
        raise InputError(
            f"{invalid.iloc[0]} ({counted(n, 'time')}, first at {where}). Correct such "
            f"marks, or pass {arg('drop_invalid')} to leave them out."
        )
    rows.dropped.update(problem[0].lower() + problem[1:] for problem in invalid)
    names = ["item", "worker", *VALUES[kind]]
    names += ["label"] if (is_labelled & is_mark).any() else []
    marks = marks.loc[is_mark & (problems == ""), names].reset_index(drop=True)
    if kind == "spans" and (marks[VALUES[kind]] % 1 == 0).all(axis=None):
        marks = marks.astype(dict.fromkeys(VALUES[kind], "int64"))
    return marks


def merged_labels(labels: pd.Series, known: Sequence[str] = ()) -> pd.Series:
    """Spell labels that differ only in case as is known, or as most are spelled."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    for label in [*known, *sorted(counts, key=lambda label: (-counts[label], label))]:
        usual.setdefault(label.casefold(), label)
    names = {label: usual[label.casefold()] for label in counts}
    if changed := [label for label in names if names[label] != label]:
        warn(f"Merged with labels that differ only in case: {listed(changed)}.")
    return labels.map(names).astype(object)
