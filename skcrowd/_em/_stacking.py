"""Weigh models by how well their mixture explains votes that they have not fitted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._blocks import Block, states_of
from ._rule import Rule, softmax_rows

# Items whose likelihoods agree to one part in this many are pooled, which keeps the
# summary small without a sample of items.
_GRID = 100
# EM is stopped early, so that models which fit about equally well keep about equal
# weights.
_N_STEPS = 200


@dataclass(frozen=True)
class Likelihoods:
    """Items' likelihoods under each model, scaled to add up to 1, and pooled."""

    keys: NDArray  # (pool,)
    sums: NDArray  # (pool, model)
    totals: NDArray  # (model,): the log likelihood of all the items

    @classmethod
    def pooled(cls, keys: NDArray, rows: NDArray, totals: NDArray) -> "Likelihoods":
        keys, pool = np.unique(keys, return_inverse=True)
        sums = [np.bincount(pool, column, len(keys)) for column in rows.T]
        return cls(keys, np.column_stack(sums), totals)

    def __add__(self, other: "Likelihoods") -> "Likelihoods":
        keys = np.concatenate([self.keys, other.keys])
        sums = np.concatenate([self.sums, other.sums])
        return Likelihoods.pooled(keys, sums, self.totals + other.totals)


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
    totals, scaled = logs.sum(axis=1), softmax_rows(logs.T)
    keys = np.rint(scaled * _GRID) @ (_GRID + 1.0) ** np.arange(len(rules))
    return Likelihoods.pooled(keys, scaled, totals)


def best_weights(likelihoods: Likelihoods) -> NDArray:
    """Run EM on the models' weights."""
    n_models, n_items = len(likelihoods.totals), likelihoods.sums.sum(axis=1)
    weights, means = (
        np.full(n_models, 1 / n_models),
        likelihoods.sums / n_items[:, None],
    )
    shares = n_items / n_items.sum()
    for _ in range(_N_STEPS if len(n_items) else 0):
        weights *= (shares / means.dot(weights)).dot(means)
    return weights
