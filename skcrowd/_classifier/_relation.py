"""Notice features that show no relation to the votes, as shuffled rows do."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import maxabs_scale, scale
from sklearn.utils import check_array

from .._rows import Features, take
from .._utils import warn

# With fewer than _MIN_ROWS, the test could miss a real relation. The maxima limit its
# cost; sparse rows are cheaper and less informative, so more are used.
_MIN_ROWS, _MAX_ROWS, _MAX_SPARSE_ROWS = 200, 1000, 5000
_N_SHUFFLES = 30
# Standard deviations above the shuffles' mean at which a relation counts as seen.
_CLEAR = 3.5


def _stands_out(statistics: NDArray) -> bool:
    observed, shuffled = statistics[0], statistics[1:]
    return bool(np.any(observed >= shuffled.mean(0) + _CLEAR * shuffled.std(0)))


def _even_columns(X: NDArray | sparse.csr_array) -> NDArray | sparse.csr_array:
    if isinstance(X, np.ndarray):
        return scale(maxabs_scale(X - X[0]))
    X = sparse.csr_array(X[:, np.union1d(X.indices, [0])])  # hashing leaves most empty
    # Only large columns shrink: evening out TF-IDF would make much of rare words.
    return sparse.csr_array(X / abs(X).max(axis=0).toarray().clip(min=1))


def is_related(X: NDArray | sparse.csr_array, proba: NDArray) -> bool:
    """Run permutation tests: of all columns, of the best one, and of neighbours."""
    rng, centred = np.random.default_rng(0), proba - proba.mean(axis=0)
    orders = [np.arange(len(proba))]
    orders += [rng.permutation(len(proba)) for _ in range(_N_SHUFFLES)]
    Z = _even_columns(X)
    squares = np.array([np.square(Z.T @ centred[each]).sum(axis=1) for each in orders])
    if _stands_out(np.c_[squares.sum(axis=1), squares.max(axis=1)]):
        return True
    from sklearn.neighbors import NearestNeighbors  # slow to import, and seldom needed

    search = NearestNeighbors(n_neighbors=10, algorithm="brute").fit(Z[:_MAX_ROWS])
    near, shuffles = search.kneighbors_graph(), (centred[o[:_MAX_ROWS]] for o in orders)
    return _stands_out(np.array([np.sum(each * (near @ each)) for each in shuffles]))


def warn_if_unrelated(X: Features, proba: NDArray) -> None:
    """Warn if numeric features fail to predict the class probabilities of their rows.

    It is the only sign of rows out of line once a pipeline has dropped their ids.
    """
    if len(proba) < _MIN_ROWS:
        return
    limit = _MAX_SPARSE_ROWS if sparse.issparse(X) else _MAX_ROWS
    rows = np.random.default_rng(0).permutation(len(proba))[:limit]
    try:
        numbers = check_array(
            take(X, rows), accept_sparse="csr", dtype=np.float64, copy=False
        )
    except (TypeError, ValueError):  # text, categories or gaps
        return
    if not is_related(numbers, proba[rows]):
        warn(
            "The features show no relation to the votes. Rows are matched by position, "
            "so if they may be in another order, line them up by id: "
            "X, votes = votes.align_features(X, on=...)."
        )
