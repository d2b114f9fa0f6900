"""GLAD and MACE beside crowd-kit's, on the 17 standard sets.

crowd-kit needs about a quarter of an hour. So it is stopped on each set once it has
taken `PATIENCE` times as long as we did, and its accuracies are read from the last
table. With ``--full`` it runs to the end, and they are measured anew.
"""

import argparse
import multiprocessing
import time
import warnings

import numpy as np
import pandas as pd
from _common import RESULTS, write_table
from _crowds import STANDARD, load, long_table, measure
from crowdkit.aggregation import GLAD, MACE

from skcrowd import Votes
from skcrowd.aggregation import GLADAggregator, MACEAggregator

MODELS = {"GLAD": (GLADAggregator, GLAD), "MACE": (MACEAggregator, MACE)}
PATIENCE = 25


def timed_peer(peer: type, table: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        return peer().fit_predict_proba(table), time.perf_counter() - start


def run_peer(
    peer: type, table: pd.DataFrame, limit: float | None
) -> tuple[pd.DataFrame | None, float]:
    """Return the peer's scores, or None if it ran out of time, and its seconds."""
    # A fork has the peer imported already, so it can be ended at no cost.
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply(int)
        start = time.perf_counter()
        try:
            return pool.apply_async(timed_peer, (peer, table)).get(limit)
        except multiprocessing.TimeoutError:
            return None, time.perf_counter() - start


def compare(name: str, model: str, full: bool) -> dict[str, float]:
    """Time both from a long table to scores."""
    (ours, peer), (votes, gold) = MODELS[model], load(name)
    table = long_table(votes)
    start = time.perf_counter()
    read = Votes.from_long(table.task, table.worker, table.label, duplicates="all")
    proba = ours().fit(read).predict_proba(read)
    seconds = time.perf_counter() - start

    scores, peer_seconds = run_peer(peer, table, None if full else PATIENCE * seconds)
    row = {
        "accuracy": measure(proba, gold)["accuracy"],
        "seconds": seconds,
        "peer_seconds": peer_seconds,
        "peer_accuracy": np.nan,
    }
    if scores is not None:
        theirs = scores.loc[votes.item_ids, votes.classes].to_numpy(float)
        row["peer_accuracy"] = measure(theirs, gold)["accuracy"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="let crowd-kit finish")
    full = parser.parse_args().full
    by_set, summary = pd.DataFrame(index=pd.Index(STANDARD, name="set")), []
    for model in MODELS:
        rows = pd.DataFrame([compare(n, model, full) for n in STANDARD], by_set.index)
        peer, n_stopped = f"crowd-kit's {model}", rows.peer_accuracy.isna().sum()
        by_set[model], by_set[peer] = rows.accuracy, rows.peer_accuracy
        if n_stopped:
            last = pd.read_csv(RESULTS / "glad_mace_by_set.csv", index_col="set")
            by_set[peer] = by_set[peer].fillna(last[peer])
        ratio = rows.peer_seconds.sum() / rows.seconds.sum()
        summary.append(
            {
                "model": model,
                "mean accuracy": by_set[model].mean(),
                "crowd-kit's": by_set[peer].mean(),
                "seconds for all": f"{rows.seconds.sum():.1f}",
                "times as fast": f"{'at least ' if n_stopped else ''}{int(ratio)}",
                "sets on which crowd-kit was stopped": n_stopped,
            }
        )
    write_table("glad_mace", pd.DataFrame(summary), digits=4)
    write_table("glad_mace_by_set", by_set.reset_index(), digits=4)


if __name__ == "__main__":
    main()
