"""Replay real votes: from two an item, spend one more an item as suggested."""

import numpy as np
import pandas as pd
from _common import write_table
from _crowds import load, measure
from joblib import Parallel, delayed

from skcrowd import CalibratedAggregator, Votes
from skcrowd.diagnostics import suggest_items

SETS = ["rte", "SP_amt", "senti_1k", "dog", "CF_amt"]
N_SEEDS = 10


def replay(name: str, seed: int) -> dict:
    votes, gold = load(name)
    rows = pd.DataFrame(votes.to_long(), index=["item", "worker", "label"]).T
    rows = rows.sample(frac=1, random_state=seed)
    turn = rows.groupby("item").cumcount()
    place = np.searchsorted(votes.item_ids, rows.item)

    def fit(n_votes: np.ndarray) -> tuple[CalibratedAggregator, Votes]:
        cast = rows[turn < n_votes[place]]
        seen = Votes.from_long(
            *cast.to_numpy().T, classes=votes.classes, duplicates="all"
        )
        return CalibratedAggregator().fit(seen), seen

    def accuracy(n_votes: np.ndarray) -> float:
        aggregator, seen = fit(n_votes)
        return measure(aggregator.predict_proba(seen), gold)["accuracy"]

    def spend(n_rounds: int) -> np.ndarray:
        spent = np.full(len(votes), 2)
        for share in np.array_split(range(len(votes)), n_rounds):
            ranking = suggest_items(*fit(spent), len(votes))
            has_more = spent[ranking] < votes.votes_per_item[ranking]
            spent[ranking[has_more][: len(share)]] += 1
        return spent

    evenly = {f"{n} evenly": accuracy(np.full(len(votes), n)) for n in (2, 3, 4, 5)}
    return {"set": name, **evenly, "3 as suggested": accuracy(spend(10))}


if __name__ == "__main__":
    runs = Parallel(-1)(
        delayed(replay)(name, s) for name in SETS for s in range(N_SEEDS)
    )
    table = pd.DataFrame(runs).groupby("set", sort=False).mean()
    table.loc["mean"] = table.mean()
    write_table("next_votes", table.reset_index(), digits=4)
