"""Tables with a row for each pair or each ranked thing, as a long table of answers."""

import numpy as np
import pandas as pd

from ..._utils import counted, quoted, warn
from .._cells import constant, is_filled, matches, text_column
from .._comparison_columns import LENGTHS, SHOWN_TEXTS, find_pair
from .._json import field_at, parse_cell
from .._names import matching
from .._reading import Request
from .._winners import UNREAD, read_winners
from ._base import is_true

# The column of each role.
Roles = dict[str, str]
# The cells by which a tool marks the battles that its own leaderboard leaves out.
_NOT_COUNTED = {
    "anony": (r"(?i)false|f|no|0(\.0)?", "not anonymous"),
    "@unpaired": ("x", "no verdict in the other order"),
}


def _game_scores(cell: str) -> list[str | None]:
    """Return Arena-Hard's two verdicts: "" if unparsed, and None if not played."""
    games = parse_cell(cell)
    games = games if isinstance(games, list) and games else [None]
    return [*(str(field_at(game, "score") or "") for game in games), None][:2]


def _both_orders(
    cells: pd.DataFrame, roles: Roles, first: pd.Series, second: pd.Series
) -> pd.DataFrame:
    """Make two rows of each, from the verdicts before and after a swap."""
    winner, sides = roles["winner"], (roles["left"], roles["right"])
    swapped: dict[str, str] = {}
    for pair in sides, find_pair(cells, LENGTHS), find_pair(cells, SHOWN_TEXTS):
        swapped |= dict([pair, pair[::-1]]) if pair else {}
    games = [
        cells.assign(**{winner: first}),
        cells.rename(columns=swapped).assign(**{winner: second}),
    ]
    return pd.concat(games).dropna(subset=winner).reset_index(drop=True)


def unfolded(cells: pd.DataFrame, roles: Roles) -> tuple[pd.DataFrame, str]:
    """Give each game of a judge's record a row, and name the format."""
    winner = roles.get("winner")
    if winner == "g1_winner" and "g2_winner" in cells:
        # Both games name the winner by its place in the first.
        second = cells["g2_winner"].replace({"model_1": "right", "model_2": "left"})
        if "m1_score" in cells:  # two separate grades, and so only one verdict
            second = second.mask(is_filled(cells["m1_score"]))
        return _both_orders(cells, roles, cells["g1_winner"], second), "fastchat"
    if winner == "games":
        if roles["left"] not in cells:
            cells[roles["left"]] = "baseline"
        scores = pd.DataFrame([_game_scores(cell) for cell in cells["games"]])
        if "uid" in cells:  # Version 2 counts a prompt only if both games were judged.
            cells["@unpaired"] = np.where(
                (scores.fillna("") == "").any(axis=1), "x", ""
            )
        return _both_orders(cells, roles, scores[0], scores[1]), "arena_hard"
    if winner == "winner_model_a":  # a column of 0 and 1 for each outcome
        outcomes = {"left": winner, "right": "winner_model_b", "tie": "winner_tie"}
        marks = cells.reindex(columns=[*outcomes.values()], fill_value="")
        is_set = marks.apply(is_true).to_numpy(bool)
        named = np.array([*outcomes])[is_set.argmax(axis=1)]
        cells[winner] = np.where(is_set.sum(axis=1) == 1, named, "")
    return cells, "rankings" if "rank" in roles else "pairs"


def _verdicts(cells: pd.DataFrame, roles: Roles, asked: Request) -> pd.DataFrame:
    """Return which side won each pair, or why it does not count."""
    left, right = cells[roles["left"]], cells[roles["right"]]
    reason = np.select(
        [~is_filled(left) | ~is_filled(right), (left == right).to_numpy(bool)],
        ["a side with no name", "compared with itself"],
        "",
    )
    outcomes, is_pair = np.full(len(cells), "left", object), reason == ""
    if "winner" in roles:
        judged = cells[roles["winner"]][is_pair], left[is_pair], right[is_pair]
        outcomes[is_pair] = read_winners(*judged, asked.label_map or {})
    reason = np.where(np.isin(outcomes, UNREAD), outcomes, reason)
    for name, (pattern, why) in _NOT_COUNTED.items():
        for column in matching(cells, name):
            reason = np.where(
                matches(cells[column], pattern) & (reason == ""), why, reason
            )
    return pd.DataFrame({"label": outcomes, "reason": reason})


def _ranked(cells: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Return each thing's rank, or why it does not count."""
    is_named = is_filled(cells[roles["item"]])
    reason = np.where(is_named, "", "a ranked thing with no name")
    if keys := [roles[r] for r in ("ranking", "worker", "prompt") if r in roles]:
        has_company = cells[keys].assign(**{"@named": is_named}).duplicated(keep=False)
        reason = np.where(is_named & ~has_company, "alone in its ranking", reason)
    return pd.DataFrame({"label": cells[roles["rank"]], "reason": reason})


def _with_stand_ins(column: pd.Series, role: str, is_counted: np.ndarray) -> pd.Series:
    """Fill in the missing ids, since a comparison counts without them."""
    if not (gaps := is_counted & ~is_filled(column)).any():
        return column
    if role == "worker":
        stand_in, taken = "anonymous", "the anonymous judge's"
    else:
        stand_in, taken = "row " + column.index.astype(str), f"a {role} of its own"
    warn(
        f"{quoted(column.name)} is empty in {counted(int(gaps.sum()), 'row')}. Each is "
        f"taken as {taken}."
    )
    return text_column(np.where(gaps, stand_in, column.to_numpy(object)))


def judge_models(judges: pd.Series) -> pd.Series:
    """Return the models in FastChat's judges, which also list their prompt's name."""
    lists = judges[judges.str.startswith("[")].unique()
    return judges.replace({c: str(field_at(parse_cell(c), 0) or c) for c in lists})


def comparison_rows(cells: pd.DataFrame, roles: Roles, asked: Request) -> pd.DataFrame:
    """Return the rows of `Answers`, with the prompt as the item, and any ranking."""
    rows = _ranked(cells, roles) if "rank" in roles else _verdicts(cells, roles, asked)
    for role in ("worker", "prompt", "ranking"):
        if role in roles:
            ids = cells[roles[role]]
            ids = judge_models(ids) if role == "worker" else ids
            rows[role] = _with_stand_ins(ids, role, ~is_filled(rows["reason"]))
    if "turn" in roles:
        rows["prompt"] += " | " + cells[roles["turn"]]
    return rows.assign(item=rows.get("prompt", constant("0", len(rows))))
