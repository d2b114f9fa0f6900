"""Read pairwise comparisons and rankings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import about, arg, counted, listed, quoted, warn
from ..exceptions import InputError
from ..ranking import Comparisons
from ._cells import is_filled, text_column
from ._clean import Tally
from ._comparison_columns import (
    HEADER,
    LENGTHS,
    PROMPT_TEXTS,
    SHOWN_TEXTS,
    TEXTS,
    USUAL,
    find_pair,
    find_roles,
)
from ._files._sources import Data
from ._formats._base import FILE_NAME, Request
from ._ids import parse_ids
from ._job import Opened, open_files
from ._json import parse_cell
from ._names import find_column, matching, named_column
from ._values import read_numbers
from ._winners import UNREAD, read_winners


class ComparisonFile(Comparisons):
    """The :class:`~skcrowd.ranking.Comparisons` that :func:`read_comparisons` found.

    Attributes
    ----------
    dropped : dict of str to int
        How many rows did not become comparisons, by reason.
    columns : dict of str to str
        The column that was read for each role.
    format : str
        "pairs", "rankings", "fastchat" or "arena_hard".
    texts : data frame
        A row for each comparison, with those of the columns ``prompt_text``,
        ``left_text`` and ``right_text`` that the file has.
    """

    dropped: dict[str, int]
    columns: dict[str, str]
    format: str
    texts: pd.DataFrame

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        if "texts" not in state:  # an older pickle
            self.texts = pd.DataFrame(index=range(len(self)))

    def __getitem__(self, rows: Any) -> Self:
        part = super().__getitem__(rows)
        places = np.atleast_1d(np.arange(len(self))[rows])
        part.texts = part.texts.iloc[places].reset_index(drop=True)
        return part

    def __repr__(self) -> str:
        dropped = f", dropped {self.dropped}" if self.dropped else ""
        return f"{super().__repr__()[:-1]}{dropped}>"


class _Rows(Tally):
    """A table of text, the columns of its roles, and the rows that still count."""

    def __init__(
        self, cells: pd.DataFrame, roles: dict[str, str], dropped: Counter[str]
    ) -> None:
        super().__init__(np.ones(len(cells), dtype=bool), dropped)
        self.cells, self.roles = cells, roles

    def __getitem__(self, role: str) -> pd.Series:
        return self.cells[self.roles[role]]

    def ids(self, role: str) -> pd.Categorical | None:
        """Return a role's ids in the rows kept, with stand-ins for the missing."""
        if role not in self.roles:
            return None
        column = self[role]
        if role == "worker":  # FastChat's judge is a model and the name of its prompt
            listy = column[column.str.startswith("[")].unique()
            column = column.replace({cell: _first(cell) for cell in listy})
        if (gaps := self.is_counted & ~is_filled(column)).any():
            alone = role != "worker"
            stand_in = "row " + column.index.astype(str) if alone else "anonymous"
            column = text_column(np.where(gaps, stand_in, column.to_numpy(object)))
            taken = f"a {role} of its own" if alone else "the anonymous judge's"
            warn(
                f"{quoted(self.roles[role])} is empty in "
                f"{counted(int(gaps.sum()), 'row')}. Each is taken as {taken}."
            )
        if role == "prompt" and "turn" in self.roles:
            column = column + " | " + self["turn"]
        return parse_ids(column, self.is_counted, role)[self.is_counted]

    def numbers(self, column: str) -> NDArray:
        return read_numbers(self.cells[column][self.is_counted]).numbers

    def counts(self, column: str) -> NDArray:
        """Return whole numbers, in which a mark can only set off thousands."""
        cells = self.cells[column][self.is_counted]
        plain = cells.str.replace(r"^([1-9]\d{0,2})[.,](\d{3})$", r"\1\2", regex=True)
        return read_numbers(plain).numbers


def _first(cell: str) -> str:
    value = parse_cell(cell)
    return str(value[0]) if isinstance(value, list) and value else cell


def _game_scores(cell: str) -> list[str | None]:
    """Return Arena-Hard's two verdicts: "" if unparsed, and None if not played."""
    games = parse_cell(cell)
    scores = [
        str(game.get("score") or "") if isinstance(game, dict) else ""
        for game in (games if isinstance(games, list) and games else [None])
    ]
    return [*scores, None][:2]


def _both_orders(rows: _Rows, first: pd.Series, second: pd.Series) -> _Rows:
    """Make two rows of each, from the verdicts before and after a swap."""
    left, right = rows.roles["left"], rows.roles["right"]
    swapped = {left: right, right: left}
    for pair in find_pair(rows.cells, LENGTHS), find_pair(rows.cells, SHOWN_TEXTS):
        swapped |= dict([pair, pair[::-1]]) if pair else {}
    games = [
        rows.cells.assign(**{rows.roles["winner"]: first}),
        rows.cells.rename(columns=swapped).assign(**{rows.roles["winner"]: second}),
    ]
    cells = pd.concat(games).dropna(subset=rows.roles["winner"]).reset_index(drop=True)
    return _Rows(cells, rows.roles, rows.dropped)


