"""What stands in for the truth when accuracy is estimated."""

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .._utils import MISSING, locate
from .._votes import Target
from ..aggregation import DawidSkeneAggregator


def reference_proba(target: Target) -> NDArray:
    """Return each item's class probabilities, from `y` alone and no candidate.

    The posterior ignores that a prediction is evidence too, so it understates a model's
    accuracy. Dawid-Skene has the sharpest posterior, and so understates it least.
    """
    if target.votes is None:
        return np.asarray(target.scores)
    votes = target.votes
    # With one class, or no second vote anywhere, the workers' accuracy is unknown.
    if np.count_nonzero(votes.votes_per_class) == 1 or votes.votes_per_item.max() == 1:
        counts = votes.class_counts()
        counts[votes.votes_per_item == 0] = votes.votes_per_class
        return counts / counts.sum(axis=1, keepdims=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return DawidSkeneAggregator().fit(votes).predict_proba(votes)


def proba_of(labels: NDArray, proba: NDArray, classes: NDArray) -> NDArray:
    """Return each row's probability of its label; 0 for one that is not a class."""
    places = locate(labels, classes)
    return proba[np.arange(len(places)), places] * (places != MISSING)
