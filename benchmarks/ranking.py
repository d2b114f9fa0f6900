"""Leaderboards: held-out loss, order, intervals, the choice of pairs, and speed.

Name some of the parts at the bottom to run only those.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from _common import DATA, best_times, in_fresh_process, write_table
from scipy import sparse, stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from skcrowd.exceptions import CrowdWarning
from skcrowd.ranking import (
    BradleyTerry,
    Comparisons,
    leaderboard,
    suggest_pairs,
    verdicts,
)

FOLDER = DATA / "comparisons"
SETS = sorted(path.name for path in FOLDER.iterdir())
PEER_ROWS = 5000  # crowd-kit takes minutes on more
warnings.simplefilter("ignore", CrowdWarning)


def from_frame(rows: pd.DataFrame) -> Comparisons:
    return Comparisons(
        rows.left,
        rows.right,
        rows.winner,
        workers=rows.get("worker"),
        prompts=rows.get("prompt"),
        rankings=rows.get("ranking"),
    )


def load(name: str) -> Comparisons:
    if (FOLDER / name / "rankings.csv").exists():
        rows = pd.read_csv(FOLDER / name / "rankings.csv")
        return Comparisons.from_rankings(
            rows.worker, rows.name, rows["rank"], workers=rows.worker
        )
    return from_frame(pd.read_csv(FOLDER / name / "comparisons.csv"))


def load_truth(name: str) -> pd.Series | None:
    path = FOLDER / name / "truth.csv"
    return pd.read_csv(path, index_col="name").score if path.exists() else None


def tau(scores: pd.Series, truth: pd.Series | None) -> float:
    if truth is None:
        return np.nan
    return stats.kendalltau(*scores.align(truth, join="inner")).statistic


def with_mean(rows: list[dict]) -> pd.DataFrame:
    table = pd.DataFrame(rows).set_index("set")
    table.loc["mean"] = table.mean()
    return table.reset_index()


def simulate(rng, scores, left, right, prompts=None, prompt_sd=0.0) -> pd.DataFrame:
    """Draw verdicts; a thing's quality on a prompt departs from its score."""
    lead = scores[left] - scores[right]
    if prompt_sd:
        effects = rng.normal(0, prompt_sd, (prompts.max() + 1, len(scores)))
        lead = lead + effects[prompts, left] - effects[prompts, right]
    winner = np.where(rng.random(len(left)) < expit(lead), "left", "right")
    rows = pd.DataFrame({"left": left, "right": right, "winner": winner})
    return rows if prompts is None else rows.assign(prompt=prompts)


