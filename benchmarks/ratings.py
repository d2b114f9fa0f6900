"""Mean absolute error of RatingAggregator on real ratings, and on weak crowds."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from _common import DATA, write_table
from _crowds import load

from skcrowd import DawidSkeneAggregator, Votes
from skcrowd.aggregation import RatingAggregator
from skcrowd.datasets import make_crowd

GRADED = ["stars_llm", "coherence_llm", "fluency", "web", "adult"]
WEAK = [(2, 50, 100, 3), (2, 500, 1000, 3), (5, 100, 200, 3), (5, 1000, 20, 3)]
N_GOLD, N_DRAWS, N_SMALL_DRAWS = 100, 20, 8


def emotion() -> tuple[Votes, np.ndarray]:
    folder = DATA / "ratings" / "emotion"
    rows = pd.read_csv(folder / "label.csv")
    votes = Votes.from_long(
        rows.item, rows.worker, rows.label, classes=rows.label.unique()
    )
    truth = pd.read_csv(folder / "truth.csv", index_col="item").truth
    return votes, truth.reindex(votes.item_ids).to_numpy(float)


def graded(name: str) -> tuple[Votes, np.ndarray]:
    if name != "fluency":
        return load(name)
    folder = DATA / "systems" / name
    truth = pd.read_csv(folder / "truth.csv").reset_index(names="item")
    rows = pd.read_csv(folder / "judges.csv").merge(truth)
    votes = Votes.from_long(rows.item, rows.judge, rows.label)
    return votes, truth.truth[votes.item_ids].to_numpy()


def error(predicted: np.ndarray, gold: np.ndarray) -> float:
    return float(np.nanmean(np.abs(predicted - gold)))


def rounded_error(scores: np.ndarray, gold: np.ndarray) -> float:
    """Round to a grade; a half counts as half up and half down."""
    return (
        error(np.floor(scores + 0.5), gold) + error(np.ceil(scores - 0.5), gold)
    ) / 2


def error_with_gold(votes: Votes, gold: np.ndarray) -> float:
    """Fit with a random sample of the gold, and score on the rest."""
    errors = []
    for seed in range(N_DRAWS):
        known = np.flatnonzero(~np.isnan(gold))
        drawn = np.random.default_rng(seed).choice(known, N_GOLD, replace=False)
        is_drawn = np.isin(np.arange(len(gold)), drawn)
        fitted = RatingAggregator().fit(votes, gold=np.where(is_drawn, gold, np.nan))
        errors.append(error(fitted.predict(votes)[~is_drawn], gold[~is_drawn]))
    return float(np.mean(errors))


def compare(name: str, votes: Votes, gold: np.ndarray) -> dict[str, object]:
    items, _, labels = votes.to_codes()
    by_item = pd.Series(votes.classes[labels]).groupby(items)
    fitted = RatingAggregator().fit(votes)
    score, std = fitted.predict_score(votes, return_std=True)
    plain_error = rounded_error if name in GRADED else error
    unordered = "-"
    if name in GRADED:
        unordered = (
            f"{error(DawidSkeneAggregator().fit(votes).predict(votes), gold):.3f}"
        )
    return {
        "set": name,
        "median vote": plain_error(by_item.median().to_numpy(), gold),
        "mean vote": plain_error(by_item.mean().to_numpy(), gold),
        "Dawid-Skene": unordered,
        "rating": error(fitted.predict(votes), gold),
        f"with {N_GOLD} gold": error_with_gold(votes, gold),
        "gold within 2 std": np.mean(
            (np.abs(score - gold) <= 2 * std)[~np.isnan(gold)]
        ),
    }


def weak_crowd(
    n_grades: int, n_items: int, n_workers: int, per_item: int, seed: int
) -> tuple[Votes, np.ndarray]:
    """Workers who are right 60% of the time, and otherwise give any other grade."""
    truth = np.random.default_rng(seed).integers(n_grades, size=n_items)
    votes = make_crowd(
        truth, n_workers, accuracy=0.6, votes_per_item=per_item, random_state=seed
    )
    return votes, truth


def hundred_items(
    votes: Votes, gold: np.ndarray, seed: int
) -> tuple[Votes, np.ndarray]:
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(gold)))
    return votes[rows[:100]], gold[rows[:100]]


def against_median(name: str, draw: Callable[[int], tuple]) -> dict[str, object]:
    errors = []
    for votes, gold in map(draw, range(10, 10 + N_SMALL_DRAWS)):
        items, _, labels = votes.to_codes()
        median = pd.Series(votes.classes[labels]).groupby(items).median().to_numpy()
        labelled = RatingAggregator().fit(votes).predict(votes)
        errors.append([rounded_error(median, gold), error(labelled, gold)])
    median, rating = np.mean(errors, axis=0)
    return {"votes": name, "median vote": median, "rating": rating}


def little_evidence(sets: dict[str, tuple[Votes, np.ndarray]]) -> pd.DataFrame:
    draws = {f"{n}, 100 items": partial(hundred_items, *sets[n]) for n in GRADED}
    for sizes in WEAK:
        name = "{} grades, {} items, {} workers, {} an item".format(*sizes)
        draws[name] = partial(weak_crowd, *sizes)
    return pd.DataFrame([against_median(*each) for each in draws.items()])


def system_means(name: str, n_judges: int) -> dict[str, object]:
    """Regress the systems' mean ratings on their mean votes; 1 is no shrinkage."""
    rows = pd.read_csv(DATA / "systems" / name / "judges.csv")
    rows["item"] = rows.groupby(["prompt", "system"]).ngroup()
    slopes = []
    for judges in combinations(rows.judge.unique(), n_judges):
        own = rows[rows.judge.isin(judges)]
        votes = Votes.from_long(own.item, own.judge, own.label)
        rating = pd.Series(
            RatingAggregator().fit(votes).predict_score(votes), votes.item_ids
        )
        means = (
            own.assign(rating=own.item.map(rating))
            .groupby("system")[["label", "rating"]]
            .mean()
        )
        slopes.append(np.polyfit(means.label, means.rating, 1)[0])
    return {"set": name, "judges": n_judges, "least": min(slopes), "most": max(slopes)}


def main() -> None:
    sets = {name: graded(name) for name in GRADED} | {"emotion": emotion()}
    write_table(
        "ratings", pd.DataFrame([compare(n, *data) for n, data in sets.items()])
    )
    warnings.simplefilter("ignore")  # weak crowds are often at chance
    write_table("ratings_weak", little_evidence(sets))
    panels = [(name, n) for name in ("coherence", "fluency") for n in (1, 2, 3, 6)]
    write_table("ratings_means", pd.DataFrame([system_means(*p) for p in panels]), 2)


if __name__ == "__main__":
    main()
