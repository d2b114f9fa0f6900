"""Judges against people, through the job and the command."""

import json

import numpy as np
import pandas as pd
import pytest

from skcrowd import Job, Votes
from skcrowd._cli import main
from skcrowd.datasets import make_crowd
from skcrowd.diagnostics import compare_judges
from skcrowd.exceptions import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TRUTH = np.resize(["fail", "pass", "unsure"], 150)
RESULTS = ["winning_rate", "advantage", "replaces"]


def long(names, accuracy, seed, n_items=150):
    votes = make_crowd(TRUTH[:n_items], accuracy=accuracy, random_state=seed)
    items, workers, labels = votes.to_long()
    workers = np.array(names)[workers]
    return pd.DataFrame({"item": items, "worker": workers, "label": labels})


JUDGES = long(["good", "fair", "<b>poor"], [0.95, 0.7, 0.4], seed=0)
PEOPLE = long(["p0", "p1", "p2"], [0.85] * 3, seed=1, n_items=120)


def run(source=JUDGES, humans=PEOPLE, **options):
    return Job(source, humans=humans, **{"aggregator": "majority"} | options).run()


@pytest.fixture(scope="module")
def result():
    return run()


def test_the_table_has_the_librarys_figures_and_people_are_not_pooled(result):
    expected = compare_judges(Votes.from_long(JUDGES), Votes.from_long(PEOPLE))
    found = result.workers.set_index("worker").sort_index()
    assert found[RESULTS].values.tolist() == expected[RESULTS].values.tolist()
    pd.testing.assert_frame_equal(result.labels, run(humans=None).labels)
    judges = pd.DataFrame(json.loads(json.dumps(result.summary))["judges"])
    assert judges.query("is_consensus").judge.tolist() == ["consensus"]
    assert result.summary["humans"]["best_judge"] == "good"


def test_the_console_and_the_page_say_it_in_words(result):
    page = result.to_html()
    for words in ("can stand in", "cannot stand in", "Epsilon 0.15", "parts from"):
        assert words in str(result)
        assert words in page
    assert "'good' can stand in" in str(result)
    assert "<b>poor" not in page


@pytest.mark.parametrize("names", [["p0", "p1", "p2"], "p0,p1, p2"])
def test_people_may_be_workers_of_the_one_file(names, result):
    found = run(pd.concat([JUDGES, PEOPLE]), names)
    assert found.summary["judges"] == result.summary["judges"]
    assert found.summary["dropped"] == {"by people, and kept apart": 360}
    pd.testing.assert_frame_equal(found.labels, result.labels)


def test_each_file_has_its_own_layout_and_spelling(result, tmp_path, capsys):
    wide = JUDGES.pivot(index="item", columns="worker", values="label")
    wide.rename_axis("key").to_csv(tmp_path / "judges.csv")
    people = PEOPLE.assign(label=PEOPLE.label.str.upper())
    people.set_axis(["key", "annotator", "answer"], axis=1).to_csv(
        tmp_path / "people.csv", sep=";", index=False
    )
    raters = [flag for name in wide for flag in ("--raters", name)]
    files = [str(tmp_path / "judges.csv"), "--humans", str(tmp_path / "people.csv")]
    flags = ["--item", "key", *raters, "--aggregator", "majority", "--json"]
    assert main(["aggregate", *files, *flags]) == 0
    assert json.loads(capsys.readouterr().out)["judges"] == result.summary["judges"]


def test_a_column_for_each_person_needs_no_option(result):
    wide = PEOPLE.pivot(index="item", columns="worker", values="label").reset_index()
    found = run(humans=wide.assign(text="an answer"))
    assert found.summary["judges"] == result.summary["judges"]
    assert "the people are 'p0', 'p1', 'p2')" in str(found)
    lone = wide[["item", "p0"]].rename(columns={"p0": "label"})
    assert "one person an item" in str(run(humans=lone))


def test_one_judge_needs_no_name():
    source = JUDGES[JUDGES.worker == "good"].drop(columns="worker")
    assert run(source, worker="@none").summary["judges"][0]["replaces"]


def test_ids_match_as_text_and_ready_votes_serve(result):
    people = Votes.from_long(PEOPLE.astype({"item": str}))
    found = pd.DataFrame(run(Votes.from_long(JUDGES), people).summary["judges"])
    pd.testing.assert_frame_equal(found, pd.DataFrame(result.summary["judges"]))


def test_grades_are_compared_by_their_distance():
    order = ["fail", "unsure", "pass"]
    numbers = [t.assign(label=t.label.map(order.index)) for t in (JUDGES, PEOPLE)]
    expected = compare_judges(*map(Votes.from_long, numbers), metric="neg_rmse")
    for found in (run(order=order), run(*numbers, numeric=True)):
        table = pd.DataFrame(found.summary["judges"]).set_index("judge")
        assert table.agreement["good"] == pytest.approx(expected.agreement["good"])
        assert "RMS difference from a person" in str(found)


def test_each_question_has_its_own_people():
    judges, people = (t.assign(other=t.label) for t in (JUDGES, PEOPLE))
    people["other"] = people["other"].to_numpy()[::-1]
    table = run(judges, people, label=["label", "other"]).workers
    good = table[table.worker == "good"].set_index("question")
    assert good.advantage["label"] > 0.9 > 0.6 > good.advantage["other"]


@pytest.mark.parametrize(
    ("judges", "people", "words"),
    [
        (JUDGES, PEOPLE[PEOPLE.worker == "p0"], "one person an item"),
        (JUDGES, PEOPLE[PEOPLE.item < 20], "more items"),
        (JUDGES[(JUDGES.worker != "good") | (JUDGES.item > 59)], PEOPLE, "skipped"),
        (JUDGES, PEOPLE.replace("unsure", "tie"), "only the people use ['tie']"),
        (JUDGES[JUDGES.worker == "good"], PEOPLE, "'good' can stand in"),
    ],
    ids=["one_person", "few_items", "skipping", "other_label", "one_judge"],
)
def test_awkward_input_is_named_and_still_gets_its_agreement(judges, people, words):
    text = str(run(judges, people))
    assert words in text
    assert "Agreement with a person: " in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"humans": PEOPLE.assign(item=PEOPLE.item + 1000)}, "share no item"),
        ({"humans": PEOPLE.assign(label=PEOPLE.label + "ed")}, "None is shared"),
        ({"humans": "nobody.csv"}, "no file and no worker"),
        ({"humans": list(JUDGES.worker.unique())}, "no judge is left"),
        ({"humans": PEOPLE[["item"]]}, "name them 'item'"),
        ({"humans": None, "epsilon": 0.1}, "epsilon"),
        ({"epsilon": 15}, "epsilon"),
        ({"scheduler": "local"}, "does not work with"),
    ],
)
def test_what_cannot_be_compared_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        run(**options)
