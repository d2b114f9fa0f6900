"""From files to votes."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._utils import listed, quoted, warn
from .._votes import Votes
from ..exceptions import InputError
from ._ids import parse_ids
from ._labels import LabelRules
from ._layouts import (
    FILE_NAME,
    Answers,
    Columns,
    constant,
    plain_format,
    read_long,
    read_wide,
)
from ._platforms import PLATFORMS, platform_format
from ._tables import about, is_filled, read_table

FORMATS = ("auto", "long", "wide", *PLATFORMS)

FilePath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class VoteFile:
    """What :func:`read_votes` found.

    Attributes
    ----------
    votes : Votes
        The votes, with a row for every item, in the order of their ids.
    gold : ndarray of shape (n_items,) or None
        The known label of each row of `votes`, and None where it is unknown. It is
        None itself if the file has no known labels.
    dropped : dict of str to int
        How many rows or cells did not become votes, by reason.
    format : str
        The format that was read.
    question : str or None
        The question that was read, where the file names it.
    """

    votes: Votes
    gold: np.ndarray | None = field(repr=False)
    dropped: dict[str, int]
    format: str
    question: str | None
    _rules: LabelRules = field(repr=False)
    _columns: dict[str, str] = field(repr=False)


def read_votes(
    path: FilePath | Sequence[FilePath],
    *,
    format: str = "auto",
    item: str | None = None,
    worker: str | None = None,
    label: str | None = None,
    raters: str | Sequence[str] | None = None,
    option: str | None = None,
    gold: str | None = None,
    missing_values: Collection[Any] | str | float | None = None,
    label_map: Mapping[Any, Any] | None = None,
    merge_labels: bool = True,
    duplicates: str = "last",
    encoding: str | None = None,
    sheet: str | None = None,
) -> VoteFile:
    """Read the votes on one question from a table or a platform's export.

    Read more in :doc:`/files`.

    Parameters
    ----------
    path : path or list of paths
        CSV, TSV, Excel, Parquet, JSON or JSON Lines. Several files are one job.
    format : {"auto", "long", "wide", "mturk", "toloka", "appen", "label_studio"}
        The layout. A long table has a row for each vote, and a wide one a column for
        each rater. By default the columns' names decide.
    item : str, optional
        The column of item ids, if it has no usual name.
    worker : str, optional
        The column of worker ids, or ``"@file"`` for one file to a worker.
    label : str, optional
        The column or question to read. For MTurk, ``*`` in `label` and `item`
        stands for the number of each item in a HIT.
    raters : str or list of str, optional
        The raters' columns in a wide table: names, prefixes or patterns with ``*``.
    option : str, optional
        The option of a multi-select question to read, as ``"yes"`` or ``"no"``.
    gold : str, optional
        The column of known labels, if it has no usual name. For Label Studio's JSON,
        ``"ground_truth"`` takes the annotations so marked as gold and not as votes.
    missing_values : value or list of values, optional
        What means no vote, besides an empty cell. By default ``NA`` and ``NaN``.
    label_map : dict, optional
        Labels to rename, old to new. Map one to None to drop its votes.
    merge_labels : bool, default=True
        Whether labels that differ only in case or form (1 and 1.0) are one class.
    duplicates : {"last", "first", "all", "error"}, default="last"
        Which to keep, in the file's order, when a worker votes twice on an item.
    encoding : str, optional
        The text encoding. UTF-8, UTF-16 and Windows-1252 are found without it.
    sheet : str, optional
        The sheet of a workbook, if several hold tables.

    Returns
    -------
    VoteFile
        The votes, the known labels and a tally of what was dropped.

    Raises
    ------
    ValueError
        If the file is ambiguous or broken. The message names the argument to pass.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skcrowd.io import read_votes
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "votes.csv")
    ...     _ = path.write_text("Task;Rater;Answer\\n007;a;cat\\n007;b;dog\\n008;a;\\n")
    ...     result = read_votes(path)
    >>> result.votes.item_ids.tolist()
    ['007', '008']
    >>> result.votes.n_votes, result.dropped
    (2, {'no label': 1})
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise InputError("`path` is an empty list. Pass at least one file.")
    if format not in FORMATS:
        raise InputError(f"`format` is {quoted(format)}, not one of {listed(FORMATS)}.")
    raters = [raters] if isinstance(raters, str) else raters
    if isinstance(missing_values, str | int | float):
        missing_values = [missing_values]
    columns = Columns(item, worker, label, gold, list(raters or ()))
    rules = LabelRules(option, missing_values, label_map, merge_labels)
    dropped: Counter[str] = Counter()

    format, answers = _read_answers(paths, format, columns, encoding, sheet, dropped)
    question, found = answers.question, answers.columns
    with about(_job_name(paths)):
        items, workers, labels, known = _encode(answers.rows, rules, dropped)
        del answers
        pa.default_memory_pool().release_unused()
        # The ids are sorted already, and their codes are far quicker to handle.
        votes = Votes.from_long(
            items.codes,
            workers.codes,
            labels,
            item_ids=np.arange(len(items.categories)),
            classes=rules.classes,
            duplicates=duplicates,
        )
    votes.item_ids = np.array(items.categories)
    votes.worker_ids = np.array(workers.categories)
    dropped["repeated vote"] = len(labels) - votes.n_votes
    return VoteFile(votes, known, dict(+dropped), format, question, rules, found)


