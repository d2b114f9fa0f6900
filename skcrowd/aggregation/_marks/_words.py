"""Split text in any script into words, and tell which spellings are one word."""

import re
import unicodedata
from collections.abc import Iterable

Words = list[int]

# How Unicode's names begin in the scripts that put no spaces between words.
_UNSPACED = (
    "CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA",
    "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN",
)  # fmt: skip
_APOSTROPHES = "'\u2019"
_SYMBOLS, _SPOKEN_SIGNS = ("Sc", "Sm", "So"), "%\u2030&#@\xa7"
_JOINERS = "\u200c\u200d"


def _any_of(characters: Iterable[str]) -> str:
    listed = "".join(map(re.escape, sorted(characters)))
    return f"[{listed}]" if listed else r"[^\s\S]"


class _Codes(dict[str, int]):
    """A number for each spelling, shared by those that differ only in case or form."""

    def __init__(self) -> None:
        self.words: dict[str, int] = {}
        self.spellings: dict[int, str] = {}  # the first of each word

    def __missing__(self, spelling: str) -> int:
        word = unicodedata.normalize("NFKC", spelling).casefold().replace("\u2019", "'")
        self[spelling] = self.words.setdefault(word, len(self.words))
        self.spellings.setdefault(self[spelling], spelling)
        return self[spelling]


class Tokenizer:
    """Splits the texts that it was built on. Without spaces, a character is a word."""

    def __init__(self, texts: Iterable[str]) -> None:
        # Python's \w leaves out combining marks, so the classes are spelled out.
        letters, marks, unspaced = set[str](), set[str](), set[str]()
        for character in (characters := set("".join(texts))):
            category = unicodedata.category(character)[0]
            if category == "M" or character in _JOINERS:
                marks.add(character)
            elif category in "LN":
                is_unspaced = unicodedata.name(character, "").startswith(_UNSPACED)
                (unspaced if is_unspaced else letters).add(character)
        word = f"{_any_of(letters)}{_any_of(letters | marks)}*"
        pattern = f"{word}(?:[{_APOSTROPHES}]{word})*"
        if unspaced:
            pattern = f"{_any_of(unspaced)}{_any_of(marks)}*|{pattern}"
        # The signs of tags such as <unk> and of pauses are no words.
        symbols = {c for c in characters if unicodedata.category(c) in _SYMBOLS}
        pattern += f"|{_any_of(symbols - {*'<>|~'} | {*_SPOKEN_SIGNS})}"
        self._pattern, self._codes = re.compile(f"({pattern})"), _Codes()
        self._unspaced, self.spellings = unspaced, self._codes.spellings

    def gap(self, before: str, after: str) -> str:
        """Return what keeps two words apart."""
        return " " if self._unspaced.isdisjoint([before[0], after[0]]) else ""

    def split(self, text: str) -> list[str]:
        """Return the words at the odd places, and what surrounds them at the even."""
        return self._pattern.split(text)

    def encode(self, text: str) -> Words:
        """Return a number for each word, whatever its case."""
        return list(map(self._codes.__getitem__, self._pattern.findall(text)))
