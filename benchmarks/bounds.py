"""Every kind of bound beside the real error, on real and on simulated crowds."""

import numpy as np
import pandas as pd
from _common import write_table
from _crowds import HARD, STANDARD, load
from scipy import stats

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote
from skcrowd.bounds import (
    audit_error_bound,
    label_error_bound,
    map_bound,
)
from skcrowd.datasets import make_crowd


def on_real_votes(name: str) -> dict | None:
    votes, gold = load(name)
    if len(votes.classes) != 2:
        return None
    aggregator = DawidSkeneAggregator().fit(votes)
    known = ~np.isnan(gold)
    truth, labels = gold[known], aggregator.predict(votes)[known]
    error = np.mean(truth != labels)
    rates = aggregator.confusion_matrices_
    paper = map_bound(
        rates[:, 1, 1],
        rates[:, 0, 0],
        prevalence=aggregator.class_prior_[1],
        sampling=np.minimum(votes.votes_per_worker / len(votes), 1),
    )
    chernoff = label_error_bound(aggregator, votes)
    # Every outcome of auditing 100 random items, with its exact chance.
    chances = stats.hypergeom.pmf(range(101), len(truth), np.sum(truth != labels), 100)
    audits = np.array(
        [audit_error_bound([False] * 100, np.arange(100) < k).upper for k in range(101)]
    )
    return {
        "set": name,
        "real error": error,
        "paper": paper.upper(0.05, len(votes)),
        "Hoeffding": label_error_bound(aggregator, votes, method="hoeffding").upper,
        "Chernoff": chernoff.upper,
        "holds": "yes" if error <= chernoff.upper else "no",
        "warns": "yes" if chernoff.warnings else "no",
        "audit": chances @ audits,
        "audit holds": f"{chances @ (error <= audits):.1%}",
    }


def on_simulated_votes(aggregator) -> dict:
    runs = []
    for seed in range(200):
        truth = np.random.default_rng(seed).integers(2, size=1000)
        votes = make_crowd(truth, 30, votes_per_item=7, random_state=seed)
        bound = label_error_bound(aggregator.fit(votes), votes)
        error = np.mean(aggregator.predict(votes) != truth)
        runs.append([error, bound.upper, error > bound.upper, bool(bound.warnings)])
    error, upper, broken, warned = np.mean(runs, axis=0)
    return {
        "aggregator": type(aggregator).__name__,
        "real error": error,
        "mean bound": upper,
        "broken": f"{broken:.1%}",
        "warns": f"{warned:.1%}",
    }


if __name__ == "__main__":
    rows = filter(None, map(on_real_votes, STANDARD + HARD))
    write_table("bounds_real", pd.DataFrame(rows))
    aggregators = [MajorityVote(), DawidSkeneAggregator(), CalibratedAggregator()]
    write_table("bounds_simulated", pd.DataFrame(map(on_simulated_votes, aggregators)))
