"""Learning from crowds with scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._calibrated import CalibratedAggregator
    from ._classifier import FractionalScoreClassifier
    from ._dawid_skene import DawidSkeneAggregator
    from ._fixed_rules import OracleMAP, WeightedMajorityVote
    from ._gp import InducingPointRegressor
    from ._majority_vote import MajorityVote
    from ._votes import Votes

__version__ = "0.1.0"

__all__ = [
    "CalibratedAggregator",
    "DawidSkeneAggregator",
    "FractionalScoreClassifier",
    "InducingPointRegressor",
    "MajorityVote",
    "OracleMAP",
    "Votes",
    "WeightedMajorityVote",
]

# Imported on first use, so that `skcrowd --help` need not wait for scikit-learn.
_MODULES = {
    "CalibratedAggregator": "._calibrated",
    "DawidSkeneAggregator": "._dawid_skene",
    "FractionalScoreClassifier": "._classifier",
    "InducingPointRegressor": "._gp",
    "MajorityVote": "._majority_vote",
    "OracleMAP": "._fixed_rules",
    "Votes": "._votes",
    "WeightedMajorityVote": "._fixed_rules",
}
_SUBPACKAGES = [
    "bounds",
    "datasets",
    "diagnostics",
    "distributed",
    "io",
    "metrics",
    "plot",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(_MODULES[name], __name__), name)
    if name in _SUBPACKAGES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
