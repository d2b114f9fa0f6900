"""Accuracy and calibration of the aggregators, beside crowd-kit."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from _common import best_times, write_table
from _crowds import FIELD, HARD, STANDARD, crowd_kit, load, long_table, measure

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes
from skcrowd.datasets import make_crowd


def ours(aggregator: type) -> Callable[[pd.DataFrame], pd.DataFrame]:
    def scores_of(table: pd.DataFrame) -> pd.DataFrame:
        votes = Votes.from_long(table.task, table.worker, table.label, duplicates="all")
        proba = aggregator().fit(votes).predict_proba(votes)
        return pd.DataFrame(proba, votes.item_ids, votes.classes)

    return scores_of


METHODS = {
    "majority": ours(MajorityVote),
    "crowd-kit": crowd_kit,
    "Dawid-Skene": ours(DawidSkeneAggregator),
    "calibrated": ours(CalibratedAggregator),
}
N_DRAWS = 10


def sampled_judge(truth: np.ndarray, rng: np.random.Generator) -> Votes:
    """Ten samples of a 73% judge, who mostly repeats an answer, and two 85% judges."""
    is_right = rng.random((len(truth), 12)) < [0.73] * 10 + [0.85] * 2
    repeats = rng.random((len(truth), 10)) < 0.8
    is_right[:, :10] = np.where(repeats, is_right[:, :1], is_right[:, :10])
    labels = np.where(is_right.T, truth, 1 - truth).T.ravel()
    items = np.arange(len(truth)).repeat(12)
    workers = np.tile([0] * 10 + [1, 2], len(truth))
    return Votes.from_long(items, workers, labels, duplicates="all")


def labelling_rules(rng: np.random.Generator) -> tuple[Votes, np.ndarray]:
    truth, named = (rng.random(3000) < 0.3).astype(int), np.array([1] * 2 + [0] * 6)
    fires = rng.random((3000, 8)) < np.where(truth[:, None] == named, 0.4, 0.05)
    voted = fires.any(axis=1)
    return Votes(np.where(fires, named, np.nan)[voted]), truth[voted]


def simulated() -> dict[str, tuple[Votes, np.ndarray]]:
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=3000)
    judges = make_crowd(truth, accuracy=[0.7, 0.85, 0.85], random_state=0)
    copied = judges.to_long()[2].reshape(-1, 3)[:, [0, 0, 0, 1, 2]]
    is_right = rng.random((3000, 11)) < rng.beta(3, 1, (3000, 1))
    return {
        "independent": (make_crowd(truth, 30, votes_per_item=5, random_state=0), truth),
        "copied judge": (Votes(copied), truth),
        "hard items": (Votes(np.where(is_right.T, truth, 1 - truth).T), truth),
        "sampled judge": (sampled_judge(truth, rng), truth),
        "labelling rules": labelling_rules(rng),
    }


def run(sets: dict[str, tuple[Votes, np.ndarray]]) -> pd.DataFrame:
    rows = []
    for name, (votes, gold) in sets.items():
        table = long_table(votes)
        jobs = [partial(scores_of, table) for scores_of in METHODS.values()]
        for method, job, seconds in zip(METHODS, jobs, best_times(*jobs), strict=True):
            scores = job()
            proba = scores.loc[votes.item_ids, votes.classes].to_numpy()
            rows.append(
                {
                    "set": name,
                    "method": method,
                    **measure(proba, gold, votes.classes),
                    "seconds": seconds,
                }
            )
    return pd.DataFrame(rows)


def side_by_side(cells: pd.Series, results: pd.DataFrame) -> pd.DataFrame:
    table = results.assign(cell=cells).pivot(
        index="set", columns="method", values="cell"
    )
    return table.loc[results["set"].unique(), list(METHODS)].reset_index()


def means(results: pd.DataFrame) -> pd.DataFrame:
    by_method = results.drop(columns=["set", "confidence"]).groupby(
        "method", sort=False
    )
    table = by_method.mean().drop(columns="seconds")
    seconds = by_method.seconds.sum()
    table["seconds for all"] = seconds.map("{:.1f}".format)
    table["crowd-kit's time / this"] = (seconds["crowd-kit"] / seconds).map(
        "{:.1f}".format
    )
    return table.reset_index()


def with_gold(name: str, n_gold: int) -> float:
    """Return the default's mean accuracy on the items whose gold it was not given."""
    (votes, gold), accuracies = load(name), []
    for seed in range(N_DRAWS):
        is_given = np.random.default_rng(seed).permutation(len(gold)) < n_gold
        fitted = CalibratedAggregator().fit(
            votes, gold=np.where(is_given, gold, np.nan)
        )
        rest = np.where(is_given, np.nan, gold)
        accuracies.append(measure(fitted.predict_proba(votes), rest)["accuracy"])
    return float(np.mean(accuracies))


def main() -> None:
    standard, field = (run({n: load(n) for n in sets}) for sets in (STANDARD, FIELD))
    write_table("aggregators_mean", means(standard), digits=4)
    write_table("aggregators_field", means(field), digits=4)
    results = pd.concat([standard, field], ignore_index=True)
    write_table("aggregators_by_set", side_by_side(results.accuracy, results))

    results = run({name: load(name) for name in HARD} | simulated())
    accuracy = results.accuracy.map("{:.3f}".format).replace("nan", "no gold")
    cells = accuracy + results.confidence.map(" ({:.2f})".format)
    write_table("aggregators_hard", side_by_side(cells, results))

    rows = [
        {"set": name} | {f"{n} gold": with_gold(name, n) for n in (20, 50, 100)}
        for name in ("ducks", "llmbar", "face")
    ]
    write_table("aggregators_gold", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
