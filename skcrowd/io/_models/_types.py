"""The types that a model file may name, and how it may use them."""

import inspect
import json
from collections import defaultdict
from importlib import import_module
from typing import Any
from zipfile import ZipFile

import numpy as np

from ._estimators import is_listed

TREE = "sklearn.tree._tree.Tree"
PREDICTOR = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
NEIGHBOR_TREES = (
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neighbors._ball_tree.BallTree",
)
SCORERS = ("sklearn.metrics._scorer._Scorer", "sklearn.metrics._scorer._CurveScorer")
REQUESTS = (
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
)
CHECK_ARRAY = "sklearn.utils.validation.check_array"

# The lists add to the types of Python, NumPy and SciPy that skops trusts.
_CLASS_MODULES = (
    "skcrowd.aggregation.",
    "skcrowd.ranking.",
    "skcrowd._em.",
    "skcrowd._votes.",
    "skcrowd._gp.",
    "skcrowd._classifier.",
    "sklearn._loss._loss.",
    "sklearn._loss.link.",
    "sklearn._loss.loss.",
    "sklearn.calibration._",
    "sklearn.gaussian_process.kernels.",
    "sklearn.model_selection._split.",
    "sklearn.neural_network._stochastic_optimizers.",
)
_CLASSES = {
    *(TREE, PREDICTOR, *NEIGHBOR_TREES),  # only because `check_indices` follows
    *REQUESTS,
    *SCORERS,
    "_loss.CyHalfMultinomialLoss",
    "builtins.range",
    "builtins.slice",
    "functools.partial",
    "numpy.dtype",
    "skcrowd.io._models._hashing.HashedOneHotEncoder",
    "skcrowd.io._models._hashing.HashedVocabulary",
    "skcrowd.metrics._scorer.BoundScorer",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.metrics._scorer._MultimetricScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.multiclass._ConstantPredictor",
    "sklearn.utils._bunch.Bunch",
    *(
        f"scipy.sparse._{layout}.{layout}_{kind}"
        for layout in ("csr", "csc")
        for kind in ("array", "matrix")
    ),
    # Other metrics hold arrays that compiled code reads unchecked.
    *(
        f"sklearn.metrics._dist_metrics.{name}Distance64"
        for name in ("Euclidean", "Manhattan", "Chebyshev", "Minkowski")
    ),
}
# Their public functions turn arrays into scores.
_FUNCTION_MODULES = (
    "skcrowd.metrics._scorer.",
    "sklearn.feature_selection._mutual_info.",
    "sklearn.feature_selection._univariate_selection.",
    "sklearn.metrics._classification.",
    "sklearn.metrics._ranking.",
    "sklearn.metrics._regression.",
)


def _defined(name: str) -> object:
    """Return what a module defines under this name; None if it only imports it."""
    module, _, attribute = name.rpartition(".")
    try:
        found = getattr(import_module(module), attribute, None)
    except ImportError:
        return None
    return found if getattr(found, "__module__", None) == module else None


def _is_safe_function(name: str) -> bool:
    return name == CHECK_ARRAY or (
        name.startswith(_FUNCTION_MODULES)
        and not name.rpartition(".")[2].startswith("_")
        and inspect.isfunction(_defined(name))
    )


def is_safe(name: str) -> bool:
    """Tell whether a name is one of those that fitted models are made of."""
    if name.startswith(_CLASS_MODULES):
        return isinstance(_defined(name), type)
    return name in _CLASSES or is_listed(name) or _is_safe_function(name)


def type_name(value: object) -> str:
    """Return the full name of a value's type."""
    return f"{type(value).__module__}.{type(value).__name__}"


class DamageError(Exception):
    """A model file holds what no fit would have made."""


def require(condition: Any, problem: str) -> None:
    """Refuse the file unless the condition holds throughout."""
    if not np.all(condition):
        raise DamageError(problem)


def _name(node: dict[str, Any]) -> str:
    return f"{node['__module__']}.{node['__class__']}"


def check_calls(archive: ZipFile) -> set[str]:
    """Check the calls that skops would make in loading, since it trusts by name alone.

    A function may be named but not called: a scorer would run trees that are not yet
    checked. Return the names that need the user's trust, whatever skops holds.
    """
    needed: set[str] = set()
    by_id: dict[object, list[dict[str, Any]]] = defaultdict(list)

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if isinstance(node.get("__loader__"), str):
            by_id[node.get("__id__")].append(node)
        return node

    def only(node: dict[str, Any]) -> dict[str, Any]:
        # Of the nodes that share an id, skops builds the first that it meets.
        twins = by_id[node["__id__"]]
        if len(twins) > 1:
            require([twin == node for twin in twins], "two objects share an id")
            del twins[1:]
        require(twins[0] == node, "two objects share an id")
        return node

    json.loads(archive.read("schema.json"), object_hook=note)
    for node in [node for nodes in by_id.values() for node in nodes]:
        name, loader = _name(node), node["__loader__"]
        if name.startswith("sklearn.") and not is_safe(name):
            needed.add(name)  # skops trusts every estimator, checked or not
        if loader == "TreeNode":
            # The constructor reads `n_outputs` entries of `n_classes`.
            arguments = only(node["__reduce__"]["args"])["content"]
            _, n_classes, n_outputs = map(only, arguments)
            shape = np.load(archive.open(n_classes["file"])).shape
            require(
                shape == (int(n_outputs["content"]),), "a tree miscounts its outputs"
            )
        elif loader == "PartialNode":
            function = _name(only(node["content"]["func"]))
            if function != CHECK_ARRAY:  # which histogram boosting binds
                needed.add("functools.partial")
        elif name in (TREE, "functools.partial") or _is_safe_function(name):
            require(loader == "FunctionNode", f"it would call {name} in loading")
    return needed