def _job_name(paths: Sequence[FilePath]) -> str:
    return os.fspath(paths[0]) + f" and {len(paths) - 1} more" * (len(paths) > 1)


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    if len(frames) == 1:
        return frames[0]
    return pd.concat(frames, ignore_index=True).fillna("")


def _read_answers(
    paths: Sequence[FilePath],
    format: str,
    columns: Columns,
    encoding: str | None,
    sheet: str | None,
    dropped: Counter[str],
) -> tuple[str, Answers]:
    """Return the format that the files share, and their answers as text."""
    tables, formats = [], []
    for path in paths:
        table = read_table(
            Path(path), encoding=encoding, sheet=sheet, expected=columns.names()
        )
        cells = table.cells
        if columns.worker == FILE_NAME:
            cells = cells.assign(**{FILE_NAME: constant(os.fspath(path), len(cells))})
        found = format
        if format == "auto":
            with about(path):
                found = platform_format(cells) or plain_format(cells, columns)
        tables.append(cells)
        formats.append(found)
        dropped.update(table.dropped)
    if len(set(formats)) > 1:
        raise InputError(
            f"The files are of different formats: {listed(sorted(set(formats)))}. "
            "Read them one at a time, or pass `format`."
        )
    format = formats[0]
    if columns.raters and format != "wide":
        raise InputError(
            f"`raters` is for wide tables, and the format is {format}. "
            "Leave it out, or set `format` to wide."
        )
    if format in PLATFORMS:
        # One file of a job may lack a question, so the job is judged as a whole.
        with about(_job_name(paths)):
            return format, PLATFORMS[format](_stack(tables), columns)
    parts = []
    for path, cells in zip(paths, tables, strict=True):
        with about(path):
            parts.append(
                read_long(cells, columns)
                if format == "long"
                else read_wide(cells, columns, is_alone=len(paths) == 1)
            )
    questions = {(part.question or "label").casefold() for part in parts}
    if len(questions) > 1:
        raise InputError(
            f"The files answer different questions: {listed(sorted(questions))}. "
            "Read them one at a time, or give the columns one name."
        )
    return format, replace(parts[0], rows=_stack([part.rows for part in parts]))


def _encode(
    rows: pd.DataFrame, rules: LabelRules, dropped: Counter[str]
) -> tuple[pd.Categorical, pd.Categorical, pd.Categorical, np.ndarray | None]:
    """Return the votes' items, workers and labels, and each item's known label."""
    is_vote = np.ones(len(rows), bool)

    def drop(reason: str, mask: np.ndarray) -> int:
        count = int((mask & is_vote).sum())
        dropped[reason] += count
        is_vote[mask] = False
        return count

    if "record" in rows:
        is_repeat = rows.duplicated(["record", "item", "worker"], keep="last")
        drop("downloaded twice", is_repeat.to_numpy() & is_filled(rows["record"]))
    if "reason" in rows:
        for reason in sorted(set(rows["reason"].unique()) - {""}):
            drop(reason, (rows["reason"] == reason).to_numpy(bool))
    codes, cells = pd.factorize(rows["label"])
    has_item, has_worker = is_filled(rows["item"]), is_filled(rows["worker"])
    is_answer = ~cells.isin(rules.missing)[codes]
    for role, has_id in (("item", has_item), ("worker", has_worker)):
        if count := drop(f"no {role} id", ~has_id & is_answer):
            warn(
                f"Dropped answers with no {role} id: {count:,}. "
                "If the sheet has merged cells, fill them in."
            )
    counts = pd.Series(np.bincount(codes[is_vote], minlength=len(cells)), cells)
    rules.learn(counts[counts > 0])
    positions = {label: position for position, label in enumerate(rules.classes)}
    class_codes = np.array(
        [positions.get(rules.label(c), -1) if n else -1 for c, n in counts.items()]
    )[codes]
    drop("no label", class_codes < 0)
    if not is_vote.any():
        tally = ", ".join(f"{reason}: {n:,}" for reason, n in (+dropped).items())
        raise InputError(f"Found no votes ({tally}). Check `label` and `format`.")

    items = parse_ids(rows["item"], has_item, "item")
    workers = parse_ids(rows["worker"], is_vote, "worker")
    labels = pd.Categorical.from_codes(class_codes[is_vote], rules.classes)
    known = _known_labels(items, rows["gold"], rules) if "gold" in rows else None
    return items[is_vote], workers[is_vote], labels, known


def _known_labels(
    items: pd.Categorical, cells: pd.Series, rules: LabelRules
) -> np.ndarray | None:
    has_gold = is_filled(cells) & (items.codes >= 0)
    pairs = pd.DataFrame({"row": items.codes[has_gold], "cell": cells[has_gold].array})
    pairs = pairs[~pairs["cell"].isin(rules.missing)].drop_duplicates()
    pairs["label"] = rules.gold_labels(pairs["cell"])
    pairs = pairs.drop_duplicates(["row", "label"])
    is_usable = ~pairs["row"].duplicated(keep=False) & pairs["label"].isin(
        rules.classes
    )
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
