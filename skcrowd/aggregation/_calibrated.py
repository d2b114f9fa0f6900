"""The recommended aggregator: stacked worker models, discounted for shared errors."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from sklearn.utils import check_random_state

from .._em import (
    DEFAULT_SMOOTHING,
    Block,
    Rule,
    SubtypeModel,
    design_effect,
    discount_for,
    estimate_parameters,
    find_families,
    fit_workers,
    is_checked,
    make_blocks,
    merge_subtypes,
    posterior,
    residual_correlation,
    rule_from_gold,
    safe_log,
    share_weight,
    softmax_rows,
    states_of,
)
from .._utils import MISSING, check_count, check_number
from .._votes import Votes, item_totals
from ._confusion_based import ConfusionAggregator

_PLAIN_SMOOTHINGS = (DEFAULT_SMOOTHING / 3, DEFAULT_SMOOTHING, DEFAULT_SMOOTHING * 3)
_N_FOLDS = 5
_MAX_HELD_OUT = 20_000
_GOLD_FOR_HALF_SAY = 50  # gold labels that count as much as the votes for the discount


def _draw_folds(counted: NDArray, gold: NDArray) -> list[NDArray]:
    """Split the items into folds; of many items hold out just enough, gold first."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(counted))
    rows = rows[np.argsort(gold[rows] == MISSING, kind="stable")][:_MAX_HELD_OUT]
    n_folds = int(np.ceil(_N_FOLDS * len(rows) / max(counted.sum(), 1)))
    return [rows[start::n_folds] for start in range(min(n_folds, len(rows)))]


def _stack(log_likelihoods: NDArray) -> NDArray:
    """Return the weights under which a mixture of models best explains the items."""
    likelihoods = softmax_rows(log_likelihoods)
    weights = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(200):  # EM on the weights alone
        weights *= likelihoods.T @ (1 / (likelihoods @ weights)) / len(likelihoods)
    return weights


def _blend(
    posteriors: Iterable[NDArray], weights: NDArray, divisor: NDArray
) -> NDArray:
    """Divide each model's log posterior, item by item, then average the models."""
    return np.asarray(
        sum(
            weight * softmax_rows(safe_log(scores) / divisor[:, None])
            for scores, weight in zip(posteriors, weights, strict=True)
        )
    )


def _judge(rule: Rule, fold: Block, gold: NDArray) -> NDArray:
    """Return for each held-out item its log likelihood, then its posterior."""
    evidence = fold.counts @ rule.weights + rule.offset
    allowed = states_of(gold, fold.n_classes, evidence.shape[1])
    log_likelihood = logsumexp(np.where(allowed, evidence, -np.inf), axis=1)
    return np.c_[log_likelihood, merge_subtypes(softmax_rows(evidence), fold.n_classes)]


