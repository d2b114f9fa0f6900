import json
from collections import Counter

import pandas as pd
import pytest

from skcrowd.exceptions import InputError, InputWarning
from skcrowd.io import read_questions, read_votes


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


def test_real_multi_select_keeps_every_selection(shared):
    path = shared / "exports" / "crowdflower_multiselect.csv"
    with pytest.raises(ValueError, match="`option`") as error:
        read_votes(path)
    options = str(error.value).split("yes or no:")[1].split("'")[1::2]
    labels = [read_votes(path, option=o).votes.to_long()[2] for o in options]
    assert sum((column == "yes").sum() for column in labels) == 203


def test_an_mturk_pattern_matches_only_after_the_prefix(write):
    columns = ["Answer.ans1.label", "Answer.ans2.label", "Answer.note"]
    path = write(batch(columns, ["H", "a", "Approved", "x", "y", "fine"]))
    assert triples(read_votes(path, label="ans*")) == {
        ("H/1.label", "a", "x"),
        ("H/2.label", "a", "y"),
    }
    ids = read_votes(path, label="ans*.label").votes.item_ids
    assert ids.tolist() == ["H/1", "H/2"]
    path = write(batch(["Answer.q_a", "Answer.q_notes"], ["H", "a", "", "x", "hm"]))
    with pytest.warns(InputWarning, match="stands for an item: 'Answer.q_notes'"):
        assert triples(read_votes(path, label="q_*")) == {("H/a", "a", "x")}
    path = write(batch(["Answer.q1", "Answer.q1_why"], ["H", "a", "", "x", "hm"]))
    with pytest.warns(InputWarning, match="stands for a number: 'Answer.q1_why'"):
        assert triples(read_votes(path, label="q*")) == {("H/1", "a", "x")}


@pytest.mark.parametrize(
    ("template", "options"),
    [
        ("Answer.q.{}", ["U.S.", "U.K.", "Peru"]),
        ("Answer.q.{}", ["U.S.", "U.K."]),
        ("Answer.q.{}", ["St. Louis", "St. Paul", "Ft. Worth", "Ft. Myers"]),
        ("Answer.q.{}", [0.25, 0.75]),
        ("Answer.part.q.{}", ["x", "y"]),
        ("Answer.is_it_{}.on", ["very_good", "very_bad", "so-so"]),
    ],
)
def test_mturk_options_may_hold_the_mark_that_joins_names(write, template, options):
    rows = [
        ["H", f"w{n}", "Approved", *(other == option for other in options)]
        for n, option in enumerate(options)
    ]
    result = read_votes(write(batch(map(template.format, options), *rows)))
    assert result.votes.to_long()[2].tolist() == options


def test_mturk_questions_may_share_a_first_word(write):
    columns = [f"Answer.q.{n}.{option}" for n in (1, 2) for option in "xy"]
    path = write(batch(columns, ["H", "a", "Approved", True, False, False, True]))
    found = {name: triples(file) for name, file in read_questions(path).items()}
    assert found == {"q.1": {("H", "a", "x")}, "q.2": {("H", "a", "y")}}


@pytest.mark.parametrize(
    ("header", "later", "earlier"),
    [
        (
            "id,annotator,q,created_at,annotation_id",
            "2024-01-10T09:00Z,1",
            "2024-01-09T10:00Z,2",
        ),
        (
            "id,annotator,q,created_at,annotation_id",
            "1/9/2024 9:00,10",
            "1/9/2024 9:00,9",
        ),
        ("_unit_id,_worker_id,q,_created_at", "2/1/2016 9:00:00", "1/2/2016 10:00:00"),
        (
            "HITId,WorkerId,Answer.q,SubmitTime",
            "Sun Nov 01 01:10:00 PST 2020",
            "Sun Nov 01 01:50:00 PDT 2020",
        ),
        (
            "INPUT:a,ASSIGNMENT:worker_id,OUTPUT:q,ASSIGNMENT:submitted",
            "2024-01-10T09:00:00.1",
            "2024-01-10T09:00:00",
        ),
    ],
)
def test_the_platforms_times_order_repeated_votes(write, header, later, earlier):
    path = write(f"{header}\n1,7,new,{later}\n1,7,old,{earlier}\n")
    with pytest.warns(InputWarning, match="the last vote"):
        assert triples(read_votes(path)) == {(1, 7, "new")}
    assert triples(read_votes(path, duplicates="first")) == {(1, 7, "old")}


