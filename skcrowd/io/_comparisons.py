"""Read pairwise comparisons and rankings."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import about, arg, counted, listed, quoted, warn
from ..exceptions import InputError
from ..ranking import Comparisons
from . import _comparison_columns as _columns
from ._cells import is_filled
from ._clean import clean_answers
from ._comparison_columns import find_pair
from ._files._sources import Data
from ._formats._base import FILE_NAME
from ._formats._pairs import Roles, comparison_rows, unfolded
from ._ids import parse_ids
from ._item_texts import check_item_texts
from ._names import find_column, matching, named_column
from ._open import Opened, open_files
from ._reading import Request
from ._values import read_numbers
from ._winners import read_strengths

SIDES, _TEXTS = ["left", "right"], ["left_text", "right_text"]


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
    groups : series or None
        Each comparison's cell in the column that a job groups by.
    """

    dropped: dict[str, int]
    columns: dict[str, str]
    format: str
    texts: pd.DataFrame
    groups: pd.Series | None = None

    @property
    def has_turns(self) -> bool:
        return "turn" in self.columns

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        if "texts" not in state:  # an older pickle
            self.texts = pd.DataFrame(index=range(len(self)))

    def __getitem__(self, rows: Any) -> Self:
        part = super().__getitem__(rows)
        places = np.atleast_1d(np.arange(len(self))[rows])
        part.texts = part.texts.iloc[places].reset_index(drop=True)
        if part.groups is not None:
            part.groups = part.groups.iloc[places]
        return part

    def __repr__(self) -> str:
        dropped = f", dropped {self.dropped}" if self.dropped else ""
        return f"{super().__repr__()[:-1]}{dropped}>"


def swapped(table: pd.DataFrame, rows: NDArray) -> pd.DataFrame:
    """Exchange the two sides in these rows."""
    table = table.copy()
    for left, right in (pair for pair in (SIDES, _TEXTS) if {*pair} <= {*table}):
        table[left], table[right] = (
            table[left].mask(rows, table[right]),
            table[right].mask(rows, table[left]),
        )
    return table


def pair_rows(file: ComparisonFile) -> pd.DataFrame:
    """Return a row for each comparison: its prompt, its names in order, and its text.

    If there are no prompts but a pair has several texts, their hash is the prompt.
    """
    table = pd.DataFrame({"left": file.left, "right": file.right})
    table = swapped(
        table.join(file.texts.reset_index(drop=True)), file.left > file.right
    )
    if file.prompts is not None:
        table.insert(0, "prompt", file.prompts)
    elif len(file.texts.columns) and table.drop_duplicates().duplicated(SIDES).any():
        hashes = pd.util.hash_pandas_object(table.astype(str), index=False)
        table.insert(0, "prompt", hashes.map("p{:016x}".format).str[:11])
    return table


def read_counts(cells: pd.Series) -> NDArray:
    """Return whole numbers, in which a mark can only set off thousands."""
    plain = cells.str.replace(r"^([1-9]\d{0,2})[.,](\d{3})$", r"\1\2", regex=True)
    return read_numbers(plain).numbers


def _covariates(
    cells: pd.DataFrame, roles: Roles, names: Sequence[str]
) -> dict[str, NDArray]:
    """Return the difference of log length, where it is known, and the named ones."""
    found, given = {}, find_pair(cells, _columns.LENGTHS)
    if pair := given or find_pair(cells, _columns.TEXTS):
        roles["left_length"], roles["right_length"] = pair
        sizes = [read_counts(cells[n]) if given else cells[n].str.len() for n in pair]
        lengths = np.array(sizes, float)
        found["length"] = np.subtract(*np.log1p(np.where(lengths < 0, np.nan, lengths)))
    for name in names:
        if name not in found:
            column = cells[named_column(cells, name, "covariates")]
            found[name] = read_numbers(column).numbers
    for name, values in found.items():
        if n_gaps := int(np.isnan(values).sum()):
            warn(
                f"{quoted(name)} is unknown in {counted(n_gaps, 'row')}, where the two "
                "sides are taken as equal in it."
            )
    return {name: np.nan_to_num(values) for name, values in found.items()}


