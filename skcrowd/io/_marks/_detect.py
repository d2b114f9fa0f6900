"""Tell marks from votes, without slowing the votes or taking any file from them."""

import os
import re
import warnings
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ..._utils import arg, listed, warn
from ...exceptions import InputError
from .._cells import is_filled, matches
from .._files import Data, as_list
from .._names import find_column, matching
from ._annotations import questions_of
from ._base import VALUES, Options
from ._exports import CLASSES, OTHER_SHAPE
from ._read import names_of
from ._sources import Content, read_sources
from ._table import TEXT_NAMES, id_columns, layout_of, text_column_of

_HEAD_BYTES, _HEAD_MEMBERS = 1 << 14, 12
# What stands between two separators, quotes or XML tags may be a column's name.
_CELL = re.compile(r'(?:^|(?<=[,;\t|">]))\s?([\w -]{1,16})(?=[,;\t|"<\r]|$)', re.M)
# No date, and no clock time: seconds since 1970 have ten digits.
_COORDINATE = r"-?\d{1,9}([., '\xa0]\d{3})*([.,]\d+)?([eE][-+]0?\d)?"
_FEW_CLASSES = 20
_STRAY_REPEATS = 0.05  # A file of timed votes may repeat this share of them.


def _head_names(data: Data) -> list[str]:
    """Return what may be a table's column names, from its first bytes alone."""
    if not isinstance(data, str | os.PathLike):
        return [str(name) for name in getattr(data, "columns", ())]
    path = Path(data)
    if path.is_dir():
        path = next((f for f in path.rglob("[!._]*.*") if f.is_file()), path)
    if not path.is_file():  # A look at a pipe would use it up.
        return []
    if zipfile.is_zipfile(path):  # an archive, or a workbook
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()[:_HEAD_MEMBERS]
            head = b"\n".join(archive.open(m).read(_HEAD_BYTES) for m in members)
    else:
        with pa.input_stream(str(path)) as file:
            head = file.read(_HEAD_BYTES)
    if head.startswith(b"PAR1") and path.suffix != ".zip":
        from pyarrow.parquet import read_schema

        return read_schema(path).names
    text = head.replace(b"\0", b"").decode("ascii", errors="ignore")
    return list(set(_CELL.findall(text)))


def _may_have_coordinates(data: Data | Sequence[Data]) -> bool:
    names = [name for first in as_list(data)[:1] for name in _head_names(first)]
    is_export = {"_input_hash", "from_name", "annotation_id"} & {*names}
    return not is_export and layout_of(names) is not None


def _looks_like_classes(column: pd.Series) -> bool:
    return column.nunique() <= min(_FEW_CLASSES, len(column) / 2)


def _coordinates_kind(
    cells: pd.DataFrame, options: Options, votes_failed: bool
) -> tuple[str | None, list[str]]:
    """Return the kind or, where these may as well be votes, the columns in doubt."""
    if (layout := layout_of(cells)) is None:
        return None, []
    given = [*options.item, options.label or ""]
    if any(matching(layout.names, name) for name in given):
        return None, []
    item, worker = id_columns(cells, options, layout.names)
    is_marked = matches(cells[layout.names[0]], _COORDINATE)
    if 2 * is_marked.sum() <= is_filled(cells[layout.names[0]]).sum():
        return None, []
    pairs = [*item, worker] if worker else item
    marks = cells.loc[is_marked, [*pairs, *layout.names]].drop_duplicates()
    # Where all who saw an item have the same coordinates, those describe the item.
    if not marks.drop_duplicates([*item, *layout.names]).duplicated(item).any():
        return (layout.kind if votes_failed and worker else None), []
    has_several = worker and marks.duplicated(pairs).mean() > _STRAY_REPEATS
    label = find_column(cells.columns.drop(layout.names), "label", options.label)
    has_one_class = label and cells.loc[is_marked, label].nunique() == 1
    if votes_failed or has_several or has_one_class:
        return layout.kind, []
    return None, layout.names


def _holds_text(cells: pd.DataFrame, options: Options) -> bool:
    if (name := text_column_of(cells, options)) is None:
        return False
    item, worker = id_columns(cells, options, [name])
    if worker is None:
        return False
    others = [n for n in cells if n not in (name, worker, *item) and n[0] != "@"]
    differs = cells.groupby(item)[[name, *others]].nunique().gt(1).any()
    has_votes = any(differs[n] and _looks_like_classes(cells[n]) for n in others)
    if has_votes and options.label is None:
        return False
    if matching(TEXT_NAMES, name):
        return bool(differs[name]) or not others
    is_worded = cells[name].str.contains(r"[^-+\d\s.,%eE]").mean() > 0.5
    return bool(is_worded and cells[name].nunique() > len(cells) / 2 > _FEW_CLASSES)


def _export_kind(content: Content, options: Options) -> str | None:
    questions = questions_of(content.annotations)
    if options.label is not None:
        questions = {n: questions[n] for n in matching(questions, options.label)}
    kinds = {kind for counts in questions.values() for kind in counts}
    if CLASSES in kinds:  # The complaint about them stands.
        return None
    found = [kind for kind in VALUES if kind in kinds]
    return found[0] if found else "boxes" if OTHER_SHAPE in kinds else None


def mark_kind(
    data: Data | Sequence[Data],
    *,
    votes_failed: bool = False,
    format: str = "auto",
    item: str | Sequence[str] | None = None,
    worker: str | None = None,
    label: str | Sequence[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> str | None:
    """Return "spans", "boxes" or "text" if a source holds them, and else None.

    Before the votes are read it looks only at the first bytes, for a table in which a
    worker has several coordinates on one item: as votes, all but one would be lost.
    Ask again with ``votes_failed`` if they could not be read. It then reads the whole.
    """
    labels = names_of(label)
    options = Options(
        None, format, names_of(item), worker, next(iter(labels), None),
        encoding=encoding, sheet=sheet,
    )  # fmt: skip
    kind, doubtful = None, list[str]()
    # Whatever is wrong with the source, the reader of votes says so.
    errors = InputError, OSError, zipfile.BadZipFile, RuntimeError, pa.ArrowException
    with suppress(*errors), warnings.catch_warnings(action="ignore"):
        if len(labels) > 1 or not (votes_failed or _may_have_coordinates(data)):
            return None
        content = read_sources(data, options)
        if content.format != "long":
            return _export_kind(content, options) if votes_failed else None
        kind, doubtful = _coordinates_kind(content.cells, options, votes_failed)
        if kind is None and votes_failed and _holds_text(content.cells, options):
            return "text"
    if doubtful:
        warn(
            f"Read as votes on whole items. If the workers marked {listed(doubtful)}, "
            f"pass {arg('kind', 'spans' if len(doubtful) == 2 else 'boxes')}."
        )
    return kind
