"""Check the indices that scikit-learn's compiled code follows with no bounds check.

A wrong one would crash the process, or hang it, at the first prediction.
"""

import gc
from collections.abc import Iterator, Mapping
from numbers import Integral
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_array

from ._types import NEIGHBOR_TREES, PREDICTOR, SCORERS, TREE, require, type_name

_BOOSTING = (GradientBoostingClassifier, GradientBoostingRegressor)
_HISTOGRAM_BOOSTING = (HistGradientBoostingClassifier, HistGradientBoostingRegressor)
_NEIGHBORS = (KNeighborsClassifier, KNeighborsRegressor)
_RESPONSES = {"predict", "predict_proba", "predict_log_proba", "decision_function"}
_BITSET_WORDS = 8  # of 32 bits, for 256 categories


def _trees_attribute(value: object) -> str | None:
    """Name the attribute whose trees are checked together with their estimator."""
    if isinstance(value, _HISTOGRAM_BOOSTING) and "_predictors" in vars(value):
        return "_predictors"
    has_tree = type_name(getattr(value, "__dict__", {}).get("tree_")) == TREE
    return "tree_" if has_tree else None


def parts(value: object, seen: dict[int, object] | None = None) -> Iterator[Any]:
    """Yield all that a value holds and then the value, but not an estimator's trees."""
    seen = {} if seen is None else seen
    is_leaf = isinstance(value, str | int | float | type | FunctionType | ModuleType)
    if is_leaf or id(value) in seen:
        return
    seen[id(value)] = value
    if skipped := _trees_attribute(value):
        held = [part for name, part in vars(value).items() if name != skipped]
    elif isinstance(value, np.ndarray) and value.dtype.hasobject:
        held = np.asarray(value).ravel().tolist()
    else:
        held = gc.get_referents(value)
    for part in held:
        yield from parts(part, seen)
    yield value


def _within(indices: NDArray, size: int) -> bool:
    return bool(((indices >= 0) & (indices < size)).all())


def _n_features(estimator: Any) -> int:
    """Return the width to which the estimator holds `X` for its compiled code."""
    kind = type(estimator)
    require(
        isinstance(vars(estimator).get("n_features_in_"), Integral)
        and not any(callable(getattr(kind, name, None)) for name in vars(estimator)),
        "a model does not check its input",
    )
    return int(estimator.n_features_in_)


def _depth(left: NDArray, right: NDArray, is_split: NDArray) -> int:
    """Require the nodes to form one tree, rooted in the first; return its depth."""
    children = np.sort(np.r_[left[is_split], right[is_split]])
    require(
        len(is_split) and np.array_equal(children, np.arange(1, len(is_split))),
        "a tree's nodes do not form a tree",
    )
    # Every node has one parent and the root has none, so this ends.
    level, depth = np.zeros(1, dtype=np.intp), 0
    while len(level := level[is_split[level]]):
        level, depth = np.r_[left[level], right[level]], depth + 1
    return depth


def _check_decision_tree(estimator: Any) -> None:
    tree = estimator.tree_
    require(
        0 < tree.node_count == tree.capacity
        and tree.max_n_classes > 0 < tree.n_outputs,
        "a tree miscounts its nodes",
    )
    is_split = tree.children_left != -1
    depth = _depth(tree.children_left, tree.children_right, is_split)
    require(depth <= tree.max_depth <= tree.node_count, "a tree has the wrong depth")
    require(
        tree.n_features == _n_features(estimator)
        and _within(tree.feature[is_split], tree.n_features),
        "a tree splits on a feature that it lacks",
    )


def _check_boosting(model: Any) -> None:
    """It checks `X` against the first tree only, and adds to what `init_` predicts."""
    n_features, trees = _n_features(model), model.estimators_
    require(
        [
            isinstance(each, DecisionTreeRegressor)
            and _trees_attribute(each) is not None
            and each.n_features_in_ == n_features
            for each in trees.flat
        ],
        "the trees of a boosted model do not match",
    )
    probe = np.zeros((2, n_features), dtype=np.float32)
    if model.init_ == "zero":
        start = np.zeros((2, model.n_trees_per_iteration_))
    elif is_classifier(model):
        start = model.init_.predict_proba(probe)
        start = start if vars(model)["_loss"].is_multiclass else start[:, 1]
    else:
        start = model.init_.predict(probe)
    require(
        len(start) == 2 and start.size == 2 * trees.shape[1],
        "a boosted model miscounts its classes",
    )


def _encoded_width(encoder: Any) -> int:
    """Return the number of columns that histogram boosting's own encoder gives."""
    (_, ordinal, is_category), (_, numeric, is_number) = encoder.transformers_[:2]
    require(
        [type(encoder), type(ordinal), type(numeric)]
        == [ColumnTransformer, OrdinalEncoder, FunctionTransformer]
        and numeric.func.func is check_array
        and is_category.dtype == is_number.dtype == bool,
        "a boosted model has a foreign encoder",
    )
    return int(is_category.sum() + is_number.sum())


