"""Projects: do their verdicts hold, what do they cost, and do their checks pay?

The gold takes the experts' place. Pass "verdict", "checks", "learning" or "speed" to
write only that table.
"""

import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from _common import DATA, write_tables
from _crowds import load, long_table
from _gold_sets import NAMES, draw
from delivered import Experiment
from joblib import Parallel, delayed

from skcrowd import Job, JobResult, Project
from skcrowd.audit._plan import sample_size
from skcrowd.datasets import make_crowd

N_PROJECTS, N_DRAWS, N_SPLITS, MAX_ERROR = 40, 200, 5, 0.05


def batches(rows, n_batches, rng):
    """Split the items at random, under new ids, so that each sample is a new one."""
    items = rows["item"].unique()
    ids = pd.Series(rng.choice(10**9, len(items), replace=False), items)
    rows = rows.assign(item=rows["item"].map(ids))
    parts = np.array_split(rng.permutation(ids), n_batches)
    return [rows[rows["item"].isin(part)] for part in parts]


def play(parts, **options):
    """Yield each batch's result before the experts' work and after it."""
    warnings.simplefilter("ignore")
    JobResult._page = ""  # The report changes no figure, and takes most of the time.
    truth = pd.concat(parts).groupby("item")["truth"].first()
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, **options)
        for part in parts:
            first = last = project.update(part.drop(columns="truth"))
            while len(last.review):
                last = project.update(answers=truth[last.review["item"]].rename("gold"))
            yield first, last, truth


def simulated(n_items, rng):
    """Three votes an item from a crowd of 8, where a fifth of the items are hard."""
    truth, accuracy = rng.integers(3, size=n_items), rng.uniform(0.65, 0.95, 8)
    items = np.repeat(np.arange(n_items), 3)
    workers = rng.random((n_items, 8)).argsort()[:, :3].ravel()
    is_hard = rng.random(n_items) < 0.2
    is_right = rng.random(len(items)) < np.where(
        is_hard[items], 0.45, accuracy[workers]
    )
    shift = ~is_right * rng.integers(1, 3, len(items))
    names = np.array(["a", "b", "c"])
    columns = {"label": names[(truth[items] + shift) % 3], "truth": names[truth[items]]}
    return pd.DataFrame({"item": items, "worker": workers, **columns})


def simulated_scores(n_items, rng):
    truth, noise = rng.uniform(0, 100, n_items), rng.uniform(5, 20, 3)
    items, workers = np.divmod(np.arange(3 * n_items), 3)
    scores = rng.normal(truth[items], noise[workers]).clip(0, 100).round()
    columns = {"label": scores, "truth": truth[items].round()}
    return pd.DataFrame({"item": items, "worker": workers, **columns})


SCENARIOS = {
    "classes, target of 5%": (simulated, {"max_error": MAX_ERROR}),
    "classes, samples of 100 alone": (simulated, {}),
    "scores, target of 5%": (
        simulated_scores,
        {"max_error": MAX_ERROR, "kind": "scores"},
    ),
}


def one_verdict(scenario, seed):
    rng, (simulate, options) = np.random.default_rng(seed), SCENARIOS[scenario]
    *_, (_, result, truth) = play(batches(simulate(1500, rng), 3, rng), **options)
    labels, delivered = result.labels, result.summary["delivered"]
    given, right = labels["label"].to_numpy(), truth[labels["item"]].to_numpy()
    loss = np.abs(given - right) / 100 if "kind" in options else given != right
    by_batch = pd.Series(loss).groupby(labels["batch"]).mean()
    uppers = [batch["upper"] for batch in result.summary["batches"]]
    return {
        "scenario": scenario,
        "whole holds": loss.mean() <= delivered["upper"] + 1e-12,
        "a batch holds": np.mean(by_batch <= np.add(uppers, 1e-12)),
        "bound": delivered["upper"],
        "real loss": loss.mean(),
        "share checked": delivered["n_checked"] / len(labels),
    }


def verdict_table():
    runs = (delayed(one_verdict)(s, n) for s in SCENARIOS for n in range(N_PROJECTS))
    return pd.DataFrame(Parallel(-1)(runs)).groupby("scenario", sort=False).mean()


def checks_of(name):
    """Take the job's own last steps, as a project does, but on one fit."""
    warnings.simplefilter("ignore")
    votes, truth = load(name)
    votes, truth = votes[~np.isnan(truth)], truth[~np.isnan(truth)]
    if len(truth) < 2000:
        return {}
    gold = pd.Series(truth, votes.item_ids)
    job = Job(votes, gold=gold, kind="classes", new_class=[*np.unique(truth)])
    experiment, rng = Experiment(job, np.not_equal), np.random.default_rng(0)
    size = sample_size(len(truth), MAX_ERROR, 0.05, True)
    row = {"set": name, "items": len(truth), "sample": size}
    for title, n in {"with 100": 100, "sized": size}.items():
        samples = (draw(len(truth), n, rng) for _ in range(N_DRAWS))
        runs = (experiment.run(drawn, max_error=MAX_ERROR) for drawn in samples)
        checked = [run.marked | run.checked for run in runs]
        row[title] = np.mean(checked)
    errors_left = (experiment.losses * ~np.array(checked)).mean(axis=1)
    by_risk = experiment.losses[
        np.argsort(-experiment.fit.labels["confidence"], kind="stable")
    ]
    oracle = np.mean(by_risk.cumsum() > MAX_ERROR * len(truth))
    return row | {"oracle": oracle, "target met": np.mean(errors_left <= MAX_ERROR)}


