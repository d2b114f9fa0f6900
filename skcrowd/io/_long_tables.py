"""Turn what was read into two plain tables and back, so that files can be merged.

One table has a row for each unit, with its ``id``. The other has a row for each
judgement, whose ``unit`` is a row of the first. Ids and labels are text.
"""

import json
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import collected_warnings
from ._cells import text_column
from ._comparisons import ComparisonFile, pair_rows
from ._exclusion import AnswerFile
from ._formats._base import KEPT, SHOWN, Answers
from ._ids import parse_ids, places_in, unit_ids
from ._labels import LabelRules
from ._marks._base import ITEM_DATA, VALUES
from ._marks._read import MarkFile
from ._multi_select import MultiSelectFile, join_options
from ._open import Opened, stack
from ._read import VoteFile, vote_files_of
from ._reading import Request

_COVARIATE = "covariate:"
_ROLES = ["worker", "prompt", "ranking"]


class LongTables(NamedTuple):
    """One question's judgements, and what else it takes to make its file again."""

    units: pd.DataFrame
    rows: pd.DataFrame
    layout: dict[str, Any]  # as JSON can hold it


def texts_of(values: Any) -> Any:
    """Return values of any type as an array of text."""
    codes, distinct = pd.factorize(pd.Series(values), use_na_sentinel=False)
    return text_column(distinct.tolist()).array.take(codes)


def _of_votes(file: VoteFile) -> LongTables:
    # An export may list items that nobody has done yet. They wait for their votes.
    has_votes = file.votes.votes_per_item > 0
    votes, labels = file.votes, file.votes.classes.tolist()
    units = pd.DataFrame({"id": texts_of(votes.item_ids)})
    for prefix, table in ((KEPT, file.item_data), (SHOWN, file.item_text)):
        units = units.assign(**{prefix + n: table[n].array for n in table})
    if isinstance(file, MultiSelectFile):
        labels = [json.dumps(file.selected(label)) for label in labels]
    items, workers, codes = votes[has_votes].to_codes()
    rows = pd.DataFrame({"unit": items, "label": text_column(labels).array[codes]})
    if not file.anonymous:
        rows["worker"] = texts_of(votes.worker_ids)[workers]
    layout = {
        "family": "votes",
        "question": file.name if file.option else file.question,
        "columns": file.columns,
        "is_anonymous": file.anonymous,
        "is_multiple": isinstance(file, MultiSelectFile),
        "booleans": votes.classes.dtype == bool,
        "order": text_column(labels).tolist() if votes.ordered else None,
    }
    return LongTables(units[has_votes].reset_index(drop=True), rows, layout)


def _of_marks(file: MarkFile) -> LongTables:
    items = pd.Index(file.seen["item"].unique())
    units = file.item_data.loc[items].reset_index(drop=True)
    rows = file.seen.merge(file.marks, how="left")
    rows = rows.assign(
        unit=items.get_indexer(rows.pop("item")),
        **{name: texts_of(rows[name]) for name in rows.filter(["worker", "label"])},
    )
    rows = rows.astype({name: float for name in VALUES[file.kind] if name != "text"})
    layout = {"family": file.kind, "question": file.question}
    return LongTables(units.assign(id=texts_of(items)), rows, layout)


def _of_comparisons(file: ComparisonFile) -> LongTables:
    pairs = pair_rows(file)
    ids = unit_ids(pairs.filter(["prompt", "left", "right"]))
    rows = file.to_frame().filter(["left", "right", "winner", *_ROLES])
    rows = rows.assign(**pairs.filter(["prompt"])).apply(texts_of).join(file.texts)
    rows = rows.assign(**{_COVARIATE + n: x for n, x in file.covariates.items()})
    rows = rows.assign(points=file.points, weights=file.weights)
    units = pairs.filter(["prompt_text"]).assign(id=ids)[~ids.duplicated()]
    layout = {name: getattr(file, name) for name in ("columns", "sided", "controlled")}
    return LongTables(
        units.reset_index(drop=True),
        rows.assign(unit=pd.factorize(ids)[0]),
        layout | {"family": "comparisons"},
    )


def long_tables(file: AnswerFile) -> LongTables:
    """Return what a reader found as tables."""
    if isinstance(file, VoteFile):
        tables = _of_votes(file)
    else:
        tables = (
            _of_marks(file) if isinstance(file, MarkFile) else _of_comparisons(file)
        )
    return tables._replace(layout=tables.layout | {"format": file.format})


