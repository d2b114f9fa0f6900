"""
A panel of LLM judges, and a hundred gold labels
================================================

Six judges grade 2,000 answers as "pass" or "fail". **They are simulated**, to behave as
real panels do: four belong to one family and are all taken in by the same wrong
answers, and two err on their own. The truth serves to draw the gold, and to check.
"""

import matplotlib.pyplot as plt
import numpy as np

from skcrowd import CalibratedAggregator, Votes
from skcrowd.audit import certify, share_interval, triage
from skcrowd.bounds import draw_audit_sample, label_error_bound

rng = np.random.default_rng(0)
n_items = 2000
passes = rng.random(n_items) < 0.5
convinces = passes | (rng.random(n_items) < 0.4)
family = convinces[:, None] ^ (rng.random((n_items, 4)) < 0.08)
others = passes[:, None] ^ (rng.random((n_items, 2)) < 0.12)
votes = Votes(np.where(np.c_[family, others], "pass", "fail"))
truth = np.where(passes, "pass", "fail")

# %%
# Without gold, the votes show how far the judges agree.

aggregator = CalibratedAggregator().fit(votes)
labels, proba = aggregator.predict(votes), aggregator.predict_proba(votes)
print(label_error_bound(aggregator, votes))
print(f"\nReal error: {np.mean(labels != truth):.1%}")

# %%
# A random sample of 100 serves both to fit the aggregator and to certify its labels.

drawn = np.isin(np.arange(n_items), draw_audit_sample(votes, 100, random_state=0))
result = certify(
    CalibratedAggregator(), votes, np.where(drawn, truth, None), random_state=0
)
print(result)
print(f"\nReal error: {np.mean(result.labels != truth):.1%}")

# %%
# What share passes? The judges' own answer is too kind. The sample corrects it, given
# scores from a fit that did not see it.

gold = np.where(drawn, passes, np.nan)
intervals = {
    "gold alone": share_interval(np.zeros(n_items), gold),
    "gold and judges": share_interval(proba[:, 1], gold),
}

_, ax = plt.subplots(figsize=(7, 2.4), layout="constrained")
ax.plot(np.mean(labels == "pass"), "judges alone", "o", color="tab:red")
for name, share in intervals.items():
    ax.plot([share.lower, share.upper], [name, name], color="tab:blue")
    ax.plot(share.estimate, name, "o", color="tab:blue")
ax.axvline(passes.mean(), color="gray", linestyle="--", label="the truth")
ax.set(xlabel="Share that passes, with 95% interval", ylim=(2.5, -0.5))
ax.legend(loc="lower right")
plt.show()

# %%
# Which of the judges' labels must experts check, so that at most a tenth stay wrong?

correct = np.where(drawn, labels == truth, np.nan)
plan = triage(proba.max(axis=1), correct, max_error=0.1)
print(plan)
print(f"\nReally left: {np.mean((labels != truth) & ~plan.review & ~drawn):.1%}")
