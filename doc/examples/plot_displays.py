"""
Plots of workers, scores and bounds
===================================

The displays of :mod:`skcrowd.plot`, on a simulated crowd with three spammers and one
adversary.
"""

import matplotlib.pyplot as plt
import numpy as np

from skcrowd import CalibratedAggregator
from skcrowd.datasets import make_crowd
from skcrowd.plot import (
    ErrorBoundDisplay,
    GoldCalibrationDisplay,
    ScoreDistributionDisplay,
    WorkerConfusionDisplay,
    WorkerQualityDisplay,
)

truth = np.random.default_rng(0).choice(["ham", "spam"], size=2000)
votes = make_crowd(
    truth, 30, votes_per_item=7, n_spammers=3, n_adversaries=1, random_state=0
)
aggregator = CalibratedAggregator().fit(votes)

# %%
# The spammers lie on the diagonal. The adversary, the last worker, lies below it.

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
WorkerQualityDisplay.from_estimator(aggregator, votes, ax=left)
WorkerConfusionDisplay.from_estimator(aggregator, votes.worker_ids[-1], ax=right)

# %%
# Most items are clear. Gold labels, which the fit did not see, show whether the
# confidence is deserved.

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
ScoreDistributionDisplay.from_estimator(aggregator, votes, ax=left)
GoldCalibrationDisplay.from_estimator(aggregator, votes, truth, ax=right)

# %%
# The expected error falls less with each further vote.

ErrorBoundDisplay.from_estimator(aggregator, votes, random_state=0)
plt.show()
