"""Parse brat's standoff files and CoNLL's tags, and name the formats that we cannot."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from ..._utils import quoted, warn
from ...exceptions import InputError
from .._json import JSONValue, Record

FORMAT, MARKS = "@format", "@marks"
MARK_TABLE = (
    "Make a table with a row for each mark, and the columns item, worker, label and "
    "either start, end or x0, y0, x1, y1."
)

_TAG = re.compile(r"(?i)O|[BIESLU](?:[-_]\S+)?")
_FOREIGN = {
    "Pascal VOC XML": r"\A(<\?.*>\s*)?<annotation[ >].*<(object|size)>",
    "CVAT's XML (its COCO export is read)": r"\A<.*annotations>\s*<version>",
    "UIMA XMI": r"\A<.*xmi:XMI",
    "WebAnno TSV (its CoNLL export is read)": r"\A#FORMAT=WebAnno",
    "YOLO": r"\A(\d+( [01]\.\d+){4}\s*)+(\Z|\d+ )",
    "LabelMe's JSON": r'\A\{\s*"version".*"shapes"\s*:\s*\[',
    "the JSON of VGG's image annotator": r'\A\{.*("_via_settings"|"shape_attributes"):',
}


def check_not_foreign(head: str) -> None:
    """Refuse a text that begins as another tool's marks do."""
    for name, pattern in _FOREIGN.items():
        if re.search(pattern, head, re.DOTALL):
            raise InputError(f"skcrowd cannot read {name}. {MARK_TABLE}")


def brat_record(name: str, annotations: str, text: str) -> Record:
    """Return a document with its spans. One in several pieces gives a span for each."""
    marks: list[Record] = []
    copies = text, text.replace("\r\n", "\n")  # Git may have changed the line ends.
    for line in filter(str.strip, re.split("[\r\n]", annotations)):
        if re.match(r"[RAMNE#*]\d*\s", line := line.strip()):
            marks.append({})  # a relation, an event or a note
            continue
        if not (
            found := re.fullmatch(r"T\S+\s+(\S+) (\d+ \d+(?:;\d+ \d+)*)\s*(.*)", line)
        ):
            raise InputError(f"The line {quoted(line)} is not in brat's format.")
        label, places, quote = found.groups()
        ends = [*map(int, re.split("[ ;]", places))]
        # brat breaks a span at the end of a line, and joins its words by one space.
        gaps = zip(ends[1:-1:2], ends[2::2], strict=True)
        if any(all(t[a:b].strip() for t in copies) for a, b in gaps):
            warn("A span in several pieces is read as a span for each piece.")
        else:
            ends = [ends[0], ends[-1]]
        for start, end in zip(ends[::2], ends[1::2], strict=True):
            own, quote = (
                (quote, "")
                if len(ends) == 2
                else (quote[: end - start], quote[end - start + 1 :])
            )
            marks.append({"start": start, "end": end, "label": label, "text": own})
    return {FORMAT: "brat", "id": name, "text": text, MARKS: marks}


def _sentences(text: str) -> Iterator[list[list[str]]]:
    """Yield each sentence's rows of cells, without comments or the words' numbers."""
    # A word may hold a space if tabs end the cells, but not nearly every word.
    is_tabbed = 2 * len(re.findall(r"(?m)^\S+ +\S[^\t\n]*\t", text)) <= len(
        re.findall(r"(?m)^.*\t", text)
    )
    for block in re.split(r"\n\s*\n", re.sub("\r\n?", "\n", text)):
        lines = (line.strip(" \t") for line in block.split("\n"))
        rows = [
            re.split(r" *\t\s*" if is_tabbed and "\t" in line else "[ \t]+", line)
            for line in lines
        ]
        rows = [row for row in rows if row[0] not in ("", "-DOCSTART-")]
        rows = [row for row in rows if row[0][0] != "#" or _TAG.fullmatch(row[-1])]
        if rows:
            is_numbered = all(r[0] == str(n) and r[2:] for n, r in enumerate(rows, 1))
            yield [row[1:] for row in rows] if is_numbered else rows


def is_conll(head: str) -> bool:
    """Tell whether a text begins with a word and its tag on each line."""
    rows = [row for rows in _sentences(head.rpartition("\n")[0]) for row in rows][:100]
    are_tags = [
        len(r) > 1 and re.fullmatch(r"O|\?|[BIESLU][-_]\S+", r[-1]) for r in rows
    ]
    return bool(rows and are_tags[0]) and sum(map(bool, are_tags)) > 0.7 * len(rows)


def _spans(words: Sequence[str], tags: Sequence[str]) -> list[list[JSONValue]]:
    """Return the spans of tags in any scheme: IOB1, BIO, BIOES or BILOU."""
    spans: list[list[JSONValue]] = []
    is_open = False
    for word, tag, stop in zip(
        words, tags, accumulate(len(w) + 1 for w in words), strict=True
    ):
        if not _TAG.fullmatch(tag := tag[:1].upper() + tag[1:]):
            raise InputError(
                f"The tag of {quoted(word)} in {quoted(' '.join(words))} is "
                f"{quoted(tag)}. CoNLL's tags are like B-PER, I-PER and O."
            )
        if (
            is_open
            and tag[0] in "IEL"
            and spans[-1][2].casefold() == tag[2:].casefold()
        ):
            spans[-1][1] = stop - 1
        elif tag != "O":
            spans.append([stop - 1 - len(word), stop - 1, tag[2:]])
        is_open = tag[0] in "BI"
    return spans


def conll_records(text: str) -> list[Record]:
    """Return each sentence with its spans.

    Several columns of tags are workers if they repeat a span, and else nested layers.
    """
    sentences = list(_sentences(text))
    rows = [row for sentence in sentences for row in sentence]
    cells, widths = {cell for row in rows for cell in row[1:]}, {*map(len, rows)}
    are_tags = len(widths) == 1 and all(map(_TAG.fullmatch, cells - {"?"}))
    columns = range(1, max(*widths, 2)) if are_tags else [-1]
    found = []
    for sentence in sentences:
        words, tags = (
            [r[0] for r in sentence],
            {c: [r[c] if r[1:] else "" for r in sentence] for c in columns},
        )
        spans = {c: _spans(words, own) for c, own in tags.items() if {*own} != {"?"}}
        found.append(({FORMAT: "conll", "text": " ".join(words)}, spans))
    joined = [[tuple(s) for own in spans.values() for s in own] for _, spans in found]
    if columns[1:] and (
        "?" in cells or any(len({s[:2] for s in own}) < len(own) for own in joined)
    ):
        warn("Each column of tags is read as a worker's.")
        return [
            record | {"worker": f"column {column + 1}", MARKS: own}
            for record, spans in found
            for column, own in spans.items()
        ]
    if columns[1:]:
        warn("No span stands in two columns of tags, so all are read as one worker's.")
    pairs = zip(found, joined, strict=True)
    return [record | {MARKS: own} for (record, spans), own in pairs if spans]