class CalibratedAggregator(ConfusionAggregator):
    """Give accurate labels and honest probabilities, though workers err together.

    Workers who copy one another share one vote. Dawid-Skene models with and without
    hidden subtypes of each class are averaged, by how well they predict held-out
    items. Last, the evidence is discounted by the correlation left in the votes. The
    method and its limits are in :ref:`aggregators`.

    Parameters
    ----------
    n_subtypes : int, default=3
        Hidden kinds of item in each class.
    n_init : "auto" or int, default="auto"
        Random starts of the subtype model. "auto" is 4, falling to 1 at a million
        votes to save time.
    max_iter : int, default=150
        The most EM iterations for each model. Subtypes often still shift a little by
        then, so reaching it gives no warning.
    tol : float, default=1e-4
        Stop once an iteration moves less than this share of the votes.
    random_state : int, RandomState instance or None, default=0
        Seeds the starts. The default gives the same result on every run.
    missing_values : number or str, default=np.nan
        A value of a vote matrix that means no vote; see :ref:`votes`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_prior_ : ndarray of shape (n_classes,)
        The share of each true class.
    confusion_matrices_ : ndarray of shape (n_workers, n_classes, n_classes)
        Rates by (worker, true, voted), measured against the final scores.
    discount_ : float
        From 0, for independent workers, to 1: an item's ``n`` votes count as
        ``n / (1 + discount_ * (n - 1))``.
    worker_ids_ : ndarray of shape (n_workers,)
        The workers seen.
    n_iter_ : int
        The most iterations that any of the models ran.
    n_features_in_ : int
        The number of workers seen.

    Examples
    --------
    >>> from skcrowd import CalibratedAggregator
    >>> from skcrowd.datasets import make_crowd
    >>> truth = ["cat", "dog"] * 200
    >>> votes = make_crowd(truth, accuracy=[0.7, 0.8, 0.9, 0.9], random_state=0)
    >>> aggregator = CalibratedAggregator().fit(votes)
    >>> aggregator.predict([["cat", None, "dog", "dog"]]).tolist()
    ['dog']
    """

    def __init__(
        self,
        *,
        n_subtypes: int = 3,
        n_init: str | int = "auto",
        max_iter: int = 150,
        tol: float = 1e-4,
        random_state: Any = 0,
        missing_values: Any = np.nan,
    ) -> None:
        self.n_subtypes = n_subtypes
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.missing_values = missing_values

    def _check_parameters(self) -> None:
        check_count("n_subtypes", self.n_subtypes)
        check_count("n_init", self.n_init, unless="auto")
        check_count("max_iter", self.max_iter)
        check_number("tol", self.tol, minimum=0)

    def _fit_models(self, blocks: list[Block], n_votes: int) -> list[SubtypeModel]:
        n_init = self.n_init
        if isinstance(n_init, str):
            n_init = int(np.clip(1_000_000 // n_votes, 1, 4))
        models = [
            SubtypeModel(1, smoothing, symmetric)
            for symmetric in (False, True)
            for smoothing in _PLAIN_SMOOTHINGS
        ]
        models += [
            SubtypeModel(self.n_subtypes, DEFAULT_SMOOTHING) for _ in range(n_init)
        ]
        start, rng = rule_from_gold(blocks), check_random_state(self.random_state)
        for model in models:
            model.fit(blocks, start, self.max_iter, self.tol, rng)
        return models

    def _fit(self, votes: Votes, gold: NDArray | None) -> None:
        n_classes, n_items = len(self.classes_), len(votes)
        counts = self._pooled(votes)
        gold = np.full(n_items, MISSING) if gold is None else gold
        self._families = find_families(counts, n_classes)
        shared = share_weight(counts, self._families, n_classes)

        blocks = make_blocks(shared, n_classes, gold, skip_lone=True)
        models = self._fit_models(blocks, counts.nnz)
        self.n_iter_ = max(model.n_iter for model in models)
        self._rules = [model.rule for model in models]
        self._weights = np.full(len(models), 1 / len(models))
        correlation, _ = residual_correlation(
            shared, *fit_workers(shared, n_classes, gold)
        )
        self.discount_ = discount_for(correlation, shared)
        if folds := _draw_folds(is_checked(shared) | (gold != MISSING), gold):
            self._validate(models, blocks, shared, gold, folds)

        scores = self._predict_proba(votes)
        statistics = Block(counts, n_classes, gold).tally(scores)
        model = estimate_parameters(statistics)
        self._set_workers(*model, statistics.votes_per_worker)

    def _validate(
        self,
        models: list[SubtypeModel],
        blocks: list[Block],
        counts: sparse.csr_array,
        gold: NDArray,
        folds: list[NDArray],
    ) -> None:
        """Weigh the models, and check the discount against gold, on held-out items."""
        judged = []
        for rows in folds:
            fold = Block(counts[rows], len(self.classes_), gold[rows])
            rules = [model.rule_without(fold, blocks, self.tol) for model in models]
            judged.append([_judge(rule, fold, gold[rows]) for rule in rules])
        rows, held_out = np.concatenate(folds), np.concatenate(judged, axis=1)
        self._weights = _stack(held_out[..., 0].T.copy())
        gold, n_votes = gold[rows], item_totals(counts[rows])
        known = (gold != MISSING) & (n_votes > 1)
        if known.any():
            self._refine_discount(held_out[:, known, 1:], gold[known], n_votes[known])

    def _refine_discount(
        self, posteriors: NDArray, gold: NDArray, n_votes: NDArray
    ) -> None:
        """Move the discount towards the one that gives the gold labels least loss."""

        def log_loss(discount: float) -> float:
            scores = _blend(posteriors, self._weights, design_effect(n_votes, discount))
            return -safe_log(scores[np.arange(len(gold)), gold]).mean()

        best = minimize_scalar(log_loss, bounds=(0, 1), method="bounded").x
        say = len(gold) / (len(gold) + _GOLD_FOR_HALF_SAY)
        self.discount_ += float(say * (best - self.discount_))

    def _score_items(self, counts: sparse.csr_array) -> NDArray:
        n_classes = len(self.classes_)
        shared = share_weight(counts, self._families, n_classes)
        scores = _blend(
            (
                merge_subtypes(posterior(shared, rule), n_classes)
                for rule in self._rules
            ),
            self._weights,
            design_effect(item_totals(shared), self.discount_),
        )
        return scores.clip(max=1)

    def _posterior(self, votes: Votes, confusion: NDArray) -> NDArray:
        return self._scores(votes)
