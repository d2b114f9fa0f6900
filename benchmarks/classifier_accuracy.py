"""The classifier on votes: against hard labels, and with item noise on and off."""

from typing import Any

import numpy as np
import pandas as pd
from _common import DATA, write_table
from _learning_data import CROWD_SETS, CrowdSet, load_crowd, make_encoder
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC

from skcrowd import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    FractionalScoreClassifier,
    MajorityVote,
    Votes,
)
from skcrowd.datasets import fetch_votes

SEEDS = range(3)
AGGREGATORS = {"majority": MajorityVote, "Dawid-Skene": DawidSkeneAggregator}
NOISE_AGGREGATORS = {
    "vote shares": MajorityVote,
    "default aggregator": CalibratedAggregator,
}


def accuracy(model: Any, data: CrowdSet, labels: np.ndarray | None = None) -> float:
    """Train on the votes, or on labels made from them; score on the gold test set."""
    pipeline = make_pipeline(make_encoder(data.X), model)
    pipeline.fit(data.X, data.votes if labels is None else labels)
    return pipeline.score(data.X_test, data.gold_test)


def against_hard_labels(name: str) -> dict[str, float]:
    data, row = load_crowd(name), {}
    for source, aggregator in AGGREGATORS.items():
        labels = aggregator().fit(data.votes).predict(data.votes)
        row[f"SVC, {source}"] = accuracy(SVC(), data, labels)
        logistic = LogisticRegression(max_iter=1000)
        row[f"logistic, {source}"] = accuracy(logistic, data, labels)
    row["best of those four"] = max(row.values())
    settings = {
        "Dawid-Skene": {"aggregator": DawidSkeneAggregator()},
        "vote shares": {},
    }
    for setting, params in settings.items():
        models = (FractionalScoreClassifier(**params, random_state=s) for s in SEEDS)
        row[f"skcrowd, {setting}"] = np.mean([accuracy(m, data) for m in models])
    on_gold = FractionalScoreClassifier(random_state=0)
    return row | {"skcrowd, gold labels": accuracy(on_gold, data, data.gold)}


def uneven_crowd(load: Any, seed: int) -> CrowdSet:
    """Simulate 20 votes on a fifth of the items, one on the rest; 40% are guesses."""
    X, X_test, gold, gold_test = train_test_split(
        *load(return_X_y=True), test_size=0.5, random_state=seed
    )
    rng, shape = np.random.default_rng(seed), (len(X), 20)
    guesses = rng.integers(gold.max() + 1, size=shape)
    matrix = np.where(rng.random(shape) < 0.4, guesses, gold[:, None]).astype(float)
    matrix[rng.random(len(X)) < 0.8, 1:] = np.nan
    return CrowdSet(X, Votes(matrix), gold, X_test, gold_test)


def with_and_without_item_noise(name: str, draws: list[CrowdSet]) -> dict[str, Any]:
    low, high = np.percentile(draws[0].votes.votes_per_item, [5, 95])
    row = {"set": name, "votes an item": f"{low:.0f} to {high:.0f}"}
    for source, aggregator in NOISE_AGGREGATORS.items():
        gains = []
        for seed, data in enumerate(draws):
            model = FractionalScoreClassifier(
                aggregator=aggregator(), random_state=seed
            )
            with_noise = accuracy(model, data)
            gains.append(
                with_noise - accuracy(model.set_params(item_noise=False), data)
            )
        row[source] = round(100 * np.mean(gains), 1) + 0.0  # no negative zero
    return row


def recalibrated_on_gold(name: str) -> float:
    """Return the held-out accuracy of a classifier of two aggregators' scores."""
    data = fetch_votes(name, data_home=DATA / "votes", download_if_missing=False)
    chain = make_pipeline(
        make_union(MajorityVote(), DawidSkeneAggregator()),
        FractionalScoreClassifier(random_state=0),
    )
    return cross_val_score(chain, data.votes, data.gold, cv=KFold(2)).mean()


def main() -> None:
    print(f"rte, recalibrated on gold: {recalibrated_on_gold('rte'):.3f}")
    table = pd.DataFrame({name: against_hard_labels(name) for name in CROWD_SETS})
    table["mean"] = table.mean(axis=1)
    write_table("classifier_accuracy", table.reset_index(names="model"), digits=4)

    sets = {name: [load_crowd(name)] for name in CROWD_SETS}
    for name, load in {"digits": load_digits, "cancer": load_breast_cancer}.items():
        sets[f"{name}, simulated votes"] = [uneven_crowd(load, seed) for seed in SEEDS]
    rows = [with_and_without_item_noise(name, draws) for name, draws in sets.items()]
    write_table("classifier_item_noise", pd.DataFrame(rows), digits=1)


if __name__ == "__main__":
    main()
