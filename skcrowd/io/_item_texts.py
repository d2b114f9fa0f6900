"""Refuse an id that stands for different items, in the votes or in a sheet."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import pandas as pd

from .._utils import arg, counted, quoted
from ..exceptions import InputError
from ._cells import is_filled
from ._names import matching, name_key, usual_names

# The parts of a link that differ from one download of a project to the next: the
# signature of a cloud store, and the prefix that Label Studio gives to an upload.
_VOLATILE = re.compile(
    r"(?i)[?&](x-(amz|goog|oss)-[\w-]+|\w*(signature|token|accesskeyid|accessid)|sig"
    r"|expires|policy|key-pair-id|s[etpvr]|s[ipr]?[pr]t?|ss|sk[a-z]{1,3})=[^&\s]*"
    r"|^/data/upload/\d+/[0-9a-f]{8}-"
)
# Blanks, Excel's spelling of a carriage return, and the apostrophe before a formula.
_UNSEEN = re.compile(r"[\s\u200b\ufeff]+|_x000D_|^'")
# Further names of an item's text, which in other tables have other roles.
_ASKED = re.compile(r"question|instruction|input|data|document|message|source|path")
# Columns that are named like an item's text, but may be a worker's own.
_WORKERS_OWN = re.compile(
    r"response|review|(user|system)prompt|(judge|answer|label|reason|span).+"
)
_COMPARED = 10_000  # characters of a sheet's text
_MANGLED = 0.1  # the share of texts that a spreadsheet may take for dates or formulas


def text_key(text: str) -> str:
    """Return what the copies of a text or a link share, however they were saved."""
    return _UNSEEN.sub("", _VOLATILE.sub("", unicodedata.normalize("NFKC", text)))


def _is_named_text(name: str) -> bool:
    key = name_key(name)
    is_named = usual_names([name], "text") or _ASKED.fullmatch(key)
    return bool(is_named and not _WORKERS_OWN.fullmatch(key))


def _differing(copies: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Return the different texts of the groups that have several."""
    copies = copies.drop_duplicates([*by, "text"])
    copies = copies[copies.duplicated(by, keep=False)]
    copies = copies.assign(key=[*map(text_key, copies["text"])])
    copies = copies.drop_duplicates([*by, "key"])
    return copies[copies.duplicated(by, keep=False)]


def _conflicts(answers: pd.DataFrame, name: str, texts: pd.Series) -> pd.DataFrame:
    """Return the texts that differ between files, if the column describes the items."""
    place = ["file", "item"]
    copies = answers.assign(text=texts.array)
    copies = copies[is_filled(texts) & is_filled(answers["item"])]
    firsts = copies.drop_duplicates(place)
    if (found := _differing(firsts, ["item"])).empty:
        return found
    # Where a file has several workers on an item, it shows whose text this is.
    voters = (
        copies.drop_duplicates([*place, "worker"]) if "worker" in copies else copies
    )
    n_shared = len(voters[voters.duplicated(place)].drop_duplicates(place))
    n_varying = len(_differing(copies, place).drop_duplicates(place))
    is_complete = len(firsts) == len(answers.drop_duplicates(place))
    is_items = _is_named_text(name) or (n_shared and is_complete)
    is_items = is_items and 2 * n_varying <= n_shared
    # One text for all of a file's items is the name of a batch, or an instruction.
    is_title = firsts["text"].nunique() <= firsts["file"].nunique() < len(firsts)
    return found if is_items and not is_title else found[:0]


def _conflicts_within(
    answers: pd.DataFrame, name: str, texts: pd.Series
) -> pd.DataFrame:
    """Return the different texts of an id, where several workers share each."""
    if not _is_named_text(name):
        return answers[:0]
    copies = answers.assign(text=texts.array)[is_filled(texts)]
    codes = pd.DataFrame({n: pd.factorize(copies[n])[0] for n in ("item", "text")})
    pairs = codes.drop_duplicates()
    if pairs["item"].is_unique or 2 * len(pairs) > len(codes):
        return answers[:0]
    copies = copies.drop_duplicates()
    return _differing(copies[copies.duplicated(["item", "text"])], ["item"])


