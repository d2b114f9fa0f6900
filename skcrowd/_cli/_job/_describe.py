"""The part of a summary that the votes and the labels tell by themselves."""

import math
import warnings
from argparse import Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import UndefinedMetricWarning

from ... import __version__
from ..._report import Agreement, Bound, ClassCount, Label, Range, Summary
from ..._utils import top_classes
from ..._votes import Votes, with_columns
from ...aggregation import Aggregator, gives_scores, is_rating_model
from ...bounds import ErrorBound
from ...diagnostics import suggest_order
from ...metrics import krippendorff_alpha
from ._labels import name_of
from ._questions import Question


def file_names(paths: Iterable[Path]) -> list[str]:
    """Return the files' names, as text that can be printed."""
    return [path.name.encode(errors="replace").decode() for path in paths]


def as_bound(bound: ErrorBound) -> Bound:
    """Return a bound as the summary holds it."""
    return Bound(
        upper=float(bound.upper),
        estimate=float(bound.estimate),
        delta=bound.delta,
        certified=bool(bound.certified),
        assumptions=bound.assumptions,
        warnings=list(bound.warnings),
    )


def _n_unlike_majority(votes: Votes, labels: pd.Series) -> int:
    """Count the labels that another class outvotes."""
    is_top = top_classes(votes.class_counts())
    chosen = pd.Index(votes.classes).get_indexer(labels)
    return int(np.sum(~is_top[np.arange(len(votes)), chosen] | (chosen < 0)))


def _alpha(votes: Votes, level: str) -> float | None:
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        alpha = krippendorff_alpha(votes, level=level)
    return alpha if math.isfinite(alpha) else None


def _agreement(
    votes: Votes, order: np.ndarray | None, scores: bool
) -> Agreement | None:
    """Measure agreement at the level that suits the labels."""
    level = "interval" if scores else "nominal" if order is None else "ordinal"
    if order is not None:
        votes = with_columns(votes, votes.worker_ids, order)
        votes.ordered = True
    alpha = _alpha(votes, level)
    return None if alpha is None else Agreement(level, alpha)


def describe_votes(
    arguments: Namespace,
    question: Question,
    aggregator: Aggregator,
    table: pd.DataFrame,
    shares: Mapping[Label | None, Range],
) -> Summary:
    """Tell what was read and given; the table has the votes' items first."""
    file = question.file
    votes, scores, are_ratings = (
        file.votes,
        gives_scores(aggregator),
        is_rating_model(aggregator),
    )
    has_order = are_ratings or votes.ordered
    order = votes.classes if has_order else suggest_order(votes)
    agreement = _agreement(votes, order, scores)
    summary = Summary(
        version=__version__,
        files=file_names(arguments.votes),
        format=file.format,
        question=file.question,
        option=file.option,
        vote_columns=file.columns,
        n_votes=votes.n_votes,
        n_items=len(votes),
        n_workers=None if file.anonymous else votes.shape[1],
        n_items_without_votes=int(np.sum(votes.votes_per_item == 0)),
        classes=[],
        dropped=file.dropped,
        aggregator=name_of(aggregator),
        delta=arguments.delta,
        n_labels=len(table),
        n_control_items=int(np.sum(pd.notna(question.controls) & ~question.drawn)),
        n_known=int((table["source"] == "known").sum()),
        agreement=agreement,
    )
    if scores:
        return summary
    n_labelled = table["label"].value_counts()
    summary.classes = [
        ClassCount(label, n_votes, int(n_labelled.get(label, 0)), shares.get(label))
        for label, n_votes in zip(
            votes.classes.tolist(), votes.votes_per_class.tolist(), strict=True
        )
    ]
    summary.n_unlike_majority = _n_unlike_majority(votes, table["label"][: len(votes)])
    summary.n_ties = int((table["tie"] & (table["n_votes"] > 0)).sum())
    if order is None:
        summary.krippendorff_alpha = None if agreement is None else agreement.alpha
    else:
        summary.krippendorff_alpha = _alpha(votes, "nominal")
        summary.suggested_order = None if are_ratings else order.tolist()
    return summary
