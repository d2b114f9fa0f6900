"""Compare candidate models on the same folds, with intervals."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.utils.parallel import Parallel, delayed

from .._rows import check_row_order, indexable, is_pairwise, n_rows, take
from .._stats import Interval, bonferroni
from .._utils import (
    MISSING,
    arg,
    best_class,
    check_fraction,
    excerpt,
    locate,
    preview,
    quoted,
    warn,
)
from .._votes import (
    Target,
    Votes,
    check_index_order,
    encode_gold,
    item_agreement,
    mean_agreement,
    read_target,
)
from ..audit import difference_interval, share_interval
from ..exceptions import CrowdWarning, InputError
from ._estimators import predicted_labels, takes_votes
from ._reference import reference_proba

if TYPE_CHECKING:
    import pandas as pd

Folds = list[tuple[NDArray, NDArray]]
_COLUMNS = [
    *["agreement", "accuracy", "lower", "upper", "certified"],
    *["gap", "gap_lower", "gap_upper"],
]


class Correctness(NamedTuple):
    """Whether a candidate is right on each item: by the votes, and by any gold."""

    expected: NDArray
    checked: NDArray | None  # 1 or 0, and NaN outside the sample


def _candidates(models: Any) -> dict[Hashable, BaseEstimator]:
    """Return the candidates by name; a search's are named by their parameters."""
    if hasattr(models, "cv_results_"):
        named: dict[Hashable, BaseEstimator] = {}
        for params in models.cv_results_["params"]:
            text = ", ".join(f"{key}={value!r}" for key, value in params.items())
            name = " ".join(text.split()) or "defaults"
            if name in named:  # a long repr is cut short, so may stand for two
                name = f"{name} ({len(named)})"
            named[name] = clone(models.estimator).set_params(
                **clone(params, safe=False)
            )
        return named
    if not isinstance(models, Mapping) or not models:
        raise InputError(
            f"{arg('models')} must be a dict from names to estimators, or a fitted "
            f"search; got {quoted(models)}."
        )
    return dict(models)


def _folds(
    cv: Any, X: Any, labels: NDArray, groups: ArrayLike | None, random_state: Any
) -> Folds:
    from sklearn.model_selection import KFold, check_cv  # slow to import

    if isinstance(cv, Integral):
        if groups is not None:
            raise InputError(f"{arg('groups')} needs a splitter, such as GroupKFold().")
        cv = KFold(cv, shuffle=True, random_state=random_state)
    folds = [
        tuple(map(np.asarray, pair)) for pair in check_cv(cv).split(X, labels, groups)
    ]
    tested = np.sort(np.concatenate([test for _, test in folds]))
    if not np.array_equal(tested, np.arange(len(labels))):
        raise InputError(
            f"{arg('cv')} must hold out every row exactly once, as KFold does."
        )
    return [(train, test) for train, test in folds]


def _fit_and_predict(
    model: BaseEstimator,
    X: Any,
    y: Any,
    train: NDArray,
    test: NDArray,
    classes: NDArray,
) -> NDArray | str:
    """Return the class codes of the test rows, or the reason that there are none."""
    try:
        columns = train if is_pairwise(model) else None
        fitted = clone(model).fit(take(X, train, columns), take(y, train))
        labels = predicted_labels(fitted, take(X, test, columns))
        codes = locate(labels, classes)
    except Exception as error:  # one candidate's fault should not cost the others' fits
        reason = excerpt(" ".join(f"{type(error).__name__}: {error}".split()), 300)
        if isinstance(y, Votes) and not takes_votes(model):
            return f"To fit a classifier on votes, use SoftLabelClassifier. {reason}"
        return reason
    if (codes == MISSING).any():
        return f"It predicts {preview(labels[codes == MISSING], 3)}, not classes."
    return codes


