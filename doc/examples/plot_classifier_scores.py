"""
Scores and their uncertainty
============================

Train on simulated votes, then map the classifier's scores and their standard deviation.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from skcrowd import FractionalScoreClassifier, MajorityVote
from skcrowd.datasets import make_crowd

X, y = make_moons(300, noise=0.2, random_state=0)
votes = make_crowd(y, n_workers=20, votes_per_item=3, random_state=0)
X, votes = votes.align_features(X, on=np.arange(len(X)))  # the id of each row of X
model = FractionalScoreClassifier(random_state=0).fit(X, votes)

# %%
# Neighbours correct each other's votes, so the classifier is right more often than the
# votes that it learned from.

majority = MajorityVote().fit(votes)
print(f"majority vote: {np.mean(majority.predict(votes) == y):.3f}")
X_new, y_new = make_moons(1000, noise=0.2, random_state=1)
print(f"classifier, on new items: {model.score(X_new, y_new):.3f}")

# %%
# With ``refine=True`` the neighbours correct the training labels too.

refined = FractionalScoreClassifier(refine=True, random_state=0).fit(X, votes)
accuracy = np.mean(refined.label_proba_.argmax(axis=1) == y)
print(f"refined labels: {accuracy:.3f}, with {refined.n_changed_} changed")

# %%
# The dots are coloured by their vote shares. The deviation grows away from them.

xx, yy = np.meshgrid(np.linspace(-2.5, 3.5, 120), np.linspace(-2, 2.5, 90))
score, std = model.predict_score(np.c_[xx.ravel(), yy.ravel()], return_std=True)
score, std = score.reshape(xx.shape), std.reshape(xx.shape)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
colours = {"cmap": "RdBu", "vmin": 0, "vmax": 1}
figure.colorbar(left.pcolormesh(xx, yy, score, **colours))
left.contour(xx, yy, score, levels=[0.5], colors="black")
left.scatter(*X.T, c=majority.transform(votes), s=14, edgecolors="gray", **colours)
left.set_title("Score, and the threshold")
figure.colorbar(right.pcolormesh(xx, yy, std))
right.scatter(*X.T, c="white", s=4)
right.set_title("Standard deviation")
plt.show()
