"""
The oracle's weights and the bound-optimal ones
===============================================

Figure 1(a) of Li, Yu and Zhou, "Error Rate Analysis of Labeling by Crowdsourcing". The
oracle MAP rule weighs a worker by the log odds of its accuracy. The weight that
minimises their bound, ``2w - 1``, is the tangent at one half, up to a factor of two
that does not change the rule.
"""

import matplotlib.pyplot as plt
import numpy as np

from skcrowd import WeightedMajorityVote
from skcrowd.datasets import make_crowd

accuracy = np.linspace(0.01, 0.99, 99)
votes = make_crowd([0, 1], accuracy=accuracy, random_state=0)
oracle, optimal = (
    WeightedMajorityVote(weights, accuracies=accuracy).fit(votes).weights_
    for weights in ("log_odds", "bound_optimal")
)

_, ax = plt.subplots(layout="constrained")
ax.plot(accuracy, oracle, label="oracle MAP: log(w / (1 - w))")
ax.plot(accuracy, 2 * optimal, "--", label="bound-optimal: 2 (2w - 1)")
ax.set(xlabel="worker's accuracy w", ylabel="weight")
ax.grid(alpha=0.3)
ax.legend()
plt.show()
