"""The job in Python: its inputs, its result, and the kinds of judgement."""

import json
import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcrowd import DawidSkeneAggregator, Job, SoftLabelClassifier, Votes
from skcrowd._cli import main
from skcrowd.datasets import make_crowd
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import save_model

N = 200
TRUTH = np.random.default_rng(0).choice(["no", "yes"], N)
VOTES = make_crowd(TRUTH, 15, votes_per_item=5, accuracy=0.8, random_state=0)
ROWS = pd.DataFrame(
    dict(zip(["item", "worker", "label"], VOTES.to_long(), strict=True))
)
GOLD = pd.Series(TRUTH).sample(60, random_state=0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "matplotlib", None)  # for speed


def test_the_command_prints_and_writes_what_the_job_gives(capsys):
    ROWS.to_csv("votes.csv", index=False)
    GOLD.rename("gold").rename_axis("item").to_csv("gold.csv")
    result = Job("votes.csv", gold="gold.csv", budget=20).run()
    command = "aggregate votes.csv --gold gold.csv --budget 20 -o labels.csv"
    assert main(f"{command} --workers workers.csv --review review.csv".split()) == 0
    assert capsys.readouterr().err == f"{result}\n"
    assert main(f"{command} --json --report report.html".split()) == 0
    assert json.loads(capsys.readouterr().out) == result.summary
    with open("report.html", encoding="utf-8") as page:
        assert page.read() == result.to_html()
    for name in ("labels", "workers", "review"):
        table = getattr(result, name).drop(
            columns=["copy_of", "reason", "known"], errors="ignore"
        )
        written = pd.read_csv(f"{name}.csv")[table.columns]
        assert_frame_equal(written, table, check_dtype=False, atol=1e-6)


def test_files_frames_and_votes_give_the_same_labels():
    polars = pytest.importorskip("polars")
    ROWS.to_csv("votes.csv", index=False)
    table = GOLD.rename("gold").rename_axis("item").reset_index()
    expected = Job("votes.csv", gold=GOLD).run()
    for source, gold in [
        (ROWS, table),
        (
            polars.DataFrame(ROWS.to_dict("list")),
            polars.DataFrame(table.to_dict("list")),
        ),
        (VOTES, GOLD),
    ]:
        result = Job(source, gold=gold).run()
        assert_frame_equal(result.labels, expected.labels)
        assert result.summary["delivered"] == expected.summary["delivered"]


def test_an_estimator_is_cloned_and_named():
    given = DawidSkeneAggregator(confusion="symmetric")
    result = Job(VOTES, aggregator=given).run()
    assert not hasattr(given, "classes_")
    assert result.summary["aggregator"] == "dawid-skene"
    assert_allclose(result.labels["score_yes"], given.fit_transform(VOTES).ravel())


def test_the_sample_goes_back_as_gold():
    sheet = Job(ROWS).sample(50, seed=1, path="sheet.csv")
    assert sheet["item"].tolist() == pd.read_csv("sheet.csv")["item"].tolist()
    assert sheet["item"].tolist() != Job(ROWS).sample(50)["item"].tolist()
    result = Job(ROWS, gold=sheet.assign(gold=TRUTH[sheet["item"]])).run()
    assert result.summary["delivered"]["n_checked"] == 50


def test_a_result_shows_itself_and_survives_a_pickle():
    result = Job(ROWS.replace({"yes": '"><b>'}), exclude_worker=4).run()
    assert result._repr_html_().count("<") == 2
    assert (
        repr(Job(ROWS, delta=0.1)) == "Job(<DataFrame of shape (1000, 3)>, delta=0.1)"
    )
    stored = pickle.dumps(result)
    assert b"_kinds" not in stored
    opened = pickle.loads(stored)
    assert (str(opened), opened.summary) == (str(result), result.summary)
    opened.write("labels.csv", review="review.xlsx", report="r.html", model="m")
    later = Job(ROWS.replace({"yes": '"><b>'}), model="m").run()
    assert later.summary["dropped"] == {"excluded worker": VOTES.votes_per_worker[4]}
    assert later.labels["label"].tolist() == result.labels["label"].tolist()


