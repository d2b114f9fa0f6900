"""Find workers who copy one another, and let them share one vote."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr

from .._utils import factorize
from .._votes import by_worker, stored_rows, worker_totals
from ._dependence import affordable, frequent_pairs, pair_sums, residual_correlation
from ._loop import LEVEL, Stopping, fit_workers

# Cohen's kappa above which a pair is examined. The closest go first, as a large family
# can hide a second one.
_KAPPAS = (0.95, 0.8)
# To count as copies, two workers must differ this many times less often than the model
# expects of independent workers. The result changes little from 3 to 6.
_TIMES_CLOSER = 4
# The test needs only rough rates. Running EM to convergence would take most of its
# time.
_STOPPING = Stopping(max_iter=8)
# The tests need whole confusion matrices. So many entries take a few hundredths of a
# second; with many classes, only the busiest workers are compared.
_MAX_ENTRIES = 2_000_000

_Rates = tuple[NDArray, NDArray]  # the class prior and the confusion matrices


class _Pairs(NamedTuple):
    """Pairs of workers who look alike, and how they agree on the items they share."""

    first: NDArray
    second: NDArray
    n_shared: NDArray
    n_differed: NDArray
    kappa: NDArray
    could_copy: NDArray
    n_compared: int  # all pairs, alike or not


def share_weight(
    counts: sparse.csr_array, families: NDArray, n_classes: int
) -> sparse.csr_array:
    """Let the copies that voted on an item share the weight of one worker."""
    in_family = np.bincount(families)[families] > 1
    if not in_family.any():
        return counts
    workers = counts.indices // n_classes
    shared = np.flatnonzero(in_family[workers])
    groups = stored_rows(counts)[shared] * len(families) + families[workers[shared]]
    _, group = np.unique(groups, return_inverse=True)
    data = counts.data.copy()
    data[shared] /= np.bincount(group, data[shared])[group]
    return sparse.csr_array((data, counts.indices, counts.indptr), shape=counts.shape)


def _link(first: NDArray, second: NDArray, n_workers: int) -> NDArray:
    """Name each connected group of workers by its first member."""
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), (n_workers,) * 2)
    _, group = connected_components(graph, directed=False)
    return np.unique(group, return_index=True)[1][group]


def _compare(counts: sparse.csr_array, n_classes: int) -> _Pairs | None:
    assigned = by_worker(counts, n_classes)
    first, second, n_shared = frequent_pairs(assigned)
    if not len(first):
        return None
    workers, voted = np.divmod(counts.indices, n_classes)
    _, answers = factorize(stored_rows(counts) * n_classes + voted, "answers")
    shape = (answers.max() + 1, assigned.shape[1])
    by_answer = sparse.csr_array((counts.data, (answers, workers)), shape)
    n_agreed = pair_sums(by_answer, by_answer, first, second)
    alike = n_agreed > min(_KAPPAS) * n_shared  # kappa is never above the agreement
    first, second = first[alike], second[alike]
    n_shared, n_agreed = n_shared[alike], n_agreed[alike]
    # No model expects more than all votes to differ, and most pairs fail even that.
    could_copy = _differ_too_little(n_shared - n_agreed, n_shared, 1.0, len(alike))
    if not could_copy.any():
        return None
    # How often each of a pair named each class, on the items that the other saw.
    cells = (np.r_[first, second][:, None] * n_classes + np.arange(n_classes)).ravel()
    suspects, others = np.unique(np.r_[second, first], return_inverse=True)
    named = pair_sums(assigned[:, suspects], counts, others.repeat(n_classes), cells)
    named = named.reshape(2, -1, n_classes)
    n_by_chance = np.einsum("pk,pk->p", *named) / n_shared
    kappa = (n_agreed - n_by_chance) / np.maximum(n_shared - n_by_chance, 1e-6)
    return _Pairs(
        first, second, n_shared, n_shared - n_agreed, kappa, could_copy, len(alike)
    )


def _too_close(pairs: _Pairs, chosen: NDArray, model: _Rates) -> NDArray:
    """Test if the chosen pairs differ far less often than the model expects."""
    prior, confusion = model
    scaled = (confusion * np.sqrt(prior)[:, None]).reshape(len(confusion), -1)
    first, second = pairs.first[chosen], pairs.second[chosen]
    agreement = [scaled[a] @ scaled[b] for a, b in zip(first, second, strict=True)]
    expected = np.maximum(1 - np.array(agreement), 0)
    return _differ_too_little(
        pairs.n_differed[chosen], pairs.n_shared[chosen], expected, pairs.n_compared
    )


def _differ_too_little(
    n_differed: NDArray, n_shared: NDArray, expected: NDArray | float, n_tests: int
) -> NDArray:
    honest = expected / _TIMES_CLOSER
    # Repeats that share a vote leave fractions.
    n_differed = np.rint(np.maximum(n_differed, 0) + 1e-6)
    n_shared = np.rint(n_shared).astype(int)
    return bdtr(n_differed, n_shared, honest) < LEVEL / n_tests


def find_families(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Return for each worker the first of its copies, or itself."""
    n_votes = worker_totals(counts, n_classes)
    families, n_kept = np.arange(len(n_votes)), _MAX_ENTRIES // n_classes**2
    if len(n_votes) <= n_kept:
        return _find_families(affordable(counts), n_classes)
    busiest = np.flatnonzero(n_votes > np.sort(n_votes)[-n_kept - 1])
    if len(busiest):
        cells = (busiest[:, None] * n_classes + np.arange(n_classes)).ravel()
        found = _find_families(affordable(counts[:, cells]), n_classes)
        families[busiest] = busiest[found]
    return families


def _find_families(counts: sparse.csr_array, n_classes: int) -> NDArray:
    """Find the look-alikes whose accuracy cannot explain their agreement.

    EM mistakes a large family of copies for experts, which makes the errors of the
    other workers look correlated. If they do look correlated, the suspects are tested
    again under a model in which they share one vote. Without that condition, real
    experts would be taken for copies.
    """
    n_workers = counts.shape[1] // n_classes
    pairs, families = _compare(counts, n_classes), np.arange(n_workers)
    if pairs is None:
        return families
    are_copies = np.zeros(len(pairs.first), dtype=bool)
    last_tried, fitted = np.zeros_like(are_copies), {}

    def fit_sharing(groups: NDArray) -> tuple[sparse.csr_array, _Rates]:
        if (key := groups.tobytes()) not in fitted:
            shared = share_weight(counts, groups, n_classes)
            fitted[key] = shared, fit_workers(shared, n_classes, stopping=_STOPPING)
        return fitted[key]

    for kappa in _KAPPAS:
        alike = (pairs.kappa > kappa) & (
            families[pairs.first] != families[pairs.second]
        )
        if not pairs.could_copy[alike].any() or np.array_equal(alike, last_tried):
            continue
        last_tried = alike
        shared, model = fit_sharing(families)
        suspected = alike | are_copies
        suspects = _link(pairs.first[suspected], pairs.second[suspected], n_workers)
        others = ~np.isin(suspects, suspects[pairs.first[alike]])
        are_copies[alike] = _too_close(pairs, alike, model)
        if residual_correlation(shared, *model, among=others)[1]:
            are_copies[alike] |= _too_close(pairs, alike, fit_sharing(suspects)[1])
        families = _link(pairs.first[are_copies], pairs.second[are_copies], n_workers)
    return families
