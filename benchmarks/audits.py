"""What a random sample of gold buys on real votes, over many draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from _common import write_table
from _crowds import load
from _gold_sets import NAMES, draw
from ppi_py import ppi_mean_ci
from scipy import stats

from skcrowd import CalibratedAggregator
from skcrowd.audit import certify, share_interval, triage

N_GOLD, N_GOLD_FOR_TRIAGE, MAX_ERROR = 100, 200, 0.05
N_DRAWS = 500
RARE_SHARE, N_RARE_ITEMS = 0.01, 5000
# Each certificate takes two fits, so these sets are small and the draws fewer.
CERTIFIED_SETS = ["ducks", "llmbar", "rte", "dog", "face"]
N_CERTIFICATES = 20


@dataclass(frozen=True)
class Scored:
    """The items of a set that have gold, scored by a fit that saw none."""

    name: str
    proba: np.ndarray
    is_class: np.ndarray  # (items, classes)

    @property
    def is_right(self) -> np.ndarray:
        return self.is_class[np.arange(len(self.proba)), self.proba.argmax(axis=1)]


def score(name: str) -> Scored:
    votes, gold = load(name)
    known = ~np.isnan(gold)
    proba = CalibratedAggregator().fit(votes).predict_proba(votes)
    return Scored(name, proba[known], gold[known, None] == votes.classes)


def certificates(name: str) -> dict:
    (votes, gold), rng, runs = load(name), np.random.default_rng(0), []
    without_gold = CalibratedAggregator().fit(votes).predict(votes)
    for seed in range(N_CERTIFICATES):
        drawn = draw(len(gold), N_GOLD, rng)
        sample = np.where(drawn, gold, np.nan)
        result = certify(CalibratedAggregator(), votes, sample, random_state=seed)
        wrong = result.labels != gold
        runs.append(
            {
                "other items, before": np.mean((without_gold != gold)[~drawn]),
                "other items, after": wrong[~drawn].mean(),
                "all items, after": wrong.mean(),
                "mean bound": result.error.upper,
                "holds": wrong.mean() <= result.error.upper,
            }
        )
    means = pd.DataFrame(runs).mean()
    return {"set": name, **means, "holds": f"{means['holds']:.0%}"}


def one_class(data: Scored) -> tuple[np.ndarray, np.ndarray]:
    """Return scores and truth for the second of two classes, or else the commonest."""
    sizes = data.is_class.sum(axis=0)
    column = 1 if len(sizes) == 2 else sizes.argmax()
    return data.proba[:, column], data.is_class[:, column].astype(float)


def made_rare(data: Scored) -> tuple[np.ndarray, np.ndarray]:
    """Resample the items, so that the class is rare."""
    (scores, truth), rng = one_class(data), np.random.default_rng(0)
    n_in = round(RARE_SHARE * N_RARE_ITEMS)
    rows = np.r_[
        rng.choice(np.flatnonzero(truth), n_in),
        rng.choice(np.flatnonzero(1 - truth), N_RARE_ITEMS - n_in),
    ]
    return scores[rows], truth[rows]


def shares(scores: np.ndarray, truth: np.ndarray) -> list[dict]:
    rng, limits = np.random.default_rng(0), {}
    for _ in range(N_DRAWS):
        drawn = draw(len(truth), N_GOLD, rng)
        ours = share_interval(scores, np.where(drawn, truth, np.nan))
        ppi = ppi_mean_ci(truth[drawn], scores[drawn], scores[~drawn], alpha=0.05)
        n_in = truth[drawn].sum()
        alone = stats.beta.ppf(
            [0.025, 0.975], [n_in, n_in + 1], [N_GOLD - n_in + 1, N_GOLD - n_in]
        )
        alone = np.where(np.isnan(alone), [0, 1], alone)
        limits.setdefault("share_interval", []).append((ours.lower, ours.upper))
        limits.setdefault("ppi-python", []).append(np.ravel(ppi))
        limits.setdefault("gold alone", []).append(alone)
    reference = np.diff(limits["gold alone"]).mean()
    rows = []
    for method, pairs in limits.items():
        lower, upper = np.transpose(pairs)
        coverage = np.mean((lower <= truth.mean()) & (truth.mean() <= upper))
        width = np.mean(upper - lower) / reference
        rows.append({"method": method, "coverage": coverage, "width": width})
    return rows


def triages(data: Scored) -> dict:
    rng, runs = np.random.default_rng(0), []
    confidence, is_right = data.proba.max(axis=1), data.is_right
    for _ in range(N_DRAWS // 2):
        drawn = draw(len(is_right), N_GOLD_FOR_TRIAGE, rng)
        correct = np.where(drawn, is_right, np.nan)
        review = triage(confidence, correct, max_error=MAX_ERROR).review
        left = np.mean(~is_right & ~drawn & ~review)
        runs.append([review.mean(), left, left <= MAX_ERROR])
    sent, left, holds = np.mean(runs, axis=0)
    return {
        "set": data.name,
        "error before": 1 - is_right.mean(),
        "sent to review": sent,
        "error after": left,
        "holds": holds,
    }


def share_table(sets: list[Scored]) -> pd.DataFrame:
    runs = pd.DataFrame(
        {"share": name, **row}
        for name, prepare in [("as it is", one_class), ("1%", made_rare)]
        for data in sets
        if len(data.proba) >= 2 * N_GOLD
        for row in shares(*prepare(data))
    )
    columns = {
        "sets": ("coverage", "size"),
        "mean coverage": ("coverage", "mean"),
        "lowest coverage": ("coverage", "min"),
        "relative width": ("width", "mean"),
    }
    return runs.groupby(["share", "method"], sort=False).agg(**columns).reset_index()


def triage_table(sets: list[Scored]) -> pd.DataFrame:
    large = [data for data in sets if len(data.proba) >= 2 * N_GOLD_FOR_TRIAGE]
    runs = pd.DataFrame(map(triages, large)).set_index("set")
    table = runs.loc[["senti_1k", "rte", "cifar10n", "ZC_all", "civilcomments_llm"]]
    table.loc[f"mean of {len(runs)} sets"] = runs.mean()
    return table.reset_index()


if __name__ == "__main__":
    write_table("audit_certify", pd.DataFrame(map(certificates, CERTIFIED_SETS)))
    sets = [score(name) for name in NAMES]
    write_table("audit_shares", share_table(sets))
    write_table("audit_triage", triage_table(sets))
