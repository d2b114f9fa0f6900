"""What the benchmarks share: the data, the clock and the result tables."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("SKCROWD_BENCH_DATA", ROOT.parent / "shared" / "data"))
RESULTS = ROOT / "doc" / "results"


def write_table(name: str, table: pd.DataFrame, digits: int = 3) -> None:
    """Print a table, and save it where the manual reads it."""
    as_text = f"{{:.{digits}f}}".format
    print(f"\n{name}\n{table.to_string(index=False, float_format=as_text)}", flush=True)
    table.to_csv(RESULTS / f"{name}.csv", index=False, float_format=as_text)


def write_tables(prefix: str, **tables: Callable[[], pd.DataFrame]) -> None:
    """Make and write the tables that the command line names, or else all."""
    for name in sys.argv[1:] or tables:
        write_table(f"{prefix}_{name}", tables[name]().reset_index())


def _seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def best_times(*functions: Callable[[], Any], repeats: int = 3) -> list[float]:
    """Time the functions in turns, so that a slow spell hits all; keep the least."""
    rounds = [[_seconds(f) for f in functions] for _ in range(repeats)]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]


def best_time(function: Callable[[], Any], repeats: int = 3) -> float:
    """Return the seconds that the quickest of a few calls took."""
    return best_times(function, repeats=repeats)[0]


def peak_memory() -> float:
    """Return this process's peak resident memory in GB."""
    status = Path("/proc/self/status")
    if status.exists():
        # On Linux ru_maxrss would carry over the parent's peak.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def _with_peak(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    return function(*args), peak_memory()


def in_fresh_process(function: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """Call a function in a new process; return its result and the peak GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *args).result()
