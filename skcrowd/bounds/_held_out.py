"""Bound the error of labels by how often a hidden vote disagrees with them.

Hide one voter, and label the item from the rest. The vote leaves a right label or sides
with a wrong one; while the first is no rarer than the second, label and vote differ at
least as often as the label is wrong. That holds for a voter who errs independently of
a label that is more often right than wrong, and no accuracy has to be estimated.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._utils import best_class, locate
from .._votes import Votes, thin
from ..aggregation import Aggregator, worker_model_of
from ._ballots import Ballots, count_voters, winners
from ._caveats import held_out_assumptions, held_out_warnings
from ._crowd import Crowd, describe_crowd
from ._result import ErrorBound
from ._tails import binomial_upper

# A sample of this many votes leaves a margin of about a point.
_MAX_VOTES = 100_000
# Voters hidden in turn on one item. Each costs a pass, and more add little.
_MAX_TURNS = 4
# Every other voter of the better half is then three, the fewest with a majority.
_MIN_VOTERS_FOR_GROUP = 9
# Labels are grouped by confidence: in tenths, but not fewer than a rate can be told of.
_MAX_GROUPS, _MIN_GROUP_SIZE = 10, 100
# A hidden voter's own errors should lift the dissent well above the labels' expected
# error. With less than this factor to spare, shared mistakes often break the bound.
_MIN_SLACK = 1.2


@dataclass(frozen=True)
class _Turn:
    """One hidden vote an item: how sure the rest were, and how far they differed."""

    items: NDArray
    confidence: NDArray
    dissent: NDArray


def label_codes(aggregator: Aggregator, votes: Votes, proba: NDArray) -> NDArray:
    """Return the class of each label: the likeliest, or a rating's nearest grade."""
    if hasattr(aggregator, "predict_score") and hasattr(aggregator, "predict"):
        return locate(aggregator.predict(votes), votes.classes)
    return best_class(proba)


def _label_shares(aggregator: Aggregator, votes: Votes, proba: NDArray) -> NDArray:
    """Give each item's label a 1. A tie shares it, whatever the classes are named."""
    codes = label_codes(aggregator, votes, proba)
    shares = winners(proba)
    unlikely = np.flatnonzero(shares[np.arange(len(codes)), codes] == 0)
    shares[unlikely] = 0
    shares[unlikely, codes[unlikely]] = 1
    return shares


def _hides_group(ballots: Ballots, crowd: Crowd) -> NDArray:
    """Mark the items where several voters who err apart make one better voter."""
    return crowd.errs_apart & (ballots.per_item >= _MIN_VOTERS_FOR_GROUP)


def _turns(ballots: Ballots, places: NDArray, crowd: Crowd) -> list[NDArray]:
    """Choose whom to hide: a mask of the ballots for each turn."""
    n_ballots = ballots.per_item[ballots.item]
    if crowd.is_related_panel:
        # Who agrees most may only be most alike; the dissenters are the independent.
        n_eligible, places = np.maximum(n_ballots // 4, 1), n_ballots - 1 - places
    else:
        # The better the hidden voter, the tighter the bound.
        n_eligible = (n_ballots + 1) // 2
    as_group = _hides_group(ballots, crowd)[ballots.item]
    n_turns = np.where(
        as_group, 1, np.minimum(n_eligible, _MAX_TURNS) * (n_ballots > 1)
    )
    group = (places < n_eligible) & (places % 2 == 0)
    turns = []
    for turn in range(n_turns.max()):
        evenly_spaced = places == (turn + 0.5) * n_eligible // n_turns.clip(1)
        turns.append((turn < n_turns) & np.where(as_group, group, evenly_spaced))
    return turns


def _hide(
    aggregator: Aggregator, votes: Votes, ballots: Ballots, hidden: NDArray
) -> _Turn:
    items = np.unique(ballots.item[hidden])
    rest = votes.select_votes(~hidden[ballots.of_vote])[items]
    proba = np.asarray(aggregator.predict_proba(rest))
    hidden_vote = winners(ballots.tally(len(votes.classes), hidden)[items])
    agreement = (_label_shares(aggregator, rest, proba) * hidden_vote).sum(axis=1)
    return _Turn(items, proba.max(axis=1), (1 - agreement).clip(0, 1))


def _lone_risk(ballots: Ballots, label_shares: NDArray) -> NDArray:
    """Charge each item with one voter that voter's dissent on the shared items."""
    n_others, n_classes = ballots.per_item[ballots.item] - 1, label_shares.shape[1]
    cells = ballots.vote_item, ballots.label
    _, alike = np.unique(
        ballots.of_vote * n_classes + ballots.label, return_inverse=True
    )
    own = np.bincount(alike, ballots.vote_weight)[alike]
    others = ballots.tally(n_classes)[cells] - own  # ballots that side with each vote
    dissent = (1 - ballots.mean(others) / n_others.clip(1)) * (n_others > 0)
    # One imagined dissent leaves a voter who shares no item always wrong.
    n_dissents = np.bincount(ballots.voter, dissent) + 1
    rate = n_dissents / (np.bincount(ballots.voter, n_others > 0) + 1)
    followed = ballots.mean(label_shares[cells])
    return (1 - followed * (1 - rate[ballots.voter]))[n_others == 0]


def _item_upper(
    votes: Votes, confidence: NDArray, turn: _Turn, delta: float
) -> NDArray:
    """Give each label the bound of the held-out labels that were as sure as it is."""
    n_groups = np.clip(len(turn.items) // _MIN_GROUP_SIZE, 1, _MAX_GROUPS)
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
    ballots = Ballots.from_votes(sample, crowd.families)
    hidden = _turns(ballots, ballots.places(label_shares), crowd)
    turns = [_hide(aggregator, sample, ballots, mask) for mask in hidden]
    is_lone, is_checked = ballots.per_item == 1, ballots.per_item > 1
    upper, item_upper, has_slack = 1.0, np.ones(len(votes)), True
    if turns:
        # An item with no vote has the class prior, and its error.
        risk = np.where(
            is_checked, _mean_dissent(turns, len(rows)), 1 - confidence[rows]
        )
        if is_lone.any():
            risk[is_lone] = _lone_risk(ballots, label_shares)
        # The model may know of errors that no vote shows, such as a class that most
        # workers miss. A group misses it more surely than one voter, so there the
        # model has its say item by item.
        risk = np.maximum(risk, expected * _hides_group(ballots, crowd))
        has_slack = risk.mean() >= _MIN_SLACK * expected.mean()
        rate, n_checked = max(risk.mean(), expected.mean()), is_checked.sum()
        upper = float(binomial_upper(rate * n_checked, n_checked, delta))
        item_upper = _item_upper(votes, confidence, turns[0], delta)
    lone = is_lone.sum() / np.count_nonzero(ballots.per_item)
    return ErrorBound(
        upper=upper,
        estimate=float(expected.mean()),
        delta=delta,
        certified=False,
        warnings=held_out_warnings(sample, crowd, lone, upper, has_slack),
        assumptions=held_out_assumptions(sample, crowd),
        n_items=len(votes),
        item_upper=item_upper,
        effective_workers=crowd.effective_workers,
    )
