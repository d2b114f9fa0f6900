import logging
import os
from functools import cache
from pathlib import Path

import dead_ends
import numpy as np
import pandas as pd
import pytest

from skcrowd import Votes
from skcrowd.datasets import make_crowd


def pytest_configure():
    # The test processes inherit these. They fill the cores, so threads only slow them.
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "POLARS_MAX"):
        os.environ.setdefault(f"{library}_THREADS", "1")
    dead_ends.install()


def pytest_xdist_auto_num_workers(config):
    """Run named files in one process, which starts sooner."""
    return None if config.args_source == config.ArgsSource.TESTPATHS else 0


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return path


@pytest.fixture(scope="session")
def real_votes(shared):
    """Load a set of real votes by name, with its gold: NaN where unknown."""

    @cache
    def load(name, folder="votes"):
        rows = pd.read_csv(shared / folder / name / "label.csv").drop_duplicates()
        votes = Votes.from_long(rows.item, rows.worker, rows.label, duplicates="all")
        truth = pd.read_csv(
            shared / folder / name / "truth.csv", index_col="item"
        ).truth
        return votes, truth.reindex(votes.item_ids).to_numpy()

    return load


@pytest.fixture(scope="session")
def copied_judge():
    """Three copies of a 70% judge and two independent 85% judges, with the truth."""
    truth = np.random.default_rng(0).integers(2, size=3000)
    votes = make_crowd(truth, accuracy=[0.7, 0.85, 0.85], random_state=0)
    return Votes(votes.to_long()[2].reshape(-1, 3)[:, [0, 0, 0, 1, 2]]), truth


@pytest.fixture(scope="module")
def client():
    """A real cluster of two worker processes, on loopback."""
    import dask
    from dask.distributed import Client, LocalCluster
    from distributed.utils import get_mp_context

    settings = {
        "distributed.worker.multiprocessing-method": "forkserver",
        "distributed.worker.profile.enabled": False,
    }
    with dask.config.set(settings):
        # Workers are forked from one process, so the libraries are imported once.
        get_mp_context().set_forkserver_preload(["skcrowd.distributed", "skcrowd.job"])
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def no_plots(monkeypatch):
    """Plots take most of a report's time."""
    monkeypatch.setattr("skcrowd._report._page.can_draw", lambda: False)
