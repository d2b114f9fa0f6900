"""Write what users may store, with the release that is installed, and its answers.

Usage: python tests/stored/snapshot.py tests/stored/format-N-wide
"""

import pickle
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import sklearn
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold

import skcrowd
from skcrowd import bounds, plot
from skcrowd.aggregation import SpanAggregator
from skcrowd.datasets import make_crowd
from skcrowd.io import read_votes
from skcrowd.metrics import BoundScorer
from skcrowd.ranking import BradleyTerry, Comparisons


def estimators(X, votes):
    copied = pd.DataFrame(
        make_crowd(np.arange(400) % 2, accuracy=[0.7, 0.9, 0.9], random_state=0)
        .to_long()[2]
        .reshape(-1, 3)[:, [0, 0, 0, 1, 2]],
        columns=list("abcde"),
    )
    items, workers, labels = votes.to_long()
    newcomers = skcrowd.Votes.from_long(items, workers + 2, labels)
    aggregators = [
        skcrowd.MajorityVote(),
        skcrowd.WeightedMajorityVote(),
        skcrowd.OracleMAP(),
        skcrowd.DawidSkeneAggregator(),
        skcrowd.CalibratedAggregator(),
    ]
    fits = [(aggregator.fit(votes), newcomers) for aggregator in aggregators]
    fits.append((skcrowd.CalibratedAggregator().fit(copied), copied[:40]))
    fits += [
        (kind().fit(votes), newcomers)
        for kind in (skcrowd.GLADAggregator, skcrowd.MACEAggregator)
    ]
    grades = skcrowd.Votes.from_long(
        items, workers, labels, order=["owl", "elk", "fox"]
    )
    fits.append((skcrowd.RatingAggregator().fit(grades), grades))
    search = GridSearchCV(
        skcrowd.FractionalScoreClassifier(Ridge()),
        {"aggregator": [skcrowd.MajorityVote(), skcrowd.DawidSkeneAggregator()]},
        scoring=BoundScorer(),
        refit="agreement",
        cv=KFold(2),
    )
    classifiers = [
        skcrowd.FractionalScoreClassifier(aggregator=aggregators[4]),
        skcrowd.FractionalScoreClassifier(skcrowd.InducingPointRegressor(n_inducing=9)),
        skcrowd.SoftLabelClassifier(LogisticRegression(), refine=True),
        search,
    ]
    fits += [(classifier.fit(X, votes), X) for classifier in classifiers]
    # A data frame's pickle would tie the file to one version of pandas.
    fits[5] = (fits[5][0], skcrowd.Votes(copied[:40]))
    return [(e, data, e.predict_proba(data), e.predict(data)) for e, data in fits]


def vote_file():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "votes.csv")
        path.write_text(
            "item,worker,label,gold\n1,a,Cat,cat\n1,b,cat,\n2,a,dog,\n2,b,,"
        )
        return read_votes(path, label_map={"Cat": "cat"})


def ranking():
    left, right = np.random.default_rng(0).permuted([[*"abcd"]] * 60, axis=1).T[:2]
    winner = np.where(np.arange(60) % 5, np.where(left < right, left, right), "tie")
    comparisons = Comparisons(left, right, winner, workers=np.arange(60) % 3)
    model = BradleyTerry().fit(comparisons)
    return model, comparisons, model.predict_proba(comparisons)


def marks():
    spans = {"item": 1, "worker": [*"abc"], "start": [0, 5, 9], "end": [80, 90, 70]}
    aggregator = SpanAggregator()
    aggregator.fit_predict(pd.DataFrame(spans))
    return aggregator


def snapshot():
    X = np.random.default_rng(0).normal(size=(45, 3))
    truth = np.array(["elk", "fox", "owl"])[X.argmax(axis=1)]
    votes = make_crowd(truth, 5, accuracy=0.85, random_state=0)
    fitted = estimators(X, votes)
    chernoff = [
        bounds.label_error_bound(aggregator, votes, method="chernoff")
        for aggregator, *_ in fitted[:5]
    ]
    results = [
        *chernoff,
        bounds.audit_error_bound([1] * 20, [1] * 19 + [0]),
        bounds.hyperplane_bound([0.8] * 11, 0.8),
        BoundScorer(0.1, key="agreement"),
        vote_file(),
        plot.ErrorBoundDisplay([1, 2], [0.5, 0.3], [0.2, 0.1]),
        plot.GoldCalibrationDisplay([0.9], [8], [10]),
        plot.ScoreDistributionDisplay([0.2, 0.9], pos_label="owl"),
        plot.WorkerConfusionDisplay(np.eye(2), ["fox", "owl"], worker=1),
        plot.WorkerQualityDisplay([0.9], [0.8], n_votes=[3]),
    ]
    with mock.patch.dict(sys.modules, matplotlib=None):  # plots would fill the file
        job = pickle.dumps(skcrowd.Job(votes, known=pd.Series(truth[:5])).run())
    new = {"ranking": ranking(), "marks": marks(), "job": pickle.loads(job)}
    return {"votes": votes, "estimators": fitted, "results": results, **new}


if __name__ == "__main__":
    path = Path(f"{sys.argv[1]}-sklearn-{sklearn.__version__}.pickle")
    path.write_bytes(pickle.dumps(snapshot()))
