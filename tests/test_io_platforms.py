import json
from collections import Counter

import pandas as pd
import pytest

from skcrowd.io import read_votes


def triples(result):
    return set(zip(*(part.tolist() for part in result.votes.to_long()), strict=True))


@pytest.fixture
def write(tmp_path):
    def write(content, name="export"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def batch(columns, *rows):
    """Write MTurk's layout, whose rows are two cells shorter than the header."""
    header = ["HITId", "AssignmentId", "WorkerId", "AssignmentStatus", *columns]
    rows = [[row[0], row[0] + row[1], *row[1:]] for row in rows]
    return ",".join([*header, "Approve", "Reject\n"]) + pd.DataFrame(rows).to_csv(
        header=False, index=False, quoting=1
    )


def test_mturk_drops_rejected_work_and_overlapping_downloads(write):
    text = batch(
        ["Input.url", "Answer.mood.label"],
        ["H1", "a", "Approved", "u1", "Fear"],
        ["H1", "b", "Rejected", "u1", "Joy"],
        ["H2", "b", "Submitted", "u1", "Joy"],
    )
    result = read_votes([write(text), write(text, "again")])
    assert triples(result) == {("H1", "a", "Fear"), ("H2", "b", "Joy")}
    assert result.dropped == {"downloaded twice": 3, "rejected": 1}
    merged = read_votes(write(text), item="url", label="mood")
    assert triples(merged) == {("u1", "a", "Fear"), ("u1", "b", "Joy")}


def form(x, y):
    return [json.dumps([{"q": {"x": x, "y": y}}])]


@pytest.mark.parametrize(
    ("columns", "answers"),
    [
        (["Answer.q"], [["x"], ["y"], [""]]),
        (["Answer.q.labels"], [['["x"]'], ['["y"]'], ["[]"]]),
        (
            ["Answer.q.x", "Answer.q.y"],
            [["true", "false"], ["FALSE", "TRUE"], ["false", "false"]],
        ),
        (
            ["Answer.q_x.on", "Answer.q_y.on"],
            [["true", "false"], ["false", "true"], ["", ""]],
        ),
        (
            ["Answer.taskAnswers"],
            [form(True, False), form(False, True), form(False, False)],
        ),
    ],
)
def test_mturk_answer_shapes(write, columns, answers):
    rows = [["H", w, "Approved", *a] for w, a in zip("abc", answers, strict=True)]
    for label in (None, "q"):
        result = read_votes(write(batch(columns, *rows)), label=label)
        assert triples(result) == {("H", "a", "x"), ("H", "b", "y")}
        assert result.dropped == {"no label": 1}


def test_mturk_slots_pair_by_name(write):
    columns = ["Input.w_1", "Input.w_2", "Input.w_10", "Answer.a_1", "Answer.a_10"]
    row = ["H", "a", "Approved", "one", "two", "ten", "x", "z", "y"]
    path = write(batch([*columns, "Answer.a_2"], row))
    with pytest.raises(ValueError, match="'a_1', 'a_10', 'a_2'"):
        read_votes(path)
    by_input = read_votes(path, label="a_*", item="w_*")
    assert triples(by_input) == {
        ("one", "a", "x"),
        ("two", "a", "y"),
        ("ten", "a", "z"),
    }
    by_slot = read_votes(path, label="Answer.a_*")
    assert by_slot.votes.item_ids.tolist() == ["H/1", "H/10", "H/2"]


def test_toloka(write):
    text = (
        "INPUT:a|INPUT:b|OUTPUT:ok|GOLDEN:ok|ASSIGNMENT:assignment_id|"
        "ASSIGNMENT:worker_id|ASSIGNMENT:status\n"
        '"two\nlines"|p|true||page1|w|APPROVED\n'
        "t|q|false|true|page1|w|APPROVED\n"
        "||||||\n"
        "t|q||true|page2|v|EXPIRED\n"
        "t|r|true||page3|v|REJECTED\n"
    )
    result = read_votes(write(text.replace("|", "\t")))
    assert (result.format, result.question) == ("toloka", "ok")
    assert triples(result) == {("two\nlines | p", "w", "true"), ("t | q", "w", "false")}
    assert result.gold.tolist() == ["true", None, None]
    assert result.dropped == {"expired": 1, "rejected": 1}


def test_appen(write):
    text = (
        "_unit_id,_golden,_tainted,_worker_id,text,mood,mood_gold\n"
        "1,true,false,7,hi,good,good\n1,true,FALSE,8,hi,bad,good\n"
        "2,false,TRUE,9,yo,bad,\n2,false,false,7,yo,good,\n"
    )
    result = read_votes(write(text))
    assert triples(result) == {(1, 7, "good"), (1, 8, "bad"), (2, 7, "good")}
    assert result.gold.tolist() == ["good", None]
    assert result.dropped == {"tainted": 1}


@pytest.mark.parametrize(
    "header", ["INPUT:a,OUTPUT:b,CONFIDENCE:b", "_unit_id,_unit_state,q"]
)
def test_aggregated_reports_are_refused(write, header):
    with pytest.raises(ValueError, match="already aggregated"):
        read_votes(write(header + "\n1,x,y\n"))


def annotation(number, worker, value, **extra):
    result = [{"from_name": "mood", "type": next(iter(value)), "value": value}]
    return {"id": number, "completed_by": worker, "result": result, **extra}


@pytest.fixture
def tasks():
    good, bad = {"choices": ["good"]}, {"choices": ["bad"]}
    first = [
        annotation(1, 4, good, ground_truth=True),
        annotation(2, {"id": 5, "email": "w5@example.org"}, bad),
        annotation(3, 6, bad, was_cancelled=True),
        annotation(4, 7, bad | {"start": 0, "end": 2}),
    ]
    return [
        {"id": 1, "data": {"text": "a"}, "annotations": first, "drafts": first},
        {"id": 2, "data": {"text": "b"}, "completions": [annotation(5, 4, good)]},
        {"id": 3, "data": {"text": "c"}, "annotations": [], "predictions": first},
    ]


def test_label_studio_json(write, tasks):
    result = read_votes(write(tasks))
    assert triples(result) == {(1, 4, "good"), (1, 5, "bad"), (2, 4, "good")}
    assert result.votes.item_ids.tolist() == [1, 2, 3]
    assert result.dropped == {"skipped": 1, "no label": 2}
    assert result.gold is None


def test_label_studio_ground_truth_is_not_also_a_vote(write, tasks):
    result = read_votes(write(tasks), gold="ground_truth", item="text")
    assert triples(result) == {("a", 5, "bad"), ("b", 4, "good")}
    assert result.gold.tolist() == ["good", None, None]


@pytest.mark.parametrize(
    ("value", "label"), [({"rating": 4}, 4), ({"taxonomy": [["a", "b"]]}, "a > b")]
)
def test_label_studio_types_in_every_export(write, value, label):
    synced = annotation(1, 4, value, task={"id": 7, "data": {}})
    flat = {"id": 7, "annotator": 4, "annotation_id": 1, "mood": [value]}
    as_csv = pd.DataFrame([flat | {"mood": json.dumps([value])}]).to_csv()
    for content in (synced, [flat], as_csv):
        assert triples(read_votes(write(content))) == {(7, 4, label)}


def test_a_question_is_one_however_its_accent_is_stored(write, tasks):
    text = json.dumps(tasks).replace("mood", "e\u0301tat", 1).replace("mood", "état")
    assert read_votes(write(text)).votes.n_votes == 3


def test_label_studio_json_min_multi_select(write):
    shared = {"text": "a", "id": 7}
    path = write(
        [
            shared | {"annotator": 4, "annotation_id": 1, "q": "x"},
            shared | {"annotator": 5, "annotation_id": 2, "q": {"choices": ["x", "y"]}},
        ]
    )
    assert triples(read_votes(path, option="y")) == {(7, 4, "no"), (7, 5, "yes")}


@pytest.mark.parametrize(
    ("annotations", "message"),
    [("oops", "not a list"), ([annotation(1, 4, {"text": ["hi"]})], "No annotation")],
)
def test_label_studio_without_classes(write, annotations, message):
    with pytest.raises(ValueError, match=message):
        read_votes(write([{"id": 1, "data": {}, "annotations": annotations}]))


# Three annotators of the real project were alone on their tasks.
ALONE = "ignore:No other worker voted on any item of '104', '106', '112'"
GAME = {"label": "is-game-related"}


@pytest.mark.parametrize(
    ("name", "options", "size", "labels"),
    [
        ("labelstudio_choices.json", GAME, (27, 11, 63), {"Ja": 26, "Nein": 37}),
        ("labelstudio_choices.csv", GAME, (27, 11, 63), {"Ja": 26, "Nein": 37}),
        ("crowdflower_binary.csv", {}, (60, 136, 600), {"Poem 1": 317, "Poem 2": 283}),
        (
            "crowdflower_multiselect.csv",
            {"option": "place_of_birth"},
            (10, 67, 150),
            {"yes": 27},
        ),
        (
            "wide_five_raters.csv",
            {"item": "index", "raters": "Sentiment"},
            (25, 5, 125),
            {"5 (positive)": 54, "3 (neutral)": 8},
        ),
    ],
)
@pytest.mark.filterwarnings(ALONE)
def test_real_exports(shared, name, options, size, labels):
    votes = read_votes(shared / "exports" / name, **options).votes
    assert (*votes.shape, votes.n_votes) == size
    assert labels.items() <= Counter(votes.to_long()[2].tolist()).items()


@pytest.mark.filterwarnings(ALONE, "ignore:Only one vote of 63")
def test_real_label_studio_json_and_csv_agree(shared):
    path = shared / "exports" / "labelstudio_choices.json"
    with pytest.raises(ValueError, match="pick the question") as error:
        read_votes(path)
    questions = str(error.value).split("question:")[1].split("'")[1::2]
    assert len(questions) == 6
    for label in questions:
        from_csv = read_votes(path.with_suffix(".csv"), label=label)
        assert triples(read_votes(path, label=label)) == triples(from_csv)


def test_real_multi_select_keeps_every_tick(shared):
    path = shared / "exports" / "crowdflower_multiselect.csv"
    with pytest.raises(ValueError, match="`option`") as error:
        read_votes(path)
    options = str(error.value).split("yes or no:")[1].split("'")[1::2]
    labels = [read_votes(path, option=o).votes.to_long()[2] for o in options]
    assert sum((column == "yes").sum() for column in labels) == 203
