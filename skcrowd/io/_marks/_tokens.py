"""Write spans over tokens: CoNLL's BIO tags, and spaCy's DocBin."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from ..._utils import counted, listed, warn
from ...aggregation._marks import Tokenizer
from ...exceptions import InputError
from .._json import Record

Span = tuple[int, int, str]  # the first token, the one after the last, and the label


def _tokenized(
    items: Mapping[object, Record],
) -> Iterator[tuple[object, list[str], list[Span], list[Span]]]:
    """Yield each item, its tokens, its spans, and the best that do not overlap.

    Tokens are words, other characters, and blanks. They also break where a span does.
    """
    if lacking := [item for item, data in items.items() if "text" not in data]:
        raise InputError(
            f"Tokens need the text that spans point into, which {listed(lacking, 3)} "
            "lack. Add it as a column 'text', or write .jsonl."
        )
    tokenizer, n_lost = Tokenizer(data["text"] for data in items.values()), 0
    for item, data in items.items():
        text, marks = data["text"], data["marks"]
        parts = enumerate(tokenizer.split(text))
        pieces = [piece for n, part in parts for piece in ([part] if n % 2 else part)]
        ends = [int(mark[end]) for mark in marks for end in ("start", "end")]
        edges = sorted({0, *accumulate(map(len, pieces)), *ends})
        place, spans, flat = {at: n for n, at in enumerate(edges)}, [], []
        is_free = [True] * len(edges)
        # Of overlapping spans, the likeliest is kept, and then the longest.
        for mark in sorted(
            marks, key=lambda m: (-m.get("score", 1), m["start"] - m["end"])
        ):
            a, b = place[mark["start"]], place[mark["end"]]
            spans.append((a, b, str(mark.get("label", "span"))))
            if all(is_free[a:b]):
                is_free[a:b] = [False] * (b - a)
                flat.append(spans[-1])
        n_lost += len(spans) - len(flat)
        yield item, [text[a:b] for a, b in pairwise(edges)], sorted(spans), sorted(flat)
    if n_lost:
        warn(
            f"Entity tags cannot overlap, so they lack {counted(n_lost, 'span')}. All "
            "are in .jsonl and .csv, and in spans['sc'] of .spacy."
        )


def conll_bytes(items: Mapping[object, Record]) -> bytes:
    """Return a word and its tag on each line, and an empty line after each item."""
    lines = []
    for _, tokens, _, spans in _tokenized(items):
        tags = {n: "O" for n, token in enumerate(tokens) if token.strip()}
        for start, stop, label in spans:
            for order, n in enumerate(n for n in range(start, stop) if n in tags):
                tags[n] = ("I-" if order else "B-") + "_".join(label.split())
        lines += [*(f"{tokens[n]} {tag}\n" for n, tag in tags.items()), "\n"]
    return "".join(lines).encode()


def _attached(tokens: Sequence[str]) -> list[bool]:
    """Mark the spaces that spaCy keeps with the token before them."""
    return [False, *(b == " " and not a.isspace() for a, b in pairwise(tokens))]


def spacy_bytes(items: Mapping[object, Record]) -> bytes:
    """Return the documents as ``spacy train`` reads them."""
    try:
        from spacy.tokens import Doc, DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise InputError(
            "Writing .spacy needs spaCy: pip install spacy. Or write .conll, which "
            "'spacy convert' reads."
        ) from None
    vocab, docs = Vocab(), DocBin(store_user_data=True)
    for item, tokens, spans, flat in _tokenized(items):
        is_space, starts = (
            [*_attached(tokens), False],
            [0, *accumulate(map(len, tokens))],
        )
        words = [n for n in range(len(tokens)) if not is_space[n]]
        doc = Doc(vocab, [tokens[n] for n in words], [is_space[n + 1] for n in words])
        found = {
            span: doc.char_span(
                starts[span[0]], starts[span[1]], span[2], alignment_mode="contract"
            )
            for span in spans
        }
        doc.set_ents([entity for span in flat if (entity := found[span])])
        doc.spans["sc"], doc.user_data["id"] = [*filter(None, found.values())], item
        docs.add(doc)
    return docs.to_bytes()
