"""The bounds that need no gold, beside the real error."""

import time
from itertools import product

import numpy as np
import pandas as pd
from _common import write_table
from _crowds import load
from _gold_sets import NAMES, is_llm_panel
from _learning_data import CROWD_SETS, load_crowd, make_encoder
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_validate
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from skcrowd import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    FractionalScoreClassifier,
    MajorityVote,
    SoftLabelClassifier,
)
from skcrowd.bounds import label_error_bound
from skcrowd.datasets import make_crowd
from skcrowd.metrics import BoundScorer

AGGREGATORS = {
    "default": CalibratedAggregator,
    "Dawid-Skene": DawidSkeneAggregator,
    "majority vote": MajorityVote,
}
N_CROWDS = 100


def on_real_votes(name: str) -> list[dict]:
    (votes, gold), rows = load(name), []
    known = ~np.isnan(gold)
    for label, make in AGGREGATORS.items():
        start = time.process_time()
        aggregator = make().fit(votes)
        allowed = max(time.process_time() - start, 1)
        error = np.mean(aggregator.predict(votes)[known] != gold[known])
        for method in ["held_out", "chernoff"] if label == "default" else ["held_out"]:
            start = time.process_time()
            bound = label_error_bound(aggregator, votes, method=method)
            rows.append(
                {
                    "set": name,
                    "aggregator": label,
                    "method": method,
                    "error": error,
                    "upper": bound.upper,
                    "holds": error <= bound.upper,
                    "warns": bool(bound.warnings),
                    "cost": (time.process_time() - start) / allowed,
                }
            )
    return rows


def summarise(runs: pd.DataFrame) -> dict:
    panels = runs[runs["set"].map(is_llm_panel)]
    return {
        "aggregator": runs["aggregator"].iloc[0],
        "method": runs["method"].iloc[0],
        "holds": f"{runs['holds'].sum()} of {len(runs)}",
        "on LLM panels": f"{panels['holds'].sum()} of {len(panels)}",
        "bound / error": (runs["upper"] / runs["error"]).median(),
        "warns": f"{runs['warns'].sum()} of {len(runs)}",
        "fails unwarned": int(np.sum(~runs["holds"] & ~runs["warns"])),
        "cost": runs["cost"].max(),
    }


def by_set(runs: pd.DataFrame) -> pd.DataFrame:
    default = runs[runs["aggregator"] == "default"].set_index("set")
    held_out, chernoff = (
        default[default["method"] == method] for method in ("held_out", "chernoff")
    )
    table = {
        "real error": held_out["error"],
        "held out": held_out["upper"],
        "holds": held_out["holds"].map({True: "yes", False: "**no**"}),
        "warns": held_out["warns"].map({True: "yes", False: "no"}),
        "Chernoff": chernoff["upper"],
    }
    return pd.DataFrame(table).reset_index()


def on_simulated_votes(label: str, crowd: str) -> dict:
    shape = {"crowd": (30, 7), "panel": (6, 6)}[crowd]
    runs = []
    for seed in range(N_CROWDS):
        truth = np.random.default_rng(seed).integers(2, size=500)
        votes = make_crowd(truth, shape[0], votes_per_item=shape[1], random_state=seed)
        aggregator = AGGREGATORS[label]().fit(votes)
        bound = label_error_bound(aggregator, votes)
        error = np.mean(aggregator.predict(votes) != truth)
        runs.append([error, bound.upper, error <= bound.upper, bool(bound.warnings)])
    error, upper, holds, warns = np.mean(runs, axis=0)
    return {
        "aggregator": label,
        "workers": f"{shape[1]} of {shape[0]}",
        "real error": error,
        "mean bound": upper,
        "holds": f"{holds:.0%}",
        "warns": f"{warns:.0%}",
    }


def on_classifiers(name: str) -> dict:
    """Cross-validate candidates on votes alone, and test the folds' models on gold."""
    data, aggregator = load_crowd(name), DawidSkeneAggregator()
    encoder = make_encoder(data.X).fit(data.X)
    X, X_test = encoder.transform(data.X), encoder.transform(data.X_test)
    regressors = [
        *(Ridge(alpha) for alpha in (1, 100)),
        *(KNeighborsRegressor(k) for k in (1, 15)),
        DecisionTreeRegressor(max_depth=3, random_state=0),
    ]
    classifiers = [
        BernoulliNB(),
        *(LogisticRegression(C=C, max_iter=500) for C in (0.03, 1)),
    ]
    candidates = [
        *(FractionalScoreClassifier(r, aggregator=aggregator) for r in regressors),
        *(SoftLabelClassifier(c, aggregator=aggregator) for c in classifiers),
    ]
    uppers, errors = np.empty((2, len(candidates)))
    for place, candidate in enumerate(candidates):
        result = cross_validate(
            candidate,
            X,
            data.votes,
            scoring=BoundScorer(key="neg_error_bound"),
            cv=KFold(5, shuffle=True, random_state=0),
            return_estimator=True,
        )
        uppers[place] = -result["test_score"].mean()
        errors[place] = np.mean(
            [model.predict(X_test) != data.gold_test for model in result["estimator"]]
        )
    chosen = uppers.argmin()
    return {
        "set": name,
        "lowest bound": uppers[chosen],
        "its test error": errors[chosen],
        "lowest test error": errors.min(),
        "holds": f"{np.sum(errors <= uppers)} of {len(candidates)}",
        "widest gap": (uppers - errors).max(),
        "rank correlation": stats.spearmanr(uppers, errors).statistic,
    }


if __name__ == "__main__":
    runs = pd.DataFrame([row for name in NAMES for row in on_real_votes(name)])
    groups = runs.groupby(["aggregator", "method"], sort=False)
    summary = pd.DataFrame([summarise(group) for _, group in groups])
    write_table("bounds_summary", summary, digits=2)
    write_table("bounds_real", by_set(runs))
    cases = product(AGGREGATORS, ["crowd", "panel"])
    write_table("bounds_simulated", pd.DataFrame(on_simulated_votes(*c) for c in cases))
    write_table("bounds_scorer", pd.DataFrame(map(on_classifiers, CROWD_SETS)))
