"""Ten and forty million votes: in memory, and from Parquet through Dask."""

import logging
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from _common import best_time, in_fresh_process, peak_memory, write_table

from skcrowd import CalibratedAggregator, Votes
from skcrowd.datasets import make_crowd

ITEMS_PER_FILE = 400_000  # two million votes
ACCURACY = np.random.default_rng(0).beta(6, 2, 2000)


def write_votes(folder: Path, n_files: int) -> None:
    """Write five votes an item, in random order. An item's truth is its id's parity."""
    for number in range(n_files):
        truth = np.arange(ITEMS_PER_FILE) % 2
        votes = make_crowd(
            truth, accuracy=ACCURACY, votes_per_item=5, random_state=number
        )
        items, workers, labels = votes.to_long()
        rows = {
            "item": items + number * ITEMS_PER_FILE,
            "worker": workers,
            "label": labels,
        }
        table = pd.DataFrame(rows).astype("int32").sample(frac=1, random_state=0)
        table.to_parquet(folder / f"{number:03}.parquet", index=False)


def in_memory(folder: Path) -> tuple[float, float]:
    files = sorted(folder.iterdir())
    columns = [
        np.concatenate([pd.read_parquet(file, columns=[name])[name] for file in files])
        for name in ("item", "worker", "label")
    ]
    accuracies = []

    def to_labels() -> None:
        votes = Votes.from_long(*columns)
        labels = CalibratedAggregator().fit(votes).predict(votes)
        accuracies.append(np.mean(labels == votes.item_ids % 2))

    return best_time(to_labels, 1), accuracies[0]


# Dask leaves limits on threads and malloc in the environment, which would slow the
# later runs in memory.
@mock.patch.dict(os.environ)
def through_dask(folder: Path) -> tuple[tuple[float, float], float]:
    import dask.dataframe as dd
    from dask.distributed import Client

    from skcrowd.distributed import aggregate

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "memory_limit": "3GB",
        "silence_logs": logging.ERROR,
    }
    with Client(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options) as client:
        aggregate(
            dd.read_parquet(folder / "000.parquet"), CalibratedAggregator()
        )  # imports
        pids = client.run(os.getpid)
        start = time.perf_counter()
        _, labels = aggregate(dd.read_parquet(folder), CalibratedAggregator())
        accuracy = (labels.label == labels["item"] % 2).mean().compute()
        seconds = time.perf_counter() - start
        if client.run(os.getpid) != pids:
            raise RuntimeError("A worker was restarted: it did not fit in 3 GB.")
        return (seconds, accuracy), max(client.run(peak_memory).values())


def main() -> None:
    rows = []
    for n_files in (5, 20):
        with tempfile.TemporaryDirectory() as name:
            write_votes(Path(name), n_files)
            for path, ((seconds, accuracy), peak) in {
                "in memory": in_fresh_process(in_memory, Path(name)),
                "Dask": through_dask(Path(name)),
            }.items():
                rows.append([path, 2 * n_files, seconds, peak, f"{accuracy:.4f}"])
    columns = ["path", "million votes", "seconds", "peak GB a process", "accuracy"]
    table = pd.DataFrame(rows, columns=columns).sort_values("path", kind="stable")
    table["time ratio"] = table.seconds / table.groupby("path").seconds.transform(
        "first"
    )
    write_table("scale", table, digits=1)


if __name__ == "__main__":
    main()
