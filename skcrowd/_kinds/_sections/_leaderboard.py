"""The sections that describe comparisons: the leaderboard, and the judges."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from ..._report import (
    Block,
    Column,
    Figure,
    Figures,
    Heading,
    Paragraph,
    Section,
    Table,
    Verdict,
)
from ..._stats import Interval
from ..._utils import confidence_level, counted, listed, quoted
from ...diagnostics._flags import flag_judges
from ...io import ComparisonFile
from ...plot import IntervalDisplay
from ._verdict import Delivered

_ROWS_PRINTED, _ROWS_PLOTTED, _ROWS_TABLED = 10, 30, 500


@dataclass(frozen=True, kw_only=True)
class ComparisonInput(Section):
    """What was read. Its fields are keys of the summary."""

    kind: str = "comparisons"
    format: str
    vote_columns: Mapping[str, str]
    n_comparisons: int
    n_items: int
    n_workers: int | None
    n_human_comparisons: int
    dropped: Mapping[str, int]
    clustered_by: str | None
    controlled_for: Sequence[str]
    delta: float

    @classmethod
    def of(
        cls, found: ComparisonFile, people: ComparisonFile | None, delta: float
    ) -> "ComparisonInput":
        is_ranked = found.format == "rankings" or "ranking" in found.columns
        clusters = "ranking" if is_ranked else None
        by_people = people.dropped if people else {}
        return cls(
            format=found.format,
            vote_columns=found.columns,
            n_comparisons=len(found),
            n_items=len(found.names),
            n_workers=None if found.workers is None else len(found.worker_ids),
            n_human_comparisons=len(people or ()),
            dropped=found.dropped | {f"people: {k}": n for k, n in by_people.items()},
            clustered_by="prompt" if "prompt" in found.columns else clusters,
            controlled_for=found.controlled,
            delta=delta,
        )

    @property
    def is_appendix(self) -> bool:
        return True

    @property
    def subject(self) -> str:
        judges = f" by {counted(self.n_workers, 'judge')}" if self.n_workers else ""
        return (
            f"{counted(self.n_comparisons, 'comparison')} of "
            f"{counted(self.n_items, 'thing')}{judges}"
        )

    def lines(self) -> Iterator[str]:
        yield f"Read {self.subject} ({self.format} format)."
        columns = self.vote_columns.items()
        if roles := [f"{r} is {quoted(name)}" for r, name in columns if r != name]:
            yield f"Columns: {', '.join(roles)}."
        dropped = ", ".join(f"{n:,} ({why})" for why, n in self.dropped.items())
        yield f"Dropped: {dropped or 'nothing'}."

    def json(self) -> Mapping[str, object]:
        return vars(self)

    def blocks(self) -> Iterator[Block]:
        yield Heading("What was read")
        yield Paragraph(" ".join(self.lines()))


def _limits(name: str) -> list[str]:
    prefix = "" if name == "score" else f"{name}_"
    return [name, f"{prefix}lower", f"{prefix}upper"]


def _ranges(table: pd.DataFrame, name: str, style: str) -> list[str]:
    """Return a column as text, with its intervals if the table has them."""
    cells = []
    for estimate, lower, upper in table.reindex(columns=_limits(name)).to_numpy(float):
        interval = Interval(lower, estimate, upper)
        shown = interval if upper - lower >= 1e-9 else estimate
        cells.append("" if pd.isna(estimate) else format(shown, style))
    return cells


def _figure(
    table: pd.DataFrame, name: str, xlabel: str, caption: str, **style: object
) -> Figure:
    shown = table.head(_ROWS_PLOTTED)
    if len(shown) < len(table):
        caption += f" These are the first {len(shown)} of {len(table):,}."
    draw = partial(IntervalDisplay.from_table, shown, *_limits(name), xlabel=xlabel)
    return Figure(caption, partial(draw, **style), (6.4, 0.9 + 0.22 * len(shown)))


def _largest_part(board: pd.DataFrame) -> pd.DataFrame:
    return board[board["part"] == 0] if "part" in board else board


def verdict_on_ranking(
    board: pd.DataFrame, read: ComparisonInput, objection: str
) -> Verdict:
    """Say who leads, and whether people's verdicts certify the win rates."""
    main = _largest_part(board)
    first, *rivals = main.index[main["rank_lower"] == 1]
    headline = f"The judges rank {quoted(first)} first of {len(main):,}"
    if rivals:
        headline += f", but {listed(rivals, 3)} could be first too."
    else:
        headline += ", clear of the rest."
    detail = "Not a guarantee: mistakes that the judges share come on top."
    advice = [
        "To know what people would say, draw a random sample with 'skcrowd sample', "
        "fill it in, and pass it as --humans."
    ]
    if len(main) < len(board):
        headline = (
            f"There is no single ranking: the things fall into "
            f"{board['part'].nunique():,} parts, and the largest has {len(main):,}."
        )
        advice.append("For a verdict on each pair, pass --review FILE.")
    if objection:
        detail = f"{objection}, so the win rates are the judges'. {detail}"
    margin, n_checked, is_random = None, 0, "n_checked" in board
    if is_random:
        rate, lower, upper = (board[name] for name in _limits("win_rate"))
        n_checked, best = int(board["n_checked"].sum()) // 2, rate.idxmax()
        (shown,) = _ranges(board.loc[[best]], "win_rate", ".1%")
        detail = f"Corrected by people, {quoted(best)} has the best win rate: {shown}"
        margin = float(pd.concat([rate - lower, upper - rate]).fillna(1).max())
        advice = advice[1:]
        if margin > 1e-9:
            detail += (
                f", with about {confidence_level(read.delta)} confidence. This rests "
                f"on their {counted(n_checked, 'pair')} being a random sample, and "
                "holds for these comparisons."
            )
        else:
            detail += f". They checked all {counted(n_checked, 'pair')}."
    delivered = Delivered(
        "win_rate_margin", margin, None, is_random, read.delta, len(board), n_checked, 0
    )
    return Verdict(read.subject, headline, detail, is_random, delivered, advice)


