"""Verdicts on which of two things is better, and rankings."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import arg, counted, listed
from ..exceptions import InputError
from ..io import ComparisonFile, read_comparisons
from ..io._comparison_columns import holds_comparisons
from ..io._job import read_cells
from ..io._names import matching
from ..ranking import BradleyTerry, suggest_pairs, verdicts
from ..ranking._leaderboard import fitted_leaderboard
from ._base import Outcome, Progress, Sheet, StructuredKind
from ._options import Options, as_list, given_options
from ._sections._leaderboard import (
    ComparisonInput,
    Judges,
    Leaderboard,
    verdict_on_ranking,
)

_OWN_COLUMNS = ("left", "right", "winner", "prompt", "rank", "ranking")
_BY_PEOPLE = ["win_rate_lower", "win_rate_upper", "judges_win_rate", "n_checked"]
_N_NEXT_PAIRS = 20
_MIN_CHECKED = 10  # pairs of a thing, below which a correction is mostly noise


def _keywords(options: Options) -> dict[str, Any]:
    """Return the reader's keywords for the columns that the user named."""
    items = as_list(options.item)
    if len(items) > (options.rank is not None):
        raise InputError(
            f"Among comparisons, {arg('item')} is the one column of things that "
            f"{arg('rank')} ranks. For what they were compared on, see {arg('prompt')}."
        )
    columns = {name: getattr(options, name) for name in (*_OWN_COLUMNS, "worker")}
    return columns | {"item": items[0] if items else None}


def _read(options: Options) -> ComparisonFile:
    found = read_comparisons(
        options.source,
        **_keywords(options),
        covariates=as_list(options.covariates),
        label_map=options.label_map,
        encoding=options.encoding,
        sheet=options.sheet,
    )
    if not (excluded := {*map(str, as_list(options.exclude_worker))}):
        return found
    judges = np.array([], str) if found.workers is None else found.workers.astype(str)
    if unknown := excluded - {*judges}:
        raise InputError(
            f"{arg('exclude_worker')} names {listed(sorted(unknown))}, and the judges "
            f"are {listed(np.unique(judges))}."
        )
    kept = found[~np.isin(judges, [*excluded])]
    if not len(kept):
        raise InputError(f"{arg('exclude_worker')} leaves no judge. Keep at least one.")
    kept.dropped = found.dropped | {"excluded worker": len(found) - len(kept)}
    return kept


def _read_people(options: Options) -> ComparisonFile | None:
    """Read the audit's sheet, or a file laid out as the judges' is."""
    given = [as_list(each) for each in (options.humans, options.gold)]
    if all(given):
        raise InputError(
            f"For comparisons, {arg('humans')} and {arg('gold')} are alike. Pass one."
        )
    if not (source := given[0] or given[1]):
        return None
    names = [*read_cells(source, ["left", "right", "gold"], options.encoding).cells]
    columns = {
        role: column
        for role, column in _keywords(options).items()
        if column and matching(names, column)
    }
    if matching(names, "gold") and not matching(names, options.winner or "winner"):
        columns = {"left": "left", "right": "right", "winner": "gold"}
    return read_comparisons(
        source, **columns, label_map=options.label_map, encoding=options.encoding
    )


def _objection(board: pd.DataFrame, people: ComparisonFile) -> str:
    """Say why people's verdicts cannot correct the win rates, if so."""
    if not board.attrs["is_random_sample"]:
        return "People's verdicts are not a random sample of the pairs"
    if n_blank := people.dropped.get("no verdict"):
        return f"People gave no verdict in {counted(n_blank, 'row')}"
    is_open = board["win_rate_upper"] - board["win_rate_lower"] > 1e-9
    if (is_open & (board["n_checked"] < _MIN_CHECKED)).any():
        return (
            f"People checked too few pairs ({_MIN_CHECKED} of each thing are needed, "
            f"which takes a sample of about {_MIN_CHECKED * len(board):,})"
        )
    return ""


class PairwiseComparisons(StructuredKind):
    """The labels are a leaderboard, and the review is a verdict for each pair."""

    name = "comparisons"
    options = frozenset(
        {*_OWN_COLUMNS, "item", "worker", "label_map", "encoding", "sheet"}
        | {"kind", "delta", "covariates", "exclude_worker", "humans", "gold"}
    )

    def recognises(self, options: Options, votes_failed: bool) -> bool:
        given = given_options(options).keys()
        if given & {"left", "right", "winner", "rank", "ranking"}:
            return True
        # These flags ask for votes, and a header cannot overrule them.
        if votes_failed or given & {"item", "label", "raters", "format", "features"}:
            return False
        return holds_comparisons(options.source, options.sheet)

    def run(self, options: Options, progress: Progress) -> Outcome:
        with progress("Reading the comparisons"):
            found, people = _read(options), _read_people(options)
        with progress("Ranking"):
            model = BradleyTerry().fit(found)
            board = fitted_leaderboard(model, people, options.delta)
            judges = model.describe_judges(options.delta).dropna(axis=1, how="all")
            next_pairs = suggest_pairs(model, found, _N_NEXT_PAIRS)
        judges = judges.sort_values("reliability", kind="stable")
        judges = judges.rename_axis("worker").reset_index()
        objection = _objection(board, people) if people else ""
        if objection:
            board = board.assign(win_rate=board["judges_win_rate"])
            board = board.drop(columns=_BY_PEOPLE)
        read = ComparisonInput.of(found, people, options.delta)
        sections = [
            verdict_on_ranking(board, read, objection),
            read,
            Leaderboard(board, next_pairs, read),
            Judges(judges, "side" in model.confounded_, read),
        ]
        return Outcome(
            board.reset_index(),
            sections,
            workers=None if found.workers is None else judges,
            review=lambda: Sheet(
                verdicts(found).sort_values(
                    "confidence", kind="stable", ignore_index=True
                )
            ),
        )

    def sample(
        self, options: Options, draw: Callable[[int], NDArray]
    ) -> tuple[Sheet, str]:
        found = _read(options)
        sides = np.sort([found.left, found.right], axis=0)
        table = pd.DataFrame({"left": sides[0], "right": sides[1]})
        if found.prompts is not None:
            table.insert(0, "prompt", found.prompts)
            table = table.drop_duplicates()
        table = table.sort_values([*table])
        table = table.iloc[draw(len(table))].reset_index(drop=True)
        # People favour a side too.
        table.loc[1::2, ["left", "right"]] = table.loc[
            1::2, ["right", "left"]
        ].to_numpy()
        return Sheet(table.assign(gold=None), ["left", "right", "tie"]), (
            "Fill in the column 'gold' with left, right or tie on every row, and pass "
            "the file as --humans."
        )
