"""The classifier's time and memory, from 3,000 rows to a million."""

import time
from typing import Any

import numpy as np
import pandas as pd
from _common import in_fresh_process, write_table
from _learning_data import add_noise, load_regression
from scipy.special import expit
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.preprocessing import StandardScaler

from skcrowd import FractionalScoreClassifier

N_TEST = 4000


def cadata(n_rows: int) -> tuple[np.ndarray, ...]:
    """Return training features and scores, then test features and true labels."""
    X, probability = load_regression("cadata")
    rng = np.random.default_rng(0)
    test, train = np.split(rng.permutation(len(X))[: N_TEST + n_rows], [N_TEST])
    X = StandardScaler().fit(X[train]).transform(X)
    scores = add_noise(probability[train], 0.02, rng)
    return X[train], scores, X[test], probability[test] >= 0.5


def simulated(n_rows: int) -> tuple[np.ndarray, ...]:
    """The same for 20 normal features, of which four make a curved boundary."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_TEST + n_rows, 20))
    probability = expit(X[:, 0] + X[:, 1] * X[:, 2] + np.sin(X[:, 3]))
    scores = add_noise(probability[N_TEST:], 0.1, rng)
    return X[N_TEST:], scores, X[:N_TEST], probability[:N_TEST] >= 0.5


def fit_and_score(load: Any, n_rows: int, regressor: Any) -> tuple[float, float]:
    X, scores, X_test, truth = load(n_rows)
    model = FractionalScoreClassifier(regressor, random_state=0)
    start = time.perf_counter()
    model.fit(X, scores)
    return time.perf_counter() - start, np.mean(model.predict(X_test) == truth)


def measure(load: Any, n_rows: int, peer: Any = None) -> dict[str, Any]:
    (seconds, accuracy), memory = in_fresh_process(fit_and_score, load, n_rows, peer)
    return {
        "data": load.__name__,
        "rows": f"{n_rows:,}",
        "regressor": "default" if peer is None else "Constant * RBF + White",
        "seconds to fit": seconds,
        "peak GB": memory,
        "accuracy": accuracy,
    }


def main() -> None:
    kernel = ConstantKernel() * RBF(np.sqrt(8)) + WhiteKernel()
    runs = [
        measure(cadata, 3000, GaussianProcessRegressor(kernel, normalize_y=True)),
        measure(cadata, 3000),
        measure(cadata, 16_640),
        measure(simulated, 100_000),
        measure(simulated, 1_000_000),
    ]
    write_table("classifier_speed", pd.DataFrame(runs))


if __name__ == "__main__":
    main()
