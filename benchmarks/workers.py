"""Are the workers that worker_table and worker_drift name the right ones?"""

import numpy as np
import pandas as pd
from _common import write_table
from _crowds import STANDARD, load

from skcrowd import CalibratedAggregator, Votes
from skcrowd.diagnostics import worker_drift, worker_table

FLAGS = ["spammer", "adversary", "laggard"]
MIN_GOLD, MIN_VOTES = 30, 100


def flags_and_gold(votes: Votes, gold: np.ndarray) -> pd.DataFrame:
    """Flag without gold; return the flags beside the accuracy that the gold shows."""
    fitted = CalibratedAggregator().fit(votes)
    checked = worker_table(fitted, votes, gold=gold).query("n_gold >= @MIN_GOLD")
    table = worker_table(fitted, votes).loc[checked.index, FLAGS]
    table["no flag"] = ~table.any(axis=1)
    gap = checked.gold_accuracy - checked.gold_accuracy.median()
    return table.assign(accuracy=checked.gold_accuracy, gap=gap)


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


if __name__ == "__main__":
    main()
