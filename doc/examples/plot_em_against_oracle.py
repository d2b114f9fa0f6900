"""
EM against the oracle and its bound
===================================

Figure 1(b) of Li, Yu and Zhou, "Error Rate Analysis of Labeling by Crowdsourcing":
11 workers with accuracies from Beta(a, 2) each vote on 80% of 300 items. Where the
crowd beats chance, the EM-MAP rule soon matches the oracle, and stays below the
oracle's bound. Below chance EM gets nearly every label wrong, since nothing tells it
that the crowd is mistaken; gold labels would.
"""

import matplotlib.pyplot as plt
import numpy as np

from skcrowd import DawidSkeneAggregator, OracleMAP
from skcrowd.bounds import map_bound
from skcrowd.datasets import make_crowd

rng = np.random.RandomState(0)
truth = np.arange(300) % 2


def simulate(mean_accuracy):
    accuracy = rng.beta(2 * mean_accuracy / (1 - mean_accuracy), 2, 11)
    votes = make_crowd(truth, accuracy=accuracy, sampling=0.8, random_state=rng)
    em = DawidSkeneAggregator(confusion="symmetric", smoothing=0, max_iter=30, tol=0)
    errors = [
        np.mean(rule.fit(votes).predict(votes) != truth)
        for rule in (em, OracleMAP(accuracy))
    ]
    return *errors, map_bound(accuracy, accuracy, sampling=0.8).mean_upper


means = np.arange(1, 50) / 50
runs = [[simulate(mean) for _ in range(30)] for mean in means]
em_error, oracle_error, bound = np.mean(runs, axis=1).T

_, ax = plt.subplots(layout="constrained")
ax.plot(means, em_error, "o-", color="tab:red", markersize=3, label="EM-MAP")
ax.plot(means, oracle_error, color="tab:blue", label="oracle MAP")
ax.plot(means[24:], bound[24:], "k--", label="bound on the oracle (Theorem 10)")
ax.set(xlabel="workers' mean accuracy", ylabel="mean error rate, of 30 runs")
ax.grid(alpha=0.3)
ax.legend()
plt.show()