def _out_of_fold(
    candidates: Mapping[Hashable, BaseEstimator],
    X: Any,
    y: Any,
    classes: NDArray,
    folds: Folds,
    n_jobs: int | None,
) -> tuple[dict[Hashable, NDArray], dict[Hashable, str]]:
    """Return each candidate's class code for every row, and the failures' reasons."""
    results = iter(
        Parallel(n_jobs)(
            delayed(_fit_and_predict)(model, X, y, train, test, classes)
            for model in candidates.values()
            for train, test in folds
        )
    )
    order = np.argsort(np.concatenate([test for _, test in folds]))
    codes, errors = {}, {}
    for name in candidates:
        by_fold = [next(results) for _ in folds]
        if reasons := [each for each in by_fold if isinstance(each, str)]:
            errors[name] = reasons[0]
        else:
            codes[name] = np.concatenate(by_fold)[order]
    if not codes:
        name, reason = next(iter(errors.items()))
        raise InputError(f"Every candidate failed. {quoted(name)}: {reason}")
    for name, reason in errors.items():
        warn(f"Candidate {quoted(name)} failed, and has no scores. {reason}")
    return codes, errors


def _read_gold(
    gold: ArrayLike | None, y: Any, target: Target, n: int
) -> NDArray | None:
    codes = encode_gold(gold, n, target.classes, None)
    if codes is not None and (codes == MISSING).all():
        raise InputError(
            f"{arg('gold')} holds no label. Fill some in, or leave it out."
        )
    check_index_order(gold, y.item_ids if isinstance(y, Votes) else None, "gold")
    return codes


def _is_random(gold: NDArray, confidence: NDArray) -> bool:
    """Warn of a sample that was plainly picked by how clear its items' votes are."""
    problems = share_interval(confidence, np.where(gold == MISSING, np.nan, 1)).warnings
    for problem in problems:
        warn(f"Nothing is certified. {problem}", CrowdWarning)
    return not problems


def _normal(values: NDArray, delta: float, least: float) -> Interval:
    mean = float(values.mean())
    margin = stats.t.isf(delta / 2, len(values) - 1) * stats.sem(values)
    return Interval(max(mean - margin, least), mean, min(mean + margin, 1), delta)


def _accuracy(model: Correctness, delta: float, generalize: bool) -> Interval:
    if model.checked is None:
        return _normal(model.expected, delta, 0)
    return share_interval(
        model.expected, model.checked, delta=delta, generalize=generalize
    )


def _difference(
    a: Correctness, b: Correctness, delta: float, generalize: bool
) -> Interval:
    if a.checked is None or b.checked is None:
        return _normal(a.expected - b.expected, delta, -1)
    return difference_interval(
        a.expected,
        a.checked,
        b.expected,
        b.checked,
        paired=True,
        delta=delta,
        generalize=generalize,
    )


def _intervals(
    models: list[Correctness], delta: float, generalize: bool
) -> dict[str, NDArray]:
    """Return the columns of accuracies and gaps, each with Bonferroni's correction."""
    each = [
        _accuracy(model, bonferroni(delta, len(models)), generalize) for model in models
    ]
    lower, accuracy, upper = np.transpose(
        [(i.lower, i.estimate, i.upper) for i in each]
    )
    pairs = list(combinations(range(len(models)), 2))
    least = np.zeros((len(models), len(models)))  # of the row's less the column's
    for i, j in pairs:
        found = _difference(
            models[i], models[j], bonferroni(delta, len(pairs)), generalize
        )
        least[i, j], least[j, i] = found.lower, -found.upper
    best = accuracy.argmax()
    gap = accuracy - accuracy[best]
    # These hold for the gap to the model that looks best, and to the one that is.
    gap_lower = np.minimum(least.min(axis=1), gap)
    gap_upper = np.maximum(-least[best], gap) + 0.0
    return {
        "accuracy": accuracy,
        "lower": lower,
        "upper": upper,
        "gap": gap,
        "gap_lower": gap_lower,
        "gap_upper": gap_upper,
    }


