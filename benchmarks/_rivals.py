"""The methods that Peng, Wong and Yu compare in their Section 5, and two more.

Each takes a `Training` set and returns a fitted classifier of 0 and 1.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.svm import SVC, LinearSVC

from skcrowd import FractionalScoreClassifier

PAIRS_AN_ITEM = 10


class Training(NamedTuple):
    X: Any
    scores: np.ndarray  # The paper's T_f.
    sampled_labels: np.ndarray  # Its T_c, drawn from the noiseless probabilities.


def fractional(train: Training) -> Any:
    return FractionalScoreClassifier(random_state=0).fit(train.X, train.scores)


def constant(train: Training) -> Any:
    return DummyClassifier().fit(train.X, train.scores >= 0.5)


def _svm(X: Any, labels: np.ndarray, weights: np.ndarray | None = None) -> Any:
    model = SVC() if len(set(labels)) > 1 else DummyClassifier()
    return model.fit(X, labels, sample_weight=weights)


def sampled_svm(train: Training) -> Any:
    return _svm(train.X, train.sampled_labels)


def thresholded_svm(train: Training) -> Any:
    return _svm(train.X, train.scores >= 0.5)


def partial_label(train: Training) -> Any:
    """Enter an item that scores from 0.3 to 0.7 under both labels, at half weight."""
    may_be = np.column_stack([train.scores <= 0.7, train.scores >= 0.3])
    rows, labels = np.nonzero(may_be)
    return _svm(train.X[rows], labels, 1 / may_be.sum(axis=1)[rows])


def difficult(train: Training) -> Any:
    """Leave out the items that score from 0.3 to 0.7."""
    easy = (train.scores < 0.3) | (train.scores > 0.7)
    return (
        _svm(train.X[easy], train.scores[easy] > 0.7) if easy.any() else constant(train)
    )


def order_based(train: Training) -> Any:
    """Fit one linear function both to the labels and to the order of the scores.

    A pair's constraint, w @ (x_high - x_low) >= 1, is that of one more example with
    no intercept. The pairs are a sample, and together weigh as much as the labels.
    """
    X, scores, n_items = train.X, train.scores, len(train.scores)
    first, second = np.random.default_rng(0).integers(
        n_items, size=(2, PAIRS_AN_ITEM * n_items)
    )
    differ = scores[first] != scores[second]
    first, second = first[differ], second[differ]
    if not differ.any():
        return constant(train)
    # The intercept is a last column; a large value there is barely penalized.
    bias = 10.0
    examples = sparse.bmat(
        [
            [sparse.csr_matrix(X), np.full((n_items, 1), bias)],
            [sparse.csr_matrix(X[first] - X[second]), None],
        ]
    )
    labels = np.r_[scores >= 0.5, scores[first] > scores[second]]
    weights = np.r_[np.ones(n_items), np.full(len(first), n_items / len(first))]
    svm = LinearSVC(fit_intercept=False, dual=False).fit(examples, labels, weights)
    svm.coef_, svm.intercept_ = svm.coef_[:, :-1], bias * svm.coef_[:, -1]
    svm.n_features_in_ = X.shape[1]
    return svm


METHODS = {
    "FSC": fractional,
    "SVM, sampled": sampled_svm,
    "order-based": order_based,
    "partial": partial_label,
    "difficult": difficult,
    "SVM, thresholded": thresholded_svm,
    "constant": constant,
}
