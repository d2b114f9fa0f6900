"""Bound the error of labels by how often a hidden vote disagrees with them.

Hide one voter, and label the item from the rest. The two differ when the vote
contradicts a right label, and agree by mistake when it repeats a wrong one. If the
first is at least as common as the second, they differ at least as often as the label is
wrong. That holds if the voter errs independently and the label is more often right than
wrong, so no accuracy has to be estimated.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._stats import binomial_upper
from .._utils import locate
from .._votes import Votes, thin
from ..aggregation._protocol import Aggregator, likeliest, worker_model_of
from ._caveats import agreement_warnings, dependence_warnings
from ._crowd import Crowd, describe_crowd, pair_agreement
from ._responses import Responses, count_voters, is_anonymous, winners
from ._result import ErrorBound

# A sample of this many votes leaves a margin of about a point.
_MAX_VOTES = 100_000
# Voters hidden in turn on one item. Each costs a pass, and more add little.
_MAX_TURNS = 4
# A hidden voter's own errors should make the disagreement exceed the expected error by
# at least this factor. A smaller margin is a sign of shared mistakes.
_MIN_SLACK = 1.2


@dataclass(frozen=True)
class _Turn:
    """One hidden vote an item: the confidence of the rest, and their dissent."""

    items: NDArray
    confidence: NDArray
    dissent: NDArray


def label_codes(aggregator: Aggregator, votes: Votes, proba: NDArray) -> NDArray:
    """Return the class of each label: the likeliest, or a rating's median grade."""
    if hasattr(aggregator, "predict_score") and hasattr(aggregator, "predict"):
        return locate(aggregator.predict(votes), votes.classes)
    return likeliest(aggregator, votes, proba)


def _label_shares(aggregator: Aggregator, votes: Votes, proba: NDArray) -> NDArray:
    """Give each item's label a 1. A tie shares it, whatever the classes are named."""
    codes = label_codes(aggregator, votes, proba)
    shares = winners(proba)
    unlikely = np.flatnonzero(shares[np.arange(len(codes)), codes] == 0)
    shares[unlikely] = 0
    shares[unlikely, codes[unlikely]] = 1
    return shares


def _turns(responses: Responses, ranks: NDArray, crowd: Crowd) -> list[NDArray]:
    """Choose whom to hide: a mask of the responses for each turn."""
    n_voters = responses.per_item[responses.item]
    if crowd.is_related_panel:
        # In a correlated panel, hold out the workers who agree least: they are the most
        # likely to err independently.
        n_eligible, ranks = np.maximum(n_voters // 4, 1), n_voters - 1 - ranks
    else:
        # Hold out the better half of the voters, which gives a tighter bound.
        n_eligible = (n_voters + 1) // 2
    n_turns = np.minimum(n_eligible, _MAX_TURNS) * (n_voters > 1)
    return [
        (turn < n_turns) & (ranks == (turn + 0.5) * n_eligible // n_turns.clip(1))
        for turn in range(n_turns.max())
    ]


def _hide(
    aggregator: Aggregator, votes: Votes, responses: Responses, hidden: NDArray
) -> _Turn:
    items = np.unique(responses.item[hidden])
    rest = votes.select_votes(~hidden[responses.of_vote])[items]
    proba = np.asarray(aggregator.predict_proba(rest))
    hidden_vote = winners(responses.tally(len(votes.classes), hidden)[items])
    agreement = (_label_shares(aggregator, rest, proba) * hidden_vote).sum(axis=1)
    return _Turn(items, proba.max(axis=1), (1 - agreement).clip(0, 1))


def _item_upper(
    votes: Votes, confidence: NDArray, turn: _Turn, delta: float
) -> NDArray:
    """Give each label the bound of the held-out labels of like confidence."""
    n_groups = int(np.cbrt(len(turn.items)))  # the usual rate for a histogram's bins
    levels = np.arange(n_groups) / n_groups
    floors = np.unique(np.quantile(turn.confidence, levels, method="lower"))
    groups = np.searchsorted(floors, turn.confidence, side="right") - 1
    limits = binomial_upper(
        np.bincount(groups, turn.dissent), np.bincount(groups), delta
    )
    never_rising = np.maximum.accumulate(limits[::-1])[::-1]
    upper = never_rising[
        (np.searchsorted(floors, confidence, side="right") - 1).clip(0)
    ]
    n_voters = count_voters(votes)
    upper[n_voters == 0] = 0  # these have the class prior, and its error
    upper[n_voters == 1] = 1
    return np.maximum(upper, 1 - confidence)


def _mean_dissent(turns: list[_Turn], n_items: int) -> NDArray:
    items = np.concatenate([turn.items for turn in turns])
    dissent = np.concatenate([turn.dissent for turn in turns])
    n_turns = np.bincount(items, minlength=n_items)
    return np.bincount(items, dissent, n_items) / n_turns.clip(1)


def held_out_bound(aggregator: Aggregator, votes: Votes, delta: float) -> ErrorBound:
    """Bound the error of the aggregator's labels; `votes` has its classes."""
    proba = np.asarray(aggregator.predict_proba(votes))
    confidence = proba.max(axis=1)
    rows = thin(len(votes), votes.n_votes, _MAX_VOTES)
    if not votes.votes_per_item[rows].any():
        rows = np.union1d(rows, votes.votes_per_item.argmax())
    sample = votes[rows]
    label_shares = _label_shares(aggregator, sample, proba[rows])
    model = worker_model_of(aggregator, sample)
    expected = 1 - model.proba[np.arange(len(rows)), label_shares.argmax(axis=1)]

    crowd = describe_crowd(sample)
    responses = Responses.from_votes(sample, crowd.families)
    hidden = _turns(responses, responses.ranks(label_shares), crowd)
    turns = [_hide(aggregator, sample, responses, mask) for mask in hidden]
    is_lone, is_checked = responses.per_item == 1, responses.per_item > 1
    upper, item_upper, has_slack = 1.0, np.ones(len(votes)), True
    if turns:
        risk = _mean_dissent(turns, len(rows))
        risk[is_lone] = np.maximum(risk[is_checked].mean(), expected[is_lone])
        # An item with no vote has the class prior, and its error.
        risk = np.where(responses.per_item > 0, risk, 1 - confidence[rows])
        has_slack = risk.mean() >= _MIN_SLACK * expected.mean()
        # Use the model's expected error if it is larger. It covers errors that
        # disagreement does not show, such as a class that most workers miss.
        rate, n_checked = max(risk.mean(), expected.mean()), is_checked.sum()
        upper = float(binomial_upper(rate * n_checked, n_checked, delta))
        item_upper = _item_upper(votes, confidence, turns[0], delta)
    lone = is_lone.sum() / np.count_nonzero(responses.per_item)
    agreement = pair_agreement(sample)
    warnings = agreement_warnings(agreement, lone, upper, len(votes.classes))
    assumptions = (
        "votes that were hidden in turn and compared with the label from the rest, by "
        "workers who do not share that label's mistakes."
    )
    if is_anonymous(votes):
        assumptions += " Each vote is taken to come from another worker."
    if crowd.small_panel_size:
        assumptions += (
            f" The same {crowd.panel_size} workers judge most items: without gold, "
            "this measures their agreement, not the truth."
        )
    return ErrorBound(
        upper=upper,
        estimate=float(expected.mean()),
        delta=delta,
        certified=False,
        warnings=(*warnings, *dependence_warnings(crowd, has_slack)),
        assumptions=assumptions,
        n_items=len(votes),
        item_upper=item_upper,
        effective_workers=crowd.effective_workers,
        agreement=agreement,
        panel_size=crowd.small_panel_size,
    )
