"""`skcrowd aggregate --scheduler`, on loopback."""

import json
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skcrowd import Job
from skcrowd._cli import main
from skcrowd.datasets import make_crowd
from skcrowd.distributed import _connect


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "votes").mkdir()
    votes = make_crowd(["=no", "yes"] * 100, 8, votes_per_item=5, random_state=0)
    table = pd.DataFrame(
        dict(zip(["task", "worker", "label"], votes.to_long(), strict=True))
    )
    return table.sample(frac=1, random_state=0, ignore_index=True)


def assert_as_in_memory(rows, found, read, suffix, *flags):
    rows.to_csv("whole.csv", index=False)
    assert main(["aggregate", "whole.csv", "-o", f"all{suffix}", *flags]) == 0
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
    flags = ["--aggregator", "dawid-skene", "--json"]
    cluster = ["--scheduler", client.scheduler.address]
    assert main(["aggregate", "votes", *cluster, "-o", "out.csv", *flags]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["n_votes"], summary["n_items"]) == (998, 200)
    assert summary["dropped"] == {"no label": 2, "repeated vote": 3}
    assert "'yes = Yes'" in " ".join(summary["warnings"])
    assert_as_in_memory(
        rows, "out.csv", lambda p: pd.read_csv(p, dtype={"item": str}), ".csv", *flags
    )


def test_partitions_by_label_with_gold_known_answers_and_a_model(client, rows, capsys):
    rows.assign(day="monday").to_parquet("votes", partition_cols=["label"])
    truth = pd.DataFrame({"item": range(200), "gold": ["=no", "yes"] * 100})
    truth[2:].sample(60, random_state=0).to_csv("gold.csv", index=False)
    truth[:2].assign(gold=["yes", "=no"]).to_csv("known.csv", index=False)
    flags = ["--gold", "gold.csv", "--known", "known.csv", "--json"]
    cluster = ["--scheduler", client.scheduler.address, "--save-model", "crowd.model"]
    assert main(["aggregate", "votes", *cluster, "-o", "out.csv", *flags]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert_as_in_memory(rows, "out.csv", pd.read_csv, ".csv", *flags)
    in_memory = json.loads(capsys.readouterr().out)
    assert (summary["aggregator"], summary["n_known"]) == ("calibrated", 2)
    for key in ("n_items", "n_wrong", "upper"):
        assert summary["audit"][key] == pytest.approx(in_memory["audit"][key])
    estimate = in_memory["bound"]["estimate"]
    assert summary["bound"]["estimate"] == pytest.approx(estimate, abs=0.02)
    assert main(["aggregate", "whole.csv", "--model", "crowd.model", "--json"]) == 0


def test_a_cluster_run_has_a_verdict_workers_and_a_report(client, rows, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)  # for speed
    rows.to_csv("votes/a.csv", index=False)
    truth = pd.Series(["=no", "yes"] * 100)
    gold = truth.sample(60, random_state=0)
    options = {"gold": gold, "corrections": truth[:5], "exclude_worker": 7}
    options["aggregator"] = "dawid-skene"
    in_memory = Job("votes", **options).run()
    job = Job("votes", scheduler=client.scheduler.address, **options)
    whole = job.run()
    assert_frame_equal(whole.workers, in_memory.workers, atol=1e-6)
    assert "Which workers should I look at?" in whole.to_html()

    monkeypatch.setattr("skcrowd.job._cluster._SAMPLE_ITEMS", 80)
    partial = job.run()
    for result in (whole, partial):
        labels = result.labels.sort_values("item", ignore_index=True)
        assert_frame_equal(labels, in_memory.labels, atol=1e-6, check_dtype=False)
        for key in ("n_votes", "n_labels", "n_ties", "n_corrections", "dropped"):
            assert result.summary[key] == in_memory.summary[key]
        for key in ("upper", "n_checked", "certified"):
            expected = in_memory.summary["delivered"][key]
            assert result.summary["delivered"][key] == expected
    assert "random items count here" in partial.to_html()


@pytest.mark.parametrize("goal", [{"max_error": 0.04}, {"budget": 25}, {}])
def test_a_cluster_plans_the_same_review_as_memory(client, rows, monkeypatch, goal):
    monkeypatch.setattr("skcrowd.job._cluster._SAMPLE_ITEMS", 60)
    rows[:700].to_csv("votes/a.csv", index=False)
    truth = pd.Series(["=no", "yes"] * 100)
    options = {"gold": truth.sample(80, random_state=0), "aggregator": "majority"}
    for _ in range(2):
        in_memory = Job("votes", **options, **goal).run()
        result = Job(
            "votes", scheduler=client.scheduler.address, **options, **goal
        ).run()
        expected = in_memory.review if goal else in_memory.review[: len(result.review)]
        assert_frame_equal(result.review, expected, check_dtype=False)
        labels = result.labels.sort_values("item", ignore_index=True)
        assert_frame_equal(labels, in_memory.labels, check_dtype=False)
        for key in ("delivered", "review"):
            assert result.summary[key] == in_memory.summary[key]
        if "corrections" not in options:
            assert len(result.review) > 10
            options["corrections"] = truth[result.review["item"]]
    assert not goal or result.review.empty


@pytest.mark.filterwarnings("ignore:The sample refutes")
def test_a_sampled_item_with_no_vote_stays_in_the_sample(client, rows, monkeypatch):
    monkeypatch.setattr("skcrowd.job._cluster._SAMPLE_ITEMS", 40)
    rows.assign(label=rows["label"].mask(rows["task"] % 10 == 1)).to_csv(
        "votes/a.csv", index=False
    )
    gold = pd.Series(["=no", "yes"] * 100).sample(100, random_state=0)
    verdicts = [
        Job("votes", gold=gold, aggregator="majority", scheduler=each)
        .run()
        .summary["delivered"]
        for each in (None, client.scheduler.address)
    ]
    assert verdicts[0] == verdicts[1]
    assert verdicts[1]["n_checked"] == 100


def test_a_folder_of_parquet_files_on_a_cluster_of_its_own(rows):
    for number, part in enumerate([rows[:600], rows[:0], rows[600:]]):
        part.to_parquet(f"votes/{number}.parquet", index=False)
    command = "-m skcrowd aggregate votes --scheduler local -o out.parquet"
    flags = ["--aggregator", "dawid-skene"]
    done = subprocess.run(
        [sys.executable, *command.split(), *flags], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")
    assert "Read 1,000 votes by 8 workers on 200 items" in done.stderr
    assert_as_in_memory(rows, "out.parquet", pd.read_parquet, ".parquet", *flags)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--aggregator glad", "does not work with --scheduler"),
        ("--all-questions", "one question at a time"),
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
    monkeypatch.setattr(_connect, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        assert main(["aggregate", "votes", "--scheduler", address]) == 1
    assert "No Dask scheduler answers" in capsys.readouterr().err


def test_scores_are_not_taken_for_classes(client, rows, capsys):
    rows.assign(label=rows.task // 2 + rows.worker).to_csv("votes/a.csv", index=False)
    argv = ["aggregate", "votes", "--scheduler", client.scheduler.address, "--json"]
    argv += ["-o", "out.csv", "--aggregator", "majority"]
    assert main(argv) == 1
    assert "--kind classes" in capsys.readouterr().err
    assert main([*argv, "--kind", "classes"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["n_ties"] == sum(row["n_ties"] for row in summary["classes"]) == 200
