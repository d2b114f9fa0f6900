"""Tell what each column of features holds, and turn the columns into a matrix."""

from typing import TypedDict

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from .._utils import listed, quoted, warn
from ..exceptions import InputError
from ..io._names import matching
from ..io._values import (
    Notation,
    StrayCellsError,
    Values,
    read_dates,
    read_numbers,
    usual_mark,
)

KINDS = ("number", "date", "category", "text", "unused")
_READERS = {"number": read_numbers, "date": read_dates}
# Limits on the width of the matrix. Rarer categories share a column; rarer words go.
_MAX_CATEGORIES = 200
_MAX_TERMS = 100_000
# With no more distinct values than this, even sentences are categories.
_FEW_VALUES = 50
# Below this share, cells that are no numbers are typing errors in a column of numbers.
_FEW_STRAYS = 0.1
# The share of cells with a space from which a column is written in words.
_MIN_SPACED = 0.2


class Columns(TypedDict):
    """What training found out about the columns, as plain data."""

    kinds: dict[str, list[str]]  # the names of each of `KINDS`
    notations: dict[str, Notation]  # for the numbers and dates


def _kind_of_words(cells: pd.Series) -> str:
    n_distinct, given = cells.nunique(), cells[cells != ""]
    if n_distinct < 2:
        return "unused"
    has_words = given.str.contains(r"\w\w\W+\w").mean() > 0.5
    if n_distinct <= max(len(given) / 2, 2) and (
        n_distinct <= _FEW_VALUES or not has_words
    ):
        return "category"
    # Values that seldom repeat and have no words are ids, links or file names.
    is_text = given.str.contains("\\s|[^\\x00-\u2e7f]").mean() > _MIN_SPACED
    has_terms = given.astype(object).str.contains(r"\w\w").mean() > _MIN_SPACED
    return "text" if is_text and has_terms else "unused"


def _read_values(cells: pd.Series, mark: str) -> tuple[str, Values] | None:
    """Return the kind and values of numbers or dates; None if most cells are not."""
    for kind, read in _READERS.items():
        try:
            return kind, read(cells, mark if kind == "number" else "")
        except StrayCellsError as error:
            if error.share < 0.5:
                raise
    return None


def _is_plain(cells: pd.Series) -> bool:
    """Tell whether nearly every filled cell is a bare number."""
    is_bare = cells[cells != ""].str.fullmatch(r"[-+]?[0-9]*[.,]?[0-9]+([eE][-+0-9]+)?")
    return bool(is_bare.mean() > 1 - _FEW_STRAYS)


def learn_columns(cells: pd.DataFrame, trained: np.ndarray) -> Columns:
    """Sort the columns into kinds; `trained` marks the rows that will be learned from.

    A column of bare numbers that cannot be read is an error. Any other is left out with
    a warning, unless it has few enough values to be a category.
    """
    columns = Columns(kinds={kind: [] for kind in KINDS}, notations={})
    unreadable, mark = [], usual_mark(cells)
    for name, column in cells.items():
        kind = None
        try:
            if found := _read_values(column, mark):
                kind, values = found
                columns["notations"][name] = values.notation
                if len(np.unique(values.numbers[trained])) < 2:
                    kind = "unused"
        except InputError as error:
            if _is_plain(column):
                raise
            if column[trained].nunique() > min(_FEW_VALUES, trained.sum() / 2):
                warn(f"Not used as a feature. {error}")
                unreadable.append(name)
                kind = "unused"
        columns["kinds"][kind or _kind_of_words(column[trained])].append(name)

    unused = columns["kinds"]["unused"]
    if len(unused) == cells.shape[1]:
        raise InputError(
            "The features have no column of numbers, categories or text that varies "
            f"among the items with votes. Columns besides the id: {listed(cells)}."
        )
    if idle := [name for name in unused if name not in unreadable]:
        warn(f"Not used, as constant or like ids: {listed(idle)}.")
    return columns


def _check_unit(name: str, learned: str, found: str) -> None:
    if learned == found:
        return
    if learned and found:
        raise InputError(
            f"Column {quoted(name)} is in {quoted(found)}, but the model learned it in "
            f"{quoted(learned)}. Convert it."
        )
    if "%" in (learned, found):
        warn(
            f"Column {quoted(name)} has a % sign in only one of this file and the one "
            "that trained the model. 12% is read as 0.12, and 12 as 12."
        )


def _categories(cells: pd.Series) -> pd.Series:
    # A spreadsheet saves true as TRUE.
    lower = cells.str.lower()
    return cells.mask(lower.isin(["true", "false"]), lower)


def read_columns(cells: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Return the columns that the model uses, each read as its kind in training."""
    kinds = {
        name: kind
        for kind, names in columns["kinds"].items()
        for name in names
        if kind != "unused"
    }
    if absent := [name for name in kinds if len(matching(cells, name)) != 1]:
        raise InputError(
            f"The model needs the columns {listed(absent)}, but the features have "
            f"{listed(cells)}. Add or rename them."
        )
    typed, mark = {}, usual_mark(cells)
    for name, kind in kinds.items():
        column = cells[matching(cells, name)[0]]
        if kind in _READERS:
            learned = columns["notations"][name]
            known = mark if mark and kind == "number" else learned["convention"]
            typed[name], found = _READERS[kind](column, known)
            if not np.isnan(typed[name]).all():
                _check_unit(name, learned["unit"], found["unit"])
        else:
            texts = _categories(column) if kind == "category" else column
            typed[name] = texts.to_numpy(object)
    return pd.DataFrame(typed, cells.index)


def _vectorizer(texts: pd.Series) -> TfidfVectorizer:
    # Chinese and Japanese put no space between words.
    has_spaces = texts[texts != ""].str.contains(r"\s").mean() > _MIN_SPACED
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
            ("numbers", numbers, kinds["number"] + kinds["date"]),
            ("categories", categories, kinds["category"]),
            *texts,
        ]
    )
