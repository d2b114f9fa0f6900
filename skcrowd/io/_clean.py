"""Clean a long table of answers, of any kind and wherever it is read."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._utils import counted, warn
from ._cells import is_filled
from ._ids import parse_ids
from ._labels import Label
from ._options import Cell, distinct_cells
from ._times import in_time_order


@dataclass
class CleanAnswers:
    """Answers whose ids are parsed, and whose cells do not yet stand for classes."""

    is_counted: np.ndarray
    dropped: Counter[str]  # the other rows, by reason
    items: pd.Categorical  # of every row, and missing where it has none
    workers: pd.Categorical | None  # missing where the row does not count
    codes: np.ndarray  # each row's place in `cells`
    cells: list[Cell]
    counts: dict[Cell, int]  # of the answers that count

    def keep_latest(self, rows: pd.DataFrame) -> None:
        """Of the first ``rows``, drop a worker's earlier annotations of an item."""
        assert self.workers is not None
        places = np.flatnonzero(self.is_counted[: len(rows)])
        pairs = self.items.codes[places].astype(np.int64) * len(self.workers.categories)
        pairs += self.workers.codes[places]
        if "time" in rows:
            own = rows.iloc[places]
            places = places[in_time_order(pairs, own["time"], own.get("record"))]
        earlier = places[pd.Series(pairs).duplicated(keep="last")]
        self.is_counted[earlier] = False
        self.dropped["repeated annotation"] += len(earlier)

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


def clean_answers(
    rows: pd.DataFrame, missing: Collection[str] = (), noun: str = "item"
) -> CleanAnswers:
    """Parse the ids of `Answers.rows`, and tally the rows that are no answers.

    ``missing`` are the labels that mean no answer. Messages call an item ``noun``.
    """
    times = rows["times"].to_numpy() if "times" in rows else None
    is_counted = np.ones(len(rows), bool) if times is None else times > 0
    dropped: Counter[str] = Counter()

    def drop(reason: str, is_dropped: np.ndarray) -> int:
        count = int((is_dropped & is_counted).sum())
        dropped[reason] += count
        is_counted[is_dropped] = False
        return count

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
    items = parse_ids(rows["item"], noun, has_id["item"])
    workers = None
    if "worker" in rows:
        workers = parse_ids(rows["worker"], "worker", is_counted)
    return CleanAnswers(is_counted, dropped, items, workers, codes, cells, counts)
