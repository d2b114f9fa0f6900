"""Make votes, known labels and the items' data of answers that have been cleaned."""

from collections import Counter

import numpy as np
import pandas as pd

from .._utils import arg, listed, quoted, warn
from .._votes import ANONYMOUS, Votes, count_votes, votes_from_counts
from ..exceptions import InputError
from ._cells import is_filled
from ._checks import warn_of_contradictions, warn_of_lone_workers
from ._clean import CleanAnswers
from ._formats._base import KEPT, SHOWN
from ._labels import LabelRules
from ._names import matching
from ._options import NotClassesError
from ._times import in_time_order


def no_votes(dropped: Counter[str]) -> InputError:
    """Return the error for answers of which none is a vote."""
    tally = ", ".join(f"{reason}: {n:,}" for reason, n in (+dropped).items())
    advice = f"Check {arg('label')} and {arg('format')}."
    return NotClassesError(f"Found no votes ({tally}). {advice}")


def votes_of(
    rows: pd.DataFrame,
    clean: CleanAnswers,
    labels: np.ndarray,
    rules: LabelRules,
    duplicates: str,
) -> Votes:
    """Return the votes, given each row's class code."""
    cast = np.flatnonzero(labels >= 0)
    if "times" in rows:
        cast = np.repeat(cast, rows["times"].to_numpy()[cast])
    items, labels = clean.items.codes[cast], labels[cast]
    if clean.workers is None:
        workers, duplicates = np.zeros(len(cast), np.int32), "all"
        worker_ids = np.array([ANONYMOUS], object)
    else:
        workers = clean.workers.codes[cast]
        worker_ids = np.array(clean.workers.categories)
        has_voted = np.bincount(workers, minlength=len(worker_ids)) > 0
        workers = (np.cumsum(has_voted, dtype=np.int32) - 1)[workers]
        worker_ids = worker_ids[has_voted]
    if duplicates in ("first", "last") and "time" in rows:
        pairs = items.astype(np.int64) * len(worker_ids) + workers
        records = rows["record"].iloc[cast] if "record" in rows else None
        labels = labels[in_time_order(pairs, rows["time"].iloc[cast], records)]
    item_ids, names = np.array(clean.items.categories), rules.classes
    classes = np.array(names, object if isinstance(names[0], str) else None)
    shape = (len(item_ids), len(worker_ids), len(classes))
    counts = count_votes(items, workers, labels, shape, duplicates)
    votes = votes_from_counts(counts, item_ids, worker_ids, classes)
    votes.has_ids = True
    if rules.is_ordered:
        votes.ordered = True
    if duplicates != "all" and votes.n_votes < len(cast):
        warn_of_contradictions(items.astype(np.int64) * shape[1] + workers, labels)
    warn_of_lone_workers(votes)
    return votes


def known_labels(
    items: pd.Categorical, cells: pd.Series, rules: LabelRules
) -> np.ndarray | None:
    """Return each item's known label, or None if there is none at all."""
    has_gold = is_filled(cells) & (items.codes >= 0)
    pairs = pd.DataFrame({"row": items.codes[has_gold], "cell": cells[has_gold].array})
    pairs = pairs[~pairs["cell"].isin(rules.missing)].drop_duplicates()
    pairs["label"] = pd.Series(rules.gold_labels(pairs["cell"]), pairs.index, object)
    pairs = pairs.drop_duplicates(["row", "label"])
    is_usable = ~pairs["row"].duplicated(keep=False) & rules.are_classes(pairs["label"])
    if not is_usable.all():
        warn(
            "Left out known labels that conflict, allow several answers or got no "
            f"vote: {listed(pairs['cell'][~is_usable].unique(), 5)}."
        )
    if not is_usable.any():
        return None
    known = np.full(len(items.categories), None, object)
    known[pairs["row"][is_usable]] = pairs["label"][is_usable]
    return known


def _first_texts(cells: pd.Series, items: pd.Categorical) -> pd.Series:
    """Return the first text that each item has in a column."""
    given = np.flatnonzero(is_filled(cells) & (items.codes >= 0))
    firsts = np.full(len(items.categories), len(cells))
    np.minimum.at(firsts, items.codes[given], given)
    # Arrow would join the chunks of a large column to take rows by their places.
    is_first = np.zeros(len(cells) + 1, bool)
    is_first[firsts] = True
    texts = pd.concat([cells, pd.Series([""], dtype=cells.dtype)])[is_first]
    return texts.iloc[np.searchsorted(np.flatnonzero(is_first), firsts)]


def item_columns(
    rows: pd.DataFrame, items: pd.Categorical, group: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each item of the columns to keep, and of its likely text."""
    kept, shown = {}, {}
    for column in rows:
        if column.startswith(SHOWN):
            shown[column.removeprefix(SHOWN)] = _first_texts(rows[column], items).array
        elif column.startswith(KEPT):
            name, cells = column.removeprefix(KEPT), rows[column]
            kept[name] = _first_texts(cells, items).array
            given = is_filled(cells) & (items.codes >= 0)
            if (kept[name][items.codes[given]] == cells.array[given]).all():
                continue
            if group is not None and matching([name], group):
                raise InputError(
                    f"Column {quoted(name)} differs within an item, so it cannot group "
                    f"the items. If it is part of their ids, pass it as {arg('item')} "
                    "too, after the column of ids."
                )
            warn(f"Column {quoted(name)} differs within an item. The first is kept.")
    index = items.categories.rename("item")
    return pd.DataFrame(kept, index), pd.DataFrame(shown, index)


def items_in_last_file(rows: pd.DataFrame, items: pd.Categorical) -> np.ndarray | None:
    """Mark the items of the last of several paths."""
    if "last" not in rows:
        return None
    is_last = np.isin(
        np.arange(len(items.categories)), items.codes[is_filled(rows["last"])]
    )
    return is_last if is_last.any() else None
