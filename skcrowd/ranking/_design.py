"""The Bradley-Terry model with judges, as arrays.

The log odds that judge k prefers the left thing i to the right thing j are

    (1 + u[k]) * (score[i] - score[j]) + features @ (common + v[k])

where the features are the side, a constant 1, and the covariates. The scores sum to 0
within each part of the graph, and u and v sum to 0 over the judges.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components


class Parameters(NamedTuple):
    """The pieces of a vector with an entry for each parameter."""

    scores: NDArray  # (n_things,)
    common: NDArray  # (n_features,)
    judges: NDArray  # (1 + n_features, n_judges): u, then v

    def log_odds(
        self, left: NDArray, right: NDArray, judge: NDArray, features: NDArray
    ) -> NDArray:
        """Return each row's log odds for the left thing."""
        own = self.judges.take(judge, axis=1)
        lead = self.scores[left] - self.scores[right]
        biases = (features * (self.common[:, None] + own[1:])).sum(axis=0)
        return (1 + own[0]) * lead + biases


@dataclass(frozen=True)
class Design:
    """Who compared what, and the weight of each outcome."""

    left: NDArray
    right: NDArray
    judge: NDArray
    features: NDArray  # (n_features, n_rows)
    counts: NDArray  # (3, n_rows): left, right, tie
    n_things: int
    n_judges: int

    @cached_property
    def weights(self) -> NDArray:
        """Each row's total weight."""
        return self.counts.sum(axis=0)

    @cached_property
    def wins(self) -> NDArray:
        """The weight of the left thing's wins; a tie is half a win."""
        return self.counts[0] + self.counts[2] / 2

    @cached_property
    def parts(self) -> NDArray:
        """Each thing's connected component, numbered from the largest."""
        edges = np.ones(len(self.left)), (self.left, self.right)
        graph = sparse.coo_array(edges, shape=(self.n_things, self.n_things))
        parts = connected_components(graph, directed=False)[1]
        return np.argsort(np.argsort(-np.bincount(parts), kind="stable"))[parts]

    @property
    def n_parameters(self) -> int:
        """The length of a vector of parameters."""
        n_features = len(self.features)
        return self.n_things + n_features + (1 + n_features) * self.n_judges

    @cached_property
    def groups(self) -> NDArray:
        """For each parameter, the group that sums to 0; the common ones are in 0."""
        groups = np.zeros(self.n_parameters, dtype=np.intp)
        scores, _, judges = self.split(groups)
        judges[:] = 1 + np.arange(len(judges))[:, None]
        scores[:] = 1 + len(judges) + self.parts
        return groups

    @cached_property
    def shares(self) -> NDArray:
        """Each parameter's weight in the mean of its group, if that is held at 0."""
        return (self.groups > 0) / np.bincount(self.groups)[self.groups]

    def centre(self, vector: NDArray) -> NDArray:
        """Project on the parameters whose groups sum to 0."""
        return vector - np.bincount(self.groups, self.shares * vector)[self.groups]

    def split(self, vector: NDArray) -> Parameters:
        """Return views of the pieces."""
        end = self.n_things + len(self.features)
        judges = vector[end:].reshape(-1, self.n_judges)
        return Parameters(vector[: self.n_things], vector[self.n_things : end], judges)

    def log_odds(self, vector: NDArray) -> NDArray:
        """Return each row's log odds for the left thing."""
        return self.split(vector).log_odds(
            self.left, self.right, self.judge, self.features
        )

    def jacobian(self, vector: NDArray) -> sparse.csr_array:
        """Return the derivatives of the log odds, rows by parameters."""
        scores, _, judges = self.split(vector)
        places = self.split(np.arange(self.n_parameters, dtype=np.int32))
        reliability = 1 + judges[0, self.judge]
        values = [reliability, -reliability, *self.features]
        columns = [self.left, self.right, *places.common]
        if self.n_judges > 1:
            values += [scores[self.left] - scores[self.right], *self.features]
            columns += [*places.judges.take(self.judge, axis=1)]
        n_rows, width = len(self.left), len(values)
        return sparse.csr_array(
            (
                np.column_stack(values).ravel(),
                np.column_stack(np.broadcast_arrays(*columns)).ravel(),
                np.arange(0, n_rows * width + 1, width),
            ),
            shape=(n_rows, self.n_parameters),
        )

    def information(
        self, jacobian: sparse.csr_array, chance: NDArray
    ) -> sparse.csr_array:
        """Return the Fisher information, given each row's chance for the left."""
        scaled = jacobian.copy()
        variance = self.weights * chance * (1 - chance)
        scaled.data *= np.repeat(variance, np.diff(jacobian.indptr))
        return jacobian.T.tocsr() @ scaled
