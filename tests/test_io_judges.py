"""Judges' logs mean what their tools mean by them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skcrowd import Job, Project
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_comparisons, read_votes
from skcrowd.ranking import BradleyTerry, Comparisons, leaderboard

EXPORTS = Path(__file__).parent / "exports"
FOR_A = {"A>>B": [1, 1, 1], "A>B": [1], "A=B": [0.5], "B>A": [0], "B>>A": [0, 0, 0]}


def triples(file):
    return {*zip(*(column.tolist() for column in file.votes.to_long()), strict=True)}


def arena_hard(key="uid", n=60):
    rng = np.random.default_rng(0)
    verdicts = rng.choice([*FOR_A, None], (2, n, 2)).tolist()
    return pd.DataFrame(
        {key: f"q{q}", "category": "ab"[q % 2], "judge": "j", "model": model}
        | {"games": [{"score": score} for score in games]}
        for model, own in zip("mn", verdicts, strict=True)
        for q, games in enumerate(own)
    )


def published_rate(records, needs_both):
    wins = []
    for first, second in ([game["score"] for game in r] for r in records["games"]):
        if not needs_both or (first and second):
            wins += [1 - x for x in FOR_A.get(first, [])] + FOR_A.get(second, [])
    return np.mean(wins)


@pytest.mark.parametrize("key", ["question_id", "uid"])
def test_arena_hard_s_win_rates_are_its_own(key):
    records = arena_hard(key)
    board = Job(records, group="category").run().labels.set_index(["group", "name"])
    for group, rows in [("all", records), *records.groupby("category")]:
        expected = published_rate(rows[rows["model"] == "m"], key == "uid")
        assert board.loc[(group, "m"), "win_rate"] == pytest.approx(expected)


def test_a_project_keeps_the_strength_of_preferences(tmp_path):
    records, project = arena_hard(), Project(tmp_path / "project")
    for n, rows in records.groupby("category"):
        rows.to_json(tmp_path / f"{n}.jsonl", orient="records", lines=True)
        board = project.update(tmp_path / f"{n}.jsonl").labels.set_index("name")
    expected = published_rate(records[records["model"] == "m"], True)
    assert board.loc["m", "win_rate"] == pytest.approx(expected)


def test_alpaca_eval_s_preference_is_a_probability():
    preferences = [1.95, 1.45, 1.4, 0, 1.5, 2, 1, -1, None]
    rows = pd.DataFrame({"preference": preferences, "instruction": range(9)})
    found = read_comparisons(rows.assign(generator_1="base", generator_2="new"))
    assert found.dropped == {"no verdict": 2}
    rate = leaderboard(found).loc["new", "win_rate"]
    assert rate == pytest.approx(np.mean([0.95, 0.45, 0.4, 0.5, 0.5, 1, 0]))


def test_scores_follow_points_and_weights():
    sides = ["a"] * 400, ["b"] * 400
    soft = Comparisons(*sides, ["left"] * 400, points=[0.75] * 400)
    heavy = Comparisons(*sides, ["left", "right"] * 200, weights=[3, 1] * 200)
    for pairs in soft, heavy, heavy[:200]:
        a, b = BradleyTerry(judges=False).fit(pairs).scores_
        assert a - b == pytest.approx(np.log(3), abs=0.05)
    for wrong in {"points": [0.25]}, {"points": [2]}, {"weights": [0]}:
        with pytest.raises(InputError, match=next(iter(wrong))):
            Comparisons(["a"], ["b"], ["left"], **wrong)


def test_intervals_cover_soft_preferences():
    rng, hits = np.random.default_rng(0), []
    for _ in range(100):
        points = rng.beta(1.2, 0.8, 60)
        winners = np.where(points > 0.5, "left", "right")
        pairs = Comparisons(["a"] * 60, ["b"] * 60, winners, points=points)
        row = leaderboard(pairs, model=BradleyTerry(judges=False)).loc["a"]
        hits.append(row["lower"] < np.log(1.5) / 2 < row["upper"])
    assert np.mean(hits) >= 0.9


def test_battles_that_were_not_anonymous_are_dropped():
    rows = pd.DataFrame({"winner": ["model_a", "model_b"], "anony": [True, False]})
    found = read_comparisons(rows.assign(model_a="x", model_b="y", category="c"))
    assert (found.winner.tolist(), found.dropped) == (["left"], {"not anonymous": 1})


@pytest.mark.parametrize("question", ["fact", "short"])
def test_promptfoo_s_grader_errors_are_no_votes(question):
    with pytest.warns(InputWarning, match="weight of 0"):
        found = read_votes(EXPORTS / "promptfoo.json.gz", label=question)
    assert found.dropped["unparsed"] == 2
    assert found.votes.votes_per_item.tolist() == [1, 3]
    assert found.votes.to_long()[2].tolist() == ["true", "false", "false", "false"]
    assert not any("quota" in worker for worker in found.votes.worker_ids)


def test_promptfoo_s_forced_passes_are_no_votes_but_their_scores_are():
    path = EXPORTS / "promptfoo.json.gz"
    with pytest.warns(InputWarning, match="label='score'"):
        found = read_votes(path, label="kind")
    assert found.votes.worker_ids.tolist() == ["file://judge.js temperature=0"]
    assert found.dropped["pass forced by a weight of 0"] == 3
    scores = Job(path, label=["kind", "score"]).run().labels
    assert (scores["n_votes"].tolist(), scores["label"].tolist()) == ([2, 3], [1, 0])


def promptfoo(*parts):
    grading = {"componentResults": [*parts]}
    return pd.DataFrame([{"testIdx": 0, "promptIdx": 0, "gradingResult": grading}])


def grade(kind, provider, score=1, reason="Fine."):
    test = {"type": kind, "value": "kind", "provider": provider}
    return {"pass": bool(score), "score": score, "reason": reason, "assertion": test}


def test_promptfoo_s_judges_are_models_that_grade():
    found = read_votes(
        promptfoo(
            grade("agent-rubric", None),
            grade("similar:cosine", "embedder"),
            grade("factuality", "down", 0, "API error: 429"),
            grade("factuality", "strict", 0, "Errors in every date."),
            grade("llm-rubric", "wary", 0, "API key is leaked."),
        )
    )
    assert found.votes.worker_ids.tolist() == ["default", "strict", "wary"]
    with pytest.warns(InputWarning, match="pass has a score of 0"):
        read_votes(promptfoo(grade("llm-rubric", "j", 0) | {"pass": True}))


@pytest.mark.parametrize("name", ["inspect.eval", "inspect.json.gz"])
def test_inspect_s_votes_are_the_judges_own(name):
    with pytest.warns(InputWarning, match="added or excluded 4 scores"):
        found = read_votes(EXPORTS / name)
    panel = "model_graded_qa1 "
    given = {"model_graded_qa": "CI-", f"{panel}1": "CIC", f"{panel}2": "C-C"}
    assert triples(found) == {
        (item, judge, grade)
        for judge, grades in (given | {"yes_no": "CIC"}).items()
        for item, grade in enumerate(grades, 1)
        if grade != "-"
    }


def test_a_damaged_eval_log_is_named(tmp_path):
    data = bytearray((EXPORTS / "inspect.eval").read_bytes())
    data[2000:2100] = bytes(100)
    (path := tmp_path / "log.eval").write_bytes(data)
    with pytest.raises(InputError, match="Inspect log is damaged"):
        read_votes(path)


def test_true_stays_true_where_no_scorer_gives_letters(tmp_path):
    samples = [{"id": 1, "epoch": 1, "scores": {"a": {"value": True}}}]
    (path := tmp_path / "log.json").write_text(
        json.dumps({"version": 2, "eval": {"task": "t"}, "samples": samples})
    )
    assert triples(read_votes(path)) == {(1, "a", "true")}
