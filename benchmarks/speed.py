"""The aggregators' time and memory on large votes, beside crowd-kit."""

from functools import partial

import numpy as np
import pandas as pd
from _common import best_time, best_times, in_fresh_process, write_table
from _crowds import crowd_kit, load, long_table
from scipy import sparse

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, Votes
from skcrowd.datasets import make_crowd

N_ITEMS, N_WORKERS = 200_000, 2000
METHODS = {"Dawid-Skene": DawidSkeneAggregator, "calibrated": CalibratedAggregator}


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


def shuffled(votes: Votes) -> pd.DataFrame:
    return long_table(votes).sample(frac=1, random_state=0, ignore_index=True)


def crowd(n_classes: int, n_items: int, n_workers: int = N_WORKERS) -> Votes:
    truth = np.random.default_rng(0).integers(n_classes, size=n_items)
    return make_crowd(truth, n_workers, votes_per_item=5, random_state=0)


def with_hard_items(votes: Votes) -> Votes:
    """Draw the same workers' votes anew, with an accuracy that depends on the item."""
    (items, workers, _), rng = votes.to_long(), np.random.default_rng(0)
    is_right = rng.random(len(items)) < rng.beta(3, 0.6, len(votes))[items]
    hard = Votes.from_long(items, workers, (items + is_right) % 2)
    if "blind_spots" not in CalibratedAggregator().fit(hard).model_weights_:
        raise RuntimeError("These votes were meant to need the subtypes.")
    return hard


def to_scores(aggregator: type, table: pd.DataFrame) -> np.ndarray:
    votes = Votes.from_long(table.task, table.worker, table.label)
    return aggregator().fit(votes).predict_proba(votes)


def whole_job(name: str, votes: Votes) -> dict[str, str]:
    table = shuffled(votes)
    jobs = [partial(to_scores, aggregator, table) for aggregator in METHODS.values()]
    theirs, *times = best_times(partial(crowd_kit, table), *jobs, repeats=5)
    row = {"votes": name, "crowd-kit": f"{theirs:.1f} s"}
    for method, ours in zip(METHODS, times, strict=True):
        row[method] = f"{ours:.2f} s ({theirs / ours:.1f} times as fast)"
    return row


def fit(votes: Votes, n_iter: int, n_jobs: int | None = None) -> None:
    DawidSkeneAggregator(max_iter=n_iter, tol=0, n_jobs=n_jobs).fit(votes)


def iterations(votes: Votes) -> dict[str, str]:
    table, n_classes = shuffled(votes), len(votes.classes)
    ours = per_iteration(partial(fit, votes), 2, 42, 3)
    theirs = per_iteration(lambda n: crowd_kit(table, n, tol=-np.inf), 2, 8, 2)
    return {
        "Dawid-Skene": f"{1000 * ours:.1f} ms",
        "crowd-kit": f"{1000 * theirs:.0f} ms",
        "times faster": f"{theirs / ours:.0f}",
        "time / bare products": f"{ours / bare_products(table, n_classes):.1f}",
    }


def threads(n_items: int) -> dict[str, str]:
    votes, row = crowd(2, n_items), {"million votes": f"{n_items / N_ITEMS:.0f}"}
    for n_jobs in (1, 2):
        seconds = per_iteration(partial(fit, votes, n_jobs=n_jobs), 2, 12, 2)
        row[f"n_jobs={n_jobs}"] = f"{1000 * seconds:.0f} ms"
    return row


def time_job(aggregator: type, shape: tuple[int, int, int]) -> float:
    """Time five votes an item, of which a quarter are guesses."""
    (n_classes, n_items, n_workers), rng = shape, np.random.default_rng(0)
    items = np.arange(n_items).repeat(5)
    workers = (rng.integers(n_workers, size=(n_items, 1)) + np.arange(5)) % n_workers
    guesses = rng.integers(n_classes, size=len(items))
    labels = np.where(rng.random(len(items)) < 0.75, items % n_classes, guesses)
    table = pd.DataFrame({"task": items, "worker": workers.ravel(), "label": labels})
    return best_time(partial(to_scores, aggregator, table), 1)


def many_classes(*shape: int) -> dict[str, object]:
    row: dict[str, object] = dict(
        zip(["classes", "items", "workers"], shape, strict=True)
    )
    for method, aggregator in METHODS.items():
        seconds, peak = in_fresh_process(time_job, aggregator, shape)
        row[method] = f"{seconds:.1f} s, {1000 * peak:.0f} MB"
    return row


def main() -> None:
    two, five = crowd(2, N_ITEMS), crowd(5, N_ITEMS)
    columns = {"2 classes": iterations(two), "5 classes": iterations(five)}
    write_table("speed", pd.DataFrame(columns).reset_index(names="an iteration"))
    jobs = {
        "a million, 2 classes": two,
        "the same with hard items": with_hard_items(two),
        "cifar10n": load("cifar10n")[0],
    }
    write_table("speed_jobs", pd.DataFrame([whole_job(*job) for job in jobs.items()]))
    shapes = [(300, 1000, 50), (100, 2000, 2000), (300, 2000, 2000)]
    write_table("speed_classes", pd.DataFrame([many_classes(*s) for s in shapes]))
    write_table("speed_threads", pd.DataFrame(map(threads, [N_ITEMS, 20 * N_ITEMS])))


if __name__ == "__main__":
    main()
