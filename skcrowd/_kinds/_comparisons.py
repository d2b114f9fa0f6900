"""Verdicts on which of two things is better, and rankings."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import arg, counted
from ..exceptions import InputError
from ..io import ComparisonFile
from ..io._comparisons import SIDES, pair_rows, swapped
from ..io._ids import text_hashes, unit_ids
from ..io._item_tables import Gold
from ..io._pair_sheets import read_pair_answers
from ..io._sheets import FINGERPRINT, fingerprints
from ..io._winners import STRONG_WINS
from ..ranking import BradleyTerry, Comparisons, leaderboard, suggest_pairs, verdicts
from ..ranking._leaderboard import fitted_leaderboard, win_rates
from ._aggregators import aggregator_of_classes
from ._base import Findings, Kind, Output, Sheet
from ._labelling import Labelling
from ._measure import Measure
from ._options import Options
from ._sections._input import Input
from ._sections._leaderboard import GroupLeaderboards, JudgeMeasures, Leaderboard
from ._sections._shares import group_rows
from ._votes import with_values

_BY_PEOPLE = [
    "win_rate_lower",
    "win_rate_upper",
    "judges_win_rate",
    "n_checked",
    "n_unchecked",
]
_N_NEXT_PAIRS = 20
_MIN_CHECKED = 10  # pairs of a thing, below which a correction is mostly noise


def _sample_as_comparisons(labelling: Labelling) -> Comparisons | None:
    """Return the gold's verdicts, if they are a sample that can correct win rates."""
    question, table = labelling.sampled, labelling.initial
    # With no prompts the units are pairs, and a win rate is a mean over rows.
    if "prompt" not in table and (table["n"] > 1).any():
        return None
    table = table.assign(winner=question.gold)[question.sample.answered]
    if table.empty:
        return None
    prompts = None if question.file.prompts is None else table["prompt"]
    return Comparisons(table["left"], table["right"], table["winner"], prompts=prompts)


def _objection(board: pd.DataFrame, n_blank: int) -> str:
    """Say why people's verdicts cannot correct the win rates, if so."""
    if not board.attrs["is_random_sample"]:
        return "People's verdicts are not a random sample of the pairs"
    if n_blank:
        return f"People gave no verdict in {counted(n_blank, 'row')}"
    if ((board["n_unchecked"] > 0) & (board["n_checked"] < _MIN_CHECKED)).any():
        return (
            f"People checked too few pairs ({_MIN_CHECKED} of each thing are needed, "
            f"which takes a sample of about {_MIN_CHECKED * len(board):,})"
        )
    return ""


