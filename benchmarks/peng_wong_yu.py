"""Section 5 of Peng, Wong and Yu, "Learning on Probabilistic Labels".

With --quick it runs a small part, and writes to a temporary folder.
"""

import argparse
import tempfile
from pathlib import Path

import _common
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _learning_data import (
    CROWD_SETS,
    add_noise,
    load_crowd,
    load_regression,
    make_encoder,
)
from _rivals import METHODS, Training
from scipy import stats
from sklearn.model_selection import KFold
from sklearn.utils.parallel import Parallel, delayed

from skcrowd import MajorityVote

SMALL_SETS = ["solar_flare", "auto_mpg", "housing", "breast_cancer_wpbc"]
LARGE_SETS = ["abalone", "cadata", "wine_red", "wine_white", "movie_scale"]
NOISE_SETS = ["wine_red", "wine_white"]
TESTED = ["order-based", "SVM, thresholded"]
SIGMA, SIGMAS, FOLDS = 0.02, [0, 0.05, 0.1, 0.15, 0.2], 10


def load(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the features, the probabilities to learn from and the true labels."""
    if name not in CROWD_SETS:
        X, probability = load_regression(name)
        return X, probability, probability >= 0.5
    data = load_crowd(name)
    shares = MajorityVote().fit(data.votes).predict_proba(data.votes)
    half = shares.shape[1] // 2  # Music's last five genres against its first five.
    voted = data.votes.votes_per_item > 0
    probability = shares[voted, half:].sum(axis=1).round(12)
    return data.X[voted], probability, data.gold[voted] >= half


def cross_validate(name: str, size: int, sigma: float, repeat: int) -> pd.DataFrame:
    """Score every method on the same ten folds of a sample of the items."""
    X, probability, truth = load(name)
    rng = np.random.default_rng(repeat)
    sample = rng.permutation(len(X))[:size]
    sampled_labels = rng.random(len(X)) < probability
    # Vote shares bring their own noise.
    scores = add_noise(probability, 0 if name in CROWD_SETS else sigma, rng)
    folds = []
    for train, test in KFold(FOLDS).split(sample):
        train, test = sample[train], sample[test]
        encoder = make_encoder(X)
        training = Training(
            encoder.fit_transform(X[train]), scores[train], sampled_labels[train]
        )
        X_test = encoder.transform(X[test])
        folds.append(
            {
                method: np.mean(fit(training).predict(X_test) == truth[test])
                for method, fit in METHODS.items()
            }
        )
    return pd.DataFrame(folds).assign(set=name, items=len(sample), sigma=sigma)


def run(
    names: list[str], sizes: list[int], sigmas: list[float], repeats: int
) -> pd.DataFrame:
    """Return one row of accuracies for each fold of each setting."""
    print(f"{', '.join(names)}: sizes {sizes}, noise {sigmas}", flush=True)
    jobs = (
        delayed(cross_validate)(name, size, sigma, repeat)
        for name in names
        for size in sizes
        for sigma in sigmas
        for repeat in range(repeats)
    )
    return pd.concat(Parallel(n_jobs=-1)(jobs), ignore_index=True)


def p_value(gains: pd.Series, corrected: bool = False) -> float:
    """Return the two-sided paired t-test's p-value for a mean gain of zero.

    Folds share training items; Nadeau and Bengio's correction allows for that.
    """
    if not gains.any():
        return 1.0
    variance = gains.var() * (1 / len(gains) + corrected / (FOLDS - 1))
    return 2 * stats.t.sf(abs(gains.mean()) / np.sqrt(variance), len(gains) - 1)


def accuracy_table(folds: pd.DataFrame) -> pd.DataFrame:
    table = folds.groupby(["set", "items"], sort=False)[list(METHODS)].mean()
    is_crowd = table.index.get_level_values("set").isin(CROWD_SETS)
    parts = {"regression sets": table[~is_crowd], "crowd sets": table[is_crowd]}
    for name, part in parts.items():
        part.loc[(f"mean of the {name}", ""), :] = part.mean()
    return pd.concat(parts.values()).reset_index()


def t_test_table(folds: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, group in folds.groupby("set", sort=False):
        row = {"set": name}
        for number, rival in enumerate(TESTED):
            gains = group["FSC"] - group[rival]
            pad = " " * number  # The two halves of the table share their headings.
            row[f"gain over {rival}"] = gains.mean()
            row[f"p{pad}"] = p_value(gains)
            row[f"corrected p{pad}"] = p_value(gains, corrected=True)
        rows.append(row)
    return pd.DataFrame(rows)


def draw_accuracy(ax: plt.Axes, folds: pd.DataFrame, x: str) -> None:
    groups = folds.groupby(x)[list(METHODS)]
    mean, std = groups.mean(), groups.std()
    styles = {"FSC": {"linewidth": 2.5, "zorder": 3}, "constant": {"linestyle": ":"}}
    for method, marker in zip(METHODS, "osD^vP.", strict=True):
        style = styles.get(method, {"linewidth": 1})
        ax.plot(mean[method], marker=marker, markersize=4, label=method, **style)
    low, high = mean["FSC"] - std["FSC"], (mean["FSC"] + std["FSC"]).clip(upper=1)
    ax.fill_between(mean.index, low, high, alpha=0.12)


def draw_p_values(ax: plt.Axes, folds: pd.DataFrame, x: str) -> None:
    gains = (folds["FSC"] - folds["order-based"]).groupby(folds[x])
    p, ahead = gains.apply(p_value).clip(lower=1e-6), gains.mean() > 0
    ax.semilogy(p, color="gray")
    ax.plot(p[ahead], "^", color="C0", label="FSC is ahead")
    ax.plot(
        p[~ahead], "v", color="C3", label="the order-based method is ahead or level"
    )
    ax.axhline(0.05, color="black", linestyle=":", label="0.05")
    ax.set_ylim(4e-7, 2.5)


def plot(name: str, folds: pd.DataFrame, x: str, draw, y_label: str) -> None:
    """Save a panel for each data set."""
    groups = folds.groupby("set", sort=False)
    n_rows = -(-len(groups) // 4)
    figure, axes = plt.subplots(
        n_rows,
        len(groups) // n_rows,
        figsize=(10, 1 + 2.7 * n_rows),
        layout="constrained",
    )
    for ax, (title, group) in zip(axes.flat, groups, strict=True):
        draw(ax, group, x)
        ax.set(title=title, xlabel={"sigma": "noise in the scores"}.get(x, x))
    figure.supylabel(y_label)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=7)
    figure.savefig(_common.RESULTS / f"peng_wong_yu_{name}.png", dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small trial run")
    sizes, noise_size, repeats = [100, 200, 400, 1000], 400, 2
    if parser.parse_args().quick:
        sizes, noise_size, repeats = [50, 100], 100, 1
        _common.RESULTS = Path(tempfile.mkdtemp(prefix="skcrowd-"))

    largest = run(SMALL_SETS + LARGE_SETS + CROWD_SETS, sizes[-1:], [SIGMA], repeats)
    _common.write_table("peng_wong_yu_accuracy", accuracy_table(largest))
    _common.write_table("peng_wong_yu_t_test", t_test_table(largest))

    smaller = run(LARGE_SETS + CROWD_SETS, sizes[:-1], [SIGMA], repeats)
    by_size = pd.concat(
        [smaller, largest[~largest["set"].isin(SMALL_SETS)]], ignore_index=True
    )
    plot("size", by_size, "items", draw_accuracy, "accuracy")
    plot("t_test", by_size, "items", draw_p_values, "p-value of the paired t-test")

    by_noise = run(NOISE_SETS, [noise_size], SIGMAS, repeats)
    plot("noise", by_noise, "sigma", draw_accuracy, "accuracy")
    print(f"\nTables and plots are in {_common.RESULTS}")


if __name__ == "__main__":
    main()