def _check_histogram_boosting(model: Any) -> None:
    state, n_features = vars(model), _n_features(model)
    is_category, encoder = state["_bin_mapper"].is_categorical_, state["_preprocessor"]
    require(
        not state.get("_in_fit")
        and is_category.shape == (n_features,)
        and (encoder is None or _encoded_width(encoder) == n_features),
        "a boosted model miscounts its features",
    )
    require(
        {len(stage) for stage in state["_predictors"]}
        == {model.n_trees_per_iteration_},
        "a boosted model miscounts its classes",
    )
    for predictor in (each for stage in state["_predictors"] for each in stage):
        require(type_name(predictor) == PREDICTOR, "a boosted model has a foreign tree")
        nodes, bitsets = predictor.nodes, predictor.raw_left_cat_bitsets
        is_split = nodes["is_leaf"] == 0
        _depth(nodes["left"], nodes["right"], is_split)
        require(
            _within(nodes["feature_idx"][is_split], n_features),
            "a tree splits on a feature that it lacks",
        )
        by_category = nodes[is_split & (nodes["is_categorical"] != 0)]
        require(
            bitsets.shape[1] == _BITSET_WORDS
            and _within(by_category["bitset_idx"], len(bitsets))
            and is_category[by_category["feature_idx"]].all(),
            "a tree splits on categories that it lacks",
        )


def _check_neighbor_tree(tree: Any) -> None:
    """Node i holds a range of `order`, which nodes 2i + 1 and 2i + 2 divide."""
    data, order, nodes, bounds, *_, metric, weights = tree.__getstate__()
    n_nodes, n_bounds = tree.__getstate__()[6], 1 + ("KD" in type_name(tree))
    start, end = nodes["idx_start"], nodes["idx_end"]
    split = np.flatnonzero(nodes["is_leaf"] == 0)
    left, right = 2 * split + 1, 2 * split + 2
    require(
        metric is not None
        and (weights is None or len(weights) == len(data))
        and np.array_equal(np.sort(order), np.arange(len(data)))
        and bounds.shape == (n_bounds, len(nodes), data.shape[1])
        and n_nodes == len(nodes) > 0
        and _within(right, n_nodes)
        and _within(np.r_[start, end, end - start], len(data) + 1)
        and np.array_equal(
            [start[left], end[left], end[right]],
            [start[split], start[right], end[split]],
        ),
        "a tree of neighbours points outside its data",
    )


def _check_neighbors(model: Any) -> None:
    """Without a tree, compiled code reads the training rows and their classes."""
    state, n_features = vars(model), _n_features(model)
    rows, targets = state["_fit_X"], state["_y"]
    weights = model.effective_metric_params_.values()
    require(
        rows.shape == (model.n_samples_fit_, n_features)
        and len(targets) == rows.shape[0]
        and all(size == n_features for each in weights for size in np.shape(each)),
        "a model of neighbours miscounts its data",
    )
    if is_classifier(model) and not model.outputs_2d_:
        require(_within(targets, len(model.classes_)), "a neighbour has no class")


def _check_one_hot(encoder: Any) -> None:
    """It writes each category's column into a sparse matrix."""
    state, n_columns = vars(encoder), len(encoder.categories_)
    merged = state["_infrequent_enabled"] and state["_default_to_infrequent_mappings"]
    dropped = state["_drop_idx_after_grouping"]
    for categories, codes, drop, width in zip(
        encoder.categories_,
        merged or [None] * n_columns,
        [None] * n_columns if dropped is None else dropped,
        state["_n_features_outs"],
        strict=True,
    ):
        codes = np.arange(len(categories)) if codes is None else codes
        if drop is not None:
            codes = (codes - (codes > drop))[codes != drop]
        require(width >= 0 and _within(codes, width), "a category has no column")


def _check_columns(part: Any) -> None:
    """Check the columns that an encoder of words or categories would fill."""
    state = vars(part)
    if isinstance(part, OneHotEncoder) and "categories_" in state:
        _check_one_hot(part)
    elif isinstance(part, FeatureHasher | HashingVectorizer):
        require(part.n_features > 0, "a word has no column")
    elif isinstance(words := state.get("vocabulary_"), Mapping):
        require(
            _within(np.array([*words.values()]), len(words)), "a word has no column"
        )


def check_indices(content: object) -> None:
    """Require every index to be in range. Parts come before wholes."""
    for part in parts(content):
        name, attribute = type_name(part), _trees_attribute(part)
        # Only its estimator keeps too narrow an `X` from a tree.
        require(name not in (TREE, PREDICTOR), "a tree stands outside its estimator")
        if attribute == "tree_":
            _check_decision_tree(part)
        elif attribute == "_predictors":
            _check_histogram_boosting(part)
        if isinstance(part, _BOOSTING) and hasattr(part, "estimators_"):
            _check_boosting(part)
        elif name in NEIGHBOR_TREES:
            _check_neighbor_tree(part)
        elif isinstance(part, _NEIGHBORS) and "_fit_X" in vars(part):
            _check_neighbors(part)
        elif isinstance(part, BaseEstimator):
            _check_columns(part)
        elif sparse.issparse(part) and part.format in ("csr", "csc", "bsr"):
            part.check_format(full_check=True)
        elif name in SCORERS:
            methods = np.atleast_1d(vars(part)["_response_method"] or "predict")
            require(set(methods) <= _RESPONSES, "a scorer calls an unknown method")
