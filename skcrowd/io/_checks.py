"""Warn of labels and votes that may have been misread."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from .._utils import arg, listed, quoted, warn
from .._votes import Votes
from ._json import parse_cell
from ._names import label_key
from ._options import YES_OR_NO, Cell, grouped, joined_option
from ._sheets import is_unsure

# Where a class has this many votes on average, a class with one is likely a slip.
_MANY_VOTES = 10
# With this share of the votes, a word such as "unsure" was one of the task's classes.
_OFFERED_SHARE = 0.05
# More decimal labels than this are likely scores, and not versions or codes.
_FEW_SCORES = 5
# Up to this share of answers may differ, as corrections do.
REVISED_SHARE = 0.1
_FEW_ITEMS = 3
_LOOKS_MISSING = re.compile(
    r"(?i)n/?a|n\.a\.|nan|none|null|<na>|[-?.\u2013\u2014]+|#.+[!?a]"
)
_ODD_NUMBER = re.compile(r"\(\d+\)|\d+-|-?\d+,\d*[1-9]|-?[\d.]+[Ee][-+]\d+")
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_LIST_START = re.compile("\\[\\s*['\"\u2018\u2019\u201c\u201d]")


# The name of an argument, and a value that the user gave it to rename or to drop.
Given = tuple[str, str]


def _loose_key(label: str) -> str:
    key = label_key(label).strip("'\"").rstrip(".!,;")
    is_number = re.fullmatch(r"-?[0-9]{1,9}([.,][0-9]+)?", key)
    return str(float(key.replace(",", "."))) if is_number else key


def warn_of_spellings(spellings: Sequence[Sequence[str]]) -> None:
    """Warn of the spellings that were merged, and of rows within a label."""
    if merged := [" = ".join(group) for group in spellings if len(group) > 1]:
        warn(f"Merged labels that differ only in spelling: {listed(merged, 5)}.")
    if broken := [group[0] for group in spellings if "\n" in group[0]]:
        warn(f"A stray quote may have joined rows into {quoted(broken[0])}.")


def warn_of_text_classes(labels: Sequence[str], has_gaps_named: bool) -> None:
    """Warn of classes that may be one and the same, or mean numbers or no vote."""
    groups = grouped(labels, _loose_key)
    # Read 1 and N as yes and no only if there are few other labels.
    if sum(label_key(label) not in YES_OR_NO for label in labels) < 2:
        groups += grouped(labels, lambda text: YES_OR_NO.get(label_key(text), text))
    if alike := [group for group in groups if len(group) > 1]:
        warn(
            f"The labels {listed(alike[0])} look alike but were kept apart. "
            f"Pass {arg('label_map')} to merge them."
        )
    if option := joined_option(labels):
        warn(
            f"Each list is read as a class, such as those with {quoted(option)}. If "
            f"they are selected options, pass {arg('option')}."
        )
    if odd := [label for label in labels if _ODD_NUMBER.fullmatch(label)]:
        warn(f"Read as text, not as numbers: {listed(odd)}. See {arg('label_map')}.")
    if len(labels) > _FEW_SCORES and all(map(_DECIMAL.fullmatch, labels)):
        warn(
            f"Read as text, to keep them as they were typed: {listed(labels, 3)}. "
            f"If they are scores, pass {arg('numeric')}."
        )
    if not has_gaps_named and (gaps := [*filter(_LOOKS_MISSING.fullmatch, labels)]):
        warn(
            f"Read as a class: {listed(gaps)}. "
            f"If that means no vote, pass it in {arg('missing_values')}."
        )


def stray_classes(votes: Votes) -> list[str]:
    """Return the classes that are only workers' slips: a rare "unsure", or a typo."""
    if votes.classes.dtype != object:
        return []
    counts = pd.Series(votes.votes_per_class, votes.classes.astype(str))
    is_rare = counts < _OFFERED_SHARE * counts.sum()
    strays = [*counts.index[is_rare & is_unsure(counts.index.to_series())]]
    common = [*counts.index[counts >= _MANY_VOTES]]
    lone = [word for word in counts.index[counts == 1] if not re.search(r"\d", word)]
    return strays + [w for w in lone if get_close_matches(w, common, 1, cutoff=0.85)]


