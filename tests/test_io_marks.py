"""Reading and writing spans, boxes and text."""

import json

import pandas as pd
import pytest

from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_marks, write_marks
from skcrowd.io._answers import read_source
from skcrowd.io._marks._gold import read_gold_marks
from skcrowd.io._reading import Reading

TEXT = " Ada flew to Oslo"
SPANS = "item,worker,start,end,label\n1,a,1,4,PER\n1,a,13,17,LOC\n1,b,1,4,PER\n1,c,,,\n"
MARKED = [(1, "a", 1, 4, "PER"), (1, "a", 13, 17, "LOC"), (1, "b", 1, 4, "PER")]


@pytest.fixture
def save(tmp_path):
    def write(content, name="marks"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if not isinstance(content, str):
            content = "\n".join(map(json.dumps, content))
        path.write_text(content, "utf-8")
        return path

    return write


def rows(table):
    return list(table.itertuples(False, None))


def kind_of(source, **options):
    found, *_ = read_source(source, Reading(**options)).values()
    return getattr(found, "kind", "votes")


def span(start, end, label, text=TEXT):
    return {"start": start, "end": end, "text": text[start:end], "labels": [label]}


def box(**changes):
    value = {"x": 10, "y": 20, "width": 50, "height": 10, "rotation": 0}
    return value | {"rectanglelabels": ["cat"]} | changes


def annotation(worker, *values, question="q", **fields):
    size = {"original_width": 200, "original_height": 50}
    results = [{"from_name": question, "value": value} | size for value in values]
    return {"completed_by": worker, "result": results} | fields


def task(*annotations, **data):
    return [{"id": 1, "data": data or {"text": TEXT}, "annotations": annotations}]


def prodigy(worker, *spans, answer="accept", **fields):
    record = {"_input_hash": 1, "_annotator_id": worker, "answer": answer}
    return record | {"text": TEXT, "spans": spans} | fields


PER, LOC = span(1, 4, "PER"), span(13, 17, "LOC")
BY_WORKER = {"a": [PER, LOC], "b": [PER], "c": []}
FLAT = [
    {"id": 1, "text": TEXT, "annotator": worker, "annotation_id": n, "q": own}
    for n, (worker, own) in enumerate(BY_WORKER.items())
]
EXPORTS = {
    "label_studio": task(
        *(annotation(worker, *own) for worker, own in BY_WORKER.items()),
        annotation("d", LOC, was_cancelled=True),
    ),
    "json_min": FLAT,
    "csv": pd.DataFrame(FLAT).assign(q=[json.dumps(r["q"]) for r in FLAT]).to_csv(),
    "prodigy": [
        prodigy("a", PER | {"label": "PER"}, LOC | {"label": "LOC"}),
        prodigy("b", PER | {"label": "PER"}, {"start": 5, "end": 9, "pattern": 3}),
        prodigy("c"),
        prodigy("d", answer="ignore"),
    ],
    "table": pd.DataFrame(
        [*MARKED, (1, "c", None, None, None)],
        columns=["Doc ID", "Annotator", "Start", "End", "Tag"],
    )
    .assign(text=TEXT)
    .to_csv(sep=";", decimal=",", index=False),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_format_gives_the_same_spans(save, name):
    path = save(EXPORTS[name])
    found = read_marks(path)
    assert rows(found.marks) == MARKED
    assert found.seen.worker.tolist() == ["a", "b", "c"]
    assert found.item_data.text.to_dict() == {1: TEXT}
    assert kind_of(path) == "spans"


def test_doccano_s_empty_example_is_unseen_unless_the_user_says_otherwise(save):
    record = {"id": 1, "text": TEXT, "Comments": []}
    entity = {"start_offset": 1, "end_offset": 4, "label": "PER"}
    save([record | {"label": [[1, 4, "PER"], [13, 17, "LOC"]]}], "job/a.jsonl")
    save([record | {"entities": [entity]}], "job/b.jsonl")
    folder = save([record | {"label": []}], "job/c.jsonl").parent
    with pytest.warns(InputWarning, match="blank='no'"):
        found = read_marks(folder)
    assert rows(found.marks) == MARKED
    assert (len(found.seen), sum(found.dropped.values())) == (2, 1)
    assert len(read_marks(folder, blank="no").seen) == 3
    with pytest.raises(InputError, match="shares its annotations"):
        read_marks(save([record | {"label": [[1, 4, "PER"]]}], "all.jsonl"))


PIXELS = {"x": 20, "y": 10, "width": 100, "height": 5, "label": "cat"}
CORNERS = [[20, 10], [20, 15], [120, 15], [120, 10]]


@pytest.mark.parametrize(
    "content",
    [
        task(annotation("a", box()), image="cat.png"),
        [prodigy("a", PIXELS | {"type": "rect"}, image="data:x", path="cat.png")],
        [prodigy("a", {"points": CORNERS, "label": "cat"}, image="cat.png")],
        [{"id": 1, "filename": "cat.png", "bbox": [PIXELS]}],
        "item,worker,image,x,y,w,h,class\n1,a,cat.png,20,10,100,5,cat",
        "item,worker,image,x1,y1,x2,y2,label\n1,a,cat.png,20,10,120,15,cat",
    ],
)
def test_boxes_come_in_pixels(save, content):
    found = read_marks(save(content, "a.jsonl"))
    assert rows(found.marks) == [(1, "a", 20, 10, 120, 15, "cat")]
    assert found.item_data.source[1] == "cat.png"


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (task(annotation("a", {"text": ["007, go."]}), audio="x.wav"), {}),
        ([prodigy("a", transcript="007, go.")], {}),
        ([{"id": 1, "label": ["007, go."], "Comments": []}], {"kind": "text"}),
        ([FLAT[0] | {"q": "007, go."}], {"kind": "text", "label": "q"}),
        ('task,worker,text,translation\n1,a,x,"007, go."\n2,b,x,', {}),
    ],
)
def test_text_is_read_as_it_was_typed(save, content, settings):
    found = read_marks(save(content, "a.jsonl"), **settings)
    assert (found.kind, rows(found.marks)) == ("text", [(1, "a", "007, go.")])


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        (PER, span(9, 5, "PER"), "ends before it starts"),
        (PER, PER | {"end": None}, "coordinate is missing"),
        (PER, PER | {"labels": []}, "has no label"),
        (box(), box(width=0), "has no area"),
        (box(), box(rotation=12.5), "is rotated"),
        (box(), {"points": CORNERS[:3], "polygonlabels": ["cat"]}, "polygon"),
    ],
)
def test_an_invalid_mark_is_refused_or_counted(save, good, bad, message):
    path = save(task(annotation("a", good), annotation("b", bad)))
    with pytest.raises(InputError, match=f"{message}.*item '1', worker 'b'"):
        read_marks(path)
    found = read_marks(path, drop_invalid=True)
    ((reason, count),) = found.dropped.items()
    assert (message in reason, count, len(found.marks)) == (True, 1, 1)