def _unfold(rows: _Rows) -> tuple[_Rows, str]:
    """Give each game of a judge's record a row, and name the format."""
    cells, winner = rows.cells, rows.roles.get("winner")
    if winner == "g1_winner" and "g2_winner" in cells:
        # Both games name the winner by its place in the first.
        second = cells["g2_winner"].replace({"model_1": "right", "model_2": "left"})
        if "m1_score" in cells:  # two separate grades, and so only one verdict
            second = second.mask(is_filled(cells["m1_score"]))
        return _both_orders(rows, cells["g1_winner"], second), "fastchat"
    if winner == "games":
        if rows.roles["left"] not in cells:
            cells[rows.roles["left"]] = "baseline"
        scores = pd.DataFrame([_game_scores(cell) for cell in cells["games"]])
        return _both_orders(rows, scores[0], scores[1]), "arena_hard"
    if winner == "winner_model_a":  # a column of 0 and 1 for each outcome
        outcomes = {"left": winner, "right": "winner_model_b", "tie": "winner_tie"}
        marks = cells.reindex(columns=[*outcomes.values()]).astype(object)
        is_set = marks.map(lambda x: str(x).lower() in ("1", "1.0", "true")).to_numpy()
        named = np.array([*outcomes])[is_set.argmax(axis=1)]
        cells[winner] = np.where(is_set.sum(axis=1) == 1, named, "")
    return rows, "pairs"


def _covariates(rows: _Rows, names: Sequence[str]) -> dict[str, NDArray]:
    """Return the difference of log length, where it is known, and the named ones."""
    found, lengths = {}, None
    if pair := find_pair(rows.cells, LENGTHS):
        lengths = np.array([rows.counts(column) for column in pair])
    elif pair := find_pair(rows.cells, TEXTS):
        lengths = np.array(
            [rows.cells[c][rows.is_counted].str.len() for c in pair], float
        )
    if pair and lengths is not None:
        rows.roles["left_length"], rows.roles["right_length"] = pair
        found["length"] = np.subtract(*np.log1p(np.where(lengths < 0, np.nan, lengths)))
    for name in names:
        if name != "length" or name not in found:
            found[name] = rows.numbers(named_column(rows.cells, name, "covariates"))
    for name, values in found.items():
        if n_gaps := int(np.isnan(values).sum()):
            warn(
                f"{quoted(name)} is unknown in {counted(n_gaps, 'row')}, where the two "
                "sides are taken as equal in it."
            )
    return {name: np.nan_to_num(values) for name, values in found.items()}


def _texts(rows: _Rows) -> pd.DataFrame:
    """Return the prompt and the two answers as they were shown, if known."""
    names = {}
    if prompt := find_column(rows.cells, "", usual=PROMPT_TEXTS):
        names["prompt_text"] = prompt
    if pair := find_pair(rows.cells, SHOWN_TEXTS):
        names["left_text"], names["right_text"] = pair
    texts = rows.cells.loc[rows.is_counted, [*names.values()]].set_axis(
        [*names], axis=1
    )
    return texts.reset_index(drop=True)


def _read_pairs(
    rows: _Rows, label_map: Mapping[object, object], covariates: Sequence[str]
) -> ComparisonFile:
    rows, format = _unfold(rows)
    left, right = rows["left"], rows["right"]
    rows.drop("a side with no name", ~is_filled(left) | ~is_filled(right))
    rows.drop("compared with itself", (left == right).to_numpy(bool))
    outcomes = np.full(len(left), "left", dtype=object)
    if "winner" in rows.roles:
        outcomes[rows.is_counted] = read_winners(
            rows["winner"][rows.is_counted],
            left[rows.is_counted],
            right[rows.is_counted],
            label_map,
        )
        for reason in UNREAD:
            rows.drop(reason, outcomes == reason)
    _check_any(rows)
    both = pd.concat([left, right], ignore_index=True)
    names = parse_ids(both, np.tile(rows.is_counted, 2), "name")
    found = ComparisonFile(
        names[: len(left)][rows.is_counted],
        names[len(left) :][rows.is_counted],
        outcomes[rows.is_counted],
        workers=rows.ids("worker"),
        prompts=rows.ids("prompt"),
        covariates=_covariates(rows, covariates),
        rankings=rows.ids("ranking"),
    )
    # AlpacaEval shuffles the sides, and does not save them as they were shown.
    is_shuffled = matching([rows.roles["left"]], "generator_1")
    found.sided = "winner" in rows.roles and not is_shuffled
    found.format, found.controlled = format, [*covariates]
    found.texts = _texts(rows)
    return found