def warn_of_lone_classes(votes: Mapping[str, int]) -> None:
    """Warn of a class with one vote, as a slip or a file cut short gives."""
    lone = [label for label, count in votes.items() if count == 1]
    if sum(votes.values()) < _MANY_VOTES * len(votes):
        common = [label for label, count in votes.items() if count > 2]
        words = [label for label in lone if not label.isdigit()]
        lone = [word for word in words if any(c.startswith(word) for c in common)]
    if lone:
        warn(
            f"Only one vote of {sum(votes.values()):,} is for {listed(lone, 5)}. If it "
            f"is a slip, or the file is cut short, pass {arg('label_map')} to mend it."
        )


def warn_of_broken_lists(cells: Iterable[Cell]) -> None:
    """Warn of cells that begin as a list of options and cannot be read as one."""
    starts = (c for c in cells if isinstance(c, str) and _LIST_START.match(c))
    if broken := [cell for cell in starts if parse_cell(cell) is cell]:
        warn(f"Read as plain text, being no whole list: {listed(broken, 3)}.")


def warn_of_unmatched(unmatched: set[Given]) -> None:
    """Warn of the values to rename or to drop that no answer holds."""
    for argument in sorted({name for name, _ in unmatched}):
        values = sorted(value for name, value in unmatched if name == argument)
        warn(f"{arg(argument)} names {listed(values)}, which no vote matches.")


def warn_of_lone_workers(votes: Votes) -> None:
    """Warn of workers whose items nobody else voted on."""
    counts = votes.counts
    starts = counts.indptr[:-1][np.diff(counts.indptr) > 0]
    workers = counts.indices // len(votes.classes)
    # An item's votes are in the order of their workers.
    sizes = np.diff(starts, append=counts.nnz)
    is_shared = workers[starts] != workers[starts + sizes - 1]
    alone = np.ones(votes.shape[1], bool)
    alone[workers[np.repeat(is_shared, sizes)]] = False
    # A handful of votes may share no item by chance.
    is_busy = len(alone) > 1 and votes.votes_per_worker.min() > 1
    if alone.any() and (is_shared.any() or is_busy):
        warn(
            f"No other worker voted on any item of {listed(votes.worker_ids[alone], 5)}"
            ", so their votes cannot be checked. Are the items' ids spelled alike?"
        )


def warn_of_contradictions(pairs: np.ndarray, labels: np.ndarray) -> None:
    """Warn where workers often answer one item in two ways, as if it were two."""
    n_classes = int(labels.max()) + 1
    answers = np.unique(pairs * n_classes + labels) // n_classes
    n_answers = np.unique(answers, return_counts=True)[1]
    if (n_split := (n_answers > 1).sum()) > max(1, REVISED_SHARE * len(n_answers)):
        warn(
            f"In {n_split:,} of {len(n_answers):,} cases a worker gave one item "
            "different answers, which may be about different things. If ids restart "
            "with each batch, make them unique. Otherwise pass all of an item's "
            f"columns as {arg('item')}, or one question as {arg('label')}."
        )


def warn_of_other_scales(votes: Votes, is_survey: bool) -> None:
    """Warn of the few items that have several classes which no other item has."""
    n_items, n_classes = len(votes), len(votes.classes)
    if min(n_items, n_classes) < 4 or votes.n_votes < 3 * n_classes:  # too few to tell
        return
    items = np.repeat(np.arange(n_items), np.diff(votes.counts.indptr))
    classes = votes.counts.indices % n_classes
    first, last = np.full(n_classes, n_items), np.full(n_classes, -1)
    np.minimum.at(first, classes, items)
    np.maximum.at(last, classes, items)
    owners, n_own = np.unique(first[first == last], return_counts=True)
    # Among many rare classes or scores, some fall on one item by chance.
    if len(owners) <= min(_FEW_ITEMS, n_items / 4) and (n_own > 1).any():
        odd = owners[n_own > 1]
        own = votes.classes[(first == last) & np.isin(first, odd)]
        fix = f"pass it as {arg('exclude')}" if is_survey else "remove its rows"
        warn(
            f"The answers {listed(own, 3)} on {listed(votes.item_ids[odd])} lie "
            f"outside every other item's scale. If it is another question, {fix}."
        )
