"""Reading a job's source, whatever its kind."""

import json
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skcrowd import Job, Votes
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_votes
from skcrowd.io._answers import read_alike, read_source
from skcrowd.io._files._sources import Source
from skcrowd.io._marks._gold import read_gold_marks
from skcrowd.io._reading import Reading

IDS = pd.DataFrame({"item": [1, 1, 1, 2, 2], "worker": [*"abcab"]})
VOTES = IDS.assign(label=[*"xxzyy"])
TABLES = {
    "votes": VOTES,
    "comparisons": IDS[["worker"]].assign(left="p", right="q", winner="left"),
    "spans": IDS.assign(start=[0, 1, 0, 2, 2], end=5),
    "boxes": IDS.assign(x0=[0, 1, 0, 2, 2], y0=0, x1=5, y1=5),
    "text": IDS.assign(transcript=["a cat", "a hat", "a cap", "no", "now"]),
}
CLASSES = np.array([*"xyz"], object)


def read(source, also_excluded=(), **options):
    (found,) = read_source(source, Reading(**options), also_excluded).values()
    return found


def alike(source, classes=CLASSES, **options):
    (found,) = read_alike(source, Reading(**options), classes=classes).values()
    return found


def triples(file):
    return sorted(zip(*(part.tolist() for part in file.votes.to_long()), strict=True))


@pytest.mark.parametrize("kind", TABLES)
def test_each_kind_is_found_in_one_read(kind, tmp_path, monkeypatch):
    TABLES[kind].to_csv(path := tmp_path / "answers.csv", index=False)
    reads, content = Counter(), Source.read
    monkeypatch.setattr(Source, "read", lambda s: reads.update([s.name]) or content(s))
    found = read(path)
    names = {"VoteFile": "votes", "ComparisonFile": "comparisons"}
    assert (names.get(type(found).__name__) or found.kind) == kind
    assert reads == {str(path): 1}


@pytest.mark.parametrize("kind", TABLES)
def test_workers_are_excluded_alike_from_every_kind(kind):
    table = TABLES[kind]
    found = read(table, exclude_worker="a", also_excluded=["c", "gone"])
    assert found.dropped == {"excluded worker": 3}
    with pytest.raises(InputError, match="is 'd', who cast no vote"):
        read(table, exclude_worker="d")
    with pytest.raises(InputError, match="leaves nobody"):
        read(table, exclude_worker=[*"ab"], also_excluded=["c"])


def test_exclusion_keeps_the_items_the_classes_and_the_earlier_votes():
    whole, found = read(VOTES), read(VOTES, exclude_worker="c")
    assert whole.all_votes is whole.votes
    assert (found.votes.n_votes, found.all_votes.n_votes) == (4, 5)
    assert found.votes.classes.tolist() == [*"xyz"]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("votes", {"prompt": "item"}),
        ("comparisons", {"duplicates": "all"}),
        ("spans", {"keep": "label"}),
        ("text", {"drop_invalid": True}),
    ],
)
def test_an_option_of_another_kind_is_refused(kind, options):
    with pytest.raises(InputError, match=f"`{min(options)}` does not work with {kind}"):
        read(TABLES[kind], **options)


def test_ready_votes_take_no_option_of_tables():
    votes = Votes.from_long(VOTES)
    assert read(votes, exclude_worker="c").all_votes is votes
    with pytest.raises(InputError, match="`worker` does not work with ready Votes"):
        read(votes, worker="who")


def test_the_control_column_is_called_so_in_errors():
    with pytest.raises(InputError, match="`control_column` is 'truth'"):
        Job(VOTES, control_column="truth").run()


def test_the_text_of_the_items_is_there_unasked():
    found = read(VOTES.assign(text=[" One text"] * 3 + ["Another"] * 2))
    assert found.item_text["text"].to_dict() == {1: "One text", 2: "Another"}
    assert found.item_data.shape == (2, 0)


def test_an_older_pickle_has_no_text_and_all_its_votes():
    found = read(VOTES)
    for name in ("item_text", "in_last_file", "_before_exclusion"):
        del vars(found)[name]
    found = pickle.loads(pickle.dumps(found))
    assert (found.item_text.shape, found.in_last_file) == ((2, 0), None)
    assert found.all_votes is found.votes


@pytest.mark.parametrize("layout", ["long", "wide", "export"])
def test_the_items_of_the_last_path_are_marked(layout, tmp_path):
    paths = [tmp_path / "week 1.json", tmp_path / "week 2" / "a.json"]
    paths[1].parent.mkdir()
    for path, (item, rows) in zip(paths, VOTES.groupby("item"), strict=True):
        records = rows.to_dict("records")
        if layout == "wide":
            records = [
                {"item": item} | {f"rater {r['worker']}": r["label"] for r in records}
            ]
        elif layout == "export":
            answers = [
                {
                    "completed_by": r["worker"],
                    "result": [{"from_name": "q", "value": {"choices": [r["label"]]}}],
                }
                for r in records
            ]
            records = [{"id": item, "data": {}, "annotations": answers}]
        path.write_text(json.dumps(records))
    assert read([paths[0], paths[1].parent]).in_last_file.tolist() == [False, True]
    assert read(paths[::-1]).in_last_file.tolist() == [True, False]
    assert read(tmp_path).in_last_file is None


def test_the_last_path_adds_no_class_to_counts(tmp_path):
    for item, path in enumerate(paths := [tmp_path / "a.csv", tmp_path / "b.csv"]):
        path.write_text(f"item,owl,fox\n{item},2,1")
    found = read(paths, format="counts", worker="@none")
    assert found.votes.classes.tolist() == ["fox", "owl"]
    assert found.in_last_file.tolist() == [False, True]


