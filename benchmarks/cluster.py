"""The whole job on a small cluster, with a worker killed. It takes the millions."""

import logging
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer

import pandas as pd
from _common import peak_memory, write_table
from dask.distributed import Client
from scale import write_votes

from skcrowd import Job

IN_THE_MANUAL = 40  # million votes


@contextmanager
def cluster() -> Iterator[Client]:
    sizes = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(silence_logs=logging.CRITICAL, **sizes, **local) as client:
        yield client


def run(
    folder: Path, gold: pd.DataFrame, kill_after: float | None
) -> tuple[dict, pd.DataFrame]:
    with cluster() as client:
        before = set(client.run(os.getpid).values())
        if kill_after is not None:
            Timer(kill_after, os.kill, (min(before), signal.SIGKILL)).start()
        start, address = time.perf_counter(), client.scheduler.address
        result = Job(folder / "votes", scheduler=address, gold=gold, budget=1000).run()
        result.write(folder / "labels.parquet", review=folder / "review.csv")
        row = {
            "run": "unbroken" if kill_after is None else "a worker killed",
            "seconds": time.perf_counter() - start,
            "workers restarted": len(before - set(client.run(os.getpid).values())),
            "peak GB a worker": max(client.run(peak_memory).values()),
            "error at most": f"{result.summary['delivered']['upper']:.1%}",
        }
    labels = pd.read_parquet(folder / "labels.parquet", columns=["item", "label"])
    return row, labels.sort_values("item", ignore_index=True)


def main(millions: int = 10) -> None:
    with tempfile.TemporaryDirectory() as name:
        (votes := Path(name, "votes")).mkdir()
        write_votes(votes, millions // 2)
        with cluster() as client:
            gold = Job(votes, scheduler=client.scheduler.address).sample(500)
        gold["gold"] = gold["item"].astype(int) % 2
        unbroken, expected = run(Path(name), gold, None)
        broken, labels = run(Path(name), gold, unbroken["seconds"] / 2)
    broken["labels that differ"] = str((labels != expected).any(axis=1).sum())
    table = pd.DataFrame([unbroken, broken]).fillna("")
    if millions == IN_THE_MANUAL:
        write_table("cluster", table, digits=1)
    else:
        print(table.to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
