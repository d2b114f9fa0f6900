"""Does the verdict on the delivered answers hold, and how near is it to the truth?

For each set with gold for every item, draw many samples and play the experts. The job's
own last steps give the verdict; the report, which changes none, is left out. The real
loss is counted by the plain functions of `_losses`, and not by skcrowd.

Pass "kinds" or "classes" to write only that table.
"""

import sys
import warnings
from dataclasses import replace

import _losses
import numpy as np
import pandas as pd
from _common import DATA, write_table
from _crowds import load
from _gold_sets import NAMES
from joblib import Parallel, delayed

from skcrowd import Job
from skcrowd.job._labeller import Labeller
from skcrowd.job._log import Log
from skcrowd.job._pipeline import deliver

N_DRAWS, N_GOLD, MAX_ERROR, BUDGET_SHARE = 150, 100, 0.05, 0.2
MAX_ITEMS = 20_000  # each draw with known answers is a new fit


class Experiment:
    """One fit, and the verdicts that samples of its job's full gold would give."""

    def __init__(self, job, loss):
        self.labeller = Labeller(job, Log())
        ((self.name, question),) = self.labeller.read().items()
        self.job, self.truth, self.loss = job, question.gold, loss
        assert pd.notna(self.truth).all()
        self.question = question.without_sample()
        self.fit = self.labeller.fit(self.name, self.question)
        self.losses = self.losses_of(self.fit.labels)

    def losses_of(self, table):
        return np.array([*map(self.loss, table["label"], self.truth)], float)

    def real(self, run):
        if pd.notna(run.question.known).any():  # the fit is new
            return self.losses_of(run.delivered).mean()
        return np.mean(self.losses * run.delivered["source"].isin(["votes", "prior"]))

    def answers(self, rows):
        given = np.full(len(self.truth), None, object)
        given[rows] = self.truth[rows]
        return given

    def run(self, drawn, corrected=None, known=None, **options):
        question = replace(self.question, gold=self.answers(drawn), drawn=drawn)
        if corrected is not None:
            question = replace(question, corrections=self.answers(corrected))
            options["corrections"] = "given"
        fit = replace(self.fit, question=question)
        if known is not None:
            question = replace(question, known=self.answers(known))
            fit = self.labeller.fit(self.name, question)
        return deliver(fit, replace(self.job, assume_random=True, **options))

    def scenarios(self, rng, with_refits):
        n_items = len(self.truth)
        drawn = rng.permutation(n_items) < min(N_GOLD, n_items // 2)
        goal, budget = {"max_error": MAX_ERROR}, {"budget": int(BUDGET_SHARE * n_items)}
        first = self.run(drawn, **goal)
        sheet = first.kind.least_confident(first.delivered)
        sheet = sheet[first.marked[sheet]]
        half = len(sheet) // 2
        yield "gold alone", self.run(drawn)
        yield "max_error, all answered", self.run(drawn, sheet, **goal)
        yield "max_error, first half answered", self.run(drawn, sheet[:half], **goal)
        scattered = rng.permutation(sheet)[:half]
        yield "max_error, any half answered", self.run(drawn, scattered, **goal)
        yield "budget of a fifth", self.run(drawn, self.run(drawn, **budget).marked)
        if with_refits:
            yield "marked items as known", self.run(drawn, known=sheet)

    def rows(self, name, with_refits):
        rng = np.random.default_rng(0)
        return [
            (name, scenario, run.upper, self.real(run), run.checked.mean())
            for _ in range(N_DRAWS)
            for scenario, run in self.scenarios(rng, with_refits)
        ]


def measure_classes(name):
    warnings.simplefilter("ignore")
    votes, truth = load(name)
    if pd.isna(truth).any() or not N_GOLD <= len(votes) <= MAX_ITEMS:
        return []
    job = Job(votes, gold=pd.Series(truth, votes.item_ids))
    return Experiment(job, _losses.zero_one).rows(name, with_refits=True)


def marks_job(folder, name, **options):
    """Return the job on those items of a set that have gold."""
    truth = pd.read_csv(DATA / folder / "truth.csv", keep_default_na=False)

    def read(file):
        table = pd.read_csv(DATA / folder / file, keep_default_na=False)
        return table[table["item"].isin(truth["item"])]

    if (DATA / folder / "seen.csv").exists():
        options["seen"] = read("seen.csv")[["item", "worker"]]
    source = read(name)
    items = options.get("seen", source)["item"]
    return Job(source, gold=truth[truth["item"].isin(items)], **options)


def pairs_job():
    rows = pd.read_csv(DATA / "comparisons/llmbar/comparisons.csv")
    score = pd.read_csv(DATA / "comparisons/llmbar/truth.csv", index_col="name")[
        "score"
    ]
    pairs = rows.drop_duplicates("prompt")[["prompt", "left", "right"]]
    is_left = pairs["left"].map(score) > pairs["right"].map(score)
    return Job(rows, gold=pairs.assign(gold=np.where(is_left, "left", "right")))


def measure_kind(name):
    warnings.simplefilter("ignore")
    if name == "conll_mturk":
        job, loss = marks_job("spans/conll_mturk", "spans.csv"), _losses.spans
    elif name == "braylan":
        job, loss = marks_job("boxes/braylan", "boxes.csv"), _losses.boxes
    elif name == "crowdspeech":
        job, loss = marks_job("text/crowdspeech", "texts.csv"), _losses.words
    elif name == "emotion":
        job = marks_job("ratings/emotion", "label.csv", numeric=True)
        loss = _losses.on_scale(np.ptp(job.source["label"]))
    else:
        job, loss = pairs_job(), _losses.zero_one
    return Experiment(job, loss).rows(name, with_refits=False)


def by_set(measure, names):
    parts = Parallel(-1)(delayed(measure)(name) for name in names)
    columns = ["set", "scenario", "upper", "real", "checked"]
    table = pd.DataFrame([row for part in parts for row in part], columns=columns)
    table = table.eval("holds = upper >= real - 1e-12").eval("gap = upper - real")
    summary = table.groupby(["scenario", "set"], sort=False).agg(
        real=("real", "mean"),
        holds=("holds", "mean"),
        gap=("gap", "median"),
        checked=("checked", "mean"),
    )
    print(summary.round(3).to_string())
    return summary


def kinds_table():
    names = ["conll_mturk", "braylan", "crowdspeech", "emotion", "llmbar"]
    found = by_set(measure_kind, names)
    alone, reviewed = found.loc["gold alone"], found.loc["max_error, all answered"]
    columns = {
        "real loss": alone["real"],
        "holds": alone["holds"],
        "median distance": alone["gap"],
        "holds after review": reviewed["holds"],
        "distance after review": reviewed["gap"],
        "share checked": reviewed["checked"],
        "holds, lowest of five ways": found["holds"].groupby("set").min(),
    }
    return pd.DataFrame(columns).loc[names].rename_axis("set").reset_index()


def classes_table():
    columns = {
        "sets": ("holds", "size"),
        "holds, mean": ("holds", "mean"),
        "holds, lowest": ("holds", "min"),
        "median distance": ("gap", "median"),
    }
    found = by_set(measure_classes, NAMES)
    return found.groupby("scenario", sort=False).agg(**columns).reset_index()


if __name__ == "__main__":
    if "classes" not in sys.argv:
        write_table("delivered_kinds", kinds_table())
    if "kinds" not in sys.argv:
        write_table("delivered", classes_table())
