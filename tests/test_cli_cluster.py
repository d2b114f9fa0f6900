"""`skcrowd aggregate --scheduler`, on loopback."""

import json
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skcrowd._cli import _cluster, main
from skcrowd.datasets import make_crowd


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "votes").mkdir()
    votes = make_crowd(["=no", "yes"] * 100, 8, votes_per_item=5, random_state=0)
    table = pd.DataFrame(
        dict(zip(["task", "worker", "label"], votes.to_long(), strict=True))
    )
    return table.sample(frac=1, random_state=0, ignore_index=True)


def assert_as_in_memory(rows, found, read, suffix):
    rows.to_csv("whole.csv", index=False)
    main(
        ["aggregate", "whole.csv", "--aggregator", "dawid-skene", "-o", f"all{suffix}"]
    )
    expected = read(f"all{suffix}")
    found = read(found).set_index("item").loc[expected["item"]].reset_index()
    assert_frame_equal(found, expected, atol=2e-6)


def test_a_folder_of_untidy_csv_files(client, rows, capsys):
    rows["task"] = rows.task.map("{:03}".format)
    rows.loc[np.flatnonzero(rows.label == "yes")[:9], "label"] = "Yes"
    rows.loc[[500, 900], "label"] = "NA"
    rows = pd.concat([rows, rows[20:23]], ignore_index=True)
    rows[:400].to_csv("votes/a.csv", index=False, sep=";", encoding="utf-16")
    rows[:0].to_csv("votes/b.csv", index=False)
    rows[400:].to_csv("votes/c.csv", index=False)
    address = client.scheduler.address
    assert (
        main(["aggregate", "votes", "--scheduler", address, "-o", "out.csv", "--json"])
        == 0
    )
    summary = json.loads(capsys.readouterr().out)
    assert (summary["n_votes"], summary["n_items"]) == (998, 200)
    assert summary["dropped"] == {"no label": 2, "repeated vote": 3}
    assert "'yes = Yes'" in " ".join(summary["warnings"])
    assert_as_in_memory(
        rows, "out.csv", lambda p: pd.read_csv(p, dtype={"item": str}), ".csv"
    )


def test_a_folder_of_parquet_files_on_a_cluster_of_its_own(rows):
    for number, part in enumerate([rows[:600], rows[:0], rows[600:]]):
        part.to_parquet(f"votes/{number}.parquet", index=False)
    command = "-m skcrowd aggregate votes --scheduler local -o out.parquet"
    done = subprocess.run(
        [sys.executable, *command.split()], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.startswith("Read 1,000 votes by 8 workers on 200 items")
    assert_as_in_memory(rows, "out.parquet", pd.read_parquet, ".parquet")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--aggregator calibrated", "does not work with --scheduler"),
        ("--report r.html", "does not work with --scheduler"),
        ("-o votes/out.csv", "inside the input"),
        ("--label colour", "not one of"),
    ],
)
def test_mistakes_get_one_line(client, rows, capsys, flags, message):
    rows.to_csv("votes/a.csv", index=False)
    address = client.scheduler.address
    assert main(["aggregate", "votes", "--scheduler", address, *flags.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_no_scheduler_answers(rows, capsys, monkeypatch):
    monkeypatch.setattr(_cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        assert main(["aggregate", "votes", "--scheduler", address]) == 1
    assert "No Dask scheduler answers" in capsys.readouterr().err
