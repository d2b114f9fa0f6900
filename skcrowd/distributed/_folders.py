"""Read folders of long tables on a Dask cluster, by the rules of `read_votes`."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import dask
import dask.dataframe as dd
import pandas as pd

from .._utils import listed, warn
from ..exceptions import InputError
from ..io._ids import parse_ids
from ..io._labels import LabelRules
from ..io._layouts import Columns
from ..io._read import _read_answers
from ..io._tables import NoRowsError, is_filled

_SUFFIXES = {".parquet", ".pq", ".csv", ".tsv"}


@dataclass
class _File:
    """A file's answers as categorical columns, and what reading it had to say."""

    rows: pd.DataFrame | None = None
    question: str | None = None
    dropped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


def list_files(paths: Sequence[Path]) -> list[Path]:
    """Replace each folder by the tables in it, in the order of their names."""
    files = []
    for path in paths:
        if not path.is_dir():
            path.stat()  # a missing file is better reported here than by a worker
            files.append(path)
            continue
        # Spark and Dask put their own records in files that start with . or _.
        found = sorted(
            file
            for file in path.rglob("*")
            if file.is_file()
            and not any(part[0] in "._" for part in file.relative_to(path).parts)
        )
        tables = [file for file in found if file.suffix.lower() in _SUFFIXES]
        if not tables:
            raise InputError(f"{path} holds no Parquet, CSV or TSV file.")
        if others := sorted(set(found) - set(tables)):
            warn(f"Passed over, as not Parquet, CSV or TSV: {listed(others, 3)}.")
        files += tables
    return files


def _read_file(path: Path, columns: Columns, encoding: str | None) -> _File:
    file = _File()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            format, answers = _read_answers(
                [path], "auto", columns, encoding, None, file.dropped
            )
        except NoRowsError:
            return file
        if format != "long":
            raise InputError(
                f"{path} is in the {format} format, and `scheduler` reads only tables "
                "with a row for each vote. Leave it out."
            )
        rows = answers.rows
        has_item, has_worker = is_filled(rows["item"]), is_filled(rows["worker"])
        file.dropped["no item id"] += int((~has_item).sum())
        file.dropped["no worker id"] += int((has_item & ~has_worker).sum())
        keep = has_item & has_worker
        if keep.any():
            ids = {
                role: parse_ids(rows[role], keep, role) for role in ("item", "worker")
            }
            file.rows = pd.DataFrame({**ids, "label": pd.Categorical(rows["label"])})[
                keep
            ]
    messages = [str(w.message) for w in caught if w.category is UserWarning]
    return replace(file, question=answers.question, warnings=messages)


def _survey(file: _File) -> tuple[_File, pd.Series | None, set[str]]:
    """Return all but the rows, each answer's count, and the roles with text ids."""
    if file.rows is None:
        return file, None, set()
    rows = file.rows
    text = {
        role
        for role in ("item", "worker")
        if rows[role].cat.categories.dtype != "int64"
    }
    counts = rows["label"].value_counts()
    return replace(file, rows=None), counts.set_axis(counts.index.astype(object)), text


def _as_votes(file: _File, rules: LabelRules, text_ids: set[str]) -> pd.DataFrame:
    assert file.rows is not None
    cells = file.rows["label"].array
    places = pd.Index(rules.classes).get_indexer(
        [rules.label(c) for c in cells.categories]
    )
    ids = {
        role: file.rows[role].astype("string[pyarrow]" if role in text_ids else "int64")
        for role in ("item", "worker")
    }
    labels = pd.Categorical.from_codes(places[cells.codes], rules.classes)
    return pd.DataFrame({**ids, "label": labels})


def read_files(
    paths: Sequence[Path], columns: Columns, rules: LabelRules, encoding: str | None
) -> tuple[dd.DataFrame, pd.Series, Counter[str]]:
    """Return the votes (a partition a file), their count by class, and the losses."""
    read = dask.delayed(_read_file)
    files = dask.persist(*(read(path.resolve(), columns, encoding) for path in paths))
    notes, counts, text = zip(
        *dask.compute(*map(dask.delayed(_survey), files)), strict=True
    )
    for message in dict.fromkeys(m for note in notes for m in note.warnings):
        warn(message)
    filled = [place for place, count in enumerate(counts) if count is not None]
    if not filled:
        raise InputError("Found no votes: the files have no rows with ids.")
    questions = {(notes[place].question or "label").casefold() for place in filled}
    if len(questions) > 1:
        raise InputError(
            f"The files answer different questions: {listed(sorted(questions))}. "
            "Give the columns one name."
        )

    answers = pd.concat([counts[place] for place in filled]).groupby(level=0).sum()
    answers = answers[answers > 0]
    rules.learn(answers)
    by_class = answers.groupby([rules.label(cell) for cell in answers.index]).sum()
    dropped = sum((note.dropped for note in notes), Counter[str]())
    dropped["no label"] += int(answers.sum() - by_class.sum())

    shared = dask.delayed(rules, traverse=False), set().union(*text)
    parts = [dask.delayed(_as_votes)(files[place], *shared) for place in filled]
    meta = parts[0].head(0).compute()
    return dd.from_delayed(parts, meta=meta, verify_meta=False), by_class, +dropped
