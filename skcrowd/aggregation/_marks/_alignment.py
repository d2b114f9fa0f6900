"""Align one item's answers, and vote on their words and then on their spelling."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from ._words import Tokenizer, Words

_NO_WORD = -1
# So many distinct answers may be an item's medoid. All would cost the workers squared.
_MAX_MEDOIDS = 100


def distances(answers: Sequence[Words], weights: NDArray) -> tuple[NDArray, NDArray]:
    """Return the share of words in which the commonest answers differ from each one.

    Also return each answer's own row in that table, or -1.
    """
    keys = [tuple(words) for words in answers]
    votes = dict.fromkeys(keys, 0.0)
    for words, weight in zip(keys, weights.tolist(), strict=True):
        votes[words] += weight
    commonest = nlargest(_MAX_MEDOIDS, votes, key=votes.__getitem__)
    rows = {words: row for row, words in enumerate(commonest)}
    table = cdist(
        commonest, answers, scorer=Levenshtein.normalized_distance, dtype=np.float64
    )
    return table, np.array([rows.get(words, -1) for words in keys])


def errors(targets: Sequence[Words], answers: Sequence[Words]) -> NDArray:
    """Return the share of words in which each answer differs from its target."""
    return np.array([*map(Levenshtein.normalized_distance, targets, answers)])


def count_edits(
    targets: Sequence[Words], answers: Sequence[Words]
) -> dict[str, NDArray]:
    """Count the words of each target, and what its answer did to them."""
    counts = []
    for target, answer in zip(targets, answers, strict=True):
        tags = [edit[0] for edit in Levenshtein.editops(target, answer).as_list()]
        counts.append([len(target), *map(tags.count, ("delete", "replace", "insert"))])
    names = "n_words", "missed", "changed", "invented"
    return dict(zip(names, np.array(counts).T, strict=True))


def vote_on_words(
    pivot: Words, answers: Sequence[Words], weights: Sequence[float]
) -> tuple[Words, bool]:
    """Align each answer with the pivot, and take the heaviest word in each slot.

    Also tell whether two words were equally heavy in some slot.
    """
    # Slot (i, 0) is the pivot's word i, and (i, -k) the kth inserted word before it.
    edits: dict[tuple[int, int], dict[int, float]] = {}
    for answer, weight in zip(answers, weights, strict=True):
        slot = (-1, 0)
        for edit, i, j, *_ in reversed(Levenshtein.editops(pivot, answer).as_list()):
            n_after = slot[1] if slot[0] == i else 0
            slot = (i, n_after - 1 if edit == "insert" else 0)
            word = _NO_WORD if edit == "delete" else answer[j]
            tally = edits.setdefault(slot, {})
            tally[word] = tally.get(word, 0) + weight
    words, total, is_tied = list(pivot), sum(weights), False
    for (i, place), tally in sorted(edits.items(), reverse=True):
        word = max(tally, key=tally.__getitem__)
        unchanged = total - sum(tally.values())
        if tally[word] > unchanged + 1e-9:
            words[i : i if place else i + 1] = [] if word == _NO_WORD else [word]
        *_, second, best = sorted([unchanged, *tally.values()])
        is_tied |= best - second < 1e-9
    return words, is_tied


def _lined_up(words: Words, answer: Words, parts: list[str]) -> list[str | None]:
    """Place an answer's words and punctuation where it agrees with `words`."""
    placed: list[str | None] = [None] * (2 * len(words) + 1)
    for run in Levenshtein.editops(words, answer).as_matching_blocks()[:-1]:
        i, j, size = 2 * run.a, 2 * run.b, 2 * run.size
        placed[i + 1 : i + size] = parts[j + 1 : j + size]
    if answer[:1] == words[:1]:
        placed[0] = parts[0]
    if answer[-1:] == words[-1:]:
        placed[-1] = parts[-1]
    return placed


def _heaviest(choices: Sequence[str | None], weights: Sequence[float]) -> str | None:
    if choices.count(choices[0]) == len(choices):
        return choices[0]
    tally: dict[str, float] = defaultdict(float)
    for choice, weight in zip(choices, weights, strict=True):
        if choice is not None:
            tally[choice] += weight
    return max(tally, key=tally.__getitem__)


def spell(
    words: Words,
    answers: Sequence[Words],
    texts: Sequence[str],
    weights: Sequence[float],
    tokenizer: Tokenizer,
) -> str:
    """Write the words with the case and punctuation that most of the workers used."""
    placed = [
        _lined_up(words, answer, tokenizer.split(text))
        for answer, text in zip(answers, texts, strict=True)
    ]
    parts = [_heaviest(choices, weights) for choices in zip(*placed, strict=True)]
    written = [part or "" for part in parts]
    # What lines up with no answer: a word that moved, or a gap where two were spliced.
    for place in range(1, len(parts), 2):
        written[place] = written[place] or tokenizer.spellings[words[place // 2]]
    for place in range(2, len(parts) - 1, 2):
        if parts[place] is None:
            written[place] = tokenizer.gap(written[place - 1], written[place + 1])
    return "".join(written)
