"""Decide the kind of judgement, and the model that goes with it."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from sklearn.base import clone

from .._utils import arg, warn
from ..aggregation import (
    RatingAggregator,
)
from ..aggregation._median import MedianScore
from ..aggregation._rating import is_rating_model
from ..aggregation._scale import rating_scale
from ..exceptions import InputError
from ..io import ComparisonFile, MarkFile, VoteFile
from ..io._multi_select import MultiSelectFile, join_options
from ..io._reading import asks_for_several, given_options
from ._aggregators import AGGREGATORS
from ._base import Kind
from ._classes import Classes, OrderedClasses
from ._comparisons import PairwiseComparisons
from ._multi_select import MultiSelect
from ._options import Options, refuse_options
from ._ratings import Grades, Scores
from ._regions import Boxes, Spans
from ._text import Text
from ._votes import VoteKind

# By the names that the option `kind` takes.
KINDS: dict[str, type[Kind]] = {
    kind.name: kind
    for kind in (Classes, Grades, Scores, PairwiseComparisons, Spans, Boxes, Text)
}
# The kind of a sample that is drawn from items with no votes at all.
FEATURES_ALONE = Classes(None)


def are_numbers(options: Options) -> bool:
    """Tell whether the user says that the labels are numbers on a scale."""
    return (
        options.numeric
        or options.kind in ("grades", "scores")
        or options.aggregator == "rating"
        or isinstance(options.aggregator, RatingAggregator)
    )


def may_be_scores(options: Options) -> bool:
    """Tell whether the options leave it to the votes if numbers are classes."""
    # A saved model has its kind, and most aggregators are for classes alone.
    is_open = options.aggregator is None or options.aggregator == "majority"
    is_open &= options.kind is None and options.model is None and options.order is None
    return is_open and not are_numbers(options)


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
    if (are_numbers(options) or file.inferred_scale) and options.features is None:
        if name == "majority" and not file.votes.ordered and options.kind != "grades":
            return MedianScore()
        name = name or "rating"
    return AGGREGATORS[name or ("majority" if file.anonymous else "calibrated")]()


def _vote_kind(
    options: Options, file: VoteFile, saved: Any
) -> tuple[type[VoteKind], Any]:
    """Return the kind of some votes, and its aggregator: a saved one, if given."""
    aggregator = _chosen_aggregator(options, file) if saved is None else saved
    if isinstance(file, MultiSelectFile):
        return MultiSelect, aggregator
    if is_rating_model(aggregator):
        scale = aggregator.scale_
    elif isinstance(aggregator, RatingAggregator):
        scale = aggregator.scale
        if scale == "auto":
            is_named = options.kind in ("grades", "scores")
            scale = str(options.kind) if is_named else rating_scale(file.votes)
            aggregator = clone(aggregator).set_params(scale=scale)
    elif (are_numbers(options) or file.inferred_scale) and not file.votes.ordered:
        if file.inferred_scale and rating_scale(file.votes) == "scores":
            raise InputError(
                "The votes look like scores, and a classifier needs classes or grades. "
                f"If they are codes, pass {arg('kind', 'classes')}."
            )
        if options.features is None and saved is None:
            warn(
                f"This {arg('aggregator')} takes each number for a class of its own. "
                "Leave it out, to count near misses."
            )
        return OrderedClasses, aggregator
    else:
        has_order = file.votes.ordered and options.kind != "classes"
        return OrderedClasses if has_order else Classes, aggregator
    if options.features is None:
        return Scores if scale == "scores" else Grades, aggregator
    if scale == "scores":
        raise InputError(
            "The votes are scores, and a classifier needs classes or grades."
        )
    return OrderedClasses, aggregator


def _own_options(kind: type[Kind]) -> set[str]:
    return {field.name for field in fields(kind)}


def kind_of(options: Options, file: Any, saved: Any = None, humans: Any = None) -> Kind:
    """Return the kind of what was read, given any saved aggregator and people."""
    values = vars(options) | {"humans": humans}
    kind: type[Kind]
    if isinstance(file, ComparisonFile):
        kind = PairwiseComparisons
    elif isinstance(file, MarkFile):
        kind = KINDS[file.kind]
    else:
        kind, values["aggregator"] = _vote_kind(options, file, saved)
    if options.kind not in (None, kind.name):
        raise InputError(
            f"{arg('kind')} is {options.kind}, but the model and the other options are "
            f"for {kind.name}. Leave it out, or else {arg('aggregator')}, "
            f"{arg('numeric')} and {arg('model')}."
        )
    own = _own_options(kind)
    others = set().union(*map(_own_options, KINDS.values())) - own
    refuse_options(options, others, kind.name)
    return kind(**{name: values[name] for name in own})


def with_whole_sets(options: Options, files: Mapping[str, Any]) -> Mapping[str, Any]:
    """Make one question of a multi-select, unless the options treat each by itself."""
    by_option = {"option", "kind", "group", "humans", "model", "features", "scheduler"}
    if asks_for_several(options) or by_option & given_options(options).keys():
        return files
    return join_options(files)