def test_label_studio_installs_are_matched_by_the_uploads_name(write):
    header = "annotation_id,annotator,choice,created_at,id,image\n"
    paths = [
        write(
            f"{header}1,1,{label},2024-03-0{n}T09:00Z,1,/data/upload/{n}/{key}-a-b.jpg",
            label,
        )
        for n, key, label in [(1, "0a1b2c3d", "owl"), (2, "ffff0000", "fox")]
    ]
    with pytest.raises(InputError, match="install of its own"):
        read_votes(paths)
    votes = read_votes(paths, worker="@file", item="image").votes
    assert (votes.item_ids.tolist(), votes.n_votes) == (["a-b.jpg"], 2)


def test_a_corrected_answer_is_not_dropped_in_silence(write):
    header = "id,annotator,annotation_id,updated_at,q\n"
    new, old = "1,4,9,2024-02-01,y\n1,5,8,2024-01-01,x\n", "1,4,9,2024-01-01,x\n"
    with pytest.warns(InputWarning, match="different labels"):
        result = read_votes([write(header + new), write(header + old, "old")])
    assert triples(result) == {(1, 4, "y"), (1, 5, "x")}


@pytest.mark.parametrize("name", ["notes", "why"])
def test_a_note_is_not_taken_for_the_question(write, name):
    path = write(
        f"annotation_id,annotator,id,mood,{name},text\n"
        "1,4,1,good,,An owl\n2,5,1,good,not so sure,An owl\n"
        "3,4,2,bad,,A fox\n4,5,2,bad,,A fox\n"
    )
    assert read_votes(path).question == "mood"


def test_label_studio_drops_rejected_work_where_the_export_shows_it(write, tasks):
    tasks[0]["annotations"][1]["last_action"] = "rejected"
    assert read_votes(write(tasks)).dropped["rejected"] == 1


def classifications(*rows):
    names = ["user_name", "workflow_id", "workflow_version", "subject_ids"]
    table = pd.DataFrame([row[:4] for row in rows], columns=names)
    return table.assign(
        annotations=[json.dumps(row[4]) for row in rows],
        subject_data=[json.dumps({row[3]: {"file": f"{row[3]}.jpg"}}) for row in rows],
        gold_standard=[row[0] == "owner" or None for row in rows],
    ).to_csv(index_label="classification_id")


def test_zooniverse_tasks_of_every_kind(write):
    spiral = {"task": "T0", "task_label": "Spiral?", "value": "Yes"}
    survey = {"task": "T2", "value": [{"choice": "FOX", "answers": {"N": "1"}}]}
    combo = {"task": "T9", "value": [{"task": "T1", "value": ["Bar", "Ring"]}, spiral]}
    drawing = {"task": "T3", "value": [{"x": 1, "y": 2, "tool": 0}]}
    path = write(
        classifications(
            ["not-logged-in-1", 1, "1.1", 7, [survey, combo, drawing]],
            ["owner", 1, "1.1", 7, [spiral, {"task": "T1", "value": []}]],
        )
    )
    with pytest.warns(InputWarning, match="marks drawn in task 'T3'"):
        found = read_questions(path, keep="file")
    assert list(found) == ["T2", "T1: Bar", "T1: Ring", "T0"]
    assert triples(found["T2"]) == {(7, "not-logged-in-1", "FOX")}
    assert found["T1: Bar"].votes.to_long()[2].tolist() == ["yes", "no"]
    assert found["T0"].item_data["file"].tolist() == ["7.jpg"]
    result = read_votes(path, label="Spiral?", gold="gold_standard")
    assert (result.votes.n_votes, result.gold.tolist()) == (1, ["Yes"])


def test_zooniverse_workflows_are_never_pooled(write):
    versions = [(1, "325.7", "a"), (1, "325.70", "b"), (2, "1.1", "c")]
    rows = [[v, flow, v, 7, [{"task": "T0", "value": x}]] for flow, v, x in versions]
    path = write(classifications(*([row[4][0]["value"], *row[1:]] for row in rows)))
    with pytest.raises(InputError, match="several workflows"):
        read_votes(path, label="T0")
    assert triples(read_votes(path, label="1/325.70/T0")) == {(7, "b", "b")}
    with pytest.warns(InputWarning, match="several versions"):
        assert list(read_questions(path)) == ["1/T0", "2/T0"]


def prodigy(worker, answer, **fields):
    return {"_input_hash": -12, "_session_id": worker, "answer": answer, **fields}


