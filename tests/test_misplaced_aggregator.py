"""An aggregator refuses a pipeline's features, and still takes its votes."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale, scale

from skcrowd import DawidSkeneAggregator, FractionalScoreClassifier, MajorityVote, Votes
from skcrowd.aggregation import RatingAggregator
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError

pytestmark = [pytest.mark.sklearn, pytest.mark.filterwarnings("ignore")]
RNG, N = np.random.default_rng(0), 150
IRIS, TRUTH = load_iris(return_X_y=True)
VOTES = make_crowd(TRUTH, 5, accuracy=0.8, random_state=0)
MATRIX = VOTES.to_long()[2].reshape(N, 5)
COUNTS = sparse.csr_array(RNG.poisson(np.outer(RNG.gamma(4, 2, N), 1 / np.r_[1:300])))
FRAME = pd.DataFrame(
    {"age": RNG.integers(18, 80, N), "town": RNG.choice(list("abcd"), N), "is": True}
)
FEATURES = {
    "continuous": IRIS,
    "scaled": scale(IRIS),
    "one column": IRIS[:, :1],
    "pixels": load_digits().data[:N].astype(int),
    "counts": COUNTS,
    "dense counts": COUNTS.toarray(),
    "tf-idf": TfidfTransformer().fit_transform(COUNTS),
    "one-hot": np.eye(8)[np.arange(N) % 8],
    "frame": FRAME,
    "categories": FRAME.assign(
        age=FRAME["age"].gt(40).map({True: "old", False: "new"})
    ),
}


@pytest.mark.parametrize("name", FEATURES)
@pytest.mark.parametrize("y", [VOTES, TRUTH], ids=["votes", "labels"])
def test_features_get_an_error_that_names_the_parameter(name, y):
    steps = [MajorityVote(), DawidSkeneAggregator(), RatingAggregator()]
    for step in steps[: 2 if name == "one column" else 3]:
        if name == "categories" and y is TRUTH:  # too small to tell by itself
            X, target = pd.concat([FEATURES[name]] * 2), np.tile(y, 2)
        else:
            X, target = FEATURES[name], y
        with pytest.raises(InputError, match=r"features, not votes.*aggregator="):
            make_pipeline(step, FractionalScoreClassifier()).fit(X, target)


def test_beside_votes_even_binary_features_are_told():
    with pytest.raises(InputError, match="aggregator="):
        MajorityVote().fit(COUNTS > 0, VOTES)


def test_correlated_features_are_no_classes():
    with pytest.raises(InputError, match="aggregator="):
        MajorityVote().fit(minmax_scale(IRIS), TRUTH)


SCORES = 30 * TRUTH[:, None] + RNG.normal(size=(N, 5)) * 25 + [0, 10, -10, 20, 0]


@pytest.mark.parametrize(
    ("step", "X"),
    [
        (MajorityVote(), MATRIX),
        (MajorityVote(), RNG.integers(3, size=(N, 5))),
        (
            MajorityVote(missing_values=-1),
            np.where(RNG.random((N, 5)) < 0.6, -1, MATRIX),
        ),
        (MajorityVote(), sparse.csr_array(MATRIX + 1)),
        (MajorityVote(), pd.DataFrame(MATRIX).astype("string").mask(MATRIX == 9)),
        (MajorityVote(), (SCORES / 25).round()),
        (MajorityVote(), Votes(COUNTS)),
        (RatingAggregator(), SCORES),
        (RatingAggregator(), np.where(RNG.random((N, 5)) < 0.5, np.nan, SCORES)),
        (RatingAggregator(), SCORES[:, :1]),
    ],
)
@pytest.mark.parametrize("y", [VOTES, TRUTH], ids=["votes", "labels"])
def test_votes_and_scores_pass(step, X, y):
    assert len(step.fit_transform(X, y)) == N


def test_poor_votes_in_words_are_no_features_for_one_word_more():
    words = RNG.choice(["no", "yes", "unsure"], (N, 5), p=[0.48, 0.48, 0.04])
    assert len(MajorityVote().fit(words, TRUTH % 2).classes_) == 3
