"""Are the workers that worker_table and worker_drift name the right ones?"""

import numpy as np
import pandas as pd
from _common import write_table
from _crowds import STANDARD, load
from _gold_sets import NAMES, draw, is_llm_panel

from skcrowd import CalibratedAggregator, Votes
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import worker_drift, worker_table

FLAGS = ["spammer", "adversary", "laggard"]
MIN_GOLD, MIN_VOTES = 30, 100
N_JOBS, N_GOLD, N_DRAWS = 100, 100, 20


def flags_and_gold(votes: Votes, gold: np.ndarray) -> pd.DataFrame:
    """Flag without gold; return the flags beside the accuracy that the gold shows."""
    fitted = CalibratedAggregator().fit(votes)
    checked = worker_table(fitted, votes, gold=gold).query("n_gold >= @MIN_GOLD")
    table = worker_table(fitted, votes).loc[checked.index, FLAGS]
    table["no flag"] = ~table.any(axis=1)
    gap = checked.gold_accuracy - checked.gold_accuracy.median()
    return table.assign(accuracy=checked.gold_accuracy, gap=gap)


def false_alarms(n_workers: int, accuracy: float, shares: list[float]) -> dict:
    """Count the jobs of equal workers in which somebody is named."""
    named = []
    for seed in range(N_JOBS):
        truth = np.random.default_rng(seed).choice(len(shares), 1000, p=shares)
        votes = make_crowd(
            truth, n_workers, accuracy=accuracy, votes_per_item=5, random_state=seed
        )
        fitted = CalibratedAggregator().fit(votes)
        tables = (worker_table(fitted, votes, gold=gold) for gold in (None, truth))
        named.append([(table.reason != "").any() for table in tables])
    without, with_gold = np.sum(named, axis=0)
    return {
        "workers": n_workers,
        "accuracy": accuracy,
        "classes": " : ".join(f"{100 * share:.0f}" for share in shares),
        f"jobs of {N_JOBS} that name somebody": without,
        "with full gold": with_gold,
    }


def coverage(name: str) -> dict:
    """Tell how often each interval holds a judge's real accuracy."""
    (votes, gold), rng = load(name), np.random.default_rng(0)
    gold = np.where(np.isin(gold, votes.classes), gold, np.nan)
    fitted = CalibratedAggregator().fit(votes)
    real = worker_table(fitted, votes, gold=gold).gold_accuracy

    def covered(column: str, sample: np.ndarray | None) -> float:
        table = worker_table(fitted, votes, gold=sample)
        return real.between(table[f"{column}_low"], table[f"{column}_high"]).mean()

    draws = (draw(len(gold), N_GOLD, rng) for _ in range(N_DRAWS))
    return {
        "panel": name,
        "without gold": covered("accuracy", None),
        f"from {N_GOLD} gold labels": np.mean(
            [covered("gold_accuracy", np.where(rows, gold, np.nan)) for rows in draws]
        ),
    }


def drift(votes: Votes) -> dict[str, int]:
    """Split the items at random, and spoil the second half of one good worker."""
    rng = np.random.default_rng(0)
    is_first = rng.random(len(votes)) < 0.5
    first, second = votes[is_first], votes[~is_first]
    fitted = CalibratedAggregator().fit(first)
    row = {
        "unchanged workers": votes.shape[1],
        "named": worker_drift(fitted, second).drifted.sum(),
    }
    busy = np.minimum(first.votes_per_worker, second.votes_per_worker) >= MIN_VOTES
    if busy.any():
        victim = votes.worker_ids[np.argmax(fitted.worker_accuracy_ * busy)]
        items, workers, labels = second.to_long()
        guesses = (workers == victim) & (rng.random(len(labels)) < 0.75)
        labels = np.where(guesses, rng.choice(votes.classes, len(labels)), labels)
        spoiled = Votes.from_long(items, workers, labels, duplicates="all")
        row["spoiled workers"] = 1
        row["named as worse"] = int(worker_drift(fitted, spoiled).worse[victim])
    return row


def main() -> None:
    sets = [load(name) for name in STANDARD]
    workers = pd.concat([flags_and_gold(*data) for data in sets])
    rows = [
        {
            "flag": flag,
            "workers": len(flagged),
            "their accuracy on the gold": flagged.accuracy.mean(),
            "share below their crowd's median": (flagged.gap < 0).mean(),
        }
        for flag in [*FLAGS, "no flag"]
        for flagged in [workers[workers[flag]]]
    ]
    write_table("worker_flags", pd.DataFrame(rows), digits=2)
    totals = pd.DataFrame([drift(votes) for votes, _ in sets]).sum().astype(int)
    write_table("worker_drift", totals.to_frame().T)
    panels = pd.DataFrame(map(coverage, filter(is_llm_panel, NAMES)))
    write_table("worker_coverage", panels, digits=2)
    crowds = [
        (100, 0.7, [0.5, 0.5]),
        (100, 0.6, [0.25] * 4),
        (100, 0.85, [0.9, 0.1]),
        (5, 0.7, [0.5, 0.5]),
    ]
    alarms = pd.DataFrame(false_alarms(*crowd) for crowd in crowds)
    write_table("worker_false_alarms", alarms, digits=2)


if __name__ == "__main__":
    main()