def check_item_texts(
    answers: pd.DataFrame,
    texts: Mapping[str, pd.Series],
    role: str = "item",
    given: Sequence[str] = (),
    within_files: bool = False,
    may_exclude: bool = False,
) -> None:
    """Refuse an id that has one text in one file, and another in the next.

    ``answers`` has the ``item``, the ``file`` and any ``worker`` of each row of the
    ``texts``. ``given`` are the columns that were read for the ``role``.
    """
    if not texts:
        return
    answers, found = answers.filter(["item", "file", "worker"]), {}
    if "file" in answers and answers["file"].nunique() > 1:
        found = {name: _conflicts(answers, name, texts[name]) for name in texts}
    if within_files and "worker" in answers and not any(map(len, found.values())):
        found = {name: _conflicts_within(answers, name, texts[name]) for name in texts}
    if not (names := [name for name in found if len(found[name])]):
        return
    items = (copies := found[names[0]])["item"]
    one, other = (
        quoted(row["text"]) + (f" in {row['file']}" if "file" in row else "")
        for _, row in copies[items == items.iloc[0]].head(2).iterrows()
    )
    fix = " ".join(arg(role, name) for name in dict.fromkeys([*given, *names]))
    raise InputError(
        f"The {role} {quoted(items.iloc[0])} is {one}, and {other}. The votes use "
        f"{counted(items.nunique(), 'id')} for different {role}s, as when ids restart "
        f"with each batch. Make the ids unique, or pass {fix}."
        + (
            f" If that column is no part of the item, pass {arg('exclude', names[0])}."
            if may_exclude
            else ""
        )
    )


def _may_be_copy(copy: str, text: str) -> bool:
    """Compare texts by the letters that a spreadsheet is unlikely to cut or alter."""
    copy, text = (text_key(each[:_COMPARED]).casefold() for each in (copy, text))
    is_latin = 2 * len(re.findall("[a-z]", text)) > len(re.findall(r"[^\W\d]", text))
    pattern = "[a-z1-9]" if is_latin else r"[^\W\d_a-z]"
    found, expected = (re.findall(pattern, each) for each in (copy, text))
    n_compared = min(len(found), len(expected))
    return found[:n_compared] == expected[:n_compared]


def _other_texts(copies: pd.Series, texts: pd.Series) -> tuple[str, str] | None:
    """Return a copy and its text that differ, if more do than a spreadsheet mangles."""
    both = zip(copies.tolist(), texts.tolist(), strict=True)
    pairs = {p for p in both if all(isinstance(t, str) and t for t in p)}
    others = sorted(p for p in pairs if p[0] != p[1] and not _may_be_copy(*p))
    return others[0] if len(others) > _MANGLED * len(pairs) else None


def check_same_items(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Refuse ids that now have other texts, row by row. Tell whether they have any."""
    names = old.filter(regex="^shown:|text$|^source$").columns.intersection(new.columns)
    for name in names:
        if other := _other_texts(new[name], old[name]):
            raise InputError(
                f"An id that was {quoted(other[1])} is now {quoted(other[0])}. That "
                "happens when ids restart with each file. Give the new items new ids."
            )
    return len(names) > 0


def check_sheet_texts(sheet: pd.DataFrame, job: pd.DataFrame) -> None:
    """Refuse a sheet of answers that shows other texts than the job, row by row."""
    for name in job:
        for column in matching(sheet, name)[:1]:
            if other := _other_texts(sheet[column], job[name]):
                raise InputError(
                    f"It is about other items: where it shows {quoted(other[0])}, "
                    f"the same id is now {quoted(other[1])}. That happens when ids "
                    "restart with each batch, or a sheet is sorted without some of its "
                    "columns. Pass this job's sheet or, if each row's id is right, "
                    f"delete its column {quoted(column)}."
                )
