"""One loop for every kind: sample, gold, review, corrections, and the verdict."""

import json
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from simulated_jobs import (
    Boxes,
    Classes,
    Comparisons,
    Grades,
    MultiSelect,
    N,
    Scores,
    Spans,
    Text,
    run,
)

from skcrowd import Job
from skcrowd._cli import main
from skcrowd.exceptions import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KINDS = [Classes, Grades, Scores, MultiSelect, Comparisons, Spans, Boxes, Text]


@pytest.fixture(scope="module", params=KINDS, ids=lambda kind: kind.__name__)
def case(request):
    case = request.param()
    case.options = {"kind": case.flags[1]} if case.flags else {}
    return case


@pytest.fixture(scope="module")
def gold(case):
    # One draw in twenty breaks its bound; benchmarks/delivered.py measures how often.
    return case.filled(Job(case.source, **case.options).sample(100, seed=2))


def test_from_sample_to_corrections_every_kind_delivers_what_it_certifies(case, gold):
    first = run(case, gold=gold, max_error=0.04)
    verdict, before = first.summary["delivered"], case.losses(first)
    assert verdict["certified"]
    assert before.mean() <= verdict["upper"] < verdict["estimate"] + 0.1
    drawn, sent = ({*case.item_of(sheet)} for sheet in (gold, first.review))
    assert verdict["n_checked"] == len(drawn) == 100
    of_model = case.losses(run(case))
    assert of_model.mean() > 0.04
    assert verdict["n_proved_wrong"] == np.count_nonzero(of_model[[*drawn]] > 1e-6)
    assert before[[*drawn]] == pytest.approx(0)
    assert 0 < len(sent) == len(sent - drawn) < N - 100

    untouched = run(case, gold=gold, max_error=0.04, corrections=first.review)
    assert untouched.summary["delivered"]["n_checked"] == 100
    assert "hold no answer yet" in str(untouched)

    last = run(case, gold=gold, max_error=0.04, corrections=case.filled(first.review))
    verdict, after = last.summary["delivered"], case.losses(last)
    is_checked = np.isin(np.arange(N), [*drawn, *sent])
    assert verdict["n_checked"] == is_checked.sum()
    assert after == pytest.approx(np.where(is_checked, 0, before))
    assert after.mean() <= verdict["upper"] <= 0.04 + 1e-9
    assert last.summary["review"]["done"]
    assert last.review.empty


def test_a_budget_buys_what_it_promised(case, gold):
    first = run(case, gold=gold, budget=30)
    sent = [*{*case.item_of(first.review)}]
    assert len(sent) == first.summary["review"]["n_items"] == 30
    assert case.losses(first)[sent].mean() > case.losses(first).mean()
    last = run(case, gold=gold, budget=30, corrections=case.right_answers(sent))
    upper = last.summary["delivered"]["upper"]
    assert case.losses(last).mean() <= upper <= first.summary["review"]["upper"] + 1e-9


def test_known_answers_replace_labels_and_certify_nothing(case):
    wrong = np.flatnonzero(case.losses(run(case)))[:8].tolist()
    result = run(case, known=case.right_answers(wrong))
    assert case.losses(result)[wrong] == pytest.approx(0)
    assert result.summary["n_known"] == 8
    assert not result.summary["delivered"]["certified"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_the_command_never_overwrites_typed_answers(
    case, suffix, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "matplotlib", None)  # for speed
    case.source.to_csv("votes.csv", index=False)
    read = (
        pd.read_csv if suffix == ".csv" else partial(pd.read_excel, engine="openpyxl")
    )
    save = "to_csv" if suffix == ".csv" else "to_excel"
    audit, review = f"audit{suffix}", f"review{suffix}"
    draw = ["sample", "votes.csv", *case.flags, "-o", audit]
    label = ["aggregate", "votes.csv", *case.flags, "-o", "labels.csv", "--gold", audit]
    label += ["--max-error", "4%"]
    for command, name in (draw, audit), ([*label, "--review", review], review):
        assert main(command) == main(command) == 0  # an untouched sheet may go
        getattr(case.filled(read(name)), save)(name, index=False)
        content = (tmp_path / name).read_bytes()
        assert main(command) == 1
        assert f"{name} holds answers" in capsys.readouterr().err
        assert (tmp_path / name).read_bytes() == content
    assert main([*label, "--corrections", review, "--json", "--report", "r.html"]) == 0
    assert json.loads(capsys.readouterr().out)["review"]["done"]
    assert "The job is done" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("kind", "column"), [(Classes, "label"), (Comparisons, "winner")]
)
def test_an_edit_of_the_consensus_is_an_answer(kind, column, tmp_path):
    case = kind()
    result = run(case, budget=5)
    sheet = result.review.copy()
    other = next(
        x
        for x in ("cat", "dog", "left", "right")[2 * (kind is Comparisons) :]
        if x != sheet[column][0]
    )
    sheet.loc[0, column] = other
    sheet.to_csv(path := tmp_path / "review.csv", index=False)
    with pytest.raises(InputError, match="holds answers"):
        result.write(review=path)
    delivered = run(case, corrections=path).delivered
    assert delivered[delivered["source"] == "correction"][column].tolist() == [other]