@dataclass(frozen=True)
class Leaderboard(Section):
    """The things, best first."""

    board: pd.DataFrame
    next_pairs: pd.DataFrame
    read: ComparisonInput

    @property
    def is_opening(self) -> bool:
        return True

    def _method(self) -> str:
        read = self.read
        clusters = "taking rows as independent"
        if read.clustered_by:
            clusters = f"clustered by {read.clustered_by}"
        control = (
            f" at equal {listed(read.controlled_for)}" if read.controlled_for else ""
        )
        return (
            f"Scores are log odds{control}, with approximate "
            f"{confidence_level(read.delta)} intervals, {clusters}."
        )

    def _columns(self, rows: pd.DataFrame) -> list[Column]:
        ranks = [
            f"{rank}" if low == high else f"{rank} ({low} to {high})"
            for rank, low, high in rows[_limits("rank")].to_numpy()
        ]
        by = ", by people" if "n_checked" in rows else ""
        return [
            Column("Name", [*rows.index]),
            Column("Rank", ranks, "range"),
            Column("Score", _ranges(rows, "score", "+z.2f"), "range"),
            Column(f"Win rate{by}", _ranges(rows, "win_rate", ".1%"), "range"),
        ]

    def lines(self) -> Iterator[str]:
        yield self._method()
        shown = _largest_part(self.board).head(_ROWS_PRINTED)
        names, *others = self._columns(shown)
        columns = [[names.title, *(quoted(name, 40) for name in names.cells)]]
        columns += [[column.title, *map(str, column.cells)] for column in others]
        widths = [max(map(len, column)) for column in columns]
        for row in zip(*columns, strict=True):
            yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
        if n_more := len(self.board) - len(shown):
            yield f"  and {n_more:,} more."

    def json(self) -> Mapping[str, object]:
        return {
            "leaderboard": self.board.reset_index().to_dict("records"),
            "next_pairs": self.next_pairs.to_dict("records"),
        }

    def blocks(self) -> Iterator[Block]:
        main, rows = _largest_part(self.board), self.board.head(_ROWS_TABLED)
        yield Heading("The leaderboard")
        yield Figures([_figure(main, "score", "Score", self._method())])
        columns = self._columns(rows)
        if "n_checked" in rows:
            rates = _ranges(rows, "judges_win_rate", ".1%")
            columns.append(Column("By the judges", rates, "number"))
        columns.append(Column("Comparisons", [f"{n:,}" for n in rows["n"]], "number"))
        if "part" in rows:
            columns.append(Column("Part", [*rows["part"]], "number"))
        yield Table(columns, "thing", len(self.board))
        yield Paragraph(
            "A lead of 1 in score wins 73% of the time, with a tie as half a win. A "
            "win rate depends on the opponents that a thing met, and a score does not.",
            is_quiet=True,
        )

    def steps(self) -> Iterator[str]:
        board = self.board
        if "part" in board or (board["rank_lower"] < board["rank_upper"]).any():
            pairs = {frozenset(p): p for p in self.next_pairs.to_numpy().tolist()}
            named = [f"{quoted(a, 40)} with {quoted(b, 40)}" for a, b in pairs.values()]
            yield f"To settle the ranking soonest, compare {'; '.join(named[:3])}."


