"""One question's fit, labels and workers, with their summary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._votes import Votes, encode_gold
from ..aggregation import Aggregator, WorkerModel, pin_gold, worker_model_of
from ._summary import Summary


def only_classes(answers: NDArray, classes: NDArray) -> NDArray:
    """Put None in place of the answers that are not among the classes."""
    is_class = pd.Series(answers, dtype=object).isin(classes.tolist())
    return np.where(is_class, answers, np.array(None))


def is_checked(labels: pd.DataFrame) -> NDArray:
    """Mark the rows of a table of labels whose label was given, and not inferred."""
    return labels["source"].isin(["gold", "known"]).to_numpy()


@dataclass(frozen=True)
class Workers:
    """The table of workers, and the fit, votes and answers that it was made from."""

    table: pd.DataFrame
    aggregator: Aggregator
    votes: Votes
    gold: NDArray | None

    def model(self) -> WorkerModel:
        """Tally confusion matrices against the truth that the table went by."""
        model = worker_model_of(self.aggregator, self.votes)
        votes, gold = model.votes, self.gold
        if gold is not None:  # a gold rating may lie between the grades
            gold = only_classes(gold, votes.classes)
        codes = encode_gold(gold, len(votes), votes.classes, np.nan)
        proba = pin_gold(model.proba.copy(), codes)
        if (
            codes is not None
            and (codes >= 0).any()
            and (self.table["basis"] == "gold").all()
        ):
            return WorkerModel(votes[codes >= 0], proba[codes >= 0])
        return WorkerModel(votes, proba)


@dataclass(frozen=True)
class Findings:
    """`gold`, `labels` and `kept`, the items' own columns, follow the votes' rows."""

    aggregator: Aggregator
    votes: Votes
    gold: NDArray | None  # only what the aggregator did not see
    labels: pd.DataFrame
    kept: pd.DataFrame
    workers: Workers | None  # None for anonymous votes
    summary: Summary

    def least_sure(self) -> NDArray:
        """Return the rows, from the most doubtful label to the surest."""
        table = self.labels
        doubt = table["rating_sd"] if "rating_sd" in table else -table["confidence"]
        return np.argsort(-doubt.to_numpy(), kind="stable")