def _read_rankings(rows: _Rows) -> ComparisonFile:
    rows.drop("a ranked thing with no name", ~is_filled(rows["item"]))
    keys = [rows.roles[r] for r in ("ranking", "worker", "prompt") if r in rows.roles]
    if keys:
        has_company = rows.cells.assign(**{"@kept": rows.is_counted}).duplicated(
            [*keys, "@kept"], keep=False
        )
        rows.drop("alone in its ranking", ~has_company.to_numpy())
    _check_any(rows)
    ids = rows.ids("ranking")
    things = parse_ids(rows["item"], rows.is_counted, "name")[rows.is_counted]
    ranks = rows.numbers(rows.roles["rank"])
    known = {"workers": rows.ids("worker"), "prompts": rows.ids("prompt")}
    try:
        found = ComparisonFile.from_rankings(
            np.zeros(len(things)) if ids is None else ids, things, ranks, **known
        )
        if not len(found):
            raise InputError("No ranking holds two things.")
    except InputError as error:
        raise InputError(
            f"{error.args[0]} {arg('ranking')} names the column that the rows of one "
            "ranking share."
        ) from None
    found.format, found.texts = "rankings", pd.DataFrame(index=range(len(found)))
    return found


def _check_any(rows: _Rows) -> None:
    if not rows.is_counted.any():
        reasons = ", ".join(f"{why} ({n:,})" for why, n in (+rows.dropped).items())
        raise InputError(f"No comparison is left. Dropped: {reasons}.")


def read_comparisons(
    source: Data | Sequence[Data],
    *,
    left: str | None = None,
    right: str | None = None,
    winner: str | None = None,
    worker: str | None = None,
    prompt: str | None = None,
    ranking: str | None = None,
    item: str | None = None,
    rank: str | None = None,
    covariates: str | Sequence[str] = (),
    label_map: Mapping[object, object] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> ComparisonFile:
    """Read pairwise comparisons or rankings. :ref:`ranking` lists the layouts.

    Columns with usual names are found unaided.

    Parameters
    ----------
    source : path, list of paths or data frame
        Any files that :func:`read_votes` can open, with the same columns.
    left, right, winner : str, default=None
        The columns of the two things and of the verdict.
    worker : str, default=None
        The column of judges, or "@file" if each file is one judge's.
    prompt : str, default=None
        The column of what the things were compared on. If it is found unaided, a
        column "turn" is joined to it.
    ranking : str, default=None
        The column that the rows of one ranking share, beside judge and prompt.
    item, rank : str, default=None
        For a table with a row for each ranked thing: the thing, and its rank. The
        lowest rank is the best, and an empty one is below all.
    covariates : str or list of str, default=()
        What to control for: columns of differences, left less right, or "length". That
        is the difference of log length, from the answers or their lengths; where the
        table has those, it describes the judges even if it is not named.
    label_map : dict, default=None
        The meaning of verdicts: "left", "right", "tie", or None to drop the row. Bare
        numbers need it.
    encoding, sheet : str, default=None
        As for :func:`read_votes`.

    Returns
    -------
    ComparisonFile
        ``Comparisons`` that also tell what was read and dropped.

    Examples
    --------
    >>> import pandas as pd
    >>> from skcrowd.io import read_comparisons
    >>> rows = pd.DataFrame({"winner": ["model_b", "tie (bothbad)", "error"]})
    >>> read_comparisons(rows.assign(model_a="x", model_b="y"))
    <Comparisons: 2 comparisons, 2 things, 1 judge, dropped {'no verdict': 1}>
    """
    given = {
        "left": left,
        "right": right,
        "winner": winner,
        "worker": worker,
        "prompt": prompt,
        "ranking": ranking,
        "item": item,
        "rank": rank,
    }
    names = [*filter(None, given.values()), *HEADER]
    opened = open_files(
        source, Request(other_names=names, encoding=encoding, sheet=sheet)
    )
    controls = [covariates] if isinstance(covariates, str) else covariates
    return comparisons_in(opened, given, label_map or {}, controls)


def comparisons_in(
    opened: Opened,
    given: Mapping[str, str | None],
    label_map: Mapping[object, object],
    covariates: Sequence[str],
) -> ComparisonFile:
    """Return the comparisons in a job's tables; ``given`` names columns by role."""
    table = opened.table(Request(worker=given.get("worker")), len(opened.files) > 1)
    cells = table.cells
    with about(opened.name):
        roles = find_roles([*table], given)
        for role in {"left", "right", "winner", "item"} & {*roles}:
            _check_every_file_has(cells, roles[role])
        criterion = find_column(cells, "criterion", usual=USUAL["criterion"])
        if criterion and cells[criterion].nunique() > 1:
            warn(
                f"The verdicts on {listed(cells[criterion].unique(), 5)} in "
                f"{quoted(criterion)} were pooled. Split the table to rank by each."
            )
        rows = _Rows(cells, roles, opened.dropped)
        if "rank" in roles:
            if covariates:
                raise InputError(f"{arg('covariates')} is for pairs, not for rankings.")
            found = _read_rankings(rows)
        else:
            found = _read_pairs(rows, label_map, covariates)
    found.columns, found.dropped = roles, dict(+rows.dropped)
    return found


def _check_every_file_has(cells: pd.DataFrame, column: str) -> None:
    if column in cells and FILE_NAME in cells and cells[FILE_NAME].nunique() > 1:
        has_any = pd.Series(is_filled(cells[column])).groupby(cells[FILE_NAME]).any()
        if not has_any.all():
            raise InputError(
                f"{listed(has_any.index[~has_any], 3)} has nothing in a column "
                f"{quoted(column)}. Give the files the same columns, or leave it out."
            )
