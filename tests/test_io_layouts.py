"""Surveys, counts, nested and anonymous votes, and files with several questions."""

import json

import pandas as pd
import pytest
import test_io
from test_io import triples

from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_questions, read_votes

read = test_io.read


@pytest.fixture
def questions(tmp_path):
    def questions(text, **options):
        (tmp_path / "all").write_text(text, encoding="utf-8")
        return read_questions(tmp_path / "all", **options)

    return questions


FORM = (
    "Timestamp,Email Address,Clip 1,Clip 2,Any comments?\n"
    "3/1/2024 9:00:00,a@example.org,yes,no,\n3/1/2024 9:10:00,b@example.org,no,no,Fun\n"
)
FORM_VOTES = {
    ("Clip 1", 1, "yes"),
    ("Clip 2", 1, "no"),
    ("Clip 1", 2, "no"),
    ("Clip 2", 2, "no"),
}


def test_a_form_has_a_row_for_each_rater(read):
    with pytest.warns(InputWarning, match="Not read as items.*'Any comments"):
        assert triples(read(FORM, format="survey")) == FORM_VOTES
    assert triples(read(FORM, format="survey", item="Clip")) == FORM_VOTES


@pytest.mark.parametrize("n_headers", [2, 3])
def test_qualtrics_headers_and_previews_are_no_votes(read, n_headers):
    names = ["StartDate", "Progress", "ResponseId", "DistributionChannel", "Q1", "Q2"]
    headers = [
        ["Start Date", "Progress", "Response ID", "Channel", "An owl?", "A fox?"],
        [json.dumps({"ImportId": name}) for name in names],
    ]
    rows = [
        ["2024-03-01 09:00", 100, "R_0", "preview", "text", "text"],
        ["2024-03-01 09:05", 100, "R_1", "anonymous", "text", "image"],
        ["2024-03-01 09:10", 50, "R_2", "anonymous", "image", ""],
    ]
    table = pd.DataFrame([*headers[: n_headers - 1], *rows], columns=names)
    result = read(table.to_csv(index=False), format="survey", keep="@text")
    expected = {("Q1", "R_1", "text"), ("Q2", "R_1", "image"), ("Q1", "R_2", "image")}
    assert triples(result) == expected
    assert result.dropped == {"preview or spam": 2, "no label": 1}
    assert result.item_data["text"].tolist() == ["An owl?", "A fox?"]


def test_a_surveys_questions_are_never_pooled(read, questions):
    grid = "Name,Loud? [a],Loud? [b],Clear? [a],Clear? [b]\nAnn,y,n,n,n\nBo,y,y,y,n\n"
    with pytest.raises(InputError, match=r"'Loud\? \[\*\]', 'Clear\? \[\*\]'"):
        read(grid, format="survey")
    loud = {("a", "Ann", "y"), ("b", "Ann", "n"), ("a", "Bo", "y"), ("b", "Bo", "y")}
    assert triples(read(grid, format="survey", label="Loud?")) == loud
    assert triples(questions(grid, format="survey")["Loud? [*]"]) == loud
    with pytest.raises(InputError, match="different labels"):
        read("Name,p,q,r,s\nAnn,y,n,1,2\nBo,n,y,2,1\n", format="survey")


def test_the_respondents_of_two_surveys_stay_apart(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(FORM)
    votes = read_votes(tmp_path, format="survey", item="Clip").votes
    assert (votes.shape, votes.n_votes) == ((2, 4), 8)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("item,owl,fox\n1,4,1\n2,0,5\n3,2,3\n", {}),
        ("photo,owl,fox\n1,4,1\n2,,5\n3,2.0,3\n", {}),
        ("owl,fox\n4,1\n0,5\n2,3\n", {}),
        (
            "item,note,owl,fox,Total\n1,a,4,1,5\n2,b,0,5,5\n3,,2,3,5\nTotal,,6,9,15\n",
            {},
        ),
        ("item,year,owl,fox\n1,9,4,1\n2,8,0,5\n3,7,2,3\n", {"label": ["owl", "fox"]}),
    ],
)
def test_counts_are_anonymous_votes(read, text, options):
    result = read(text, format="counts", **options)
    assert result.anonymous
    assert result.votes.item_ids.tolist() == [1, 2, 3]
    assert result.votes.classes.tolist() == ["fox", "owl"]
    assert result.votes.class_counts().tolist() == [[1, 4], [5, 0], [3, 2]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("item,label\n1,x\n1,x\n1,y\n2,y\n", {}),
        ("item,text,label\n1,a,x\n1,a,x\n1,a,y\n2,b,y\n", {}),
        ("item,worker,label\n1,a,x\n1,a,x\n1,b,y\n2,a,y\n", {"worker": "@none"}),
        ("item,r1,r2,r3\n1,x,x,y\n2,y,,\n", {"worker": "@none"}),
        ("INPUT:a,OUTPUT:q\n1,x\n1,x\n1,y\n2,y\n", {}),
        ('{"1": ["x", "x", "y"], "2": ["y"]}', {"format": "nested"}),
    ],
)
def test_votes_with_no_worker_are_all_kept(read, text, options):
    result = read(text, **options)
    assert result.anonymous
    assert result.votes.class_counts().tolist() == [[2, 1], [0, 1]]
    assert "repeated vote" not in result.dropped