def test_offsets_that_count_an_emoji_twice_are_mended(save):
    text = "\U0001f600 Ada"
    late = span(2, 5, "PER", text) | {"start": 3, "end": 6}
    records = task(annotation(1, late), annotation(2, span(2, 5, "PER", text)), t=text)
    with pytest.warns(InputWarning, match="Moved 1 span"):
        assert read_marks(save(records)).marks.start.tolist() == [2, 2]
    with pytest.raises(InputError, match="words are not in its text"):
        read_marks(save(task(annotation(1, PER | {"text": "Grace"}))))


def test_two_questions_are_never_pooled(save):
    path = save(task(annotation("a", PER), annotation("b", LOC, question="r")))
    with pytest.raises(InputError, match="several questions"):
        read_marks(path)
    assert read_marks(path, label="r").marks.label.tolist() == ["LOC"]


def test_a_worker_s_later_annotation_replaces_the_earlier(save):
    both = (
        annotation("a", LOC, updated_at="2025-01-01T09:00:00Z"),
        annotation("a", PER, updated_at="2024-01-01T09:00:00Z"),
    )
    with pytest.warns(InputWarning, match="Kept the last"):
        assert read_marks(save(task(*both))).marks.label.tolist() == ["LOC"]


def test_a_table_of_who_saw_what_adds_votes(save):
    found = read_marks(save(SPANS), seen=pd.DataFrame({"item": [1, 2], "worker": "a"}))
    assert rows(found.seen) == [(1, "a"), (1, "b"), (1, "c"), (2, "a")]
    with pytest.raises(InputError, match="spells the ids"):
        read_marks(save(SPANS), seen=pd.DataFrame({"item": ["x"], "worker": "a"}))


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "zip", "xlsx", "parquet", "jsonl"])
def test_a_table_of_spans_is_not_read_as_votes(save, tmp_path, suffix):
    table, path = pd.read_csv(save(SPANS)), tmp_path / f"spans.{suffix}"
    if suffix == "jsonl":
        table.to_json(path, orient="records", lines=True)
    elif suffix == "zip":
        table.to_csv(path, compression={"method": "zip", "archive_name": "a.csv"})
    else:
        write = {"xlsx": table.to_excel, "parquet": table.to_parquet}
        write.get(suffix, table.to_csv)(path)
    assert kind_of(path) == kind_of(table) == "spans"


