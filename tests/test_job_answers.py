"""An expert's answer counts for what it says, and only on the item that they saw."""

import numpy as np
import pandas as pd
import pytest
from simulated_jobs import Boxes, Classes, Comparisons, Scores, Spans, Text, run

from skcrowd import Job
from skcrowd.exceptions import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def unanimous(labels):
    rows = [{"item": range(len(labels)), "worker": w, "label": labels} for w in "abc"]
    return pd.concat(map(pd.DataFrame, rows), ignore_index=True)


def delivered(result):
    return result.labels.set_index("item")["label"]


@pytest.mark.parametrize("voted", [[1, 2, 4, 4, 5], [1, 2, 3, 4, 4], [3, 3, 3, 4, 5]])
def test_a_grade_that_nobody_gave_is_offered_and_proves_labels_wrong(voted):
    truth = np.arange(300) % 5
    rows = unanimous(np.array(voted)[truth])
    sheet = Job(rows, kind="grades").sample(100)
    answers = 1 + truth[sheet["item"]]
    result = Job(rows, kind="grades", gold=sheet.assign(gold=answers)).run()
    assert delivered(result)[sheet["item"]].tolist() == answers.tolist()
    verdict = result.summary["delivered"]
    assert verdict["upper"] >= np.mean(delivered(result) != 1 + truth) > 0.1


def test_a_score_outside_the_scale_is_no_answer():
    rows = unanimous(np.linspace(3, 97, 48))
    answers = pd.Series([188, -1, 0, 100])
    result = Job(rows, kind="scores", corrections=answers).run()
    assert [*result.summary["unusable_answers"]] == ["0", "1"]
    assert delivered(result)[:4].tolist() == [3, 5, 0, 100]


def test_a_mistyped_score_does_not_stretch_the_scale_of_the_loss():
    rows = unanimous(np.arange(101))
    rows.loc[50, "label"] = 9999
    result = Job(rows, kind="scores").run()
    assert result.summary["delivered"]["scale"] == [0, 100]
    assert "'9999' lie far outside" in " ".join(result.summary["warnings"])


@pytest.mark.parametrize(
    ("word", "n_votes", "is_class"),
    [
        ("unsure", 1, False),
        ("?", 6, False),
        ("biling", 1, False),
        ("unsure", 60, True),
        ("defect", 1, True),
    ],
)
def test_a_workers_slip_makes_no_class(word, n_votes, is_class, tmp_path):
    rows = unanimous(["billing", "delivery"] * 50)
    rows.loc[: n_votes - 1, "label"] = word
    answers = pd.Series({99: word})
    result = Job(rows, corrections=answers).run()
    assert delivered(result)[99] == (word if is_class else "delivery")
    assert delivered(Job(rows, corrections=answers, new_class=word).run())[99] == word
    Job(rows).run().save_model(tmp_path / "model")
    again = Job(rows, corrections=answers, model=tmp_path / "model").run()
    assert again.summary["delivered"]["n_checked"] == is_class


def test_known_answers_that_complete_a_sample_reach_no_fit():
    case = Classes()
    sheet = case.filled(Job(case.source.query("item < 120")).sample(40))
    missing = [*map(int, run(case, gold=sheet).summary["sample"]["missing"])]
    answers = case.right_answers(missing)
    as_known = run(case, gold=sheet, known=answers)
    expected = run(case, gold=sheet, corrections=answers)
    assert as_known.summary["sample"]["status"] == "traced"
    assert as_known.labels["confidence"].equals(expected.labels["confidence"])


@pytest.mark.parametrize("make", [Classes, Scores, Comparisons, Spans, Boxes, Text])
def test_a_review_sheet_is_known_by_its_items_judgements(make):
    case = make({"kind": "scores"} if make is Scores else {})
    sheet = run(case, budget=30).review
    sheet = sheet.assign(checked="x") if "checked" in sheet else case.filled(sheet)
    rows, key = case.source, "prompt" if make is Comparisons else "item"
    more = pd.concat([rows, rows[rows["worker"] == "a"].assign(worker="d")])
    for source in (more, rows[rows["worker"] != "c"]):
        result = Job(source, corrections=sheet, **case.options).run()
        assert result.summary["delivered"]["n_checked"] == 30

    others = rows.assign(**{key: (rows[key] + 1) % len(case.truth)})
    with pytest.raises(InputError, match=r"other judgements.*'signature'"):
        Job(others, corrections=sheet, **case.options).run()
    unsigned = sheet.drop(columns="signature")
    result = Job(others, corrections=unsigned, **case.options).run()
    assert result.summary["delivered"]["n_checked"] == 30


def test_our_own_boxes_are_answers_though_both_have_a_column_source():
    rows = Boxes().source
    rows["source"] = "https://example.org/" + rows["item"].astype(str) + ".png"
    labels = Job(rows).run().labels.query("item < 9").drop(columns="score")
    result = Job(rows, known=labels.assign(source="votes")).run()
    assert result.summary["delivered"]["n_checked"] == labels["item"].nunique()


def test_people_who_judged_the_start_of_the_file_correct_no_win_rate():
    winners = np.random.default_rng(0).choice(["left", "right"], 600)
    rows = pd.DataFrame({"prompt": range(600), "left": "A", "right": "B"})
    rows = rows.assign(worker="judge", winner=winners)
    people = rows.assign(worker="ann")
    assert "win_rate_lower" in Job(rows, humans=people[::4]).run().labels
    assert "win_rate_lower" not in Job(rows, humans=people[:150]).run().labels


def test_signatures_stay_as_filled_sheets_hold_them():
    rows = pd.DataFrame({"item": [1, 1, 2, 2], "worker": [*"abab"], "label": [*"xyxx"]})
    assert Job(rows).run().review["signature"].tolist() == ["sbcd4ddbf6c80000008"]


@pytest.mark.parametrize("make", [Classes, Scores])
@pytest.mark.parametrize("role", ["gold", "corrections"])
def test_our_own_labels_cut_to_two_columns_certify_nothing(make, role, tmp_path):
    case = make({"kind": "scores"} if make is Scores else {})
    own = run(case).labels[["item", "label"]]
    own.to_csv(path := tmp_path / "labels.csv", index=False)
    for answers in (own, path, own.set_index("item")["label"]):
        with pytest.raises(InputError, match="own labels on all 240 items"):
            run(case, **{role: answers})
    for answers in (
        own.assign(label=case.truth),
        own.rename(columns={"label": "gold"}),
    ):
        assert run(case, **{role: answers}).summary["delivered"]["n_checked"] == 240
