"""Find out, from the votes alone, what kind of crowd cast them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._em import (
    discount_for,
    effective_votes,
    find_families,
    fit_workers,
    has_dependent_pair,
    residual_correlation,
    share_weight,
)
from .._votes import Votes, count_votes, thin
from ._responses import is_anonymous

# The tests fit models of their own; these limits keep that to a tenth of a second.
_MAX_VOTES = 40_000
_MAX_CLASSES = 10
# Nearly every real crowd has slightly correlated errors, because some items are harder
# than others. Only a correlation above this gives a warning.
_STRONG_CORRELATION = 0.1
# In a fixed panel, the average worker votes on at least this share of the items.
_PANEL_COVERAGE = 0.5
# Up to this many workers count as a chosen panel, and more as a crowd.
_SMALL_PANEL = 25


@dataclass(frozen=True)
class Crowd:
    """What the votes show of their workers.

    Attributes
    ----------
    families : ndarray of shape (n_workers,)
        For each worker the first of its copies, or itself.
    panel_size : int
        The number of workers, if they are a fixed panel; otherwise 0.
    is_correlated : bool
        Whether errors are correlated beyond chance, however little.
    errs_together : bool
        Whether errors are strongly correlated, or those of two in a small panel are.
    effective_workers : float
        How many independent workers an item's votes are worth.
    """

    families: NDArray
    panel_size: int
    is_correlated: bool
    errs_together: bool
    effective_workers: float

    @property
    def n_copies(self) -> int:
        """The number of workers who give nearly the same votes as another."""
        return int(np.count_nonzero(np.bincount(self.families)[self.families] > 1))

    @property
    def small_panel_size(self) -> int:
        """The number of workers, if the same few judge most items; otherwise 0."""
        return self.panel_size if self.panel_size <= _SMALL_PANEL else 0

    @property
    def is_related_panel(self) -> bool:
        """Whether the workers are a fixed panel with correlated errors."""
        return self.panel_size > 0 and self.errs_together


def _is_panel(n_votes: int, n_items: int, n_workers: int) -> bool:
    return n_workers > 1 and n_votes >= _PANEL_COVERAGE * n_items * n_workers


def panel_size(votes: Votes) -> int:
    """Return the number of workers, if the same few judge most items; otherwise 0."""
    n_items = int(np.count_nonzero(votes.votes_per_item))
    n_workers = int(np.count_nonzero(votes.votes_per_worker))
    is_panel = _is_panel(votes.n_votes, n_items, n_workers)
    return n_workers if is_panel and n_workers <= _SMALL_PANEL else 0


def pair_agreement(votes: Votes) -> float | None:
    """Return how often two votes on an item agree, averaged over the items."""
    counts = votes.class_counts()[votes.votes_per_item > 1]
    n = counts.sum(axis=1)
    shares = (counts * (counts - 1)).sum(axis=1) / (n * (n - 1))
    return float(shares.mean()) if len(n) else None


def _simplified(votes: Votes, n_classes: int) -> tuple[sparse.csr_array, NDArray]:
    """Count one vote a named worker and item, in few classes; list who is left."""
    items, workers, labels = votes.to_codes()
    active, workers = np.unique(workers, return_inverse=True)
    by_frequency = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    labels = by_frequency[labels] % n_classes
    shuffled = np.random.default_rng(0).permutation(len(items))
    counts = count_votes(
        items[shuffled],
        workers[shuffled],
        labels[shuffled],
        (len(votes), len(active), n_classes),
        "all" if is_anonymous(votes) else "first",
    )
    return counts, active


def describe_crowd(votes: Votes) -> Crowd:
    """Test a sample of the items for copies, shared errors and a fixed panel."""
    voted = np.flatnonzero(votes.votes_per_item)
    sample = votes[voted[thin(len(voted), votes.n_votes, _MAX_VOTES)]]
    n_classes = min(len(votes.classes), _MAX_CLASSES)
    counts, active = _simplified(sample, n_classes)
    families = np.arange(votes.shape[1])
    is_panel = _is_panel(counts.nnz, len(sample), len(active))

    among_active = find_families(counts, n_classes)
    families[active] = active[among_active]
    counts = share_weight(counts, among_active, n_classes)
    rates = fit_workers(counts, n_classes)
    correlation, is_real = residual_correlation(counts, *rates)
    errs_together = is_real and correlation > _STRONG_CORRELATION
    # In a small panel one correlated pair matters, even if the mean correlation is low.
    if is_panel and len(active) <= _SMALL_PANEL and not errs_together:
        errs_together = has_dependent_pair(counts, *rates)
    discount = discount_for(correlation, counts) if is_real else 0.0
    return Crowd(
        families,
        panel_size=len(active) if is_panel else 0,
        is_correlated=is_real,
        errs_together=errs_together,
        effective_workers=effective_votes(counts, discount),
    )
