"""Time and memory of ``skcrowd aggregate`` on CSV files of up to ten million votes."""

import tempfile
import time
import warnings
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from _common import in_fresh_process, write_table

VOTES_PER_ITEM = 5
N_WORKERS = 5_000


def write_votes(path: Path, n_votes: int, as_text: bool) -> None:
    """Write simulated yes-or-no votes in random order, as text or as numbers."""
    rng = np.random.default_rng(0)
    n_items = n_votes // VOTES_PER_ITEM
    items, slots = np.divmod(rng.permutation(n_votes), VOTES_PER_ITEM)
    # Each vote on an item comes from another part of the crowd, so none repeats.
    share = N_WORKERS // VOTES_PER_ITEM
    workers = slots * share + rng.integers(share, size=n_votes)
    is_right = rng.random(n_votes) < rng.uniform(0.55, 0.95, N_WORKERS)[workers]
    is_yes = (rng.random(n_items) < 0.4)[items] == is_right

    def named(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pc.cast(numbers, pa.string()), "-")

    columns = {
        "item": named("item", items),
        "worker": named("worker", workers),
        "label": pc.if_else(is_yes, "yes", "no"),
    }
    if not as_text:
        columns = {"item": items, "worker": workers, "label": is_yes.astype(int)}
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(b"item,worker,label\n")
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def aggregate(votes: Path, labels: Path) -> float:
    """Run the command with its defaults, and return the seconds that it took."""
    start = time.perf_counter()
    from skcrowd._cli import main

    with redirect_stderr(StringIO()) as messages:
        if main(["aggregate", str(votes), "-o", str(labels)]):
            raise RuntimeError(messages.getvalue())
    return time.perf_counter() - start


def peer(votes: Path) -> float:
    """Return the seconds that pandas and crowd-kit take, once they are imported."""
    from crowdkit.aggregation import DawidSkene

    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        DawidSkene(100).fit_predict(pd.read_csv(votes).rename(columns={"item": "task"}))
    return time.perf_counter() - start


def measure(folder: Path, n_votes: int, as_text: bool) -> dict[str, str]:
    votes, labels = folder / "votes.csv", folder / "labels.csv"
    write_votes(votes, n_votes, as_text)
    repeats = 3 if n_votes <= 1_000_000 else 1
    seconds, peak = min(
        in_fresh_process(aggregate, votes, labels) for _ in range(repeats)
    )
    row = {
        "votes": f"{n_votes:,}",
        "cells": "text" if as_text else "numbers",
        "seconds": f"{seconds:.1f}",
        "peak memory (GB)": f"{peak:.2f}",
    }
    if repeats == 1:  # the peer would take minutes
        return row | {"the peer's seconds": "", "ratio": ""}
    theirs = min(in_fresh_process(peer, votes)[0] for _ in range(2))
    return row | {
        "the peer's seconds": f"{theirs:.1f}",
        "ratio": f"{seconds / theirs:.2f}",
    }


def main() -> None:
    jobs = [(1_000_000, False), (1_000_000, True), (10_000_000, True)]
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(Path(folder), *job) for job in jobs]
    write_table("large_file", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
