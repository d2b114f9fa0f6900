"""Weigh models by how well their mixture explains votes that they have not fitted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._blocks import Block, states_of
from ._rule import Rule, softmax_rows

# Items whose likelihoods agree to one part in this many are pooled, which keeps the
# summary small without a sample of items.
_GRID = 100
# Where models explain the votes alike, so many steps leave their weights about equal.
_N_STEPS = 200


@dataclass(frozen=True)
class Likelihoods:
    """Items' likelihoods under each model, scaled to add up to 1, and pooled."""

    keys: NDArray  # (pool,)
    sums: NDArray  # (pool, model)

    @classmethod
    def pooled(cls, keys: NDArray, rows: NDArray) -> "Likelihoods":
        keys, pool = np.unique(keys, return_inverse=True)
        sums = [np.bincount(pool, column, len(keys)) for column in rows.T]
        return cls(keys, np.column_stack(sums))

    def __add__(self, other: "Likelihoods") -> "Likelihoods":
        keys = np.concatenate([self.keys, other.keys])
        return Likelihoods.pooled(keys, np.concatenate([self.sums, other.sums]))


@dataclass(frozen=True)
class Mixture:
    """The best weights of some models, and the log likelihood up to a constant."""

    weights: NDArray
    log_likelihood: float


def _log_likelihood(block: Block, rule: Rule) -> NDArray:
    evidence = np.asfortranarray(block.counts @ rule.weights)
    evidence += rule.offset
    allowed = states_of(block.gold, block.layout.n_classes, evidence.shape[1])
    evidence[block.known] = np.where(allowed, evidence[block.known], -np.inf)
    highest = evidence.max(axis=1)
    evidence -= highest[:, None]
    return highest + np.log(np.exp(evidence, out=evidence).sum(axis=1))


def likelihoods_of(block: Block, rules: list[Rule]) -> Likelihoods:
    """Summarise how well each rule explains the votes and the gold of a block."""
    logs = np.array([_log_likelihood(block, rule)[block.counted] for rule in rules])
    scaled = softmax_rows(logs.T)
    keys = np.rint(scaled * _GRID) @ (_GRID + 1.0) ** np.arange(len(rules))
    return Likelihoods.pooled(keys, scaled)


def best_mixture(likelihoods: Likelihoods, models: list[int]) -> Mixture:
    """Run EM on the weights of some of the models."""
    weights, n_items = np.full(len(models), 1 / len(models)), likelihoods.sums.sum(1)
    if not len(n_items):
        return Mixture(weights, 0.0)
    # The floor keeps an item that none of these models explains from outweighing all.
    means = likelihoods.sums[:, models] / n_items[:, None] + 1e-12
    for _ in range(_N_STEPS):
        weights *= (n_items / (means @ weights)) @ means / n_items.sum()
    return Mixture(weights, float(n_items @ np.log(means @ weights)))
