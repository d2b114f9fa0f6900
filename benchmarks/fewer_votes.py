"""Is the plot of error against votes true? Compare it with the gold on real votes."""

import warnings

import numpy as np
import pandas as pd
from _common import DATA, write_table
from _crowds import load
from matplotlib.figure import Figure

from skcrowd import CalibratedAggregator, DawidSkeneAggregator, MajorityVote, Votes
from skcrowd.plot import ErrorBoundDisplay
from skcrowd.plot._bound import _thinned

AGGREGATORS = {
    "default": CalibratedAggregator,
    "Dawid-Skene": DawidSkeneAggregator,
    "majority": MajorityVote,
}
MAX_ITEMS, N_DRAWS = 2000, 5


def curves(aggregator: type, votes: Votes, gold: np.ndarray) -> np.ndarray:
    """Return the true and the drawn error, each less its value with all the votes."""
    fitted, random = aggregator().fit(votes), np.random.RandomState(0)
    rows = np.sort(random.permutation(np.flatnonzero(~np.isnan(gold)))[:MAX_ITEMS])
    votes, gold = votes[rows], gold[rows]
    errors = [
        [np.mean(fitted.predict(part) != gold) for part in _thinned(votes, random)]
        for _ in range(N_DRAWS)
    ]
    display = ErrorBoundDisplay.from_estimator(
        fitted, votes, random_state=0, ax=Figure().subplots()
    )
    both = np.array([np.mean(errors, axis=0), display.estimate])
    return both - both[:, -1:]


def compare(name: str) -> dict[str, object]:
    votes, gold = load(name)
    row: dict[str, object] = {"set": name}
    for title, aggregator in AGGREGATORS.items():
        true, drawn = curves(aggregator, votes, gold)
        if title == "default":
            row |= {"true cost of one vote": true[0], "drawn": drawn[0]}
        row[f"mean gap, {title}"] = np.abs(drawn - true)[:-1].mean()
    return row


def main() -> None:
    warnings.simplefilter("ignore")
    names = sorted(path.parent.name for path in DATA.glob("votes/*/truth.csv"))
    write_table("fewer_votes", pd.DataFrame(map(compare, names)))


if __name__ == "__main__":
    main()
