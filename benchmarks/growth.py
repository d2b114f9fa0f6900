"""How a job's time and memory grow when one of its sizes is ten times as large."""

import multiprocessing
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from _common import peak_memory, write_table

from skcrowd import Job

Rng = np.random.Generator


def assignments(rng: Rng, items: int, workers: int, per_item: int) -> pd.DataFrame:
    starts = rng.integers(workers := max(workers, per_item), size=(items, 1))
    who = (starts + np.arange(per_item)) % workers
    return pd.DataFrame(
        {"item": np.arange(items).repeat(per_item), "worker": who.ravel()}
    )


def classes(
    rng: Rng, items=10_000, workers=200, per_item=5, n_classes=4
) -> pd.DataFrame:
    rows = assignments(rng, items, workers, per_item)
    guess = rng.integers(n_classes, size=len(rows))
    return rows.assign(
        label=np.where(rng.random(len(rows)) < 0.7, rows.item % n_classes, guess)
    )


def scores(rng: Rng, items=10_000, workers=200, per_item=5) -> pd.DataFrame:
    rows = assignments(rng, items, workers, per_item)
    return rows.assign(label=(rng.normal(rows.item % 5 + 1, 0.8)).round(2))


def grades(rng: Rng, **sizes: int) -> pd.DataFrame:
    rows = scores(rng, **sizes)
    return rows.assign(label=rows.label.round().clip(1, 5).astype(int))


def multi_select(rng: Rng, items=3000, workers=200, per_item=5) -> pd.DataFrame:
    rows = classes(rng, items, workers, per_item)
    return rows.assign(label=np.array(["a", "b", "a|b", "b|c"])[rows.label])


def comparisons(
    rng: Rng, items=10_000, workers=20, things=100, per_item=2, things_and_items=0
) -> pd.DataFrame:
    if things_and_items:
        things, items = things_and_items, 50 * things_and_items
    rows = assignments(rng, items, workers, per_item).rename(columns={"item": "prompt"})
    left = rng.integers(things, size=items).repeat(per_item)
    right = (left + rng.integers(1, things, items).repeat(per_item)) % things
    wins = rng.logistic(size=len(rows)) < 4 * (left - right) / things
    return rows.assign(left=left, right=right, winner=np.where(wins, "left", "right"))


def marks(
    rng: Rng, items: int, workers: int, per_item: int, length: int
) -> pd.DataFrame:
    """A row for each worker and thing; they miss a tenth and misplace a twentieth."""
    rows = assignments(rng, items, workers, per_item).merge(
        pd.Series(range(length), name="thing"), how="cross"
    )
    rows = rows[rng.random(len(rows)) < 0.9]
    return rows.assign(is_stray=rng.random(len(rows)) < 0.05)


def spans(rng: Rng, items=500, workers=50, per_item=5, length=5) -> pd.DataFrame:
    rows = marks(rng, items, workers, per_item, length)
    start = 20 * rows.pop("thing") + rows.pop("is_stray") * rng.integers(
        10, size=len(rows)
    )
    return rows.assign(start=start, end=start + 8, label="A")


def boxes(rng: Rng, items=500, workers=50, per_item=5, length=5) -> pd.DataFrame:
    """The objects lie anywhere, so some overlap; a longer item is a larger image."""
    rows, side = marks(rng, items, workers, per_item, length), 200 * length**0.5
    at = rng.uniform(0, side, (items, length, 2))[rows.item, rows.pop("thing")]
    at += rows.pop("is_stray").to_numpy()[:, None] * rng.normal(0, 60, at.shape)
    corners = np.c_[at, at + 100] + rng.normal(0, 5, (len(rows), 4))
    return rows.assign(**dict(zip(["x0", "y0", "x1", "y1"], corners.T, strict=True)))


def text(rng: Rng, items=300, workers=50, per_item=5, length=10) -> pd.DataFrame:
    rows = assignments(rng, items, workers, per_item)
    words = rng.integers(1000, size=(items, length))[rows.item]
    words = np.where(
        rng.random(words.shape) < 0.1, rng.integers(1000, size=words.shape), words
    )
    return rows.assign(text=[" ".join(f"w{n}" for n in row) for row in words])


NAMES = {
    "items": "items",
    "workers": "workers",
    "per_item": "workers on an item",
    "n_classes": "classes",
    "things": "things compared",
    "length": "length of an item",
    "things_and_items": "things and comparisons",
}
CROWDS = [{"items": 10_000}, {"workers": 200}, {"per_item": 100, "items": 200}]
MARKS = [
    {"items": 1000},
    {"workers": 50},
    {"per_item": 40, "items": 50},
    {"length": 200, "items": 20},
]
# The first size of each case is the one that grows.
CASES = {
    classes: [*CROWDS, {"n_classes": 20}],
    grades: CROWDS,
    scores: CROWDS,
    multi_select: CROWDS,
    comparisons: [
        *CROWDS,
        {"things": 100},
        *({"things_and_items": n} for n in (100, 290, 1000)),
    ],
    spans: MARKS,
    boxes: MARKS,
    text: MARKS,
}


def run(
    make: Callable[..., pd.DataFrame], sizes: dict[str, int]
) -> tuple[float, float]:
    """Return the seconds, and the MB beyond what the process and the table take."""
    table, kind = make(np.random.default_rng(0), **sizes), make.__name__
    before, start = peak_memory(), time.perf_counter()
    Job(table, kind=None if kind == "multi_select" else kind).run()
    return time.perf_counter() - start, 1000 * (peak_memory() - before)


def forked(job: Callable[[], tuple[float, float]]) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(job).result()


def growth(
    make: Callable[..., pd.DataFrame], sizes: dict[str, int]
) -> dict[str, object]:
    name, size = next(iter(sizes.items()))
    jobs = [partial(run, make, sizes | {name: n}) for n in (size, 10 * size)]
    small, large = np.min([[forked(job) for job in jobs] for _ in range(2)], axis=0)
    row = {
        "kind": make.__name__.replace("_", "-"),
        "ten times the": NAMES[name],
        "to": f"{10 * size:,}",
    }
    row |= {"seconds": large[0], "time grows": large[0] / small[0]}
    return row | {"MB": f"{large[1]:.0f}", "memory grows": large[1] / small[1]}


def main() -> None:
    warnings.simplefilter("ignore")
    rows = []
    for make, cases in CASES.items():
        if make.__name__ in (sys.argv[1:] or [make.__name__]):
            run(make, {"items": 100})  # so that imports are not counted
            rows += [growth(make, sizes) for sizes in cases]
    write_table("growth", pd.DataFrame(rows), digits=1)


if __name__ == "__main__":
    main()
