"""Time and memory of ``skcrowd aggregate`` on CSV files of up to ten million votes."""

import tempfile
import time
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from _common import in_fresh_process, write_table

SIZES = (1_000_000, 2_000_000, 10_000_000)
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
    from skcrowd._cli import main

    start = time.perf_counter()
    with redirect_stderr(StringIO()) as messages:
        if main(["aggregate", str(votes), "-o", str(labels)]):
            raise RuntimeError(messages.getvalue())
    return time.perf_counter() - start


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        votes, labels = Path(folder, "votes.csv"), Path(folder, "labels.csv")
        for n_votes in SIZES:
            write_votes(votes, n_votes)
            seconds, peak = in_fresh_process(aggregate, votes, labels)
            rows.append(
                {
                    "votes": f"{n_votes:,}",
                    "file (MB)": round(votes.stat().st_size / 1e6),
                    "labels": f"{pyarrow.csv.read_csv(labels).num_rows:,}",
                    "seconds": seconds,
                    "seconds a million votes": seconds / n_votes * 1e6,
                    "peak memory (GB)": peak,
                }
            )
    write_table("large_file", pd.DataFrame(rows), digits=2)


if __name__ == "__main__":
    main()