def compare_models(
    models: Any,
    X: Any,
    votes: Any,
    *,
    gold: ArrayLike | None = None,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    generalize: bool = False,
    delta: float = 0.05,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> "pd.DataFrame":
    """Compare candidates by their out-of-fold predictions, on the same folds.

    With `gold` the intervals are certified: they assume only that the sample is random
    and its labels right. Without it they are estimates, which allow for the sampling of
    items and not for the crowd's mistakes. Read more in :ref:`model_selection`.

    Parameters
    ----------
    models : dict of estimators, or a fitted search
        The candidates by name, or those that a search such as ``GridSearchCV`` tried.
        Clones are fitted.
    X : array-like, sparse matrix or data frame
        The features.
    votes : Votes or array-like
        A row for each row of `X`. Scores or hard labels will do, and are not taken for
        gold.
    gold : array-like of shape (n_items,), default=None
        The true labels of a random sample of the rows, with None or NaN elsewhere. It
        reaches no fit. Items with no vote count only if the sample has some.
    cv : int, splitter or iterable of splits, default=5
        It must hold out each row once. A number gives shuffled folds, and a stratified
        splitter gets the aggregated labels.
    groups : array-like of shape (n_items,), default=None
        For the splitter.
    generalize : bool, default=False
        With `gold`, cover the accuracy on the source of the items, not on these items.
        The intervals are wider.
    delta : float, default=0.05
        The chance, about, that any accuracy lies outside its interval; and likewise any
        gap. So picking the best row does not spoil its interval.
    n_jobs : int, default=None
        Fits to run at once, as in joblib.
    random_state : int, RandomState instance or None, default=0
        Draws the folds if `cv` is a number.

    Returns
    -------
    pandas DataFrame
        Indexed by name, best first.

        - ``agreement``: as :func:`agreement_scorer`.
        - ``accuracy``, ``lower``, ``upper``: as :func:`estimated_accuracy_scorer`,
          corrected by any gold.
        - ``certified``: whether the intervals rest on gold that looks random.
        - ``gap``, ``gap_lower``, ``gap_upper``: the accuracy less the best's. A row is
          worse than the first if ``gap_upper < 0``. The first row's ``gap_lower`` is
          what choosing it could lose.
        - ``error``: only if a candidate failed, the reason. Such rows come last.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skcrowd import SoftLabelClassifier
    >>> from skcrowd.datasets import make_crowd
    >>> from skcrowd.metrics import compare_models
    >>> X, truth = load_iris(return_X_y=True)
    >>> models = {
    ...     "dummy": SoftLabelClassifier(DummyClassifier()),
    ...     "bayes": SoftLabelClassifier(GaussianNB()),
    ... }
    >>> table = compare_models(models, X, make_crowd(truth, 5, random_state=0))
    >>> table.index[0], bool(table.loc["dummy", "gap_upper"] < 0)
    ('bayes', True)
    """
    import pandas as pd

    check_fraction("delta", delta)
    candidates, X, target = _candidates(models), indexable(X), read_target(votes)
    proba, classes = reference_proba(target), target.classes
    if n_rows(X) != len(proba):
        raise InputError(
            f"X has {n_rows(X):,} rows and the votes have {len(proba):,}. Line them up "
            "by id: X, votes = votes.align_features(X, on=...)."
        )
    check_row_order(X, votes)
    truth = _read_gold(gold, votes, target, len(proba))
    folds = _folds(cv, X, best_class(proba), groups, random_state)
    codes, errors = _out_of_fold(candidates, X, votes, classes, folds, n_jobs)

    rows = np.ones(len(proba), dtype=bool)
    if target.votes is not None:
        has_votes = target.votes.votes_per_item > 0
        if truth is None or has_votes[truth != MISSING].all():
            rows = has_votes
    correctness = [
        Correctness(
            proba[np.arange(len(proba)), each].clip(0, 1)[rows],
            None
            if truth is None
            else np.where(truth == MISSING, np.nan, each == truth)[rows],
        )
        for each in codes.values()
    ]
    columns = _intervals(correctness, delta, generalize)
    table = pd.DataFrame(columns, pd.Index(list(codes), tupleize_cols=False))
    table["agreement"] = [
        mean_agreement(item_agreement(target, classes[each], classes))
        for each in codes.values()
    ]
    table = table.sort_values("accuracy", ascending=False, kind="stable")
    names = pd.Index([*table.index, *errors], name="model", tupleize_cols=False)
    table = table.reindex(names, columns=_COLUMNS)
    is_certified = truth is not None and _is_random(
        truth[rows], proba.max(axis=1)[rows]
    )
    table["certified"] = table["accuracy"].notna() & is_certified
    if errors:
        table["error"] = [errors.get(name, "") for name in names]
    return table
