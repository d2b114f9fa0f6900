"""The default beside the vote shares on 100 items, and its warning of chance."""

import warnings

import numpy as np
import pandas as pd
from _common import write_table
from _crowds import FIELD, HARD, STANDARD, load, measure

from skcrowd import CalibratedAggregator, MajorityVote, Votes
from skcrowd.exceptions import CrowdWarning

N_ITEMS = 100
SEEDS = range(100, 108)  # other draws than those on which the method was chosen


def fit(votes: Votes) -> tuple[np.ndarray, bool]:
    """Return the default's scores, and whether it warned."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted = CalibratedAggregator().fit(votes)
    return fitted.predict_proba(votes), any(w.category is CrowdWarning for w in caught)


def compare(votes: Votes, gold: np.ndarray, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.flatnonzero(~np.isnan(gold)))[:N_ITEMS]
    items, workers, labels = votes[rows].to_long()
    options = {"item_ids": votes.item_ids[rows], "classes": votes.classes}
    few, shuffled = (
        Votes.from_long(items, workers, each, duplicates="all", **options)
        for each in (labels, rng.permutation(labels))
    )
    proba, warned = fit(few)
    scores = {"shares": MajorityVote().fit(few).predict_proba(few), "default": proba}
    figures = {
        f"{figure}, {name}": measure(each, gold[rows], few.classes)[figure]
        for figure in ("accuracy", "Brier score")
        for name, each in scores.items()
    }
    return figures | {"warns": warned, "warns if shuffled": fit(shuffled)[1]}


def main() -> None:
    rows = []
    for name in [*STANDARD, *FIELD, *HARD]:
        votes, gold = load(name)
        if np.sum(~np.isnan(gold)) >= N_ITEMS:
            group = (
                "standard" if name in STANDARD else "field" if name in FIELD else "hard"
            )
            rows += [{"sets": group} | compare(votes, gold, seed) for seed in SEEDS]
    table = pd.DataFrame(rows)
    table = pd.concat([table, table.assign(sets="all")]).groupby("sets", sort=False)
    write_table("aggregators_100_items", table.mean().reset_index())


if __name__ == "__main__":
    main()