@pytest.mark.parametrize(
    "content",
    [
        "item,worker,start,end,label\n1,a,0,4,x\n1,b,0,4,y\n2,a,3,9,x\n2,b,3,9,x",
        "item,worker,start,end,label\n1,a,1700000000,1700000009,x\n"
        "1,a,1700000020,1700000029,y",
        "item,worker,start,end,label\n1,a,9:00,9:05,x\n1,a,9:10,9:15,y",
        "item,worker,text,q1,q2\n" + "1,a,why,x,x\n1,b,why not,y,y\n" * 2,
        task(annotation("a", {"choices": ["x"]}, PER)),
        [prodigy("a", PER, options=[{"id": "x"}], accept=["x"])],
        [{"id": 1, "label": ["x"], "Comments": []}],
    ],
)
@pytest.mark.filterwarnings("ignore::skcrowd.exceptions.InputWarning")
def test_votes_are_not_taken_for_marks(save, content):
    assert kind_of(save(content)) == "votes"


def test_marks_on_which_all_agree_are_marks_if_no_class_differs(save):
    table = "item,worker,x0,y0,x1,y1,label\n1,a,0,0,9,9,car\n1,b,0,0,9,9,car"
    assert kind_of(save(table)) == "boxes"


def test_a_skipped_annotation_is_dropped_from_spans_as_from_votes(save):
    both = {"choices": ["x"]}, PER
    path = save(
        task(annotation("a", *both), annotation("b", *both, last_action="skipped"))
    )
    for options in {}, {"kind": "spans", "label": "q"}:
        (found,) = read_source(path, Reading(**options)).values()
        assert found.dropped["skipped"] == 1
    assert rows(found.marks) == [(1, "a", 1, 4, "PER")]


def test_one_span_a_worker_may_be_a_timed_vote_so_the_user_is_asked(save):
    path = save("item,worker,start,end,label\n1,a,0,4,x\n1,b,7,9,y")
    with pytest.raises(InputError, match=r"kind='spans'.*kind='classes'"):
        kind_of(path)
    assert kind_of(path, kind="spans") == "spans"
    assert kind_of(path, kind="classes") == "votes"
    assert kind_of(save(SPANS), item=["item", "start", "end"]) == "votes"