@dataclass(frozen=True)
class PairwiseComparisons(Kind):
    """The unit is a pair on a prompt, and the labels are written as a leaderboard."""

    aggregator: Any = None  # decides each pair
    humans: ComparisonFile | None = None
    group: str | None = None

    name = "comparisons"
    measure = Measure("error_rate", "verdict", "pair")
    keys = ("prompt", "left", "right")
    how_to_audit = "Fill in the column 'gold' with left, right or tie on every row"
    how_to_review = "they go in the column 'gold'"

    def units(self, file: ComparisonFile) -> pd.DataFrame:
        rows = pair_rows(file).query("left != right")
        keys = [key for key in self.keys if key in rows]
        return rows.drop_duplicates(keys).sort_values(keys, ignore_index=True)

    def judgement_hashes(self, file: ComparisonFile) -> tuple[NDArray, NDArray]:
        keys = self.units(file).filter(self.keys)
        rows = pd.MultiIndex.from_frame(keys).get_indexer(
            pd.MultiIndex.from_frame(pair_rows(file)[[*keys]])
        )
        given = file.to_frame().filter(["worker", "left", "winner"])
        return rows[rows >= 0], text_hashes(unit_ids(given[rows >= 0]))

    def fit(self, file: ComparisonFile, known: NDArray) -> pd.DataFrame:
        """Return the verdict on each unit, which serves as the model."""
        pairs: Comparisons = file
        units = self.units(file).filter(self.keys)
        if file.prompts is None and "prompt" in units:
            sides, prompts = (
                (file.left, file.right, file.winner),
                pair_rows(file)["prompt"],
            )
            pairs = Comparisons(*sides, workers=file.workers, prompts=prompts)
        gold = None
        if pd.notna(known).any():
            names = [*SIDES, *units.filter(["prompt"])]
            order = pd.DataFrame(pairs.to_votes().item_ids.tolist(), columns=names)
            gold = order.merge(units.assign(gold=known))["gold"].to_numpy(object)
        aggregator = aggregator_of_classes(self.aggregator, self.name)
        return units.merge(verdicts(pairs, aggregator=aggregator, gold=gold))

    def predict(self, model: pd.DataFrame, file: ComparisonFile) -> pd.DataFrame:
        table = self.units(file).filter(self.keys).merge(model)
        return table.rename(columns={"winner": "label"}).assign(source="votes")

    def mark_certain(
        self, model: Any, table: pd.DataFrame, rows: NDArray
    ) -> pd.DataFrame:
        return with_values(table, rows, {"confidence": 1.0})

    def disputed(self, file: ComparisonFile, table: pd.DataFrame) -> NDArray:
        return np.ones(len(table), bool)

    def to_sheet(
        self, file: ComparisonFile, units: pd.DataFrame, table: pd.DataFrame | None
    ) -> Sheet:
        if table is None:  # People favour a side too, so the sides take turns.
            sheet = swapped(units, np.arange(len(units)) % 2 == 1).assign(gold=None)
        else:
            sheet = units.assign(winner=table["label"], confidence=table["confidence"])
            sheet = sheet.assign(n=table["n"], gold=None)
            sheet[FINGERPRINT] = fingerprints(sheet)
        return Sheet(sheet, "gold", ["left", "right", "tie"])

    def from_sheet(
        self, sheet: Any, files: Mapping[str, Any], role: str, options: Options
    ) -> Mapping[str, Gold]:
        ((name, file),) = files.items()
        keys = (units := self.units(file)).filter(self.keys)
        shown = units.drop(columns=[*keys])
        return {name: read_pair_answers(sheet, keys, shown, role, options)}

    def _input(self, labelling: Labelling, subject: str) -> Input:
        file, people = labelling.question.file, self.humans
        is_ranked = file.format == "rankings" or "ranking" in file.columns
        clusters = "ranking" if is_ranked else None
        n_gold = int(labelling.question.sample.answered.sum())
        by_people = people.dropped if people else {}
        remarks = []
        if n := int((file.weights > 1).sum()):
            remarks.append(f"Strong preferences count as {STRONG_WINS} wins: {n:,}.")
        if n := int((file.points % 0.5 > 0).sum()):
            remarks.append(f"Soft preferences count as parts of a win: {n:,}.")
        return Input(
            labelling,
            subject,
            keys={
                "n_comparisons": len(file),
                "n_items": len(file.names),
                "n_workers": None if file.workers is None else len(file.worker_ids),
                "n_human_comparisons": len(people) if people else n_gold,
                "clustered_by": "prompt" if "prompt" in file.columns else clusters,
                "controlled_for": file.controlled,
            },
            columns=file.columns,
            remarks=remarks,
            also_dropped={f"people: {why}": n for why, n in by_people.items()},
        )

    def _board(
        self, labelling: Labelling, model: BradleyTerry
    ) -> tuple[pd.DataFrame, str]:
        """Return the leaderboard, and any reason why people do not correct it."""
        people: Comparisons | None = self.humans
        n_blank = self.humans.dropped.get("no verdict", 0) if self.humans else 0
        if people is None:
            people = _sample_as_comparisons(labelling)
            n_blank = int(labelling.question.sample.blank.sum())
        board = fitted_leaderboard(model, people, labelling.options.delta)
        if objection := _objection(board, n_blank) if people else "":
            by_judges = pd.Series(win_rates(model._rows)[0], model.names_)
            board = board.assign(win_rate=by_judges)
            board = board.drop(columns=_BY_PEOPLE)
        return board, objection

    def _by_group(self, file: ComparisonFile, delta: float) -> dict[str, pd.DataFrame]:
        """Return the judges' leaderboard in each group."""
        if self.group is None:
            return {}
        if file.groups is None:
            raise InputError(f"A project of comparisons takes no {arg('group')}.")
        with warnings.catch_warnings(action="ignore"):  # The whole has given its own.
            return {
                name + " (group)" * (name == "all"): leaderboard(
                    file[rows], delta=delta
                )
                for name, rows in group_rows(file.groups).items()
            }

    def describe(self, labelling: Labelling) -> Findings:
        file, delta = labelling.question.file, labelling.options.delta
        model = BradleyTerry().fit(file)
        board, objection = self._board(labelling, model)
        judges = model.describe_judges(delta).dropna(axis=1, how="all")
        judges = judges.sort_values("reliability", kind="stable")
        judges = judges.rename_axis("worker").reset_index()
        subject = (
            f"{counted(len(file), 'comparison')} of {counted(len(file.names), 'thing')}"
        )
        if file.workers is not None:
            subject += f" by {counted(len(file.worker_ids), 'judge')}"
        read = self._input(labelling, subject)
        next_pairs = suggest_pairs(model, file, _N_NEXT_PAIRS)
        section = Leaderboard(board, next_pairs, objection, read)
        boards = self._by_group(file, delta)
        table = (
            pd.concat({"all": board, **boards}, names=["group"]) if boards else board
        )
        return Findings(
            subject=subject,
            guess=section.guess(),
            input=read,
            on_labels=[section, *[GroupLeaderboards(boards)] * bool(boards)],
            closing=[JudgeMeasures(judges, "side" in model.confounded_, read)],
            workers=None if file.workers is None else judges,
            summary_table=table.reset_index(),
        )

    def worker_figure(self, workers: pd.DataFrame) -> pd.Series:
        return workers["reliability"]

    def export(self, labelling: Labelling, table: pd.DataFrame) -> Output:
        return Output(table.rename(columns={"label": "winner"}))