def random_pairs(rng, n_things: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    left = rng.integers(n_things, size=n)
    return left, (left + rng.integers(1, n_things, size=n)) % n_things


def held_out_losses(comparisons: Comparisons, share: float) -> np.ndarray:
    """Return the log loss of ridge and of the default on held-out wins, in 5 folds."""
    n, names = len(comparisons), comparisons.names
    identity = sparse.eye_array(len(names), format="csr")
    X = identity[names.searchsorted(comparisons.left)]
    X -= identity[names.searchsorted(comparisons.right)]
    y, decided = comparisons.winner == "left", comparisons.winner != "tie"
    chances, rng = np.full((2, n), 0.5), np.random.default_rng(0)
    for train, test in KFold(5, shuffle=True, random_state=0).split(comparisons):
        train = rng.permutation(train)[: int(share * len(train))]
        wins = train[decided[train]]
        ridge = LogisticRegression(fit_intercept=False).fit(X[wins], y[wins])
        chances[0, test] = ridge.predict_proba(X[test])[:, 1]
        ours = BradleyTerry().fit(comparisons[train]).predict_proba(comparisons[test])
        chances[1, test] = ours[:, 0] / ours[:, :2].sum(axis=1)
    return -np.log(np.where(y, chances, 1 - chances))[:, decided].mean(axis=1)


def loss() -> None:
    rows = []
    for name in SETS:
        rows.append({"set": name})
        for share, suffix in (1, ""), (0.25, ", quarter"):
            ridge, ours = held_out_losses(load(name), share)
            rows[-1] |= {
                f"ridge{suffix}": ridge,
                f"skcrowd{suffix}": ours,
                f"gain{suffix}": 1 - ours / ridge,
            }
    write_table("ranking_loss", with_mean(rows))


def against_peer(name: str) -> dict:
    """Compare with NoisyBradleyTerry, which takes no ties, in order and CPU time."""
    from crowdkit.aggregation import NoisyBradleyTerry

    comparisons, truth = load(name), load_truth(name)
    if len(comparisons) > PEER_ROWS:
        rows = np.random.default_rng(0).permutation(len(comparisons))
        comparisons = comparisons[rows[:PEER_ROWS]]
    wins = comparisons.to_frame().query("winner != 'tie'")
    wins["label"] = wins.left.where(wins.winner == "left", wins.right)
    start = time.process_time()
    ours = BradleyTerry().fit(comparisons)
    middle = time.process_time()
    theirs = NoisyBradleyTerry(n_iter=100).fit(wins).scores_
    speed_up = (time.process_time() - middle) / (middle - start)
    return {
        "set": name,
        "tau, crowd-kit": tau(theirs, truth),
        "tau, skcrowd": tau(pd.Series(ours.scores_, ours.names_), truth),
        "times as fast": speed_up,
    }


def peer() -> None:
    write_table("ranking_peer", with_mean([against_peer(name) for name in SETS]))


def halves() -> None:
    """Split the prompts in two; scores agree if within their joint margin."""
    rows = []
    for name in SETS:
        frame = load(name).to_frame()
        key = next((key for key in ("prompt", "ranking") if key in frame), None)
        if key is None or name == "llmbar":  # whose things have one prompt each
            continue
        rng, ids, agreed = np.random.default_rng(0), frame[key].unique(), []
        for _ in range(20):
            first = frame[key].isin(rng.permutation(ids)[: len(ids) // 2])
            for table in frame[["left", "right", "winner", "worker"]], frame:
                a, b = (leaderboard(from_frame(table[h])) for h in (first, ~first))
                margin = np.hypot(a.upper - a.score, b.upper - b.score)
                gap = (a.score - b.score).dropna()
                agreed.append((abs(gap - gap.mean()) <= margin[gap.index]).mean())
        independent, clustered = np.reshape(agreed, (-1, 2)).mean(axis=0)
        rows.append({"set": name, "independent": independent, "clustered": clustered})
    write_table("ranking_halves", with_mean(rows))


def coverage() -> None:
    """Simulate prompt effects. The true scores are those of endless prompts."""
    rng, rows = np.random.default_rng(0), []
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    for n_things, n_prompts, per_prompt, sd in [
        (8, 15, 100, 0.7),
        (8, 80, 40, 0.7),
        (30, 300, 20, 1.0),
        (8, 80, 40, 0.0),
    ]:
        hits = []
        for _ in range(200):
            scores = rng.normal(0, 0.8, n_things)
            leads = (scores[:, None] - scores)[..., None] + 2**0.5 * sd * nodes
            chances, truth = expit(leads) @ weights / weights.sum(), np.zeros(n_things)
            for _ in range(100):
                truth += 4 * (chances - expit(truth[:, None] - truth)).mean(axis=1)
            prompts = np.arange(n_prompts).repeat(per_prompt)
            pairs = random_pairs(rng, n_things, len(prompts))
            frame = simulate(rng, scores, *pairs, prompts, sd)
            frame["worker"] = rng.integers(10, size=len(frame))
            naive = leaderboard(from_frame(frame.drop(columns="prompt"))).sort_index()
            board = leaderboard(from_frame(frame)).sort_index()
            rank = stats.rankdata(-truth)
            hits.append(
                {
                    "independent": ((naive.lower <= truth) & (truth <= naive.upper)),
                    "clustered": ((board.lower <= truth) & (truth <= board.upper)),
                    "ranks": ((board.rank_lower <= rank) & (rank <= board.rank_upper)),
                }
            )
        setting = {"things": n_things, "prompts": n_prompts, "prompt effect": sd}
        rows.append(setting | pd.DataFrame(hits).map(np.mean).mean().to_dict())
    write_table("ranking_coverage", pd.DataFrame(rows))


def people() -> None:
    """Check a fifth of peer_rank's pairs by people, and decide llmbar's pairs."""
    judges = load("peer_rank")
    rows = pd.read_csv(FOLDER / "peer_rank" / "human_comparisons.csv")
    truth = leaderboard(judges, humans=from_frame(rows)).sort_index()
    sides = np.sort(rows[["left", "right"]].to_numpy(), axis=1)
    pair = rows.groupby([rows.prompt, *sides.T]).ngroup()
    rng, covered, errors = np.random.default_rng(0), [], []
    for _ in range(100):
        drawn = rng.permutation(pair.max() + 1)[: (pair.max() + 1) // 5]
        board = leaderboard(judges, humans=from_frame(rows[pair.isin(drawn)]))
        board = board.sort_index()
        covered += [*truth.win_rate.between(board.win_rate_lower, board.win_rate_upper)]
        errors += [*abs(board.win_rate - truth.win_rate)]

    table, better = verdicts(load("llmbar")), load_truth("llmbar")
    points = table.winner.map({"left": 1, "right": 0, "tie": 0.5})
    figures = {
        "win rates covered": np.mean(covered),
        "error, judges": abs(truth.judges_win_rate - truth.win_rate).mean(),
        "error, corrected": np.mean(errors),
        "llmbar verdicts right": 1 - abs(points - better[table.left].array).mean(),
    }
    write_table("ranking_people", pd.DataFrame([figures]))


def next_pairs() -> None:
    """Start 20 things on 200 random pairs, and add rounds of 200."""
    rows = []
    for seed in range(40):
        for way in "random", "suggested":
            rng = np.random.default_rng(seed)
            scores = rng.normal(0, 1.5, 20)
            frame = simulate(rng, scores, *random_pairs(rng, 20, 200))
            while len(frame) <= 1600:
                comparisons = from_frame(frame)
                model = BradleyTerry(judges=False).fit(comparisons)
                wrong = (1 - tau(pd.Series(model.scores_), pd.Series(scores))) / 2
                rows.append({"comparisons": len(frame), "way": way, "wrong": wrong})
                pairs = random_pairs(rng, 20, 200)
                if way == "suggested":
                    pairs = suggest_pairs(model, comparisons, 200).to_numpy().T
                frame = pd.concat([frame, simulate(rng, scores, *pairs)])
    table = pd.DataFrame(rows).pivot_table("wrong", "comparisons", "way")
    write_table("ranking_next_pairs", table.loc[[400, 800, 1200, 1600]].reset_index())


def many_things() -> float:
    rng = np.random.default_rng(0)
    scores = rng.normal(size=100_000)
    frame = simulate(rng, scores, *random_pairs(rng, len(scores), 1_000_000))
    frame["worker"] = rng.integers(1000, size=len(frame))
    board = leaderboard(from_frame(frame)).sort_index()
    truth = pd.Series(scores - scores.mean())
    return truth.between(board.lower, board.upper).mean()


def memory() -> None:
    covered, peak = in_fresh_process(many_things)
    row = {"things": 100_000, "peak GB": peak, "covered": covered}
    write_table("ranking_memory", pd.DataFrame([row]), digits=2)


def speed() -> None:
    """Time a million comparisons of 100 things, from a data frame."""
    import evalica

    rng = np.random.default_rng(0)
    frame = simulate(rng, rng.normal(size=100), *random_pairs(rng, 100, 1_000_000))
    frame[["left", "right"]] = "model " + frame[["left", "right"]].astype(str)
    winners = frame.winner.map({"left": evalica.Winner.X, "right": evalica.Winner.Y})
    # It is quicker on lists than on columns, and their making is not timed.
    lists = frame.left.tolist(), frame.right.tolist(), winners.tolist()
    model, rows = BradleyTerry(judges=False), []
    prompts = rng.integers(10_000, size=len(frame))
    for table in frame, frame.assign(prompt=prompts):
        ours, theirs, on_columns = best_times(
            lambda t=table: leaderboard(from_frame(t), model=model),
            lambda: evalica.bradley_terry(*lists),
            lambda: evalica.bradley_terry(frame.left, frame.right, winners),
            repeats=5,
        )
        rows.append(
            {
                "clustered": "prompt" in table,
                "evalica, s": theirs,
                "skcrowd, s": ours,
                "times as fast": theirs / ours,
                "if it too gets columns": on_columns / ours,
            }
        )
    write_table("ranking_speed", pd.DataFrame(rows), digits=2)


if __name__ == "__main__":
    for part in loss, peer, halves, coverage, people, next_pairs, memory, speed:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
