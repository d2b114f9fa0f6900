"""Find the columns of comparisons, and tell whether a table has them."""

from collections.abc import Iterable, Sequence

from .._utils import arg, listed
from ..exceptions import InputError
from ._names import find_column, name_key, surest_names, usual_names
from ._reading import PAIR_COLUMNS, Request

Pairs = Sequence[tuple[str, str]]


def _lettered(*stems: str) -> Pairs:
    """Return pairs such as model_a and model_b, or left_model and right_model."""
    forms = [("{}_a", "{}_b"), ("{}_1", "{}_2"), ("left_{}", "right_{}")]
    forms.append(("{}_left", "{}_right"))
    return [(a.format(stem), b.format(stem)) for stem in stems for a, b in forms]


SIDES = [
    *_lettered("model", "generator", "system"),
    ("left", "right"),
    *_lettered("item", "candidate", "option", "player", "team"),
]
_WINNER_FIRST = [
    ("candidate_chosen", "candidate_not_chosen"),
    ("winner", "loser"),
    ("chosen_model", "rejected_model"),
]
LENGTHS = _lettered("length", "len")
TEXTS = _lettered("output", "response", "answer")
SHOWN_TEXTS = [*TEXTS, *_lettered("text")]
PROMPT_TEXTS = ["prompt_text", "instruction", "prompt", "question", "query"]
USUAL = {
    "winner": [
        *["winner", "g1_winner", "winner_model_a", "preference", "preferred"],
        *["judge_preferred_model", "preferred_model", "verdict", "better", "outcome"],
    ],
    "worker": ["worker", "worker_id", "judge", "judge_id", "judge_model", "evaluator"],
    "prompt": [
        *["prompt_id", "question_id", "query_id", "instruction_id", "prompt"],
        *["instruction", "question", "query", "uid"],
    ],
    "ranking": ["ranking_id", "ranking"],
    "item": ["name", "model", "system", "candidate"],
    "rank": ["rank"],
    "criterion": ["criterion", "aspect", "dimension"],
}


def find_pair(names: Iterable[str], pairs: Pairs) -> tuple[str, str] | None:
    """Return the first of these pairs of columns that a table has."""
    by_key = {name_key(name): name for name in reversed([*names])}
    for first, second in pairs:
        if name_key(first) in by_key and name_key(second) in by_key:
            return by_key[name_key(first)], by_key[name_key(second)]
    return None


def find_roles(names: list[str], asked: Request) -> dict[str, str]:
    """Return the column of each role that a table of pairs or of rankings has."""
    given = {role: getattr(asked, role) for role in (*PAIR_COLUMNS, "worker")}
    given["item"] = next(iter(asked.item), None)

    def find(role: str) -> str | None:
        among = names if given.get(role) else [n for n in names if n != "@file"]
        return find_column(among, role, given.get(role), USUAL.get(role, ()))

    left, right, winner = find("left"), find("right"), find("winner")
    roles: dict[str, str | None]
    if given.get("rank") or given.get("item"):
        roles = {"item": find("item"), "rank": find("rank")}
    elif (sides := find_pair(names, SIDES)) or left or right:
        usual_left, usual_right = sides or (None, None)
        roles = {"left": left or usual_left, "right": right or usual_right}
        if winner != roles["left"] or winner is None:  # or else the winner is first
            roles["winner"] = winner or find_column(names, "label")
    elif sides := find_pair(names, _WINNER_FIRST):
        roles = {"left": sides[0], "right": sides[1]}
    elif {"games", "model"} <= {*names}:  # Arena-Hard shows the baseline first
        roles = {"left": "baseline", "right": "model", "winner": "games"}
    elif find("rank"):
        roles = {"item": find("item"), "rank": find("rank")}
    else:
        roles = {"left": None, "right": None, "winner": winner}
    if absent := [arg(role) for role, column in roles.items() if column is None]:
        raise InputError(
            f"Pass {' and '.join(absent)}, to say which of these columns to read: "
            f"{listed([name for name in names if name != '@file'], 40)}."
        )
    if len({*roles.values()}) < len(roles):
        raise InputError(f"{' and '.join(map(arg, roles))} must be different columns.")
    roles |= {role: find(role) for role in ("worker", "prompt", "ranking")}
    if roles["prompt"] and not given.get("prompt"):
        roles["turn"] = find_column(names, "turn", usual=["turn"])
    return {role: column for role, column in roles.items() if column}


def names_comparisons(names: list[str]) -> bool:
    """Tell whether a table's columns are those of comparisons or of rankings."""
    keys = {*map(name_key, names)}
    if keys & {"unitid", "annotationid", "annotations", "hitid"}:  # a platform's export
        return False
    has_sides, labels = find_pair(names, SIDES), usual_names(names, "label")
    has_verdict = bool(
        (has_sides and keys & {*map(name_key, USUAL["winner"])})
        or find_pair(names, _WINNER_FIRST)
        or {"games", "model"} <= keys
    )
    # A table of votes may show two sides and a winner, and ask for a label. A vaguer
    # name beside a verdict, such as "category", describes the prompt.
    asked = surest_names(names, "label") if has_verdict else labels
    if asked and usual_names(names, "item"):
        return False
    if labels:
        return has_verdict or bool(has_sides)
    return has_verdict or ("rank" in keys and not keys.isdisjoint(USUAL["item"]))
