"""
From votes to a classifier and its error bound
==============================================

Twelve simulated workers, among them three spammers and two adversaries, label
scikit-learn's breast cancer data. The pipeline learns from their votes and never sees
a true label. The true labels serve only to check it.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcrowd import CalibratedAggregator, FractionalScoreClassifier, MajorityVote
from skcrowd.bounds import audit_error_bound
from skcrowd.datasets import make_crowd
from skcrowd.metrics import BoundScorer

features, truth = load_breast_cancer(return_X_y=True)
votes = make_crowd(
    truth,
    12,
    accuracy=0.85,
    sampling=0.7,
    n_spammers=3,
    n_adversaries=2,
    random_state=0,
)
# With real data, `on` names the features' column of item ids.
X, votes = votes.align_features(features, on=np.arange(len(features)))
print(votes, end="\n\n")

print(f"{'':22}{'accuracy of':^20}{'95% bound on the error of':^36}")
print(
    f"{'':22}{'labels':>9}{'model':>9}{'labels*':>12}{'model*':>9}{'model, audit':>15}"
)
for aggregator in (MajorityVote(), CalibratedAggregator()):
    pipeline = make_pipeline(
        StandardScaler(),
        FractionalScoreClassifier(aggregator=aggregator, random_state=0),
    )
    result = cross_validate(
        pipeline,
        X,
        votes,
        scoring=BoundScorer(),
        cv=KFold(5, shuffle=True, random_state=0),
        return_estimator=True,
        return_indices=True,
    )
    labels, predictions = np.empty((2, len(truth)))
    audits = []
    for model, rows in zip(result["estimator"], result["indices"]["test"], strict=True):
        labels[rows] = model[-1].aggregator_.predict(votes[rows])
        predictions[rows] = model.predict(X[rows])
        audits.append(audit_error_bound(truth[rows], predictions[rows]).upper)
    print(
        f"{type(aggregator).__name__:22}"
        f"{np.mean(labels == truth):9.3f}{np.mean(predictions == truth):9.3f}"
        f"{-result['test_neg_label_error_bound'].mean():12.3f}"
        f"{-result['test_neg_error_bound'].mean():9.3f}{np.mean(audits):15.3f}"
    )
print("\nMeans over five held-out folds. The audit uses true labels and is certified.")
print("* From the votes alone: an estimate, blind to mistakes that all workers share.")
