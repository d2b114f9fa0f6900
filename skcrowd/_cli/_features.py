"""Turn columns of numbers, categories and text into a matrix."""

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from .._utils import listed, warn
from ..exceptions import InputError

_MAX_CATEGORIES = 200
_MAX_TERMS = 100_000


def _kind(column: pd.Series) -> str:
    n_distinct = column.nunique(dropna=False)
    if n_distinct < 2:
        return "unused"
    if pd.api.types.is_float_dtype(column):
        return "number"
    given = column[column != ""]
    has_words = given.str.contains(r"\w\w\W+\w").mean() > 0.5
    if n_distinct <= max(len(given) / 2, 2) and (n_distinct <= 50 or not has_words):
        return "category"
    # Values that seldom repeat and have no words are ids, links or file names.
    return "text" if given.str.contains(r"\s|[^\x00-\u2e7f]").mean() > 0.2 else "unused"


def column_kinds(features: pd.DataFrame) -> dict[str, list[str]]:
    """Sort the columns into numbers, categories, text and those of no use."""
    kinds: dict[str, list[str]] = {
        "number": [],
        "category": [],
        "text": [],
        "unused": [],
    }
    for name, column in features.items():
        kinds[_kind(column)].append(name)
    if len(kinds["unused"]) == features.shape[1]:
        raise InputError(
            "The features have no column of numbers, categories or text that varies "
            f"among the items with votes. Columns besides the id: {listed(features)}."
        )
    if kinds["unused"]:
        warn(
            f"Not used, as constant or like ids: {listed(kinds['unused'])}. To use "
            "prices or dates, write them as plain numbers."
        )
    return kinds


def _vectorizer(texts: pd.Series) -> TfidfVectorizer:
    # Chinese and Japanese put no space between words.
    has_spaces = texts[texts != ""].str.contains(r"\s").mean() > 0.2
    return TfidfVectorizer(
        analyzer="word" if has_spaces else "char",
        ngram_range=(1, 1 if has_spaces else 2),
        sublinear_tf=True,
        max_features=_MAX_TERMS,
    )


def make_encoder(
    features: pd.DataFrame, kinds: dict[str, list[str]]
) -> ColumnTransformer:
    """Return the transformer for these kinds of column."""
    numbers = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    categories = OneHotEncoder(handle_unknown="ignore", max_categories=_MAX_CATEGORIES)
    texts = [
        (f"text{position}", _vectorizer(features[name]), name)
        for position, name in enumerate(kinds["text"])
    ]
    return ColumnTransformer(
        [
            ("numbers", numbers, kinds["number"]),
            ("categories", categories, kinds["category"]),
            *texts,
        ]
    )
