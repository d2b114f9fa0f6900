"""Fit an aggregator, and make the table of labels."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ... import aggregation
from ..._utils import arg, warn
from ..._votes import Votes
from ...aggregation import Aggregator, BaseAggregator, gives_scores, is_rating_model
from ...exceptions import InputError
from ...io import VoteFile, label_table
from .._flags import AGGREGATORS
from ._questions import usable


def make_aggregator(name: str | None, file: VoteFile | None = None) -> BaseAggregator:
    """Return the aggregator that ``--aggregator`` names, or the one that suits."""
    if file is not None and file.anonymous:
        if name not in (None, "majority", "rating"):
            raise InputError(
                f"The votes name no workers, so {arg('aggregator', name)} has none to "
                "weigh. Leave it out, to go by the vote shares."
            )
        name = name or "majority"
    return getattr(aggregation, AGGREGATORS[name or "calibrated"])()


def name_of(aggregator: object) -> str:
    """Return what ``--aggregator`` calls an aggregator."""
    names = {kind: name for name, kind in AGGREGATORS.items()}
    return names.get(type(aggregator).__name__, type(aggregator).__name__)


def fit(aggregator: BaseAggregator, votes: Votes, answers: NDArray) -> BaseAggregator:
    """Fit a clone on the votes, and on those answers that it can take."""
    if votes.votes_per_item.max() < 2:
        warn(
            "No item has two votes, so the workers cannot be judged. "
            f"Check that {arg('item')} is the right column."
        )
    gold = usable(answers, votes.classes, hasattr(aggregator, "predict_score"))
    return aggregation.fit_aggregator(aggregator, votes, gold)


def label_items(aggregator: Aggregator, votes: Votes) -> pd.DataFrame:
    """Return each item's label, with its scores and its source."""
    n_votes = votes.votes_per_item
    if gives_scores(aggregator):
        table = pd.DataFrame({"item": votes.item_ids, "label": 0.0, "n_votes": n_votes})
    else:
        proba = aggregator.predict_proba(votes)
        table = label_table(votes.item_ids, aggregator.classes_, proba, n_votes)
    if is_rating_model(aggregator):
        table["label"] = aggregator.predict(votes)
        table["rating"], table["rating_sd"] = aggregator.predict_score(votes, True)
        if gives_scores(aggregator):
            table["label"] = table["label"].round(6)
        else:  # the nearest grade need not be the likeliest
            chosen = pd.Index(aggregator.classes_).get_indexer(table["label"])
            table["confidence"] = proba[np.arange(len(proba)), chosen]
    table["source"] = pd.Categorical.from_codes(n_votes.clip(max=1), ["prior", "votes"])
    return table


def with_answers(
    table: pd.DataFrame, answers: NDArray, source: str, aggregator: Aggregator
) -> pd.DataFrame:
    """Replace the labels of the items whose answer is known, and make them certain."""
    given = pd.notna(answers)
    if not given.any():
        return table
    labels = np.where(given, answers, table["label"].to_numpy(object))
    labels = pd.Series(labels, table.index).infer_objects()
    if table["label"].dtype.kind == "i" and labels.dtype.kind == "f":
        labels = labels.astype(int) if (labels % 1 == 0).all() else labels
    table = table.assign(
        label=labels,
        source=np.where(given, source, table["source"].to_numpy(object)),
    )
    if not gives_scores(aggregator):
        table.loc[given, "confidence"], table.loc[given, "tie"] = 1.0, False
        for label in aggregator.classes_.tolist():
            table.loc[given, f"score_{label}"] = (answers[given] == label).astype(float)
    if is_rating_model(aggregator) and "rating" in table:  # a classifier gives none
        values = rating_values(aggregator, answers[given])
        table.loc[given, "rating"], table.loc[given, "rating_sd"] = values, 0.0
    return table


def rating_values(aggregator: aggregation.RatingAggregator, labels: NDArray) -> NDArray:
    """Return grades or scores as numbers, and NaN for anything else."""
    ratings = usable(labels, aggregator.classes_, are_ratings=True)
    return aggregation.gold_values(aggregator, ratings, len(labels))
