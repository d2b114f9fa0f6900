"""LLM judges against people: the published figures, and the time beside a fit."""

import numpy as np
import pandas as pd
from _common import DATA, best_time, write_table

from skcrowd import CalibratedAggregator, Votes
from skcrowd.aggregation import RatingAggregator
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import compare_judges

JUDGES = [
    "gemini_flash",
    "gemini_pro",
    "gpt-4o",
    "llama-31",
    "gpt-4o-mini",
    "mistral-v03",
]
# Calderon, Reichart and Dror (2025): epsilon, the winning rates and the advantages.
PUBLISHED = {
    "wax": (0.1, [0.38, 0.5, 0.5, 0, 0, 0], [0.69, 0.74, 0.73, 0.57, 0.59, 0.5]),
    "mtbench": (0.2, [0] * 6, [0.72, 0.76, 0.77, 0.69, 0.74, 0.68]),
    "framing": (0.15, [1, 1, 1, 0.5, 1, 0.25], [0.83, 0.91, 0.92, 0.8, 0.87, 0.8]),
    "cebab_stars": (
        0.1,
        [0.6, 0.8, 0.9, 0.6, 0.9, 0.5],
        [0.82, 0.87, 0.9, 0.85, 0.89, 0.83],
    ),
}


def on_panel(name: str) -> dict:
    judges, humans = (
        Votes.from_long(pd.read_csv(DATA / "panels" / name / f"{side}.csv"))
        for side in ("judges", "humans")
    )
    (epsilon, *published), are_grades = PUBLISHED[name], name == "cebab_stars"
    aggregator = RatingAggregator() if are_grades else CalibratedAggregator()
    table = compare_judges(
        judges,
        humans,
        epsilon=epsilon,
        metric="neg_rmse" if are_grades else "accuracy",
        consensus=aggregator.fit(judges).predict(judges),
    )
    single = table.loc[JUDGES]
    found = single[["winning_rate", "advantage"]].round(2).to_numpy().T
    best = single.advantage.idxmax()
    return {
        "set": name,
        "epsilon": epsilon,
        "as published": f"{np.isclose(found, published).all(axis=0).sum()} of 6",
        "can stand in": single.replaces.sum(),
        "best judge": best,
        "its agreement": single.agreement[best],
        "consensus": table.agreement["consensus"],
        "people": single.human_agreement[best],
    }


def speed(n_judges: int) -> dict:
    """Time a million judge votes against 10,000 by people, four an item."""
    truth = np.random.default_rng(0).integers(3, size=1_000_000 // n_judges)
    judges = make_crowd(truth, n_judges, random_state=0)
    humans = make_crowd(truth[:2500], 20, votes_per_item=4, random_state=1)
    fit = best_time(lambda: CalibratedAggregator().fit(judges).predict(judges), 1)
    test = best_time(lambda: compare_judges(judges, humans))
    return {
        "judges": n_judges,
        "aggregate (s)": fit,
        "compare (s)": test,
        "ratio": test / fit,
    }


if __name__ == "__main__":
    write_table("judges_panels", pd.DataFrame(map(on_panel, PUBLISHED)), digits=2)
    write_table("judges_speed", pd.DataFrame(map(speed, [5, 20, 400])), digits=2)
