"""A data frame is read as the same table in a file is."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skcrowd import Votes
from skcrowd.exceptions import InputError
from skcrowd.io import read_questions, read_votes
from skcrowd.io._features import read_feature_cells, read_training_cells
from skcrowd.io._files._content import read_table
from skcrowd.io._item_tables import read_gold
from skcrowd.io._names import Hints, find_column
from skcrowd.io._open import open_files
from skcrowd.io._read import vote_file_of
from skcrowd.io._reading import Request

LONG = "Task,Rater,Answer,gold\n1,a,1,1\n1,b,,1\n2,a,0,\n2,b,1,\n3,a,0,0\n"
TABLES = {
    "long": (LONG, {}),
    "wide": ("id,rater1,rater2\nx,cat,dog\ny,dog,\nz,cat,cat\n", {}),
    "no ids": ("rater1,rater2\n1.5,2\n2,\n1.5,1.5\n", {}),
    "total": ("id,rater1,rater2\n1,1,0\n2,1,1\n3,1,1\nTotal,3,2\n", {}),
    "counts": ("image,owl,fox\na,2,1\nb,0,3\n", {"format": "counts"}),
    "survey": ("Name,Q1,Q2\nann,yes,no\nbob,no,no\ncy,yes,\n", {"format": "survey"}),
    "mturk": ("HITId,WorkerId,Answer.q\nH,a,x\nH,b,y\nG,a,x\nG,b,x\n", {}),
}


def contents(file):
    votes = [part.tolist() for part in file.votes.to_long()]
    gold = None if file.gold is None else file.gold.tolist()
    return votes, gold, file.dropped, file.format, file.question, file.columns


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("name", TABLES)
def test_a_frame_equals_its_file(tmp_path, library, name):
    text, settings = TABLES[name]
    (path := tmp_path / "votes.csv").write_text(text)
    found = read_votes(library.read_csv(path), **settings)
    assert contents(found) == contents(read_votes(path, **settings))


def test_an_index_of_ids_is_read_and_one_of_row_numbers_is_not(tmp_path):
    (path := tmp_path / "votes.csv").write_text(LONG)
    frame, expected = pd.read_csv(path), contents(read_votes(path))
    for same in (
        frame.set_index("Task"),
        frame.set_index(["Task", "Rater"]),
        frame.set_index("Task", drop=False),
        frame[::-1],
        frame.convert_dtypes(),
        frame.astype("category"),
        frame.astype(object),
    ):
        assert contents(read_votes(same)) == expected
    wide = frame.pivot(index="Task", columns="Rater", values=["Answer"])
    assert contents(read_votes(wide, raters=["a", "b"]))[0] == expected[0]


def test_lists_and_objects_in_cells_are_read_as_json_is(tmp_path):
    frame = {"id": [1, 1], "worker": ["a", "b"], "tags": [["x", "y"], []]}
    for library in (pd, pl):
        found = read_questions(library.DataFrame(frame))
        assert found["tags: y"].votes.to_long()[2].tolist() == ["yes", "no"]
    result = [{"from_name": "q", "type": "choices", "value": {"choices": ["x"]}}]
    answers = [{"id": n, "completed_by": n, "result": result} for n in (1, 2)]
    tasks = [{"id": 7, "data": {"text": "t"}, "annotations": answers}]
    (path := tmp_path / "tasks.json").write_text(json.dumps(tasks))
    assert contents(read_votes(pd.read_json(path))) == contents(read_votes(path))


@pytest.mark.parametrize("data", [np.eye(2), 3, pd.DataFrame(), [pd.DataFrame()] * 2])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InputError, match="data frame"):
        read_votes(data)


@pytest.mark.parametrize(
    "classes", [[True, False], [2, 1], [0.5, 1.0], ["Yes", "yes"], ["NA", "EU"]]
)
def test_ready_votes_keep_their_ids_and_classes_and_take_gold(classes):
    votes = Votes.from_long([5, 3], ["a", "a"], classes, item_ids=[5, 9, 3])
    file = vote_file_of(votes)
    assert file.votes is votes
    assert not file.from_platform
    series = pd.Series(classes, [3, 5])
    frame = {"id": [3, 5], "truth": classes}
    for gold in (series, pd.DataFrame(frame), pl.DataFrame(frame)):
        labels = read_gold(gold, {"q": file})["q"].labels.tolist()
        assert labels == [classes[1], None, classes[0]]
        assert type(labels[0]) is type(classes[1])


def test_features_come_from_a_frame():
    file = vote_file_of(Votes.from_long(["b", "a"], [1, 1], [0, 1]))
    frame = pd.DataFrame({"x": [0.1, np.nan]}, ["b", "c"])
    assert read_feature_cells(frame)["x"].to_dict() == {"b": "0.1", "c": ""}
    assert read_training_cells([frame], file, None, None).rows.tolist() == [1, -1]


def test_cells_are_read_in_no_format(tmp_path):
    (path := tmp_path / "pairs.csv").write_text(
        "My pairs\nModel A;Model B;Judge\nx;y;7"
    )
    cells = open_files(path, Request()).table(Request(), named=True).cells
    assert cells[find_column(cells, "left", None, ["left", "model_a"])][0] == "x"
    assert find_column(cells, "worker") == "Judge"
    assert find_column(cells, "winner") is None


def test_a_column_is_also_kept_with_its_blanks():
    frame = pd.DataFrame({"Text": [" Paris"], "label": [" city"]})
    table = read_table(frame, Hints())
    assert table.cells.iloc[0].tolist() == ["Paris", "city"]
    assert table.padded["Text"].tolist() == [" Paris"]


@pytest.mark.parametrize("library", [pd, pl])
def test_boolean_labels_stay_boolean(library):
    table = {"item": [1, 1, 2], "worker": [*"aba"], "label": [True, False, None]}
    file = read_votes(library.DataFrame(table))
    assert file.votes.classes.dtype == bool
    assert file.labels_of(["TRUE", 0]).tolist() == [True, False]
    texts = library.DataFrame(table | {"label": ["true", "false", None]})
    assert read_votes(texts).votes.classes.tolist() == ["false", "true"]


def test_a_sheets_row_numbers_are_not_taken_for_ids():
    files = {"q": vote_file_of(Votes([[0], [1], [1]]))}
    sheet = pd.DataFrame({"item": [2, 1], "gold": [0, 1]})
    with pytest.raises(InputError, match="indexed by row number"):
        read_gold(sheet["gold"], files)
    named = sheet["gold"].rename_axis("item")
    assert read_gold(named, files)["q"].labels.tolist() == [0, 1, None]
    assert read_gold(pd.Series([1, 1, 0], name="gold"), files)["q"].labels[2] == 0
