"""How well votes, with or without some gold, tell the accuracy of candidate models.

The truth is each candidate's out-of-fold accuracy against all the gold labels.
"""

import numpy as np
import pandas as pd
from _common import write_table
from _learning_data import CROWD_SETS, load_crowd, make_encoder
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from skcrowd import FractionalScoreClassifier, SoftLabelClassifier
from skcrowd.audit import difference_interval, share_interval
from skcrowd.metrics import BoundScorer, compare_models

MODELS = {
    "logistic": SoftLabelClassifier(LogisticRegression(max_iter=300)),
    "forest": SoftLabelClassifier(
        RandomForestClassifier(30, min_samples_leaf=3, random_state=0)
    ),
    "neighbours": FractionalScoreClassifier(KNeighborsRegressor(15)),
    "ridge": FractionalScoreClassifier(Ridge(30)),
}
FOLDS = KFold(5, shuffle=True, random_state=0)
N_DRAWS, DELTA = 150, 0.05


class Recorded(ClassifierMixin, BaseEstimator):
    """Repeat out-of-fold predictions by row number, so that a draw needs no fit."""

    def __init__(self, labels):
        self.labels = labels

    def fit(self, X, y):
        self.classes_ = y.classes
        return self

    def predict(self, X):
        return self.labels[X[:, 0]]


def gold_alone(checked):
    """Return the mean widths from the same intervals and correction, with no votes."""
    flat, n = np.zeros(checked.shape[1]), len(checked)
    own = [share_interval(flat, each, delta=DELTA / n) for each in checked]
    best = np.argmax([each.estimate for each in own])
    level = DELTA / (n * (n - 1) / 2)
    gaps = [
        difference_interval(flat, each, flat, checked[best], paired=True, delta=level)
        for each in np.delete(checked, best, axis=0)
    ]
    return [np.mean([i.upper - i.lower for i in found]) for found in (own, gaps)]


def one_draw(models, rows, data, right, n_gold, rng):
    drawn = rng.permutation(len(rows)) < n_gold
    gold = np.where(drawn, data.gold, np.nan)
    table = compare_models(models, rows, data.votes, gold=gold, cv=2, delta=DELTA)
    true = right.mean()[table.index]
    gap = true - true.iloc[0]
    alone = gold_alone(np.where(drawn, right.T, np.nan))
    return {
        "all accuracies covered": true.between(table.lower, table.upper).all(),
        "all gaps covered": gap.between(table.gap_lower, table.gap_upper).all(),
        "width": (table.upper - table.lower).mean(),
        "gold alone": alone[0],
        "gap width": (table.gap_upper - table.gap_lower).iloc[1:].mean(),
        "gap, gold alone": alone[1],
    }


def main():
    estimates, coverage, rng = [], [], np.random.default_rng(0)
    for name in CROWD_SETS:
        data = load_crowd(name)
        rows, models = np.arange(len(data.votes))[:, np.newaxis], {}
        for kind, model in MODELS.items():
            pipeline = make_pipeline(make_encoder(data.X), model)
            labels = cross_val_predict(pipeline, data.X, data.votes, cv=FOLDS)
            models[kind] = Recorded(labels)
        right = pd.DataFrame({k: m.labels == data.gold for k, m in models.items()})
        true = right.mean()
        scores = pd.DataFrame(
            {
                kind: pd.DataFrame(
                    cross_validate(
                        model, rows, data.votes, cv=FOLDS, scoring=BoundScorer()
                    )
                ).mean()
                for kind, model in models.items()
            }
        ).T
        table = compare_models(models, rows, data.votes, cv=FOLDS).loc[true.index]
        estimates.append(
            {
                "data": name,
                "agreement": (scores.test_agreement - true).abs().mean(),
                "estimated_accuracy": (scores.test_estimated_accuracy - true)
                .abs()
                .mean(),
                "compare_models": (table.accuracy - true).abs().mean(),
                "covered": true.between(table.lower, table.upper).mean(),
            }
        )
        for n_gold in (100, 200):
            draws = [
                one_draw(models, rows, data, right, n_gold, rng) for _ in range(N_DRAWS)
            ]
            coverage.append(
                {"data": name, "gold": n_gold, **pd.DataFrame(draws).mean()}
            )
    errors = pd.DataFrame(estimates).set_index("data")
    errors.loc["mean"] = errors.mean()
    write_table("selection_estimates", errors.reset_index())
    write_table("selection_intervals", pd.DataFrame(coverage))


if __name__ == "__main__":
    main()
