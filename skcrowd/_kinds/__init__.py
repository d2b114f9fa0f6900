"""The kinds of judgement, a file for each, and the sections that describe them."""

from ._base import Kind, Outcome, Progress, Sheet, StructuredKind
from ._classes import Classes, OrderedClasses
from ._labelling import Labelling, Question, Totals, VoteKind, is_checked, only_classes
from ._options import (
    Answers,
    Names,
    Options,
    Source,
    as_list,
    asks_for_several,
    file_names,
    given_options,
    input_paths,
    refuse_options,
    source_paths,
)
from ._ratings import Grades, Scores
from ._review import ReviewPlan
from ._sections import (
    FLAGS,
    Classifier,
    CrossValidation,
    Input,
    Items,
    SinceSaved,
    Workers,
    WorkerTable,
)
from ._select import (
    AGGREGATORS,
    KINDS,
    STRUCTURED_KINDS,
    aggregator_name,
    are_numbers,
    structured_kind,
    vote_kind,
)

__all__ = [
    "AGGREGATORS",
    "FLAGS",
    "KINDS",
    "STRUCTURED_KINDS",
    "Answers",
    "Classes",
    "Classifier",
    "CrossValidation",
    "Grades",
    "Input",
    "Items",
    "Kind",
    "Labelling",
    "Names",
    "Options",
    "OrderedClasses",
    "Outcome",
    "Progress",
    "Question",
    "ReviewPlan",
    "Scores",
    "Sheet",
    "SinceSaved",
    "Source",
    "StructuredKind",
    "Totals",
    "VoteKind",
    "WorkerTable",
    "Workers",
    "aggregator_name",
    "are_numbers",
    "as_list",
    "asks_for_several",
    "file_names",
    "given_options",
    "input_paths",
    "is_checked",
    "only_classes",
    "refuse_options",
    "source_paths",
    "structured_kind",
    "vote_kind",
]
