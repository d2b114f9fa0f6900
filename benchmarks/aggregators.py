"""Accuracy and calibration of the aggregators, beside crowd-kit."""

import time

import numpy as np
import pandas as pd
from _common import write_table
from _crowds import HARD, STANDARD, crowd_kit, load, long_table, measure

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes
from skcrowd.datasets import make_crowd

METHODS = {
    "majority": lambda votes: MajorityVote().fit(votes).predict_proba(votes),
    "crowd-kit": lambda votes: (
        crowd_kit(long_table(votes)).loc[votes.item_ids, votes.classes].to_numpy()
    ),
    "Dawid-Skene": lambda votes: DawidSkeneAggregator().fit(votes).predict_proba(votes),
    "calibrated": lambda votes: CalibratedAggregator().fit(votes).predict_proba(votes),
}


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
    }


def run(sets: dict[str, tuple[Votes, np.ndarray]]) -> pd.DataFrame:
    rows = []
    for name, (votes, gold) in sets.items():
        for method, scores_of in METHODS.items():
            start = time.perf_counter()
            proba = scores_of(votes)
            seconds = time.perf_counter() - start
            rows.append(
                {
                    "set": name,
                    "method": method,
                    **measure(proba, gold),
                    "seconds": seconds,
                }
            )
    return pd.DataFrame(rows)


def side_by_side(cells: pd.Series, results: pd.DataFrame) -> pd.DataFrame:
    table = results.assign(cell=cells).pivot(
        index="set", columns="method", values="cell"
    )
    return table.loc[results["set"].unique(), list(METHODS)].reset_index()


def main() -> None:
    METHODS["crowd-kit"](load("bird")[0])  # so that its import is not timed
    results = run({name: load(name) for name in STANDARD})
    by_method = results.drop(columns=["set", "confidence"]).groupby(
        "method", sort=False
    )
    means = by_method.mean().drop(columns="seconds")
    means["seconds for all"] = by_method.seconds.sum().map("{:.1f}".format)
    write_table("aggregators_mean", means.reset_index(), digits=4)
    write_table("aggregators_by_set", side_by_side(results.accuracy, results))

    results = run({name: load(name) for name in HARD} | simulated())
    accuracy = results.accuracy.map("{:.3f}".format).replace("nan", "no gold")
    cells = accuracy + results.confidence.map(" ({:.2f})".format)
    write_table("aggregators_hard", side_by_side(cells, results))


if __name__ == "__main__":
    main()
