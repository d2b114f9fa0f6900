"""Refuse an id that stands for different items in different files."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import pandas as pd

from .._utils import arg, counted, quoted
from ..exceptions import InputError
from ._cells import is_filled
from ._names import name_key, usual_names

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


def text_key(text: str) -> str:
    """Return what the copies of a text or a link share, however they were saved."""
    return _UNSEEN.sub("", _VOLATILE.sub("", unicodedata.normalize("NFKC", text)))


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
    is_named = bool(usual_names([name], "text") or _ASKED.fullmatch(name_key(name)))
    is_named &= not _WORKERS_OWN.fullmatch(name_key(name))
    is_complete = len(firsts) == len(answers.drop_duplicates(place))
    is_items = (is_named or (n_shared and is_complete)) and 2 * n_varying <= n_shared
    # One text for all of a file's items is the name of a batch, or an instruction.
    is_title = firsts["text"].nunique() <= firsts["file"].nunique() < len(firsts)
    return found if is_items and not is_title else found[:0]


def check_item_texts(
    answers: pd.DataFrame,
    texts: Mapping[str, pd.Series],
    role: str = "item",
    given: Sequence[str] = (),
) -> None:
    """Refuse an id that has one text in one file, and another in the next.

    ``answers`` has the ``item``, the ``file`` and any ``worker`` of each row of the
    ``texts``. ``given`` are the columns that the user named for the ``role``.
    """
    if not texts or "file" not in answers or answers["file"].nunique() < 2:
        return
    answers = answers.filter(["item", "file", "worker"])
    found = {name: _conflicts(answers, name, texts[name]) for name in texts}
    if not (names := [name for name in found if len(found[name])]):
        return
    items = (copies := found[names[0]])["item"]
    one, other = copies[items == items.iloc[0]].head(2).itertuples()
    fix = " ".join(arg(role, name) for name in dict.fromkeys([*given, *names]))
    raise InputError(
        f"The {role} {quoted(one.item)} is {quoted(one.text)} in {one.file}, and "
        f"{quoted(other.text)} in {other.file}. The files use "
        f"{counted(items.nunique(), 'id')} for different {role}s, as when ids restart "
        f"with each batch. Make the ids unique, or pass {fix} to go by the text."
        + (
            f" If that column is no part of the item, pass {arg('exclude', names[0])}."
            if role == "item"
            else ""
        )
    )