def checks_table():
    rows = Parallel(-1)(delayed(checks_of)(name) for name in NAMES)
    table = pd.DataFrame(filter(None, rows)).set_index("set")
    means = table.drop(columns=["items", "sample"]).mean().to_frame("mean").T
    table = pd.concat([table.astype({"items": str, "sample": str}), means])
    return table.rename_axis("set")


def real_rows(name):
    if name == "fluency":
        folder = DATA / "systems" / name
        rows = pd.read_csv(folder / "judges.csv").merge(
            pd.read_csv(folder / "truth.csv")
        )
        items = rows.groupby(["prompt", "system"]).ngroup()
        return rows.assign(item=items, worker=rows["judge"]).filter(
            ["item", "worker", "label", "truth"]
        )
    votes, truth = load(name)
    rows = long_table(votes).rename(columns={"task": "item"})
    return rows.assign(
        truth=rows["item"].map(pd.Series(truth, votes.item_ids))
    ).dropna()


def one_learning(name, seed):
    """Compare a project's labels for batches 2 and 3 with a job's on the same votes."""
    kind = "classes" if name in ("ducks", "llmbar") else "grades"
    parts = batches(real_rows(name), 3, np.random.default_rng(seed))
    row, options = {"set": name}, {"kind": kind, "duplicates": "all"}

    def error(labels, truth):
        right = truth[labels["item"]].to_numpy()
        if kind == "classes":
            return np.mean(labels["label"] != right)
        return np.mean(np.abs(labels["rating"] - right))

    for number, (first, last, truth) in enumerate(play(parts, **options), start=1):
        if number > 1:
            so_far = pd.concat(parts[:number]).drop(columns="truth")
            alone = Job(so_far, **options).run().labels
            own = first.labels[first.labels["batch"] == number]
            row[f"batch {number}, no answers"] = error(
                alone[alone["item"].isin(own["item"])], truth
            )
            row[f"batch {number}, project"] = error(own, truth)
        else:
            row["answers a batch"] = last.summary["delivered"]["n_checked"]
    return row


def learning_table():
    names = ["ducks", "llmbar", "coherence_llm", "fluency"]
    runs = (delayed(one_learning)(name, n) for name in names for n in range(N_SPLITS))
    table = pd.DataFrame(Parallel(-1)(runs)).groupby("set", sort=False).mean()
    return table.astype({"answers a batch": int})


def update_time(way, folder, source):
    start = perf_counter()
    if way == "command":
        command = [sys.executable, "-m", "skcrowd", "update", folder, source]
        subprocess.run([*command, "--max-error", "5%"], check=True, capture_output=True)
    else:
        Project(folder, max_error=MAX_ERROR).update(source)
    return perf_counter() - start


def speed_table():
    """Add 10,000 votes on new items to a million, and to nothing; best of three."""
    warnings.simplefilter("ignore")
    truth = np.random.default_rng(0).choice(["a", "b", "c"], 202_000)
    votes = make_crowd(truth, 200, accuracy=0.8, votes_per_item=5, random_state=0)
    rows, found = long_table(votes), []
    with tempfile.TemporaryDirectory() as name:
        old, new, big, copy = (
            Path(name, each) for each in ("1.csv", "2.csv", "big", "copy")
        )
        rows[rows["task"] < 200_000].to_csv(old, index=False)
        rows[rows["task"] >= 200_000].to_csv(new, index=False)
        project = Project(big, max_error=MAX_ERROR)
        result = project.update(old)
        for state in ("unchecked", "finished"):
            while state == "finished" and len(sheet := result.review):
                result = project.update(answers=sheet.assign(gold=truth[sheet["item"]]))
            for way in ("command", "Python"):
                seconds = []
                for is_new in [True, False] * 3:
                    shutil.rmtree(copy, ignore_errors=True)
                    if not is_new:
                        shutil.copytree(big, copy)
                    seconds.append(update_time(way, copy, new))
                found.append((state, way, min(seconds[::2]), min(seconds[1::2])))
    columns = ["the million are", "from", "new project, s", "after a million, s"]
    table = pd.DataFrame(found, columns=columns).set_index(columns[0])
    return table.assign(ratio=table[columns[3]] / table[columns[2]])


if __name__ == "__main__":
    write_tables(
        "project",
        verdict=verdict_table,
        checks=checks_table,
        learning=learning_table,
        speed=speed_table,
    )