def _texts(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the prompt and the two answers as they were shown, if known."""
    names = {}
    if prompt := find_column(cells, "", usual=_columns.PROMPT_TEXTS):
        names["prompt_text"] = prompt
    if pair := find_pair(cells, _columns.SHOWN_TEXTS):
        names["left_text"], names["right_text"] = pair
    return cells[[*names.values()]].set_axis([*names], axis=1).reset_index(drop=True)


def _pairs(
    cells: pd.DataFrame,
    roles: Roles,
    winners: NDArray,
    ids: Mapping[str, Any],
    controlled: Sequence[str],
) -> ComparisonFile:
    sides = pd.concat([cells[roles["left"]], cells[roles["right"]]])
    names, n_pairs = parse_ids(sides, "name"), len(cells)
    covariates = _covariates(cells, roles, controlled)
    if "winner" in roles:
        verdicts = cells[roles["winner"]], cells[roles["left"]]
        ids = {**ids, **read_strengths(*verdicts, winners)}
    found = ComparisonFile(
        names[:n_pairs], names[n_pairs:], winners, covariates=covariates, **ids
    )
    # AlpacaEval shuffles the sides, and does not save them as they were shown.
    found.sided = "winner" in roles and not matching([roles["left"]], "generator_1")
    found.controlled, found.texts = [*controlled], _texts(cells)
    return found


def _rankings(
    cells: pd.DataFrame, roles: Roles, ids: Mapping[str, Any]
) -> ComparisonFile:
    things = parse_ids(cells[roles["item"]], "name")
    ranks = read_numbers(cells[roles["rank"]]).numbers
    ids = {"rankings": np.zeros(len(cells)), **ids}
    try:
        found = ComparisonFile.from_rankings(names=things, ranks=ranks, **ids)
        if not len(found):
            raise InputError("No ranking holds two things.")
    except InputError as error:
        raise InputError(
            f"{error.args[0]} {arg('ranking')} names the column that the rows of one "
            "ranking share."
        ) from None
    found.texts = pd.DataFrame(index=range(len(found)))
    return found


def _check_columns(cells: pd.DataFrame, roles: Roles) -> None:
    """Refuse a file that lacks a column, and warn of verdicts on several criteria."""
    names = [roles[r] for r in ("left", "right", "winner", "item") if r in roles]
    for name in cells.filter(names) if FILE_NAME in cells else ():
        has_any = pd.Series(is_filled(cells[name])).groupby(cells[FILE_NAME]).any()
        if len(has_any) > 1 and not has_any.all():
            raise InputError(
                f"{listed(has_any.index[~has_any], 3)} has nothing in a column "
                f"{quoted(name)}. Give the files the same columns, or leave it out."
            )
    criterion = find_column(cells, "criterion", usual=_columns.USUAL["criterion"])
    if criterion and cells[criterion].nunique() > 1:
        warn(
            f"The verdicts on {listed(cells[criterion].unique(), 5)} in "
            f"{quoted(criterion)} were pooled. Split the table to rank by each."
        )


def _check_prompts(cells: pd.DataFrame, rows: pd.DataFrame, roles: Roles) -> None:
    """Refuse a prompt's id that has another text in another file."""
    others = [name for name in cells if name != roles["prompt"]]
    name = find_column(others, "", usual=_columns.PROMPT_TEXTS)
    if name and FILE_NAME in cells:
        answers = rows.assign(file=cells[FILE_NAME])
        check_item_texts(answers, {name: cells[name]}, "prompt")


def _groups(
    cells: pd.DataFrame,
    name: str,
    found: ComparisonFile,
    ids: Mapping[str, Any],
    is_ranked: bool,
) -> pd.Series:
    """Return each comparison's group. A ranking's pairs take their prompt's."""
    groups = cells[named_column(cells, name, "group")]
    if not is_ranked:
        return groups
    by_prompt = groups.groupby(np.asarray(ids.get("prompts", np.zeros(len(cells)))))
    if found.prompts is None or by_prompt.nunique().max() > 1:
        raise InputError(
            f"For rankings, {arg('group')} must go with their {arg('prompt')}."
        )
    return by_prompt.first()[found.prompts]


def comparisons_in(opened: Opened, request: Request) -> ComparisonFile:
    """Return the comparisons in a job's tables."""
    table = opened.table(request, named=len(opened.files) > 1)
    with about(opened.name):
        roles = _columns.find_roles([*table], request)
        _check_columns(table.cells, roles)
        if "rank" in roles and request.covariates:
            raise InputError(f"{arg('covariates')} is for pairs, not for rankings.")
        cells, format = unfolded(table.cells, roles)
        rows = comparison_rows(cells, roles, request)
        clean = clean_answers(rows, noun="prompt")
        dropped, kept = opened.dropped + clean.dropped, clean.is_counted
        if not kept.any():
            reasons = ", ".join(f"{why} ({n:,})" for why, n in dropped.items())
            raise InputError(f"No comparison is left. Dropped: {reasons}.")
        if "prompt" in rows:
            _check_prompts(cells, rows, roles)
        ids = {}
        if clean.workers is not None:
            ids["workers"] = clean.workers[kept]
        if "prompt" in rows:
            ids["prompts"] = clean.items[kept].remove_unused_categories()
        if "ranking" in rows:
            ids["rankings"] = parse_ids(rows["ranking"][kept], "ranking")
        if "rank" in roles:
            found = _rankings(cells[kept], roles, ids)
        else:
            winners = rows["label"].to_numpy(object)[kept]
            found = _pairs(cells[kept], roles, winners, ids, request.covariates)
        if request.group is not None:
            found.groups = _groups(
                cells[kept], request.group, found, ids, "rank" in roles
            )
    found.columns, found.dropped, found.format = roles, dict(dropped), format
    return found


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
    sheet: str | Sequence[str] | None = None,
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
    encoding, sheet : optional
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
    request = Request.of(locals(), kind="comparisons")
    return comparisons_in(open_files(source, request), request)
