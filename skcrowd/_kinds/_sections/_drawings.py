"""Draw one item's spans, boxes or answers. Users' text goes in through `format`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from markupsafe import Markup, escape
from numpy.typing import NDArray

from ..._utils import counted, excerpt, shortened
from ...aggregation._marks import BOX, Tokenizer

Span = tuple[float, float, str]

_BLUE, _ORANGE = "#17609c", "#c4610a"
_AGREED = Markup('<mark style="background:#cfe4f7">{}</mark>')
_DIFFERING = Markup('<mark style="background:#ffd9ad">{}</mark>')
_TAG = Markup('<sup style="color:#55616e;font-size:.7em">{}</sup>')
# A page stays small however long an item is.
_MAX_ROWS, _MAX_CHARACTERS, _MAX_SPANS, _MAX_BOXES, _MAX_WORDS = 8, 240, 40, 500, 60


def _rows(agreed: Markup, answers: Iterable[tuple[object, Markup]]) -> Markup:
    """Set the consensus above the workers' answers, of which equal ones share a row."""
    workers: dict[Markup, list[str]] = {}
    for worker, answer in answers:
        workers.setdefault(answer, []).append(shortened(worker, 24))
    row = Markup(
        '<tr><td style="width:6rem;vertical-align:top" class="quiet">{}'
        '<td dir="auto" style="max-width:none">{}'
    )
    rows = [row.format(Markup("<strong>Consensus</strong>"), agreed)]
    for answer, names in sorted(workers.items(), key=lambda each: -len(each[1])):
        who = ", ".join(names) if len(names) < 4 else counted(len(names), "worker")
        rows.append(row.format(who, answer))
    if (n_more := len(workers) - _MAX_ROWS) > 0:
        rows[_MAX_ROWS + 1 :] = [
            row.format("", f"and {counted(n_more, 'other answer')}")
        ]
    return Markup('<table style="table-layout:fixed">{}</table>').format(
        Markup().join(rows)
    )


def _spans_in(table: pd.DataFrame, low: float, high: float) -> list[Span]:
    table = table[(table["end"] > low) & (table["start"] < high)]
    labels = table["label"].astype(str) if "label" in table else [""] * len(table)
    return sorted(zip(table["start"], table["end"], labels, strict=True))


def _highlighted(
    text: str, low: int, high: int, spans: list[Span], agreed: list[Span]
) -> Markup:
    ends = (min(max(int(at), low), high) for span in spans for at in span[:2])
    parts = [Markup("… " if low else "")]
    for start, end in pairwise(sorted({low, high, *ends})):
        over = [span for span in spans if span[0] < end and span[1] > start]
        style = _AGREED if set(over) <= set(agreed) else _DIFFERING
        parts.append(style.format(text[start:end]) if over else escape(text[start:end]))
        closing = [label for _, stop, label in over if min(stop, high) <= end]
        parts += [_TAG.format(shortened(label, 24)) for label in closing if label]
    return Markup().join(parts) + (" …" if high < len(text) else "")


def _bars(low: float, high: float, spans: list[Span], agreed: list[Span]) -> Markup:
    """Draw spans whose text is unknown along a line."""
    bar = Markup(
        '<rect x="{:.2f}%" width="{:.2f}%" y="2" height="14" fill="{}" opacity=".8" '
        'stroke="#fff"><title>{} {:.10g} to {:.10g}</title></rect>'
    )
    bars = []
    for span in spans:
        left, right = (np.clip(span[:2], low, high) - low) * 100 / (high - low)
        colour = _BLUE if span in agreed else _ORANGE
        bars.append(bar.format(left, right - left, colour, span[2], *span[:2]))
    line = Markup('<svg width="100%" height="18" style="display:block">{}</svg>')
    return line.format(Markup().join(bars))