@dataclass(frozen=True)
class Judges(Section):
    """The judges, least reliable first."""

    table: pd.DataFrame
    is_side_confounded: bool
    read: ComparisonInput

    def _clearest(self, name: str) -> pd.Series | None:
        """Return the judge who is most clearly flagged on a measure, if any is."""
        rows = flag_judges(self.table, self.read.delta).get(name)
        return None if rows is None else self.table.astype(object).iloc[rows[0]]

    def _findings(self) -> Iterator[str]:
        def name(judge: pd.Series) -> str:
            return quoted(judge["worker"], 40) if self.read.n_workers else "the judge"

        if (judge := self._clearest("reliability")) is not None:
            yield (
                f"Clearly unreliable: {name(judge)}, at {judge['reliability']:z.2f} "
                "where the average judge is 1."
            )
        if (judge := self._clearest("side_bias")) is not None:
            yield (
                f"Clearest side bias: {name(judge)} gives {judge['left_rate']:.0%} of "
                "wins to the left."
            )
        if (judge := self._clearest("consistency")) is not None:
            yield (
                f"Inconsistent: {name(judge)} keeps {judge['consistency']:.0%} of "
                "verdicts when the order is swapped."
            )
        if (judge := self._clearest("length_rate")) is not None:
            yield (
                f"Clearest link to length: {name(judge)} gives "
                f"{judge['length_rate']:.0%} of wins to the longer answer."
            )

    def lines(self) -> Iterator[str]:
        return self._findings()

    def json(self) -> Mapping[str, object]:
        return {
            "judges": self.table.to_dict("records"),
            "side_confounded": self.is_side_confounded,
        }

    def blocks(self) -> Iterator[Block]:
        rows = self.table.head(_ROWS_TABLED)
        yield Heading("The judges")
        if findings := " ".join(self._findings()):
            yield Paragraph(findings)
        measures = [
            ("reliability", "Reliability", "z.2f"),
            ("side_bias", "Side bias", "+z.2f"),
            ("consistency", "Same when swapped", ".0%"),
            ("length_rate", "Longer wins", ".0%"),
        ]
        columns = [
            Column(title, _ranges(rows, name, style), "range")
            for name, title, style in measures
            if name in rows
        ]
        counts = Column("Verdicts", [f"{n:,}" for n in rows["n"]], "number")
        names = Column("Judge", [*rows["worker"]])
        yield Table([names, *columns, counts], "judge", len(self.table))
        beside = ", less the average judge's" if self.is_side_confounded else ""
        yield Paragraph(
            "Reliability is 1 for the average judge, and 0 for one who ignores the "
            "scores. It measures agreement with the others, who may be wrong. Side "
            f"bias is the log odds for the left of two equal things{beside}.",
            is_quiet=True,
        )

    def steps(self) -> Iterator[str]:
        is_led = self._clearest("length_rate") is not None
        if is_led and not self.read.controlled_for:
            yield "To rank the answers as if equally long, pass --covariates length."
