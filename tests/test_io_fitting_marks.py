"""A mark must fit its item, however its tool counted."""

import json
from pathlib import Path

import pandas as pd
import pytest

from skcrowd import Job
from skcrowd.audit import audit_texts
from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_marks, write_marks
from skcrowd.io._marks._gold import read_gold_marks

EXPORTS = Path(__file__).parent / "exports"
ROCKETS = "\U0001f680\U0001f680 Acme opens in Oslo today"
quiet = pytest.mark.filterwarnings("ignore::skcrowd.exceptions.InputWarning")


def words(file):
    texts = file.item_data["text"]
    return [texts[m.item][m.start : m.end] for m in file.marks.itertuples()]


def spans(rows, text="text"):
    return pd.DataFrame(rows, columns=["item", "worker", text, "start", "end"])


def boxes(*rows):
    names = ["worker", "x0", "y0", "x1", "y1", "width", "height"]
    return pd.DataFrame(rows, columns=names).assign(item=1)


GOOD = ["a", 10, 10, 30, 30, 200, 100], ["b", 10, 10, 30, 30, 200, 100]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        (
            spans(
                [
                    [1, w, "Ada met Bo", 0, e]
                    for w, e in zip("abc", [3, 3, 11], strict=True)
                ]
            ),
            "past the end",
        ),
        (boxes(*GOOD, ["c", 150, 10, 230, 30, 200, 100]), "outside its image"),
        (boxes(*GOOD, ["c", -20, 10, 30, 30, 200, 100]), "outside its image"),
        (boxes(["c", 10, 10, 30, 30, 400, 200], *GOOD), "two sizes"),
    ],
)
def test_a_mark_that_does_not_fit_is_invalid(table, problem):
    with pytest.raises(InputError, match=f"{problem}.*worker 'c'"):
        read_marks(table)
    assert read_marks(table, drop_invalid=True).marks.worker.tolist() == ["a", "b"]


def test_a_slip_past_the_edge_is_cut():
    with pytest.warns(InputWarning, match="cut at its edge"):
        found = read_marks(boxes(["a", -1, 10, 202, 30, 200, 100]))
    assert found.marks.iloc[0, 2:].tolist() == [0, 10, 200, 30]


def test_a_box_s_own_size_is_not_its_image_s():
    found = read_marks(
        boxes(["a", 10, 10, 30, 40, 20, 30], ["b", 9, 9, 30, 40, 21, 31])
    )
    assert (len(found.marks), "width" in found.item_data) == (2, False)


def test_times_are_not_held_against_a_transcript():
    table = spans([[1, "a", "Good morning", 0, 4], [1, "b", "Good morning", 0, 90]])
    table = table.rename(columns={"start": "start_sec", "end": "end_sec"})
    assert read_marks(table).marks.end.tolist() == [4, 90]


@pytest.mark.parametrize("key", ["text", "data", "tweet"])
@quiet
def test_one_id_on_two_texts_is_refused_under_any_key(key):
    table = spans([[1, "a", "Ada met Bo", 0, 3], [1, "b", "In old Oslo", 7, 11]], key)
    with pytest.raises(InputError, match="several texts"):
        read_marks(table)
    assert words(read_marks(table, item=["item", key])) == ["Ada", "Oslo"]


@pytest.mark.parametrize("separator", [", ", "; ", " | "])
@pytest.mark.parametrize("text", ["Ada met Bo", '"Ada met Bo"'])
def test_a_separator_s_space_does_not_shift_a_span(tmp_path, separator, text):
    rows = ["item,worker,text,start,end", f"1,a,{text},8,10"]
    content = "\n".join(rows).replace(",", separator).replace('" |', '"|')
    (path := tmp_path / "spans.csv").write_text(content)
    found = read_marks(path)
    assert (words(found), found.marks.start[0]) == (["Bo"], 8)


@pytest.mark.parametrize("stripped_offsets", [(0, 3), (2, 5)])
@quiet
def test_a_stripped_copy_of_the_text_does_not_shift_a_span(stripped_offsets):
    rows = [[1, "a", "Ada met Bo", *stripped_offsets], [1, "b", "  Ada met Bo", 2, 5]]
    assert words(read_marks(spans(rows, "story"))) == ["Ada", "Ada"]


