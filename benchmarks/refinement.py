"""What refinement does to the labels and the classifier, beside cleanlab's CROWDLAB."""

import time
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from _common import write_table
from _learning_data import (
    CROWD_SETS,
    CrowdSet,
    load_crowd,
    load_regression,
    make_encoder,
)
from cleanlab.multiannotator import (
    get_label_quality_multiannotator,
    get_majority_vote_label,
)
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict, train_test_split

from skcrowd import CalibratedAggregator, FractionalScoreClassifier, SoftLabelClassifier
from skcrowd.datasets import make_crowd

N_ITEMS, N_WORKERS, VOTES_AN_ITEM = 800, 30, 3


class Rows(NamedTuple):
    """A row of the table on the training labels, and one of that on the test items."""

    labels: dict[str, float]
    test: dict[str, float | str]


def encoded(data: CrowdSet) -> CrowdSet:
    encoder = make_encoder(data.X).fit(data.X)
    return data._replace(
        X=encoder.transform(data.X), X_test=encoder.transform(data.X_test)
    )


def with_crowd(X: np.ndarray, y: np.ndarray) -> CrowdSet:
    """Simulate workers who know from 20% to 90% of the answers, and guess the rest."""
    X, X_test, gold, gold_test = train_test_split(
        X, y, train_size=min(N_ITEMS, len(y) // 2), random_state=0
    )
    known = np.linspace(0.2, 0.9, N_WORKERS)
    accuracy = known + (1 - known) / len(set(y))
    votes = make_crowd(
        gold, accuracy=accuracy, votes_per_item=VOTES_AN_ITEM, random_state=0
    )
    return CrowdSet(X, votes, gold, X_test, gold_test)


def in_thirds(name: str) -> tuple[np.ndarray, np.ndarray]:
    X, target = load_regression(name)
    return X, np.searchsorted(np.quantile(target, [1 / 3, 2 / 3]), target)


def data_sets() -> dict[str, CrowdSet]:
    sets = {name: load_crowd(name) for name in CROWD_SETS}
    rng = np.random.default_rng(0)
    for name in CROWD_SETS[:2]:
        X, X_test = (
            rng.normal(size=X.shape) for X in (sets[name].X, sets[name].X_test)
        )
        sets[f"{name}, noise as features"] = sets[name]._replace(X=X, X_test=X_test)
    simulated = {
        "digits": load_digits(return_X_y=True),
        "cancer": load_breast_cancer(return_X_y=True),
        "wine": load_wine(return_X_y=True),
        "moons": make_moons(2000, noise=0.3, random_state=0),
        "housing": in_thirds("housing"),
        "wine_white": in_thirds("wine_white"),
        "movie_scale": in_thirds("movie_scale"),
    }
    sets |= {f"{name}, simulated": with_crowd(*Xy) for name, Xy in simulated.items()}
    return {name: encoded(data) for name, data in sets.items()}


def crowdlab(data: CrowdSet, model: Any) -> float:
    """Return CROWDLAB's accuracy, given a model's predictions from five folds."""
    items, workers, labels = data.votes.to_long()
    long = pd.DataFrame({"item": items, "worker": workers, "label": labels})
    table = long.pivot(index="item", columns="worker", values="label")
    table = table.reindex(data.votes.item_ids).reset_index(drop=True)
    folds = KFold(5, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        majority = get_majority_vote_label(table, verbose=False)
        proba = cross_val_predict(
            model, data.X, majority, cv=folds, method="predict_proba"
        )
        result = get_label_quality_multiannotator(
            table,
            proba,
            return_detailed_quality=False,
            return_annotator_stats=False,
            verbose=False,
        )
    return np.mean(result["label_quality"]["consensus_label"] == data.gold)


def measure(data: CrowdSet) -> Rows:
    logistic = LogisticRegression(max_iter=1000)
    settings = {"aggregator": CalibratedAggregator(), "random_state": 0}
    models = {
        "GP": FractionalScoreClassifier(**settings),
        "GP, refined": FractionalScoreClassifier(**settings, refine=True),
        "logistic": SoftLabelClassifier(logistic, **settings),
        "logistic, refined": SoftLabelClassifier(logistic, **settings, refine=True),
    }
    seconds, right = {}, {}
    for name, model in models.items():
        start = time.perf_counter()
        model.fit(data.X, data.votes)
        seconds[name] = time.perf_counter() - start
        right[name] = np.mean(model.label_proba_.argmax(axis=1) == data.gold)
    labels = {
        "aggregator": right["GP"],
        "refined, GP": right["GP, refined"],
        "refined, logistic": right["logistic, refined"],
        "CROWDLAB, GP": crowdlab(data, FractionalScoreClassifier(random_state=0)),
        "CROWDLAB, logistic": crowdlab(data, logistic),
        "labels changed": models["GP, refined"].n_changed_,
    }
    test = {name: m.score(data.X_test, data.gold_test) for name, m in models.items()}
    for name in ("GP", "GP, refined"):
        proba = models[name].predict_proba(data.X_test)
        test[f"log loss, {name}"] = log_loss(data.gold_test, proba)
    for name in ("GP", "logistic"):
        ratio = seconds[f"{name}, refined"] / seconds[name]
        test[f"time ratio, {name}"] = f"{ratio:.1f}"
    return Rows(labels, test)


def main() -> None:
    rows = {name: measure(data) for name, data in data_sets().items()}
    labels = pd.DataFrame([row.labels for row in rows.values()], list(rows))
    write_table("refinement_labels", labels.reset_index(names="set"))
    test = pd.DataFrame([row.test for row in rows.values()], list(rows))
    real = test.loc[CROWD_SETS].copy()
    real.loc["mean of those three"] = real.mean(numeric_only=True)
    test = pd.concat([real, test.drop(CROWD_SETS)])
    write_table("refinement_test", test.reset_index(names="set"))


if __name__ == "__main__":
    main()
