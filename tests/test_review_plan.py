"""The limits on a mean loss, and the plan of a review, against all samples."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from skcrowd.audit._limits import BettingLimit
from skcrowd.audit._plan import ReviewPlan
from skcrowd.audit._sample import Sample


def plan_of(loss, drawn, checked, **options):
    return ReviewPlan(
        risk=np.arange(len(loss)),
        sample=Sample(drawn, drawn),
        tested=drawn,
        checked=checked,
        loss=loss * checked,
        **options,
    )


@pytest.mark.parametrize(
    ("n_wrong", "is_binary"), [(3, True), (6, True), (10, True), (8, False)]
)
@pytest.mark.parametrize("scenario", ["none", "budget", "goal", "stopped early"])
def test_the_bound_fails_on_at_most_delta_of_all_possible_samples(
    n_wrong, is_binary, scenario
):
    n_items, n_drawn, delta = 14 if is_binary else 12, 4, 0.3
    rng = np.random.default_rng(n_wrong)
    loss = (rng.permutation(n_items) < n_wrong) * (is_binary or rng.random(n_items))
    options = {"delta": delta, "is_binary": is_binary}
    if scenario in ("goal", "stopped early"):
        options["max_error"] = 5 / n_items
    failures, uppers = [], []
    for rows in combinations(range(n_items), n_drawn):
        drawn = np.isin(np.arange(n_items), rows)
        first, checked = plan_of(loss, drawn, drawn, **options), drawn.copy()
        queue = first.required if first.has_target else first.queue
        checked[queue[: {"none": 0, "goal": n_items}.get(scenario, 3)]] = True
        uppers.append(plan_of(loss, drawn, checked, **options).loss_left().most)
        failures.append(loss[~checked].sum() > uppers[-1] + 1e-9)
    assert np.mean(failures) <= delta
    assert min(uppers) < n_items - n_drawn - 3  # it says more than counting would
    assert scenario != "goal" or max(uppers) <= 5 + 1e-9


def naive_wealth(limit, total, losses):
    wealths = []
    for bet in limit._bets.ravel():
        for order in limit._orders:
            wealth, left = 1.0, total
            for n_seen, loss in enumerate(losses[order]):
                mean = left / (limit.n_items - n_seen)
                wealth *= 1 + bet * (mean - loss) / (1 - mean)
                left -= loss
            wealths.append(wealth)
    return np.mean(wealths)


def test_the_betting_limit_is_where_a_plain_loop_wins_one_over_delta():
    losses = np.random.default_rng(0).beta(1, 4, 40)
    limit = BettingLimit(40, 300, 0.05)
    total = limit.most_undrawn(losses) + losses.sum()
    assert naive_wealth(limit, total, losses) == pytest.approx(20)


def test_the_betting_limit_rises_with_any_loss_and_takes_a_blank_for_the_worst():
    losses = np.random.default_rng(1).beta(1, 4, 30)
    limit = BettingLimit(30, 200, 0.05)
    total = limit.most_undrawn(losses) + losses.sum()
    for row in range(0, 30, 7):
        worse, blank = losses.copy(), losses.copy()
        worse[row], blank[row] = 1, np.nan
        higher = limit.most_undrawn(worse) + worse.sum()
        assert higher > total
        assert limit.most_undrawn(blank) + np.nansum(blank) == pytest.approx(higher)
    assert limit.most_undrawn(np.ones(30)) == 170


@pytest.mark.parametrize("shape", [(0.05, 1), (1, 1), (20, 60), (1, 0.1)])
def test_the_betting_limit_holds_and_beats_hoeffdings(shape):
    rng = np.random.default_rng(2)
    loss, limit = rng.beta(*shape, 500), BettingLimit(60, 500, 0.1)
    samples = [rng.choice(loss, 60, replace=False) for _ in range(200)]
    uppers = np.array([limit.most_undrawn(x) + x.sum() for x in samples]) / 500
    assert np.mean(uppers < loss.mean()) <= 0.1
    assert np.median(uppers) - loss.mean() < np.sqrt(np.log(10) / 120)


@pytest.mark.parametrize("is_binary", [True, False])
def test_the_smallest_useful_sample_is_just_enough(is_binary):
    def plan(n_drawn):
        drawn = np.arange(1000) < n_drawn
        options = {"delta": 0.05, "max_error": 0.05, "is_binary": is_binary}
        return plan_of(np.zeros(1000), drawn, drawn, **options)

    n_needed = plan(10).sample_needed()
    assert plan(n_needed - 1).cut is None
    assert not len(plan(n_needed).required)
    assert replace(plan(n_needed), is_random=False).promised() == 1 - n_needed / 1000
