"""The default on damaged copies of the real sets, beside the two plain aggregators."""

import warnings

import numpy as np
import pandas as pd
from _common import DATA, write_table
from _crowds import FIELD, HARD, STANDARD, load, measure

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes

METHODS = {
    "majority": MajorityVote,
    "Dawid-Skene": DawidSkeneAggregator,
    "calibrated": CalibratedAggregator,
}
MIN_GOLD, RARE_SHARE, N_DRAWS = 100, 0.05, 2


def thinned(votes: Votes, n_votes: int, rng: np.random.Generator) -> Votes:
    items = votes.to_codes()[0]
    turn = pd.Series(rng.random(len(items))).groupby(items).rank().to_numpy()
    return votes.select_votes(turn <= n_votes)


def damage(
    votes: Votes, gold: np.ndarray, rng: np.random.Generator
) -> dict[str, Votes]:
    known = rng.permutation(np.flatnonzero(~np.isnan(gold)))
    n_workers = max(3, votes.shape[1] // 3)
    is_rare = gold[known] == gold[known[0]]
    n_rare = round(RARE_SHARE / (1 - RARE_SHARE) * np.sum(~is_rare))
    return {
        "2 votes an item": thinned(votes, 2, rng),
        "3 votes an item": thinned(votes, 3, rng),
        "100 items": votes[known[:100]],
        "a third of the workers": votes.select_workers(
            rng.permutation(votes.worker_ids)[:n_workers]
        ),
        "one class rare": votes[np.r_[known[~is_rare], known[is_rare][:n_rare]]],
    }


def accuracies(votes: Votes, gold: pd.Series) -> dict[str, float]:
    votes = votes[votes.votes_per_item > 0]
    truth = gold.reindex(votes.item_ids).to_numpy(float)
    return {
        name: measure(method().fit(votes).predict_proba(votes), truth, votes.classes)[
            "accuracy"
        ]
        for name, method in METHODS.items()
    }


def run() -> pd.DataFrame:
    rows = []
    for name in [*STANDARD, *FIELD, *HARD]:
        votes, gold = load(name)
        if np.sum(~np.isnan(gold)) < MIN_GOLD:
            continue
        for seed in range(N_DRAWS):
            for kind, cut in damage(votes, gold, np.random.default_rng(seed)).items():
                found = accuracies(cut, pd.Series(gold, votes.item_ids))
                rows.append({"votes": kind, "set": name, **found})
    for folder in sorted((DATA / "features").iterdir()):
        table = pd.read_csv(folder / "label.csv")
        votes = Votes.from_long(table.item, table.worker, table.label, duplicates="all")
        gold = pd.read_csv(folder / "truth.csv", index_col="item").truth
        found = accuracies(votes, gold)
        rows.append({"votes": "sets with features", "set": folder.name, **found})
    return pd.DataFrame(rows)


def summarise(results: pd.DataFrame) -> pd.Series:
    by_set = results.groupby("set")[list(METHODS)].mean()
    gaps = 100 * (by_set.calibrated - by_set[["majority", "Dawid-Skene"]].max(axis=1))
    worst = ", ".join(f"{name} {gap:+.1f}" for name, gap in gaps.nsmallest(5).items())
    summary = {"mean gap": f"{gaps.mean():+.1f}", "worst gaps": worst}
    return pd.Series({**by_set.mean(), **summary})


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Dawid-Skene often does not converge on these
    table = run().groupby("votes", sort=False).apply(summarise)
    write_table("aggregators_robustness", table.reset_index())
