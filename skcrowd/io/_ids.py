"""Turn the text of ids into ids."""

import unicodedata

import numpy as np
import pandas as pd

from .._utils import listed, quoted, warn
from ..exceptions import InputError
from ._tables import text_column

# Past 15 digits, spreadsheets and JSON readers would round a number.
_PLAIN_INTEGER = r"0|[1-9][0-9]{0,14}"


def _matches(ids: pd.Series, pattern: str) -> np.ndarray:
    return ids.str.fullmatch(f"(?:{pattern})").to_numpy(bool)


def clean_ids(ids: pd.Series, role: str) -> pd.Series:
    """Undo what saving a file does to ids, or say that it cannot be undone."""
    # R writes 100000 as 1e+05, and loses nothing by it.
    if (short := _matches(ids, r"[1-9](\.[0-9]{1,4})?e\+(0[5-9]|1[0-4])")).any():
        example = ids[short].iloc[0]
        warn(f"Read {role} ids such as {quoted(example)} as '{float(example):.0f}'.")
        ids = ids.copy()
        ids[short] = [f"{float(text):.0f}" for text in ids[short]]
    if (rounded := _matches(ids, r"[1-9](\.[0-9]+)?[Ee]\+[0-9]{2}")).any():
        raise InputError(
            f"The {role} id {quoted(ids[rounded].iloc[0])} was rounded by a "
            "spreadsheet, so ids may have merged. Use the original file, or import "
            "the ids as text."
        )
    # A gap in a column of integers makes pandas write them all with a point.
    pointed = _matches(ids, r"[0-9]+\.0")
    if pointed.any() and _matches(ids, r"[0-9]+(\.0)?").all():
        example = ids[pointed].iloc[0]
        warn(f"Read {role} ids such as {quoted(example)} as {quoted(example[:-2])}.")
        return ids.str.replace(r"\.0$", "", regex=True)
    if _matches(ids, r"[ -~]*").all():
        return ids
    # macOS stores an accent apart from its letter.
    return text_column(unicodedata.normalize("NFC", text) for text in ids)


def _warn_of_lookalikes(ids: pd.Series, role: str) -> None:
    loose = ids if _matches(ids, r"[ -~]*").all() else ids.str.normalize("NFKC")
    loose = loose.str.lower().str.replace(r"^0+|\.0?$", "", regex=True)
    if (repeated := loose.duplicated()).any():
        warn(
            f"The {role} ids {listed(ids[loose == loose[repeated].iloc[0]])} look "
            "alike but were kept apart. If they are one, spell them the same."
        )
    if (doubtful := _matches(ids, r"(?i:n/?a|nan|null|none|#[a-z/0]+[!?a]|-)")).any():
        warn(f"The {role} id {quoted(ids[doubtful].iloc[0])} may mean a missing id.")
    elif 0 < (stray := ~_matches(ids, "[0-9]+")).mean() < 0.2:
        warn(f"Most {role} ids are numbers, but not {listed(ids[stray], 3)}.")


def parse_ids(column: pd.Series, keep: np.ndarray, role: str) -> pd.Categorical:
    """Return the ids of the rows to keep, sorted, and missing in the other rows.

    Ids are integers where all of them print back as typed, and text otherwise.
    """
    codes, distinct = pd.factorize(column)
    is_used = np.bincount(codes[keep], minlength=len(distinct)) > 0
    ids = clean_ids(pd.Series(distinct[is_used]), role)
    if _matches(ids, _PLAIN_INTEGER).all():
        ranks, categories = pd.factorize(ids.astype("int64[pyarrow]"), sort=True)
        categories = categories.to_numpy(np.int64)
    else:
        ranks, categories = pd.factorize(ids, sort=True)
        _warn_of_lookalikes(pd.Series(categories), role)
        categories = pd.Index(categories.to_numpy(object), dtype=object)
    new_codes = np.full(len(distinct), -1, np.int32)
    new_codes[is_used] = ranks
    return pd.Categorical.from_codes(np.where(keep, new_codes[codes], -1), categories)
