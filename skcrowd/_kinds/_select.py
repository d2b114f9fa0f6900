"""Decide the kind of judgement, and the model that goes with it."""

from typing import Any

from sklearn.base import clone

from .._utils import arg, warn
from .._votes import Votes
from ..aggregation import (
    CalibratedAggregator,
    DawidSkeneAggregator,
    GLADAggregator,
    MACEAggregator,
    MajorityVote,
    RatingAggregator,
)
from ..aggregation._median import MedianScore
from ..aggregation._rating import is_rating_model
from ..aggregation._scale import rating_scale
from ..exceptions import InputError
from ..io import VoteFile
from ._base import StructuredKind
from ._classes import Classes, OrderedClasses
from ._comparisons import PairwiseComparisons
from ._labelling import VoteKind
from ._marks import mark_kinds
from ._options import Options, given_options
from ._ratings import Grades, Scores

AGGREGATORS = {
    "calibrated": CalibratedAggregator,
    "dawid-skene": DawidSkeneAggregator,
    "majority": MajorityVote,
    "rating": RatingAggregator,
    "glad": GLADAggregator,
    "mace": MACEAggregator,
}
STRUCTURED_KINDS: list[StructuredKind] = [
    PairwiseComparisons(),
    *mark_kinds(AGGREGATORS),
]
KINDS = [Classes.name, Grades.name, Scores.name, *(k.name for k in STRUCTURED_KINDS)]


def structured_kind(options: Options, votes_failed: bool) -> StructuredKind | None:
    """Return the kind that was named or that the source holds, unless it is votes."""
    if isinstance(options.source, Votes):
        return None
    for kind in STRUCTURED_KINDS:
        is_named = options.kind == kind.name
        if is_named or (not options.kind and kind.recognises(options, votes_failed)):
            if extra := [n for n in given_options(options) if n not in kind.options]:
                raise InputError(
                    f"{arg(extra[0])} does not work with {kind.name}. Leave it out or, "
                    f"if these are votes for classes, pass {arg('kind', 'classes')}."
                )
            return kind
    return None


def aggregator_name(aggregator: object) -> str:
    """Return what the option `aggregator` calls an estimator."""
    names: dict[type, str] = {kind: name for name, kind in AGGREGATORS.items()}
    names[MedianScore] = "median"
    return names.get(type(aggregator), type(aggregator).__name__)


def are_numbers(options: Options) -> bool:
    """Tell whether the user says that the labels are numbers on a scale."""
    return (
        options.numeric
        or options.kind in ("grades", "scores")
        or options.aggregator == "rating"
        or isinstance(options.aggregator, RatingAggregator)
    )


def _chosen_aggregator(options: Options, file: VoteFile) -> Any:
    name = options.aggregator
    if not (name is None or isinstance(name, str)):
        return name
    if file.anonymous and name not in (None, "majority", "rating"):
        raise InputError(
            f"The votes name no workers, so {arg('aggregator', name)} has none to "
            "weigh. Leave it out, to go by the vote shares."
        )
    # A classifier needs classes, and words in an order have no median between them.
    if are_numbers(options) and options.features is None:
        if name == "majority" and not file.votes.ordered and options.kind != "grades":
            return MedianScore()
        name = name or "rating"
    return AGGREGATORS[name or ("majority" if file.anonymous else "calibrated")]()


def _decide(options: Options, file: VoteFile, saved: Any) -> VoteKind:
    aggregator = _chosen_aggregator(options, file) if saved is None else saved
    if is_rating_model(aggregator):
        scale = aggregator.scale_
    elif isinstance(aggregator, RatingAggregator):
        scale = aggregator.scale
        if scale == "auto":
            is_named = options.kind in ("grades", "scores")
            scale = str(options.kind) if is_named else rating_scale(file.votes)
            aggregator = clone(aggregator).set_params(scale=scale)
    elif are_numbers(options) and not file.votes.ordered:
        if options.features is None and saved is None:
            warn(
                f"This {arg('aggregator')} takes each number for a class of its own. "
                "Leave it out, to count near misses."
            )
        return OrderedClasses(aggregator)
    else:
        has_order = file.votes.ordered and options.kind != "classes"
        return (OrderedClasses if has_order else Classes)(aggregator)
    if options.features is None:
        return (Scores if scale == "scores" else Grades)(aggregator)
    if scale == "scores":
        raise InputError(
            "The votes are scores, and a classifier needs classes or grades."
        )
    return OrderedClasses(aggregator)


def vote_kind(options: Options, file: VoteFile, saved: Any = None) -> VoteKind:
    """Return the kind of a question's votes; a saved aggregator has decided it."""
    kind = _decide(options, file, saved)
    if options.kind not in (None, kind.name):
        raise InputError(
            f"{arg('kind')} is {options.kind}, but the model and the other options are "
            f"for {kind.name}. Leave it out, or else {arg('aggregator')}, "
            f"{arg('numeric')} and {arg('model')}."
        )
    kind.check_options(options)
    return kind