STACKED = pd.concat([VOTES.assign(question=name) for name in ("mood", "tone")])


@pytest.mark.parametrize(
    "table", [IDS.assign(mood=VOTES.label, tone=VOTES.label), STACKED]
)
def test_several_questions_are_all_read_with_a_word(table):
    with pytest.warns(InputWarning, match="Found 2 questions.*`label`"):
        assert [*read_source(table, Reading())] == ["mood", "tone"]
    assert read(table, label="tone").question == "tone"
    with pytest.raises(InputError, match="`label`"):
        read_votes(table)


def test_a_multi_select_gives_each_of_its_options():
    table = IDS.assign(tags=["p|q", "p", "q", "p", "p"])
    found = read_source(table, Reading()).values()
    assert [(f.question, f.option) for f in found] == [("tags", "p"), ("tags", "q")]
    assert read(table, option="q").votes.votes_per_class.tolist() == [3, 2]


def test_numbered_columns_of_the_same_labels_are_guessed_to_be_raters():
    table = pd.DataFrame(
        {"id": [1, 2], "Stars": [5, 1], "Mood 1": [*"xy"], "Mood 2": "x"}
    )
    with pytest.warns(InputWarning, match="'Mood 1', 'Mood 2' as one rater's votes"):
        assert read(table).votes.shape == (2, 2)
    for others in ["Q1", "Q2"], ["Mood", "Tone"]:
        with pytest.raises(InputError, match="Found no worker column"):
            read(table.set_axis(["id", "Stars", *others], axis=1))


@pytest.mark.parametrize(
    "table",
    [
        VOTES,
        VOTES.set_axis(["key", "who", "mood"], axis=1),
        VOTES.set_axis(["key", "annotator", "answer"], axis=1),
        STACKED,
        VOTES.pivot(index="item", columns="worker", values="label").assign(text="A b"),
    ],
)
def test_a_second_file_uses_the_options_that_its_columns_have(table):
    options = {"item": "key", "worker": "who", "label": "mood", "exclude": "note"}
    assert triples(alike(table, **options)) == triples(read(VOTES))


def test_a_second_file_s_own_layout_overrules_the_format():
    assert triples(alike(VOTES, format="survey")) == triples(read(VOTES))
    survey = VOTES.pivot(index="worker", columns="item", values="label")
    assert alike(survey, format="survey").votes.n_votes == 5


def test_a_sheet_of_pairs_has_its_winner_in_gold():
    sheet = pd.DataFrame(
        {"prompt": 1, "left": [*"pq"], "right": [*"qp"], "gold": "left"}
    )
    found = alike(sheet, None, left="one", right="two", winner="pick", worker="who")
    assert (found.columns["winner"], found.prompts.tolist()) == ("gold", [1, 1])


@pytest.mark.parametrize("sheets", [["Sheet1"], ["Old", "Votes"]])
def test_a_second_workbook_need_not_have_the_first_one_s_sheet(sheets, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "people.xlsx") as book:
        for name in sheets:
            VOTES[: 3 if name == "Old" else 5].to_excel(
                book, sheet_name=name, index=False
            )
    assert triples(alike(path, sheet="Votes")) == triples(read(VOTES))


def test_a_guess_takes_an_id_for_the_item_and_not_a_link():
    moods = {f"Mood {n}": ["sad", "glad", "sad"] for n in (1, 2, 3)}
    table = pd.DataFrame({"index": [7, 5, 6], "URL": [*"pqr"], **moods})
    with pytest.warns(InputWarning, match="named by 'index'"):
        assert read(table).votes.item_ids.tolist() == [5, 6, 7]


def test_the_size_of_an_image_is_no_question_beside_its_boxes():
    table = IDS.set_axis(["HITId", "WorkerId"], axis=1)
    table["Answer.boxes"] = '[{"left": 1, "top": 2, "width": 3, "height": 4}]'
    table["Answer.height"] = 600
    assert read(table).kind == "boxes"


def test_files_that_a_release_pickled_open_whole():
    """`stored/files.py` wrote them."""
    version = pd.__version__.partition(".")[0]
    path = Path(__file__).parent / f"stored/format-3-files-pandas-{version}.pickle"
    if not path.exists():
        pytest.skip("written on another version of pandas")
    votes, pairs, marks = pickle.loads(path.read_bytes())
    assert triples(votes) == [(1, "a", "cat"), (1, "b", "cat"), (2, "a", "dog")]
    assert votes.labels_of(["Kitten"]).tolist() == ["cat"]
    assert (votes.dropped, votes.item_text.shape) == ({"no label": 1}, (2, 0))
    assert pairs.to_frame()["winner"].tolist() == ["left", "tie"]
    assert (pairs.dropped, len(pairs[1:].texts)) == ({"no verdict": 1}, 1)
    assert marks.marks.to_numpy().tolist() == [[1, "a", 0, 4, "x"], [1, "b", 1, 4, "x"]]
    gold = pd.DataFrame({"page": [1], "start": 0, "end": 3, "sort": "X"})
    with pytest.warns(InputWarning, match="differ only in spelling"):
        right = read_gold_marks(gold, pickle.loads(pickle.dumps(marks)))[0]
    assert right.to_numpy().tolist() == [[1, 0, 3, "x"]]


@pytest.mark.parametrize("container", [iter, pd.Series, np.array, set])
def test_paths_and_values_may_come_in_any_container(container, tmp_path):
    VOTES.to_csv(path := tmp_path / "votes.csv", index=False)
    found = read_votes(container([path]), missing_values=container(["z"]))
    assert (found.votes.n_votes, found.dropped) == (4, {"no label": 1})