def test_a_worker_under_an_odd_name_is_not_passed_over(read):
    text = "item,who,label\n1,a,x\n1,b,y\n"
    with pytest.raises(InputError, match="no worker column"):
        read(text)
    with pytest.warns(InputWarning, match=r"names the worker \('who'\)"):
        read(text, format="long")


def test_nested_answers_keep_an_item_with_no_vote(read, questions):
    text = '{"0": {"0": 1, "1": 0}, "1": {}, "2": {"1": null, "0": 0}}'
    result = read(text, format="nested")
    assert triples(result) == {(0, 0, 1), (0, 1, 0), (2, 0, 0)}
    assert result.votes.item_ids.tolist() == [0, 1, 2]
    deep = '{"t": {"a": {"p": "x", "q": "y"}}}'
    assert triples(questions(deep, format="nested")["q"]) == {("t", "a", "y")}


@pytest.mark.parametrize("orient", ["index", "columns", "table"])
def test_a_table_saved_as_one_object_is_not_nested_votes(read, orient):
    table = pd.DataFrame({"item": [5, 5], "worker": [*"ab"], "label": [*"xy"]})
    assert triples(read(table.to_json(orient=orient))) == {(5, "a", "x"), (5, "b", "y")}


def test_nested_counts(read):
    text = '{"a": {"owl": 4, "fox": 1}, "b": {"fox": 5}, "c": {"owl": 2, "fox": 3}}'
    counts = read(text, format="counts").votes.class_counts()
    assert counts.tolist() == [[1, 4], [5, 0], [3, 2]]
    with pytest.warns(InputWarning, match="same sum"):
        read(text, format="nested")


def test_an_item_may_be_several_columns(read):
    text = "query,doc,judge,label\np,d,a,1\np,d,b,1\nq,d,a,0\nq,d,b,0\n"
    result = read(text, item=["query", "doc"])
    assert result.votes.item_ids.tolist() == ["p | d", "q | d"]
    with pytest.raises(InputError, match="pass item='doc' item='query'"):
        read(text)
    with pytest.raises(InputError, match="several of 'system'"):
        read(text.replace("query", "system"))
    with pytest.warns(InputWarning, match="several of 'system'"):
        read(text.replace("query", "system"), duplicates="all")


@pytest.mark.parametrize(
    ("text", "options", "first"),
    [
        (FORM, {"raters": "Clip"}, "survey"),
        (FORM, {"format": "wide"}, "survey"),
        ("rater,a.png,b.png\nann,x,y\nbo,x,x\n", {}, "survey"),
        ("id,Q1,Q2\n1,x,y\n2,y,x\n", {}, "survey"),
        ("item,owl,fox\na,4,1\nb,0,5\nc,2,3\n", {}, "counts"),
        ('{"a": {"b": 1}}', {}, "nested"),
    ],
)
def test_an_ambiguous_layout_offers_the_right_reading_first(read, text, options, first):
    with pytest.raises(InputError) as error:
        read(text, **options)
    assert error.value.argument == "format"
    assert str(error.value).split("format=")[1].startswith(repr(first))
    assert "perhaps" not in str(error.value)


SEVERAL = (
    "item,worker,text,mood,stars,tags,comment,created_at\n"
    "1,a,An owl,good,5,late|rude,,2024-01-01\n"
    "1,b,An owl,bad,4,late,Odd one,2024-01-02\n"
    "2,a,A fox,bad,1,rude,,2024-01-03\n2,b,A fox,bad,1,,,2024-01-04\n"
)


@pytest.mark.filterwarnings("ignore:Not read, as free text. 'comment'")
def test_every_question_is_read_as_it_is_alone(read, questions):
    found = questions(SEVERAL, blank="no", order=[1, 2, 3, 4, 5], keep="@text")
    assert list(found) == ["mood", "stars", "tags: late", "tags: rude"]
    assert [file.votes.ordered for file in found.values()] == [0, 1, 0, 0]
    assert found["mood"].item_data.to_dict() == {"text": {1: "An owl", 2: "A fox"}}
    for name, file in found.items():
        blank = "no" if file.option else "missing"
        alone = read(SEVERAL, label=file.question, option=file.option, blank=blank)
        assert (alone.name, triples(alone)) == (name, triples(file))
    some = questions(SEVERAL, label=["mood", "tags"], option="rude")
    assert list(some) == ["mood", "tags: rude"]
    with pytest.raises(InputError, match="'kind', which nobody selected"):
        questions(SEVERAL, option="kind")


