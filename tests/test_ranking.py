import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict

from skcrowd.exceptions import CrowdWarning, InputError, InputWarning
from skcrowd.ranking import (
    BradleyTerry,
    Comparisons,
    _uncertainty,
    leaderboard,
    suggest_pairs,
    verdicts,
)
from skcrowd.ranking._suggest import greedy_pairs
from skcrowd.ranking._ties import outcome_probabilities
from skcrowd.ranking._uncertainty import _column_squares

pytestmark = pytest.mark.sklearn

SCORES = np.linspace(-1, 1, 5)


def simulate(
    n=2000, seed=0, reliability=(1,), bias=(0,), prompt_sd=0, length=0, ties=0
):
    rng = np.random.default_rng(seed)
    left = rng.integers(5, size=n)
    right = (left + rng.integers(1, 5, size=n)) % 5
    judge, prompt = rng.integers(len(bias), size=n), rng.integers(40, size=n)
    quality = SCORES + rng.normal(0, prompt_sd, (40, 5))
    longer = rng.normal(size=n) + (left == 0) - (right == 0)
    lead = quality[prompt, left] - quality[prompt, right]
    odds = np.take(reliability, judge) * lead + np.take(bias, judge) + length * longer
    winner = np.where(rng.random(n) < expit(odds), "left", "right")
    winner[rng.random(n) < np.take(ties, judge, mode="clip")] = "tie"
    columns = {"left": left, "right": right, "winner": winner, "worker": judge}
    return pd.DataFrame(columns | {"prompt": prompt, "longer": longer})


def build(rows, *extras):
    columns = {
        "workers": rows.worker,
        "prompts": rows.prompt,
        "covariates": rows.longer,
    }
    return Comparisons(
        rows.left, rows.right, rows.winner, **{name: columns[name] for name in extras}
    )


def both_orders(*winners_and_losers, repeat=1):
    first, second = map(list, zip(*winners_and_losers * repeat, strict=True))
    return Comparisons(first + second, second + first, first + first)


def test_a_winner_is_a_side_or_a_name():
    named = Comparisons([1, 2, 3], [2, 3, 1], [2, 2, 3])
    assert named.winner.tolist() == ["right", "left", "left"]
    clothes = Comparisons(["tie", "hat"], ["hat", "tie"], ["tie", "left"])
    assert clothes.winner.tolist() == ["tie", "left"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"winner": ["left", "Draw"]}, "1 row it is 'Draw'"),
        ({"winner": ["c", "c"]}, "1 row it is 'c'"),
        ({"winner": ["left", None]}, "`winner` is missing in 1 row"),
        ({"right": ["b"]}, "`right` has 1 entries for 2 rows"),
        ({"right": [1, 2]}, "mix types"),
        ({"prompts": [1, np.nan]}, "`prompts` is missing"),
        ({"covariates": {"length": [0, np.inf]}}, "'length' must be a finite"),
        ({"covariates": {"side": [0, 1]}}, "cannot be called"),
    ],
)
def test_bad_columns_are_refused(arguments, message):
    good = {"left": ["a", "b"], "right": ["b", "c"], "winner": ["left", "tie"]}
    with pytest.raises(InputError, match=message):
        Comparisons(**good | arguments)


def test_a_thing_compared_with_itself_is_reported_and_wins_nothing():
    with pytest.warns(InputWarning, match="In 1 row a thing is compared with itself"):
        pairs = Comparisons(list("aba"), list("baa"), ["a", "a", "left"])
    assert leaderboard(pairs)[["win_rate", "n"]].to_numpy().tolist() == [[1, 2], [0, 2]]
    assert pairs.to_votes().n_votes == 2


