"""Does the verdict on the delivered labels hold, and how near is it to the truth?

For each set with gold for every item, draw many samples and play the experts. The job's
own last steps give the verdict; the report, which changes none, is left out.
"""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from _common import write_table
from _crowds import load
from _gold_sets import NAMES
from joblib import Parallel, delayed

from skcrowd import Job
from skcrowd._kinds import ReviewPlan
from skcrowd.job._labeller import Labeller
from skcrowd.job._log import Log
from skcrowd.job._pipeline import _deliver

N_DRAWS, N_GOLD, MAX_ERROR, BUDGET_SHARE = 200, 100, 0.05, 0.2
MAX_ITEMS = 20_000  # each draw with known answers is a new fit


class Experiment:
    def __init__(self, votes, truth):
        self.job, self.truth = Job(votes), truth.astype(object)
        self.labeller = Labeller(self.job, Log())
        (self.question,) = self.labeller.read().values()
        self.fit = self.labeller.fit("label", self.question)

    def answers(self, rows):
        given = np.full(len(self.truth), None, object)
        given[rows] = self.truth[rows]
        return given

    def plan(self, drawn, corrected=None, known=None, **options):
        question = replace(self.question, gold=self.answers(drawn), drawn=drawn)
        if corrected is not None:
            question = replace(question, corrections=self.answers(corrected))
            options["corrections"] = "given"
        fit = replace(self.fit, question=question)
        if known is not None:
            question = replace(question, known=self.answers(known))
            fit = self.labeller.fit("label", question)
        return ReviewPlan(_deliver(fit, replace(self.job, **options), None))

    def scenarios(self, rng):
        n_items = len(self.truth)
        drawn = rng.permutation(n_items) < min(N_GOLD, n_items // 2)
        goal, budget = {"max_error": MAX_ERROR}, {"budget": int(BUDGET_SHARE * n_items)}
        first = self.plan(drawn, **goal)
        sheet = first.labelling.least_confident()
        sheet = sheet[first.marked[sheet]]
        half = len(sheet) // 2
        yield "gold alone", self.plan(drawn)
        yield "max_error, all answered", self.plan(drawn, sheet, **goal)
        yield "max_error, first half answered", self.plan(drawn, sheet[:half], **goal)
        scattered = rng.permutation(sheet)[:half]
        yield "max_error, any half answered", self.plan(drawn, scattered, **goal)
        yield "budget of a fifth", self.plan(drawn, self.plan(drawn, **budget).marked)
        yield "marked items as known", self.plan(drawn, known=sheet)


def measure(name, n_draws):
    warnings.simplefilter("ignore")
    votes, truth = load(name)
    if pd.isna(truth).any() or not N_GOLD <= len(votes) <= MAX_ITEMS:
        return []
    experiment, rng = Experiment(votes, truth), np.random.default_rng(0)
    return [
        (
            name,
            scenario,
            plan.upper,
            np.mean(plan.labelling.delivered["label"] != truth),
        )
        for _ in range(n_draws)
        for scenario, plan in experiment.scenarios(rng)
    ]


def summarise(rows):
    table = pd.DataFrame(rows, columns=["set", "scenario", "upper", "real"])
    table = table.eval("holds = upper >= real - 1e-12").eval("gap = upper - real")
    by_set = table.groupby(["scenario", "set"], sort=False).agg(
        holds=("holds", "mean"), gap=("gap", "median")
    )
    print(by_set.round(3).to_string())
    columns = {
        "sets": ("holds", "size"),
        "holds, mean": ("holds", "mean"),
        "holds, lowest": ("holds", "min"),
        "median distance": ("gap", "median"),
    }
    return by_set.groupby("scenario", sort=False).agg(**columns).reset_index()


if __name__ == "__main__":
    parts = Parallel(-1)(delayed(measure)(name, N_DRAWS) for name in NAMES)
    write_table("delivered", summarise([row for part in parts for row in part]))
