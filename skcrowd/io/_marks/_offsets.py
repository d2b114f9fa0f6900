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
    spans = marks[
        (marks["end"].astype(float) - marks["start"].astype(float)).between(1, 2**53)
    ]
    spans = spans.reindex(columns=["start", "end", "quote"], fill_value="")[:_SAMPLE]

    def fit(text: str, start: float, end: float, quote: str) -> float:
        covered = text[int(start) : int(end)]
        if quote:
            return 0.9 * (quote in text) + 0.1 * (quote == covered)
        is_part = len(text) > end - start and len(text.split()) > 1
        return is_part and _covers_words(text, int(start), int(end))

    found = {}
    others = [n for role in ("note", "time", "worker") for n in usual_names(data, role)]
    for name in data.columns.difference(others, sort=False):
        texts = data[name][spans.index]
        is_text = (texts != "") & ~matches(texts, _LINK)
        rows = zip(texts[is_text], spans[is_text].to_numpy(object), strict=True)
        n_fitting = sum(fit(text, *span) for text, span in rows)
        if n_fitting and n_fitting >= 0.45 * is_text.sum():
            found[name] = n_fitting, name == "text", texts.str.len().sum()
    return sorted(found, key=found.__getitem__, reverse=True)


def without_links(texts: pd.Series) -> pd.Series:
    """Empty the cells that only say where a text is."""
    return texts.mask(matches(texts, _LINK), "")


def _words(text: str) -> list[str]:
    # Label Studio spells out the line breaks in a span's text.
    return text.replace("\\n", "\n").split()


def _recounted(span: Offsets, places: list[int], step: int) -> Offsets:
    start, end = (at - step * bisect_left(places, at) for at in span)
    return start, end


class _Text:
    """A text, with the ways in which tools count it and where words stand in it."""

    def __init__(self, text: str) -> None:
        self.text, self._places = text, dict[str, list[Offsets]]()
        # Where each character of two units, and each CRLF, stands in the other count.
        self._wide, self._breaks = (
            [m.start() + step * n for n, m in enumerate(re.finditer(pattern, text))]
            for pattern, step in ((_WIDE, 1), ("\r\n", -1))
        )

    def from_utf_16(self, span: Offsets) -> Offsets:
        return _recounted(span, self._wide, 1) if self._wide else span

    def fit(self, span: Offsets) -> int:
        """Return 1 for whole words, -1 past the end, and else 0."""
        return _covers_words(self.text, *span) - (span[1] > len(self.text))

    def place_of(self, quote: str, span: Offsets) -> Offsets | None:
        """Return the count of a span that covers its words, or their nearest place."""
        text, words = self.text, _words(quote)
        for a, b in span, self.from_utf_16(span), _recounted(span, self._breaks, -1):
            if b <= len(text) and _words(text[a:b]) == words:
                return a, b
        if (pattern := r"(?:\s|\\n)+".join(map(re.escape, words))) not in self._places:
            found = [match.span() for match in re.finditer(pattern, text) if pattern]
            self._places[pattern] = [p for p in found if self.fit(p)] or found
        after = bisect_left(places := self._places[pattern], span)
        near = places[max(after - 1, 0) : after + 1]
        return min(near, key=lambda place: abs(place[0] - span[0]), default=None)


def mend_offsets(marks: pd.DataFrame, texts: dict, counts_utf_16: bool) -> None:
    """Move the spans that were counted otherwise, or in another copy of their text.

    A span's quote decides. Without one, the count that gives whole words does; then
    that which gives most other spans whole words; and last ``counts_utf_16``.
    """
    text_of, key, found, votes = cache(_Text), cache(text_key), {}, {}
    names = ["item", "start", "end", "quote", "copy"]
    rows = zip(
        marks.index,
        marks.reindex(columns=names, fill_value="").to_numpy(object),
        strict=True,
    )
    for row, (item, start, end, quote, copy) in rows:
        if item not in texts or not 0 <= start < end <= 2**53:
            continue
        own = text = text_of(texts[item])
        span = int(start), int(end)
        if not quote and copy != text.text and key(copy) == key(text.text):
            # A spreadsheet may have stripped the copy after the span was marked.
            own = max(
                text_of(copy),
                text,
                key=lambda t: max(map(t.fit, [span, t.from_utf_16(span)])),
            )
        if not quote and (in_units := own.from_utf_16(span)) != span:
            votes[row] = np.sign(own.fit(in_units) - own.fit(span))
        if quote or row in votes or own is not text:
            found[row] = span, quote, own, text
    lean, moved = np.mean([*votes.values()] or 0), {}
    by_default = lean > 0 if abs(lean) > 0.5 else counts_utf_16
    for row, (span, quote, own, text) in found.items():
        meant = own.from_utf_16(span) if votes.get(row, -1) + by_default > 0 else span
        quote = quote or ("" if own is text else own.text[slice(*meant)])
        if (place := text.place_of(quote, meant) if quote else meant) is None:
            marks.loc[row, "problem"] = "A span's words are not in its text"
        elif place != span:
            moved[row] = place
    if moved:
        marks.loc[list(moved), ["start", "end"]] = list(moved.values())
        warn(
            f"Moved {counted(len(moved), 'span')} whose offsets counted an emoji as "
            "two, or counted other blanks than the text has."
        )