def test_rankings_are_cut_into_pairs():
    pairs = Comparisons.from_rankings(
        [1, 1, 1, 1, 2, 2], list("dcbaab"), [1, 2, None, None, 1, 1]
    )
    found = {"".join(row[:2]): row[2] for row in np.asarray(pairs)}
    assert found == dict.fromkeys(["ac", "ad", "bc", "bd", "cd"], "right") | {
        "ab": "tie"
    }
    assert BradleyTerry().fit(pairs).biases_ == {}
    with pytest.raises(InputError, match="lists 'a' more than once"):
        Comparisons.from_rankings([1, 1], ["a", "a"], [1, 2])
    with pytest.raises(InputError, match="the limit is"):
        Comparisons.from_rankings(np.zeros(7000), np.arange(7000), np.arange(7000))


def test_random_rankings_show_no_leader_though_their_pairs_would():
    rng = np.random.default_rng(0)
    ranked = Comparisons.from_rankings(
        np.arange(12).repeat(40), np.tile(np.arange(40), 12), rng.random(480)
    )
    loose = Comparisons(ranked.left, ranked.right, ranked.winner)
    model = BradleyTerry(judges=False)
    honest, naive = (leaderboard(pairs, model=model) for pairs in (ranked, loose))
    assert (honest.lower * honest.upper < 0).mean() >= 0.9
    assert (naive.lower * naive.upper < 0).mean() < 0.6


def test_scikit_learn_splits_tunes_and_pickles():
    pairs = build(simulate(300, ties=0.1), "workers", "prompts")
    search = GridSearchCV(BradleyTerry(), {"alpha": [1e4, "auto"]}, cv=2).fit(pairs)
    assert search.best_params_ == {"alpha": "auto"}
    chances = cross_val_predict(
        BradleyTerry(),
        pairs,
        groups=pairs.prompts,
        cv=GroupKFold(2),
        method="predict_proba",
    )
    assert_allclose(chances.sum(axis=1), np.ones(300))
    model = search.best_estimator_
    assert pickle.loads(pickle.dumps(model)).score(pairs) == model.score(pairs)
    with pytest.raises(NotFittedError):
        clone(model).predict(pairs)
    with pytest.raises(InputError, match="must be Comparisons"):
        model.fit(pairs.to_frame())
    with pytest.warns(ConvergenceWarning):
        BradleyTerry(max_iter=1).fit(pairs)


def test_the_textbook_model_equals_choix():
    choix = pytest.importorskip("choix")
    rows = simulate(300)
    sides = rows[["left", "right"]].to_numpy()
    wins = np.where((rows.winner == "left").to_numpy()[:, None], sides, sides[:, ::-1])
    model = BradleyTerry(judges=False, alpha=0.7).fit(build(rows, "workers", "prompts"))
    expected = choix.opt_pairwise(5, wins.tolist(), alpha=0.7, tol=1e-12)
    assert_allclose(model.scores_, expected, atol=1e-6)


def test_the_textbook_model_equals_evalica_with_ties():
    evalica = pytest.importorskip("evalica")
    rows, side = simulate(300, ties=0.2), evalica.Winner
    winners = rows.winner.map({"left": side.X, "right": side.Y, "tie": side.Draw})
    found = evalica.bradley_terry(rows.left, rows.right, winners, tolerance=1e-12)
    expected = np.log(found.scores.sort_index())
    model = BradleyTerry(judges=False, alpha=0).fit(build(rows))
    assert_allclose(model.scores_, expected - expected.mean(), atol=1e-6)


@pytest.mark.parametrize("model", [BradleyTerry(), BradleyTerry(judges=False, alpha=0)])
def test_a_chain_and_all_ties_are_finite(model):
    chain = leaderboard(both_orders("ab", "bc", "cd"), model=model)
    assert chain.index.tolist() == list("abcd")
    assert np.isfinite(chain.to_numpy()).all()
    assert ((chain.lower < chain.score) & (chain.score < chain.upper)).all()
    tied = Comparisons(list("abc") * 5, list("bca") * 5, ["tie"] * 15)
    assert leaderboard(tied, model=model)["rank"].tolist() == [1, 1, 1]
    assert clone(model).fit(tied).predict_proba(tied)[:, 2].min() > 0.9