def draw_spans(
    marks: pd.DataFrame,
    workers: Sequence[object],
    consensus: pd.DataFrame,
    text: str | None,
    focus: float,
) -> Markup:
    """Show the stretch around `focus` as each worker marked it."""
    near = marks.iloc[np.argsort((marks["start"] - focus).abs())[:_MAX_SPANS]]
    low, high = near["start"].min(), near["end"].max()
    if text is not None and focus < len(text):
        low = max(
            min(int(focus) - _MAX_CHARACTERS // 2, len(text) - _MAX_CHARACTERS), 0
        )
        high = min(low + _MAX_CHARACTERS, len(text))
    else:
        text = None
    agreed = _spans_in(consensus, low, high)

    def shown(spans: list[Span]) -> Markup:
        if text is None:
            return _bars(low, high, spans, agreed)
        return _highlighted(text, low, high, spans, agreed)

    own = {w: _spans_in(table, low, high) for w, table in marks.groupby("worker")}
    rows = _rows(shown(agreed), ((w, shown(own.get(w, []))) for w in workers))
    scale = Markup(
        '<p class="quiet">Offsets {:.10g} to {:.10g}; the file has no text.</p>'
    )
    return rows if text is not None else rows + scale.format(low, high)


def _rectangles(boxes: pd.DataFrame, colour: str, width: float) -> Iterator[Markup]:
    rectangle = Markup(
        '<rect x="{:.6g}" y="{:.6g}" width="{:.6g}" height="{:.6g}" fill="none" '
        'stroke="{}" stroke-width="{}" vector-effect="non-scaling-stroke">'
        "<title>{} {}</title></rect>"
    )
    for box in boxes.head(_MAX_BOXES).to_dict("records"):
        x0, y0, x1, y1 = (box[name] for name in BOX)
        names = box.get("worker", "Consensus"), box.get("label", "")
        yield rectangle.format(x0, y0, x1 - x0, y1 - y0, colour, width, *names)


def draw_boxes(marks: pd.DataFrame, consensus: pd.DataFrame, size: NDArray) -> Markup:
    """Draw the boxes within the image's frame or, if its size is unknown, their own."""
    corners = marks[list(BOX)].to_numpy()
    low, high = corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)
    margin = (high - low).max() / 30
    if (size > 0).all():
        low, high, margin = np.minimum(low, 0), np.maximum(high, size), 0
    width, height = high - low + 2 * margin
    shapes = [*_rectangles(marks, _ORANGE, 1), *_rectangles(consensus, _BLUE, 2.5)]
    drawing = Markup(
        '<svg viewBox="{:.6g} {:.6g} {:.6g} {:.6g}" role="img" aria-label="Boxes" '
        'style="width:min(100%,{:.1f}rem);background:#f1f3f6">{}</svg>'
    ).format(*low - margin, width, height, 20 * width / height, Markup().join(shapes))
    notes = []
    if "label" in marks:
        counts = marks["label"].value_counts().head(6).items()
        notes.append(
            f"Drawn: {', '.join(f'{n} {shortened(x, 24)}' for x, n in counts)}."
        )
    if len(marks) > _MAX_BOXES:
        notes.append(f"Only the first {_MAX_BOXES} boxes are shown.")
    return drawing + Markup('<p class="quiet">{}</p>').format(" ".join(notes))


def draw_texts(answers: pd.DataFrame, agreed: str) -> Markup:
    """Show each answer's words against the consensus, from the first that differs."""
    from rapidfuzz.distance import Levenshtein

    tokenizer = Tokenizer([agreed, *answers["text"]])
    words, parts = tokenizer.encode(agreed), tokenizer.split(agreed)
    edits = [Levenshtein.opcodes(words, tokenizer.encode(t)) for t in answers["text"]]
    starts = [op.src_start for ops in edits for op in ops if op.tag != "equal"]
    low = max(min(min(starts, default=0) - 5, len(words) - _MAX_WORDS), 0)
    high = min(low + _MAX_WORDS, len(words))

    def cut(own: list[str], start: int, stop: int) -> str:
        lead = own[0] if start == 0 < stop else ""
        return excerpt(lead + "".join(own[2 * start + 1 : 2 * stop + 1]), 1000)

    def framed(pieces: Iterable[str]) -> Markup:
        return Markup().join(["… " * (low > 0), *pieces, " …" * (high < len(words))])

    def compared(text: str, ops: Iterable[Sequence]) -> Iterator[str]:
        own = tokenizer.split(text)
        for tag, i, stop, j, end in ops:
            first, last = max(i, low), min(stop, high)
            if tag == "insert" and low <= i <= high:
                yield _DIFFERING.format(cut(own, j, end))
            elif tag == "delete" and first < last:
                yield Markup(' <del class="quiet">{}</del> ').format(
                    cut(parts, first, last)
                )
            elif first < last:
                piece = cut(own, j + first - i, j + last - i)
                yield piece if tag == "equal" else _DIFFERING.format(piece)

    rows = zip(answers["worker"], answers["text"], edits, strict=True)
    return _rows(
        framed([cut(parts, low, high)]),
        ((worker, framed(compared(text, ops.as_list()))) for worker, text, ops in rows),
    )
