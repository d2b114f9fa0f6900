"""
Which model to ship
===================

Three candidates are fitted on the votes of a simulated crowd. Gold, the true labels of
a random 150 items, certifies the intervals and reaches no fit.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor

from skcrowd import FractionalScoreClassifier, SoftLabelClassifier
from skcrowd.datasets import make_crowd
from skcrowd.metrics import compare_models
from skcrowd.plot import IntervalDisplay

features, truth = load_digits(return_X_y=True, as_frame=True)
votes = make_crowd(truth, 20, votes_per_item=5, random_state=0)
X, votes = votes.align_features(features, on=features.index)
gold = truth.sample(150, random_state=0).reindex(X.index)

candidates = {
    "naive Bayes": SoftLabelClassifier(MultinomialNB()),
    "ridge": SoftLabelClassifier(RidgeClassifier()),
    "neighbours": FractionalScoreClassifier(KNeighborsRegressor()),
}
table = compare_models(candidates, X, votes, gold=gold)
print(table.round(3).to_string())

# %%
# A candidate is worse than the best if the interval of its gap lies left of zero.

figure, (top, bottom) = plt.subplots(2, figsize=(7, 4), layout="constrained")
IntervalDisplay.from_table(table, "accuracy", xlabel="Accuracy", ax=top)
IntervalDisplay.from_table(
    table,
    "gap",
    "gap_lower",
    "gap_upper",
    xlabel="Gap to the best",
    reference=0,
    ax=bottom,
)
plt.show()