def test_parts_are_ranked_apart():
    with pytest.warns(CrowdWarning, match="2 parts"):
        board = leaderboard(both_orders("ab", "zy", "yx", repeat=10))
    assert board.index.tolist() == list("zyxab")
    assert board["rank"].tolist() == board.rank_upper.tolist() == [1, 2, 3, 1, 2]
    assert_allclose(board.groupby("part").score.mean(), 0, atol=1e-9)


def test_neither_the_order_of_rows_nor_that_of_names_matters():
    rows = simulate(400, bias=(0, 1), reliability=(1, 0.5), ties=0.1)
    other = rows.sample(frac=1, random_state=0)
    other[["left", "right", "worker"]] *= -1
    first, second = (
        build(r, "workers", "prompts", "covariates") for r in (rows, other)
    )
    assert_allclose(leaderboard(first), leaderboard(second), atol=1e-8)


def test_a_copy_of_a_thing_gets_its_interval():
    rows = simulate(500)
    copy = rows[(rows.left == 2) | (rows.right == 2)].replace(
        {"left": 2, "right": 2}, 9
    )
    board = leaderboard(build(pd.concat([rows, copy]), "prompts"))
    assert_allclose(board.loc[2, :"rank"], board.loc[9, :"rank"], atol=1e-8)


def test_judges_are_recovered_and_unseen_ones_are_average():
    reliability, bias = [2, 1.5, 1, -0.5], [0, 1, -0.5, 0]
    model = BradleyTerry().fit(build(simulate(6000, 0, reliability, bias), "workers"))
    judges = model.describe_judges(delta=0.001)
    for name, truth in ("reliability", reliability), ("side_bias", bias):
        assert (judges[f"{name}_lower"] < truth).all()
        assert (judges[f"{name}_upper"] > truth).all()
        assert (judges[f"{name}_upper"] - judges[f"{name}_lower"]).max() < 0.8
    assert judges.reliability.mean() == pytest.approx(1)
    new = Comparisons([4, 77], [77, 78], ["left"] * 2, workers=[99, 99])
    expected = expit(np.array([model.scores_[4], 0]) + model.biases_["side"])
    assert_allclose(model.predict_proba(new)[:, 0], expected)


def test_shrinkage_is_learnt():
    def spread(bias):
        pairs = build(simulate(2000, 0, [1] * 50, bias), "workers")
        return BradleyTerry().fit(pairs).judges_.side_bias.std()

    assert spread([0] * 50) < 0.1
    assert spread([1, -1] * 25) > 0.8


def test_each_judge_has_a_rate_of_ties():
    pairs = build(simulate(2000, 0, (1, 1), (0, 0), ties=(0.05, 0.6)), "workers")
    model = BradleyTerry().fit(pairs)
    expected = pd.Series(model.predict_proba(pairs)[:, 2]).groupby(pairs.workers).mean()
    assert_allclose(expected, model.judges_.tie_rate, atol=0.02)


def test_ties_follow_davidson_and_keep_the_expected_points():
    odds, log_nu = np.meshgrid([-25.0, -1, 0, 3], [-4.0, 0, 5])
    left, right, tie = outcome_probabilities(odds, log_nu)
    assert_allclose(left + right + tie, 1)
    assert_allclose(left + tie / 2, expit(odds))
    assert_allclose(tie, np.exp(log_nu) * np.sqrt(left * right))


def test_a_covariate_is_controlled_for_in_any_unit():
    rows = simulate(4000, length=1)
    pairs = build(rows, "covariates")
    model = BradleyTerry().fit(pairs)
    assert_allclose(model.scores_, SCORES, atol=0.15)
    assert model.judges_.longer_bias.item() == pytest.approx(1, abs=0.1)
    scaled = BradleyTerry().fit(
        build(rows.assign(longer=rows.longer * 1e6), "covariates")
    )
    assert_allclose(scaled.scores_, model.scores_)
    with pytest.raises(InputError, match="controls for 'longer'"):
        model.predict_proba(build(rows))
    pairs.controlled = []
    assert BradleyTerry().fit(pairs).scores_[0] > SCORES[0] + 0.5


