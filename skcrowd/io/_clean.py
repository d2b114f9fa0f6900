"""Clean a long table of answers, of any kind and wherever it is read; make votes."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._utils import arg, counted, listed, quoted, warn
from .._votes import ANONYMOUS, Votes, count_votes, votes_from_counts
from ..exceptions import InputError
from ._cells import is_filled
from ._checks import warn_of_contradictions, warn_of_lone_workers
from ._formats._base import KEPT, SHOWN
from ._ids import parse_ids
from ._labels import Label, LabelRules
from ._options import Cell, NotClassesError, distinct_cells
from ._times import in_time_order


@dataclass
class Tally:
    """Which rows still count, and how many were dropped for each reason."""

    is_counted: np.ndarray
    dropped: Counter[str]

    def drop(self, reason: str, rows: np.ndarray) -> int:
        """Drop the marked rows, and return how many of them had still counted."""
        count = int((rows & self.is_counted).sum())
        self.dropped[reason] += count
        self.is_counted[rows] = False
        return count


@dataclass
class CleanAnswers(Tally):
    """Answers whose ids are parsed, and whose cells do not yet stand for classes."""

    items: pd.Categorical  # of every row, and missing where it has none
    workers: pd.Categorical | None  # missing where the row does not count
    codes: np.ndarray  # each row's place in `cells`
    cells: list[Cell]
    counts: dict[Cell, int]  # of the answers that count

    def keep_latest(self, rows: pd.DataFrame) -> int:
        """Of the first ``rows``, drop a worker's earlier annotations of an item."""
        assert self.workers is not None
        places = np.flatnonzero(self.is_counted[: len(rows)])
        pairs = self.items.codes[places].astype(np.int64) * len(self.workers.categories)
        pairs += self.workers.codes[places]
        if "time" in rows:
            places = places[_vote_order(rows, places, pairs, pairs)]
        is_earlier = np.zeros(len(self.is_counted), bool)
        is_earlier[places] = pd.Series(pairs).duplicated(keep="last")
        return self.drop("repeated annotation", is_earlier)

    def class_codes(
        self, labels: Sequence[Label | None], classes: Sequence[Label]
    ) -> np.ndarray:
        """Return each row's class or -1, given the label of each cell in `counts`."""
        places = {label: place for place, label in enumerate(classes)}
        by_cell = np.full(len(self.cells), -1, np.int32)
        is_used = [cell in self.counts for cell in self.cells]
        by_cell[is_used] = [places.get(label, -1) for label in labels]  # type: ignore[arg-type]
        return np.where(self.is_counted, by_cell[self.codes], -1)


def _downloaded_twice(rows: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
    """Mark all but the last copy of each of a platform's answers."""
    keys = rows[[name for name in ("record", "item", "worker") if name in rows]]
    is_copy = keys.duplicated(keep="last").to_numpy() & is_filled(rows["record"])
    if not is_copy.any():
        return is_copy
    is_same = keys.assign(label=codes).duplicated(keep="last").to_numpy()
    if n_changed := int((is_copy & ~is_same).sum()):
        warn(
            f"The platform's id of {counted(n_changed, 'answer')} stands twice with "
            "different labels, as after a correction. The later one is kept."
        )
        if "time" in rows:
            answers = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
            is_copy[in_time_order(answers, rows["time"], None)] = is_copy.copy()
    return is_copy


def clean_answers(rows: pd.DataFrame, missing: Collection[str]) -> CleanAnswers:
    """Parse the ids of `Answers.rows`, and tally the rows that are no answers."""
    times = rows["times"].to_numpy() if "times" in rows else None
    is_counted = np.ones(len(rows), bool) if times is None else times > 0
    dropped: Counter[str] = Counter()
    drop = Tally(is_counted, dropped).drop
    codes, cells = distinct_cells(rows["label"])
    if "record" in rows:
        drop("downloaded twice", _downloaded_twice(rows, codes))
    if "reason" in rows:
        for reason in sorted(set(rows["reason"].unique()) - {""}):
            drop(reason, (rows["reason"] == reason).to_numpy(bool))
    is_answer = np.array([cell not in missing for cell in cells], bool)[codes]
    has_id = {n: is_filled(rows[n]) for n in ("item", "worker") if n in rows}
    for role, is_given in has_id.items():
        if count := drop(f"no {role} id", ~is_given & is_answer):
            warn(
                f"Dropped answers with no {role} id: {count:,}. "
                "If the sheet leaves out an id that repeats, fill it in."
            )
    for is_given in has_id.values():
        drop("no label", ~is_given)
    weights = None if times is None else times[is_counted]
    totals = np.bincount(codes[is_counted], weights, len(cells))
    counts = {c: int(n) for c, n in zip(cells, totals.tolist(), strict=True) if n}
    items = parse_ids(rows["item"], has_id["item"], "item")
    workers = None
    if "worker" in rows:
        workers = parse_ids(rows["worker"], is_counted, "worker")
    return CleanAnswers(is_counted, dropped, items, workers, codes, cells, counts)


def no_votes(dropped: Counter[str]) -> InputError:
    """Return the error for answers of which none is a vote."""
    tally = ", ".join(f"{reason}: {n:,}" for reason, n in (+dropped).items())
    advice = f"Check {arg('label')} and {arg('format')}."
    return NotClassesError(f"Found no votes ({tally}). {advice}")


def _vote_order(
    rows: pd.DataFrame, votes: np.ndarray, pairs: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return the order of the votes that decides which of a worker's is the last."""
    if "time" in rows:
        records = rows["record"].iloc[votes] if "record" in rows else None
        return in_time_order(pairs, rows["time"].iloc[votes], records)
    order = in_time_order(pairs, rows["noted_time"].iloc[votes], None)
    if (labels[order] != labels).any():
        warn(
            "Repeated votes are taken in the order of the rows, which is not that of "
            f"their times. Sort the rows by time or, if the newest come first, see "
            f"{arg('duplicates')}."
        )
    return np.arange(len(votes))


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
    if duplicates in ("first", "last") and {"time", "noted_time"} & set(rows):
        pairs = items.astype(np.int64) * len(worker_ids) + workers
        labels = labels[_vote_order(rows, cast, pairs, labels)]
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
    rows: pd.DataFrame, items: pd.Categorical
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
            if (kept[name][items.codes[given]] != cells.array[given]).any():
                warn(
                    f"Column {quoted(name)} differs within an item. The first is kept."
                )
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