@pytest.mark.parametrize("shift", [0, 2])
@pytest.mark.parametrize("is_table", [False, True])
@quiet
def test_either_count_of_an_emoji_gives_the_words(shift, is_table):
    marks = [[3 + shift, 7 + shift], [17 + shift, 21 + shift], [8 + shift, 12 + shift]]
    source = pd.DataFrame([{"id": 1, "text": ROCKETS, "label": marks}])
    source = spans([[1, "a", ROCKETS, *m] for m in marks]) if is_table else source
    assert words(read_marks(source)) == ["Acme", "Oslo", "open"]


def test_doccano_counts_in_utf_16_where_words_do_not_tell():
    text = "\U0001f680\u6211\u5728\u5317\u4eac\u5de5\u4f5c"
    with pytest.warns(InputWarning, match="Moved 1 span"):
        found = read_marks(pd.DataFrame([{"id": 1, "text": text, "label": [[4, 6]]}]))
    assert words(found) == ["\u5317\u4eac"]
    assert words(read_marks(spans([[1, "a", text, 3, 5]]))) == ["\u5317\u4eac"]


@quiet
def test_our_output_survives_doccano(tmp_path):
    ours = pd.DataFrame({"item": "a", "start": [3, 17], "end": [7, 21]})
    ours["label"] = ["ORG", "LOC"]
    write_marks(ours, tmp_path / "o.jsonl", pd.DataFrame({"text": ROCKETS}, ["a"]))
    written = json.loads((tmp_path / "o.jsonl").read_text())
    exported = (EXPORTS / "doccano.jsonl").read_text("utf-8").splitlines()[0]
    assert written["label"] == json.loads(exported)["label"]
    back = read_marks(EXPORTS / "doccano.jsonl").marks.drop(columns="worker")
    assert back.to_numpy().tolist() == ours.to_numpy().tolist()


@quiet
def test_emoji_and_stripped_copies_together():
    records = [
        {"id": 1, "user": n, "text": " " * n + ROCKETS, "label": [[5 + n, 9 + n]]}
        for n in (0, 1)
    ]
    assert words(read_marks(pd.DataFrame(records))) == ["Acme", "Acme"]


@pytest.mark.parametrize("name", ["created", "worker_name", "guideline"])
def test_other_columns_are_not_the_text(name):
    cells = {
        "created": ["2024-01-02 10:00", "2024-01-03 11:00"],
        "worker_name": ["Mira Lund", "Olaf Berg"],
        "guideline": "Mark it",
    }
    table = pd.DataFrame({"item": [1, 2], "worker": [*"ab"], name: cells[name]})
    assert "text" not in read_marks(table.assign(start=0, end=4)).item_data


def test_a_size_of_zero_is_unknown():
    found = read_marks(boxes(*([w, 10, 10, 50, 50, 0, 0] for w in "ab")))
    assert (len(found.marks), found.item_data.count().sum()) == (2, 0)


def test_leftover_metadata_is_no_mark():
    new = [{"start_offset": 8, "end_offset": 10, "label": "PER"}]
    record = {"id": 1, "text": "Ada met Bo", "label": [[0, 3, "PER"]], "Comments": []}
    record |= {"entities": new, "relations": []}
    assert words(read_marks(pd.DataFrame([record]))) == ["Bo"]


def test_gold_with_other_ids_goes_by_its_texts():
    job = read_marks(spans([[1, "a", "Ada met Bo", 0, 3], [2, "a", "In Oslo", 3, 7]]))
    gold = pd.DataFrame([{"id": 1, "text": "In Oslo", "label": [[0, 2]]}])
    with pytest.warns(InputWarning, match="Matched by text"):
        assert read_gold_marks(gold, job)[0].to_numpy().tolist() == [[2, 0, 2]]
    with pytest.raises(InputError, match="other texts"):
        read_gold_marks(gold.assign(text="At home"), job)


def test_labels_are_cleaned_as_classes_are():
    labels = ["Big cat", "big  cat", "\uff22ig cat", "lion", "1", "1.0", "NA", "skip"]
    table = pd.DataFrame({"item": 1, "worker": range(8), "label": labels})
    with pytest.warns(InputWarning, match="only in spelling"):
        found = read_marks(
            table.assign(start=0, end=3), label_map={"lion": "Big cat", "skip": None}
        )
    assert found.marks.label.tolist() == ["Big cat"] * 4 + ["1"] * 2
    assert found.dropped == {"no label": 2}