def test_consistency_compares_the_two_orders():
    winners = ["a", "a", "left", "left"]
    pairs = Comparisons(list("abab"), list("baba"), winners, workers=[0, 0, 1, 1])
    judges = BradleyTerry().fit(pairs).judges_
    assert judges.consistency.tolist() == [1, 0]
    assert judges.left_rate.tolist() == [0.5, 1]
    assert judges.consistency_upper[1] == pytest.approx(0.7935, abs=1e-4)  # Wilson's


def test_what_cannot_be_told_from_quality_is_named():
    rows = simulate()
    with pytest.warns(CrowdWarning, match="one side cannot be told"):
        model = BradleyTerry().fit(build(rows[rows.left < rows.right]))
    assert model.biases_["side"] == pytest.approx(0, abs=1e-6)
    fixed = rows.assign(longer=rows.left**2 - rows.right**2)
    with pytest.warns(CrowdWarning, match="'longer' cannot be told"):
        assert BradleyTerry().fit(build(fixed, "covariates")).confounded_ == ["longer"]


def test_listing_the_winner_first_is_no_side_bias():
    rows = simulate()
    swap = rows.winner == "right"
    first, second = rows.left.mask(swap, rows.right), rows.right.mask(swap, rows.left)
    model = BradleyTerry().fit(Comparisons(first, second, first))
    assert_allclose(model.scores_, BradleyTerry(judges=False).fit(build(rows)).scores_)


def test_clustered_intervals_match_statsmodels():
    api = pytest.importorskip("statsmodels.discrete.discrete_model")
    rows = simulate(prompt_sd=1)
    contrast = np.vstack([np.eye(4), -np.ones(4)])
    logit = api.Logit(rows.winner == "left", contrast[rows.left] - contrast[rows.right])
    model, margins = BradleyTerry(judges=False, alpha=0), []
    for extras, options, quantile, rtol in [
        ((), {}, 1.959964, 1e-4),
        (
            ("prompts",),
            {"cov_type": "cluster", "cov_kwds": {"groups": rows.prompt}},
            2.02,
            0.02,
        ),
    ]:
        covariance = np.asarray(logit.fit(disp=0, **options).cov_params())
        board = leaderboard(build(rows, *extras), model=model).sort_index()
        margins.append(board.upper - board.score)
        expected = quantile * np.sqrt(np.diag(contrast @ covariance @ contrast.T))
        assert_allclose(margins[-1], expected, rtol=rtol)
    assert (margins[1] > 1.5 * margins[0]).all()


@pytest.mark.parametrize("limit", [3000, 12, 2])
def test_intervals_are_the_same_from_a_sparse_table_of_clusters(limit, monkeypatch):
    pairs = build(
        simulate(2000, 0, [1] * 8, [0] * 8, prompt_sd=0.5), "workers", "prompts"
    )
    monkeypatch.setattr(_uncertainty, "MAX_DENSE", limit)
    whole, judges = leaderboard(pairs), BradleyTerry().fit(pairs).judges_
    monkeypatch.setattr(_uncertainty, "_MAX_TABLE", 0)
    pd.testing.assert_frame_equal(leaderboard(pairs), whole)
    pd.testing.assert_frame_equal(BradleyTerry().fit(pairs).judges_, judges)


@pytest.mark.parametrize("limit", [12, 2])
def test_intervals_of_large_models_are_near_the_exact_ones(limit, monkeypatch):
    pairs = build(
        simulate(2000, 0, [1] * 8, [0] * 8, prompt_sd=0.5), "workers", "prompts"
    )
    exact = leaderboard(pairs)
    monkeypatch.setattr(_uncertainty, "MAX_DENSE", limit)
    rough = leaderboard(pairs)
    ratio = (rough.upper - rough.score) / (exact.upper - exact.score)
    assert ratio.between(0.9, 1.4).all()


