"""``skcrowd classify``: learn from the items that have votes, and label the rest."""

from argparse import Namespace

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline

from .._classifier import FractionalScoreClassifier
from .._utils import confidence_level, counted, listed, percent, percent_up, warn
from .._votes import Votes
from ..exceptions import InputError
from ..io._features import read_features
from ..io._label_table import label_table
from ..io._write import check_outputs
from ..metrics import BoundScorer
from ._console import Console
from ._features import column_kinds, make_encoder
from ._steps import (
    Summary,
    describe_input,
    finish,
    label_items,
    make_aggregator,
    read,
    summarise_input,
)

_N_FOLDS = 5
_MIN_ITEMS = 2 * _N_FOLDS
_ASSUMPTIONS = (
    "These are estimates, not guarantees: they rest on the model of the workers, and "
    "on the other items being like those with votes."
)
_TOO_LOOSE = (
    "  A bound this high says little, and the real error may be far lower: check a "
    "random sample of the labels."
)


def run(arguments: Namespace, console: Console) -> None:
    """Read, cross-validate, fit and write."""
    check_outputs([*arguments.votes, *arguments.features], arguments.output)
    with console.step("Reading the votes and the features"):
        vote_file = read(arguments)
        features, rows = read_features(
            arguments.features,
            vote_file,
            arguments.item,
            arguments.encoding,
            arguments.ignore,
        )
    votes = vote_file.votes
    has_votes = (rows >= 0) & (votes.votes_per_item[rows] > 0)
    X, y = features[has_votes], votes[rows[has_votes]]
    _check_training_set(y, votes)
    kinds = column_kinds(X)
    aggregator = make_aggregator(arguments.aggregator)
    classifier = FractionalScoreClassifier(aggregator=aggregator, random_state=0)
    model = make_pipeline(make_encoder(X, kinds), classifier)

    scores = _cross_validate(model, X, y, arguments.delta, console)
    with console.step("Labelling the items"):
        voted = label_items(clone(aggregator).fit(votes), votes)
        predicted = _predict(model, X, y, features[~has_votes])
        labels = _in_order(voted, predicted, features.index)
    summary = summarise_input(arguments, vote_file, labels) | {
        "columns": kinds,
        "n_trained": len(X),
        "n_predicted": int(np.sum(~has_votes)),
        "cross_validation": scores,
    }
    finish(arguments, console, [labels], summary, _describe(summary))


def _check_training_set(y: Votes, votes: Votes) -> None:
    if len(y) < _MIN_ITEMS:
        raise InputError(
            f"Items with both votes and features: {len(y)}, and training needs at "
            f"least {_MIN_ITEMS}. Check that the two files use the same item ids."
        )
    if n_lacking := np.count_nonzero(votes.votes_per_item) - len(y):
        warn(f"Items with votes but no features, not trained on: {n_lacking:,}.")


def _cross_validate(
    model: Pipeline, X: pd.DataFrame, y: Votes, delta: float, console: Console
) -> Summary:
    """Return the mean scores; a loop of our own shows progress and plain errors."""
    folds = KFold(_N_FOLDS, shuffle=True, random_state=0).split(X)
    scores = []
    for number, (train, test) in enumerate(folds, start=1):
        with console.step(f"Cross-validating, fold {number} of {_N_FOLDS}"):
            fitted = clone(model).fit(X.iloc[train], y[train])
            scores.append(BoundScorer(delta=delta)(fitted, X.iloc[test], y[test]))
    means = pd.DataFrame(scores).mean()
    return {
        "n_folds": _N_FOLDS,
        "agreement": float(means["agreement"]),
        "label_error_bound": float(-means["neg_label_error_bound"]),
        "error_bound": float(-means["neg_error_bound"]),
        "delta": delta,
        "certified": False,
        "assumptions": _ASSUMPTIONS,
    }


def _predict(
    model: Pipeline, X: pd.DataFrame, y: Votes, rest: pd.DataFrame
) -> pd.DataFrame | None:
    if not len(rest):
        warn("Every item in --features has votes, so the model had none to label.")
        return None
    proba = model.fit(X, y).predict_proba(rest)
    return label_table(
        rest.index.to_numpy(), model.classes_, proba, np.zeros(len(rest))
    )


def _in_order(
    voted: pd.DataFrame, predicted: pd.DataFrame | None, ids: pd.Index
) -> pd.DataFrame:
    """Join the labels, in the features' order; items without features come last."""
    source = np.where(voted["n_votes"] > 0, "votes", "prior")
    parts = [voted.assign(item=voted["item"].astype(str), source=source)]
    if predicted is not None:
        parts.append(predicted.assign(source="model"))
    labels = pd.concat(parts).drop_duplicates("item", keep="last")
    places = ids.get_indexer(labels["item"])
    return labels.iloc[
        np.argsort(np.where(places < 0, len(ids), places), kind="stable")
    ]


def _describe(summary: Summary) -> list[str]:
    scores = summary["cross_validation"]
    return [
        *describe_input(summary),
        *(
            f"{kind.capitalize()} columns: {listed(names, 5)}."
            for kind, names in summary["columns"].items()
            if names and kind != "unused"
        ),
        f"Trained on {counted(summary['n_trained'], 'item')}, and labelled "
        f"{summary['n_predicted']:,} more from their features.",
        f"Agreement with held-out votes: {percent(scores['agreement'])} "
        f"(mean of {scores['n_folds']} folds).",
        f"Error, with {confidence_level(scores['delta'])} confidence: at most "
        f"{percent_up(scores['label_error_bound'])} for labels from votes, and "
        f"{percent_up(scores['error_bound'])} for the model's.",
        f"  {scores['assumptions']}",
        *[_TOO_LOOSE] * (scores["error_bound"] > 0.5),
    ]