@pytest.mark.parametrize("ending", ["json", "min.json", "csv"])
@quiet
def test_label_studio_s_exports_agree(ending):
    found = Job(EXPORTS / f"label_studio_regions.{ending}").run().labels
    assert found["text"].tolist() == ["Mira", "Oslo", "Mira"]
    assert found["start"].tolist() == [2, 15, 2]
    found = read_marks(EXPORTS / f"label_studio_rectangles.{ending}")
    assert sorted(found.marks.x0) == [20] * 4 + [120] * 2
    assert ({*found.marks.label}, found.dropped) == ({"Cup"}, {})


@pytest.mark.parametrize("keyword", ["gold", "control_column"])
def test_ground_truth_is_not_outvoted(keyword):
    path = EXPORTS / "label_studio_rectangles.json"
    result = Job(path, **{keyword: "ground_truth"}).run()
    assert result.labels["x0"].tolist() == [120, 120]
    assert result.summary["dropped"] == {"taken as gold": 2}
    with pytest.raises(InputError, match="Export the project as JSON"):
        Job(path.with_suffix(".csv"), **{keyword: "ground_truth"}).run()


def test_ground_truth_in_a_flat_export_that_has_it():
    table = pd.read_csv(EXPORTS / "label_studio_rectangles.csv")
    table["ground_truth"] = table["annotator"] == 3
    assert Job(table, gold="ground_truth").run().labels["x0"].tolist() == [120, 120]


def test_a_link_is_not_the_text():
    value = {"start": 90, "end": 94, "text": "Oslo", "labels": ["LOC"]}
    done = [
        {"id": 1, "completed_by": 1, "result": [{"from_name": "l", "value": value}]}
    ]
    task = {"id": 1, "data": {"text": "s3://docs/1.txt"}, "annotations": done}
    assert read_marks(pd.DataFrame([task])).marks.start.tolist() == [90]


@pytest.mark.parametrize(
    ("given", "rate"),
    [("Pay $5.", 0), ("Pay \u20ac5", 1 / 3), ("pay 5", 1 / 3), ("Pay $ 5%", 1 / 3)],
)
def test_word_errors_count_symbols(given, rate):
    gold = pd.DataFrame({"item": [1], "text": "Pay $5"})
    assert audit_texts(gold.assign(text=given), gold).estimate == pytest.approx(rate)


def test_an_expert_s_box_must_fit_the_job_s_image():
    job, gold = read_marks(boxes(*GOOD)), boxes(["e", 5, 5, 15, 15, 100, 50])
    with pytest.raises(InputError, match="two sizes"):
        read_gold_marks(gold, job)


@quiet
def test_an_answer_with_an_invalid_mark_leaves_its_item_unchecked():
    job = read_marks(pd.concat([boxes(*GOOD).assign(item=n) for n in (1, 2)]))
    gold = boxes(GOOD[0], ["a", 5, 5, 900, 15, 200, 100], GOOD[0]).assign(
        item=[1, 1, 2]
    )
    assert read_gold_marks(gold, job, drop_invalid=True)[1] == [1]


def test_a_list_that_a_spreadsheet_cut_is_not_an_empty_answer():
    table = pd.read_csv(EXPORTS / "label_studio_rectangles.csv")
    table.loc[0, "label"] = table.loc[0, "label"][:30]
    box = '[{"left": 1, "top": 1, "width": 2, "height": 2}]'
    batch = pd.DataFrame({"HITId": 1, "WorkerId": [1, 2], "Answer.b": [box, box[:20]]})
    for source in table.drop(columns="shape"), batch:
        with pytest.raises(InputError, match="cut off"):
            read_marks(source)


def test_a_separator_s_space_is_known_beside_a_quoted_cell(tmp_path):
    content = 'item, worker, text, start, end, label\n1, a, Ada met Bo, 8, 10,"P, Q"\n'
    (path := tmp_path / "spans.csv").write_text(content)
    assert words(read_marks(path)) == ["Bo"]
