"""A model of the workers, as plain records: what it assumes, and what it has seen."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._confusion import (
    DEFAULT_SMOOTHING,
    as_matrices,
    full_rates,
    one_coin_rates,
    state_shares,
    worker_accuracy,
)
from ._rule import Rule, posterior, safe_log
from ._silence import with_silence
from ._statistics import Layout, Statistics
from ._subtypes import blind_spot_rates, difficulty_rates, merge_subtypes

Kind = Literal["symmetric", "full", "difficulty", "blind_spots"]

_RATES = {
    "full": full_rates,
    "difficulty": difficulty_rates,
    "blind_spots": blind_spot_rates,
}


@dataclass(frozen=True)
class Model:
    """The assumptions that turn expected counts into rates."""

    kind: Kind = "full"
    smoothing: float = DEFAULT_SMOOTHING
    known: Statistics | None = None  # pseudo-votes, for what is known of the workers
    one_sided: NDArray = field(default_factory=lambda: np.empty(0, int))  # cells
    shares: NDArray | None = None  # of the classes, as expected beforehand
    shares_weight: float = 1.0  # their weight beside the shares that EM finds

    @property
    def skips_lone(self) -> bool:
        """Tell whether items with a single vote stay out of the counts."""
        return self.smoothing > 0 and not len(self.one_sided)

    def _known_on(self, layout: Layout) -> NDArray | None:
        return self.known.on(layout).votes if self.known else None

    def state_prior(self, statistics: Statistics) -> NDArray:
        """Return the share of each hidden state."""
        found = state_shares(statistics, self.smoothing)
        if self.shares is None:
            return found
        scale = self.shares / merge_subtypes(found, len(self.shares))
        found *= (scale**self.shares_weight).repeat(len(found) // len(scale))
        return found / found.sum()

    def accuracy(self, statistics: Statistics) -> NDArray:
        """Return each worker's share of right votes."""
        known = self._known_on(statistics.layout)
        return worker_accuracy(statistics, self.smoothing, known)

    def rates(self, statistics: Statistics, held_out: bool = False) -> NDArray:
        """Return the chance of each cell's vote in each state."""
        known = self._known_on(statistics.layout)
        if self.kind == "symmetric":
            return one_coin_rates(statistics, self.smoothing, known)
        return _RATES[self.kind](statistics, self.smoothing, known, held_out)

    def rule(self, statistics: Statistics, held_out: bool = False) -> Rule:
        """Run the M-step: the rule's evidence is the log of the joint probability."""
        shares = self.state_prior(statistics)
        rates = self.rates(statistics, held_out)
        rule = Rule(safe_log(rates, out=rates), safe_log(shares))
        if len(self.one_sided):
            return with_silence(rule, statistics, self.one_sided, self.smoothing)
        return rule


@dataclass(frozen=True)
class Fit:
    """A model with its expected counts. A worker who has none is an average one."""

    model: Model
    statistics: Statistics

    @property
    def rule(self) -> Rule:
        return self.model.rule(self.statistics)

    @property
    def held_out_rule(self) -> Rule:
        return self.model.rule(self.statistics, held_out=True)

    @property
    def class_prior(self) -> NDArray:
        shares = self.model.state_prior(self.statistics)
        return merge_subtypes(shares, self.statistics.layout.n_classes)

    def matrices(self, n_workers: int) -> NDArray:
        """Return the first workers' rates by (worker, true, voted)."""
        layout = Layout.complete(n_workers, self.statistics.layout.n_classes)
        return as_matrices(self.model.rates(self.statistics.on(layout)))

    def posterior(self, counts: sparse.csr_array) -> NDArray:
        """Score the classes; the fitted workers' columns come first."""
        layout = self.statistics.layout.widened(counts)
        rule = self.model.rule(self.statistics.on(layout))
        scores = posterior(layout.narrow(counts), rule)
        return merge_subtypes(scores, layout.n_classes)
