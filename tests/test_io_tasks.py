"""Spans and boxes as tasks that Label Studio imports."""

import json

import numpy as np
import pandas as pd
import pytest

from skcrowd.exceptions import InputError
from skcrowd.io import read_marks
from skcrowd.io._label_studio_tasks import write_tasks

SPANS = pd.DataFrame(
    {"item": 7, "start": [2, 10], "end": [6, 14], "label": ["PER", "LOC"], "score": 0.5}
)
TEXTS = pd.DataFrame({"text": ["Nobody", "😀 José in Oslo"]}, index=[9, 7])
BOXES = pd.DataFrame(
    {
        "item": ["b"],
        "x0": 20,
        "y0": 25,
        "x1": 120,
        "y1": 100,
        "label": "3",
        "score": 1.0,
    }
)
IMAGES = pd.DataFrame(
    {"source": ["b.jpg", "a.jpg"], "width": 200.0, "height": 100.0}, index=["b", "a"]
)


@pytest.fixture
def tasks_of(tmp_path):
    def tasks_of(marks, item_data, question=None):
        write_tasks(marks, item_data, path := tmp_path / "tasks.json", question)
        return json.loads(path.read_text())

    return tasks_of


def results(task):
    (prediction,) = task["predictions"]
    return prediction["result"]


def test_spans_count_an_emoji_as_one_character(tasks_of):
    unmarked, marked = tasks_of(SPANS, TEXTS, "entities")
    assert (unmarked["data"], results(unmarked)) == ({"item": 9, "text": "Nobody"}, [])
    assert marked["data"] == {"item": 7, "text": "😀 José in Oslo"}
    assert results(marked)[1] == {
        "id": "mark1",
        "from_name": "entities",
        "to_name": "text",
        "type": "labels",
        "value": {"start": 10, "end": 14, "text": "Oslo", "labels": ["LOC"]},
        "score": 0.5,
    }


def test_boxes_are_in_percent_of_the_image(tasks_of):
    marked, unmarked = tasks_of(BOXES, IMAGES)
    assert (marked["data"], results(unmarked)) == ({"item": "b", "image": "b.jpg"}, [])
    (box,) = results(marked)
    assert (box["from_name"], box["to_name"]) == ("label", "image")
    assert (box["original_width"], box["original_height"]) == (200, 100)
    corner, size = {"x": 10, "y": 25}, {"width": 50, "height": 75}
    assert box["value"] == {**corner, **size, "rotation": 0, "rectanglelabels": ["3"]}


@pytest.mark.parametrize(
    ("marks", "item_data", "labels"),
    [
        (SPANS, TEXTS, {"labels": ["span"]}),
        (BOXES, IMAGES, {"rectanglelabels": ["object"]}),
    ],
)
def test_marks_need_no_label_and_no_rows(tasks_of, marks, item_data, labels):
    found = [
        r for t in tasks_of(marks.drop(columns="label"), item_data) for r in results(t)
    ]
    assert len(found) == len(marks)
    assert all(labels.items() <= result["value"].items() for result in found)
    assert [results(task) for task in tasks_of(marks[:0], item_data)] == [[], []]


@pytest.mark.parametrize(("marks", "item_data"), [(SPANS, TEXTS), (BOXES, IMAGES)])
def test_accepted_predictions_read_back_as_the_same_marks(
    tasks_of, tmp_path, marks, item_data
):
    export = [
        {
            "id": number,
            "data": task["data"],
            "annotations": [{"completed_by": 1, "result": results(task)}],
        }
        for number, task in enumerate(tasks_of(marks, item_data), 1)
    ]
    (path := tmp_path / "export.json").write_text(json.dumps(export))
    columns = marks.columns.drop(["item", "score"])
    found = read_marks(path).marks[columns]
    assert found.to_numpy().tolist() == marks[columns].to_numpy().tolist()


@pytest.mark.parametrize(
    ("marks", "item_data", "cause"),
    [
        (SPANS, TEXTS[[]], "the text .* 2 items"),
        (SPANS, TEXTS.assign(text=[None, "x"]), "the text .* 1 item: '?9"),
        (BOXES, IMAGES.drop(columns="source"), "file or URL"),
        (BOXES, IMAGES.drop(columns="width"), "width and height"),
        (BOXES, IMAGES.assign(height=[100, np.nan]), "width and height.* 'a'"),
        (BOXES, IMAGES.assign(height=[0, 100]), "width and height.* 'b'"),
    ],
)
def test_what_cannot_be_shown_is_refused(tmp_path, marks, item_data, cause):
    with pytest.raises(InputError, match=rf"{cause}.*Write a \.csv or \.xlsx sheet"):
        write_tasks(marks, item_data, tmp_path / "tasks.json", None)
    assert not list(tmp_path.iterdir())