@pytest.mark.parametrize(
    "content",
    [
        "item,text,start,end,label\n1,In Oslo,3,7,LOC\n2,Hi,,,\n",
        "Checked on Monday\n\nitem;x0;y0;x1;y1\n1;none;;;\n",
        "item,start,end,score\n1,3,7,0.9\n1,9,12,\n",
        "item,text\n1,go left\n",
        "item,truth\n1,cat\n",
        "annotation_id,annotator,id,label\n1,1,1,[]\n",
    ],
)
def test_answers_in_a_table_of_peoples_own_are_never_overwritten(content, tmp_path):
    (path := tmp_path / "mine.csv").write_text(content)
    with pytest.raises(InputError, match="holds answers"):
        Job(Classes().source).sample(3, path=path)
    assert path.read_text() == content


def test_kept_columns_that_look_like_answers_are_no_edits():
    source = Classes().source.assign(start=1, end=lambda rows: rows["item"] + 2)
    options = {"kind": "classes", "keep": ["start", "end"], "budget": 5}
    sheet = Job(source, **options).run().review
    for untouched in (sheet, sheet.drop(columns="label")):
        assert (
            not Job(source, corrections=untouched, **options)
            .run()
            .summary["n_corrections"]
        )


@pytest.mark.parametrize(
    ("edits", "end"),
    [
        ({"words": "Ada flew"}, 8),
        ({"end": 13}, 13),
        ({"words": "Ada flew", "end": 13}, None),
    ],
)
def test_a_span_follows_its_words_or_its_offsets_whichever_was_changed(edits, end):
    case = Spans()
    sheet = run(case).review
    row = sheet.index[sheet["words"] == "Ada"][0]
    sheet.loc[row, [*edits]] = [*edits.values()]
    if end is None:
        with pytest.raises(InputError, match="0 to 13 covers 'Ada flew from', but"):
            run(case, corrections=sheet)
        return
    result = run(case, corrections=sheet)
    assert result.labels.query("source == 'correction' and start == 0")[
        "end"
    ].tolist() == [end]
    assert result.summary["n_corrections"] == 1
    assert f"no answer for {sheet['item'].nunique() - 1} items" in str(result)


@pytest.mark.parametrize("kind", [Spans, Boxes])
def test_review_tasks_come_back_from_label_studio_as_corrections(kind, tmp_path):
    case = kind()
    if kind is Boxes:
        case.source = case.source.assign(width=200, height=50, source="a.png")
    first = run(case, budget=3)
    first.write(review=(path := tmp_path / "tasks.json"))
    first.write(review=path)  # nobody has worked in it
    tasks = json.loads(path.read_text())
    items = [task["data"]["item"] for task in tasks]
    assert items == first.review["item"].unique().tolist()
    # The tool numbers the tasks anew. The expert accepts one, and empties one.
    for number, task in enumerate(tasks):
        result = task["predictions"][0]["result"] if number == 0 else []
        done = [{"id": number, "completed_by": 1, "result": result}] * (number < 2)
        task |= {"id": number + 1, "annotations": done, "predictions": [number]}
    path.write_text(json.dumps(tasks))
    last = run(case, budget=3, corrections=path)
    before, after = (case.delivered(each.labels) for each in (first, last))
    assert after == [frozenset() if i == items[1] else x for i, x in enumerate(before)]
    assert last.review["item"].unique().tolist() == items[2:]
    with pytest.raises(InputError, match="holds answers"):
        first.write(review=path)


def test_a_span_may_be_given_by_its_words():
    case = Spans()
    sheet = Job(case.source).sample(2).assign(words=["flew from", "none"])
    sheet.loc[0, "label"] = "NAME"
    labels = run(case, known=sheet).labels.query("source == 'known'")
    assert labels[["item", "start", "end"]].values.tolist() == [
        [sheet["item"][0], 4, 13]
    ]
    with pytest.raises(InputError, match=r"'o' stands 5 times.*'end': 11 to 12"):
        run(case, known=sheet.assign(words="o"))


@pytest.mark.parametrize(
    "typed", ["rude|late", "Late, RUDE", '["late", "rude"]', "late;rude"]
)
def test_a_whole_set_is_read_however_it_is_typed(typed):
    labels = run(MultiSelect(), known=pd.Series({0: typed, 1: "none"})).labels
    assert labels["label"][:2].tolist() == ["late|rude", "(none)"]
    assert labels.filter(like="score_")[:2].values.tolist() == [[1, 0, 1], [0, 0, 0]]


def test_a_whole_set_has_the_options_that_pass_by_themselves():
    case = MultiSelect()
    by_option = run(case, all_questions=True).labels.query("label == 'yes'")
    options = by_option["question"].str.removeprefix("label: ")
    expected = options.groupby(by_option["item"]).agg("|".join)
    assert run(case).labels["label"].tolist() == [
        *expected.reindex(range(N)).fillna("(none)")
    ]


def test_sheets_show_the_text_unasked_and_the_labels_do_not():
    source = Classes().source.assign(
        text=lambda rows: "About " + rows["item"].astype(str)
    )
    result = Job(source, budget=3).run()
    for sheet in (result.review, Job(source).sample(3)):
        assert (sheet["text"] == "About " + sheet["item"].astype(str)).all()
    assert "text" not in result.labels
