"""The real votes, and the measures of an aggregator's scores."""

import warnings

import numpy as np
import pandas as pd
from _common import DATA

from skcrowd import Votes
from skcrowd.datasets import fetch_votes

STANDARD = [
    *["CF", "CF_amt", "MS", "SP", "SP_amt", "ZC_all", "ZC_in", "ZC_us", "product"],
    *["senti_1k", "face", "adult", "bird", "dog", "rte", "trec", "web"],
]
FIELD = [
    *["cifar10n", "medical_cause", "quiz_pokemon", "quiz_science", "quiz_itmanage"],
    *["framing_llm", "wax_llm", "stars_llm", "coherence_llm"],
]
HARD = ["ducks", "llmbar", "civilcomments_llm", "anaesthesia"]


def load(name: str) -> tuple[Votes, np.ndarray]:
    """Return a set's votes and its gold, NaN where unknown."""
    if name in STANDARD:
        data = fetch_votes(name, data_home=DATA / "votes")
        return data.votes, data.gold
    folder = DATA / "votes" / name
    rows = pd.read_csv(folder / "label.csv")
    votes = Votes.from_long(rows.item, rows.worker, rows.label, duplicates="all")
    if not (folder / "truth.csv").exists():
        return votes, np.full(len(votes), np.nan)
    truth = pd.read_csv(folder / "truth.csv", index_col="item").truth
    return votes, truth.reindex(votes.item_ids).to_numpy(float)


def measure(
    proba: np.ndarray, gold: np.ndarray, classes: np.ndarray | None = None
) -> dict[str, float]:
    """Score the items that have gold. A k-way tie counts as 1/k right."""
    classes = np.arange(proba.shape[1]) if classes is None else classes
    known = ~np.isnan(gold)
    if not known.any():
        return {"confidence": proba.max(axis=1).mean()}
    proba, truth = proba[known], gold[known, None] == classes
    top = proba >= proba.max(axis=1, keepdims=True) - 1e-12
    accuracy = np.mean((top * truth).sum(axis=1) / top.sum(axis=1))
    return {
        "accuracy": accuracy,
        "Brier score": np.mean((proba * (proba - 2 * truth)).sum(axis=1) + 1),
        "log loss": -np.log((proba * truth).sum(axis=1).clip(1e-6)).mean(),
        "confidence": proba.max(axis=1).mean(),
        "confidence minus accuracy": proba.max(axis=1).mean() - accuracy,
    }


def long_table(votes: Votes) -> pd.DataFrame:
    """Return the votes as crowd-kit takes them."""
    return pd.DataFrame(
        dict(zip(["task", "worker", "label"], votes.to_long(), strict=True))
    )


def crowd_kit(table: pd.DataFrame, n_iter: int = 100, **options: float) -> pd.DataFrame:
    """Return the scores of crowd-kit's Dawid-Skene."""
    from crowdkit.aggregation import DawidSkene

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return DawidSkene(n_iter, **options).fit_predict_proba(table)