def test_a_warning_is_given_once_and_names_its_question(questions):
    with pytest.warns(InputWarning) as caught:
        questions("item,worker,p,q\n1,a,x,u\n1,A,X,v\n")
    merged, alike = sorted(str(warning.message) for warning in caught)
    assert merged.startswith("In 'p': Merged labels")
    assert alike.startswith("The worker ids 'A', 'a' look alike")


def test_stacked_questions_are_told_apart_across_files(tmp_path):
    for question, label in ("px", "qy"):
        rows = f"item,worker,question,answer\n1,a,{question},{label}\n"
        (tmp_path / f"{question}.csv").write_text(rows)
    with pytest.raises(InputError, match="several questions"):
        read_votes(tmp_path)
    found = {name: triples(file) for name, file in read_questions(tmp_path).items()}
    assert found == {"p": {(1, "a", "x")}, "q": {(1, "a", "y")}}


@pytest.mark.parametrize(
    "cell",
    [
        """['refund', "won't load"]""",
        """["won't load" 'refund']""",
        """('late', 'refund')""",
        """{'late', 'refund'}""",
    ],
)
def test_lists_as_python_spells_them(read, cell):
    table = pd.DataFrame({"item": 1, "worker": [*"abc"], "tags": [cell, "['x']", ""]})
    text = table.to_csv(index=False)
    selected = {(1, "a", "yes"), (1, "b", "no")}
    assert triples(read(text, option="refund")) == selected
    assert triples(read(text, option="refund", blank="no")) == {
        *selected,
        (1, "c", "no"),
    }


@pytest.mark.parametrize("cells", [["a;b", "a", ""], ["['a']", "['b']", ""]])
def test_options_need_not_occur_both_alone_and_together(questions, cells):
    rows = "".join(f"1,w{n},{cell}\n" for n, cell in enumerate(cells))
    found = questions("item,worker,tags\n" + rows, blank="no")
    chosen = {name: file.votes.to_long()[2].tolist() for name, file in found.items()}
    assert chosen == {
        f"tags: {option}": ["yes" if option in cell else "no" for cell in cells]
        for option in "ab"
    }


def test_a_small_survey_of_grades_is_one_question(read):
    text = "Name,Q1,Q2,Q3,Q4,Q5\nAnn,1,5,1,4,3\nBo,2,4,2,5,7\n"
    assert read(text, format="survey").votes.n_votes == 10


def test_a_lone_checkbox_needs_no_option(read):
    result = read("item,r1,r2\n1,x,\n2,NA,x\n", blank="no")
    assert triples(result) == {(1, "r1", "yes"), (1, "r2", "no"), (2, "r2", "yes")}


def test_grades_keep_their_order_and_their_type(read):
    text = "item,r1,r2\n1,Low,high\n2,high,high\n"
    votes = read(text, order=["low", "mid", "high"]).votes
    assert (votes.ordered, votes.classes.tolist()) == (True, ["low", "mid", "high"])
    assert votes.class_counts().tolist() == [[1, 0, 1], [0, 0, 2]]
    numbers = read("item,r1,r2\n1,1,2.0\n", order=["3", "2", "1"]).votes
    assert numbers.classes.tolist() == [3, 2, 1]
    with pytest.raises(InputError, match="'Low' are not in `order`"):
        read(text, order=["mid", "high"])


def test_scores_pass_the_limit_on_classes(read):
    rows = "".join(f'{n},0.{n:04}0,"{n},5",0.25\n' for n in range(1_500))
    text = "item,r1,r2,gold\n" + rows
    with pytest.raises(InputError, match="`numeric` to read scores"):
        read(text)
    result = read(text, numeric=True)
    assert result.votes[[7]].to_long()[2].tolist() == [0.0007, 7.5]
    assert set(result.gold) == {0.25}
    with pytest.raises(InputError, match="'1,000' are not plain numbers"):
        read('item,r1,r2\n1,2,"1,000"\n', numeric=True)


def test_kept_columns_have_a_row_for_each_item(read):
    text = "item,worker,label,system\n2,a,x,\n2,b,x,new\n1,a,y,old\n3,a,,\n"
    assert read(text, keep="system").item_data["system"].tolist() == ["old", "new", ""]
    assert read(text).item_data.shape == (3, 0)
    with pytest.warns(InputWarning, match="'worker' differs within an item"):
        read(text, keep="worker")
