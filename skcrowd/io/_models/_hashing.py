"""Replace the words and categories that a fitted model holds by their hashes.

Model files name the classes here, and depend on the hash: change neither.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import OneHotEncoder

from ...exceptions import InputError
from ._indices import parts


# With 64 bits, even a million words are most unlikely to share a hash.
@lru_cache(maxsize=2**16)
def _hash(text: str) -> int:
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "big")


def _hashed(cell: object) -> object:
    return f"{_hash(cell):016x}" if isinstance(cell, str) else cell


def _hashed_cells(X: Any) -> Any:
    if isinstance(X, pd.DataFrame):
        return X.map(_hashed)
    return np.frompyfunc(_hashed, 1, 1)(np.asarray(X, object))


class HashedVocabulary:
    """A vectorizer's ``vocabulary_`` that finds a word's column by its hash."""

    def __init__(self, vocabulary: Mapping[str, int]) -> None:
        words = sorted(vocabulary, key=vocabulary.__getitem__)
        self.hashes = np.array([_hash(word) for word in words], np.uint64)

    def __getstate__(self) -> dict[str, NDArray]:
        return {"hashes": self.hashes}

    @cached_property
    def _columns(self) -> dict[int, int]:
        return {code: column for column, code in enumerate(self.hashes.tolist())}

    def __getitem__(self, word: str) -> int:
        return self._columns[_hash(word)]

    def __contains__(self, word: str) -> bool:
        return _hash(word) in self._columns

    def __len__(self) -> int:
        return len(self.hashes)

    def items(self) -> Iterator[tuple[str, int]]:
        """Give each column's hash as its name."""
        return ((f"{code:016x}", i) for i, code in enumerate(self.hashes.tolist()))


class HashedOneHotEncoder(OneHotEncoder):
    """A one-hot encoder that knows each text by its hash."""

    def fit(self, X: Any, y: object = None) -> Self:
        return super().fit(_hashed_cells(X), y)

    def transform(self, X: Any) -> Any:
        return super().transform(_hashed_cells(X))


def _holds_words(part: object) -> bool:
    state = vars(part) if isinstance(part, BaseEstimator) else {}
    if isinstance(part, HashedOneHotEncoder):
        return False
    texts = (values.dtype.kind in "OU" for values in state.get("categories_", ()))
    return any(texts) or isinstance(state.get("vocabulary_"), dict)


def hash_words(model: Any) -> None:
    """Hash a model's vectorizers and encoders in place. It predicts the same."""
    for part in list(parts(model)):
        state = vars(part) if isinstance(part, CountVectorizer | OneHotEncoder) else {}
        if isinstance(state.get("vocabulary_"), dict):
            part.vocabulary_, part.vocabulary = HashedVocabulary(part.vocabulary_), None
            state.pop("stop_words_", None)
        # A dense encoder's columns may have gone to the next step under their names.
        is_sparse = type(part) is OneHotEncoder and part.sparse_output
        if is_sparse and "categories_" in state:
            part.__class__, part.categories = HashedOneHotEncoder, "auto"
            part.categories_ = [
                _hashed_cells(values) if values.dtype.kind in "OU" else values
                for values in part.categories_
            ]
        elif _holds_words(part):
            raise InputError(
                f"The {type(part).__name__} of this model holds the items' words, and "
                "cannot be hashed. Go on using the file that was saved from Python."
            )