def test_warnings_reach_python_and_the_summary():
    with pytest.warns(InputWarning, match="duplicates"):
        result = Job(pd.concat([ROWS, ROWS[:3]])).run()
    (warning,) = result.summary["warnings"]
    assert "--duplicates" in warning


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 0.05}, "`max_error` needs `gold`"),
        ({"budget": -1}, "whole number"),
        ({"delta": 0.95}, "pass 0.05"),
        ({"aggregator": "best"}, "dawid-skene"),
        ({"control_column": "absent"}, "`control_column` is 'absent'"),
        ({"model": "m", "aggregator": "majority"}, "`aggregator` does not work"),
        (
            {"kind": "classes", "aggregator": "rating", "order": ["no", "yes"]},
            "for grades",
        ),
        ({"scheduler": "local"}, "reads files"),
    ],
)
def test_a_mistake_names_the_keyword(options, message):
    with pytest.raises(InputError, match=message):
        Job(ROWS, **options).run()


def test_nothing_is_written_if_one_output_is_refused(tmp_path):
    result = Job(ROWS.drop(columns="worker"), worker="@none").run()
    with pytest.raises(InputError, match="no workers"):
        result.write("labels.csv", workers="workers.csv", report="report.html")
    assert not list(tmp_path.iterdir())


def graded(n_grades=5):
    rng = np.random.default_rng(0)
    truth = rng.integers(n_grades, size=N)[ROWS["item"]]
    grades = (truth + rng.normal(0, 0.6, len(ROWS))).round().clip(0, n_grades - 1)
    return ROWS.assign(label=grades.astype(int))


@pytest.mark.parametrize(
    ("options", "kind", "level"),
    [
        ({}, "classes", "nominal"),
        ({"order": range(5)}, "grades", "ordinal"),
        ({"numeric": True}, "grades", "ordinal"),
        ({"kind": "grades"}, "grades", "ordinal"),
        ({"kind": "scores"}, "scores", "interval"),
    ],
)
def test_numbers_are_classes_unless_the_user_says_otherwise(options, kind, level):
    result = Job(graded(), **options).run()
    assert result.summary["kind"] == kind
    (line,) = [x for x in str(result).splitlines() if x.startswith("Agreement")]
    assert line.split(")")[0].endswith(level)
    assert ("If the labels are grades" in line) == (kind == "classes")
    page = result.to_html()
    assert f"alpha, {level})" in page


def test_one_odd_vote_leaves_grades_as_grades():
    rows = graded(10).astype({"label": float})
    rows.loc[0, "label"] = 7.5
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        result = Job(rows, numeric=True).run()
    assert result.summary["kind"] == "grades"
    assert 7.5 not in set(result.labels["label"])


def test_the_majority_of_scores_is_their_median():
    rows = ROWS.assign(label=np.random.default_rng(0).normal(size=len(ROWS)).round(3))
    rows = rows.sample(frac=0.7, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        result = Job(rows, numeric=True, aggregator="majority").run()
        result.save_model("m")
        again = Job(rows.assign(item=rows["item"] + N), model="m").run()
    medians = rows.groupby("item")["label"].median()
    assert result.summary["kind"] == "scores"
    assert_allclose(result.labels["label"], medians)
    assert_allclose(again.labels["label"], medians)


@pytest.mark.parametrize("on_votes", [True, False])
def test_a_pipeline_saved_from_python_labels_features(on_votes):
    x = np.where(TRUTH == "yes", 3.0, -3.0) + np.random.default_rng(1).normal(size=N)
    X = pd.DataFrame({"x": x})
    last = (
        SoftLabelClassifier(LogisticRegression()) if on_votes else LogisticRegression()
    )
    model = make_pipeline(StandardScaler(), last).fit(X, VOTES if on_votes else TRUTH)
    save_model(model, "python.skops")
    features = X.assign(item=range(N))
    alone = Job(features=features, model="python.skops").run()
    assert alone.labels["label"].tolist() == model.predict(X).tolist()
    assert alone.labels["item"].tolist() == list(range(N))
    beside = Job(ROWS[:100], features=features, model="python.skops").run()
    assert beside.labels["source"].tolist() == ["votes"] * 20 + ["model"] * (N - 20)
    beside.save_model("again.skops")
    again = Job(ROWS[:100], features=features, model="again.skops").run()
    assert again.summary["since_saved"]["n_new_items"] == 0


def test_too_many_scores_are_refused_with_their_memory():
    items = np.arange(60_000)
    with pytest.raises(InputError, match="1,000 classes would take about 4 GB"):
        Job(Votes.from_long(items, items % 7, items % 1000)).run()


def test_ready_votes_refuse_the_options_of_a_table():
    with pytest.raises(InputError, match="`label` does not work with ready Votes"):
        Job(Votes([["a", "b"], ["a", "a"]]), label="mood").run()