def _vote_file(tables: LongTables, request: Request) -> VoteFile:
    units, rows, layout = tables
    # Each item gets a row with no vote, which holds its data.
    own = units.filter(regex=f"^({KEPT}|{SHOWN})").assign(item=units["id"])
    rows = stack([rows.filter(["item", "worker", "label"]), own])
    answers = Answers(rows, layout["question"], layout["columns"])
    answers.is_multiple = layout["is_multiple"]
    rules = replace(LabelRules.of(request, layout["booleans"]), are_codes=True)
    nothing = Opened("", [], Counter())
    files = vote_files_of(nothing, layout["format"], answers, request, rules, False)[0]
    (file,) = join_options({each.name: each for each in files}).values()
    return replace(file, dropped={})


def _mark_file(tables: LongTables, request: Request) -> MarkFile:
    units, rows, layout = tables
    kind, items = layout["family"], np.asarray(parse_ids(units["id"], "item"))
    rows = rows.assign(
        **{role: np.asarray(parse_ids(rows[role], role)) for role in ("item", "worker")}
    )
    marks = rows.filter(["item", "worker", *VALUES[kind], "label"])
    marks = marks.dropna(subset=VALUES[kind]).reset_index(drop=True)
    if kind == "spans" and (marks[VALUES[kind]] % 1 == 0).all(axis=None):
        marks = marks.astype(dict.fromkeys(VALUES[kind], "int64"))
    seen = rows[["item", "worker"]].drop_duplicates()
    seen = seen.sort_values(["item", "worker"], ignore_index=True)
    data = units.filter(ITEM_DATA).set_axis(pd.Index(items, name="item")).sort_index()
    read = layout["format"], layout["question"], request
    return MarkFile(kind, marks, seen, data, {}, *read)


def _comparison_file(tables: LongTables) -> ComparisonFile:
    _, rows, layout = tables
    names = parse_ids(pd.concat([rows["left"], rows["right"]]), "name")
    roles = rows.filter(_ROLES)
    covariates = rows.filter(like=_COVARIATE).fillna(0).items()
    # A project's earlier batches may have been stored without points and weights.
    amounts = rows.reindex(columns=["points", "weights"]).astype(float)
    hard = rows["winner"].map({"left": 1, "right": 0, "tie": 0.5}).astype(float)
    file = ComparisonFile(
        names[: len(rows)],
        names[len(rows) :],
        rows["winner"].to_numpy(object),
        **amounts.fillna({"points": hard, "weights": 1}),
        covariates={name.removeprefix(_COVARIATE): x for name, x in covariates},
        **{f"{role}s": parse_ids(roles[role].fillna(""), role) for role in roles},
    )
    vars(file).update({name: layout[name] for name in ("columns", "sided", "format")})
    file.controlled, file.dropped = layout["controlled"], {}
    file.texts = rows.filter(regex="^(prompt|left|right)_text$").fillna("")
    return file


def file_of(tables: LongTables, request: Request) -> AnswerFile:
    """Undo `long_tables`. The units need only hold those that the rows name."""
    units, rows, layout = tables
    items = units["id"].array[units.index.get_indexer(rows["unit"])]
    rows = rows.assign(item=items).reset_index(drop=True)
    tables = tables._replace(rows=rows)
    with collected_warnings():  # they were given when the files were first read
        if layout["family"] == "comparisons":
            return _comparison_file(tables)
        return (_vote_file if layout["family"] == "votes" else _mark_file)(
            tables, request
        )


def part_of(file: Any, ids: pd.Series) -> Any:
    """Return the judgements on some units, with the whole file's classes."""

    def are_wanted(keys: pd.DataFrame) -> NDArray:
        return places_in(ids, unit_ids(keys)) >= 0

    if isinstance(file, ComparisonFile):
        return file[are_wanted(pair_rows(file).filter(["prompt", "left", "right"]))]
    if isinstance(file, MarkFile):
        marks, seen = (t[are_wanted(t[["item"]])] for t in (file.marks, file.seen))
        data = file.item_data[are_wanted(file.item_data.index.to_frame())]
        return replace(file, marks=marks, seen=seen, item_data=data)
    rows = are_wanted(pd.DataFrame({"item": file.votes.item_ids}))
    votes = file.votes[rows]
    changes = {
        "votes": votes.select_workers(votes.worker_ids[votes.votes_per_worker > 0]),
        "item_data": file.item_data[rows],
        "item_text": file.item_text[rows],
    }
    if isinstance(file, MultiSelectFile):
        changes["options"] = {o: part_of(each, ids) for o, each in file.options.items()}
    return replace(file, **changes)
