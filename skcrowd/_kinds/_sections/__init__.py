"""The sections that describe votes and their labels."""

from ._agreement import Agreement
from ._audit import Audit, Estimate
from ._classifier import Classifier, CrossValidation
from ._counts import ClassCounts
from ._input import Input, SinceSaved
from ._items import Items
from ._judges import Judges
from ._plots import LabelPlots
from ._ratings import Ratings
from ._review import Review
from ._shares import Groups, Quantity, class_quantities
from ._verdict import (
    Delivered,
    Guess,
    guess_from_votes,
    sampling_advice,
    verdict_on_labels,
)
from ._workers import FLAGS, Workers, WorkerTable

__all__ = [
    "FLAGS",
    "Agreement",
    "Audit",
    "ClassCounts",
    "Classifier",
    "CrossValidation",
    "Delivered",
    "Estimate",
    "Groups",
    "Guess",
    "Input",
    "Items",
    "Judges",
    "LabelPlots",
    "Quantity",
    "Ratings",
    "Review",
    "SinceSaved",
    "WorkerTable",
    "Workers",
    "class_quantities",
    "guess_from_votes",
    "sampling_advice",
    "verdict_on_labels",
]