@pytest.mark.parametrize("extras", [["prompts"], []])
def test_people_correct_the_win_rates(extras):
    people = simulate(3000).assign(prompt=range(3000))
    favoured = people.winner.mask(people.left == 0, "left")
    judges = build(people.assign(winner=favoured), *extras)
    swapped = people.sample(600, random_state=0)
    swapped = swapped.rename(columns={"left": "right", "right": "left"})
    swapped["winner"] = swapped.winner.map({"left": "right", "right": "left"})
    board = leaderboard(judges, humans=build(swapped, *extras)).sort_index()
    truth = leaderboard(build(people)).sort_index().win_rate
    assert truth.between(board.win_rate_lower, board.win_rate_upper).all()
    assert board.judges_win_rate[0] > board.win_rate_upper[0] + 0.2
    assert board.n_checked.sum() == 1200
    assert board.attrs["is_random_sample"]


def test_people_who_checked_other_or_chosen_pairs_are_reported():
    rows = simulate(600).assign(prompt=range(600))
    judges = build(rows[:500], "prompts")
    with pytest.warns(CrowdWarning) as caught:
        board = leaderboard(
            judges, humans=build(rows.query("left + right < 3"), "prompts")
        )
    assert "matched no comparison" in str(caught[0].message)
    assert "do not look like a random sample" in str(caught[1].message)
    assert board.loc[4, ["win_rate_lower", "win_rate_upper"]].tolist() == [0, 1]
    assert board.loc[0, ["win_rate_lower", "win_rate_upper"]].isna().all()
    with pytest.raises(InputError, match="No row of `humans`"):
        leaderboard(judges, humans=build(rows))


def test_verdicts_trust_the_judge_who_ignores_the_order():
    rng, records = np.random.default_rng(0), []
    better = rng.choice(["a", "b"], 60)
    for prompt, best in enumerate(better):
        for left, right in "ab", "ba":
            records += [(left, right, best, judge, prompt) for judge in (0, 1)]
            records += [(left, right, "left", judge, prompt) for judge in (2, 3, 4)]
    left, right, winner, workers, prompts = zip(*records, strict=True)
    pairs = Comparisons(left, right, winner, workers=workers, prompts=prompts)
    assert pairs.to_votes().shape == (60, 5)
    table = verdicts(pairs)
    assert table.left.where(table.winner == "left", table.right).tolist() == [*better]
    assert (
        verdicts(Comparisons(["a", "b"], ["b", "a"], ["left"] * 2)).winner[0] == "tie"
    )


def test_greedy_pairs_match_a_naive_search():
    rng = np.random.default_rng(0)
    scores, root = rng.normal(size=5), rng.normal(size=(5, 8))
    covariance = root @ root.T / 8
    pairs = list(zip(*np.triu_indices(5, 1), strict=True))
    steps = np.array([np.eye(5)[i] - np.eye(5)[j] for i, j in pairs])
    leads = steps @ scores
    weights = norm.pdf(leads, scale=np.sqrt(np.diag(steps @ covariance @ steps.T)))
    for found in greedy_pairs(scores, covariance, 12):
        after = [
            np.linalg.inv(
                np.linalg.inv(covariance) + expit(d) * expit(-d) * np.outer(x, x)
            )
            for x, d in zip(steps, leads, strict=True)
        ]
        best = np.argmin([weights @ np.diag(steps @ c @ steps.T) for c in after])
        assert tuple(found) == pairs[best]
        covariance = after[best]


def test_suggestions_join_parts_and_alternate_sides():
    pairs = both_orders("ab", "ba", "xy", "yx", repeat=20)
    with pytest.warns(CrowdWarning, match="parts"):
        model = BradleyTerry().fit(pairs)
    table = suggest_pairs(model, pairs, 16)
    assert (table.left.isin(["a", "b"]) != table.right.isin(["a", "b"])).all()
    assert table.left.isin(["a", "b"]).mean() == pytest.approx(0.5, abs=0.13)


def test_column_squares_equal_those_of_the_product():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(7, 6)), np.r_[np.eye(4), rng.normal(size=(2, 4))]
    found = _column_squares(sparse.csr_array(left), sparse.csr_array(right))
    assert found == pytest.approx(((left @ right) ** 2).sum(axis=0))
