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

REPEATS = {1_000_000: 3, 10_000_000: 1}  # by the number of votes
VOTES_PER_ITEM = 5
N_WORKERS = 5_000


def write_votes(path: Path, n_votes: int) -> None:
    """Write simulated yes-or-no votes, with text ids and in random order."""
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


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        votes, labels = Path(folder, "votes.csv"), Path(folder, "labels.csv")
        for n_votes, repeats in REPEATS.items():
            write_votes(votes, n_votes)
            seconds, peak = min(
                in_fresh_process(aggregate, votes, labels) for _ in range(repeats)
            )
            theirs, their_peak = min(
                in_fresh_process(peer, votes) for _ in range(repeats)
            )
            rows.append(
                {
                    "votes": f"{n_votes:,}",
                    "file (MB)": round(votes.stat().st_size / 1e6),
                    "seconds": seconds,
                    "the peer's": theirs,
                    "ratio": seconds / theirs,
                    "peak memory (GB)": peak,
                    "the peer's (GB)": their_peak,
                }
            )
    write_table("large_file", pd.DataFrame(rows), digits=2)


if __name__ == "__main__":
    main()
