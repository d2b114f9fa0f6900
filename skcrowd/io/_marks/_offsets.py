"""Find the text that spans point into, and make their offsets count its characters."""

import re
from bisect import bisect_left
from functools import cache

import numpy as np
import pandas as pd

from ..._utils import counted, warn
from .._cells import matches
from .._item_texts import text_key
from .._names import usual_names

Offsets = tuple[int, int]

_SAMPLE = 200
_LINK = r"\s*(\w+://|/|data:)\S*\s*"
# JavaScript counts each of these as two, as they take two units of UTF-16.
_WIDE = "[\U00010000-\U0010ffff]"


def _covers_words(text: str, start: int, end: int) -> bool:
    """Tell whether a span lies in a text, and begins and ends with whole words."""
    if not 0 <= start < end <= len(text) or text[start:end] != text[start:end].strip():
        return False
    pairs = (text[max(at - 1, 0) : at + 1] for at in (start, end))
    return not any(len(pair) == 2 and pair.isalnum() for pair in pairs)


def spanned_columns(data: pd.DataFrame, marks: pd.DataFrame) -> list[str]:
    """Return the columns of text that most spans fit, the best first."""
    spans = marks[marks["start"].astype(float) < marks["end"].astype(float)]
    spans = spans.reindex(columns=["start", "end", "quote"], fill_value="")[:_SAMPLE]

    def fits(text: str, start: float, end: float, quote: str) -> bool:
        if quote:
            return quote in text
        is_part = len(text) > end - start and len(text.split()) > 1
        return is_part and _covers_words(text, int(start), int(end))

    found = {}
    for name in data.columns.difference(usual_names(data, "note"), sort=False):
        texts = data[name][spans.index]
        is_text = (texts != "") & ~matches(texts, _LINK)
        rows = zip(texts[is_text], spans[is_text].to_numpy(object), strict=True)
        n_fitting = sum(fits(text, *span) for text, span in rows)
        if 2 * n_fitting >= max(is_text.sum(), 1):
            found[name] = n_fitting, name == "text", texts.str.len().sum()
    return sorted(found, key=found.__getitem__, reverse=True)


def without_links(texts: pd.Series) -> pd.Series:
    """Empty the cells that only say where a text is."""
    return texts.mask(matches(texts, _LINK), "")


def _words(text: str) -> list[str]:
    # Label Studio spells out the line breaks in a span's text.
    return text.replace("\\n", "\n").split()


def _place_of(quote: str, text: str, readings: list[Offsets]) -> Offsets | None:
    """Return the first reading that covers some words, or else their nearest place."""
    for start, end in readings:
        if end <= len(text) and _words(text[start:end]) == _words(quote):
            return start, end
    pattern = r"(?:\s|\\n)+".join(map(re.escape, _words(quote)))
    places = [found.span() for found in re.finditer(pattern, text) if pattern]
    places = [place for place in places if _covers_words(text, *place)] or places
    return min(places, key=lambda p: abs(p[0] - readings[0][0]), default=None)


def mend_offsets(marks: pd.DataFrame, texts: dict, counts_utf_16: bool) -> None:
    """Move the spans that were counted otherwise, or in another copy of their text.

    A span's quote decides. Without one, the count that gives whole words does; then
    that which gives most other spans whole words; and last ``counts_utf_16``.
    """

    @cache
    def doubled(item: object, pattern: str, step: int) -> list[int]:
        found = enumerate(re.finditer(pattern, texts[item]))
        return [match.start() + step * n for n, match in found]

    def recounted(item: object, span: Offsets, pattern: str, step: int) -> Offsets:
        places = doubled(item, pattern, step)
        start, end = (at - step * bisect_left(places, at) for at in span)
        return start, end

    moved, doubtful, key = {}, {}, cache(text_key)
    spans = marks.reindex(
        columns=["item", "start", "end", "quote", "copy"], fill_value=""
    )
    for row, item, start, end, quote, copy in spans.itertuples():
        if item not in texts or not 0 <= start < end <= 2**53:
            continue
        text, span = texts[item], (int(start), int(end))
        if not quote and copy != text and end <= len(copy) and key(copy) == key(text):
            is_texts = _covers_words(text, *span) and not _covers_words(copy, *span)
            quote = "" if is_texts else copy[slice(*span)]
        in_units = recounted(item, span, _WIDE, 1)
        if quote:
            readings = [span, in_units, recounted(item, span, "\r\n", -1)]
            if (place := _place_of(quote, text, readings)) is None:
                marks.loc[row, "problem"] = "A span's words are not in its text"
            elif place != span:
                moved[row] = place
        elif in_units != span:
            fit = [
                _covers_words(text, *s) - (s[1] > len(text)) for s in (span, in_units)
            ]
            doubtful[row] = in_units, np.sign(fit[1] - fit[0])
    lean = np.mean([vote for _, vote in doubtful.values()] or 0)
    by_default = lean > 0 if abs(lean) > 0.5 else counts_utf_16
    moved |= {row: to for row, (to, vote) in doubtful.items() if vote + by_default > 0}
    if moved:
        marks.loc[list(moved), ["start", "end"]] = list(moved.values())
        warn(
            f"Moved {counted(len(moved), 'span')} whose offsets counted an emoji as "
            "two, or counted other blanks than the text has."
        )
