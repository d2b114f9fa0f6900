"""Reading on Dask gives what reading in memory gives."""

from collections import Counter

import dask
import numpy as np
import pandas as pd
import pytest

from skcrowd.distributed import _folders
from skcrowd.exceptions import InputError
from skcrowd.io import read_votes
from skcrowd.io._reading import Reading


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(_folders, "PART_BYTES", 1_500)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def rows():
    labels = np.random.default_rng(0).choice(["x", "y", "NA"], 120, p=[0.5, 0.4, 0.1])
    table = pd.DataFrame({"item": np.arange(120) // 3, "worker": [*"abc"] * 40})
    table.loc[[5, 6], "worker"] = ""
    return table.assign(day=["mon", "tue"] * 60, label=labels, text='two\n"lines",\n')


def read_on_dask(path, label=None):
    return _folders.read_folders([path], Reading(label=label))


def assert_as_in_memory(path, **options):
    with pytest.warns(UserWarning, match="no worker id"):
        expected, found = read_votes(path, **options), read_on_dask(path, **options)
    table = found.votes.compute()
    votes = zip(*(part.tolist() for part in expected.votes.to_long()), strict=True)
    assert Counter(table.dropna().itertuples(index=False, name=None)) == Counter(votes)
    assert set(table["item"]) == set(expected.votes.item_ids)
    assert found.dropped == expected.dropped
    assert found.by_class.tolist() == expected.votes.votes_per_class.tolist()
    return found.votes.npartitions


SAVES = {
    "csv": lambda rows: f"A title\n\n{rows.to_csv(index=False)}Total,120\n".encode(),
    "tsv": lambda rows: rows.to_csv(sep="\t", lineterminator="\r\n").encode(
        "utf-8-sig"
    ),
    "jsonl": lambda rows: rows.to_json(orient="records", lines=True).encode(),
    "parquet": lambda rows: rows.to_parquet(row_group_size=25),
}


@pytest.mark.parametrize("kind", SAVES)
def test_a_large_file_is_split(tmp_path, rows, kind):
    (path := tmp_path / "votes").write_bytes(SAVES[kind](rows))
    assert assert_as_in_memory(path) > 2


@pytest.mark.parametrize("column", ["label", "worker"])
def test_partition_folders_are_columns(tmp_path, rows, column):
    rows.replace("", None).to_parquet(tmp_path, partition_cols=[column])
    assert assert_as_in_memory(tmp_path) > 1


def test_a_question_for_each_folder(tmp_path, rows):
    both = pd.concat([rows.assign(question="p"), rows.assign(question="q", label="z")])
    both.to_parquet(tmp_path, partition_cols=["question"], index=False)
    assert_as_in_memory(tmp_path, label="p")
    with (
        pytest.warns(UserWarning, match="no worker id"),
        pytest.raises(InputError, match="several questions"),
    ):
        read_on_dask(tmp_path)


def test_every_threads_warnings_reach_the_user(tmp_path):
    for n in range(1, 13):
        rows = "1,a,x\n" + "2,,x\n" * n
        (tmp_path / f"{n}.csv").write_text("item,worker,label\n" + rows)
    with (
        dask.config.set(scheduler="threads", num_workers=6),
        pytest.warns(UserWarning, match="no worker id") as caught,
    ):
        read_on_dask(tmp_path)
    assert len({str(warning.message) for warning in caught}) == len(caught) == 12