def test_gold_needs_no_workers_and_may_say_that_an_item_has_nothing(save):
    found = read_marks(save(SPANS + "2,a,0,3,PER\n"))
    with pytest.warns(InputWarning, match="only in spelling"):
        gold, blank = read_gold_marks(
            save("item,start,end,label\n1,1,4,per\n2,,,"), found
        )
    assert blank == [2]
    assert rows(gold.fillna(-1)) == [(1, 1, 4, "PER"), (2, -1, -1, -1)]
    with pytest.raises(InputError, match="not among the job's"):
        read_gold_marks(save("item,start,end\n3,1,4"), found)
    for unfilled in "item,start,end\n1,,\n2,,", "item,start,end", pd.DataFrame():
        source = save(unfilled) if isinstance(unfilled, str) else unfilled
        gold, blank = read_gold_marks(source, found)
        assert (len(gold), [*gold], blank) == (0, ["item", "start", "end", "label"], [])


def test_gold_may_have_the_columns_of_the_labels(save):
    found = read_marks(save(EXPORTS["table"]))
    labels = found.marks[:2].drop(columns="worker")
    more = labels.assign(text=["Ada", "Oslo"], score=0.5, source="votes", n_workers=3)
    for table in more, more.astype(str):
        assert rows(read_gold_marks(table, found)[0]) == rows(labels)


def test_gold_text_may_be_left_blank():
    table = pd.DataFrame({"item": [1, 2], "worker": "a", "transcript": ["a b", "c d"]})
    sheet = table[["item"]].assign(text="as agreed", gold=["a c", ""])
    gold, blank = read_gold_marks(sheet, read_marks(table))
    assert (rows(gold.dropna()), blank) == ([(1, "a c")], [2])


def test_review_tasks_come_back_under_new_ids(save):
    found = read_marks(save(SPANS + "2,a,1,4,PER\n"))
    predicted = {"predictions": [annotation("model", PER)]}
    tasks = [
        {
            "id": 2,
            "data": {"item": 1, "text": TEXT},
            "annotations": [annotation(9, LOC)],
        },
        {"id": 1, "data": {"item": 2, "text": TEXT}, "annotations": []},
    ]
    gold, blank = read_gold_marks(save([each | predicted for each in tasks]), found)
    assert (rows(gold.dropna()), blank) == ([(1, 13, 17, "LOC")], [2])


@pytest.mark.parametrize("cells", ["None,,", "nothing,nothing,", ",,none", "-,-,-"])
def test_gold_that_says_none_is_not_blank(save, cells):
    found = read_marks(save(SPANS))
    gold, blank = read_gold_marks(save(f"item,start,end,label\n1,{cells}"), found)
    assert (rows(gold.fillna(-1)), blank) == ([(1, -1, -1)], [])


def test_written_spans_read_back(save, tmp_path):
    found = read_marks(save(EXPORTS["label_studio"]))
    agreed = found.marks[:2].drop(columns="worker")
    for name in ("out.jsonl", "out.json"):
        write_marks(agreed, tmp_path / name, found.item_data)
        assert rows(read_gold_marks(tmp_path / name, found)[0]) == rows(agreed)
    (record,) = json.loads((tmp_path / "out.json").read_text())
    assert [record["text"][a:b] for a, b, _ in record["entities"]] == ["Ada", "Oslo"]


def test_boxes_are_written_as_coco(save, tmp_path):
    records = task(annotation("a", box()), image="cat.png")
    records.append({"id": 2, "data": {"image": "none.png"}, "annotations": []})
    found = read_marks(save(records))
    with pytest.warns(InputWarning, match="size of the images '2'"):
        write_marks(found.marks, tmp_path / "out.json", found.item_data)
    coco = json.loads((tmp_path / "out.json").read_text())
    assert coco["images"] == [
        {"id": 1, "file_name": "cat.png", "width": 200, "height": 50},
        {"id": 2, "file_name": "none.png"},
    ]
    assert coco["categories"] == [{"id": 1, "name": "cat"}]
    (only,) = coco["annotations"]
    assert (only["bbox"], only["area"], only["image_id"]) == ([20, 10, 100, 5], 500, 1)
