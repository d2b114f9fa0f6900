"""The data sets that have features, as the classifier's benchmarks read them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from _common import DATA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler, minmax_scale

from skcrowd import Votes

CROWD_SETS = ["music", "movie_reviews", "polarity"]


class CrowdSet(NamedTuple):
    """Features (a table, or texts) with votes, and gold labels for scoring."""

    X: np.ndarray
    votes: Votes
    gold: np.ndarray
    X_test: np.ndarray
    gold_test: np.ndarray


def load_crowd(name: str) -> CrowdSet:
    def read(file: str) -> pd.DataFrame:
        return pd.read_csv(DATA / "features" / name / f"{file}.csv", index_col="item")

    train, test, long = read("features"), read("test_features"), read("label")
    train, votes = Votes.from_long(long.reset_index()).align_features(train, on="item")
    return CrowdSet(
        train.to_numpy().squeeze(),
        votes,
        read("truth").truth[train.index].to_numpy(),
        test.to_numpy().squeeze(),
        read("test_truth").truth[test.index].to_numpy(),
    )


def make_encoder(X: np.ndarray) -> Any:
    """Return sublinear TF-IDF for texts, and standardization for a table."""
    return TfidfVectorizer(sublinear_tf=True) if X.ndim == 1 else StandardScaler()


def load_regression(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the features, and the target scaled to [0, 1] as a probability."""
    table = pd.read_csv(DATA / "regression" / f"{name}.csv")
    target = table.pop("target").to_numpy(float)
    # Rounding keeps a target in the middle of its range at exactly 0.5.
    return table.to_numpy(float), minmax_scale(target).round(12)


def add_noise(
    probability: np.ndarray, sigma: float, rng: np.random.Generator
) -> np.ndarray:
    """Return the paper's fractional scores: Gaussian noise, cut to [0, 1]."""
    return rng.normal(probability, sigma).clip(0, 1)
