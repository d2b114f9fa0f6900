"""Let one random sample both improve the labels and certify them."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.frozen import FrozenEstimator

from .._utils import MISSING, arg, check_fraction, locate, recode
from .._votes import Votes, VotesLike, as_votes, check_index_order, encode_gold
from ..aggregation._protocol import Aggregator, fit_aggregator, votes_for
from ..bounds import ErrorBound, label_error_bound
from ..bounds._held_out import label_codes
from ..bounds._label_error import check_gives_classes
from ..exceptions import InputError
from ._labels import bound_after_refit, fixed_label_bound, refutal_warnings
from ._sample import Sample, bias_warnings, check_length, read_sample


@dataclass(frozen=True, eq=False)
class Certificate:
    """Labels that gold has improved, with a bound on their error.

    Attributes
    ----------
    labels : ndarray of shape (n_items,)
        The label of every item: its gold or known label, if it has one.
    proba : ndarray of shape (n_items, n_classes)
        Their probabilities, in the order of ``aggregator.classes_``.
    aggregator : aggregator
        Fitted on the votes, the known labels and the `taught` part of the sample.
    error : ErrorBound
        The share of all of `labels` that is wrong; rows with a known label are left out
        of it. Its ``n_items`` is the part of the sample that was not fitted.
    error_before : ErrorBound
        The same for the labels that the votes give without the sample, audited on all
        of it.
    checked : ndarray of bool of shape (n_items,)
        The rows whose label is the sample's gold.
    taught : ndarray of bool of shape (n_items,)
        Those among them that the aggregator learned from.
    tested : ndarray of bool of shape (n_items,)
        The rows of the sample, blank or not, that were kept back to test it.

    Examples
    --------
    >>> from skcrowd import MajorityVote
    >>> from skcrowd.audit import certify
    >>> result = certify(MajorityVote(), [["a", "a"], ["b", "b"]], ["b", "b"])
    >>> result.labels.tolist(), result.error_before.upper, result.error.upper
    (['b', 'b'], 0.5, 0.0)
    """

    labels: NDArray = field(repr=False)
    proba: NDArray = field(repr=False)
    aggregator: Aggregator
    error: ErrorBound
    error_before: ErrorBound
    checked: NDArray = field(repr=False)
    taught: NDArray = field(repr=False)
    tested: NDArray = field(repr=False)

    def __str__(self) -> str:
        return str(self.error)


def _codes(
    name: str, labels: ArrayLike | None, votes: Votes, missing_values: object
) -> NDArray:
    if labels is None:
        return np.full(len(votes), MISSING)
    check_length(name, np.asarray(labels, dtype=object), len(votes))
    check_index_order(labels, votes.item_ids, name)
    return np.asarray(encode_gold(labels, len(votes), votes.classes, missing_values))


def _labels(codes: NDArray, classes: NDArray) -> NDArray | None:
    """Turn class codes into gold as `fit` takes it."""
    is_given = codes != MISSING
    labels = np.where(is_given, classes.astype(object)[codes], np.array(None))
    return labels if is_given.any() else None


def certify(
    aggregator: Aggregator,
    votes: VotesLike,
    gold: ArrayLike,
    *,
    drawn: ArrayLike | None = None,
    known: ArrayLike | None = None,
    teach: float = 0.5,
    delta: float = 0.05,
    random_state: int | np.random.RandomState | None = None,
) -> Certificate:
    """Improve the labels with a random sample of gold, and bound their error exactly.

    The aggregator is fitted on part of the sample and tested on the rest, so no label
    certifies a model that saw it. Every checked item comes out with its gold label.
    The guarantee holds for any aggregator and any crowd; see :ref:`trust`.

    Parameters
    ----------
    aggregator : aggregator
        It is cloned, and fitted with and without the sample. A frozen one learns
        nothing, so the whole sample tests it; it must not have seen the sample before.
    votes : Votes, array-like or sparse matrix of shape (n_items, n_workers)
        The votes.
    gold : array-like of shape (n_items,)
        The right labels of a random sample, with None or NaN elsewhere.
    drawn : mask or row numbers, default=None
        The rows of the sample, if some were left blank. Those count as wrong.
    known : array-like of shape (n_items,), default=None
        Answers picked by hand, without regard to the sample; None or NaN elsewhere.
        The fit uses them, they replace the label, and they certify nothing: the bound
        is on the other rows.
    teach : float, default=0.5
        The share of the sample to fit on, from 0 to below 1. Pass 0 for an
        aggregator that does not learn from gold, as the majority vote.
    delta : float, default=0.05
        The chance that the bound fails, over the draw and the split.
    random_state : int, RandomState instance or None, default=None
        Splits the sample. Trying others until the result pleases voids the bound.

    Returns
    -------
    Certificate
        Its ``error`` is certified, unless the sample is plainly not random. A warning
        there says if the sample refutes what the votes alone suggested.

    Examples
    --------
    Three of five judges are mostly wrong, which only gold can show:

    >>> import numpy as np
    >>> from skcrowd import DawidSkeneAggregator
    >>> from skcrowd.audit import certify
    >>> from skcrowd.datasets import make_crowd
    >>> truth = np.arange(1000) % 2
    >>> votes = make_crowd(truth, accuracy=[0.9, 0.9, 0.1, 0.1, 0.1], random_state=0)
    >>> gold = np.where(np.arange(1000) < 100, truth, np.nan)
    >>> result = certify(DawidSkeneAggregator(), votes, gold, random_state=0)
    >>> result.error_before.estimate > 0.9, result.error.upper < 0.1
    (True, True)
    """
    check_fraction("delta", delta)
    if teach != 0:
        check_fraction("teach", teach)
    missing_values = getattr(aggregator, "missing_values", np.nan)
    is_frozen = isinstance(aggregator, FrozenEstimator)
    if is_frozen:
        votes = votes_for(aggregator, votes)
    read = as_votes(votes, missing_values)
    known_codes = _codes("known", known, read, missing_values)
    before = fit_aggregator(aggregator, read, _labels(known_codes, read.classes))
    check_gives_classes(before)

    # An aggregator may list the classes in an order of its own.
    votes = votes_for(before, read)
    known_codes = recode(known_codes, locate(read.classes, votes.classes))
    gold_codes = _codes("gold", gold, votes, missing_values)
    whole = read_sample(gold_codes != MISSING, drawn, "gold")
    pool = known_codes == MISSING
    sample = Sample(whole.drawn & pool, whole.answered & pool)
    if not sample.drawn.any():
        raise InputError(
            f"Every row of {arg('gold')} is in {arg('known')} too, and known answers "
            "certify nothing. Draw a random sample of the other items."
        )
    fitted_rows = sample.random_part(0 if is_frozen else teach, random_state)
    taught = fitted_rows & sample.answered

    after = before
    if taught.any():
        answers = np.where(taught, gold_codes, known_codes)
        after = fit_aggregator(aggregator, read, _labels(answers, votes.classes))
    proba_before = np.asarray(before.predict_proba(votes))
    proba = np.array(after.predict_proba(votes), dtype=float)
    codes_before = label_codes(before, votes, proba_before)
    codes = label_codes(after, votes, proba)
    wrong_before = sample.answered & (codes_before != gold_codes)
    wrong = sample.answered & (codes != gold_codes)

    in_pool = Sample(sample.drawn[pool], sample.answered[pool])
    error = bound_after_refit(wrong[pool], in_pool, fitted_rows[pool], delta)
    n_wrong, n_blank = int(wrong_before.sum()), int(sample.blank.sum())
    n_drawn, n_pool = int(sample.drawn.sum()), int(pool.sum())
    error_before = fixed_label_bound(n_wrong + n_blank, n_drawn, n_pool, delta)
    confidence = proba_before.max(axis=1)
    bias = bias_warnings(sample.drawn[pool], confidence[pool], codes_before[pool])
    warnings = bias + sample.blank_warnings()
    if not bias:
        expected = label_error_bound(before, votes[pool], delta=delta)
        warnings += refutal_warnings(expected, n_wrong, n_drawn, n_pool)

    given = np.where(whole.answered, gold_codes, known_codes)
    rows = np.flatnonzero(given != MISSING)
    proba[rows] = 0
    proba[rows, given[rows]] = 1
    return Certificate(
        labels=votes.classes[np.where(given == MISSING, codes, given)],
        proba=proba,
        aggregator=after,
        error=replace(error, certified=not bias, warnings=warnings),
        error_before=replace(error_before, certified=not bias, warnings=warnings),
        checked=whole.answered,
        taught=taught,
        tested=sample.drawn & ~fitted_rows,
    )
