"""Tell from its cells what a column is likely to hold."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from .._files import is_filled, matches
from .._names import usual_names
from .._ticks import label_key

SAMPLE_ROWS = 100_000

# Enough to show the labels that a rater uses.
_VOCABULARY_ROWS = 1_000
# So many different answers may still be classes, however seldom they repeat.
_FEW_VALUES = 20
# As many as a prompt and two responses.
_MAX_TEXT_COLUMNS = 3
_TIME = r"(?s)(\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\w{3} \w{3} \d+ \d+:).*"
_PROSE_OR_LINK = (
    r"(?s)[^\[{].*(\S\s+\S|[^\x00-\x7f]{4}|://|\.[A-Za-z][A-Za-z0-9]{1,3}$).*"
)


def _filled_sample(column: pd.Series, n_rows: int = SAMPLE_ROWS) -> pd.Series:
    sample = column.head(n_rows)
    return sample[is_filled(sample)]


def is_free_text(column: pd.Series) -> bool:
    """Tell whether most of a column's cells differ."""
    sample = _filled_sample(column)
    return sample.nunique() > max(_FEW_VALUES, len(sample) / 2)


def is_note(name: str, column: pd.Series) -> bool:
    """Tell a column of remarks, even with too few of them to be free text."""
    if usual_names([name], "note"):
        return True
    sample = _filled_sample(column, _VOCABULARY_ROWS)
    texts = [cell for cell in sample if isinstance(cell, str) and cell[0] not in "[{"]
    if len(texts) < len(sample) or len(set(texts)) <= 0.75 * len(texts):
        return False
    is_optional = len(sample) <= min(len(column), _VOCABULARY_ROWS) / 2
    n_phrases = sum(" " in text for text in texts)
    n_sentences = sum(text.count(" ") > 2 for text in texts)
    return (is_optional and n_phrases > 0) or n_sentences > max(2, len(texts) / 2)


def holds_times(column: pd.Series) -> bool:
    """Tell whether most of a column's cells begin with a date."""
    sample = _filled_sample(column, _VOCABULARY_ROWS)
    return len(sample) > 0 and matches(sample, _TIME).mean() > 0.5


def varying(cells: pd.DataFrame, names: Sequence[str], items: pd.Series) -> list[str]:
    """Return the columns that differ within an item, as answers do and data do not."""
    if not names:
        return []
    sample = cells.head(SAMPLE_ROWS)[list(names)]
    distinct = sample.groupby(pd.factorize(items.head(SAMPLE_ROWS))[0]).nunique().max()
    return [name for name in names if distinct[name] > 1]


def vocabularies(cells: pd.DataFrame, names: Sequence[str]) -> dict[str, set[str]]:
    """Return the labels that each column uses."""
    sample = cells.head(_VOCABULARY_ROWS)
    return {n: {label_key(cell) for cell in sample[n].unique()} - {""} for n in names}


def sharing_labels(cells: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Return the columns that are empty or share their labels with another."""
    words = vocabularies(cells, [n for n in names if not is_free_text(cells[n])])
    uses = Counter(word for used in words.values() for word in used)
    return [
        name
        for name, used in words.items()
        if not used or any(uses[word] > 1 for word in used)
    ]


def as_counts(cells: pd.DataFrame) -> pd.DataFrame | None:
    """Return the first rows as numbers, if they are all whole or empty."""
    sample = cells.head(_VOCABULARY_ROWS)
    if not all(matches(sample[name], r"([0-9]{1,9}(\.0+)?)?").all() for name in sample):
        return None
    return sample.replace("", "0").astype(float)


def has_equal_sums(cells: pd.DataFrame) -> bool:
    """Tell whether columns of whole numbers add up alike in each row, as counts do."""
    numbers = as_counts(cells) if cells.shape[1] > 1 and len(cells) > 2 else None
    if numbers is None or len(numbers.drop_duplicates()) < 3:
        return False
    return numbers.sum(axis=1).nunique() == 1


def likely_text(
    cells: pd.DataFrame, names: Sequence[str], items: pd.Series
) -> list[str]:
    """Return the columns that show the item: its text, or a link to it."""
    answers = [*usual_names(names, "gold"), *usual_names(names, "note")]
    names = [
        name for name in names if name not in answers and cells[name].dtype != object
    ]
    changing = varying(cells, names, items)
    one_each = cells.head(SAMPLE_ROWS)[~items.head(SAMPLE_ROWS).duplicated()]
    lengths = {}
    for name in names:
        sample = _filled_sample(one_each[name], _VOCABULARY_ROWS)
        is_ids = cells[name].equals(items)
        if name in changing or is_ids or sample.empty or holds_times(sample):
            continue
        # A column with few values may be a label, which would sway whoever checks.
        is_own = sample.nunique() > len(sample) / 2
        if usual_names([name], "text"):
            if is_own or sample.str.len().mean() > _FEW_VALUES:
                lengths[name] = sample.str.len().mean()
        elif is_own and matches(sample, _PROSE_OR_LINK).mean() > 0.5:
            lengths[name] = sample.str.len().mean()
    found = usual_names(lengths, "text") or list(lengths)
    longest = sorted(found, key=lengths.__getitem__)[-_MAX_TEXT_COLUMNS:]
    return [name for name in names if name in longest]
