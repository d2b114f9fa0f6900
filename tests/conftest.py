import logging
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skcrowd import Votes
from skcrowd.datasets import make_crowd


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
    from dask.distributed import Client, LocalCluster

    with (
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
