"""Turn the fitted state that release 1 stored into today's. Nothing else needs this."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._em import (
    Ensemble,
    Layout,
    Rule,
    Statistics,
    Weighting,
    merge_subtypes,
    posterior,
)


@dataclass(frozen=True)
class StoredRule:
    """A model known only by its rule, whose last worker stands in for new ones."""

    weights: NDArray  # (worker, voted, state)
    offset: NDArray

    def posterior(self, counts: sparse.csr_array) -> NDArray:
        _, n_classes, n_states = self.weights.shape
        workers = np.arange(counts.shape[1] // n_classes)
        weights = self.weights.take(workers, axis=0, mode="clip").reshape(-1, n_states)
        return merge_subtypes(posterior(counts, Rule(weights, self.offset)), n_classes)


def upgrade_statistics(state: dict[str, Any]) -> Statistics:
    """Take out the expected counts, which were by (worker, voted, true)."""
    for name in ("confusion_matrices_", "_average_confusion", "_rule", "_support"):
        del state[name]
    old = state.pop("_statistics")
    n_workers, n_classes, _ = old.votes.shape
    layout = Layout.complete(n_workers, n_classes)
    return Statistics(layout, old.items, old.votes.reshape(-1, n_classes))


def upgrade_calibrated(state: dict[str, Any]) -> None:
    """Keep the ten stored rules as the ensemble's members; repeats count in full."""
    n_classes, families = len(state["classes_"]), state.pop("_families")[:-1]
    shape = (len(families) + 1, n_classes, -1)
    state["_ensemble"] = Ensemble(
        Weighting(n_classes, families, np.zeros(len(families) + 1)),
        [StoredRule(r.weights.reshape(shape), r.offset) for r in state.pop("_rules")],
        state.pop("_weights"),
        state["discount_"],
    )
    confusion, class_prior = state["confusion_matrices_"], state["class_prior_"]
    state["worker_accuracy_"] = np.einsum("wkk,k->w", confusion, class_prior)
    state["votes_per_worker_"] = state.pop("_support")[:-1]
    state["worker_prior_"] = {}
    del state["_rule"]
