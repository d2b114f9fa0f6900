"""EM on a million votes, beside crowd-kit and beside the bare sparse products."""

import numpy as np
import pandas as pd
from _common import best_time, write_table
from _crowds import crowd_kit, long_table
from scipy import sparse

from skcrowd import DawidSkeneAggregator, Votes
from skcrowd.datasets import make_crowd

N_ITEMS, N_WORKERS = 200_000, 2000


def per_iteration(fit, few: int, many: int, repeats: int) -> float:
    """Time two lengths of run, so that the set-up cancels."""
    short, long = (best_time(lambda n=n: fit(n), repeats) for n in (few, many))
    return (long - short) / (many - few)


def bare_products(table: pd.DataFrame, n_classes: int) -> float:
    cells = np.array([table.task, table.worker * n_classes + table.label], np.int32)
    counts = sparse.csr_array((np.ones(len(table)), tuple(cells)))
    transposed, width = counts.T, counts.shape[1]
    weights = np.ones(width if n_classes == 2 else (width, n_classes))
    return best_time(lambda: transposed @ (counts @ weights), 30)


def compare(n_classes: int) -> dict[str, str]:
    truth = np.random.default_rng(0).integers(n_classes, size=N_ITEMS)
    votes = make_crowd(truth, N_WORKERS, votes_per_item=5, random_state=0)
    table = long_table(votes).sample(frac=1, random_state=0, ignore_index=True)

    def to_labels() -> np.ndarray:
        read = Votes.from_long(table.task, table.worker, table.label)
        return DawidSkeneAggregator().fit(read).predict(read)

    ours = per_iteration(
        lambda n: DawidSkeneAggregator(max_iter=n, tol=0).fit(votes), 2, 52, 5
    )
    theirs = per_iteration(lambda n: crowd_kit(table, n, tol=-np.inf), 2, 12, 3)
    ours_whole = best_time(to_labels)
    theirs_whole = best_time(lambda: crowd_kit(table).idxmax(axis=1), 2)
    return {
        "an iteration": f"{1000 * ours:.1f} ms",
        "an iteration of crowd-kit": f"{1000 * theirs:.0f} ms",
        "times faster, an iteration": f"{theirs / ours:.0f}",
        "iteration / bare products": f"{ours / bare_products(table, n_classes):.1f}",
        "long table to labels": f"{ours_whole:.2f} s",
        "the same in crowd-kit": f"{theirs_whole:.2f} s",
        "times faster, table to labels": f"{theirs_whole / ours_whole:.0f}",
    }


if __name__ == "__main__":
    columns = {f"{n_classes} classes": compare(n_classes) for n_classes in (2, 5)}
    write_table("speed", pd.DataFrame(columns).reset_index(names="a million votes"))