def test_prodigy_choices_count_only_when_accepted(write):
    options = {"options": [{"id": 1}, {"id": 2}]}
    records = [
        prodigy("a", "accept", accept=[2], _timestamp=1650000009, **options),
        prodigy("a", "accept", accept=[1], _timestamp=1650000001, **options),
        prodigy("b", "reject", accept=[1], **options),
        prodigy("c", "ignore", accept=[], **options),
        prodigy("d", "accept", accept=[], **options),
    ]
    result = read_votes(write("\n".join(map(json.dumps, records))), duplicates="first")
    assert triples(result) == {("-12", "a", 1)}
    reasons = ["rejected", "skipped", "no label", "repeated vote"]
    assert result.dropped == dict.fromkeys(reasons, 1)


def test_prodigy_yes_or_no_tasks_are_about_their_label(write):
    path = write([prodigy("a", "reject", label="X"), prodigy("a", "accept", label="Y")])
    expected = {("-12 | X", "a", "reject"), ("-12 | Y", "a", "accept")}
    assert triples(read_votes(path)) == expected
    assert triples(read_questions(path)["Y"]) == {("-12", "a", "accept")}


def test_prodigy_reviews_give_the_original_votes(write):
    versions = [{"answer": "accept", "accept": ["x"], "sessions": ["a", "b"]}]
    path = write([prodigy("boss", "accept", accept=["y"], versions=versions)])
    assert triples(read_votes(path)) == {("-12", "a", "x"), ("-12", "b", "x")}


def test_doccano_files_are_workers(write):
    header = "id,text,label,Comments\n"
    files = {
        "ann": "1,t,x#y,[]\n2,u,,[]",
        "bo": "1,t,x,[]\n2,u,x,[]",
        "idle": "1,t,,[]",
    }
    paths = [write(header + rows, f"{name}.csv") for name, rows in files.items()]
    found = read_votes(paths, option="y", blank="no")
    assert found.votes.worker_ids.tolist() == ["ann", "bo"]
    assert found.votes.to_long()[2].tolist() == ["yes", "no", "no", "no"]
    old = [{"id": 1, "text": "t", "annotations": [{"label": 3, "user": 8}]}]
    assert triples(read_votes(write(old))) == {(1, 8, 3)}


def test_argilla_layouts_agree(write, tmp_path):
    responses = [
        {"user_id": "u", "value": "x", "status": "submitted"},
        {"user_id": "v", "value": "y", "status": "discarded"},
    ]
    columns = pd.DataFrame(responses).to_dict("list")
    for answers in (responses, columns):
        records = [{"external_id": None, "q": answers, "q-suggestion": "y"}]
        pd.DataFrame([*records, {}]).to_parquet(path := tmp_path / "feedback")
        result = read_votes(path)
        assert triples(result) == {(1, "u", "x")}
        assert result.dropped == {"discarded": 1, "no label": 1}
    nested = {
        "id": "r",
        "fields": {"text": "An owl"},
        "responses": {"q": [{"value": 4, "user_id": "u"}]},
        "suggestions": {"q": {"value": 1}},
    }
    with pytest.warns(InputWarning, match="drafts"):
        result = read_votes(write([nested]), keep="@text")
    assert triples(result) == {("r", "u", 4)}
    assert result.item_data["text"].tolist() == ["An owl"]


def test_sagemaker_reads_one_of_its_two_routes(tmp_path):
    content = {"crowd-image-classifier": {"label": "cat"}}
    request = {"workerId": "w", "annotationData": {"content": json.dumps(content)}}
    files = {
        "worker-response/iteration-1/10/a.json": {
            "answers": [{"workerId": "w", "answerContent": content}]
        },
        "consolidated-annotation/consolidation-request/iteration-1/a.json": [
            {"datasetObjectId": "10", "annotations": [request]}
        ],
        "consolidated-annotation/consolidation-response/iteration-1/a.json": [{}],
    }
    for name, value in files.items():
        (path := tmp_path / "annotations" / name).parent.mkdir(parents=True)
        path.write_text(json.dumps(value))
    for folder in (tmp_path, tmp_path / "annotations" / "consolidated-annotation"):
        result = read_votes(folder)
        assert (triples(result), result.dropped) == ({(10, "w", "cat")}, {})


@pytest.mark.parametrize(
    ("name", "record", "message"),
    [
        ("all.jsonl", {"id": 1, "label": ["x"], "Comments": []}, "shares its"),
        ("ann.jsonl", {"id": 1, "label": [[0, 4, "ORG"]], "Comments": []}, "spans"),
        ("db", prodigy("a", "accept", _view_id="ner_manual"), "spans"),
        ("output", {"q": 1, "q-metadata": {"human-annotated": "no"}}, "consolidated"),
    ],
)
def test_exports_without_votes_are_refused(write, name, record, message):
    with pytest.raises(InputError, match=message):
        read_votes(write(record, name))
